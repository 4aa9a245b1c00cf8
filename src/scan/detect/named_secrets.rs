//! Finds the secrets that are recognised by the name that they belong to, such as `password`.

use std::ops::Range;

use super::assignment::{Assignment, Syntax, assignment_at};
use super::cursor::{Cursor, is_name_byte, name_start};
use super::file_kind::{FileKind, Strictness};
use super::letter_pairs::is_random;
use super::nested_values::{NestedValue, Role, block_values, expression_strings};
use super::plausible::{is_generated, is_phrase, is_plausible, is_resource_name};
use super::secret_name::{SecretKind, SecretName, is_describing_field};
use crate::secret::{Classifier, is_technical_term, name_words, scheme_length};

/// A secret, and the name that gave it away.
pub struct NamedSecret<'t> {
    pub range: Range<usize>,
    pub name: &'t str,
    pub kind: SecretKind,
    /// The text before this position is not shown. In a sentence, it may be another password.
    pub excerpt_start: usize,
}

/// How sure it is that a value belongs to a name.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Link {
    /// The value is assigned to the name.
    Assigned,
    /// The value is assigned without quotes, so it may end in the punctuation around it, as in
    /// `{a: x, b: y}`.
    Unquoted,
    /// A sentence or a list gives the value. A plain word there is not a password.
    Stated,
    /// The value only stands near the name, so it counts only if it looks generated.
    Nearby,
}

/// The search of one text.
pub struct NameSearch<'a, 't> {
    classifier: &'a Classifier,
    text: &'t [u8],
    kind: FileKind,
    /// Whether a short value without a digit can be a secret here.
    accepts_words: bool,
    /// The end of the last name, which may have had several keywords.
    name_end: usize,
    /// The end of the last expression or block that was searched for a secret name. Searching each
    /// only once keeps the time linear.
    nested_end: usize,
    pub found: Vec<NamedSecret<'t>>,
}

impl<'a, 't> NameSearch<'a, 't> {
    pub fn new(classifier: &'a Classifier, text: &'t [u8], kind: FileKind) -> Self {
        let accepts_words =
            kind.strictness <= Strictness::Ci || classifier.declared_keywords().next().is_some();
        Self {
            classifier,
            text,
            kind,
            accepts_words,
            name_end: 0,
            nested_end: 0,
            found: Vec::new(),
        }
    }

    /// Examines the name that has a keyword at `at`. Positions must be in ascending order.
    #[inline(never)]
    pub fn visit(&mut self, at: usize) {
        if at < self.name_end || self.kind.strictness == Strictness::Generated {
            return;
        }
        let mut end = Cursor { text: self.text, at };
        end.skip(48, is_name_byte);
        self.name_end = end.at;
        let Some(Assignment { name, value: mut cursor, syntax }) =
            assignment_at(self.text, at, end.at, self.kind)
        else {
            return;
        };
        match syntax {
            Syntax::Value { terminators } => self.visit_value(&name, cursor, terminators),
            Syntax::NextWord | Syntax::Statement => {
                cursor.skip_whitespace();
                let word = cursor.read_string().unwrap_or_else(|| cursor.word());
                if matches!(syntax, Syntax::Statement) {
                    self.check(&name, word, Link::Stated);
                } else if !is_subject_of_commit(&self.text[name.clone()], &self.text[word.clone()])
                {
                    self.check(&name, word, Link::Nearby);
                }
            }
            Syntax::Code => self.visit_expression(&name, cursor),
            Syntax::Block if cursor.at < self.nested_end => {}
            Syntax::Block => {
                let may_be_plural = matches!(self.text[name.end - 1], b's' | b'S');
                if may_be_plural || starts_list(cursor) {
                    block_values(&mut cursor, name.start, |value| self.check_nested(&name, value));
                    self.nested_end = cursor.at;
                }
            }
        }
    }

    fn visit_value(&mut self, name: &Range<usize>, mut cursor: Cursor<'t>, terminators: &[u8]) {
        if terminators.is_empty() {
            // A formatter moves a long string to the next line.
            cursor.skip_text(b"\\\n");
            cursor.skip_whitespace();
        }
        if let Some(string) = cursor.read_string() {
            self.check(name, string, Link::Assigned);
            return;
        }
        // In a comment or inside a longer string, a value has no quotes of its own.
        let mut word = cursor;
        let is_list =
            word.skip(1, |byte| byte == b'[') == 1 && cursor.rest_of_line().contains(&b']');
        word.at += scheme_length(word.rest()).unwrap_or(0);
        let word = word.word();
        let is_found = match cursor.unquoted_value(terminators) {
            Some(value)
                if is_list || self.text[word.start.min(value.end)..value.end].contains(&b' ') =>
            {
                self.check(name, word, Link::Nearby) || self.check(name, value, Link::Unquoted)
            }
            Some(value) => {
                self.check(name, value, Link::Unquoted) || self.check(name, word, Link::Nearby)
            }
            None => self.check(name, word, Link::Nearby),
        };
        if !is_found {
            self.visit_expression(name, cursor);
        }
    }

    fn visit_expression(&mut self, name: &Range<usize>, mut cursor: Cursor<'t>) {
        if cursor.at < self.nested_end {
            return;
        }
        let count = self.found.len();
        let start = cursor.at;
        expression_strings(&mut cursor, |value| self.check_nested(name, value));
        // A short expression is cheap to read again, for a secret name inside it.
        if self.found.len() > count || cursor.at - start > 500 {
            self.nested_end = cursor.at;
        }
    }

    fn check_nested(&mut self, name: &Range<usize>, NestedValue { range, role }: NestedValue) {
        let link = match role {
            Role::Fallback => Link::Assigned,
            Role::Line => Link::Stated,
            Role::Item | Role::FirstArgument(_) | Role::Field(_) => Link::Nearby,
        };
        if !self.may_be_secret(&range, link) {
            return;
        }
        let Some((_, parsed)) = self.parse_name(name) else { return };
        let describes =
            |word: Range<usize>| is_describing_field(&String::from_utf8_lossy(&self.text[word]));
        // Anything can be computed from a value that is called `key`.
        let holds_items = parsed.kind != SecretKind::Key || parsed.is_plural;
        let belongs_to_name = match role {
            Role::Fallback => true,
            Role::Line | Role::Item => holds_items,
            // The argument of `findById` is an id.
            Role::FirstArgument(function) => holds_items && !describes(function),
            Role::Field(field) => {
                parsed.is_plural && parsed.kind != SecretKind::Key && !describes(field)
            }
        };
        if belongs_to_name {
            self.check(name, range, link);
        }
    }

    /// A quick test that rules out most values before their name is split into words.
    fn may_be_secret(&self, range: &Range<usize>, link: Link) -> bool {
        let value = &self.text[range.clone()];
        match link {
            Link::Nearby => value.len() >= 16 && is_random(value),
            Link::Stated => value.len() >= 8,
            Link::Assigned | Link::Unquoted if self.accepts_words => value.len() >= 4,
            Link::Assigned | Link::Unquoted => {
                let may_be_seed_phrase = value.len() >= 47;
                value.iter().any(u8::is_ascii_digit) || may_be_seed_phrase || is_random(value)
            }
        }
    }

    /// The name as it is printed, and what it says about its value.
    fn parse_name(&self, name: &Range<usize>) -> Option<(&'t str, SecretName)> {
        let text_of = |start| str::from_utf8(&self.text[start..name.end]).ok();
        let own = text_of(name.start)?.trim_start_matches(['-', '.']);
        match self.classifier.declaration(own.rsplit('.').next()?) {
            Some(true) => return Some((own, SecretName::DECLARED)),
            Some(false) => return None,
            None => {}
        }
        // Base64 contains short keywords by chance.
        if is_in_base64(self.text, name.end) {
            return None;
        }
        // In prose, a name has several words: "API key", "public key".
        if own.eq_ignore_ascii_case("key") && self.text[..name.start].ends_with(b" ") {
            let phrase = text_of(name_start(self.text, name.start - 1))?;
            return Some((own, SecretName::parse(phrase)?));
        }
        Some((own, SecretName::parse(own)?))
    }

    /// Records the value at `range` if it is a secret under this name. Returns whether it is.
    fn check(&mut self, name: &Range<usize>, mut range: Range<usize>, link: Link) -> bool {
        range.start += scheme_length(&self.text[range.clone()]).unwrap_or(0);
        if !self.may_be_secret(&range, link) {
            return false;
        }
        let excerpt_start =
            if matches!(link, Link::Stated | Link::Nearby) { name.start } else { 0 };
        let Some((name, parsed)) = self.parse_name(name) else { return false };
        let value = String::from_utf8_lossy(&self.text[range.clone()]);
        let value = match link {
            Link::Unquoted => value.trim_end_matches([',', ';', '"', '\'', '`']),
            Link::Assigned | Link::Stated | Link::Nearby => &value,
        };
        let strictness = match self.kind.strictness {
            _ if parsed.is_declared => Strictness::Config,
            // CI also holds passwords for deploying, which are no throwaways.
            Strictness::Ci if !names_a_database(name) => Strictness::Config,
            of_file => of_file,
        };
        let is_secret = match link {
            _ if parsed.kind == SecretKind::Key && is_key_of_data(name, value, strictness) => false,
            _ if parsed.kind == SecretKind::Credential && names_a_resource(parsed, value) => false,
            Link::Nearby => is_generated(parsed.kind, value),
            Link::Stated => is_plausible(parsed.kind, value, strictness.max(Strictness::Sample)),
            Link::Assigned | Link::Unquoted => {
                // A PIN is too short for `is_plausible`, so digits count under a declared name.
                parsed.is_declared
                    && !value.is_empty()
                    && value.bytes().all(|byte| byte.is_ascii_digit())
                    || parsed.is_phrase && is_phrase(value, strictness)
                    || is_plausible(parsed.kind, value, strictness)
                        && !value.eq_ignore_ascii_case(name)
                        && !is_also_a_name(self.text, &range)
            }
        };
        if is_secret {
            self.found.push(NamedSecret { range, name, kind: parsed.kind, excerpt_start });
        }
        is_secret
    }
}

/// Whether the line after the cursor is an item of a YAML list.
fn starts_list(mut cursor: Cursor) -> bool {
    cursor.skip_whitespace();
    cursor.skip_text(b"- ")
}

/// Whether `name` and `word` read like the end of a changelog's line: "fix auth COMMIT".
fn is_subject_of_commit(name: &[u8], word: &[u8]) -> bool {
    let is_commit_id = word.len() == 40 && word.iter().all(u8::is_ascii_hexdigit);
    is_commit_id && name.iter().all(u8::is_ascii_lowercase)
}

/// Whether the name that ends at `end` is only the end of a run of random base64.
fn is_in_base64(text: &[u8], end: usize) -> bool {
    let is_base64 = |byte: &&u8| byte.is_ascii_alphanumeric() || b"+/-_".contains(byte);
    let length = text[..end].iter().rev().take(64).take_while(is_base64).count();
    let run = &text[end - length..end];
    // In a name, capitals and small letters do not alternate so often.
    let case_changes =
        run.array_windows().filter(|[a, b]| a.is_ascii_lowercase() && b.is_ascii_uppercase());
    length >= 32 && case_changes.count() >= 3 && is_random(run)
}

/// Whether `name` belongs to a database or a broker, such as those that CI starts for its tests.
fn names_a_database(name: &str) -> bool {
    const PREFIXES: &[&str] =
        &["database", "db", "maria", "mongo", "mysql", "pg", "postgres", "rabbit", "redis"];
    name_words(name).iter().any(|word| PREFIXES.iter().any(|prefix| word.starts_with(prefix)))
}

/// Whether `value` says where a secret is kept, as in `existingSecret: oauth2-proxy`.
fn names_a_resource(name: SecretName, value: &str) -> bool {
    const TELLING_WORDS: &[&str] =
        &["credentials", "creds", "key", "keys", "password", "secret", "secrets", "tls", "token"];
    let has_telling_word =
        value.split(['-', '_', '.', '/']).any(|word| TELLING_WORDS.contains(&word));
    is_resource_name(value) && (name.may_refer || has_telling_word || is_technical_term(value))
}

/// Whether a name such as `key` is that of a record or a cache entry here, and not of a secret.
fn is_key_of_data(name: &str, value: &str, strictness: Strictness) -> bool {
    // `maps_key` and `KEY` are settings.
    if name.contains(['_', '.']) || !name.contains(char::is_lowercase) {
        return false;
    }
    let is_word = |part: &str| part.len() >= 4 && part.bytes().all(|b| b.is_ascii_lowercase());
    strictness >= Strictness::Sample || value.split(['-', '_', '/', ':', '.']).any(is_word)
}

/// Whether the password at `range` is a plain word that a line nearby uses as something else. In
/// `user: shop` and `password: shop`, it is a default that hides nothing.
fn is_also_a_name(text: &[u8], range: &Range<usize>) -> bool {
    let word = &text[range.clone()];
    let nearby = &text[range.start.saturating_sub(500)..text.len().min(range.end + 500)];
    let contains = |line: &[u8], part: &[u8]| memchr::memmem::find(line, part).is_some();
    let is_other_use = |line: &[u8]| {
        let line = line.to_ascii_lowercase();
        contains(&line, word)
            && ["user", "db", "database", "image"]
                .iter()
                .any(|name| contains(&line, name.as_bytes()))
            && !["pass", "pw", "secret", "://"].iter().any(|name| contains(&line, name.as_bytes()))
    };
    word.iter().all(u8::is_ascii_lowercase) && nearby.split(|byte| *byte == b'\n').any(is_other_use)
}
