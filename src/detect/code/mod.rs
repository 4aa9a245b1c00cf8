//! One pass over the source files, by patterns and without any grammar.

mod reads;
mod signs;
#[cfg(test)]
mod tests;

pub use reads::{Read, Reliance};
pub use signs::{Sighting, Sign};

use super::Tree;
use super::tree::is_aside;
use crate::fs::TreePath;
use crate::threads::Counter;

#[derive(Default)]
pub struct Code {
    /// In the order of their files and lines.
    pub reads: Vec<Read>,
    /// Those in the shallowest files first. Tests have none.
    pub sightings: Vec<Sighting>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Syntax {
    JavaScript,
    Python,
    Go,
    Rust,
    Java,
    Ruby,
    Php,
    Prisma,
    /// Spring's `application.properties` or its YAML.
    Spring,
}

impl Syntax {
    fn of(path: &TreePath) -> Option<Self> {
        let name = path.name();
        Some(match name.rsplit_once('.').map_or("", |(_, extension)| extension) {
            _ if name.ends_with(".min.js") || name.ends_with(".d.ts") => return None,
            "js" | "jsx" | "mjs" | "cjs" | "ts" | "tsx" | "mts" | "cts" | "vue" | "svelte"
            | "astro" => Self::JavaScript,
            // Express's generator writes its server there.
            "" if path.as_str().ends_with("bin/www") => Self::JavaScript,
            "py" => Self::Python,
            "go" => Self::Go,
            "rs" => Self::Rust,
            "java" | "kt" => Self::Java,
            "rb" | "erb" | "ru" | "rake" => Self::Ruby,
            "php" => Self::Php,
            "prisma" => Self::Prisma,
            "properties" | "yml" | "yaml" if name.starts_with("application") => Self::Spring,
            "yml" if path.folder().name() == "config" => Self::Ruby,
            _ => return None,
        })
    }
}

pub fn is_source(path: &TreePath) -> bool {
    Syntax::of(path).is_some()
}

impl Code {
    fn add(&mut self, path: &TreePath, text: &str) {
        let Some(syntax) = Syntax::of(path) else { return };
        self.reads.extend(reads::find(syntax, path, text));
        if !is_aside(path) {
            self.sightings.extend(signs::find(syntax, path, text));
        }
    }
}

pub fn read(tree: &Tree, counter: Counter) -> Code {
    let mut code = Code::default();
    for part in tree.read_each(is_source, counter, Code::add) {
        code.reads.extend(part.reads);
        code.sightings.extend(part.sightings);
    }
    code.reads.sort_by(|a, b| (&a.file, a.line).cmp(&(&b.file, b.line)));
    code.sightings.sort_by_cached_key(|seen| {
        (seen.file.as_str().matches('/').count(), seen.file.clone(), seen.line)
    });
    code
}
