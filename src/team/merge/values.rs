//! Merges the values of an encrypted file by name.

use std::collections::{BTreeMap, BTreeSet};

use super::version::{Version, Versions};
use crate::crypto::DataKey;
use crate::error::Result;
use crate::format::{ConflictedEnvelope, ConflictingRow, Side};
use crate::store::encrypt_value;

#[derive(Default)]
pub struct MergedValues {
    /// The data of each row. A value in conflict has the data of one of its sides.
    pub rows: BTreeMap<String, String>,
    pub conflicts: BTreeMap<String, ConflictingRow>,
}

impl MergedValues {
    /// Takes each key that is not in conflict in `earlier` from there. Git's merge of lines can have
    /// left a row under an older key, and such a row is not taken.
    pub fn keep_settled_rows(&mut self, earlier: &ConflictedEnvelope) {
        let is_settled = |name: &String| !earlier.keys.contains(name);
        self.rows.retain(|name, _| !is_settled(name) || earlier.data(Side::Ours, name).is_some());
        self.conflicts.retain(|name, _| self.rows.contains_key(name));
        for row in &earlier.sides[0].values {
            if is_settled(&row.name) && earlier.has_current_key(&row.data) {
                self.rows.insert(row.name.clone(), row.data.clone());
                self.conflicts.remove(&row.name);
            }
        }
    }
}

/// With a `key`, the rows of a side that has another key are encrypted again.
pub fn merge_values(versions: &Versions, key: Option<&DataKey>) -> Result<MergedValues> {
    let Versions { ours, theirs, .. } = versions;
    let has_key = |side: &Version| key.is_none_or(|key| key.id == side.file.key_id());
    let data_of = |side: &Version, name: &str| -> Result<Option<String>> {
        let Some(row) = side.row(name) else { return Ok(None) };
        Ok(Some(match key.filter(|_| !has_key(side)) {
            Some(key) => encrypt_value(key, name, &side.file.decrypted_value(row)?)?,
            None => row.data.clone(),
        }))
    };
    let mut merged = MergedValues::default();
    for name in ours.names().chain(theirs.names()).collect::<BTreeSet<_>>() {
        let data = match [ours, theirs].map(|side| versions.is_unchanged(side, name)) {
            [false, true] => data_of(ours, name)?,
            [true, false] => data_of(theirs, name)?,
            [false, false] if !ours.has_same_value(theirs, name) => {
                let sides = [data_of(ours, name)?, data_of(theirs, name)?];
                let either = sides.iter().flatten().next().cloned();
                merged.conflicts.insert(name.clone(), sides);
                either
            }
            _ => data_of(if has_key(ours) { ours } else { theirs }, name)?,
        };
        merged.rows.extend(data.map(|data| (name.clone(), data)));
    }
    Ok(merged)
}
