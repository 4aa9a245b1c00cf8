//! The text for the hints of `agent`.

use super::text::Wording;
use crate::diagnostic::AgentHint;

impl Wording for AgentHint {
    fn text(&self) -> String {
        match self {
            Self::NameNewFile => "name a new file".into(),
            Self::NameUnusedExportFile => "name a new file that no program reads, such as \
                                           export.env, export.json or export.sh"
                .into(),
            Self::AskUserToSet { name, directory } => {
                let location =
                    if directory.is_empty() { String::new() } else { format!(" in {directory}") };
                format!(
                    "tell the user to run `git env set {name} --apply` in a terminal{location}, \
                     then call env_request again"
                )
            }
            Self::WaitForApply => "the user still needs to run `git env apply`".into(),
        }
    }
}
