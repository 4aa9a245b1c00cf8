//! Decides by its name whether a file that git ignores is copied to other work trees.

use crate::format::{FileFormat, is_in_generated_directory};
use crate::fs::TreePath;
use crate::resolve::{is_layer_name, is_template};
use crate::secret::name_words;

/// An ignored JSON, YAML or TOML file is often a report or a lock file. It counts as config only if
/// its name, or the name of its directory, contains one of these words.
#[rustfmt::skip]
const CONFIG_WORDS: &[&str] = &[
    "appsettings", "conf", "config", "credentials", "local", "override", "secret", "secrets",
    "settings",
];

pub(super) fn is_config_by_name(file: &TreePath) -> bool {
    if is_template(file) {
        return false;
    }
    let name = file.file_name();
    if is_layer_name(file) || name.ends_with(".env") || name == ".dev.vars" {
        return true;
    }
    let path_words = name_words(&format!("{} {name}", file.parent().file_name()));
    FileFormat::of(file).is_standalone_config()
        && !is_in_generated_directory(file)
        && path_words.iter().any(|word| CONFIG_WORDS.contains(&word.as_str()))
}
