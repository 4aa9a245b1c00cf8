//! Puts the files of all of an app's calls into the order in which they override each other.

use std::path::Path;

use super::calls::{LoadCall, Paths, find_calls};
use super::path_expression::ModeVariable;
use super::sources::{in_order_of_execution, source_files};
use super::vite_config::env_directory;
use crate::config::commands::{env_files_in, words_with_scripts};
use crate::config::loader::{AppDirectory, marks_an_app, read_text};
use crate::format::{FileFormat, has_dotenv_name};
use crate::fs::TreePath;

/// Every command reads the source files, so this limits how much of them it reads for one app.
const MAX_SOURCE_BYTES: u64 = 512 << 10;
/// Code often names such a file for a case that does not apply on a developer's machine. Taking it
/// for a layer by mistake would connect the app to that environment.
const OTHER_ENVIRONMENTS: [&str; 10] =
    ["production", "prod", "live", "staging", "stage", "preview", "qa", "test", "testing", "ci"];

/// How the app comes to load a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NamedBy {
    /// A call in the code has its path.
    Call,
    /// A call in the code loads the library's default file.
    Default,
    /// The package's start script has its path.
    Script,
}

/// A dotenv file that the app loads.
#[derive(Clone, Debug)]
pub struct NamedFile {
    /// The path, in which `{env}` stands for the value of `mode_variable`.
    pattern: TreePath,
    mode_variable: Option<ModeVariable>,
    /// Whether the file overrides the variables that the process was started with.
    pub overrides: bool,
    pub named_by: NamedBy,
    /// The file that has the call or the script.
    pub source: TreePath,
}

impl NamedFile {
    pub fn is_for_environment(&self) -> bool {
        self.pattern.as_str().contains("{env}")
    }

    /// The path in the `chosen` environment, or else in the environment that the code falls back to.
    pub fn in_environment(&self, chosen: Option<&str>) -> Option<TreePath> {
        if !self.is_for_environment() {
            return Some(self.pattern.clone());
        }
        let fallback = self.mode_variable.as_ref().and_then(|mode| mode.default.as_deref());
        TreePath::new(self.pattern.as_str().replace("{env}", chosen.or(fallback)?))
    }

    /// The path in a process that has the variables that `variable` returns.
    pub fn in_process<'a>(&self, variable: impl Fn(&str) -> Option<&'a str>) -> Option<TreePath> {
        self.in_environment(self.mode_variable.as_ref().and_then(|mode| variable(&mode.name)))
    }
}

/// What the code and the scripts of one app say about its dotenv files.
#[derive(Clone, Debug, Default)]
pub struct NamedFiles {
    /// The directory that the app runs in.
    pub directory: TreePath,
    /// From lowest to highest priority.
    pub files: Vec<NamedFile>,
    /// Whether the code may load other files too, which cannot be known without running it.
    pub has_unknown_files: bool,
    /// The directory in which Vite looks, if its config names one.
    pub vite_directory: Option<TreePath>,
}

impl NamedFiles {
    /// Reads the code of the nearest app at or above `directory`.
    pub fn find(root: &Path, directory: &TreePath) -> Self {
        let is_app =
            |app: &AppDirectory| app.path.as_str().is_empty() || app.names().any(marks_an_app);
        let ancestors = directory.ancestors();
        let mut apps = ancestors.iter().rev().map(|path| AppDirectory::list(root, path));
        let Some(app) = apps.find(is_app) else { return Self::default() };
        let manifest = app.json("package.json");
        let scripts = &manifest["scripts"];
        let command = scripts["dev"].as_str().or(scripts["start"].as_str()).unwrap_or_default();
        let words = words_with_scripts(&manifest, command);
        let script: Vec<_> = words.iter().map(String::as_str).collect();
        let mut found = Self {
            directory: app.path.clone(),
            vite_directory: env_directory(&app, &script),
            ..Self::default()
        };
        found.add_start_script(&script);

        let mut bytes_left = MAX_SOURCE_BYTES;
        let mut sources = Vec::new();
        for source in source_files(&app) {
            let size = source.to_path(root).metadata().map_or(0, |file| file.len());
            let Some(left) = bytes_left.checked_sub(size) else { continue };
            bytes_left = left;
            let code = read_text(root, &source).unwrap_or_default();
            let calls = find_calls(&code, &source.relative_to(&app.path));
            if let Some(first) = calls.first() {
                sources.push((source, code[..first.offset].to_owned(), calls));
            }
        }
        for (source, calls) in in_order_of_execution(sources) {
            calls.into_iter().for_each(|call| found.add_call(&source, call));
        }
        found
    }

    /// The apps up to two directories below `file` that name it.
    pub fn find_below(root: &Path, file: &TreePath) -> Vec<Self> {
        let subdirectories = |parent: &AppDirectory| -> Vec<TreePath> {
            let names =
                parent.names().filter(|name| !name.starts_with('.') && *name != "node_modules");
            let paths = names.filter_map(|name| parent.path.join(name));
            paths
                .filter(|path| path.to_path(root).symlink_metadata().is_ok_and(|it| it.is_dir()))
                .collect()
        };
        let list = |path: TreePath| AppDirectory::list(root, &path);
        let mut directories: Vec<_> =
            subdirectories(&list(file.parent())).into_iter().map(list).collect();
        let deeper: Vec<_> = directories.iter().flat_map(subdirectories).map(list).collect();
        directories.extend(deeper);
        let apps = directories.iter().filter(|directory| directory.names().any(marks_an_app));
        let names_file = |app: &Self| app.files.iter().any(|named| named.pattern == *file);
        apps.map(|app| Self::find(root, &app.path)).filter(names_file).collect()
    }

    /// Whether the app's own code is known to load these files, and no others.
    pub fn is_complete(&self) -> bool {
        !self.has_unknown_files && self.called().next().is_some()
    }

    /// The files that the app's code loads, without those of its start script.
    pub fn called(&self) -> impl Iterator<Item = &NamedFile> {
        self.files.iter().filter(|file| file.named_by != NamedBy::Script)
    }

    fn add_start_script(&mut self, words: &[&str]) {
        let Some(source) = self.directory.join("package.json") else { return };
        let paths = env_files_in(words.iter().copied());
        // The file in a Docker command is for the container.
        if !words.iter().any(|word| word.starts_with("docker")) {
            self.add(&source, &paths, NamedBy::Script, &LoadCall::default());
        }
        if paths.is_empty() && words.contains(&"dotenv/config") {
            self.add_call(&source, LoadCall::default());
        }
    }

    pub(super) fn add_call(&mut self, source: &TreePath, call: LoadCall) {
        self.has_unknown_files |= call.paths == Paths::Unknown;
        match &call.paths {
            Paths::Known(paths) => self.add(source, paths, NamedBy::Call, &call),
            // If the unknown file is `.env`, it would replace the values that git env gives the app.
            Paths::Unknown if !call.overrides => {}
            Paths::Default | Paths::Unknown => self.add(source, &[".env"], NamedBy::Default, &call),
        }
    }

    /// A call that overrides has the highest priority so far. Any other call has the lowest.
    fn add(
        &mut self,
        source: &TreePath,
        paths: &[impl AsRef<Path>],
        named_by: NamedBy,
        call: &LoadCall,
    ) {
        let mut added = Vec::new();
        for path in paths {
            match self.directory.join(path).filter(|path| self.can_be_layer(path)) {
                Some(pattern) => added.push(NamedFile {
                    pattern,
                    mode_variable: call.mode_variable.clone(),
                    overrides: call.overrides,
                    named_by,
                    source: source.clone(),
                }),
                None => self.has_unknown_files |= named_by == NamedBy::Call,
            }
        }
        let has = |files: &[NamedFile], file: &NamedFile| {
            files
                .iter()
                .any(|other| other.pattern == file.pattern && other.named_by != NamedBy::Script)
        };
        if call.overrides {
            self.files.retain(|file| !has(&added, file));
            self.files.extend(added);
        } else {
            added.retain(|file| !has(&self.files, file));
            self.files.splice(..0, added);
        }
    }

    fn can_be_layer(&self, path: &TreePath) -> bool {
        let relative = path.relative_to(&self.directory).to_lowercase();
        let mut words = relative.split(|character: char| !character.is_alphanumeric());
        has_dotenv_name(path)
            && FileFormat::of(path).is_readable_by_apps()
            && !words.any(|word| OTHER_ENVIRONMENTS.contains(&word))
    }
}
