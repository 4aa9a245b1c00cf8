//! Says when an edit will not have the effect that it seems to have.

use std::collections::BTreeSet;

use super::stage::by_file;
use crate::error::{Kind, Result, near_miss};
use crate::format::{Path, Setting, is_nested};
use crate::fs::TreePath;
use crate::layers::{Definition, Scope, Source};
use crate::notes::listed;
use crate::secret::Redactor;
use crate::store::{Edit, State};
use crate::value::Value;
use crate::workspace::Workspace;

/// Each new key is compared with every key of its file, so only the first few are checked for slips.
/// More than that were not typed by hand.
const KEYS_CHECKED_FOR_SLIPS: usize = 24;

pub fn explain(workspace: &Workspace, before: &State, after: &State, edits: &[Edit]) -> Result<()> {
    let settings = edits.iter().filter(|edit| edit.setting != Setting::Unset);
    let kept: BTreeSet<_> = settings.map(|edit| &edit.key).collect();
    for (file, mut edits) in by_file(edits) {
        // That a key which moves to another file is still set is no news.
        let is_moved = |edit: &Edit| edit.setting == Setting::Unset && kept.contains(&edit.key);
        edits.retain(|edit| !edit.is_whole() && !is_moved(edit));
        if is_nested(file) {
            explain_anchors(workspace, before, after, file, &edits)?;
        } else {
            explain_layer(workspace, after, file, &edits)?;
        }
        explain_slips(workspace, before, file, &edits)?;
        if let Some(vault) = after.vault(file)? {
            let team = listed(vault.team());
            workspace
                .notes
                .note(format!("{file} is shared once it is committed, and {team} can read it"));
        }
    }
    Ok(())
}

fn explain_anchors(
    workspace: &Workspace,
    before: &State,
    after: &State,
    file: &TreePath,
    edits: &[&Edit],
) -> Result<()> {
    let (Ok(old), new) = (before.document(file), after.document(file)?) else { return Ok(()) };
    // An edit of an item names its whole list, since the other items may move.
    let mut named = BTreeSet::new();
    for Edit { key, .. } in edits {
        let list = key.trim_end_matches(|c: char| c.is_ascii_digit() || c == ']');
        named.extend([list.trim_end_matches('['), key]);
    }
    let is_named = |key: &str| Path::prefixes(key).chain([key]).any(|it| named.contains(it));
    let differing = old.differing_entries(&new).into_iter();
    let reached = differing.filter(|(key, sides)| {
        sides.iter().flatten().all(|entry| entry.borrowed) && !is_named(key)
    });
    let redactor = Redactor::by_shape();
    let reached: Vec<_> = reached.map(|(key, _)| redactor.key(key)).collect();
    if !reached.is_empty() {
        workspace.notes.note(format!("through an anchor, this also changes {}", listed(reached)));
    }
    for Edit { key, .. } in edits.iter().filter(|edit| edit.setting == Setting::Unset) {
        if new.get(key).is_some_and(|entry| entry.borrowed) && !key.ends_with(']') {
            workspace.notes.note(format!("{key} is still set through an anchor"));
        }
    }
    Ok(())
}

fn explain_layer(
    workspace: &Workspace,
    after: &State,
    file: &TreePath,
    edits: &[&Edit],
) -> Result<()> {
    let here =
        Some(workspace.scope(after)).filter(|here| here.files(&workspace.config).contains(file));
    let here = here.unwrap_or_else(|| workspace.scope_from(&file.folder(), None, after));
    for service in workspace.config.services.values() {
        let scope = workspace.scope_from(&service.dir, Some(service), after);
        if service.dir != here.folder || scope.loader() != here.loader() {
            explain_hiding(workspace, &scope, after, file, edits, Some(&service.name))?;
        }
    }
    explain_hiding(workspace, &here, after, file, edits, None)?;
    if workspace.folder != workspace.repo().folder
        && file.folder() != workspace.folder
        && file.folder().holds(&workspace.folder)
    {
        workspace
            .notes
            .note(format!("{file} is not this service's alone; name another file with -f"));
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
    let layers = scope.layers(&workspace.config, after);
    let is_beside = scope.app.as_ref().is_some_and(|app| app.folder == file.folder());
    if let Some(loader) = scope.loader().filter(|_| {
        is_beside && !layers.contains(file) && scope.files(&workspace.config).contains(file)
    }) {
        workspace.notes.note(format!("{} does not read {file}", service.unwrap_or(loader.title())));
    }
    // Without references, nothing can expand too far, and with one layer, nothing can hide a key.
    let is_plain = |layer: &TreePath| {
        after.document(layer).is_ok_and(|d| d.entries.iter().all(|e| e.disputed.is_none()))
    };
    if after.overrides.is_empty()
        && layers
            .iter()
            .all(|layer| after.content(layer).is_none() || layer == file && is_plain(layer))
    {
        return Ok(());
    }
    let rank = |path: &TreePath| layers.iter().position(|layer| layer == path);
    let resolved = match rank(file).map(|_| workspace.resolve(scope, after)) {
        Some(Ok(resolved)) => resolved,
        Some(Err(error)) if error.kind == Kind::TooLarge && after.unreadable.is_empty() => {
            return Err(error);
        }
        _ => return Ok(()),
    };
    for Edit { key, setting, .. } in edits {
        let Some(Definition { source, undefined, .. }) = resolved.get(key) else { continue };
        if service.is_none() && matches!(setting, Setting::Template(_)) && !undefined.is_empty() {
            let names = undefined.iter().map(|name| Redactor::by_shape().name(&Value::new(name)));
            workspace
                .notes
                .note(format!("{key} refers to {}, which is not set here", listed(names)));
        }
        let is_below = source.file().is_some_and(|winner| winner.folder() != file.folder());
        let is_higher = source.file().and_then(rank) > rank(file);
        workspace.notes.note(match (service, source, setting) {
            (Some(name), ..) if is_below && is_higher => {
                format!("{name} takes {key} from {source}")
            }
            (Some(_), ..) => continue,
            (None, Source::Temporary, _) => format!("a temporary override hides {key} in {file}"),
            (None, Source::Inherited, _) => {
                format!("your shell's own {key} hides the one in {file}")
            }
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
    let Ok(document) = before.document(file) else { return Ok(()) };
    let added = edits.iter().filter(|edit| edit.base.is_none() && edit.setting != Setting::Unset);
    for Edit { key, .. } in added.take(KEYS_CHECKED_FOR_SLIPS) {
        let letters = |name: &str| name.to_uppercase().replace(|c: char| c.is_ascii_digit(), "");
        let near = near_miss(key, document.entries.iter().map(|entry| entry.key.as_str()));
        let is_slip = |near: &&str| {
            near.eq_ignore_ascii_case(key)
                || key.len() > 4 && strsim::osa_distance(&letters(near), &letters(key)) == 1
        };
        if let Some(near) =
            near.filter(is_slip).filter(|near| Redactor::by_shape().key(near) == *near)
        {
            workspace.notes.note(format!("{key} is new, and {file} has {near}"));
        }
    }
    Ok(())
}
