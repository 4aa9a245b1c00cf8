//! Opens git's editor on a redacted copy of a file, and stages the result, as `git env edit` does.
//!
//! Unlike every other operation, this runs on the main thread, which has nothing to draw meanwhile.

use std::io::{self, Write};

use super::app::App;
use super::dialog::{Dialog, EditorRequest};
use super::message::{Message, Tone, error_messages, outcome_messages};
use super::screen::Screen;
use super::worker::Reporter;
use crate::diagnostic::Notes;
use crate::display::escape_control_characters;
use crate::edit::{Draft, Timing};
use crate::error::Result;
use crate::project::{LockWait, Project, Selection};
use crate::transaction::Options;
use crate::wording::{Messages, Wording};

/// Hands the terminal to the editor until it exits. Nothing else may read keys meanwhile.
pub fn run(screen: &mut Screen, app: &mut App, request: EditorRequest) -> io::Result<()> {
    app.revealed = None;
    let notes = Notes::default();
    match EditorSession::open(app, request, &notes) {
        Ok(session) => {
            screen.suspend();
            let result = session.edit(app, &notes);
            app.messages =
                Messages::new(notes.take()).notes.into_iter().map(Message::warning).collect();
            session.finish(app, result);
            app.signals.ignore_recent_keys();
            app.reload();
            screen.resume()
        }
        Err(error) => {
            app.messages = error_messages(&error);
            Ok(())
        }
    }
}

struct EditorSession {
    project: Project,
    draft: Draft,
}

impl EditorSession {
    fn open(app: &App, request: EditorRequest, notes: &Notes) -> Result<Self> {
        let (project, selection) = open_project(app, notes)?;
        let draft = match request {
            EditorRequest::File(file) => Draft::open(&project, &selection, file)?,
            EditorRequest::Again(draft) => *draft,
        };
        Ok(Self { project, draft })
    }

    /// Runs the editor, stages the new text, and returns the messages that describe the result.
    fn edit(&self, app: &App, notes: &Notes) -> Result<Vec<Message>> {
        // An editor with its own window leaves the terminal empty.
        print_step(&format!("waiting for your editor to close {}", self.draft.file));
        self.draft.run_editor(&self.project)?;
        if self.draft.is_unchanged() {
            return Ok(vec![Message::new(Tone::Plain, "nothing was changed in the editor")]);
        }
        // The settings and the history may have changed while the editor was open.
        let (project, selection) = open_project(app, notes)?;
        let reporter = &mut Reporter::new(print_step);
        reporter.lock_wait = Some(LockWait::until_signal());
        let outcome = self.draft.propose(
            &project,
            &selection,
            Timing::Stage,
            &Options::default(),
            reporter,
        )?;
        Ok(outcome_messages(&outcome))
    }

    /// Reports the result. The draft is deleted only if it holds nothing that would be lost.
    fn finish(self, app: &mut App, result: Result<Vec<Message>>) {
        let Self { project, draft } = self;
        let hint = draft.saved_hint(&draft.file.to_path(&project.repo().root)).text();
        app.saved_drafts.retain(|saved| *saved != hint);
        let has_failed = result.is_err();
        app.messages.extend(result.unwrap_or_else(|error| error_messages(&error)));
        if has_failed && !draft.is_unchanged() {
            app.messages.push(Message::warning(hint.clone()));
            app.saved_drafts.push(hint);
            app.dialog = Some(Dialog::EditAgain(Box::new(draft)));
        } else if let Err(error) = draft.discard(&project) {
            app.messages.extend(error_messages(&error));
        }
    }
}

fn open_project(app: &App, notes: &Notes) -> Result<(Project, Selection)> {
    let project = Project::open(app.caller.clone(), notes.clone(), true)?;
    let selection = project.select(app.selection.named_environment())?;
    Ok((project, selection))
}

fn print_step(description: &str) {
    _ = writeln!(io::stdout(), "{}...", escape_control_characters(description));
}
