//! The notes and hints of `hub`.

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum HubNote {
    /// These variables contain an address with a port that the sync replaced.
    AddressesUseOldPort {
        keys: Vec<String>,
    },
    AssignedFreePort {
        key: String,
        file: String,
    },
    CreatedSymlink {
        file: String,
        destination: String,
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
    NoFilesToCopy,
    NoFreePort {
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
