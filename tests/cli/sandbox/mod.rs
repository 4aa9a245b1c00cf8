//! What the tests share: a project in a temporary HOME, ways to run commands, and test data.

mod commands;
mod encryption_tools;
mod help;
mod mcp_client;
mod one_password;
mod output;
mod processes;
mod project;
mod search;
mod terminal;
mod test_server;
mod test_values;
mod transcript;
mod wait;

pub use help::{all_help_pages, listed_subcommands};
pub use mcp_client::McpClient;
pub use one_password::OnePassword;
pub use output::{Run, column};
pub use processes::{ManualServer, is_alive};
pub use project::Sandbox;
pub use search::{contains_text, files_under};
pub use terminal::Terminal;
pub use test_server::{free_port, server_variable};
pub use test_values::{BASE62, TRICKY_VALUES, github_token, private_key, random_text};
pub use wait::wait_until;
