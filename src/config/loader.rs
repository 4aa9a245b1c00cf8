//! Which loader reads a folder's dotenv files: by the settings, or else by the folder's manifest.

use std::collections::BTreeSet;
use std::path::Path;

use super::{Config, Service};
use crate::format::{Loader, decode};
use crate::fs::{self, TreePath};

/// A loader, and the folder that it runs in.
#[derive(Clone, Debug)]
pub struct App {
    pub loader: Loader,
    pub folder: TreePath,
    /// The settings name the loader. Otherwise it is a guess from a manifest.
    pub declared: bool,
}

const PYTHON: [&str; 4] = ["pyproject.toml", "Pipfile", "setup.py", "setup.cfg"];
/// As Compose itself prefers them.
pub const COMPOSE: [&str; 4] =
    ["compose.yaml", "compose.yml", "docker-compose.yaml", "docker-compose.yml"];
#[rustfmt::skip]
const OTHER_MANIFESTS: [&str; 10] = [
    "Cargo.toml", "Gemfile", "build.gradle", "build.gradle.kts", "composer.json", "deno.json", "go.mod",
    "mix.exs", "package.json", "pom.xml",
];

fn is_python(name: &str) -> bool {
    PYTHON.contains(&name) || name.starts_with("requirements") && name.ends_with(".txt")
}

fn is_manifest(name: &str) -> bool {
    is_python(name) || OTHER_MANIFESTS.contains(&name) || name.ends_with(".csproj")
}

impl Config {
    /// The app that `folder` lies in, or if one is given, that `service`.
    pub fn app(&self, root: &Path, folder: &TreePath, service: Option<&Service>) -> Option<App> {
        for folder in folder.descent().into_iter().rev() {
            let names = fs::list(&folder.under(root)).unwrap_or_default();
            let mut services: Vec<_> = self.services.values().filter(|s| s.dir == folder).collect();
            services =
                service.filter(|service| service.dir == folder).map_or(services, |one| vec![one]);
            let marks_an_app = |name: &String| {
                is_manifest(name)
                    || COMPOSE.contains(&&**name)
                    || [".env", ".env.local"].contains(&&**name)
            };
            let declared: BTreeSet<_> =
                services.iter().filter_map(|service| service.loader).collect();
            if declared.is_empty() && !names.iter().any(marks_an_app) && !folder.as_str().is_empty()
            {
                continue;
            }
            let app = |loader, declared| App { loader, folder: folder.clone(), declared };
            return match declared.first().copied().or(self.loader) {
                _ if declared.len() > 1 => None,
                Some(choice) => choice.map(|loader| app(loader, true)),
                None => detect(root, &folder, &names).map(|loader| app(loader, false)),
            };
        }
        None
    }
}

fn detect(root: &Path, folder: &TreePath, names: &[String]) -> Option<Loader> {
    let read = |name: &String| {
        // A manifest that leads outside the work tree is not this project's.
        let real = folder.join(name)?.resolved(root)?.under(root);
        Some(decode(fs::read_config(&real).ok()?.into_file()?.content.expose())?.0)
    };
    let dependencies = |manifest: &str, lists: [&str; 2]| -> BTreeSet<String> {
        let text = names.iter().find(|name| *name == manifest).and_then(read).unwrap_or_default();
        let json: serde_json::Value = serde_json::from_str(&text).unwrap_or_default();
        lists
            .iter()
            .filter_map(|list| json.get(list)?.as_object())
            .flat_map(|list| list.keys().cloned())
            .collect()
    };
    if dependencies("composer.json", ["require", "require-dev"]).contains("laravel/framework") {
        return Some(Loader::Laravel);
    }
    let packages = dependencies("package.json", ["dependencies", "devDependencies"]);
    // These read more files than dotenv does, or expand references.
    let changes_dotenv = |name: &String| {
        name.contains("dotenv") && name != "dotenv" && !name.starts_with("@types/")
            || [
                "@nestjs/config",
                "@remix-run/dev",
                "@vue/cli-service",
                "astro",
                "env-cmd",
                "expo",
                "gatsby",
                "nuxt",
                "react-scripts",
            ]
            .contains(&&**name)
    };
    let javascript = [Loader::Next, Loader::Vite, Loader::Dotenv].into_iter().find(|loader| {
        packages.contains(loader.name())
            && (*loader != Loader::Dotenv || !packages.iter().any(changes_dotenv))
    });
    let names_it = |line: &str| {
        line.split('#')
            .next()
            .unwrap_or("")
            .to_lowercase()
            .replace('_', "-")
            .contains("python-dotenv")
    };
    let python = names
        .iter()
        .filter(|name| is_python(name))
        .filter_map(read)
        .any(|text| text.lines().any(names_it));
    // Beside an app's own manifest, Compose often runs only its database.
    let compose = names.iter().any(|name| COMPOSE.contains(&&**name))
        && !names.iter().any(|name| is_manifest(name));
    match (javascript, python) {
        (Some(_), true) => None,
        (None, true) => Some(Loader::Python),
        _ => javascript.or(compose.then_some(Loader::Compose)),
    }
}
