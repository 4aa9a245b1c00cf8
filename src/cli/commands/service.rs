//! `git env service`: lists, declares, starts and stops services, and shows their logs.

use super::service_output;
use crate::cli::complete::complete_names;
use crate::cli::render;
use crate::cli::style::{BOLD, DIM, PLAIN, RED};
use crate::cli::ui::{Exit, Render, Ui};
use crate::config::SETTINGS_FILE;
use crate::error::{Error, Kind, Result};
use crate::project::{Caller, Project, Selection};
use crate::query;
use crate::resolve::is_layer_name;
use crate::service::{
    self, AddOutcome, ControlOutcome, InspectOptions, Inspection, LogFollower, Logs, ServiceAction,
    ServiceList,
};
use crate::store::Status;

/// List, start, stop and restart the project's services
#[derive(clap::Subcommand)]
#[command(defer = true)]
#[command(after_help = "Examples:\
        \n  git env service inspect api 'DB_*'\
        \n  git env service restart --stale")]
pub enum Command {
    /// Show each service's state, and whether it still uses old values
    #[command(after_help = "Example:\n  git env service list")]
    List,
    /// Show the variables of running services (redacted), and how they differ from the files
    #[command(after_help = "Example:\n  git env service inspect api 'DB_*'")]
    Inspect {
        /// The service to inspect (default: all running services)
        #[arg(add = complete_names(query::CompletionKind::Services))]
        name: Option<String>,
        /// Show only variables whose name contains this text, or matches it if it has a * wildcard
        pattern: Option<String>,
        /// Also show the variables from the shell, which a pattern always searches
        #[arg(short, long)]
        all: bool,
    },
    /// Declare a detected running service in .git-env.toml
    #[command(after_help = "Example:\n  git env service add web --as api")]
    Add {
        /// The name of the service (optional if there is only one)
        #[arg(add = complete_names(query::CompletionKind::Services))]
        name: Option<String>,
        /// Declare the service under this name
        #[arg(long = "as", value_name = "NAME")]
        rename: Option<String>,
        /// Show the declaration, without writing it
        #[arg(short = 'n', long)]
        dry_run: bool,
    },
    /// Start services and their dependencies, and wait until they are ready
    #[command(after_help = "Example:\n  git env service start --attach --watch")]
    Start {
        #[command(flatten)]
        names: ServiceNames,
        /// Stay in the foreground and show the services' output; Ctrl-C stops them all
        #[arg(long)]
        attach: bool,
        /// With --attach: also record each save of a config file, and restart the affected services
        #[arg(long, requires = "attach")]
        watch: bool,
        /// Fetch the values from secret managers even if the cache has them
        #[arg(long)]
        refresh: bool,
    },
    /// Stop services and their child processes
    #[command(after_help = "Example:\n  git env service stop api")]
    Stop(ServiceNames),
    /// Restart services with the current values
    #[command(after_help = "Examples:\
        \n  git env service restart --stale\
        \n  git env service restart api --refresh")]
    Restart {
        #[command(flatten)]
        names: ServiceNames,
        /// Restart only services that still use old values, including those started manually
        #[arg(long)]
        stale: bool,
        /// Fetch the values from secret managers even if the cache has them
        #[arg(long)]
        refresh: bool,
    },
    /// Show the last lines of a service's log, with secrets redacted
    #[command(after_help = "Example:\n  git env service logs api --follow")]
    Logs {
        /// The name of the service (optional if there is only one)
        #[arg(add = complete_names(query::CompletionKind::Services))]
        name: Option<String>,
        /// The number of lines to show
        #[arg(short = 'n', long, value_name = "N", default_value_t = 100)]
        lines: usize,
        /// Keep showing new lines as the service writes them
        #[arg(short, long)]
        follow: bool,
    },
}

#[derive(clap::Args)]
pub struct ServiceNames {
    /// The services (default: all that are declared or were started by git env)
    #[arg(value_name = "NAME")]
    #[arg(add = complete_names(query::CompletionKind::Services))]
    names: Vec<String>,
}

pub fn run(
    ui: &mut Ui,
    project: &Project,
    selection: &Selection,
    command: Command,
) -> Result<Exit> {
    let follows_output =
        matches!(command, Command::Start { attach: true, .. } | Command::Logs { follow: true, .. });
    if ui.is_json() && follows_output {
        return Err(Error::new(Kind::Usage, "--json cannot be used with --follow or --attach"));
    }
    let refreshing = matches!(
        command,
        Command::Start { refresh: true, .. } | Command::Restart { refresh: true, .. }
    )
    .then(|| project.with_caller(Caller { refresh: true, ..project.caller.clone() }));
    let project = refreshing.as_ref().unwrap_or(project);
    match command {
        Command::List => ui.report(&service::list(project, selection)?),
        Command::Inspect { name, pattern, all } => {
            let (name, pattern) = (name.as_deref(), pattern.as_deref());
            let options = InspectOptions { name, pattern, all, name_may_be_pattern: true };
            ui.report(&service::inspect(project, selection, options)?)
        }
        Command::Add { name, rename, dry_run } => {
            let added =
                service::add(project, selection, name.as_deref(), rename.as_deref(), dry_run, ui)?;
            let exit = ui.report(&added)?;
            Ok(if dry_run { Exit::Done } else { exit })
        }
        Command::Logs { name, lines, follow } => {
            let logs = service::logs(project, selection, name.as_deref(), lines)?;
            if !follow {
                let exit = ui.report(&logs)?;
                // For a service that was started manually, a note has already given the reason.
                if logs.lines.is_empty() && lines > 0 && !ui.has_printed_note() {
                    ui.explain_empty_result(format!("the log of {} is empty", logs.service));
                }
                return Ok(exit);
            }
            let follower = LogFollower::after(project, selection, &logs)?;
            ui.report(&logs)?;
            if ui.flush_with_notes() {
                service_output::follow(ui, follower)?;
            }
            Ok(Exit::Done)
        }
        Command::Start { names, attach: true, watch, .. } => {
            service_output::attach(ui, project, selection, &names.names, watch)
        }
        Command::Start { names, .. } => {
            control(ui, project, selection, ServiceAction::Start, names)
        }
        Command::Stop(names) => control(ui, project, selection, ServiceAction::Stop, names),
        Command::Restart { names, stale, .. } => {
            let action = if stale { ServiceAction::RestartStale } else { ServiceAction::Restart };
            control(ui, project, selection, action, names)
        }
    }
}

/// Starts, stops or restarts services.
fn control(
    ui: &mut Ui,
    project: &Project,
    selection: &Selection,
    action: ServiceAction,
    ServiceNames { names }: ServiceNames,
) -> Result<Exit> {
    let outcome = service::control(project, selection, action, &names, ui)?;
    let exit = ui.report(&outcome)?;
    if action == ServiceAction::Stop && outcome.services.is_empty() && !ui.has_printed_note() {
        ui.explain_empty_result("there is no running service to stop");
    }
    Ok(exit)
}

impl Render for ServiceList {
    fn render(&self, ui: &mut Ui) {
        render::services(ui, "", &self.services);
        if self.services.is_empty() {
            ui.hint(format!(
                "no services found; declare one in {SETTINGS_FILE} as [services.NAME] with a `command`"
            ));
        }
    }
}

impl Render for Inspection {
    fn render(&self, ui: &mut Ui) {
        for service in &self.services {
            render::services(ui, "", std::slice::from_ref(&service.info));
            if let Some(command) = &service.command {
                ui.line(PLAIN, format!("  command: {command}"));
            }
            for file in &service.files {
                // Layers are optional and most do not exist, so a missing layer is not listed.
                if !file.exists && is_layer_name(&file.path) {
                    continue;
                }
                let state = if !file.exists {
                    "missing"
                } else if file.writable {
                    "writable"
                } else {
                    "read-only"
                };
                ui.line(
                    if file.exists { PLAIN } else { DIM },
                    format!("  file: {} ({state})", file.path),
                );
            }
            let first_from_shell =
                service.variables.iter().position(|variable| variable.from_shell);
            for (index, variable) in service.variables.iter().enumerate() {
                if first_from_shell == Some(index) {
                    ui.line(DIM, "  from the shell:");
                }
                let assignment = match &variable.value {
                    Some(value) => format!("{}={value}", variable.name),
                    None => variable.name.clone(),
                };
                let remark = match (&variable.file_value, variable.differs) {
                    (Some(value), true) => format!("  differs: the files give {value}"),
                    (None, true) => "  differs: the files no longer set it".into(),
                    (Some(value), false) if variable.value.is_none() => {
                        format!("  not inherited; the files give {value}")
                    }
                    _ => String::new(),
                };
                let style = if variable.differs { BOLD } else { PLAIN };
                let remark_style = if variable.differs { RED } else { DIM };
                ui.spans(&[(PLAIN, "  "), (style, &assignment), (remark_style, &remark)]);
            }
        }
        if self.services.is_empty() {
            ui.say("no service is running");
        }
        if self.services.iter().any(|service| service.hidden_shell_variables > 0) {
            ui.hint("to see the variables from the shell too, add `--all`");
        }
    }
}

impl Render for AddOutcome {
    fn render(&self, ui: &mut Ui) {
        self.declaration.lines().iter().for_each(|line| ui.line(PLAIN, line));
        ui.say(format!(
            "{} {} to {SETTINGS_FILE}",
            if self.written { "added" } else { "did not add" },
            self.service
        ));
        if self.self_described && !self.written {
            ui.hint("the service suggested some of these settings; review them, then use `--yes`");
        }
    }

    fn exit(&self) -> Exit {
        if self.written { Exit::Done } else { Exit::No }
    }
}

impl Render for ControlOutcome {
    fn render(&self, ui: &mut Ui) {
        self.services.iter().for_each(|report| render::service_report(ui, report));
    }

    fn exit(&self) -> Exit {
        if self.status == Status::Failed { Exit::No } else { Exit::Done }
    }
}

impl Render for Logs {
    fn render(&self, ui: &mut Ui) {
        self.lines.iter().for_each(|line| ui.line(PLAIN, line));
    }
}
