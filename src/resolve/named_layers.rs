//! Adds the files that an app's code names to the layers of its loader.

use super::file_names::is_template;
use super::loader_files::DEFAULT_ENVIRONMENT;
use crate::config::{NamedFile, NamedFiles};
use crate::format::FileFormat;
use crate::fs::TreePath;

/// The named files in one environment.
pub struct NamedLayers<'a> {
    pub named: &'a NamedFiles,
    /// `None` if the user has chosen no environment.
    pub environment: Option<&'a str>,
}

impl NamedLayers<'_> {
    /// Puts the named files into `layers`, in the order of the code, directly above the app's `.env`.
    /// The files of the environment stay above them, unless the code gives them another place. A file
    /// for which `has_fixed_place` is true is neither added nor moved.
    pub fn add_to(
        &self,
        mut layers: Vec<TreePath>,
        has_fixed_place: impl Fn(&TreePath) -> bool,
    ) -> Vec<TreePath> {
        let mut added = Vec::new();
        for layer in self.named.files.iter().flat_map(|file| self.layers_of(file)) {
            added.retain(|lower| *lower != layer);
            added.extend(Some(layer).filter(|layer| !has_fixed_place(layer)));
        }
        if added.is_empty() {
            return layers;
        }
        layers.retain(|layer| !added.contains(layer));
        let app = &self.named.directory;
        let is_below = |layer: &TreePath| {
            let directory = layer.parent();
            let is_loaded_from =
                directory == *app || added.iter().any(|it| it.parent() == directory);
            if is_loaded_from {
                matches!(layer.file_name(), ".env" | ".env.encrypted")
            } else {
                directory.contains(app)
            }
        };
        let (below, above): (Vec<_>, Vec<_>) = layers.into_iter().partition(is_below);
        [below, added, above].concat()
    }

    /// The named files that have the environment in their path.
    pub fn of_environment(&self) -> Vec<TreePath> {
        let own = self.named.files.iter().filter(|file| file.is_for_environment());
        own.flat_map(|file| self.layers_of(file)).collect()
    }

    pub fn contains(&self, path: &TreePath) -> bool {
        self.named.files.iter().any(|file| self.layers_of(file).contains(path))
    }

    /// The file, and the encrypted file to which `encrypt` moves its values.
    fn layers_of(&self, file: &NamedFile) -> Vec<TreePath> {
        let path = file.in_environment(self.environment);
        let path = path.or_else(|| file.in_environment(Some(DEFAULT_ENVIRONMENT)));
        let Some(path) = path.filter(|path| !is_template(path)) else { return Vec::new() };
        let is_shared = !path.file_name().ends_with(".local");
        let encrypted = TreePath::new(format!("{path}.encrypted"))
            .filter(|encrypted| is_shared && FileFormat::of(encrypted).has_envelope());
        [path].into_iter().chain(encrypted).collect()
    }
}
