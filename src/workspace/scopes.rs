//! Which environment and which loader apply, from where.

use std::collections::BTreeSet;

use super::{Workspace, check_environment};
use crate::config::Service;
use crate::error::Result;
use crate::format::{Loader, is_encrypted};
use crate::fs::TreePath;
use crate::layers::{DEFAULT_ENVIRONMENT, Resolved, Scope, Stack};
use crate::store::State;
use crate::value::Value;

impl Workspace {
    /// The environment in force, given the one that was `named` on the command line, if any.
    pub fn environment(&self, named: Option<&str>, state: &State) -> String {
        let chosen = state.environment.as_deref().or(self.config.environment.as_deref());
        named.or(chosen).unwrap_or(DEFAULT_ENVIRONMENT).to_owned()
    }

    pub fn scope(&self, state: &State) -> Scope {
        self.scope_from(&self.folder, self.service.as_ref(), state)
    }

    /// The layers as seen from `folder`, by `service` if one is meant.
    pub fn scope_at(
        &self,
        folder: &TreePath,
        service: Option<&Service>,
        named: Option<&str>,
        state: &State,
    ) -> Scope {
        let mut apps = self.apps.borrow_mut();
        let app = apps.entry((folder.clone(), service.map(|service| service.name.clone())));
        let app =
            app.or_insert_with(|| self.config.app(&self.repo().root, folder, service)).clone();
        let is_chosen =
            named.is_some() || state.environment.is_some() || self.config.environment.is_some();
        // Laravel goes by APP_ENV only if that is set before it reads any file.
        let laravel = self.inherited.get("APP_ENV").map(Value::expose).filter(|name| {
            !is_chosen
                && app.as_ref().is_some_and(|app| app.loader == Loader::Laravel)
                && check_environment(name).is_ok()
        });
        let environment = self.environment(named.or(laravel), state);
        Scope {
            folder: folder.clone(),
            environment,
            is_chosen: is_chosen || laravel.is_some(),
            app,
        }
    }

    /// The same environment, from another folder.
    pub fn scope_from(&self, folder: &TreePath, service: Option<&Service>, state: &State) -> Scope {
        self.scope_at(folder, service, self.caller.environment.as_deref(), state)
    }

    /// The loaders that are known to read `file`, the nearest first.
    pub fn loaders_of(&self, file: &TreePath, state: &State) -> Vec<Loader> {
        if is_encrypted(file) {
            return Vec::new();
        }
        let services = self
            .config
            .services
            .values()
            .map(|service| self.scope_from(&service.dir, Some(service), state));
        let shared = services.filter(|scope| {
            scope.layers(&self.config, state).contains(file)
                && scope.is_within_reach(&self.config, state, file)
        });
        let here = Some(self.scope(state)).filter(|scope| {
            scope.files(&self.config).contains(file)
                && scope.is_within_reach(&self.config, state, file)
        });
        let own = here.unwrap_or_else(|| self.scope_from(&file.folder(), None, state));
        let mut loaders: Vec<_> =
            [own].into_iter().chain(shared).filter_map(|scope| scope.loader()).collect();
        let mut seen = BTreeSet::new();
        loaders.retain(|loader| seen.insert(*loader));
        loaders
    }

    /// These files with nothing above them but the temporary overrides, as this process sees them.
    pub fn stack<'a>(
        &'a self,
        files: &'a [TreePath],
        loader: Option<Loader>,
        state: &'a State,
    ) -> Stack<'a> {
        Stack {
            files,
            loader,
            state,
            inherited: &self.inherited,
            inherited_wins: self.config.inherited_wins,
            profile: None,
            command_line: &[],
            time: None,
            classifier: &self.classifier,
            surroundings: self,
        }
    }

    pub fn resolve(&self, scope: &Scope, state: &State) -> Result<Resolved> {
        Resolved::new(self.stack(&scope.layers(&self.config, state), scope.loader(), state))
    }

    /// Passes on the first few remarks on these variables, or on `key` and the files as a whole.
    pub fn mention_remarks(&self, resolved: &Resolved, key: Option<&str>) {
        let concerns =
            |name: &Option<String>| key.is_none() || name.is_none() || name.as_deref() == key;
        let remarks = resolved.remarks.iter().filter(|(name, _)| concerns(name));
        remarks.take(24).for_each(|(_, remark)| self.notes.note(remark));
    }

    /// Names the files that look like layers, and that the loader does not read: all of them, or
    /// those that set `key`.
    pub fn mention_unread(&self, scope: &Scope, state: &State, key: Option<&str>) {
        for file in state.files.keys().filter(|file| key.is_none() && is_encrypted(file)) {
            if let Ok(None) = state.vault(file) {
                self.notes.note(format!("{file} was not written by git env, and is passed over"));
            }
        }
        let Some(loader) = scope.loader().map(Loader::title) else { return };
        let layers = scope.layers(&self.config, state);
        let concerns = |file: &TreePath| {
            key.is_none_or(|key| state.document(file).is_ok_and(|d| d.get(key).is_some()))
        };
        for file in scope
            .files(&self.config)
            .into_iter()
            .filter(|file| !is_encrypted(file) && state.content(file).is_some() && concerns(file))
        {
            if !layers.contains(&file) {
                self.notes.note(format!("{loader} does not read {file}, so it is left out"));
            } else if !scope.is_within_reach(&self.config, state, &file) {
                self.notes.note(format!(
                    "{loader} does not read {file}; the app gets it only if git env starts it"
                ));
            }
        }
    }
}
