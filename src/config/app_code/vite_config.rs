//! Finds the directory from which Vite loads its dotenv files.

use super::path_expression::PathEvaluator;
use super::tokens::{items, tokenize};
use crate::config::commands::option_value;
use crate::config::loader::{AppDirectory, read_text};
use crate::fs::TreePath;

/// An option that is indented further belongs to a plugin, or to another part of the config.
const MAX_INDENTATION: usize = 4;

/// The directory that `root` and `envDir` choose, if the Vite config of `app` sets one of them.
/// `script` has the words of the app's start script, which can name the config.
pub fn env_directory(app: &AppDirectory, script: &[&str]) -> Option<TreePath> {
    let arguments = script.split(|word| *word == "vite").nth(1).unwrap_or_default();
    let named = option_value(arguments, "--config").or_else(|| option_value(arguments, "-c"));
    let name = named.or_else(|| app.names().find(|name| name.starts_with("vite.config.")))?;
    let code = read_text(app.root, &app.path.join(name)?)?;
    let option = |key: &str| {
        let (start, _) = code.match_indices(key).take(16).find(|(start, _)| {
            let line = code[..*start].rsplit('\n').next().unwrap_or_default();
            let is_first_field =
                line.trim_end().ends_with(['{', ',']) && line.matches('{').count() == 1;
            line.trim().is_empty()
                && line.len() <= MAX_INDENTATION
                && !is_in_other_object(&code[..*start])
                || is_first_field && line.starts_with("export")
        })?;
        let tokens = tokenize(&code[start + key.len()..], true);
        PathEvaluator::new(&code, name).paths(items(&tokens).first()?)?.pop()
    };
    // A relative `envDir` starts at `root`, but one that is built from `__dirname` does not.
    match (option("root:"), option("envDir:")) {
        (Some(root), Some(directory)) if !directory.starts_with(name) => {
            app.path.join(root)?.join(directory)
        }
        (root, directory) => app.path.join(directory.or(root)?),
    }
}

/// Whether the field that starts at the end of `code` is inside a field such as `test: {`.
fn is_in_other_object(code: &str) -> bool {
    let indentation = |line: &str| line.len() - line.trim_start().len();
    let mut lines = code.rsplit('\n');
    let own = indentation(lines.next().unwrap_or_default());
    let outer = lines.find(|line| !line.trim().is_empty() && indentation(line) < own);
    outer.is_some_and(|line| line.trim_end().ends_with(": {"))
}
