//! What is known of a snapshot without opening it.
//!
//! The index repeats every snapshot's manifest, so that listing a thousand reads one object.

use std::fmt;
use std::rc::Rc;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::de::{SeqAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize};

use super::{Operation, record};
use crate::error::Result;
use crate::fs::TreePath;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Manifest {
    pub id: String,
    pub name: Option<String>,
    pub timestamp: Timestamp,
    pub worktree: String,
    pub kind: SnapshotKind,
    pub operation: Operation,
    /// Of one taken after a change, the one from before it.
    pub previous: Option<String>,
    /// Of one taken after a change, that change's entry in the audit log.
    pub change: Option<String>,
    pub files: Rc<[TreePath]>,
    /// If it was taken for one service, the files that restoring it by name brings back.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub only: Option<Vec<TreePath>>,
}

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

pub(super) fn write_index(snapshots: &[&Manifest]) -> Result<Vec<u8>> {
    record::encode(&Index { snapshots })
}

pub(super) fn read_index(bytes: &[u8], what: &str) -> Result<Vec<Manifest>> {
    record::decode(bytes, what).map(|index: Index<Sharing>| index.snapshots.0)
}

/// Manifests, of which those in a row with the same files hold one list. Most do, and the lists
/// are nearly all of the index.
struct Sharing(Vec<Manifest>);

impl<'de> Deserialize<'de> for Sharing {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        from.deserialize_seq(Self(Vec::new()))
    }
}

impl<'de> Visitor<'de> for Sharing {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a list of manifests")
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut list: A) -> Result<Self, A::Error> {
        while let Some(mut manifest) = list.next_element::<Manifest>()? {
            if let Some(last) = self.0.last().filter(|last| last.files == manifest.files) {
                manifest.files = Rc::clone(&last.files);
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
    fn an_index_reads_back_whole_with_one_list_for_each_run_of_equal_files() {
        let lists = [r#"[".env"]"#, r#"[".env"]"#, r#"[".env","app.yaml"]"#, "[]", r#"[".env"]"#];
        let manifests = lists.map(|files| {
            format!(
                r#"{{"id":"a","name":null,"timestamp":"2026-01-01T00:00:00Z","worktree":"w","kind":"manual","operation":"set","previous":null,"change":null,"files":{files}}}"#
            )
        });
        let index = format!(r#"{{"version":1,"snapshots":[{}]}}"#, manifests.join(","));

        let read = read_index(index.as_bytes(), "the index").unwrap();

        assert_eq!(write_index(&Vec::from_iter(&read)).unwrap(), index.as_bytes());
        let shared = read.windows(2).map(|pair| Rc::ptr_eq(&pair[0].files, &pair[1].files));
        assert_eq!(Vec::from_iter(shared), [true, false, false, false]);
    }
}
