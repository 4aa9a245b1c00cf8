//! `diff`: the stage, a snapshot against the files, or two snapshots.

use crate::change::{Comparison, redactor_for, staged_state};
use crate::error::Result;
use crate::fs::TreePath;
use crate::store::State;
use crate::workspace::Workspace;

pub fn diff(
    workspace: &Workspace,
    from: Option<&str>,
    to: Option<&str>,
    file: Option<&TreePath>,
) -> Result<Comparison> {
    let (before, mut after) = match from {
        None => {
            let edits = workspace.store.stage()?;
            let files = workspace
                .survey(&edits.iter().map(|edit| edit.file.clone()).collect::<Vec<_>>())?;
            let staged = staged_state(workspace, &files, &edits)?;
            (files, staged)
        }
        Some(from) => {
            let mut shelf = workspace.store.shelf()?;
            let mut load = |wanted| shelf.find(wanted).and_then(|manifest| shelf.load(&manifest));
            let before = load(from)?.state;
            let after = match to {
                Some(to) => load(to)?.state,
                None => workspace.survey(&before.files.keys().cloned().collect::<Vec<_>>())?,
            };
            (before, after)
        }
    };
    let redactor = redactor_for(workspace, &before, &after)?;
    if let Some(file) = file {
        let mut narrowed: State = before.clone();
        narrowed.take_from(&after, file);
        after = narrowed;
    }
    Ok(Comparison::new(&before, &after, &redactor))
}
