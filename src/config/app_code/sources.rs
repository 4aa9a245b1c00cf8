//! Chooses the source files in which an app may load its dotenv files. Every command looks at them,
//! so they are few: entry points and config modules. A script or a test is left out on purpose,
//! because it may load a file such as `.env.production` that the app does not load.

use std::collections::VecDeque;
use std::path::Path;

use crate::fs::{self, TreePath};

const EXTENSIONS: [&str; 8] = ["js", "mjs", "cjs", "ts", "mts", "cts", "py", "rb"];
/// The names of source files, in lower case and without `-` and `_`. Entry points come first,
/// because they usually load their files first.
#[rustfmt::skip]
const STEMS: [&str; 22] = [
    "manage", "index", "main", "server", "api", "app", "application", "boot", "bootstrap", "wsgi",
    "asgi", "init", "loadenv", "dotenv", "env", "environment", "envconfig", "conf", "config",
    "configuration", "settings", "base",
];
const DIRECTORIES: [&str; 10] =
    ["api", "app", "backend", "config", "configs", "core", "lib", "server", "settings", "src"];
const MAX_DEPTH: usize = 3;
const MAX_LISTED_DIRECTORIES: usize = 64;

/// The source files of the app in `directory`, the nearest first. A subdirectory in which
/// `is_other_app` finds another app is skipped.
pub fn source_files(
    root: &Path,
    directory: &TreePath,
    is_other_app: impl Fn(&[String]) -> bool,
) -> Vec<TreePath> {
    let mut sources = Vec::new();
    let mut queue = VecDeque::from([(directory.clone(), 0)]);
    for _ in 0..MAX_LISTED_DIRECTORIES {
        let Some((parent, depth)) = queue.pop_front() else { break };
        let names = fs::list_directory(&parent.to_path(root)).unwrap_or_default();
        if depth > 0 && is_other_app(&names) {
            continue;
        }
        let mut files: Vec<_> =
            names.iter().filter_map(|name| Some((rank(name)?, parent.join(name)?))).collect();
        files.sort();
        sources.extend(files.into_iter().map(|(_, file)| file));

        // A Python project keeps its settings in a package with the project's own name.
        let may_have_packages = depth == 0 || parent.file_name() == "src";
        for child in names.iter().filter(|_| depth < MAX_DEPTH).filter_map(|name| parent.join(name))
        {
            let name = child.file_name();
            let is_package = || {
                !name.contains('.')
                    && !name.starts_with("test")
                    && child.to_path(root).join("__init__.py").exists()
            };
            if (DIRECTORIES.contains(&name) || may_have_packages && is_package())
                && !child.to_path(root).is_symlink()
            {
                queue.push_back((child, depth + 1));
            }
        }
    }
    sources
}

/// The position of the file `name` in `STEMS`.
fn rank(name: &str) -> Option<usize> {
    let (stem, _) = name.rsplit_once('.').filter(|(_, end)| EXTENSIONS.contains(end))?;
    let stem = stem.to_lowercase().replace(['-', '_'], "");
    STEMS.iter().position(|known| *known == stem)
}
