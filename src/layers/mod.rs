//! Which files make up an environment, and what each variable comes to. Does no I/O.

mod definition;
mod expand;
mod faults;
mod resolve;

pub use definition::{Definition, Source};
pub use faults::Fault;
pub use resolve::{Resolved, Stack, Surroundings};

use crate::config::{App, Config};
use crate::format::{Loader, is_dotenv};
use crate::fs::TreePath;
use crate::store::State;

pub const DEFAULT_ENVIRONMENT: &str = "development";
/// It differs from the others even with no file of its own, since it leaves `.env.local` out.
pub const TEST_ENVIRONMENT: &str = "test";

/// Lowest first.
const USUAL: [&str; 6] =
    [".env", SHARED, ".env.{env}", OWN_SHARED, ".env.local", ".env.{env}.local"];
/// Tests must give the same result on every machine, and must not reach the development database.
const IN_TEST: [&str; 5] = [".env", SHARED, ".env.{env}", OWN_SHARED, ".env.{env}.local"];
/// No loader reads these two, so they are layers under every loader.
const SHARED: &str = ".env.encrypted";
const OWN_SHARED: &str = ".env.{env}.encrypted";

/// A point of view: the layers differ by folder, by environment and by the app's loader.
#[derive(Clone, Debug)]
pub struct Scope {
    pub folder: TreePath,
    pub environment: String,
    /// Whether anything named the environment, or it is only the default.
    pub is_chosen: bool,
    pub app: Option<App>,
}

impl Scope {
    pub fn loader(&self) -> Option<Loader> {
        self.app.as_ref().map(|app| app.loader)
    }

    /// Every file that is a layer to some loader if it exists.
    pub fn files(&self, config: &Config) -> Vec<TreePath> {
        self.files_named(config, &USUAL, |_| true)
    }

    /// Those of `files` that are named after this environment.
    pub fn own_files(&self, config: &Config) -> Vec<TreePath> {
        self.files_named(config, &USUAL, |pattern| pattern.contains("{env}"))
    }

    /// Those of `files` that this loader reads, lowest first. A folder's lie above its parent's.
    pub fn layers(&self, config: &Config, state: &State) -> Vec<TreePath> {
        let standard: &[&str] =
            if self.environment == TEST_ENVIRONMENT { &IN_TEST } else { &USUAL };
        let Some(app) = &self.app else { return self.files_named(config, standard, |_| true) };
        let own = app.folder.join(format!(".env.{}", self.environment));
        let has_own = self.is_chosen && own.is_some_and(|own| state.content(&own).is_some());
        let usual: &[&str] = match app.loader {
            Loader::Next => standard,
            Loader::Vite => {
                &[".env", SHARED, ".env.local", ".env.{env}", OWN_SHARED, ".env.{env}.local"]
            }
            Loader::Laravel if has_own => &[SHARED, ".env.{env}", OWN_SHARED],
            // These can be pointed at a file, which a manifest would not tell.
            _ if has_own && !app.declared => &[".env", SHARED, ".env.{env}", OWN_SHARED],
            _ => &[".env", SHARED, OWN_SHARED],
        };
        self.files_named(config, usual, |_| true)
    }

    /// Whether the app finds this layer by itself, and not only when git env starts it.
    pub fn is_within_reach(&self, config: &Config, state: &State, file: &TreePath) -> bool {
        let Some(app) = self.app.as_ref().filter(|_| config.layers.is_none()) else { return true };
        let has_env = |folder: &TreePath| {
            folder.join(".env").is_some_and(|env| state.content(&env).is_some())
        };
        // python-dotenv takes the nearest that there is.
        let nearest = app
            .folder
            .descent()
            .into_iter()
            .rfind(has_env)
            .filter(|_| app.loader == Loader::Python);
        file.folder() == *nearest.as_ref().unwrap_or(&app.folder)
    }

    fn files_named(
        &self,
        config: &Config,
        usual: &[&str],
        wanted: impl Fn(&&str) -> bool,
    ) -> Vec<TreePath> {
        let patterns = config
            .layers
            .as_ref()
            .map_or(usual.to_vec(), |own| own.iter().map(String::as_str).collect());
        let names: Vec<_> = patterns
            .into_iter()
            .filter(wanted)
            .map(|p| p.replace("{env}", &self.environment))
            .collect();
        let mut files = Vec::new();
        for folder in self.folder.descent() {
            for file in names.iter().filter_map(|name| folder.join(name)) {
                // The environment `local` names .env.local twice.
                files.retain(|lower| *lower != file);
                files.push(file);
            }
        }
        files.retain(|file| config.layers.is_some() || is_layer_name(file));
        files
    }
}

/// Whether this file is a layer of some environment, and not a template or an editor's copy.
pub fn is_layer_name(path: &TreePath) -> bool {
    #[rustfmt::skip]
    const OTHER: &[&str] = &[
        "backup", "bak", "copy", "dist", "example", "keys", "old", "orig", "sample", "save", "schema",
        "swo", "swp", "tmp", "tpl", "vault",
    ];
    let is_environment = |part: &str| crate::config::is_name(part) && !OTHER.contains(&part);
    let parts = path.name().strip_prefix(".env.").map(|rest| rest.split('.'));
    path.name() == ".env"
        || is_dotenv(path)
            && !is_template(path)
            && parts.is_some_and(|mut parts| parts.all(is_environment))
}

pub const TEMPLATE_WORDS: [&str; 4] = ["example", "sample", "template", "dist"];

/// Whether this is a file to copy from, such as `.env.example`.
pub fn is_template(path: &TreePath) -> bool {
    path.name().split('.').any(|part| TEMPLATE_WORDS.contains(&part))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn templates_and_stray_copies_are_not_layers() {
        let is_layer = |name: &&str| is_layer_name(&TreePath::new(name).unwrap());
        assert!([".env", "a/.env.local", ".env.eu-west.local"].iter().all(is_layer));
        let others =
            [".env.example", ".env.test.sample", ".envrc", ".env.bak", ".env.local~", ".env.json"];
        assert_eq!(others.iter().find(|name| is_layer(name)), None);
    }
}
