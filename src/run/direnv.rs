//! `direnv`: writes the bash code that an `.envrc` evaluates. It exports the variables, and tells
//! direnv which files they depend on.

use std::collections::BTreeSet;
use std::path::PathBuf;

use jiff::{SignedDuration, Timestamp};
use serde::Serialize;

use super::environment::{CommandOverrides, Fetch, ResolvedEnvironment};
use crate::config::{Config, controls_shell};
use crate::diagnostic::{RunHint, RunNote};
use crate::error::{Error, Kind, Result};
use crate::format::DOTENVX_KEYS_FILE;
use crate::fs;
use crate::process::{COPIES_VARIABLE, describe_copies};
use crate::project::{Project, Selection};
use crate::resolve::Definition;
use crate::secret::Redacted;
use crate::shell::{is_shell_name, shell_word};
use crate::store::State;
use crate::value::Value;

/// direnv keeps all values in one more variable. Above 128 KB in a variable, Linux lets the shell
/// start no program at all.
const MAX_EXPORTED_SIZE: usize = 64 << 10;

/// A file's time can lag the clock by a few milliseconds.
const FILE_TIME_LAG: SignedDuration = SignedDuration::from_millis(50);

/// Makes direnv load again at the next prompt, because a file that it watches has disappeared.
const LOAD_AGAIN: &str =
    r#"git_env_mark=$(mktemp) && watch_file "$git_env_mark" && rm -f "$git_env_mark" || true"#;

#[derive(Debug, Serialize)]
pub struct DirenvScript {
    /// The commands that make direnv watch the files. They are there even after an error.
    pub watch_commands: Vec<String>,
    /// The commands that set the variables. `None` after an error.
    pub content: Option<Redacted>,
    pub exported: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<Error>,
}

/// Builds the script. An error is a part of the result, so that direnv loads again once it is fixed.
pub fn direnv_script(project: &Project, selection: &Selection) -> DirenvScript {
    let started = Timestamp::now();
    let (content, exported, error) = match export_commands(project, selection) {
        Ok((content, names)) => (Some(content), names, None),
        Err(error) => (None, Vec::new(), Some(error)),
    };
    let mut paths = input_paths(project, selection);
    if error.is_some() {
        paths.extend(project.store.consent_paths());
    }
    // The time of a named pipe changes whenever it is read.
    paths.retain(|path| !fs::is_named_pipe(path));
    let words = paths.iter().filter_map(|path| path.to_str()).map(shell_word);
    let mut watch_commands = vec![format!("watch_file {}", Vec::from_iter(words).join(" "))];
    // direnv compares times in whole seconds, so it would miss another change in this second.
    let this_second = (started - FILE_TIME_LAG).as_second()..=Timestamp::now().as_second();
    let mut times = paths.iter().filter_map(|path| fs::modified_at(path));
    if times.any(|time| this_second.contains(&time.as_second())) {
        watch_commands.push(LOAD_AGAIN.to_owned());
    }
    DirenvScript { watch_commands, content, exported, error }
}

/// The files that the values depend on, including those that do not exist now.
fn input_paths(project: &Project, selection: &Selection) -> BTreeSet<PathBuf> {
    let state = project.notes.muted(|| project.load_layers(selection, &[])).unwrap_or_else(|_| {
        State { environment: project.store.environment().unwrap_or_default(), ..State::default() }
    });
    let mut files = project.scope(selection, &state).candidate_files(&project.config);
    let encrypted = state.files.keys().filter(|file| state.encrypted_by(file).is_some());
    files.extend(encrypted.filter_map(|file| file.parent().join(DOTENVX_KEYS_FILE)));
    files.push(Config::path());
    let files = files.iter().map(|file| file.to_path(&project.repo().root));
    files.chain(project.store.value_input_paths()).chain(project.sources.used_paths()).collect()
}

/// The commands that set the variables, and the names of the variables.
fn export_commands(project: &Project, selection: &Selection) -> Result<(Redacted, Vec<String>)> {
    // The project was opened even with invalid settings, so that they can be watched.
    Project::read_settings(&project.store)
        .inspect_err(|error| project.notes.retract(&error.clone().into()))?;
    if !project.caller.reveal {
        let message = "the output has secrets, so it needs `--reveal`";
        return Err(Error::new(Kind::Withheld, message).hint(RunHint::UseDirenvLine));
    }
    let overrides = CommandOverrides::default();
    let environment =
        ResolvedEnvironment::load(project, selection, &overrides, &[], Fetch::Everything(None))?;
    environment.resolved.require_access()?;
    let redactor = project.redactor(&environment.secrets(project))?;
    let definitions = exportable(project, environment.resolved.effective_definitions());
    let mut script = String::new();
    for definition in &definitions {
        if let Some(error) = definition.error(&redactor) {
            return Err(error);
        }
        let name = &definition.name;
        script += &match &definition.value {
            Some(value) if value.expose().contains('\0') => {
                let message =
                    format!("the value of {name} has a NUL byte, which no shell can hold");
                return Err(Error::new(Kind::Invalid, message));
            }
            Some(value) => format!("export {name}={}\n", shell_word(value.expose())),
            None => format!("unset -v {name}\n"),
        };
    }
    let copies =
        describe_copies(definitions.iter().map(|it| (it.name.as_str(), it.value.as_ref())));
    // The list grows, because one `.envrc` can load another.
    let copies = shell_word(copies.expose());
    script += &format!("export {COPIES_VARIABLE}=\"${{{COPIES_VARIABLE}-}}\"{copies}\n");
    if script.len() > MAX_EXPORTED_SIZE {
        let limit = MAX_EXPORTED_SIZE >> 10;
        let message = format!("the variables are larger than {limit} KB, the limit for a shell");
        return Err(Error::new(Kind::TooLarge, message).hint(RunHint::UseRunInsteadOfShell));
    }
    let redactor = project.reveal_repeatedly(redactor, &definitions)?;
    let exported = definitions.iter().filter(|it| it.value.is_some()).map(|it| it.name.clone());
    Ok((redactor.text(&Value::new(script)), exported.collect()))
}

/// The definitions that a shell may get. The others are named in notes.
///
/// direnv asks for consent only when `.envrc` changes, and not after a pull that changes a layer.
/// Even an ignored file can take its value from a tracked file, so the source does not matter.
fn exportable<'a>(
    project: &Project,
    definitions: impl Iterator<Item = &'a Definition>,
) -> Vec<&'a Definition> {
    let (mut exportable, mut invalid, mut dangerous) = (Vec::new(), Vec::new(), Vec::new());
    for definition in definitions {
        if !is_shell_name(&definition.name) {
            invalid.push(definition.name.clone());
        } else if controls_shell(&definition.name) {
            dangerous.push(definition.name.clone());
        } else {
            exportable.push(definition);
        }
    }
    if !invalid.is_empty() {
        project.notes.note(RunNote::InvalidShellNames { names: invalid });
    }
    if !dangerous.is_empty() {
        project.notes.note(RunNote::ShellVariablesNotExported { names: dangerous });
    }
    exportable
}
