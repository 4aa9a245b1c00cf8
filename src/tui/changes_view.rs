//! Draws the Changes view: the staged changes, their diff, and the manual edits.

use ratatui::layout::Constraint;
use ratatui::text::Line;

use super::canvas::{Canvas, ScrollOrigin};
use super::text::{Lines, PLAIN, change_line, diff_lines, error_lines, old_and_new_value, span};
use crate::display::{pluralize, variant_name};
use crate::fs::TreePath;
use crate::query::Overview;

const MAX_VISIBLE_CHANGES: usize = 6;

pub fn draw(mut canvas: Canvas, overview: &Overview) {
    let staged = &overview.status.staged;
    let title = pluralize(staged.len(), "staged change");
    if staged.is_empty() {
        return canvas.text(&title, detail_lines(overview));
    }
    let cells = |index: usize| {
        let item = &staged[index].item;
        [
            span(&variant_name(&item.action), PLAIN),
            span(item.variable.as_deref().unwrap_or("(the file)"), PLAIN.bold()),
            span(&old_and_new_value(&staged[index]), PLAIN),
            span(item.file.as_ref().map_or("", TreePath::as_str), PLAIN.dim()),
        ]
    };
    let widths =
        [Constraint::Length(7), Constraint::Fill(3), Constraint::Fill(5), Constraint::Fill(2)];
    let pane_height = canvas.height_below(staged.len().min(MAX_VISIBLE_CHANGES));
    canvas.list(&title, staged.len(), pane_height, widths, cells);
    canvas.pane("Diff of all staged changes", detail_lines(overview), ScrollOrigin::Start);
}

fn detail_lines(Overview { status, diff, .. }: &Overview) -> Lines {
    let mut lines: Lines = status.problems.iter().flat_map(error_lines).collect();
    match diff {
        Ok(diff) => lines.extend(diff_lines(diff, "Nothing is staged.")),
        Err(error) if lines.is_empty() => lines = error_lines(error),
        Err(_) => {}
    }
    if !status.hand_edits.is_empty() {
        lines.extend([
            Line::default(),
            span("Manual edits since the last change:", PLAIN.bold()).into(),
        ]);
        lines.extend(status.hand_edits.iter().map(change_line));
    }
    lines
}
