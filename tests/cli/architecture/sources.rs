//! Reads the source files of the program.

use std::fs;
use std::path::{Path, PathBuf};

pub struct Source {
    /// From `src`, such as `store/audit.rs`.
    pub name: String,
    /// Its module path, such as `["store", "audit"]`.
    pub module: Vec<String>,
    /// Its text without comments and unit tests.
    pub code: String,
}

impl Source {
    pub fn top_module(&self) -> &str {
        &self.module[0]
    }
}

/// Every file but `main.rs` and those that hold only tests.
pub fn sources() -> Vec<Source> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let mut sources = Vec::new();
    for path in crate::sandbox::files_under(&root) {
        if path != root.join("main.rs") && !path.ends_with("tests.rs") {
            sources.push(read(&root, path));
        }
    }
    sources.sort_by(|a, b| a.name.cmp(&b.name));
    sources
}

fn read(root: &Path, path: PathBuf) -> Source {
    let name = path.strip_prefix(root).unwrap().to_str().unwrap().to_owned();
    let module = name.trim_end_matches(".rs").trim_end_matches("/mod");
    let text = fs::read_to_string(&path).unwrap();
    let lines = text.split("\nmod tests {").next().unwrap().lines();
    let code: Vec<_> = lines.filter(|line| !line.trim_start().starts_with("//")).collect();
    Source { module: module.split('/').map(String::from).collect(), code: code.join("\n"), name }
}
