//! Compares the resolved variables of two hub members (`hub diff`), or of two environments
//! (`diff -e A -e B`).

use std::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use serde::Serialize;

use super::ignored_files::ConfigFiles;
use super::local::{PortMap, Tree};
use super::members;
use crate::diagnostic::{HubHint, ProjectNote};
use crate::error::{Error, Kind, Result};
use crate::format::FileFormat;
use crate::fs::TreePath;
use crate::project::{Project, Selection, check_environment_name};
use crate::resolve::{Definition, is_layer_name};
use crate::secret::{Redacted, Redactor, Secrets};
use crate::store::State;
use crate::value::MASK;

#[derive(Debug, Serialize, JsonSchema)]
pub struct Differences {
    pub comparisons: Vec<Pair>,
    /// Work trees should share their secrets, but between environments that is worth noticing.
    #[serde(skip)]
    pub lists_equal_secrets: bool,
}

/// The comparison of the two members or environments that `a` and `b` name.
#[derive(Debug, Serialize, JsonSchema)]
pub struct Pair {
    pub a: String,
    pub b: String,
    pub variables: Vec<ComparedVariable>,
    /// Why `b` could not be compared.
    pub error: Option<Error>,
}

/// One variable, with its value on each side.
#[derive(Debug, Serialize, JsonSchema)]
pub struct ComparedVariable {
    pub name: String,
    /// The subdirectory, or the JSON, YAML or TOML file, that defines the variable. `None` for the
    /// layers of the current directory.
    pub place: Option<TreePath>,
    pub status: ComparisonStatus,
    pub is_secret: bool,
    /// The values differ as they should: the variable is local to each work tree, or it points at a
    /// local port and is otherwise the same.
    pub is_local: bool,
    pub a: Option<Redacted>,
    pub b: Option<Redacted>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ComparisonStatus {
    Same,
    Different,
    OnlyInA,
    OnlyInB,
}

/// Identifies the same variable on both sides of a comparison.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct VariableId {
    /// A subdirectory or a structured file. `None` for the layers of the current directory.
    location: Option<TreePath>,
    name: String,
}

/// The variables of one member or one environment.
struct Side<'a> {
    name: &'a str,
    project: &'a Project,
    secrets: Secrets,
    definitions: BTreeMap<VariableId, Definition>,
    /// The local values of a member. `None` for an environment.
    tree: Option<Tree>,
}

/// The redactors of one side. They know the secrets of both sides.
struct Redactors {
    /// Always redacts secrets. It decides whether a value is secret.
    classifying: Redactor,
    /// Produces the output. It redacts nothing if the caller uses `--reveal`.
    output: Redactor,
}

/// The value of a variable on one side, as it may be printed.
#[derive(Default)]
struct SideValue {
    /// `None` if this side does not set the variable.
    text: Option<Redacted>,
    is_secret: bool,
    /// Whether the whole value is secret, and not only a part such as the password in a URL.
    is_fully_secret: bool,
}

impl SideValue {
    fn new(definition: Option<&Definition>, redactors: &Redactors) -> Self {
        let Some(definition) = definition else { return Self::default() };
        let Some((redacted, is_secret)) = definition.redact_and_classify(&redactors.classifying)
        else {
            return Self::default();
        };
        Self {
            text: definition.redacted_value(&redactors.output),
            is_secret,
            is_fully_secret: redacted.as_str() == MASK,
        }
    }

    fn redact_unless_empty(&mut self) {
        if self.text.as_ref().is_some_and(|text| !text.as_str().is_empty()) {
            self.text = Some(Redacted::mask());
        }
    }
}

impl<'a> Side<'a> {
    /// Resolves the layers of the selected directory and of each subdirectory that has layers.
    fn from_layers(
        name: &'a str,
        project: &'a Project,
        selection: &'a Selection,
        environment: Option<&str>,
        state: &State,
    ) -> Result<Self> {
        let current = &selection.directory;
        let mut secrets = project.secrets(selection, &[state]);
        let layers = state.files.keys().filter(|file| is_layer_name(file));
        let mut directories: BTreeSet<_> =
            layers.map(TreePath::parent).filter(|directory| current.contains(directory)).collect();
        directories.insert(current.clone());

        let mut definitions = BTreeMap::new();
        for directory in directories {
            let scope = project.scope_in_environment(&directory, None, environment, state);
            let resolved = project.resolve(&scope, state)?;
            resolved.require_access()?;
            // Equal values have different ciphertexts, so they cannot be compared without the tool.
            let encrypted = resolved.effective_definitions().filter(|it| it.awaits_file());
            for file in encrypted.filter_map(|it| it.source.file()).chain(&resolved.unread_layers) {
                state.readable_document(file)?;
            }
            let location = if directory == *current { None } else { Some(directory) };
            for definition in resolved.effective_definitions() {
                // A subdirectory does not repeat the variables that it gets from its parents.
                let is_from_parent = location.is_some()
                    && definition.source.file().map(TreePath::parent) != location;
                if definition.value.is_none() || is_from_parent {
                    continue;
                }
                definition.collect_secrets(&mut secrets, &project.classifier);
                let id = VariableId { location: location.clone(), name: definition.name.clone() };
                definitions.insert(id, definition.clone());
            }
        }
        Ok(Self { name, project, secrets, definitions, tree: None })
    }

    /// Reads a member's layers, and also the keys of its JSON, YAML and TOML files.
    fn from_member(name: &'a str, project: &'a Project, selection: &'a Selection) -> Result<Self> {
        let state = ConfigFiles::load(project, selection)?.state;
        let environment = selection.environment.as_deref();
        let mut side = Self::from_layers(name, project, selection, environment, &state)?;
        let structured_files = state.documents().filter(|document| {
            document.format().is_standalone_config() && selection.directory.contains(&document.path)
        });
        for document in structured_files {
            for entry in document.entries.iter() {
                let location = Some(document.path.clone());
                let id = VariableId { location, name: entry.key.clone() };
                side.definitions.insert(id, Definition::from_entry(&document, entry));
            }
        }
        side.tree = Some(Tree::read(project, &state, &project.config));
        Ok(side)
    }

    fn redactors(&self, other: &Self) -> Result<Redactors> {
        let project = self.project;
        let mut secrets = self.secrets.clone();
        secrets.add(&other.secrets);
        Ok(Redactors {
            classifying: project.redactor(&secrets)?,
            output: project
                .reveal_definitions(project.redactor(&secrets)?, self.definitions.values())?,
        })
    }

    /// Compares this side, as `a`, with `other`, as `b`.
    fn compare_with(&self, other: &Self) -> Result<Pair> {
        let redactors_a = self.redactors(other)?;
        let redactors_b = other.redactors(self)?;
        let ids: BTreeSet<_> = self.definitions.keys().chain(other.definitions.keys()).collect();
        let is_same_repository = self.project.repo().common_dir == other.project.repo().common_dir;
        let trees = self.tree.as_ref().zip(other.tree.as_ref()).filter(|_| is_same_repository);
        let ports = trees.map(|(a, b)| a.ports_to(b));
        let mut variables = Vec::new();
        for id in ids {
            let definition_a = self.definitions.get(id);
            let definition_b = other.definitions.get(id);
            let mut a = SideValue::new(definition_a, &redactors_a);
            let mut b = SideValue::new(definition_b, &redactors_b);
            // If the settings of one side declare a variable secret, it is redacted on both sides.
            if (a.is_fully_secret || b.is_fully_secret) && !self.project.caller.reveal {
                a.redact_unless_empty();
                b.redact_unless_empty();
            }
            // In a structured file, a key path can contain a secret.
            let is_key_path = id
                .location
                .as_ref()
                .is_some_and(|file| FileFormat::of(file).is_standalone_config());
            let status = compare_definitions(definition_a, definition_b);
            let is_local = status != ComparisonStatus::Same
                && ports.as_ref().is_some_and(|ports| {
                    self.project.config.is_local(&id.name)
                        || differs_only_in_ports(ports, definition_a.zip(definition_b))
                });
            variables.push(ComparedVariable {
                name: if is_key_path {
                    redactors_a.classifying.key(&id.name)
                } else {
                    id.name.clone()
                },
                place: id.location.clone(),
                status,
                is_local,
                is_secret: a.is_secret || b.is_secret,
                a: a.text,
                b: b.text,
            });
        }
        Ok(Pair { a: self.name.into(), b: other.name.into(), variables, error: None })
    }
}

fn differs_only_in_ports(ports: &PortMap, definitions: Option<(&Definition, &Definition)>) -> bool {
    let Some((a, b)) = definitions else { return false };
    let Some((file, value)) = a.source.file().zip(a.value.as_ref()) else { return false };
    ports.translate_value(&State::default(), file, &a.name, value) == b.value
}

fn compare_definitions(a: Option<&Definition>, b: Option<&Definition>) -> ComparisonStatus {
    match (a, b) {
        (Some(_), None) => ComparisonStatus::OnlyInA,
        (None, _) => ComparisonStatus::OnlyInB,
        (Some(a), Some(b)) if a.value == b.value && a.kind == b.kind => ComparisonStatus::Same,
        (Some(_), Some(_)) => ComparisonStatus::Different,
    }
}

/// Compares member `a` (default: this work tree) with member `b` (default: each other member).
pub fn compare_members(
    project: &Project,
    selection: &Selection,
    a: Option<&str>,
    b: Option<&str>,
) -> Result<Differences> {
    let members = members::list(project)?;
    let first = members.find(a.unwrap_or("."))?;
    let others = match b {
        Some(b) => vec![members.find(b)?],
        None => members.members.iter().filter(|other| other.path != first.path).collect(),
    };
    if others.is_empty() {
        let message = "the hub has only this work tree, so there is nothing to compare";
        return Err(Error::new(Kind::Usage, message).hint(HubHint::AddMember));
    }
    let opened = first.open(project, selection)?;
    let first_side = Side::from_member(&first.name, &opened.project, &opened.selection)?;
    let mut comparisons = Vec::new();
    for member in others {
        let pair = member.open(project, selection).and_then(|other| {
            let other_side = Side::from_member(&member.name, &other.project, &other.selection)?;
            first_side.compare_with(&other_side)
        });
        comparisons.push(pair.unwrap_or_else(|error| Pair {
            a: first.name.clone(),
            b: member.name.clone(),
            variables: Vec::new(),
            error: Some(error),
        }));
    }
    Ok(Differences { comparisons, lists_equal_secrets: false })
}

/// Compares two environments of this work tree. Temporary overrides are ignored.
pub fn compare_environments(
    project: &Project,
    selection: &Selection,
    names: [&str; 2],
) -> Result<Differences> {
    let mut state = project.load_all_files(selection, &[])?;
    state.overrides.clear();
    for name in names {
        check_environment_name(name)?;
        let scope = project.scope_in_environment(&selection.directory, None, Some(name), &state);
        project.load_files(&mut state, &scope.candidate_files(&project.config));
        let candidates = scope.environment_files(&project.config);
        // Only the file names are compared, so a file in any directory counts.
        let exists = |candidate: &TreePath| {
            state.files.keys().any(|file| file.file_name() == candidate.file_name())
        };
        if !candidates.iter().any(exists) {
            project.notes.note(ProjectNote::NoEnvironmentFile { environment: name.to_owned() });
        }
    }
    let [a, b] = names.map(|name| Side::from_layers(name, project, selection, Some(name), &state));
    Ok(Differences { comparisons: vec![a?.compare_with(&b?)?], lists_equal_secrets: true })
}
