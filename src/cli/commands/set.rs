//! `git env set`, and the flags that `unset` shares with it.

use std::io::{self, IsTerminal};

use crate::change::{self, Request};
use crate::cli::complete::offer;
use crate::cli::flags::{FileFlag, ServiceFlag, StageFlags};
use crate::cli::ui::{Exit, Ui};
use crate::error::{Error, Kind, Result};
use crate::format::{Path, Setting, Type, is_key, is_nested, split_assignment};
use crate::query::Names;
use crate::value::Value;
use crate::workspace::Workspace;

#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  git env set API_URL=http://localhost:9999 STRIPE_KEY --restart\n  git env set -f config/app.yaml database.pool=20"
)]
pub struct Args {
    /// A KEY alone takes its value from a hidden prompt, or from stdin
    #[arg(value_name = "KEY[=VALUE]", required = true)]
    #[arg(add = offer(Names::Assignments))]
    assignments: Vec<String>,
    /// Keep ${NAME} in the value as a reference, instead of as text
    #[arg(long)]
    template: bool,
    /// In JSON, YAML or TOML, write the value as this, whatever it was or looks like
    #[arg(long = "type", value_name = "TYPE", conflicts_with_all = ["template", "temporary"])]
    kind: Option<TypeFlag>,
    #[command(flatten)]
    edit: EditFlags,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum TypeFlag {
    String,
    Number,
    Bool,
    Json,
}

impl Args {
    fn setting(&self, value: Value) -> Setting {
        match self.kind {
            Some(TypeFlag::String) => Setting::Typed(Type::String, value),
            Some(TypeFlag::Number) => Setting::Typed(Type::Number, value),
            Some(TypeFlag::Bool) => Setting::Typed(Type::Bool, value),
            Some(TypeFlag::Json) => Setting::Typed(Type::Json, value),
            None if self.template => Setting::Template(value),
            None => Setting::Literal(value),
        }
    }
}

#[derive(clap::Args)]
pub struct EditFlags {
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
    stage: StageFlags,
}

pub fn run(ui: &mut Ui, workspace: &mut Workspace, args: Args) -> Result<Exit> {
    let has_paths = args.edit.file.path(workspace)?.is_some_and(|file| is_nested(&file));
    // In `set KEY value`, the value would pass for a second name and be printed as one.
    let bare: Vec<_> = args.assignments.iter().filter(|argument| !argument.contains('=')).collect();
    let is_usual_name = |name: &&String| {
        name.bytes().all(|b| b.is_ascii_uppercase() || b.is_ascii_digit() || b == b'_')
    };
    let is_first = |name: &&String| args.assignments.first() == Some(name);
    if bare.len() > 1 && !io::stdin().is_terminal()
        || !bare.iter().all(|name| {
            is_first(name) && (is_key(name) || has_paths && Path::parse(name).is_some())
                || is_usual_name(name)
        })
    {
        return Err(Error::new(Kind::Usage, "an argument has no `=`; nothing was changed").hint(
            "write KEY=VALUE, in quotes if it has spaces; stdin can hold the value of one KEY",
        ));
    }
    let mut settings = Vec::new();
    for argument in &args.assignments {
        let (key, value) =
            match split_assignment(argument).filter(|_| has_paths).or(argument.split_once('=')) {
                Some((key, value)) => (key, Value::new(value)),
                None if is_usual_name(&argument) => (argument.as_str(), ui.read_value(argument)?),
                None => (argument.as_str(), ui.read_value("KEY")?),
            };
        settings.push((key.to_owned(), args.setting(value)));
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
        let options = self.stage.change.options();
        if self.temporary {
            let outcome = change::set_temporary(workspace, &settings, &options, ui)?;
            return ui.report(&outcome);
        }
        let keys: Vec<_> = settings.iter().map(|(key, _)| key.as_str()).collect();
        let timing = self.stage.timing(ui, workspace, &keys)?;
        let request = Request {
            settings,
            file: self.file.path(workspace)?,
            everywhere: self.everywhere,
            timing,
            operation: None,
        };
        let outcome = change::set(workspace, &request, &options, ui)?;
        ui.report(&outcome)
    }
}
