//! Reads varlock's `.env.schema`: a dotenv file whose comments hold decorators such as `@required`.

use std::collections::BTreeMap;

use super::schema::{Field, Presence, Schema, ValueRule};
use crate::detect::files::{ProjectFiles, is_test_or_tooling};
use crate::detect::pattern::Pattern;
use crate::fs::TreePath;
use crate::value::Value;

/// With one of these decorators, values and demands can come from elsewhere.
const OTHER_SOURCES: [&str; 3] = ["disable", "import", "setValuesBulk"];

static ITEM: Pattern = Pattern::new(
    r#"\A(?:export\s+)?([A-Za-z_]\w*)\s*=[ \t]*("[^"]*"|'[^']*'|[^#]*?)\s*(?:#(.*))?\z"#,
);
static DECORATOR: Pattern =
    Pattern::new(r#"#.*|@(\w+)(?:=?("[^"]*"|'[^']*'|[^\s(]*\((?:[^()]|\([^()]*\))*\)|\S+))?"#);

/// The comments that belong to one item, or to the header.
#[derive(Default)]
struct Comments<'a> {
    /// A decorator without a value has the value `true`.
    decorators: BTreeMap<&'a str, &'a str>,
    description: Vec<&'a str>,
}

pub fn varlock_schemas(files: &ProjectFiles) -> Vec<Schema> {
    let is_schema =
        |path: &&TreePath| path.file_name() == ".env.schema" && !is_test_or_tooling(path);
    let paths = files.paths.iter().filter(is_schema);
    paths.filter_map(|path| Some(read(path, &files.text(path)?))).collect()
}

pub(super) fn read(file: &TreePath, text: &str) -> Schema {
    let (mut header, mut comments) = (Comments::default(), Comments::default());
    let mut fields = Vec::new();
    let mut lines = (1..).zip(text.lines());
    while let Some((number, line)) = lines.next() {
        let comment = line.strip_prefix('#').map(str::trim);
        if let Some(comment) = comment.filter(|it| !it.starts_with("---") && !it.starts_with("==="))
        {
            comments.add(comment);
            continue;
        }
        let mut block = std::mem::take(&mut comments);
        if fields.is_empty() {
            header.decorators.extend(&block.decorators);
        }
        let Some(item) = ITEM.first(line) else { continue };
        let value = item.group(2).unwrap_or("");
        if let Some(after) = item.group(3).map(str::trim).filter(|it| it.starts_with('@')) {
            block.add(after);
        }
        let is_required_by_default = header.decorators.get("defaultRequired") == Some(&"true");
        let name = item.first_capture().into();
        fields.push(Field { name, line: number, ..block.field(value, is_required_by_default) });
        if let Some(end) = end_of_long_value(value) {
            lines.find(|(_, line)| line.contains(end));
        }
    }
    let is_enforced = !OTHER_SOURCES.iter().any(|name| header.decorators.contains_key(name));
    Schema::new(file, fields, is_enforced)
}

/// The text that ends `value` on a later line, if it does not end on its first line.
fn end_of_long_value(value: &str) -> Option<&'static str> {
    let quote = ["\"\"\"", "```", "\"", "'", "`"].into_iter().find(|it| value.starts_with(it));
    match quote {
        Some(quote) => Some(quote).filter(|quote| !value[quote.len()..].contains(quote)),
        None => (value.contains('(') && !value.contains(')')).then_some(")"),
    }
}

fn unquoted(text: &str) -> &str {
    text.trim().trim_matches(['"', '\''])
}

impl<'a> Comments<'a> {
    fn add(&mut self, comment: &'a str) {
        if !comment.starts_with('@') {
            self.description.push(comment);
            return;
        }
        for decorator in DECORATOR.all(comment) {
            if let Some(name) = decorator.group(1) {
                self.decorators.insert(name, decorator.group(2).unwrap_or("true"));
            }
        }
    }

    /// A `value` in the schema is a default, or a function that gets the value from elsewhere.
    fn field(&self, value: &str, is_required_by_default: bool) -> Field {
        let decorator = |name| self.decorators.get(name).copied();
        let is_computed = value.contains(['(', '$', '`']);
        let value = Some(unquoted(value)).filter(|value| !["", "undefined"].contains(value));
        let is_required = match (decorator("required"), decorator("optional")) {
            (None, None) => is_required_by_default,
            (Some("true"), None) | (None, Some("false")) => true,
            _ => false,
        };
        let is_required = is_required && value.is_none();
        let description = self.description.join(" ");
        Field {
            presence: if is_required { Presence::NotEmpty } else { Presence::Optional },
            values: decorator("type").filter(|_| !is_computed).and_then(value_rule),
            // varlock's default is that everything is sensitive, even a port. That says nothing.
            is_secret: decorator("sensitive") == Some("true"),
            default: value.filter(|_| !is_computed).map(Value::new),
            description: (!description.is_empty()).then(|| Value::new(description)),
            ..Field::default()
        }
    }
}

fn value_rule(kind: &str) -> Option<ValueRule> {
    let (name, arguments) = kind.strip_suffix(')')?.split_once('(')?;
    let arguments: Vec<_> = arguments.split(',').map(str::trim).collect();
    let limit = |name: &str| {
        arguments.iter().find_map(|it| it.strip_prefix(name)?.strip_prefix('=')?.parse().ok())
    };
    // A number or a boolean is compared by its value, and has several spellings.
    let is_word = |text: &&str| {
        text.starts_with(|first: char| first.is_ascii_alphabetic())
            && text.chars().all(|it| it.is_ascii_alphanumeric() || "_-.".contains(it))
            && !["true", "false", "undefined"].contains(text)
    };
    match name {
        "enum" => {
            let choices = arguments.iter().map(|it| Some(unquoted(it)).filter(is_word));
            let choices = choices.map(|choice| choice.map(String::from));
            choices.collect::<Option<_>>().map(ValueRule::OneOf)
        }
        "string" => {
            let exact = limit("isLength");
            ValueRule::length(limit("minLength").or(exact), limit("maxLength").or(exact))
        }
        _ => None,
    }
}
