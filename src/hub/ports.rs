//! Gives a new work tree its own ports, so that its servers can run at the same time as the servers
//! of the other work trees. Only variables with `local = true` in their rule are changed.

use std::collections::{BTreeMap, BTreeSet};
use std::io::ErrorKind;
use std::net::TcpListener;

use super::members;
use crate::config::{Config, ValueType};
use crate::diagnostic::HubNote;
use crate::error::Result;
use crate::format::{Document, EditOp, Type};
use crate::fs::TreePath;
use crate::project::{Project, Selection};
use crate::secret::name_words;
use crate::store::State;
use crate::value::Value;

/// Higher ports can be opened without root permission.
const LAST_PRIVILEGED_PORT: u16 = 1023;

/// The keys of `document` that are local ports, each with its port number.
fn local_ports<'a>(
    config: &'a Config,
    document: &'a Document,
) -> impl Iterator<Item = (&'a str, u16)> {
    let is_port = |name: &str, kind| {
        kind == Some(ValueType::Port) || name_words(name).iter().any(|word| word == "port")
    };
    let rules =
        config.rules.iter().filter(move |(name, rule)| rule.local && is_port(name, rule.kind));
    rules.filter_map(|(name, _)| {
        let port = document.get(name)?.template.as_literal()?.expose().parse().ok()?;
        Some((name.as_str(), port))
    })
}

/// Whether no process on this machine listens on `port` at a loopback address.
fn is_free(port: u16) -> bool {
    ["127.0.0.1", "::1"].iter().all(|host| {
        !TcpListener::bind((*host, port)).is_err_and(|cause| cause.kind() == ErrorKind::AddrInUse)
    })
}

/// The first port above `old_port` and up to `max_port` that is neither reserved nor in use.
fn next_free_port(old_port: u16, max_port: u16, reserved: &BTreeSet<u16>) -> Option<u16> {
    let mut candidates = (old_port.max(LAST_PRIVILEGED_PORT)..max_port).map(|port| port + 1);
    candidates.find(|port| !reserved.contains(port) && is_free(*port))
}

/// The local ports in the files of all members, even if their servers are not running. A member
/// that cannot be read is skipped.
fn ports_of_all_members(project: &Project, selection: &Selection) -> Result<BTreeSet<u16>> {
    let mut ports = BTreeSet::new();
    for member in members::list(project)?.members {
        let Ok(member) = member.open(project, selection) else { continue };
        let Ok(state) = member.project.load_all_files(&member.selection, &[]) else { continue };
        for document in state.documents() {
            ports.extend(local_ports(&project.config, &document).map(|(_, port)| port));
        }
    }
    Ok(ports)
}

/// Replaces the local ports in `new_files` with free ports. A port that an existing layer sets,
/// such as a committed `.env`, is overridden in the `.local` file of that layer instead.
pub(super) fn assign_free_ports(
    project: &Project,
    selection: &Selection,
    state: &mut State,
    new_files: &BTreeSet<TreePath>,
) -> Result<()> {
    let config = &project.config;
    let mut documents: Vec<_> = state.documents().collect();
    documents.retain(|document| local_ports(config, document).next().is_some());
    if documents.is_empty() {
        return Ok(());
    }
    let mut reserved = ports_of_all_members(project, selection)?;
    // Maps old ports to new ports, so that variables that had the same port still agree.
    let mut replacements = BTreeMap::new();
    for document in &documents {
        let directory = document.path.parent();
        let scope = project.scope_for_directory(selection, &directory, None, state);
        let local_layer = directory
            .join(format!("{}.local", document.path.file_name()))
            .filter(|file| scope.layers(config, state).contains(file));
        for (key, old_port) in local_ports(config, document) {
            // A `.local` file that the user already had is never changed.
            let can_add_key = |file: &TreePath| {
                (new_files.contains(file) || state.content(file).is_none())
                    && state.document(file).is_ok_and(|local| local.get(key).is_none())
            };
            let file = match &local_layer {
                _ if new_files.contains(&document.path) => &document.path,
                Some(file) if can_add_key(file) => file,
                _ => continue,
            };
            let max_port = config.rules[key].max.map_or(u16::MAX, |max| max as u16);
            let assigned = replacements.get(&old_port).copied();
            let Some(port) = assigned.or_else(|| next_free_port(old_port, max_port, &reserved))
            else {
                project.notes.note(HubNote::NoFreePort { key: key.to_owned() });
                continue;
            };
            reserved.insert(port);
            replacements.insert(old_port, port);

            let kind = document.get(key).and_then(|entry| entry.kind).unwrap_or(Type::String);
            let edit = EditOp::Typed(kind, Value::new(port.to_string()));
            let target = state.document(file)?;
            state.set_document(Document::clone(&target).edit(key, &edit)?.into())?;
            let note = HubNote::AssignedFreePort { key: key.to_owned(), file: file.to_string() };
            project.notes.note(note);
        }
    }
    note_addresses_with_old_ports(project, state, &replacements);
    Ok(())
}

/// Adds a note that names the variables that still contain an address such as `localhost:OLD_PORT`.
fn note_addresses_with_old_ports(
    project: &Project,
    state: &State,
    replacements: &BTreeMap<u16, u16>,
) {
    let old_addresses: Vec<_> = replacements
        .keys()
        .flat_map(|old_port| ["localhost", "127.0.0.1"].map(|host| format!("{host}:{old_port}")))
        .collect();
    let mut keys = BTreeSet::new();
    for document in state.documents().filter(|document| document.format().defines_variables()) {
        for entry in document.entries.iter() {
            let value = document.unexpanded_value(entry);
            if old_addresses.iter().any(|address| value.expose().contains(address)) {
                keys.insert(entry.key.clone());
            }
        }
    }
    if !keys.is_empty() {
        project.notes.note(HubNote::AddressesUseOldPort { keys: Vec::from_iter(keys) });
    }
}
