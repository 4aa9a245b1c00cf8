//! Finds the packages of a work tree, and assigns each source file to its package.

use std::collections::{BTreeMap, BTreeSet};

use super::code::{CodeAnalysis, Feature};
use super::containers::Container;
use super::context::PackageContext;
use super::describe::{PackageMarker, describe_package};
use super::doubt::Doubt;
use super::files::{ProjectFiles, is_test_or_tooling};
use super::languages::Ecosystem;
use super::package::Package;
use super::package::ProjectKind::Frontend;
use super::workspace::choose_root_or_members;
use crate::fs::TreePath;

/// Returns the packages in the order of their directories, so the root comes first.
pub fn find_packages(
    files: &ProjectFiles,
    code: &CodeAnalysis,
    containers: &[Container],
) -> Vec<Package> {
    let markers = find_markers(files, code);
    let empty_context = |dir: &TreePath| PackageContext {
        files,
        dir: dir.clone(),
        reads: Vec::new(),
        feature_matches: Vec::new(),
    };
    let mut contexts: BTreeMap<_, _> = markers
        .keys()
        .chain([&TreePath::default()])
        .map(|dir| (dir.clone(), empty_context(dir)))
        .collect();
    // A file belongs to the nearest package in its own language. So a script for the browser says
    // nothing about a Rails app, and a Go file beside a frontend's manifest belongs to the module.
    let package_dir_of = |file: &TreePath| {
        let is_owner = |dir: &TreePath| match markers.get(dir) {
            Some(marker) => marker.ecosystem.has_source_file(file),
            None => dir.as_str().is_empty(),
        };
        file.parent().ancestors().into_iter().rfind(is_owner).filter(|_| !is_test_or_tooling(file))
    };
    for read in &code.reads {
        if let Some(context) = package_dir_of(&read.file).and_then(|dir| contexts.get_mut(&dir)) {
            context.reads.push(read);
        }
    }
    for matched in &code.feature_matches {
        if let Some(context) = package_dir_of(&matched.file).and_then(|dir| contexts.get_mut(&dir))
        {
            context.feature_matches.push(matched);
        }
    }
    let described = contexts
        .values()
        .map(|context| describe_package(context, markers.get(&context.dir).copied(), containers));
    let mut packages: Vec<_> =
        described.filter(|package| package.language.is_some() || package.start.is_some()).collect();
    if let [root, others @ ..] = &mut packages[..]
        && root.dir.as_str().is_empty()
    {
        choose_root_or_members(&contexts[&root.dir], root, others);
    }
    let is_frontend = |it: &&Package| it.kind.as_ref().is_some_and(|it| it.value == Frontend);
    let frontends = packages.iter().filter(is_frontend).filter(|it| it.sure_start().is_some());
    let frontends: BTreeSet<_> = frontends.map(|package| package.dir.clone()).collect();
    for package in &mut packages {
        // The first ancestor is the root, which often has a frontend and a server below it.
        let mut above = package.dir.parent().ancestors().into_iter().skip(1);
        if above.any(|dir| frontends.contains(&dir)) {
            package.doubt = package.doubt.or(Some(Doubt::InsideAnotherApp));
        }
    }
    packages
}

/// Finds the directories that are packages, each with the file that marks it as a package.
fn find_markers<'a>(
    files: &'a ProjectFiles,
    code: &'a CodeAnalysis,
) -> BTreeMap<TreePath, PackageMarker<'a>> {
    let mut markers = BTreeMap::new();
    for file in &files.paths {
        let Some(ecosystem) = Ecosystem::from_manifest_name(file.file_name()) else { continue };
        if is_test_or_tooling(file)
            || is_ordinary_module(files, file)
            || lists_only_tools(files, code, ecosystem, file)
        {
            continue;
        }
        let marker = PackageMarker { ecosystem, file };
        let preferred = markers.entry(file.parent()).or_insert(marker);
        *preferred = marker.min(*preferred);
    }
    if markers.is_empty() {
        // A project of one or two scripts may have no manifest.
        let mut programs = code.feature_matches.iter().filter(|matched| {
            matched.feature.is_server() || matched.feature == Feature::EntryPoint
        });
        let script = programs.find_map(|matched| {
            Some(PackageMarker {
                ecosystem: Ecosystem::from_source_file(&matched.file)?,
                file: &matched.file,
            })
        });
        if let Some(marker) = script {
            markers.insert(TreePath::default(), marker);
        }
    }
    markers
}

/// Whether `file` is a `setup.py` that is part of an app's code, such as a view.
fn is_ordinary_module(files: &ProjectFiles, file: &TreePath) -> bool {
    let is_manifest = |text: String| text.contains("setuptools") || text.contains("distutils");
    file.file_name() == "setup.py" && !files.text(file).is_some_and(is_manifest)
}

/// Whether a manifest beside a `package.json` only lists tools, or only runs the JavaScript build.
fn lists_only_tools(
    files: &ProjectFiles,
    code: &CodeAnalysis,
    ecosystem: Ecosystem,
    manifest: &TreePath,
) -> bool {
    let dir = manifest.parent();
    // Every file that is not Python counts as JavaScript here.
    let has_server_in = |language| {
        code.feature_matches.iter().any(|matched| {
            matched.feature.is_server()
                && dir.contains(&matched.file)
                && matched.file.file_name().ends_with(".py") == (language == Ecosystem::Python)
        })
    };
    let has_own_code = || files.below(&dir).any(|file| ecosystem.has_source_file(file));
    let is_python_without_server = || {
        ecosystem == Ecosystem::Python
            && files.find(&dir, &["manage.py"]).is_none()
            && !has_server_in(Ecosystem::Python)
            && has_server_in(Ecosystem::JavaScript)
    };
    ecosystem != Ecosystem::JavaScript
        && files.find(&dir, &["package.json"]).is_some()
        && (!has_own_code() || is_python_without_server())
}
