//! Finds the references to secret managers in an expanded value, and puts their secrets in their
//! place if they have been fetched.

use std::rc::Rc;

use super::{Definition, Failure, LayerStack};
use crate::diagnostic::{Hint, ProviderHint};
use crate::error::{Error, Kind};
use crate::format::{find_secret_references, is_only_secret_reference};
use crate::source::{Fetched, Remote, SecretReference, WrittenReference};
use crate::value::Value;

/// The values of other variables that are or will be fetched. A marker stands for each of them
/// while a value is searched for references, so that a fetched secret is never taken for one.
#[derive(Default)]
pub(super) struct HiddenValues(Vec<Value>);

impl HiddenValues {
    /// Returns the marker for `value`. It has NUL bytes, which no variable can contain.
    pub fn hide(&mut self, value: Value) -> Value {
        self.0.push(value);
        Value::new(format!("\0{}\0", self.0.len() - 1))
    }

    /// `text` with `${NAME}` in place of each marker.
    fn with_placeholders(&self, text: &str) -> Value {
        let parts = text.split('\0').step_by(2);
        Value::new(Vec::from_iter(parts).join("${NAME}"))
    }

    /// Appends `text` to `output`, with each marker replaced by its value.
    fn restore(&self, text: &str, output: &mut String) {
        if self.0.is_empty() {
            return output.push_str(text);
        }
        for (index, part) in text.split('\0').enumerate() {
            let hidden = part.parse().ok().filter(|_| index % 2 == 1);
            let hidden = hidden.and_then(|number: usize| self.0.get(number));
            output.push_str(hidden.map_or(part, Value::expose));
        }
    }
}

/// The value of `definition`, whose variables have been expanded to `expanded`. A reference that has
/// not been fetched stays as it is written.
pub(super) fn fill_secret_references(
    definition: &mut Definition,
    expanded: Value,
    hidden: &HiddenValues,
    stack: &LayerStack,
) -> Value {
    let text = expanded.expose();
    let references = find_secret_references(text);
    if references.is_empty() && hidden.0.is_empty() {
        return expanded;
    }
    // What `$file:` has read counts as a secret, but the user must be able to see a reference.
    if !references.is_empty() {
        definition
            .secret_pieces
            .retain(|piece| *piece != expanded || !is_only_secret_reference(text));
    }
    let uses_reference = definition.has_reference && !hidden.0.is_empty();
    let fetches = stack.fetches(&definition.name);
    definition.has_reference = uses_reference;
    let mut value = String::new();
    let mut position = 0;
    for found in references {
        let secret = if fetches { secret_for(definition, found.text, stack.fetched) } else { None };
        let Some(secret) = secret else {
            definition.has_reference = true;
            definition.needs_fetching |= fetches;
            continue;
        };
        hidden.restore(&text[position..found.span.start], &mut value);
        value.push_str(secret.expose());
        position = found.span.end;
        if !secret.expose().is_empty() {
            definition.secret_pieces.push(secret.clone());
        }
    }
    hidden.restore(&text[position..], &mut value);
    let value = Value::new(value);
    // In `${REFERENCE}-text`, the text would look like the end of the reference, so it is judged
    // here. A plain copy of a reference has no text of its own.
    let own_text = hidden.with_placeholders(text);
    if uses_reference && own_text.expose() != "${NAME}" {
        let secrets = stack.classifier.secrets_in(&definition.name, &own_text).into_iter();
        let as_piece = |secret: Value| if secret == own_text { value.clone() } else { secret };
        definition.secret_pieces.extend(secrets.map(as_piece));
    }
    value
}

/// The secret for the reference `text` in `definition`, if it has been fetched. Adds the reference
/// to the definition's remotes, and records a failure.
fn secret_for<'a>(
    definition: &mut Definition,
    text: &str,
    fetched: Option<&'a Fetched>,
) -> Option<&'a Value> {
    if text.contains('\0') {
        let cause = "a reference cannot be built from a value that is fetched";
        fail(definition, &Error::new(Kind::Invalid, cause));
        return None;
    }
    let file = definition.source.defining_file();
    let directory = file.as_ref().map(|file| file.parent()).unwrap_or_default();
    let reference = SecretReference { text: Value::new(text), directory };
    let written = WrittenReference { reference, variable: definition.name.clone(), file };
    let result = fetched.and_then(|fetched| match fetched.refused.get(&written) {
        Some(error) => Some(Err(error)),
        None => fetched.references.get(&written.reference).map(Result::as_ref),
    });
    definition.remotes.insert(Remote::Reference(written));
    match result? {
        Ok(secret) if !secret.expose().contains('\0') => return Some(secret),
        Ok(_) => fail(definition, &Error::new(Kind::Invalid, "the secret contains a NUL byte")),
        Err(error) => fail(definition, error),
    }
    None
}

fn fail(definition: &mut Definition, error: &Error) {
    let mut error = error.clone();
    // A reference that is built from other values may have a secret in its path.
    if let Some(Hint::Provider(ProviderHint::RunProgram { arguments, .. })) = &mut error.hint
        && !(definition.references.is_empty() && definition.secret_pieces.is_empty())
    {
        arguments.clear();
    }
    definition.fetch_error = Some(Rc::new(error.clone()));
    let error = error.for_fetched_variable(&definition.name);
    definition.failure = Some(Failure::NoAccess(Rc::new(error)));
}
