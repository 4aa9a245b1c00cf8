//! Reads the `[vars]` rules and the `[overrides.NAME]` tables of the settings file.

use std::collections::BTreeMap;

use regex::bytes::{Regex, RegexBuilder};
use serde::{Deserialize, Serialize};
use toml::Spanned;

use super::file_name::SETTINGS_FILE;
use super::reader::{SettingsReader, SpannedString};
use crate::error::{Error, Kind, Result};
use crate::format::{Dynamic, Template, is_variable_name};
use crate::fs::TreePath;
use crate::shell::is_shell_name;

/// What the `[vars]` table declares about one variable.
#[derive(Clone, Debug, Default)]
pub struct Rule {
    /// The line of the rule in the settings file.
    pub line: usize,
    pub required: bool,
    /// The rule is not checked while one of these conditions holds.
    pub unless: Vec<Condition>,
    /// Whether each work tree has its own value.
    pub local: bool,
    /// The text of `local = "..."`, from which a linked work tree gets its value.
    pub derived: Option<String>,
    /// The variable is required in these directories and below them. Empty means everywhere.
    pub dirs: Vec<TreePath>,
    /// The `type` setting.
    pub kind: Option<ValueType>,
    /// `min` and `max` limit a number, a port, or the length of a string.
    pub min: Option<f64>,
    pub max: Option<f64>,
    /// The allowed values, from the `enum` setting.
    pub allowed_values: Option<Vec<String>>,
    pattern: Option<String>,
    pub description: Option<String>,
    /// A value that can be used in place of the real secret.
    pub test_value: Option<String>,
    /// `fetch = false`: programs get a reference in this variable as it is written.
    pub is_fetching_off: bool,
}

/// One item of the `unless` setting: `NAME`, or `NAME=value`.
#[derive(Clone, Debug)]
pub struct Condition {
    pub variable: String,
    /// `None` stands for any value that is not empty.
    pub value: Option<String>,
}

impl Condition {
    /// Whether the condition holds if its variable has the value `actual`.
    pub fn holds_for(&self, actual: &str) -> bool {
        self.value.as_ref().map_or(!actual.is_empty(), |value| value == actual)
    }
}

/// The `type` setting of a `[vars]` rule.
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
    pub fn is_required_in(&self, directory: &TreePath) -> bool {
        self.required
            && (self.dirs.is_empty() || self.dirs.iter().any(|dir| dir.contains(directory)))
    }

    /// Compiles the `pattern` setting. This is not done at load time, to keep the git hook fast.
    pub fn pattern(&self) -> Result<Option<Regex>> {
        let compiled = self.pattern.as_deref().map(compile_pattern).transpose();
        compiled.map_err(|cause| Error::at(Kind::Config, SETTINGS_FILE, self.line, cause))
    }
}

/// Compiles a regular expression from the settings. The error does not quote the pattern.
pub(super) fn compile_pattern(pattern: &str) -> Result<Regex, String> {
    RegexBuilder::new(pattern).unicode(false).build().map_err(|cause| {
        // Use only the last line of the message, because the other lines quote the pattern.
        let cause = cause.to_string();
        format!(
            "invalid pattern: {}",
            cause.lines().last().unwrap_or("").trim_start_matches("error: ")
        )
    })
}

/// An entry of `[vars]` as it is in the file, before it is checked.
#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table such as { secret = true }")]
pub(super) struct RawRule {
    pub secret: Option<bool>,
    required: Option<bool>,
    unless: Option<RawUnless>,
    local: Option<RawLocal>,
    #[serde(default)]
    dirs: Vec<SpannedString>,
    r#type: Option<SpannedString>,
    min: Option<f64>,
    max: Option<f64>,
    r#enum: Option<Vec<Scalar>>,
    pattern: Option<String>,
    description: Option<String>,
    test_value: Option<Scalar>,
    fetch: Option<bool>,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "expected a string or a list of strings")]
enum RawUnless {
    One(String),
    Several(Vec<String>),
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "expected true, false or a string such as \"shop_${git:worktree}\"")]
enum RawLocal {
    Flag(bool),
    Derived(String),
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "expected a string, a number, true or false")]
pub(super) enum Scalar {
    Text(String),
    Integer(i64),
    Float(f64),
    Bool(bool),
}

impl Scalar {
    fn text(&self) -> String {
        match self {
            Self::Text(text) => text.clone(),
            Self::Integer(number) => number.to_string(),
            Self::Float(number) => format!("{number:?}"),
            Self::Bool(value) => value.to_string(),
        }
    }
}

impl SettingsReader<'_> {
    pub(super) fn rule(&self, name: &SpannedString, raw: &RawRule) -> Result<Rule> {
        let kind = raw.r#type.as_ref().map(|name| self.value_type(name)).transpose()?;
        let RawRule { min, max, .. } = *raw;
        if min.zip(max).is_some_and(|(min, max)| min > max) {
            return Err(self.error(name.span(), "min is greater than max"));
        }
        if min.or(max).is_some() && matches!(kind, Some(ValueType::Bool | ValueType::Url)) {
            let cause = "min and max apply only to a number, a port, or the length of a string";
            return Err(self.error(name.span(), cause));
        }
        if raw.r#enum.as_ref().is_some_and(Vec::is_empty) {
            return Err(self.error(name.span(), "enum needs at least one value"));
        }
        let derived = match &raw.local {
            Some(RawLocal::Derived(text)) => Some(self.derived_value(name, text)?),
            _ => None,
        };
        let conditions = match &raw.unless {
            Some(RawUnless::One(text)) => std::slice::from_ref(text),
            Some(RawUnless::Several(texts)) => &texts[..],
            None => &[],
        };
        let unless = conditions.iter().map(|text| self.condition(name, text));
        Ok(Rule {
            unless: unless.collect::<Result<_>>()?,
            line: self.line(name.span()),
            required: raw.required.unwrap_or(false),
            local: !matches!(raw.local, None | Some(RawLocal::Flag(false))),
            derived,
            dirs: self.paths(&TreePath::default(), &raw.dirs)?,
            kind,
            min,
            max,
            allowed_values: raw.r#enum.as_ref().map(|all| all.iter().map(Scalar::text).collect()),
            pattern: raw.pattern.clone(),
            description: raw.description.clone(),
            test_value: raw.test_value.as_ref().map(Scalar::text),
            is_fetching_off: raw.fetch == Some(false),
        })
    }

    fn condition(&self, name: &SpannedString, text: &str) -> Result<Condition> {
        let (variable, value) = text.split_once('=').map_or((text, None), |it| (it.0, Some(it.1)));
        if !is_shell_name(variable) {
            return Err(self.error(name.span(), "unless takes a variable's name, or NAME=value"));
        }
        Ok(Condition { variable: variable.into(), value: value.map(String::from) })
    }

    /// Checks the text of `local = "..."`.
    fn derived_value(&self, name: &SpannedString, text: &str) -> Result<String> {
        let template = Template::parse(text);
        let cause = if !is_variable_name(name.get_ref()) {
            "only a variable can have a derived local value"
        } else if template.as_file().is_some() || text.contains('\0') {
            "a local value cannot read a file or contain a NUL byte"
        } else if template.dynamics().iter().any(|dynamic| *dynamic != Dynamic::Worktree) {
            "a local value is written once, so it cannot use the time, the commit or the branch"
        } else if template.is_constant() {
            "this value would be the same in every work tree; use ${git:worktree} in it"
        } else {
            return Ok(text.to_owned());
        };
        Err(self.error(name.span(), cause))
    }

    fn value_type(&self, name: &SpannedString) -> Result<ValueType> {
        Ok(match name.get_ref().as_str() {
            "string" => ValueType::String,
            "number" => ValueType::Number,
            "bool" => ValueType::Bool,
            "url" => ValueType::Url,
            "port" => ValueType::Port,
            other => {
                let error =
                    self.error(name.span(), "the type must be string, number, bool, url or port");
                return Err(error.suggest(other, ["string", "number", "bool", "url", "port"]));
            }
        })
    }

    pub(super) fn overrides(
        &self,
        table: &BTreeMap<SpannedString, Spanned<Scalar>>,
    ) -> Result<Vec<Override>> {
        let mut lines: Vec<_> = table.iter().collect();
        // Keep the order of the file, because a line may refer to the lines above it.
        lines.sort_by_key(|(name, _)| name.span().start);
        let mut overrides = Vec::new();
        for (name, value) in lines {
            if !is_variable_name(name.get_ref()) {
                return Err(self.error(name.span(), "this is not a valid variable name"));
            }
            let text = value.get_ref().text();
            if text.contains('\0') {
                return Err(self.error(name.span(), "a variable cannot contain a NUL byte"));
            }
            overrides.push(Override {
                name: name.get_ref().clone(),
                template: Template::parse(&text),
                line: self.line(name.span()),
            });
        }
        Ok(overrides)
    }
}
