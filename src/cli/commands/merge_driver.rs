//! `git env hook merge`: the merge driver, which git calls to merge an encrypted file.

use std::path::PathBuf;

use crate::cli::ui::{Exit, Ui};
use crate::diagnostic::Notes;
use crate::error::Result;
use crate::project::Caller;
use crate::team::{DriverFiles, DriverResult, run_merge_driver};

#[derive(clap::Args)]
pub struct Args {
    base: PathBuf,
    ours: PathBuf,
    theirs: PathBuf,
    marker_size: usize,
    path: PathBuf,
}

/// Status 1 must mean that the file has conflict markers. After status 2, the driver's command in
/// git's config merges the file's lines.
pub fn run(ui: &mut Ui, caller: Caller, notes: &Notes, args: Args) -> Result<Exit> {
    let Args { base, ours, theirs, marker_size, path } = args;
    let files = DriverFiles { versions: [base, ours, theirs], marker_size, path };
    let exit = match run_merge_driver(caller, notes, &files) {
        Ok(DriverResult::Merged) => Exit::Done,
        Ok(DriverResult::Conflict) => Exit::No,
        Ok(DriverResult::Declined) => Exit::Failed,
        Err(error) => {
            notes.note(error);
            Exit::Failed
        }
    };
    ui.report_messages();
    Ok(exit)
}
