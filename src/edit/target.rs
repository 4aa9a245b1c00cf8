//! Chooses the layer that a variable is written to, when the user names no file.

use std::cell::RefCell;
use std::collections::BTreeMap;

use crate::config::{NamedFiles, is_manifest};
use crate::diagnostic::{EditHint, EditNote};
use crate::error::{Error, Kind, Result};
use crate::format::{FileFormat, Loader};
use crate::fs::{self, TreePath};
use crate::git::GitExposure;
use crate::project::{Project, Selection, is_layer_or_template};
use crate::resolve::{DEFAULT_ENVIRONMENT, Resolved, Scope};
use crate::store::State;
use crate::transaction::reason_to_redirect_secret;

/// Whether git could commit a secret that is written to a file.
#[derive(Clone, Copy, PartialEq, Eq)]
enum CommitRisk {
    Safe,
    Tracked,
    NotIgnored,
}

/// The layers that a variable can be written to.
pub struct TargetFiles<'a> {
    project: &'a Project,
    /// The files with the staged edits applied.
    state: &'a State,
    scope: Scope,
    /// The candidates, from the lowest layer to the highest. Some may not exist yet.
    layers: Vec<TreePath>,
    /// Whether only the environment's own files may be written.
    only_environment_files: bool,
    resolved: Resolved,
    /// Caches the commit risk of each file, so that git does not run again for every variable.
    commit_risks: RefCell<BTreeMap<TreePath, CommitRisk>>,
    /// Caches the apps that name each file from a subdirectory.
    apps_below: RefCell<BTreeMap<TreePath, Vec<NamedFiles>>>,
}

impl<'a> TargetFiles<'a> {
    pub fn new(project: &'a Project, selection: &Selection, state: &'a State) -> Result<Self> {
        let scope = project.scope(selection, state);
        let resolved = project.resolve(&scope, state)?;
        Ok(Self::from_resolved(project, selection, state, scope, resolved))
    }

    /// For keys that belong to the package that is selected. They do not go to a file that other
    /// packages share, unless that is the file that the package's app loads.
    pub fn in_package(
        project: &'a Project,
        selection: &Selection,
        state: &'a State,
    ) -> Result<Self> {
        let mut targets = Self::new(project, selection, state)?;
        let scope = &targets.scope;
        targets.layers.retain(|layer| {
            !layer.parent().contains(&selection.directory)
                || layer.parent() == selection.directory
                || scope.app.is_some() && scope.app_finds_file(&project.config, state, layer)
        });
        Ok(targets)
    }

    fn from_resolved(
        project: &'a Project,
        selection: &Selection,
        state: &'a State,
        scope: Scope,
        resolved: Resolved,
    ) -> Self {
        let config = &project.config;
        // git env starts a declared service with the layers of its parent directories too. Any
        // other app gets only the layers that its loader finds.
        let is_declared_service = scope.app.as_ref().is_some_and(|app| {
            config.services.values().any(|service| service.dir == app.directory)
        });
        let mut layers = scope.layers(config, state);
        layers.retain(|layer| {
            if FileFormat::of(layer).has_envelope() {
                // Only `encrypt` and `-f` create an encrypted file, so it must already exist.
                !matches!(state.encrypted_file(layer), Ok(None))
            } else {
                is_declared_service || scope.app_finds_file(config, state, layer)
            }
        });
        // With no other place for a value, the refusal names the pipe.
        let is_file = |layer: &TreePath| !state.pipes.contains(layer);
        if layers.iter().any(|layer| is_file(layer) && !FileFormat::of(layer).has_envelope()) {
            layers.retain(is_file);
        }
        Self {
            project,
            state,
            scope,
            layers,
            only_environment_files: project.targets_environment(selection, state),
            resolved,
            commit_risks: RefCell::default(),
            apps_below: RefCell::default(),
        }
    }

    /// The file that a new variable would be written to, even if a layer has a syntax error.
    pub fn file_for_new_key(
        project: &'a Project,
        selection: &'a Selection,
        state: &'a State,
    ) -> Result<TreePath> {
        let scope = project.scope(selection, state);
        Self::from_resolved(project, selection, state, scope, Resolved::default()).default_file()
    }

    /// The layers that define `key`, highest first.
    pub fn layers_defining(&self, key: &str) -> Vec<TreePath> {
        let definitions = self.resolved.by_name.get(key).into_iter().flatten().rev();
        let mut files: Vec<_> =
            definitions.filter_map(|definition| definition.source.file().cloned()).collect();
        files.dedup();
        files
    }

    /// The layers whose variables are not known, and that git env cannot change.
    pub fn unread_layers(&self) -> &[TreePath] {
        &self.resolved.unread_layers
    }

    /// Whether `file` belongs to the environment that the user chose. If the user chose no
    /// environment, this is true for every file.
    pub fn belongs_to_environment(&self, file: &TreePath) -> bool {
        let environment_files = self.scope.environment_files(&self.project.config);
        // If the loader reads only `.env`, that file is the file of the default environment.
        let is_read_by_app = |layer: &TreePath| {
            environment_files.contains(layer) && FileFormat::of(layer).is_readable_by_apps()
        };
        let uses_common_files = self.scope.environment == DEFAULT_ENVIRONMENT
            && !self.layers.iter().any(is_read_by_app);
        !self.only_environment_files
            || environment_files.is_empty()
            || environment_files.contains(file)
            || uses_common_files
    }

    /// The layers that exist and belong to the environment that the user chose, lowest first.
    pub fn existing_layers_of_environment(&self) -> Vec<TreePath> {
        let mut layers = self.scope.layers(&self.project.config, self.state);
        layers.retain(|layer| {
            self.state.content(layer).is_some() && self.belongs_to_environment(layer)
        });
        layers
    }

    /// The highest writable layer that defines `key`, or else the default file for new variables.
    pub fn file_for(&self, key: &str) -> Result<TreePath> {
        let is_writable =
            |file: &TreePath| self.layers.contains(file) && self.belongs_to_environment(file);
        let mut files = self.layers_defining(key);
        files.extend(self.server_files(key));
        match files.into_iter().find(is_writable) {
            Some(file) => Ok(file),
            None => self.default_file(),
        }
    }

    /// Vite shows an app only the variables that start with `VITE_`. Any other `key` is for the server
    /// beside it, so this returns the personal files that the server's code loads, highest first.
    fn server_files(&self, key: &str) -> Vec<TreePath> {
        let is_vite = matches!(self.scope.loader(), Some(Loader::Vite | Loader::Vite8));
        if !is_vite || key.starts_with("VITE_") {
            return Vec::new();
        }
        let mut files: Vec<_> =
            self.scope.named.called().filter_map(|named| named.in_environment(None)).collect();
        files.retain(|file| matches!(file.file_name(), ".env" | ".env.local"));
        files.reverse();
        files
    }

    /// The nearest suitable layer that exists, or else a layer that will be created.
    fn default_file(&self) -> Result<TreePath> {
        let writable = || self.layers.iter().filter(|layer| self.belongs_to_environment(layer));
        let plain = || writable().filter(|layer| !FileFormat::of(layer).has_envelope());
        let directory = self.directory_for_new_file();
        let is_in_directory = |layer: &&TreePath| layer.parent() == directory;
        let exists = |layer: &&TreePath| self.state.content(layer).is_some();
        let has_usual_name = |layer: &&TreePath| matches!(layer.file_name(), ".env" | ".env.local");
        let preferred = if self.only_environment_files {
            writable().filter(is_in_directory).find(exists)
        } else if self.project.config.layers.is_some() {
            plain().rfind(exists)
        } else {
            let usual = || plain().filter(has_usual_name);
            usual().rfind(exists).or_else(|| usual().find(is_in_directory))
        };
        let chosen = preferred.or_else(|| plain().find(is_in_directory)).or_else(|| plain().next());
        let chosen = chosen.or_else(|| writable().next());
        chosen.cloned().ok_or_else(|| self.no_layer_error())
    }

    /// The directory of the nearest existing layer, or else of the nearest package, or else the root.
    fn directory_for_new_file(&self) -> TreePath {
        if let Some(nearest) = self.layers.iter().rfind(|layer| self.state.content(layer).is_some())
        {
            return nearest.parent();
        }
        let is_package = |directory: &TreePath| {
            let names = fs::list_directory(&directory.to_path(&self.project.repo().root));
            let mut files = names.iter().flatten().filter_map(|name| directory.join(name));
            self.project.config.services.values().any(|service| service.dir == *directory)
                || files.any(|file| is_manifest(file.file_name()) || is_layer_or_template(&file))
        };
        self.scope.directory.ancestors().into_iter().rfind(is_package).unwrap_or_default()
    }

    fn no_layer_error(&self) -> Error {
        let file = format!(".env.{}", self.scope.environment);
        match self.scope.loader() {
            Some(Loader::Laravel) => {
                let message = format!(
                    "{file} does not exist, and if it were created, Laravel would read it instead \
                     of .env"
                );
                Error::new(Kind::Refused, message).hint(EditHint::CopyBaseFileFirst { file })
            }
            Some(loader) => {
                let message =
                    format!("{} does not read {file}; nothing was changed", loader.title());
                Error::new(Kind::Refused, message).hint(EditHint::NameFileOrListLayers { file })
            }
            None => {
                Error::new(Kind::Usage, "there is no layer that the variable can be written to")
                    .hint(EditHint::NameFile)
            }
        }
    }

    /// The file to write the secret `key` to: `FILE.local` if git could commit `file`, and
    /// otherwise `file` itself.
    pub fn redirect_to_local_file(&self, key: &str, file: TreePath) -> Result<TreePath> {
        let commit_risk = self.commit_risk(&file)?;
        if commit_risk == CommitRisk::Safe {
            return Ok(file);
        }
        let own_local_file = file.parent().join(format!("{}.local", file.file_name()));
        let mut higher = self.layers.iter().skip_while(|layer| **layer != file).skip(1);
        // The code may load a committed file of defaults below `.env`.
        let is_personal = |layer: &&TreePath| {
            layer.file_name() == ".env"
                && layer.parent() == file.parent()
                && self.commit_risk(layer).is_ok_and(|risk| risk == CommitRisk::Safe)
        };
        let local_file = own_local_file.filter(|local_file| self.layers.contains(local_file));
        let local_file = local_file.or_else(|| higher.find(is_personal).cloned());
        match local_file.filter(|local_file| self.reaches_apps_below(&file, local_file)) {
            Some(local_file) => {
                self.project.notes.note(EditNote::SecretRedirected {
                    key: key.to_owned(),
                    is_tracked: commit_risk == CommitRisk::Tracked,
                    file: file.to_string(),
                    local_file: local_file.to_string(),
                });
                Ok(local_file)
            }
            // There is no suitable local layer. The checks on the plan will refuse the write to `file`.
            _ => Ok(file),
        }
    }

    /// Whether each app that names `file` from a subdirectory has `local_file` as a layer too. Adds a
    /// note for each that does not.
    fn reaches_apps_below(&self, file: &TreePath, local_file: &TreePath) -> bool {
        let Self { project, state, scope, .. } = self;
        let mut directories = self.apps_below.borrow_mut();
        let find = || NamedFiles::find_below(&project.repo().root, file);
        let mut reaches_all = true;
        for NamedFiles { directory, .. } in directories.entry(file.clone()).or_insert_with(find) {
            let below =
                project.scope_in_environment(directory, None, scope.chosen_environment(), state);
            if scope.directory.contains(directory)
                && !below.layers(&project.config, state).contains(local_file)
            {
                let (app, file) = (directory.to_string(), local_file.to_string());
                project.notes.note(EditNote::FileNotRead { app, file });
                reaches_all = false;
            }
        }
        reaches_all
    }

    fn commit_risk(&self, file: &TreePath) -> Result<CommitRisk> {
        if let Some(&cached) = self.commit_risks.borrow().get(file) {
            return Ok(cached);
        }
        // Symfony projects commit every file without `.local`, so a new one is no place for a secret.
        let is_new_symfony_file = self.scope.loader() == Some(Loader::Symfony)
            && self.state.content(file).is_none()
            && self.project.exposure(self.state, file)? != GitExposure::Ignored;
        let risk = if is_new_symfony_file {
            CommitRisk::NotIgnored
        } else if reason_to_redirect_secret(self.project, self.state, file)?.is_none() {
            CommitRisk::Safe
        } else if self.project.exposure(self.state, file)? == GitExposure::Tracked {
            CommitRisk::Tracked
        } else {
            CommitRisk::NotIgnored
        };
        self.commit_risks.borrow_mut().insert(file.clone(), risk);
        Ok(risk)
    }
}
