//! The notes and hints of `template`.

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum TemplateNote {
    /// The value of `key` in a template could not be computed. `cause` is the error message.
    KeyLeftBlank { template: String, line: usize, key: String, cause: String },
    /// These keys are still empty, or still have a placeholder.
    KeysWithoutValue { keys: Vec<String> },
    /// The file that the user named in an answer gives no value for `key`.
    AnswerFileUnreadable { key: String },
    /// An ignore rule matches a new template. `file_name` is the last part of `path`.
    TemplateIsIgnored { path: String, file_name: String },
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum TemplateHint {
    CreateTemplate,
    SetMissingValues,
    /// Only files can be allowed, not directories.
    AllowEachFile,
}
