//! From the root of a monorepo, the packages' files are no layers. This says where they are.

use super::Workspace;
use crate::fs::TreePath;
use crate::layers::is_layer_name;
use crate::notes::listed;
use crate::shell::shell_word;
use crate::store::State;

impl Workspace {
    /// The layers of folders further down in a surveyed `state`, or those of them that set `key`.
    pub fn layers_below(&self, state: &State, key: Option<&str>) -> Vec<TreePath> {
        let has = |file, key| state.document(file).is_ok_and(|it| it.get(key).is_some());
        let is_below = |file: &&TreePath| self.folder.holds(file) && file.folder() != self.folder;
        let layers = state.files.keys().filter(is_below).filter(|file| is_layer_name(file));
        layers.filter(|file| key.is_none_or(|key| has(file, key))).cloned().collect()
    }

    /// How to get at `files`, which lie further down. `None` if there are none.
    pub fn way_to(&self, files: &[TreePath]) -> Option<String> {
        let folder = files.first()?.folder();
        let service = self.config.services.values().find(|service| service.dir == folder);
        let flag = service.map(|it| format!(", or add `-s {}`", it.name)).unwrap_or_default();
        Some(format!("go to {} first{flag}", shell_word(folder.seen_from(&self.repo().folder))))
    }

    fn has_layer(&self, state: &State) -> bool {
        self.scope(state).files(&self.config).iter().any(|layer| state.content(layer).is_some())
    }

    /// If this folder has no layer at all, looks for those further down, and names them.
    pub fn look_for_layers_below(&self, view: &State) {
        if !self.has_layer(view) {
            // It is a courtesy, and what keeps git from looking fails no command.
            let all = self.notes.muted(|| self.survey_from(view.clone())).unwrap_or_default();
            self.mention_layers_below(&all);
        }
    }

    /// The same, in a `state` that is surveyed already.
    pub fn mention_layers_below(&self, state: &State) {
        if self.has_layer(state) {
            return;
        }
        let files = self.layers_below(state, None);
        if let Some(way) = self.way_to(&files) {
            let files = listed(files);
            self.notes.note(format!("this folder has no dotenv file; to use {files}, {way}"));
        }
    }
}
