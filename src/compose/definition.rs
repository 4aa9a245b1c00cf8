//! One service of a Compose project.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use serde_json::{Map, Value as Json, json};

use super::budget::Budget;
use super::interpolate::{Lookup, interpolate, interpolate_all};
use super::yaml::{OVERRIDE, RESET, one_or_more, text_of};
use crate::fs::TreePath;
use crate::value::{Value, Variables};

/// A service after all merges. Its variables are not expanded, except in paths.
#[derive(Clone, Default)]
pub struct Definition {
    /// The settings in the form that `normalize` gives them.
    pub settings: Map<String, Json>,
    /// The `file:line` of its first definition.
    pub source: String,
    /// The files that supply a variable that is not in the environment. The first has priority.
    pub variable_files: Vec<TreePath>,
    /// The variables of `variable_files`.
    pub defaults: Variables,
    /// A file that may add to the settings could not be read.
    pub is_partial: bool,
}

pub struct EnvFile {
    /// `None` for a file outside the work tree.
    pub path: Option<TreePath>,
    /// With `format: raw`, quotes and `$` are part of a value.
    pub is_raw: bool,
    pub is_optional: bool,
}

impl Definition {
    pub fn get(&self, key: &str) -> &Json {
        self.settings.get(key).unwrap_or(&Json::Null)
    }

    /// The scalars of the list `key`.
    pub fn list(&self, key: &str) -> Vec<String> {
        one_or_more(self.get(key)).iter().filter_map(text_of).collect()
    }

    pub fn env_files(&self) -> Vec<EnvFile> {
        let read = |item: &Json| EnvFile {
            path: item["path"].as_str().and_then(TreePath::new),
            is_raw: item["format"] == "raw",
            is_optional: text_of(&item["required"]).as_deref() == Some("false"),
        };
        one_or_more(self.get("env_file")).iter().map(read).collect()
    }

    pub fn build_context(&self) -> Option<TreePath> {
        TreePath::new(self.get("build")["context"].as_str()?)
    }

    /// The `environment` setting. A name without a value takes the host's variable of that name.
    pub fn environment(&self) -> BTreeMap<String, Option<String>> {
        let members = self.get("environment").as_object().into_iter().flatten();
        members.map(|(name, value)| (name.clone(), text_of(value))).collect()
    }

    /// The published ports that are a single number. Call it on the result of `resolve`.
    pub fn published_ports(&self) -> BTreeSet<u16> {
        let published = |mapping: &String| mapping.rsplit(':').nth(1)?.parse().ok();
        self.list("ports").iter().filter_map(published).filter(|port| *port != 0).collect()
    }

    /// The names of the services in `depends_on` and `links`, which Compose starts first.
    pub fn dependencies(&self) -> Vec<String> {
        let named = self.get("depends_on").as_object().into_iter().flat_map(Map::keys).cloned();
        let links = self.list("links");
        let linked = links.iter().filter_map(|link| Some(link.split(':').next()?.to_owned()));
        Vec::from_iter(named.chain(linked).collect::<BTreeSet<_>>())
    }

    pub fn is_scaled_to_zero(&self) -> bool {
        [&self.get("deploy")["replicas"], self.get("scale")]
            .into_iter()
            .filter_map(text_of)
            .any(|it| it == "0")
    }

    /// The services in `depends_on` that must exit before this one starts.
    pub fn awaited_services(&self) -> impl Iterator<Item = &String> {
        let members = self.get("depends_on").as_object().into_iter().flatten();
        members
            .filter(|(_, wait)| wait["condition"] == "service_completed_successfully")
            .map(|(name, _)| name)
    }

    /// This definition with its variables expanded.
    pub fn resolve(&self, lookup: Lookup, budget: &Budget) -> Self {
        let lookup = &|name: &str| budget.admit(lookup(name));
        let expand = |(key, value): (&String, &Json)| (key.clone(), interpolate_all(value, lookup));
        let mut settings: Map<_, _> = self.settings.iter().map(expand).collect();
        if let Some(Json::Object(environment)) = settings.get_mut("environment") {
            for (name, value) in environment.iter_mut().filter(|(_, value)| value.is_null()) {
                *value = json!(lookup(name).as_ref().map(Value::expose));
            }
        }
        Self { settings, ..self.clone() }
    }
}

/// The directory that the paths of a Compose file are relative to.
#[derive(Clone, Copy)]
pub struct Location<'a> {
    pub root: &'a Path,
    pub directory: &'a TreePath,
    pub lookup: Lookup<'a>,
}

impl Location<'_> {
    /// Returns `None` for a URL, and for a path outside the work tree.
    pub fn path(&self, written: &str) -> Option<TreePath> {
        let path = interpolate(written, self.lookup);
        if path.contains("://") || path.starts_with('~') || path.starts_with("git@") {
            return None;
        }
        match Path::new(&path).strip_prefix(self.root) {
            Ok(from_root) => TreePath::new(from_root),
            Err(_) if path.starts_with('/') => None,
            Err(_) => self.directory.join(path),
        }
    }

    /// A path from the root of the work tree, or else a text that is not such a path.
    fn path_setting(&self, written: &str) -> Json {
        self.path(written).map_or_else(|| json!(format!("../{written}")), |path| json!(path))
    }
}

/// Gives each setting that has several forms a single one, so that two files can be merged.
pub fn normalize(settings: &mut Map<String, Json>, location: Location) {
    for (key, mut value) in settings.iter_mut() {
        if value.get(OVERRIDE).is_some() {
            value = &mut value[OVERRIDE];
        }
        if value.is_null() || value.get(RESET).is_some() {
            continue;
        }
        let items = one_or_more(value).iter().filter(|item| item.get(RESET).is_none());
        *value = match key.as_str() {
            "environment" | "labels" if value.is_array() => {
                let split = |item: &str| match item.split_once('=') {
                    Some((name, value)) => (name.to_owned(), json!(value)),
                    None => (item.to_owned(), Json::Null),
                };
                items.filter_map(Json::as_str).map(split).collect()
            }
            "depends_on" if value.is_array() => {
                items.filter_map(Json::as_str).map(|name| (name, json!({}))).collect()
            }
            "ports" => items.filter_map(short_port).collect(),
            "env_file" => {
                let long_form = |item: &Json| {
                    let path = location.path_setting(item.as_str().or(item["path"].as_str())?);
                    Some(
                        json!({ "path": path, "format": item["format"], "required": item["required"] }),
                    )
                };
                items.filter_map(long_form).collect()
            }
            "build" => {
                let mut build =
                    if value.is_object() { value.clone() } else { json!({ "context": value }) };
                if let Some(context) = build["context"].as_str() {
                    build["context"] = location.path_setting(context);
                }
                build
            }
            _ => continue,
        };
    }
}

/// A port as `[ADDRESS:][HOST:]CONTAINER[/PROTOCOL]`.
fn short_port(port: &Json) -> Option<String> {
    let mapping = text_of(port).or_else(|| {
        let [address, published, protocol] =
            ["host_ip", "published", "protocol"].map(|field| text_of(&port[field]));
        let host = match (address, published) {
            (Some(address), port) => format!("{address}:{}:", port.unwrap_or_default()),
            (None, Some(port)) => format!("{port}:"),
            (None, None) => String::new(),
        };
        let protocol = protocol.as_deref().unwrap_or("tcp");
        Some(format!("{host}{}/{protocol}", text_of(&port["target"])?))
    })?;
    Some(mapping.strip_suffix("/tcp").unwrap_or(&mapping).to_owned())
}
