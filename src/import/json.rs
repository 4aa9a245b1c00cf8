//! Reads a JSON export: an object of names and values, a list of objects that each have a name and
//! a value, or what the programs of Vault and AWS Secrets Manager print around such an object.

use std::collections::BTreeMap;

use super::input::Input;
use super::variable::Variable;
use crate::diagnostic::ImportHint;
use crate::error::{Error, Result};
use crate::format::{Document, EditOp, Entry, Path, Step, Syntax, Type};
use crate::secret::Redactor;
use crate::value::Value;

/// The fields that hold the name of a list item, the most certain first.
const NAME_FIELDS: [&str; 4] = ["key", "Key", "name", "Name"];
const VALUE_FIELDS: [&str; 2] = ["value", "Value"];

pub fn is_json(text: &str) -> bool {
    text.trim_start().starts_with(['{', '['])
}

/// Every variable, in order.
pub fn read(input: &Input, text: &str) -> Result<Vec<Variable>> {
    let document = input.parse(Syntax::Json, text)?;
    if text.trim_start().starts_with('[') {
        return read_list(input, &document);
    }
    let has_all = |keys: &[&str]| keys.iter().all(|key| document.has(key));
    if has_all(&["ARN", "Name", "VersionId"]) {
        return read_aws_secret(input, &document);
    }
    let prefix = if !has_all(&["request_id", "lease_duration", "data"]) {
        ""
    } else if has_all(&["data.data", "data.metadata.version"]) {
        "data.data."
    } else {
        "data."
    };
    read_object(input, &document, prefix)
}

/// The members of the object whose keys start with `prefix`.
fn read_object(input: &Input, document: &Document, prefix: &str) -> Result<Vec<Variable>> {
    let mut variables = Vec::new();
    // The members that a later member of the same name overrides come first.
    for entry in document.shadowed.iter().chain(&document.entries) {
        let Some(key) = entry.key.strip_prefix(prefix) else { continue };
        match &steps(key)[..] {
            [Step::Name(name)] if entry.kind != Some(Type::Json) => {
                variables.push(variable(name, entry));
            }
            [Step::Name(name), ..] => return Err(nested_error(input, name, entry)),
            _ => return Err(input.error_at(entry.line, "this is not the name of a variable")),
        }
    }
    Ok(variables)
}

fn read_list(input: &Input, document: &Document) -> Result<Vec<Variable>> {
    let mut first_lines = BTreeMap::new();
    for entry in &document.entries {
        if let Some(Step::Index(index)) = steps(&entry.key).first() {
            first_lines.entry(*index).or_insert(entry.line);
        }
    }
    let mut variables = Vec::new();
    for (index, line) in first_lines {
        let field = |field: &&str| {
            let entry = document.get(&format!("[{index}].{field}"));
            entry.filter(|entry| entry.kind != Some(Type::Json))
        };
        let name = NAME_FIELDS.iter().find_map(field).filter(|it| it.kind == Some(Type::String));
        let (Some(name), Some(value)) = (name, VALUE_FIELDS.iter().find_map(field)) else {
            let cause = format!("item {} of the list lacks a name or a plain value", index + 1);
            return Err(input.error_at(line, cause).hint(ImportHint::SupportedFormats));
        };
        variables.push(variable(text_of(name).expose(), value));
    }
    Ok(variables)
}

/// The answer of `aws secretsmanager get-secret-value` has the object as text in `SecretString`.
fn read_aws_secret(input: &Input, document: &Document) -> Result<Vec<Variable>> {
    let secret = document.get("SecretString");
    let line = secret.map_or(1, |entry| entry.line);
    let text = secret.map(text_of).filter(|text| text.expose().trim_start().starts_with('{'));
    let object = text.and_then(|text| input.parse(Syntax::Json, text.expose()).ok());
    let Some(mut object) = object else {
        let error = input.error_at(line, "this secret of AWS is not a JSON object");
        return Err(error.hint(ImportHint::SetSingleValue));
    };
    for entry in object.entries.iter_mut().chain(&mut object.shadowed) {
        entry.line = line;
    }
    read_object(input, &object, "")
}

fn steps(key: &str) -> Vec<Step> {
    Path::parse(key).unwrap_or_default().0
}

/// A number or a boolean is the text that the file has, so no digit is lost.
fn text_of(entry: &Entry) -> Value {
    entry.template.expand_without_variables()
}

fn variable(name: &str, value: &Entry) -> Variable {
    let op = (value.kind != Some(Type::Null)).then(|| EditOp::Literal(text_of(value)));
    Variable::new(name, op, value.line)
}

fn nested_error(input: &Input, name: &str, entry: &Entry) -> Error {
    let name = Redactor::by_shape().name(&Value::new(name));
    let cause = format!("{name} holds a list or an object, and a variable can hold only text");
    input.error_at(entry.line, cause).hint(ImportHint::SupportedFormats)
}
