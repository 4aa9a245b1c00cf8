//! Finds the package that a key belongs to, for a command that runs above the packages.
//!
//! The selected directory's own layers come first. Then come the layers of the packages, and for a
//! key that is being set, the places that only expect it, such as a template. An app in the selected
//! directory keeps the keys that it expects.

use std::cell::OnceCell;
use std::collections::{BTreeMap, BTreeSet};

use super::expected_keys::{
    ExpectedKeys, find_expected_keys, has_only_local_values, is_in_app, runs_app,
};
use super::package_choice::{
    Choices, Doubt, PackageChooser, PackageQuestion, as_choices, manifest_directories,
};
use crate::config::{NamedFiles, has_manifest};
use crate::diagnostic::QueryNote;
use crate::edit::{KeyPackages, check_assignments, files_changed_by, staged_state_ignoring_errors};
use crate::error::Result;
use crate::format::{EditOp, word_offsets};
use crate::fs::TreePath;
use crate::project::{Package, PackageSearch, Project, Selection};
use crate::secret::Redactor;
use crate::store::State;
use crate::value::Value;

/// Where a change takes effect.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reach {
    OneFile,
    /// The change also reaches the files that have a copy of the value.
    Everywhere,
    /// A temporary override, which holds for the whole work tree.
    Temporary,
}

/// Whether one of `files` sets `key`. A file that does not parse counts if its text has the name.
fn has_key(files: &[TreePath], state: &State, key: &str) -> bool {
    files.iter().any(|file| match state.document(file) {
        Ok(document) => document.get(key).is_some(),
        Err(_) => {
            state.text(file).is_some_and(|text| word_offsets(text.expose(), key).next().is_some())
        }
    })
}

/// Whether a command may act on `package` without asking. Inside an app, a directory that only has
/// an env file may be anything, so it needs a manifest or a service too.
fn may_choose(project: &Project, package: &Package, is_in_app: bool) -> bool {
    !package.is_deployment
        && (!is_in_app
            || package.service.is_some()
            || has_manifest(&project.repo().root, package.directory()))
}

fn note_unreadable_files(project: &Project, PackageSearch { packages, state, .. }: &PackageSearch) {
    for file in packages.iter().flat_map(|package| &package.files) {
        if let Err(error) = state.document(file) {
            project.notes.note(error);
        }
    }
}

/// The selection from which `command` reads `key`, if that is a package. `layers` has the selected
/// layers.
pub(super) fn package_to_read(
    project: &Project,
    selection: &Selection,
    layers: &State,
    (command, key): (&'static str, &str),
    chooser: &mut dyn PackageChooser,
) -> Result<Option<Selection>> {
    let scope = project.scope(selection, layers);
    let own_files = project.existing_layers(&scope, layers);
    let has_pipe = scope.layers(&project.config, layers).iter().any(|it| layers.pipes.contains(it));
    if has_pipe
        || has_key(&own_files, layers, key)
        || own_files.iter().any(|it| layers.document(it).is_err())
    {
        return Ok(None);
    }
    let search = project.search_packages(selection, layers.clone())?;
    note_unreadable_files(project, &search);
    let PackageSearch { packages, state, .. } = &search;
    let (mut owners, others): (Vec<_>, Vec<_>) = {
        let is_in_app = !own_files.is_empty() || is_in_app(project, selection);
        let having_key = packages.iter().filter(|it| has_key(&it.files, state, key));
        let allowed = having_key.filter(|it| !is_in_app || may_choose(project, it, true));
        allowed.partition(|it| !it.is_deployment)
    };
    if !owners.is_empty()
        && (!own_files.is_empty() || runs_app(project, selection))
        && find_expected_keys(project, &search)?.is_expected_at_or_above(&selection.directory, key)
    {
        return Ok(None);
    }
    let mut doubt = Doubt::SeveralPackages;
    if owners.is_empty() {
        (owners, doubt) = (others, Doubt::OnlyForDeployment);
    }
    let shown_key = Redactor::by_shape().name(&Value::new(key)).to_string();
    let directory = match owners[..] {
        [] => return Ok(None),
        [owner] if !owner.is_deployment => owner.directory().clone(),
        // An override gives the key the same value in every package.
        _ if state.overrides.contains_key(key) => return Ok(None),
        _ => PackageQuestion { command, key: &shown_key, doubt, choices: as_choices(owners) }
            .ask(project, selection, chooser)?,
    };
    let note = QueryNote::KeysInPackage { keys: vec![shown_key], package: directory.to_string() };
    project.notes.note(note);
    Ok(Some(selection.in_directory(directory)))
}

/// The package of each key of `assignments`. The keys of the selected directory are left out.
pub fn packages_to_change(
    project: &Project,
    selection: &Selection,
    assignments: &[(String, EditOp)],
    reach: Reach,
    chooser: &mut dyn PackageChooser,
) -> Result<KeyPackages> {
    let is_app = selection.service.is_some() || is_in_app(project, selection);
    if is_app && !project.may_have_packages(selection) {
        return Ok(KeyPackages::new());
    }
    check_assignments(assignments)?;
    let staged = project.store.staged_edits()?;
    let layers = project.load_layers(selection, &files_changed_by(&staged))?;
    let own_files = project.existing_layers(&project.scope(selection, &layers), &layers);
    if assignments.iter().all(|(key, _)| has_key(&own_files, &layers, key)) {
        return Ok(KeyPackages::new());
    }
    let PackageSearch { state: on_disk, env_files, .. } =
        project.search_packages(selection, layers)?;
    let state = staged_state_ignoring_errors(project, &on_disk, &staged)?;
    let own_files = project.existing_layers(&project.scope(selection, &state), &state);
    let packages = project.packages(selection, &state, &env_files);
    let search = PackageSearch { packages, state, env_files };
    note_unreadable_files(project, &search);
    let has_own_file = own_files.iter().any(|file| !has_only_local_values(project, file));
    let mut finder = OwnerFinder {
        project,
        selection,
        redactor: project.redactor_for_state(selection, &search.state)?,
        expected: find_expected_keys(project, &search)?,
        search: &search,
        on_disk: &on_disk,
        is_in_app: is_app || has_own_file,
        has_own_app: has_own_file || runs_app(project, selection),
        place_of_new_keys: None,
        own_files,
        is_root_file_shared: OnceCell::new(),
        reach,
        chooser,
    };

    let mut key_packages = KeyPackages::new();
    let mut keys_by_package = BTreeMap::<_, Vec<_>>::new();
    for (key, op) in assignments {
        if !key_packages.contains_key(key)
            && let Place::Package(directory) = finder.place_of(key, op)?
        {
            keys_by_package.entry(directory.to_string()).or_default().push(finder.shown(key));
            key_packages.insert(key.clone(), directory);
        }
    }
    // An override is in no package, so the note would mislead.
    if reach != Reach::Temporary {
        for (package, keys) in keys_by_package {
            project.notes.note(QueryNote::KeysInPackage { keys, package });
        }
    }
    Ok(key_packages)
}

/// Where a key is changed.
#[derive(Clone)]
enum Place {
    Selected,
    Package(TreePath),
}

/// Finds the package of each key of one change.
struct OwnerFinder<'a> {
    project: &'a Project,
    selection: &'a Selection,
    /// The packages, with the staged changes applied.
    search: &'a PackageSearch,
    on_disk: &'a State,
    own_files: Vec<TreePath>,
    expected: ExpectedKeys,
    is_in_app: bool,
    /// Whether more than a template shows the app. A workspace's root may have one for its packages.
    has_own_app: bool,
    /// Where keys that nobody has go, once that is known.
    place_of_new_keys: Option<Place>,
    is_root_file_shared: OnceCell<bool>,
    reach: Reach,
    redactor: Redactor,
    chooser: &'a mut dyn PackageChooser,
}

impl OwnerFinder<'_> {
    fn shown(&self, key: &str) -> String {
        self.redactor.name(&Value::new(key)).to_string()
    }

    fn place_of(&mut self, key: &str, op: &EditOp) -> Result<Place> {
        let PackageSearch { packages, state, .. } = self.search;
        let is_unset = *op == EditOp::Unset;
        let command = if is_unset { "unset" } else { "set" };
        let is_in =
            |files: &[TreePath]| has_key(files, state, key) || has_key(files, self.on_disk, key);
        if is_in(&self.own_files) || (is_unset && self.reach == Reach::Everywhere) {
            return Ok(Place::Selected);
        }
        let is_expected_here =
            self.expected.is_expected_at_or_above(&self.selection.directory, key);
        // In a fresh clone, the shared file is still missing.
        if is_expected_here && (self.has_own_app || (!is_unset && self.is_root_file_shared())) {
            return Ok(Place::Selected);
        }
        let may_choose = |package: &&Package| may_choose(self.project, package, self.is_in_app);
        let (mut owners, others): (Vec<_>, Vec<_>) =
            packages.iter().filter(|package| is_in(&package.files)).partition(may_choose);
        let may_add_key = !is_unset && self.reach != Reach::Temporary;
        if owners.is_empty() && may_add_key && !is_expected_here {
            let expects_key = |it: &&Package| self.expected.is_expected_in(it.directory(), key);
            owners.extend(packages.iter().filter(expects_key).filter(may_choose));
        }
        match owners[..] {
            [] if self.is_in_app || self.reach == Reach::Temporary => Ok(Place::Selected),
            [] if !others.is_empty() => {
                self.ask(command, key, Doubt::OnlyForDeployment, as_choices(others))
            }
            [] if is_unset => Ok(Place::Selected),
            [] => self.place_new_key(key),
            [owner] => Ok(Place::Package(owner.directory().clone())),
            [first, ..] if self.has_same_effect_in(&owners, key, op) => {
                if self.reach == Reach::Temporary && !is_unset {
                    let packages = owners.iter().map(|it| it.directory().to_string()).collect();
                    let key = self.shown(key);
                    self.project.notes.note(QueryNote::OverrideReachesPackages { key, packages });
                }
                Ok(Place::Package(first.directory().clone()))
            }
            _ => self.ask(command, key, Doubt::SeveralPackages, as_choices(owners)),
        }
    }

    /// Whether a package loads the root's `.env`, or links to it. The file need not exist.
    fn is_root_file_shared(&self) -> bool {
        *self.is_root_file_shared.get_or_init(|| {
            let root = &self.project.repo().root;
            let Some(shared) = TreePath::new(".env") else { return false };
            let links_to_it = |file: &TreePath| {
                *file != shared && file.resolve_symlinks(root).as_ref() == Some(&shared)
            };
            self.search.env_files.iter().any(links_to_it)
                || !NamedFiles::find_below(root, &shared).is_empty()
        })
    }

    /// Whether the change is the same whichever of `owners` is chosen.
    fn has_same_effect_in(&self, owners: &[&Package], key: &str, op: &EditOp) -> bool {
        let literal_value = |package: &&Package| {
            let documents = package.files.iter().rev().map(|it| self.on_disk.readable_document(it));
            let mut templates =
                documents.filter_map(|document| Some(document.ok()?.get(key)?.template.clone()));
            templates.next()?.as_literal().cloned()
        };
        match self.reach {
            Reach::OneFile => false,
            Reach::Temporary => !matches!(op, EditOp::Template(_)),
            Reach::Everywhere => {
                let values: BTreeSet<_> = owners.iter().map(literal_value).collect();
                matches!(op, EditOp::Literal(_)) && values.len() == 1 && !values.contains(&None)
            }
        }
    }

    /// The user is asked once for all new keys of a change.
    fn place_new_key(&mut self, key: &str) -> Result<Place> {
        if let Some(known) = &self.place_of_new_keys {
            return Ok(known.clone());
        }
        let choices = self.choices_for_new_key()?;
        let place = if choices.is_empty() {
            Place::Selected
        } else {
            self.ask("set", key, Doubt::NewKey, choices)?
        };
        Ok(self.place_of_new_keys.insert(place).clone())
    }

    /// It is empty if a file in the selected directory is right after all.
    fn choices_for_new_key(&self) -> Result<Choices> {
        let Self { project, selection, search, .. } = *self;
        if self.is_root_file_shared() {
            return Ok(Choices::new());
        }
        let mut choices = as_choices(&search.packages);
        for directory in manifest_directories(project, selection)? {
            // Most manifests in a workspace belong to libraries, which load no dotenv file.
            let scope = project.scope_for_directory(selection, &directory, None, &search.state);
            if search.packages.is_empty() || scope.app.is_some() {
                choices.entry(directory).or_default();
            }
        }
        Ok(choices)
    }

    fn ask(
        &mut self,
        command: &'static str,
        key: &str,
        doubt: Doubt,
        choices: Choices,
    ) -> Result<Place> {
        let question = PackageQuestion { command, key: &self.shown(key), doubt, choices };
        question.ask(self.project, self.selection, self.chooser).map(Place::Package)
    }
}
