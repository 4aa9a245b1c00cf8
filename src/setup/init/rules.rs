//! Drafts a `[vars]` rule for each variable that the project declares.

use serde_json::{Value as Json, json};

use super::draft::{Draft, DraftEntry};
use crate::detect::{DetectedProject, ValueRule, Variable};
use crate::secret::{Classifier, Redactor};
use crate::setup::contract::object;
use crate::shell::is_shell_name;
use crate::value::Value;

/// A longer description of a variable is left out of its rule.
const MAX_DESCRIPTION_LENGTH: usize = 120;

/// Adds a rule for each declared variable that the contract does not list.
pub fn add_declared_rules(draft: &mut Draft, detected: &DetectedProject, contract: Option<&Json>) {
    let from_contract = draft.rules.len();
    for variable in &detected.variables {
        let name = &variable.name;
        let is_in_contract = contract.is_some_and(|contract| {
            let groups = &contract["env_vars"];
            groups["required"].get(name).is_some() || groups["optional"].get(name).is_some()
        });
        if is_in_contract || draft.rules[..from_contract].iter().any(|rule| rule.name == *name) {
            continue;
        }
        let fields = rule_fields(variable);
        if fields != json!({}) {
            let source = variable.declared.source.clone();
            draft.rules.push(DraftEntry { name: name.clone(), fields, source });
        }
    }
}

/// The rule for `variable`. To keep the file short, it has only fields that change something.
fn rule_fields(variable: &Variable) -> Json {
    let dirs = &variable.declared.required_in;
    let is_everywhere = dirs.is_empty() || dirs.iter().any(|dir| dir.as_str().is_empty());
    let description = variable
        .description
        .as_ref()
        .map(Value::expose)
        .filter(|text| variable.is_required() && text.len() <= MAX_DESCRIPTION_LENGTH);
    // If a committed default became a secret, the hooks would refuse the file that has it.
    let has_committed_value =
        variable.default.iter().chain(&variable.example).any(|value| !value.expose().is_empty());
    let classifier = Classifier::default();
    let is_secret = if classifier.expects_secret(&variable.name) {
        // A contract marks such a variable as sensitive, and the two must give the same settings.
        variable.is_required() && variable.is_secret
    } else {
        variable.declared.is_secret && !has_committed_value
    };
    let may_be_secret = variable.is_secret || classifier.expects_secret(&variable.name);
    let (kind, min, max, choices) = match &variable.declared.values {
        Some(ValueRule::Port) => (Some("port"), None, None, None),
        Some(ValueRule::Length { min, max }) => (Some("string"), *min, *max, None),
        // The choices of a secret are secrets too, and the settings are committed.
        Some(ValueRule::OneOf(_)) if may_be_secret => (None, None, None, None),
        Some(ValueRule::OneOf(choices)) => (None, None, None, Some(choices)),
        None => (None, None, None, None),
    };
    let is_checked = variable.is_required() || kind.is_some() || choices.is_some();
    let is_valid = |text: &&String| text.split('=').next().is_some_and(is_shell_name);
    let conditions: Vec<_> = variable.declared.unless.iter().filter(is_valid).collect();
    let unless = match &conditions[..] {
        [one] if is_checked => json!(one),
        [_, ..] if is_checked => json!(conditions),
        _ => Json::Null,
    };
    object([
        ("unless", unless),
        ("type", json!(kind)),
        ("required", json!(variable.is_required().then_some(true))),
        ("secret", json!(is_secret.then_some(true))),
        ("dirs", json!((!is_everywhere).then_some(dirs))),
        ("enum", json!(choices)),
        ("min", json!(min)),
        ("max", json!(max)),
        ("description", json!(description)),
    ])
}

/// Removes each description and list of values that contains a secret. Such a secret comes from
/// a comment or a schema in the project's files.
pub fn remove_secrets_from_rules(draft: &mut Draft, redactor: &Redactor) {
    draft.rules.retain_mut(|rule| {
        let Some(fields) = rule.fields.as_object_mut().filter(|it| !it.is_empty()) else {
            return true;
        };
        fields.retain(|field, value| {
            !["description", "enum"].contains(&field.as_str())
                || !redactor.has_secret_in_json(value)
        });
        !fields.is_empty()
    });
}
