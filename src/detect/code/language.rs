//! Recognizes the language of a source file from its path.

use crate::fs::TreePath;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Language {
    JavaScript,
    Python,
    Go,
    Rust,
    Java,
    Ruby,
    Php,
    Prisma,
    /// Spring's `application.properties`, or the same settings in YAML.
    Spring,
}

impl Language {
    /// Returns `None` for a file that is not source code, or that is minified or only declares
    /// types.
    pub fn from_path(path: &TreePath) -> Option<Self> {
        let name = path.file_name();
        Some(match name.rsplit_once('.').map_or("", |(_, extension)| extension) {
            _ if name.ends_with(".min.js") || name.ends_with(".d.ts") => return None,
            "js" | "jsx" | "mjs" | "cjs" | "ts" | "tsx" | "mts" | "cts" | "vue" | "svelte"
            | "astro" => Self::JavaScript,
            // The Express generator puts the server in this file.
            "" if path.as_str().ends_with("bin/www") => Self::JavaScript,
            "py" => Self::Python,
            "go" => Self::Go,
            "rs" => Self::Rust,
            "java" | "kt" => Self::Java,
            "rb" | "erb" | "ru" | "rake" => Self::Ruby,
            "php" => Self::Php,
            "prisma" => Self::Prisma,
            "properties" | "yml" | "yaml" if name.starts_with("application") => Self::Spring,
            // Rails config files contain embedded Ruby.
            "yml" if path.parent().file_name() == "config" => Self::Ruby,
            _ => return None,
        })
    }
}
