//! Finds known kinds of token, such as GitHub tokens and private keys, with the built-in rules.

use std::ops::Range;
use std::sync::{LazyLock, OnceLock};

use regex::bytes::{Regex, RegexBuilder};

use super::keywords::Keywords;
use super::names::may_be_secret;
pub use super::rules::LONGEST_TOKEN;
use super::rules::{
    Confidence, PemBody, RULES, Rule, expand_brackets, fits_outline, is_placeholder, split_outline,
};

/// The minimum length of a token.
pub const SHORTEST_TOKEN: usize = 18;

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
    /// The position of the keyword in its rule's list.
    keyword_index: u8,
    /// The offset of the outline in the keyword as it is written in the rule.
    outline_start: u8,
    /// Whether the keyword is inside the token instead of at its start.
    is_inside: bool,
}

/// The keywords of all rules, with each `[ab]` expanded.
pub fn token_keywords() -> impl Iterator<Item = (Vec<u8>, TokenKeyword)> {
    RULES.iter().zip(0..).flat_map(|(rule, index)| {
        rule.keywords.iter().zip(0..).flat_map(move |(keyword, keyword_index)| {
            let (keyword, _) = split_outline(keyword);
            let token_keyword = TokenKeyword {
                rule_index: index,
                keyword_index,
                outline_start: keyword.len() as u8,
                is_inside: keyword.starts_with('*'),
            };
            let expanded = expand_brackets(keyword.trim_start_matches('*'));
            expanded.into_iter().map(move |keyword| (keyword, token_keyword))
        })
    })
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
    let in_token = |byte: &&u8| byte.is_ascii_alphanumeric() || b"_-+/.:=~%!".contains(byte);
    let last_word = text.len() - text.iter().rev().take_while(in_token).count();
    // A counter such as `1/10` starts like an Asana token, but must be shown at once.
    if text.len() - last_word < 12 && !text[last_word..].iter().any(u8::is_ascii_alphabetic) {
        return None;
    }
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

/// The start of a private key's first line, if nothing but lines of its body follows that line.
fn unfinished_private_key(text: &[u8]) -> Option<usize> {
    let start = memchr::memmem::rfind(text, b"-----BEGIN ")?;
    let mut lines = text[start..].split(|byte| *byte == b'\n').map(<[u8]>::trim_ascii);
    let is_private = memchr::memmem::find(lines.next()?, b"PRIVATE KEY").is_some();
    let is_body =
        |line: &[u8]| line.iter().all(|byte| byte.is_ascii_alphanumeric() || b"+/=".contains(byte));
    let is_open = memchr::memmem::find(&text[start..], b"-----END").is_none();
    let has_prefixed_lines =
        || PemBody::read(&text[start..]).is_some_and(|body| body.is_unfinished);
    (is_private && is_open && (lines.all(is_body) || has_prefixed_lines())).then_some(start)
}

/// Every token of a known kind in `text`.
pub fn find_tokens(text: &[u8]) -> Vec<Token> {
    let mut tokens = Vec::new();
    // Most config values are too short to be a token, or have no digit and no capital letter.
    if text.len() >= SHORTEST_TOKEN
        && text.iter().any(|b| b.is_ascii_digit() || b.is_ascii_uppercase())
    {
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
        if !self.is_inside && !starts_a_word(text, at) {
            return None;
        }
        let rule = RULES[usize::from(self.rule_index)];
        let outline = &rule.keywords[usize::from(self.keyword_index)][self.outline_start.into()..];
        if !fits_outline(&text[at + keyword.len()..], outline) {
            return None;
        }
        let Some(read) = rule.reader else { return self.match_pattern(text, at, keyword) };
        let (mut range, confidence) = read(text, at)?;
        if !rule.pattern.is_empty()
            && let Some(matched) = self.match_pattern(text, at, keyword)
        {
            range.end = range.end.max(matched.range.end);
        }
        (!range.is_empty()).then_some(Token { rule, range, confidence })
    }

    fn match_pattern(self, text: &[u8], at: usize, keyword: &[u8]) -> Option<Token> {
        // Each pattern is compiled on first use. Compiling all would take longer than a command.
        static PATTERNS: LazyLock<Vec<OnceLock<Regex>>> =
            LazyLock::new(|| RULES.iter().map(|_| OnceLock::new()).collect());
        let in_token = |b: &&u8| b.is_ascii_alphanumeric() || b"_~.-".contains(b);
        let max_lookbehind = if self.is_inside { 64 } else { 0 };
        let start = at - text[..at].iter().rev().take(max_lookbehind).take_while(in_token).count();
        let candidate = &text[start..text.len().min(start + LONGEST_TOKEN)];
        if !starts_a_word(text, start) || !could_be_token(candidate, keyword) {
            return None;
        }
        let rule = RULES[usize::from(self.rule_index)];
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

/// A quick test that rules out words such as `secret_name` before a pattern is compiled.
fn could_be_token(text: &[u8], keyword: &[u8]) -> bool {
    // These keywords are a label before the token, and not its start.
    if keyword.ends_with(b" ") || keyword.ends_with(b";") {
        return true;
    }
    if keyword.eq_ignore_ascii_case(b"heroku") {
        let starts_uuid = |at: usize| fits_outline(&text[at..], "-{4}-{4}-{4}-{12}");
        return memchr::memchr_iter(b'-', &text[..text.len().min(40)]).any(starts_uuid);
    }
    let in_token = |b: &&u8| {
        b.is_ascii_alphanumeric()
            || matches!(b, b'_' | b'-' | b'+' | b'/' | b'.' | b':' | b'=' | b'~' | b'%' | b'!')
    };
    let run = &text[..text.iter().take(48).take_while(in_token).count()];
    run.len() >= SHORTEST_TOKEN
        && run.iter().filter(|b| b.is_ascii_digit() || b.is_ascii_uppercase()).count() >= 3
}

/// Whether a word starts at `at`. A token prefix in the middle of a name or of base64 is a
/// coincidence, but a prefix after an escape such as `\n` or `%3D` is not.
fn starts_a_word(text: &[u8], at: usize) -> bool {
    let is_base64 = |b: &u8| b.is_ascii_alphanumeric() || b"+/".contains(b);
    let all_base64 =
        |bytes: Option<&[u8; 16]>| bytes.is_some_and(|bytes| bytes.iter().all(is_base64));
    // These prefixes are also the ends of names, as in `cache-key-HASH` or `shop-api-UUID`.
    let is_ordinary_word =
        || [b"key-", b"api-", b"sdk-"].iter().any(|word| text[at..].starts_with(*word));
    match text[..at] {
        _ if !text[at].is_ascii_alphanumeric() => true,
        [.., b'\\', b'n' | b'r' | b't'] | [.., b'%', _, _] | [] => true,
        [.., b'/'] if text[at..].starts_with(b"api-") => false,
        [.., b'+' | b'/'] => {
            !all_base64(text[..at].last_chunk()) || !all_base64(text[at..].first_chunk())
        }
        [.., before, b'-'] => !before.is_ascii_alphanumeric() || !is_ordinary_word(),
        [.., last] => !last.is_ascii_alphanumeric(),
    }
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
