//! Reads the classes that derive from pydantic's `BaseSettings`.

use std::collections::BTreeMap;

use super::python_syntax::{Class, Keywords, Statement, Tokens, arguments, classes, statements};
use super::schema::{
    EnvFiles, Field, Positions, Presence, Schema, ValueRule, integer_literal, literal_value,
    string_literal,
};
use crate::config::tokens::Token::{Sign, Word};
use crate::config::tokens::{Dialect, items, split, tokenize_file};
use crate::fs::TreePath;
use crate::value::Value;

/// No app has more settings classes in one file. The limit bounds the work.
const MAX_CLASSES: usize = 64;
/// Each of these words lets a class take its values from another source or under another name.
#[rustfmt::skip]
const OTHER_SOURCES: [&str; 10] = [
    "__init__", "alias_generator", "cli_parse_args", "customise_sources", "env_prefix_target",
    "populate_by_name", "root_validator", "secrets_dir", "settings_customise_sources",
    "validate_by_name",
];
/// Types that no empty string passes.
#[rustfmt::skip]
const NOT_EMPTY_TYPES: [&str; 14] = [
    "AmqpDsn", "AnyHttpUrl", "AnyUrl", "EmailStr", "HttpUrl", "KafkaDsn", "MongoDsn", "MySQLDsn",
    "PositiveInt", "PostgresDsn", "RedisDsn", "bool", "float", "int",
];

/// A settings class, with what it inherits from the classes above it in the file.
#[derive(Clone, Default)]
struct Settings<'a> {
    /// By name, the tokens after the colon: the type, and then the default.
    attributes: BTreeMap<&'a str, Tokens<'a>>,
    config: Keywords<'a>,
    /// Whether a base class, a source of values or a validator is not understood.
    has_unknown_parts: bool,
    /// Whether a validator may change the value of a field before it is checked.
    changes_values: bool,
}

pub fn pydantic_schemas(file: &TreePath, code: &str) -> Vec<Schema> {
    if memchr::memmem::find(code.as_bytes(), b"BaseSettings").is_none() {
        return Vec::new();
    }
    let (tokens, positions) = (tokenize_file(code, Dialect::Python), Positions::new(code));
    let statements = statements(&tokens, &positions);
    let mut found = BTreeMap::new();
    for class in classes(&statements) {
        if found.len() < MAX_CLASSES
            && let Some(settings) = read_class(&class, &found)
        {
            found.insert(class.name, settings);
        }
    }
    let is_version_1 = !tokens.contains(&Word("pydantic_settings"));
    let schema = |(name, settings): (&&str, &Settings)| {
        let fields = settings.attributes.iter().filter_map(|(name, definition)| {
            let field = settings.field(name, definition, is_version_1)?;
            Some(Field { line: positions.line(name), ..field })
        });
        let is_enforced = !settings.has_unknown_parts && is_created_on_load(name, &statements);
        Schema {
            env_files: settings.env_files(),
            ignores_case: !settings.is_on("case_sensitive"),
            ..Schema::new(file, fields.collect(), is_enforced)
        }
    };
    found.iter().map(schema).collect()
}

/// Returns `None` if `class` is not a settings class.
fn read_class<'a>(
    class: &Class<'a>,
    earlier: &BTreeMap<&'a str, Settings<'a>>,
) -> Option<Settings<'a>> {
    let (bases, keywords) = arguments(class.arguments);
    let mut settings = bases.iter().find_map(|base| match base {
        [.., Word("BaseSettings")] => Some(Settings::default()),
        [Word(name)] => earlier.get(name).cloned(),
        _ => None,
    })?;
    settings.has_unknown_parts |= bases.len() > 1;
    settings.config.extend(keywords);
    let indentation = class.body.first().map_or(0, |statement| statement.indentation);
    let mut is_in_config_class = false;
    for statement in class.body {
        let tokens = statement.tokens;
        settings.has_unknown_parts |=
            tokens.iter().any(|token| matches!(token, Word(word) if OTHER_SOURCES.contains(word)));
        if statement.indentation > indentation {
            if is_in_config_class {
                settings.config.extend(arguments(tokens).1);
            }
            continue;
        }
        is_in_config_class = matches!(tokens, [Word("class"), Word("Config"), ..]);
        match tokens {
            [Word("model_config"), ..] => settings.add_config(tokens),
            [Word("model_validator"), ..] => {
                let is_after = |token: &_| string_literal(&[*token]) == Some("after");
                settings.has_unknown_parts |= !tokens.iter().any(is_after);
            }
            [Word("field_validator" | "validator"), ..] => settings.changes_values = true,
            [Word(name), Sign(':'), definition @ ..] if !definition.is_empty() => {
                settings.attributes.insert(name, definition);
            }
            // Only version 1 lets a subclass give a default without the type.
            [Word(name), Sign('='), ..] => drop(settings.attributes.remove(name)),
            _ => {}
        }
    }
    Some(settings)
}

/// Whether the file surely creates the class as it loads, and passes it no values.
fn is_created_on_load(name: &str, statements: &[Statement]) -> bool {
    let mut is_created = false;
    for Statement { tokens, indentation } in statements {
        let call = tokens.windows(2).position(|pair| pair == [Word(name), Sign('(')]);
        let Some(at) = call.filter(|_| tokens[0] != Word("class")) else { continue };
        if tokens.get(at + 2) != Some(&Sign(')')) {
            return false;
        }
        is_created |= *indentation == 0
            && !tokens
                .iter()
                .any(|it| matches!(it, Word("if" | "else" | "try" | "def" | "lambda")));
    }
    is_created
}

impl<'a> Settings<'a> {
    fn add_config(&mut self, statement: Tokens<'a>) {
        let value = statement.splitn(2, |token| *token == Sign('=')).last().unwrap_or_default();
        match value {
            [Word("SettingsConfigDict" | "ConfigDict"), Sign('('), inside @ .., Sign(')')]
            | [Sign('{'), inside @ .., Sign('}')] => {
                let (spreads, keywords) = arguments(inside);
                self.has_unknown_parts |=
                    !spreads.is_empty() || OTHER_SOURCES.iter().any(|it| keywords.contains_key(it));
                self.config.extend(keywords);
            }
            _ => self.has_unknown_parts = true,
        }
    }

    fn is_on(&self, option: &str) -> bool {
        matches!(self.config.get(option), Some([Word("True")]))
    }

    fn env_files(&self) -> EnvFiles {
        let paths = match self.config.get("env_file") {
            None | Some([Word("None")]) => Vec::new(),
            Some([Sign('(' | '['), list @ .., Sign(')' | ']')]) => items(list),
            Some(path) => vec![*path],
        };
        let paths = paths.into_iter().map(|path| string_literal(path).map(String::from));
        paths.collect::<Option<_>>().map_or(EnvFiles::Computed, EnvFiles::Paths)
    }

    /// Returns `None` if the attribute is not a field, or if its variable's name is not known.
    fn field(&self, name: &str, definition: Tokens<'a>, is_version_1: bool) -> Option<Field> {
        let parts = split(definition, |token| token == Sign('='));
        let (annotation, assigned) = (*parts.first()?, parts.get(1).copied());
        if name.starts_with('_') || annotation.contains(&Word("ClassVar")) {
            return None;
        }
        // `Annotated` can hold an alias, a default and validators.
        if annotation.contains(&Word("Annotated")) && annotation.contains(&Word("Field")) {
            return None;
        }
        let (default, options) = match assigned {
            Some(
                [Word("Field"), Sign('('), inside @ .., Sign(')')]
                | [Word("pydantic"), Sign('.'), Word("Field"), Sign('('), inside @ .., Sign(')')],
            ) => {
                let (positional, options) = arguments(inside);
                let default = options.get("default").or(options.get("default_factory"));
                (default.or(positional.first()).copied(), options)
            }
            _ => (assigned, Keywords::new()),
        };
        let default = default.filter(|default| *default != [Sign('.'); 3]);

        let aliases: &[_] = if is_version_1 { &["env"] } else { &["validation_alias", "alias"] };
        let mut variable = match aliases.iter().find_map(|alias| options.get(alias)) {
            Some(alias) => string_literal(alias)?.to_owned(),
            None => match self.config.get("env_prefix") {
                Some(prefix) => format!("{}{name}", string_literal(prefix)?),
                None => name.to_owned(),
            },
        };
        if !self.is_on("case_sensitive") {
            variable.make_ascii_uppercase();
        }

        let (kind, accepts_none) = without_none(annotation);
        let (mut presence, mut values) = demands(kind, &options);
        if self.changes_values {
            (presence, values) = (presence.min(Presence::Set), None);
        }
        if self.is_on("env_ignore_empty") && presence == Presence::Set {
            presence = Presence::NotEmpty;
        }
        // In version 1, None is an implicit default, and a validator can supply a missing value.
        if default.is_some() || (is_version_1 && (accepts_none || self.changes_values)) {
            presence = Presence::Optional;
        }
        let alters_text = |option: &&str| option.contains("str_") || option.contains("none_str");
        Some(Field {
            name: variable,
            presence,
            values: values.filter(|_| !self.config.keys().any(alters_text)),
            is_secret: kind == [Word("SecretStr")],
            default: default.and_then(literal_value),
            description: options
                .get("description")
                .and_then(|it| string_literal(it))
                .map(Value::new),
            ..Field::default()
        })
    }
}

/// The type inside `Optional[...]` or before `| None`, and whether there was such a wrapper.
fn without_none(annotation: Tokens) -> (Tokens, bool) {
    match annotation {
        [Word("Optional"), Sign('['), kind @ .., Sign(']')]
        | [kind @ .., Sign('|'), Word("None")] => (kind, true),
        _ => (annotation, false),
    }
}

/// What a field of the type `kind` demands if it has no default. Any other type may be a nested
/// model, whose values come from variables with other names.
fn demands(kind: Tokens, options: &Keywords) -> (Presence, Option<ValueRule>) {
    let limit = |name| options.get(name).and_then(|limit| integer_literal(limit));
    let presence = |rejects_empty| if rejects_empty { Presence::NotEmpty } else { Presence::Set };
    match kind {
        [Word("str" | "SecretStr")] => {
            let (min, max) = (limit("min_length"), limit("max_length"));
            (presence(min.is_some_and(|min| min > 0)), ValueRule::length(min, max))
        }
        [Word(name)] if NOT_EMPTY_TYPES.contains(name) => (Presence::NotEmpty, None),
        [Word("Literal"), Sign('['), list @ .., Sign(']')] => {
            let choices = items(list).into_iter().map(|it| string_literal(it).map(String::from));
            match choices.collect::<Option<Vec<_>>>().filter(|choices| !choices.is_empty()) {
                Some(choices) => {
                    (presence(!choices.contains(&String::new())), Some(ValueRule::OneOf(choices)))
                }
                None => (Presence::Optional, None),
            }
        }
        _ => (Presence::Optional, None),
    }
}
