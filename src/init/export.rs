//! `contract export`: writes the contract and its scripts from the settings that `init` would leave.

use serde::Serialize;
use serde_json::Value as Json;

use super::draft::Draft;
use super::text;
use crate::contract::{self, Sources};
use crate::detect;
use crate::error::{Error, Kind, Result};
use crate::fs::{self, TreePath};
use crate::workspace::{Progress, Workspace};

/// Marks a script as ours to write again.
const SIGNATURE: &str = "# Written by `git env contract export`";

#[derive(Debug, Serialize)]
pub struct ContractWritten {
    pub dry_run: bool,
    /// Those that changed, or in a dry run would.
    pub written: Vec<TreePath>,
    pub unchanged: Vec<TreePath>,
    pub contract: Json,
}

pub fn export_contract(
    workspace: &mut Workspace,
    dry_run: bool,
    progress: &mut dyn Progress,
) -> Result<ContractWritten> {
    workspace.folder = TreePath::default();
    let _lock = workspace.lock_unless(dry_run, progress)?;
    let earlier = contract::load(workspace)
        .map_err(|error| error.hint("mend it, or delete it; nothing was written"))?;
    let (project, redactor) = (detect::project(workspace, progress)?, super::redactor(workspace)?);
    let (written_before, mut earlier) = (earlier.clone().unwrap_or_default(), earlier);
    let mut draft = Draft::new(workspace, &project, earlier.as_mut(), &redactor, None)?;
    let about_it = draft.todos.iter().filter(|todo| todo.contains(contract::PATH));
    about_it.for_each(|todo| workspace.notes.note(todo));
    // Whoever has rules has chosen which there are, unless a contract from elsewhere has more.
    if !workspace.config.rules.is_empty() {
        let maker = written_before["_meta"]["generated_by"].as_str().unwrap_or("");
        draft.rules.retain(|rule| rule.source == contract::PATH && !maker.starts_with("git env"));
    }
    // Whoever declared some servers has chosen which there are.
    if workspace.config.services.values().any(|service| service.outside.is_none()) {
        draft.services.retain(|item| item.fields.get("command").is_none());
    }
    let settings = draft.settle(workspace)?;
    for (label, list) in [(text::ASSUMED, &mut draft.assumptions), (text::TODO, &mut draft.todos)] {
        list.extend(
            text::remarks(&settings.text, label)
                .into_iter()
                .filter(|remark| !list.contains(remark))
                .collect::<Vec<_>>(),
        );
    }
    let written: Json = toml::from_str(&settings.text).unwrap_or_default();
    workspace.reconfigure(settings.config);
    let (workspace, earlier) = (&*workspace, earlier.unwrap_or_default());
    let (state, redactor) = (workspace.survey(&[])?, super::redactor(workspace)?);
    let sources = Sources {
        workspace,
        settings: &written,
        project: &project,
        earlier: &earlier,
        state: &state,
        redactor: &redactor,
        assumptions: &draft.assumptions,
        todos: &draft.todos,
    };

    let mut contract = contract::build(&sources)?;
    // A new time alone is no reason for a commit.
    let now = std::mem::replace(
        &mut contract["_meta"]["generated_at"],
        earlier["_meta"]["generated_at"].clone(),
    );
    let is_same = contract == written_before;
    if !is_same {
        contract["_meta"]["generated_at"] = now;
    }
    let mut files =
        Vec::from_iter((!is_same).then(|| (contract::path(), contract::text(&contract), 0o644)));
    let mut unchanged = Vec::from_iter(is_same.then(contract::path));
    for (path, text) in contract::scripts(&sources) {
        let path = TreePath::new(path).unwrap_or_default();
        match workspace.store.read_config(&path)?.into_file() {
            Some(old) if old.content.expose() == text.as_bytes() && old.mode & 0o100 != 0 => {
                unchanged.push(path)
            }
            Some(old)
                if !dry_run
                    && !String::from_utf8_lossy(old.content.expose()).contains(SIGNATURE)
                    && !progress.permits(&format!(
                        "{path} is not from git env. Replace it, after a backup?"
                    )) =>
            {
                return Err(Error::new(
                    Kind::Refused,
                    format!("{path} is not from git env; nothing was written"),
                )
                .hint("replace it with `--yes`, which keeps a backup"));
            }
            _ => files.push((path, text, 0o755)),
        }
    }
    for (path, text, mode) in files.iter().filter(|_| !dry_run) {
        workspace.write_aside(path, text.as_bytes(), *mode)?;
        (*mode == 0o755)
            .then(|| fs::replace_as(&path.under(&workspace.repo().root), text.as_bytes(), *mode))
            .transpose()?;
    }
    Ok(ContractWritten {
        dry_run,
        written: files.into_iter().map(|(path, ..)| path).collect(),
        unchanged,
        contract,
    })
}
