//! Chooses where imported values go. `set` chooses a layer for each key, unless the user asks for
//! an encrypted layer, or the usual layer cannot take values.

use std::collections::BTreeSet;

use super::environment::environment_in_name;
use super::input::Input;
use super::read::Contents;
use crate::diagnostic::{EditHint, FileReplacement, ImportHint};
use crate::display::comma_list;
use crate::edit::TargetFiles;
use crate::error::{Error, Kind, Result};
use crate::format::FileFormat;
use crate::fs::TreePath;
use crate::git::GitExposure;
use crate::project::{Project, Selection, environment_of};
use crate::resolve::{DEFAULT_ENVIRONMENT, is_layer_name};
use crate::store::State;
use crate::team::check_listed_in_layers;

/// What the user asked for.
pub enum Target {
    Default,
    /// The encrypted layer, which is created if it is missing.
    Encrypted,
    File(TreePath),
}

pub struct Destination {
    /// The directory and the environment that the values are for.
    pub selection: Selection,
    /// With `None`, `set` chooses a layer for each key.
    pub file: Option<TreePath>,
}

pub struct Chooser<'a> {
    pub project: &'a Project,
    /// Every config file, with the staged edits applied.
    pub state: &'a State,
    pub input: &'a Input,
    pub contents: &'a Contents,
}

impl Chooser<'_> {
    pub fn choose(&self, selection: &Selection, target: &Target) -> Result<Destination> {
        let environment = self.environment_of_source(selection)?;
        let is_moved = self.contents.is_protected || matches!(target, Target::Encrypted);
        let beside = self.input.file.as_ref().filter(|file| {
            is_moved && self.decides_directory(file, selection, environment.as_deref())
        });
        let mut selection =
            beside.map_or(selection.clone(), |it| selection.in_directory(it.parent()));
        let source = beside.filter(|file| match environment_of(file.file_name()) {
            Some(name) => Some(name) == environment.as_deref(),
            None => matches!(file.file_name(), ".env" | ".env.local"),
        });
        if let Some(name) = environment.filter(|_| !selection.is_environment_named) {
            let is_own_file = self
                .input
                .file
                .as_ref()
                .is_some_and(|file| environment_of(file.file_name()) == Some(&name));
            if is_own_file || name != self.project.scope(&selection, self.state).environment {
                selection.environment = Some(name);
                selection.is_environment_named = true;
            }
        }
        let file = match target {
            Target::File(file) => Some(self.named_file(file)?),
            Target::Encrypted => Some(self.encrypted_layer(&selection, source)?),
            Target::Default => match source.cloned().or_else(|| self.foreign_layer(&selection)) {
                Some(foreign) => Some(self.plain_layer_above(&selection, &foreign)?),
                None => {
                    self.check_is_not_in_use(&selection)?;
                    None
                }
            },
        };
        Ok(Destination { selection, file })
    }

    fn environment_of_source(&self, selection: &Selection) -> Result<Option<String>> {
        let Self { project, state, input, contents } = *self;
        let Some(name) = input.path.as_ref().and_then(|path| path.file_name()) else {
            return Ok(None);
        };
        // A plain `.env.vercel` that is not tracked is an export, and makes no environment known.
        let mut others = state.clone();
        if let Some(file) = &input.file
            && !contents.is_protected
            && project.exposure(state, file)? != GitExposure::Tracked
        {
            others.files.remove(file);
        }
        let known = project.defined_environments(selection, &others);
        Ok(environment_in_name(&name.to_string_lossy(), &known))
    }

    /// Whether `file` is named like a layer, and the user has not selected another place.
    fn decides_directory(
        &self,
        file: &TreePath,
        selection: &Selection,
        environment: Option<&str>,
    ) -> bool {
        is_layer_name(file)
            && selection.named_environment().is_none_or(|it| Some(&*it) == environment)
            && (selection.directory == self.project.repo().current_directory
                || selection.directory == file.parent())
    }

    fn named_file(&self, file: &TreePath) -> Result<TreePath> {
        if self.input.file.as_ref() == Some(file) {
            let message = format!("{file} is the source of the import, which is never changed");
            return Err(Error::new(Kind::Usage, message).hint(EditHint::NameFile));
        }
        if FileFormat::of(file).is_standalone_config() {
            let message = format!("{file} is not a dotenv file, so it cannot take variables");
            return Err(Error::new(Kind::Usage, message).hint(EditHint::NameFile));
        }
        Ok(file.clone())
    }

    /// The layers of `selection` that belong to its environment, lowest first.
    fn own_layers(&self, selection: &Selection) -> Vec<TreePath> {
        let Self { project, state, .. } = *self;
        let scope = project.scope(selection, state);
        let mut layers = scope.layers(&project.config, state);
        if project.targets_environment(selection, state) {
            let own = scope.environment_files(&project.config);
            layers.retain(|layer| own.contains(layer));
        }
        layers
    }

    /// Whether `layer` belongs to dotenvx or sops, or is a named pipe.
    fn is_foreign(&self, layer: &TreePath) -> bool {
        self.state.encrypted_by(layer).is_some() || self.state.pipes.contains(layer)
    }

    /// The highest layer of `selection` that git env cannot change.
    fn foreign_layer(&self, selection: &Selection) -> Option<TreePath> {
        let mut layers = self.own_layers(selection).into_iter();
        let nearest = layers.clone().rfind(|layer| self.state.has_layer(layer))?.parent();
        layers.rfind(|layer| layer.parent() == nearest && self.is_foreign(layer))
    }

    fn check_is_not_in_use(&self, selection: &Selection) -> Result<()> {
        let Self { project, state, input, .. } = *self;
        let Some(file) = &input.file else { return Ok(()) };
        let usual = TargetFiles::file_for_new_key(project, selection, state).ok();
        if !self.own_layers(selection).contains(file) && usual.as_ref() != Some(file) {
            return Ok(());
        }
        let environment = project.scope(selection, state).environment;
        let message =
            format!("{file} is already a layer, so the app has its values in {environment}");
        Err(Error::new(Kind::Usage, message).hint(ImportHint::NameTarget))
    }

    /// The encrypted layer beside `source`, or else beside the file that `set` would write.
    fn encrypted_layer(
        &self,
        selection: &Selection,
        source: Option<&TreePath>,
    ) -> Result<TreePath> {
        let Self { project, state, .. } = *self;
        let (directory, environment) = match source {
            Some(file) => (file.parent(), environment_of(file.file_name()).map(String::from)),
            None => {
                let usual = TargetFiles::file_for_new_key(project, selection, state);
                let is_own = project.targets_environment(selection, state);
                (
                    usual.map_or(selection.directory.clone(), |file| file.parent()),
                    is_own.then(|| project.scope(selection, state).environment),
                )
            }
        };
        let name = environment.map_or(".env.encrypted".into(), |it| format!(".env.{it}.encrypted"));
        let file = directory.join(name).unwrap_or_default();
        check_listed_in_layers(project, &file)?;
        self.named_file(&file)
    }

    /// A personal layer that wins over `foreign`, and over no other layer that has one of the keys.
    fn plain_layer_above(&self, selection: &Selection, foreign: &TreePath) -> Result<TreePath> {
        let Self { project, state, .. } = *self;
        let scope = project.scope(selection, state);
        let layers = scope.layers(&project.config, state);
        let higher = layers.iter().skip_while(|layer| *layer != foreign).skip(1);
        let is_shared = environment_of(foreign.file_name()).is_none()
            && !project.targets_environment(selection, state)
            || foreign.file_name() == ".env";
        // The values of one environment must not go to a file that all environments read.
        let candidates = higher.filter(|layer| {
            layer.parent() == foreign.parent()
                && layer.file_name().ends_with(".local")
                && (is_shared || environment_of(layer.file_name()).is_some())
                && !self.is_foreign(layer)
        });
        let loaded = layers.iter().filter(|layer| {
            layer.parent() == foreign.parent() && FileFormat::of(layer).is_readable_by_apps()
        });
        let mut reason = format!("the app loads only {}", comma_list(loaded));
        for candidate in candidates {
            let hidden = self.layers_hidden_by(candidate, foreign, selection);
            if hidden.is_empty() {
                return Ok(candidate.clone());
            }
            reason = format!("{candidate} would also override values of {}", comma_list(hidden));
        }
        let (cause, hint) = match state.encrypted_by(foreign) {
            Some(tool) => (format!("{} has encrypted", tool.name()), self.replace_hint(foreign)?),
            None => ("is a named pipe".to_owned(), ImportHint::Encrypt),
        };
        let message = format!(
            "{reason}, and git env cannot change {foreign}, which {cause}; nothing was imported"
        );
        Err(Error::new(Kind::Refused, message).hint(hint))
    }

    /// The steps that replace `foreign` with a plain file. They overwrite no other file.
    fn replace_hint(&self, foreign: &TreePath) -> Result<ImportHint> {
        let repo = self.project.repo();
        let here = &repo.current_directory;
        let unused = |word: &str| {
            let numbered = (2..).map(|number| format!("{foreign}.{word}.{number}"));
            let names = [format!("{foreign}.{word}")].into_iter().chain(numbered);
            let mut paths = names.map_while(TreePath::new);
            let path = paths.find(|path| !path.to_path(&repo.root).exists());
            path.unwrap_or_default().relative_to(here)
        };
        let ignore_file = foreign.parent().join(".gitignore").unwrap_or_default();
        let ignore_rule = (ignore_file.relative_to(here), format!("/{}", foreign.file_name()));
        Ok(ImportHint::EncryptOrReplace(Box::new(FileReplacement {
            file: foreign.relative_to(here),
            plain: unused("tmp"),
            copy: unused("old"),
            ignore_rule: if repo.would_ignore(foreign)? { None } else { Some(ignore_rule) },
            is_tracked: self.project.exposure(self.state, foreign)? == GitExposure::Tracked,
            is_source: self.input.file.as_ref() == Some(foreign),
        })))
    }

    /// The layers between `foreign` and `candidate`, in any environment, that decide the value of an
    /// imported key now and would no longer do so.
    fn layers_hidden_by(
        &self,
        candidate: &TreePath,
        foreign: &TreePath,
        selection: &Selection,
    ) -> BTreeSet<TreePath> {
        let Self { project, state, contents, .. } = *self;
        let current = project.scope(selection, state).environment;
        let others = state.files.keys().filter_map(|file| environment_of(file.file_name()));
        let mut hidden = BTreeSet::new();
        for environment in BTreeSet::from_iter(others.chain([&*current, DEFAULT_ENVIRONMENT])) {
            let scope =
                project.scope_in_environment(&selection.directory, None, Some(environment), state);
            let layers = scope.layers(&project.config, state);
            let position = |file| layers.iter().position(|layer| layer == file);
            let (Some(low), Some(high)) = (position(foreign), position(candidate)) else {
                continue;
            };
            for variable in &contents.variables {
                // A file whose keys cannot be read may have any key.
                let has_key = |layer: &TreePath| {
                    state.document(layer).map_or(true, |it| it.get(&variable.name).is_some())
                };
                let winner = layers.iter().rposition(has_key);
                hidden.extend(
                    winner.filter(|at| low < *at && *at < high).map(|at| layers[at].clone()),
                );
            }
        }
        hidden
    }
}
