//! Decides whose a reference to a secret manager is, when git env first sees it.
//!
//! The answer is recorded. So a reference that came from git stays foreign when it is copied or
//! restored into a file that git does not track, and the user's own stays theirs once they commit it.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use super::Project;
use crate::config::SETTINGS_FILE;
use crate::error::Result;
use crate::format::FileFormat;
use crate::fs::{TreePath, real_path};
use crate::git::GitExposure;
use crate::store::{ReferenceId, ReferenceTrust, State};
use crate::value::Value;

/// A longer chain of symlinks is not trusted.
const MAX_SYMLINKS: usize = 32;

impl Project {
    /// Records whose the unknown references in `files` are. `state` has the files as they are now.
    pub fn record_reference_origins(
        &self,
        state: &State,
        files: &BTreeSet<TreePath>,
    ) -> Result<()> {
        let (mut foreign, mut untracked) = (BTreeSet::new(), BTreeSet::new());
        for file in files.iter().filter(|file| FileFormat::of(file).defines_variables()) {
            let mut references = state.reference_ids(file);
            if references.is_empty() {
                continue;
            }
            let known = self.store.known_references()?;
            references.retain(|id| known.get(id).is_none());
            if references.is_empty() {
                continue;
            }
            if self.is_shared_through_git(file)? {
                foreign.extend(references);
            } else {
                let is_plain = |id: &ReferenceId| state.has_plain_text(file, &id.text);
                untracked.extend(references.into_iter().filter(is_plain));
            }
        }
        let mut origins = self.origins_of_untracked(&untracked - &foreign)?;
        origins.extend(foreign.into_iter().map(|id| (id, ReferenceTrust::Foreign)));
        self.remember_origins(&origins)
    }

    /// Whose the new `references` in untracked files are. One whose text is also in a tracked file
    /// may be a copy, as after `cp .env.example .env`. The result is empty if git cannot tell.
    pub fn origins_of_untracked(
        &self,
        references: BTreeSet<ReferenceId>,
    ) -> Result<BTreeMap<ReferenceId, ReferenceTrust>> {
        let texts = Vec::from_iter(references.iter().map(|id| &id.text));
        let lines = if texts.is_empty() { None } else { self.repo().tracked_lines_with(&texts)? };
        let Some(lines) = lines else { return Ok(BTreeMap::new()) };
        let with_origin = |id: ReferenceId| {
            let is_tracked = has_whole_reference(&lines, &id.text);
            (id, if is_tracked { ReferenceTrust::Foreign } else { ReferenceTrust::Own })
        };
        Ok(references.into_iter().map(with_origin).collect())
    }

    /// Records the `origins` of the references that are still unknown.
    pub fn remember_origins(&self, origins: &BTreeMap<ReferenceId, ReferenceTrust>) -> Result<()> {
        if origins.is_empty() || !self.store.may_record() || !self.store.can_keep_state() {
            return Ok(());
        }
        self.store.update_known_references(|known| {
            origins.iter().for_each(|(id, trust)| known.set_if_unknown(id, *trust));
        })
    }

    /// Whether the content of `file` may have come with a clone, or was chosen by one.
    pub(super) fn is_shared_through_git(&self, file: &TreePath) -> Result<bool> {
        if file.as_str() == SETTINGS_FILE || FileFormat::of(file).has_envelope() {
            return Ok(true);
        }
        let repo = self.repo();
        let is_tracked = |path: &Path| match path.strip_prefix(&repo.root) {
            Ok(relative) => repo.tracks_link(relative),
            Err(_) => Ok(false),
        };
        let mut path = file.to_path(&repo.root);
        for _ in 0..MAX_SYMLINKS {
            let Some((link, followed)) = follow_first_symlink(&path) else {
                let path = real_path(&path);
                if path.starts_with(&repo.root) {
                    return is_tracked(&path);
                }
                // The user's own symlink may lead into another clone.
                return Ok(repo.exposure(file)? == GitExposure::Tracked);
            };
            if is_tracked(&link)? {
                return Ok(true);
            }
            path = followed;
        }
        Ok(true)
    }
}

/// The first symlink on the way to `path`, and `path` with that symlink replaced by its target.
fn follow_first_symlink(path: &Path) -> Option<(PathBuf, PathBuf)> {
    let link = path.ancestors().filter(|ancestor| ancestor.is_symlink()).last()?;
    let directory = real_path(link.parent()?);
    let mut followed = directory.join(link.read_link().ok()?);
    followed.extend(path.strip_prefix(link).ok()?);
    Some((directory.join(link.file_name()?), followed))
}

/// Whether `lines` have `reference`, and not only a longer one that starts with it.
fn has_whole_reference(lines: &Value, reference: &Value) -> bool {
    let (lines, reference) = (lines.expose(), reference.expose());
    let continues = |c: char| c.is_ascii_alphanumeric() || "-_/".contains(c);
    lines
        .match_indices(reference)
        .any(|(at, _)| !lines[at + reference.len()..].starts_with(continues))
}
