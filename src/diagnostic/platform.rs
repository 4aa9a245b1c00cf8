//! The hints of `fs`, `crypto`, `git` and `process`.

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum PlatformHint {
    InstallGit,
    SetEditor,
    CheckRepository,
    FetchFullHistory,
    RunFromRoot,
    EnterOrCreateRepository,
    /// The current directory is a git directory or a bare repository.
    EnterWorkTree,
    RunAgain,
    /// The service to stop is an ancestor of this process.
    UseAnotherShell,
    AskForPublicKey,
    /// The file that holds the public key of an identity in the keychain is damaged.
    RestoreKeychainMarker,
    UnlockKeychain,
    FillKeyVariable,
    FixIdentityPath,
    UnsetIdentityVariable,
    /// Describes what a valid identity looks like.
    IdentityFormat,
    MakeWritable {
        path: String,
    },
}
