//! Text output that several commands share: tables of variables, changes and services, and the
//! outcome of a change.

use std::collections::BTreeSet;

use unicode_width::UnicodeWidthStr;

use super::style::{BOLD, DIM, PLAIN, RED, Style};
use super::ui::{Exit, Render, Ui};
use crate::display::{comma_list, escape_control_characters, pluralize, variant_name};
use crate::project::Change;
use crate::query::{PackageInfo, Variable};
use crate::secret::Redacted;
use crate::service::{Report, ReportStatus, ServiceInfo, ServiceState, SharedWith};
use crate::store::{Action, AuditItem, Status};
use crate::transaction::Outcome;

/// A cell that is wider than this does not widen its column.
const MAX_COLUMN_WIDTH: usize = 60;
const COLUMN_GAP: usize = 2;

/// Prints `rows` in aligned columns, with one style for each column.
pub fn table<const N: usize>(
    ui: &mut Ui,
    indent: &str,
    styles: [Style; N],
    rows: impl IntoIterator<Item = [String; N]>,
) {
    table_with_details(ui, indent, styles, rows, |_, _| {});
}

/// Like `table`. After each row, `details` is called with its index, and may print more lines.
pub fn table_with_details<const N: usize>(
    ui: &mut Ui,
    indent: &str,
    styles: [Style; N],
    rows: impl IntoIterator<Item = [String; N]>,
    details: impl Fn(&mut Ui, usize),
) {
    let rows: Vec<_> = rows.into_iter().collect();
    let column_widths: [usize; N] = std::array::from_fn(|column| {
        let widths = rows.iter().map(|row| cell_width(&row[column]));
        widths.filter(|width| *width <= MAX_COLUMN_WIDTH).max().unwrap_or(0)
    });
    for (index, mut row) in rows.into_iter().enumerate() {
        let last_filled = row.iter().rposition(|cell| !cell.is_empty()).unwrap_or(0);
        for (cell, column_width) in row[..last_filled].iter_mut().zip(column_widths) {
            // A column that is empty in every row takes no space.
            if column_width > 0 || !cell.is_empty() {
                let padding = column_width.saturating_sub(cell_width(cell)) + COLUMN_GAP;
                cell.push_str(&" ".repeat(padding));
            }
        }
        let mut spans = vec![(PLAIN, indent)];
        spans.extend(styles.into_iter().zip(row[..=last_filled].iter().map(String::as_str)));
        ui.spans(&spans);
        details(ui, index);
    }
}

fn cell_width(cell: &str) -> usize {
    escape_control_characters(cell).width()
}

/// `NAME=value`, or `NAME is unset`.
pub fn assignment(variable: &Variable) -> String {
    match &variable.value {
        Some(_) if variable.in_conflict => format!("{} is in conflict", variable.name),
        Some(value) => format!("{}={value}", variable.name),
        None => format!("{} is unset", variable.name),
    }
}

/// Prints a row for each variable: its source, its name and its value.
pub fn variables(ui: &mut Ui, indent: &str, variables: &[Variable]) {
    let row = |variable: &Variable| [variable.source.clone(), assignment(variable)];
    table(ui, indent, [DIM, PLAIN], variables.iter().map(row));
}

/// The directory of a package, with its service.
pub fn package_name(package: &PackageInfo) -> String {
    match &package.service {
        Some(service) => format!("{} (service {service})", package.dir),
        None => package.dir.to_string(),
    }
}

/// Prints a row for each change: the action, the file, the variable, and `old -> new`.
pub fn changes(ui: &mut Ui, action_style: Style, changes: &[Change]) {
    table(ui, "  ", [action_style, PLAIN, BOLD, PLAIN], changes.iter().map(change_row));
}

fn change_row(change: &Change) -> [String; 4] {
    let quote_if_empty = |value: &Redacted| {
        if value.as_str().is_empty() { "\"\"".into() } else { value.to_string() }
    };
    let values: Vec<_> =
        change.previous.iter().chain(&change.current).map(quote_if_empty).collect();
    let item = &change.item;
    let is_write = !matches!(item.action, Action::Revealed | Action::Purged | Action::Requested);
    let target = if is_write || item.file.is_some() { change_target(item) } else { String::new() };
    [
        variant_name(&item.action),
        target,
        item.variable.clone().unwrap_or_default(),
        values.join(" -> "),
    ]
}

/// What a change was made to: a file, the temporary overrides, or the choice of environment.
fn change_target(item: &AuditItem) -> String {
    match (&item.file, &item.variable) {
        (Some(file), _) => file.to_string(),
        (None, Some(_)) => "temporary overrides".into(),
        (None, None) => "the environment".into(),
    }
}

/// Prints a row for each service, and a hint for each service that still uses old values.
pub fn services(ui: &mut Ui, indent: &str, services: &[ServiceInfo]) {
    let styles = [BOLD, PLAIN, PLAIN, PLAIN, PLAIN, PLAIN, DIM, RED];
    table(ui, indent, styles, services.iter().map(service_row));
    for service in services.iter().filter(|service| service.stale) {
        let name = &service.name;
        ui.hint(format!(
            "{name} still uses old values; restart it with `git env service restart {name}`"
        ));
    }
}

fn service_row(service: &ServiceInfo) -> [String; 8] {
    let is_running = service.state == ServiceState::Running;
    let ports = &service.ports;
    let mut origin = if service.found { ", not started by git env" } else { "" }.to_owned();
    origin.extend(shared_text(&service.name, &service.shared).map(|text| format!(", {text}")));
    let uptime = |seconds| format!("up {}{origin}", short_duration(seconds));
    [
        service.name.clone(),
        variant_name(&service.state),
        if is_running { service.r#type.into() } else { String::new() },
        service.pid.map(|pid| format!("pid {pid}")).unwrap_or_default(),
        if ports.is_empty() { String::new() } else { format!("port {}", comma_list(ports)) },
        service.uptime_seconds.map(uptime).unwrap_or_default(),
        comma_list(&service.config_files),
        if service.stale { "uses old values" } else { "" }.into(),
    ]
}

/// Says which containers of `service` another work tree runs. `None` if there is none.
pub fn shared_text(service: &str, shared: &[SharedWith]) -> Option<String> {
    let text = |SharedWith { container, work_tree }: &SharedWith| {
        let name = if container == service { String::new() } else { format!("{container} ") };
        format!("{name}shared with {work_tree}")
    };
    (!shared.is_empty()).then(|| comma_list(shared.iter().map(text)))
}

/// Rounds down to the largest unit that fits, such as `3h`.
fn short_duration(seconds: i64) -> String {
    match seconds {
        86_400.. => format!("{}d", seconds / 86_400),
        3600.. => format!("{}h", seconds / 3600),
        60.. => format!("{}m", seconds / 60),
        _ => format!("{seconds}s"),
    }
}

/// Prints what happened when a service was started, stopped or restarted.
pub fn service_report(ui: &mut Ui, report: &Report) {
    let service = &report.service;
    let ready = format!("ready in {:.1}s", report.elapsed_ms as f64 / 1000.0);
    // A service that another tool runs has no pid to show.
    let old_pid = report.pid_old.map(|pid| format!(" (pid {pid})")).unwrap_or_default();
    let new_pid = report.pid_new.map(|pid| format!(" (pid {pid})")).unwrap_or_default();
    let both_pids = match (report.pid_old, report.pid_new) {
        (Some(old), Some(new)) => format!(" (pid {old} -> {new})"),
        _ => String::new(),
    };
    match report.status {
        ReportStatus::Ready if report.was_running => {
            ui.say(format!("restarted {service}: {ready}{both_pids}"))
        }
        ReportStatus::Ready => ui.say(format!("started {service}: {ready}{new_pid}")),
        ReportStatus::Restored => ui.say(match &report.reason {
            Some(reason) => format!("{service} is running again{new_pid}; {reason}"),
            None => format!("{service} is running on the old values{new_pid}"),
        }),
        ReportStatus::Stopped => ui.say(format!("stopped {service}{old_pid}")),
        ReportStatus::AlreadyRunning => ui.say(format!("{service} is already running{old_pid}")),
        ReportStatus::NotRunning => ui.say(format!("{service} is not running")),
        ReportStatus::NotRestarted => {
            ui.say(match &report.reason {
                Some(reason) => format!("{service} was not restarted{old_pid}, because {reason}"),
                None => format!("{service} was not restarted, and still uses old values{old_pid}"),
            });
            for line in report.declaration.iter().flat_map(Redacted::lines) {
                ui.say(format!("  {line}"));
            }
        }
        ReportStatus::Planned => ui.say(format!("would restart {service}{old_pid}")),
        ReportStatus::Failed => {
            let reason = report.reason.clone().unwrap_or_default();
            ui.say_labeled(RED, "error", format!("{}: {reason}", report.failure_summary()));
            for line in &report.log {
                ui.say(format!("  {service} | {line}"));
            }
        }
    }
}

/// The diff is not part of this output. `Ui` printed it when the change was planned.
impl Render for Outcome {
    fn render(&self, ui: &mut Ui) {
        // The entries after a switch of environment are effects of the switch. No file was written.
        let switch = self.changes.iter().position(is_environment_switch);
        let written_count = switch.map_or(self.changes.len(), |index| index + 1);
        let (written, effects) = self.changes.split_at(written_count);
        changes(ui, PLAIN, effects);

        // A rollback is printed in the order in which it happened: the service that failed, the
        // files that were rolled back, and then the services that were started again.
        let (before, after) = self.restarts.split_at(reports_before_rollback(self));
        before.iter().for_each(|report| service_report(ui, report));
        ui.say(summary(self, written));
        after.iter().for_each(|report| service_report(ui, report));

        for path in &self.git_staged {
            ui.say(format!("added {path} to git's index"));
        }
        match self.status {
            Status::Staged => {
                ui.hint("write it with `git env apply`, or discard it with `git env reset`")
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

fn is_environment_switch(change: &Change) -> bool {
    change.item.file.is_none() && change.item.variable.is_none()
}

/// The number of restart reports up to and including the failure that caused a rollback.
fn reports_before_rollback(outcome: &Outcome) -> usize {
    if outcome.status != Status::RolledBack {
        return 0;
    }
    let is_cause = |report: &Report| report.status == ReportStatus::Failed && !report.in_rollback;
    outcome.restarts.iter().rposition(is_cause).map_or(0, |index| index + 1)
}

/// One line that says what happened to the `written` changes.
fn summary(outcome: &Outcome, written: &[Change]) -> String {
    let from = outcome.restored.as_ref().map(|id| format!(" from {id}")).unwrap_or_default();
    let Some(first) = written.first() else {
        let verb = if outcome.restored.is_some() { "restore" } else { "change" };
        return format!("nothing to {verb}{from}");
    };
    let count = pluralize(written.len(), "change");
    let targets: BTreeSet<_> = written.iter().map(|change| change_target(&change.item)).collect();
    let files = pluralize(targets.len(), "file");
    let targets = comma_list(targets);
    let renames = comma_list(outcome.renames.iter().map(|it| format!("{} to {}", it.old, it.new)));
    let is_rename = !outcome.renames.is_empty();
    match outcome.status {
        Status::Staged if is_rename => format!("staged the rename of {renames} in {files}"),
        Status::Planned if is_rename => format!("would rename {renames} in {files}"),
        Status::Staged => format!("staged {count} to {targets}"),
        Status::Planned => format!("would make {count} to {targets}{from}"),
        Status::RolledBack => format!("rolled back {targets}"),
        _ if is_rename => format!("renamed {renames} in {files}"),
        _ if is_environment_switch(first) => match &first.current {
            Some(name) => format!("switched to {name}"),
            None => "switched to the default environment".into(),
        },
        _ => format!("applied {count} to {targets}{from}"),
    }
}
