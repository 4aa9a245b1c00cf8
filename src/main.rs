//! `git env`: git's workflow for a project's config.
//!
//! The modules are listed from the bottom up, and each imports only from those before it. A test
//! reads this list and holds them to that. `docs/architecture.md` says what each is for.

// Foundations.
mod error;

mod notes;
mod shell;

mod display;

mod threads;

#[cfg(test)]
mod properties;

mod value;

mod fs;

mod crypto;

mod format;

mod git;

mod process;

mod config;

mod secret;

mod store;

mod layers;

mod workspace;

// Operations, which return outcomes and print nothing.
mod detect;

mod check;

mod service;

mod change;

mod hub;

mod query;

mod run;

mod scan;

mod hook;

mod contract;

mod init;

// Front ends, which parse, call and render.
mod mcp;

mod tui;

mod cli;

fn main() -> std::process::ExitCode {
    cli::main()
}
