//! Which files are the layers of one directory, environment and loader.

use super::file_names::is_layer_name;
use super::loader_files::{
    DEFAULT_ENVIRONMENT, TEST_ENVIRONMENT, knows_mode, loader_patterns, symfony_mode_in,
};
use super::named_layers::{environment_layers, with_named_layers};
use crate::config::{App, Config, NamedFile, NamedFiles};
use crate::format::Loader;
use crate::fs::TreePath;
use crate::store::State;

// No loader reads the two encrypted files, so git env adds them to the layers of every loader.
const ENCRYPTED: &str = ".env.encrypted";
const ENCRYPTED_FOR_ENV: &str = ".env.{env}.encrypted";

/// The layers from lowest to highest priority. `{env}` stands for the name of the environment.
const DEFAULT_LAYERS: &[&str] =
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
        with_named_layers(files, &self.named, &self.environment)
    }

    /// The candidate files that are named after the environment, such as `.env.staging`.
    pub fn environment_files(&self, config: &Config) -> Vec<TreePath> {
        let files = self.expand_patterns(config, DEFAULT_LAYERS, |name| name.contains("{env}"));
        environment_layers(files, &self.named, &self.environment)
    }

    /// The candidate files that the app's loader uses, from lowest to highest priority. The files
    /// of a directory have a higher priority than the files of its parent.
    pub fn layers(&self, config: &Config, state: &State) -> Vec<TreePath> {
        let files = self.expand_patterns(config, &self.loader_patterns(state), |_| true);
        with_named_layers(files, &self.named, &self.environment)
    }

    /// The name patterns of the layers, from lowest to highest priority: the files that the app's
    /// loader reads, the files of the chosen environment, and the encrypted files.
    fn loader_patterns(&self, state: &State) -> Vec<&'static str> {
        let is_test = self.environment == TEST_ENVIRONMENT;
        let Some(app) = &self.app else {
            return if is_test { TEST_LAYERS } else { DEFAULT_LAYERS }.to_vec();
        };
        let environment_file = app.directory.join(format!(".env.{}", self.environment));
        let uses_environment_file = self.is_environment_explicit
            && environment_file.is_some_and(|file| state.content(&file).is_some());
        // The files of a chosen environment that the loader does not know stay layers, because git
        // env gives their values to the app. And if it is `.env.local` that makes Symfony choose
        // `test`, Symfony has already read that file.
        let has_usual_order = !knows_mode(app.loader, &self.environment)
            || is_test
                && !self.is_environment_explicit
                && symfony_mode_in(&app.directory, ".env", state).as_deref()
                    != Some(TEST_ENVIRONMENT);
        let mode = if has_usual_order { DEFAULT_ENVIRONMENT } else { &self.environment };
        let mut patterns = loader_patterns(app.loader, mode, uses_environment_file).to_vec();
        // An app can tell a loader that reads only `.env` to read any file. If the loader was only
        // guessed from a manifest, assume that the app reads the file of the chosen environment.
        if patterns == [".env"] && uses_environment_file && !app.declared {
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

    /// Whether the app's code names `file`, or its loader looks in that directory. If not, the app gets the values
    /// of `file` only when git env starts the app.
    pub fn app_finds_file(&self, config: &Config, state: &State, file: &TreePath) -> bool {
        let Some(app) = &self.app else { return true };
        let named = &self.named.files;
        let is_named =
            |named: &NamedFile| named.in_environment(&self.environment).as_ref() == Some(file);
        let reads_only_named_files = app.loader.is_called_by_code()
            && !named.is_empty()
            && !named.iter().any(|named| named.is_default);
        // A chosen environment's file is the target of a change even if git env must deliver it.
        let is_replaced = reads_only_named_files && file.file_name() == ".env";
        config.layers.is_some()
            || named.iter().any(is_named)
            || !is_replaced
                && file.parent() == Self::loader_directory(app.loader, &app.directory, state)
    }

    /// The directory whose files `loader` reads, for an app that runs in `directory`.
    pub fn loader_directory(loader: Loader, directory: &TreePath, state: &State) -> TreePath {
        let has_dotenv = |directory: &TreePath| {
            directory.join(".env").is_some_and(|dotenv| state.content(&dotenv).is_some())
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
    /// directory. The `layers` setting replaces `default_patterns`.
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
        for directory in self.directory.ancestors() {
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
