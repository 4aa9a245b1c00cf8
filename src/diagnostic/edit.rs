//! The notes and hints of `edit`.

/// A key, and the file or other source that defines it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct KeyAndPlace {
    pub key: String,
    pub place: String,
}

/// The type of a value in a JSON, YAML or TOML file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum ValueType {
    String,
    Number,
    Boolean,
    Null,
    Date,
    ListOrMap,
}

/// In these notes, `source` is the place that provides the final value of `key`, such as a file and
/// line. `problems` is the list of validation errors, as `git env check` reports them.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum EditNote {
    // The stage.
    NothingStaged,
    StillStaged { keys: Vec<String> },
    ApplyWillRefuse { problems: String },
    ReplacesStagedChanges { keys: Vec<String> },
    RemovalStillStaged { key: String, file: String },

    // Renaming.
    DeclaredSecret { key: String },
    BrowserPrefixRemoved { key: String, prefix: &'static str },

    // Switching the environment.
    EnvironmentValuesOverridden { environment: String, overrides: Vec<KeyAndPlace> },
    OtherEnvironmentSelected,

    // The file that a key is written to.
    SecretRedirected { key: String, file: String, is_tracked: bool, local_file: String },
    KeyAlsoInSubdirectory { key: String, files: Vec<String> },
    FileIsShared { file: String, readers: Vec<String> },
    FileNotSpecificToService { file: String },
    FileNotRead { app: String, file: String },

    // Effects that the user may not expect.
    OldValueHasCopies { key: String, copies: Vec<KeyAndPlace> },
    ChangedThroughYamlAnchor { keys: Vec<String> },
    StillSetThroughYamlAnchor { key: String },
    StillSet { key: String, source: String },
    UndefinedReferences { key: String, names: Vec<String> },
    ServiceUsesOtherFile { service: String, key: String, source: String },
    OverriddenInPackages { key: String, files: Vec<String> },
    OverriddenTemporarily { key: String, file: String },
    OverriddenByShell { key: String, file: String },
    OverriddenByLayer { key: String, file: String, source: String },
    PossibleTypo { key: String, file: String, similar_key: String },

    // Types and quoting.
    TypeChosen { key: String, new: ValueType },
    TypeChanged { key: String, old: ValueType, new: ValueType },
    JavaReadsBomAsKey { key: String, file: String },
    TrailingZeroIgnored { key: String },
    LoaderDoesNotExpand { key: String, loader: &'static str },
    MisreadByLoaders { key: String, loaders: Vec<String> },
    MisreadByNewerDotenvExpand { key: String },
}

/// In these hints, `quoted_name` is the key or file that identifies a staged edit. It is already
/// quoted for a shell.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum EditHint {
    // Renaming.
    RenameFromRoot,
    ResetOverrideFirst {
        quoted_name: String,
    },
    UnsetBeforeRename {
        quoted_name: String,
    },
    DeclareSecret {
        key: String,
    },
    DeclareNotSecret {
        key: String,
    },

    // The stage.
    ShowStagedChanges,
    ApplyOrResetFirst {
        quoted_name: String,
    },
    ResetAndStageAgain {
        quoted_name: String,
    },
    KeepManualEditOrSetAgain {
        key: String,
        quoted_name: String,
    },
    KeepManualEditOrWriteAgain {
        quoted_name: String,
    },
    ResetDependentChanges,
    ResetRemoval {
        quoted_name: String,
    },

    // The file that a key is written to.
    CreateEnvironment {
        name: String,
    },
    NameFile,
    NameFileOrListLayers {
        file: String,
    },
    CopyBaseFileFirst {
        file: String,
    },
    KeyIsInOtherFiles {
        files: Vec<String>,
    },
    ChangeKeyInSubdirectory {
        directory: String,
        service: Option<String>,
    },
    SetValueInsteadOfGenerating {
        key: String,
    },
    SetEverywhere {
        undo_first: bool,
    },

    // Keys and values.
    VariableNameSyntax,
    SetIntendedValue {
        key: String,
    },
    OmitTemporaryFlag,
    KeepReferenceInFile,
    OmitTypeFlag,
    SetInnerKeyOrType,
    EncodeValueOrUseFile,
    DeclareLoader,
    WritePlainAssignment,
    EncodeValueOrDeclareLoader,

    // Editing a whole file.
    UseEditor,
    /// The edited copy of `file` was not staged, and is kept at the path `draft`.
    WriteSavedDraft {
        file: String,
        draft: String,
    },
    /// The file has a syntax error, so its secrets cannot be redacted.
    EditWithReveal {
        file: String,
    },
    AvoidAmbiguousMask,
}
