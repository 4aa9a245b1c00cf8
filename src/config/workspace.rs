//! Tells the directory of an app from the root of a workspace, which only lists other packages.

use std::path::Path;

use super::loader::{AppDirectory, is_manifest};
use crate::fs::TreePath;

/// Whether `directory` has a manifest that describes an app, and not only a workspace.
pub fn has_app_manifest(root: &Path, directory: &TreePath) -> bool {
    let files = AppDirectory::list(root, directory);
    let has_own_code = ["src", "app", "pages"].iter().any(|name| files.has(name));
    let mut manifests = files.names().filter(|name| is_manifest(name));
    manifests.any(|name| has_own_code || !is_only_workspace(&files, name))
}

pub fn has_manifest(root: &Path, directory: &TreePath) -> bool {
    AppDirectory::list(root, directory).names().any(is_manifest)
}

fn is_only_workspace(files: &AppDirectory, manifest: &str) -> bool {
    let has = |text: &str| files.text(manifest).contains(text);
    match manifest {
        "package.json" => is_only_javascript_workspace(files),
        "deno.json" => has("\"workspace\""),
        "Cargo.toml" => !has("[package]"),
        "pyproject.toml" => {
            has("[tool.uv.workspace]") || !(has("[project]") || has("[tool.poetry"))
        }
        "pom.xml" => has("<modules>"),
        "mix.exs" => has("apps_path"),
        "build.gradle" | "build.gradle.kts" => ["settings.gradle", "settings.gradle.kts"]
            .iter()
            .any(|settings| files.text(settings).contains("include")),
        _ => false,
    }
}

fn is_only_javascript_workspace(files: &AppDirectory) -> bool {
    let manifest = files.json("package.json");
    // pnpm also keeps the settings of a single package in its workspace file.
    let is_workspace = !manifest["workspaces"].is_null()
        || files.text("pnpm-workspace.yaml").contains("packages:")
        || ["lerna.json", "nx.json"].iter().any(|name| files.has(name));
    let scripts = ["dev", "start"].iter().filter_map(|name| manifest["scripts"][name].as_str());
    let runs_own_file = scripts.flat_map(str::split_whitespace).any(|word| {
        let name = word.trim_start_matches("./");
        (name.ends_with("js") || name.ends_with("ts")) && name.contains('.') && files.has(name)
    });
    is_workspace && !runs_own_file
}
