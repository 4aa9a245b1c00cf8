//! `contract export`: writes the contract and its scripts. They describe the settings as they would
//! be after `init`, but the settings file itself is not changed.

use serde::Serialize;
use serde_json::Value as Json;

use super::draft::Draft;
use super::draft_builder::build_draft;
use super::settings_text::{ASSUMED_LABEL, TODO_LABEL, labelled_comments};
use super::settings_update::SettingsUpdate;
use super::todo::Todo;
use crate::config::Config;
use crate::detect;
use crate::diagnostic::SetupHint;
use crate::error::{Error, Kind, Result};
use crate::fs::{self, TreePath};
use crate::project::{Progress, Project, Selection};
use crate::setup::contract::{self, ContractInputs, Script};

/// A script that contains this text was written by git env, and is replaced without asking.
const SCRIPT_MARKER: &str = "# Written by `git env contract export`";
const SCRIPT_MODE: u32 = 0o755;

#[derive(Debug, Serialize)]
pub struct ContractExportOutcome {
    pub dry_run: bool,
    /// The files that changed, or that would change without `dry_run`.
    pub written: Vec<TreePath>,
    pub unchanged: Vec<TreePath>,
    pub contract: Json,
}

struct FileToWrite {
    path: TreePath,
    text: String,
    mode: u32,
}

/// Writes the contract and its three scripts. A file whose content is up to date is not written.
pub fn export_contract(
    project: &Project,
    selection: &Selection,
    dry_run: bool,
    progress: &mut dyn Progress,
) -> Result<ContractExportOutcome> {
    let selection = &selection.in_directory(TreePath::default());
    let session = project.begin_write_or_dry_run(dry_run, progress)?;
    let mut previous =
        contract::load(project).map_err(|error| error.hint(SetupHint::FixOrDeleteContract))?;
    let detected = detect::project(project, detect::ComposeSource::Files, progress)?;
    let redactor =
        project.redactor_for_state(selection, &project.load_all_files(selection, &[])?)?;
    // `build_draft` removes secrets from `previous`, so keep a copy of the file's content.
    let on_disk = previous.clone().unwrap_or_default();
    let mut draft = build_draft(project, &detected, previous.as_mut(), &redactor, None)?;
    for note in draft.todos.iter().filter_map(Todo::contract_note) {
        project.notes.note(note);
    }
    remove_entries_left_out_by_user(&mut draft, &project.config, &on_disk);
    let settings = SettingsUpdate::plan(project, &mut draft)?;
    extend_from_comments(&mut draft.assumptions, &settings.text, ASSUMED_LABEL);
    let mut todos = draft.todos.iter().map(Todo::to_string).collect();
    extend_from_comments(&mut todos, &settings.text, TODO_LABEL);

    // The new settings can declare more files and secrets, so load both again.
    let project = &project.with_config(settings.config);
    let state = project.load_all_files(selection, &[])?;
    let inputs = ContractInputs {
        project,
        selection,
        settings: &toml::from_str(&settings.text).unwrap_or_default(),
        detected: &detected,
        previous: &previous.unwrap_or_default(),
        state: &state,
        redactor: &project.redactor_for_state(selection, &state)?,
        assumptions: &draft.assumptions,
        todos: &todos,
    };

    let mut contract = contract::build(&inputs);
    let mut files = Vec::new();
    let mut unchanged = Vec::new();
    // If only the timestamp differs, keep the old file, so that there is nothing to commit.
    let old_timestamp = inputs.previous["_meta"]["generated_at"].clone();
    let new_timestamp = std::mem::replace(&mut contract["_meta"]["generated_at"], old_timestamp);
    if contract == on_disk {
        unchanged.push(contract::path());
    } else {
        contract["_meta"]["generated_at"] = new_timestamp;
        let text = contract::to_text(&contract);
        files.push(FileToWrite { path: contract::path(), text, mode: 0o644 });
    }
    for Script { path, text } in contract::scripts(&inputs) {
        let path = TreePath::new(path).unwrap_or_default();
        if let Some(old) = project.store.read_config(&path)?.into_file() {
            let is_executable = old.mode & 0o100 != 0;
            if old.content.expose() == text.as_bytes() && is_executable {
                unchanged.push(path);
                continue;
            }
            if !dry_run {
                check_may_replace(&path, old.content.expose(), progress)?;
            }
        }
        files.push(FileToWrite { path, text, mode: SCRIPT_MODE });
    }

    if !dry_run {
        for FileToWrite { path, text, mode } in &files {
            session.write_project_file(path, text.as_bytes(), *mode)?;
            // The write above keeps the mode of an existing file, but a script must be executable.
            if *mode == SCRIPT_MODE {
                fs::replace_with_mode(&path.to_path(&project.repo().root), text.as_bytes(), *mode)?;
            }
        }
    }
    let written = files.into_iter().map(|file| file.path).collect();
    Ok(ContractExportOutcome { dry_run, written, unchanged, contract })
}

/// If the settings already have rules or servers, the user has chosen them, and detection must not
/// add more. Rules from a contract that git env did not write are still added.
fn remove_entries_left_out_by_user(draft: &mut Draft, config: &Config, old_contract: &Json) {
    if !config.rules.is_empty() {
        let generator = old_contract["_meta"]["generated_by"].as_str().unwrap_or("");
        let is_from_git_env = generator.starts_with("git env");
        draft.rules.retain(|rule| rule.source == contract::PATH && !is_from_git_env);
    }
    if config.services.values().any(|service| service.external.is_none()) {
        draft.services.retain(|service| !service.has_command());
    }
}

/// Adds the assumptions or to-dos that `init` recorded as comments, and the user has not deleted.
fn extend_from_comments(list: &mut Vec<String>, settings: &str, label: &str) {
    let mut recorded = labelled_comments(settings, label);
    recorded.retain(|text| !list.contains(text));
    list.extend(recorded);
}

/// A script that git env did not write is replaced only with the user's consent.
fn check_may_replace(path: &TreePath, content: &[u8], progress: &mut dyn Progress) -> Result<()> {
    let question = format!("{path} was not written by git env. Back it up and replace it?");
    if String::from_utf8_lossy(content).contains(SCRIPT_MARKER) || progress.ask_consent(&question) {
        return Ok(());
    }
    let message =
        format!("{path} is not from git env, so it was not replaced; nothing was written");
    Err(Error::new(Kind::Refused, message).hint(SetupHint::ConfirmReplacingScript))
}
