//! The `[vars]` rules, and the `[overrides.NAME]` tables.

use std::collections::BTreeMap;

use regex::bytes::{Regex, RegexBuilder};
use serde::{Deserialize, Serialize};
use toml::Spanned;

use super::FILE;
use super::load::{Reader, Text};
use crate::error::{Error, Kind, Result};
use crate::format::{Template, is_key};
use crate::fs::TreePath;

#[derive(Clone, Debug, Default)]
pub struct Rule {
    /// In the settings.
    pub line: usize,
    pub required: bool,
    /// Each work tree has a value of its own.
    pub local: bool,
    /// The folders that it is required in, with those below them. With none, in any.
    pub dirs: Vec<TreePath>,
    pub kind: Option<ValueType>,
    pub min: Option<f64>,
    pub max: Option<f64>,
    pub choices: Option<Vec<String>>,
    pattern: Option<String>,
    pub description: Option<String>,
    /// What will do in place of a real secret.
    pub test_value: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum ValueType {
    String,
    Number,
    Bool,
    Url,
    Port,
}

/// One line of an `[overrides.NAME]` table.
#[derive(Clone, Debug)]
pub struct Override {
    pub name: String,
    pub template: Template,
    pub line: usize,
}

impl Rule {
    pub fn is_required_in(&self, folder: &TreePath) -> bool {
        self.required && (self.dirs.is_empty() || self.dirs.iter().any(|dir| dir.holds(folder)))
    }

    /// Compiled only when it is needed, so that the hook does not pay for it.
    pub fn pattern(&self) -> Result<Option<Regex>> {
        let compiled = self.pattern.as_deref().map(compile).transpose();
        compiled.map_err(|cause| Error::at(Kind::Config, FILE, self.line, cause))
    }
}

pub(super) fn compile(pattern: &str) -> Result<Regex, String> {
    RegexBuilder::new(pattern).unicode(false).build().map_err(|cause| {
        // The lines before the last quote the pattern.
        let cause = cause.to_string();
        format!(
            "invalid pattern: {}",
            cause.lines().last().unwrap_or("").trim_start_matches("error: ")
        )
    })
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table such as { secret = true }")]
pub(super) struct WrittenRule {
    pub secret: Option<bool>,
    required: Option<bool>,
    local: Option<bool>,
    #[serde(default)]
    dirs: Vec<Text>,
    r#type: Option<Text>,
    min: Option<f64>,
    max: Option<f64>,
    r#enum: Option<Vec<Scalar>>,
    pattern: Option<String>,
    description: Option<String>,
    test_value: Option<Scalar>,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "expected a string, a number, true or false")]
pub(super) enum Scalar {
    Text(String),
    Whole(i64),
    Fraction(f64),
    Switch(bool),
}

impl Scalar {
    fn text(&self) -> String {
        match self {
            Self::Text(text) => text.clone(),
            Self::Whole(number) => number.to_string(),
            Self::Fraction(number) => format!("{number:?}"),
            Self::Switch(switch) => switch.to_string(),
        }
    }
}

impl Reader<'_> {
    pub(super) fn rule(&self, name: &Text, written: &WrittenRule) -> Result<Rule> {
        let kind = written.r#type.as_ref().map(|name| self.value_type(name)).transpose()?;
        let WrittenRule { min, max, .. } = *written;
        let fault = if min.zip(max).is_some_and(|(min, max)| min > max) {
            "min is greater than max"
        } else if min.or(max).is_some() && matches!(kind, Some(ValueType::Bool | ValueType::Url)) {
            "min and max go with a number, a port, or the length of a string"
        } else if written.r#enum.as_ref().is_some_and(Vec::is_empty) {
            "enum needs at least one value"
        } else {
            return Ok(Rule {
                line: self.line(name.span()),
                required: written.required.unwrap_or(false),
                local: written.local.unwrap_or(false),
                dirs: self.paths(&TreePath::default(), &written.dirs)?,
                kind,
                min,
                max,
                choices: written.r#enum.as_ref().map(|all| all.iter().map(Scalar::text).collect()),
                pattern: written.pattern.clone(),
                description: written.description.clone(),
                test_value: written.test_value.as_ref().map(Scalar::text),
            });
        };
        Err(self.error(name.span(), fault))
    }

    fn value_type(&self, name: &Text) -> Result<ValueType> {
        Ok(match name.get_ref().as_str() {
            "string" => ValueType::String,
            "number" => ValueType::Number,
            "bool" => ValueType::Bool,
            "url" => ValueType::Url,
            "port" => ValueType::Port,
            other => {
                let error = self.error(name.span(), "a type is string, number, bool, url or port");
                return Err(error.suggest(other, ["string", "number", "bool", "url", "port"]));
            }
        })
    }

    pub(super) fn overrides(
        &self,
        table: &BTreeMap<Text, Spanned<Scalar>>,
    ) -> Result<Vec<Override>> {
        let mut lines: Vec<_> = table.iter().collect();
        // A reference sees the lines above it.
        lines.sort_by_key(|(name, _)| name.span().start);
        let read = |(name, value): (&Text, &Spanned<Scalar>)| match value.get_ref().text() {
            _ if !is_key(name.get_ref()) => {
                Err(self.error(name.span(), "this is not the name of a variable"))
            }
            text if text.contains('\0') => {
                Err(self.error(name.span(), "no variable can hold a NUL byte"))
            }
            text => Ok(Override {
                name: name.get_ref().clone(),
                template: Template::parse(&text),
                line: self.line(name.span()),
            }),
        };
        lines.into_iter().map(read).collect()
    }
}
