//! What decides whether two work trees can use one container of a service.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use serde_json::Value as Json;

use super::definition::Definition;
use super::interpolate::{Lookup, interpolate};
use super::yaml::one_or_more;
use crate::value::Value;

/// Where images keep their data, their settings and their first-run scripts.
#[rustfmt::skip]
const DATA_DIRECTORIES: [&str; 10] = [
    "/bitnami", "/data", "/docker-entrypoint-initdb.d", "/etc", "/meili_data", "/run",
    "/usr/local/etc", "/var/lib", "/var/log", "/var/run",
];

impl Definition {
    /// Whether the service runs an image as it is: it has no `build`, and mounts nothing that can be
    /// source code. Call it on the result of `resolve`.
    pub fn is_stock(&self, root: &Path) -> bool {
        let can_be_code = |volume: &Json| {
            let (source, target) = match volume.as_str() {
                Some(short) => {
                    let mut fields = short.split(':');
                    (fields.next(), fields.next())
                }
                None => (volume["source"].as_str(), volume["target"].as_str()),
            };
            let (Some(source), Some(target)) = (source, target.map(Path::new)) else {
                return false;
            };
            let is_in_tree = source.starts_with('.') || Path::new(source).starts_with(root);
            let is_whole_directory =
                source.chars().all(|c| c == '.' || c == '/') || Path::new(source) == root;
            let holds_data = target.ends_with("data")
                || DATA_DIRECTORIES.iter().any(|directory| target.starts_with(directory));
            is_in_tree && (is_whole_directory || !holds_data)
        };
        self.get("build").is_null()
            && !self.is_partial
            && !one_or_more(self.get("volumes")).iter().any(can_be_code)
    }

    /// The published ports that no variable can change, and the variable of each other port.
    pub fn port_origins(&self, lookup: Lookup) -> (BTreeSet<u16>, BTreeMap<String, u16>) {
        let published = |mapping: String| mapping.rsplit(':').nth(1)?.parse::<u16>().ok();
        let (mut fixed, mut variables) = (BTreeSet::new(), BTreeMap::new());
        for mapping in self.list("ports") {
            let Some(port) = published(interpolate(&mapping, lookup)) else { continue };
            // The variable of the port is the one whose change moves the port.
            let moves_port = |changed: &&str| {
                let other = Value::new((port ^ 1).to_string());
                let lookup =
                    |name: &str| if name == *changed { Some(other.clone()) } else { lookup(name) };
                published(interpolate(&mapping, &lookup)) != Some(port)
            };
            let words = mapping.split(|c: char| !c.is_ascii_alphanumeric() && c != '_');
            match words.filter(|word| !word.is_empty()).find(moves_port) {
                Some(name) => _ = variables.insert(name.to_owned(), port),
                None => _ = fixed.insert(port),
            }
        }
        (fixed, variables)
    }
}
