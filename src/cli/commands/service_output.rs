//! `service start --attach` and `service logs --follow`: print services' output as it is written.

use std::sync::mpsc::TryRecvError;

use super::watch::print_event;
use crate::cli::render;
use crate::cli::style::{CYAN, PLAIN};
use crate::cli::ui::{Exit, Ui};
use crate::error::Result;
use crate::project::{Progress, Project, Selection};
use crate::secret::Redacted;
use crate::service::{self, ControlOutcome, LogFollower, LogListener};
use crate::watch::{Event, Watch};

/// Runs services in the foreground.
pub fn attach(
    ui: &mut Ui,
    project: &Project,
    selection: &Selection,
    names: &[String],
    with_watch: bool,
) -> Result<Exit> {
    let mut watch =
        if with_watch { Some(Watch::until_interrupted(project, selection)?) } else { None };
    // The watch comes first, so that it also notices a save while the services start.
    if let Some(watch) = &mut watch
        && !wait_until_watching(ui, watch)
    {
        return watch.finish().map(|()| Exit::Done);
    }
    let name_lengths = project.config.services.keys().map(|name| name.chars().count());
    let name_width = Some(name_lengths.max().unwrap_or(0));
    let mut printer = LogPrinter { ui, name_width, watch: watch.as_ref() };
    let outcome = service::attach(project, selection, names, &mut printer)?;
    let exit = ui.report(&outcome)?;
    watch.as_mut().map_or(Ok(()), Watch::finish)?;
    Ok(exit)
}

/// Prints the lines of one log as they are written.
pub fn follow(ui: &mut Ui, follower: LogFollower) -> Result<()> {
    follower.follow(&mut LogPrinter { ui, name_width: None, watch: None })
}

/// Returns false if the watch has ended instead.
fn wait_until_watching(ui: &mut Ui, watch: &Watch) -> bool {
    watch.events.iter().any(|event| {
        print_event(ui, &event);
        matches!(event, Event::Watching { .. })
    })
}

/// Prints the output of services while they write it.
struct LogPrinter<'a> {
    ui: &'a mut Ui,
    /// If set, each line starts with the name of its service, padded to this width.
    name_width: Option<usize>,
    watch: Option<&'a Watch>,
}

impl Progress for LogPrinter<'_> {
    fn step(&mut self, label: &str) {
        self.ui.step(label);
    }

    fn count(&mut self, label: &str, done: usize, total: usize) {
        self.ui.count(label, done, total);
    }

    fn ask_consent(&mut self, question: &str) -> bool {
        self.ui.ask_consent(question)
    }
}

impl LogListener for LogPrinter<'_> {
    fn lines(&mut self, service: &str, lines: &[Redacted]) -> bool {
        let prefix =
            self.name_width.map(|width| format!("{service:width$} | ")).unwrap_or_default();
        lines.iter().for_each(|line| self.ui.spans(&[(CYAN, &prefix), (PLAIN, line.as_str())]));
        self.ui.flush_with_notes()
    }

    fn started(&mut self, outcome: &ControlOutcome) {
        outcome.services.iter().for_each(|report| render::service_report(self.ui, report));
    }

    fn has_watch(&self) -> bool {
        self.watch.is_some()
    }

    fn show_watch_events(&mut self) -> bool {
        let Some(watch) = self.watch else { return false };
        loop {
            match watch.events.try_recv() {
                // The watch has usually waited for this command itself, while it started the services.
                Ok(Event::Waiting) => {}
                Ok(event) if print_event(self.ui, &event) => {}
                result => return matches!(result, Err(TryRecvError::Empty)),
            }
        }
    }

    fn stop_watch(&mut self) {
        if let Some(watch) = self.watch {
            watch.stop();
            watch.events.iter().for_each(|event| _ = print_event(self.ui, &event));
        }
    }
}
