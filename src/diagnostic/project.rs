//! The notes and hints of `source`, `resolve` and `project`.

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum ProjectNote {
    /// `file` is a layer, but the app's loader does not read it.
    AppDoesNotFindFile {
        loader: &'static str,
        file: String,
    },
    /// The selected environment has no file, and another environment has a similar name.
    ConsentVariableIgnored {
        key: String,
    },
    EnvironmentMayBeTypo {
        environment: String,
        similar: String,
    },
    /// The config files have changed, but could not be recorded. `cause` is an error message.
    FilesNotRecorded {
        cause: String,
    },
    /// Git replaced an ignored file with a tracked version, and may have deleted that since.
    OverwrittenByGit {
        file: String,
        is_deleted: bool,
    },
    /// An encrypted file lists a reader whose entry is not valid. `cause` comes from the store.
    InvalidReader {
        file: String,
        line: usize,
        name: String,
        cause: String,
    },
    /// The selected directory has no layer, but its subdirectories have `files`.
    LayersOnlyInSubdirectories {
        files: Vec<String>,
        /// The directory of the first file, relative to the current directory.
        directory: String,
        /// The service that runs in that directory.
        service: Option<String>,
    },
    /// The loader reads only a part of the value, because of a `#` or a `$`.
    LoaderCutsValue {
        loader: &'static str,
        file: String,
        line: usize,
        key: String,
    },
    LoaderIgnoresFile {
        loader: &'static str,
        file: String,
    },
    LoaderRejectsEntry {
        loader: &'static str,
        file: String,
        line: usize,
        key: String,
    },
    LoaderSkipsEntry {
        loader: &'static str,
        file: String,
        line: usize,
        key: String,
    },
    /// The scanner cannot decrypt a changed file without asking the keychain.
    NewSecretsNotScanned {
        file: String,
    },
    /// `-e` named an environment that has no file of its own.
    NoEnvironmentFile {
        environment: String,
    },
    /// The file is encrypted with a key that a removed reader still has.
    RetiredKey {
        file: String,
    },
    /// `file` has the name of a config file, but it is a directory.
    SkippedDirectory {
        file: String,
    },
    /// The file has the name of an encrypted layer, but not its format.
    SkippedForeignEncryptedFile {
        file: String,
    },
    /// `file` has the name of a config file, but it is a device or a socket.
    SkippedDevice {
        file: String,
    },
    /// `file` is a named pipe, and this command has not opened it.
    PipeNotRead {
        file: String,
    },
    /// sops has encrypted the names in `file` too, and this command does not run it.
    WrappedFileNotRead {
        file: String,
    },
    /// There is no layer, but a file `name` that looks like a dotenv file of sops.
    EncryptedFileIsNoLayer {
        name: String,
    },
    StagedChangesNotApplied {
        keys: Vec<String>,
    },
    /// Lines that are neither an assignment nor a comment.
    UnparsedLines {
        file: String,
        lines: Vec<usize>,
        /// The app's loader, if it may reject the whole file because of these lines.
        strict_loader: Option<&'static str>,
    },
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum ProjectHint {
    /// A layer is a named pipe, and gave nothing.
    StartPipeWriter,
    /// Let `$file:` references in tracked files read `path`, which is outside the work tree.
    AllowOutsideFile {
        path: String,
    },
    AllowReadOnly,
    /// `snapshot` has the user's version of `file`, which is relative to the current directory.
    RestoreOverwrittenFile {
        file: String,
        snapshot: String,
        is_tracked: bool,
    },
    EnvironmentNameRules,
    /// Refer to a value of an encrypted layer by its name, instead of with `$file:`.
    ReferToEncryptedValueByName,
    ReviewReplacedKey,
    ReviewUnknownEncryptedFile,
    RunCheckForCause,
    SetMissingVariable {
        name: String,
    },
}
