//! The notes and hints of `history`.

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum HistoryNote {
    /// The clone is shallow, or is partial and lacks trees.
    CommitsMissing,
    /// A committed version of `file` cannot be read. `cause` is an error message.
    CommitsNotCompared {
        file: String,
        cause: String,
    },
    /// `commit` has values under another data key than its parent, and the user lacks one of the keys.
    RotationNotCompared {
        file: String,
        commit: String,
    },
    /// A restore leaves the `.env.keys` of dotenvx as it is.
    RestoreKeepsPrivateKeys {
        file: String,
    },
    /// A file could not be read for a snapshot. `cause` is the message of the error.
    SnapshotSkipsFile {
        cause: String,
    },
    /// A snapshot was created, but there is no config file.
    SnapshotIsEmpty,
    /// An older snapshot has the same name as the new snapshot.
    SnapshotNameReused,
    /// A restore skipped a file that has a newer commit than the snapshot.
    RestoreSkipsCommittedFile {
        file: String,
    },
    /// A restore skipped a file that has become a symlink, or a symlink to another target.
    RestoreSkipsNewSymlink {
        file: String,
    },
    /// `files` differ from the earlier config, but are only guessed to be config. They are relative
    /// to the current directory. `snapshot` is the id of the snapshot that is restored.
    RestoreSkipsGuessed {
        files: Vec<String>,
        snapshot: Option<String>,
    },
    BisectSkipsGuessedFiles {
        files: Vec<String>,
    },
    /// `file` is only guessed to be config, and was edited after the log's `entry`.
    UndoSkipsGuessedFile {
        file: String,
        entry: String,
    },
    /// A restore skipped a file that has become a named pipe.
    RestoreSkipsPipe {
        file: String,
    },
    /// Only the values of an encrypted file were restored.
    RestoreKeepsReaders {
        file: String,
    },
    /// A deleted symlink is created again.
    RestoredAsSymlink {
        file: String,
        target: String,
    },
    /// A deleted symlink cannot be created again.
    SymlinkRestoredAsFile {
        file: String,
        target: String,
    },
    /// The target of a restored symlink is outside the work tree, and has newer content.
    OutsideTargetNotRestored {
        target: String,
    },
    /// The change records do not reach the requested time, but only the local time `start`.
    HistoryStartsLater {
        start: String,
    },
    /// A key to restore has its earlier value already.
    KeyAlreadyRestored {
        key: String,
    },
    /// A trial's variables could not be resolved. `cause` is the message of the error.
    TrialWithoutVariables {
        cause: String,
    },
    /// The change to undo was a change of readers or keys.
    UndoSkipsAccessChange,
    /// Undoing the change makes no difference to the files.
    AlreadyUndone,
    /// The next commit would contain the change that was undone.
    UndoneChangeStillInIndex {
        file: String,
    },
    /// The change restored a symlink, and the file was edited later.
    UndoSkipsEditedSymlink {
        file: String,
    },
    /// The file was edited later, and a recorded version of it cannot be parsed.
    UndoSkipsUnparsableFile {
        file: String,
    },
    /// The file was edited later, and its format has no keys that git env can read.
    UndoSkipsUnsupportedFile {
        file: String,
    },
    /// These keys were changed again later, and keep their values.
    UndoSkipsEditedKeys {
        file: String,
        keys: Vec<String>,
    },
    /// A key that is local to each work tree is not copied to another work tree.
    ReplaySkipsLocalKey {
        key: String,
    },
    /// The change set temporary overrides or switched the environment.
    ReplaySkipsOverrides {
        change_id: String,
    },
    /// The change to this file cannot be expressed as changes to values.
    ReplaySkipsFile {
        file: String,
        change_id: String,
    },
    /// The key is in an encrypted file that is meant to be committed.
    PurgeSkipsEncryptedFile {
        file: String,
    },
    /// The file was deleted, so its last stored value counts as a current value.
    PurgeKeepsLastCopy {
        file: String,
        key: String,
    },
    /// This many snapshots and change records could not be opened.
    PurgeSkipsUnreadable {
        count: usize,
    },
    /// Config files in the work tree still contain an old value of the key.
    OldValueStillInFiles {
        key: String,
        files: Vec<String>,
    },
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum HistoryHint {
    /// This work tree has no matching snapshot, but other snapshots exist.
    ListAllSnapshots,
    /// The snapshot has only these files.
    FilesInSnapshot {
        files: Vec<String>,
    },
    /// A restore would overwrite a file that cannot be backed up.
    MoveUnreadableFile,
    /// An encrypted file is missing, and `commit` has its last version.
    RestoreFileWithGit {
        commit: String,
        file: String,
    },
    /// No single backup matches the request.
    ListBackups,
    /// A second restore writes through the symlink that the first restore created.
    RestoreAgainToOverwriteTarget,
    /// The record that an undo requires has expired.
    LookInSnapshotsAndBackups,
    /// There is no change to undo, but the user may have edited a file manually.
    UndoManualEditById,
    /// An undo changed nothing, and the next undo goes further back.
    UndoEarlierChange,
    /// An undo of this log entry can do what a restore could not.
    UndoEntry {
        entry: String,
    },
    /// `snapshot` is from before the edit that cannot be undone.
    RestoreWholeFile {
        snapshot: String,
    },
    /// A key of `file` cannot be restored alone. Without a `snapshot`, the user has named a time.
    RestoreFile {
        file: String,
        snapshot: Option<String>,
    },
    /// git env does not change the target of a symlink.
    ChangeSymlinkBack,
    /// An undo requires a file that was deleted.
    RestoreDeletedFile,
    /// A restore without a name did not go back past the change that created `file`.
    UndoToDeleteNewFile {
        file: String,
    },
    /// The log does not tell which config was good.
    NameGoodConfig,
    /// A bisect has neither a command nor a service to test.
    GiveBisectCommand,
    /// The command of a bisect ended in a way that aborts the bisect.
    BisectStatuses,
    /// A file was edited during a bisect.
    BisectAgain,
    /// The id or correlation id does not identify a change.
    ListChangeIds,
    /// A replay was started without a range or a correlation id.
    NameChangesToReplay,
    ReplayRenameAlone,
    /// The range is empty, maybe because its ends are in the wrong order.
    RangeOrder,
    /// The key has no old value to purge.
    SetNewValueBeforePurge {
        key: String,
    },
}
