//! The hints of `format`.

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum FormatHint {
    /// A value for a single key contains the placeholder of a redacted secret.
    MaskNeedsWholeFile,
    /// The name of a file selects no syntax.
    SupportedFileNames,
    /// An encrypted file contains conflict markers that are incomplete.
    ResolveMergeConflict,
    /// An encrypted file has a line that is not encrypted.
    ReplaceUnencryptedLine,
    /// An encrypted file has two lines for the same variable.
    DeleteDuplicateLine,
    /// An encrypted file is damaged.
    RestoreDamagedFileWithGit,
    /// An encrypted file has a newer format than this version can read.
    Upgrade,
    /// A change cannot be reverted, because it conflicts with later edits.
    ListBackups,
    /// A file is not text in any supported encoding.
    SaveAsUtf8OrRestore,
    /// The encoding of a file cannot store a character of the new value.
    SaveAsUtf8,
    /// A value cannot be written to a dotenv file safely.
    EditByHand,
    /// A quoted value has no closing quote.
    CloseQuoteOrRestore,
    /// A TOML table in a list cannot be replaced as a whole.
    SetTableKeysSeparately,
    /// A key does not identify one of the documents in a YAML file.
    StartKeyWithDocumentIndex,
    /// The syntax of a file has no null value.
    UnsetInsteadOfNull,
    /// A key is not a valid path.
    KeyPathSyntax,
    /// A key of a `.properties` or INI file is not valid, or is ambiguous.
    FlatKeySyntax,
    /// A `.properties` file has a backslash that starts an invalid escape.
    DoubleBackslash,
    /// A file with the name of an INI file has another syntax.
    NotIni,
    /// The value comes from the YAML anchor on `line`.
    EditAnchor { line: usize },
    /// The change cannot be made by key.
    EditWholeFile { path: String },
    /// dotenvx has encrypted the file.
    UseDotenvx { path: String, edit: ToolEdit },
    /// sops has encrypted the file.
    UseSops { path: String, edit: ToolEdit, layout: SopsLayout },
    /// dotenvx or sops is needed, and was not found.
    InstallEncryptionTool { name: &'static str },
    /// dotenvx or sops failed, and its message was not shown.
    DecryptByHand { is_sops: bool, path: String },
    /// dotenvx could not decrypt a value.
    ProvideDotenvxKey,
    /// dotenvx, sops or the writer of a pipe took too long.
    RaiseFetchTimeout,
    /// A value in a dotenvx file has a `$(command)`.
    OverrideCommandValue { key: String },
    /// git-crypt has encrypted the file.
    UnlockGitCrypt,
}

/// The change that the user wanted to make to a file of dotenvx or sops.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum ToolEdit {
    Any,
    Set(String),
    Unset(String),
}

/// How a file of sops is stored, which decides the command that changes it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum SopsLayout {
    Dotenv,
    /// sops does not take the file for dotenv by its name.
    DotenvWithOtherName,
    Nested,
    /// The whole text is one encrypted value.
    Wrapped,
}
