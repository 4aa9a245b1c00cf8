//! Plain copies of each file's last versions. They outlive the clone and need no key.
//!
//! The folder mirrors the work tree, with a folder of versions in the place of each file.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use jiff::civil::DateTime;
use jiff::tz::Offset;
use jiff::{SignedDuration, Timestamp};
use schemars::JsonSchema;
use serde::Serialize;

use super::Store;
use super::state_folder::{self, EarlierFolder};
use crate::error::{Error, Kind, Result};
use crate::fs::{self, TreePath, real_path};
use crate::threads::overlapped;
use crate::value::Content;

const VERSIONS_KEPT: usize = 10;
const ID_FORMAT: &str = "%Y%m%d-%H%M%S%.6f";

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Backup {
    pub id: String,
    pub file: TreePath,
    #[schemars(with = "String")]
    pub timestamp: Timestamp,
    pub path: PathBuf,
}

impl Backup {
    fn at(folder: &Path, file: &TreePath, id: &str) -> Option<Self> {
        let timestamp = Offset::UTC.to_timestamp(DateTime::strptime(ID_FORMAT, id).ok()?).ok()?;
        Some(Self { id: id.to_owned(), file: file.clone(), timestamp, path: folder.join(id) })
    }

    pub fn read(&self) -> Result<Content> {
        let missing =
            || Error::new(Kind::Damaged, format!("the backup {} is gone", self.path.display()));
        fs::read(&self.path)?.map(Content::new).ok_or_else(missing)
    }
}

impl Store {
    pub(super) fn backups_folder(&self) -> PathBuf {
        self.own_state.join("backups")
    }

    pub fn backups_hint(&self) -> String {
        let folder = self.backups_folder();
        format!("`git env backup list` shows the plain backups in {}", folder.display())
    }

    /// This work tree's, newest first, with those of the repository that it was copied from or replaced.
    pub fn backups(&self) -> Result<Vec<Backup>> {
        self.backups_with(state_folder::earlier_folders(&self.shared_state)?)
    }

    /// Like `backups`, but without those of an original that still exists. The original may have had
    /// values since the copy was made, which this work tree never had.
    pub fn unshared_backups(&self) -> Result<Vec<Backup>> {
        let mut earlier = state_folder::earlier_folders(&self.shared_state)?;
        earlier.retain(|it| {
            !state_folder::is_used_by_another(&it.folder, &self.repo.common_dir, None)
        });
        self.backups_with(earlier)
    }

    fn backups_with(&self, earlier: Vec<EarlierFolder>) -> Result<Vec<Backup>> {
        let mut backups = self.own_backups()?;
        for EarlierFolder { folder, until } in earlier {
            let mut trees: BTreeSet<_> =
                state_folder::named_after(&folder, &self.repo.root).collect();
            trees.extend(self.own_state.file_name().map(|name| real_path(&folder.join(name))));
            for tree in trees {
                let found = backups_in(&tree.join("backups"))?.into_iter();
                backups.extend(found.filter(|backup| backup.timestamp <= until));
            }
        }
        backups.sort_by(|a, b| b.id.cmp(&a.id));
        Ok(backups)
    }

    /// The backups that this work tree made itself, newest first.
    pub fn own_backups(&self) -> Result<Vec<Backup>> {
        self.has_state_folder()?;
        backups_in(&self.backups_folder())
    }

    /// Those of the repository's other work trees, also of ones that were removed.
    pub fn other_backups(&self) -> Result<Vec<Backup>> {
        let mut others = self.backups_of_other_trees(&self.shared_state)?;
        for state in &self.other_states {
            others.extend(self.backups_of_other_trees(state)?);
        }
        for EarlierFolder { folder, until } in state_folder::earlier_folders(&self.shared_state)? {
            let found = self.backups_of_other_trees(&folder)?.into_iter();
            others.extend(found.filter(|backup| backup.timestamp <= until));
        }
        let own: BTreeSet<_> = self.backups()?.into_iter().map(|backup| backup.path).collect();
        others.retain(|backup| !own.contains(&backup.path));
        Ok(others)
    }

    /// All but `own_backups` that can hold this repository's values: also those of its copies, and of the
    /// repositories that it came from.
    pub fn related_backups(&self) -> Result<Vec<Backup>> {
        let mut states: BTreeSet<_> =
            self.other_states.iter().chain([&self.shared_state]).cloned().collect();
        states.extend(
            state_folder::earlier_folders(&self.shared_state)?.into_iter().map(|it| it.folder),
        );
        states.extend(state_folder::later_folders(&self.shared_state)?);
        let lists = states.iter().map(|state| self.backups_of_other_trees(state));
        Ok(lists.collect::<Result<Vec<_>>>()?.concat())
    }

    fn backups_of_other_trees(&self, state: &Path) -> Result<Vec<Backup>> {
        let mut backups = Vec::new();
        for folder in fs::list(state)?.into_iter().map(|name| state.join(name)) {
            // A symlink is a second name for another of the folders.
            if folder != self.own_state && !folder.is_symlink() {
                backups.extend(backups_in(&folder.join("backups"))?);
            }
        }
        Ok(backups)
    }

    /// Makes `content` the newest version of `file`, unless it is that already.
    pub fn back_up(&self, file: &TreePath, content: &Content) -> Result<Backup> {
        self.make_state_folder()?;
        back_up(&self.backups_folder(), 0, file, content)
    }

    /// The same for many files side by side, and for each one's versions in turn.
    pub fn back_up_all<const N: usize>(
        &self,
        files: &[(&TreePath, [Option<&Content>; N])],
    ) -> Result<Vec<Vec<Option<Backup>>>> {
        self.make_state_folder()?;
        let top = self.backups_folder();
        let made = overlapped(files, |writer, (file, versions)| {
            let one =
                |content: &Option<_>| content.map(|it| back_up(&top, writer, file, it)).transpose();
            versions.iter().map(one).collect()
        });
        made.into_iter().collect()
    }

    /// What a writer of backups left when it was killed.
    pub(super) fn unfinished_backups(&self) -> Vec<PathBuf> {
        let top = self.backups_folder();
        let names = fs::list(&top).unwrap_or_default().into_iter();
        let names = names.filter(|name| name.starts_with("unfinished") && name.ends_with(".tmp"));
        names.map(|name| top.join(name)).filter(|path| path.is_file()).collect()
    }

    /// The caller holds the lock.
    pub fn write_backup(&self, backup: &Backup, content: &Content) -> Result<()> {
        // Another state folder may be on another file system, which a rename cannot cross.
        if backup.path.starts_with(&self.shared_state) {
            write(&self.backups_folder(), 0, backup, content)
        } else {
            fs::write_private(&backup.path, content.expose())
        }
    }

    /// Drops all but the newest versions. Never called while a journal points at one.
    pub fn trim_backups(&self, file: &TreePath) -> Result<()> {
        let backups = versions_of(&self.backups_folder(), file)?;
        backups.iter().rev().skip(VERSIONS_KEPT).try_for_each(|backup| fs::discard(&backup.path))
    }
}

/// Oldest first.
fn versions_of(top: &Path, file: &TreePath) -> Result<Vec<Backup>> {
    let folder = file.under(top);
    Ok(fs::list(&folder)?.iter().filter_map(|id| Backup::at(&folder, file, id)).collect())
}

fn back_up(top: &Path, writer: usize, file: &TreePath, content: &Content) -> Result<Backup> {
    let newest = versions_of(top, file)?.pop();
    if let Some(newest) =
        newest.as_ref().filter(|newest| newest.read().is_ok_and(|c| c == *content))
    {
        return Ok(newest.clone());
    }
    // Versions are ordered by name, even if the clock was set back.
    let next = newest.and_then(|b| b.timestamp.checked_add(SignedDuration::from_micros(1)).ok());
    let timestamp = Timestamp::now().max(next.unwrap_or_default());
    let id = timestamp.strftime(ID_FORMAT).to_string();
    let backup = Backup { path: file.under(top).join(&id), id, file: file.clone(), timestamp };
    write(top, writer, &backup, content).map(|()| backup)
}

/// Each writer goes by way of one name in one folder, so that what a kill leaves is found again.
fn write(top: &Path, writer: usize, backup: &Backup, content: &Content) -> Result<()> {
    fs::write_private_by(
        &backup.path,
        &top.join(format!("unfinished-{writer}.tmp")),
        content.expose(),
    )
}

fn backups_in(top: &Path) -> Result<Vec<Backup>> {
    let (mut found, mut pending) = (Vec::new(), vec![TreePath::default()]);
    while let Some(file) = pending.pop() {
        let folder = file.under(top);
        for name in fs::list(&folder)? {
            if folder.join(&name).is_dir() {
                pending.extend(file.join(&name));
            } else {
                found.extend(Backup::at(&folder, &file, &name));
            }
        }
    }
    found.sort_by(|a, b| b.id.cmp(&a.id));
    Ok(found)
}
