//! The notes and hints of `config` and `detect`.

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum ConfigNote {
    /// Detection skipped a file that is too large, is not text, or is outside the work tree.
    UnreadableFile { path: String },
    /// Detection skipped a file that it could not load. `error` is the message of the `Error`.
    InvalidFile { error: String },
    /// A template such as `.env.example` is a symlink to a file outside the work tree.
    TemplateOutsideWorkTree { path: String },
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum ConfigHint {
    /// The user named a service, but the settings declare no services.
    DeclareService,
    /// The user named a service that is not among the declared services.
    DeclaredServices { names: Vec<String> },
    /// The settings that are valid in the table that has an unknown setting.
    ValidSettings { names: Vec<String> },
}
