//! Recognises the paths at which projects keep config that they tell git to ignore, such as
//! `application-local.properties` or `config/database.yml`.
//!
//! The path alone proves nothing. A caller must also know that git ignores the file.

use super::names::{TEMPLATE_WORDS, has_dotenv_name};
use super::syntax::Syntax;
use super::{FileFormat, is_dotenv, with_words};
use crate::fs::TreePath;

/// Words that mark a file as one user's own.
const LOCAL_WORDS: &[&str] = &["credentials", "local", "override", "secret", "secrets"];

/// Words that mark a file or a directory as config.
const CONFIG_WORDS: &[&str] =
    &["appsettings", "conf", "config", "configs", "configuration", "settings"];

/// Most ignored JSON files are reports and manifests, so a JSON file needs one of these words in its
/// name, or one of the words above. Files of the other formats are nearly always written by hand.
#[rustfmt::skip]
const TOPIC_WORDS: &[&str] = &[
    "account", "adminsdk", "application", "auth", "credential", "creds", "database", "db", "dev",
    "development", "env", "environment", "google", "homestead", "key", "keyfile", "keys", "mcp",
    "overrides", "parameters", "private", "prod", "production", "staging", "tfvars", "token",
    "tokens", "user",
];

const COPY_WORDS: &[&str] = &["bak", "copy", "old", "orig"];

/// Words in the names of files that programs write.
#[rustfmt::skip]
const GENERATED_WORDS: &[&str] = &[
    "backup", "build", "cache", "coverage", "dump", "export", "gen", "generated", "history", "lock",
    "log", "logs", "openapi", "output", "rendered", "report", "reports", "result", "results",
    "schema", "state", "stats", "swagger", "temp", "timing", "tmp", "version",
];

/// The starts of the names of other tools' own files. `.git` covers the settings of git env.
#[rustfmt::skip]
const TOOL_FILES: &[&str] = &[
    ".git", ".installed.cfg", ".lefthook", ".mr.developer.cfg", ".pre-commit",
    "build-info.properties", "desktop.ini", "git.properties", "lefthook", "pyvenv.cfg",
    "release.properties", "version.properties",
];

/// Directories that only package managers fill.
const INSTALLED_DIRECTORIES: &[&str] =
    &["bower_components", "jspm_packages", "node_modules", "site-packages"];

/// Directories that usually hold other people's code.
const DEPENDENCY_DIRECTORIES: &[&str] = &["pods", "vendor", "venv"];

/// Directories that builds and tests write to. A build copies config files into some of them.
#[rustfmt::skip]
const OUTPUT_DIRECTORIES: &[&str] = &[
    "__pycache__", "_build", "artifacts", "bin", "build", "cache", "caches", "classes", "coverage",
    "dist", "generated", "log", "logs", "obj", "out", "output", "publish", "reports", "target",
    "temp", "tmp",
];

/// Directories of content, in which a file of any format needs a config word.
#[rustfmt::skip]
const CONTENT_DIRECTORIES: &[&str] = &[
    "assets", "cassettes", "data", "docs", "fixtures", "i18n", "lang", "locale", "locales",
    "public", "static", "storage", "testdata", "translations", "uploads",
];

/// Other hidden directories hold the state of editors and tools.
const HIDDEN_CONFIG_DIRECTORIES: &[&str] =
    &[".cargo", ".config", ".devcontainer", ".dlt", ".docker", ".envs", ".secrets", ".streamlit"];

/// A quick first test for `is_local_config`, which a search can afford for every file name.
pub fn may_be_local_config(name: &str) -> bool {
    let extension = name.rsplit('.').next().unwrap_or_default();
    Syntax::from_extension(extension).is_some()
        || matches!(extension, "properties" | "ini" | "cfg" | "local")
        || name.split('.').any(|part| matches!(part, "env" | "flaskenv" | "vars"))
}

/// Whether `file` is a config file if git ignores it, and if git tracks files in its
/// `generated_directory`. This is false for a layer.
pub fn is_local_config(file: &TreePath) -> bool {
    let name = file.file_name();
    if !may_be_local_config(name) {
        return false;
    }
    let format = FileFormat::of(file);
    let is_other_dotenv = is_dotenv(file) && !name.starts_with(".env") && has_dotenv_name(file);
    if !format.is_standalone_config() && !is_other_dotenv {
        return false;
    }
    let parent = file.parent().as_str().to_ascii_lowercase();
    if is_generated_name(file) || is_in_tool_directory(&parent) {
        return false;
    }
    let needs_word = format.syntax == Some(Syntax::Json)
        || parent.split('/').any(|directory| CONTENT_DIRECTORIES.contains(&directory));
    let directory = parent.rsplit('/').next().unwrap_or_default();
    !needs_word
        || has_config_word(name)
        || has_word(name, TOPIC_WORDS)
        || [CONFIG_WORDS, LOCAL_WORDS].iter().any(|words| words.contains(&directory))
}

/// Whether the name of a file or a directory says that it holds config.
pub fn has_config_word(name: &str) -> bool {
    has_word(name, CONFIG_WORDS) || has_word(name, LOCAL_WORDS)
}

/// Whether the name of `file` says that it is not meant to be shared.
pub fn has_local_name(file: &TreePath) -> bool {
    has_word(file.file_name(), LOCAL_WORDS)
}

/// The innermost directory above `file` that is named like build output or dependencies. It may
/// still be a package of the project, as `services/cache` is.
pub fn generated_directory(file: &TreePath) -> Option<TreePath> {
    let mut is_above_source = false;
    file.parent().ancestors().into_iter().rev().find(|directory| {
        let name = directory.file_name().to_ascii_lowercase();
        is_above_source |= name == "src";
        DEPENDENCY_DIRECTORIES.contains(&name.as_str())
            || INSTALLED_DIRECTORIES.contains(&name.as_str())
            || !is_above_source && OUTPUT_DIRECTORIES.contains(&name.as_str())
    })
}

fn is_in_tool_directory(parent: &str) -> bool {
    parent.split('/').any(|name| {
        INSTALLED_DIRECTORIES.contains(&name)
            || name.starts_with('.') && !HIDDEN_CONFIG_DIRECTORIES.contains(&name)
    })
}

fn is_generated_name(file: &TreePath) -> bool {
    let name = file.file_name();
    let lower_case = name.to_ascii_lowercase();
    // Spring and .NET put the name of a profile here, and `cache` or `export` can be one.
    let has_profile =
        lower_case.starts_with("application-") || lower_case.starts_with("appsettings.");
    // Programs do not write their reports in these formats.
    let is_flat = matches!(FileFormat::of(file).syntax, Some(Syntax::Properties | Syntax::Ini));
    let is_clearly_config = has_profile || is_flat || has_local_name(file);
    TOOL_FILES.iter().any(|start| lower_case.starts_with(start))
        || has_word(name, &TEMPLATE_WORDS)
        || has_word(name, COPY_WORDS)
        || !is_clearly_config && has_word(name, GENERATED_WORDS)
}

/// Whether a word of `name`, such as `Account` in `serviceAccountKey.json`, is among `wanted`.
fn has_word(name: &str, wanted: &[&str]) -> bool {
    with_words(name, |words| words.iter().any(|word| wanted.contains(word)))
}
