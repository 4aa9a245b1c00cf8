//! Stores the changes to config files that git env did not make: manual edits, and files that git
//! wrote. Each gets what an applied change gets: backups, snapshots, a change record and a log entry.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use jiff::Timestamp;

use super::change::{list_changes, without_values};
use super::file_versions::FileVersions;
use super::stashed_edits::is_merge_of;
use super::{Caller, Project, Selection};
use crate::diagnostic::{ProjectHint, ProjectNote};
use crate::error::{Kind, Result};
use crate::format::FileFormat;
use crate::fs::{self, FileData, TreePath};
use crate::git::{Attribution, Checkout, GitExposure};
use crate::resolve::is_layer_name;
use crate::store::{
    Archive, AuditEntry, BeforeAndAfter, ChangeRecord, LinkChanges, Operation, RecordedFile,
    RecordedFiles, Retention, SnapshotKind, SnapshotStore, SnapshotUpdate, State, StoreWriter,
};

/// The name of the snapshot that keeps ignored files which git has overwritten. It never expires,
/// because it may hold the only copy of their values.
const OVERWRITTEN_SNAPSHOT: &str = "overwritten-by-git";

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
            found: BTreeSet::new(),
        });
        recorded.found.extend(current.found.iter().cloned());
        let changed = previous.differing_files(current);
        let backed_up = self.back_up(&changed, &mut recorded)?;

        if !changed.is_empty() {
            let moves = reflog.moves_since(&recorded.reflog_position);
            if moves.iter().any(|it| it.may_be_part_of_pull())
                || self.store.repo.has_stopped_merge()
            {
                self.store.mark_unreported_pull()?;
            }
            let edits = self.group_by_origin(changed, self.store.repo.attribution(moves)?)?;
            let mut before = previous.clone();
            for (checkout, edit) in edits {
                let mut after = before.clone();
                edit.files.iter().for_each(|path| after.copy_file_from(current, path));
                self.store_edit(&edit, checkout, [&before, &after], &mut recorded)?;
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
            if let Some(FileData { content, mode }) = current.files.get(path) {
                match recorded.files.get_mut(path) {
                    Some(Some(file))
                        if !changed.contains(path) && !without_backup.contains(path) =>
                    {
                        file.mode = *mode;
                        file.link = self.store.link_target(path);
                    }
                    _ => new_versions
                        .push((path, BeforeAndAfter { before: None, after: Some(content) })),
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
        self.project.record_reference_origins(current, &backed_up)?;
        Ok(backed_up)
    }

    /// The manual edit, which has no commit, comes first.
    fn group_by_origin(
        &self,
        changed: BTreeSet<TreePath>,
        mut git: Attribution,
    ) -> Result<BTreeMap<Option<Checkout>, Edit>> {
        let FileVersions { previous, current, .. } = &self.versions;
        let mut edits = BTreeMap::<_, Edit>::new();
        for path in changed {
            let contents = [previous.content(&path), current.content(&path)];
            let mut checkout = git.checkout_of(&path, contents)?;
            // After a stash, a pull and a pop, the teammates' changes are not the user's edits.
            if let (None, [Some(old), Some(new)]) = (&checkout, contents)
                && FileFormat::of(&path).has_envelope()
                && let Some(committed) = git.content_in_head(&path)?
                && is_merge_of(&path, [old, &committed, new])
            {
                checkout = git.checkout_of(&path, [Some(old), Some(&committed)])?;
            }
            let edit = edits.entry(checkout).or_default();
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
        checkout: Option<Checkout>,
        [before, after]: [&State; 2],
        recorded: &mut RecordedFiles,
    ) -> Result<()> {
        let mut entry = self.new_entry(edit, checkout, recorded)?;
        let mut record = ChangeRecord::new(before, after, &self.link_changes(before, after));
        record.before_syntax_error = self.before_syntax_error(&record)?;
        self.store.write_change_record(&entry.id, &record)?;

        let ChangeRecord { before: old, after: new, .. } = record.without_syntax_error();
        let redactor =
            self.project.redactor(&self.project.secrets(self.selection, &[&old, &new]))?;
        entry.changes = without_values(&list_changes(&old, &new, &redactor));
        let snapshot = self.store.update_snapshots(|snapshots| {
            self.take_snapshots(snapshots, &entry, edit, [before, after])
        });
        match snapshot {
            Ok(id) => entry.snapshot = Some(id),
            // The backups and the change record already hold both versions.
            Err(error) => self.project.notes.note(error.to_note_with_hint()),
        }
        self.store.append_audit_entry(&entry)?;
        if let Some(snapshot) = entry.snapshot {
            self.report_overwritten(edit, snapshot, recorded);
        }
        Ok(())
    }

    /// The log entry of `edit`, without its changes.
    fn new_entry(
        &self,
        edit: &Edit,
        checkout: Option<Checkout>,
        recorded: &RecordedFiles,
    ) -> Result<AuditEntry> {
        let mut entry =
            self.store.new_audit_entry(Operation::HandEdit, &Caller::user().author, None)?;
        if let Some(Checkout { commit, is_same_commit, action, author }) = checkout {
            entry.operation = Operation::Git;
            entry.commit = Some(commit);
            entry.same_commit = is_same_commit;
            entry.git_action = action;
            entry.author = author.unwrap_or(entry.author);
        }
        let now = entry.timestamp;
        for path in &edit.files {
            let time = self.written_at(path, recorded.updated..now).unwrap_or(now);
            entry.file_times.insert(path.clone(), time);
            let link = self.store.link_target(path);
            if self.versions.previous.content(path).is_some()
                && link.is_some()
                && link.as_ref() != self.versions.previous_links.get(path)
            {
                entry.relinked.push(path.clone());
            }
        }
        let newest = entry.file_times.values().copied().max().unwrap_or(now);
        entry.file_times.retain(|_, time| *time != newest);
        Ok(AuditEntry { timestamp: newest, ..entry })
    }

    /// When the file was written, or else when it was moved into place. A time outside `possible`
    /// is wrong, and the time of a deletion is not known.
    fn written_at(&self, path: &TreePath, possible: Range<Timestamp>) -> Option<Timestamp> {
        let location = path.to_path(&self.store.repo.root);
        let times = [fs::modified_at(&location), fs::changed_at(&location)];
        times.into_iter().flatten().find(|time| possible.contains(time))
    }

    /// If the edit fixes a syntax error, returns the earlier state with the last versions that
    /// parsed. Without them, the log could not name a key that changed while the file was broken.
    fn before_syntax_error(&self, record: &ChangeRecord) -> Result<Option<State>> {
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
            if parsable.content(path) == after.content(path) || parsable.document(path).is_err() {
                parsable.copy_file_from(before, path);
            }
        }
        Ok(if parsable.same_as(before) { None } else { Some(parsable) })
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
                let mut archive = self.build_archive(snapshots, before)?;
                archive.links.retain(|path, _| !edit.files.contains(path));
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
        let archive = self.build_archive(snapshots, after)?;
        let mut manifest =
            snapshots.new_manifest(&archive, SnapshotKind::After, entry.operation, &update)?;
        manifest.previous = Some(before_id.clone());
        manifest.change = Some(entry.id.clone());
        update.put.push((manifest, archive));
        Retention::new(self.project.config.snapshot_ttl).remove_expired(snapshots, &mut update);
        Ok((update, before_id))
    }

    /// The services' variables are left out, because reading them may need the keychain.
    fn build_archive(&self, snapshots: &mut SnapshotStore, state: &State) -> Result<Archive> {
        let lacks_overrides = state.overrides.is_empty() && self.store.has_overrides();
        Ok(Archive { lacks_overrides, ..snapshots.build_archive(state, BTreeMap::new())? })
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
    let stored = snapshots.load(&newest).ok()?.state;
    let modes = |state: &State| Vec::from_iter(state.files.values().map(|file| file.mode));
    (stored.same_as(state) && modes(&stored) == modes(state)).then_some(newest.id)
}
