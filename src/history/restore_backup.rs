//! `backup restore`: restores one file, byte for byte, from a backup.

use std::collections::BTreeSet;

use super::restore_encrypted::keep_current_readers;
use super::restore_symlinks::SymlinkRestorer;
use crate::diagnostic::HistoryHint;
use crate::display::comma_list;
use crate::error::{Error, Kind, Result};
use crate::fs::TreePath;
use crate::project::{Project, Selection};
use crate::store::{Archive, Backup, LinkChanges, Manifest, Operation};
use crate::transaction::{Observer, Options, Outcome, Plan, SymlinkAliases};

/// Restores the backup whose id starts with `id_or_file`. If `id_or_file` is a file name or `None`,
/// restores the newest backup that differs from the current content of the file.
/// `file` limits the search to the backups of one file.
pub fn restore_backup(
    project: &Project,
    selection: &Selection,
    id_or_file: Option<&str>,
    file: Option<&TreePath>,
    options: &Options,
    observer: &mut dyn Observer,
) -> Result<Outcome> {
    let session = project.begin_write_or_dry_run(options.dry_run, observer)?;
    project.record_changed_files(selection)?;
    let backup = find_backup(project, id_or_file, file)?;
    let path = &backup.file;
    let mut before = project.load_all_files(selection, std::slice::from_ref(path))?;
    if let Some(error) = before.unreadable.get(path) {
        return Err(error.clone());
    }

    let mut after = before.clone();
    after.set_content(path, backup.read()?);
    keep_current_readers(project, &before, &mut after, path)?;
    let aliases = SymlinkAliases::new(project, after.files.keys());
    aliases.copy_to_aliases(&mut after, path, &BTreeSet::new());

    // A backup does not record whether its file was a symlink, but a snapshot does.
    let mut links = LinkChanges::new();
    if before.content(path).is_none()
        && let Some((manifest, archive)) = newest_snapshot_with(project, path)
    {
        let restorer = SymlinkRestorer::for_snapshot(project, &manifest, &archive);
        links = restorer.plan_links(&mut before, &mut after)?;
    }

    let plan = Plan { links, ..Plan::new(Operation::BackupRestore, before, after) };
    let outcome = session.execute(selection, &plan, options, observer)?;
    Ok(Outcome { restored: Some(backup.id), ..outcome })
}

/// Returns `None` on any error, because backups must work even when the snapshots are broken.
fn newest_snapshot_with(project: &Project, file: &TreePath) -> Option<(Manifest, Archive)> {
    let mut snapshots = project.store.snapshots().ok()?;
    let manifest =
        snapshots.in_this_worktree().find(|manifest| manifest.files.contains(file))?.clone();
    let archive = snapshots.load(&manifest).ok()?;
    Some((manifest, archive))
}

fn find_backup(
    project: &Project,
    id_or_file: Option<&str>,
    file: Option<&TreePath>,
) -> Result<Backup> {
    let mut backups = project.store.backups()?;
    let Some(id_or_file) = id_or_file else { return newest_differing(project, backups, file) };

    if let Ok(path) = project.to_tree_path(id_or_file.as_ref())
        && backups.iter().any(|backup| backup.file == path)
    {
        return newest_differing(project, backups, Some(&path));
    }
    // An id can also name a backup of another work tree.
    backups.extend(project.store.other_worktree_backups()?);
    find_by_id(&only_of_file(backups, file), id_or_file)
}

fn only_of_file(mut backups: Vec<Backup>, file: Option<&TreePath>) -> Vec<Backup> {
    if let Some(file) = file {
        backups.retain(|backup| backup.file == *file);
    }
    backups
}

/// Returns the newest backup of `file` that differs from the file, or else its newest backup.
/// `backups` is sorted newest first. Without a `file`, all backups must be of the same file.
fn newest_differing(
    project: &Project,
    backups: Vec<Backup>,
    file: Option<&TreePath>,
) -> Result<Backup> {
    let backups = only_of_file(backups, file);
    let files: BTreeSet<_> = backups.iter().map(|backup| &backup.file).collect();
    if files.len() > 1 {
        let message = format!("name a backup, or one of these files: {}", comma_list(files));
        return Err(unknown_backup(message));
    }
    let Some(newest) = backups.first() else {
        return Err(unknown_backup(match file {
            Some(file) => format!("there is no backup of {file}"),
            None => "there is no backup".to_owned(),
        }));
    };
    let current = project.store.read_file(&newest.file)?;
    let differing = backups.iter().find(|backup| backup.read().ok() != current);
    Ok(differing.unwrap_or(newest).clone())
}

fn find_by_id(backups: &[Backup], prefix: &str) -> Result<Backup> {
    let matching: Vec<_> = backups.iter().filter(|backup| backup.id.starts_with(prefix)).collect();
    match matching[..] {
        [only] => Ok(only.clone()),
        [] => {
            let names =
                backups.iter().flat_map(|backup| [backup.id.as_str(), backup.file.as_str()]);
            Err(unknown_backup(format!("there is no backup {prefix}")).suggest(prefix, names))
        }
        _ => Err(unknown_backup(format!("{prefix} is the start of {} backup ids", matching.len()))),
    }
}

fn unknown_backup(message: String) -> Error {
    Error::new(Kind::UnknownBackup, message).hint(HistoryHint::ListBackups)
}
