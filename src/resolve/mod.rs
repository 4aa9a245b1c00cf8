//! Turns layers into variables. It does no I/O.
//!
//! There are two phases. `Resolution::prepare` reads the layers, and lists the values that they
//! need from outside. The caller fetches these values in one batch. Then `Resolution::finish`
//! expands the references.

mod access_errors;
mod consent_variables;
mod definition;
mod expand;
mod failure;
mod file_names;
mod loader_files;
mod named_layers;
mod propagate;
mod resolution;
mod resolved;
mod scope;
mod secret_references;
mod stack;
mod tool_layers;

pub use access_errors::AccessErrors;
pub use definition::{Definition, Source};
pub use failure::Failure;
pub use file_names::{is_layer_name, is_template};
pub use loader_files::{
    DEFAULT_ENVIRONMENT, SYMFONY_DEFAULT_MODE, TEST_ENVIRONMENT, loader_mode, loader_patterns,
    symfony_mode,
};
pub use resolution::Resolution;
pub use resolved::Resolved;
pub use scope::{DEFAULT_LAYERS, Scope, WORKTREE_LAYER_HEADER, has_worktree_header};
pub use stack::LayerStack;
