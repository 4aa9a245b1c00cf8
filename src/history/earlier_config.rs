//! Loads the config of a snapshot or of a time, to compare it key by key with the current config.

use std::collections::BTreeSet;

use jiff::{SignedDuration, Timestamp};

use super::past_state::{IfTooOld, PastState, state_at};
use super::restore_commit::with_committed_file;
use super::restore_encrypted::keep_current_readers;
use crate::display::local_time;
use crate::error::Result;
use crate::fs::TreePath;
use crate::project::Project;
use crate::resolve::is_layer_name;
use crate::store::State;

/// How the user names an earlier config.
#[derive(Clone)]
pub enum Earlier {
    /// A snapshot's name, its id, or the start of its id.
    Snapshot(String),
    Time(Timestamp),
    /// The current config, with one file as a git revision has it.
    Commit {
        revision: String,
        file: TreePath,
    },
}

pub struct EarlierConfig {
    pub state: State,
    pub time: Timestamp,
    /// The id of the snapshot, if the config is that of a snapshot.
    pub snapshot: Option<String>,
    pub files_in_snapshot: BTreeSet<TreePath>,
    /// The files that have changed, but are only guessed to be config. `state` has them as they are now.
    pub guessed: BTreeSet<TreePath>,
}

impl EarlierConfig {
    /// `current` must come from `load_all_files`. It gets the files that only the earlier config
    /// knows of.
    pub fn load(
        project: &Project,
        current: &mut State,
        earlier: &Earlier,
        if_too_old: IfTooOld,
    ) -> Result<Self> {
        let mut config = match earlier {
            Earlier::Snapshot(name) => Self::of_snapshot(project, current, name)?,
            Earlier::Time(time) => Self::at_time(project, current, *time, if_too_old)?,
            Earlier::Commit { revision, file } => Self {
                state: with_committed_file(project, current, revision, file)?,
                time: Timestamp::now(),
                snapshot: None,
                files_in_snapshot: BTreeSet::new(),
                guessed: BTreeSet::new(),
            },
        };
        config.guessed = project.guessed_files(current, &current.differing_files(&config.state))?;
        config.guessed.iter().for_each(|path| config.state.copy_file_from(current, path));
        project.load_files(current, config.state.files.keys());
        for path in current.differing_files(&config.state) {
            project
                .notes
                .muted(|| keep_current_readers(project, current, &mut config.state, &path))?;
        }
        Ok(config)
    }

    fn at_time(
        project: &Project,
        current: &State,
        time: Timestamp,
        if_too_old: IfTooOld,
    ) -> Result<Self> {
        let PastState { state, time, .. } = state_at(project, current, time, if_too_old)?;
        Ok(Self {
            state,
            time,
            snapshot: None,
            files_in_snapshot: BTreeSet::new(),
            guessed: BTreeSet::new(),
        })
    }

    /// A snapshot lacks a file such as `config.json` if git env first changed that file later. The
    /// change records have such a file.
    fn of_snapshot(project: &Project, current: &State, name: &str) -> Result<Self> {
        let mut snapshots = project.store.snapshots()?;
        let manifest = snapshots.find(name)?;
        let archive = snapshots.load(&manifest)?;
        let at_time = || Self::at_time(project, current, manifest.timestamp, IfTooOld::UseOldest);
        let Self { mut state, time, .. } = project.notes.muted(at_time)?;
        state.files.retain(|path, _| !is_layer_name(path) || archive.skipped.contains(path));
        state.files.extend(archive.state.files.clone());
        let is_from_here = manifest.worktree == project.store.worktree_id();
        let settings = if is_from_here { &archive.state } else { current };
        state.overrides.clone_from(&settings.overrides);
        state.environment.clone_from(&settings.environment);
        let files_in_snapshot = archive.state.files.into_keys().collect();
        Ok(Self {
            state,
            time,
            snapshot: Some(manifest.id),
            files_in_snapshot,
            guessed: BTreeSet::new(),
        })
    }

    pub fn description(&self) -> String {
        match &self.snapshot {
            Some(id) => format!("snapshot {id}"),
            None => format!("the config of {}", local_time(self.time)),
        }
    }
}

pub fn just_before(time: Timestamp) -> Timestamp {
    time.checked_sub(SignedDuration::from_nanos(1)).unwrap_or(time)
}
