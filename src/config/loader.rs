//! Finds the loader that reads a directory's dotenv files, from the settings or from manifests.

use std::collections::BTreeSet;
use std::path::Path;

use super::service::Service;
use super::settings::Config;
use crate::format::{Loader, decode};
use crate::fs::{self, TreePath};

/// A loader, and the directory in which it looks for dotenv files.
#[derive(Clone, Debug)]
pub struct App {
    pub loader: Loader,
    /// The directory that the app runs in.
    pub directory: TreePath,
    /// Whether the settings name the loader. If not, the loader was guessed from a manifest.
    pub declared: bool,
}

const PYTHON_MANIFESTS: [&str; 4] = ["pyproject.toml", "Pipfile", "setup.py", "setup.cfg"];
/// The default names of a Compose file, in the order in which Compose tries them.
pub const COMPOSE_FILES: [&str; 4] =
    ["compose.yaml", "compose.yml", "docker-compose.yaml", "docker-compose.yml"];
#[rustfmt::skip]
const OTHER_MANIFESTS: [&str; 10] = [
    "Cargo.toml", "Gemfile", "build.gradle", "build.gradle.kts", "composer.json", "deno.json", "go.mod",
    "mix.exs", "package.json", "pom.xml",
];

fn is_python_manifest(name: &str) -> bool {
    PYTHON_MANIFESTS.contains(&name) || name.starts_with("requirements") && name.ends_with(".txt")
}

fn is_manifest(name: &str) -> bool {
    is_python_manifest(name) || OTHER_MANIFESTS.contains(&name) || name.ends_with(".csproj")
}

/// Whether a file with this name shows that an app runs in its directory.
pub(super) fn marks_an_app(name: &str) -> bool {
    is_manifest(name) || COMPOSE_FILES.contains(&name) || [".env", ".env.local"].contains(&name)
}

impl Config {
    /// Finds the nearest app at or above `directory`. In the directory of `service`, the `loader`
    /// settings of other services are ignored. Returns `None` if no single loader applies.
    pub fn find_app(
        &self,
        root: &Path,
        directory: &TreePath,
        service: Option<&Service>,
    ) -> Option<App> {
        for directory in directory.ancestors().into_iter().rev() {
            let names = fs::list_directory(&directory.to_path(root)).unwrap_or_default();
            let declared = self.service_loaders(&directory, service);
            let is_root = directory.as_str().is_empty();
            if declared.is_empty() && !names.iter().any(|name| marks_an_app(name)) && !is_root {
                continue;
            }
            if declared.len() > 1 {
                return None;
            }
            // The outer `None` means no `loader` setting. The inner `None` is `loader = "none"`.
            let loader_setting = declared.first().copied().or(self.loader);
            let loader = match loader_setting {
                Some(loader) => loader?,
                None => AppDirectory { root, path: &directory, names: &names }.detect_loader()?,
            };
            return Some(App { loader, directory, declared: loader_setting.is_some() });
        }
        None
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

/// Whether an npm package reads more files than plain dotenv does, or expands references.
fn extends_dotenv(package: &str) -> bool {
    const PACKAGES: [&str; 9] = [
        "@nestjs/config",
        "@remix-run/dev",
        "@vue/cli-service",
        "astro",
        "env-cmd",
        "expo",
        "gatsby",
        "nuxt",
        "react-scripts",
    ];
    let is_plugin =
        package.contains("dotenv") && package != "dotenv" && !package.starts_with("@types/");
    is_plugin || PACKAGES.contains(&package)
}

fn mentions_python_dotenv(line: &str) -> bool {
    let without_comment = line.split('#').next().unwrap_or("");
    without_comment.to_lowercase().replace('_', "-").contains("python-dotenv")
}

/// The directory of an app, with the names of the files in it.
struct AppDirectory<'a> {
    root: &'a Path,
    path: &'a TreePath,
    names: &'a [String],
}

impl AppDirectory<'_> {
    /// Guesses the loader from the manifests. Returns `None` if they show no loader, or show both a
    /// JavaScript and a Python loader.
    fn detect_loader(&self) -> Option<Loader> {
        if self
            .dependencies("composer.json", ["require", "require-dev"])
            .contains("laravel/framework")
        {
            return Some(Loader::Laravel);
        }
        match (self.javascript_loader(), self.uses_python_dotenv()) {
            (Some(_), true) => None,
            (Some(loader), false) => Some(loader),
            (None, true) => Some(Loader::Python),
            (None, false) if self.has_only_compose() => Some(Loader::Compose),
            (None, false) => None,
        }
    }

    fn javascript_loader(&self) -> Option<Loader> {
        let packages = self.dependencies("package.json", ["dependencies", "devDependencies"]);
        let is_dotenv_extended = packages.iter().any(|package| extends_dotenv(package));
        [Loader::Next, Loader::Vite, Loader::Dotenv].into_iter().find(|loader| {
            packages.contains(loader.name()) && (*loader != Loader::Dotenv || !is_dotenv_extended)
        })
    }

    fn uses_python_dotenv(&self) -> bool {
        self.names
            .iter()
            .filter(|name| is_python_manifest(name))
            .filter_map(|name| self.read(name))
            .any(|text| text.lines().any(mentions_python_dotenv))
    }

    /// Whether there is a Compose file and no manifest. Next to a manifest, Compose often runs only
    /// the app's database.
    fn has_only_compose(&self) -> bool {
        self.names.iter().any(|name| COMPOSE_FILES.contains(&name.as_str()))
            && !self.names.iter().any(|name| is_manifest(name))
    }

    /// The package names in the given `tables` of a JSON manifest.
    fn dependencies(&self, manifest: &str, tables: [&str; 2]) -> BTreeSet<String> {
        if !self.names.iter().any(|name| name == manifest) {
            return BTreeSet::new();
        }
        let text = self.read(manifest).unwrap_or_default();
        let json: serde_json::Value = serde_json::from_str(&text).unwrap_or_default();
        tables
            .iter()
            .filter_map(|table| json.get(table)?.as_object())
            .flat_map(|table| table.keys().cloned())
            .collect()
    }

    /// Reads a manifest. A symlink that leads outside the work tree is not followed.
    fn read(&self, name: &str) -> Option<String> {
        let real_path = self.path.join(name)?.resolve_symlinks(self.root)?.to_path(self.root);
        let file = fs::read_config(&real_path).ok()?.into_file()?;
        let (text, _) = decode(file.content.expose())?;
        Some(text)
    }
}
