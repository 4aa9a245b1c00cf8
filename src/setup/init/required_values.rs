//! Plans the env files that `init` writes: copies of the templates, and the values that the project
//! requires but no template lists.

use crate::detect::{DetectedProject, ProjectKind};
use crate::error::Result;
use crate::fs::TreePath;
use crate::project::{Project, Selection};
use crate::shell::is_shell_name;
use crate::template::{FillPlan, Question};

pub fn plan_env_files<'a>(
    project: &'a Project,
    selection: &'a Selection,
    detected: &DetectedProject,
    can_ask: bool,
    todos: &mut Vec<String>,
) -> Result<FillPlan<'a>> {
    let mut plan = FillPlan::plan(project, selection, true)?;
    add_required_variables(&mut plan, project, selection, detected)?;
    add_database_urls(&mut plan, project, detected, can_ask, todos)?;
    Ok(plan)
}

/// Adds each variable that a rule in the settings marks as required.
fn add_required_variables(
    plan: &mut FillPlan,
    project: &Project,
    selection: &Selection,
    detected: &DetectedProject,
) -> Result<()> {
    for (name, rule) in &project.config.rules {
        if !rule.required || !is_shell_name(name) {
            continue;
        }
        let mut dirs: Vec<_> = rule.dirs.iter().collect();
        if dirs.is_empty() {
            dirs.push(&selection.directory);
        }
        for dir in dirs {
            let is_secret = project.classifier.is_secret_name(name);
            let question = is_secret
                .then(|| Question::Secret(format!("{name} is a secret that the project needs.")));
            plan.require(dir, &env_file_directory(project, detected, dir), name, question)?;
        }
    }
    Ok(())
}

/// Adds the URL variable of each database that a server uses.
fn add_database_urls(
    plan: &mut FillPlan,
    project: &Project,
    detected: &DetectedProject,
    can_ask: bool,
    todos: &mut Vec<String>,
) -> Result<()> {
    let has_host_variable =
        detected.variables.iter().any(|variable| variable.name.ends_with("_HOST"));
    for package in &detected.packages {
        if package.kind.as_ref().is_none_or(|kind| kind.value <= ProjectKind::Cli) {
            continue;
        }
        for database in package.backends.iter().filter(|need| need.value.is_database()) {
            let (name, project_has_variable) = detected.address_variable(database.value);
            let has_container = detected
                .containers
                .iter()
                .any(|container| container.backend == Some(database.value));
            if !project_has_variable && (has_container || has_host_variable) {
                // The project finds its database without a URL variable.
                continue;
            }
            let title = database.value.info().title;
            let source = &database.source;
            if !project_has_variable && !can_ask {
                todos.push(format!(
                    "no variable was found that says where the {title} database is ({source})"
                ));
                continue;
            }
            let question = Question::Url(format!(
                "Which {title} database does it use ({source})? {name} needs its URL."
            ));
            let target_dir = env_file_directory(project, detected, &package.dir);
            plan.require(&package.dir, &target_dir, name, Some(question))?;
        }
    }
    Ok(())
}

/// The nearest directory at or above `dir` that has a `.env` file or a template, or else `dir`.
fn env_file_directory(project: &Project, detected: &DetectedProject, dir: &TreePath) -> TreePath {
    let has_env_file = |dir: &TreePath| {
        detected.templates.iter().any(|template| template.target.parent() == *dir)
            || dir.to_path(&project.repo().root).join(".env").exists()
    };
    dir.ancestors().into_iter().rfind(has_env_file).unwrap_or(dir.clone())
}
