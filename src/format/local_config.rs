//! Recognises the paths at which projects keep config that they tell git to ignore, such as
//! `application-local.properties` or `config/database.yml`.
//!
//! The path alone proves nothing. A caller must also know that git ignores the file.

use super::names::{TEMPLATE_WORDS, has_dotenv_name};
use super::syntax::Syntax;
use super::{FileFormat, is_dotenv};
use crate::fs::TreePath;

/// Most ignored JSON files are reports and manifests, so a JSON file needs one of these words in its
/// name. Files of the other formats are nearly always written by hand.
#[rustfmt::skip]
const CONFIG_WORDS: &[&str] = &[
    "account", "adminsdk", "application", "appsettings", "auth", "conf", "config", "configs",
    "configuration", "credential", "credentials", "creds", "database", "db", "dev", "development",
    "env", "environment", "google", "homestead", "key", "keyfile", "keys", "local", "mcp",
    "override", "overrides", "parameters", "private", "prod", "production", "secret", "secrets",
    "settings", "staging", "tfvars", "token", "tokens", "user",
];

/// A directory with such a name makes up for a file name without a config word.
const CONFIG_DIRECTORIES: &[&str] =
    &["conf", "config", "configs", "configuration", "credentials", "secrets", "settings"];

/// Words in the names of files that programs write, and of copies. `hook install` itself writes
/// the local file of lefthook, which a restore must not take back.
#[rustfmt::skip]
const GENERATED_WORDS: &[&str] = &[
    "backup", "bak", "build", "cache", "copy", "coverage", "dump", "export", "gen", "generated",
    "history", "lefthook", "lock", "log", "logs", "old", "openapi", "orig", "output", "rendered",
    "report", "reports", "result", "results", "schema", "state", "stats", "swagger", "temp",
    "timing", "tmp", "version",
];

/// The starts of the names of other tools' own files. `.git` covers the settings of git env.
#[rustfmt::skip]
const TOOL_FILES: &[&str] = &[
    ".git", ".installed.cfg", ".mr.developer.cfg", ".pre-commit", "desktop.ini", "git.properties",
    "pyvenv.cfg", "release.properties",
];

/// Directories with other people's code.
#[rustfmt::skip]
const DEPENDENCY_DIRECTORIES: &[&str] = &[
    "bower_components", "jspm_packages", "node_modules", "pods", "site-packages", "vendor", "venv",
];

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

/// Whether `file` is a config file if git ignores it. This is false for a layer.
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
    if is_generated_name(name) || is_in_generated_directory(file) || is_in_tool_directory(&parent) {
        return false;
    }
    let needs_word = format.syntax == Some(Syntax::Json)
        || parent.split('/').any(|directory| CONTENT_DIRECTORIES.contains(&directory));
    !needs_word
        || has_word(name, CONFIG_WORDS)
        || parent.rsplit('/').next().is_some_and(|last| CONFIG_DIRECTORIES.contains(&last))
}

/// Whether `file` is among build output or dependencies.
pub fn is_in_generated_directory(file: &TreePath) -> bool {
    let parent = file.parent().as_str().to_ascii_lowercase();
    // In `services/cache/src/main/resources`, `cache` is the name of a package.
    let mut below_source = parent.rsplit('/').take_while(|directory| *directory != "src");
    below_source.any(|directory| OUTPUT_DIRECTORIES.contains(&directory))
        || parent.split('/').any(|directory| DEPENDENCY_DIRECTORIES.contains(&directory))
}

fn is_in_tool_directory(parent: &str) -> bool {
    parent.split('/').any(|it| it.starts_with('.') && !HIDDEN_CONFIG_DIRECTORIES.contains(&it))
}

fn is_generated_name(name: &str) -> bool {
    let lower_case = name.to_ascii_lowercase();
    // Spring and .NET put the name of a profile here, and `cache` or `export` can be one.
    let has_profile =
        lower_case.starts_with("application-") || lower_case.starts_with("appsettings.");
    TOOL_FILES.iter().any(|start| lower_case.starts_with(start))
        || has_word(name, &TEMPLATE_WORDS)
        || has_word(
            name,
            if has_profile { &["backup", "bak", "copy", "old"] } else { GENERATED_WORDS },
        )
}

/// Whether a word of `name`, such as `Account` in `serviceAccountKey.json`, is among `words`.
fn has_word(name: &str, words: &[&str]) -> bool {
    let mut spaced = String::with_capacity(name.len() + 4);
    let mut previous = ' ';
    for character in name.chars() {
        if character.is_ascii_uppercase() && previous.is_ascii_lowercase() {
            spaced.push(' ');
        }
        spaced.push(character.to_ascii_lowercase());
        previous = character;
    }
    spaced.split(|character: char| !character.is_alphabetic()).any(|word| words.contains(&word))
}
