//! `git env set`, and the flags that `unset` shares with it.

use std::io::{self, IsTerminal};

use crate::cli::complete::complete_names;
use crate::cli::flags::{FileFlag, ServiceFlag, StageFlags, is_conventional_name};
use crate::cli::stdin;
use crate::cli::ui::{Exit, Ui};
use crate::edit::{self, SetRequest};
use crate::error::{Error, Kind, Result};
use crate::format::{EditOp, FileFormat, Path, Type, is_key, split_assignment};
use crate::project::{Project, Selection};
use crate::query::CompletionKind;
use crate::value::Value;

#[derive(clap::Args)]
#[command(after_help = "Examples:\
        \n  git env set API_URL=http://localhost:9999 STRIPE_KEY --restart\
        \n  git env set -f config/app.yaml database.pool=20")]
pub struct Args {
    /// The variables to set; for a KEY without =VALUE, the value is read from a hidden prompt or
    /// from stdin
    #[arg(value_name = "KEY[=VALUE]", required = true)]
    #[arg(add = complete_names(CompletionKind::Assignments))]
    assignments: Vec<String>,
    /// Treat ${NAME} in the value as a reference to another variable, not as literal text
    #[arg(long)]
    template: bool,
    /// In JSON, YAML or TOML, write the value with this type instead of the detected type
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
    fn edit_for(&self, value: Value) -> EditOp {
        match self.kind {
            Some(TypeFlag::String) => EditOp::Typed(Type::String, value),
            Some(TypeFlag::Number) => EditOp::Typed(Type::Number, value),
            Some(TypeFlag::Bool) => EditOp::Typed(Type::Bool, value),
            Some(TypeFlag::Json) => EditOp::Typed(Type::Json, value),
            None if self.template => EditOp::Template(value),
            None => EditOp::Literal(value),
        }
    }
}

#[derive(clap::Args)]
pub struct EditFlags {
    /// Override the variable immediately in this work tree, without changing any file
    #[arg(long, conflicts_with_all = ["file", "everywhere", "git_add"])]
    temporary: bool,
    /// Also change other files that contain the old value (for `unset`: that contain the key)
    #[arg(long)]
    everywhere: bool,
    #[command(flatten)]
    file: FileFlag,
    #[command(flatten)]
    service: ServiceFlag,
    #[command(flatten)]
    stage: StageFlags,
}

pub fn run(ui: &mut Ui, project: &Project, selection: &Selection, args: Args) -> Result<Exit> {
    let has_paths =
        args.edit.file.path(project)?.is_some_and(|file| FileFormat::of(&file).has_key_paths());
    check_bare_keys(&args.assignments, has_paths)?;
    let mut edits = Vec::new();
    for argument in &args.assignments {
        let (key, value) = key_and_value(argument, has_paths)?;
        edits.push((key.to_owned(), args.edit_for(value)));
    }
    args.edit.run(ui, project, selection, edits)
}

/// Checks the arguments that have no `=`. In `set KEY value`, the value would otherwise be taken
/// for a second key, and be printed in a prompt.
///
/// `has_paths` is true for a JSON, YAML or TOML file, where a key is a path such as `a.b[0]`.
fn check_bare_keys(arguments: &[String], has_paths: bool) -> Result<()> {
    let mut has_bare_key = false;
    for (index, argument) in arguments.iter().enumerate() {
        if argument.contains('=') {
            continue;
        }
        let is_valid_key = is_key(argument) || (has_paths && Path::parse(argument).is_some());
        let is_first = *argument == arguments[0];
        let looks_like_key = is_conventional_name(argument) || (is_first && is_valid_key);
        // A terminal can prompt for several values, but a pipe holds only one.
        let can_read_value = !has_bare_key || io::stdin().is_terminal();
        if !looks_like_key || !can_read_value {
            let position = index + 1;
            let message = format!("argument {position} of `set` has no `=`; nothing was changed");
            return Err(Error::new(Kind::Usage, message).hint_text(
                "write KEY=VALUE, in quotes if it has spaces; stdin can hold the value of one KEY",
            ));
        }
        has_bare_key = true;
    }
    Ok(())
}

/// Splits `KEY=VALUE`. For a key alone, reads the value from a prompt or from stdin.
fn key_and_value(argument: &str, has_paths: bool) -> Result<(&str, Value)> {
    let path_assignment = if has_paths { split_assignment(argument) } else { None };
    if let Some((key, value)) = path_assignment.or(argument.split_once('=')) {
        return Ok((key, Value::new(value)));
    }
    // An unusual name may be a secret in the wrong place, so the prompt does not repeat it.
    let label = if is_conventional_name(argument) { argument } else { "KEY" };
    Ok((argument, stdin::read_value(label)?))
}

impl EditFlags {
    pub fn run(
        self,
        ui: &mut Ui,
        project: &Project,
        selection: &Selection,
        settings: Vec<(String, EditOp)>,
    ) -> Result<Exit> {
        let selection = &self.service.select(project, selection)?;
        let options = self.stage.change.options();
        if self.temporary {
            let outcome = edit::set_temporary(project, selection, &settings, &options, ui)?;
            return ui.report(&outcome);
        }
        let keys: Vec<_> = settings.iter().map(|(key, _)| key.as_str()).collect();
        let timing = self.stage.timing(ui, project, &keys)?;
        let request = SetRequest {
            assignments: settings,
            file: self.file.path(project)?,
            everywhere: self.everywhere,
            timing,
            operation: None,
        };
        let outcome = edit::set(project, selection, &request, &options, ui)?;
        ui.report(&outcome)
    }
}
