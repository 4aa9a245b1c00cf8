//! The settings of a rename in a work tree that borrows them. It cannot change them, so the lender
//! renames the key first, and the rename here then takes the lender's new settings.

use std::path::Path;

use crate::config::Config;
use crate::diagnostic::HubNote;
use crate::edit::propose::Timing;
use crate::error::Result;
use crate::format::{decode, word_offsets};
use crate::project::Project;
use crate::store::Rename;

/// The lender's settings, which have changed since they were borrowed.
pub struct Renewal {
    /// The borrowing work tree, with those settings.
    pub project: Project,
    pub text: String,
    source: String,
}

impl Renewal {
    /// `None` unless the lender's settings have a new name. Settings cannot wait in the stage with
    /// the files, so a rename that is only staged renews nothing.
    pub fn find(project: &Project, renames: &[Rename], timing: Timing) -> Result<Option<Self>> {
        let borrowed = project.store.borrowed_settings()?.filter(|_| timing != Timing::Stage);
        let Some(borrowed) = borrowed else { return Ok(None) };
        let Ok((lender, None)) = project.look_at(Path::new(&borrowed.source)) else {
            return Ok(None);
        };
        let content = lender.store.read_file(&Config::path())?;
        let Some((text, _)) = content.and_then(|it| decode(it.expose())) else { return Ok(None) };
        let has_new_name =
            |it: &Rename| !it.new.is_empty() && word_offsets(&text, &it.new).next().is_some();
        if text == borrowed.text || !renames.iter().any(has_new_name) {
            return Ok(None);
        }
        let mut config = Config::parse(&project.repo().root, &text)?;
        // The diff still shows the old name.
        for (name, _) in project.config.secrets.iter().filter(|(_, is_secret)| **is_secret) {
            config.secrets.insert(name.clone(), true);
        }
        Ok(Some(Self { project: project.with_config(config), text, source: borrowed.source }))
    }

    pub fn store(&self) -> Result<()> {
        self.project.store.borrow_settings(self.text.clone(), self.source.clone())?;
        self.project.notes.note(HubNote::BorrowedSettings);
        Ok(())
    }
}
