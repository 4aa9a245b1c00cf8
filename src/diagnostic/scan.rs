//! The notes and hints of `scan`.

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum ScanNote {
    /// A config file could not be loaded, so the scan does not know its current secrets. `cause` is
    /// the error's message.
    ConfigFileUnreadable { cause: String },
    /// The repository lacks `count` objects that the scan needs. If it lacks trees, the objects in
    /// them are not counted.
    ObjectsMissing { count: usize, has_trees: bool },
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum ScanHint {
    /// A commit was refused for its message, which is still in `file`.
    EditKeptMessage { file: String },
    /// This partial clone lacks objects that `remote` has.
    FetchMissingObjects { remote: String },
    /// A clone that is not partial lacks objects, so it is damaged.
    RepairMissingObjects,
    /// The user gave a fingerprint that no finding has.
    ListFingerprints,
    /// A staged file may have the values of a bisect's trial.
    StageAgainAfterBisect,
}
