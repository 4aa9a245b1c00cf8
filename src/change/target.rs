//! Which file a key is written to.

use std::cell::RefCell;
use std::collections::BTreeMap;

use super::guard::exposure;
use crate::error::{Error, Kind, Result};
use crate::format::{Loader, is_encrypted};
use crate::fs::TreePath;
use crate::layers::{DEFAULT_ENVIRONMENT, Resolved, Scope};
use crate::store::State;
use crate::workspace::Workspace;

/// The layers as they would be with the stage applied.
pub struct Targets<'a> {
    workspace: &'a Workspace,
    state: &'a State,
    scope: Scope,
    layers: Vec<TreePath>,
    /// Whether only the environment's own files may be written.
    targets_environment: bool,
    pub resolved: Resolved,
    /// What `exposure` has said of each file, so that git is not asked again for every key.
    exposures: RefCell<BTreeMap<TreePath, Option<&'static str>>>,
}

impl<'a> Targets<'a> {
    pub fn new(workspace: &'a Workspace, state: &'a State) -> Result<Self> {
        let scope = workspace.scope(state);
        let resolved = workspace.resolve(&scope, state)?;
        Ok(Self::with(workspace, state, scope, resolved))
    }

    fn with(workspace: &'a Workspace, state: &'a State, scope: Scope, resolved: Resolved) -> Self {
        let (config, mut layers) = (&workspace.config, scope.layers(&workspace.config, state));
        // A declared service is given its parents' layers too.
        let is_given = scope
            .app
            .as_ref()
            .is_some_and(|app| config.services.values().any(|s| s.dir == app.folder));
        // Only `encrypt` and `-f` start an encrypted file.
        layers.retain(|layer| match is_encrypted(layer) {
            true => state.vault(layer).map_or(true, |vault| vault.is_some()),
            false => is_given || scope.is_within_reach(config, state, layer),
        });
        let targets_environment = workspace.targets_environment(state);
        Self {
            workspace,
            state,
            scope,
            layers,
            targets_environment,
            resolved,
            exposures: RefCell::default(),
        }
    }

    /// Needs no file to parse.
    pub fn place_for_new_key(workspace: &'a Workspace, state: &'a State) -> Result<TreePath> {
        Self::with(workspace, state, workspace.scope(state), Resolved::default()).choose("")
    }

    /// The layers that define `key`, highest first.
    pub fn holders(&self, key: &str) -> Vec<TreePath> {
        let definitions = self.resolved.by_name.get(key).into_iter().flatten().rev();
        let mut files: Vec<_> = definitions.filter_map(|d| d.source.file().cloned()).collect();
        files.dedup();
        files
    }

    /// Whether `file` belongs to the environment that the user chose. With none chosen, any does.
    pub fn suits_environment(&self, file: &TreePath) -> bool {
        let own = self.scope.own_files(&self.workspace.config);
        // To a loader with one file, that is the default environment's.
        let is_default = self.scope.environment == DEFAULT_ENVIRONMENT
            && !self.layers.iter().any(|layer| own.contains(layer) && !is_encrypted(layer));
        !self.targets_environment || own.is_empty() || own.contains(file) || is_default
    }

    /// The file that supplies the key now; else the nearest that exists; else a new one.
    pub fn choose(&self, key: &str) -> Result<TreePath> {
        let suitable = || self.layers.iter().filter(|layer| self.suits_environment(layer));
        let exists = |layer: &&TreePath| self.state.content(layer).is_some();
        let holder =
            self.holders(key).into_iter().find(|file| suitable().any(|layer| layer == file));

        // A new file goes beside the nearest there is, or else to the root or the service's folder.
        let is_service =
            |folder: &TreePath| self.workspace.config.services.values().any(|s| s.dir == *folder);
        let nearest = self.layers.iter().rfind(exists).map(TreePath::folder);
        let home = nearest
            .or_else(|| self.scope.folder.descent().into_iter().rfind(is_service))
            .unwrap_or_default();
        let beside = || suitable().filter(|layer| layer.folder() == home);
        let existing = match self.targets_environment {
            true => beside().find(exists),
            false if self.workspace.config.layers.is_some() => {
                suitable().filter(|layer| !is_encrypted(layer)).rfind(exists)
            }
            false => suitable()
                .filter(|layer| matches!(layer.name(), ".env" | ".env.local"))
                .rfind(exists),
        };
        let chosen = existing.or_else(|| beside().next()).or_else(|| suitable().next());
        holder.or(chosen.cloned()).ok_or_else(|| match (self.scope.loader(), &self.scope.environment) {
            (Some(Loader::Laravel), name) => Error::new(Kind::Refused, format!("there is no .env.{name}, and Laravel would read it in place of .env"))
                .hint("copy .env to it first, so that it has every key"),
            (Some(loader), name) => Error::new(Kind::Refused, format!("{} does not read .env.{name}; nothing was changed", loader.title()))
                .hint(format!("write it anyway with `-f .env.{name}`, or list the app's files in the `layers` setting")),
            (None, _) => Error::new(Kind::Usage, "no layer can take this key").hint("name a file with -f"),
        })
    }

    /// Where a secret goes instead, if git could commit `file`: the `.local` file above it.
    pub fn shelter(&self, key: &str, file: TreePath) -> Result<TreePath> {
        let mut exposures = self.exposures.borrow_mut();
        if !exposures.contains_key(&file) {
            exposures.insert(file.clone(), exposure(self.workspace, &file)?);
        }
        let Some(how) = exposures[&file] else { return Ok(file) };
        let local = file.folder().join(format!("{}.local", file.name()));
        // With nowhere else to go, the write itself is refused.
        let Some(local) = local.filter(|local| self.layers.contains(local)) else {
            return Ok(file);
        };
        self.workspace
            .notes
            .note(format!("{key} is a secret and git {how} {file}, so it goes to {local}"));
        Ok(local)
    }
}
