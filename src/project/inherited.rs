//! Tells a shell's own variables from its copies of the config's values.

use super::Project;
use crate::error::Result;
use crate::store::Overrides;
use crate::value::Variables;

impl Project {
    /// This project with other inherited variables.
    pub fn with_inherited(&self, inherited: Variables) -> Self {
        Self { inherited, ..self.with_caller(self.caller.clone()) }
    }

    /// This project with the variables of `shell` as its inherited variables, except for copies of
    /// the values that `resolve` returns. direnv, `source .env` and `git env run` make such copies.
    pub fn without_copied_values(
        &self,
        shell: &Variables,
        resolve: impl Fn(&Project) -> Result<Overrides>,
    ) -> Self {
        let without_values_of = |project: &Project| {
            let values = self.notes.muted(|| resolve(project)).unwrap_or_default();
            let mut own = shell.clone();
            own.retain(|name, value| values.get(name).and_then(Option::as_ref) != Some(value));
            self.with_inherited(own)
        };
        // The values are also equal if the config takes its value from the shell, as with
        // `A=${A}`. A real copy is still equal when the config is resolved without it.
        without_values_of(&without_values_of(&self.with_inherited(shell.clone())))
    }
}
