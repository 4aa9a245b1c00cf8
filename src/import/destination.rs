//! Chooses where imported values go. `set` chooses a layer for each key, unless the user asks for
//! an encrypted layer, or the usual layer belongs to dotenvx or sops and cannot take values.

use std::collections::BTreeSet;

use super::input::Input;
use super::read::Contents;
use crate::diagnostic::{EditHint, ImportHint};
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
        let is_encrypted = self.contents.encrypted_by.is_some();
        // A plain `.env.vercel` is an export for the user's own layers, and not an environment.
        let source = self.source_layer(selection);
        let source = source.filter(|_| is_encrypted || matches!(target, Target::Encrypted));
        let selection = source.map_or(selection.clone(), |file| selection_of(file, selection));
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

    /// The input, if it is named like a layer, and the user has not selected another place.
    fn source_layer(&self, selection: &Selection) -> Option<&TreePath> {
        let file = self.input.file.as_ref()?;
        let environment = environment_of(file.file_name());
        let is_layer = is_layer_name(file)
            && !FileFormat::of(file).has_envelope()
            && !matches!(environment, Some("sops" | "dotenvx"));
        let is_selected = selection.named_environment().is_none_or(|it| Some(&*it) == environment)
            && (selection.directory == self.project.repo().current_directory
                || selection.directory == file.parent());
        (is_layer && is_selected).then_some(file)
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

    /// The highest layer of `selection` that another tool has encrypted.
    fn foreign_layer(&self, selection: &Selection) -> Option<TreePath> {
        let mut layers = self.own_layers(selection).into_iter();
        let nearest = layers.clone().rfind(|layer| self.state.content(layer).is_some())?.parent();
        layers.rfind(|layer| layer.parent() == nearest && self.state.encrypted_by(layer).is_some())
    }

    fn check_is_not_in_use(&self, selection: &Selection) -> Result<()> {
        match &self.input.file {
            Some(file) if self.own_layers(selection).contains(file) => {
                let message = format!("{file} is already a layer, so the app has its values");
                Err(Error::new(Kind::Usage, message).hint(ImportHint::NameTarget))
            }
            _ => Ok(()),
        }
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
        let is_shared = environment_of(foreign.file_name()).is_none();
        // The values of one environment must not go to a file that all environments read.
        let candidates = higher.filter(|layer| {
            layer.parent() == foreign.parent()
                && layer.file_name().ends_with(".local")
                && (is_shared || environment_of(layer.file_name()).is_some())
                && state.encrypted_by(layer).is_none()
        });
        let mut reason = "the app reads no personal file that would win over it".to_owned();
        for candidate in candidates {
            let hidden = self.layers_hidden_by(candidate, foreign, selection);
            if hidden.is_empty() {
                return Ok(candidate.clone());
            }
            reason = format!("{candidate} would also override values of {}", comma_list(hidden));
        }
        let message =
            format!("git env cannot change {foreign}, and {reason}; nothing was imported");
        let file = foreign.relative_to(&project.repo().current_directory);
        let is_tracked = project.exposure(state, foreign)? == GitExposure::Tracked;
        let is_source = self.input.file.as_ref() == Some(foreign);
        let hint = ImportHint::EncryptOrMoveAside { file, is_tracked, is_source };
        Err(Error::new(Kind::Refused, message).hint(hint))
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

/// The directory and the environment that the layer `file` is for.
fn selection_of(file: &TreePath, selection: &Selection) -> Selection {
    let environment = environment_of(file.file_name());
    Selection {
        is_environment_named: environment.is_some(),
        environment: environment.map(String::from).or(selection.environment.clone()),
        ..selection.in_directory(file.parent())
    }
}
