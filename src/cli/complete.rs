//! Completion. Each shell's script only asks `git env complete`, which goes by the same definitions
//! that parse the command line.

use std::ffi::OsString;

use clap::CommandFactory;
use clap_complete::engine::{self, ArgValueCandidates, CompletionCandidate};

use super::Cli;
use super::ui::{PLAIN, Ui};
use crate::notes::Notes;
use crate::query::{self, Names};
use crate::workspace::{Caller, Workspace};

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

/// Where the names cannot be had, none are offered: a Tab must neither complain nor raise a prompt.
pub fn offer(names: Names) -> ArgValueCandidates {
    ArgValueCandidates::new(move || {
        let found =
            Workspace::open(Caller::user(), Notes::default(), false).and_then(|workspace| {
                workspace.store.keyring.leave_keychain_alone();
                query::names(&workspace, names)
            });
        found.into_iter().flatten().map(CompletionCandidate::new).collect()
    })
}

/// Prints what the last of `words` could become: a line for each, with a tab before its description.
pub fn candidates(ui: &mut Ui, words: Vec<OsString>) {
    let wants_flags = words.last().is_some_and(|word| word.as_encoded_bytes().starts_with(b"-"));
    let (at, words) = (words.len(), ["git-env".into()].into_iter().chain(words).collect());
    let found =
        engine::complete(&mut Cli::command(), words, at, std::env::current_dir().ok().as_deref());
    // Files that start with a dot count as hidden too, and here they are the ones that matter.
    let is_offered = |it: &&CompletionCandidate| {
        !it.is_hide_set() || it.get_value().as_encoded_bytes().contains(&b'.')
    };
    for candidate in found.iter().flatten().filter(is_offered) {
        let (word, help) = (
            candidate.get_value().to_string_lossy(),
            candidate.get_help().map(ToString::to_string),
        );
        if wants_flags || !word.starts_with('-') {
            ui.line(PLAIN, format!("{word}\t{}", help.unwrap_or_default()));
        }
    }
}
