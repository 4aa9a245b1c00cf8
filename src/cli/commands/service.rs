//! `git env service`

use crate::cli::complete::offer;
use crate::cli::render::{self, Render};
use crate::cli::ui::{BOLD, CYAN, DIM, Exit, PLAIN, RED, Ui};
use crate::config::FILE;
use crate::error::{Error, Kind, Result};
use crate::layers::is_layer_name;
use crate::query;
use crate::secret::Shown;
use crate::service::{self, Added, Controlled, Inspection, Listener, Logs, Order, Services, Tails};
use crate::store::Status;
use crate::workspace::{Progress, Workspace};

/// See and run the services that are declared, or were found running
#[derive(clap::Subcommand)]
#[command(defer = true)]
#[command(
    after_help = "Examples:\n  git env service inspect api 'DB_*'\n  git env service restart --stale"
)]
pub enum Command {
    /// Show each service's state, and whether it runs on old values
    #[command(after_help = "Example:\n  git env service list")]
    List,
    /// Show what running services hold, redacted, and where that differs from the files
    #[command(after_help = "Example:\n  git env service inspect api 'DB_*'")]
    Inspect {
        /// By default, all that run
        #[arg(add = offer(query::Names::Services))]
        name: Option<String>,
        /// Part of a variable's name, or a whole one in which * stands for any text
        pattern: Option<String>,
    },
    /// Write a service that was found running into .git-env.toml
    #[command(after_help = "Example:\n  git env service add web --as api")]
    Add {
        /// Not needed if there is only one
        #[arg(add = offer(query::Names::Services))]
        name: Option<String>,
        /// Declare it under this name
        #[arg(long = "as", value_name = "NAME")]
        rename: Option<String>,
        /// Show the declaration, and write nothing
        #[arg(short = 'n', long)]
        dry_run: bool,
    },
    /// Start services and what they depend on, and wait until they are ready
    #[command(after_help = "Example:\n  git env service start --attach")]
    Start {
        #[command(flatten)]
        names: Names,
        /// Stay, and show their output; Ctrl-C stops them all
        #[arg(long)]
        attach: bool,
    },
    /// Stop services, with everything that they started
    #[command(after_help = "Example:\n  git env service stop api")]
    Stop(Names),
    /// Stop services, and start them on the current values
    #[command(after_help = "Example:\n  git env service restart --stale")]
    Restart {
        #[command(flatten)]
        names: Names,
        /// Only those that run on old values, also if they were started by hand
        #[arg(long)]
        stale: bool,
    },
    /// Show the end of a service's log, redacted
    #[command(after_help = "Example:\n  git env service logs api --follow")]
    Logs {
        /// Not needed if there is only one
        #[arg(add = offer(query::Names::Services))]
        name: Option<String>,
        /// How many lines
        #[arg(short = 'n', long, value_name = "N", default_value_t = 100)]
        lines: usize,
        /// Go on showing what it writes
        #[arg(short, long)]
        follow: bool,
    },
}

#[derive(clap::Args)]
pub struct Names {
    /// By default, all that are declared or that git env runs
    #[arg(value_name = "NAME")]
    #[arg(add = offer(query::Names::Services))]
    names: Vec<String>,
}

pub fn run(ui: &mut Ui, workspace: &Workspace, command: Command) -> Result<Exit> {
    if ui.is_json()
        && matches!(
            command,
            Command::Start { attach: true, .. } | Command::Logs { follow: true, .. }
        )
    {
        return Err(Error::new(Kind::Usage, "--json prints one object, and cannot follow output"));
    }
    let (order, Names { names }) = match command {
        Command::List => return ui.report(&service::list(workspace)?),
        Command::Inspect { name, pattern } => {
            return ui.report(&service::inspect(workspace, name.as_deref(), pattern.as_deref())?);
        }
        Command::Add { name, rename, dry_run } => {
            let added = service::add(workspace, name.as_deref(), rename.as_deref(), dry_run, ui)?;
            return ui.report(&added).map(|exit| if dry_run { Exit::Done } else { exit });
        }
        Command::Logs { name, lines, follow } => {
            let logs = service::logs(workspace, name.as_deref(), lines)?;
            let tails = follow.then(|| Tails::after(workspace, &logs)).transpose()?;
            ui.report(&logs)?;
            let mut screen = Screen { ui, width: None };
            return tails
                .filter(|_| screen.ui.send())
                .map_or(Ok(()), |tails| tails.follow(&mut screen))
                .map(|()| Exit::Done);
        }
        Command::Start { names, attach: true } => {
            let width =
                workspace.config.services.keys().map(|name| name.chars().count()).max().or(Some(0));
            let outcome = service::attach(workspace, &names.names, &mut Screen { ui, width })?;
            return ui.report(&outcome);
        }
        Command::Start { names, .. } => (Order::Start, names),
        Command::Stop(names) => (Order::Stop, names),
        Command::Restart { names, stale } => {
            (if stale { Order::RestartStale } else { Order::Restart }, names)
        }
    };
    let outcome = service::control(workspace, order, &names, ui)?;
    ui.report(&outcome)
}

/// Shows output as it comes, and with a `width`, each line after its service's name.
struct Screen<'a> {
    ui: &'a mut Ui,
    width: Option<usize>,
}

impl Progress for Screen<'_> {
    fn step(&mut self, what: &str) {
        self.ui.step(what);
    }

    fn count(&mut self, what: &str, done: usize, total: usize) {
        self.ui.count(what, done, total);
    }

    fn permits(&mut self, question: &str) -> bool {
        self.ui.permits(question)
    }
}

impl Listener for Screen<'_> {
    fn lines(&mut self, service: &str, lines: &[Shown]) -> bool {
        let prefix = self.width.map(|width| format!("{service:width$} | ")).unwrap_or_default();
        lines.iter().for_each(|line| self.ui.spans(&[(CYAN, &prefix), (PLAIN, line.as_str())]));
        self.ui.send()
    }

    fn started(&mut self, outcome: &Controlled) {
        outcome.render(self.ui);
    }
}

impl Render for Services {
    fn render(&self, ui: &mut Ui) {
        render::services(ui, "", &self.services);
        if self.services.is_empty() {
            ui.hint(format!(
                "no server runs here; declare one in {FILE}, as [services.NAME] with a `command`"
            ));
        }
    }
}

impl Render for Inspection {
    fn render(&self, ui: &mut Ui) {
        for service in &self.services {
            render::services(ui, "", std::slice::from_ref(&service.info));
            service
                .command
                .iter()
                .for_each(|command| ui.line(PLAIN, format!("  command: {command}")));
            // A layer is optional, and most are missing.
            for file in service.files.iter().filter(|it| it.exists || !is_layer_name(&it.path)) {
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
            for variable in &service.variables {
                let held = variable
                    .value
                    .as_ref()
                    .map_or(variable.name.clone(), |value| format!("{}={value}", variable.name));
                let remark = match (&variable.file_value, variable.differs) {
                    (Some(value), true) => format!("  differs: the files give {value}"),
                    (None, true) => "  differs: the files no longer set it".into(),
                    (Some(value), false) if variable.value.is_none() => {
                        format!("  not inherited; the files give {value}")
                    }
                    _ => String::new(),
                };
                let styles = if variable.differs { [BOLD, RED] } else { [PLAIN, DIM] };
                ui.spans(&[(PLAIN, "  "), (styles[0], &held), (styles[1], &remark)]);
            }
        }
        if self.services.is_empty() {
            ui.say("no service is running");
        }
    }
}

impl Render for Added {
    fn render(&self, ui: &mut Ui) {
        self.declaration.lines().iter().for_each(|line| ui.line(PLAIN, line));
        ui.say(format!(
            "{} {} to {FILE}",
            if self.written { "added" } else { "did not add" },
            self.service
        ));
        if self.self_described && !self.written {
            ui.hint(
                "the service proposed a part of this itself; read it, and accept it with `--yes`",
            );
        }
    }

    fn exit(&self) -> Exit {
        if self.written { Exit::Done } else { Exit::No }
    }
}

impl Render for Controlled {
    fn render(&self, ui: &mut Ui) {
        self.services.iter().for_each(|report| render::report(ui, report));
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
