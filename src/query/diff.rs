//! `diff`: compares the files with the stage, a snapshot with the files, or two snapshots.

use crate::edit::staged_state;
use crate::error::Result;
use crate::fs::TreePath;
use crate::project::{Project, Selection};
use crate::store::State;
use crate::transaction::{Comparison, comparison_redactor};

/// Compares snapshot `from` with snapshot `to`, or with the current files if `to` is `None`.
/// Without `from`, shows the staged changes. With `file`, shows only the changes to that file.
pub fn diff(
    project: &Project,
    selection: &Selection,
    from: Option<&str>,
    to: Option<&str>,
    file: Option<&TreePath>,
) -> Result<Comparison> {
    let (before, mut after) = match from {
        None => {
            let edits = project.store.staged_edits()?;
            let paths: Vec<_> = edits.iter().map(|edit| edit.file.clone()).collect();
            let files = project.load_all_files(selection, &paths)?;
            let staged = staged_state(project, &files, &edits)?;
            (files, staged)
        }
        Some(from) => {
            let mut snapshots = project.store.snapshots()?;
            let mut load =
                |name| snapshots.find(name).and_then(|manifest| snapshots.load(&manifest));
            let before = load(from)?.state;
            let after = match to {
                Some(to) => load(to)?.state,
                None => {
                    let paths: Vec<_> = before.files.keys().cloned().collect();
                    project.load_all_files(selection, &paths)?
                }
            };
            (before, after)
        }
    };
    let redactor = comparison_redactor(project, selection, &before, &after)?;
    if let Some(file) = file {
        let mut one_file_changed: State = before.clone();
        one_file_changed.copy_file_from(&after, file);
        after = one_file_changed;
    }
    Ok(Comparison::new(&before, &after, &redactor))
}
