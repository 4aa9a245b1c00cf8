//! The settings that `init` plans to add to `.git-env.toml`, as data.

use serde_json::Value as Json;

use super::todo::Todo;

/// One service, or the rule for one variable.
pub struct DraftEntry {
    pub name: String,
    /// The keys and values of its TOML table.
    pub fields: Json,
    /// Where it was found, such as `package.json:3`. This becomes a comment in the settings.
    pub source: String,
}

impl DraftEntry {
    /// Whether this is a service that git env runs itself, unlike a container.
    pub fn has_command(&self) -> bool {
        self.fields.get("command").is_some()
    }

    /// The directory of a service. It is empty for the root of the work tree.
    pub fn dir(&self) -> &str {
        self.fields["dir"].as_str().unwrap_or("")
    }
}

/// The services, rules and comments that are not in the settings file yet.
#[derive(Default)]
pub struct Draft {
    pub services: Vec<DraftEntry>,
    pub rules: Vec<DraftEntry>,
    /// All other settings from a contract. This is null if the settings file already exists.
    pub other_settings: Json,
    /// Guesses that the user should check.
    ///
    /// Assumptions are stored in the settings and in the contract. `contract export` recognizes a
    /// stored assumption by its exact text, so their wording must stay the same.
    pub assumptions: Vec<String>,
    /// Tasks that are left to the user. They are stored in the same way as the assumptions.
    pub todos: Vec<Todo>,
}
