//! Decides by its name whether a file that git ignores is copied to other work trees.

use crate::format::{FileFormat, generated_directory, has_config_word};
use crate::fs::TreePath;
use crate::resolve::{is_layer_name, is_template};

pub(super) fn is_config_by_name(file: &TreePath) -> bool {
    if is_template(file) {
        return false;
    }
    let name = file.file_name();
    if is_layer_name(file) || name.ends_with(".env") || name == ".dev.vars" {
        return true;
    }
    // An ignored JSON, YAML or TOML file is often a report or a lock file.
    FileFormat::of(file).is_standalone_config()
        && generated_directory(file).is_none()
        && (has_config_word(name) || has_config_word(file.parent().file_name()))
}
