//! How particular loaders read an assignment, and the spelling that they all read right.
//!
//! A document has one structure whatever its loader. Each loader then reads an entry's text its own
//! way, so a file that two programs share is still one file.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::parse::{ends_value, unquote};
use super::references::Rules;
use super::spell;
use crate::format::encoding::{line_end, newline_of};
use crate::format::{Document, Entry, Setting, Template};
use crate::value::Value;

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "snake_case")]
pub enum Loader {
    Dotenv,
    Next,
    Vite,
    Python,
    Compose,
    Laravel,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Reading {
    Value(Template),
    /// The loader passes over the line.
    Skipped,
    /// The loader fails on the line, and so on the file.
    Refused,
}

impl Loader {
    pub const ALL: [Self; 6] =
        [Self::Dotenv, Self::Next, Self::Vite, Self::Python, Self::Compose, Self::Laravel];

    /// In the settings.
    pub fn name(self) -> &'static str {
        ["dotenv", "next", "vite", "python", "compose", "laravel"][self as usize]
    }

    /// In a sentence.
    pub fn title(self) -> &'static str {
        ["dotenv", "Next.js", "Vite", "python-dotenv", "Docker Compose", "Laravel"][self as usize]
    }

    /// Whether a reference sees the last definition of a name, even one further down.
    pub fn looks_ahead(self) -> bool {
        matches!(self, Self::Next | Self::Vite)
    }

    pub fn read(self, document: &Document, entry: &Entry) -> Reading {
        let text = document.text.expose();
        let has_colon = text[entry.span.start..entry.value.start].trim_end().ends_with(':');
        let is_odd = |c: char| !c.is_ascii_alphanumeric() && !"_.-".contains(c);
        let follows_mark = entry.span.start == 0 && document.encoding.has_mark();
        let rest = &text[entry.value.start..line_end(text, entry.value.end).0];
        match self {
            Self::Vite | Self::Python | Self::Laravel if has_colon => Reading::Skipped,
            Self::Vite if follows_mark => Reading::Skipped,
            Self::Dotenv | Self::Next if entry.key.contains(is_odd) => Reading::Skipped,
            Self::Laravel if entry.key.contains('-') => Reading::Refused,
            // No loader knows these forms, so they can only be meant for git env to expand.
            _ if entry.template.needs_git_env() => Reading::Value(entry.template.clone()),
            Self::Compose => self.read_value(rest),
            _ if rest.contains('\r') => {
                self.read_value(&rest.replace("\r\n", "\n").replace('\r', "\n"))
            }
            _ => self.read_value(rest),
        }
    }

    /// `rest` runs from the value to the end of its last line.
    fn read_value(self, rest: &str) -> Reading {
        let read = |text: &str, escapes| Reading::Value(Rules { loader: self, escapes }.read(text));
        let line = rest.lines().next().unwrap_or("");
        let quotes = if self <= Self::Vite { "\"'`" } else { "\"'" };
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
            (Self::Python, Some(_), None) => Reading::Skipped,
            (Self::Python, None, _) => {
                let comment = line
                    .match_indices('#')
                    .find(|(at, _)| line[..*at].ends_with(char::is_whitespace));
                read(line[..comment.map_or(line.len(), |(at, _)| at)].trim(), "")
            }

            (Self::Compose, Some('"'), Some(inside)) => read(inside, "\\\"abfnrtv$"),
            (Self::Compose, Some(_), Some(inside)) => {
                Reading::Value(Template::literal(&inside.replace("\\'", "'")))
            }
            (Self::Compose, None, _) => {
                read(line.trim_start().split(" #").next().unwrap_or("").trim_end(), "")
            }

            // It takes `="` for the start of a value of several lines, wherever that stands.
            (Self::Laravel, ..) if line.contains("=\"") && line.matches('"').count() == 1 => {
                Reading::Refused
            }
            (Self::Laravel, Some('"'), Some(inside)) if escapes_only(inside, "\\\"fnrtv$") => {
                read(inside, "\\\"fnrtv$")
            }
            (Self::Laravel, Some('\''), Some(inside)) if !inside.contains('\n') => {
                Reading::Value(Template::literal(inside))
            }
            (Self::Laravel, None, _) if !uncommented.contains([' ', '\t']) => read(uncommented, ""),
            (Self::Compose | Self::Laravel, ..) => Reading::Refused,
        }
    }

    /// What the quotes at the start of `rest` hold, if to this loader they are the whole value.
    fn quoted(self, rest: &str, quote: char) -> Option<&str> {
        let backslashes = |at: usize| at - rest[..at].trim_end_matches('\\').len();
        let mut marks = rest.match_indices(quote).skip(1).map(|(at, _)| at);
        let close = match self {
            Self::Vite => return marks.next().map(|close| &rest[1..close]),
            Self::Dotenv | Self::Next => {
                marks.find(|at| backslashes(*at) == 0 || ends_value(rest, at + 1))
            }
            Self::Laravel if quote == '\'' => marks.next(),
            _ => marks.find(|at| backslashes(*at) % 2 == 0),
        };
        close.filter(|close| ends_value(rest, close + 1)).map(|close| &rest[1..close])
    }

    fn reads(self, document: &Document, key: &str, value: &Value) -> bool {
        let reading = document.get(key).map(|entry| self.read(document, entry));
        // Text with no name in its references is the same whatever is defined.
        matches!(reading, Some(Reading::Value(template)) if template.is_constant() && template.alone() == *value)
    }
}

fn escapes_only(text: &str, allowed: &str) -> bool {
    let mut chars = text.chars();
    while let Some(c) = chars.next() {
        if c == '\\' && !chars.next().is_some_and(|next| allowed.contains(next)) {
            return false;
        }
    }
    true
}

impl Document {
    /// How to write `value` to `key` so that each of `loaders` reads exactly that.
    pub fn spell_for(&self, key: &str, value: &Value, loaders: &[Loader]) -> Option<Setting> {
        let now = self.spelling(key);
        let quote = now.as_ref().and_then(|now| unquote(now.expose()).0);
        let newline = newline_of(self.text.expose());
        let usual = spell::literal(value.expose(), quote);
        let others = [usual].into_iter().chain(spell::alternatives(value.expose()));
        let spellings =
            now.into_iter().chain(others.map(|text| Value::new(text.replace('\n', newline))));
        let trials = spellings.filter_map(|spelling| Some((self.trial(&spelling)?, spelling)));
        let mut right = trials
            .filter(|(trial, _)| loaders.iter().all(|loader| loader.reads(trial, TRIAL, value)));
        // Best is one that a reader with no loader in mind gets right too.
        let first = right.next()?;
        let is_plain =
            |(trial, _): &(Self, Value)| trial.holds(TRIAL, &Setting::Literal(value.clone()));
        let keeps = is_plain(&first) || self.spelling(key).as_ref() == Some(&first.1);
        Some(Setting::Spelled(if keeps {
            first.1
        } else {
            right.find(is_plain).unwrap_or(first).1
        }))
    }

    /// Those of `loaders` that would not read `value` after `setting` is made.
    pub fn misreaders(
        &self,
        key: &str,
        setting: &Setting,
        value: &Value,
        loaders: &[Loader],
    ) -> Vec<Loader> {
        let quote = self.spelling(key).and_then(|now| unquote(now.expose()).0);
        let trial = match setting {
            Setting::Spelled(spelling) => self.trial(spelling),
            _ => self.trial(&Value::new(spell::literal(value.expose(), quote))),
        };
        let misreads = |loader: &Loader| {
            !trial.as_ref().is_some_and(|trial| loader.reads(trial, TRIAL, value))
        };
        loaders.iter().copied().filter(misreads).collect()
    }

    /// A file with just this spelling in it, unless that would not be one whole value.
    fn trial(&self, spelling: &Value) -> Option<Self> {
        let trial = self.with_text(&format!("\n{TRIAL}={}\n", spelling.expose())).ok()?;
        (trial.spelling(TRIAL).as_ref() == Some(spelling)).then_some(trial)
    }
}

const TRIAL: &str = "TRIAL";
