//! Builds the `Draft`. The user's existing settings have priority and are never changed. A contract
//! comes second, and detection fills the remaining gaps.

use serde_json::Value as Json;

use super::draft::{Draft, DraftEntry, Suggestion};
use super::ports::add_port_rules;
use super::rules::{add_declared_rules, remove_secrets_from_rules};
use super::services::add_detected_services;
use super::settings_text;
use super::todo::Todo;
use crate::config::{Config, SETTINGS_FILE, Service};
use crate::detect::DetectedProject;
use crate::diagnostic::SetupNote;
use crate::error::Result;
use crate::format::decode;
use crate::project::{Project, Questions};
use crate::secret::Redactor;
use crate::setup::contract::{self, members};

/// Builds the draft from `contract` and `detected`. This also changes `contract`: the secrets in
/// its `startup.env` are replaced with references.
pub fn build_draft(
    project: &Project,
    detected: &DetectedProject,
    mut contract: Option<&mut Json>,
    redactor: &Redactor,
    questions: Option<&mut dyn Questions>,
) -> Result<Draft> {
    let mut draft = Draft::default();
    if let Some(contract) = &mut contract {
        let secret_variables = contract::replace_startup_secrets(contract, redactor);
        draft = draft_from_contract(project, contract).unwrap_or_default();
        for variable in secret_variables {
            draft.todos.push(Todo::ContractSecretNotCopied { variable });
        }
    }
    add_declared_rules(&mut draft, detected, contract.as_deref());
    let port_variables = add_detected_services(project, detected, &mut draft, questions)?;
    remove_commented_services(project, &mut draft)?;
    remove_secrets(&mut draft, redactor);
    add_port_rules(&mut draft, port_variables);
    draft.rules.retain(|rule| !project.config.rules.contains_key(&rule.name));
    draft.todos.extend(draft.suggestions.iter().map(Suggestion::to_todo));
    Ok(draft)
}

/// Removes the services that the settings have as comments. That is how a user turns one off.
fn remove_commented_services(project: &Project, draft: &mut Draft) -> Result<()> {
    let Some(content) = project.store.read_file(&Config::path())? else { return Ok(()) };
    let text = decode(content.expose()).map(|(text, _)| text).unwrap_or_default();
    let names = settings_text::commented_services(&text);
    draft.services.retain(|service| !names.contains(&service.name.as_str()));
    Ok(())
}

/// The settings that `contract` describes and that the project does not have yet. Returns `None`,
/// and reports a note, if these settings are not valid.
fn draft_from_contract(project: &Project, contract: &Json) -> Option<Draft> {
    let mut settings = contract::to_settings(contract);
    let services = take_entries(&mut settings, "services");
    let rules = take_entries(&mut settings, "vars");
    let mut draft = Draft { services, rules, other_settings: settings, ..Draft::default() };
    let text = settings_text::added_lines("", &draft);
    if let Err(error) = Config::parse(&project.repo().root, &text) {
        // The message starts with `file:line:`, but this text is in no file that the user can open.
        let cause = error.message.splitn(3, ':').last().unwrap_or("").trim_start().to_owned();
        let contract = contract::PATH.into();
        project.notes.note(SetupNote::ContractHasInvalidSettings { contract, cause });
        return None;
    }
    draft.services.retain(|service| !is_declared(&project.config, service));
    // If the file exists, assume that its author left the other settings out on purpose.
    if project.repo().root.join(SETTINGS_FILE).exists() {
        draft.other_settings = Json::Null;
    }
    Some(draft)
}

/// Removes `table` from the settings of a contract, and returns its entries.
fn take_entries(settings: &mut Json, table: &str) -> Vec<DraftEntry> {
    let table = settings.as_object_mut().and_then(|settings| settings.remove(table));
    members(&table.unwrap_or_default())
        .map(|(name, fields)| DraftEntry {
            name: name.clone(),
            fields: fields.clone(),
            source: contract::PATH.into(),
        })
        .collect()
}

/// Whether `config` has a service with the same name, or a server in the same directory.
fn is_declared(config: &Config, drafted: &DraftEntry) -> bool {
    let is_server_in_same_dir =
        |service: &Service| service.external.is_none() && drafted.dir() == service.dir.as_str();
    config.services.contains_key(&drafted.name)
        || (drafted.has_command() && config.services.values().any(is_server_in_same_dir))
}

/// Removes the secrets from the draft, because the settings are committed. A service whose command
/// has a secret is left out.
fn remove_secrets(draft: &mut Draft, redactor: &Redactor) {
    let has_secret = |service: &mut DraftEntry| {
        // Arrays hold names of variables and files. They are not secrets, even if they look random.
        members(&service.fields)
            .any(|(_, value)| !value.is_array() && redactor.has_secret_in_json(value))
    };
    let suggested = draft.suggestions.extract_if(.., |it| has_secret(&mut it.service));
    let removed = draft.services.extract_if(.., has_secret).chain(suggested.map(|it| it.service));
    for DraftEntry { name, source, .. } in removed {
        draft.todos.push(Todo::CommandHasSecret { service: name, source });
    }
    remove_secrets_from_rules(draft, redactor);
}
