//! What a plan may do to references to secret managers, and whose its new references are.

use std::collections::{BTreeMap, BTreeSet};

use super::plan::{Options, Plan};
use crate::diagnostic::{ReferenceHint, ReferenceNote, TransactionHint};
use crate::error::{Error, Kind, Result};
use crate::format::{FileFormat, has_secret_reference};
use crate::fs::TreePath;
use crate::project::{Project, Selection};
use crate::resolve::{Definition, LayerStack, Source, is_template};
use crate::source::WrittenReference;
use crate::store::{Operation, ReferenceId, ReferenceTrust, State};
use crate::value::Value;

/// Checks what `plan` does to references. Unless this is a dry run, records whose the new ones are.
pub fn admit_references(
    project: &Project,
    selection: &Selection,
    plan: &Plan,
    options: &Options,
) -> Result<()> {
    let files = plan.before.differing_files(&plan.after);
    let added = added_references(plan, &files);
    let is_agents_edit = project.caller.is_agent() && !plan.operation.restores_earlier_state();
    // A sync copies what the user's files already have, and the copies stay foreign if they were.
    if is_agents_edit && plan.operation != Operation::Sync {
        let key = added.first().map(|id| id.variable.clone());
        let key = key.or_else(|| key_with_new_text_around_reference(plan, &files));
        let key = key.or_else(|| key_with_built_reference(project, selection, plan, &files));
        if let Some(key) = key {
            let message = format!("{key} would read from a secret manager; nothing was changed");
            return Err(Error::new(Kind::Refused, message).hint(TransactionHint::AskTheUser));
        }
    }
    if (matches!(plan.operation, Operation::Set | Operation::Import) || is_agents_edit)
        && !options.allow_plain
    {
        check_none_replaced(plan, &files)?;
        check_none_hidden(project, selection, plan, &files)?;
    }
    if options.dry_run {
        return Ok(());
    }
    if !plan.typed_references.is_empty() && !project.caller.is_agent() {
        project.store.update_known_references(|known| {
            plan.typed_references.iter().for_each(|id| known.set(id, ReferenceTrust::Allowed));
        })?;
    }
    record_origins(project, plan, &files, added)
}

/// Records whose the references are that `plan` has `added`. Most commands only copy them.
fn record_origins(
    project: &Project,
    plan: &Plan,
    files: &BTreeSet<TreePath>,
    mut added: BTreeSet<ReferenceId>,
) -> Result<()> {
    if added.is_empty() {
        return Ok(());
    }
    project.record_reference_origins(&plan.before, files)?;
    let known = project.store.known_references()?;
    added.retain(|id| known.get(id).is_none());
    if plan.operation == Operation::Write {
        let is_plain =
            |id: &ReferenceId| files.iter().any(|it| plan.after.has_plain_text(it, &id.text));
        added.retain(is_plain);
        return project.remember_origins(&project.origins_of_untracked(added)?);
    }
    let with_origin = |id: ReferenceId| {
        let mut renames = plan.renames.iter().filter(|rename| rename.new == id.variable);
        let was_trusted = renames.any(|rename| {
            let trust = known.get(&id.renamed(&rename.old));
            matches!(trust, Some(ReferenceTrust::Own | ReferenceTrust::Allowed))
        });
        (id, if was_trusted { ReferenceTrust::Own } else { ReferenceTrust::Foreign })
    };
    project.remember_origins(&added.into_iter().map(with_origin).collect())
}

/// The references that one of `files`, or the temporary overrides, did not have.
fn added_references(plan: &Plan, files: &BTreeSet<TreePath>) -> BTreeSet<ReferenceId> {
    let mut added = BTreeSet::new();
    for file in files.iter().filter(|file| FileFormat::of(file).defines_variables()) {
        added.extend(&plan.after.reference_ids(file) - &plan.before.reference_ids(file));
    }
    for (key, value) in &plan.after.overrides {
        if let Some(text) = value
            && plan.before.overrides.get(key) != Some(value)
        {
            added.extend(ReferenceId::all_in(key, text, &TreePath::default()));
        }
    }
    added
}

/// A key whose reference gets other text around it. That text decides where the app sends the secret.
fn key_with_new_text_around_reference(plan: &Plan, files: &BTreeSet<TreePath>) -> Option<String> {
    files.iter().filter(|file| FileFormat::of(file).defines_variables()).find_map(|file| {
        let values = |state: &State| -> BTreeSet<(String, Value)> {
            let Ok(document) = state.document(file) else { return BTreeSet::new() };
            let entries = document.all_secret_references().into_iter().map(|(entry, _)| entry);
            entries.map(|entry| (entry.key.clone(), document.unexpanded_value(entry))).collect()
        };
        (&values(&plan.after) - &values(&plan.before)).pop_first().map(|(key, _)| key)
    })
}

/// A key that has a new reference once the variables are expanded, as in `${SCHEME}://PATH`.
fn key_with_built_reference(
    project: &Project,
    selection: &Selection,
    plan: &Plan,
    files: &BTreeSet<TreePath>,
) -> Option<String> {
    affected_directories(selection, files).iter().find_map(|directory| {
        let references = |state: &State| -> BTreeSet<ReferenceId> {
            let scope = project.scope_for_directory(selection, directory, None, state);
            let mut layers = scope.layers(&project.config, state);
            // A changed file may belong to another environment.
            for file in files.iter().filter(|file| file.parent() == *directory) {
                let is_layer = FileFormat::of(file).defines_variables() && !is_template(file);
                if is_layer && !layers.contains(file) {
                    layers.push(file.clone());
                }
            }
            layers.retain(|file| state.document(file).is_ok());
            // With fetching turned off, the app fetches the reference itself.
            let rules = &BTreeMap::new();
            let stack = project.layer_stack(&layers, scope.loader(), state);
            let stack = LayerStack { fetches_references: true, rules, ..stack };
            let resolved = project.resolve_stack(stack).unwrap_or_default();
            let definitions = resolved.by_name.values().flatten();
            definitions.flat_map(Definition::secret_references).map(WrittenReference::id).collect()
        };
        (&references(&plan.after) - &references(&plan.before)).pop_first().map(|id| id.variable)
    })
}

fn affected_directories(selection: &Selection, files: &BTreeSet<TreePath>) -> BTreeSet<TreePath> {
    files.iter().map(TreePath::parent).chain([selection.directory.clone()]).collect()
}

fn refusal(key: &str, place: &str, effect: &str) -> Error {
    let message = format!(
        "{key} in {place} is a reference to a secret manager, and the new value would {effect} it; \
         nothing was changed"
    );
    Error::new(Kind::Refused, message).hint(ReferenceHint::AllowPlainValue)
}

/// Refuses to overwrite a reference with a plain value.
fn check_none_replaced(plan: &Plan, files: &BTreeSet<TreePath>) -> Result<()> {
    for file in files {
        let (Ok(old), Ok(new)) = (plan.before.document(file), plan.after.document(file)) else {
            continue;
        };
        for (entry, _) in old.all_secret_references() {
            let was_effective = old.get(&entry.key).is_some_and(|last| last.line == entry.line);
            if was_effective
                && let Some(replacement) = new.get(&entry.key)
                && !replacement.is_only_reference()
                && new.secret_references(replacement).is_empty()
            {
                return Err(refusal(&entry.key, file.as_str(), "replace"));
            }
        }
    }
    Ok(())
}

/// Refuses a plain value in a layer above a reference. The user's temporary override only gives a
/// note.
fn check_none_hidden(
    project: &Project,
    selection: &Selection,
    plan: &Plan,
    files: &BTreeSet<TreePath>,
) -> Result<()> {
    let mut overrides = plan.before.overrides.values().flatten();
    if plan.before.documents().all(|document| document.all_secret_references().is_empty())
        && !overrides.any(|value| has_secret_reference(value.expose()))
    {
        return Ok(());
    }
    for directory in &affected_directories(selection, files) {
        let resolve = |state| {
            project.resolve(&project.scope_for_directory(selection, directory, None, state), state)
        };
        let (Ok(before), Ok(after)) = (resolve(&plan.before), resolve(&plan.after)) else {
            continue;
        };
        for new in after.effective_definitions().filter(|new| !new.has_reference) {
            let Some(old) = before.get(&new.name).filter(|old| old.has_reference) else { continue };
            let is_temporary = new.source == Source::Temporary;
            // Removing a reference lets the value of a lower layer take effect.
            let is_uncovered = before.by_name[&new.name]
                .iter()
                .any(|it| it.source.file() == new.source.file() && it.value == new.value);
            if is_temporary && project.caller.is_agent() && new.value.is_some() {
                let place = old.source.file().map_or("a temporary override", TreePath::as_str);
                return Err(refusal(&new.name, place, "hide"));
            }
            let Some(file) = old.source.file().filter(|file| new.source.file() != Some(file))
            else {
                continue;
            };
            if is_temporary {
                project.notes.note(ReferenceNote::HiddenByOverride { key: new.name.clone() });
            } else if !is_uncovered {
                return Err(refusal(&new.name, file.as_str(), "hide"));
            }
        }
    }
    Ok(())
}
