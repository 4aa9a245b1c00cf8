//! Decides by its name whether a file is a layer, a template, or neither.

use crate::config::is_valid_name;
use crate::format::{TEMPLATE_WORDS, has_dotenv_name, is_other_template_name};
use crate::fs::TreePath;

/// A part of a file name that marks a copy, a template or another tool's file, as in `.env.bak`.
#[rustfmt::skip]
const NON_LAYER_WORDS: &[&str] = &[
    "backup", "bak", "copy", "dist", "example", "keys", "old", "orig", "sample", "save", "schema",
    "swo", "swp", "tmp", "tpl", "vault",
];

/// Whether this file is a layer of some environment, and not a template or an editor's copy.
pub fn is_layer_name(path: &TreePath) -> bool {
    if path.file_name() == ".env" {
        return true;
    }
    let Some(suffix) = path.file_name().strip_prefix(".env.") else { return false };
    has_dotenv_name(path)
        && !is_template(path)
        && suffix.split('.').all(|part| is_valid_name(part) && !NON_LAYER_WORDS.contains(&part))
}

/// Whether this file is a template that users copy, such as `.env.example`.
pub fn is_template(path: &TreePath) -> bool {
    path.file_name().split('.').any(|part| TEMPLATE_WORDS.contains(&part))
        || is_other_template_name(path.file_name())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn templates_and_editor_copies_are_not_layers() {
        let is_layer = |name: &&str| is_layer_name(&TreePath::new(name).unwrap());
        assert!([".env", "a/.env.local", ".env.eu-west.local"].iter().all(is_layer));
        let others =
            [".env.example", ".env.test.sample", ".envrc", ".env.bak", ".env.local~", ".env.json"];
        assert_eq!(others.iter().find(|name| is_layer(name)), None);
    }
}
