//! `init` and `contract export`. Both start from what `detect` finds, and turn it into a `Draft` of
//! settings. `init` writes the draft to `.git-env.toml`; `contract export` describes it in JSON.

mod app_key;
mod container_services;
mod draft;
mod draft_builder;
mod drop_guesses;
mod export;
mod findings;
mod guesses;
mod ignore;
mod outcome;
mod ports;
mod required_values;
mod rules;
mod run;
mod services;
mod settings_text;
mod settings_update;
mod sops_files;
mod todo;

pub use drop_guesses::{DropGuessesOutcome, drop_guesses, is_caused_by_guess};
pub use export::{ContractExportOutcome, export_contract};
pub use findings::{DetectedFact, FoundVariable};
pub use guesses::GuessKind;
pub use outcome::InitOutcome;
pub use run::init;
