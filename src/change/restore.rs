//! Brings back whole files, byte for byte, from a snapshot or a backup.

use std::collections::BTreeSet;

use super::execute::execute;
use super::links;
use super::plan::{Observer, Options, Outcome, Plan};
use super::relink::Relinker;
use super::sharing::keep_access;
use crate::error::{Error, Kind, Result};
use crate::fs::TreePath;
use crate::layers::is_layer_name;
use crate::notes::listed;
use crate::shell::shell_word;
use crate::store::{Archive, Backup, LinkChanges, Manifest, Operation, Shelf, SnapshotKind, State};
use crate::workspace::Workspace;

/// Restores the `wanted` snapshot, or the one that the user most likely means; whole, or one `file`.
pub fn restore_snapshot(
    workspace: &Workspace,
    wanted: Option<&str>,
    file: Option<&TreePath>,
    options: &Options,
    observer: &mut dyn Observer,
) -> Result<Outcome> {
    let _lock = options.lock(workspace, observer)?;
    let mut restore =
        Restore { workspace, shelf: workspace.store.shelf()?, file, state: workspace.survey(&[])? };
    let manifest = match wanted {
        Some(wanted) => restore.shelf.find(wanted)?,
        None => Manifest { only: None, ..restore.likely_snapshot()? },
    };
    let archive = restore.shelf.load(&manifest)?;
    let (mut after, remarks) = restore.state_from(&manifest, &archive)?;
    remarks.into_iter().for_each(|remark| workspace.notes.note(remark));
    let relinker = Relinker { workspace, manifest: &manifest, archive: &archive };
    let links = relinker.plan(&mut restore.state, &mut after)?;
    let plan = Plan { links, ..Plan::new(Operation::Restore, restore.state, after) };
    Ok(Outcome { restored: Some(manifest.id), ..execute(workspace, &plan, options, observer)? })
}

struct Restore<'a> {
    workspace: &'a Workspace,
    shelf: Shelf<'a>,
    file: Option<&'a TreePath>,
    state: State,
}

impl Restore<'_> {
    /// The newest, if the files have changed since; else the one from before the last change.
    fn likely_snapshot(&mut self) -> Result<Manifest> {
        let has_file =
            |manifest: &&Manifest| self.file.is_none_or(|file| manifest.files.contains(file));
        let Some(newest) = self.shelf.own().find(has_file).cloned() else {
            let of = self.file.map(|file| format!(" of {file}")).unwrap_or_default();
            let hint = match self.shelf.manifests.is_empty() {
                true => self.workspace.store.backups_hint(),
                false => "`git env snapshot list --all` shows all there are; restore one by its id"
                    .into(),
            };
            return Err(Error::new(
                Kind::UnknownSnapshot,
                format!("this work tree has no snapshot{of}"),
            )
            .hint(hint));
        };
        let last_change = self.shelf.own().find(|manifest| manifest.kind == SnapshotKind::After);
        // After a restore, going further back would make the command flip between two states.
        let previous = last_change
            .filter(|m| m.operation != Operation::Restore)
            .and_then(|m| m.previous.clone());
        let previous =
            self.shelf.own().filter(has_file).find(|m| Some(&m.id) == previous.as_ref()).cloned();
        let archive = self.shelf.load(&newest)?;
        let (restored, _) =
            self.state_from(&Manifest { only: None, ..newest.clone() }, &archive)?;
        let unchanged = restored.same_as(&self.state);
        Ok(previous.filter(|_| unchanged).unwrap_or(newest))
    }

    /// The state after restoring, and remarks on what is left alone.
    fn state_from(
        &mut self,
        manifest: &Manifest,
        archive: &Archive,
    ) -> Result<(State, Vec<String>)> {
        self.workspace.read_into(&mut self.state, archive.state.files.keys());
        let (mut after, mut remarks) = (self.state.clone(), Vec::new());
        let paths = match self.file {
            Some(file) if archive.state.content(file).is_some() => BTreeSet::from([file.clone()]),
            Some(file) => {
                return Err(Error::new(
                    Kind::UnknownSnapshot,
                    format!("snapshot {} does not hold {file}", manifest.id),
                )
                .hint(format!("it holds {}", listed(&*manifest.files)))
                .suggest(file.as_str(), manifest.files.iter().map(TreePath::as_str)));
            }
            None => {
                let mut paths = self.whole(archive, &mut remarks)?;
                paths.retain(|path| {
                    self.workspace.covers(path)
                        && manifest.only.as_ref().is_none_or(|only| only.contains(path))
                });
                paths
            }
        };
        let settled: BTreeSet<_> =
            archive.state.files.keys().filter(|_| self.file.is_none()).cloned().collect();
        let has_others = after.files.keys().any(|path| !settled.contains(path));
        let names =
            has_others.then(|| links::Names::new(self.workspace, after.files.keys().chain(&paths)));
        for path in &paths {
            if let Some(error) = self.state.unreadable.get(path) {
                let message = format!("{error}; it cannot be backed up, so nothing was changed");
                return Err(Error::new(error.kind, message).hint("move it away, and restore again"));
            }
            after.take_from(&archive.state, path);
            keep_access(self.workspace, &self.state, &mut after, path)?;
            if let Some(names) = &names {
                names.mirror(&mut after, path, &settled);
            }
        }
        let is_whole =
            self.file.is_none() && self.workspace.service.is_none() && manifest.only.is_none();
        if is_whole && manifest.worktree == self.workspace.store.worktree_id() {
            (after.overrides, after.environment) =
                (archive.state.overrides.clone(), archive.state.environment.clone());
        }
        Ok((after, remarks))
    }

    /// The snapshot's files and the layers made since, except those that git has moved on.
    fn whole(
        &mut self,
        archive: &Archive,
        remarks: &mut Vec<String>,
    ) -> Result<BTreeSet<TreePath>> {
        let repo = self.workspace.repo();
        let kept: BTreeSet<_> =
            archive.state.files.keys().map(|path| links::target(self.workspace, path)).collect();
        // Only a file that the snapshot's own search would have found can be known to be new.
        let is_new_layer = |path: &TreePath| {
            is_layer_name(path)
                && !archive.skipped.contains(path)
                && self.state.content(path).is_some()
                && !path.under(&repo.root).is_symlink()
                && !kept.contains(&path.under(&repo.root))
        };
        let layers = repo.env_files()?.into_iter().filter(is_new_layer);
        let candidates: BTreeSet<_> = archive.state.files.keys().cloned().chain(layers).collect();
        let mut paths = BTreeSet::new();
        for path in candidates
            .into_iter()
            .filter(|path| archive.state.content(path) != self.state.content(path))
        {
            let committed = self.shelf.committed(&path)?;
            if committed.is_some() && committed.as_ref() != archive.committed.get(&path) {
                let name = shell_word(&path);
                remarks.push(format!(
                    "{path} is left alone, since it was committed anew; `-f {name}` restores it"
                ));
            } else {
                paths.insert(path);
            }
        }
        Ok(paths)
    }
}

/// Restores the backup whose id starts with `wanted`, or the newest of `file` that differs from it.
pub fn restore_backup(
    workspace: &Workspace,
    wanted: Option<&str>,
    file: Option<&TreePath>,
    options: &Options,
    observer: &mut dyn Observer,
) -> Result<Outcome> {
    let _lock = options.lock(workspace, observer)?;
    let backup = find_backup(workspace, wanted, file)?;
    let mut before = workspace.survey(std::slice::from_ref(&backup.file))?;
    if let Some(error) = before.unreadable.get(&backup.file) {
        return Err(error.clone());
    }
    let mut after = before.clone();
    after.put(&backup.file, backup.read()?);
    keep_access(workspace, &before, &mut after, &backup.file)?;
    links::mirror(workspace, &mut after, &backup.file, &BTreeSet::new());
    let mut links = LinkChanges::new();
    if before.content(&backup.file).is_none()
        && let Some((manifest, archive)) = last_snapshot_of(workspace, &backup.file)
    {
        let relinker = Relinker { workspace, manifest: &manifest, archive: &archive };
        links = relinker.plan(&mut before, &mut after)?;
    }
    let plan = Plan { links, ..Plan::new(Operation::BackupRestore, before, after) };
    Ok(Outcome { restored: Some(backup.id), ..execute(workspace, &plan, options, observer)? })
}

/// A backup does not say whether its file was a symlink, and a snapshot does. Backups must work when
/// snapshots do not, so an error here counts as no snapshot.
fn last_snapshot_of(workspace: &Workspace, file: &TreePath) -> Option<(Manifest, Archive)> {
    let mut shelf = workspace.store.shelf().ok()?;
    let manifest = shelf.own().find(|manifest| manifest.files.contains(file))?.clone();
    let archive = shelf.load(&manifest).ok()?;
    Some((manifest, archive))
}

fn find_backup(
    workspace: &Workspace,
    wanted: Option<&str>,
    file: Option<&TreePath>,
) -> Result<Backup> {
    let store = &workspace.store;
    let unknown = |message: String| {
        Error::new(Kind::UnknownBackup, message).hint("`git env backup list` shows them")
    };
    let mut backups = store.backups()?;
    // What is wanted may be a file's name.
    let named = wanted.and_then(|wanted| workspace.path(wanted.as_ref()).ok());
    let named = named.filter(|path| backups.iter().any(|backup| backup.file == *path));
    let (wanted, file) = if named.is_some() { (None, named.as_ref()) } else { (wanted, file) };
    if wanted.is_some() {
        backups.extend(store.other_backups()?);
    }
    backups.retain(|backup| file.is_none_or(|file| backup.file == *file));

    let Some(wanted) = wanted else {
        let files: BTreeSet<_> = backups.iter().map(|backup| &backup.file).collect();
        if files.len() > 1 {
            return Err(unknown(format!(
                "name a backup, or one of these files: {}",
                listed(files)
            )));
        }
        let now = files.first().map(|file| store.read_file(file)).transpose()?.flatten();
        let differing = backups.iter().find(|backup| backup.read().ok() != now).or(backups.first());
        let of = file.map(|file| format!(" of {file}")).unwrap_or_default();
        return differing.cloned().ok_or_else(|| unknown(format!("there is no backup{of}")));
    };
    match backups.iter().filter(|backup| backup.id.starts_with(wanted)).collect::<Vec<_>>()[..] {
        [only] => Ok(only.clone()),
        [] => {
            let names =
                backups.iter().flat_map(|backup| [backup.id.as_str(), backup.file.as_str()]);
            Err(unknown(format!("there is no backup {wanted}")).suggest(wanted, names))
        }
        ref several => Err(unknown(format!("{wanted} is the start of {} backups", several.len()))),
    }
}
