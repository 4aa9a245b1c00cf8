//! The private copies that `edit` opens. Each has a folder of its own, where an editor's swap and
//! backup files land too, and go with it.

use std::path::{Path, PathBuf};

use super::Store;
use crate::crypto::random_id;
use crate::error::Result;
use crate::fs;

impl Store {
    /// The file's own `name` tells the editor its syntax.
    pub fn new_draft(&self, name: &str, text: &[u8]) -> Result<PathBuf> {
        self.make_state_folder()?;
        let place = self.own_state.join("drafts").join(random_id::<4>()?).join(name);
        fs::write_private(&place, text).map(|()| place)
    }

    pub fn remove_draft(&self, place: &Path) -> Result<()> {
        let folder =
            place.parent().filter(|folder| folder.starts_with(self.own_state.join("drafts")));
        folder.map_or(Ok(()), fs::remove_folder)
    }
}
