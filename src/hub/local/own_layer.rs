//! Keeps a local value that is set in a linked work tree out of the files that git commits.

use super::places::Place;
use super::writer::{Destination, Writer};
use crate::diagnostic::HubNote;
use crate::edit::{SetRequest, key_edit, whole_file_edit};
use crate::error::Result;
use crate::format::{Document, EditOp, FileFormat};
use crate::fs::TreePath;
use crate::project::{Project, Selection};
use crate::resolve::WORKTREE_LAYER_HEADER;
use crate::service::is_local_port;
use crate::store::{StagedEdit, State};

fn sets_own_value(project: &Project, edit: &StagedEdit) -> bool {
    project.repo().is_linked() && edit.op != EditOp::Unset && project.config.is_local(&edit.key)
}

fn place_at(project: &Project, state: &State, directory: &TreePath) -> Place {
    let service = project.config.services.values().find(|it| it.dir == *directory);
    Place::new(project, state, directory, service)
}

/// Moves each edit of a local value from a shared layer to the layer that a sync would use.
pub fn move_to_ignored_layers(
    project: &Project,
    selection: &Selection,
    request: &SetRequest,
    on_disk: &State,
    edits: &mut [StagedEdit],
) -> Result<()> {
    if request.file.is_some() || request.everywhere {
        return Ok(());
    }
    let writer = Writer::for_edits(project, on_disk);
    for edit in edits.iter_mut().filter(|edit| sets_own_value(project, edit)) {
        // Any value but a port may be a secret, which must stay encrypted.
        let stays_encrypted =
            FileFormat::of(&edit.file).has_envelope() && !is_local_port(&project.config, &edit.key);
        if stays_encrypted || writer.is_private(&edit.file) {
            continue;
        }
        let in_package = request.packages.get(&edit.key).cloned();
        let in_package = in_package.map(|directory| selection.in_directory(directory));
        if let Some(file) = ignored_layer(&writer, in_package.as_ref().unwrap_or(selection), edit)?
        {
            let key = edit.key.clone();
            project.notes.note(HubNote::LocalValueRedirected { key, file: file.to_string() });
            *edit = key_edit(project, on_disk, &file, &edit.key, edit.op.clone());
        }
    }
    Ok(())
}

/// A layer beside the file of `edit` reaches the same packages, so it is the first choice.
fn ignored_layer(
    writer: &Writer,
    selection: &Selection,
    edit: &StagedEdit,
) -> Result<Option<TreePath>> {
    let Writer { project, before, .. } = *writer;
    let directory = edit.file.parent();
    let candidates: Vec<_> = if selection.is_environment_named {
        // `.env.local` would also change the other environments.
        let file = directory.join(format!("{}.local", edit.file.file_name()));
        Vec::from_iter(
            file.filter(|it| writer.can_write(before, it)).as_ref().map(Destination::existing),
        )
    } else {
        let places = [&directory, &selection.directory].map(|it| place_at(project, before, it));
        places.iter().filter_map(|it| writer.layer_above(before, it, Some(&edit.file))).collect()
    };
    for destination in candidates {
        let mut state = before.clone();
        destination.edit(&mut state, &edit.key, &edit.op)?;
        let layers = project.scope(selection, &state).layers(&project.config, &state);
        if layers.contains(&destination.file) {
            return Ok(Some(destination.file));
        }
    }
    Ok(None)
}

/// The first line for each new file of `edits` that is a layer only with that line. It is not staged,
/// because `apply KEY` and `reset KEY` would separate it from the value.
pub fn layer_headers(
    project: &Project,
    on_disk: &State,
    edits: &[StagedEdit],
) -> Result<Vec<StagedEdit>> {
    let mut headers = Vec::new();
    for StagedEdit { file, .. } in edits.iter().filter(|edit| sets_own_value(project, edit)) {
        let has_text =
            edits.iter().chain(&headers).any(|it| it.file == *file && it.is_whole_file());
        if has_text || on_disk.content(file).is_some() {
            continue;
        }
        let directory = &file.parent();
        let scope = place_at(project, on_disk, directory).scope;
        if scope.worktree_layers(&project.config, directory).contains(file)
            && !scope.layers(&project.config, on_disk).contains(file)
        {
            let text = format!("{WORKTREE_LAYER_HEADER}\n");
            let document = Document::parse_replacement(file, None, &text)?;
            headers.push(whole_file_edit(project, &document, None));
        }
    }
    Ok(headers)
}
