//! Passes the resolved variables to other programs: `run` starts a program with them, and `export`
//! writes them as text.

mod command;
mod direnv;
mod environment;
mod export;
mod github;
mod github_names;
mod only;
mod output_file;
mod profile;
mod references;
mod value_files;
mod withheld;

pub use command::{
    CommandVariables, PreparedCommand, ReadyCommand, RunRequest, command_variables, prepare,
};
pub use direnv::{DirenvScript, direnv_script};
pub use environment::{CommandOverrides, ReferenceConsent};
pub use export::{ExportFormat, ExportOutcome, ExportRequest, export};
pub use github::{GithubExport, RunnerOutput, export_to_github};
pub use references::{ListedReference, ReferenceAction, References, references};
