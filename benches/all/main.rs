//! Times whole commands, as a user types them, beside a floor and whichever peers are on PATH.
//!
//! `cargo bench -- NAME...` runs some of them, and `growth` stands for every `growth-*`. It exits 1
//! if a target is missed.

mod commands;
mod corpus;
mod edits;
mod encrypted;
mod files;
mod project;
mod recall;
mod scale;
mod scanning;
mod services;
mod setup;

use std::process::ExitCode;

/// Prints its table, and says whether every target was met.
type Benchmark = fn() -> bool;

const BENCHMARKS: [(&str, Benchmark); 17] = [
    ("commands", commands::run),
    ("sops", commands::beside_sops),
    ("status", scale::status),
    ("snapshots", scale::snapshots),
    ("log", scale::log),
    ("growth-projects", scale::growth),
    ("growth-edits", edits::growth),
    ("run", setup::run),
    ("init", setup::init),
    ("encrypted", encrypted::run),
    ("files", files::run),
    ("services", services::run),
    ("hook", scanning::hook),
    ("tree", scanning::tree),
    ("history", scanning::history),
    ("recall", recall::run),
    ("memory", scanning::memory),
];

fn verdict(target: &str, met: bool) -> String {
    format!("{target}: {}", if met { "met" } else { "MISSED" })
}

fn main() -> ExitCode {
    let wanted: Vec<_> =
        std::env::args().skip(1).filter(|argument| !argument.starts_with('-')).collect();
    let is_wanted =
        |name: &str| wanted.iter().any(|it| it == name || name.starts_with(&format!("{it}-")));
    let chosen = BENCHMARKS.iter().filter(|(name, _)| wanted.is_empty() || is_wanted(name));
    let missed = chosen.filter(|(_, run)| !run()).count();
    if missed == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
