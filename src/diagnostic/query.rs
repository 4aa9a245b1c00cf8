//! The notes and hints of `query`.

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum QueryNote {
    /// The old and new values of some log entries are lost. `cause` is an error message.
    ChangeRecordUnreadable {
        cause: String,
    },
    /// `cause` is the message of the error that stopped the check.
    CheckFailed {
        cause: String,
    },
    /// The command acts on `keys` in the directory `package`, and not in the current directory.
    KeysInPackage {
        keys: Vec<String>,
        package: String,
    },
    /// Several `packages` set `key`, and a temporary override cannot be limited to one.
    OverrideReachesPackages {
        key: String,
        packages: Vec<String>,
    },
    /// The app's loader prefers the shell's value of `key` to the value in the files.
    LoaderPrefersShellValue {
        key: String,
        loader: &'static str,
    },
    /// The settings file of a revision is invalid. `cause` is an error message.
    RevisionSettingsIgnored {
        cause: String,
    },
    /// `word` names both a snapshot and a git revision, and the snapshot is used.
    SnapshotHidesRevision {
        word: String,
    },
    StagedChangeNotShown {
        file: String,
    },
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum QueryHint {
    /// Repeat `command` with one of the `selectors` as the value of `-s`.
    ChoosePackage {
        command: &'static str,
        key: String,
        selectors: Box<[String]>,
        /// The value of `-e`.
        environment: Option<String>,
        reveals: bool,
        /// Whether no package has the key yet.
        is_new: bool,
    },
    /// The second end of a diff has a retired key, and may only be behind the first end.
    CompareSinceMergeBase,
    /// The variable is set only in `files`, which are in subdirectories.
    KeyInSubdirectory {
        files: Vec<String>,
        /// The directory of the first file, relative to the current directory.
        directory: String,
        /// The service that runs in that directory.
        service: Option<String>,
    },
    /// There is no layer, but there are these other config files.
    ListOtherFiles {
        files: Vec<String>,
    },
    ListOtherWorktreeSnapshots {
        count: usize,
    },
    /// Repeat the same command, and reveal the secret.
    RepeatWithReveal,
    RestoreDeletedFile {
        file: String,
    },
    RevealFileWithSyntaxError,
    RevealVariable {
        key: String,
    },
    /// This work tree does not have the ignored config files of the main work tree.
    SyncMissingFiles,
    /// A revision was not found, and the clone is shallow.
    Unshallow,
}
