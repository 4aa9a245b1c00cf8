//! The notes and hints for a project that is read without git, as in a container.

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum ContainerNote {
    NotCheckedWithoutGit,
    /// The current directory has no layer, and nothing marks a directory above it as the root.
    ParentsNotSearched,
    /// The git directory is read-only.
    RevealNotLogged,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum ContainerHint {
    /// `example` is a file that the environment would read.
    AddEnvironmentFile {
        example: Option<String>,
    },
    AllowFile {
        path: String,
    },
    AllowReferences,
    CopyConfigFiles,
    /// Git refuses a repository of another user.
    DeclareSafeDirectory,
    GiveProjectOneOwner,
    GiveReadersKey,
    LeaveOutUnreadableFile,
    /// The clone has no record of an encrypted file, and its first commit cannot be read.
    OpenFileWithGit,
    SettleConflictInClone,
}
