//! Manifests: the facts about a snapshot that can be read without decrypting it.
//!
//! The index (`index.json` on the snapshot ref) repeats every manifest, so that listing the
//! snapshots reads only one git object.

use std::fmt;
use std::rc::Rc;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::de::{SeqAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize};

use super::{Operation, record};
use crate::error::Result;
use crate::fs::TreePath;

/// The unencrypted description of one snapshot.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Manifest {
    pub id: String,
    pub name: Option<String>,
    pub timestamp: Timestamp,
    /// The id of the work tree.
    pub worktree: String,
    pub kind: SnapshotKind,
    pub operation: Operation,
    /// For a snapshot taken after a change: the id of the snapshot from before that change.
    pub previous: Option<String>,
    /// For a snapshot taken after a change: the id of that change's entry in the audit log.
    pub change: Option<String>,
    pub files: Rc<[TreePath]>,
    /// For a snapshot of one service: the only files that are restored when the user names it.
    #[serde(default, rename = "only", skip_serializing_if = "Option::is_none")]
    pub service_files: Option<Vec<TreePath>>,
}

/// Whether the user asked for a snapshot, or git env took it before or after a change.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum SnapshotKind {
    Manual,
    Before,
    After,
}

#[derive(Serialize, Deserialize)]
struct Index<T> {
    snapshots: T,
}

pub(super) fn encode_index(snapshots: &[&Manifest]) -> Result<Vec<u8>> {
    record::encode(&Index { snapshots })
}

/// `description` names the index in error messages.
pub(super) fn decode_index(bytes: &[u8], description: &str) -> Result<Vec<Manifest>> {
    let index: Index<ManifestList> = record::decode(bytes, description)?;
    Ok(index.snapshots.0)
}

/// Deserializes manifests so that neighbours with equal `files` share one allocation. Most
/// neighbours have equal lists, and these lists are nearly all of the index.
struct ManifestList(Vec<Manifest>);

impl<'de> Deserialize<'de> for ManifestList {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_seq(Self(Vec::new()))
    }
}

impl<'de> Visitor<'de> for ManifestList {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a list of manifests")
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut list: A) -> Result<Self, A::Error> {
        while let Some(mut manifest) = list.next_element::<Manifest>()? {
            if let Some(previous) = self.0.last()
                && previous.files == manifest.files
            {
                manifest.files = Rc::clone(&previous.files);
            }
            self.0.push(manifest);
        }
        Ok(self)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn index_round_trips_and_neighbours_share_equal_file_lists() {
        let lists = [r#"[".env"]"#, r#"[".env"]"#, r#"[".env","app.yaml"]"#, "[]", r#"[".env"]"#];
        let manifests = lists.map(|files| {
            format!(
                r#"{{"id":"a","name":null,"timestamp":"2026-01-01T00:00:00Z","worktree":"w","kind":"manual","operation":"set","previous":null,"change":null,"files":{files}}}"#
            )
        });
        let index = format!(r#"{{"version":1,"snapshots":[{}]}}"#, manifests.join(","));

        let decoded = decode_index(index.as_bytes(), "the index").unwrap();

        assert_eq!(encode_index(&Vec::from_iter(&decoded)).unwrap(), index.as_bytes());
        let shared = decoded.windows(2).map(|pair| Rc::ptr_eq(&pair[0].files, &pair[1].files));
        assert_eq!(Vec::from_iter(shared), [true, false, false, false]);
    }
}
