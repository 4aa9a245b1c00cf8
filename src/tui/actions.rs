//! What the keys can set off: each is one operation, and a few lines on how it went.

use std::path::Path;

use super::app::{App, Dialog, Tone};
use super::work::Reporter;
use crate::change::{self, Change, Options, Outcome, Request};
use crate::display::name;
use crate::error::Result;
use crate::format::Setting;
use crate::fs::TreePath;
use crate::notes::{counted, listed};
use crate::query;
use crate::run::{self, Choices, ExportFormat, ExportRequest};
use crate::service::{self, Order, Report, Verdict};
use crate::store::Status;
use crate::workspace::{Caller, Workspace};

type Lines = Vec<(Tone, String)>;

pub enum Action {
    /// From this folder, if not the current one.
    Stage(Vec<(String, Setting)>, Option<TreePath>),
    DropOverride(String),
    /// Of these keys, or with none, all that is staged; in any file, or in this one.
    Reset(Vec<String>, Option<TreePath>),
    Apply,
    Undo,
    Use(String),
    Restore(String),
    Control(Order, String),
    Export {
        file: String,
        with_secrets: bool,
    },
}

impl Action {
    fn perform(self, workspace: &mut Workspace, reporter: &mut Reporter) -> Result<Lines> {
        let options = &Options::default();
        let outcome = match self {
            Self::Stage(settings, folder) => {
                workspace.folder = folder.unwrap_or(workspace.folder.clone());
                change::set(
                    workspace,
                    &Request { settings, ..Request::default() },
                    options,
                    reporter,
                )
            }
            Self::DropOverride(key) => {
                change::reset_temporary(workspace, &[key], options, reporter)
            }
            Self::Apply => change::apply(workspace, &[], options, reporter),
            Self::Undo => change::undo(workspace, options, reporter),
            Self::Use(environment) => {
                change::use_environment(workspace, &environment, options, reporter)
            }
            Self::Restore(id) => {
                change::restore_snapshot(workspace, Some(&id), None, options, reporter)
            }
            Self::Reset(keys, only) => {
                let dropped = change::reset(workspace, &keys, only.as_ref(), false, reporter)?;
                let what = if dropped.declined.is_empty() {
                    counted(dropped.dropped.len(), "staged change")
                } else {
                    "the request".into()
                };
                return Ok(vec![(Tone::Good, format!("dropped {what}"))]);
            }
            Self::Control(order, service) => {
                reporter.has_leave = true;
                return Ok(service::control(workspace, order, &[service], reporter)?
                    .services
                    .iter()
                    .flat_map(tell_report)
                    .collect());
            }
            Self::Export { file, with_secrets } => {
                return export(workspace, file.as_ref(), with_secrets, reporter);
            }
        };
        outcome.map(|outcome| tell_outcome(&outcome))
    }
}

fn export(
    workspace: &mut Workspace,
    file: &Path,
    with_secrets: bool,
    reporter: &mut Reporter,
) -> Result<Lines> {
    workspace.caller.reveal = with_secrets;
    let format = match file.extension().and_then(|ending| ending.to_str()) {
        Some("json") => ExportFormat::Json,
        Some("sh") => ExportFormat::Shell,
        _ => ExportFormat::Dotenv,
    };
    let (choices, output) = (Choices::default(), Some(file.to_owned()));
    let request = ExportRequest {
        format,
        choices,
        without_secrets: !with_secrets,
        output,
        allow_tracked: false,
    };
    let count = run::export(workspace, &request, reporter)?.exported.len();
    Ok(vec![(Tone::Good, format!("wrote {} to {}", counted(count, "variable"), file.display()))])
}

fn tell_outcome(outcome: &Outcome) -> Lines {
    let count = counted(outcome.changes.len(), "change");
    let end = match outcome.status {
        Status::Unchanged => (Tone::Plain, "nothing to change".into()),
        Status::Staged => {
            (Tone::Good, format!("staged {count}; Tab leads to Changes, where `a` applies"))
        }
        Status::RolledBack => (Tone::Bad, "rolled back: the files are as they were".into()),
        Status::AppliedNotRestarted => {
            (Tone::Warning, format!("applied {count}, and not every service has it"))
        }
        _ => (Tone::Good, format!("applied {count}")),
    };
    outcome.restarts.iter().flat_map(tell_report).chain([end]).collect()
}

fn tell_report(report: &Report) -> Lines {
    let Report { service, status, reason, log, elapsed_ms, .. } = report;
    let reason = reason.as_ref().map(|reason| format!(": {reason}")).unwrap_or_default();
    let first = match status {
        Verdict::Ready => {
            (Tone::Good, format!("{service} is ready, after {:.1}s", *elapsed_ms as f64 / 1000.0))
        }
        Verdict::Failed => (Tone::Bad, report.failure() + &reason),
        Verdict::Restored => (Tone::Warning, format!("{service} is running on the old values")),
        other => (Tone::Plain, format!("{service}: {}{reason}", name(other))),
    };
    let last = log[log.len().saturating_sub(3)..]
        .iter()
        .map(|line| (Tone::Faint, format!("  {service} | {line}")));
    [first].into_iter().chain(last).collect()
}

impl App<'_> {
    /// One at a time. An edit waits its turn; anything else is refused, since it was chosen with the
    /// first one's result not in view.
    pub fn act(&mut self, action: Action) {
        match action {
            _ if !self.worker.is_writing() => {
                self.messages.clear();
                self.begin(action);
            }
            Action::Stage(..) => self.waiting.push_back(action),
            _ => self.messages.push((
                Tone::Bad,
                "that was not done, since another change was in progress".into(),
            )),
        }
    }

    fn begin(&mut self, action: Action) {
        self.ending.interrupt(false);
        self.unmasked = None;
        let job = |workspace: &mut Workspace, reporter: &mut Reporter| {
            action.perform(workspace, reporter)
        };
        let writer = self.worker.start(self.caller.clone(), job, |app, lines, remarks| {
            app.worker.finish();
            app.messages.retain(|(tone, _)| *tone == Tone::Bad);
            app.messages.extend(remarks.notes.into_iter().map(|note| (Tone::Warning, note)));
            app.messages.extend(lines.unwrap_or_else(|error| tell_error(&error)));
            app.reload();
            if let Some(next) = app.waiting.pop_front() {
                app.begin(next);
            }
        });
        self.worker.hold(writer);
    }

    /// Asks, and names what would be taken back.
    pub fn offer_undo(&mut self) {
        let options = Options { dry_run: true, ..Options::default() };
        self.worker.start(
            self.caller.clone(),
            move |workspace, reporter| change::undo(workspace, &options, reporter),
            |app, outcome, _| match outcome {
                Ok(outcome) => {
                    let name = |Change { touched, .. }: &Change| {
                        touched.variable.clone().or(touched.file.as_ref().map(TreePath::to_string))
                    };
                    let names = listed(outcome.changes.iter().filter_map(name));
                    let question = format!("Take back the last applied change ({names})?");
                    app.dialog.get_or_insert(Dialog::Confirm(question, Action::Undo));
                }
                Err(error) => app.messages = tell_error(&error),
            },
        );
    }

    pub fn unmask(&mut self, key: String) {
        let (caller, name) = (Caller { reveal: true, ..self.caller.clone() }, key.clone());
        self.worker.start(
            caller,
            move |workspace, _| query::get(workspace, &key, None),
            |app, variable, _| match variable {
                Ok(variable) if app.row().is_some_and(|row| row.name == name) => {
                    (app.unmasked, app.unmasked_at) =
                        (Some(name).zip(variable.value), app.current_stamps())
                }
                Ok(_) => {}
                Err(error) => app.messages = tell_error(&error),
            },
        );
    }
}

pub fn tell_error(error: &crate::error::Error) -> Lines {
    let hint = error.hint.iter().map(|hint| (Tone::Faint, format!("hint: {hint}")));
    [(Tone::Bad, format!("error: {error}"))].into_iter().chain(hint).collect()
}
