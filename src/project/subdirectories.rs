//! Finds the layers in subdirectories. At the root of a monorepo, the files of the packages are not
//! layers of the selection, so the user is told where they are.

use super::{Project, Selection};
use crate::config::Service;
use crate::diagnostic::ContainerNote;
use crate::diagnostic::ProjectNote;
use crate::format::has_sops_dotenv_name;
use crate::fs::{TreePath, list_directory};
use crate::git::NoGit;
use crate::resolve::is_layer_name;
use crate::store::State;

impl Project {
    /// The layers in the subdirectories of the selected directory. With a `key`, only the layers
    /// that set it. `state` must come from `load_all_files`.
    pub fn layers_below(
        &self,
        selection: &Selection,
        state: &State,
        key: Option<&str>,
    ) -> Vec<TreePath> {
        let sets_key =
            |file, key| state.document(file).is_ok_and(|parsed| parsed.get(key).is_some());
        let is_below = |file: &&TreePath| {
            selection.directory.contains(file) && file.parent() != selection.directory
        };
        let layers = state.files.keys().filter(is_below).filter(|file| is_layer_name(file));
        layers.filter(|file| key.is_none_or(|key| sets_key(file, key))).cloned().collect()
    }

    /// Like `note_layers_below`, but `state` needs to have only the selected layers. The work tree
    /// is searched for the other files if the note is needed.
    pub fn search_and_note_layers_below(&self, selection: &Selection, state: &State) {
        if self.has_layer(selection, state) {
            return;
        }
        // The note is optional, so a failed search must not fail the command.
        let all_files = self
            .notes
            .muted(|| self.load_remaining_files(selection, state.clone()))
            .unwrap_or_default();
        self.note_layers_below(selection, &all_files);
    }

    /// If the selection has no layer, adds a note that names the layers in subdirectories. `state`
    /// must come from `load_all_files`.
    pub fn note_layers_below(&self, selection: &Selection, state: &State) {
        if self.has_layer(selection, state) {
            return;
        }
        if self.repo().no_git == Some(NoGit::NoProjectRoot) {
            self.notes.note(ContainerNote::ParentsNotSearched);
        }
        self.note_encrypted_file_that_is_no_layer(selection, state);
        let files = self.layers_below(selection, state, None);
        let Some(first) = files.first() else { return };
        let directory = first.parent();
        self.notes.note(ProjectNote::LayersOnlyInSubdirectories {
            files: files.iter().map(TreePath::to_string).collect(),
            directory: directory.relative_to(&self.repo().current_directory).to_string(),
            service: self.service_in(&directory).map(|service| service.name.clone()),
        });
    }

    /// If the selection has no layer, adds a note that names a file such as `secrets.enc.env`.
    pub fn note_encrypted_file_that_is_no_layer(&self, selection: &Selection, state: &State) {
        if self.config.layers.is_some() || self.has_layer(selection, state) {
            return;
        }
        let directory = &selection.directory;
        let names = list_directory(&directory.to_path(&self.repo().root)).unwrap_or_default();
        let files = names.iter().filter_map(|name| directory.join(name));
        if let Some(file) = files.filter(has_sops_dotenv_name).min() {
            let name = file.file_name().to_owned();
            self.notes.note(ProjectNote::EncryptedFileIsNoLayer { name });
        }
    }

    fn service_in(&self, directory: &TreePath) -> Option<&Service> {
        self.config.services.values().find(|service| service.dir == *directory)
    }

    fn has_layer(&self, selection: &Selection, state: &State) -> bool {
        let candidates = self.scope(selection, state).candidate_files(&self.config);
        candidates.iter().any(|file| state.has_layer(file))
    }
}
