//! The settings that `init` plans to add to `.git-env.toml`, as data.

use serde_json::{Value as Json, json};

use super::todo::Todo;
use crate::config::{Config, service_name_from};
use crate::detect::Doubt;
use crate::fs::TreePath;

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

/// A service that may be wrong. It is written as a comment.
pub struct Suggestion {
    pub service: DraftEntry,
    pub doubt: Doubt,
}

impl Suggestion {
    pub fn to_todo(&self) -> Todo {
        let DraftEntry { name, fields, .. } = &self.service;
        let command = fields["command"].as_str().or(fields["start"].as_str()).unwrap_or("");
        Todo::Suggested { service: name.clone(), command: command.into(), doubt: self.doubt }
    }
}

/// The services, rules and comments that are not in the settings file yet.
#[derive(Default)]
pub struct Draft {
    pub services: Vec<DraftEntry>,
    pub suggestions: Vec<Suggestion>,
    pub rules: Vec<DraftEntry>,
    /// All other settings from a contract. This is null if the settings file already exists.
    pub other_settings: Json,
    /// The items to add to the `files` and `layers` settings. This is null if there are none.
    pub lists: Json,
    /// Guesses that the user should check.
    ///
    /// Assumptions are stored in the settings and in the contract. `contract export` recognizes a
    /// stored assumption by its exact text, so their wording must stay the same.
    pub assumptions: Vec<String>,
    /// Tasks that are left to the user. They are stored in the same way as the assumptions.
    pub todos: Vec<Todo>,
}

impl Draft {
    /// The first of the names `preferred` that no service has, or else the first with a number.
    pub fn free_name(&self, config: &Config, preferred: &[&str]) -> String {
        let suggested = self.suggestions.iter().map(|suggestion| &suggestion.service);
        let drafted: Vec<_> = self.services.iter().chain(suggested).map(|it| &it.name).collect();
        let names: Vec<_> = preferred.iter().map(|name| service_name_from(name)).collect();
        let numbered = (2..).map(|number| format!("{}-{number}", names[0]));
        let is_free =
            |name: &String| !config.services.contains_key(name) && !drafted.contains(&name);
        names.iter().cloned().chain(numbered).find(is_free).unwrap_or_default()
    }

    pub fn add_service(&mut self, name: &str, fields: Json, source: &str) {
        self.services.push(DraftEntry { name: name.into(), fields, source: source.into() });
    }

    pub fn service_mut(&mut self, name: &str) -> Option<&mut DraftEntry> {
        self.services.iter_mut().find(|service| service.name == name)
    }

    pub fn suggest(
        &mut self,
        config: &Config,
        name: &str,
        fields: Json,
        source: &str,
        doubt: Doubt,
    ) {
        let name = self.free_name(config, &[name]);
        let service = DraftEntry { name, fields, source: source.into() };
        self.suggestions.push(Suggestion { service, doubt });
    }
}

/// Null for the root, so that the field is left out.
pub fn dir_or_null(dir: &TreePath) -> Json {
    if dir.as_str().is_empty() { Json::Null } else { json!(dir) }
}

/// Null for an empty list, so that the field is left out.
pub fn list_or_null(items: Vec<String>) -> Json {
    if items.is_empty() { Json::Null } else { json!(items) }
}
