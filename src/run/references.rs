//! `reference`: lists the references to secret managers, and records the user's consent to them.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::Serialize;

use crate::check::config_directories;
use crate::error::{Error, Kind, Result};
use crate::fs::TreePath;
use crate::project::{ConsentReason, Project, Selection};
use crate::resolve::{LayerStack, Resolved, is_template};
use crate::secret::{Redacted, Redactor};
use crate::source::{Remote, SecretReference, WrittenReference};
use crate::store::{Action, AuditItem, ReferenceTrust, State};
use crate::value::Value;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ReferenceAction {
    List,
    Allow,
    Deny,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct References {
    pub references: Vec<ListedReference>,
    /// The named pipes and encrypted files whose references are listed only with `--reveal`.
    pub unread_files: BTreeSet<TreePath>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct ListedReference {
    pub variable: String,
    pub reference: Redacted,
    /// `None` for a temporary override or a value of the shell.
    pub file: Option<TreePath>,
    /// Whether it may be fetched.
    pub allowed: bool,
    /// Why it needs consent.
    pub reason: Option<ConsentReason>,
}

impl ListedReference {
    pub(super) fn new(
        written: &WrittenReference,
        reason: Option<ConsentReason>,
        redactor: &Redactor,
    ) -> Self {
        Self {
            variable: written.variable.clone(),
            reference: redactor.secret_reference(&written.reference.text),
            file: written.file.clone(),
            allowed: reason.is_none(),
            reason,
        }
    }
}

/// Applies `action` to the references of `keys`, or without keys to all, and lists them.
pub fn references(
    project: &Project,
    selection: &Selection,
    action: ReferenceAction,
    keys: &[String],
) -> Result<References> {
    let state = project.load_all_files(selection, &[])?;
    let redactor = project.redactor_for_state(selection, &state)?;
    let mut present = spelled_out_references(&state);
    let mut unread_files = BTreeSet::new();
    for resolved in resolve_everywhere(project, selection, &state, action)? {
        for definition in resolved.by_name.values().flatten() {
            present.extend(definition.secret_references().cloned());
        }
        if !reads_hidden_values(project, action) {
            let remotes = resolved.effective_definitions().flat_map(|it| &it.remotes);
            unread_files.extend(remotes.filter_map(|remote| {
                if let Remote::File(file) = remote { Some(file.clone()) } else { None }
            }));
        }
        unread_files.extend(resolved.unread_layers);
    }
    let names: BTreeSet<_> = present.iter().map(|written| written.variable.as_str()).collect();
    if let Some(key) = keys.iter().find(|key| !names.contains(key.as_str())) {
        let message = format!("{} has no reference", redactor.name(&Value::new(key)));
        return Err(Error::new(Kind::UnknownKey, message).suggest(key, names));
    }
    let is_chosen = |name: &str| keys.is_empty() || keys.iter().any(|key| key == name);
    present.retain(|written| is_chosen(&written.variable));
    match action {
        ReferenceAction::List => {}
        ReferenceAction::Allow => project.set_reference_trust(&present, ReferenceTrust::Allowed)?,
        ReferenceAction::Deny => project.store.update_known_references(|known| {
            present.iter().for_each(|written| known.set(&written.id(), ReferenceTrust::Denied));
            known.deny(is_chosen);
        })?,
    }
    let revealed = present.iter().map(|written| AuditItem {
        file: written.file.clone(),
        variable: Some(written.variable.clone()),
        action: Action::Revealed,
    });
    let redactor = project.reveal(redactor, revealed.collect(), Vec::new())?;
    let reasons = project.consent_reasons(&state, &present)?;
    let listed = |written| ListedReference::new(written, reasons.get(written).copied(), &redactor);
    let mut references = Vec::from_iter(present.iter().map(listed));
    references.sort_by(|a, b| (&a.file, &a.variable).cmp(&(&b.file, &b.variable)));
    Ok(References { references, unread_files })
}

/// Whether named pipes are read, and the files of dotenvx and sops are decrypted.
fn reads_hidden_values(project: &Project, action: ReferenceAction) -> bool {
    action == ReferenceAction::Allow || project.caller.reveal
}

/// The references in the literal values of every environment's files.
fn spelled_out_references(state: &State) -> BTreeSet<WrittenReference> {
    let mut found = BTreeSet::new();
    for document in state.documents() {
        if !document.format().defines_variables() || is_template(&document.path) {
            continue;
        }
        for (entry, text) in document.all_secret_references() {
            if entry.template.as_literal().is_some() {
                found.insert(WrittenReference {
                    reference: SecretReference { text, directory: document.path.parent() },
                    variable: entry.key.clone(),
                    file: Some(document.path.clone()),
                });
            }
        }
    }
    found
}

/// The variables of each directory in the selected environment, and those of the selected directory
/// with each profile and with the shell on top.
fn resolve_everywhere(
    project: &Project,
    selection: &Selection,
    state: &State,
    action: ReferenceAction,
) -> Result<Vec<Resolved>> {
    let mut scopes = Vec::new();
    for directory in config_directories(project, selection, state) {
        let scope = project.scope_for_directory(selection, &directory, None, state);
        let mut layers = scope.layers(&project.config, state);
        // An error in one package must not keep the user from allowing the others.
        layers.retain(|file| state.document(file).is_ok() || state.is_wrapped_by_sops(file));
        scopes.push((layers, scope));
    }
    let mut stacks = Vec::new();
    for (layers, scope) in &scopes {
        let stack = project.layer_stack(layers, scope.loader(), state);
        stacks.push(stack);
        if scope.directory == selection.directory {
            stacks.push(LayerStack { inherited_wins: true, ..stack });
            for (name, lines) in &project.config.overrides {
                stacks.push(LayerStack { profile: Some((name, lines)), ..stack });
            }
        }
    }
    if reads_hidden_values(project, action) {
        return project.resolve_without_providers(&stacks);
    }
    stacks.into_iter().map(|stack| project.resolve_stack(stack)).collect()
}
