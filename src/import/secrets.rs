//! Decides which imported values stay secrets because their source has protected them.

use super::variable::Variable;
use crate::error::Result;
use crate::format::{EditOp, is_only_secret_reference};
use crate::fs::TreePath;
use crate::project::Project;
use crate::secret::Secrets;
use crate::value::{MASK, Value};

/// Makes each value that was encrypted a secret whatever its name is, unless it is clearly public.
/// Later commands know these secrets only if the import is staged or applied. `directory` is where
/// the values go.
pub fn protect_encrypted_values(
    project: &Project,
    directory: &TreePath,
    variables: &[Variable],
) -> Result<()> {
    if !variables.iter().any(|variable| variable.was_encrypted) {
        return Ok(());
    }
    let classifier = &project.classifier;
    let published =
        project.published_values([directory.clone()], &mut project.repo().object_reader()?)?;
    let is_public = |name: &str, value: &Value| {
        value.expose().is_empty()
            || is_only_secret_reference(value.expose())
            || classifier.is_plain_setting(name, value)
            || published.contains(value)
    };
    let mut secrets = Secrets::default();
    let mut literals = Vec::new();
    let mut names = Vec::new();
    for Variable { name, op, expanded, was_encrypted, .. } in variables {
        let template = op.as_ref().and_then(EditOp::template).unwrap_or_default();
        let value = template.as_literal().or(expanded.as_ref());
        if !was_encrypted
            || template.is_only_reference()
            || classifier.is_declared_non_secret(name)
            || value.is_some_and(|value| is_public(name, value))
        {
            continue;
        }
        if let Some(value) = value {
            secrets.insert(name, value);
        }
        match template.as_literal() {
            Some(value) => literals.push((name, value.clone())),
            None => names.push(name.clone()),
        }
    }
    // A value such as `abc`, or one with references, cannot be recognised, so its name decides.
    let redactor = project.redactor(&secrets)?;
    literals.retain(|(name, value)| redactor.value(name, value).as_str() != MASK);
    names.extend(literals.into_iter().map(|(name, _)| name.clone()));
    project.store.set_pending_secrets(secrets, names);
    Ok(())
}
