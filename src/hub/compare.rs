//! `hub diff`, and `diff` of two environments: what each side's variables come to, key by key.

use std::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use serde::Serialize;

use super::files;
use crate::error::{Error, Kind, Result};
use crate::format::{Entry, is_nested};
use crate::fs::TreePath;
use crate::layers::{Definition, is_layer_name};
use crate::secret::{Redactor, Secrets, Shown};
use crate::store::State;
use crate::value::{MASK, Value};
use crate::workspace::{Workspace, check_environment};

#[derive(Debug, Serialize, JsonSchema)]
pub struct Differences {
    pub comparisons: Vec<Pair>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct Pair {
    pub a: String,
    pub b: String,
    pub variables: Vec<Row>,
    /// Why `b` could not be compared.
    pub error: Option<Error>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct Row {
    pub name: String,
    /// A folder further down, or a JSON, YAML or TOML file. `None` for the current folder's layers.
    pub place: Option<TreePath>,
    pub status: Likeness,
    pub is_secret: bool,
    pub a: Option<Shown>,
    pub b: Option<Shown>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Likeness {
    Same,
    Different,
    OnlyInA,
    OnlyInB,
}

struct Side<'a> {
    name: &'a str,
    workspace: &'a Workspace,
    secrets: Secrets,
    values: BTreeMap<(Option<TreePath>, String), Definition>,
}

impl<'a> Side<'a> {
    fn read(
        name: &'a str,
        workspace: &'a Workspace,
        environment: Option<&str>,
        state: &State,
    ) -> Result<Self> {
        let (here, mut values, mut secrets) =
            (&workspace.folder, BTreeMap::new(), workspace.secrets(&[state]));
        let layered = state.files.keys().filter(|file| is_layer_name(file)).map(TreePath::folder);
        for folder in layered
            .filter(|folder| here.holds(folder))
            .chain([here.clone()])
            .collect::<BTreeSet<_>>()
        {
            let resolved =
                workspace.resolve(&workspace.scope_at(&folder, None, environment, state), state)?;
            resolved.require_access()?;
            let place = (folder != *here).then_some(folder);
            let is_own = |winner: &&Definition| {
                place.is_none() || winner.source.file().map(TreePath::folder) == place
            };
            for winner in resolved.winners().filter(|winner| winner.value.is_some()).filter(is_own)
            {
                winner.teach(&mut secrets, &workspace.classifier);
                values.insert((place.clone(), winner.name.clone()), winner.clone());
            }
        }
        Ok(Self { name, workspace, secrets, values })
    }

    fn of_member(name: &'a str, workspace: &'a Workspace) -> Result<Self> {
        let (state, _) = files::survey(workspace)?;
        let mut side =
            Self::read(name, workspace, workspace.caller.environment.as_deref(), &state)?;
        for document in
            state.documents().filter(|it| is_nested(&it.path) && workspace.folder.holds(&it.path))
        {
            let place = |entry: &Entry| {
                (
                    (Some(document.path.clone()), entry.key.clone()),
                    Definition::written(&document, entry),
                )
            };
            side.values.extend(document.entries.iter().map(place));
        }
        Ok(side)
    }

    /// Knows the other side's secrets too. The first judges, and the second shows.
    fn redactors(&self, other: &Self) -> Result<[Redactor; 2]> {
        let mut secrets = self.secrets.clone();
        secrets.add(&other.secrets);
        let (workspace, judge) = (self.workspace, self.workspace.redactor(&secrets)?);
        let shower = workspace.reveal_among(workspace.redactor(&secrets)?, self.values.values())?;
        Ok([judge, shower])
    }

    fn against(&self, other: &Self) -> Result<Pair> {
        let redactors = [self.redactors(other)?, other.redactors(self)?];
        let row = |key: &(Option<TreePath>, String)| {
            let sides = [self.values.get(key), other.values.get(key)];
            let judged = [0, 1].map(|side| sides[side]?.judged(&redactors[side][0]));
            // What one side's settings declare secret is so on the other too.
            let is_whole = judged.iter().flatten().any(|(shown, _)| shown.as_str() == MASK);
            let [a, b] = [0, 1].map(|side| {
                let (definition, redactor) = (sides[side]?, &redactors[side][1]);
                let shown = definition.shown(redactor)?;
                let hides = is_whole && !self.workspace.caller.reveal && !shown.as_str().is_empty();
                Some(if hides { redactor.open(&Value::new(MASK)) } else { shown })
            });
            let status = match sides.map(|side| side.map(|it| (&it.value, it.kind))) {
                [Some(_), None] => Likeness::OnlyInA,
                [None, _] => Likeness::OnlyInB,
                [a, b] if a == b => Likeness::Same,
                _ => Likeness::Different,
            };
            let is_path = key.0.as_ref().is_some_and(is_nested);
            let name = if is_path { redactors[0][0].key(&key.1) } else { key.1.clone() };
            let is_secret = judged.iter().flatten().any(|(_, is_secret)| *is_secret);
            Row { name, place: key.0.clone(), status, is_secret, a, b }
        };
        let keys: BTreeSet<_> = self.values.keys().chain(other.values.keys()).collect();
        Ok(Pair {
            a: self.name.into(),
            b: other.name.into(),
            variables: keys.into_iter().map(row).collect(),
            error: None,
        })
    }
}

/// `a`, or this work tree, against `b`, or against every other member.
pub fn compare_members(
    workspace: &Workspace,
    a: Option<&str>,
    b: Option<&str>,
) -> Result<Differences> {
    let members = super::list(workspace)?;
    let first = members.find(a.unwrap_or("."))?;
    let others = match b {
        Some(b) => vec![members.find(b)?],
        None => members.members.iter().filter(|other| other.path != first.path).collect(),
    };
    if others.is_empty() {
        return Err(Error::new(Kind::Usage, "the hub has only this work tree")
            .hint("add one with `git worktree add`, or a repository with `git env hub add PATH`"));
    }
    let opened = first.open(workspace)?;
    let a = Side::of_member(&first.name, &opened)?;
    let mut comparisons = Vec::new();
    for member in others {
        let pair = member
            .open(workspace)
            .and_then(|other| a.against(&Side::of_member(&member.name, &other)?));
        comparisons.push(pair.unwrap_or_else(|error| Pair {
            a: first.name.clone(),
            b: member.name.clone(),
            variables: Vec::new(),
            error: Some(error),
        }));
    }
    Ok(Differences { comparisons })
}

pub fn compare_environments(workspace: &Workspace, names: [&str; 2]) -> Result<Differences> {
    let mut state = State { overrides: Default::default(), ..workspace.survey(&[])? };
    for name in names {
        check_environment(name)?;
        let scope = workspace.scope_at(&workspace.folder, None, Some(name), &state);
        workspace.read_into(&mut state, &scope.files(&workspace.config));
        let own = scope.own_files(&workspace.config);
        if !state.files.keys().any(|file| own.iter().any(|own| own.name() == file.name())) {
            workspace.notes.note(format!("{name} has no files of its own"));
        }
    }
    let [a, b] = names.map(|name| Side::read(name, workspace, Some(name), &state));
    Ok(Differences { comparisons: vec![a?.against(&b?)?] })
}
