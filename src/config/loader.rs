//! Finds the loader that reads a directory's dotenv files, from the settings or from manifests.

mod directory;
mod docker;
mod javascript;
mod manifests;

use std::collections::BTreeSet;
use std::path::Path;

pub(super) use directory::AppDirectory;
use directory::is_python_manifest;
pub use directory::read_text;

use super::service::Service;
use super::service_compose::COMPOSE_FILES;
use super::settings::Config;
use crate::format::Loader;
use crate::fs::TreePath;

/// A loader, and the directory in which it looks for dotenv files.
#[derive(Clone, Debug)]
pub struct App {
    /// The loader that decides the layers, and how they are read.
    pub loader: Loader,
    /// Further loaders that read files in the same directory. A written value must suit them too.
    pub other_loaders: Vec<Loader>,
    /// The directory that the app runs in.
    pub directory: TreePath,
    /// Whether the settings name the loader. If not, the loader was guessed from a manifest.
    pub declared: bool,
}

#[rustfmt::skip]
const OTHER_MANIFESTS: [&str; 10] = [
    "Cargo.toml", "Gemfile", "build.gradle", "build.gradle.kts", "composer.json", "deno.json", "go.mod",
    "mix.exs", "package.json", "pom.xml",
];

pub fn is_manifest(name: &str) -> bool {
    is_python_manifest(name) || OTHER_MANIFESTS.contains(&name) || name.ends_with(".csproj")
}

/// Whether a file with this name shows that an app runs in its directory.
pub(super) fn marks_an_app(name: &str) -> bool {
    is_manifest(name) || COMPOSE_FILES.contains(&name) || [".env", ".env.local"].contains(&name)
}

impl Config {
    /// Finds the nearest app at or above `directory`. In the directory of `service`, the `loader`
    /// settings of other services are ignored. Returns `None` if no loader is known.
    pub fn find_app(
        &self,
        root: &Path,
        directory: &TreePath,
        service: Option<&Service>,
    ) -> Option<App> {
        for directory in directory.ancestors().into_iter().rev() {
            let files = AppDirectory::list(root, &directory);
            let declared = self.service_loaders(&directory, service);
            let is_root = directory.as_str().is_empty();
            if declared.is_empty() && !files.names().any(marks_an_app) && !is_root {
                continue;
            }
            if declared.len() > 1 {
                return None;
            }
            // The outer `None` means no `loader` setting. The inner `None` is `loader = "none"`.
            let loader_setting = declared.first().copied().or(self.loader);
            let loaders = match loader_setting {
                Some(loader) => vec![loader?],
                None => self.detect_loaders(&files),
            };
            let mut loaders =
                loaders.into_iter().map(|loader| javascript::with_version(loader, &files));
            let (loader, other_loaders) = (loaders.next()?, loaders.collect());
            return Some(App {
                loader,
                other_loaders,
                directory,
                declared: loader_setting.is_some(),
            });
        }
        None
    }

    /// Whether the project passes `file` to Docker, which reads it without any quoting rules.
    pub fn passes_to_docker(&self, root: &Path, file: &TreePath) -> bool {
        let is_passed_by =
            |service: &Service| docker::is_in_commands(&service.command, &service.dir, file);
        let is_passed_in =
            |directory: &TreePath| docker::is_passed_in(&AppDirectory::list(root, directory), file);
        self.services.values().any(is_passed_by)
            || file.parent().ancestors().iter().any(is_passed_in)
    }

    /// The loaders that the files in a directory show. The main loader comes first.
    fn detect_loaders(&self, files: &AppDirectory) -> Vec<Loader> {
        let mut loaders = manifests::loaders(files);
        // Next to a manifest, Docker and Compose are often only one of the ways to run the app, or run
        // only its database.
        let has_manifest = files.names().any(is_manifest);
        let is_passed = |file: TreePath| self.passes_to_docker(files.root, &file);
        if (!has_manifest || !loaders.is_empty()) && files.path.join(".env").is_some_and(is_passed)
        {
            loaders.push(Loader::Docker);
        }
        if !has_manifest && files.names().any(|name| COMPOSE_FILES.contains(&name)) {
            loaders.push(Loader::Compose);
        }
        loaders
    }

    /// The `loader` settings of the services in `directory`. If `selected` is one of these
    /// services, only its setting counts.
    fn service_loaders(
        &self,
        directory: &TreePath,
        selected: Option<&Service>,
    ) -> BTreeSet<Option<Loader>> {
        match selected {
            Some(service) if service.dir == *directory => service.loader.into_iter().collect(),
            _ => self
                .services
                .values()
                .filter(|service| service.dir == *directory)
                .filter_map(|service| service.loader)
                .collect(),
        }
    }
}
