//! Starts the operations that the user asks for, and stores their results in the `App`.

use super::action::Action;
use super::app::{App, RevealedSecret};
use super::dialog::Dialog;
use super::message::{Message, Tone, error_messages};
use crate::display::comma_list;
use crate::fs::TreePath;
use crate::history;
use crate::project::{Caller, Change};
use crate::query;
use crate::transaction::Options;

impl App {
    /// Starts `action`, unless another action is running. In that case an edit is queued. Any
    /// other action is refused, because the user chose it without seeing the first result.
    pub fn submit(&mut self, action: Action) {
        if !self.worker.is_writing() {
            self.messages.clear();
            self.start_action(action);
        } else if matches!(action, Action::Stage { .. }) {
            self.queued_edits.push_back(action);
        } else {
            let text = "nothing was done, because another change is in progress; try again later";
            self.messages.push(Message::new(Tone::Error, text));
        }
    }

    fn start_action(&mut self, action: Action) {
        self.signals.set_interrupted(false);
        self.revealed = None;
        let writer = self.worker.start(
            self.caller.clone(),
            self.selection.named_environment(),
            |project, selection, reporter| action.perform(project, selection, reporter),
            |app, result, diagnostics| {
                app.worker.wait_for_writer();
                app.messages.retain(|message| message.tone == Tone::Error);
                app.messages.extend(diagnostics.notes.into_iter().map(Message::warning));
                app.messages.extend(result.unwrap_or_else(|error| error_messages(&error)));
                app.reload();
                if let Some(next) = app.queued_edits.pop_front() {
                    app.start_action(next);
                }
            },
        );
        self.worker.set_writer(writer);
    }

    /// Finds out with a dry run what an undo would change, and asks the user to confirm it.
    pub fn confirm_undo(&mut self) {
        let options = Options { dry_run: true, ..Options::default() };
        self.worker.start(
            self.caller.clone(),
            self.selection.named_environment(),
            move |project, selection, reporter| {
                history::undo(project, selection, None, &options, reporter)
            },
            |app, outcome, _| match outcome {
                Ok(outcome) => {
                    let names = comma_list(outcome.changes.iter().filter_map(variable_or_file));
                    let question = format!("Undo the last applied change ({names})?");
                    app.dialog.get_or_insert(Dialog::Confirm(question, Action::Undo));
                }
                Err(error) => app.messages = error_messages(&error),
            },
        );
    }

    /// Loads the real value of a secret, and shows it if its row is still selected.
    pub fn reveal(&mut self, name: String) {
        let key = name.clone();
        self.worker.start(
            Caller { reveal: true, ..self.caller.clone() },
            self.selection.named_environment(),
            move |project, selection, _| query::get(project, selection, &key, None),
            |app, variable, _| match variable {
                Ok(variable) if app.selected_row().is_some_and(|row| row.name == name) => {
                    let change_times = app.current_change_times();
                    app.revealed =
                        variable.value.map(|value| RevealedSecret { name, value, change_times });
                }
                Ok(_) => {}
                Err(error) => app.messages = error_messages(&error),
            },
        );
    }
}

fn variable_or_file(Change { item: touched, .. }: &Change) -> Option<String> {
    touched.variable.clone().or(touched.file.as_ref().map(TreePath::to_string))
}
