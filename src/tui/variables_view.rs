//! Draws the Variables view: the list of variables, and the details of the selected variable.

use ratatui::layout::Constraint;
use ratatui::style::{Color, Style};
use ratatui::text::{Line, Span};
use unicode_width::UnicodeWidthStr;

use super::app::App;
use super::canvas::{Canvas, ScrollOrigin};
use super::message::Tone;
use super::rows::Row;
use super::text::{Lines, PLAIN, dim_lines, error_lines, span, tone_style};
use crate::display::{comma_list, pluralize};
use crate::fs::TreePath;
use crate::project::Change;
use crate::query::Overview;
use crate::secret::Redacted;

const LAYER_COLORS: [Color; 4] = [Color::Green, Color::Blue, Color::Cyan, Color::LightBlue];
const MIN_COLUMN_WIDTH: usize = 9;

pub fn draw(mut canvas: Canvas, app: &App, overview: &Overview) {
    let title = title(app, overview);
    if app.matching_rows.is_empty() {
        let lines = if !overview.status.problems.is_empty() {
            overview.status.problems.iter().flat_map(error_lines).collect()
        } else if app.rows.is_empty() {
            dim_lines("There are no variables here. Press `a` to add one.")
        } else {
            dim_lines("No variable matches. Press Esc to show all variables.")
        };
        return canvas.text(&title, lines);
    }
    let width = canvas.area.width;
    let name_width = column_width(app.rows.iter().map(|row| row.id.name.as_str()), width / 3);
    let pane_height = Constraint::Length((canvas.area.height / 3).clamp(3, 12));
    let (mark_width, value_width) = (Constraint::Length(1), Constraint::Fill(1));
    let row_at = |index: usize| &app.rows[app.matching_rows[index]];
    let count = app.matching_rows.len();
    let sources = overview.status.files.iter().map(TreePath::as_str);
    if overview.groups.len() == 1 {
        let widths = [mark_width, name_width, value_width, column_width(sources, width / 4)];
        canvas.list(&title, count, pane_height, widths, |index| {
            row_cells(app, overview, row_at(index))
        });
    } else {
        let packages = overview.groups.iter().filter_map(|group| group.package.as_ref());
        let package_width = column_width(packages.map(TreePath::as_str), width / 4);
        let files = overview.status.packages.iter().flat_map(|it| &it.package.files);
        let source_width = column_width(sources.chain(files.map(TreePath::file_name)), width / 5);
        let widths = [mark_width, package_width, name_width, value_width, source_width];
        canvas.list(&title, count, pane_height, widths, |index| {
            let row = row_at(index);
            let [mark, name, value, source] = row_cells(app, overview, row);
            let package = row.id.package.as_ref().map_or(".", TreePath::as_str);
            [mark, span(package, PLAIN.cyan()), name, value, source]
        });
    }
    if let Some(row) = app.selected_row() {
        canvas.pane(&row.id.title(), detail_lines(app, overview, row), ScrollOrigin::Start);
    }
}

fn title(app: &App, overview: &Overview) -> String {
    let mut environment = overview.status.environment.clone();
    if environment != overview.default_environment {
        environment += " (not in use)";
    }
    if overview.is_read_only {
        environment += " (read-only)";
    }
    let unreadable = overview.status.packages.iter().filter(|it| it.package.problem.is_some());
    let unreadable: Vec<_> = unreadable.map(|it| &it.package.dir).collect();
    if !unreadable.is_empty() {
        environment += &format!(" (cannot read {})", comma_list(unreadable));
    }
    let mut filters = Vec::from_iter(app.filter.label().map(str::to_owned));
    if !app.search.is_empty() {
        filters.push(format!("/{}", app.search));
    }
    let total = pluralize(app.rows.len(), "variable");
    if filters.is_empty() {
        format!("{environment}: {total}")
    } else {
        format!("{environment}: {} of {total} ({})", app.matching_rows.len(), comma_list(filters))
    }
}

fn column_width<'a>(texts: impl Iterator<Item = &'a str>, max_width: u16) -> Constraint {
    let widest = texts.map(UnicodeWidthStr::width).max().unwrap_or(0);
    Constraint::Length(widest.min(max_width.into()).max(MIN_COLUMN_WIDTH) as u16)
}

fn source_style(overview: &Overview, source: &str) -> Style {
    if source.ends_with(".encrypted") {
        return PLAIN.magenta();
    }
    let layer_in = |files: &[TreePath]| files.iter().position(|file| file.as_str() == source);
    let in_package = || overview.status.packages.iter().find_map(|it| layer_in(&it.package.files));
    match layer_in(&overview.status.files).or_else(in_package) {
        Some(layer) => PLAIN.fg(LAYER_COLORS[layer % LAYER_COLORS.len()]),
        None => PLAIN.yellow(),
    }
}

fn staged_value(change: &Change) -> &str {
    change.current.as_ref().map_or("(deleted)", Redacted::as_str)
}

/// The status mark, name, value and source of a variable.
fn row_cells(app: &App, overview: &Overview, row: &Row) -> [Span<'static>; 4] {
    let (mark, tone) = match row {
        Row { staged: Some(_), .. } => ("*", Tone::Success),
        Row { request: Some(_), .. } => ("?", Tone::Warning),
        _ if row.has_problem() => ("!", Tone::Error),
        _ => ("", Tone::Error),
    };
    let effective = row.effective_definition();
    let (value, source) = if let Some(change) = &row.staged {
        (span(staged_value(change), PLAIN.green()), "staged")
    } else if let Some(value) = app.revealed_value(&row.id) {
        (span(value.as_str(), PLAIN.bold()), effective.map_or("", |effective| &effective.source))
    } else if let Some(effective) = effective.filter(|effective| effective.in_conflict) {
        (span("(in conflict)", PLAIN.red()), &*effective.source)
    } else if let Some(effective) = effective {
        let style = if effective.is_secret { PLAIN.dim() } else { PLAIN };
        (span(row.value().map_or("", Redacted::as_str), style), &*effective.source)
    } else {
        (span("(not set)", PLAIN.dim()), if row.request.is_some() { "requested" } else { "" })
    };
    // The package has its own column.
    let in_package = |package: &TreePath| source.strip_prefix(package.as_str())?.strip_prefix('/');
    let short_source = row.id.package.as_ref().and_then(in_package).unwrap_or(source);
    [
        span(mark, tone_style(tone).bold()),
        span(&row.id.name, PLAIN.bold()),
        value,
        span(short_source, source_style(overview, source)),
    ]
}

fn detail_lines(app: &App, overview: &Overview, row: &Row) -> Lines {
    let mut lines = Lines::new();
    let mut add = |label: &str, label_style: Style, text: &str| {
        lines.push(Line::from(vec![span(&format!("{label} "), label_style), span(text, PLAIN)]));
    };
    if let Some(value) = app.revealed_value(&row.id) {
        let label =
            if row.staged.is_some() { "revealed, before the staged change:" } else { "revealed:" };
        add(label, PLAIN.red().bold(), value.as_str());
    }
    if let Some(request) = &row.request {
        add(&format!("requested by {}:", request.author), PLAIN.yellow(), request.reason.as_str());
    }
    if let Some(change) = &row.staged {
        let file = change.item.file.clone().unwrap_or_default();
        add(&format!("staged for {file}:"), PLAIN.green(), staged_value(change));
    }
    let Some(details) = &row.details else { return lines };
    for problem in &details.problems {
        add("!", PLAIN.red().bold(), problem);
    }
    for (index, layer) in details.layers.iter().enumerate() {
        if layer.value.is_none() && layer.source == "inherited" {
            continue;
        }
        let line = layer.line.map(|line| format!(":{line}")).unwrap_or_default();
        let overridden = if index > 0 { " (overridden)" } else { "" };
        add(
            &format!("{}{line}{overridden}", layer.source),
            source_style(overview, &layer.source),
            layer.value.as_ref().map_or("(unset)", Redacted::as_str),
        );
    }
    if let Some(template) = &details.template {
        add("written as", PLAIN.dim(), template.as_str());
    }
    if let Some(rule) = &details.rule {
        add("rule:", PLAIN.dim(), rule);
    }
    lines
}
