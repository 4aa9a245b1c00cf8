//! Decides how long automatic snapshots are kept.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::time::Duration;

use jiff::Timestamp;

use super::{Manifest, SnapshotKind, SnapshotStore, SnapshotUpdate};
use crate::fs::TreePath;

const DEFAULT_TTL: Duration = Duration::from_hours(24);
const DEFAULT_KEEP_NEWEST: usize = 20;

/// The limits for automatic snapshots. Manual snapshots never expire.
pub struct Retention {
    /// The age at which a snapshot expires.
    pub ttl: Duration,
    /// This many of the newest snapshots of each work tree are kept, however old they are.
    pub keep_newest: usize,
}

/// The snapshots of one work tree that were visited so far, from newest to oldest.
#[derive(Default)]
struct Visited<'a> {
    count: usize,
    files: HashSet<&'a TreePath>,
}

impl Retention {
    /// The default limits, with the `ttl` from the project's settings if they have one.
    pub fn new(ttl: Option<Duration>) -> Self {
        Self { ttl: ttl.unwrap_or(DEFAULT_TTL), keep_newest: DEFAULT_KEEP_NEWEST }
    }

    /// Makes `update` also remove the snapshots that have expired once it is written.
    pub fn remove_expired(&self, snapshots: &SnapshotStore, update: &mut SnapshotUpdate) {
        let added = update.put.iter().map(|(manifest, _)| manifest);
        let all: Vec<_> = snapshots.manifests.iter().chain(added).collect();
        update.remove = self.expired(&all, Timestamp::now());
    }

    /// Returns the ids of the snapshots to remove. `manifests` must be sorted oldest first.
    /// A snapshot that holds the last copy of a file is kept.
    pub fn expired(&self, manifests: &[&Manifest], now: Timestamp) -> BTreeSet<String> {
        let is_too_old = |manifest: &Manifest| {
            let age = Duration::try_from(now.duration_since(manifest.timestamp));
            age.is_ok_and(|age| age >= self.ttl) && manifest.kind != SnapshotKind::Manual
        };
        let mut expired = BTreeSet::new();
        let Some(first_too_old) = manifests.iter().position(|manifest| is_too_old(manifest)) else {
            return expired;
        };
        let mut by_worktree = HashMap::<_, Visited>::new();
        for manifest in manifests[first_too_old..].iter().rev() {
            let visited = by_worktree.entry(&manifest.worktree).or_default();
            let files_in_newer_snapshots = visited.files.len();
            visited.files.extend(&*manifest.files);
            visited.count += 1;
            let has_last_copy = visited.files.len() > files_in_newer_snapshots;
            if is_too_old(manifest) && visited.count > self.keep_newest && !has_last_copy {
                expired.insert(manifest.id.clone());
            }
        }
        expired
    }
}
