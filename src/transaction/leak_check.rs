//! Keeps new plain-text secrets out of files that git could commit.

use std::cell::LazyCell;
use std::collections::HashSet;

use super::plan::Plan;
use crate::check::is_for_one_machine;
use crate::diagnostic::TransactionHint;
use crate::error::{Error, Kind, Result};
use crate::format::{Document, Entry, FileFormat, line_number, without_word};
use crate::fs::TreePath;
use crate::git::GitExposure;
use crate::project::Project;
use crate::resolve::is_layer_name;
use crate::secret::{Redactor, find_tokens};
use crate::store::{Rename, State};
use crate::value::Content;

/// Returns why a secret should go to another file instead of `path`: git "tracks" the file, or
/// "does not ignore" it. Returns `None` if the secret can stay in `path`.
///
/// A file that another tool has encrypted also gives `None`. The write to that file is then
/// refused, which is safer than writing the secret in plain text to a file next to it.
pub fn reason_to_redirect_secret(
    project: &Project,
    state: &State,
    path: &TreePath,
) -> Result<Option<&'static str>> {
    let Some(risk) = commit_risk(project, state, path)? else { return Ok(None) };
    let mut on_disk = State::default();
    project.load_files(&mut on_disk, [path]);
    if on_disk.encrypted_by(path).is_some() {
        return Ok(None);
    }
    Ok(Some(risk))
}

/// Returns why git could commit plain text in `path`, as the verb in "git ... the file". Returns
/// `None` if there is no risk.
fn commit_risk(project: &Project, state: &State, path: &TreePath) -> Result<Option<&'static str>> {
    if FileFormat::of(path).is_meant_to_be_committed() {
        return Ok(None);
    }
    Ok(match project.exposure(state, path)? {
        GitExposure::Ignored => None,
        // The executor makes git ignore a file before it creates the file.
        GitExposure::Unignored if !path.to_path(&project.repo().root).exists() => None,
        _ if project.repo().is_unlocked_git_crypt(path)? => None,
        GitExposure::Tracked => Some("tracks"),
        GitExposure::Unignored | GitExposure::CannotBeExcluded => Some("does not ignore"),
    })
}

/// Refuses a plan that adds a secret to `path`, if git could commit that file.
pub fn check_file(
    project: &Project,
    plan: &Plan,
    path: &TreePath,
    redactor: &Redactor,
) -> Result<()> {
    let Ok(new) = plan.after.document(path) else { return Ok(()) };
    let renames = &[&plan.renames[..], &plan.undone_renames].concat();
    let finder = SecretFinder { project, redactor, new: &new, renames };
    let empty = new.with_text("")?;
    let old = plan.before.document(path);
    let Some(mut location) = finder.added_since(old.as_deref().unwrap_or(&empty)) else {
        return Ok(());
    };
    let Some(risk) = commit_risk(project, &plan.before, path)? else { return Ok(()) };

    if plan.operation.restores_earlier_state() {
        // An undo or a restore puts a secret where it was before. That is only a leak if git has
        // started to track the file, and the last commit does not contain the secret already.
        if project.repo().exposure(path)? != GitExposure::Tracked {
            return Ok(());
        }
        let committed = committed_document(project, path)?.unwrap_or(empty);
        let Some(uncommitted) = finder.added_since(&committed) else { return Ok(()) };
        location = uncommitted;
    }
    let message = format!("{location} is a secret, and git {risk} {path}; nothing was changed");
    let file = path.to_string();
    let has_defaults = is_layer_name(path)
        && !is_for_one_machine(path)
        && project.exposure(&plan.before, path)? == GitExposure::Tracked;
    let hint = if has_defaults {
        TransactionHint::UseLocalFile { file }
    } else {
        TransactionHint::UseIgnoredFile { file }
    };
    Err(Error::new(Kind::Refused, message).hint(hint))
}

/// Returns the file as it is in `HEAD`, or `None` if it is missing there or cannot be parsed.
fn committed_document(project: &Project, path: &TreePath) -> Result<Option<Document>> {
    let blob = project.repo().object_reader()?.read(&format!("HEAD:{path}"))?;
    Ok(blob.and_then(|blob| Document::parse(path, &Content::new(blob.bytes)).ok()))
}

/// Searches the `new` version of a file for a secret that an older version does not have.
/// Each search returns the key or the line number of the secret, and never its value.
struct SecretFinder<'a> {
    project: &'a Project,
    redactor: &'a Redactor,
    new: &'a Document,
    renames: &'a [Rename],
}

impl SecretFinder<'_> {
    fn added_since(&self, old: &Document) -> Option<String> {
        self.in_effective_entries(old)
            .or_else(|| self.in_shadowed_entries(old))
            .or_else(|| self.in_comments_and_unparsed_lines(old))
    }

    fn without_renamed_names(&self, text: &str) -> String {
        let names = self.renames.iter().flat_map(|rename| [&rename.old, &rename.new]);
        names.fold(text.to_owned(), |text, name| without_word(&text, name))
    }

    /// The value of `entry`, in a form that the plan's renames do not change.
    fn comparable_value(&self, document: &Document, entry: &Entry) -> String {
        let value = document.unexpanded_value(entry);
        match entry.template.as_literal() {
            Some(_) => value.expose().to_owned(),
            None => self.without_renamed_names(value.expose()),
        }
    }

    fn is_plain_text_secret(&self, entry: &Entry) -> bool {
        self.new.read_error_for(entry).is_none()
            && self.redactor.masks_entry(self.new, entry)
            && !self.is_identifier(entry)
    }

    /// A commit id or a digest is redacted as a precaution, but it belongs in a tracked file.
    fn is_identifier(&self, entry: &Entry) -> bool {
        let value = self.new.unexpanded_value(entry);
        self.new.format().is_standalone_config()
            && self.project.classifier.is_identifier(&entry.key, &value)
            && !value.expose().contains("://")
            && find_tokens(value.expose().as_bytes()).is_empty()
            && !self.project.store.is_pending_secret(value.expose())
    }

    /// Searches the entries that decide the values of their keys.
    fn in_effective_entries(&self, old: &Document) -> Option<String> {
        let new = self.new;
        let old_secrets = LazyCell::new(|| {
            let secrets = old.entries.iter().filter(|entry| self.redactor.masks_entry(old, entry));
            secrets.map(|entry| old.unexpanded_value(entry)).collect::<HashSet<_>>()
        });
        // An item that only moves within its list has a new key, but is not a new secret.
        let is_new = |entry: &Entry| {
            new.format().defines_variables() || !old_secrets.contains(&new.unexpanded_value(entry))
        };
        // Neither is a value whose key was renamed, or that refers to a renamed variable.
        let comparable = |document: &Document, entry: &Entry| {
            (self.without_renamed_names(&entry.key), self.comparable_value(document, entry))
        };
        let differing = old.differing_entries(new);
        let replaced = LazyCell::new(|| {
            let entries = differing.iter().filter_map(|(_, [entry, _])| *entry);
            entries.map(|entry| comparable(old, entry)).collect::<HashSet<_>>()
        });
        let entry = differing.iter().filter_map(|(_, [_, entry])| *entry).find(|entry| {
            self.is_plain_text_secret(entry)
                && is_new(entry)
                && (self.renames.is_empty() || !replaced.contains(&comparable(new, entry)))
        })?;
        Some(self.redactor.stored_key(new, &entry.key))
    }

    /// Searches the entries that a later entry with the same key overrides.
    fn in_shadowed_entries(&self, old: &Document) -> Option<String> {
        let new = self.new;
        let old_values = LazyCell::new(|| {
            let entries = old.entries.iter().chain(&old.shadowed);
            entries.map(|entry| self.comparable_value(old, entry)).collect::<HashSet<_>>()
        });
        // A dotenv file keeps its duplicate keys in `entries`, and not in `shadowed`.
        let mut edited: &[Entry] = &[];
        if new.format().lists_duplicate_keys() {
            [_, edited] = old.trim_common_entries(new);
        }
        let entry = edited.iter().chain(&new.shadowed).find(|entry| {
            self.is_plain_text_secret(entry)
                && !old_values.contains(&self.comparable_value(new, entry))
        })?;
        Some(self.redactor.stored_key(new, &entry.key))
    }

    fn in_comments_and_unparsed_lines(&self, old: &Document) -> Option<String> {
        let new_text = self.new.text.expose();
        let old_text = old.text.expose();
        let old_comments: HashSet<_> =
            old.comments.iter().map(|span| &old_text[span.clone()]).collect();
        let unparsed_lines = self.new.unparsed_lines.iter().map(|(_, span)| span);

        // Each distinct secret is searched for in the old text only once.
        let mut searched = HashSet::new();
        for span in self.new.comments.iter().chain(unparsed_lines) {
            let text = &new_text[span.clone()];
            if old_comments.contains(text) {
                continue;
            }
            for range in self.redactor.certain_secret_ranges(text) {
                let offset = span.start + range.start;
                let secret = &text[range];
                if searched.insert(secret) && !old_text.contains(secret) {
                    return Some(format!("a part of line {}", line_number(new_text, offset)));
                }
            }
        }
        None
    }
}
