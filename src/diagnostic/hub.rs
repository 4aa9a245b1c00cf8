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
    /// The default of `key` in the source code `file` points at a moved port.
    DefaultCannotFollow {
        file: String,
        key: String,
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
    /// These keys point at the target's ports, and the source's values would not.
    KeptOwnAddresses {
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
    /// The checkout hook did not derive `key`, because only the new branch has that rule.
    RuleNotInSource {
        key: String,
    },
    SkippedLayerOfOneTree {
        file: String,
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
    /// The work tree `tree` still has the old name of the key, in `directory`.
    TreeHasOldKey {
        tree: String,
        directory: String,
        file: Option<String>,
        old: String,
        new: String,
    },
    /// The variable `url` ends in the value that the derived `key` has in another work tree.
    UrlKeepsOtherValue {
        file: String,
        url: String,
        key: String,
    },
    UsesBorrowedSettings {
        source: String,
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
    ValuesNotFollowed {
        file: String,
        keys: Vec<String>,
        reason: NotFollowed,
    },
    /// A change gives `port` the number of `other`. Each is a variable with its file.
    PortsCollide {
        port: String,
        other: String,
    },
    /// `set` writes the local `key` to the ignored `file`, and not to a committed one.
    LocalValueRedirected {
        key: String,
        file: String,
    },
}

/// Why a value keeps the number that a port has left.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum NotFollowed {
    Edited,
    PortRemoved,
    SharedNumber,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum HubHint {
    AddMember,
    AvailableMembers {
        names: Vec<String>,
    },
    ChangeSettingsInSource,
    RenameInSourceFirst,
    /// The only target of a sync is also its source.
    ChooseSourceOrTarget,
    NameSource,
    RemoveWorktreeWithGit,
    RepairOrPruneWorktree,
    UpdateMovedRepository,
}
