//! What git runs to merge an encrypted file.

use std::path::PathBuf;

use super::version::Versions;
use super::whole_file::{MergeOptions, MergedFile, merge_versions};
use crate::diagnostic::{Notes, TeamHint, TeamNote};
use crate::error::{Error, Kind, Result};
use crate::format::Envelope;
use crate::fs::{self, TreePath};
use crate::project::{Caller, Project};
use crate::value::Content;

/// The arguments that git gives to a merge driver.
pub struct DriverFiles {
    /// Temporary files with the common ancestor, our version and their version. The result replaces
    /// our version.
    pub versions: [PathBuf; 3],
    pub marker_size: usize,
    /// The file's own path, from the root of the work tree.
    pub path: PathBuf,
}

pub enum DriverResult {
    Merged,
    Conflict,
    /// Nothing was written, and git should merge the file's lines.
    Declined,
}

pub fn run_merge_driver(
    caller: Caller,
    notes: &Notes,
    files: &DriverFiles,
) -> Result<DriverResult> {
    let path = TreePath::new(&files.path)
        .ok_or_else(|| Error::new(Kind::Usage, "the file to merge is outside the work tree"))?;
    let [base, ours, theirs] =
        files.versions.each_ref().map(|it| fs::read_to_end(it, path.as_str()));
    let contents = [base?, ours?, theirs?];
    if contents.iter().all(|content| matches!(Envelope::parse(&path, content), Ok(None))) {
        return Ok(DriverResult::Declined);
    }
    let file = path.to_string();
    let decline = |error: Error| {
        notes.note(TeamNote::NotMergedByName { file: path.to_string(), cause: error.message });
        Ok(DriverResult::Declined)
    };
    let locked = match Versions::open(&path, &contents, None) {
        Ok(versions) => versions,
        Err(error) => return decline(error),
    };
    let Versions { ours, theirs, .. } = &locked;
    let options =
        MergeOptions { marker_size: files.marker_size, dry_run: false, partly_settled: None };
    let merged = if locked.have_one_key() {
        merge_versions(None, &path, &locked, &options, notes)
    } else {
        merge_with_access(caller, &path, &contents, &options, notes)
    };
    let (content, result) = match merged {
        Ok(MergedFile { content, conflicts }) if conflicts.is_empty() => {
            (content, DriverResult::Merged)
        }
        Ok(MergedFile { content, conflicts }) => {
            notes.note(TeamNote::MergeConflicts { file, keys: conflicts });
            notes.hint(TeamHint::ResolveMergeConflicts);
            (content, DriverResult::Conflict)
        }
        Err(error) if ours.has_same_key(theirs) => return decline(error),
        // A merge of lines would mix rows of both keys, which nobody can read together.
        Err(error) => {
            notes.note(TeamNote::NotMergedAcrossKeys { file, cause: error.message });
            notes.hint(if error.kind == Kind::NoAccess {
                TeamHint::AskReaderToMerge
            } else {
                TeamHint::TakeOneSideOfMerge { file: path.to_string() }
            });
            let both =
                ours.file.envelope().in_conflict_with(theirs.file.envelope(), files.marker_size)?;
            (both, DriverResult::Conflict)
        }
    };
    fs::replace(&files.versions[1], content.expose(), 0o644)?;
    Ok(result)
}

fn merge_with_access(
    caller: Caller,
    path: &TreePath,
    contents: &[Content; 3],
    options: &MergeOptions,
    notes: &Notes,
) -> Result<MergedFile> {
    // Git is changing the work tree, so nothing may be rolled back, and the settings do not matter.
    let project = Project::open_without_recovery(caller, Notes::default())?;
    let versions = Versions::open(path, contents, Some(&project.store.keyring))?;
    merge_versions(Some(&project), path, &versions, options, notes)
}
