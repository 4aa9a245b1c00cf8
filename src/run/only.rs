//! `--only`: checks the patterns, and drops the problems of the variables that they leave out.

use super::environment::ResolvedEnvironment;
use crate::check::Problem;
use crate::config::matches_pattern;
use crate::diagnostic::RunHint;
use crate::error::{Error, Kind, Result};
use crate::project::Project;
use crate::resolve::Definition;
use crate::secret::Redactor;
use crate::value::{MASK, Value};

impl ResolvedEnvironment {
    /// Fails if one of `patterns` matches no variable of the project.
    pub fn check_patterns(&self, project: &Project, patterns: &[String]) -> Result<()> {
        let names = || self.resolved.by_name.keys().map(String::as_str);
        let is_unused = |pattern: &&String| !names().any(|name| matches_pattern(pattern, name));
        let Some(pattern) = patterns.iter().find(is_unused) else { return Ok(()) };
        let shown = printable_pattern(pattern, &project.redactor(&self.secrets(project))?);
        let error = Error::new(Kind::UnknownKey, format!("--only: no variable matches {shown}"));
        if pattern.contains(',') {
            return Err(error.hint(RunHint::RepeatOnly));
        }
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
}

/// `pattern`, or a mask if it may be a value that was typed in the wrong place.
fn printable_pattern<'a>(pattern: &'a str, redactor: &Redactor) -> &'a str {
    let as_name = pattern.replace(['*', ','], "_");
    let is_printable = redactor.name(&Value::new(&as_name)).as_str() == as_name
        && redactor.text(&Value::new(pattern)).as_str() == pattern;
    if is_printable { pattern } else { MASK }
}
