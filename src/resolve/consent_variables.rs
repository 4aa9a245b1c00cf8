//! Keeps a project's files from setting the variables with which a user gives consent.
//!
//! A program that got `GIT_ENV_ALLOW_FILES` from a tracked file would pass it to the next git env,
//! and so the file would have allowed itself.

use super::resolved::ParseWarning;
use super::{Resolved, Source};
use crate::diagnostic::ProjectNote;

const PREFIX: &str = "GIT_ENV_ALLOW_";

impl Resolved {
    /// Removes each definition of such a variable, unless the command line gave it.
    pub(super) fn without_consent_variables(mut self) -> Self {
        self.by_name.retain(|name, definitions| {
            if !name.starts_with(PREFIX) {
                return true;
            }
            definitions.retain(|definition| definition.source == Source::CommandLine);
            if definitions.is_empty() {
                let note = ProjectNote::ConsentVariableIgnored { key: name.clone() };
                self.warnings.push(ParseWarning { key: Some(name.clone()), note });
            }
            !definitions.is_empty()
        });
        self
    }
}
