//! The steps of `init`: write the settings and ignore rules, create the env files, install the
//! hooks and take a first snapshot.

use super::draft_builder::build_draft;
use super::drop_guesses::count_guesses;
use super::ignore::IgnoreUpdate;
use super::outcome::{InitOutcome, Step};
use super::required_values::plan_env_files;
use super::settings_update::SettingsUpdate;
use super::sops_files::add_sops_files;
use super::todo::Todo;
use super::{app_key, findings, ignore};
use crate::config::Config;
use crate::detect::{self, ComposeSource};
use crate::diagnostic::SetupNote;
use crate::edit::Timing;
use crate::error::Result;
use crate::fs::TreePath;
use crate::history;
use crate::hook;
use crate::project::{Project, Questions, Selection};
use crate::secret::{Redacted, Redactor};
use crate::setup::contract;
use crate::template::FillPlan;
use crate::transaction::{Observer, Options, Restart};
use crate::value::Value;

const FIRST_SNAPSHOT: &str = "init";

/// Sets the project up. All questions are asked before anything is written.
pub fn init(
    project: &Project,
    selection: &Selection,
    dry_run: bool,
    user: &mut (impl Observer + Questions),
) -> Result<InitOutcome> {
    project.store.check_settings_are_own()?;
    let selection = &selection.in_directory(TreePath::default());
    let compose = if dry_run { ComposeSource::Files } else { ComposeSource::Compose };
    let detected = detect::project(project, compose, user)?;
    let state = project.load_all_files(selection, &[])?;
    let redactor = project.redactor_for_state(selection, &state)?;
    let old_settings = project.store.read_file(&Config::path())?;
    let count = count_guesses(project, &detected, old_settings.as_ref())?;
    if count > 0 {
        project.notes.note(SetupNote::SettingsHaveGuesses { count });
    }
    let mut contract = contract::load(project).unwrap_or_else(|error| {
        project.notes.note(SetupNote::ContractUnreadable { cause: error.message });
        None
    });
    let can_ask = !dry_run && user.can_ask();
    let questions = if can_ask { Some(&mut *user as &mut dyn Questions) } else { None };
    let mut draft = build_draft(project, &detected, contract.as_mut(), &redactor, questions)?;
    add_sops_files(project, selection, &state, &mut draft)?;
    let settings = SettingsUpdate::plan(project, &mut draft)?;
    let facts = findings::facts(&detected, &draft, &redactor);
    let variables = findings::variables(&detected, &redactor);
    let project = &project.with_config(settings.config);
    let mut todos = draft.todos;
    if old_settings.is_none() && project.repo().would_ignore(&Config::path())? {
        todos.push(Todo::SettingsAreIgnored);
    }

    // A broken env file must not prevent the other steps.
    let mut fill_plan = match plan_env_files(project, selection, &detected, can_ask, &mut todos) {
        Ok(plan) => Some(plan),
        Err(error) => {
            todos.push(Todo::EnvFilesNotPlanned { cause: error.message });
            None
        }
    };
    if !dry_run && let Some(plan) = &mut fill_plan {
        plan.ask_for_secrets(user)?;
    }
    let blanks = fill_plan.iter().flat_map(FillPlan::blank_variables).collect();
    let env_files = fill_plan.as_ref().map(FillPlan::files_to_write).unwrap_or_default();
    let ignore_update = ignore::plan(project, selection, env_files.keys(), &mut todos)?;

    let mut steps = Vec::new();
    let session = project.begin_write_or_dry_run(dry_run, user)?;
    // The questions may have taken minutes, and the user may have edited the settings since.
    project.check_unchanged(&Config::path(), old_settings.as_ref())?;
    if let Some(content) = &settings.new_content {
        if !dry_run {
            session.write_project_file(&Config::path(), content.expose(), 0o644)?;
        }
        steps.push(Step::new("settings", Some(&Config::path()), settings.summary));
    }
    if let Some(IgnoreUpdate { file, content, summary }) = ignore_update {
        if !dry_run {
            session.write_project_file(&file, content.expose(), 0o644)?;
        }
        steps.push(Step::new("ignore", Some(&file), summary));
    }
    // The next steps take the lock themselves.
    drop(session);

    if !env_files.is_empty()
        && let Some(plan) = fill_plan
    {
        match write_env_files(project, plan, dry_run, user) {
            Ok(written) => steps.extend(written),
            Err(error) => todos.push(Todo::EnvFilesNotWritten { cause: error.to_string() }),
        }
    }
    todos.extend(app_key::todos(project, selection, &detected)?);
    steps.extend(install_hooks(project, selection, dry_run, &mut todos));
    let mut snapshot = None;
    if !has_first_snapshot(project)? {
        if !dry_run {
            let create =
                || history::create_snapshot(project, selection, Some(FIRST_SNAPSHOT), user);
            snapshot = Some(project.notes.muted(create)?.id);
        }
        let description = format!("a first snapshot, named {FIRST_SNAPSHOT}");
        steps.push(Step::new("snapshot", None, description));
    }

    Ok(InitOutcome {
        dry_run,
        conclusions: facts,
        variables,
        settings: redactor.known_secrets_only(&settings.added_lines),
        steps,
        blanks,
        services: project.config.services.keys().cloned().collect(),
        snapshot,
        assumptions: redact_lines(&redactor, &draft.assumptions),
        todos: redact_lines(&redactor, &todos),
    })
}

/// Applies `plan`, and returns a step for each file.
fn write_env_files(
    project: &Project,
    plan: FillPlan,
    dry_run: bool,
    observer: &mut dyn Observer,
) -> Result<Vec<Step>> {
    let files = plan.files_to_write();
    // Blank values are reported to the user. They must not prevent the creation of the file.
    let options = Options { allow_invalid: true, restart: Restart::Skip, ..Options::default() };
    let result = if dry_run {
        Ok(())
    } else {
        plan.stage_or_apply(Timing::Apply, &options, observer).map(drop)
    };
    // The hints of this step are not the right next command after `init` as a whole.
    project.notes.clear_hints();
    result?;
    let steps = files.iter().map(|(file, template)| match template {
        Some(template) => Step::new("create", Some(file), format!("{file} from {template}")),
        None => Step::new("fill", Some(file), format!("values into {file}")),
    });
    Ok(steps.collect())
}

/// Installs the git hooks, and returns a step unless they were already installed. A failure
/// becomes a to-do.
fn install_hooks(
    project: &Project,
    selection: &Selection,
    dry_run: bool,
    todos: &mut Vec<Todo>,
) -> Option<Step> {
    let result =
        if dry_run { hook::status(project) } else { hook::install(project, selection, false) };
    match result {
        Ok(status) if status.changed || (dry_run && !status.installed) => {
            Some(Step::new("hook", None, "the hooks that keep secrets out of commits".into()))
        }
        Ok(_) => None,
        Err(error) => {
            todos.push(Todo::HooksNotInstalled { cause: error.message });
            if let Some(hint) = error.hint {
                project.notes.hint(hint);
            }
            None
        }
    }
}

fn has_first_snapshot(project: &Project) -> Result<bool> {
    let snapshots = project.store.snapshots()?;
    Ok(snapshots
        .in_this_worktree()
        .any(|manifest| manifest.name.as_deref() == Some(FIRST_SNAPSHOT)))
}

fn redact_lines(redactor: &Redactor, lines: &[impl ToString]) -> Vec<Redacted> {
    lines.iter().map(|line| redactor.text(&Value::new(line.to_string()))).collect()
}
