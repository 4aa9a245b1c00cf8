//! The five views. Each draws only the lines that are in sight, however many there are.

use ratatui::Frame;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::style::{Color, Modifier, Style};
use ratatui::text::{Line, Span};
use ratatui::widgets::{self, Block, Paragraph, Table};
use unicode_width::UnicodeWidthStr;

use super::actions::tell_error;
use super::app::{App, Page, Place, Tone, View};
use super::draw::{span, style, toned, wrapped};
use super::rows::Row;
use crate::change::{Change, Diff, LineKind, SnapshotInfo};
use crate::display::{name, time};
use crate::error::Result;
use crate::notes::{counted, listed};
use crate::query::{Log, Overview};
use crate::secret::Shown;
use crate::service::{ServiceInfo, ServiceState};

type Lines = Vec<Line<'static>>;

const PLAIN: Style = Style::new();
const LAYER_COLOURS: [Color; 4] = [Color::Green, Color::Blue, Color::Cyan, Color::LightBlue];

pub fn draw(frame: &mut Frame, app: &mut App, area: Rect) {
    let (view, mut place, mut pane_top) = (app.view, app.places[app.view as usize], app.pane_top);
    let mut canvas = Canvas { frame, area, place: &mut place, pane_top: &mut pane_top };
    match (view, &app.overview, &app.page) {
        (_, Some(Err(error)), _)
        | (View::Snapshots | View::Services | View::Log, _, Page::Failed(error)) => {
            canvas.text(view.title(), toned(&tell_error(error)));
        }
        (View::Variables, Some(Ok(overview)), _) => variables(canvas, app, overview),
        (View::Changes, Some(Ok(overview)), _) => changes(canvas, overview),
        (View::Snapshots, _, Page::Snapshots(all, preview)) => {
            snapshots(canvas, all, preview.as_ref())
        }
        (View::Services, _, Page::Services(all, logs)) => services(canvas, all, logs.as_ref()),
        (View::Log, _, Page::Log(entries)) => log(canvas, entries),
        _ => canvas.pane(view.title(), faint("loading..."), false),
    }
    (app.places[view as usize], app.pane_top) = (place, pane_top);
}

struct Canvas<'a, 'f> {
    frame: &'a mut Frame<'f>,
    area: Rect,
    place: &'a mut Place,
    pane_top: &'a mut usize,
}

fn faint(text: &str) -> Lines {
    vec![span(text, style(Tone::Faint)).into()]
}

fn boxed(title: &str) -> Block<'static> {
    Block::bordered().title(span(&format!(" {title} "), Modifier::BOLD)).border_style(Modifier::DIM)
}

/// `top` counts from the start, or with `from_end`, back from the end.
fn scrolled(
    frame: &mut Frame,
    area: Rect,
    title: &str,
    lines: Lines,
    top: &mut usize,
    from_end: bool,
) {
    let lines = wrapped(lines, area.width.saturating_sub(2));
    let spare = lines.len().saturating_sub(area.height.saturating_sub(2).into());
    *top = spare.min(*top);
    let (first, mut block) = (if from_end { spare - *top } else { *top }, boxed(title));
    if first < spare {
        block = block.title_bottom(Line::from(format!(" {} more ", spare - first)).right_aligned());
    }
    frame.render_widget(
        Paragraph::new(Vec::from_iter(lines.into_iter().skip(first).take(area.height.into())))
            .block(block),
        area,
    );
}

impl Canvas<'_, '_> {
    fn text(&mut self, title: &str, lines: Lines) {
        scrolled(self.frame, self.area, title, lines, &mut self.place.selected, false);
    }

    /// A list of `count` rows, of which `cells` makes one. Leaves `below` of the area for a pane.
    fn list<const N: usize>(
        &mut self,
        title: &str,
        (count, below): (usize, Constraint),
        widths: [Constraint; N],
        cells: impl Fn(usize) -> [Span<'static>; N],
    ) {
        let [area, rest] = Layout::vertical([Constraint::Fill(1), below]).areas(self.area);
        let (Place { selected, top }, height) =
            (&mut *self.place, usize::from(area.height.saturating_sub(2)).max(1));
        *selected = count.saturating_sub(1).min(*selected);
        *top = (*top)
            .min(count.saturating_sub(height))
            .clamp((*selected + 1).saturating_sub(height), *selected);
        let row = |at: usize| {
            let (mark, style) = if at == *selected { (">", PLAIN.reversed()) } else { ("", PLAIN) };
            widgets::Row::new([Span::raw(mark)].into_iter().chain(cells(at))).style(style)
        };
        let widths = [Constraint::Length(1)].into_iter().chain(widths);
        self.frame.render_widget(
            Table::new((*top..count).take(height).map(row), widths).block(boxed(title)),
            area,
        );
        self.area = rest;
    }

    fn pane(&mut self, title: &str, lines: Lines, from_end: bool) {
        scrolled(self.frame, self.area, title, lines, self.pane_top, from_end);
    }
}

fn source_style(overview: &Overview, source: &str) -> Style {
    match overview.status.files.iter().position(|file| file.as_str() == source) {
        _ if source.ends_with(".encrypted") => PLAIN.magenta(),
        Some(layer) => PLAIN.fg(LAYER_COLOURS[layer % LAYER_COLOURS.len()]),
        None => PLAIN.yellow(),
    }
}

fn variables(mut canvas: Canvas, app: &App, overview: &Overview) {
    let (status, all) = (&overview.status, counted(app.rows.len(), "variable"));
    let narrowing = [
        app.filter.title().to_owned(),
        if app.search.is_empty() { String::new() } else { format!("/{}", app.search) },
    ];
    let narrowing = listed(narrowing.iter().filter(|part| !part.is_empty()));
    let count = if narrowing.is_empty() {
        all
    } else {
        format!("{} of {all} ({narrowing})", app.listed.len())
    };
    let marks = [
        (status.environment != overview.usual_environment, " (not in use)"),
        (overview.is_read_only, " (read-only)"),
    ];
    let title = format!(
        "{}{}: {count}",
        status.environment,
        String::from_iter(marks.iter().filter(|it| it.0).map(|it| it.1))
    );
    if app.listed.is_empty() {
        let why = if app.rows.is_empty() {
            "There is no variable here; `a` adds one."
        } else {
            "None fits; Esc shows them all."
        };
        let problems: Lines =
            status.problems.iter().flat_map(|error| toned(&tell_error(error))).collect();
        return canvas.text(&title, if problems.is_empty() { faint(why) } else { problems });
    }
    let cells = |at: usize| {
        let row = &app.rows[app.listed[at]];
        let (mark, tone) = match row {
            Row { staged: Some(_), .. } => ("*", Tone::Good),
            Row { request: Some(_), .. } => ("?", Tone::Warning),
            _ => (if row.has_problem() { "!" } else { "" }, Tone::Bad),
        };
        let unmasked = app.unmasked.as_ref().filter(|(name, _)| *name == row.name);
        let (value, source) = match (&row.staged, row.winner()) {
            (None, _) if unmasked.is_some() => (
                span(unmasked.map_or("", |(_, value)| value.as_str()), PLAIN.bold()),
                row.winner().map_or("", |it| &it.source),
            ),
            (Some(change), _) => (
                span(change.current.as_ref().map_or("(deleted)", Shown::as_str), PLAIN.green()),
                "staged",
            ),
            (None, Some(winner)) => (
                span(
                    row.value().map_or("", Shown::as_str),
                    if winner.is_secret { PLAIN.dim() } else { PLAIN },
                ),
                &*winner.source,
            ),
            (None, None) => (
                span("(not set)", PLAIN.dim()),
                if row.request.is_some() { "asked for" } else { "" },
            ),
        };
        [
            span(mark, style(tone).bold()),
            span(&row.name, PLAIN.bold()),
            value,
            span(source, source_style(overview, source)),
        ]
    };
    let widest = |widths: &mut dyn Iterator<Item = usize>, share: u16| {
        widths.max().unwrap_or(0).clamp(9, usize::from(canvas.area.width / share).max(9)) as u16
    };
    let names = widest(&mut app.rows.iter().map(|row| row.name.width()), 3);
    let sources = widest(&mut status.files.iter().map(|file| file.as_str().width()), 4);
    let widths = [
        Constraint::Length(1),
        Constraint::Length(names),
        Constraint::Fill(1),
        Constraint::Length(sources),
    ];
    canvas.list(
        &title,
        (app.listed.len(), Constraint::Length((canvas.area.height / 3).clamp(3, 12))),
        widths,
        cells,
    );
    if let Some(row) = app.row() {
        canvas.pane(&row.name, detail(app, overview, row), false);
    }
}

fn detail(app: &App, overview: &Overview, row: &Row) -> Lines {
    let mut lines = Lines::new();
    let mut add = |label: &str, label_style: Style, text: &str| {
        lines.push(Line::from(vec![span(&format!("{label} "), label_style), span(text, PLAIN)]))
    };
    if let Some((_, value)) = app.unmasked.as_ref().filter(|(name, _)| *name == row.name) {
        add(
            if row.staged.is_some() { "unmasked, before the staged change:" } else { "unmasked:" },
            PLAIN.red().bold(),
            value.as_str(),
        );
    }
    row.request.iter().for_each(|it| {
        add(&format!("{} asks for it:", it.author), PLAIN.yellow(), it.reason.as_str())
    });
    if let Some(Change { touched, current, .. }) = &row.staged {
        let file = touched.file.clone().unwrap_or_default();
        add(
            &format!("staged for {file}:"),
            PLAIN.green(),
            current.as_ref().map_or("(deleted)", Shown::as_str),
        );
    }
    let Some(detail) = &row.detail else { return lines };
    detail.problems.iter().for_each(|problem| add("!", PLAIN.red().bold(), problem));
    for (rank, layer) in detail
        .layers
        .iter()
        .enumerate()
        .filter(|(_, it)| it.value.is_some() || it.source != "inherited")
    {
        let (line, hidden) = (
            layer.line.map(|line| format!(":{line}")).unwrap_or_default(),
            if rank > 0 { " (hidden)" } else { "" },
        );
        add(
            &format!("{}{line}{hidden}", layer.source),
            source_style(overview, &layer.source),
            layer.value.as_ref().map_or("(unset)", Shown::as_str),
        );
    }
    detail.template.iter().for_each(|template| add("written as", PLAIN.dim(), template.as_str()));
    detail.rule.iter().for_each(|rule| add("rule:", PLAIN.dim(), rule));
    lines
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
    if diff.lines.is_empty() { faint(if_empty) } else { diff.lines.iter().map(line).collect() }
}

fn changes(mut canvas: Canvas, Overview { status, diff, .. }: &Overview) {
    let mut lines: Lines =
        status.problems.iter().flat_map(|error| toned(&tell_error(error))).collect();
    match diff {
        Ok(diff) => lines.extend(diff_lines(diff, "Nothing is staged.")),
        Err(error) if lines.is_empty() => lines = toned(&tell_error(error)),
        Err(_) => {}
    }
    if !status.hand_edits.is_empty() {
        lines.extend([
            Line::default(),
            span("Changed by hand since the last snapshot:", PLAIN.bold()).into(),
        ]);
        lines.extend(status.hand_edits.iter().map(change_line));
    }
    canvas.text(&counted(status.staged.len(), "staged change"), lines);
}

fn change_line(Change { touched, previous, current, .. }: &Change) -> Line<'static> {
    let values: Vec<_> = [previous, current].into_iter().flatten().map(Shown::as_str).collect();
    let file = touched.file.as_ref().map(|file| format!("{file} ")).unwrap_or_default();
    Line::from(vec![
        span(&format!("  {} {file}", name(&touched.action)), PLAIN),
        span(touched.variable.as_deref().unwrap_or(""), PLAIN.bold()),
        span(&format!(" {}", values.join(" -> ")), PLAIN),
    ])
}

/// What was loaded for the selected line, unless the selection has moved on since.
fn loaded<T>(
    loaded: Option<&(String, Result<T>)>,
    wanted: &str,
    lines: impl Fn(&T) -> Lines,
) -> Lines {
    match loaded.filter(|(name, _)| name == wanted) {
        Some((_, Ok(found))) => lines(found),
        Some((_, Err(error))) => toned(&tell_error(error)),
        None => faint("loading..."),
    }
}

fn snapshots(mut canvas: Canvas, all: &[SnapshotInfo], preview: Option<&(String, Result<Diff>)>) {
    let title = counted(all.len(), "snapshot");
    if all.is_empty() {
        return canvas.text(&title, faint("Every applied change takes one."));
    }
    let cells = |at: usize| {
        let SnapshotInfo { timestamp, files, .. } = &all[at];
        [
            span(&time(*timestamp), PLAIN.yellow()),
            span(&all[at].occasion(), PLAIN.bold()),
            span(&listed(files), PLAIN.dim()),
        ]
    };
    let widths = [Constraint::Length(19), Constraint::Length(22), Constraint::Fill(1)];
    canvas.list(&title, (all.len(), Constraint::Percentage(60)), widths, cells);
    let id = &all[canvas.place.selected].id;
    canvas.pane(
        &format!("Restoring {id} would change"),
        loaded(preview, id, |diff| diff_lines(diff, "Nothing.")),
        false,
    );
}

fn services(mut canvas: Canvas, all: &[ServiceInfo], logs: Option<&(String, Result<Vec<Shown>>)>) {
    let title = counted(all.len(), "service");
    if all.is_empty() {
        return canvas.text(
            &title,
            faint("No server runs here, and none is declared; `git env init` declares them."),
        );
    }
    let cells = |at: usize| {
        let service = &all[at];
        let tone = match service.state {
            ServiceState::Running => Tone::Good,
            ServiceState::Exited => Tone::Bad,
            _ => Tone::Faint,
        };
        let facts = [
            service.pid.map(|pid| format!("pid {pid}")),
            (!service.ports.is_empty()).then(|| format!("port {}", listed(&service.ports))),
            service.found.then(|| "started by hand".into()),
        ];
        [
            span(&service.name, PLAIN.bold()),
            span(&name(&service.state), style(tone)),
            span(if service.stale { "stale" } else { "" }, PLAIN.red()),
            span(&listed(facts.iter().flatten()), PLAIN),
        ]
    };
    let below =
        Constraint::Length(canvas.area.height.saturating_sub(all.len().min(8) as u16 + 2).max(3));
    canvas.list(
        &title,
        (all.len(), below),
        [Constraint::Length(20), Constraint::Length(8), Constraint::Length(5), Constraint::Fill(1)],
        cells,
    );
    let service = &all[canvas.place.selected].name;
    let lines = loaded(logs, service, |lines| {
        lines.iter().map(|line| span(line.as_str(), PLAIN).into()).collect()
    });
    canvas.pane(&format!("Output of {service}"), lines, true);
}

fn log(mut canvas: Canvas, log: &Log) {
    let mut lines = Lines::new();
    for entry in &log.entries {
        lines.push(Line::from(vec![
            span(&time(entry.timestamp), PLAIN.yellow()),
            span(&format!("  {}: {}", name(&entry.operation), name(&entry.status)), PLAIN.bold()),
            span(&format!("  {}", entry.author), PLAIN.dim()),
        ]));
        lines.extend(entry.changes.iter().take(50).map(change_line));
        lines.extend(
            (entry.changes.len() > 50)
                .then(|| Line::from(format!("  and {} more", entry.changes.len() - 50))),
        );
        lines.extend(
            (!entry.services.is_empty())
                .then(|| span(&format!("  services: {}", listed(&entry.services)), PLAIN).into()),
        );
    }
    canvas.text(
        "Log, newest first",
        if lines.is_empty() { faint("Nothing has been changed yet.") } else { lines },
    );
}
