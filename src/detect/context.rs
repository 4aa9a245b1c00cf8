//! The input for describing one package: its directory, its files, and what its code contains.

use super::code::{FeatureMatch, VariableRead};
use super::fact::Fact;
use super::files::ProjectFiles;
use super::pattern::Pattern;
use crate::fs::TreePath;

pub struct PackageContext<'a> {
    pub files: &'a ProjectFiles<'a>,
    /// The directory of the package.
    pub dir: TreePath,
    /// The variables that the package's code reads, without tests and helper scripts.
    pub reads: Vec<&'a VariableRead>,
    pub feature_matches: Vec<&'a FeatureMatch>,
}

impl PackageContext<'_> {
    /// Returns `value` if the package has one of the files `names`. That file is the source.
    pub fn if_file_exists(&self, names: &[&str], value: impl Into<String>) -> Option<Fact> {
        self.files.find(&self.dir, names).map(|file| Fact::new(value, file))
    }

    /// The capture of each match of `pattern` in `file`, outside comments and up to a limit. This
    /// is for manifests that are not parsed as JSON, YAML or TOML.
    pub fn captures_in(&self, file: &TreePath, pattern: &Pattern) -> Vec<Fact> {
        let text = self.files.text(file).unwrap_or_default();
        let found = pattern.all(&text).filter(|found| !found.is_commented()).take(5000);
        found
            .map(|found| Fact::new(found.first_capture(), format!("{file}:{}", found.line())))
            .collect()
    }

    /// The version in a file such as `.nvmrc`, in the package's directory or the nearest parent.
    pub fn pinned_version(&self, names: &[&str]) -> Option<Fact> {
        static VERSION: Pattern = Pattern::new(r"(\d[\w.]*)");
        self.dir.ancestors().iter().rev().find_map(|dir| self.files.search(dir, names, &VERSION))
    }

    /// Whether the package's own code listens for connections, or makes a web app.
    pub fn has_server(&self) -> bool {
        self.feature_matches.iter().any(|matched| matched.feature.is_server())
    }

    /// Whether `file` is in the package's directory or one level below, where entry points are.
    pub fn is_near_top(&self, file: &TreePath) -> bool {
        self.relative_path(file).matches('/').count() <= 1
    }

    /// The path of `file`, relative to the package's directory.
    pub fn relative_path(&self, file: &TreePath) -> String {
        file.relative_to(&self.dir)
    }
}
