//! Which files are the layers of one directory, environment and loader.

use std::cell::LazyCell;

use super::file_names::is_layer_name;
use super::loader_files::{
    DEFAULT_ENVIRONMENT, TEST_ENVIRONMENT, knows_mode, loader_patterns, symfony_mode_in,
};
use super::named_layers::NamedLayers;
use crate::config::{App, Config, NamedBy, NamedFiles};
use crate::format::Loader;
use crate::fs::TreePath;
use crate::store::State;
use crate::value::Content;

// No loader reads the two encrypted files, so git env adds them to the layers of every loader.
const ENCRYPTED: &str = ".env.encrypted";
const ENCRYPTED_FOR_ENV: &str = ".env.{env}.encrypted";

/// The first line of a `.local` file that holds a work tree's own values for a loader that reads no
/// ignored file. Unless git tracks it, such a file is a layer for every loader.
pub const WORKTREE_LAYER_HEADER: &str =
    "# Values of this work tree. While this is the first line, git env gives them to the app.";

pub fn has_worktree_header(content: &Content) -> bool {
    content.expose().starts_with(WORKTREE_LAYER_HEADER.as_bytes())
}

/// The layers from lowest to highest priority. `{env}` stands for the name of the environment.
pub const DEFAULT_LAYERS: &[&str] =
    &[".env", ENCRYPTED, ".env.{env}", ENCRYPTED_FOR_ENV, ".env.local", ".env.{env}.local"];
/// Tests skip `.env.local`. They must give the same result on every machine, and must not connect
/// to the development database.
const TEST_LAYERS: &[&str] =
    &[".env", ENCRYPTED, ".env.{env}", ENCRYPTED_FOR_ENV, ".env.{env}.local"];

/// A directory, an environment and an app. Together they decide which files are the layers.
#[derive(Clone, Debug)]
pub struct Scope {
    pub directory: TreePath,
    pub environment: String,
    /// Whether the user or the settings chose the environment. If not, it is the default.
    pub is_environment_explicit: bool,
    /// The app that runs in the directory, if its loader is known.
    pub app: Option<App>,
    /// The files that the app's code loads.
    pub named: NamedFiles,
}

impl Scope {
    pub fn loader(&self) -> Option<Loader> {
        self.app.as_ref().map(|app| app.loader)
    }

    /// Every file that some loader would use as a layer. The files do not have to exist.
    pub fn candidate_files(&self, config: &Config) -> Vec<TreePath> {
        let files = self.expand_patterns(config, DEFAULT_LAYERS, |_| true);
        self.with_named_files(config, files)
    }

    /// The candidate files that are named after the environment, such as `.env.staging`.
    pub fn environment_files(&self, config: &Config) -> Vec<TreePath> {
        let files = self.expand_patterns(config, DEFAULT_LAYERS, |name| name.contains("{env}"));
        let mut named = self.named_layers().of_environment();
        named.retain(|file| !files.contains(file));
        [named, files].concat()
    }

    /// The candidate files that the app's loader uses, from lowest to highest priority. The files
    /// of a directory have a higher priority than the files of its parent.
    pub fn layers(&self, config: &Config, state: &State) -> Vec<TreePath> {
        let files = self.expand_patterns(config, &self.loader_patterns(state), |_| true);
        let mut layers = self.with_named_files(config, files);
        for (file, data) in &state.files {
            if !has_worktree_header(&data.content) || state.tracked_with_header.contains(file) {
                continue;
            }
            let directory = file.parent();
            if !layers.contains(file) && self.worktree_layers(config, &directory).contains(file) {
                let is_deeper = |it: &TreePath| it.parent() != directory && directory.contains(it);
                let last = layers.iter().rposition(|layer| !is_deeper(layer));
                layers.insert(last.map_or(0, |at| at + 1), file.clone());
            }
        }
        layers
    }

    /// The files of `directory` that become layers if they start with `WORKTREE_LAYER_HEADER`.
    pub fn worktree_layers(&self, config: &Config, directory: &TreePath) -> Vec<TreePath> {
        let patterns =
            if self.environment == TEST_ENVIRONMENT { TEST_LAYERS } else { DEFAULT_LAYERS };
        let mut files = self.expand_patterns(config, patterns, |name| name.ends_with(".local"));
        files.retain(|file| file.parent() == *directory);
        files
    }

    /// The environment, unless it is only the default.
    pub fn chosen_environment(&self) -> Option<&str> {
        self.is_environment_explicit.then_some(self.environment.as_str())
    }

    fn named_layers(&self) -> NamedLayers<'_> {
        NamedLayers { named: &self.named, environment: self.chosen_environment() }
    }

    /// A framework loads its own files first and in its own order, whatever other code does.
    fn with_named_files(&self, config: &Config, layers: Vec<TreePath>) -> Vec<TreePath> {
        let has_framework = self.loader().is_some_and(|loader| !loader.is_called_by_code());
        let usual = LazyCell::new(|| self.expand_patterns(config, DEFAULT_LAYERS, |_| true));
        self.named_layers().add_to(layers, |file| has_framework && usual.contains(file))
    }

    /// The name patterns of the layers, from lowest to highest priority: the files that the app's
    /// loader reads, the files of the chosen environment, and the encrypted files.
    fn loader_patterns(&self, state: &State) -> Vec<&'static str> {
        let is_test = self.environment == TEST_ENVIRONMENT;
        let Some(app) = &self.app else {
            return if is_test { TEST_LAYERS } else { DEFAULT_LAYERS }.to_vec();
        };
        let has_environment_file = |directory: &TreePath| {
            let file = directory.join(format!(".env.{}", self.environment));
            self.is_environment_explicit && file.is_some_and(|file| state.has_layer(&file))
        };
        // The files of a chosen environment that the loader does not know stay layers, because git
        // env gives their values to the app.
        let mode = if knows_mode(app.loader, &self.environment) && !self.is_late_test_mode(state) {
            &self.environment
        } else {
            DEFAULT_ENVIRONMENT
        };
        let mut patterns =
            loader_patterns(app.loader, mode, has_environment_file(&app.directory)).to_vec();
        // An app can tell a loader that reads only `.env` to read any file. If the loader was only
        // guessed from a manifest, assume that the app reads the file of the chosen environment.
        if patterns == [".env"]
            && !app.declared
            && app.directory.ancestors().iter().any(has_environment_file)
        {
            patterns.push(".env.{env}");
        }
        let after = |patterns: &[&str], name: &str| {
            patterns.iter().position(|pattern| *pattern == name).map(|at| at + 1)
        };
        patterns.insert(after(&patterns, ".env").unwrap_or(0), ENCRYPTED);
        patterns
            .insert(after(&patterns, ".env.{env}").unwrap_or(patterns.len()), ENCRYPTED_FOR_ENV);
        patterns
    }

    /// Whether it is `.env.local` that makes Symfony choose `test`. It has then already read that file.
    fn is_late_test_mode(&self, state: &State) -> bool {
        let Some(app) = self.app.as_ref().filter(|app| app.loader == Loader::Symfony) else {
            return false;
        };
        self.environment == TEST_ENVIRONMENT
            && !self.is_environment_explicit
            && symfony_mode_in(&app.directory, ".env", state).as_deref() != Some(TEST_ENVIRONMENT)
    }

    /// Whether the app names `file`, or its loader looks in that directory. If not, the app gets the
    /// values of `file` only when git env starts the app.
    pub fn app_finds_file(&self, config: &Config, state: &State, file: &TreePath) -> bool {
        let Some(app) = &self.app else { return true };
        if config.layers.is_some() || self.named_layers().contains(file) {
            return true;
        }
        let mut called = self.named.called();
        if app.loader.is_called_by_code()
            && self.named.is_complete()
            && called.all(|named| named.named_by == NamedBy::Call)
        {
            // An environment's file stays the target of a change, although git env must deliver it.
            let is_beside_named = |named: TreePath| named.parent() == file.parent();
            let mut named = self.named.called().filter_map(|named| named.in_environment(None));
            return file.file_name() != ".env"
                && (file.parent() == app.directory || named.any(is_beside_named));
        }
        file.parent() == self.loader_directory(app.loader, &app.directory, state)
    }

    /// The directory whose files `loader` reads, for an app that runs in `directory`.
    pub fn loader_directory(
        &self,
        loader: Loader,
        directory: &TreePath,
        state: &State,
    ) -> TreePath {
        if let (Loader::Vite | Loader::Vite8, Some(chosen)) = (loader, &self.named.vite_directory) {
            return chosen.clone();
        }
        let has_dotenv = |directory: &TreePath| {
            directory.join(".env").is_some_and(|dotenv| state.has_layer(&dotenv))
        };
        // python-dotenv searches the parent directories for the nearest `.env`.
        if loader == Loader::Python
            && let Some(nearest) = directory.ancestors().into_iter().rfind(has_dotenv)
        {
            return nearest;
        }
        directory.clone()
    }

    /// The files that the patterns name in each directory, from the root down to this scope's
    /// directory, and in Vite's own directory. The `layers` setting replaces `default_patterns`.
    fn expand_patterns(
        &self,
        config: &Config,
        default_patterns: &[&str],
        is_wanted: impl Fn(&&str) -> bool,
    ) -> Vec<TreePath> {
        let patterns = match &config.layers {
            Some(configured) => configured.iter().map(String::as_str).collect(),
            None => default_patterns.to_vec(),
        };
        let names: Vec<_> = patterns
            .into_iter()
            .filter(is_wanted)
            .map(|pattern| pattern.replace("{env}", &self.environment))
            .collect();
        let mut files = Vec::new();
        let mut directories = self.directory.ancestors();
        let vite_directory = self.named.vite_directory.clone();
        directories.extend(vite_directory.filter(|directory| !directory.contains(&self.directory)));
        for directory in directories {
            for file in names.iter().filter_map(|name| directory.join(name)) {
                // In an environment called `local`, two patterns give `.env.local`. Keep the last.
                files.retain(|lower| *lower != file);
                files.push(file);
            }
        }
        files.retain(|file| config.layers.is_some() || is_layer_name(file));
        files
    }
}
