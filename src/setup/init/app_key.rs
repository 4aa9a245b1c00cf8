//! The to-do for a Laravel app whose key has not been generated.

use super::todo::Todo;
use crate::check::lacks_app_key;
use crate::detect::DetectedProject;
use crate::error::Result;
use crate::project::{Project, Selection};

pub fn todos(
    project: &Project,
    selection: &Selection,
    detected: &DetectedProject,
) -> Result<Vec<Todo>> {
    let state = project.load_all_files(selection, &[])?;
    let mut todos = Vec::new();
    for package in &detected.packages {
        let scope = project.scope_for_directory(selection, &package.dir, None, &state);
        // A file that cannot be read has its own to-do.
        if project.resolve(&scope, &state).is_ok_and(|it| lacks_app_key(project, &scope, &it)) {
            todos.push(Todo::AppKeyNotGenerated { dir: package.dir.clone() });
        }
    }
    Ok(todos)
}
