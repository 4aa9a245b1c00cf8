//! Describes a Rust package from `Cargo.toml` and its binaries.

use crate::detect::code::Feature;
use crate::detect::context::PackageContext;
use crate::detect::doubt::Doubt;
use crate::detect::fact::Fact;
use crate::detect::manifest::Manifest;
use crate::detect::package::Package;
use crate::fs::TreePath;
use crate::shell::shell_word;

/// Fills in `package` from `Cargo.toml` and the other files of the package.
pub fn describe(context: &PackageContext, path: &TreePath, package: &mut Package) {
    let manifest = Manifest::read(context.files, &context.dir, "Cargo.toml");
    let standard = |command: &str| Some(Fact::new(command, path));
    package.name = manifest.text(&["package", "name"]).map(|name| name.value);
    package.description = manifest.text(&["package", "description"]).map(|text| text.value);
    package.language_version = manifest
        .text(&["package", "rust-version"])
        .or(context.pinned_version(&["rust-toolchain.toml", "rust-toolchain"]));
    package.has_members = manifest.locate(&["workspace"]).is_some() && package.name.is_none();
    package.libraries = manifest.names(&["dependencies"]);
    // The features of these crates name the database, so they are treated as libraries.
    for name in ["sqlx", "diesel"] {
        let steps = ["dependencies", name, "features"];
        let features = manifest.json(&steps);
        let features =
            features.as_array().into_iter().flatten().filter_map(|feature| feature.as_str());
        package
            .libraries
            .extend(features.map(|feature| Fact::new(feature, manifest.source(&steps))));
    }
    package.package_manager = standard("cargo");
    package.build = standard("cargo build");
    package.test = standard("cargo test");
    package.lint = standard("cargo clippy");
    package.migrate = context.if_file_exists(&["diesel.toml"], "diesel migration run").or(package
        .library("sqlx")
        .and(context.if_file_exists(&["migrations"], "sqlx migrate run")));

    let main = context
        .files
        .find(&context.dir, &["src/main.rs", "src/bin"])
        .map(|file| Fact::new((), file));
    package.executable = main.or(manifest.locate(&["bin"]));
    let listener = context.feature_matches.iter().find(|matched| {
        matches!(matched.feature, Feature::Listens(_)) && matched.file.parent().file_name() == "bin"
    });
    let has_file = |name| context.files.find(&context.dir, &[name]).is_some();
    // With several binaries, cargo must be told which one to run.
    let has_default = manifest.locate(&["package", "default-run"]).is_some();
    let binary = match listener {
        Some(matched) => Some(matched.file.file_name().trim_end_matches(".rs")),
        None if has_file("src/bin") && has_file("src/main.rs") && !has_default => {
            package.name.as_deref()
        }
        None => None,
    };
    let mut options = String::from_iter(binary.map(|name| format!(" --bin {}", shell_word(name))));
    if binary.is_none() && !has_default && binary_count(context) > 1 {
        package.doubt = Some(Doubt::SeveralPrograms);
    }
    if needs_database_feature(&manifest) {
        package.doubt = Some(Doubt::NeedsFeature);
    }
    if let (Some(root), Some(name)) = (workspace_root(context), &package.name) {
        options = format!(" -p {}{options}", shell_word(name));
        package.start_dir = Some(root);
    }
    package.start = package
        .executable
        .as_ref()
        .map(|program| program.with_value(format!("cargo run{options}")));
    package.before_start = Some(format!("cargo build{options}"));
}

/// Whether features choose the database, and the default features choose none.
fn needs_database_feature(manifest: &Manifest) -> bool {
    let names_database =
        |text: &&str| ["sqlite", "mysql", "postgres"].iter().any(|it| text.contains(it));
    let features = manifest.json(&["features"]);
    let names = features.as_object().into_iter().flat_map(|table| table.keys());
    names.map(String::as_str).filter(names_database).count() > 1
        && !names_database(&features["default"].to_string().as_str())
}

/// The number of programs in `src/bin`.
fn binary_count(context: &PackageContext) -> usize {
    let Some(dir) = context.dir.join("src/bin") else { return 0 };
    let is_binary = |file: &&TreePath| {
        file.parent() == dir || (file.file_name() == "main.rs" && file.parent().parent() == dir)
    };
    context.files.below(&dir).filter(is_binary).count()
}

/// The root of the workspace, if the package is a member that is run from there. That is usual, and
/// its program looks for files there, unless the member has env files of its own.
fn workspace_root(context: &PackageContext) -> Option<TreePath> {
    let is_env_file = |file: &TreePath| file.file_name().starts_with(".env");
    if context.files.below(&context.dir).any(is_env_file) {
        return None;
    }
    let is_workspace = |dir: &TreePath| {
        Manifest::read(context.files, dir, "Cargo.toml").locate(&["workspace"]).is_some()
    };
    context.dir.ancestors().into_iter().rfind(is_workspace).filter(|dir| *dir != context.dir)
}
