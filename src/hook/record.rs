//! What the hooks do around a checkout, a merge or a rebase: they record the config files, and
//! report an ignored file that git has overwritten, the keys that a template has gained, and what
//! a pull has changed.
//!
//! The user ran git, not git env. So nothing here fails, and every other note is dropped.

use std::path::PathBuf;

use super::committed::has_install_record;
use super::location::HookLocation;
use super::names::{POST_CHECKOUT, POST_MERGE, POST_REWRITE};
use crate::diagnostic::{Diagnostics, Hint, Note, Notes, ProjectHint, ProjectNote};
use crate::edit::staged_state_ignoring_errors;
use crate::error::Result;
use crate::format::FileFormat;
use crate::git::Repo;
use crate::project::{Caller, Project, Selection};
use crate::query::{self, Occasion, PullNotice};
use crate::store::State;
use crate::template::{self, MissingKeys};

/// Runs for the git `hook`, which got these `arguments` from git. At the end of a pull that has
/// changed the shared config, returns its notice and the root of the work tree.
pub fn record(
    caller: Caller,
    notes: &Notes,
    hook: &str,
    arguments: &[String],
) -> Option<(PullNotice, PathBuf)> {
    let open = |needs_settings| Project::open(caller.clone(), notes.clone(), needs_settings);
    let (project, has_settings) = match open(true) {
        Ok(project) => (project, true),
        Err(_) => (notes.muted(|| open(false)).ok()?, false),
    };
    let repo = project.repo();
    // Without the settings, the layers are not known, so no key is reported as missing.
    record_and_report(&project, has_settings && has_reached_new_commit(repo, hook, arguments));
    let occasion = match (hook, arguments) {
        (POST_MERGE, [is_squash, ..]) if is_squash == "1" => Occasion::Squash,
        _ if ends_pull(repo, hook, arguments) && may_have_pulled_config(&project) => Occasion::Hook,
        _ => return None,
    };
    let selection = project.select(None).unwrap_or_else(|_| Selection::root());
    Some((query::pull_notice(&project, &selection, occasion)?, repo.root.clone()))
}

/// Whether `hook` is the last hook of a merge or a rebase.
fn ends_pull(repo: &Repo, hook: &str, arguments: &[String]) -> bool {
    match (hook, arguments) {
        // A rebase that has no commit to pick runs no other hook.
        (POST_CHECKOUT, _) => {
            repo.is_picking_commits() && has_reached_new_commit(repo, hook, arguments)
        }
        (POST_MERGE, _) => true,
        (POST_REWRITE, [command, ..]) => command == "rebase",
        _ => false,
    }
}

/// Whether it is worth starting git to find out. An encrypted file that has its old bytes may have
/// been changed and put back.
fn may_have_pulled_config(project: &Project) -> bool {
    let Ok(Some(recorded)) = project.store.recorded_files() else { return true };
    project.store.has_unreported_pull()
        || recorded.files.keys().any(|path| FileFormat::of(path).has_envelope())
}

/// Called from the `pre-commit` hook. Git runs no `post-merge` hook for a merge that has stopped,
/// such as at a conflict, so the commit that ends the merge does that work.
pub fn record_stopped_merge(project: &Project) {
    if project.repo().has_stopped_merge() {
        record_and_report(project, true);
        // HEAD moves after this hook, so the next command reports what the merge has brought.
        if project.store.has_history() {
            _ = project.store.mark_unreported_pull();
        }
    }
}

/// Whether `hook` is the last hook of a git command that has checked out another commit.
fn has_reached_new_commit(repo: &Repo, hook: &str, arguments: &[String]) -> bool {
    match (hook, arguments) {
        // The third argument is 0 for a checkout of single files.
        (POST_CHECKOUT, [old, new, is_commit]) => {
            is_commit == "1" && old != new && !repo.has_commits_to_rebase()
        }
        (POST_MERGE, _) => true,
        // `rebase --apply` cannot be recognised at its checkout, so it has been reported there.
        (POST_REWRITE, [command, ..]) => command == "rebase" && !repo.is_applying_patches(),
        _ => false,
    }
}

fn record_and_report(project: &Project, checks_templates: bool) {
    project.store.keyring.disable_keychain();
    let notes = &project.notes;
    let earlier = notes.take();
    let missing_keys = record_files(project, checks_templates).unwrap_or_default();
    let reported = only_about_overwritten_files(project.repo(), notes.take());
    for Diagnostics { notes: kept_notes, hints } in [earlier, reported] {
        kept_notes.into_iter().for_each(|note| notes.note(note));
        hints.into_iter().for_each(|hint| notes.hint(hint));
    }
    // The user may be in any directory, and `template fill` does not cover the directories beside it.
    let needs_root = missing_keys.iter().any(|keys| !keys.template.parent().as_str().is_empty());
    if let Some(note) = MissingKeys::note(&missing_keys, needs_root) {
        notes.note(note);
    }
}

/// Records the config files. With `checks_templates`, returns the keys that they lack.
fn record_files(project: &Project, checks_templates: bool) -> Result<Vec<MissingKeys>> {
    let has_history = project.store.has_history();
    if !has_history && !checks_templates && !project.repo().is_linked() {
        return Ok(Vec::new());
    }
    let selection = project.select(None).unwrap_or_else(|_| Selection::root());
    let search = project.repo().search_env_files()?;
    let mut on_disk = project.record_found_files(&selection, &search)?;
    if !has_history && should_start_history(project.repo(), &on_disk)? {
        project.start_history();
    }
    if !checks_templates {
        return Ok(Vec::new());
    }
    // The overrides and the stage cannot be read if the identity is in the keychain.
    on_disk.overrides = project.store.overrides().unwrap_or_default();
    let edits = project.store.staged_edits().unwrap_or_default();
    let staged = staged_state_ignoring_errors(project, &on_disk, &edits)?;
    Ok(template::find_missing_keys(project, &selection, &search.files, &on_disk, &staged))
}

/// `hook install` starts the history of one work tree, and the other work trees of that clone start
/// theirs once they have a config file. Committed and shared hooks also run in clones that nobody
/// has set up, such as in CI, and store nothing there.
fn should_start_history(repo: &Repo, on_disk: &State) -> Result<bool> {
    if !repo.is_linked() || on_disk.files.is_empty() {
        return Ok(false);
    }
    Ok(has_install_record(repo) || matches!(HookLocation::find(repo)?, HookLocation::GitDir(_)))
}

/// Git runs a hook in the root, and after `git pull` the hook cannot know the user's directory. So
/// each hint gets an absolute path, which works everywhere.
fn only_about_overwritten_files(repo: &Repo, mut reported: Diagnostics) -> Diagnostics {
    let directory = repo.current_directory.to_path(&repo.root);
    reported
        .notes
        .retain(|note| matches!(note, Note::Project(ProjectNote::OverwrittenByGit { .. })));
    reported.hints.retain_mut(|hint| {
        let Hint::Project(ProjectHint::RestoreOverwrittenFile { file, .. }) = hint else {
            return false;
        };
        *file = directory.join(&file).display().to_string();
        true
    });
    reported
}
