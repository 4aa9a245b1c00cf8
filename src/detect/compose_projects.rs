//! Finds the Compose projects that can be meant for development, and the files of each.

use std::cell::LazyCell;
use std::collections::BTreeSet;

use super::compose_names::is_for_development;
use super::containers::Container;
use super::files::ProjectFiles;
use super::pattern::Pattern;
use crate::compose::{Budget, Compose, Definition, Model, Sources, read_from_disk};
use crate::config::{COMPOSE_FILES, ComposeOptions};
use crate::diagnostic::SetupNote;
use crate::fs::TreePath;
use crate::project::DirectoryKind::{Deployment, Documentation, Supporting};
use crate::value::Variables;

/// Who merges the files of a Compose project.
#[derive(Clone, Copy, PartialEq)]
pub enum ComposeSource {
    /// git env does, and no program is run.
    Files,
    /// `docker compose config` does, if it is installed.
    Compose,
}

/// Whether `path` is named like `compose.dev.yaml`. Compose uses such a file only with `-f`.
fn is_development_file(path: &TreePath) -> bool {
    static NAME: Pattern = Pattern::new(r"\A(?:docker-)?compose[.-](\w+)\.ya?ml\z");
    NAME.capture(path.file_name()).is_some_and(is_for_development)
}

/// The services that `docker compose up` starts in each directory with a Compose file. Directories
/// for tests, examples, documentation and deployment are left out.
pub fn containers(files: &ProjectFiles, source: ComposeSource) -> Vec<Container> {
    let (project, root) = (files.project, files.root());
    let is_compose =
        |path: &&TreePath| COMPOSE_FILES.contains(&path.file_name()) || is_development_file(path);
    let mut directories: BTreeSet<_> =
        files.paths.iter().filter(is_compose).map(TreePath::parent).collect();
    directories.retain(|dir| {
        let is_deployment = Deployment.contains(dir) && !is_for_development(dir.as_str());
        !is_deployment && !Supporting.contains(dir) && !Documentation.contains(dir)
    });
    // COMPOSE_FILE can name a file of any name.
    directories.insert(TreePath::default());

    // The shell's COMPOSE_FILE and COMPOSE_PROFILES are meant for the root.
    let mut below_root = project.inherited.clone();
    below_root.retain(|name, _| !name.starts_with("COMPOSE_"));
    let budget = Budget::default();
    let mut projects = Vec::new();
    for dir in directories {
        let variables: &Variables =
            if dir.as_str().is_empty() { &project.inherited } else { &below_root };
        let read = &|path: &_| read_from_disk(root, path);
        let sources = Sources { root, read, variables, budget: &budget };
        let (options, model) = load_for_development(files, sources, &dir);
        projects.push((dir, options, variables, model));
    }

    let compose = LazyCell::new(|| Compose::find(&project.inherited, false));
    let mut containers = Vec::new();
    while !projects.is_empty() {
        let (dir, options, variables, mut model) = projects.remove(0);
        for problem in &model.problems {
            project.notes.note(SetupNote::ComposeIncomplete { problem: problem.clone() });
        }
        let Some(main) = model.files.first() else { continue };
        // A file that is part of another project is not a project of its own.
        if projects.iter().any(|(.., other)| other.included.contains(main)) {
            continue;
        }
        let is_part = |file: &TreePath| model.included.contains(file) || model.files.contains(file);
        projects.retain(|(.., other)| !other.files.first().is_some_and(is_part));
        // Compose would follow a path out of the work tree, and download what a URL names.
        if source == ComposeSource::Compose
            && model.problems.is_empty()
            && let Some(compose) = *compose
        {
            let raw = ["--no-interpolate".to_owned()];
            match compose.config(&options.arguments(), &raw, &dir.to_path(root), variables) {
                Ok(config) => model.adopt(&config, root),
                Err(_) => project.notes.note(SetupNote::ComposeFailed { file: main.to_string() }),
            }
        }
        containers.extend(Container::all_in(&model, root, &dir, &options));
    }
    containers
}

/// The Compose project in `dir`. A file for development is preferred to the main file, unless an
/// override or COMPOSE_FILE already adapts the main file.
fn load_for_development(
    files: &ProjectFiles,
    sources: Sources,
    dir: &TreePath,
) -> (ComposeOptions, Model) {
    let load = |paths: &[&TreePath]| {
        let files = paths.iter().map(|path| path.file_name().to_owned()).collect();
        let options = ComposeOptions { files, ..ComposeOptions::default() };
        let model = Model::load(sources, dir, &options);
        (options, model)
    };
    let (options, model) = load(&[]);
    let main = files.find(dir, &COMPOSE_FILES);
    let is_adapted = match &main {
        Some(main) => model.files != [main.clone()],
        None => !model.files.is_empty() && dir.contains(&model.directory),
    };
    let development = files.below(dir).find(|it| it.parent() == *dir && is_development_file(it));
    let Some(development) = development.filter(|_| !is_adapted) else { return (options, model) };
    let alone = load(&[development]);
    match main {
        Some(main) if !is_complete(&alone.1) => load(&[&main, development]),
        _ => alone,
    }
}

/// Whether `model` works by itself. If not, its file is meant to be merged into the main file.
fn is_complete(model: &Model) -> bool {
    let has = |service: &Definition, key| !service.get(key).is_null();
    model.services.values().any(|service| has(service, "image"))
        && model.services.values().all(|service| {
            (has(service, "image") || has(service, "build"))
                && service.dependencies().iter().all(|name| model.services.contains_key(name))
        })
}
