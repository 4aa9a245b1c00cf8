//! Notices that the selected environment has no file, or that there is no config file at all.
//!
//! A developer sees a note. Nobody reads the notes of an image or a job, so there it is an error.

use std::collections::BTreeSet;

use super::{Project, Selection};
use crate::config::Config;
use crate::diagnostic::{ContainerHint, ContainerNote, ProjectNote};
use crate::error::{Error, Kind, Result};
use crate::format::Loader;
use crate::fs::TreePath;
use crate::git::NoGit;
use crate::resolve::{DEFAULT_ENVIRONMENT, SYMFONY_DEFAULT_MODE, Scope, TEST_ENVIRONMENT};
use crate::store::State;

impl Project {
    /// Adds a note if `-e` or GIT_ENV named an environment that has no file of its own, because its
    /// values then come from the shared files. Without git, missing files are an error.
    pub fn check_selected_files(&self, selection: &Selection, state: &State) -> Result<()> {
        if self.repo().lacks_git() {
            self.require_config_file(selection, state)?;
            self.require_environment(selection, state)?;
        }
        let Some(environment) = selection.environment.clone() else { return Ok(()) };
        if environment != self.environment(None, &State::default())
            && !self.has_environment_file(&self.scope(selection, state), state)
            // For a likely typo, `select` has already added a note that says that there is no file.
            && self.environment_typo_note(&environment)?.is_none()
        {
            self.notes.note(ProjectNote::NoEnvironmentFile { environment });
        }
        Ok(())
    }

    /// Fails if `-e` or GIT_ENV named an environment that the settings do not declare, and that has
    /// no file for the selected directory or for a package below it.
    pub fn require_environment(&self, selection: &Selection, state: &State) -> Result<()> {
        let Some(name) = &selection.environment else { return Ok(()) };
        let scope = self.scope(selection, state);
        let is_built_in = [DEFAULT_ENVIRONMENT, TEST_ENVIRONMENT].contains(&name.as_str())
            || (name == SYMFONY_DEFAULT_MODE && scope.loader() == Some(Loader::Symfony));
        let mut declared = self.config.environment.iter().chain(&self.config.read_only);
        if is_built_in || declared.any(|it| it == name) || self.has_environment_file(&scope, state)
        {
            return Ok(());
        }
        let all = self.notes.muted(|| self.load_remaining_files(selection, state.clone()))?;
        let directories: BTreeSet<_> = files_below(selection, &all).map(TreePath::parent).collect();
        let scope_of = |directory| self.scope_for_directory(selection, directory, None, &all);
        if directories.iter().any(|it| self.has_environment_file(&scope_of(it), &all)) {
            return Ok(());
        }
        let message = format!(
            "the environment `{name}` has no file here, so it would get only the shared values"
        );
        let example = scope.environment_files(&self.config).into_iter().next();
        let hint = ContainerHint::AddEnvironmentFile { example: example.map(|it| it.to_string()) };
        Err(Error::new(Kind::Refused, message).hint(hint))
    }

    /// Fails if no config file applies to the selected directory or lies below it.
    pub fn require_config_file(&self, selection: &Selection, state: &State) -> Result<()> {
        let candidates = self.scope(selection, state).candidate_files(&self.config);
        if candidates.iter().any(|file| exists(state, file)) {
            return Ok(());
        }
        let all = self.notes.muted(|| self.load_remaining_files(selection, state.clone()))?;
        if files_below(selection, &all).any(|file| *file != Config::path()) {
            return Ok(());
        }
        if self.repo().no_git == Some(NoGit::NoProjectRoot) {
            self.notes.note(ContainerNote::ParentsNotSearched);
        }
        let message = "there is no config file here, and no git repository that can be used";
        Err(Error::new(Kind::NotARepository, message).hint(ContainerHint::CopyConfigFiles))
    }

    fn has_environment_file(&self, scope: &Scope, state: &State) -> bool {
        scope.environment_files(&self.config).iter().any(|file| exists(state, file))
    }
}

fn exists(state: &State, file: &TreePath) -> bool {
    state.has_layer(file) || state.unreadable.contains_key(file)
}

fn files_below<'a>(selection: &Selection, state: &'a State) -> impl Iterator<Item = &'a TreePath> {
    let files = state.files.keys().chain(state.unreadable.keys()).chain(&state.pipes);
    files.filter(|file| selection.directory.contains(file))
}
