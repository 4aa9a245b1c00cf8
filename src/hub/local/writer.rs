//! Chooses the ignored file that gets a work tree's own value, and plans the edit.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};

use super::places::Place;
use crate::error::Result;
use crate::format::{Document, EditOp, FileFormat};
use crate::fs::TreePath;
use crate::git::GitExposure;
use crate::project::Project;
use crate::resolve::WORKTREE_LAYER_HEADER;
use crate::secret::Classifier;
use crate::store::State;
use crate::value::Content;

/// The file that a value goes into.
pub struct Destination {
    pub file: TreePath,
    /// The app's loader has no ignored file to use, so a layer is created that only git env reads.
    needs_header: bool,
}

impl Destination {
    pub fn existing(file: &TreePath) -> Self {
        Self { file: file.clone(), needs_header: false }
    }

    pub fn edit(&self, state: &mut State, key: &str, edit: &EditOp) -> Result<()> {
        if self.needs_header && state.content(&self.file).is_none() {
            state.set_content(&self.file, Content::new(format!("{WORKTREE_LAYER_HEADER}\n")));
        }
        let document = Document::clone(&*state.document(&self.file)?);
        state.set_document(document.edit(key, edit)?.into())
    }
}

pub struct Writer<'a> {
    pub project: &'a Project,
    /// The classifier of the target's own settings. That of `project` also has the source's secret
    /// keys, which later commands in the target do not know.
    pub classifier: &'a Classifier,
    pub source_classifier: &'a Classifier,
    /// The files as they are on disk.
    pub before: &'a State,
    /// The files that the sync is about to create as symlinks.
    pub symlinks: BTreeSet<TreePath>,
    /// If the user limited the sync to some files, those files.
    pub only_files: Option<&'a BTreeSet<TreePath>>,
    /// Whether the files that exist must stay as they are.
    pub only_missing: bool,
    pub is_private: RefCell<BTreeMap<TreePath, bool>>,
}

impl<'a> Writer<'a> {
    /// For a change that the user makes in this work tree, and not for a sync.
    pub fn for_edits(project: &'a Project, before: &'a State) -> Self {
        Self {
            project,
            classifier: &project.classifier,
            source_classifier: &project.classifier,
            before,
            symlinks: BTreeSet::new(),
            only_files: None,
            only_missing: false,
            is_private: RefCell::default(),
        }
    }

    /// Whether `file` is plain text that git will not commit.
    pub fn is_private(&self, file: &TreePath) -> bool {
        let ask_git = || match self.project.exposure(self.before, file) {
            Ok(GitExposure::Ignored) => true,
            // The executor makes git ignore a file before it creates the file.
            Ok(GitExposure::Unignored) => self.before.content(file).is_none(),
            _ => false,
        };
        !FileFormat::of(file).is_meant_to_be_committed()
            && *self.is_private.borrow_mut().entry(file.clone()).or_insert_with(ask_git)
    }

    /// Whether the user's options keep the sync away from `file`.
    pub fn is_excluded(&self, file: &TreePath) -> bool {
        self.only_files.is_some_and(|files| !files.contains(file))
            || (self.only_missing && self.before.content(file).is_some())
    }

    /// Whether the work tree had `key` in the ignored `file` before the sync.
    pub fn had_own_value(&self, file: &TreePath, key: &str) -> bool {
        self.before.document(file).is_ok_and(|document| document.has(key)) && self.is_private(file)
    }

    /// A symlink is never written, because other packages or work trees may share its target.
    pub fn can_write(&self, state: &State, file: &TreePath) -> bool {
        let root = &self.project.repo().root;
        let path = file.to_path(root);
        let is_own_file = file.parent().resolve_symlinks(root).is_some()
            && path.symlink_metadata().map_or(true, |metadata| metadata.is_file())
            && file.parent().to_path(root).is_dir()
            && !self.symlinks.contains(file);
        is_own_file
            && !self.is_excluded(file)
            && self.project.read_only_environments_of([file]).is_empty()
            && state.readable_document(file).is_ok()
            && state.check_editable(file).is_ok()
            && self.is_private(file)
    }

    /// The file in which a value takes effect for `place`, if `defining_file` sets it now.
    pub fn destination(
        &self,
        state: &State,
        place: &Place,
        defining_file: Option<&TreePath>,
    ) -> Option<Destination> {
        match defining_file {
            Some(file) if self.can_write(state, file) => Some(Destination::existing(file)),
            _ => self.layer_above(state, place, defining_file),
        }
    }

    /// An ignored layer in the directory of `place` that overrides `defining_file`.
    pub fn layer_above(
        &self,
        state: &State,
        place: &Place,
        defining_file: Option<&TreePath>,
    ) -> Option<Destination> {
        let (config, scope) = (&self.project.config, &place.scope);
        let layers = scope.layers(config, state);
        let lowest = layers.iter().position(|file| Some(file) == defining_file).map(|at| at + 1);
        let own: Vec<_> = layers[lowest.unwrap_or(0)..]
            .iter()
            .filter(|file| file.parent() == *place.directory())
            .collect();
        let local = own.iter().filter(|file| file.file_name().ends_with(".local"));
        let shared = own.iter().filter(|file| {
            // A new `.env` could hide the file that the loader finds in a parent directory.
            file.file_name() == ".env" && scope.app_finds_file(config, state, file)
        });
        // Every loader reads `.env`, so it is the best choice unless the loader is known.
        let mut candidates: Vec<_> = if place.has_compose || scope.app.is_none() {
            shared.chain(local).collect()
        } else {
            local.chain(shared).collect()
        };
        candidates.extend(own.iter().rev().filter(|_| config.layers.is_some()));
        if let Some(file) = candidates.into_iter().find(|file| self.can_write(state, file)) {
            return Some(Destination::existing(file));
        }
        let mut extra = scope.worktree_layers(config, place.directory()).into_iter();
        let file = extra.find(|it| state.content(it).is_none() && self.can_write(state, it))?;
        Some(Destination { file, needs_header: true })
    }
}
