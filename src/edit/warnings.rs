//! Warns when an edit has another effect than the user probably expects, for example because a
//! higher layer overrides the new value.

use std::collections::BTreeSet;

use super::stage::group_by_file;
use crate::diagnostic::EditNote;
use crate::error::{Kind, Result, closest_match};
use crate::format::{EditOp, FileFormat, Path};
use crate::fs::TreePath;
use crate::project::{Project, Selection};
use crate::resolve::{Definition, Scope, Source};
use crate::secret::Redactor;
use crate::store::{StagedEdit, State};
use crate::value::Value;

/// The typo check compares each new key with every key of its file, so it stops after this many new
/// keys. A longer list was probably pasted or generated, and not typed.
const MAX_KEYS_CHECKED_FOR_TYPOS: usize = 24;

/// Adds notes about surprising effects of `edits`, which turn `before` into `after`. Fails if the
/// edits make the expanded values too large.
pub fn warn_about_effects(
    project: &Project,
    selection: &Selection,
    before: &State,
    after: &State,
    edits: &[StagedEdit],
) -> Result<()> {
    let keys_being_set: BTreeSet<_> =
        edits.iter().filter(|edit| edit.op != EditOp::Unset).map(|edit| &edit.key).collect();
    // When a key moves to another file, the user expects it to stay set, so no warning is needed.
    let is_move =
        |edit: &StagedEdit| edit.op == EditOp::Unset && keys_being_set.contains(&edit.key);
    for (file, mut edits) in group_by_file(edits) {
        edits.retain(|edit| !edit.is_whole_file() && !is_move(edit));
        if FileFormat::of(file).is_standalone_config() {
            warn_about_yaml_anchors(project, before, after, file, &edits)?;
        } else {
            warn_about_layer(project, selection, after, file, &edits)?;
        }
        warn_about_typos(project, before, file, &edits);
        if let Some(encrypted) = after.key_and_readers(file)? {
            let readers = encrypted.reader_names().into_iter().map(String::from).collect();
            project.notes.note(EditNote::FileIsShared { file: file.to_string(), readers });
        }
    }
    Ok(())
}

/// Warns about packages that override a value which `edits` change in a shared file. A package with
/// a service is left to `warn_about_overrides`.
pub fn warn_about_package_overrides(
    project: &Project,
    selection: &Selection,
    state: &State,
    edits: &[StagedEdit],
) {
    let edited: BTreeSet<_> = edits.iter().map(|edit| (&edit.file, &edit.key)).collect();
    let mut packages = project.packages(selection, state, &[]);
    packages.retain(|package| package.service.is_none());
    let layers: Vec<_> =
        packages.iter().map(|package| package.scope.layers(&project.config, state)).collect();
    for edit in edits.iter().filter(|edit| edit.op != EditOp::Unset && edit.base.is_some()) {
        let sets_key = |file: &&TreePath| {
            state.document(file).is_ok_and(|document| document.get(&edit.key).is_some())
        };
        let mut files = Vec::new();
        for (package, layers) in packages.iter().zip(&layers) {
            if layers.contains(&edit.file)
                && !package.files.contains(&edit.file)
                && let Some(file) = layers.iter().rfind(sets_key)
                && package.files.contains(file)
                && !edited.contains(&(file, &edit.key))
            {
                files.push(file.to_string());
            }
        }
        if !files.is_empty() {
            project.notes.note(EditNote::OverriddenInPackages { key: edit.key.clone(), files });
        }
    }
}

/// Warns about other keys that change through a YAML anchor, and about removed keys that a YAML
/// anchor still provides.
fn warn_about_yaml_anchors(
    project: &Project,
    before: &State,
    after: &State,
    file: &TreePath,
    edits: &[&StagedEdit],
) -> Result<()> {
    let new = after.document(file)?;
    let Ok(old) = before.document(file) else { return Ok(()) };
    // An edit of a list item counts as an edit of the whole list, because the other items may move.
    let mut edited_keys = BTreeSet::new();
    for StagedEdit { key, .. } in edits {
        let without_index = key.trim_end_matches(|c: char| c.is_ascii_digit() || c == ']');
        edited_keys.extend([without_index.trim_end_matches('['), key]);
    }
    let is_edited =
        |key: &str| Path::prefixes(key).chain([key]).any(|prefix| edited_keys.contains(prefix));
    let redactor = Redactor::by_shape();
    let mut changed_indirectly = Vec::new();
    for (key, versions) in old.differing_entries(&new) {
        if versions.iter().flatten().all(|entry| entry.via_alias) && !is_edited(key) {
            changed_indirectly.push(redactor.key(key));
        }
    }
    if !changed_indirectly.is_empty() {
        project.notes.note(EditNote::ChangedThroughYamlAnchor { keys: changed_indirectly });
    }
    for StagedEdit { key, .. } in edits.iter().filter(|edit| edit.op == EditOp::Unset) {
        if new.get(key).is_some_and(|entry| entry.via_alias) && !key.ends_with(']') {
            project.notes.note(EditNote::StillSetThroughYamlAnchor { key: key.clone() });
        }
    }
    Ok(())
}

/// Warns if the edits of the layer `file` do not take effect for a service or in the selected
/// directory, or if they may also affect other services.
fn warn_about_layer(
    project: &Project,
    selection: &Selection,
    after: &State,
    file: &TreePath,
    edits: &[&StagedEdit],
) -> Result<()> {
    let mut user_scope = project.scope(selection, after);
    if !user_scope.candidate_files(&project.config).contains(file) {
        user_scope = project.scope_for_directory(selection, &file.parent(), None, after);
    }
    for service in project.config.services.values() {
        let scope = project.scope_for_directory(selection, &service.dir, Some(service), after);
        if service.dir != user_scope.directory || scope.loader() != user_scope.loader() {
            warn_about_overrides(project, &scope, after, file, edits, Some(&service.name))?;
        }
    }
    warn_about_overrides(project, &user_scope, after, file, edits, None)?;

    let selects_other_directory = selection.directory != project.repo().current_directory;
    let is_in_parent_directory =
        file.parent() != selection.directory && file.parent().contains(&selection.directory);
    if selects_other_directory && is_in_parent_directory {
        project.notes.note(EditNote::FileNotSpecificToService { file: file.to_string() });
    }
    Ok(())
}

/// Warns if the edited values of `file` do not take effect in `scope`.
///
/// `service` names the service that `scope` belongs to, or `None` for the user's own scope.
/// For a service, only overrides from another directory are reported. The call for the user's own
/// scope reports the other overrides.
fn warn_about_overrides(
    project: &Project,
    scope: &Scope,
    after: &State,
    file: &TreePath,
    edits: &[&StagedEdit],
    service: Option<&str>,
) -> Result<()> {
    let layers = scope.layers(&project.config, after);
    let mut named = scope.named.files.iter().filter_map(|named| named.in_environment(None));
    let is_in_app_directory = scope.app.as_ref().is_some_and(|app| app.directory == file.parent())
        || named.any(|named| named.parent() == file.parent());
    if let Some(loader) = scope.loader()
        && is_in_app_directory
        && !scope.named.has_unknown_files
        && !layers.contains(file)
        && scope.candidate_files(&project.config).contains(file)
    {
        let app = service.unwrap_or(loader.title()).to_owned();
        project.notes.note(EditNote::FileNotRead { app, file: file.to_string() });
    }
    if is_only_source_without_references(after, &layers, file) || !layers.contains(file) {
        return Ok(());
    }
    let resolved = match project.resolve(scope, after) {
        Ok(resolved) => resolved,
        Err(error) if error.kind == Kind::TooLarge && after.unreadable.is_empty() => {
            return Err(error);
        }
        Err(_) => return Ok(()),
    };
    let priority = |path: &TreePath| layers.iter().position(|layer| layer == path);
    for edit in edits {
        let Some(effective) = resolved.get(&edit.key) else { continue };
        let effective_file = effective.source.file();
        let is_higher_layer = effective_file.and_then(priority) > priority(file);
        let Some(service) = service else {
            warn_about_undefined_references(project, edit, effective);
            if let Some(note) = override_note(edit, &effective.source, is_higher_layer) {
                project.notes.note(note);
            }
            continue;
        };
        if is_higher_layer && effective_file.is_some_and(|path| path.parent() != file.parent()) {
            project.notes.note(EditNote::ServiceUsesOtherFile {
                service: service.to_owned(),
                key: edit.key.clone(),
                source: effective.source.to_string(),
            });
        }
    }
    Ok(())
}

/// Whether `file` is the only source of variables, and has no references. Then nothing can override
/// a key or expand too far, so the layers do not need to be resolved.
fn is_only_source_without_references(state: &State, layers: &[TreePath], file: &TreePath) -> bool {
    let has_no_references = |layer: &TreePath| {
        let document = state.document(layer);
        document.is_ok_and(|document| {
            document.entries.iter().all(|entry| entry.loader_dependent.is_none())
        })
    };
    state.overrides.is_empty()
        && layers.iter().all(|layer| {
            state.content(layer).is_none() || (layer == file && has_no_references(layer))
        })
}

fn warn_about_undefined_references(project: &Project, edit: &StagedEdit, effective: &Definition) {
    if !matches!(edit.op, EditOp::Template(_)) || effective.undefined.is_empty() {
        return;
    }
    let redactor = Redactor::by_shape();
    let names = effective
        .undefined
        .iter()
        .map(|name| redactor.name(&Value::new(name)).to_string())
        .collect();
    project.notes.note(EditNote::UndefinedReferences { key: edit.key.clone(), names });
}

/// The note for an `edit` whose key gets its final value from `source`, if that is a surprise.
fn override_note(edit: &StagedEdit, source: &Source, is_higher_layer: bool) -> Option<EditNote> {
    let key = edit.key.clone();
    let file = edit.file.to_string();
    match source {
        Source::Temporary => Some(EditNote::OverriddenTemporarily { key, file }),
        Source::Inherited => Some(EditNote::OverriddenByShell { key, file }),
        _ if edit.op == EditOp::Unset => {
            Some(EditNote::StillSet { key, source: source.to_string() })
        }
        _ if is_higher_layer => {
            Some(EditNote::OverriddenByLayer { key, file, source: source.to_string() })
        }
        _ => None,
    }
}

/// Warns about a new key that is almost the same as an existing key of the file.
fn warn_about_typos(project: &Project, before: &State, file: &TreePath, edits: &[&StagedEdit]) {
    let Ok(document) = before.document(file) else { return };
    let additions = edits.iter().filter(|edit| edit.base.is_none() && edit.op != EditOp::Unset);
    for StagedEdit { key, .. } in additions.take(MAX_KEYS_CHECKED_FOR_TYPOS) {
        let existing_keys = document.entries.iter().map(|entry| entry.key.as_str());
        if let Some(similar) = closest_match(key, existing_keys)
            && is_likely_typo(key, similar)
            && Redactor::by_shape().key(similar) == similar
        {
            project.notes.note(EditNote::PossibleTypo {
                key: key.clone(),
                file: file.to_string(),
                similar_key: similar.to_owned(),
            });
        }
    }
}

/// Whether the keys differ only in case, or in one letter. Digits are ignored, because `HOST1` and
/// `HOST2` are usually both intended.
fn is_likely_typo(new_key: &str, existing_key: &str) -> bool {
    let letters = |key: &str| key.to_uppercase().replace(|c: char| c.is_ascii_digit(), "");
    existing_key.eq_ignore_ascii_case(new_key)
        || (new_key.len() > 4
            && strsim::osa_distance(&letters(existing_key), &letters(new_key)) == 1)
}
