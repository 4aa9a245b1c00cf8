//! `export`: the variables as dotenv, JSON or shell, for a pipe or a file.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Choices, Environment};
use crate::error::{Error, Kind, Result};
use crate::format::{EncryptionTool, spell_literal};
use crate::fs::{self, Found, TreePath};
use crate::git::Exposure;
use crate::notes::listed;
use crate::secret::Shown;
use crate::shell::{is_shell_name, shell_word};
use crate::store::{Action, Operation, Touched};
use crate::value::Value;
use crate::workspace::{Progress, Workspace};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ExportFormat {
    Dotenv,
    Json,
    Shell,
}

pub struct ExportRequest {
    pub format: ExportFormat,
    pub choices: Choices,
    /// The secrets are not wanted, so leaving them out is no failure.
    pub without_secrets: bool,
    pub output: Option<PathBuf>,
    pub allow_tracked: bool,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct Exported {
    pub format: ExportFormat,
    /// `None` if it went to a file.
    pub content: Option<Shown>,
    pub file: Option<PathBuf>,
    pub exported: Vec<String>,
    /// The secrets that were left out.
    pub withheld: Vec<String>,
    /// Whether all that was asked for is there.
    pub complete: bool,
}

pub fn export(
    workspace: &mut Workspace,
    request: &ExportRequest,
    progress: &mut dyn Progress,
) -> Result<Exported> {
    if let Some(typed) = request.output.as_ref().filter(|_| workspace.caller.is_agent()) {
        crate::change::check_output(workspace, &workspace.path(typed)?)?;
    }
    let environment = Environment::resolve(workspace, &request.choices, &[])?;
    let (workspace, format) = (&*workspace, request.format);
    let redactor = workspace.redactor(&environment.secrets(workspace))?;
    let (all, unnamable): (Vec<_>, Vec<_>) = environment
        .resolved
        .winners()
        .partition(|winner| format != ExportFormat::Shell || is_shell_name(&winner.name));
    let mut needed =
        all.iter().filter(|winner| winner.lock().is_none() || !request.without_secrets);
    needed.find_map(|winner| winner.error(&redactor)).map_or(Ok(()), Err)?;
    if !unnamable.is_empty() {
        workspace.notes.note(format!(
            "left out, since a shell has no such names: {}",
            listed(unnamable.iter().map(|winner| &winner.name))
        ));
    }
    let reveals = workspace.caller.reveal && !request.without_secrets;
    let (secret, plain): (Vec<_>, Vec<_>) =
        all.into_iter().partition(|winner| winner.is_secret(&redactor));
    let (revealed, withheld) = if reveals { (secret, Vec::new()) } else { (Vec::new(), secret) };
    let place = request
        .output
        .as_deref()
        .map(|typed| Place::of(workspace, typed, !revealed.is_empty() && !request.allow_tracked))
        .transpose()?;

    let redactor = workspace.reveal_among(redactor, revealed.iter().copied())?;
    let variables: BTreeMap<_, _> = plain
        .iter()
        .chain(&revealed)
        .map(|winner| (winner.name.as_str(), winner.shown(&redactor)))
        .collect();
    let content = redactor.open(&Value::new(text(format, &variables)));
    place.as_ref().map(|place| place.write(workspace, &content, progress)).transpose()?;

    let withheld: Vec<_> = withheld.iter().map(|winner| winner.name.clone()).collect();
    let complete = withheld.is_empty() || request.without_secrets;
    if !complete {
        workspace.notes.note(format!("left out, since they are secrets: {}", withheld.join(", ")));
        workspace.notes.hint("add `--reveal` to have them, or `--no-secrets` to do without");
    }
    let exported = variables
        .iter()
        .filter(|(_, value)| value.is_some())
        .map(|(name, _)| (*name).to_owned())
        .collect();
    Ok(Exported {
        format,
        content: place.is_none().then_some(content),
        file: place.map(|place| place.inside.map_or(place.real, |path| path.as_str().into())),
        exported,
        withheld,
        complete,
    })
}

/// A variable with no value is one that a temporary override hides.
fn text(format: ExportFormat, variables: &BTreeMap<&str, Option<Shown>>) -> String {
    let set = variables.iter().filter_map(|(name, value)| Some((*name, value.as_ref()?.as_str())));
    let for_shell = |(name, value): (&&str, &Option<Shown>)| match value {
        Some(value) => format!("export {name}={}\n", shell_word(value)),
        None => format!("unset {name}\n"),
    };
    match format {
        ExportFormat::Dotenv => {
            set.map(|(name, value)| format!("{name}={}\n", spell_literal(value, None))).collect()
        }
        ExportFormat::Json => format!("{:#}\n", serde_json::Value::from_iter(set)),
        ExportFormat::Shell => variables.iter().map(for_shell).collect(),
    }
}

struct Place {
    real: PathBuf,
    inside: Option<TreePath>,
}

impl Place {
    /// With `has_secrets`, it must be one that git cannot commit.
    fn of(workspace: &Workspace, typed: &Path, has_secrets: bool) -> Result<Self> {
        let (repo, name) = (workspace.repo(), typed.display());
        let real = workspace.store.locate_anywhere(typed, &name.to_string())?;
        let inside = real.strip_prefix(&repo.root).ok().and_then(TreePath::new);
        let refuse = |why: String, hint: &str| {
            Err(Error::new(Kind::Refused, format!("{why}; nothing was written")).hint(hint))
        };
        match fs::read_config(&real)? {
            Found::Other(what) => {
                let hint = "name a file, or leave out -o and use a pipe";
                return refuse(format!("{name} is {what}"), hint);
            }
            Found::File(file) => {
                if let Some(tool) = EncryptionTool::found_in(file.content.expose()) {
                    let why = format!("{name} is encrypted by {}", tool.name());
                    return refuse(why, "name another file");
                }
            }
            Found::Missing => {}
        }
        fs::check_writable(&real, &name.to_string())?;
        if let Some(path) = &inside {
            let is_layer = workspace.is_config_file(path) || path.as_str() == crate::config::FILE;
            if is_layer && real.exists() || crate::format::is_encrypted(path) {
                return refuse(
                    format!("{name} is one of the project's own config files"),
                    "name another, or pipe the output to `git env write`",
                );
            }
            let whole =
                Touched { file: Some(path.clone()), variable: None, action: Action::Changed };
            workspace
                .check_read_only(Operation::Export, vec![whole], true)
                .map_err(|error| error.hint("name another file"))?;
            let exposure = repo.exposure(path)?;
            if has_secrets
                && exposure != Exposure::Ignored
                && (exposure != Exposure::Unignored || real.exists())
            {
                return refuse(
                    format!("git could commit {name}, and the output has secrets"),
                    "have git ignore it; `--allow tracked` writes it anyway",
                );
            }
        }
        Ok(Self { real, inside })
    }

    fn write(
        &self,
        workspace: &Workspace,
        content: &Shown,
        progress: &mut dyn Progress,
    ) -> Result<()> {
        let (store, bytes) = (&workspace.store, content.as_str().as_bytes());
        let _lock = workspace.lock(progress)?;
        let old = fs::read_config(&self.real)?.into_file().map(|file| file.content);
        match (
            &self.inside,
            old.as_ref().filter(|old| !old.expose().is_empty() && old.expose() != bytes),
        ) {
            (Some(path), Some(old)) => {
                store.back_up(path, old).and_then(|_| store.trim_backups(path))?;
                workspace
                    .notes
                    .note(format!("{path} was replaced; `git env backup list` has what it held"));
            }
            (None, Some(_))
                if !progress.permits(&format!(
                    "Replace {}, of which no backup is kept?",
                    self.real.display()
                )) =>
            {
                let message = format!(
                    "{} exists, and outside the work tree no backup is kept; nothing was written",
                    self.real.display()
                );
                return Err(Error::new(Kind::Refused, message).hint("replace it with `--yes`"));
            }
            _ => {}
        }
        if let Some(path) = self.inside.as_ref().filter(|_| old.is_none())
            && store.repo.exposure(path)? == Exposure::Unignored
        {
            store.repo.exclude(path)?;
            workspace
                .notes
                .note(format!("{path} is new, and now ignored through .git/info/exclude"));
        }
        fs::replace_as(&self.real, bytes, fs::PRIVATE)
    }
}
