//! Finds the loaders of a JavaScript package.

use serde_json::Value as Json;

use super::directory::{AppDirectory, keys_in, read_text, scripts_in};
use crate::format::Loader;

const DEPENDENCY_TABLES: [&str; 2] = ["dependencies", "devDependencies"];

/// The loaders of the package in `files`. Those that read more files come first.
pub fn loaders(files: &AppDirectory) -> Vec<Loader> {
    let manifest = files.json("package.json");
    let packages = keys_in(&manifest, DEPENDENCY_TABLES);
    let is_dotenv_extended = packages.iter().any(|package| extends_dotenv(package));
    let runs_on_bun = packages.iter().any(|package| ["@types/bun", "bun-types"].contains(package))
        || scripts_in(&manifest).any(runs_file_with_bun);
    // Many projects only install their packages with Bun, so a lock file is weaker evidence.
    let may_run_on_bun = (files.has("bun.lock") || files.has("bun.lockb"))
        && !is_dotenv_extended
        && !scripts_in(&manifest).any(runs_node);
    let candidates = [
        (Loader::Next, packages.contains(&"next")),
        (Loader::Vite, packages.contains(&"vite")),
        (Loader::Bun, runs_on_bun),
        (Loader::Dotenv, packages.contains(&"dotenv") && !is_dotenv_extended),
        (Loader::Bun, may_run_on_bun && !runs_on_bun),
    ];
    candidates.into_iter().filter(|(_, is_used)| *is_used).map(|(loader, _)| loader).collect()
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

/// Whether Bun itself runs code in `script`, as in `bun --hot src/index.ts`. `bun run NAME` only
/// starts another script, and passes no values to it.
fn runs_file_with_bun(script: &str) -> bool {
    const EXTENSIONS: [&str; 6] = [".ts", ".tsx", ".js", ".jsx", ".mjs", ".html"];
    script.split(['&', ';', '|']).any(|command| {
        let arguments = command.split_whitespace().skip_while(|word| *word != "bun").skip(1);
        let mut arguments =
            arguments.filter(|word| *word == "--bun" || *word != "run" && !word.starts_with('-'));
        arguments.next().is_some_and(|word| {
            word == "--bun" || EXTENSIONS.iter().any(|extension| word.ends_with(extension))
        })
    })
}

fn runs_node(script: &str) -> bool {
    script.split_whitespace().any(|word| ["node", "nodemon", "ts-node", "tsx"].contains(&word))
}

/// `loader`, with the parser of the version that the app in `files` uses.
pub fn with_version(loader: Loader, files: &AppDirectory) -> Loader {
    if loader == Loader::Vite && vite_version(files).is_some_and(|major| major >= 8) {
        return Loader::Vite8;
    }
    loader
}

/// The major version of Vite that is installed, or else the lowest that the manifest allows.
fn vite_version(files: &AppDirectory) -> Option<u32> {
    let installed = files.path.ancestors().into_iter().rev().find_map(|directory| {
        let text = read_text(files.root, &directory.join("node_modules/vite/package.json")?)?;
        lowest_major(serde_json::from_str::<Json>(&text).ok()?["version"].as_str()?)
    });
    installed.or_else(|| {
        let manifest = files.json("package.json");
        DEPENDENCY_TABLES.iter().find_map(|table| lowest_major(manifest[table]["vite"].as_str()?))
    })
}

/// The lowest major version in a range such as `^7.1 || >=8`. `None` for `latest`, `<9` or a URL.
fn lowest_major(range: &str) -> Option<u32> {
    let major = |part: &str| {
        let version = part.trim_start_matches([' ', '^', '~', '>', '=', 'v']);
        version.split(['.', ' ']).next()?.parse().ok()
    };
    range.split("||").map(major).min()?
}
