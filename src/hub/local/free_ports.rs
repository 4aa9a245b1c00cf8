//! Gives a work tree's local ports free numbers, so that its servers can run at the same time as
//! the servers of the other work trees.

use std::collections::BTreeSet;

use super::places::Place;
use super::ports::{LocalPort, named_ports, number_of};
use super::tree::add_local_rules;
use super::writer::{Destination, Writer};
use crate::diagnostic::HubNote;
use crate::error::Result;
use crate::format::{EditOp, Type};
use crate::fs::TreePath;
use crate::hub::ignored_files::ConfigFiles;
use crate::hub::members;
use crate::project::{Project, Selection};
use crate::service::is_free_port;
use crate::store::State;
use crate::value::Value;

/// Higher ports can be opened without root permission.
const LAST_PRIVILEGED_PORT: u16 = 1023;

/// The ports that the other members name, even if their servers are not running. A member that
/// cannot be read is skipped.
pub fn ports_of_other_members(project: &Project, selection: &Selection) -> Result<BTreeSet<u16>> {
    let mut ports = BTreeSet::new();
    for member in members::list(project)?.members.iter().filter(|member| !member.is_current) {
        let Ok(member) = member.open(project, selection) else { continue };
        let Ok(files) = ConfigFiles::load(&member.project, &member.selection) else { continue };
        let mut config = member.project.config.clone();
        add_local_rules(&mut config, &project.config);
        let other = &member.project.with_config(config);
        ports.extend(named_ports(other, &files.state, &Place::list(other, &files.state)));
    }
    Ok(ports)
}

struct Choice {
    old: u16,
    new: u16,
    /// The directory of the server that has the number as its own `PORT`.
    server: Option<TreePath>,
}

/// Chooses the new numbers. Ports that had the same number still agree, unless each is the `PORT`
/// of another server.
pub struct PortChooser {
    reserved: BTreeSet<u16>,
    choices: Vec<Choice>,
}

impl PortChooser {
    pub fn new(reserved: BTreeSet<u16>) -> Self {
        Self { reserved, choices: Vec::new() }
    }

    /// Records that `port`, which is `old` in the source, already has a number of its own.
    pub fn keep(&mut self, old: u16, port: &LocalPort) {
        self.choices.push(Choice { old, new: port.number, server: port.server.clone() });
    }

    fn choose(&mut self, port: &LocalPort, max_port: u16) -> Option<u16> {
        let mut earlier = self.choices.iter().filter(|choice| choice.old == port.number);
        let directory = port.server.as_ref().unwrap_or(&port.location);
        let of_same_server = earlier.clone().find(|it| it.server.as_ref() == Some(directory));
        let has_server =
            |new: u16| self.choices.iter().any(|it| it.new == new && it.server.is_some());
        let shared =
            of_same_server.or(earlier.find(|it| port.server.is_none() || !has_server(it.new)));
        let mut higher = (port.number.max(LAST_PRIVILEGED_PORT)..max_port).map(|port| port + 1);
        let new = shared
            .map(|choice| choice.new)
            .or_else(|| higher.find(|port| !self.reserved.contains(port) && is_free_port(*port)))?;
        self.reserved.insert(new);
        self.choices.push(Choice { old: port.number, new, server: port.server.clone() });
        Some(new)
    }

    /// Writes a new number for each of `ports` into `state`.
    pub fn move_ports(
        &mut self,
        writer: &Writer,
        places: &[Place],
        ports: &[LocalPort],
        state: &mut State,
    ) -> Result<()> {
        let project = writer.project;
        for (index, port) in ports.iter().enumerate() {
            let key = port.key.clone();
            if ports[..index].iter().any(|it| it.is_same(port) && it.number != port.number) {
                project.notes.note(HubNote::PortSharedByServices { key });
                continue;
            }
            let max_port = project.config.rules[&key].max.map_or(u16::MAX, |max| max as u16);
            let Some(number) = self.choose(port, max_port) else {
                project.notes.note(HubNote::NoFreePort { key });
                continue;
            };
            let destination = match port.place.map(|index| &places[index]) {
                Some(place) => {
                    let resolved = place.resolve(project, state).unwrap_or_default();
                    let definition = resolved.get(&key);
                    let file = definition.and_then(|definition| definition.source.file());
                    if definition.and_then(number_of) == Some(number) {
                        continue;
                    } else if file == port.file.as_ref() {
                        writer.destination(state, place, file)
                    } else {
                        // That file has the port of another place.
                        writer.layer_above(state, place, file)
                    }
                }
                None => Some(Destination::existing(&port.location)),
            };
            let Some(destination) = destination else {
                project.notes.note(HubNote::NoFileForLocalValue { key });
                continue;
            };
            let kind = state.document(&destination.file)?.get(&key).and_then(|entry| entry.kind);
            let edit = EditOp::Typed(kind.unwrap_or(Type::String), Value::new(number.to_string()));
            destination.edit(state, &key, &edit)?;
            let file = destination.file.to_string();
            project.notes.note(HubNote::AssignedFreePort { key, file });
        }
        Ok(())
    }
}
