//! Finds the source files that an app loads as it starts, by following the imports of its entry
//! points. An import that cannot be followed is left out, so the result may be too small.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use super::files::ProjectFiles;
use super::package::Package;
use super::pattern::Pattern;
use crate::fs::TreePath;

const JAVASCRIPT_EXTENSIONS: [&str; 8] = ["ts", "tsx", "js", "jsx", "mjs", "cjs", "mts", "cts"];
/// The files that a framework loads by itself, without their extensions.
#[rustfmt::skip]
const FRAMEWORK_FILES: [&str; 7] = [
    "next.config", "nuxt.config", "astro.config", "vite.config", "app/layout", "pages/_app",
    "instrumentation",
];
/// The usual entry points, for a start command that names no source file.
const ENTRY_POINTS: [&str; 5] = ["index", "main", "server", "app", "app/main"];

/// What the code of one app does as it starts.
#[derive(Default)]
pub struct Startup {
    pub files: BTreeSet<TreePath>,
    /// The functions such as `validateEnv` that are called outside any block.
    pub calls: BTreeSet<String>,
    /// The variables that the code or its runner gives a value.
    pub assigned: BTreeSet<String>,
    /// Whether variables are set whose names are not known.
    pub assigns_unknown: bool,
    /// The files that pass a path to a dotenv library.
    pub dotenv_callers: BTreeSet<TreePath>,
}

/// What one file does as it loads. `Startup::files` has the files that it imports.
type Effects = Rc<Startup>;

pub struct StartupReader<'a> {
    files: &'a ProjectFiles<'a>,
    packages: &'a [Package],
    /// The apps of a monorepo share their libraries, and each file is read only once.
    cache: BTreeMap<TreePath, Effects>,
}

impl<'a> StartupReader<'a> {
    pub fn new(files: &'a ProjectFiles<'a>, packages: &'a [Package]) -> Self {
        Self { files, packages, cache: BTreeMap::new() }
    }

    /// Reads the app in `dir`.
    pub fn read(&mut self, dir: &TreePath) -> Startup {
        static RUNNER_ENV: Pattern = Pattern::new(r#""env"\s*:\s*\{([^}]*)\}"#);
        static KEY: Pattern = Pattern::new(r#""(\w+)"\s*:"#);
        let package = self.packages.iter().find(|package| package.dir == *dir);
        let command = package.and_then(|package| {
            let start = &package.start.as_ref()?.value;
            Some(format!("{start} {}", package.script_of(start)))
        });
        let command = command.unwrap_or_default();

        let mut startup =
            Startup { assigns_unknown: command.contains("pm2"), ..Startup::default() };
        if command.contains("nodemon")
            && let Some(env) =
                self.files.search(dir, &["nodemon.json", "package.json"], &RUNNER_ENV)
        {
            startup.assigned.extend(KEY.all(&env.value).map(|key| key.first_capture().into()));
        }
        let mut waiting = self.entry_points(dir, &command);
        while let Some(file) = waiting.pop() {
            if !startup.files.insert(file.clone()) {
                continue;
            }
            let effects = self.effects_of(&file);
            waiting.extend(effects.files.iter().cloned());
            startup.calls.extend(effects.calls.iter().cloned());
            startup.assigned.extend(effects.assigned.iter().cloned());
            startup.assigns_unknown |= effects.assigns_unknown;
            startup.dotenv_callers.extend(effects.dotenv_callers.iter().cloned());
        }
        startup
    }

    fn entry_points(&self, dir: &TreePath, command: &str) -> Vec<TreePath> {
        let named = |word: &str| match word.split_once(':') {
            Some((module, _)) => self.python_file(dir, &module.replace('.', "/")),
            None if word.ends_with(".py") => self.listed(dir, word),
            None if word.contains(['.', '/']) => self.javascript_file(dir, word),
            None => None,
        };
        let words = command.split(|it: char| it.is_whitespace() || "'\";&".contains(it));
        let mut found: Vec<_> = words.filter_map(named).collect();
        if found.is_empty() {
            found.extend(ENTRY_POINTS.iter().filter_map(|name| self.in_package(dir, name)));
            found.extend(ENTRY_POINTS.iter().filter_map(|name| self.python_file(dir, name)));
        }
        found.extend(FRAMEWORK_FILES.iter().filter_map(|name| self.in_package(dir, name)));
        found
    }

    fn effects_of(&mut self, file: &TreePath) -> Effects {
        static CALL: Pattern = Pattern::new(r"^(?:(?:export )?const \w+ = )?(\w*[eE]nv\w*)\(\)");
        static ASSIGNMENT: Pattern = Pattern::new(
            r#"\b(?:process\.env|environ)(?:\.(\w+)|\[\s*["'](\w+)["']\s*\]|\[[^\]\n]*\])?\s*(?:\?\?|\|\|)?=[^=]|\benviron\.setdefault\(\s*(?:["'](\w+)["'])?|\benviron\.update\(|\bassign\(\s*process\.env\b"#,
        );
        static DOTENV_CALL: Pattern = Pattern::new(
            r"\b(?:config|configDotenv)\(\s*(?:\{[^}]*\bpath\b|\w)|\b(?:load_dotenv|loadEnvFile)\(\s*[^)\s]",
        );
        if let Some(known) = self.cache.get(file) {
            return Rc::clone(known);
        }
        let text = self.files.project.notes.muted(|| self.files.text(file)).unwrap_or_default();
        let mut effects = Startup {
            files: if file.file_name().ends_with(".py") {
                self.python_imports(file, &text)
            } else {
                self.javascript_imports(file, &text)
            },
            calls: CALL.all(&text).map(|call| call.first_capture().into()).collect(),
            ..Startup::default()
        };
        for assignment in ASSIGNMENT.all(&text) {
            match assignment.first_capture() {
                "" => effects.assigns_unknown = true,
                name => drop(effects.assigned.insert(name.into())),
            }
        }
        if (text.contains("dotenv") || text.contains("loadEnvFile")) && DOTENV_CALL.is_match(&text)
        {
            effects.dotenv_callers.insert(file.clone());
        }
        Rc::clone(self.cache.entry(file.clone()).or_insert(Rc::new(effects)))
    }

    /// An import that is indented may be in a function or a condition, and is left out.
    fn javascript_imports(&self, file: &TreePath, text: &str) -> BTreeSet<TreePath> {
        static IMPORT: Pattern = Pattern::new(
            r#"(?:^|;)(?:(?:import|export)\b([\w\s{},*$]*)|(?:(?:const|let|var)\b[\w\s{},:$]*=\s*)?(?:require|await (?:\w+\.)?import)\()["']([^"'\n]+)["']"#,
        );
        let imports = IMPORT.all(text).filter(|import| {
            !import.group(1).is_some_and(|names| names.trim_start().starts_with("type "))
        });
        let resolve = |name: &str| {
            if name.starts_with('.') {
                return self.javascript_file(&file.parent(), name);
            }
            if let Some(path) = ["@/", "~/", "src/"].iter().find_map(|it| name.strip_prefix(it)) {
                return self.in_package(&self.package_dir(file), path);
            }
            self.packages.iter().find_map(|library| {
                match name.strip_prefix(library.name.as_deref()?)? {
                    "" => self.in_package(&library.dir, "index"),
                    path => self.in_package(&library.dir, path.strip_prefix('/')?),
                }
            })
        };
        imports.filter_map(|import| resolve(import.group(2)?)).collect()
    }

    fn python_imports(&self, file: &TreePath, text: &str) -> BTreeSet<TreePath> {
        static IMPORT: Pattern =
            Pattern::new(r"^(?:from (\.*)([\w.]*) import (\([^)]*\)|[\w, ]*)|import ([\w.]+))");
        let mut found = BTreeSet::new();
        for import in IMPORT.all(text) {
            let base = match import.group(1).map_or(0, str::len) {
                0 => self.package_dir(file),
                dots => (0..dots).fold(file.clone(), |path, _| path.parent()),
            };
            let module = import.group(2).or(import.group(4)).unwrap_or_default().replace('.', "/");
            found.extend(self.python_file(&base, &module));
            // An imported name may be a module too.
            let names = import.group(3).unwrap_or_default().split([',', '(', ')']);
            for name in names.filter_map(|name| name.split_whitespace().next()) {
                let path = format!("{module}/{name}");
                found.extend(self.python_file(&base, path.trim_start_matches('/')));
            }
        }
        found
    }

    fn package_dir(&self, file: &TreePath) -> TreePath {
        let dirs = self.packages.iter().map(|package| &package.dir);
        dirs.filter(|dir| dir.contains(file)).max().cloned().unwrap_or_default()
    }

    fn listed(&self, dir: &TreePath, path: &str) -> Option<TreePath> {
        dir.join(path).filter(|path| self.files.paths.contains(path))
    }

    /// The JavaScript module `path` in the `src` of the package in `dir`, or else in `dir` itself.
    fn in_package(&self, dir: &TreePath, path: &str) -> Option<TreePath> {
        self.javascript_file(dir, &format!("src/{path}"))
            .or_else(|| self.javascript_file(dir, path))
    }

    fn javascript_file(&self, dir: &TreePath, path: &str) -> Option<TreePath> {
        // TypeScript imports `a.ts` as `a.js`.
        let (exact, stem) = match path.rsplit_once('.') {
            Some((stem, end)) if JAVASCRIPT_EXTENSIONS.contains(&end) => {
                (self.listed(dir, path), stem)
            }
            _ => (None, path),
        };
        let with_extension = |stem: &str| {
            JAVASCRIPT_EXTENSIONS.iter().find_map(|end| self.listed(dir, &format!("{stem}.{end}")))
        };
        exact.or_else(|| with_extension(stem)).or_else(|| with_extension(&format!("{stem}/index")))
    }

    fn python_file(&self, dir: &TreePath, module: &str) -> Option<TreePath> {
        let paths = [format!("{module}.py"), format!("{module}/__init__.py")];
        ["./", "src/"]
            .iter()
            .find_map(|start| paths.iter().find_map(|it| self.listed(dir, &format!("{start}{it}"))))
    }
}
