//! Stores the changes to config files that git env did not make: manual edits, and files that git
//! wrote. Each gets what an applied change gets: backups, snapshots, a change record and a log entry.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;

use super::change::{list_changes, without_values};
use super::{Project, Selection};
use crate::diagnostic::{ProjectHint, ProjectNote};
use crate::error::{Kind, Result};
use crate::fs::{self, TreePath};
use crate::git::{Attribution, GitExposure};
use crate::resolve::is_layer_name;
use crate::store::{
    AuditEntry, AuditItem, BeforeAndAfter, ChangeRecord, LinkChanges, Operation, RecordedFile,
    RecordedFiles, Retention, SnapshotKind, SnapshotStore, SnapshotUpdate, State, StoreWriter,
};

/// The name of the snapshot that keeps ignored files which git has overwritten. It never expires,
/// because it may hold the only copy of their values.
const OVERWRITTEN_SNAPSHOT: &str = "overwritten-by-git";

/// The config files as they were last recorded, and as they are now.
pub struct FileVersions {
    /// Every file that was looked for, whether or not it exists.
    pub paths: BTreeSet<TreePath>,
    pub previous: State,
    /// The target of each previous file that was a symlink.
    pub previous_links: BTreeMap<TreePath, String>,
    pub current: State,
    /// The files whose recorded version has no backup.
    pub without_backup: BTreeSet<TreePath>,
}

/// Writes one recording.
pub struct Recorder<'a> {
    pub project: &'a Project,
    pub store: &'a StoreWriter<'a>,
    pub selection: &'a Selection,
    pub versions: FileVersions,
}

/// Changed files that have the same origin. They share one log entry.
#[derive(Default)]
struct Edit {
    files: BTreeSet<TreePath>,
    /// Ignored files among `files` that git has overwritten.
    overwritten: BTreeSet<TreePath>,
}

/// The commit from which git wrote a file.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Commit {
    id: String,
    author: String,
}

impl Recorder<'_> {
    /// `recorded.json` is written last. If the process is killed earlier, the next command records
    /// the same edit again, so nothing is lost.
    pub fn run(self, recorded: Option<RecordedFiles>) -> Result<()> {
        let FileVersions { previous, current, .. } = &self.versions;
        let reflog = self.store.repo.reflog()?;
        let now = Timestamp::now();
        let mut recorded = recorded.unwrap_or_else(|| RecordedFiles {
            started: now,
            updated: now,
            reflog_position: reflog.position(),
            files: BTreeMap::new(),
            overwritten: BTreeMap::new(),
        });
        let changed = previous.differing_files(current);
        let backed_up = self.back_up(&changed, &mut recorded)?;

        if !changed.is_empty() {
            let moves = reflog.moves_since(&recorded.reflog_position);
            let edits = self.group_by_origin(changed, self.store.repo.attribution(moves)?)?;
            let mut before = previous.clone();
            for (commit, edit) in edits {
                let mut after = before.clone();
                edit.files.iter().for_each(|path| after.copy_file_from(current, path));
                self.store_edit(&edit, commit, [&before, &after], &mut recorded)?;
                before = after;
            }
        }
        self.store.write_recorded_files(RecordedFiles {
            updated: now,
            reflog_position: reflog.position(),
            ..recorded
        })?;
        backed_up.iter().try_for_each(|path| self.store.prune_backups(path))?;
        self.store.expire_change_records()
    }

    /// Backs up each file that has changed or is seen for the first time, enters it in `recorded`,
    /// and remembers its secrets. Returns those files.
    fn back_up(
        &self,
        changed: &BTreeSet<TreePath>,
        recorded: &mut RecordedFiles,
    ) -> Result<BTreeSet<TreePath>> {
        let FileVersions { paths, previous, current, without_backup, .. } = &self.versions;
        let mut new_versions = Vec::new();
        for path in paths {
            if let Some(content) = current.content(path) {
                let is_recorded =
                    recorded.files.contains_key(path) && !without_backup.contains(path);
                if changed.contains(path) || !is_recorded {
                    new_versions
                        .push((path, BeforeAndAfter { before: None, after: Some(content) }));
                }
            } else if is_layer_name(path) {
                recorded.files.remove(path);
            } else {
                recorded.files.insert(path.clone(), None);
            }
        }
        let backups = self.store.back_up_all(&new_versions)?;
        let mut backed_up = BTreeSet::new();
        for backup in backups.into_iter().filter_map(|versions| versions.after) {
            let file = RecordedFile {
                backup: Some(backup.id),
                mode: current.files[&backup.file].mode,
                link: self.store.link_target(&backup.file),
            };
            recorded.files.insert(backup.file.clone(), Some(file));
            backed_up.insert(backup.file);
        }
        let states = [&previous.only_files(changed), &current.only_files(&backed_up)];
        self.store.remember_secrets(&self.project.secrets(self.selection, &states))?;
        Ok(backed_up)
    }

    /// The manual edit, which has no commit, comes first.
    fn group_by_origin(
        &self,
        changed: BTreeSet<TreePath>,
        mut git: Attribution,
    ) -> Result<BTreeMap<Option<Commit>, Edit>> {
        let FileVersions { previous, current, .. } = &self.versions;
        let mut edits = BTreeMap::<_, Edit>::new();
        for path in changed {
            let mut commit = None;
            if let Some(id) = git.commit_that_wrote(&path, current.content(&path))? {
                commit = Some(Commit { author: git.author(&id)?.unwrap_or_default(), id });
            }
            let edit = edits.entry(commit).or_default();
            if previous.content(&path).is_some() && git.has_overwritten(&path)? {
                edit.overwritten.insert(path.clone());
            }
            edit.files.insert(path);
        }
        Ok(edits)
    }

    fn store_edit(
        &self,
        edit: &Edit,
        commit: Option<Commit>,
        [before, after]: [&State; 2],
        recorded: &mut RecordedFiles,
    ) -> Result<()> {
        let mut entry = match commit {
            Some(Commit { id, author }) => AuditEntry {
                commit: Some(id),
                ..self.store.new_audit_entry(Operation::Git, &author, None)?
            },
            None => self.store.new_audit_entry(Operation::HandEdit, "user", None)?,
        };
        if let Some(time) = self.time_of(edit)
            && (recorded.updated..entry.timestamp).contains(&time)
        {
            entry.timestamp = time;
        }
        let record = ChangeRecord::new(before, after, &self.link_changes(before, after));
        entry.changes = self.changed_keys(&record)?;

        self.store.write_change_record(&entry.id, &record)?;
        let snapshot = self.store.update_snapshots(|snapshots| {
            self.take_snapshots(snapshots, &entry, edit, [before, after])
        })?;
        self.store.append_audit_entry(&AuditEntry { snapshot: Some(snapshot.clone()), ..entry })?;
        self.report_overwritten(edit, snapshot, recorded);
        Ok(())
    }

    /// If an edit fixes a syntax error, the keys are compared with the last version that parsed.
    /// Otherwise the log would never name a key that was changed while the file was broken.
    fn changed_keys(&self, record: &ChangeRecord) -> Result<Vec<AuditItem>> {
        let ChangeRecord { before, after, .. } = record;
        let mut parsable = before.clone();
        for path in before.files.keys() {
            let is_fixed = before.document(path).is_err_and(|error| error.kind == Kind::Syntax)
                && after.content(path).is_some()
                && after.document(path).is_ok();
            if !is_fixed {
                continue;
            }
            // The newest backup is the new version.
            for backup in self.store.own_backups()?.iter().filter(|old| old.file == *path).skip(1) {
                parsable.set_content(path, backup.read()?);
                if parsable.document(path).is_ok() {
                    break;
                }
            }
            if parsable.content(path) == after.content(path) {
                parsable.copy_file_from(before, path);
            }
        }
        let secrets = self.project.secrets(self.selection, &[&parsable, after]);
        Ok(without_values(&list_changes(&parsable, after, &self.project.redactor(&secrets)?)))
    }

    /// When the last file of `edit` was written. The time of a deletion is not known.
    fn time_of(&self, edit: &Edit) -> Option<Timestamp> {
        let times =
            edit.files.iter().map(|path| fs::changed_at(&path.to_path(&self.store.repo.root)));
        times.collect::<Option<Vec<_>>>()?.into_iter().max()
    }

    /// The symlinks that were created or deleted between the two states.
    fn link_changes(&self, before: &State, after: &State) -> LinkChanges {
        let mut links = LinkChanges::new();
        for path in before.differing_files(after) {
            let target = match (before.content(&path), after.content(&path)) {
                (None, _) => self.store.link_target(&path),
                (_, None) => self.versions.previous_links.get(&path).cloned(),
                _ => None,
            };
            links.extend(target.map(|target| (path, target)));
        }
        links
    }

    /// Returns the update, and the id of the snapshot from before the edit.
    fn take_snapshots(
        &self,
        snapshots: &mut SnapshotStore,
        entry: &AuditEntry,
        edit: &Edit,
        [before, after]: [&State; 2],
    ) -> Result<(SnapshotUpdate, String)> {
        let mut update = SnapshotUpdate::default();
        let reusable =
            if edit.overwritten.is_empty() { newest_equal(snapshots, before) } else { None };
        let before_id = match reusable {
            Some(id) => id,
            None => {
                let mut archive = snapshots.build_archive(before, BTreeMap::new())?;
                archive.links.extend(self.versions.previous_links.clone());
                if entry.operation == Operation::Git {
                    // These versions do not belong to the commit that is checked out now.
                    archive.committed.retain(|path, _| !edit.files.contains(path));
                }
                let mut manifest = snapshots.new_manifest(
                    &archive,
                    SnapshotKind::Before,
                    entry.operation,
                    &update,
                )?;
                if !edit.overwritten.is_empty() {
                    manifest.kind = SnapshotKind::Manual;
                    manifest.name = Some(OVERWRITTEN_SNAPSHOT.into());
                }
                update.put.push((manifest.clone(), archive));
                manifest.id
            }
        };
        let archive = snapshots.build_archive(after, BTreeMap::new())?;
        let mut manifest =
            snapshots.new_manifest(&archive, SnapshotKind::After, entry.operation, &update)?;
        manifest.previous = Some(before_id.clone());
        manifest.change = Some(entry.id.clone());
        update.put.push((manifest, archive));
        Retention::new(self.project.config.snapshot_ttl).remove_expired(snapshots, &mut update);
        Ok((update, before_id))
    }

    /// Tells the user when git overwrites an ignored file, and again when git later deletes it.
    fn report_overwritten(&self, edit: &Edit, snapshot: String, recorded: &mut RecordedFiles) {
        for path in &edit.files {
            let is_deleted = self.versions.current.content(path).is_none();
            if edit.overwritten.contains(path) {
                recorded.overwritten.insert(path.clone(), snapshot.clone());
            } else if !is_deleted {
                if recorded.overwritten.contains_key(path)
                    && self
                        .store
                        .repo
                        .exposure(path)
                        .is_ok_and(|exposure| exposure != GitExposure::Tracked)
                {
                    // The user has made a new file in its place.
                    recorded.overwritten.remove(path);
                }
                continue;
            }
            if let Some(snapshot) = recorded.overwritten.get(path) {
                self.project.note_overwritten_file(path, snapshot, is_deleted);
            }
        }
    }
}

impl Project {
    /// Says that git has overwritten the ignored file at `path`, and how to get it back.
    pub fn note_overwritten_file(&self, path: &TreePath, snapshot: &str, is_deleted: bool) {
        let file = path.to_string();
        self.notes.note(ProjectNote::OverwrittenByGit { file, is_deleted });
        self.notes.hint(ProjectHint::RestoreOverwrittenFile {
            file: path.relative_to(&self.repo().current_directory),
            snapshot: snapshot.to_owned(),
            is_tracked: !is_deleted,
        });
    }
}

/// The id of this work tree's newest snapshot, if it can be opened and holds `state`.
fn newest_equal(snapshots: &mut SnapshotStore, state: &State) -> Option<String> {
    let newest = snapshots.in_this_worktree().next()?.clone();
    snapshots.load(&newest).ok()?.state.same_as(state).then_some(newest.id)
}
