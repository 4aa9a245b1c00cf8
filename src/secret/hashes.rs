//! Recognises text that looks random but is public: the hash of a commit or an image, and the paths
//! in a stack trace.

use std::ops::Range;

use super::names::with_words;

/// A path is followed for at most this many bytes, which keeps the search linear.
const MAX_PATH_LENGTH: usize = 400;

#[rustfmt::skip]
const SOURCE_EXTENSIONS: &[&str] = &[
    "c", "cc", "cjs", "cpp", "cs", "dart", "erb", "erl", "ex", "exs", "go", "h", "java", "js", "jsx",
    "kt", "mjs", "php", "py", "rb", "rs", "scala", "svelte", "swift", "ts", "tsx", "vue",
];

/// Whether `value` is the hash of a commit or a file, under a name with these `words`. HASH alone
/// is not enough, because some providers call a key that.
pub fn is_named_hash(words: &[&str], value: &str) -> bool {
    if !value.bytes().all(|byte| byte.is_ascii_hexdigit()) {
        return false;
    }
    let is_commit = value.len() == 40;
    match words {
        [.., "pass" | "passwd" | "password" | "secret" | "token" | "key", _] => false,
        [.., "sha" | "commit" | "revision" | "checksum"]
        | [.., "commit" | "git" | "build" | "image", "hash" | "id" | "digest" | "tag"] => {
            is_commit || value.len() == 64 || (7..=12).contains(&value.len())
        }
        [.., "rev" | "ref" | "reference" | "release" | "version"] => is_commit,
        [.., "blob" | "commits" | "tree" | "tarball" | "zipball"] => is_commit,
        _ => false,
    }
}

/// Whether the text around the random string at `range` shows that it is not a secret.
pub fn is_public_in_context(text: &str, range: &Range<usize>) -> bool {
    let is_hash = |part: &str, at: usize| {
        let before = &text[text.ceil_char_boundary(at.saturating_sub(48))..at];
        let name = before.trim_end_matches([' ', '=', ':', '"', '\'', '/']);
        let name = name.rsplit([' ', '=', '"', '\'', '/', '\n']).next().unwrap_or(name);
        // A package manager pins a branch or a repository with `#`.
        let is_pin = name.ends_with(".git#") || name.starts_with("dev-") && name.ends_with('#');
        let name = if is_pin { "commit" } else { name };
        part.len() >= 40 && with_words(name, |words| is_named_hash(words, part))
    };
    // In an address, the hash is one part of the path. The other parts must be too short for a key.
    let mut at = range.start;
    let mut has_hash = false;
    let has_only_hashes = text[range.clone()].split('/').all(|part| {
        let start = at;
        at += part.len() + 1;
        let is_hash = is_hash(part, start);
        has_hash |= is_hash;
        is_hash || part.split(['-', '_']).all(|piece| piece.len() < 16)
    });
    has_hash && has_only_hashes || is_in_source_location(text, range)
}

/// Whether `range` is in the path of a source file that a line number follows.
fn is_in_source_location(text: &str, range: &Range<usize>) -> bool {
    let rest = &text[range.end..text.floor_char_boundary(range.end + MAX_PATH_LENGTH)];
    let is_in_path = |c: char| c.is_alphanumeric() || "/\\._-+@~[]!".contains(c);
    let (path, after) = rest.split_at(rest.find(|c| !is_in_path(c)).unwrap_or(rest.len()));
    let has_line_number = [":", "(", "\", line ", " on line ", ":line "].iter().any(|separator| {
        let number = after.strip_prefix(separator);
        number.is_some_and(|number| number.starts_with(|c: char| c.is_ascii_digit()))
    });
    has_line_number && is_source_file(path)
}

pub fn is_source_file(name: &str) -> bool {
    name.rsplit_once('.').is_some_and(|(_, extension)| SOURCE_EXTENSIONS.contains(&extension))
}
