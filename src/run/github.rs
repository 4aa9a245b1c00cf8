//! `export --format github`: gives the variables to the later steps of a GitHub Actions job.
//!
//! The runner reads commands from a step's output, and variables from the file in `GITHUB_ENV`.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use serde::Serialize;

use super::environment::{CommandOverrides, Fetch, ResolvedEnvironment};
use super::github_names::{is_ignored_by_runner, takes_over_steps};
use crate::crypto::random_id;
use crate::diagnostic::{RunHint, RunNote};
use crate::display::comma_list;
use crate::error::{Error, Kind, Result};
use crate::format::is_variable_name;
use crate::fs;
use crate::project::{Caller, Project, Selection};
use crate::resolve::{AccessErrors, Definition};
use crate::secret::{Redacted, Redactor, Secret, Secrets};
use crate::value::Value;

/// A longer line without a letter or a digit could be a password.
const MAX_SYNTAX_LINE: usize = 7;

/// The step's output, from which the runner reads commands.
pub trait RunnerOutput {
    /// The path under which that stream can be examined.
    fn path(&self) -> &Path;

    fn is_terminal(&self) -> bool;

    /// Returns only after `commands` have been written.
    fn send(&mut self, commands: &Redacted) -> Result<()>;
}

#[derive(Debug, Serialize)]
pub struct GithubExport {
    format: &'static str,
    pub file: PathBuf,
    pub exported: Vec<String>,
    /// The exported names whose values the runner masks.
    pub masked: Vec<String>,
    /// The names that were left out: secrets under `--no-secrets`, and names of the runner.
    pub withheld: Vec<String>,
    /// `false` if a whole layer was left out.
    pub complete: bool,
}

/// Masks the secrets, and then appends all variables to the runner's file, or none of them.
pub fn export_to_github(
    project: &Project,
    selection: &Selection,
    overrides: &CommandOverrides,
    without_secrets: bool,
    output: &mut dyn RunnerOutput,
) -> Result<GithubExport> {
    let file = runner_file(project, output)?;
    // The format's purpose is to pass secrets on, so it counts as a reveal without the flag.
    let project = &project.with_caller(Caller { reveal: true, ..project.caller.clone() });
    let fetch = if without_secrets { Fetch::Nothing } else { Fetch::Everything(None) };
    let environment = ResolvedEnvironment::load(project, selection, overrides, &[], fetch)?;
    project.require_environment(&environment.selection, &environment.state)?;
    let redactor = project.redactor(&environment.secrets(project))?;

    let (ignored, mut definitions): (Vec<_>, Vec<_>) =
        environment.wanted_definitions().partition(|it| is_ignored_by_runner(&it.name));
    let mut withheld = names_of(&ignored);
    if !withheld.is_empty() {
        project.notes.note(RunNote::IgnoredByRunner { names: withheld.clone() });
    }
    if without_secrets {
        let unknown = environment.resolved.built_from_unread_layers();
        let secrets = definitions.extract_if(.., |it| {
            it.needs_fetching
                || it.has_reference
                || unknown.contains(&it.name)
                || it.is_secret(&redactor)
        });
        withheld.extend(secrets.map(|definition| definition.name.clone()));
    }
    check_definitions(&definitions, overrides, &redactor)?;
    definitions.retain(|definition| definition.value.is_some());
    let text = file_text(&definitions)?;

    let secrets: Vec<_> =
        definitions.iter().copied().filter(|it| it.is_secret(&redactor)).collect();
    let redactor = project.reveal_definitions(redactor, secrets.iter().copied())?;
    // A file that cannot be written is not a runner's, so the masks must not be printed either.
    fs::open_for_append(&file)?;
    output.send(&redactor.text(&mask_commands(project, &secrets)))?;
    // Another program of this step may have left its last line open.
    let is_line_open = fs::read_tail(&file, 0, 1)?.1.last().is_some_and(|byte| *byte != b'\n');
    fs::append(&file, [if is_line_open { "\n" } else { "" }, &text].concat().as_bytes())?;
    Ok(GithubExport {
        format: "github",
        file,
        exported: names_of(&definitions),
        masked: names_of(&secrets),
        withheld,
        complete: environment.resolved.unread_layers.is_empty(),
    })
}

fn names_of(definitions: &[&Definition]) -> Vec<String> {
    definitions.iter().map(|definition| definition.name.clone()).collect()
}

/// The file in `GITHUB_ENV`. Fails if the masks would clearly not reach a runner.
fn runner_file(project: &Project, output: &dyn RunnerOutput) -> Result<PathBuf> {
    let variable = |name: &str| project.inherited.get(name).map_or("", Value::expose);
    let failure = |cause: &str, hint: RunHint| {
        Err(Error::new(Kind::Usage, format!("{cause}; nothing was written")).hint(hint))
    };
    if variable("GITHUB_ENV").is_empty()
        || (output.is_terminal() && variable("GITHUB_ACTIONS") != "true")
    {
        let cause = "`--format github` needs the GITHUB_ENV of a GitHub Actions job";
        return failure(cause, RunHint::ChooseFormatOutsideActions);
    }
    let file = Path::new(".").join(variable("GITHUB_ENV"));
    if !file.is_file() && (file.exists() || !file.parent().is_some_and(Path::is_dir)) {
        let cause = "GITHUB_ENV does not name a file that can be written here";
        return failure(cause, RunHint::ChooseFormatOutsideActions);
    }
    // The runner gives a step a pipe. In a file, the masks would only be a copy of the secrets.
    let stream = fs::file_id(output.path());
    if output.path().is_file() || (stream.is_some() && stream == fs::file_id("/dev/null".as_ref()))
    {
        let cause = "the output is redirected, so the runner would not mask the secrets";
        return failure(cause, RunHint::DoNotRedirect);
    }
    Ok(file)
}

fn check_definitions(
    definitions: &[&Definition],
    overrides: &CommandOverrides,
    redactor: &Redactor,
) -> Result<()> {
    AccessErrors::check(definitions.iter().copied())?;
    for definition in definitions {
        if let Some(error) = definition.error(redactor) {
            return Err(error);
        }
        // The runner would split a name at `=`, `<<` or a line break.
        let cause = if !is_variable_name(&definition.name) {
            "its name is not valid for the runner"
        } else if definition.value.as_ref().is_some_and(|value| value.expose().contains('\0')) {
            "its value has a NUL character"
        } else {
            continue;
        };
        let name = definition.redacted_name(redactor);
        let message = format!("cannot export {name}: {cause}; nothing was written");
        return Err(Error::new(Kind::Invalid, message));
    }
    // A name that the workflow itself spells out is the choice of its author.
    let is_typed = |name: &String| {
        overrides.only.contains(name) || overrides.values.iter().any(|(key, _)| key == name)
    };
    let mut names = names_of(definitions);
    names.retain(|name| takes_over_steps(name) && !is_typed(name));
    if names.is_empty() {
        return Ok(());
    }
    let message = format!(
        "{} would choose the code that every later step runs; nothing was written",
        comma_list(&names)
    );
    Err(Error::new(Kind::Refused, message).hint(RunHint::NameOrLeaveOut { names }))
}

/// Each value stands between two delimiters, and the runner takes that text as it is.
fn file_text(definitions: &[&Definition]) -> Result<String> {
    let mut text = String::new();
    for Definition { name, value, .. } in definitions {
        let value = value.as_ref().map_or("", Value::expose);
        let delimiter = loop {
            let candidate = format!("git_env_{}", random_id::<16>()?);
            if !value.contains(&candidate) {
                break candidate;
            }
        };
        text.push_str(&format!("{name}<<{delimiter}\n{value}\n{delimiter}\n"));
    }
    Ok(text)
}

/// Masks each value, and each secret inside it, such as the password of a URL.
fn mask_commands(project: &Project, definitions: &[&Definition]) -> Value {
    let mut parts = Secrets::default();
    let mut texts = Vec::new();
    for definition in definitions {
        definition.collect_secrets(&mut parts, &project.classifier);
        texts.extend(definition.value.iter().chain(&definition.secret_pieces).map(Value::expose));
    }
    texts.extend(parts.iter().filter_map(Secret::as_text));
    let masks: BTreeSet<_> = texts.into_iter().flat_map(masks_for).collect();
    let command = |mask: &str| {
        let escaped = mask.replace('%', "%25").replace('\r', "%0D").replace('\n', "%0A");
        format!("::add-mask::{escaped}\n")
    };
    Value::new(String::from_iter(masks.into_iter().map(command)))
}

/// The runner masks its log line by line, so each line of `text` needs its own mask.
///
/// A line such as `},` is left out, because its mask would hide those characters in the whole log.
/// The whole text is then left out too, because the runner also masks each line of a mask.
fn masks_for(text: &str) -> Vec<&str> {
    let has_word = |text: &str| text.contains(char::is_alphanumeric);
    let is_only_syntax = |line: &&str| line.len() <= MAX_SYNTAX_LINE && !has_word(line);
    // The runner warns about a mask that is blank.
    let lines = text.split(['\r', '\n']).map(str::trim).filter(|line| !line.is_empty());
    let mut masks = Vec::from_iter(lines);
    if masks.iter().any(is_only_syntax) && has_word(text) {
        masks.retain(|line| !is_only_syntax(line));
    } else if !masks.is_empty() {
        masks.push(text);
    }
    masks
}
