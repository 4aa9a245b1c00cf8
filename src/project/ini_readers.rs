//! Finds out from the code around an INI file which programs may read it.

use super::Project;
use crate::config::read_text;
use crate::format::{FileFormat, IniReader, Interpolation, Syntax};
use crate::fs::{self, TreePath};

/// In each directory, only this many source files are searched for the name of the INI file.
const MAX_SOURCES: usize = 200;

const PYTHON_MANIFESTS: &[&str] = &["pyproject.toml", "requirements.txt", "Pipfile", "setup.cfg"];
/// `package.json` is missing here, because apps in every language have one for their front end.
const OTHER_MANIFESTS: &[&str] = &[
    "go.mod",
    "Cargo.toml",
    "pom.xml",
    "build.gradle",
    "build.gradle.kts",
    "Gemfile",
    "CMakeLists.txt",
    "meson.build",
    "mix.exs",
    "cpanfile",
];
const OTHER_EXTENSIONS: &[&str] = &[".csproj", ".sln", ".go"];

/// If no directory above the file has code, this many directories at the top are looked at.
const MAX_TOP_DIRECTORIES: usize = 50;

impl Project {
    /// The readers that the nearest directory with code suggests for `file`. The list is empty if
    /// there is no such directory.
    pub fn ini_readers_of(&self, file: &TreePath) -> Vec<IniReader> {
        if FileFormat::of(file).syntax != Some(Syntax::Ini) {
            return Vec::new();
        }
        let root = &self.repo().root;
        let mut directories = file.parent().ancestors();
        directories.sort_by_key(|directory| std::cmp::Reverse(directory.as_str().len()));
        let mut by_language = Vec::new();
        let mut has_package_json = false;
        for directory in directories
            .iter()
            .filter(|it| it.as_str().is_empty() || it.resolve_symlinks(root).is_some())
        {
            let names = fs::list_directory(&directory.to_path(root)).unwrap_or_default();
            let is_source = |name: &&String| name.ends_with(".py") || name.ends_with(".php");
            let mut named = Vec::new();
            for name in names.iter().filter(is_source).take(MAX_SOURCES) {
                let code = directory.join(name).and_then(|path| read_text(root, &path));
                named.extend(
                    code.filter(|it| it.contains(file.file_name())).and_then(|it| reader_in(&it)),
                );
            }
            if !named.is_empty() {
                return named;
            }
            if by_language.is_empty() {
                by_language = readers_of_languages(&names);
            }
            has_package_json |= names.iter().any(|name| name == "package.json");
        }
        if !by_language.is_empty() {
            by_language
        } else if has_package_json {
            vec![IniReader::Other]
        } else {
            self.readers_in_top_directories()
        }
    }

    /// The readers for a project whose code is in a directory such as `src` or `backend`.
    fn readers_in_top_directories(&self) -> Vec<IniReader> {
        let root = &self.repo().root;
        let names = fs::list_directory(root).unwrap_or_default();
        let directories = names
            .iter()
            .filter(|name| !name.contains('.'))
            .filter_map(|name| TreePath::default().join(name))
            .filter(|directory| directory.resolve_symlinks(root).is_some());
        let mut readers = Vec::new();
        for directory in directories.take(MAX_TOP_DIRECTORIES) {
            let names = fs::list_directory(&directory.to_path(root)).unwrap_or_default();
            for reader in readers_of_languages(&names) {
                if !readers.contains(&reader) {
                    readers.push(reader);
                }
            }
        }
        readers
    }
}

/// The reader that `code` calls, with its options.
fn reader_in(code: &str) -> Option<IniReader> {
    let code = code.replace(' ', "");
    if code.contains("parse_ini_") {
        return Some(IniReader::Php);
    }
    let interpolation = if !code.contains("ConfigParser(") {
        return None;
    } else if code.contains("RawConfigParser(") || code.contains("interpolation=None") {
        Interpolation::Off
    } else if code.contains("ExtendedInterpolation") {
        Interpolation::Extended
    } else {
        Interpolation::Basic
    };
    let has_inline_comments = code.contains("inline_comment_prefixes=");
    Some(IniReader::Python { interpolation, has_inline_comments })
}

fn readers_of_languages(names: &[String]) -> Vec<IniReader> {
    let has_any = |wanted: &[&str]| names.iter().any(|name| wanted.contains(&name.as_str()));
    let has_extension = |extension: &str| names.iter().any(|name| name.ends_with(extension));
    let mut readers = Vec::new();
    if has_any(&["composer.json"]) || has_extension(".php") {
        readers.push(IniReader::Php);
    }
    if has_any(PYTHON_MANIFESTS) || has_extension(".py") {
        readers.extend(IniReader::ANY_PYTHON);
    }
    if has_any(OTHER_MANIFESTS) || OTHER_EXTENSIONS.iter().any(|it| has_extension(it)) {
        readers.push(IniReader::Other);
    }
    readers
}
