//! Decides whether a reference to a secret manager may be fetched. A clone must not read the user's
//! vault, so only a reference that the user wrote or allowed is fetched.
//!
//! The first sight of a reference decides whose it is. So a reference that came from git stays
//! foreign when it is copied or restored into a file that git does not track.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use schemars::JsonSchema;
use serde::Serialize;

use super::Project;
use crate::config::SETTINGS_FILE;
use crate::diagnostic::ReferenceHint;
use crate::error::{Error, Kind, Result};
use crate::format::{EditOp, FileFormat, find_secret_references};
use crate::fs::{TreePath, real_path};
use crate::git::GitExposure;
use crate::source::WrittenReference;
use crate::store::{KnownReferences, ReferenceTrust, State};
use crate::value::Value;

/// A longer chain of symlinks is not trusted.
const MAX_SYMLINKS: usize = 32;

/// Why a reference is fetched only after the user has allowed it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ConsentReason {
    /// Its file is shared through git.
    Tracked,
    /// No file spells it out. Any of its parts may have come from a tracked file.
    Built,
    /// It was copied from elsewhere, or the user has denied it.
    Unconfirmed,
}

/// Judges the references of one state. It asks git about each file only once.
pub struct ConsentCheck<'a> {
    project: &'a Project,
    state: &'a State,
    known: KnownReferences,
    /// The results of `references_if_own`.
    own_files: BTreeMap<TreePath, Option<BTreeSet<(String, Value)>>>,
}

impl ConsentCheck<'_> {
    /// `None` if `written` may be fetched.
    pub fn reason(&mut self, written: &WrittenReference) -> Result<Option<ConsentReason>> {
        let WrittenReference { reference, variable, file } = written;
        let trust = self.known.get(variable, &reference.text);
        if trust.is_some_and(|trust| trust.is_allowed) {
            return Ok(None);
        }
        // Without a file, it is a temporary override or a value of the shell. Another program may
        // have loaded the shell's value from a tracked file.
        let Some(file) = file else {
            return Ok((trust != Some(ReferenceTrust::OWN)).then_some(ConsentReason::Unconfirmed));
        };
        if !self.own_files.contains_key(file) {
            self.own_files.insert(file.clone(), self.references_if_own(file)?);
        }
        let Some(spelled_out) = &self.own_files[file] else {
            return Ok(Some(ConsentReason::Tracked));
        };
        if !spelled_out.contains(&(variable.clone(), reference.text.clone())) {
            return Ok(Some(ConsentReason::Built));
        }
        Ok((trust == Some(ReferenceTrust::FOREIGN)).then_some(ConsentReason::Unconfirmed))
    }

    /// The names and references that `file` spells out. `None` if it is shared through git.
    fn references_if_own(&self, file: &TreePath) -> Result<Option<BTreeSet<(String, Value)>>> {
        if self.project.is_shared_through_git(file)? {
            return Ok(None);
        }
        Ok(Some(self.state.document(file)?.secret_references_by_key()))
    }
}

impl ConsentReason {
    /// The error for a reference in `file` that is not fetched for this reason.
    pub(super) fn to_error(self, file: Option<&TreePath>) -> Error {
        let cause = match (self, file) {
            (Self::Tracked, Some(file)) => format!("{file} is shared through git, and "),
            (Self::Built, _) => "its reference is built from other values, and ".to_owned(),
            _ => String::new(),
        };
        Error::new(Kind::NoAccess, format!("{cause}you have not allowed this reference"))
            .hint(ReferenceHint::Allow)
    }
}

impl Project {
    pub fn consent_check<'a>(&'a self, state: &'a State) -> Result<ConsentCheck<'a>> {
        let known = self.store.known_references()?;
        Ok(ConsentCheck { project: self, state, known, own_files: BTreeMap::new() })
    }

    pub fn allow_references<'a>(
        &self,
        references: impl IntoIterator<Item = &'a WrittenReference>,
    ) -> Result<()> {
        self.store.update_known_references(|known| {
            for WrittenReference { reference, variable, .. } in references {
                known
                    .get_or_insert(variable, &reference.text, ReferenceTrust::FOREIGN)
                    .is_allowed = true;
            }
        })
    }

    /// Allows the references that the user typed in `assignments`. An agent cannot allow any.
    pub fn allow_typed_references(&self, assignments: &[(String, EditOp)]) -> Result<()> {
        let mut typed = Vec::new();
        for (key, text) in assignments.iter().filter_map(|(key, op)| Some((key, op.text()?))) {
            let references = find_secret_references(text.expose());
            typed.extend(references.iter().map(|found| (key, Value::new(found.text))));
        }
        if typed.is_empty() || self.caller.is_agent() {
            return Ok(());
        }
        let trust = ReferenceTrust { is_own: true, is_allowed: true };
        self.store.update_known_references(|known| {
            for (key, text) in &typed {
                *known.get_or_insert(key, text, trust) = trust;
            }
        })
    }

    /// Records whose the unknown references in `files` are. `state` has the files as they are now.
    pub fn record_reference_origins(
        &self,
        state: &State,
        files: &BTreeSet<TreePath>,
    ) -> Result<()> {
        let mut seen = Vec::new();
        for file in files.iter().filter(|file| FileFormat::of(file).defines_variables()) {
            let Ok(document) = state.document(file) else { continue };
            let references = document.all_secret_references();
            if references.is_empty() {
                continue;
            }
            let trust =
                ReferenceTrust { is_own: !self.is_shared_through_git(file)?, is_allowed: false };
            seen.extend(references.into_iter().map(|(it, text)| (it.key.clone(), text, trust)));
        }
        if seen.is_empty() {
            return Ok(());
        }
        self.store.update_known_references(|known| {
            for (key, text, trust) in &seen {
                known.get_or_insert(key, text, *trust);
            }
        })
    }

    /// Whether the content of `file` may have come with a clone, or was chosen by one.
    fn is_shared_through_git(&self, file: &TreePath) -> Result<bool> {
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
