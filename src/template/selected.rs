//! Finds the templates that apply to the selected directory.

use crate::detect::{self, EnvTemplate};
use crate::fs::TreePath;
use crate::project::{Project, Selection};

/// The templates among `env_files` that are in, above or below the selected directory.
pub fn selected_templates(
    project: &Project,
    selection: &Selection,
    env_files: &[TreePath],
) -> Vec<EnvTemplate> {
    let mut templates = detect::load_templates(project, env_files);
    templates.retain(|template| is_selected(project, selection, &template.target));
    templates
}

/// Whether `selection` covers `layer`, and the layer is in, above or below the selected directory.
/// The layers of tests, examples and deployment are left out.
pub fn is_selected(project: &Project, selection: &Selection, layer: &TreePath) -> bool {
    let dir = layer.parent();
    (dir.contains(&selection.directory) || selection.directory.contains(&dir))
        && selection.covers(layer)
        && !project.is_side_directory(selection, &dir)
}
