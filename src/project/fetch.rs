//! Resolves variables together with the values that only another program can supply. This is the
//! only place that fetches them, and commands that only look never come here.

use std::collections::BTreeSet;
use std::rc::Rc;

use super::{ConsentReason, Project};
use crate::diagnostic::ProviderNote;
use crate::error::{Error, Kind, Result};
use crate::resolve::{Definition, Failure, LayerStack, Resolved};
use crate::secret::Secrets;
use crate::source::{Fetched, Remote, SecretManagers, WrittenReference};
use crate::store::ReferenceTrust;

impl Project {
    /// Resolves `stack`, and fetches what the effective definitions that are wanted need. A value
    /// that cannot be fetched has an `access_error`.
    pub fn resolve_and_fetch(
        &self,
        stack: LayerStack,
        is_wanted: &dyn Fn(&Definition) -> bool,
    ) -> Result<Resolved> {
        let mut resolved =
            self.resolve_and_fetch_many(&[stack], &|_, definition| is_wanted(definition))?;
        Ok(resolved.pop().unwrap_or_default())
    }

    /// Like `resolve_and_fetch` for several stacks of one state, with one call to each provider for all
    /// of them. `is_wanted` also gets the index of the stack.
    pub fn resolve_and_fetch_many(
        &self,
        stacks: &[LayerStack],
        is_wanted: &dyn Fn(usize, &Definition) -> bool,
    ) -> Result<Vec<Resolved>> {
        Ok(self.resolve_and_keep_answers(stacks, is_wanted)?.0)
    }

    /// Like `resolve_and_fetch_many`, and also returns what the programs have answered.
    pub fn resolve_and_keep_answers(
        &self,
        stacks: &[LayerStack],
        is_wanted: &dyn Fn(usize, &Definition) -> bool,
    ) -> Result<(Vec<Resolved>, Fetched)> {
        let mut fetched = Fetched::default();
        // Files come first, because a decrypted value can be a reference.
        let resolved = self.resolve_with_files(stacks, is_wanted, &mut fetched)?;
        for (written, reason) in self.without_consent(stacks, &needed(&resolved, is_wanted))? {
            let error = reason.to_error(written.file.as_ref());
            fetched.refused.insert(written, error);
        }
        self.finish_fetching(stacks, is_wanted, resolved, fetched)
    }

    /// Fetches the references that `resolved` needs and that are not refused, and resolves again.
    fn finish_fetching(
        &self,
        stacks: &[LayerStack],
        is_wanted: &dyn Fn(usize, &Definition) -> bool,
        mut resolved: Vec<Resolved>,
        mut fetched: Fetched,
    ) -> Result<(Vec<Resolved>, Fetched)> {
        self.fetch_references(&needed(&resolved, is_wanted), &mut fetched);
        if !fetched.references.is_empty() || !fetched.refused.is_empty() {
            resolved = self.resolve_fetched(stacks, &fetched)?;
        }
        fail_unfetched(&mut resolved, is_wanted);
        self.remember_fetched_secrets(&resolved)?;
        Ok((resolved, fetched))
    }

    /// Like `resolve_and_fetch_many` for all variables, but no secret manager is called.
    pub fn resolve_without_providers(&self, stacks: &[LayerStack]) -> Result<Vec<Resolved>> {
        let resolved = self.resolve_with_files(stacks, &|_, _| true, &mut Fetched::default())?;
        self.remember_fetched_secrets(&resolved)?;
        Ok(resolved)
    }

    /// Like `resolve_and_fetch` for a command that needs each wanted value. If references need consent and
    /// `user_allows` says no, it fails before any secret manager is called.
    pub fn fetch_all_or_refuse(
        &self,
        stack: LayerStack,
        is_wanted: &dyn Fn(&Definition) -> bool,
        user_allows: impl FnOnce(&[(WrittenReference, ConsentReason)]) -> Result<bool>,
    ) -> Result<Resolved> {
        let mut fetched = Fetched::default();
        let is_wanted = &|_: usize, definition: &Definition| is_wanted(definition);
        let resolved = self.resolve_with_files(&[stack], is_wanted, &mut fetched)?;
        let waiting = self.without_consent(&[stack], &needed(&resolved, is_wanted))?;
        if let Some((first, reason)) = waiting.first() {
            if !user_allows(&waiting)? {
                return Err(reason.refusal_of(first));
            }
            if self.store.can_keep_state() {
                self.set_reference_trust(waiting.iter().map(|it| &it.0), ReferenceTrust::Allowed)?;
            }
        }
        let (mut resolved, _) = self.finish_fetching(&[stack], is_wanted, resolved, fetched)?;
        Ok(resolved.pop().unwrap_or_default())
    }

    fn resolve_with_files(
        &self,
        stacks: &[LayerStack],
        is_wanted: &dyn Fn(usize, &Definition) -> bool,
        fetched: &mut Fetched,
    ) -> Result<Vec<Resolved>> {
        self.fetch_opaque_layers(stacks, fetched)?;
        let mut resolved = self.resolve_fetched(stacks, fetched)?;
        // A decrypted value can refer to a variable in a further file.
        while self.decrypt_needed_files(stacks, &needed(&resolved, is_wanted), fetched) {
            resolved = self.resolve_fetched(stacks, fetched)?;
        }
        Ok(resolved)
    }

    fn resolve_fetched(&self, stacks: &[LayerStack], fetched: &Fetched) -> Result<Vec<Resolved>> {
        let resolve = |stack: &LayerStack| {
            self.resolve_stack(LayerStack { fetched: Some(fetched), ..*stack })
        };
        stacks.iter().map(resolve).collect()
    }

    fn without_consent(
        &self,
        stacks: &[LayerStack],
        needed: &BTreeSet<Remote>,
    ) -> Result<Vec<(WrittenReference, ConsentReason)>> {
        let Some(stack) = stacks.first().filter(|_| !needed.is_empty()) else {
            return Ok(Vec::new());
        };
        let to_check = needed.iter().filter_map(|remote| {
            let Remote::Reference(written) = remote else { return None };
            // The user typed a `--set` argument, and it overrides every other source.
            let is_typed = written.file.is_none()
                && stack.command_line.iter().any(|(name, _)| *name == written.variable);
            (!is_typed).then_some(written)
        });
        Ok(Vec::from_iter(self.consent_reasons(stack.state, to_check)?))
    }

    fn fetch_references(&self, needed: &BTreeSet<Remote>, fetched: &mut Fetched) {
        let mut references = BTreeSet::new();
        for remote in needed {
            if let Remote::Reference(written) = remote
                && !fetched.refused.contains_key(written)
            {
                references.insert(written.reference.clone());
            }
        }
        if references.is_empty() {
            return;
        }
        let managers = SecretManagers {
            store: &self.store,
            settings: &self.config.references,
            environment: &self.inherited,
            refresh: self.caller.refresh,
        };
        fetched.references = managers.fetch(&references);
    }

    /// Adds a note if one of the variables needs a reference that the user has not allowed.
    pub fn note_missing_consent(&self, stack: LayerStack, resolved: &[Resolved]) {
        let mut needed = needed(resolved, &|_, _| true);
        needed.retain(|remote| matches!(remote, Remote::Reference(_)));
        match self.without_consent(&[stack], &needed) {
            Ok(waiting) if waiting.is_empty() => {}
            Ok(waiting) if self.repo().lacks_git() => {
                let (first, reason) = &waiting[0];
                self.notes.note(reason.refusal_of(first).to_note_with_hint());
            }
            Ok(waiting) => {
                let names = BTreeSet::from_iter(waiting.into_iter().map(|(it, _)| it.variable));
                self.notes.note(ProviderNote::NeedConsent { names: Vec::from_iter(names) });
            }
            Err(error) => self.notes.note(error),
        }
    }

    /// Adds the fetched values to the index of keyed hashes, from which the hooks and the masks of
    /// other commands know them.
    fn remember_fetched_secrets(&self, resolved: &[Resolved]) -> Result<()> {
        let definitions = resolved.iter().flat_map(Resolved::effective_definitions);
        let fetched: Vec<_> = definitions.filter(|definition| definition.is_fetched()).collect();
        let mut directories = BTreeSet::new();
        for remote in fetched.iter().flat_map(|definition| &definition.remotes) {
            if let Remote::File(file) = remote {
                directories.insert(file.parent());
            }
        }
        let mut published = BTreeSet::new();
        if !directories.is_empty() {
            published = self.published_values(directories, &mut self.repo().object_reader()?)?;
        }
        let mut secrets = Secrets::default();
        for definition in fetched {
            let mut definition = definition.clone();
            definition.secret_pieces.retain(|piece| !published.contains(piece));
            definition.collect_secrets(&mut secrets, &self.classifier);
        }
        if secrets.iter().next().is_none() || !self.store.can_keep_state() {
            return Ok(());
        }
        self.store.remember_secrets(&secrets)
    }
}

/// Gives an `access_error` to each wanted value that still lacks something, so that no program gets
/// a reference as its value. A fetched value can select another reference, as in `${A:-op://...}`.
fn fail_unfetched(resolved: &mut [Resolved], is_wanted: &dyn Fn(usize, &Definition) -> bool) {
    for (index, resolved) in resolved.iter_mut().enumerate() {
        for definition in resolved.by_name.values_mut().filter_map(|all| all.last_mut()) {
            if definition.needs_fetching
                && definition.access_error().is_none()
                && is_wanted(index, definition)
            {
                let cause = "it depends on another value that is fetched";
                let error =
                    Error::new(Kind::NoAccess, cause).for_fetched_variable(&definition.name);
                definition.failure = Some(Failure::NoAccess(Rc::new(error)));
            }
        }
    }
}

/// What the wanted definitions still lack.
fn needed(
    resolved: &[Resolved],
    is_wanted: &dyn Fn(usize, &Definition) -> bool,
) -> BTreeSet<Remote> {
    let mut needed = BTreeSet::new();
    for (index, resolved) in resolved.iter().enumerate() {
        for definition in resolved.effective_definitions() {
            if definition.needs_fetching && is_wanted(index, definition) {
                needed.extend(definition.remotes.iter().cloned());
            }
        }
    }
    needed
}
