//! The catalog: which snapshots exist, and where each is stored.
//!
//! A snapshot is normally stored twice: as a *copy* in the state directory, and as a tree in the
//! commit on `SNAPSHOT_REF`. Git names that tree `COMMIT:ID`.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use serde::{Deserialize, Serialize};

use super::Manifest;
use crate::git::RefTarget;

pub const SNAPSHOT_REF: &str = "refs/env/snapshots";
pub const ID_PREFIX: &str = "env-snap-";

/// The snapshots that were found in the state directory and on `SNAPSHOT_REF`.
#[derive(Default)]
pub struct Catalog {
    /// The commit on the snapshot ref, or `None` if that ref is missing or damaged.
    pub head: Option<RefTarget>,
    pub ref_record: RefRecord,
    /// Whether the ref holds exactly the snapshots that have a copy. If not, the next update has to
    /// rebuild the ref.
    pub is_ref_current: bool,
    /// The manifests of all snapshots, oldest first.
    pub manifests: Rc<[Manifest]>,
    /// The ids of the snapshots that have a copy, even if its manifest cannot be parsed.
    pub copies: BTreeSet<String>,
    pub damaged_copies: BTreeSet<String>,
    /// The snapshots that have no copy: for each id, the name of its tree (`COMMIT:ID`).
    pub only_in_git: BTreeMap<String, String>,
    /// The commits and trees that git currently cannot read. See `RefRecord::unreadable`.
    pub unreadable: BTreeSet<String>,
}

/// `ref.json`: what git env last wrote to the snapshot ref. It shows whether another program has
/// changed that ref since.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct RefRecord {
    pub commit: Option<String>,
    /// The snapshots in that commit, oldest first. Their timestamps can be out of order.
    pub ids: Vec<String>,
    /// Objects that were on the ref earlier and that git could not read: a whole `COMMIT`, or
    /// `COMMIT:ID` for one snapshot. They have no copy, so each command tries to read them again.
    #[serde(rename = "unread")]
    pub unreadable: BTreeSet<String>,
    /// The commits that git env has replaced since it last removed their objects.
    #[serde(default)]
    pub superseded: Vec<String>,
}

/// Whether `name` is safe to use as a snapshot id. An id becomes a file name, and anyone can write
/// any name to the snapshot ref.
pub(super) fn is_valid_id(name: &str) -> bool {
    name.starts_with(ID_PREFIX) && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '-')
}
