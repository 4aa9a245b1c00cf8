//! `git env service`

use crate::cli::render::{self, Render};
use crate::cli::ui::{Exit, PLAIN, Ui};
use crate::error::Result;
use crate::service::{self, Controlled, Logs, Order, Services};
use crate::store::Status;
use crate::workspace::Workspace;

/// Run the services that .git-env.toml declares
#[derive(clap::Subcommand)]
#[command(after_help = "Example:\n  git env service start api")]
pub enum Command {
    /// Show each service's state, and whether it runs on old values
    List,
    /// Start services in the background, and wait until they are ready
    Start(Names),
    /// Stop services, with everything that they started
    Stop(Names),
    /// Stop services, and start them on the current values
    Restart(Names),
    /// Show the end of a service's log, redacted
    Logs {
        /// Not needed if there is only one
        name: Option<String>,
        /// How many lines
        #[arg(short = 'n', long, value_name = "N", default_value_t = 100)]
        lines: usize,
    },
}

#[derive(clap::Args)]
pub struct Names {
    /// By default, all
    #[arg(value_name = "NAME")]
    names: Vec<String>,
}

pub fn run(ui: &mut Ui, workspace: &Workspace, command: Command) -> Result<Exit> {
    let (order, Names { names }) = match command {
        Command::List => return ui.report(&service::list(workspace)?),
        Command::Logs { name, lines } => {
            return ui.report(&service::logs(workspace, name.as_deref(), lines)?);
        }
        Command::Start(names) => (Order::Start, names),
        Command::Stop(names) => (Order::Stop, names),
        Command::Restart(names) => (Order::Restart, names),
    };
    let outcome = service::control(workspace, order, &names, ui)?;
    ui.report(&outcome)
}

impl Render for Services {
    fn render(&self, ui: &mut Ui) {
        render::services(ui, "", &self.services);
        if self.services.is_empty() {
            ui.hint("declare a service in .git-env.toml, as [services.NAME] with a `command`");
        }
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
