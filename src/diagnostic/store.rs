//! The notes and hints of `store`.

/// What git env writes config files for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Activity {
    Change,
    Bisect,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum StoreNote {
    /// A line of the audit log cannot be parsed, and was skipped.
    DamagedAuditLine,
    /// Stored data is damaged or cannot be decrypted. `cause` is the message of that error.
    UnreadableDataSkipped { cause: String },
    /// A stored file could not be decrypted, so it was renamed to `path` instead of overwritten.
    UndecryptableFileKept { path: String },
    /// The repository's state directory cannot be found. `old_dir` is its recorded path, if any.
    StateDirectoryLost { old_dir: Option<String>, new_dir: String },

    /// The user edited a file during a change, and the file still has that edit.
    ManualEditKept { file: String, during: Activity },
    /// A file was edited at the moment it was replaced. Only the backup with this id has the edit.
    EditBackedUp { file: String, backup: String },
    /// The user edited a file during a change, so the change could not be removed from the file.
    ManualEditBlocksRollback { file: String },
    /// A file was deleted during a change, and the rollback did not create it again.
    DeletedDuringChange { file: String, during: Activity },
    /// A file could not be rolled back, because its backups are missing.
    RollbackWithoutBackups { file: String, during: Activity },
    /// An interrupted change was rolled back. `files` is empty if it changed no config file.
    InterruptedChangeRolledBack { files: Vec<String>, during: Activity },
    /// An interrupted change cannot be rolled back, because its backups cannot be found.
    InterruptedChangeWithoutBackups { files: Vec<String>, backups_dir: String, during: Activity },
    /// An interrupted change affected these services, and recovery starts no service.
    ServicesNotRestarted { services: Vec<String>, during: Activity },

    /// A bisect in another process may have written the files that this command reads.
    BisectRunning,
    /// The user saved a file that has the trial's values for `keys`, and those were reverted. If
    /// `keys` is empty, only other text was reverted.
    TrialRemovedFromEdit { file: String, keys: Vec<String>, backup: String },
    /// The user edited a file during a trial, and the trial's values could not be removed from it.
    FileKeepsTrialValues { file: String },

    /// A snapshot's copy in the state directory is damaged, and was renamed to `path`.
    DamagedSnapshotCopyKept { path: String },
    /// The ref `name` could not be updated. `cause` is the message of git's error.
    SnapshotRefNotUpdated { name: &'static str, cause: String, copies_dir: String },
    /// The ref `name` was not as git env left it, and was rebuilt from the copies.
    SnapshotRefRebuilt { name: &'static str },
    /// Git cannot read some snapshots on the ref `name`, and they have no copy.
    SnapshotsUnreadable { name: &'static str },
    /// The audit log mentions snapshots, but neither the ref `name` nor any copy has them.
    AllSnapshotsLost { name: &'static str },
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum StoreHint {
    /// The backups in `directory` need no key, so they help when other stored data is lost.
    ListBackups {
        directory: String,
    },
    /// Stored data has a format that only a newer release can read.
    Upgrade,
    /// The state directory may have moved.
    SetStateHome,
    DeleteDamagedJournal {
        journal: String,
        backups_dir: String,
    },
    RestartServices,
    /// The command of a bisect ran a git env command that writes.
    OnlyReadInTrial,
    /// The backup has a file as the user saved it during a trial.
    RestoreSavedFile {
        file: String,
        backup: String,
    },
    /// `backup` is `None` if the file did not exist before the bisect.
    RestoreFileFromBeforeBisect {
        file: String,
        backup: Option<String>,
    },

    UseFileOutsideGitDir,
    /// A tracked symlink points to `target`, which is outside the work tree.
    AllowLinkTarget {
        target: String,
    },

    ListSnapshots,
    /// An abbreviated id matches all of these snapshots.
    MatchingSnapshots {
        ids: Vec<String>,
    },
    /// Git's object database may be corrupt.
    CheckRepository,
    /// Git's lock file at `path` prevents an update of the snapshot ref.
    RemoveStaleLock {
        path: String,
    },
    /// Old snapshots remain in a repository that is listed in git's `alternates` file.
    PurgeAlternateRepository,
    /// Old snapshots remain reachable from the ref `name`.
    DeleteRefAndPurgeAgain {
        name: String,
    },

    /// A file has the name of an encrypted file, but another program wrote it.
    MoveForeignFile,
    /// A value is encrypted with a key that a removed person still has.
    ReplaceValueWithRetiredKey,
    /// An edit of an encrypted file changed something other than values.
    ChangeReadersOrComments,
    /// The user is not a reader of an encrypted file.
    RequestAccess,
}
