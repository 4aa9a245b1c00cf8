//! Rust.

use crate::detect::code::Sign;
use crate::detect::manifest::Manifest;
use crate::detect::package::Site;
use crate::detect::{Fact, Package};
use crate::fs::TreePath;
use crate::shell::shell_word;

pub fn describe(site: &Site, path: &TreePath, package: &mut Package) {
    let (manifest, usual) =
        (Manifest::read(site.tree, &site.dir, "Cargo.toml"), |command: &str| {
            Some(Fact::new(command, path))
        });
    package.name = manifest.text(&["package", "name"]).map(|name| name.value);
    package.description = manifest.text(&["package", "description"]).map(|text| text.value);
    package.version = manifest
        .text(&["package", "rust-version"])
        .or(site.pinned_version(&["rust-toolchain.toml", "rust-toolchain"]));
    package.has_members = manifest.has(&["workspace"]).is_some() && package.name.is_none();
    package.libraries = manifest.names(&["dependencies"]);
    for name in ["sqlx", "diesel"] {
        let steps = ["dependencies", name, "features"];
        let features = manifest.json(&steps);
        let features =
            features.as_array().into_iter().flatten().filter_map(|feature| feature.as_str());
        package
            .libraries
            .extend(features.map(|feature| Fact::new(feature, manifest.source(&steps))));
    }
    (package.manager, package.build) = (usual("cargo"), usual("cargo build"));
    (package.test, package.lint) = (usual("cargo test"), usual("cargo clippy"));
    package.migrate = site
        .given(&["diesel.toml"], "diesel migration run")
        .or(package.library("sqlx").and(site.given(&["migrations"], "sqlx migrate run")));

    let main =
        site.tree.find(&site.dir, &["src/main.rs", "src/bin"]).map(|file| Fact::new((), file));
    package.program = main.or(manifest.has(&["bin"]));
    let listener = site
        .sightings
        .iter()
        .find(|seen| matches!(seen.sign, Sign::Listens(_)) && seen.file.folder().name() == "bin");
    let choice = match listener {
        Some(seen) => format!(" --bin {}", shell_word(seen.file.name().trim_end_matches(".rs"))),
        None if site.given(&["src/bin"], "").and(site.given(&["src/main.rs"], "")).is_some() => {
            package.name.iter().map(|name| format!(" --bin {}", shell_word(name))).collect()
        }
        None => String::new(),
    };
    package.start =
        package.program.as_ref().map(|program| program.with(format!("cargo run{choice}")));
    package.prepare = Some(format!("cargo build{choice}"));
}
