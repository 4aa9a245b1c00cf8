//! Warnings about resolved values: undefined references, and secrets that would reach a browser.

use super::Problem;
use crate::diagnostic::CheckHint;
use crate::project::Project;
use crate::resolve::{Definition, Resolved};
use crate::secret::{Redactor, find_tokens, name_words};
use crate::store::State;
use crate::value::Value;

/// Bundlers copy the variables with these prefixes into the code that they send to browsers.
const BROWSER_PREFIXES: [&str; 8] = [
    "NEXT_PUBLIC_",
    "VITE_",
    "REACT_APP_",
    "EXPO_PUBLIC_",
    "NUXT_PUBLIC_",
    "GATSBY_",
    "VUE_APP_",
    "PUBLIC_",
];

/// The prefix of `name` that makes a bundler send the value to browsers.
pub fn browser_prefix(name: &str) -> Option<&'static str> {
    BROWSER_PREFIXES.into_iter().find(|prefix| name.starts_with(prefix))
}

/// The warnings about the effective values of one directory.
pub fn check_values(
    project: &Project,
    state: &State,
    resolved: &Resolved,
    redactor: &Redactor,
) -> Vec<Problem> {
    let mut problems = Vec::new();
    for definition in resolved.effective_definitions() {
        // A definition that failed is already reported as an error.
        if definition.failure.is_none() {
            problems.extend(undefined_references(project, state, resolved, definition, redactor));
        }
        let key = &definition.name;
        if let Some(prefix) = browser_prefix(key)
            && must_stay_private(project, definition, prefix, redactor)
        {
            let message =
                format!("{key} is a secret, and the prefix {prefix} sends it to every browser");
            let problem = Problem::warning("public_secret", message).at_definition(definition);
            problems.push(problem.hint(CheckHint::RemoveBrowserPrefix));
        }
    }
    problems
}

/// One warning for each reference in `definition` that found no value.
fn undefined_references(
    project: &Project,
    state: &State,
    resolved: &Resolved,
    definition: &Definition,
    redactor: &Redactor,
) -> Vec<Problem> {
    let key = &definition.name;
    let raw_value = || state.document(definition.source.file()?).ok()?.raw_value(key);
    let mut problems = Vec::new();
    for name in &definition.undefined {
        // The text after a `$` may be the rest of a password, so a name without braces is not
        // shown. In a secret variable, a name with lowercase letters is not shown either.
        let is_in_braces =
            raw_value().is_some_and(|text| text.expose().contains(&format!("${{{name}")));
        let may_be_password =
            name.contains(char::is_lowercase) && project.classifier.is_secret_name(key);
        let display_name = if is_in_braces && !may_be_password {
            redactor.name(&Value::new(name)).to_string()
        } else {
            "a variable".into()
        };
        let reason = if name != key && resolved.get(name).is_some() {
            "is defined too late"
        } else {
            "is not defined"
        };
        let message = format!("{key} refers to {display_name}, which {reason}");
        problems.push(Problem::warning("undefined", message).at_definition(definition));
    }
    problems
}

/// Whether a variable with a browser `prefix` has a value that must not be published. Many API keys
/// are public by design, and a word in the name shows this, as in `VITE_SUPABASE_ANON_KEY`.
fn must_stay_private(
    project: &Project,
    definition: &Definition,
    prefix: &str,
    redactor: &Redactor,
) -> bool {
    let classifier = &project.classifier;
    let value = definition.value.clone().unwrap_or_default();
    let unprefixed = &definition.name[prefix.len()..];
    let name_has_any =
        |wanted: &[&str]| name_words(unprefixed).iter().any(|word| wanted.contains(&word.as_str()));
    let has_public_name = name_has_any(&["anon", "publishable", "public", "site", "sentry"])
        && !name_has_any(&["secret", "password", "private", "auth"]);
    let looks_secret =
        definition.is_secret(redactor) || !classifier.secrets_in(unprefixed, &value).is_empty();
    let is_harmless = has_public_name
        || (classifier.is_identifier(unprefixed, &value)
            && find_tokens(value.expose().as_bytes()).is_empty());
    let is_secret =
        classifier.declaration(&definition.name).unwrap_or(looks_secret && !is_harmless);
    is_secret && !value.expose().is_empty()
}
