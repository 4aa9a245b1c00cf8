//! Warnings about resolved values: undefined references, and secrets that would reach a browser.

use super::Problem;
use super::project_values::ProjectValues;
use super::real_secrets::{browser_prefix, has_token, is_made_up};
use crate::diagnostic::CheckHint;
use crate::project::Project;
use crate::resolve::{Definition, Resolved};
use crate::secret::{Redactor, name_words, url_passwords};
use crate::store::State;
use crate::value::Value;

/// The words that name a private value, and the providers that have no keys for browsers.
#[rustfmt::skip]
const PRIVATE_WORDS: [&str; 24] = [
    "admin", "auth", "pass", "passphrase", "passwd", "password", "private", "pwd", "role", "secret",
    "anthropic", "deepseek", "elevenlabs", "gemini", "groq", "mailgun", "mistral", "openai", "openrouter",
    "postmark", "replicate", "resend", "sendgrid", "twilio",
];
/// The words that name a key which is made for browsers.
#[rustfmt::skip]
const PUBLIC_WORDS: [&str; 11] = [
    "analytics", "anon", "map", "mapbox", "maps", "mixpanel", "posthog", "public", "publishable", "sentry", "site",
];

/// The warnings about the effective values of one directory.
pub fn check_values(
    project: &Project,
    state: &State,
    resolved: &Resolved,
    project_values: &ProjectValues,
    redactor: &Redactor,
) -> Vec<Problem> {
    let mut problems = Vec::new();
    for definition in resolved.effective_definitions() {
        // A definition that failed is already reported as an error. A reference that came with the
        // project is to an optional variable, unless that variable is defined on a later line.
        let is_optional = || {
            project_values.has_definition(state, definition)
                && definition
                    .undefined
                    .iter()
                    .all(|name| *name == definition.name || resolved.get(name).is_none())
        };
        if definition.failure.is_none() && !definition.undefined.is_empty() && !is_optional() {
            problems.extend(undefined_references(project, state, resolved, definition, redactor));
        }
        let key = &definition.name;
        if let Some(prefix) = browser_prefix(key)
            && must_stay_private(project, project_values, definition, prefix, redactor)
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
/// are public by design. A word in the name shows this, as in `VITE_SUPABASE_ANON_KEY`, and so does
/// a project that lists the key with its prefix, unless the key is a token.
fn must_stay_private(
    project: &Project,
    project_values: &ProjectValues,
    definition: &Definition,
    prefix: &str,
    redactor: &Redactor,
) -> bool {
    let classifier = &project.classifier;
    let value = definition.value.clone().unwrap_or_default();
    let unprefixed = &definition.name[prefix.len()..];
    let name_has_any =
        |wanted: &[&str]| name_words(unprefixed).iter().any(|word| wanted.contains(&word.as_str()));
    if value.expose().is_empty() {
        return false;
    }
    if let Some(is_secret) = classifier.declaration(&definition.name) {
        return is_secret;
    }
    if has_token(project, &definition.name, &value) {
        return true;
    }
    let is_listed =
        definition.source.file().is_some_and(|file| project_values.has_key(file, &definition.name));
    let has_private_name = name_has_any(&PRIVATE_WORDS);
    let is_public = !has_private_name
        && url_passwords(value.expose()).is_empty()
        && ((is_listed && !name_has_any(&["token"])) || name_has_any(&PUBLIC_WORDS));
    let looks_secret =
        definition.is_secret(redactor) || !classifier.secrets_in(unprefixed, &value).is_empty();
    looks_secret
        && !is_public
        && !is_made_up(&value)
        && !classifier.is_identifier(unprefixed, &value)
}
