//! Detects a project's languages, commands, ports and variables from its files. It runs nothing from
//! the repository. A file that cannot be read gives a note, never an error.
//! Results hold text from the project, so callers must redact them before they show or write them.

mod backends;
mod code;
mod command_files;
mod compose_names;
mod compose_projects;
mod container_roles;
mod containers;
mod context;
mod declared;
mod describe;
mod description;
mod development_servers;
mod doubt;
mod env_values;
mod fact;
mod files;
mod find_packages;
mod find_port;
mod health;
mod languages;
mod manifest;
mod package;
mod pattern;
mod port;
mod project;
mod project_kind;
mod schemas;
mod scripts;
mod start;
mod startup;
mod templates;
mod variables;
mod workspace;

pub use backends::Backend;
pub use compose_projects::ComposeSource;
pub use containers::{Container, Role};
pub use doubt::Doubt;
pub use fact::Fact;
pub use files::ProjectFiles;
pub use manifest::scalar_text;
pub use package::{Package, ProcfileProcess, ProjectKind};
pub use port::Port;
pub use project::{AddressVariable, DetectedProject, project, variable_reads};
pub use schemas::ValueRule;
pub use templates::{
    EnvTemplate, is_development_layer, is_placeholder, load_templates, template_beside,
};
pub use variables::Variable;
