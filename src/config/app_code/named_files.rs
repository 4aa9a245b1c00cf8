//! Puts the files of all of an app's calls into the order in which they override each other.

use std::path::Path;

use super::calls::{LoadCall, find_calls};
use super::path_expression::ModeVariable;
use super::sources::source_files;
use crate::config::loader::marks_an_app;
use crate::format::{FileFormat, decode, has_dotenv_name};
use crate::fs::{self, TreePath};

/// A larger source file is generated code.
const MAX_SOURCE_SIZE: u64 = 256 << 10;

/// A dotenv file that the app's code loads.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NamedFile {
    /// The path, in which `{env}` stands for the value of `mode_variable`.
    pattern: TreePath,
    mode_variable: Option<ModeVariable>,
    /// Whether the file overrides the variables that the process was started with.
    pub overrides: bool,
    /// Whether the call names no file that is known, so that the library's default is assumed.
    pub is_default: bool,
    /// The source file that has the call.
    pub source: TreePath,
}

impl NamedFile {
    pub fn is_for_environment(&self) -> bool {
        self.pattern.as_str().contains("{env}")
    }

    pub fn in_environment(&self, environment: &str) -> Option<TreePath> {
        TreePath::new(self.pattern.as_str().replace("{env}", environment))
    }

    /// The file that a process loads, if it has the variables that `variable` returns.
    pub fn in_process<'a>(&self, variable: impl Fn(&str) -> Option<&'a str>) -> Option<TreePath> {
        match self.mode_variable.as_ref().filter(|_| self.is_for_environment()) {
            Some(mode) => match variable(&mode.name) {
                Some(value) => self.in_environment(value),
                None => self.in_environment(mode.default.as_ref()?),
            },
            None => Some(self.pattern.clone()),
        }
    }
}

/// The dotenv files that the code of one app loads.
#[derive(Clone, Debug, Default)]
pub struct NamedFiles {
    /// The directory that the app runs in.
    pub directory: TreePath,
    /// From lowest to highest priority. It is empty if no call was found.
    pub files: Vec<NamedFile>,
}

impl NamedFiles {
    /// Reads the code of the nearest app at or above `directory`.
    pub fn find(root: &Path, directory: &TreePath) -> Self {
        let has_app = |names: &[String]| names.iter().any(|name| marks_an_app(name));
        let is_app = |directory: &TreePath| {
            has_app(&fs::list_directory(&directory.to_path(root)).unwrap_or_default())
        };
        let directory = directory.ancestors().into_iter().skip(1).rfind(is_app).unwrap_or_default();
        let mut found = Self { directory, files: Vec::new() };
        for source in source_files(root, &found.directory, has_app) {
            let Some(code) = read_source(root, &source) else { continue };
            for call in find_calls(&code, &source.relative_to(&found.directory)) {
                found.add(&source, call);
            }
        }
        found
    }

    /// A call that overrides has the highest priority so far. Any other call has the lowest.
    pub(super) fn add(&mut self, source: &TreePath, call: LoadCall) {
        let LoadCall { paths, mode_variable, overrides } = call;
        let is_default = paths.is_none();
        let patterns = paths.unwrap_or(vec![".env".into()]);
        let patterns = patterns.iter().filter_map(|path| self.directory.join(path));
        let mut added: Vec<_> = patterns
            .filter(|path| has_dotenv_name(path) && FileFormat::of(path).is_readable_by_apps())
            .map(|pattern| NamedFile {
                pattern,
                mode_variable: mode_variable.clone(),
                overrides,
                is_default,
                source: source.clone(),
            })
            .collect();
        let has = |files: &[NamedFile], file: &NamedFile| {
            files.iter().any(|other| other.pattern == file.pattern)
        };
        if overrides {
            self.files.retain(|file| !has(&added, file));
            self.files.extend(added);
        } else {
            added.retain(|file| !has(&self.files, file));
            self.files.splice(..0, added);
        }
    }
}

/// A symlink that leads outside the work tree is not followed.
fn read_source(root: &Path, source: &TreePath) -> Option<String> {
    let path = source.resolve_symlinks(root)?.to_path(root);
    if path.metadata().ok()?.len() > MAX_SOURCE_SIZE {
        return None;
    }
    let file = fs::read_config(&path).ok()?.into_file()?;
    decode(file.content.expose()).map(|(text, _)| text)
}
