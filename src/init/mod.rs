//! `init` and `contract export`: from what is detected to settings, and on to a working project.

mod draft;
mod export;
mod findings;
mod ignore;
mod services;
mod text;

use serde::Serialize;

pub use export::{ContractWritten, export_contract};
pub use findings::{Conclusion, FoundVariable};

use crate::change::{self, Filling, Observer, Options, Question, Restart, Timing};
use crate::config::{Config, FILE};
use crate::contract;
use crate::detect::{self, Project, ProjectKind};
use crate::error::Result;
use crate::fs::TreePath;
use crate::hook;
use crate::secret::{Redactor, Shown};
use crate::value::Value;
use crate::workspace::{Questions, Workspace};
use draft::Draft;

const FIRST_SNAPSHOT: &str = "init";

#[derive(Debug, Serialize)]
pub struct Initialised {
    pub dry_run: bool,
    pub conclusions: Vec<Conclusion>,
    pub variables: Vec<FoundVariable>,
    /// The lines that the settings gain.
    pub settings: Shown,
    /// What was done, or in a dry run would be.
    pub steps: Vec<Step>,
    /// The variables that still want a real value.
    pub blanks: Vec<Blank>,
    /// Those that are declared afterwards.
    pub services: Vec<String>,
    pub snapshot: Option<String>,
    pub assumptions: Vec<Shown>,
    pub todos: Vec<Shown>,
}

#[derive(Debug, Serialize)]
pub struct Step {
    /// `settings`, `ignore`, `create`, `fill`, `hook` or `snapshot`.
    pub action: &'static str,
    pub file: Option<TreePath>,
    pub description: String,
}

#[derive(Debug, PartialEq, Serialize)]
pub struct Blank {
    pub file: TreePath,
    pub variable: String,
}

fn redactor(workspace: &Workspace) -> Result<Redactor> {
    workspace.redactor_of(&workspace.survey(&[])?)
}

/// Every question is put before anything is written.
pub fn init(
    workspace: &mut Workspace,
    dry_run: bool,
    user: &mut (impl Observer + Questions),
) -> Result<Initialised> {
    workspace.folder = TreePath::default();
    let (project, redactor) = (detect::project(workspace, user)?, redactor(workspace)?);
    let found_settings = workspace.store.read_file(&Config::path())?;
    let mut earlier = contract::load(workspace).unwrap_or_else(|error| {
        workspace.notes.note(format!("{error}; going on without it"));
        None
    });
    let asker = (!dry_run && user.asks()).then_some(&mut *user as &mut dyn Questions);
    let mut draft = Draft::new(workspace, &project, earlier.as_mut(), &redactor, asker)?;
    let settings = draft.settle(workspace)?;
    let (conclusions, variables) = findings::list(&project, &draft, &redactor);
    workspace.reconfigure(settings.config);
    let workspace = &*workspace;

    for schema in workspace.repo().env_files()?.iter().filter(|file| file.name() == ".env.schema") {
        if project.templates.iter().all(|template| template.target.folder() != schema.folder()) {
            draft.todos.push(format!(
                "{schema} is varlock's, and is not read; set the variables that it names"
            ));
        }
    }

    // A file that is broken keeps nothing else from being set up.
    let mut filling = filling(workspace, &project, !dry_run && user.asks(), &mut draft.todos)
        .map_err(|error| draft.todos.push(error.message))
        .ok();
    filling.iter_mut().filter(|_| !dry_run).try_for_each(|filling| filling.ask(user))?;
    let blanks = filling
        .iter()
        .flat_map(Filling::blanks)
        .map(|(file, variable)| Blank { file, variable })
        .collect();
    let created = filling.as_ref().map(Filling::files).unwrap_or_default();
    let ignoring = ignore::plan(workspace, created.keys(), &mut draft.todos)?;

    let mut steps = Vec::new();
    let mut step = |action, file: Option<&TreePath>, description: String| {
        steps.push(Step { action, file: file.cloned(), description })
    };
    let lock = workspace.lock_unless(dry_run, user)?;
    // The questions may have taken minutes.
    workspace.check_unchanged(&Config::path(), found_settings.as_ref())?;
    let writes = [
        ("settings", settings.change.as_ref().map(|change| (FILE, change, settings.summary))),
        (
            "ignore",
            ignoring.as_ref().map(|(change, summary)| (ignore::FILE, change, summary.clone())),
        ),
    ];
    for (action, (name, content, summary)) in
        writes.into_iter().filter_map(|(action, write)| Some((action, write?)))
    {
        let file = TreePath::new(name).unwrap_or_default();
        lock.iter().try_for_each(|_| workspace.write_aside(&file, content.expose(), 0o644))?;
        step(action, Some(&file), summary);
    }
    drop(lock);
    if let Some(filling) = filling.filter(|_| !created.is_empty()) {
        // The blanks are listed, and must not keep the file from being made.
        let options = Options { allow_invalid: true, restart: Restart::Skip, ..Options::default() };
        let done =
            if dry_run { Ok(()) } else { filling.propose(Timing::Apply, &options, user).map(drop) };
        // What to type next is for the whole to say.
        workspace.notes.take().notes.into_iter().for_each(|note| workspace.notes.note(note));
        for (file, template) in created.iter().filter(|_| done.is_ok()) {
            match template {
                Some(template) => step("create", Some(file), format!("{file} from {template}")),
                None => step("fill", Some(file), format!("values into {file}")),
            }
        }
        draft
            .todos
            .extend(done.err().map(|error| format!("{error}; then run `git env template fill`")));
    }
    match if dry_run { hook::status(workspace) } else { hook::install(workspace, false) } {
        Ok(status) if status.changed || dry_run && !status.installed => {
            step("hook", None, "the hooks that keep secrets out of commits".into())
        }
        Ok(_) => {}
        Err(error) => draft.todos.push(
            [Some(error.message), error.hint].into_iter().flatten().collect::<Vec<_>>().join("; "),
        ),
    }
    let is_first = workspace
        .store
        .shelf()?
        .own()
        .all(|manifest| manifest.name.as_deref() != Some(FIRST_SNAPSHOT));
    let snapshot = (is_first && !dry_run)
        .then(|| {
            workspace.notes.muted(|| change::create_snapshot(workspace, Some(FIRST_SNAPSHOT), user))
        })
        .transpose()?;
    is_first.then(|| step("snapshot", None, format!("a first snapshot, named {FIRST_SNAPSHOT}")));

    let shown =
        |lines: &[String]| lines.iter().map(|line| redactor.text(&Value::new(line))).collect();
    Ok(Initialised {
        dry_run,
        conclusions,
        variables,
        settings: redactor.open(&settings.added),
        steps,
        blanks,
        services: workspace.config.services.keys().cloned().collect(),
        snapshot: snapshot.map(|snapshot| snapshot.id),
        assumptions: shown(&draft.assumptions),
        todos: shown(&draft.todos),
    })
}

/// The files that the templates call for, and the required values that no template has.
fn filling<'a>(
    workspace: &'a Workspace,
    project: &Project,
    asks: bool,
    todos: &mut Vec<String>,
) -> Result<Filling<'a>> {
    let mut filling = Filling::plan(workspace, true)?;
    let home = |dir: &TreePath| {
        let has_file = |dir: &TreePath| {
            project.templates.iter().any(|template| template.target.folder() == *dir)
                || dir.under(&workspace.repo().root).join(".env").exists()
        };
        dir.descent().into_iter().rfind(has_file).unwrap_or(dir.clone())
    };
    for (name, rule) in workspace
        .config
        .rules
        .iter()
        .filter(|(name, rule)| rule.required && crate::shell::is_shell_name(name))
    {
        for dir in rule.dirs.iter().chain(rule.dirs.is_empty().then_some(&workspace.folder)) {
            let question = workspace
                .classifier
                .is_secret_name(name)
                .then(|| Question::Secret(format!("{name} is a secret that the project needs.")));
            filling.want(dir, &home(dir), name, question)?;
        }
    }
    for (package, need) in project
        .packages
        .iter()
        .flat_map(|package| package.needs.iter().map(move |need| (package, need)))
    {
        let (name, is_known) = project.address_of(need.value);
        let is_placed =
            project.containers.iter().any(|container| container.backend == Some(need.value))
                || project.variables.iter().any(|variable| variable.name.ends_with("_HOST"));
        let serves = package.kind.as_ref().is_some_and(|kind| kind.value > ProjectKind::Cli);
        if !need.value.is_database() || !serves || !is_known && is_placed {
            continue;
        } else if !is_known && !asks {
            todos.push(format!(
                "no variable was found that says where the {} database is ({})",
                need.value.traits().title,
                need.source
            ));
        } else {
            let question = format!(
                "Which {} database does it use ({})? {name} needs its URL.",
                need.value.traits().title,
                need.source
            );
            filling.want(
                &package.dir,
                &home(&package.dir),
                name,
                Some(Question::Address(question)),
            )?;
        }
    }
    Ok(filling)
}
