//! `--only`: checks the patterns, and keeps what they leave out away from a command.

use super::environment::ResolvedEnvironment;
use crate::check::Problem;
use crate::config::matches_pattern;
use crate::diagnostic::RunHint;
use crate::error::{Error, Kind, Result};
use crate::project::Project;
use crate::resolve::Definition;
use crate::secret::{Secret, Secrets};
use crate::service::is_path_variable;
use crate::value::Value;

/// With one of these, a command could decrypt the values that were left out.
const DECRYPTION_KEYS: [&str; 4] =
    ["GIT_ENV_KEY", "GIT_ENV_IDENTITY", "DOTENV_PRIVATE_KEY*", "SOPS_AGE_KEY*"];

impl ResolvedEnvironment {
    /// Fails if one of `patterns` matches no variable of the project.
    pub fn check_patterns(&self, project: &Project, patterns: &[String]) -> Result<()> {
        let names = || self.resolved.by_name.keys().map(String::as_str);
        let is_unused = |pattern: &&String| !names().any(|name| matches_pattern(pattern, name));
        let Some(pattern) = patterns.iter().find(is_unused) else { return Ok(()) };
        let shown = project.redactor(&self.secrets(project))?.name(&Value::new(pattern));
        let error = Error::new(Kind::UnknownKey, format!("--only: no variable matches {shown}"));
        Err(error.hint(RunHint::PatternRules).suggest(pattern, names()))
    }

    /// Drops the `problems` of the variables that are left out. Fails if a wanted value is built
    /// from a broken one, whose problem may be among those.
    pub fn keep_wanted_problems(
        &self,
        project: &Project,
        problems: &mut Vec<Problem>,
    ) -> Result<()> {
        problems.retain(|it| it.variable.as_ref().is_none_or(|name| self.wanted.has(name)));
        if self.wanted.is_everything() || !problems.is_empty() {
            return Ok(());
        }
        let is_broken = |it: &&Definition| it.failure.is_some() && it.access_error().is_none();
        let Some(broken) = self.wanted_definitions().find(is_broken) else { return Ok(()) };
        broken.error(&project.redactor(&self.secrets(project))?).map_or(Ok(()), Err)
    }

    /// The shell's variables that would give a command a secret that was left out: under its own
    /// name, as a copy under another name, or as the key that decrypts it.
    pub fn shell_variables_to_remove(&self, project: &Project) -> Result<Vec<String>> {
        if self.wanted.is_everything() {
            return Ok(Vec::new());
        }
        let redactor = project.redactor(&self.secrets(project))?;
        let mut left_out = Secrets::default();
        for definition in self.resolved.effective_definitions() {
            if !self.wanted.has(&definition.name) {
                definition.collect_secrets(&mut left_out, &project.classifier);
            }
        }
        let left_out = left_out.iter().filter(|secret| secret.is_reportable());
        let left_out: Vec<_> = left_out.filter_map(Secret::as_text).collect();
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
            let is_copy = left_out.iter().any(|secret| value.expose().contains(secret))
                && !is_path_variable(name, value);
            let is_key = DECRYPTION_KEYS.iter().any(|pattern| matches_pattern(pattern, name));
            if is_own_name || is_copy || is_key {
                names.push(name.clone());
            }
        }
        Ok(names)
    }
}
