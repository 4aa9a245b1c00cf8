//! The notes and hints of `template`.

use std::collections::BTreeMap;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum TemplateNote {
    /// The value of `variable` in a template could not be computed. `cause` is the error message.
    VariableLeftBlank { template: String, line: usize, variable: String, cause: String },
    /// These variables are still empty, or still have a placeholder.
    VariablesWithoutValue { names: Vec<String> },
    /// The file that the user named in an answer gives no value for `variable`.
    AnswerFileUnreadable { variable: String },
    /// The layers lack these keys. With `needs_root`, only a command at the root adds them all.
    MissingKeys { keys_by_template: BTreeMap<String, Vec<String>>, needs_root: bool },
    /// The directory of `template` has no layer yet.
    NotCopiedYet { template: String, target: String },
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
