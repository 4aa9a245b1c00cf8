//! What each language's manifests and conventions say of a package.

mod go;
mod java;
mod javascript;
mod php;
mod python;
mod ruby;
mod rust;

pub(super) use python::in_environment;

use super::package::Site;
use super::pattern::Pattern;
use super::{Fact, Package};
use crate::fs::TreePath;

/// Where one folder has several, the first counts: a `package.json` beside another manifest is
/// mostly for assets.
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
    pub fn of(manifest: &str) -> Option<Self> {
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

    pub fn of_source(file: &TreePath) -> Option<Self> {
        match file.name().rsplit_once('.')?.1 {
            "py" => Some(Self::Python),
            "js" | "mjs" | "cjs" => Some(Self::JavaScript),
            _ => None,
        }
    }

    pub(super) fn describe(self, site: &Site, manifest: &TreePath, package: &mut Package) {
        let (language, describe): (_, fn(&Site, &TreePath, &mut Package)) = match self {
            Self::Go => ("go", go::describe),
            Self::Rust => ("rust", rust::describe),
            Self::Java => ("java", java::describe),
            Self::Php => ("php", php::describe),
            Self::Ruby => ("ruby", ruby::describe),
            Self::Python => ("python", python::describe),
            Self::JavaScript => ("javascript", javascript::describe),
        };
        package.language = Some(Fact::new(language, manifest));
        describe(site, manifest, package);
    }
}

impl Site<'_> {
    /// `value`, if one of these files is in the package.
    fn given(&self, names: &[&str], value: impl Into<String>) -> Option<Fact> {
        self.tree.find(&self.dir, names).map(|file| Fact::new(value, file))
    }

    /// What `pattern` takes from each place in a manifest that is no JSON, YAML or TOML.
    fn listed(&self, file: &TreePath, pattern: &Pattern) -> Vec<Fact> {
        let text = self.tree.text(file).unwrap_or_default();
        let found = pattern.all(&text).filter(|found| !found.is_commented()).take(5000);
        found.map(|found| Fact::new(found.taken(), format!("{file}:{}", found.line()))).collect()
    }

    /// From a file such as `.nvmrc`.
    fn pinned_version(&self, names: &[&str]) -> Option<Fact> {
        static VERSION: Pattern = Pattern::new(r"(\d[\w.]*)");
        self.dir.descent().iter().rev().find_map(|dir| self.tree.search(dir, names, &VERSION))
    }

    /// The way from the package's folder to `file`.
    fn way_to(&self, file: &TreePath) -> String {
        file.seen_from(&self.dir)
    }
}

impl Package {
    fn library(&self, name: &str) -> Option<&Fact> {
        self.libraries.iter().find(|library| library.value == name)
    }
}
