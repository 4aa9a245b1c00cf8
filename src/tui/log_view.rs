//! Draws the Log view: the list of entries, and the details of the selected entry.

use ratatui::layout::Constraint;
use ratatui::text::{Line, Span};

use super::canvas::{Canvas, ScrollOrigin};
use super::text::{Lines, PLAIN, change_line, dim_lines, span};
use crate::display::{comma_list, local_time, short_commit, variant_name};
use crate::project::changed_names;
use crate::query::{Log, LogEntry};
use crate::store::Status;

const TITLE: &str = "Log, newest first";

pub fn draw(mut canvas: Canvas, Log { entries }: &Log) {
    if entries.is_empty() {
        return canvas.text(TITLE, dim_lines("Nothing has been changed yet."));
    }
    let widths =
        [Constraint::Length(19), Constraint::Length(18), Constraint::Fill(2), Constraint::Fill(1)];
    let cells = |index: usize| row_cells(&entries[index]);
    canvas.list(TITLE, entries.len(), Constraint::Percentage(50), widths, cells);
    let entry = &entries[canvas.position.selected];
    canvas.pane(&format!("Entry {}", entry.id), detail_lines(entry, entries), ScrollOrigin::Start);
}

/// The time, the operation, the keys or services, and the author.
fn row_cells(entry: &LogEntry) -> [Span<'static>; 4] {
    let subject = if entry.changes.is_empty() {
        comma_list(&entry.services)
    } else {
        changed_names(entry.changes.iter().map(|change| &change.item))
    };
    [
        span(&local_time(entry.timestamp), PLAIN.yellow()),
        span(&summary(entry), PLAIN.bold()),
        span(&subject, PLAIN),
        span(&entry.author, PLAIN.dim()),
    ]
}

/// The operation, with its commit, or with its status if it did not simply succeed.
fn summary(entry: &LogEntry) -> String {
    let operation = entry.operation.label();
    match (&entry.commit, entry.status) {
        (Some(commit), _) => format!("{operation} {}", short_commit(commit)),
        (None, Status::Done | Status::Applied) => operation,
        (None, status) => format!("{operation}: {}", variant_name(&status)),
    }
}

fn detail_lines(entry: &LogEntry, all_entries: &[LogEntry]) -> Lines {
    let mut heading = format!("{} by {}", summary(entry), entry.author);
    if !entry.this_worktree {
        heading += ", in another work tree";
    }
    let undone_by = all_entries
        .iter()
        .filter(|later| later.undoes.contains(&entry.id) && later.status != Status::RolledBack);
    let correlation_id = Some(&entry.correlation_id).filter(|id| **id != entry.id);
    let facts = [
        ("commit", comma_list(&entry.commit)),
        ("correlation id", comma_list(correlation_id)),
        ("undoes", comma_list(&entry.undoes)),
        ("undone by", comma_list(undone_by.map(|later| &later.id))),
        ("services", comma_list(&entry.services)),
        ("read-only environments", comma_list(&entry.read_only)),
    ];
    let mut lines = vec![Line::from(span(&heading, PLAIN.bold()))];
    for (label, text) in facts.iter().filter(|(_, text)| !text.is_empty()) {
        lines.push(Line::from(vec![span(&format!("{label}: "), PLAIN.dim()), span(text, PLAIN)]));
    }
    lines.extend(entry.changes.iter().map(change_line));
    lines
}
