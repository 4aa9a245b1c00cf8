//! Reads all source files, and collects the variables that they read and the features they show.

use super::features::{self, FeatureMatch};
use super::language::Language;
use super::reads::{self, VariableRead};
use crate::detect::files::{ProgressCallback, ProjectFiles, is_test_or_tooling};
use crate::detect::schemas::{Schema, javascript_schemas, pydantic_schemas};
use crate::fs::TreePath;

/// What was found in the source code.
#[derive(Default)]
pub struct CodeAnalysis {
    /// Sorted by file and line.
    pub reads: Vec<VariableRead>,
    /// Matches in the files nearest to the root come first. Tests and helper scripts are left out.
    pub feature_matches: Vec<FeatureMatch>,
    /// The validation schemas, without those in tests and helper scripts.
    pub schemas: Vec<Schema>,
}

impl CodeAnalysis {
    /// Adds what is found in the text of one file.
    pub(super) fn add_file(&mut self, path: &TreePath, text: &str) {
        let Some(language) = Language::from_path(path) else { return };
        self.reads.extend(reads::find(language, path, text));
        if !is_test_or_tooling(path) {
            self.feature_matches.extend(features::find(language, path, text));
            match language {
                Language::JavaScript => self.add_schemas(javascript_schemas(path, text)),
                Language::Python => self.add_schemas(pydantic_schemas(path, text)),
                _ => {}
            }
        }
    }

    /// Adds `schemas`, and a read for each of their fields.
    pub fn add_schemas(&mut self, schemas: Vec<Schema>) {
        self.reads.extend(schemas.iter().flat_map(reads::of_schema));
        self.schemas.extend(schemas);
    }
}

/// Searches all source files among `files`, in parallel.
pub fn analyze(files: &ProjectFiles, report_progress: ProgressCallback) -> CodeAnalysis {
    let is_source = |path: &TreePath| Language::from_path(path).is_some();
    let mut code = CodeAnalysis::default();
    for part in files.analyze_in_parallel(is_source, report_progress, CodeAnalysis::add_file) {
        code.reads.extend(part.reads);
        code.schemas.extend(part.schemas);
        code.feature_matches.extend(part.feature_matches);
    }
    code.reads.sort_by(|a, b| (&a.file, a.line).cmp(&(&b.file, b.line)));
    code.feature_matches.sort_by_cached_key(|matched| {
        (matched.file.as_str().matches('/').count(), matched.file.clone(), matched.line)
    });
    code
}
