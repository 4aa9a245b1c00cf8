//! Gets the values of the files that dotenvx or sops has encrypted, and of named pipes.

use std::collections::BTreeSet;

use super::Project;
use crate::error::Result;
use crate::format::{DOTENVX_KEYS_FILE, EncryptionTool, dotenvx_private_keys};
use crate::fs::TreePath;
use crate::resolve::LayerStack;
use crate::source::{EncryptionTools, Fetched, Remote};
use crate::store::State;
use crate::value::Value;

impl Project {
    /// dotenvx and sops, with the user's environment and time limit.
    pub fn encryption_tools(&self) -> EncryptionTools<'_> {
        let timeout = self.config.references.timeout;
        EncryptionTools { repo: self.repo(), environment: &self.inherited, timeout }
    }

    /// Reads the named pipes, and the files that sops has wrapped. Any variable may be in such a
    /// layer, so it is always needed, and no value is certain without it.
    pub(super) fn fetch_opaque_layers(
        &self,
        stacks: &[LayerStack],
        fetched: &mut Fetched,
    ) -> Result<()> {
        for stack in stacks {
            for file in self.pipes_in(stack) {
                fetched.files.insert(file.clone(), Ok(self.pipe_variables(file)?));
            }
            for file in stack.files.iter().filter(|file| stack.state.is_wrapped_by_sops(file)) {
                self.decrypt_file(stack.state, file, fetched);
                if let Some(Err(error)) = fetched.files.get(file) {
                    return Err(error.clone());
                }
            }
        }
        Ok(())
    }

    /// Adds the `needed` files that `fetched` lacks, and returns whether there were any.
    pub(super) fn decrypt_needed_files(
        &self,
        stacks: &[LayerStack],
        needed: &BTreeSet<Remote>,
        fetched: &mut Fetched,
    ) -> bool {
        let count = fetched.files.len();
        for remote in needed {
            if let (Remote::File(file), Some(stack)) = (remote, stacks.first()) {
                self.decrypt_file(stack.state, file, fetched);
            }
        }
        fetched.files.len() > count
    }

    fn decrypt_file(&self, state: &State, file: &TreePath, fetched: &mut Fetched) {
        if !fetched.files.contains_key(file)
            && let (Some(tool), Some(content)) = (state.encrypted_by(file), state.content(file))
        {
            let variables = self.with_tools(state, file, |tools| {
                tools.decrypt_variables(
                    &self.store,
                    tool,
                    &file.to_path(&self.repo().root),
                    content,
                )
            });
            fetched.files.insert(file.clone(), variables);
        }
    }

    /// For `--reveal`: the plain text of `file`, if dotenvx or sops has encrypted it.
    pub fn decrypt_to_reveal(&self, state: &State, file: &TreePath) -> Result<Option<Value>> {
        let tool = state.encrypted_by(file).filter(|tool| *tool != EncryptionTool::GitCrypt);
        let (true, Some(tool), Some(content)) = (self.caller.reveal, tool, state.content(file))
        else {
            return Ok(None);
        };
        let path = file.to_path(&self.repo().root);
        self.with_tools(state, file, |tools| tools.decrypt_text(&self.store, tool, &path, content))
            .map(Some)
    }

    /// Calls `decrypt` with tools that also know the `.env.keys` of `state`. In a planned restore,
    /// that is not yet the version on disk.
    fn with_tools<T>(
        &self,
        state: &State,
        file: &TreePath,
        decrypt: impl FnOnce(&EncryptionTools) -> T,
    ) -> T {
        let keys_file = file.parent().join(DOTENVX_KEYS_FILE);
        let keys = keys_file.and_then(|keys_file| state.content(&keys_file));
        let mut environment = self.inherited.clone();
        for (name, key) in keys.into_iter().flat_map(dotenvx_private_keys) {
            environment.entry(name).or_insert(key);
        }
        decrypt(&EncryptionTools { environment: &environment, ..self.encryption_tools() })
    }
}
