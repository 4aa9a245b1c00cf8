//! Describes one package. It starts with the conventions of the language, and overrides them with
//! the commands in a Makefile, a Procfile or a container definition.

use super::backends::Backend;
use super::code::Feature;
use super::containers::Container;
use super::context::PackageContext;
use super::fact::Fact;
use super::find_port::find_port;
use super::health::health_path;
use super::languages::{Ecosystem, in_virtual_environment};
use super::package::{Package, ProcfileProcess};
use super::project_kind::project_kind;
use super::start::{self, MakeTarget};
use crate::config::SETTINGS_FILE;
use crate::fs::TreePath;

/// Procfile processes that are run manually or during a deployment, and exit by themselves.
const ONE_OFF_PROCESSES: &[&str] =
    &["console", "migrate", "postdeploy", "predeploy", "rake", "seed", "setup", "shell", "test"];

/// The file that makes a directory a package: a manifest, or a script in a project that has none.
/// If a directory has several such files, the first in sort order counts.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct PackageMarker<'a> {
    pub ecosystem: Ecosystem,
    pub file: &'a TreePath,
}

/// Detects everything about the package in `context.dir`. `marker` is `None` only for the root of
/// a work tree that has no manifest.
pub fn describe_package(
    context: &PackageContext,
    marker: Option<PackageMarker>,
    containers: &[Container],
) -> Package {
    let mut package = Package { dir: context.dir.clone(), ..Package::default() };
    if let Some(marker) = marker {
        marker.ecosystem.describe(context, marker.file, &mut package);
    }
    let make_start = apply_makefile(context, &mut package);
    let web = apply_procfile(context, &mut package);

    let kind = project_kind(context, &package, web.as_ref());
    if marker.is_some() || web.is_some() {
        package.kind = kind;
    }
    let is_server = package.has_server_kind();

    let container_start = || {
        let command = start::from_containers(context, containers)?;
        Some(in_virtual_environment(context, package.package_manager.as_ref(), &command))
    };
    let declared_start = web.or_else(container_start).or(make_start);
    // The `run` or `start` command of a tool or a library exits by itself, so it is not a service.
    // The start script of an npm package that has no executable usually keeps running.
    let has_npm_start = package.start.is_some()
        && package.scripts.contains_key("npm start")
        && package.executable.is_none();
    package.start =
        if is_server || has_npm_start { declared_start.or(package.start.take()) } else { None };

    if let Some(start) = &package.start {
        let script = package.scripts.get(&start.value).map_or("", String::as_str);
        package.port = find_port(context, &start.with_value(format!("{}\n{script}", start.value)));
    }
    package.health_path =
        if is_server { health_path(context).or(package.health_path.take()) } else { None };
    package.loader = find_loader(context, marker);
    package.backends = find_backends(context, &package);
    package
}

/// Replaces the package's commands with Makefile targets of the same purpose. Returns the target
/// that starts the package, if there is one.
fn apply_makefile(context: &PackageContext, package: &mut Package) -> Option<Fact> {
    let mut target = |names: &[&str]| {
        let MakeTarget { command, recipe } = start::make_target(context, names)?;
        package.scripts.insert(command.value.clone(), recipe);
        Some(command)
    };
    package.build = target(&["build"]).or(package.build.take());
    package.test = target(&["test"]).or(package.test.take());
    package.lint = target(&["lint"]).or(package.lint.take());
    package.migrate = target(&["migrate", "db-migrate", "migrate-up"]).or(package.migrate.take());
    package.seed = target(&["seed", "db-seed"]).or(package.seed.take());
    target(&["dev", "run", "serve", "start", "server", "runserver"])
}

/// Takes the workers and the migration command from the Procfile. Returns its `web` process.
fn apply_procfile(context: &PackageContext, package: &mut Package) -> Option<Fact> {
    let mut processes = start::procfile_processes(context);
    for ProcfileProcess { command, .. } in &mut processes {
        *command = in_virtual_environment(context, package.package_manager.as_ref(), command);
    }
    let mut remove = |wanted: &str| {
        let index = processes.iter().position(|process| process.name == wanted)?;
        Some(processes.remove(index).command)
    };
    let web = remove("web");
    let release = remove("release").or_else(|| remove("migrate"));
    processes.retain(|process| !ONE_OFF_PROCESSES.contains(&process.name.as_str()));
    package.workers = processes;
    package.migrate = package.migrate.take().or(release);
    web
}

/// The name of the loader that reads the package's dotenv files.
fn find_loader(context: &PackageContext, marker: Option<PackageMarker>) -> Option<Fact> {
    let app = context.files.project.config.find_app(context.files.root(), &context.dir, None)?;
    let source = match marker {
        _ if app.declared => SETTINGS_FILE.to_owned(),
        Some(marker) => marker.file.to_string(),
        None => app.directory.to_string(),
    };
    Some(Fact::new(app.loader.name(), source))
}

/// The backends whose client library is listed in the manifest or imported in the code.
fn find_backends(context: &PackageContext, package: &Package) -> Vec<Fact<Backend>> {
    let in_manifest = package
        .libraries
        .iter()
        .filter_map(|library| Some(library.with_value(Backend::from_library(&library.value)?)));
    let imported = context.feature_matches.iter().filter_map(|matched| match matched.feature {
        Feature::Imports(backend) => Some(matched.fact(backend)),
        _ => None,
    });
    let mut backends: Vec<Fact<Backend>> = in_manifest.chain(imported).collect();
    backends.sort_by_key(|backend| backend.value);
    backends.dedup_by_key(|backend| backend.value);
    backends
}
