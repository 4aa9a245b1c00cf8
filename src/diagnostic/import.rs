//! The notes and hints of `import`.

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum ImportNote {
    // Reading the input.
    SkippedToolKeys { keys: Vec<String> },
    SkippedNulls { keys: Vec<String> },
    RepeatedKeys { keys: Vec<String> },
    BackslashesKept { keys: Vec<String> },
    OutsideReferences { keys: Vec<String> },

    // The effects of the import.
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
    EncryptOrMoveAside { file: String, is_tracked: bool, is_source: bool },
    KeepSourceOrEncrypt { source: String, file: String },
    ShareAndRemoveSource { source: String, file: String, is_tracked: bool, is_staged: bool },
}
