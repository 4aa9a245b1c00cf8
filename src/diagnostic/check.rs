//! The hints of `check`.

/// How to fix a `Problem`. Each `path` is relative to the current directory.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum CheckHint {
    AddKeysToTemplate,
    AddToGitignore,
    /// Git ignores an encrypted file that is meant to be committed.
    CommitIgnoredFile {
        path: String,
    },
    EncryptWithTool {
        tool: String,
    },
    /// `directory` is that of the Laravel app, unless it is the current directory.
    GenerateAppKey {
        directory: Option<String>,
    },
    /// A tracked file has a secret that is not committed yet. `path` is the `.local` file for it.
    MoveSecret {
        path: String,
        is_layer: bool,
    },
    /// The private file at `path` has the same secret as a committed file.
    ReplaceCopiedSecret {
        path: String,
    },
    /// A secret has a prefix that makes a bundler publish it.
    RemoveBrowserPrefix,
    RemoveOrAddReader,
    /// Like `MoveSecret`, for a secret that is committed.
    ReplaceCommittedSecret {
        path: String,
        is_layer: bool,
    },
    RestrictPermissions {
        path: String,
    },
    /// Set the variable again, so that git env quotes it for the loaders.
    RewriteValue {
        name: String,
    },
    /// `description` is the text from the variable's rule in the settings.
    SetRequiredVariable {
        is_secret: bool,
        name: String,
        description: Option<String>,
    },
    /// A required variable is not set, and the variable `similar` is set.
    SimilarVariableIsSet {
        name: String,
        similar: String,
    },
    StartWithGitEnv,
    UntrackFile {
        path: String,
        has_committed_secret: bool,
    },
    /// `description` is the text from the variable's rule in the settings.
    VariableDescription {
        name: String,
        description: String,
    },
}
