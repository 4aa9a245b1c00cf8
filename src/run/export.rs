//! `export`: formats the variables as dotenv, JSON or shell text, for stdout or for a file.

use std::collections::BTreeMap;
use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::environment::{CommandOverrides, Fetch, ResolvedEnvironment};
use super::output_file::OutputFile;
use crate::diagnostic::{ReferenceHint, RunHint, RunNote};
use crate::error::{Error, Kind, Result};
use crate::format::quote_literal;
use crate::project::{Progress, Project, Selection};
use crate::resolve::{AccessErrors, Definition};
use crate::secret::Redacted;
use crate::shell::{is_shell_name, shell_word};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ExportFormat {
    Dotenv,
    Json,
    Shell,
}

/// The options of `export`.
pub struct ExportRequest {
    pub format: ExportFormat,
    pub overrides: CommandOverrides,
    /// The user does not want the secrets, so the export is complete without them.
    pub without_secrets: bool,
    /// The file to write. With `None`, the text is returned in `ExportOutcome::content`.
    pub output: Option<PathBuf>,
    /// Write secrets even to a file that git could commit.
    pub allow_tracked: bool,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct ExportOutcome {
    pub format: ExportFormat,
    /// The exported text. `None` if it was written to a file.
    pub content: Option<Redacted>,
    pub file: Option<PathBuf>,
    /// The names of the exported variables.
    pub exported: Vec<String>,
    /// The names of the secrets that were not exported.
    pub withheld: Vec<String>,
    /// `false` if secrets were omitted, although the caller did not ask to omit them, or if a
    /// whole layer was left out.
    pub complete: bool,
}

/// Exports the resolved variables. Secrets are included only with `--reveal`.
pub fn export(
    project: &Project,
    selection: &Selection,
    request: &ExportRequest,
    progress: &mut dyn Progress,
) -> Result<ExportOutcome> {
    if let Some(path) = &request.output
        && project.caller.is_agent()
    {
        crate::agent::check_export_path(project, selection, &project.to_tree_path(path)?)?;
    }
    // Another program is asked only for values that will be printed.
    let reveals = project.caller.reveal && !request.without_secrets;
    let fetch =
        if reveals && request.output.is_none() { Fetch::Everything(None) } else { Fetch::Nothing };
    let environment =
        ResolvedEnvironment::load(project, selection, &request.overrides, &[], fetch)?;
    let format = request.format;
    let unread_layers = &environment.resolved.unread_layers;
    let unknown = environment.resolved.built_from_unread_layers();
    let redactor = project.redactor(&environment.secrets(project))?;
    let (definitions, invalid_names): (Vec<_>, Vec<_>) = environment
        .wanted_definitions()
        .partition(|definition| format != ExportFormat::Shell || is_shell_name(&definition.name));
    if !request.without_secrets {
        AccessErrors::check(definitions.iter().copied())?;
    }
    for definition in &definitions {
        // A value that cannot be decrypted is not an error if the user does not want secrets.
        if request.without_secrets && definition.access_error().is_some()
            || unknown.contains(&definition.name)
        {
            continue;
        }
        if let Some(error) = definition.error(&redactor) {
            return Err(error);
        }
    }
    if !invalid_names.is_empty() {
        let names = invalid_names.iter().map(|definition| definition.name.clone()).collect();
        project.notes.note(RunNote::InvalidShellNames { names });
    }

    let is_secret = |definition: &&Definition| {
        definition.needs_fetching
            || unknown.contains(&definition.name)
            || (request.without_secrets && definition.has_reference)
            || definition.is_secret(&redactor)
    };
    let (secret, public): (Vec<_>, Vec<_>) = definitions.into_iter().partition(is_secret);
    let mut revealed = Vec::new();
    let mut withheld = Vec::new();
    if reveals {
        revealed = secret;
    } else {
        withheld = secret.iter().map(|definition| definition.name.clone()).collect();
    }
    let fetched_name = revealed.iter().find(|it| it.needs_fetching).map(|it| it.name.clone());
    let fetched_layer = unread_layers.first().map(|file| format!("each variable in {file}"));
    if reveals
        && let Some(name) = fetched_name.or(fetched_layer)
        && request.output.is_some()
    {
        let message = format!(
            "the value of {name} is fetched, and is never written to a file; nothing was written"
        );
        return Err(Error::new(Kind::Refused, message).hint(ReferenceHint::RunInsteadOfExportFile));
    }
    // The file is checked first, so that a refused export is not logged as a reveal.
    let must_be_ignored = !revealed.is_empty() && !request.allow_tracked;
    let output_file = match &request.output {
        Some(path) => Some(OutputFile::check(project, path, must_be_ignored)?),
        None => None,
    };

    let redactor = project.reveal_definitions(redactor, revealed.iter().copied())?;
    let variables: BTreeMap<_, _> = public
        .iter()
        .chain(&revealed)
        .map(|definition| (definition.name.as_str(), definition.redacted_value(&redactor)))
        .collect();
    let formatter = match format {
        ExportFormat::Dotenv => as_dotenv,
        ExportFormat::Json => as_json,
        ExportFormat::Shell => as_shell,
    };
    let content = Redacted::from_variables(&variables, formatter);
    if let Some(file) = &output_file {
        file.write(project, &content, progress)?;
    }

    let lacks_secrets = !withheld.is_empty() && !request.without_secrets;
    let complete = !lacks_secrets && unread_layers.is_empty();
    if lacks_secrets {
        project.notes.note(RunNote::SecretsNotExported { names: withheld.clone() });
    }
    if !complete && !request.without_secrets {
        project.notes.hint(RunHint::RevealOrOmitSecrets);
    }
    let exported = set_variables(&variables).map(|(name, _)| name.to_owned()).collect();
    Ok(ExportOutcome {
        format,
        content: if output_file.is_some() { None } else { Some(content) },
        file: output_file.map(OutputFile::into_reported_path),
        exported,
        withheld,
        complete,
    })
}

/// Values by name. The value is `None` if a temporary override unsets the variable.
type ExportedValues<'a> = BTreeMap<&'a str, Option<Redacted>>;

/// The name and the value of each variable that is not unset.
fn set_variables<'a>(variables: &'a ExportedValues) -> impl Iterator<Item = (&'a str, &'a str)> {
    variables.iter().filter_map(|(name, value)| Some((*name, value.as_ref()?.as_str())))
}

fn as_dotenv(variables: &ExportedValues) -> String {
    let line = |(name, value)| format!("{name}={}\n", quote_literal(value, None));
    set_variables(variables).map(line).collect()
}

fn as_json(variables: &ExportedValues) -> String {
    format!("{:#}\n", serde_json::Value::from_iter(set_variables(variables)))
}

fn as_shell(variables: &ExportedValues) -> String {
    let line = |(name, value): (&&str, &Option<Redacted>)| match value {
        Some(value) => format!("export {name}={}\n", shell_word(value)),
        None => format!("unset {name}\n"),
    };
    variables.iter().map(line).collect()
}
