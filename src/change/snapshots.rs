//! Making, deleting and expiring snapshots.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::time::Duration;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::Serialize;

use crate::display::name;
use crate::error::{Error, Kind, Result};
use crate::fs::TreePath;
use crate::secret::find_tokens;
use crate::service::launched_variables;
use crate::store::{
    Archive, AuditEntry, Manifest, Operation, Overrides, Shelf, SnapshotKind, State, Update,
};
use crate::workspace::{Progress, Workspace};

#[derive(Debug, Serialize, JsonSchema)]
pub struct SnapshotInfo {
    pub id: String,
    pub name: Option<String>,
    #[schemars(with = "String")]
    pub timestamp: Timestamp,
    pub kind: SnapshotKind,
    pub operation: Operation,
    pub files: Vec<TreePath>,
    pub this_worktree: bool,
}

impl SnapshotInfo {
    pub fn new(workspace: &Workspace, manifest: &Manifest) -> Self {
        let Manifest { id, name, timestamp, kind, operation, files, only, worktree, .. } =
            manifest.clone();
        let mut files = only.unwrap_or_else(|| files.to_vec());
        files.retain(|file| workspace.covers(file));
        let this_worktree = worktree == workspace.store.worktree_id();
        Self { id, name, timestamp, kind, operation, files, this_worktree }
    }

    /// Its name, or what it was taken for.
    pub fn occasion(&self) -> String {
        match self.kind {
            SnapshotKind::Manual => self.name.clone().unwrap_or_else(|| "manual".into()),
            kind => format!("{} {}", name(&kind), name(&self.operation)),
        }
    }
}

#[derive(Debug, Serialize)]
pub struct Removed {
    pub removed: Vec<String>,
    pub dry_run: bool,
}

/// Which automatic snapshots go.
pub(super) struct Retention {
    ttl: Duration,
    /// So many of each work tree's newest stay, however old.
    newest: usize,
}

impl Retention {
    pub(super) fn usual(workspace: &Workspace) -> Self {
        Self { ttl: workspace.config.snapshot_ttl.unwrap_or(Duration::from_hours(24)), newest: 20 }
    }

    /// `manifests` are oldest first.
    pub(super) fn expired(&self, manifests: &[&Manifest], now: Timestamp) -> BTreeSet<String> {
        let is_due = |manifest: &Manifest| {
            let age = Duration::try_from(now.duration_since(manifest.timestamp));
            age.is_ok_and(|age| age >= self.ttl) && manifest.kind != SnapshotKind::Manual
        };
        let oldest_due = manifests.iter().position(|it| is_due(it)).unwrap_or(manifests.len());
        let (mut newer, mut expired) = (HashMap::<_, (usize, HashSet<_>)>::new(), BTreeSet::new());
        for manifest in manifests[oldest_due..].iter().rev() {
            let (count, files_seen) = newer.entry(&manifest.worktree).or_default();
            let known = files_seen.len();
            files_seen.extend(&*manifest.files);
            *count += 1;
            let has_last_copy = files_seen.len() > known;
            if is_due(manifest) && *count > self.newest && !has_last_copy {
                expired.insert(manifest.id.clone());
            }
        }
        expired
    }
}

pub(super) fn archive(
    workspace: &Workspace,
    shelf: &mut Shelf,
    state: &State,
    services: BTreeMap<String, Overrides>,
) -> Result<Archive> {
    let mut committed = BTreeMap::new();
    for path in state.files.keys() {
        committed.extend(shelf.committed(path)?.map(|id| (path.clone(), id)));
    }
    let link = |path: &TreePath| {
        Some((
            path.clone(),
            path.under(&workspace.repo().root).read_link().ok()?.display().to_string(),
        ))
    };
    Ok(Archive {
        links: state.files.keys().filter_map(link).collect(),
        state: state.clone(),
        committed,
        skipped: state.unreadable.keys().cloned().collect(),
        services,
    })
}

pub fn create_snapshot(
    workspace: &Workspace,
    name: Option<&str>,
    progress: &mut dyn Progress,
) -> Result<SnapshotInfo> {
    let is_plain = |name: &str| {
        (1..=200).contains(&name.len())
            && !name.contains(char::is_control)
            && find_tokens(name.as_bytes()).is_empty()
    };
    if !name.is_none_or(is_plain) {
        return Err(Error::new(
            Kind::Usage,
            "a snapshot's name is one line of up to 200 bytes, and no secret",
        ));
    }
    let _lock = workspace.lock(progress)?;
    let state = workspace.survey(&[])?;
    for error in state.unreadable.values() {
        workspace.notes.note(format!("left out of the snapshot: {error}"));
    }
    if state.files.is_empty() {
        workspace.notes.note("there is no config file here, so the snapshot is empty");
    }
    // A snapshot is lost with the clone or the identity. These copies are not.
    let versions = state.files.iter().map(|(path, file)| (path, [Some(&file.content)]));
    workspace.store.back_up_all(&Vec::from_iter(versions))?;
    state.files.keys().try_for_each(|path| workspace.store.trim_backups(path))?;
    workspace.store.remember_secrets(&workspace.secrets(&[&state]))?;
    let manifest = workspace.store.update_snapshots(|shelf| {
        if name.is_some() && shelf.own().any(|older| older.name.as_deref() == name) {
            workspace
                .notes
                .note("an older snapshot has this name too; the name now means the new one");
        }
        let (mut update, archive) =
            (Update::default(), archive(workspace, shelf, &state, launched_variables(workspace)?)?);
        let manifest =
            shelf.describe(&archive, SnapshotKind::Manual, Operation::SnapshotCreate, &update)?;
        let own = manifest.files.iter().filter(|file| workspace.covers(file)).cloned();
        let only = workspace.service.as_ref().map(|_| own.collect());
        let manifest = Manifest { name: name.map(Into::into), only, ..manifest };
        update.put.push((manifest.clone(), archive));
        Ok((update, manifest))
    })?;
    let snapshot = Some(manifest.id.clone());
    workspace
        .store
        .audit(&AuditEntry { snapshot, ..workspace.entry(Operation::SnapshotCreate)? })?;
    Ok(SnapshotInfo::new(workspace, &manifest))
}

pub fn delete_snapshots(
    workspace: &Workspace,
    wanted: &[String],
    dry_run: bool,
) -> Result<Removed> {
    remove(workspace, Operation::SnapshotDelete, dry_run, |shelf| {
        wanted.iter().map(|wanted| Ok(shelf.find(wanted)?.id)).collect()
    })
}

/// Removes what has expired, by the usual limits or by the ones given.
pub fn prune_snapshots(
    workspace: &Workspace,
    ttl: Option<Duration>,
    newest: Option<usize>,
    dry_run: bool,
) -> Result<Removed> {
    let usual = Retention::usual(workspace);
    let retention =
        Retention { ttl: ttl.unwrap_or(usual.ttl), newest: newest.unwrap_or(usual.newest) };
    remove(workspace, Operation::SnapshotPrune, dry_run, |shelf| {
        Ok(retention.expired(&shelf.manifests.iter().collect::<Vec<_>>(), Timestamp::now()))
    })
}

fn remove(
    workspace: &Workspace,
    operation: Operation,
    dry_run: bool,
    choose: impl Fn(&Shelf) -> Result<BTreeSet<String>>,
) -> Result<Removed> {
    let removed = if dry_run {
        choose(&workspace.store.shelf()?)?
    } else {
        workspace.store.update_snapshots(|shelf| {
            let remove = choose(shelf)?;
            Ok((Update { remove: remove.clone(), ..Update::default() }, remove))
        })?
    };
    if !dry_run && !removed.is_empty() {
        let snapshot = removed.first().filter(|_| removed.len() == 1).cloned();
        workspace.store.audit(&AuditEntry { snapshot, ..workspace.entry(operation)? })?;
    }
    Ok(Removed { removed: removed.into_iter().collect(), dry_run })
}
