//! Puts notes and hints into words, for a person at the command line or in the terminal UI.
//!
//! This is the only place below the front ends' own code that names commands and flags. The MCP server
//! uses the same text, except where `mcp/hints.rs` names a tool or an argument instead.

mod agent;
mod all;
mod check;
mod config;
mod conflict;
mod container;
mod edit;
mod format;
mod history;
mod hook;
mod hub;
mod import;
mod messages;
mod other_trees;
mod platform;
mod project;
mod provider;
mod query;
mod reference;
mod run;
mod scan;
mod service;
mod setup;
mod skipped;
mod store;
mod team;
mod template;
mod text;
mod transaction;
mod watch;

pub use messages::{Messages, WithMessages};
pub use skipped::skip_reason;
pub use text::Wording;
