//! What is checked before anything is written: that it can be, and that no secret lands where git
//! could commit it.

use std::cell::LazyCell;
use std::collections::HashSet;

use super::links;
use super::plan::{Options, Plan};
use crate::error::{Error, Kind, Result, shell_word};
use crate::format::{Document, Entry};
use crate::fs::{self, Found, TreePath};
use crate::git::Exposure;
use crate::secret::{Redactor, find_tokens};
use crate::store::Operation;
use crate::value::Content;
use crate::workspace::Workspace;

pub fn check(
    workspace: &Workspace,
    plan: &Plan,
    options: &Options,
    redactor: &Redactor,
) -> Result<()> {
    links::check(workspace, &plan.before, &plan.after)?;
    for path in plan.before.differing_files(&plan.after) {
        let place = path.under(&workspace.repo().root);
        if plan.before.content(&path).is_none()
            && let Found::Other(what) = fs::read_config(&place)?
        {
            return Err(Error::new(
                Kind::Refused,
                format!("{path} is {what}, not a file; nothing was changed"),
            )
            .hint("name another file with -f"));
        }
        fs::check_writable(&place, path.as_str())?;
        if !options.allow_tracked {
            check_secrets(workspace, plan, &path, redactor)?;
        }
    }
    Ok(())
}

/// Why a secret in `path` could be committed, or `None` if it could not. A file that does not
/// exist yet will be ignored when it is made.
pub fn exposure(workspace: &Workspace, path: &TreePath) -> Result<Option<&'static str>> {
    Ok(match workspace.repo().exposure(path)? {
        Exposure::Ignored => None,
        Exposure::Unignored if !path.under(&workspace.repo().root).exists() => None,
        Exposure::Tracked => Some("tracks"),
        Exposure::Unignored | Exposure::Included => Some("does not ignore"),
    })
}

fn check_secrets(
    workspace: &Workspace,
    plan: &Plan,
    path: &TreePath,
    redactor: &Redactor,
) -> Result<()> {
    let Ok(new) = plan.after.document(path) else { return Ok(()) };
    let new_secret = |old: &Document| {
        let entries = old.differing_entries(&new).into_iter().filter_map(|(_, [_, entry])| entry);
        // An item that only moves within its list is not new.
        let known = LazyCell::new(|| {
            old.entries
                .iter()
                .filter(|e| redactor.hides(old, e))
                .map(|e| old.written(e))
                .collect::<HashSet<_>>()
        });
        let is_new = |entry: &&Entry| !new.is_nested() || !known.contains(&new.written(entry));
        // A commit id or a digest is masked to be safe, and belongs in a tracked file all the same.
        let is_identifier = |entry: &Entry| {
            let value = new.written(entry);
            new.is_nested()
                && workspace.classifier.is_identifier(&entry.key, &value)
                && !value.expose().contains("://")
                && find_tokens(value.expose().as_bytes()).is_empty()
        };
        entries
            .filter(|entry| redactor.hides(&new, entry) && !is_identifier(entry))
            .find(is_new)
            .map(|entry| redactor.stored_key(&new, &entry.key))
    };
    let empty = new.with_text("")?;
    let Some(mut key) = new_secret(plan.before.document(path).as_deref().unwrap_or(&empty)) else {
        return Ok(());
    };
    let Some(how) = exposure(workspace, path)? else { return Ok(()) };
    if !matches!(
        plan.operation,
        Operation::Set | Operation::Write | Operation::Apply | Operation::Template
    ) {
        // Going back puts a secret where it was before. That is only wrong if git has begun to
        // track the file, and does not have that secret already.
        if workspace.repo().exposure(path)? != Exposure::Tracked {
            return Ok(());
        }
        let committed = workspace.repo().objects()?.read(&format!("HEAD:{path}"))?;
        let committed =
            committed.and_then(|blob| Document::parse(path, &Content::new(blob.bytes)).ok());
        let Some(uncommitted) = new_secret(&committed.unwrap_or(empty)) else { return Ok(()) };
        key = uncommitted;
    }
    let message = format!("{key} is a secret, and git {how} {path}; nothing was changed");
    Err(Error::new(Kind::Refused, message).hint(format!(
        "put it in an ignored file, or have git ignore {}; `--allow tracked` writes it anyway",
        shell_word(path)
    )))
}

/// Why `plan` would be refused as invalid. Going back to an earlier state never is.
pub fn invalidity(workspace: &Workspace, plan: &Plan, options: &Options) -> Result<Option<String>> {
    let goes_back = matches!(
        plan.operation,
        Operation::Undo | Operation::Restore | Operation::BackupRestore | Operation::Reset
    );
    if goes_back || options.allow_invalid {
        return Ok(None);
    }
    let problems = crate::check::introduced(workspace, &plan.before, &plan.after)?;
    let told: Vec<_> =
        problems.iter().map(|problem| format!("{}{}", problem.place(), problem.message)).collect();
    Ok((!told.is_empty()).then(|| told.join("; ")))
}
