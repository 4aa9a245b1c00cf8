//! Recognizes the language of a package, and calls the module for that language.

use super::{go, java, javascript, php, python, ruby, rust};
use crate::detect::code::Language;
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

    /// Whether `file` is source code of this ecosystem.
    pub fn has_source_file(self, file: &TreePath) -> bool {
        let ecosystem = match Language::from_path(file) {
            Some(Language::JavaScript | Language::Prisma) => Self::JavaScript,
            Some(Language::Python) => Self::Python,
            Some(Language::Go) => Self::Go,
            Some(Language::Rust) => Self::Rust,
            Some(Language::Java | Language::Spring) => Self::Java,
            Some(Language::Ruby) => Self::Ruby,
            Some(Language::Php) => Self::Php,
            None => return false,
        };
        ecosystem == self
    }

    /// Whether `program` runs the code of a package in `ecosystem`, or in any if that is unknown.
    pub fn is_tool(ecosystem: Option<Self>, program: &str) -> bool {
        #[rustfmt::skip]
        const TOOLS: [(Ecosystem, &[&str]); 7] = [
            (Ecosystem::Go, &["go", "air"]),
            (Ecosystem::Rust, &["cargo"]),
            (Ecosystem::Java, &["gradle", "gradlew", "mvn", "mvnw"]),
            (Ecosystem::Php, &["php"]),
            (Ecosystem::Ruby, &["bundle", "rails", "ruby"]),
            (Ecosystem::Python, &[
                "celery", "fastapi", "flask", "gunicorn", "pdm", "pipenv", "poetry", "python", "python3", "uv", "uvicorn",
            ]),
            (Ecosystem::JavaScript, &["bun", "deno", "node", "npm", "npx", "pnpm", "yarn"]),
        ];
        TOOLS.iter().any(|(owner, tools)| {
            ecosystem.is_none_or(|ecosystem| ecosystem == *owner) && tools.contains(&program)
        })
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
