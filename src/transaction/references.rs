//! What a plan may do to references to secret managers, and whose its new references are.

use std::collections::BTreeSet;

use super::plan::{Options, Plan};
use crate::diagnostic::{ReferenceHint, ReferenceNote, TransactionHint};
use crate::error::{Error, Kind, Result};
use crate::format::{FileFormat, find_secret_references};
use crate::fs::TreePath;
use crate::project::{Project, Selection};
use crate::resolve::Source;
use crate::store::{Operation, ReferenceTrust, State};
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
    if is_agents_edit
        && plan.operation != Operation::Sync
        && let Some((key, _)) = added.first()
    {
        let message = format!("{key} would read from a secret manager; nothing was changed");
        return Err(Error::new(Kind::Refused, message).hint(TransactionHint::AskTheUser));
    }
    if (matches!(plan.operation, Operation::Set | Operation::Import) || is_agents_edit)
        && !options.allow_plain
    {
        check_none_replaced(plan, &files)?;
        check_none_hidden(project, selection, plan, &files)?;
    }
    if options.dry_run || added.is_empty() {
        return Ok(());
    }
    project.record_reference_origins(&plan.before, &files)?;
    project.store.update_known_references(|known| {
        for (key, text) in &added {
            let was_own = |old: &str| known.get(old, text).is_some_and(|trust| trust.is_own);
            let is_own = plan.operation == Operation::Write
                || plan.renames.iter().any(|rename| rename.new == *key && was_own(&rename.old));
            known.get_or_insert(key, text, ReferenceTrust { is_own, is_allowed: false });
        }
    })
}

/// The names and the references that one of `files`, or the temporary overrides, did not have.
fn added_references(plan: &Plan, files: &BTreeSet<TreePath>) -> BTreeSet<(String, Value)> {
    let mut added = BTreeSet::new();
    for file in files.iter().filter(|file| FileFormat::of(file).defines_variables()) {
        let references = |state: &State| {
            state.document(file).map(|it| it.secret_references_by_key()).unwrap_or_default()
        };
        added.extend(&references(&plan.after) - &references(&plan.before));
    }
    for (key, value) in &plan.after.overrides {
        if let Some(text) = value
            && plan.before.overrides.get(key) != Some(value)
        {
            let references = find_secret_references(text.expose());
            added.extend(references.iter().map(|found| (key.clone(), Value::new(found.text))));
        }
    }
    added
}

fn refusal(key: &str, file: &TreePath, effect: &str) -> Error {
    let message = format!(
        "{key} in {file} is a reference to a secret manager, and the new value would {effect} it; \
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
                return Err(refusal(&entry.key, file, "replace"));
            }
        }
    }
    Ok(())
}

/// Refuses a plain value in a layer above a reference. A temporary override only gives a note.
fn check_none_hidden(
    project: &Project,
    selection: &Selection,
    plan: &Plan,
    files: &BTreeSet<TreePath>,
) -> Result<()> {
    if plan.before.documents().all(|document| document.all_secret_references().is_empty()) {
        return Ok(());
    }
    let mut directories: BTreeSet<_> = files.iter().map(TreePath::parent).collect();
    directories.insert(selection.directory.clone());
    for directory in &directories {
        let resolve = |state| {
            project.resolve(&project.scope_for_directory(selection, directory, None, state), state)
        };
        let (Ok(before), Ok(after)) = (resolve(&plan.before), resolve(&plan.after)) else {
            continue;
        };
        for new in after.effective_definitions().filter(|new| !new.has_reference) {
            let Some(old) = before.get(&new.name).filter(|old| old.has_reference) else { continue };
            let Some(file) = old.source.file().filter(|file| new.source.file() != Some(file))
            else {
                continue;
            };
            if new.source != Source::Temporary {
                return Err(refusal(&new.name, file, "hide"));
            }
            project.notes.note(ReferenceNote::HiddenByOverride { key: new.name.clone() });
        }
    }
    Ok(())
}
