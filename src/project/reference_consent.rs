//! Decides whether a reference to a secret manager may be fetched. A clone must not read the user's
//! vault, so only a reference that the user wrote or allowed is fetched.

use std::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use serde::Serialize;

use super::Project;
use crate::config::matches_pattern;
use crate::diagnostic::{ContainerHint, ReferenceHint};
use crate::error::{Error, Kind, Result};
use crate::format::{FileVariable, find_secret_references};
use crate::fs::{TreePath, is_named_pipe};
use crate::source::WrittenReference;
use crate::store::{ReferenceId, ReferenceTrust, State};

/// Why a reference is fetched only after the user has allowed it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ConsentReason {
    /// Its file is shared through git.
    Tracked,
    /// No file spells it out. Any of its parts may have come from a tracked file.
    Built,
    /// Its file has it encrypted or encoded, so a search cannot tell whether it came from git.
    Encoded,
    /// It may have been copied from elsewhere, or the user has denied it.
    Unconfirmed,
    /// There is no git to say who wrote it.
    WithoutGit,
}

/// What a file means for the references in it.
enum Place {
    Tracked,
    Pipe,
    /// With the references that the file spells out.
    Untracked(BTreeSet<ReferenceId>),
}

impl ConsentReason {
    /// The error for a reference in `file` that is not fetched for this reason.
    pub(super) fn to_error(self, file: Option<&TreePath>) -> Error {
        if self == Self::WithoutGit {
            let cause = "without git, no reference is fetched unless you allow it";
            return Error::new(Kind::NoAccess, cause).hint(ContainerHint::AllowReferences);
        }
        let cause = match (self, file) {
            (Self::Tracked, Some(file)) => format!("{file} is shared through git, and "),
            (Self::Built, _) => "its reference is built from other values, and ".to_owned(),
            (Self::Encoded, Some(file)) => format!("{file} has it encrypted or encoded, and "),
            _ => String::new(),
        };
        Error::new(Kind::NoAccess, format!("{cause}you have not allowed this reference"))
            .hint(ReferenceHint::Allow)
    }

    /// The error for a command that stops at this reference.
    pub(super) fn refusal_of(self, written: &WrittenReference) -> Error {
        self.to_error(written.file.as_ref()).for_fetched_variable(&written.variable)
    }
}

impl Project {
    /// Fails if one of the `references`, which are written in `state`, may not be fetched.
    pub fn require_consent(
        &self,
        state: &State,
        references: &BTreeSet<WrittenReference>,
    ) -> Result<()> {
        if references.is_empty() {
            return Ok(());
        }
        let refused = self.consent_reasons(state, references)?.pop_first();
        refused.map_or(Ok(()), |(written, reason)| Err(reason.refusal_of(&written)))
    }

    /// Those of `references` that may not be fetched. Records whose the unknown ones are.
    pub fn consent_reasons<'a>(
        &self,
        state: &State,
        references: impl IntoIterator<Item = &'a WrittenReference>,
    ) -> Result<BTreeMap<WrittenReference, ConsentReason>> {
        let known = self.store.known_references()?;
        let mut places = BTreeMap::new();
        let mut reasons = BTreeMap::new();
        let mut origins = BTreeMap::new();
        // The unknown references in untracked files. One search decides about all of them.
        let mut undecided = Vec::new();
        for written in references {
            let id = written.id();
            let trust = known.get(&id);
            if trust == Some(ReferenceTrust::Allowed) {
                continue;
            }
            if trust != Some(ReferenceTrust::Denied) && self.is_allowed_by_variable(written) {
                continue;
            }
            let is_own = trust == Some(ReferenceTrust::Own);
            // Without a file, it is a temporary override or a value of the shell. Another program
            // may have loaded the shell's value from a tracked file.
            let Some(file) = &written.file else {
                let reason = if self.repo().lacks_git() {
                    ConsentReason::WithoutGit
                } else {
                    ConsentReason::Unconfirmed
                };
                reasons.extend((!is_own).then(|| (written.clone(), reason)));
                continue;
            };
            // The user wrote it into this very file, so git need not be asked about the file again.
            if is_own && known.get(&id.in_file(file)) == Some(ReferenceTrust::Own) {
                continue;
            }
            if self.repo().lacks_git() {
                reasons.insert(written.clone(), ConsentReason::WithoutGit);
                continue;
            }
            if !places.contains_key(file) {
                places.insert(file, self.place(state, file)?);
            }
            let reason = match &places[file] {
                Place::Tracked => {
                    if trust.is_none() {
                        origins.insert(id, ReferenceTrust::Foreign);
                    }
                    ConsentReason::Tracked
                }
                Place::Pipe if self.is_built_in_pipe(file, &id) => ConsentReason::Built,
                Place::Pipe if trust == Some(ReferenceTrust::Denied) => ConsentReason::Unconfirmed,
                Place::Pipe => {
                    // With this record, `reference deny` covers it without reading the pipe.
                    if trust.is_none() {
                        origins.entry(id).or_insert(ReferenceTrust::Own);
                    }
                    continue;
                }
                Place::Untracked(spelled_out)
                    if !spelled_out.contains(&id) && state.encrypted_by(file).is_none() =>
                {
                    ConsentReason::Built
                }
                Place::Untracked(_) if is_own => {
                    origins.insert(id.in_file(file), ReferenceTrust::Own);
                    continue;
                }
                Place::Untracked(_) if trust.is_some() => ConsentReason::Unconfirmed,
                Place::Untracked(_) if !state.has_plain_text(file, &id.text) => {
                    ConsentReason::Encoded
                }
                Place::Untracked(_) => {
                    undecided.push((written, id));
                    continue;
                }
            };
            reasons.insert(written.clone(), reason);
        }
        let ids = undecided.iter().map(|(_, id)| id).filter(|id| !origins.contains_key(id));
        let searched = self.origins_of_untracked(ids.cloned().collect())?;
        origins.extend(searched);
        for (written, id) in undecided {
            if origins.get(&id) == Some(&ReferenceTrust::Own) {
                origins.extend(written.file.iter().map(|it| (id.in_file(it), ReferenceTrust::Own)));
            } else {
                reasons.insert(written.clone(), ConsentReason::Unconfirmed);
            }
        }
        self.remember_origins(&origins)?;
        Ok(reasons)
    }

    pub fn set_reference_trust<'a>(
        &self,
        references: impl IntoIterator<Item = &'a WrittenReference>,
        trust: ReferenceTrust,
    ) -> Result<()> {
        self.store.update_known_references(|known| {
            references.into_iter().for_each(|written| known.set(&written.id(), trust));
        })
    }

    /// Whether a pattern in `GIT_ENV_ALLOW_REFERENCES` matches the name of the reference's variable.
    /// That is the consent of an image or a job, which cannot store one.
    fn is_allowed_by_variable(&self, written: &WrittenReference) -> bool {
        let Some(patterns) = self.inherited.get("GIT_ENV_ALLOW_REFERENCES") else { return false };
        patterns.expose().split(',').any(|it| matches_pattern(it.trim(), &written.variable))
    }

    fn place(&self, state: &State, file: &TreePath) -> Result<Place> {
        Ok(if self.is_shared_through_git(file)? {
            Place::Tracked
        } else if state.content(file).is_none() && is_named_pipe(&file.to_path(&self.repo().root)) {
            Place::Pipe
        } else {
            Place::Untracked(state.reference_ids(file))
        })
    }

    /// Whether this command has read the pipe `file`, and no value in it spells out the reference.
    fn is_built_in_pipe(&self, file: &TreePath, id: &ReferenceId) -> bool {
        let spells_out = |variable: &FileVariable| {
            let text = variable.template.to_text().unwrap_or_default();
            let text = variable.template.as_literal().unwrap_or(&text).expose();
            variable.name == id.variable
                && find_secret_references(text).iter().any(|it| it.text == id.text.expose())
        };
        let pipes = self.cache.pipes.borrow();
        matches!(pipes.get(file), Some(Ok(variables)) if !variables.iter().any(spells_out))
    }
}
