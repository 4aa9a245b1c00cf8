//! Docker Compose: a model of a project's files, and the questions that git env asks Compose and
//! the container engine.
//!
//! The model runs nothing and reads only files in the work tree, so it is safe in an untrusted clone.

mod budget;
mod definition;
mod engine;
mod env_file;
mod interpolate;
mod loader;
mod merge;
mod model;
mod program;
mod select;
mod sharing;
#[cfg(test)]
mod tests;
mod yaml;

pub use budget::Budget;
pub use definition::Definition;
pub use engine::{Engine, EngineContainer, EngineError, is_client_variable};
pub use env_file::read_env_file;
pub use model::{Model, Sources, default_project_name, read_from_disk};
pub use program::{Compose, resolved_environment};
