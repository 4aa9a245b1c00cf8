//! What is checked before anything is written: that it can be, and that no secret lands where git
//! could commit it.

use std::cell::LazyCell;
use std::collections::HashSet;

use super::plan::{Options, Plan};
use super::{agent, compare, links, touched};
use crate::error::{Error, Kind, Result};
use crate::format::{Document, Entry, is_encrypted, line_number};
use crate::fs::{self, Found, TreePath};
use crate::git::Exposure;
use crate::secret::{Redactor, find_tokens};
use crate::shell::shell_word;
use crate::store::{Standing, State};
use crate::value::Content;
use crate::workspace::Workspace;

pub fn check(
    workspace: &Workspace,
    plan: &Plan,
    options: &Options,
    redactor: &Redactor,
) -> Result<()> {
    // A symlink that is removed is no longer a name of its target.
    let (mut before, mut after) = (plan.before.clone(), plan.after.clone());
    for state in [&mut before, &mut after] {
        state.files.retain(|path, _| !plan.links.contains_key(path));
    }
    links::check(workspace, &before, &after)?;
    workspace.caller.is_agent().then(|| agent::check(workspace, plan, redactor)).transpose()?;
    let paths = plan.before.differing_files(&plan.after);
    if !options.allow_read_only && !workspace.read_only_among(&paths).is_empty() {
        let changes = touched(&compare(&plan.before, &plan.after, redactor));
        workspace.check_read_only(plan.operation, changes, options.is_meant())?;
    }
    for path in paths {
        let place = workspace.store.locate(&path)?;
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
        if is_encrypted(&path) {
            check_key(workspace, plan, &path)?;
        } else if !options.allow_tracked && !plan.links.contains_key(&path) {
            check_secrets(workspace, plan, &path, redactor)?;
        }
    }
    Ok(())
}

/// Nothing new is encrypted with a key that somebody who was removed still has.
fn check_key(workspace: &Workspace, plan: &Plan, path: &TreePath) -> Result<()> {
    if plan.operation.goes_back() {
        return Ok(());
    }
    let Some(vault) = plan.after.vault(path)? else { return Ok(()) };
    if workspace.store.standing(path, vault.key()?)? != Standing::Retired {
        return Ok(());
    }
    let message =
        format!("{path} has a key that was retired when somebody was removed; nothing was changed");
    Err(Error::new(Kind::Refused, message)
        .hint("merge the commit that removed them, or let them read on with `git env key trust`"))
}

/// Why a secret should go to another file than `path`, or `None` if it need not.
///
/// A file that another tool has encrypted gives `None`. The write to it is then refused, and the
/// secret does not land in plain text beside it.
pub fn exposure(workspace: &Workspace, path: &TreePath) -> Result<Option<&'static str>> {
    let Some(how) = commit_risk(workspace, path)? else { return Ok(None) };
    let mut state = State::default();
    workspace.read_into(&mut state, [path]);
    Ok(state.encrypted_by(path).is_none().then_some(how))
}

/// Why plain text in `path` could be committed, or `None` if it could not. A file that does not
/// exist yet will be ignored when it is made.
fn commit_risk(workspace: &Workspace, path: &TreePath) -> Result<Option<&'static str>> {
    if is_encrypted(path) {
        return Ok(None);
    }
    Ok(match workspace.exposure(path)? {
        Exposure::Ignored => None,
        Exposure::Unignored if !path.under(&workspace.repo().root).exists() => None,
        _ if workspace.repo().is_unlocked_git_crypt(path)? => None,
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
        let is_secret = |entry: &Entry| {
            new.lock_of(entry).is_none() && redactor.hides(&new, entry) && !is_identifier(entry)
        };
        entries
            .filter(|entry| is_secret(entry))
            .find(is_new)
            .map(|entry| redactor.stored_key(&new, &entry.key))
            .or_else(|| new_secret_aside(redactor, [old, &new], is_secret))
    };
    let empty = new.with_text("")?;
    let Some(mut key) = new_secret(plan.before.document(path).as_deref().unwrap_or(&empty)) else {
        return Ok(());
    };
    let Some(how) = commit_risk(workspace, path)? else { return Ok(()) };
    if plan.operation.goes_back() {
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

/// Names a secret that comes into a file outside the values that count: in an assignment that a later
/// one hides, or in a comment.
fn new_secret_aside(
    redactor: &Redactor,
    [old, new]: [&Document; 2],
    is_secret: impl Fn(&Entry) -> bool,
) -> Option<String> {
    let had = LazyCell::new(|| {
        old.entries
            .iter()
            .chain(&old.shadowed)
            .map(|entry| old.written(entry))
            .collect::<HashSet<_>>()
    });
    let is_new = |entry: &&Entry| is_secret(entry) && !had.contains(&new.written(entry));
    // A dotenv file has its duplicates among the entries.
    let edited = if new.is_nested() { &[] } else { old.unlike(new)[1] };
    if let Some(entry) = edited.iter().chain(&new.shadowed).find(is_new) {
        return Some(redactor.stored_key(new, &entry.key));
    }
    let spans = new.comments.iter().chain(new.strays.iter().map(|(_, span)| span));
    let (text, before) = (new.text.expose(), old.text.expose());
    let unchanged: HashSet<_> = old.comments.iter().map(|span| &before[span.clone()]).collect();
    let spans = spans.filter(|span| !unchanged.contains(&text[(*span).clone()]));
    let mut found = spans.flat_map(|span| {
        let aside = &text[span.clone()];
        redactor.recognised(aside).map(move |at| (span.start + at.start, &aside[at]))
    });
    let mut kept = HashSet::new();
    let (at, _) = found.find(|(_, secret)| kept.insert(*secret) && !before.contains(secret))?;
    Some(format!("a part of line {}", line_number(text, at)))
}

/// Why `plan` would be refused as invalid. Going back to an earlier state never is.
pub fn invalidity(workspace: &Workspace, plan: &Plan, options: &Options) -> Result<Option<String>> {
    if plan.operation.goes_back() || options.allow_invalid {
        return Ok(None);
    }
    let problems = crate::check::introduced(workspace, &plan.before, &plan.after)?;
    let told: Vec<_> =
        problems.iter().map(|problem| format!("{}{}", problem.place(), problem.message)).collect();
    Ok((!told.is_empty()).then(|| told.join("; ")))
}
