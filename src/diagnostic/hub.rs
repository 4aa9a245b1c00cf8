//! The notes and hints of `hub`.

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum HubNote {
    AssignedFreePort {
        key: String,
        file: String,
    },
    /// The target uses the settings that the source has not committed.
    BorrowedSettings,
    CreatedSymlink {
        file: String,
        destination: String,
    },
    DerivedValue {
        key: String,
        file: String,
    },
    /// The user cannot decrypt `file`, so it is not known whether it points at a moved port.
    EncryptedValuesNotChecked {
        file: String,
    },
    KeptKeysNotInSource {
        file: String,
        keys: Vec<String>,
    },
    /// The source has these local keys, and the target's `file` does not.
    LocalKeysMissing {
        file: String,
        keys: Vec<String>,
    },
    /// The rules of these keys have `local = true`, so the target keeps its values.
    LocalKeysNotCopied {
        keys: Vec<String>,
    },
    NoFileForLocalValue {
        key: String,
    },
    NoFilesToCopy,
    NoFreePort {
        key: String,
    },
    /// Two services in one directory have different defaults for the port `key`.
    PortSharedByServices {
        key: String,
    },
    SkippedFileWithoutDirectory {
        file: String,
    },
    SkippedTrackedFile {
        file: String,
    },
    /// `cause` is the message of the read error, in the source or in the target.
    SkippedUnreadableFile {
        file: String,
        cause: String,
    },
    ValueNotDerived {
        key: String,
    },
    /// These keys point at a moved port, but they can be neither changed nor overridden.
    ValuesCannotFollow {
        file: String,
        keys: Vec<String>,
    },
    ValuesFollowPorts {
        file: String,
        keys: Vec<String>,
    },
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum HubHint {
    AddMember,
    AvailableMembers {
        names: Vec<String>,
    },
    /// The only target of a sync is also its source.
    ChooseSourceOrTarget,
    NameSource,
    RemoveWorktreeWithGit,
    RepairOrPruneWorktree,
    UpdateMovedRepository,
}
