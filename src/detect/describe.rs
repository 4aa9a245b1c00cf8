//! Describes one package. It starts with the conventions of the language, and adds what a Makefile,
//! a Procfile or a container definition says.

use super::backends::Backend;
use super::code::Feature;
use super::command_files::{Procfile, make_targets};
use super::containers::Container;
use super::context::PackageContext;
use super::fact::Fact;
use super::find_port::{find_port, runs_frontend_tool};
use super::health::{health_file_route, health_path};
use super::languages::Ecosystem;
use super::package::Package;
use super::project_kind::project_kind;
use super::start::choose_start;
use crate::config::SETTINGS_FILE;
use crate::fs::TreePath;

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
    let mut package = Package::new(context.dir.clone());
    if let Some(marker) = marker {
        marker.ecosystem.describe(context, marker.file, &mut package);
    }
    let ecosystem = marker.map(|marker| marker.ecosystem);
    apply_makefile(context, &mut package);
    let mut procfile = Procfile::read(context, &package);
    package.migrate = package.migrate.take().or(procfile.release.take());
    if marker.is_some() || procfile.web.is_some() {
        package.kind = project_kind(context, &package, procfile.web.as_ref());
    }
    choose_start(context, ecosystem, procfile, containers, &mut package);

    if let Some(start) = &package.start {
        let script = package.script_of(&start.value);
        let (port, is_frontend) =
            (find_port(context, start, script), runs_frontend_tool(context, &start.value, script));
        package.may_read_port =
            package.has_server_kind() && !is_frontend && !start.value.contains("PORT");
        package.port = port;
        package.health_path = match package.has_server_kind() {
            true if is_frontend => health_file_route(context),
            true => health_path(context).or(package.health_path.take()),
            false => None,
        };
    } else {
        package.health_path = None;
    }
    package.loader = find_loader(context, marker);
    package.backends = find_backends(context, &package);
    package
}

/// Replaces the package's commands with Makefile targets of the same purpose.
fn apply_makefile(context: &PackageContext, package: &mut Package) {
    let target = |names: &[&str]| Some(make_targets(context, names).into_iter().next()?.command);
    package.build = target(&["build"]).or(package.build.take());
    package.test = target(&["test"]).or(package.test.take());
    package.lint = target(&["lint"]).or(package.lint.take());
    package.migrate = target(&["migrate", "db-migrate", "migrate-up"]).or(package.migrate.take());
    package.seed = target(&["seed", "db-seed"]).or(package.seed.take());
}

/// The name of the loader that reads the package's dotenv files.
fn find_loader(context: &PackageContext, marker: Option<PackageMarker>) -> Option<Fact> {
    let app = context.files.project.config.find_app(context.files.root(), &context.dir, None)?;
    let source = match marker {
        _ if app.declared => SETTINGS_FILE.to_owned(),
        // The loader can come from another manifest in the directory, or from one above it.
        Some(marker)
            if context.files.find(&context.dir, &["package.json"]).is_none()
                || marker.ecosystem == Ecosystem::JavaScript =>
        {
            marker.file.to_string()
        }
        _ => format!("the manifests in {}", app.directory),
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
