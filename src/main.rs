//! `git env`: git's workflow for a project's config.
//!
//! The modules are listed from the bottom up, and each imports only from the ones before it. A test
//! checks this list. `docs/architecture.md` says what each module is for.

// Some operations are called only by the MCP server or the terminal UI.
#![cfg_attr(not(all(feature = "mcp", feature = "tui")), allow(dead_code, unused_imports))]

// The platform.
mod diagnostic;

mod error;

mod shell;

mod display;

#[cfg(test)]
mod proptest_config;

mod value;

mod fs;

mod crypto;

mod format;

mod process;

mod git;

// The model.
mod config;

mod secret;

mod store;

mod source;

mod resolve;

mod project;

// The engine.
mod compose;

mod detect;

mod check;

mod service;

mod transaction;

// Operations. They return data, and print nothing.
mod edit;

mod agent;

mod run;

mod history;

mod team;

mod template;

mod hub;

mod query;

mod import;

mod scan;

mod hook;

mod setup;

mod watch;

// Front ends. They parse arguments, call one operation, and put its result into words.
mod wording;

#[cfg(feature = "mcp")]
mod mcp;

#[cfg(feature = "tui")]
mod tui;

mod cli;

fn main() -> std::process::ExitCode {
    cli::main()
}
