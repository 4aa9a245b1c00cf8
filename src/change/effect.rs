//! Says when an edit will not have the effect that it seems to have.

use super::stage::files_of;
use crate::error::{Kind, Result, near_miss};
use crate::format::Setting;
use crate::fs::TreePath;
use crate::layers::{Scope, Source};
use crate::store::{Edit, State};
use crate::workspace::Workspace;

pub fn explain(workspace: &Workspace, before: &State, after: &State, edits: &[Edit]) -> Result<()> {
    let here = workspace.scope(after);
    for file in files_of(edits) {
        let edits: Vec<_> = edits.iter().filter(|edit| edit.file == file).collect();
        let in_view = here.files(&workspace.config).contains(&file);
        let seen_from = if in_view { here.folder.clone() } else { file.folder() };
        let services =
            workspace.config.services.values().filter(|service| service.dir != seen_from);
        for service in services {
            let scope = Scope { folder: service.dir.clone(), ..here.clone() };
            explain_hiding(workspace, &scope, after, &file, &edits, Some(&service.name))?;
        }
        explain_hiding(
            workspace,
            &Scope { folder: seen_from, ..here.clone() },
            after,
            &file,
            &edits,
            None,
        )?;
        if workspace.folder != workspace.repo().folder && file.folder() != workspace.folder {
            workspace
                .notes
                .note(format!("{file} is not this service's alone; name another file with -f"));
        }
        explain_slips(workspace, before, &file, &edits)?;
    }
    Ok(())
}

/// For a `service`, only what its own folder hides is news.
fn explain_hiding(
    workspace: &Workspace,
    scope: &Scope,
    after: &State,
    file: &TreePath,
    edits: &[&Edit],
    service: Option<&str>,
) -> Result<()> {
    let layers = scope.files(&workspace.config);
    let rank = |path: &TreePath| layers.iter().position(|layer| layer == path);
    let resolved = match rank(file).map(|_| workspace.resolve(scope, after)) {
        Some(Ok(resolved)) => resolved,
        Some(Err(error)) if error.kind == Kind::TooLarge && after.unreadable.is_empty() => {
            return Err(error);
        }
        _ => return Ok(()),
    };
    for Edit { key, setting, .. } in edits {
        let Some(source) = resolved.get(key).map(|winner| &winner.source) else { continue };
        let is_below = source.file().is_some_and(|winner| winner.folder() != file.folder());
        let is_higher = source.file().and_then(rank) > rank(file);
        workspace.notes.note(match (service, source, setting) {
            (Some(name), ..) if is_below && is_higher => {
                format!("{name} takes {key} from {source}")
            }
            (Some(_), ..) => continue,
            (None, Source::Temporary, _) => format!("a temporary override hides {key} in {file}"),
            (None, _, Setting::Unset) => format!("{key} is still set by {source}"),
            (None, ..) if is_higher => format!("{source} hides {key} in {file}"),
            (None, ..) => continue,
        });
    }
    Ok(())
}

/// A new key that is one letter from one that the file has is more likely a slip.
fn explain_slips(
    workspace: &Workspace,
    before: &State,
    file: &TreePath,
    edits: &[&Edit],
) -> Result<()> {
    let document = before.document(file)?;
    for Edit { key, .. } in
        edits.iter().filter(|edit| edit.base.is_none() && edit.setting != Setting::Unset)
    {
        let letters = |name: &str| name.to_uppercase().replace(|c: char| c.is_ascii_digit(), "");
        let near = near_miss(key, document.entries.iter().map(|entry| entry.key.as_str()));
        let is_slip = |near: &&str| {
            near.eq_ignore_ascii_case(key)
                || key.len() > 4 && strsim::osa_distance(&letters(near), &letters(key)) == 1
        };
        if let Some(near) = near.filter(is_slip) {
            workspace.notes.note(format!("{key} is new, and {file} has {near}"));
        }
    }
    Ok(())
}
