//! Recognizes the language of a package, and calls the module for that language.

use super::{go, java, javascript, php, python, ruby, rust};
use crate::detect::context::PackageContext;
use crate::detect::fact::Fact;
use crate::detect::package::Package;
use crate::fs::TreePath;

/// A language with its package tools. If a directory has manifests of several ecosystems, the first
/// variant counts, because a `package.json` next to another manifest is usually only for assets.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Ecosystem {
    Go,
    Rust,
    Java,
    Php,
    Ruby,
    Python,
    JavaScript,
}

impl Ecosystem {
    pub fn from_manifest_name(manifest: &str) -> Option<Self> {
        Some(match manifest {
            "go.mod" => Self::Go,
            "Cargo.toml" => Self::Rust,
            "pom.xml" | "build.gradle" | "build.gradle.kts" => Self::Java,
            "composer.json" => Self::Php,
            "Gemfile" => Self::Ruby,
            "pyproject.toml" | "requirements.txt" | "Pipfile" | "setup.py" | "manage.py" => {
                Self::Python
            }
            "package.json" => Self::JavaScript,
            _ => return None,
        })
    }

    /// The ecosystem of a script that can run without a manifest.
    pub fn from_source_file(file: &TreePath) -> Option<Self> {
        match file.file_name().rsplit_once('.')?.1 {
            "py" => Some(Self::Python),
            "js" | "mjs" | "cjs" => Some(Self::JavaScript),
            _ => None,
        }
    }

    /// Fills in `package` from `manifest` and the other files of the package.
    pub fn describe(self, context: &PackageContext, manifest: &TreePath, package: &mut Package) {
        let (language, describe): (_, fn(&PackageContext, &TreePath, &mut Package)) = match self {
            Self::Go => ("go", go::describe),
            Self::Rust => ("rust", rust::describe),
            Self::Java => ("java", java::describe),
            Self::Php => ("php", php::describe),
            Self::Ruby => ("ruby", ruby::describe),
            Self::Python => ("python", python::describe),
            Self::JavaScript => ("javascript", javascript::describe),
        };
        package.language = Some(Fact::new(language, manifest));
        describe(context, manifest, package);
    }
}
