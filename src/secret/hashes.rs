//! Recognises text that looks random but is public: the hash of a commit or an image, and the paths
//! in a stack trace.

use std::ops::Range;

use super::names::{mentions_secret, with_words};
use super::randomness::may_be_short_key;

/// A path is followed for at most this many bytes, which keeps the search linear.
const MAX_PATH_LENGTH: usize = 400;

#[rustfmt::skip]
const SOURCE_EXTENSIONS: &[&str] = &[
    "c", "cc", "cjs", "cpp", "cs", "dart", "erb", "erl", "ex", "exs", "go", "h", "java", "js", "jsx",
    "kt", "mjs", "php", "py", "rb", "rs", "scala", "svelte", "swift", "ts", "tsx", "vue",
];

/// Words that say what a hash was computed from. Without one, SHA256 may be the algorithm of a key.
#[rustfmt::skip]
const HASHED_THINGS: &[&str] = &[
    "archive", "build", "commit", "dist", "download", "git", "head", "image", "merge", "release",
    "source", "tarball", "workflow",
];

/// Directories in which tools put a hash into the names of files and directories.
#[rustfmt::skip]
const TOOL_DIRECTORIES: &[&str] = &[
    ".cache", ".cargo", ".gradle", ".next", ".pnpm", ".yarn", "_next", "_npx", "nix",
    "node_modules", "pkg", "rustc", "site-packages", "vendor",
];

/// Whether `value` is the hash of a commit or a file, under a name with these `words`. HASH alone
/// is not enough, because some providers call a key that.
pub fn is_named_hash(words: &[&str], value: &str) -> bool {
    let Some((last, owners)) = words.split_last() else { return false };
    if !value.bytes().all(|byte| byte.is_ascii_hexdigit()) || mentions_secret(words) {
        return false;
    }
    let is_commit = value.len() == 40;
    let is_hash = is_commit || value.len() == 64 || (7..=12).contains(&value.len());
    let names_source = owners.iter().any(|word| HASHED_THINGS.contains(word));
    match (owners, *last) {
        (_, "commit" | "revision")
        | ([], "checksum")
        | ([] | ["github"], "sha")
        | ([.., "commit" | "git" | "build" | "image"], "hash" | "id" | "digest" | "tag") => is_hash,
        (_, "sha" | "checksum") => is_hash && names_source,
        (_, "rev" | "ref" | "reference") | ([] | [.., "app" | "sentry"], "release" | "version") => {
            is_commit
        }
        (_, "release" | "version") => is_commit && names_source,
        _ => false,
    }
}

/// Whether `part`, which is at `at` in `text`, is a hash according to the text before it.
fn is_introduced_as_hash(text: &str, at: usize, part: &str) -> bool {
    const REPOSITORY_PAGES: &[&str] = &["blob", "commit", "commits", "tarball", "tree", "zipball"];
    if ![40, 64].contains(&part.len()) || !part.bytes().all(|byte| byte.is_ascii_hexdigit()) {
        return false;
    }
    let before = &text[text.ceil_char_boundary(at.saturating_sub(48))..at];
    let line = before.rsplit('\n').next().unwrap_or(before);
    let name = line.trim_end_matches([' ', '=', ':', '"', '\'', '/']);
    let name = name.rsplit([' ', '=', '"', '\'', '/']).next().unwrap_or(name);
    if line.ends_with('/') {
        return part.len() == 40 && REPOSITORY_PAGES.contains(&name);
    }
    // A package manager pins a branch or a repository with `#`, and Docker an image with `@`.
    let is_pin = name.ends_with(".git#")
        || name.starts_with("dev-") && name.ends_with('#')
        || name.ends_with("@sha256");
    is_pin
        || !name.contains(['?', '&'])
            && !with_words(line, mentions_secret)
            && with_words(name, |words| is_named_hash(words, part))
}

/// Whether the text around the random string at `range` shows that it is not a secret.
pub fn is_public_in_context(text: &str, range: &Range<usize>) -> bool {
    // In an address, the hash is one part of the path. The other parts must be too short for a key.
    let mut at = range.start;
    let mut has_hash = false;
    let has_only_hashes = text[range.clone()].split('/').all(|part| {
        let start = at;
        at += part.len() + 1;
        let is_hash = is_introduced_as_hash(text, start, part);
        has_hash |= is_hash;
        is_hash || part.split(['-', '_']).all(|piece| piece.len() < 16)
    });
    has_hash && has_only_hashes || is_in_source_location(text, range)
}

/// Whether `range` is in the path of a source file that a line number follows. A long random
/// part could still be a key, so a tool must have put it there.
fn is_in_source_location(text: &str, range: &Range<usize>) -> bool {
    let rest = &text[range.end..text.floor_char_boundary(range.end + MAX_PATH_LENGTH)];
    let is_in_path = |c: char| c.is_alphanumeric() || "/\\._-+@~[]!".contains(c);
    let (path, after) = rest.split_at(rest.find(|c| !is_in_path(c)).unwrap_or(rest.len()));
    let has_line_number = [":", "(", "\", line ", " on line ", ":line "].iter().any(|separator| {
        let number = after.strip_prefix(separator);
        number.is_some_and(|number| number.starts_with(|c: char| c.is_ascii_digit()))
    });
    if !has_line_number || !is_source_file(path) {
        return false;
    }
    let before =
        &text[text.ceil_char_boundary(range.start.saturating_sub(MAX_PATH_LENGTH))..range.start];
    let start = range.start - (before.len() - before.trim_end_matches(is_in_path).len());
    let mut directories = text[start..range.end + path.len()].split(['/', '\\']);
    let is_from_tool = directories.any(|name| TOOL_DIRECTORIES.contains(&name));
    let run = &text[range.clone()];
    // A bundler adds a short hash to the name of a file, as in `main-0123456789abcdef.js`.
    let run = match run.rsplit_once('-') {
        Some((name, hash)) if hash.len() <= 20 && !hash.contains(char::is_uppercase) => name,
        _ => run,
    };
    let is_tool_hash = |part: &str| is_from_tool && !part.contains(char::is_uppercase);
    let is_harmless = |piece: &str| is_tool_hash(piece) || !may_be_short_key(piece, 16);
    run.split('/')
        .all(|part| is_harmless(part) || is_from_tool && part.split(['-', '_']).all(is_harmless))
}

pub fn is_source_file(name: &str) -> bool {
    name.rsplit_once('.').is_some_and(|(_, extension)| SOURCE_EXTENSIONS.contains(&extension))
}
