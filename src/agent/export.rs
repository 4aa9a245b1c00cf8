//! Checks the path that an agent wants to write an export to.

use crate::diagnostic::AgentHint;
use crate::error::{Error, Kind, Result};
use crate::fs::{TreePath, real_path};
use crate::project::{Project, Selection};
use crate::resolve::is_template;
use crate::transaction::check_agent_may_access;

/// A name with this prefix is allowed, although it looks like a dotenv layer.
const EXPORT_PREFIX: &str = ".env.export";

const EXPORT_EXTENSIONS: [&str; 3] = [".env", ".json", ".sh"];

/// Development tools read JSON files whose names contain these words.
const TOOL_CONFIG_NAMES: [&str; 8] =
    ["composer", "config", "deno", "manifest", "package", "settings", "turbo", "vercel"];

/// Refuses `file` if it already exists, or if a program would read it automatically.
pub fn check_export_path(project: &Project, selection: &Selection, file: &TreePath) -> Result<()> {
    let state = project.load_layers(selection, &[])?;
    let path = file.to_path(&project.repo().root);
    if path.symlink_metadata().is_ok() || real_path(&path) != path {
        let message = format!("{file} already exists, or its path goes through a symlink");
        return Err(Error::new(Kind::Refused, message).hint(AgentHint::NameNewFile));
    }
    let layers = project
        .scope_for_directory(selection, &file.parent(), None, &state)
        .candidate_files(&project.config);
    let is_in_hidden_directory =
        file.parent().as_str().split('/').any(|name| name.starts_with('.'));
    let is_managed_config_file = || {
        !file.file_name().starts_with(EXPORT_PREFIX)
            && check_agent_may_access(project, file).is_ok()
    };
    if !is_export_name(file.file_name())
        || is_in_hidden_directory
        || is_template(file)
        || layers.contains(file)
        || is_managed_config_file()
    {
        let message = format!("an agent may not export to {file}, because a program might read it");
        return Err(Error::new(Kind::Refused, message).hint(AgentHint::NameUnusedExportFile));
    }
    Ok(())
}

/// Whether `name` is a file name that no development tool is known to read.
fn is_export_name(name: &str) -> bool {
    if name.starts_with(EXPORT_PREFIX) {
        return true;
    }
    let has_export_extension = EXPORT_EXTENSIONS.iter().any(|extension| name.ends_with(extension));
    let is_tool_config =
        name.ends_with(".json") && TOOL_CONFIG_NAMES.iter().any(|word| name.contains(word));
    !name.starts_with('.') && has_export_extension && !is_tool_config
}
