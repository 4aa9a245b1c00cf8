//! Describes a Rust package from `Cargo.toml` and its binaries.

use crate::detect::code::Feature;
use crate::detect::context::PackageContext;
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
    let bin_option = match listener {
        Some(matched) => {
            format!(" --bin {}", shell_word(matched.file.file_name().trim_end_matches(".rs")))
        }
        None if has_file("src/bin") && has_file("src/main.rs") => {
            package.name.iter().map(|name| format!(" --bin {}", shell_word(name))).collect()
        }
        None => String::new(),
    };
    package.start = package
        .executable
        .as_ref()
        .map(|program| program.with_value(format!("cargo run{bin_option}")));
    package.before_start = Some(format!("cargo build{bin_option}"));
}
