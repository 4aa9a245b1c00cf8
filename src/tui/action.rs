//! The operations that a key press can start and that may write.

use std::path::Path;

use super::message::{Message, Tone, outcome_messages, service_messages};
use super::rows::RowId;
use super::worker::Reporter;
use crate::display::pluralize;
use crate::edit::{self, KeyPackages, SetRequest, StagedChange};
use crate::error::Result;
use crate::format::EditOp;
use crate::fs::TreePath;
use crate::history;
use crate::hub;
use crate::project::{Caller, Project, Selection, Unattended};
use crate::query::{self, Reach};
use crate::run::{self, CommandOverrides, ExportFormat, ExportRequest};
use crate::service::{self, ServiceAction};
use crate::transaction::Options;
use crate::value::Value;

pub enum Action {
    /// Stages edits as if from `directory`. Without it, each key goes to the package that has it.
    Stage {
        edits: Vec<(String, EditOp)>,
        directory: Option<TreePath>,
    },
    /// Stages a value in which each mask stands for a secret of the variable's current value.
    StageKeepingSecrets {
        row: RowId,
        edited: Value,
    },
    /// Removes the temporary override of the named variable.
    RemoveOverride(String),
    /// Discards the staged changes of `keys` in `file`. No keys means all keys, and no file means
    /// all files. If a named key has no staged change, an agent's request for it is declined.
    DiscardStaged {
        keys: Vec<String>,
        file: Option<TreePath>,
    },
    Apply,
    /// Applies one staged change.
    ApplyOne(StagedChange),
    /// Undoes the log entry with this id, or else the last applied change.
    Undo(Option<String>),
    /// Takes a snapshot, which may have a name.
    CreateSnapshot(Option<String>),
    UseEnvironment(String),
    RestoreSnapshot(String),
    ControlService(ServiceAction, String),
    Export {
        file: String,
        with_secrets: bool,
    },
}

impl Action {
    /// Runs the operation, and returns the messages that describe its result.
    pub fn perform(
        self,
        project: &Project,
        selection: &Selection,
        reporter: &mut Reporter,
    ) -> Result<Vec<Message>> {
        let options = &Options::default();
        let outcome = match self {
            Self::Stage { edits, directory } => {
                let packages = match directory {
                    Some(_) => KeyPackages::new(),
                    None => query::packages_to_change(
                        project,
                        selection,
                        &edits,
                        Reach::OneFile,
                        &mut Unattended,
                    )?,
                };
                let selection = in_package(selection, directory);
                let request = SetRequest { assignments: edits, packages, ..SetRequest::default() };
                hub::set(project, &selection, &request, options, reporter)?
            }
            Self::StageKeepingSecrets { row, edited } => {
                let selection = in_package(selection, row.package);
                edit::set_keeping_secrets(project, &selection, &row.name, &edited, reporter)?
            }
            Self::RemoveOverride(key) => {
                edit::reset_temporary(project, selection, &[key], options, reporter)?
            }
            Self::Apply => {
                edit::apply(project, selection, &[], hub::follow_ports, options, reporter)?
            }
            Self::ApplyOne(change) => edit::apply_one_change(
                project,
                selection,
                &change,
                hub::follow_ports,
                options,
                reporter,
            )?,
            Self::Undo(id) => history::undo(project, selection, id.as_deref(), options, reporter)?,
            Self::CreateSnapshot(name) => {
                return create_snapshot(project, selection, name.as_deref(), reporter);
            }
            Self::UseEnvironment(environment) => {
                edit::use_environment(project, selection, &environment, options, reporter)?
            }
            Self::RestoreSnapshot(id) => {
                history::restore_snapshot(project, selection, Some(&id), None, options, reporter)?
            }
            Self::DiscardStaged { keys, file } => {
                let reset = edit::reset(project, selection, &keys, file.as_ref(), false, reporter)?;
                let text = if reset.declined.is_empty() {
                    format!("discarded {}", pluralize(reset.discarded.len(), "staged change"))
                } else {
                    "declined the request".into()
                };
                return Ok(vec![Message::new(Tone::Success, text)]);
            }
            Self::ControlService(service_action, service) => {
                reporter.has_consent = true;
                let outcome =
                    service::control(project, selection, service_action, &[service], reporter)?;
                return Ok(outcome.services.iter().flat_map(service_messages).collect());
            }
            Self::Export { file, with_secrets } => {
                return export(project, selection, file.as_ref(), with_secrets, reporter);
            }
        };
        Ok(outcome_messages(&outcome))
    }
}

/// Selects the directory `package`, if there is one.
pub fn in_package(selection: &Selection, package: Option<TreePath>) -> Selection {
    selection.in_directory(package.unwrap_or_else(|| selection.directory.clone()))
}

fn create_snapshot(
    project: &Project,
    selection: &Selection,
    name: Option<&str>,
    reporter: &mut Reporter,
) -> Result<Vec<Message>> {
    let snapshot = history::create_snapshot(project, selection, name, reporter)?;
    let files = pluralize(snapshot.files.len(), "file");
    let text = format!("saved {files} in the snapshot {}", name.unwrap_or(&snapshot.id));
    Ok(vec![Message::new(Tone::Success, text)])
}

fn export(
    project: &Project,
    selection: &Selection,
    file: &Path,
    with_secrets: bool,
    reporter: &mut Reporter,
) -> Result<Vec<Message>> {
    let project = &project.with_caller(Caller { reveal: with_secrets, ..project.caller.clone() });
    let format = match file.extension().and_then(|extension| extension.to_str()) {
        Some("json") => ExportFormat::Json,
        Some("sh") => ExportFormat::Shell,
        _ => ExportFormat::Dotenv,
    };
    let request = ExportRequest {
        format,
        overrides: CommandOverrides::default(),
        without_secrets: !with_secrets,
        output: Some(file.to_owned()),
        allow_tracked: false,
    };
    let count = run::export(project, selection, &request, reporter)?.exported.len();
    let text = format!("wrote {} to {}", pluralize(count, "variable"), file.display());
    Ok(vec![Message::new(Tone::Success, text)])
}
