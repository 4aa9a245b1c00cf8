//! Adds the files that an app's code names to the layers of its loader.

use super::file_names::is_template;
use crate::config::{NamedFile, NamedFiles};
use crate::format::FileFormat;
use crate::fs::TreePath;

/// `layers` with the `named` files, in the order of the code, directly above the app's `.env`. The
/// files of the environment stay above them, unless the code gives them another place.
pub fn with_named_layers(
    mut layers: Vec<TreePath>,
    named: &NamedFiles,
    environment: &str,
) -> Vec<TreePath> {
    let added: Vec<_> = named.files.iter().flat_map(|file| layers_of(file, environment)).collect();
    let is_below = |layer: &TreePath| {
        layer.parent() != named.directory && layer.parent().contains(&named.directory)
            || layer.parent() == named.directory
                && matches!(layer.file_name(), ".env" | ".env.encrypted")
    };
    layers.retain(|layer| !added.contains(layer));
    let position = layers.iter().take_while(|layer| is_below(layer)).count();
    layers.splice(position..position, added);
    // In an environment called `local`, two calls can name the same file.
    let mut unique: Vec<TreePath> = Vec::new();
    for layer in layers {
        unique.retain(|lower| *lower != layer);
        unique.push(layer);
    }
    unique
}

/// `files` with the named files that have the environment in their path.
pub fn environment_layers(
    mut files: Vec<TreePath>,
    named: &NamedFiles,
    environment: &str,
) -> Vec<TreePath> {
    let own = named.files.iter().filter(|file| file.is_for_environment());
    let added: Vec<_> = own.flat_map(|file| layers_of(file, environment)).collect();
    files.retain(|file| !added.contains(file));
    [added, files].concat()
}

/// The file, and the encrypted file to which `encrypt` moves its values.
fn layers_of(file: &NamedFile, environment: &str) -> Vec<TreePath> {
    let Some(path) = file.in_environment(environment).filter(|path| !is_template(path)) else {
        return Vec::new();
    };
    let is_shared = !path.file_name().ends_with(".local");
    let encrypted = TreePath::new(format!("{path}.encrypted"))
        .filter(|encrypted| is_shared && FileFormat::of(encrypted).has_envelope());
    [path].into_iter().chain(encrypted).collect()
}
