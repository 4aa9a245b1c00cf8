//! Decides which variables git env gives to a service that loads its files by itself.
//!
//! It compares what each app's loader would load with what git env resolves. A value that differs is
//! put into the environment, which every loader prefers to its files.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use super::own_fetching::is_reference_or_ciphertext;
use super::turbo::TurboFilter;
use crate::config::{NamedFile, Service};
use crate::format::{FileFormat, Loader};
use crate::fs::TreePath;
use crate::project::{AppRun, Project, environment_of};
use crate::resolve::{
    DEFAULT_ENVIRONMENT, Definition, LayerStack, Resolution, Resolved, SYMFONY_DEFAULT_MODE, Scope,
    Source,
};
use crate::source::Answers;
use crate::store::{AppProcess, DeliveryNeeds, Obstacle, Overrides, State};
use crate::value::{Value, Variables};

/// An app that loads its files with one loader, and the values that it should have.
pub struct LoadingApp<'a> {
    pub scope: &'a Scope,
    /// `None` if the loader is unknown. The app is then assumed to read only the files that its code
    /// or its command names.
    pub loader: Option<Loader>,
    pub process: &'a AppProcess,
    pub wanted: &'a Resolved,
}

pub struct DeliveryPlanner<'a> {
    pub project: &'a Project,
    pub service: &'a Service,
    pub state: &'a State,
    /// The variables that the service's command starts with, before git env gives it any.
    pub inherited: &'a Variables,
}

/// What one app would have if its service were given a certain set of variables.
struct AppView<'a> {
    app: &'a LoadingApp<'a>,
    turbo_filter: Option<TurboFilter>,
    /// The variables that reach the app's process.
    environment: Variables,
    /// What the app's loader makes of its files and of `environment`.
    loaded: Resolved,
    /// The values that the app loads over its environment, each with the reason.
    overridden: BTreeMap<String, (Option<Value>, Obstacle)>,
}

impl DeliveryPlanner<'_> {
    /// Returns the variables to set or remove, and what is known about the need for them.
    pub fn plan(&self, apps: &[LoadingApp]) -> (Overrides, DeliveryNeeds) {
        let mut given = Overrides::new();
        let mut needs = DeliveryNeeds::default();
        // A given value can change what a loader computes from references, or hide the value of
        // another package. So the comparison is repeated until it adds no variable.
        loop {
            let views: Vec<_> = apps.iter().map(|app| self.view(app, &given)).collect();
            let count_before = given.len();
            for view in &views {
                for wanted in self.wrong_values(view) {
                    given.entry(wanted.name.clone()).or_insert_with(|| wanted.value.clone());
                    if view.app.loader.is_some()
                        || needs_git_env(self.project, view.app.scope, wanted)
                    {
                        needs.required.insert(wanted.name.clone());
                    }
                }
            }
            if given.len() == count_before {
                for view in &views {
                    needs.obstacles.extend(self.obstacles(view, apps));
                }
                needs.obstacles.retain(|name, _| self.service.uses_key(name));
                return (given, needs);
            }
        }
    }

    fn view<'a>(&self, app: &'a LoadingApp<'a>, given: &Overrides) -> AppView<'a> {
        let Self { project, state, .. } = *self;
        let mut environment = self.inherited.clone();
        apply_overrides(&mut environment, given);
        let directory = &app.scope.directory;
        let run = AppRun { directory, process: app.process, environment: &environment };
        let turbo_filter = TurboFilter::for_app(project, run);
        let mut view = AppView {
            app,
            turbo_filter,
            environment: Variables::new(),
            loaded: Resolved::default(),
            overridden: BTreeMap::new(),
        };
        environment.retain(|name, _| view.filter_obstacle(name).is_none());
        let run = AppRun { directory, process: app.process, environment: &environment };
        let files = project.files_loaded_by_app(app.scope, app.loader, run, state);
        view.loaded = self.load_like(app.loader, &files, &environment, true);
        let mut files_first = None;
        for (file, obstacle) in overriding_files(app, run, &files) {
            let loaded = files_first
                .get_or_insert_with(|| self.load_like(app.loader, &files, &environment, false));
            let is_in_file = |found: &&Definition| found.source.file() == Some(&file);
            for found in loaded.effective_definitions().filter(is_in_file) {
                view.overridden.insert(found.name.clone(), (found.value.clone(), obstacle.clone()));
            }
        }
        AppView { environment, ..view }
    }

    /// Resolves `files` as the loader does: there are no temporary overrides and no sources such as
    /// `$file:`. A loader gets nothing from files that do not parse.
    fn load_like(
        &self,
        loader: Option<Loader>,
        files: &[TreePath],
        environment: &Variables,
        inherited_wins: bool,
    ) -> Resolved {
        let copy = |path: &TreePath| Some((path.clone(), self.state.files.get(path)?.clone()));
        let state = State {
            files: files.iter().filter_map(copy).collect(),
            parsed: Rc::clone(&self.state.parsed),
            ..State::default()
        };
        let stack = LayerStack {
            inherited: environment,
            inherited_wins,
            ..self.project.layer_stack(files, loader, &state)
        };
        let resolution = Resolution::prepare(None, stack);
        resolution.and_then(|resolution| resolution.finish(&Answers::new())).unwrap_or_default()
    }

    /// The definitions whose value the app would not have. Another tool's ciphertext is left
    /// out until it has been decrypted.
    fn wrong_values<'v>(&self, view: &'v AppView) -> Vec<&'v Definition> {
        let is_wrong = |wanted: &&Definition| {
            !wanted.has_only_mask()
                && view.value(&wanted.name) != wanted.value.as_ref()
                && !self.is_overridden_on_purpose(view, wanted)
        };
        view.app.wanted.effective_definitions().filter(is_wrong).collect()
    }

    /// Whether the user started the service with a value that is in none of its files, as in
    /// `PORT=4000 npm run dev`.
    fn is_overridden_on_purpose(&self, view: &AppView, wanted: &Definition) -> bool {
        let Some(inherited) = self.inherited.get(&wanted.name) else { return false };
        let mut definitions = [view.app.wanted, &view.loaded]
            .into_iter()
            .filter_map(|resolved| resolved.by_name.get(&wanted.name))
            .flatten();
        let is_copied_from = |definition: &Definition| {
            definition.source != Source::Inherited && definition.value.as_ref() == Some(inherited)
        };
        let is_unresolved_copy = wanted.is_fetched() && is_reference_or_ciphertext(inherited);
        self.service.is_discovered
            && !is_hidden_from_apps(wanted)
            && !is_unresolved_copy
            && !definitions.any(is_copied_from)
    }

    /// The variables that are still wrong for one app when no more variables can be given.
    fn obstacles(&self, view: &AppView, apps: &[LoadingApp]) -> Vec<(String, Obstacle)> {
        let mut obstacles = Vec::new();
        for wanted in self.wrong_values(view).into_iter().filter(|wanted| wanted.value.is_some()) {
            let name = &wanted.name;
            let overridden = view.overridden.get(name).map(|(_, obstacle)| obstacle.clone());
            let obstacle = overridden.or_else(|| view.filter_obstacle(name)).unwrap_or_else(|| {
                let users = apps.iter().filter(|app| app.wanted.get(name).is_some());
                let packages: BTreeSet<_> = users.map(|app| app.scope.directory.clone()).collect();
                Obstacle::DifferentValues { packages: Vec::from_iter(packages) }
            });
            obstacles.push((name.clone(), obstacle));
        }
        let Some(loader) = view.app.loader else { return obstacles };
        for (name, definitions) in &view.loaded.by_name {
            let Some(file) = definitions.iter().rev().find_map(|found| found.source.file()) else {
                continue;
            };
            let must_be_unset = match view.app.wanted.get(name) {
                Some(wanted) => wanted.value.is_none(),
                None => !self.inherited.contains_key(name) && view.is_left_environment(file),
            };
            // Next.js expands a value from the environment, but only if a file sets that name too.
            let wanted = view.app.wanted.get(name).and_then(|wanted| wanted.value.as_ref());
            let is_expanded = loader == Loader::Next
                && view.environment.get(name) == wanted
                && wanted.is_some_and(has_reference);
            let (loader, file) = (loader.title(), file.clone());
            if must_be_unset {
                obstacles.push((name.clone(), Obstacle::LoadedAnyway { loader, file }));
            } else if is_expanded {
                obstacles.push((name.clone(), Obstacle::Expanded { loader, file }));
            }
        }
        obstacles
    }
}

impl AppView<'_> {
    fn value(&self, name: &str) -> Option<&Value> {
        if let Some((value, _)) = self.overridden.get(name) {
            return value.as_ref();
        }
        self.environment.get(name).or_else(|| self.loaded.get(name)?.value.as_ref())
    }

    /// Whether `file` has the values of development, although the user has chosen another environment.
    /// A file that the app's command asks for does not count.
    fn is_left_environment(&self, file: &TreePath) -> bool {
        let scope = self.app.scope;
        let run = AppRun {
            directory: &scope.directory,
            process: self.app.process,
            environment: &self.environment,
        };
        let is_development =
            |name: &str| [DEFAULT_ENVIRONMENT, SYMFONY_DEFAULT_MODE].contains(&name);
        scope.is_environment_explicit
            && !is_development(&scope.environment)
            && environment_of(file.file_name()).is_none_or(is_development)
            && !run.files_on_command_line().contains(file)
    }

    /// What keeps a variable of the service's command from reaching the app, if anything does.
    fn filter_obstacle(&self, name: &str) -> Option<Obstacle> {
        if let Some(filter) = &self.turbo_filter {
            let package = self.app.scope.directory.clone();
            return (!filter.passes(name)).then_some(Obstacle::FilteredByTurbo { package });
        }
        (self.app.process.has_cleared_environment && name != "PATH")
            .then_some(Obstacle::ClearedEnvironment)
    }
}

/// Whether even an app with an unknown loader must lack the value: no app can read it, or it
/// belongs to an environment that only git env has been told about.
pub fn needs_git_env(project: &Project, scope: &Scope, wanted: &Definition) -> bool {
    let is_environment_file =
        |file: &TreePath| scope.environment_files(&project.config).contains(file);
    is_hidden_from_apps(wanted)
        || (scope.environment != DEFAULT_ENVIRONMENT
            && wanted.source.file().is_some_and(is_environment_file))
}

/// Those of the loaded `files` whose values replace the app's environment, each with the reason.
fn overriding_files(
    app: &LoadingApp,
    run: AppRun,
    files: &[TreePath],
) -> Vec<(TreePath, Obstacle)> {
    // With the usual php.ini, PHP's own server does not show the environment to Symfony's loader.
    let mut words = run.process.arguments.iter().map(Value::expose);
    if app.loader == Some(Loader::Symfony)
        && words.clone().any(|word| word == "-S")
        && !words.any(|word| {
            word.split_once("variables_order=").is_some_and(|(_, order)| order.contains('E'))
        })
    {
        return files.iter().map(|file| (file.clone(), Obstacle::HiddenByPhp)).collect();
    }
    let with_reason = |named: &NamedFile| {
        let file = run.path_of(named).filter(|file| files.contains(file))?;
        Some((file.clone(), Obstacle::Overridden { file, source: named.source.clone() }))
    };
    app.scope.named.called().filter(|named| named.overrides).filter_map(with_reason).collect()
}

/// Sets or removes each variable of `overrides`.
pub fn apply_overrides(variables: &mut Variables, overrides: &Overrides) {
    for (name, value) in overrides {
        match value {
            Some(value) => variables.insert(name.clone(), value.clone()),
            None => variables.remove(name),
        };
    }
}

/// Whether `definition` is a temporary override, or is in a file that only git env can decrypt.
pub fn is_hidden_from_apps(definition: &Definition) -> bool {
    definition.source == Source::Temporary
        || definition.source.file().is_some_and(|file| !FileFormat::of(file).is_readable_by_apps())
}

/// Whether dotenv-expand would change `value`.
fn has_reference(value: &Value) -> bool {
    let text = value.expose();
    let starts_name =
        |rest: &str| rest.starts_with(|c: char| c.is_alphanumeric() || "_{".contains(c));
    text.contains("\\$") || text.split('$').skip(1).any(starts_name)
}
