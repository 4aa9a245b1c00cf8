//! How each loader reads an assignment.
//!
//! A document is parsed once, independently of any loader. Each loader then interprets the text of
//! an entry by its own rules, so two programs can share one file.

mod assignment;
mod bun;
mod line_based;
mod rails;
mod symfony;

use assignment::{Assignment, with_unix_lines};

use super::loader::{Loader, LoaderResult};
use super::parse::{ends_value, parse_raw_value, unquote};
use super::quote::alternatives;
use super::references::Rules;
use crate::format::{Document, Entry, Template};

impl Loader {
    /// How this loader reads `entry`.
    pub fn read(self, document: &Document, entry: &Entry) -> LoaderResult {
        let assignment = Assignment::of(document, entry);
        let has_colon = assignment.has_colon();
        let reading = match self {
            // pydantic-settings reads its file with python-dotenv.
            Self::Pydantic => return Self::Python.read(document, entry),
            Self::Vite8 | Self::Python | Self::Laravel if has_colon => {
                return LoaderResult::Skipped;
            }
            Self::Vite8 if assignment.follows_bom => return LoaderResult::Skipped,
            Self::Dotenv | Self::Next | Self::Vite if !assignment.has_plain_key(".-") => {
                return LoaderResult::Skipped;
            }
            Self::Laravel if entry.key.contains('-') => return LoaderResult::Refused,
            Self::Rails => rails::read(&assignment),
            Self::Symfony => symfony::read(&assignment),
            Self::Bun => bun::read(&assignment),
            Self::DjangoEnviron => line_based::read_django_environ(&assignment),
            Self::Docker => line_based::read_docker(&assignment),
            _ if self != Self::Compose && assignment.rest.contains('\r') => {
                self.read_value(&with_unix_lines(assignment.rest))
            }
            _ => self.read_value(assignment.rest),
        };
        // No loader knows these forms, so they can only be meant for git env to expand.
        if entry.template.needs_git_env() {
            return LoaderResult::Value(entry.template.clone());
        }
        reading
    }

    /// What the author of `entry` means, if the file is written for this loader. This differs from
    /// git env's own rules only where the loader has its own way to write a `$`.
    pub fn intended_template(self, document: &Document, entry: &Entry) -> Template {
        let raw_value = &document.text.expose()[entry.value.clone()];
        match (self, unquote(raw_value).0) {
            _ if entry.template.needs_git_env() => entry.template.clone(),
            (Self::Compose, None | Some('"')) if raw_value.contains("$$") => {
                parse_raw_value(&raw_value.replace("$$", r"\$"))
            }
            (Self::Docker, None) if !raw_value.contains("${") => Template::literal(raw_value),
            _ => self.escaped_literal(document, entry).unwrap_or_else(|| entry.template.clone()),
        }
    }

    /// The text of `entry`, if it has escapes and is written as git env writes it for this loader.
    fn escaped_literal(self, document: &Document, entry: &Entry) -> Option<Template> {
        let raw_value = entry.loader_dependent.as_ref()?.expose().replace("\r\n", "\n");
        let has_escape = raw_value.contains('\\') || raw_value.contains("${:-$}");
        let loses_reference = !self.expands_references() && entry.template.as_literal().is_none();
        if !has_escape || loses_reference {
            return None;
        }
        let LoaderResult::Value(template) = self.read(document, entry) else { return None };
        let value = template.expand_without_variables();
        let is_escaped = template.is_constant()
            && value.expose().len() < unquote(&raw_value).1.len()
            && alternatives(value.expose()).contains(&raw_value);
        is_escaped.then(|| Template::of(value))
    }

    /// Whether other versions of this loader read `entry` in the same way as `read` says, without
    /// running a command. A value must stay the same when the app's dependencies are upgraded.
    pub(super) fn is_safe_to_write(self, document: &Document, entry: &Entry) -> bool {
        let raw_value = &document.text.expose()[entry.value.clone()];
        match self {
            Self::Rails => rails::is_safe_to_write(raw_value),
            Self::Symfony => symfony::is_safe_to_write(raw_value),
            Self::Bun => bun::is_safe_to_write(raw_value),
            Self::Vite => match Self::Vite8.read(document, entry) {
                // The cause is the form of the line, which an edit keeps.
                LoaderResult::Skipped => true,
                reading => reading == self.read(document, entry),
            },
            _ => true,
        }
    }

    /// How a loader without a module of its own reads a value. `rest` runs from the value to the
    /// end of its last line.
    /// The second argument of each `read` call lists the characters that a backslash escapes.
    fn read_value(self, rest: &str) -> LoaderResult {
        let read =
            |text: &str, escapes| LoaderResult::Value(Rules { loader: self, escapes }.read(text));
        let line = rest.lines().next().unwrap_or("");
        let is_javascript = matches!(self, Self::Dotenv | Self::Next | Self::Vite | Self::Vite8);
        let quotes = if is_javascript { "\"'`" } else { "\"'" };
        let quote = rest.chars().next().filter(|c| quotes.contains(*c));
        let inside = quote.and_then(|quote| self.quoted(rest, quote));
        let uncommented = line.split('#').next().unwrap_or("").trim();
        match (self, quote, inside) {
            (Self::Dotenv | Self::Next | Self::Vite, ..) => {
                let unwrapped =
                    quote.and_then(|quote| uncommented.strip_prefix(quote)?.strip_suffix(quote));
                let escapes = if quote == Some('"') { "nr$" } else { "$" };
                let escapes =
                    if self == Self::Dotenv { escapes.trim_end_matches('$') } else { escapes };
                read(inside.or(unwrapped).unwrap_or(uncommented), escapes)
            }
            (Self::Vite8, Some('"'), Some(inside)) => read(inside, "n$"),
            (Self::Vite8, ..) => read(inside.unwrap_or(uncommented), "$"),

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
            _ => LoaderResult::Refused,
        }
    }

    /// The text between the quotes at the start of `rest`, if this loader reads that text as the
    /// whole value.
    fn quoted(self, rest: &str, quote: char) -> Option<&str> {
        let backslashes = |at: usize| at - rest[..at].trim_end_matches('\\').len();
        let mut quote_offsets = rest.match_indices(quote).skip(1).map(|(at, _)| at);
        let close = match self {
            Self::Vite8 => return quote_offsets.next().map(|close| &rest[1..close]),
            Self::Dotenv | Self::Next | Self::Vite => {
                quote_offsets.find(|at| backslashes(*at) == 0 || ends_value(rest, at + 1))
            }
            Self::Laravel if quote == '\'' => quote_offsets.next(),
            _ => quote_offsets.find(|at| backslashes(*at) % 2 == 0),
        };
        close.filter(|close| ends_value(rest, close + 1)).map(|close| &rest[1..close])
    }
}

impl Document {
    /// The number and the text of each line that is neither an assignment nor a comment, unless the
    /// file's `loaders` are known and all of them accept it.
    pub fn invalid_lines<'a>(
        &'a self,
        loaders: &'a [Loader],
    ) -> impl Iterator<Item = (usize, &'a str)> {
        let lines = self.unparsed_lines.iter();
        lines.map(|(line, span)| (*line, &self.text.expose()[span.clone()])).filter(|(_, text)| {
            loaders.is_empty() || !loaders.iter().all(|loader| loader.accepts_line(text))
        })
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
