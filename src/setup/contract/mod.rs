//! The environment contract: `harness/config/environment.json`, and three scripts that run the
//! project. They describe the project for tools that do not have git env.
//!
//! A contract is handled as plain JSON, so that fields unknown to git env are preserved. Settings
//! for which the schema has no field are stored in `_meta.git_env.settings`, as a merge patch.

mod build;
mod dependencies;
mod file;
mod inputs;
mod json;
mod merge;
mod scripts;
mod secrets;
mod shell_syntax;
mod startup;
mod to_settings;
mod variables;

pub use build::build;
pub use file::{PATH, load, path, to_text};
pub use inputs::ContractInputs;
pub use json::{members, object};
pub use scripts::{Script, scripts};
pub use secrets::replace_startup_secrets;
pub use to_settings::{READY_HOST, to_settings};
