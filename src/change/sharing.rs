//! What any change does besides, where it touches an encrypted file.

use std::collections::BTreeSet;

use super::plan::Plan;
use crate::error::Result;
use crate::fs::TreePath;
use crate::git::Exposure;
use crate::store::{Standing, State};
use crate::workspace::Workspace;

/// For a restore. Where the readers or the key of `path` have changed since, only its values go back:
/// the old bytes would drop a reader who keeps the key, or bring back a key that is retired.
pub(super) fn keep_access(
    workspace: &Workspace,
    before: &State,
    after: &mut State,
    path: &TreePath,
) -> Result<()> {
    let (Ok(Some(now)), Ok(Some(then))) = (before.vault(path), after.vault(path)) else {
        return Ok(());
    };
    let (Ok(_), Ok(values)) = (before.opened(path), after.opened(path)) else { return Ok(()) };
    if now.heading() != then.heading() {
        after.take_from(before, path);
        after.put_document(
            values.with_text(&values.text.expose().replacen(&then.heading(), "", 1))?.into(),
        )?;
        workspace
            .notes
            .note(format!("{path} keeps its present readers and key, and only its values go back"));
    }
    Ok(())
}

/// Before a change makes an encrypted file. Its key must be trusted from the moment that the file exists,
/// since a service that restarts may read it.
pub(super) fn remember_new_keys(
    workspace: &Workspace,
    plan: &Plan,
    paths: &BTreeSet<TreePath>,
) -> Result<()> {
    if plan.operation.goes_back() {
        return Ok(());
    }
    for path in paths.iter().filter(|path| matches!(plan.before.vault(path), Ok(None))) {
        if let Some(vault) = plan.after.vault(path)? {
            workspace.store.note_made_here(vault.key()?)?;
        }
    }
    Ok(())
}

/// After a change to `path`, if that is encrypted: its key is the user's own doing, and git must see it.
pub(super) fn settle(workspace: &Workspace, plan: &Plan, path: &TreePath) -> Result<()> {
    if plan.operation.goes_back() {
        return Ok(());
    }
    let Some(vault) = plan.after.vault(path)? else { return Ok(()) };
    if workspace.store.standing(path, vault.key()?)? != Standing::Current {
        workspace.store.trust_key(path, vault.key()?)?;
    }
    if workspace.repo().exposure(path)? != Exposure::Ignored {
        return Ok(());
    }
    // The rules of its own folder outrank all others.
    let rules = path.folder().join(".gitignore").unwrap_or_default();
    let bytes = workspace.store.read_file(&rules)?.unwrap_or_default().expose().to_vec();
    let rule = format!("!{}", path.name());
    if String::from_utf8_lossy(&bytes).lines().last() != Some(&rule) {
        workspace.write_aside(&rules, &crate::git::with_rules(bytes, &[&rule]), 0o644)?;
    }
    workspace.notes.note(match workspace.repo().would_ignore(path)? {
        true => format!("git ignores the folder of {path}; `git add -f` adds it all the same"),
        false => format!("a rule hid {path} from git, so {rules} now has `{rule}`"),
    });
    Ok(())
}
