//! The notes and hints of `transaction`.

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum TransactionNote {
    /// An affected service was not restarted, because git env did not start it.
    ServiceStartedManually { service: String, pid: i32 },
    /// The user asked for a restart, but the change affects no running service.
    NoServiceAffected,
    /// git env did not create the container, and the user has not asked for a restart.
    ContainerKeepsOldValues { service: String },
    /// A service failed after the change. It also failed before, so there was no rollback.
    ServiceWasAlreadyFailing { service: String },
    /// A file that the change created was added to `.git/info/exclude`.
    NewFileIgnored { file: String },
    /// `git add` was skipped for a changed file.
    UntrackedFileNotAdded { file: String },
    /// An encrypted file should be committed, but git ignores its whole directory.
    EncryptedFileInIgnoredDirectory { file: String },
    /// `rule` was added to the file `gitignore`, so that the encrypted file can be committed.
    EncryptedFileUnignored { file: String, gitignore: String, rule: String },
    /// The newest snapshot cannot be opened. `cause` is the message of the error.
    NewestSnapshotUnreadable { cause: String },
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum TransactionHint {
    /// The change introduces a validation error.
    FixInvalidValue,
    /// git env can take over a service that was started manually.
    TakeOverService {
        service: String,
    },
    /// A backup could not be written.
    MakeBackupPossible,
    /// The readers or the key of an encrypted file changed.
    CommitAccessChange,
    /// The change was applied, and can be undone.
    Undo,
    /// The path to write is not a regular file.
    NameAnotherFile,
    AddLayerAbovePipe {
        file: String,
    },
    /// The file is encrypted with a key that a removed reader still has.
    MergeRemovalOrTrustKey,
    /// The change would write a secret to a file that git could commit.
    UseIgnoredFile {
        file: String,
    },
    /// The change would write a secret to a layer whose defaults git tracks.
    UseLocalFile {
        file: String,
    },
    /// The change would give different content to two paths of the same file.
    RemoveSymlink,
    /// For an agent: only the user may make this change.
    AskTheUser,
    /// For an agent: which files it may use.
    ManagedFiles,
    /// For an agent: the key belongs to this nested file.
    NameNestedFile {
        file: String,
    },
    /// For an agent: the change would discard another author's staged edit.
    UserMustResolveStagedEdit,
}
