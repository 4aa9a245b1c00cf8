//! `git env watch`: records each save, and restarts the affected services.

use super::check::print_problem;
use crate::cli::render;
use crate::cli::style::{BOLD, DIM, PLAIN, YELLOW};
use crate::cli::ui::{Exit, Ui};
use crate::display::{comma_list, local_time, pluralize};
use crate::error::Result;
use crate::project::{Project, Selection};
use crate::watch::{Edit, Event, Watch};
use crate::wording::Wording;

pub fn run(ui: &mut Ui, project: &Project, selection: &Selection) -> Result<Exit> {
    let mut watch = Watch::until_interrupted(project, selection)?;
    for event in &watch.events {
        if !print_event(ui, &event) {
            watch.stop();
        }
    }
    match watch.finish() {
        // With `--json`, the last error must also be a single line.
        Err(error) if ui.is_json() => {
            print_event(ui, &Event::Error { error });
            Ok(Exit::Failed)
        }
        result => result.map(|()| Exit::Done),
    }
}

/// Prints `event` immediately. Returns false if stdout cannot be written.
pub fn print_event(ui: &mut Ui, event: &Event) -> bool {
    if ui.is_json() {
        ui.print_json_line(event);
    } else {
        print_text(ui, event);
    }
    ui.flush_with_notes()
}

fn print_text(ui: &mut Ui, event: &Event) {
    match event {
        Event::Watching { .. } => ui.say("watching the config files; press Ctrl-C to stop"),
        Event::Waiting => ui.say("waiting for another git env to finish"),
        Event::Edit(edit) => print_edit(ui, edit),
        Event::Check { errors: 0, .. } => ui.say("all errors are fixed"),
        Event::Check { problems, .. } => {
            for problem in problems {
                print_problem(ui, problem);
                problem.hint.iter().for_each(|hint| ui.hint(hint.text()));
            }
        }
        Event::Restarting { services } => ui.say(format!("restarting {}", comma_list(services))),
        Event::NotRestarted { services } => {
            services.iter().for_each(|report| render::service_report(ui, report));
        }
        Event::Restart(outcome) => {
            outcome.services.iter().for_each(|report| render::service_report(ui, report));
        }
        Event::Error { error } => ui.error(error),
        Event::Notes { notes, hints } => {
            notes.iter().for_each(|note| ui.say_labeled(YELLOW, "note", note.text()));
            hints.iter().for_each(|hint| ui.hint(hint.text()));
        }
    }
}

fn print_edit(ui: &mut Ui, edit: &Edit) {
    let details = format!("  {}, entry {}", pluralize(edit.changes.len(), "change"), edit.entry);
    let time = format!("{}  ", local_time(edit.timestamp));
    ui.spans(&[(PLAIN, &time), (BOLD, &edit.text()), (DIM, &details)]);
    render::changes(ui, PLAIN, &edit.changes);
}
