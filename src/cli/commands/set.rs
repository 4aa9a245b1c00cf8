//! `git env set`, and the flags that `unset` shares with it.

use std::io::{self, IsTerminal};

use crate::cli::complete::complete_names;
use crate::cli::flags::{
    FileFlag, PackageFlag, StageFlags, is_conventional_name, is_printable_name,
};
use crate::cli::stdin;
use crate::cli::suggest::is_config_file_name;
use crate::cli::ui::{Exit, Ui};
use crate::edit::{self, KeyPackages, SecretGenerator, SetRequest};
use crate::error::{Error, Kind, Result};
use crate::format::{EditOp, FileFormat, Path, Type, is_variable_name, split_assignment};
use crate::hub;
use crate::project::{Project, Selection};
use crate::query::{self, CompletionKind, Reach};
use crate::value::Value;

const FILE_FLAG_HINT: &str = "to choose the file, use `git env set -f FILE KEY=VALUE`";

#[derive(clap::Args)]
#[command(after_help = "Examples:\
        \n  git env set API_URL=http://localhost:9999 STRIPE_KEY --restart\
        \n  git env set SESSION_SECRET --generate --apply\
        \n  git env set -f config/app.yaml database.pool=20")]
pub struct Args {
    /// The variables to set; for a KEY without =VALUE, the value is read from a hidden prompt or
    /// from stdin (in JSON, YAML or TOML, a key is a path such as servers[0].host; in INI, section.name)
    #[arg(value_name = "KEY[=VALUE]", required = true)]
    #[arg(add = complete_names(CompletionKind::Assignments))]
    assignments: Vec<String>,
    /// Treat ${NAME} in the value as a reference to another variable, not as literal text
    #[arg(long)]
    template: bool,
    /// In JSON, YAML, TOML or INI, write the value with this type instead of the detected type
    #[arg(long = "type", value_name = "TYPE", conflicts_with_all = ["template", "temporary"])]
    kind: Option<TypeFlag>,
    /// Give each KEY without =VALUE its own random secret of letters and digits, and do not print it
    /// (LENGTH is 16 to 4096, and 43 by default)
    #[arg(long, value_name = "LENGTH", require_equals = true, conflicts_with_all = ["template", "kind"])]
    generate: Option<Option<usize>>,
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
    service: PackageFlag,
    #[command(flatten)]
    stage: StageFlags,
}

pub fn run(ui: &mut Ui, project: &Project, selection: &Selection, args: Args) -> Result<Exit> {
    let file = args.edit.file.path(project)?;
    let has_paths = file.as_ref().is_some_and(|file| FileFormat::of(file).is_standalone_config());
    if args.generate.is_none() {
        check_bare_keys(project, &args.assignments, has_paths)?;
    }
    let mut edits = Vec::new();
    let mut keys_to_generate = Vec::new();
    for (index, argument) in args.assignments.iter().enumerate() {
        let path_assignment = if has_paths { split_assignment(argument) } else { None };
        let (key, value) = match path_assignment.or(argument.split_once('=')) {
            Some((key, value)) => (key, Value::new(value)),
            None if args.generate.is_some() => {
                check_key_to_generate(&args.assignments, index, has_paths)?;
                keys_to_generate.push(argument.as_str());
                continue;
            }
            None => (argument.as_str(), read_value_of(project, argument, index + 1)?),
        };
        edits.push((key.to_owned(), args.edit_for(value)));
    }
    if let Some(length) = args.generate {
        if keys_to_generate.is_empty() {
            return Err(Error::new(Kind::Usage, "--generate needs a KEY without =VALUE"));
        }
        let generator = SecretGenerator {
            project,
            selection: &args.edit.service.select(project, selection)?,
            file: file.as_ref(),
            length,
            allow_invalid: args.edit.stage.change.options().allow_invalid,
        };
        edits.extend(generator.assignments(&keys_to_generate)?);
    }
    args.edit.run(ui, project, selection, edits)
}

/// Refuses an argument that is probably a value or a length, as in `set KEY --generate 32`.
fn check_key_to_generate(arguments: &[String], index: usize, has_paths: bool) -> Result<()> {
    let key = &arguments[index];
    let is_valid = is_variable_name(key) || (has_paths && Path::parse(key).is_some());
    let follows_style =
        has_paths || is_conventional_name(key) || !is_conventional_name(&arguments[0]);
    if is_valid && follows_style && !key.bytes().all(|byte| byte.is_ascii_digit()) {
        return Ok(());
    }
    let message = format!("argument {} of `set` is not a key; nothing was changed", index + 1);
    Err(Error::new(Kind::Usage, message).hint_text("write a length as `--generate=LENGTH`"))
}

/// Checks the arguments that have no `=`. In `set KEY value`, the value would otherwise be taken
/// for a second key, and be printed in a prompt.
///
/// `has_paths` is true for a file that is not a dotenv file, where a key can be a path such as `a.b[0]`.
fn check_bare_keys(project: &Project, arguments: &[String], has_paths: bool) -> Result<()> {
    let mut has_bare_key = false;
    for (index, argument) in arguments.iter().enumerate() {
        if argument.contains('=') {
            continue;
        }
        let is_valid_key =
            is_variable_name(argument) || (has_paths && Path::parse(argument).is_some());
        let is_first = *argument == arguments[0];
        let looks_like_key = is_conventional_name(argument) || (is_first && is_valid_key);
        // A terminal can prompt for several values, but a pipe holds only one.
        let can_read_value = !has_bare_key || io::stdin().is_terminal();
        if !looks_like_key || !can_read_value {
            let position = index + 1;
            let message = format!("argument {position} of `set` has no `=`; nothing was changed");
            // After a bare key, as in `set CONFIG app.json`, a file name is meant as the value.
            let hint = if !has_bare_key && is_config_file_name(project, argument) {
                FILE_FLAG_HINT
            } else if looks_like_key {
                "write KEY=VALUE with no spaces around `=`; stdin can hold the value of only one KEY"
            } else {
                "write KEY=VALUE with no spaces around `=`, and quote a value that has spaces"
            };
            return Err(Error::new(Kind::Usage, message).hint_text(hint));
        }
        has_bare_key = true;
    }
    Ok(())
}

/// Reads the value of `key`, which is argument number `position`, from a prompt or from stdin.
///
/// Empty input is an error. If the command before the pipe failed, its empty output must not
/// overwrite a secret.
fn read_value_of(project: &Project, key: &str, position: usize) -> Result<Value> {
    let how_to_give_value =
        |key| format!("write {key}=VALUE, pipe the value in, or make it empty with {key}=");
    if is_conventional_name(key) && is_printable_name(key) {
        return stdin::read_value(key, key)?.ok_or_else(|| {
            Error::new(Kind::Usage, format!("no value was given for {key}"))
                .hint_text(how_to_give_value(key))
        });
    }
    // An unusual name may be a secret in the wrong place, so only its position is printed.
    let argument = format!("argument {position} of `set`");
    stdin::read_value(&format!("value for {argument}"), &argument)?.ok_or_else(|| {
        let error = Error::new(Kind::Usage, format!("{argument} has no value"));
        if is_config_file_name(project, key) {
            error.hint_text(FILE_FLAG_HINT)
        } else {
            error.hint_text(how_to_give_value("KEY"))
        }
    })
}

impl EditFlags {
    /// Stages or applies `edits`, each of which is a key and the change to it.
    pub fn run(
        self,
        ui: &mut Ui,
        project: &Project,
        selection: &Selection,
        edits: Vec<(String, EditOp)>,
    ) -> Result<Exit> {
        let selection = &self.service.select(project, selection)?;
        let options = self.stage.change.options();
        let file = self.file.path(project)?;
        let reach = match (self.temporary, self.everywhere) {
            (true, _) => Reach::Temporary,
            (_, true) => Reach::Everywhere,
            _ => Reach::OneFile,
        };
        let packages = match file {
            Some(_) => KeyPackages::new(),
            None => query::packages_to_change(project, selection, &edits, reach, ui)?,
        };
        if self.temporary {
            let outcome = edit::set_temporary(project, selection, &edits, &packages, &options, ui)?;
            return ui.report(&outcome);
        }
        let keys: Vec<_> = edits.iter().map(|(key, _)| key.as_str()).collect();
        let timing = self.stage.timing(ui, project, &keys)?;
        let request = SetRequest {
            assignments: edits,
            file,
            packages,
            everywhere: self.everywhere,
            timing,
            operation: None,
        };
        let outcome = hub::set(project, selection, &request, &options, ui)?;
        ui.report(&outcome)
    }
}
