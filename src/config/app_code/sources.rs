//! Chooses the source files in which an app may load its dotenv files. Every command looks at them,
//! so they are few: entry points and config modules. A script or a test is left out on purpose,
//! because it may load a file such as `.env.production` that the app does not load.

use std::collections::VecDeque;

use crate::config::loader::{AppDirectory, marks_an_app};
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

/// The source files of `app`, the nearest first. A subdirectory with another app is skipped.
pub fn source_files(app: &AppDirectory) -> Vec<TreePath> {
    let root = app.root;
    let mut sources = Vec::new();
    let mut queue = VecDeque::from([(app.path.clone(), 0)]);
    for _ in 0..MAX_LISTED_DIRECTORIES {
        let Some((parent, depth)) = queue.pop_front() else { break };
        let names = fs::list_directory(&parent.to_path(root)).unwrap_or_default();
        if depth > 0 && names.iter().any(|name| marks_an_app(name)) {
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

/// Sorts `sources` so that a module comes before a file that imports it. Each item has a source file,
/// its code up to its first call, and its calls.
pub fn in_order_of_execution<T>(sources: Vec<(TreePath, String, T)>) -> Vec<(TreePath, T)> {
    let mut sorted: Vec<(TreePath, String, T)> = Vec::new();
    for source in sources {
        let importer = sorted.iter().position(|(_, code, _)| imports(code, &source.0));
        sorted.insert(importer.unwrap_or(sorted.len()), source);
    }
    sorted.into_iter().map(|(path, _, calls)| (path, calls)).collect()
}

fn imports(code: &str, module: &TreePath) -> bool {
    let directory = module.parent();
    let name = match module.file_name().split('.').next().unwrap_or_default() {
        "index" | "__init__" => directory.file_name(),
        stem => stem,
    };
    let is_import = |line: &&str| {
        (line.contains("import") || line.contains("require")) && !line.contains("dotenv/")
    };
    let is_separator = |character: char| !character.is_alphanumeric() && !"-_".contains(character);
    code.lines().filter(is_import).any(|line| line.split(is_separator).any(|word| word == name))
}

/// The position of the file `name` in `STEMS`.
fn rank(name: &str) -> Option<usize> {
    let (stem, _) = name.rsplit_once('.').filter(|(_, end)| EXTENSIONS.contains(end))?;
    let stem = stem.to_lowercase().replace(['-', '_'], "");
    STEMS.iter().position(|known| *known == stem)
}
