//! Finds the variables that a command must not get under `--only` and `--no-secrets`, including
//! those that it would inherit from the shell.

use super::environment::ResolvedEnvironment;
use crate::config::matches_pattern;
use crate::error::Result;
use crate::format::has_secret_reference;
use crate::process::DIRENV_STATE;
use crate::project::Project;
use crate::secret::{Secret, Secrets};
use crate::service::is_path_variable;
use crate::value::Value;

/// With one of these, a command could decrypt the values that were left out.
const DECRYPTION_KEYS: [&str; 4] =
    ["GIT_ENV_KEY", "GIT_ENV_IDENTITY", "DOTENV_PRIVATE_KEY*", "SOPS_AGE_KEY*"];

impl ResolvedEnvironment {
    /// The shell's variables that would give a command a secret that `--only` leaves out: under its
    /// own name, as a copy under another name, or as the key that decrypts it.
    pub fn names_withheld_by_only(
        &self,
        project: &Project,
        secrets: &Secrets,
    ) -> Result<Vec<String>> {
        let redactor = project.redactor(secrets)?;
        let is_copy = copy_detector(project, secrets, |name| !self.wanted.has(name))?;
        let mut names = Vec::new();
        for (name, value) in &project.inherited {
            let definitions = self.resolved.by_name.get(name);
            if (definitions.is_some() && self.wanted.has(name)) || name == "PATH" {
                continue;
            }
            let is_own_name = definitions.is_some_and(|definitions| {
                redactor.is_secret(name, value)
                    || definitions.iter().any(|it| it.is_protected() || it.is_secret(&redactor))
            });
            let is_key = DECRYPTION_KEYS.iter().any(|pattern| matches_pattern(pattern, name));
            if is_own_name || is_key || is_copy(name, value) {
                names.push(name.clone());
            }
        }
        Ok(names)
    }

    /// The names of the secret variables, both resolved and inherited from the shell. A reference
    /// counts too, because the command could fetch its secret.
    pub fn secret_names(&self, project: &Project, secrets: &Secrets) -> Result<Vec<String>> {
        let redactor = project.redactor(secrets)?;
        let is_copy = copy_detector(project, secrets, |_| true)?;
        let unknown = self.resolved.built_from_unread_layers();
        let mut names = Vec::new();
        for definition in self.resolved.effective_definitions() {
            if definition.needs_fetching
                || unknown.contains(&definition.name)
                || definition.has_reference
                || definition.is_secret(&redactor)
            {
                names.push(definition.name.clone());
            }
        }
        for (name, value) in &project.inherited {
            if self.resolved.get(name).is_none()
                && !DIRENV_STATE.contains(&name.as_str())
                && !is_path_variable(name, value)
                && (redactor.is_secret(name, value)
                    || has_secret_reference(value.expose())
                    || is_copy(name, value))
            {
                names.push(name.clone());
            }
        }
        Ok(names)
    }
}

/// A test for whether a variable of the shell holds a current or past secret of a variable that
/// `is_withheld`, as plain text or encoded. The shell's own secrets do not count.
fn copy_detector(
    project: &Project,
    secrets: &Secrets,
    is_withheld: impl Fn(&str) -> bool,
) -> Result<impl Fn(&str, &Value) -> bool> {
    let redactor = project.redactor(&secrets.filtered(Secret::is_reportable).with_encodings())?;
    Ok(move |name: &str, value: &Value| {
        redactor.has_secret_of(value, &is_withheld) && !is_path_variable(name, value)
    })
}
