//! The notes and hints of `scan`.

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum ScanNote {
    /// A config file could not be loaded, so the scan does not know its current secrets. `cause` is
    /// the error's message.
    ConfigFileUnreadable { cause: String },
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum ScanHint {
    /// A commit was refused for its message, which is still in `file`.
    EditKeptMessage { file: String },
    /// A blob is missing, because the clone is partial or damaged.
    FetchMissingBlob,
    /// The user gave a fingerprint that no finding has.
    ListFingerprints,
    /// A staged file may have the values of a bisect's trial.
    StageAgainAfterBisect,
}
