//! Finds the local ports of a work tree, and every other port that its config names.

use std::collections::BTreeSet;

use super::addresses::{address_ports, has_other_host, is_port_name};
use super::places::{OWN_PORT, Place};
use crate::config::Config;
use crate::format::Template;
use crate::fs::TreePath;
use crate::project::Project;
use crate::resolve::{Definition, Resolved};
use crate::service::is_local_port;
use crate::store::State;

/// The value of one local port variable in one place, or in one file.
#[derive(Clone)]
pub struct LocalPort {
    pub key: String,
    /// The directory of the place. For a value that no place gets, such as one in a JSON file or in
    /// the layer of another environment, it is the file.
    pub location: TreePath,
    /// The index of the place, if a place gets the value.
    pub place: Option<usize>,
    pub number: u16,
    /// The file that sets the variable. `None` if the number is only a default.
    pub file: Option<TreePath>,
    /// The numbers that the lower layers and the default would give.
    pub overridden: Vec<u16>,
    /// Whether the value refers to another local port, and so changes with it.
    pub is_reference: bool,
    /// For a server's own `PORT`, the directory that sets it.
    pub server: Option<TreePath>,
}

impl LocalPort {
    /// Whether both are the same port, in two work trees or at two times.
    pub fn is_same(&self, other: &Self) -> bool {
        self.key == other.key && self.location == other.location
    }

    /// Whether `other` is another port that is in use, and not this one as another package sees it.
    pub fn competes_with(&self, other: &Self) -> bool {
        let is_shared = self.key == other.key
            && (self.key != OWN_PORT || (self.file.is_some() && self.file == other.file));
        other.place.is_some()
            && !(self.is_same(other) || is_shared || self.is_reference || other.is_reference)
    }

    /// The variable and where it is set, for a note.
    pub fn title(&self) -> String {
        match self.file.as_ref().unwrap_or(&self.location).as_str() {
            "" => self.key.clone(),
            place => format!("{} in {place}", self.key),
        }
    }
}

/// Port 0 asks the system for any free port, so it is not a port to move.
fn parse_port(text: &str) -> Option<u16> {
    text.parse().ok().filter(|port| *port != 0)
}

pub fn number_of(definition: &Definition) -> Option<u16> {
    parse_port(definition.value.as_ref()?.expose())
}

/// The local ports of the `places`, and then those that are only in files.
pub fn local_ports(project: &Project, state: &State, places: &[Place]) -> Vec<LocalPort> {
    let config = &project.config;
    let keys: Vec<_> = config.rules.keys().filter(|key| is_local_port(config, key)).collect();
    let mut ports = Vec::new();
    for (index, place) in places.iter().enumerate().filter(|_| !keys.is_empty()) {
        let Some(resolved) = place.resolve(project, state) else { continue };
        let defaults = place.defaults(project, state);
        for key in &keys {
            let default = defaults.iter().find(|(name, number)| name == *key && *number != 0);
            let port = port_of_place(config, place, &resolved, key, default.map(|it| it.1));
            ports.extend(port.map(|port| LocalPort { place: Some(index), ..port }));
        }
    }
    let of_places: BTreeSet<_> = ports.iter().map(|it| (it.file.clone(), it.key.clone())).collect();
    for document in state.documents() {
        for key in &keys {
            let literal = document.get(key).and_then(|entry| entry.template.as_literal());
            let Some(number) = literal.and_then(|value| parse_port(value.expose())) else {
                continue;
            };
            let file = Some(document.path.clone());
            if !of_places.contains(&(file.clone(), key.to_string()))
                && !has_other_host(state, &document, key)
            {
                ports.push(LocalPort {
                    key: key.to_string(),
                    location: document.path.clone(),
                    place: None,
                    number,
                    file,
                    overridden: Vec::new(),
                    is_reference: false,
                    server: None,
                });
            }
        }
    }
    ports
}

fn port_of_place(
    config: &Config,
    place: &Place,
    resolved: &Resolved,
    key: &str,
    default: Option<u16>,
) -> Option<LocalPort> {
    let definition = resolved.get(key);
    let is_empty = |it: &&Definition| it.value.as_ref().is_none_or(|it| it.expose().is_empty());
    let number = definition.filter(|it| !is_empty(it)).map_or(default, number_of)?;
    let file = definition.and_then(|definition| definition.source.file());
    let lower = resolved.by_name.get(key).into_iter().flatten().rev().skip(1);
    let mut references = definition.into_iter().flat_map(|definition| &definition.references);
    let is_server = key == OWN_PORT && (place.is_service || !place.directory().as_str().is_empty());
    Some(LocalPort {
        key: key.to_owned(),
        location: place.directory().clone(),
        place: None,
        number,
        file: file.cloned(),
        overridden: lower.filter_map(number_of).chain(default).collect(),
        is_reference: references.any(|name| name != key && is_local_port(config, name)),
        server: is_server.then(|| file.map_or(place.directory().clone(), TreePath::parent)),
    })
}

/// Every number that the work tree may use as a port, local or not, running or not.
pub fn named_ports(project: &Project, state: &State, places: &[Place]) -> BTreeSet<u16> {
    let mut ports = BTreeSet::new();
    for place in places {
        ports.extend(place.defaults(project, state).into_iter().map(|(_, number)| number));
        for text in &place.texts {
            let text = Template::parse(text).expand_without_variables();
            ports.extend(text.expose().split(|c: char| !c.is_ascii_digit()).filter_map(parse_port));
        }
    }
    for document in state.documents() {
        for entry in document.entries.iter() {
            let value = entry.template.expand_without_variables();
            let text = value.expose();
            ports.extend(address_ports(text).into_iter().filter_map(|at| parse_port(&text[at])));
            let is_port = || is_port_name(&entry.key) || is_local_port(&project.config, &entry.key);
            ports.extend(parse_port(text).filter(|_| is_port()));
        }
    }
    ports
}
