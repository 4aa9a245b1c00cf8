//! A new work tree gets ports of its own, so that its servers can run beside the others'.

use std::collections::{BTreeMap, BTreeSet};
use std::io::ErrorKind;
use std::net::TcpListener;

use crate::config::{Config, ValueType};
use crate::error::Result;
use crate::format::{Document, Setting, Type};
use crate::fs::TreePath;
use crate::notes::listed;
use crate::secret::words;
use crate::store::State;
use crate::value::Value;
use crate::workspace::Workspace;

/// The keys of `document` that are local ports, each with its number.
fn local_ports<'a>(
    config: &'a Config,
    document: &'a Document,
) -> impl Iterator<Item = (&'a str, u16)> {
    let is_port = |name: &str, kind| {
        kind == Some(ValueType::Port) || words(name).iter().any(|word| word == "port")
    };
    let rules =
        config.rules.iter().filter(move |(name, rule)| rule.local && is_port(name, rule.kind));
    rules.filter_map(|(name, _)| {
        Some((name.as_str(), document.get(name)?.template.as_literal()?.expose().parse().ok()?))
    })
}

fn is_free(port: u16) -> bool {
    ["127.0.0.1", "::1"].iter().all(|host| {
        !TcpListener::bind((*host, port)).is_err_and(|cause| cause.kind() == ErrorKind::AddrInUse)
    })
}

/// Those that any member has, whether or not its servers run now.
fn spoken_for(workspace: &Workspace) -> Result<BTreeSet<u16>> {
    let members = super::list(workspace)?.members;
    let states = members.iter().filter_map(|member| member.open(workspace).ok()?.survey(&[]).ok());
    let documents: Vec<_> =
        states.flat_map(|state| state.documents().collect::<Vec<_>>()).collect();
    Ok(documents
        .iter()
        .flat_map(|document| local_ports(&workspace.config, document))
        .map(|(_, port)| port)
        .collect())
}

/// Moves the local ports in the `new` files of `state`. One that a committed layer sets is overridden
/// in the `.local` file above it.
pub(super) fn assign(
    workspace: &Workspace,
    state: &mut State,
    new: &BTreeSet<TreePath>,
) -> Result<()> {
    let config = &workspace.config;
    let documents: Vec<_> =
        state.documents().filter(|it| local_ports(config, it).next().is_some()).collect();
    if documents.is_empty() {
        return Ok(());
    }
    let (mut taken, mut moved) = (spoken_for(workspace)?, BTreeMap::new());
    for document in &documents {
        let scope = workspace.scope_from(&document.path.folder(), None, state);
        let above = document.path.folder().join(format!("{}.local", document.path.name()));
        let above = above.filter(|file| scope.layers(config, state).contains(file));
        for (key, old) in local_ports(config, document) {
            let is_open = |file: &TreePath| {
                (new.contains(file) || state.content(file).is_none())
                    && state.document(file).is_ok_and(|it| it.get(key).is_none())
            };
            let file = if new.contains(&document.path) {
                Some(document.path.clone())
            } else {
                above.clone().filter(is_open)
            };
            let Some(file) = file else { continue };
            let most = config.rules[key].max.map_or(u16::MAX, |max| max as u16);
            let next = || {
                (old.max(1023)..most)
                    .map(|port| port + 1)
                    .find(|port| !taken.contains(port) && is_free(*port))
            };
            let Some(port) = moved.get(&old).copied().or_else(next) else {
                workspace
                    .notes
                    .note(format!("no free port was found for {key}, so it stays as it is"));
                continue;
            };
            taken.insert(port);
            moved.insert(old, port);
            let (target, text) = (state.document(&file)?, Value::new(port.to_string()));
            let kind = document.get(key).and_then(|entry| entry.kind).unwrap_or(Type::String);
            state.put_document(
                Document::clone(&target).edited(key, &Setting::Typed(kind, text))?.into(),
            )?;
            workspace.notes.note(format!("{key} is local, and gets a free port in {file}"));
        }
    }
    mention_addresses(workspace, state, &moved);
    Ok(())
}

fn mention_addresses(workspace: &Workspace, state: &State, moved: &BTreeMap<u16, u16>) {
    let addresses: Vec<_> = moved
        .keys()
        .flat_map(|old| ["localhost", "127.0.0.1"].map(|host| format!("{host}:{old}")))
        .collect();
    let mut keys = BTreeSet::new();
    for document in state.documents().filter(|document| !document.is_nested()) {
        let has_old =
            |value: Value| addresses.iter().any(|address| value.expose().contains(address));
        keys.extend(
            document
                .entries
                .iter()
                .filter(|entry| has_old(document.written(entry)))
                .map(|entry| entry.key.clone()),
        );
    }
    if !keys.is_empty() {
        workspace.notes.note(format!(
            "still on the old port: {}; where the port is in the same layers, a reference such as ${{PORT}} would follow",
            listed(keys)
        ));
    }
}
