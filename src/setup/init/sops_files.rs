//! Declares the files of sops that git tracks, so that they are in snapshots and history.

use serde_json::json;

use super::draft::Draft;
use crate::error::Result;
use crate::format::{FileFormat, SOPS_PREFIX, SopsFormat, decode, has_dotenv_name};
use crate::fs::TreePath;
use crate::project::{Project, Selection};
use crate::resolve::{DEFAULT_LAYERS, is_layer_name, is_template};
use crate::store::State;

/// A repository with more files than this keeps the secrets of many deployments, and not of one app.
const MAX_FILES: usize = 20;

/// The parts of a file name that name no environment and no app.
const NEUTRAL_WORDS: &[&str] = &["", "enc", "env", "secret", "secrets", "sops"];

/// Adds the files to `draft`. `state` has all config files that are known already.
pub fn add_sops_files(
    project: &Project,
    selection: &Selection,
    state: &State,
    draft: &mut Draft,
) -> Result<()> {
    let mut files = project.repo().tracked_files_containing(SOPS_PREFIX)?;
    files.retain(|file| {
        !project.is_side_directory(selection, &file.parent()) && is_sops_config(project, file)
    });
    // A contract may have chosen these settings already.
    let is_free = |setting: &str| draft.other_settings[setting].is_null();
    if is_free("layers")
        && let Some(layer) = only_layer(project, state, &files)
    {
        let mut layers = DEFAULT_LAYERS.to_vec();
        layers.insert(1, layer.as_str());
        draft.lists["layers"] = json!(layers);
        files.retain(|file| *file != layer);
    }
    files.retain(|file| !project.is_config_file(file));
    files.sort_by_key(|file| file.ancestors().len());
    files.truncate(MAX_FILES);
    if is_free("files") && !files.is_empty() {
        draft.lists["files"] = json!(files);
    }
    Ok(())
}

/// Whether sops has encrypted `file`, and it is config and not a manifest for Kubernetes.
fn is_sops_config(project: &Project, file: &TreePath) -> bool {
    if is_template(file) || !(has_dotenv_name(file) || FileFormat::of(file).is_standalone_config())
    {
        return false;
    }
    let content = project.store.read_file(file).ok().flatten();
    let Some((text, _)) = content.and_then(|content| decode(content.expose())) else {
        return false;
    };
    let is_manifest = |line: &str| {
        line.starts_with("apiVersion:") || line.trim_start().starts_with("\"apiVersion\":")
    };
    SopsFormat::of(&text).is_some() && !text.lines().any(is_manifest)
}

/// The file that certainly has the app's variables: it is the only dotenv file of the project, it
/// is at the root, and its name says that it is for every environment.
fn only_layer(project: &Project, state: &State, files: &[TreePath]) -> Option<TreePath> {
    let dotenv_files: Vec<_> = files.iter().filter(|file| has_dotenv_name(file)).collect();
    let [file] = dotenv_files[..] else { return None };
    let mut known = state.files.keys().chain(&state.pipes);
    let is_certain = project.config.layers.is_none()
        && !DEFAULT_LAYERS.contains(&file.as_str())
        && file.as_str().split('.').all(|part| NEUTRAL_WORDS.contains(&part))
        && !known.any(|other| other != file && is_layer_name(other));
    is_certain.then(|| file.clone())
}
