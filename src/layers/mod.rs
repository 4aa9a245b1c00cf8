//! Which files make up an environment, and what each variable comes to. Does no I/O.

mod resolve;

pub use resolve::{Definition, Resolved, Source};

use crate::config::Config;
use crate::format::is_dotenv;
use crate::fs::TreePath;

pub const DEFAULT_ENVIRONMENT: &str = "development";

/// Lowest first.
const USUAL: [&str; 4] = [".env", ".env.{env}", ".env.local", ".env.{env}.local"];

/// A point of view: the layers differ by folder and by environment.
#[derive(Clone, Debug)]
pub struct Scope {
    pub folder: TreePath,
    pub environment: String,
}

impl Scope {
    /// Every file that is a layer if it exists, lowest first. A folder's lie above its parent's.
    pub fn files(&self, config: &Config) -> Vec<TreePath> {
        self.files_named(config, |_| true)
    }

    /// The layers that are named after this environment.
    pub fn own_files(&self, config: &Config) -> Vec<TreePath> {
        self.files_named(config, |pattern| pattern.contains("{env}"))
    }

    fn files_named(&self, config: &Config, wanted: impl Fn(&&str) -> bool) -> Vec<TreePath> {
        let patterns = config
            .layers
            .as_ref()
            .map_or(USUAL.to_vec(), |own| own.iter().map(String::as_str).collect());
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

/// Whether this is a file to copy from, such as `.env.example`.
pub fn is_template(path: &TreePath) -> bool {
    path.name().split('.').any(|part| ["example", "sample", "template", "dist"].contains(&part))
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
