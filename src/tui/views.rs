//! Draws the current view. The Snapshots and Services views are here, and the others have their
//! own files.

use ratatui::Frame;
use ratatui::layout::{Constraint, Rect};

use super::app::App;
use super::canvas::{Canvas, ScrollOrigin};
use super::message::Tone;
use super::page::{Page, Preview, View};
use super::text::{Lines, PLAIN, diff_lines, dim_lines, error_lines, span, tone_style};
use super::{changes_view, log_view, variables_view};
use crate::display::{comma_list, local_time, pluralize, variant_name};
use crate::history::SnapshotInfo;
use crate::secret::Redacted;
use crate::service::{ServiceInfo, ServiceState};
use crate::transaction::Diff;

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
        (View::Changes, Some(Ok(overview)), _) => changes_view::draw(canvas, overview),
        (View::Snapshots, _, Page::Snapshots { snapshots, preview }) => {
            draw_snapshots(canvas, snapshots, preview.as_ref());
        }
        (View::Services, _, Page::Services { services, preview }) => {
            draw_services(canvas, services, preview.as_ref());
        }
        (View::Log, _, Page::Log(log)) => log_view::draw(canvas, log),
        _ => canvas.pane(view.title(), dim_lines("loading..."), ScrollOrigin::Start),
    }
    app.positions[view as usize] = position;
    app.pane_scroll = pane_scroll;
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
        return canvas
            .text(&title, dim_lines("No snapshots yet. Every change takes one, and so does `c`."));
    }
    let cells = |index: usize| {
        let snapshot = &snapshots[index];
        let contents = if snapshot.changes.is_empty() {
            span(&format!("saved {}", comma_list(&snapshot.files)), PLAIN.dim())
        } else {
            span(&snapshot.changed_names(), PLAIN)
        };
        [
            span(&local_time(snapshot.timestamp), PLAIN.yellow()),
            span(&snapshot.label(), PLAIN.bold()),
            contents,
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
            service.shared.first().map(|shared| format!("shared with {}", shared.work_tree)),
        ];
        [
            span(&service.name, PLAIN.bold()),
            span(&variant_name(&service.state), tone_style(tone)),
            span(if service.stale { "uses old values" } else { "" }, PLAIN.red()),
            span(&comma_list(facts.iter().flatten()), PLAIN),
        ]
    };
    let pane_height = canvas.height_below(services.len().min(MAX_VISIBLE_SERVICES));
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
