//! Times whole commands as a user types them. Each is compared with a baseline, such as a git
//! command, or with similar tools ("peers") that are on PATH.
//!
//! `cargo bench -- NAME...` runs the named benchmarks, and `growth` selects every `growth-*`.
//! The exit status is 1 if a target is missed.

mod accuracy;
mod commands;
mod edits;
mod encrypted;
mod files;
mod init;
mod peers;
mod project;
mod random;
mod recording;
mod references;
mod report;
mod sample_projects;
mod scale;
mod scanning;
mod services;

use std::process::ExitCode;

/// Prints a table of results, and returns whether every target was met.
type Benchmark = fn() -> bool;

const BENCHMARKS: [(&str, Benchmark); 20] = [
    ("commands", commands::run),
    ("sops", peers::read_and_write),
    ("status", scale::status),
    ("snapshots", scale::snapshots),
    ("log", scale::log),
    ("recording", recording::overhead),
    ("year", recording::year),
    ("growth-projects", scale::growth),
    ("growth-edits", edits::growth),
    ("run", peers::run_command),
    ("init", init::run),
    ("encrypted", encrypted::run),
    ("references", references::run),
    ("files", files::run),
    ("services", services::run),
    ("hook", scanning::hook),
    ("tree", scanning::tree),
    ("history", scanning::history),
    ("accuracy", accuracy::run),
    ("memory", scanning::memory),
];

fn main() -> ExitCode {
    let wanted: Vec<_> =
        std::env::args().skip(1).filter(|argument| !argument.starts_with('-')).collect();
    let is_wanted = |name: &str| {
        wanted.iter().any(|filter| filter == name || name.starts_with(&format!("{filter}-")))
    };
    let chosen = BENCHMARKS.iter().filter(|(name, _)| wanted.is_empty() || is_wanted(name));
    let missed = chosen.filter(|(_, run)| !run()).count();
    if missed == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
