//! Finds the config files that a command reads or changes only if the user names them with `-f`.

use super::Selection;
use crate::format::FileFormat;
use crate::fs::TreePath;
use crate::store::State;

impl Selection {
    /// The files of `state` in, below or above the selected directory that cannot be layers. With a
    /// `key`, only those that have it.
    pub fn files_outside_layers(&self, state: &State, key: Option<&str>) -> Vec<String> {
        let is_wanted = |file: &&TreePath| {
            (FileFormat::of(file).is_standalone_config() || state.undeclared.contains(file))
                && (self.directory.contains(file) || file.parent().contains(&self.directory))
                && key.is_none_or(|key| state.document(file).is_ok_and(|it| it.has(key)))
        };
        state.files.keys().filter(is_wanted).map(TreePath::to_string).collect()
    }
}
