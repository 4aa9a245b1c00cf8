//! How each loader reads an assignment, and how to write a value that several loaders read
//! correctly.
//!
//! A document is parsed once, independently of any loader. Each loader then interprets the text of
//! an entry by its own rules, so two programs can share one file.

use super::loader::Loader;
use super::parse::{ends_value, unquote};
use super::quote;
use super::references::Rules;
use crate::format::encoding::{line_end, line_ending_of};
use crate::format::{Document, EditOp, Entry, Template};
use crate::value::Value;

/// The result of a loader reading one assignment.
#[derive(Debug, PartialEq, Eq)]
pub enum LoaderResult {
    Value(Template),
    /// The loader ignores the line.
    Skipped,
    /// The loader fails on the line, and therefore on the whole file.
    Refused,
}

impl Loader {
    /// How this loader reads `entry`.
    pub fn read(self, document: &Document, entry: &Entry) -> LoaderResult {
        let text = document.text.expose();
        let has_colon = text[entry.span.start..entry.value.start].trim_end().ends_with(':');
        let is_unusual = |c: char| !c.is_ascii_alphanumeric() && !"_.-".contains(c);
        let follows_bom = entry.span.start == 0 && document.encoding.has_bom();
        let rest = &text[entry.value.start..line_end(text, entry.value.end).0];
        match self {
            Self::Vite | Self::Python | Self::Laravel if has_colon => LoaderResult::Skipped,
            Self::Vite if follows_bom => LoaderResult::Skipped,
            Self::Dotenv | Self::Next if entry.key.contains(is_unusual) => LoaderResult::Skipped,
            Self::Laravel if entry.key.contains('-') => LoaderResult::Refused,
            // No loader knows these forms, so they can only be meant for git env to expand.
            _ if entry.template.needs_git_env() => LoaderResult::Value(entry.template.clone()),
            Self::Compose => self.read_value(rest),
            _ if rest.contains('\r') => {
                self.read_value(&rest.replace("\r\n", "\n").replace('\r', "\n"))
            }
            _ => self.read_value(rest),
        }
    }

    /// How this loader reads a value. `rest` runs from the value to the end of its last line.
    /// The second argument of each `read` call lists the characters that a backslash escapes.
    fn read_value(self, rest: &str) -> LoaderResult {
        let read =
            |text: &str, escapes| LoaderResult::Value(Rules { loader: self, escapes }.read(text));
        let line = rest.lines().next().unwrap_or("");
        let quotes =
            if matches!(self, Self::Dotenv | Self::Next | Self::Vite) { "\"'`" } else { "\"'" };
        let quote = rest.chars().next().filter(|c| quotes.contains(*c));
        let inside = quote.and_then(|quote| self.quoted(rest, quote));
        let uncommented = line.split('#').next().unwrap_or("").trim();
        match (self, quote, inside) {
            (Self::Dotenv | Self::Next, ..) => {
                let unwrapped =
                    quote.and_then(|quote| uncommented.strip_prefix(quote)?.strip_suffix(quote));
                let escapes = if quote == Some('"') { "nr$" } else { "$" };
                let escapes =
                    if self == Self::Dotenv { escapes.trim_end_matches('$') } else { escapes };
                read(inside.or(unwrapped).unwrap_or(uncommented), escapes)
            }
            (Self::Vite, Some('"'), Some(inside)) => read(inside, "n$"),
            (Self::Vite, ..) => read(inside.unwrap_or(uncommented), "$"),

            (Self::Python, Some('"'), Some(inside)) => read(inside, "\\'\"abfnrtv"),
            (Self::Python, Some(_), Some(inside)) => read(inside, "\\'"),
            (Self::Python, Some(_), None) => LoaderResult::Skipped,
            (Self::Python, None, _) => {
                let comment = line
                    .match_indices('#')
                    .find(|(at, _)| line[..*at].ends_with(char::is_whitespace));
                read(line[..comment.map_or(line.len(), |(at, _)| at)].trim(), "")
            }

            (Self::Compose, Some('"'), Some(inside)) => read(inside, "\\\"abfnrtv$"),
            (Self::Compose, Some(_), Some(inside)) => {
                LoaderResult::Value(Template::literal(&inside.replace("\\'", "'")))
            }
            (Self::Compose, None, _) => {
                read(line.trim_start().split(" #").next().unwrap_or("").trim_end(), "")
            }

            // Laravel treats `="` anywhere in a line as the start of a multi-line value.
            (Self::Laravel, ..) if line.contains("=\"") && line.matches('"').count() == 1 => {
                LoaderResult::Refused
            }
            (Self::Laravel, Some('"'), Some(inside)) if has_only_escapes(inside, "\\\"fnrtv$") => {
                read(inside, "\\\"fnrtv$")
            }
            (Self::Laravel, Some('\''), Some(inside)) if !inside.contains('\n') => {
                LoaderResult::Value(Template::literal(inside))
            }
            (Self::Laravel, None, _) if !uncommented.contains([' ', '\t']) => read(uncommented, ""),
            (Self::Compose | Self::Laravel, ..) => LoaderResult::Refused,
        }
    }

    /// The text between the quotes at the start of `rest`, if this loader reads that text as the
    /// whole value.
    fn quoted(self, rest: &str, quote: char) -> Option<&str> {
        let backslashes = |at: usize| at - rest[..at].trim_end_matches('\\').len();
        let mut quote_offsets = rest.match_indices(quote).skip(1).map(|(at, _)| at);
        let close = match self {
            Self::Vite => return quote_offsets.next().map(|close| &rest[1..close]),
            Self::Dotenv | Self::Next => {
                quote_offsets.find(|at| backslashes(*at) == 0 || ends_value(rest, at + 1))
            }
            Self::Laravel if quote == '\'' => quote_offsets.next(),
            _ => quote_offsets.find(|at| backslashes(*at) % 2 == 0),
        };
        close.filter(|close| ends_value(rest, close + 1)).map(|close| &rest[1..close])
    }

    /// Whether this loader reads exactly `value` for `key`.
    fn reads_exactly(self, document: &Document, key: &str, value: &Value) -> bool {
        let Some(entry) = document.get(key) else { return false };
        let LoaderResult::Value(template) = self.read(document, entry) else { return false };
        // A template that names no variable gives the same value in every environment.
        template.is_constant() && template.expand_without_variables() == *value
    }
}

/// Whether every backslash in `text` is followed by one of the `allowed` characters.
fn has_only_escapes(text: &str, allowed: &str) -> bool {
    let mut chars = text.chars();
    while let Some(c) = chars.next() {
        if c == '\\' && !chars.next().is_some_and(|next| allowed.contains(next)) {
            return false;
        }
    }
    true
}

impl Document {
    /// The edit that writes `value` to `key` so that all `loaders` read it exactly. Returns `None`
    /// if no way of quoting suits all of them.
    pub fn edit_for_loaders(&self, key: &str, value: &Value, loaders: &[Loader]) -> Option<EditOp> {
        let current = self.raw_value(key);
        let quote = current.as_ref().and_then(|current| unquote(current.expose()).0);
        let newline = line_ending_of(self.text.expose());
        let usual = quote::quote_literal(value.expose(), quote);
        let others = [usual].into_iter().chain(quote::alternatives(value.expose()));
        let raw_values =
            current.into_iter().chain(others.map(|text| Value::new(text.replace('\n', newline))));
        let trials =
            raw_values.filter_map(|raw_value| Some((self.trial_document(&raw_value)?, raw_value)));
        let mut correct = trials.filter(|(trial, _)| {
            loaders.iter().all(|loader| loader.reads_exactly(trial, TRIAL_KEY, value))
        });
        // Prefer a raw value that git env's default rules also read correctly.
        let first = correct.next()?;
        let suits_default_rules = |(trial, _): &(Self, Value)| {
            trial.already_satisfies(TRIAL_KEY, &EditOp::Literal(value.clone()))
        };
        let use_first =
            suits_default_rules(&first) || self.raw_value(key).as_ref() == Some(&first.1);
        if use_first {
            return Some(EditOp::Raw(first.1));
        }
        let (_, raw_value) = correct.find(suits_default_rules).unwrap_or(first);
        Some(EditOp::Raw(raw_value))
    }

    /// The `loaders` that would not read `value` after the edit.
    pub fn loaders_that_misread(
        &self,
        key: &str,
        op: &EditOp,
        value: &Value,
        loaders: &[Loader],
    ) -> Vec<Loader> {
        let quote = self.raw_value(key).and_then(|current| unquote(current.expose()).0);
        let trial = match op {
            EditOp::Raw(raw_value) => self.trial_document(raw_value),
            _ => self.trial_document(&Value::new(quote::quote_literal(value.expose(), quote))),
        };
        let misreads = |loader: &Loader| {
            !trial.as_ref().is_some_and(|trial| loader.reads_exactly(trial, TRIAL_KEY, value))
        };
        loaders.iter().copied().filter(misreads).collect()
    }

    /// A document that contains only this raw value. Returns `None` if the text does not parse as
    /// exactly one value.
    fn trial_document(&self, raw_value: &Value) -> Option<Self> {
        let trial = self.with_text(&format!("\n{TRIAL_KEY}={}\n", raw_value.expose())).ok()?;
        (trial.raw_value(TRIAL_KEY).as_ref() == Some(raw_value)).then_some(trial)
    }
}

/// The key in the documents that `trial_document` makes.
const TRIAL_KEY: &str = "TRIAL";
