//! Puts the merged key, readers, values and comments of an encrypted file together.

use std::collections::{BTreeMap, BTreeSet};

use super::keys::MergedKey;
use super::readers::{AccessLines, merge_readers};
use super::values::{MergedValues, merge_values};
use super::version::{Version, Versions};
use crate::diagnostic::{Notes, TeamNote};
use crate::error::Result;
use crate::format::{ConflictedEnvelope, Envelope, Row, RowChanges};
use crate::fs::TreePath;
use crate::project::Project;
use crate::store::EncryptedEnvFile;
use crate::value::Content;

pub struct MergedFile {
    pub content: Content,
    /// The values that both sides changed in different ways. Each has markers in `content`.
    pub conflicts: Vec<String>,
}

pub struct MergeOptions<'a> {
    pub marker_size: usize,
    pub dry_run: bool,
    /// The result of an earlier merge, in which the user may have settled or changed some keys.
    pub partly_settled: Option<&'a ConflictedEnvelope>,
}

/// Merges the `versions`. Sides with different keys need the `project`, whose keyring must have
/// opened them.
pub fn merge_versions(
    project: Option<&Project>,
    path: &TreePath,
    versions: &Versions,
    options: &MergeOptions,
    notes: &Notes,
) -> Result<MergedFile> {
    let Versions { base, ours, theirs, .. } = versions;
    let merged_key = match project.filter(|_| !ours.has_same_key(theirs)) {
        Some(project) => MergedKey::choose(project, path, versions)?,
        None => MergedKey::Shared,
    };
    let mut values = merge_values(versions, merged_key.key())?;
    let readers = merge_readers(path, versions, &merged_key, notes)?;
    let key_id = merged_key.key().map_or(ours.file.key_id(), |key| &key.id);
    if let Some(earlier) = options.partly_settled
        && earlier.sides.iter().all(|side| side.key.name == key_id)
    {
        values.keep_settled_rows(earlier);
    }

    let parse = |content: Content| {
        Envelope::parse(path, &content)?.ok_or_else(|| EncryptedEnvFile::foreign_file_error(path))
    };
    // With the same rows in every version, only their comments and vouches differ.
    let with_merged_rows = |version: &Version| {
        let old = version.file.envelope();
        parse(old.edited(
            key_id,
            &changes(&old.readers, &readers),
            &changes(&old.values, &values.rows),
        )?)
    };
    // The vouches for a key are in the version that has this key.
    let (first, second) = match merged_key {
        MergedKey::Newer { newer, older, .. } => (newer, older),
        _ => (ours, theirs),
    };
    let base = match base {
        Some(base) => with_merged_rows(base)?,
        None => {
            let empty = parse(Envelope::empty_file(key_id))?;
            parse(empty.edited(key_id, &changes(&[], &readers), &changes(&[], &values.rows))?)?
        }
    };
    let content = with_merged_rows(first)?.with_comments_of(&base, &with_merged_rows(second)?)?;
    let content = parse(content)?.with_conflict_markers(&values.conflicts, options.marker_size)?;
    if !options.dry_run {
        merged_key.record(path, versions)?;
    }
    if !values.conflicts.is_empty() && !versions.can_compare_with_base() {
        notes.note(TeamNote::MergeBaseUnreadable { file: path.to_string() });
    }
    note_exposed_values(path, versions, &readers, &values, notes);
    Ok(MergedFile { content, conflicts: values.conflicts.into_keys().collect() })
}

/// The changes that turn `rows` into `wanted`.
fn changes(rows: &[Row], wanted: &BTreeMap<String, String>) -> RowChanges {
    let existing: BTreeSet<_> = rows.iter().map(|row| (&row.name, &row.data)).collect();
    let removed = rows.iter().filter(|row| !wanted.contains_key(&row.name));
    let written = wanted.iter().filter(|row| !existing.contains(row));
    let written = written.map(|(name, data)| (name.clone(), Some(data.clone())));
    removed.map(|row| (row.name.clone(), None)).chain(written).collect()
}

/// `key remove` listed the values that the reader knew. It could not list those that another branch
/// had set under the old key.
fn note_exposed_values(
    path: &TreePath,
    versions: &Versions,
    readers: &AccessLines,
    values: &MergedValues,
    notes: &Notes,
) {
    let Versions { ours, theirs, .. } = versions;
    if ours.has_same_key(theirs) {
        return;
    }
    let remaining: BTreeSet<_> = readers.values().filter_map(|it| it.split(' ').next()).collect();
    for (side, other) in [(ours, theirs), (theirs, ours)] {
        let mut removed = side.public_keys();
        removed.retain(|public_key| !remaining.contains(public_key));
        let names = side.file.readers().filter(|reader| removed.contains(reader.public_key));
        let names: Vec<_> = names.map(|reader| reader.name.to_owned()).collect();
        let is_set_by_side = |name: &&String| {
            values.rows.contains_key(*name)
                && !versions.is_unchanged(side, name)
                && !side.has_same_value(other, name)
        };
        let keys: Vec<_> = side.names().filter(is_set_by_side).cloned().collect();
        if !names.is_empty() && !keys.is_empty() && !side.is_as_new_as(other) {
            notes.note(TeamNote::MergedValuesWereExposed { file: path.to_string(), names, keys });
        }
    }
}
