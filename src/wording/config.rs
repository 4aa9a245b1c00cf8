//! The text for the notes and hints of `config` and `detect`.

use super::text::Wording;
use crate::config::SETTINGS_FILE;
use crate::diagnostic::{ConfigHint, ConfigNote};

impl Wording for ConfigNote {
    fn text(&self) -> String {
        match self {
            Self::UnreadableFile { path } => {
                format!("{path} is not a text file of up to 1 MB inside the work tree; skipped it")
            }
            Self::InvalidFile { error } => format!("{error}; skipped this file"),
            Self::TemplateOutsideWorkTree { path } => {
                format!("{path} leads outside the work tree; skipped it")
            }
        }
    }
}

impl Wording for ConfigHint {
    fn text(&self) -> String {
        match self {
            Self::DeclareService => {
                format!(
                    "declare the service in {SETTINGS_FILE}, as [services.NAME] with a `command`"
                )
            }
            Self::DeclaredServices { names } => {
                format!("services declared in {SETTINGS_FILE}: {}", names.join(", "))
            }
            Self::ValidSettings { names } => format!("valid settings here: {}", names.join(", ")),
        }
    }
}
