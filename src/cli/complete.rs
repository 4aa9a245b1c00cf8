//! Shell completion. The script of each shell only calls `git env complete`, which uses the same
//! definition of commands and flags as the parser.

use std::ffi::OsString;

use clap_complete::engine::{self, ArgValueCandidates, CompletionCandidate};

use super::style::PLAIN;
use super::ui::Ui;
use crate::diagnostic::Notes;
use crate::project::{Caller, Project};
use crate::query::{self, CompletionKind};

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Shell {
    Bash,
    Zsh,
    Fish,
}

impl Shell {
    pub fn script(self) -> &'static str {
        match self {
            Self::Bash => include_str!("../../completions/git-env.bash"),
            Self::Zsh => include_str!("../../completions/_git-env"),
            Self::Fish => include_str!("../../completions/git-env.fish"),
        }
    }
}

/// Completes an argument with names from the project, such as its keys or its services.
///
/// If the names cannot be read, there are no candidates: pressing Tab must not print an error or
/// open a keychain prompt.
pub fn complete_names(kind: CompletionKind) -> ArgValueCandidates {
    ArgValueCandidates::new(move || {
        let names = Project::open(Caller::user(), Notes::default(), false).and_then(|project| {
            project.store.keyring.disable_keychain();
            query::completions(&project, &project.select(None)?, kind)
        });
        names.into_iter().flatten().map(CompletionCandidate::new).collect()
    })
}

/// Prints the completions of the last of `words`, one per line: the word, a tab, a description.
pub fn print_candidates(ui: &mut Ui, mut definition: clap::Command, mut words: Vec<OsString>) {
    let wants_flags = words.last().is_some_and(|word| word.as_encoded_bytes().starts_with(b"-"));
    words.insert(0, "git-env".into());
    let last_index = words.len() - 1;
    let current_dir = std::env::current_dir().ok();
    let candidates = engine::complete(&mut definition, words, last_index, current_dir.as_deref());
    for candidate in candidates.unwrap_or_default() {
        let word = candidate.get_value().to_string_lossy();
        // clap also marks files such as `.env` as hidden, but users need exactly those files.
        let is_hidden = candidate.is_hide_set() && !word.contains('.');
        if is_hidden || (word.starts_with('-') && !wants_flags) {
            continue;
        }
        let description = candidate.get_help().map(ToString::to_string).unwrap_or_default();
        ui.line(PLAIN, format!("{word}\t{description}"));
    }
}
