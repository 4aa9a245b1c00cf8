//! The pieces of text output that several commands share.

use std::collections::BTreeSet;

use anstyle::Style;
use unicode_width::UnicodeWidthStr;

use super::ui::{BOLD, CYAN, DIM, Exit, GREEN, PLAIN, RED, Ui};
use crate::change::{Change, Diff, LineKind, Outcome};
use crate::display::visible;
pub use crate::display::{name, time};
use crate::notes::{counted, listed};
use crate::query::Variable;
use crate::secret::Shown;
use crate::service::{Report, ServiceInfo, ServiceState, Verdict};
use crate::store::{Action, Status, Touched};

/// How a result reads as text. Its JSON is its `Serialize`.
pub trait Render {
    fn render(&self, ui: &mut Ui);

    fn exit(&self) -> Exit {
        Exit::Done
    }
}

/// Lines up columns, each in its own style. One very long cell does not widen the rest.
pub fn table<const N: usize>(ui: &mut Ui, indent: &str, styles: [Style; N], rows: &[[String; N]]) {
    let width = |cell: &String| visible(cell).width();
    let widest = |column| {
        rows.iter().map(|row: &[String; N]| width(&row[column])).filter(|w| *w <= 60).max()
    };
    let widths: [usize; N] = std::array::from_fn(|column| widest(column).unwrap_or(0));
    for row in rows {
        let used = row.iter().rposition(|cell| !cell.is_empty()).map_or(0, |last| last + 1);
        let pad = |column: usize| match column + 1 < used
            && (widths[column] > 0 || !row[column].is_empty())
        {
            true => " ".repeat(widths[column].saturating_sub(width(&row[column])) + 2),
            false => String::new(),
        };
        let cells: Vec<_> =
            (0..used).map(|column| format!("{}{}", row[column], pad(column))).collect();
        let cells = styles.into_iter().zip(cells.iter().map(String::as_str));
        ui.spans(&[(PLAIN, indent)].into_iter().chain(cells).collect::<Vec<_>>());
    }
}

pub fn assignment(Variable { name, value, .. }: &Variable) -> String {
    value.as_ref().map_or(format!("{name} is unset"), |value| format!("{name}={value}"))
}

pub fn variables(ui: &mut Ui, indent: &str, variables: &[Variable]) {
    let row = |variable: &Variable| [variable.source.clone(), assignment(variable)];
    table(ui, indent, [DIM, PLAIN], &variables.iter().map(row).collect::<Vec<_>>());
}

pub fn diff(ui: &mut Ui, diff: &Diff) {
    for (kind, text) in &diff.lines {
        let style = match kind {
            LineKind::Header => BOLD,
            LineKind::Hunk => CYAN,
            LineKind::Context => PLAIN,
            LineKind::Removed => RED,
            LineKind::Added => GREEN,
        };
        ui.line(style, text);
    }
}

pub fn changes(ui: &mut Ui, style: Style, changes: &[Change]) {
    let row = |Change { touched, previous, current, .. }: &Change| {
        let shown = |value: &Shown| {
            if value.as_str().is_empty() { "\"\"".into() } else { value.to_string() }
        };
        let values =
            [previous, current].into_iter().flatten().map(shown).collect::<Vec<_>>().join(" -> ");
        let is_change =
            !matches!(touched.action, Action::Revealed | Action::Purged | Action::Requested);
        let place =
            if is_change || touched.file.is_some() { place(touched) } else { String::new() };
        [name(&touched.action), place, touched.variable.clone().unwrap_or_default(), values]
    };
    table(ui, "  ", [style, PLAIN, BOLD, PLAIN], &changes.iter().map(row).collect::<Vec<_>>());
}

fn place(touched: &Touched) -> String {
    match (&touched.file, &touched.variable) {
        (Some(file), _) => file.to_string(),
        (None, Some(_)) => "temporary overrides".into(),
        (None, None) => "the environment".into(),
    }
}

pub fn services(ui: &mut Ui, indent: &str, services: &[ServiceInfo]) {
    let row = |service: &ServiceInfo| {
        let is_running = service.state == ServiceState::Running;
        let ports = (!service.ports.is_empty()).then(|| format!("port {}", listed(&service.ports)));
        let by_hand = if service.found { ", not by git env" } else { "" };
        [
            service.name.clone(),
            name(&service.state),
            if is_running { service.r#type.into() } else { String::new() },
            service.pid.map(|pid| format!("pid {pid}")).unwrap_or_default(),
            ports.unwrap_or_default(),
            service
                .uptime_seconds
                .map(|seconds| format!("up {}{by_hand}", span(seconds)))
                .unwrap_or_default(),
            listed(&service.config_files),
            if service.stale { "stale" } else { "" }.into(),
        ]
    };
    table(
        ui,
        indent,
        [BOLD, PLAIN, PLAIN, PLAIN, PLAIN, PLAIN, DIM, RED],
        &services.iter().map(row).collect::<Vec<_>>(),
    );
    for ServiceInfo { name, .. } in services.iter().filter(|service| service.stale) {
        ui.hint(format!(
            "{name} runs on old values; `git env service restart {name}` gives it the new ones"
        ));
    }
}

fn span(seconds: i64) -> String {
    let unit =
        [(86_400, 'd'), (3600, 'h'), (60, 'm')].into_iter().find(|(length, _)| seconds >= *length);
    unit.map_or(format!("{seconds}s"), |(length, unit)| format!("{}{unit}", seconds / length))
}

pub fn report(ui: &mut Ui, report: &Report) {
    let Report { service, status, pid_old, pid_new, elapsed_ms, reason, log, .. } = report;
    let ready = format!("ready in {:.1}s", *elapsed_ms as f64 / 1000.0);
    // A service that something else runs has no pid to show.
    let [old, new] =
        [pid_old, pid_new].map(|pid| pid.map(|pid| format!(" (pid {pid})")).unwrap_or_default());
    let both = pid_old
        .zip(*pid_new)
        .map(|(old, new)| format!(" (pid {old} -> {new})"))
        .unwrap_or_default();
    match status {
        Verdict::Ready if report.was_running => {
            ui.say(format!("restarted {service}: {ready}{both}"))
        }
        Verdict::Ready => ui.say(format!("started {service}: {ready}{new}")),
        Verdict::Restored => ui.say(format!("{service} is running on the old values{new}")),
        Verdict::Stopped => ui.say(format!("stopped {service}{old}")),
        Verdict::AlreadyRunning => ui.say(format!("{service} is already running{old}")),
        Verdict::NotRunning => ui.say(format!("{service} is not running")),
        Verdict::NotRestarted => {
            ui.say(match reason {
                Some(reason) => format!("{service} is left as it runs{old}, since {reason}"),
                None => format!("{service} was not restarted, and holds the old values{old}"),
            });
            report
                .declaration
                .iter()
                .flat_map(Shown::lines)
                .for_each(|line| ui.say(format!("  {line}")));
        }
        Verdict::Planned => ui.say(format!("would restart {service}{old}")),
        Verdict::Failed => {
            let reason = reason.clone().unwrap_or_default();
            ui.labelled(RED, "error", format!("{}: {reason}", report.failure()));
            log.iter().for_each(|line| ui.say(format!("  {service} | {line}")));
        }
    }
}

/// The diff has been shown already, when the change was planned.
impl Render for Outcome {
    fn render(&self, ui: &mut Ui) {
        let is_switch = |c: &Change| c.touched.file.is_none() && c.touched.variable.is_none();
        let switch = self.changes.iter().position(is_switch);
        // What follows a switch of environment is its effect, not a write.
        let (written, effects) =
            self.changes.split_at(switch.map_or(self.changes.len(), |at| at + 1));
        changes(ui, PLAIN, effects);
        let places: BTreeSet<_> = written.iter().map(|c| place(&c.touched)).collect();
        let (count, places) = (counted(written.len(), "change"), listed(places));
        let from = self.restored.as_ref().map(|id| format!(" from {id}")).unwrap_or_default();
        // In a rollback, the failure comes first, then the files, then the services' return.
        let failure = self
            .restarts
            .iter()
            .rposition(|report| report.status == Verdict::Failed && !report.in_rollback);
        let failure = failure.filter(|_| self.status == Status::RolledBack);
        let (failed, rest) = self.restarts.split_at(failure.map_or(0, |at| at + 1));
        failed.iter().for_each(|failed| report(ui, failed));
        match self.status {
            _ if written.is_empty() && self.restored.is_some() => {
                ui.say(format!("nothing to restore{from}"))
            }
            _ if written.is_empty() => ui.say("nothing to change"),
            Status::Staged => ui.say(format!("staged {count} to {places}")),
            Status::Planned => ui.say(format!("would make {count} to {places}{from}")),
            Status::RolledBack => ui.say(format!("rolled back {places}")),
            _ if switch == Some(0) => ui.say(match &written[0].current {
                Some(name) => format!("switched to {name}"),
                None => "switched to the default environment".into(),
            }),
            _ => ui.say(format!("applied {count} to {places}{from}")),
        }
        rest.iter().for_each(|restart| report(ui, restart));
        self.git_staged.iter().for_each(|path| ui.say(format!("added {path} to git's index")));
        match self.status {
            Status::Staged => {
                ui.hint("write it with `git env apply`, or drop it with `git env reset`")
            }
            Status::RolledBack if !written.is_empty() => ui.hint(
                "to keep the change anyway, add `--no-restart` (for `set`, `--apply --no-restart`)",
            ),
            _ => {}
        }
    }

    fn exit(&self) -> Exit {
        if self.is_success() { Exit::Done } else { Exit::No }
    }
}
