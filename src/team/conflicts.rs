//! Describes the merge conflicts of the encrypted files, for `status` and `diff`.

use std::collections::BTreeMap;
use std::rc::Rc;

use jiff::Timestamp;
use serde::Serialize;

use super::conflict_stages::{only_changed_side, stage_of};
use crate::diagnostic::{ConflictHint, ConflictNote, Hint, Note, StoppedCommand};
use crate::error::Result;
use crate::format::Side;
use crate::fs::TreePath;
use crate::git::ConflictOrigin;
use crate::history::{VersionReader, last_commits};
use crate::project::{Project, Selection};
use crate::secret::{Redacted, Redactor};
use crate::store::{Action, AuditItem, ConflictedFile, FileVersion, KeyValue, State};
use crate::value::Value;

/// The conflict of one file.
#[derive(Debug, Serialize)]
pub struct FileConflict {
    pub file: TreePath,
    /// It is empty if the sides name different encryption keys, because all rows then differ.
    pub keys: Vec<String>,
    /// The readers on which the sides differ.
    pub readers: Vec<String>,
    pub has_different_encryption_keys: bool,
    /// The git command that has stopped at the conflict, if that is known.
    pub during: Option<StoppedCommand>,
    /// What each side stands for.
    pub ours: Note,
    pub theirs: Note,
    pub next_step: Hint,
}

/// The conflict of one file, with both sides of each key.
#[derive(Debug, Serialize)]
pub struct ConflictDiff {
    #[serde(flatten)]
    pub summary: FileConflict,
    pub sides: Vec<KeySides>,
}

#[derive(Debug, Serialize)]
pub struct KeySides {
    pub variable: String,
    pub ours: SideValue,
    pub theirs: SideValue,
}

/// One side of one key, and the commit that last changed the key on that side.
#[derive(Debug, Serialize)]
pub struct SideValue {
    /// `None` if the side does not have the key.
    pub value: Option<Redacted>,
    pub commit: Option<String>,
    pub author: Option<Redacted>,
    pub timestamp: Option<Timestamp>,
}

/// The conflicts of all encrypted files in `state`.
pub fn list_conflicts(project: &Project, state: &State) -> Result<Vec<FileConflict>> {
    let summarize = |file: ConflictedFile| {
        summarize(project, &file, &project.conflict_origin(file.envelope.path())?)
    };
    state.conflicted_files().map(summarize).collect()
}

fn summarize(
    project: &Project,
    file: &ConflictedFile,
    origin: &ConflictOrigin,
) -> Result<FileConflict> {
    let envelope = &file.envelope;
    let has_two_keys = envelope.names_two_keys();
    let keys = Vec::from_iter(envelope.keys.iter().filter(|_| !has_two_keys));
    let mut reader = VersionReader::new(project)?;
    let next_step = match file.next_step() {
        ConflictHint::ChooseSide
            if keys
                .iter()
                .any(|key| only_changed_side(&mut reader, envelope.path(), key).is_some()) =>
        {
            ConflictHint::MergeByName
        }
        ConflictHint::MergeDifferentKeys if !origin.is_unmerged && !has_two_keys => {
            ConflictHint::ChooseSide
        }
        ConflictHint::MergeDifferentKeys | ConflictHint::MergeReaders if !origin.is_unmerged => {
            ConflictHint::RepairByHand { has_two_keys }
        }
        step => step,
    };
    Ok(FileConflict {
        file: envelope.path().clone(),
        keys: keys.into_iter().cloned().collect(),
        readers: envelope.readers.iter().filter(|_| !has_two_keys).cloned().collect(),
        has_different_encryption_keys: envelope.mixes_keys(),
        during: origin.command,
        ours: ConflictNote::OurSide(origin.command).into(),
        theirs: ConflictNote::TheirSide(origin.command).into(),
        next_step: next_step.into(),
    })
}

/// Both sides of each key in conflict, in `only_file` or in all encrypted files.
pub fn diff_conflicts(
    project: &Project,
    selection: &Selection,
    only_file: Option<&TreePath>,
) -> Result<Vec<ConflictDiff>> {
    let state = project.load_all_files(selection, &[])?;
    let mut diffs = Vec::new();
    for file in state.conflicted_files() {
        if only_file.is_none_or(|path| path == file.envelope.path()) {
            diffs.push(diff_file(project, selection, &state, &file)?);
        }
    }
    Ok(diffs)
}

fn diff_file(
    project: &Project,
    selection: &Selection,
    state: &State,
    file: &ConflictedFile,
) -> Result<ConflictDiff> {
    let path = file.envelope.path();
    let origin = project.conflict_origin(path)?;
    let summary = summarize(project, file, &origin)?;
    let masking = project.redactor_for_state(selection, state)?;
    let mut revealing = None;
    if project.caller.reveal && !summary.keys.is_empty() {
        // This fails for a user without access, and for a data key that is not trusted.
        state.editable_document(path)?;
        let item = |key: &String| AuditItem {
            file: Some(path.clone()),
            variable: Some(key.clone()),
            action: Action::Revealed,
        };
        let items = summary.keys.iter().map(item).collect();
        revealing = Some(project.reveal(
            project.redactor_for_state(selection, state)?,
            items,
            Vec::new(),
        )?);
    }
    let mut reader = SideReader {
        file,
        versions: VersionReader::new(project)?,
        masking: &masking,
        revealing: revealing.as_ref(),
    };
    let [ours, theirs] = Side::BOTH
        .map(|side| reader.read(side, &summary.keys, origin.commits[side as usize].as_deref()));
    let (ours, theirs) = (ours?, theirs?);
    let sides = summary.keys.iter().zip(ours.into_iter().zip(theirs));
    let sides = sides.map(|(key, (ours, theirs))| KeySides { variable: key.clone(), ours, theirs });
    Ok(ConflictDiff { sides: sides.collect(), summary })
}

struct SideReader<'a> {
    file: &'a ConflictedFile,
    versions: VersionReader<'a>,
    masking: &'a Redactor,
    revealing: Option<&'a Redactor>,
}

impl SideReader<'_> {
    fn read(&mut self, side: Side, keys: &[String], tip: Option<&str>) -> Result<Vec<SideValue>> {
        let envelope = &self.file.envelope;
        let path = envelope.path();
        let in_file = Rc::new(self.versions.parse(path, Some(&envelope.side_content(side)))?);
        let staged = self.versions.version_in(stage_of(side), path).ok().flatten();
        // A row under an earlier data key can be decrypted only in the version that it came from.
        let version_of = |key: &str| {
            let has_row = |version: &&Rc<FileVersion>| match version.value(key) {
                KeyValue::Encrypted { ciphertext, .. } => {
                    envelope.data(side, key) == Some(&ciphertext)
                }
                _ => envelope.data(side, key).is_none(),
            };
            [&in_file].into_iter().chain(&staged).find(has_row)
        };
        let values: BTreeMap<_, _> = keys
            .iter()
            .filter_map(|key| Some((key.as_str(), version_of(key)?.value(key))))
            .collect();
        // The sides are still shown if a partial clone lacks a part of the history.
        let notes = &self.versions.project.notes;
        let commits = tip
            .and_then(|tip| {
                notes.muted(|| last_commits(&mut self.versions, tip, path, &values)).ok()
            })
            .unwrap_or_default();
        let describe = |key: &String| {
            let commit = commits.get(key).filter(|it| !it.may_be_older).map(|it| &it.commit);
            SideValue {
                value: envelope.data(side, key).map(|_| self.shown_value(version_of(key), key)),
                commit: commit.map(|commit| commit.id.clone()),
                author: commit.map(|commit| self.masking.text(&Value::new(&commit.author))),
                timestamp: commit.map(|commit| commit.time),
            }
        };
        Ok(keys.iter().map(describe).collect())
    }

    fn shown_value(&self, version: Option<&Rc<FileVersion>>, key: &str) -> Redacted {
        let revealed = self.revealing.zip(version.map(|version| &version.document));
        revealed
            .and_then(|(redactor, document)| Some(redactor.raw_value(document, document.get(key)?)))
            .unwrap_or_else(Redacted::mask)
    }
}
