//! Reads the files of a Compose project, and follows their `include` and `extends` settings.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use serde_json::{Map, Value as Json, json};

use super::budget::Budget;
use super::definition::{Definition, Location, normalize};
use super::env_file::read_env_file;
use super::interpolate::interpolate;
use super::merge::{into_map, merge};
use super::model::{Model, Sources};
use super::yaml::{self, ComposeFile, OVERRIDE, RESET, one_or_more};
use crate::fs::TreePath;
use crate::value::{Value, Variables};

/// The longest chain of `include` or `extends`.
const DEPTH_LIMIT: usize = 32;
/// Files that each include the next one twice would otherwise take exponential time.
const INCLUDE_LIMIT: usize = 256;

type Services = BTreeMap<String, Definition>;

/// A project, or a project that another one includes.
#[derive(Clone, Default)]
pub struct Part {
    pub directory: TreePath,
    pub variable_files: Vec<TreePath>,
    pub defaults: Variables,
    /// The files whose `include` led here.
    pub chain: Vec<TreePath>,
}

pub struct Loader<'a> {
    pub sources: Sources<'a>,
    pub model: Model,
    pub parsed: BTreeMap<TreePath, Option<Rc<ComposeFile>>>,
    pub includes: usize,
}

impl Loader<'_> {
    /// A later one of `files` has priority, but none replaces a variable that `part` already has.
    pub fn add_variable_files(&self, part: &mut Part, files: &[TreePath]) {
        let mut added = Variables::new();
        for text in files.iter().filter_map(self.sources.read) {
            let lookup = |name: &str| self.lookup(part, name).or(added.get(name).cloned());
            let values = read_env_file(&text, false, &lookup, self.sources.budget);
            added.extend(values);
        }
        added.append(&mut part.defaults);
        part.defaults = added;
        part.variable_files.extend(files.iter().rev().cloned());
    }

    pub fn lookup(&self, part: &Part, name: &str) -> Option<Value> {
        self.sources
            .budget
            .admit(self.sources.variables.get(name).or(part.defaults.get(name)).cloned())
    }

    pub fn variable(&self, part: &Part, name: &str) -> Option<String> {
        Some(self.lookup(part, name)?.expose().to_owned()).filter(|value| !value.is_empty())
    }

    /// The path `written`, which `origin` names.
    pub fn path(&mut self, part: &Part, origin: &str, written: &str) -> Option<TreePath> {
        let lookup = &|name: &str| self.lookup(part, name);
        let path =
            Location { root: self.sources.root, directory: &part.directory, lookup }.path(written);
        if path.is_none() {
            self.problem(format!("{origin} names a path outside the work tree, which is not read"));
        }
        path
    }

    pub fn paths(&mut self, part: &Part, origin: &str, written: &[String]) -> Vec<TreePath> {
        written.iter().filter_map(|path| self.path(part, origin, path)).collect()
    }

    pub fn problem(&mut self, text: String) {
        if !self.model.problems.contains(&text) {
            self.model.problems.push(text);
        }
    }

    fn parse(&mut self, path: &TreePath) -> Option<Rc<ComposeFile>> {
        if !self.parsed.contains_key(path) {
            let parsed = match (self.sources.read)(path) {
                Some(text) => yaml::parse(path, &text).map_err(|error| error.message),
                None => Err(format!("{path} is missing, unreadable or outside the work tree")),
            };
            let parsed = parsed.map_err(|problem| self.problem(problem)).ok();
            self.parsed.insert(path.clone(), parsed.map(Rc::new));
        }
        self.parsed[path].clone()
    }

    /// Merges `files` in order.
    pub fn load_part(&mut self, part: &Part, files: &[TreePath]) -> Services {
        let mut services = Services::new();
        let mut resources = Map::new();
        let mut is_partial = false;
        for path in files {
            let Some(file) = self.parse(path) else {
                is_partial = true;
                continue;
            };
            for document in &file.documents {
                for include in one_or_more(&document["include"]) {
                    services.append(&mut self.include(part, path, include));
                }
                for (name, written) in document["services"].as_object().into_iter().flatten() {
                    if written.get(RESET).is_some() || written.get(OVERRIDE).is_some() {
                        services.remove(name);
                    }
                    if written.get(RESET).is_some() {
                        continue;
                    }
                    if !self.sources.budget.spend_on_names(&part.defaults) {
                        break;
                    }
                    let line = file.lines.get(name);
                    let service = services.entry(name.clone()).or_insert_with(|| Definition {
                        source: line.map_or(path.to_string(), |line| format!("{path}:{line}")),
                        variable_files: part.variable_files.clone(),
                        defaults: part.defaults.clone(),
                        ..Definition::default()
                    });
                    let mut layers = Vec::new();
                    let written = written.get(OVERRIDE).unwrap_or(written);
                    service.is_partial |= self.extend(part, path, written, &mut layers).is_none();
                    for layer in layers.iter().rev() {
                        merge(&mut service.settings, layer);
                    }
                }
                let used =
                    json!({ "secrets": document["secrets"], "configs": document["configs"] });
                merge(&mut resources, &into_map(used));
            }
        }
        let resources = Json::Object(resources);
        for service in services.values_mut() {
            service.is_partial |= is_partial;
            complete(service, &part.directory, &resources, self.sources.budget);
        }
        services
    }

    /// Adds `written` and each service that it extends to `layers`. `None` if one is missing.
    fn extend(
        &mut self,
        part: &Part,
        file: &TreePath,
        written: &Json,
        layers: &mut Vec<Map<String, Json>>,
    ) -> Option<()> {
        let (mut part, mut file, mut settings) = (part.clone(), file.clone(), written.clone());
        let mut seen = BTreeSet::new();
        loop {
            if !self.sources.budget.spend_on_json(&settings) {
                return None;
            }
            let mut layer = into_map(settings);
            let extends = layer.remove("extends").unwrap_or_default();
            let lookup = &|name: &str| self.lookup(&part, name);
            let root = self.sources.root;
            normalize(&mut layer, Location { root, directory: &part.directory, lookup });
            let base = extends.as_str().or(extends["service"].as_str());
            let base = base.map(|name| interpolate(name, lookup));
            layers.push(layer);
            let Some(base) = base else { return Some(()) };

            let origin = format!("{file}: `extends`");
            if let Some(other) = extends["file"].as_str() {
                file = self.path(&part, &origin, other)?;
                part.directory = file.parent();
            }
            let parsed = self.parse(&file)?;
            let found = parsed.documents.iter().find_map(|it| it["services"].get(&base));
            let cause = match found {
                _ if !seen.insert((file.clone(), base)) => "forms a cycle",
                _ if seen.len() > DEPTH_LIMIT => "is nested too deeply",
                None => "names a service that does not exist",
                Some(found) => {
                    settings = found.clone();
                    continue;
                }
            };
            self.problem(format!("{origin} {cause}"));
            return None;
        }
    }

    /// The services of one item in the `include` list of `file`.
    fn include(&mut self, outer: &Part, file: &TreePath, include: &Json) -> Services {
        let origin = format!("{file}: `include`");
        let mut paths = |value: &Json| {
            let written = one_or_more(value).iter().filter_map(Json::as_str);
            self.paths(outer, &origin, &written.map(String::from).collect::<Vec<_>>())
        };
        let files = paths(include.get("path").unwrap_or(include));
        let mut env_files = paths(&include["env_file"]);
        let chosen = paths(&include["project_directory"]).pop();
        let Some(main) = files.first() else { return Services::new() };

        let mut part = Part { directory: chosen.unwrap_or_else(|| main.parent()), ..outer.clone() };
        part.chain.push(file.clone());
        self.includes += 1;
        if files.iter().any(|file| part.chain.contains(file)) {
            self.problem(format!("{origin} forms a cycle"));
            return Services::new();
        }
        if part.chain.len() > DEPTH_LIMIT || self.includes > INCLUDE_LIMIT {
            self.problem(format!("{origin} is nested too deeply, or names too many files"));
            return Services::new();
        }
        if include["env_file"].is_null() {
            env_files.extend(part.directory.join(".env"));
        }
        self.add_variable_files(&mut part, &env_files);
        self.model.included.extend(files.iter().cloned());
        self.load_part(&part, &files)
    }
}

/// Adds the default build context, and the secrets and configs that `service` mounts. Compose copies
/// those into the container, and they can come from variables.
fn complete(service: &mut Definition, directory: &TreePath, resources: &Json, budget: &Budget) {
    if let Some(Json::Object(build)) = service.settings.get_mut("build") {
        build.entry("context").or_insert_with(|| json!(directory));
    }
    for kind in ["secrets", "configs"] {
        for mount in one_or_more(service.get(kind)).to_vec() {
            let Some(name) = mount.as_str().or(mount["source"].as_str()) else { continue };
            let resource = &resources[kind][name];
            let variable =
                resource["environment"].as_str().map(|name| json!(format!("${{{name}}}")));
            if let Some(content) = variable.or(resource.get("content").cloned())
                && budget.spend_on_json(&content)
            {
                service.settings.insert(format!("x-{kind}-{name}"), content);
            }
        }
    }
}
