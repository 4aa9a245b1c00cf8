//! Runs the token rules over bytes.

use std::ops::Range;
use std::sync::{LazyLock, OnceLock};

use regex::bytes::{Regex, RegexBuilder};

use super::keywords::Keywords;
use super::names::may_be_secret;
use super::rules::{RULES, Rule, Standing};

/// No token, and no private key, is longer.
pub const LONGEST_TOKEN: usize = 16 << 10;

pub struct Token {
    pub rule: &'static Rule,
    pub range: Range<usize>,
    standing: Standing,
}

impl Token {
    /// Whether it is worth a finding. Those that are not are masked all the same.
    pub fn is_credible(&self, text: &[u8]) -> bool {
        match self.standing {
            Standing::Harmless => false,
            Standing::Doubtful => follows_secret_name(text, self.range.start),
            Standing::Sound => true,
        }
    }
}

/// What the search for keywords hands back: a rule, and whether its keyword lies inside the token.
#[derive(Clone, Copy)]
pub struct TokenCue {
    rule: u16,
    is_inside: bool,
}

/// Every rule's keywords, with each `[ab]` spelled out.
pub fn token_keywords() -> impl Iterator<Item = (Vec<u8>, TokenCue)> {
    let spellings = |keyword: &str| {
        // Odd pieces were in brackets.
        keyword.split(['[', ']']).enumerate().fold(vec![Vec::new()], |starts, (index, piece)| {
            let choices =
                piece.as_bytes().chunks(if index % 2 == 1 { 1 } else { piece.len().max(1) });
            let longer =
                choices.flat_map(|choice| starts.iter().map(move |start| [start, choice].concat()));
            if piece.is_empty() { starts.clone() } else { longer.collect() }
        })
    };
    RULES.iter().zip(0..).flat_map(move |(rule, index)| {
        rule.keywords.iter().flat_map(move |keyword| {
            let cue = TokenCue { rule: index, is_inside: keyword.starts_with('*') };
            spellings(keyword.trim_start_matches('*'))
                .into_iter()
                .map(move |spelling| (spelling, cue))
        })
    })
}

static KEYWORDS: LazyLock<Keywords<TokenCue>> = LazyLock::new(|| Keywords::new(token_keywords()));

/// Where the token or private key starts that `text` may end in the middle of.
pub fn unfinished_token(text: &[u8]) -> Option<usize> {
    let offset = text.len().saturating_sub(LONGEST_TOKEN);
    let text = &text[offset..];
    if let Some(start) = unfinished_private_key(text) {
        return Some(offset + start);
    }
    let in_token = |byte: &&u8| byte.is_ascii_alphanumeric() || b"_-+/.:=~%".contains(byte);
    let word = text.len() - text.iter().rev().take_while(in_token).count();
    let mut first = None;
    KEYWORDS.sieve.sift(&text[word..], |at, _| {
        if first.is_none()
            && KEYWORDS
                .at(text, word + at)
                .any(|(_, cue)| cue.is_inside || starts_a_word(text, word + at))
        {
            first = Some(offset + word);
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
        |line: &[u8]| line.iter().all(|it| it.is_ascii_alphanumeric() || b"+/=".contains(it));
    let is_open = memchr::memmem::find(&text[start..], b"-----END").is_none();
    (is_private && is_open && lines.all(is_body)).then_some(start)
}

/// Every token of a known kind in `text`.
pub fn find_tokens(text: &[u8]) -> Vec<Token> {
    let mut tokens = Vec::new();
    // Most config values are too short to be one, or have no digit and no capital.
    if text.len() >= 18 && text.iter().any(|b| b.is_ascii_digit() || b.is_ascii_uppercase()) {
        KEYWORDS.sieve.sift(text, |at, _| {
            tokens.extend(
                KEYWORDS.at(text, at).filter_map(|(keyword, cue)| cue.token_at(text, at, keyword)),
            )
        });
    }
    tokens
}

impl TokenCue {
    /// The token that this `keyword`, found at `at`, belongs to.
    pub fn token_at(self, text: &[u8], at: usize, keyword: &[u8]) -> Option<Token> {
        // Compiling them all would cost more than the rest of a command.
        static PATTERNS: LazyLock<Vec<OnceLock<Regex>>> =
            LazyLock::new(|| RULES.iter().map(|_| OnceLock::new()).collect());
        let in_token = |b: &&u8| b.is_ascii_alphanumeric() || b"_~.-".contains(b);
        let start = at
            - text[..at]
                .iter()
                .rev()
                .take(if self.is_inside { 64 } else { 0 })
                .take_while(in_token)
                .count();
        if !starts_a_word(text, start) {
            return None;
        }
        let (rule, here) =
            (RULES[usize::from(self.rule)], &text[start..text.len().min(start + LONGEST_TOKEN)]);
        if !could_be_token(here)
            && !keyword.ends_with(b" ")
            && !keyword.eq_ignore_ascii_case(b"heroku")
        {
            return None;
        }
        let pattern = PATTERNS[usize::from(self.rule)].get_or_init(|| {
            let pattern =
                RegexBuilder::new(&format!("^(?:{})", rule.pattern)).unicode(false).build();
            pattern.expect("a test compiles every built-in pattern")
        });
        let found = pattern.is_match(here).then(|| pattern.captures(here))??;
        let secret = found.iter().skip(1).flatten().next().unwrap_or(found.get_match());
        let is_cut = [secret.end() - 1, secret.end()]
            .iter()
            .all(|at| here.get(*at).is_some_and(u8::is_ascii_alphanumeric));
        let standing = if is_filler(secret.as_bytes()) {
            Standing::Harmless
        } else {
            (rule.check)(secret.as_bytes())
        };
        // Where the group only says what to check, the prefix is part of the secret too.
        let from = if keyword.ends_with(b"_") { 0 } else { secret.start() };
        (!is_cut).then_some(Token { rule, range: start + from..start + secret.end(), standing })
    }
}

/// Spares `path` and `re_export` a pattern that would have to be compiled first.
fn could_be_token(text: &[u8]) -> bool {
    let in_token = |b: &&u8| {
        b.is_ascii_alphanumeric()
            || matches!(b, b'_' | b'-' | b'+' | b'/' | b'.' | b':' | b'=' | b'~' | b'%')
    };
    let run = &text[..text.iter().take(48).take_while(in_token).count()];
    run.len() >= 18
        && run.iter().filter(|b| b.is_ascii_digit() || b.is_ascii_uppercase()).count() >= 3
}

/// A prefix in the middle of a name, or of base64, is chance. After `\n` or `%3D` it is not.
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

fn is_filler(token: &[u8]) -> bool {
    // Real keys hold long runs of `A`, which is zero in base64.
    let repeats =
        token.chunk_by(|a, b| a == b).any(|run| run.len() >= 8 && b"xX0".contains(&run[0]));
    let counts = token.chunk_by(|a, b| a.wrapping_add(1) == *b).any(|run| run.len() >= 9);
    let holds = |word: &[u8]| memchr::memmem::find(token, word).is_some();
    token.len() < 400 && (repeats || counts || holds(b"EXAMPLE") || holds(b"example"))
}

/// Whether the text before `at`, on its line, ends like `api_token = "` or `Bearer `.
fn follows_secret_name(text: &[u8], at: usize) -> bool {
    let lead = &text[at.saturating_sub(80)..at];
    let lead =
        String::from_utf8_lossy(&lead[memchr::memrchr(b'\n', lead).map_or(0, |end| end + 1)..]);
    let names = lead.rsplit(|c: char| !c.is_ascii_alphanumeric() && !"_-.".contains(c));
    // The second last, for `token: str = ` and `TOKEN", "`.
    names.filter(|name| !name.is_empty()).take(2).any(may_be_secret)
}
