//! Finds known kinds of token, such as GitHub tokens and private keys, with the built-in rules.

use std::ops::Range;
use std::sync::{LazyLock, OnceLock};

use regex::bytes::{Regex, RegexBuilder};

use super::keywords::Keywords;
use super::names::may_be_secret;
use super::rules::{Confidence, RULES, Rule};

/// The maximum length of a token or a private key.
pub const LONGEST_TOKEN: usize = 16 << 10;

/// A match of a built-in rule in a text.
pub struct Token {
    pub rule: &'static Rule,
    pub range: Range<usize>,
    confidence: Confidence,
}

impl Token {
    /// Whether the scanner should report this token. The redactor masks it in either case.
    pub fn is_credible(&self, text: &[u8]) -> bool {
        match self.confidence {
            Confidence::Harmless => false,
            Confidence::Doubtful => follows_secret_name(text, self.range.start),
            Confidence::Credible => true,
        }
    }
}

/// What is known about a keyword of a token rule.
#[derive(Clone, Copy)]
pub struct TokenKeyword {
    /// The position of the keyword's rule in `RULES`.
    rule_index: u16,
    /// Whether the keyword is inside the token instead of at its start.
    is_inside: bool,
}

/// The keywords of all rules, with each `[ab]` expanded.
pub fn token_keywords() -> impl Iterator<Item = (Vec<u8>, TokenKeyword)> {
    RULES.iter().zip(0..).flat_map(|(rule, index)| {
        rule.keywords.iter().flat_map(move |keyword| {
            let token_keyword =
                TokenKeyword { rule_index: index, is_inside: keyword.starts_with('*') };
            let expanded = expand_brackets(keyword.trim_start_matches('*'));
            expanded.into_iter().map(move |keyword| (keyword, token_keyword))
        })
    })
}

/// Expands `gh[po]_` to `ghp_` and `gho_`.
fn expand_brackets(keyword: &str) -> Vec<Vec<u8>> {
    let mut prefixes = vec![Vec::new()];
    for (index, piece) in keyword.split(['[', ']']).enumerate() {
        if piece.is_empty() {
            continue;
        }
        let is_in_brackets = index % 2 == 1;
        let alternatives = piece.as_bytes().chunks(if is_in_brackets { 1 } else { piece.len() });
        prefixes = alternatives
            .flat_map(|alternative| {
                prefixes.iter().map(move |prefix| [prefix, alternative].concat())
            })
            .collect();
    }
    prefixes
}

static KEYWORDS: LazyLock<Keywords<TokenKeyword>> =
    LazyLock::new(|| Keywords::new(token_keywords()));

/// If `text` may end in the middle of a token or a private key, the offset where it starts.
pub fn unfinished_token(text: &[u8]) -> Option<usize> {
    let offset = text.len().saturating_sub(LONGEST_TOKEN);
    let text = &text[offset..];
    if let Some(start) = unfinished_private_key(text) {
        return Some(offset + start);
    }
    let in_token = |byte: &&u8| byte.is_ascii_alphanumeric() || b"_-+/.:=~%".contains(byte);
    let last_word = text.len() - text.iter().rev().take_while(in_token).count();
    let mut first = None;
    KEYWORDS.filter.for_each_candidate(&text[last_word..], |at, _| {
        if first.is_none()
            && KEYWORDS.starting_at(text, last_word + at).any(|(_, token_keyword)| {
                token_keyword.is_inside || starts_a_word(text, last_word + at)
            })
        {
            first = Some(offset + last_word);
        }
    });
    first
}

/// The start of a private key's first line, if nothing but lines of base64 follows that line.
fn unfinished_private_key(text: &[u8]) -> Option<usize> {
    let start = memchr::memmem::rfind(text, b"-----BEGIN ")?;
    let mut lines = text[start..].split(|byte| *byte == b'\n').map(<[u8]>::trim_ascii);
    let is_private = memchr::memmem::find(lines.next()?, b"PRIVATE KEY").is_some();
    let is_body =
        |line: &[u8]| line.iter().all(|byte| byte.is_ascii_alphanumeric() || b"+/=".contains(byte));
    let is_open = memchr::memmem::find(&text[start..], b"-----END").is_none();
    (is_private && is_open && lines.all(is_body)).then_some(start)
}

/// Every token of a known kind in `text`.
pub fn find_tokens(text: &[u8]) -> Vec<Token> {
    let mut tokens = Vec::new();
    // Most config values are too short to be a token, or have no digit and no capital letter.
    if text.len() >= 18 && text.iter().any(|b| b.is_ascii_digit() || b.is_ascii_uppercase()) {
        KEYWORDS.filter.for_each_candidate(text, |at, _| {
            tokens.extend(
                KEYWORDS.starting_at(text, at).filter_map(|(keyword, token_keyword)| {
                    token_keyword.token_at(text, at, keyword)
                }),
            )
        });
    }
    tokens
}

impl TokenKeyword {
    /// The token that this `keyword`, found at `at`, belongs to.
    pub fn token_at(self, text: &[u8], at: usize, keyword: &[u8]) -> Option<Token> {
        // Each pattern is compiled on first use. Compiling all would take longer than a command.
        static PATTERNS: LazyLock<Vec<OnceLock<Regex>>> =
            LazyLock::new(|| RULES.iter().map(|_| OnceLock::new()).collect());
        let in_token = |b: &&u8| b.is_ascii_alphanumeric() || b"_~.-".contains(b);
        let max_lookbehind = if self.is_inside { 64 } else { 0 };
        let start = at - text[..at].iter().rev().take(max_lookbehind).take_while(in_token).count();
        if !starts_a_word(text, start) {
            return None;
        }
        let rule = RULES[usize::from(self.rule_index)];
        let candidate = &text[start..text.len().min(start + LONGEST_TOKEN)];
        if !could_be_token(candidate)
            && !keyword.ends_with(b" ")
            && !keyword.eq_ignore_ascii_case(b"heroku")
        {
            return None;
        }
        let pattern = PATTERNS[usize::from(self.rule_index)].get_or_init(|| {
            let pattern =
                RegexBuilder::new(&format!("^(?:{})", rule.pattern)).unicode(false).build();
            pattern.expect("a test compiles every built-in pattern")
        });
        // `is_match` is faster than `captures`, and most candidates do not match.
        if !pattern.is_match(candidate) {
            return None;
        }
        let found = pattern.captures(candidate)?;
        let secret = found.iter().skip(1).flatten().next().unwrap_or(found.get_match());
        let ends_inside_word = [secret.end() - 1, secret.end()]
            .iter()
            .all(|at| candidate.get(*at).is_some_and(u8::is_ascii_alphanumeric));
        if ends_inside_word {
            return None;
        }
        let confidence = if is_placeholder(secret.as_bytes()) {
            Confidence::Harmless
        } else {
            (rule.check)(secret.as_bytes())
        };
        // After a prefix such as `sk_live_`, the group only selects the text to check, and the
        // prefix is part of the secret too.
        let from = if keyword.ends_with(b"_") { 0 } else { secret.start() };
        Some(Token { rule, range: start + from..start + secret.end(), confidence })
    }
}

/// A quick test that rules out words such as `path` and `re_export` before a pattern is compiled.
fn could_be_token(text: &[u8]) -> bool {
    let in_token = |b: &&u8| {
        b.is_ascii_alphanumeric()
            || matches!(b, b'_' | b'-' | b'+' | b'/' | b'.' | b':' | b'=' | b'~' | b'%')
    };
    let run = &text[..text.iter().take(48).take_while(in_token).count()];
    run.len() >= 18
        && run.iter().filter(|b| b.is_ascii_digit() || b.is_ascii_uppercase()).count() >= 3
}

/// Whether a word starts at `at`. A token prefix in the middle of a name or of base64 is a
/// coincidence, but a prefix after an escape such as `\n` or `%3D` is not.
fn starts_a_word(text: &[u8], at: usize) -> bool {
    let is_base64 = |b: &u8| b.is_ascii_alphanumeric() || b"+/".contains(b);
    let all_base64 =
        |bytes: Option<&[u8; 16]>| bytes.is_some_and(|bytes| bytes.iter().all(is_base64));
    match text[..at] {
        _ if !text[at].is_ascii_alphanumeric() => true,
        [.., b'\\', b'n' | b'r' | b't'] | [.., b'%', _, _] | [] => true,
        [.., b'+' | b'/'] => {
            !all_base64(text[..at].last_chunk()) || !all_base64(text[at..].first_chunk())
        }
        [.., before, b'-'] => !before.is_ascii_alphanumeric() || !text[at..].starts_with(b"key-"),
        [.., last] => !last.is_ascii_alphanumeric(),
    }
}

/// Whether `token` is an example from documentation, such as `ghp_xxxxxxxx`.
fn is_placeholder(token: &[u8]) -> bool {
    // Real keys hold long runs of `A`, which is zero in base64.
    let has_repeated_run =
        token.chunk_by(|a, b| a == b).any(|run| run.len() >= 8 && b"xX0".contains(&run[0]));
    let has_ascending_run =
        token.chunk_by(|a, b| a.wrapping_add(1) == *b).any(|run| run.len() >= 9);
    let contains = |word: &[u8]| memchr::memmem::find(token, word).is_some();
    token.len() < 400
        && (has_repeated_run || has_ascending_run || contains(b"EXAMPLE") || contains(b"example"))
}

/// Whether the text before `at`, on its line, ends like `api_token = "` or `Bearer `.
fn follows_secret_name(text: &[u8], at: usize) -> bool {
    let before = &text[at.saturating_sub(80)..at];
    let before =
        String::from_utf8_lossy(&before[memchr::memrchr(b'\n', before).map_or(0, |end| end + 1)..]);
    let names = before.rsplit(|c: char| !c.is_ascii_alphanumeric() && !"_-.".contains(c));
    // Check the last two words, because a type may follow the name, as in `token: str = `.
    names.filter(|name| !name.is_empty()).take(2).any(may_be_secret)
}
