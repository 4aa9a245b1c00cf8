//! Draws the current view. The Variables view has its own file, and the other four are here.

use ratatui::Frame;
use ratatui::layout::{Constraint, Rect};
use ratatui::text::Line;

use super::app::App;
use super::canvas::{Canvas, ScrollOrigin};
use super::message::Tone;
use super::page::{Page, Preview, View};
use super::text::{Lines, PLAIN, dim_lines, error_lines, span, tone_style};
use super::variables_view;
use crate::display::{comma_list, local_time, pluralize, variant_name};
use crate::history::SnapshotInfo;
use crate::project::Change;
use crate::query::{Log, Overview};
use crate::secret::Redacted;
use crate::service::{ServiceInfo, ServiceState};
use crate::transaction::{Diff, LineKind};

const MAX_CHANGES_PER_LOG_ENTRY: usize = 50;
const MAX_VISIBLE_SERVICES: usize = 8;

pub fn draw(frame: &mut Frame, app: &mut App, area: Rect) {
    let view = app.view;
    let mut position = app.positions[view as usize];
    let mut pane_scroll = app.pane_scroll;
    let mut canvas = Canvas { frame, area, position: &mut position, pane_scroll: &mut pane_scroll };
    match (view, &app.overview, &app.page) {
        (_, Some(Err(error)), _)
        | (View::Snapshots | View::Services | View::Log, _, Page::Failed(error)) => {
            canvas.text(view.title(), error_lines(error));
        }
        (View::Variables, Some(Ok(overview)), _) => variables_view::draw(canvas, app, overview),
        (View::Changes, Some(Ok(overview)), _) => draw_changes(canvas, overview),
        (View::Snapshots, _, Page::Snapshots { snapshots, preview }) => {
            draw_snapshots(canvas, snapshots, preview.as_ref());
        }
        (View::Services, _, Page::Services { services, preview }) => {
            draw_services(canvas, services, preview.as_ref());
        }
        (View::Log, _, Page::Log(log)) => draw_log(canvas, log),
        _ => canvas.pane(view.title(), dim_lines("loading..."), ScrollOrigin::Start),
    }
    app.positions[view as usize] = position;
    app.pane_scroll = pane_scroll;
}

fn diff_lines(diff: &Diff, if_empty: &str) -> Lines {
    let line = |(kind, text): &(LineKind, String)| {
        let style = match kind {
            LineKind::Header => PLAIN.bold(),
            LineKind::Hunk => PLAIN.cyan(),
            LineKind::Context => PLAIN,
            LineKind::Removed => PLAIN.red(),
            LineKind::Added => PLAIN.green(),
        };
        Line::from(span(text, style))
    };
    if diff.lines.is_empty() { dim_lines(if_empty) } else { diff.lines.iter().map(line).collect() }
}

fn draw_changes(mut canvas: Canvas, Overview { status, diff, .. }: &Overview) {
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
    canvas.text(&pluralize(status.staged.len(), "staged change"), lines);
}

fn change_line(Change { item: touched, previous, current, .. }: &Change) -> Line<'static> {
    let values: Vec<_> = [previous, current].into_iter().flatten().map(Redacted::as_str).collect();
    let file = touched.file.as_ref().map(|file| format!("{file} ")).unwrap_or_default();
    Line::from(vec![
        span(&format!("  {} {file}", variant_name(&touched.action)), PLAIN),
        span(touched.variable.as_deref().unwrap_or(""), PLAIN.bold()),
        span(&format!(" {}", values.join(" -> ")), PLAIN),
    ])
}

/// The lines of the lower pane. A preview of an item that is no longer selected is not shown.
fn preview_lines<T>(
    preview: Option<&Preview<T>>,
    selected_item: &str,
    to_lines: impl Fn(&T) -> Lines,
) -> Lines {
    match preview {
        Some(Preview { item, content }) if item == selected_item => match content {
            Ok(content) => to_lines(content),
            Err(error) => error_lines(error),
        },
        _ => dim_lines("loading..."),
    }
}

fn draw_snapshots(mut canvas: Canvas, snapshots: &[SnapshotInfo], preview: Option<&Preview<Diff>>) {
    let title = pluralize(snapshots.len(), "snapshot");
    if snapshots.is_empty() {
        return canvas.text(
            &title,
            dim_lines("No snapshots yet. A snapshot is taken for every applied change."),
        );
    }
    let cells = |index: usize| {
        let SnapshotInfo { timestamp, files, .. } = &snapshots[index];
        [
            span(&local_time(*timestamp), PLAIN.yellow()),
            span(&snapshots[index].label(), PLAIN.bold()),
            span(&comma_list(files), PLAIN.dim()),
        ]
    };
    let widths = [Constraint::Length(19), Constraint::Length(22), Constraint::Fill(1)];
    canvas.list(&title, snapshots.len(), Constraint::Percentage(60), widths, cells);
    let id = &snapshots[canvas.position.selected].id;
    canvas.pane(
        &format!("Restoring {id} would change"),
        preview_lines(preview, id, |diff| diff_lines(diff, "Nothing.")),
        ScrollOrigin::Start,
    );
}

fn draw_services(
    mut canvas: Canvas,
    services: &[ServiceInfo],
    preview: Option<&Preview<Vec<Redacted>>>,
) {
    let title = pluralize(services.len(), "service");
    if services.is_empty() {
        return canvas.text(
            &title,
            dim_lines("No service is running or declared. Run `git env init` to declare services."),
        );
    }
    let cells = |index: usize| {
        let service = &services[index];
        let tone = match service.state {
            ServiceState::Running => Tone::Success,
            ServiceState::Exited => Tone::Error,
            _ => Tone::Dim,
        };
        let facts = [
            service.pid.map(|pid| format!("pid {pid}")),
            (!service.ports.is_empty()).then(|| format!("port {}", comma_list(&service.ports))),
            service.found.then(|| "started manually".into()),
        ];
        [
            span(&service.name, PLAIN.bold()),
            span(&variant_name(&service.state), tone_style(tone)),
            span(if service.stale { "uses old values" } else { "" }, PLAIN.red()),
            span(&comma_list(facts.iter().flatten()), PLAIN),
        ]
    };
    let list_height = services.len().min(MAX_VISIBLE_SERVICES) as u16 + 2;
    let pane_height = Constraint::Length(canvas.area.height.saturating_sub(list_height).max(3));
    canvas.list(
        &title,
        services.len(),
        pane_height,
        [
            Constraint::Length(20),
            Constraint::Length(8),
            Constraint::Length(15),
            Constraint::Fill(1),
        ],
        cells,
    );
    let service = &services[canvas.position.selected].name;
    let lines = preview_lines(preview, service, |lines| {
        lines.iter().map(|line| span(line.as_str(), PLAIN).into()).collect()
    });
    canvas.pane(&format!("Output of {service}"), lines, ScrollOrigin::End);
}

fn draw_log(mut canvas: Canvas, log: &Log) {
    let mut lines = Lines::new();
    for entry in &log.entries {
        lines.push(Line::from(vec![
            span(&local_time(entry.timestamp), PLAIN.yellow()),
            span(
                &format!("  {}: {}", variant_name(&entry.operation), variant_name(&entry.status)),
                PLAIN.bold(),
            ),
            span(&format!("  {}", entry.author), PLAIN.dim()),
        ]));
        lines.extend(entry.changes.iter().take(MAX_CHANGES_PER_LOG_ENTRY).map(change_line));
        let omitted = entry.changes.len().saturating_sub(MAX_CHANGES_PER_LOG_ENTRY);
        if omitted > 0 {
            lines.push(Line::from(format!("  and {omitted} more")));
        }
        if !entry.services.is_empty() {
            lines.push(span(&format!("  services: {}", comma_list(&entry.services)), PLAIN).into());
        }
    }
    if lines.is_empty() {
        lines = dim_lines("Nothing has been changed yet.");
    }
    canvas.text("Log, newest first", lines);
}
