//! The notes and hints of `import`.

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum ImportNote {
    // Reading the input.
    SkippedToolKeys { keys: Vec<String> },
    SkippedNulls { keys: Vec<String> },
    RepeatedKeys { keys: Vec<String> },
    BackslashesKept { keys: Vec<String> },
    OutsideReferences { keys: Vec<String>, is_protected: bool },
    ReferencesExpanded { keys: Vec<String> },

    // The effects of the import.
    NotInCurrentEnvironment { file: String, current: String, other: Option<String> },
    ReplacesOwnValues { file: String, keys: Vec<String>, is_staged: bool },
    SourceIsOverridden { source: String, file: String },
    SourceHasPlainSecrets { source: String },
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum ImportHint {
    // Reading the input.
    SupportedFormats,
    ExportAsJson,
    NameSyntax,
    SetSingleValue,
    DecryptOrExport,
    ImportEncryptedFile,
    RunCommandsWithDotenvx,

    // Choosing a layer, and the next steps.
    NameTarget,
    AllowReferences,
    Encrypt,
    EncryptOrReplace(Box<FileReplacement>),
    KeepSourceOrEncrypt { source: String, file: String },
    ShareAndRemoveSource { source: String, file: String, is_tracked: bool, is_staged: bool },
}

/// What the steps need that put a plain file in place of another tool's encrypted `file`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct FileReplacement {
    pub file: String,
    /// Unused names for the new plain file, and for a copy of the encrypted one.
    pub plain: String,
    pub copy: String,
    /// The `.gitignore` and the line that it needs, unless a rule ignores `file` already.
    pub ignore_rule: Option<(String, String)>,
    pub is_tracked: bool,
    pub is_source: bool,
}
