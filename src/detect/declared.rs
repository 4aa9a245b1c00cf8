//! Decides which rules follow from the project's schemas and its Compose file, and where they apply.
//! A demand is left out if the app may get the value in a way that git env does not see.

use std::collections::{BTreeMap, BTreeSet};

use super::code::is_system_variable;
use super::containers::Container;
use super::files::ProjectFiles;
use super::package::Package;
use super::pattern::Pattern;
use super::schemas::{EnvFiles, Field, Presence, Schema, ValueRule};
use super::startup::{Startup, StartupReader};
use super::templates::{EnvTemplate, is_development_layer};
use crate::format::is_dotenv;
use crate::fs::TreePath;
use crate::project::{Project, Selection};
use crate::resolve::{Scope, is_template};
use crate::shell::is_shell_name;
use crate::store::State;
use crate::value::Value;

/// What the project declares about one variable.
#[derive(Default)]
pub struct Declared {
    /// The `file:line` of the first declaration.
    pub source: String,
    /// The directories whose app cannot start without the variable.
    pub required_in: BTreeSet<TreePath>,
    /// What turns a schema with the variable off, as the `unless` of a rule says it.
    pub unless: BTreeSet<String>,
    pub values: Option<ValueRule>,
    pub is_secret: bool,
    pub description: Option<Value>,
    /// The directories of the schemas that have the variable, and of the apps that use them.
    pub(super) declared_in: BTreeSet<TreePath>,
}

pub(super) struct Declarations<'a> {
    pub project: &'a Project,
    pub files: &'a ProjectFiles<'a>,
    /// All env files of the work tree.
    pub state: &'a State,
    pub templates: &'a [EnvTemplate],
    pub packages: &'a [Package],
    pub containers: &'a [Container],
}

/// The places from which the app in one directory gets values.
struct AppValues {
    scope: Scope,
    startup: Startup,
    layers: Vec<TreePath>,
    /// The keys and values of the layers and their templates, by the key in upper case.
    entries: BTreeMap<String, Vec<(String, Value)>>,
    /// The variables that the code, a script, a container or a file that is not a layer sets.
    set_elsewhere: BTreeSet<String>,
    /// Whether the app gets values of which not even the names are known.
    has_unknown_source: bool,
}

impl Declarations<'_> {
    /// Returns the declarations by the variable's name.
    pub fn combine(&self, schemas: &[Schema]) -> BTreeMap<String, Declared> {
        let mut all = BTreeMap::<String, Declared>::new();
        let mut optional_in = BTreeMap::<&str, BTreeSet<TreePath>>::new();
        let mut apps = BTreeMap::new();
        let mut reader = StartupReader::new(self.files, self.packages);
        for schema in schemas.iter().filter(|it| it.is_enforced || it.enforced_by_call.is_some()) {
            let home = self.home_of(schema);
            for dir in self.apps_using(&home) {
                let app = apps
                    .entry(dir.clone())
                    .or_insert_with(|| self.app_values(&dir, reader.read(&dir)));
                if !app.runs(schema)
                    || schema.skip_variables.iter().any(|name| app.may_have_value(name))
                {
                    continue;
                }
                let sees_all_values = app.has_all_files_of(schema, &home);
                for field in schema.fields.iter().filter(|field| self.is_usable(&field.name)) {
                    let values = field.values.clone().filter(|_| !app.has_function(&field.name));
                    let declared = all.entry(field.name.clone()).or_insert_with(|| Declared {
                        source: format!("{}:{}", schema.file, field.line),
                        values: values.clone(),
                        ..Declared::default()
                    });
                    declared.values.take_if(|known| Some(&*known) != values.as_ref());
                    declared.unless.extend(schema.skip_variables.iter().cloned());
                    declared.is_secret |= field.is_secret;
                    declared.description =
                        declared.description.take().or(field.description.clone());
                    declared.declared_in.extend([home.clone(), dir.clone()]);
                    if sees_all_values && app.needs(field, schema.ignores_case) {
                        declared.required_in.insert(dir.clone());
                    } else {
                        optional_in.entry(&field.name).or_default().insert(dir.clone());
                    }
                }
            }
        }
        // A rule for a directory also holds below it.
        for (name, declared) in &mut all {
            let Some(optional) = optional_in.get(name.as_str()) else { continue };
            declared.required_in.retain(|dir| !optional.iter().any(|other| dir.contains(other)));
        }

        for Container { dir, source, required_variables, .. } in self.containers {
            for (name, presence) in required_variables.iter().filter(|it| self.is_usable(it.0)) {
                let app = apps
                    .entry(dir.clone())
                    .or_insert_with(|| self.app_values(dir, Startup::default()));
                if *presence == Presence::NotEmpty || !app.has_empty_value(name) {
                    let new = || Declared { source: source.clone(), ..Declared::default() };
                    all.entry(name.clone()).or_insert_with(new).required_in.insert(dir.clone());
                }
            }
        }
        all
    }

    fn is_usable(&self, name: &str) -> bool {
        is_shell_name(name)
            && !is_system_variable(name)
            && self.project.classifier.is_plain_name(name)
    }

    /// The directory of the package that has `schema`. A `.env.schema` is for its own directory.
    fn home_of(&self, schema: &Schema) -> TreePath {
        if is_varlock(schema) {
            return schema.file.parent();
        }
        let dirs = self.packages.iter().map(|package| &package.dir);
        dirs.filter(|dir| dir.contains(&schema.file)).max().cloned().unwrap_or_default()
    }

    /// The directories in which a schema of the package `home` may apply. A library has no env files
    /// for development, and gets its variables from the apps that load it.
    fn apps_using(&self, home: &TreePath) -> Vec<TreePath> {
        let has_env_file = |dir: &TreePath| {
            let targets = self.templates.iter().map(|template| &template.target);
            let mut layers = targets.chain(self.state.files.keys());
            layers.any(|layer| is_development_layer(layer) && layer.parent() == *dir)
        };
        let is_app = |package: &Package| {
            package.start.is_some() || package.dir.as_str().is_empty() || has_env_file(&package.dir)
        };
        let package = self.packages.iter().find(|package| package.dir == *home);
        if package.is_none_or(is_app) {
            return vec![home.clone()];
        }
        self.packages.iter().filter(|it| it.start.is_some()).map(|app| app.dir.clone()).collect()
    }

    fn app_values(&self, dir: &TreePath, startup: Startup) -> AppValues {
        static ASSIGNMENT: Pattern = Pattern::new(r"\b([A-Za-z_]\w*)=");
        static SECRET_MANAGER: Pattern = Pattern::new(
            r"\b(?:doppler|infisical|op|bws|railway|teller|vercel env) run\b|\b(?:chamber|fnox) exec\b|\bsst \w|\benv-cmd\b",
        );
        let Self { project, state, .. } = *self;
        let scope = project.scope_for_directory(&Selection::root(), dir, None, state);
        let layers = scope.layers(&project.config, state);

        let mut entries = BTreeMap::<_, Vec<_>>::new();
        let mut set_elsewhere = startup.assigned.clone();
        let templates = self.templates.iter().filter(|it| it.target.parent().contains(dir));
        for document in templates.map(|it| it.document.clone()).chain(state.documents()) {
            let path = &document.path;
            let is_read = layers.contains(path) || is_template(path) && path.parent().contains(dir);
            let is_for_development = !path
                .file_name()
                .split(['.', '-', '_'])
                .any(|word| ["schema", "test", "testing", "prod", "production"].contains(&word));
            for entry in document.entries.iter().filter(|_| is_dotenv(path) || is_read) {
                if is_read {
                    let values = entries.entry(entry.key.to_uppercase()).or_default();
                    values.push((entry.key.clone(), document.unexpanded_value(entry)));
                } else if is_for_development && path.parent().contains(dir) {
                    set_elsewhere.insert(entry.key.clone());
                }
            }
        }

        let loads_layers = |file: &TreePath| scope.named.called().any(|it| it.source == *file);
        let mut has_unknown_source = scope.named.has_unknown_files
            || startup.assigns_unknown
            || !startup.dotenv_callers.iter().all(loads_layers);
        for package in self.packages.iter().filter(|package| package.dir.contains(dir)) {
            let start = package.start.iter().map(|start| &start.value);
            for script in package.scripts.values().chain(start) {
                set_elsewhere.extend(ASSIGNMENT.all(script).map(|it| it.first_capture().into()));
                has_unknown_source |= SECRET_MANAGER.is_match(script);
            }
        }
        let runs_app =
            |it: &&Container| it.build_context.as_ref().is_some_and(|it| it.contains(dir));
        for (name, value) in self.containers.iter().filter(runs_app).flat_map(|it| &it.environment)
        {
            if !value.contains(name) || value.contains(":-") {
                set_elsewhere.insert(name.clone());
            }
        }
        AppValues { scope, startup, layers, entries, set_elsewhere, has_unknown_source }
    }
}

fn is_varlock(schema: &Schema) -> bool {
    schema.file.file_name() == ".env.schema"
}

impl AppValues {
    /// Whether the app validates its variables with `schema` as it starts.
    fn runs(&self, schema: &Schema) -> bool {
        if is_varlock(schema) {
            return schema.file.parent() == self.scope.directory;
        }
        let is_called = |function: &String| self.startup.calls.contains(function);
        self.startup.files.contains(&schema.file)
            && (schema.is_enforced || schema.enforced_by_call.as_ref().is_some_and(is_called))
    }

    /// The keys and values for `name`, in any case.
    fn entries(&self, name: &str) -> impl Iterator<Item = &(String, Value)> {
        self.entries.get(&name.to_uppercase()).into_iter().flatten()
    }

    fn has_empty_value(&self, name: &str) -> bool {
        self.entries(name).any(|(_, value)| value.expose().is_empty())
    }

    fn may_have_value(&self, name: &str) -> bool {
        self.set_elsewhere.contains(name)
            || self.entries(name).any(|(_, value)| !value.expose().is_empty())
    }

    /// Whether a value looks like a call, which varlock replaces before it checks the value.
    fn has_function(&self, name: &str) -> bool {
        static CALL: Pattern = Pattern::new(r"\A\w+\(");
        self.entries(name).any(|(_, value)| CALL.is_match(value.expose()))
    }

    /// Whether every file from which `schema` gets values is a layer.
    fn has_all_files_of(&self, schema: &Schema, home: &TreePath) -> bool {
        let is_layer = |path: &String| home.join(path).is_some_and(|it| self.layers.contains(&it));
        !self.has_unknown_source
            && match &schema.env_files {
                EnvFiles::Paths(paths) => paths.iter().all(is_layer),
                EnvFiles::Computed => self.scope.named.called().any(|it| it.source == schema.file),
            }
    }

    /// Whether the app fails to start whenever git env finds no value for `field`.
    fn needs(&self, field: &Field, ignores_case: bool) -> bool {
        let name = &field.name;
        let is_demanded = match field.presence {
            Presence::Optional => false,
            Presence::Set => !self.has_empty_value(name),
            Presence::NotEmpty => true,
        };
        let has_other_spelling = ignores_case && self.entries(name).any(|(key, _)| key != name);
        let has_value_here = self.entries(name).any(|(_, value)| !value.expose().is_empty());
        is_demanded && !has_other_spelling && (has_value_here || !self.set_elsewhere.contains(name))
    }
}
