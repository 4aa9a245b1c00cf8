//! The notes and hints about references to secret managers.

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum ReferenceNote {
    /// A temporary override with a plain value has priority over a reference.
    HiddenByOverride { key: String },
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum ReferenceHint {
    Allow,
    /// A change would put a plain value in place of a reference.
    AllowPlainValue,
    /// An export would write a fetched value to a file.
    RunInsteadOfExportFile,
}
