//! `git env set`, and the flags that `unset` shares with it.

use std::io::{self, IsTerminal};

use crate::change::{self, Request};
use crate::cli::flags::{ChangeFlags, FileFlag, ServiceFlag};
use crate::cli::ui::{Exit, Ui};
use crate::error::{Error, Kind, Result};
use crate::format::{Setting, is_key};
use crate::notes::listed;
use crate::query;
use crate::value::Value;
use crate::workspace::Workspace;

/// Stage new values, and show the diff
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  git env set API_URL=http://localhost:9999 STRIPE_KEY --restart"
)]
pub struct Args {
    /// A KEY alone takes its value from a hidden prompt, or from stdin
    #[arg(value_name = "KEY[=VALUE]", required = true)]
    assignments: Vec<String>,
    /// Keep ${NAME} in the value as a reference, instead of as text
    #[arg(long)]
    template: bool,
    #[command(flatten)]
    edit: EditFlags,
}

#[derive(clap::Args)]
pub struct EditFlags {
    /// Apply this change now instead of staging it
    #[arg(long)]
    apply: bool,
    /// Override it in this work tree, at once, and touch no file
    #[arg(long, conflicts_with_all = ["file", "everywhere", "git_add"])]
    temporary: bool,
    /// Also change the other files that hold the old value, or for unset, the key
    #[arg(long)]
    everywhere: bool,
    #[command(flatten)]
    file: FileFlag,
    #[command(flatten)]
    service: ServiceFlag,
    #[command(flatten)]
    change: ChangeFlags,
}

pub fn run(ui: &mut Ui, workspace: &mut Workspace, args: Args) -> Result<Exit> {
    // In `set KEY value`, the value would pass for a second name and be printed as one.
    let bare: Vec<_> = args.assignments.iter().filter(|argument| !argument.contains('=')).collect();
    let is_usual_name = |name: &&String| {
        name.bytes().all(|b| b.is_ascii_uppercase() || b.is_ascii_digit() || b == b'_')
    };
    let is_first = |name: &&String| args.assignments.first() == Some(name);
    if bare.len() > 1 && !io::stdin().is_terminal()
        || !bare.iter().all(|name| is_first(name) && is_key(name) || is_usual_name(name))
    {
        return Err(Error::new(Kind::Usage, "an argument has no `=`; nothing was changed").hint(
            "write KEY=VALUE, in quotes if it has spaces; stdin can hold the value of one KEY",
        ));
    }
    let mut settings = Vec::new();
    for argument in &args.assignments {
        let (key, value) = match argument.split_once('=') {
            Some((key, value)) => (key, Value::new(value)),
            None if is_usual_name(&argument) => (argument.as_str(), ui.read_value(argument)?),
            None => (argument.as_str(), ui.read_value("KEY")?),
        };
        settings.push((
            key.to_owned(),
            if args.template { Setting::Template(value) } else { Setting::Literal(value) },
        ));
    }
    args.edit.run(ui, workspace, settings)
}

impl EditFlags {
    pub fn run(
        self,
        ui: &mut Ui,
        workspace: &mut Workspace,
        settings: Vec<(String, Setting)>,
    ) -> Result<Exit> {
        self.service.aim(workspace)?;
        let options = self.change.options();
        if self.temporary {
            let outcome = change::set_temporary(workspace, &settings, &options, ui)?;
            return ui.report(&outcome);
        }
        let apply = self.apply || self.change.restart;
        if self.change.git_add && !apply {
            return Err(Error::new(Kind::Usage, "--git-add acts on a change that is applied")
                .hint("add `--apply`, or give `--git-add` to `git env apply`"));
        }
        let mut others =
            if apply && ui.asks() { query::staged_keys(workspace)? } else { Vec::new() };
        others.retain(|staged| settings.iter().all(|(key, _)| key != staged));
        let with_staged = !others.is_empty()
            && ui.confirm(&format!("Also apply what is staged for {}?", listed(others)));
        let request = Request {
            settings,
            file: self.file.path(workspace)?,
            everywhere: self.everywhere,
            apply,
            with_staged,
        };
        let outcome = change::set(workspace, &request, &options, ui)?;
        ui.report(&outcome)
    }
}
