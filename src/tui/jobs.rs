//! Starts the operations that the user asks for, and stores their results in the `App`.

use super::action::{Action, in_package};
use super::app::{App, RevealedSecret};
use super::dialog::{Dialog, EditorRequest, PreviewDialog};
use super::message::{Message, Tone, error_messages};
use super::rows::RowId;
use super::text::{diff_lines, message_lines};
use super::worker::Reporter;
use crate::edit::{self, StagedChange};
use crate::error::Result;
use crate::history;
use crate::hub;
use crate::project::{Caller, Project, Selection, Unattended, changed_names};
use crate::query;
use crate::store::AuditItem;
use crate::transaction::{Options, Outcome};

impl App {
    /// Starts `action`, unless another action is running. In that case an edit is queued. Any
    /// other action is refused, because the user chose it without seeing the first result.
    pub fn submit(&mut self, action: Action) {
        if !self.worker.is_writing() {
            self.messages.clear();
            self.start_action(action);
        } else if matches!(action, Action::Stage { .. } | Action::StageKeepingSecrets { .. }) {
            self.queued_edits.push_back(action);
        } else {
            self.report_busy();
        }
    }

    /// Asks the main loop to open the editor, unless an action is running.
    pub fn request_editor(&mut self, request: EditorRequest) {
        if self.worker.is_writing() {
            self.report_busy();
        } else {
            self.editor_request = Some(request);
        }
    }

    fn report_busy(&mut self) {
        let text = "nothing was done, because another change is in progress; try again later";
        self.messages.push(Message::new(Tone::Error, text));
    }

    fn start_action(&mut self, action: Action) {
        self.signals.set_interrupted(false);
        self.revealed = None;
        let lock_wait = self.worker.new_lock_wait();
        let writer = self.worker.start(
            self.caller.clone(),
            self.selection.named_environment(),
            |project, selection, reporter| {
                reporter.lock_wait = Some(lock_wait);
                action.perform(project, selection, reporter)
            },
            |app, result, diagnostics| {
                app.worker.wait_for_writer();
                app.messages.retain(|message| message.tone == Tone::Error);
                app.messages.extend(diagnostics.notes.into_iter().map(Message::warning));
                if let Err(error) = &result
                    && app.worker.lock_wait.is_waiting()
                {
                    // The user has cancelled the wait. The queued edits would wait for the same lock.
                    app.queued_edits.clear();
                    app.exit_note = app.wants_to_quit.then(|| error.message.clone());
                }
                app.messages.extend(result.unwrap_or_else(|error| error_messages(&error)));
                app.reload();
                if let Some(next) = app.queued_edits.pop_front() {
                    app.start_action(next);
                }
            },
        );
        self.worker.set_writer(writer);
    }

    /// Shows what undoing the log entry `id` would change, and asks the user to confirm it. Without
    /// an id, the last applied change is undone.
    pub fn confirm_undo(&mut self, id: Option<String>) {
        let subject =
            id.as_ref().map_or("the last applied change".into(), |id| format!("entry {id}"));
        self.confirm_with_preview(
            move |project, selection, options, reporter| {
                let outcome = history::undo(project, selection, id.as_deref(), options, reporter)?;
                Ok((outcome, Action::Undo(id)))
            },
            move |names| format!("Undo {subject} ({names})?"),
        );
    }

    /// Shows what applying only `change` would write, and asks the user to confirm it. That can be
    /// more than one key, if a whole file is staged.
    pub fn confirm_apply_one(&mut self, change: AuditItem) {
        self.confirm_with_preview(
            move |project, selection, options, reporter| {
                let change = StagedChange::select(project, change)?;
                let outcome = edit::apply_one_change(
                    project,
                    selection,
                    &change,
                    hub::follow_ports,
                    options,
                    reporter,
                )?;
                Ok((outcome, Action::ApplyOne(change)))
            },
            |names| format!("Apply only {names}?"),
        );
    }

    /// Runs `dry_run`, and shows its diff in a dialog that runs its action on yes. `question` gets
    /// the names of the keys that would change.
    fn confirm_with_preview(
        &mut self,
        dry_run: impl FnOnce(&Project, &Selection, &Options, &mut Reporter) -> Result<(Outcome, Action)>
        + Send
        + 'static,
        question: impl FnOnce(&str) -> String + Send + 'static,
    ) {
        self.worker.start(
            self.caller.clone(),
            self.selection.named_environment(),
            |project, selection, reporter| {
                dry_run(project, selection, &Options::default().preview(), reporter)
            },
            |app, outcome, diagnostics| match outcome {
                Ok((outcome, action)) => {
                    let names = changed_names(outcome.changes.iter().map(|change| &change.item));
                    let question = question(if names.is_empty() { "no change" } else { &names });
                    let notes: Vec<_> =
                        diagnostics.notes.into_iter().map(Message::warning).collect();
                    let mut lines = message_lines(&notes);
                    lines.extend(diff_lines(&outcome.diff, "No file would change."));
                    let dialog = PreviewDialog { question, lines, scroll: 0, action };
                    app.dialog.get_or_insert(Dialog::Preview(dialog));
                }
                Err(error) => app.messages = error_messages(&error),
            },
        );
    }

    /// Loads the real value of a secret, and shows it if its row is still selected.
    pub fn reveal(&mut self, row: RowId) {
        let RowId { package, name } = row.clone();
        self.worker.start(
            Caller { reveal: true, ..self.caller.clone() },
            self.selection.named_environment(),
            move |project, selection, _| {
                query::get(project, &in_package(selection, package), &name, None, &mut Unattended)
            },
            |app, variable, _| match variable {
                Ok(variable) if app.selected_row().is_some_and(|selected| selected.id == row) => {
                    let change_times = app.current_change_times();
                    app.revealed =
                        variable.value.map(|value| RevealedSecret { row, value, change_times });
                }
                Ok(_) => {}
                Err(error) => app.messages = error_messages(&error),
            },
        );
    }
}
