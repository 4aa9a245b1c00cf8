//! Plans the env files that `init` writes: copies of the templates, and the values that the project
//! requires but no template lists.

use std::collections::BTreeSet;

use super::todo::Todo;
use crate::detect::{AddressVariable, DetectedProject, is_development_layer, template_beside};
use crate::error::Result;
use crate::fs::TreePath;
use crate::project::{Project, Selection};
use crate::shell::is_shell_name;
use crate::template::{FillPlan, Question};

/// Plans the env files, without asking or writing anything. If `can_ask` is false, a database
/// without a known URL variable becomes a to-do instead of a question.
pub fn plan_env_files<'a>(
    project: &'a Project,
    selection: &'a Selection,
    detected: &DetectedProject,
    can_ask: bool,
    todos: &mut Vec<Todo>,
) -> Result<FillPlan<'a>> {
    let mut plan = FillPlan::plan(project, selection, true)?;
    add_required_variables(&mut plan, project, selection, detected)?;
    add_database_urls(&mut plan, project, detected, can_ask, todos)?;
    add_container_files(&mut plan, project, detected, todos)?;
    Ok(plan)
}

/// Adds each missing `env_file` of a declared container, if it has a template.
fn add_container_files(
    plan: &mut FillPlan,
    project: &Project,
    detected: &DetectedProject,
    todos: &mut Vec<Todo>,
) -> Result<()> {
    let containers = detected.containers.iter().filter(|container| container.role.is_service());
    let files: BTreeSet<_> = containers.flat_map(|container| &container.needed_env_files).collect();
    for file in files {
        if file.to_path(&project.repo().root).symlink_metadata().is_err()
            && let Some(template) = template_beside(project, file)
            && !plan.add_needed_file(&template)?
        {
            let (file, template) = (file.clone(), template.path().clone());
            todos.push(Todo::ContainerFileMissing { file, template });
        }
    }
    Ok(())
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
    todos: &mut Vec<Todo>,
) -> Result<()> {
    let has_host_variable =
        detected.variables.iter().any(|variable| variable.name.ends_with("_HOST"));
    for package in &detected.packages {
        if !package.has_server_kind() {
            continue;
        }
        for database in package.backends.iter().filter(|backend| backend.value.is_database()) {
            let AddressVariable { name, is_in_project } = detected.address_variable(database.value);
            let has_container = detected
                .containers
                .iter()
                .any(|container| container.backend == Some(database.value));
            if !is_in_project && (has_container || has_host_variable) {
                // The project finds its database without a URL variable.
                continue;
            }
            let title = database.value.info().title;
            let source = &database.source;
            // That the app needs the variable is only a guess, so it is never listed as a blank.
            if !can_ask {
                if !is_in_project {
                    let source = source.clone();
                    todos.push(Todo::NoDatabaseVariable { database: title, source });
                }
                continue;
            }
            let question = Question::Url(format!(
                "Which {title} database does the project use ({source})? {name} needs the \
                 database URL."
            ));
            let target_dir = env_file_directory(project, detected, &package.dir);
            plan.require(&package.dir, &target_dir, name, Some(question))?;
        }
    }
    Ok(())
}

/// The nearest directory at or above `dir` that has a `.env` file or a template for development,
/// or else `dir`.
fn env_file_directory(project: &Project, detected: &DetectedProject, dir: &TreePath) -> TreePath {
    let has_env_file = |dir: &TreePath| {
        let mut targets = detected.templates.iter().map(|template| &template.target);
        targets.any(|target| is_development_layer(target) && target.parent() == *dir)
            || dir.to_path(&project.repo().root).join(".env").exists()
    };
    dir.ancestors().into_iter().rfind(has_env_file).unwrap_or(dir.clone())
}
