//! `git env reference`: lists and allows the references to secret managers.

use serde::Serialize;

use crate::cli::complete::complete_names;
use crate::cli::render;
use crate::cli::style::{BOLD, DIM, PLAIN};
use crate::cli::ui::{Exit, Render, Ui};
use crate::error::Result;
use crate::project::{Project, Selection};
use crate::query::CompletionKind;
use crate::run::{self, ListedReference, ReferenceAction, ReferenceConsent, References};

/// List and allow the references to secret managers, such as op://
#[derive(clap::Subcommand)]
#[command(defer = true)]
#[command(after_help = "Example:\n  git env reference list && git env reference allow")]
pub enum Command {
    /// List the references, and whether each may be fetched
    #[command(after_help = "Example:\n  git env reference list")]
    List(Keys),
    /// Allow the references that the files have now to be fetched
    #[command(after_help = "Example:\n  git env reference allow DB_PASSWORD")]
    Allow(Keys),
    /// Do not fetch the references until they are allowed again
    #[command(after_help = "Example:\n  git env reference deny DB_PASSWORD")]
    Deny(Keys),
    /// Delete the cached values of this repository's references
    #[command(after_help = "Example:\n  git env reference clear-cache")]
    ClearCache,
}

#[derive(clap::Args)]
pub struct Keys {
    /// Only the references of these variables
    #[arg(value_name = "KEY", add = complete_names(CompletionKind::Keys))]
    keys: Vec<String>,
}

#[derive(Serialize)]
struct ClearedCache {
    /// Whether the cache had values.
    cleared: bool,
}

pub fn run(
    ui: &mut Ui,
    project: &Project,
    selection: &Selection,
    command: Command,
) -> Result<Exit> {
    let (action, Keys { keys }) = match command {
        Command::List(keys) => (ReferenceAction::List, keys),
        Command::Allow(keys) => (ReferenceAction::Allow, keys),
        Command::Deny(keys) => (ReferenceAction::Deny, keys),
        Command::ClearCache => {
            return ui.report(&ClearedCache { cleared: project.store.clear_secret_cache()? });
        }
    };
    ui.report(&run::references(project, selection, action, &keys)?)
}

fn place(listed: &ListedReference) -> String {
    listed.file.as_ref().map_or_else(|| "(no file)".to_owned(), ToString::to_string)
}

impl Render for References {
    fn render(&self, ui: &mut Ui) {
        let row = |listed: &ListedReference| {
            let status = if listed.allowed { "allowed" } else { "not allowed" };
            [status.into(), place(listed), format!("{}={}", listed.variable, listed.reference)]
        };
        render::table(ui, "", [BOLD, DIM, PLAIN], self.references.iter().map(row));
        for file in &self.unread_files {
            ui.say(format!("{file} was not read; add --reveal to list its references"));
        }
        if self.references.is_empty() && self.unread_files.is_empty() {
            ui.say("no variable refers to a secret manager");
        }
    }
}

impl Render for ClearedCache {
    fn render(&self, ui: &mut Ui) {
        ui.say(if self.cleared { "deleted the cached values" } else { "the cache is empty" });
    }
}

impl ReferenceConsent for Ui {
    fn can_ask(&self) -> bool {
        self.can_ask()
    }

    fn allows(&mut self, references: &[ListedReference]) -> bool {
        self.flush_with_notes();
        self.say("Someone else may have written these references to your secret managers:");
        for listed in references {
            self.say(format!("  {}  {}={}", place(listed), listed.variable, listed.reference));
        }
        self.ask_default_no("Fetch them, now and in the future?")
    }
}
