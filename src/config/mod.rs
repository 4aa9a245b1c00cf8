//! Reads `.git-env.toml`, the project's optional settings file.
//! The file is committed, so its contents may come from anyone and are not trusted.

mod app_code;
mod code_loading;
mod commands;
mod duration;
mod file_name;
mod load;
mod loader;
mod names;
mod reader;
mod references;
mod scan;
mod scan_allow;
mod service;
mod service_compose;
mod service_tables;
mod settings;
mod shell_variables;
mod vars;
mod workspace;

pub use app_code::{NamedBy, NamedFile, NamedFiles, tokens};
pub use code_loading::is_code_loading_variable;
pub use commands::{env_files_in, option_value, words_of, words_with_scripts};
pub use duration::parse_duration;
pub use file_name::SETTINGS_FILE;
pub use loader::{App, is_manifest, read_text};
pub use names::{is_valid_name, matches_pattern, name_filter, service_name_from};
pub use references::ReferenceSettings;
pub use scan::{CustomRule, ScanSettings};
pub use scan_allow::{AllowList, compile_allow_pattern};
pub use service::{ExternalCommands, ReadinessCheck, Service, compile_log_pattern};
pub use service_compose::{COMPOSE_FILES, ComposeCommand, ComposeOptions};
pub use settings::Config;
pub use shell_variables::controls_shell;
pub use vars::{Override, Rule, ValueType};
pub use workspace::{has_app_manifest, has_manifest};
