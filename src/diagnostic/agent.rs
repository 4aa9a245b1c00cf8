//! The hints of `agent`.

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum AgentHint {
    NameNewFile,
    NameUnusedExportFile,
    /// `directory` is empty for the root of the work tree.
    AskUserToSet {
        name: String,
        directory: String,
    },
    WaitForApply,
}
