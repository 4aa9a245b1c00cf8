//! What `init` would add to the settings. The user's own lines come first, then a contract, then
//! what was detected; and nothing that is there is ever changed.

use serde_json::{Value as Json, json};

use super::services::Proposer;
use super::text;
use crate::config::{Config, FILE};
use crate::contract::{self, members, object};
use crate::detect::{Project, Variable};
use crate::error::Result;
use crate::format::decode;
use crate::secret::Redactor;
use crate::value::{Content, Value};
use crate::workspace::{Questions, Workspace};

/// One table or rule, with where it comes from.
pub struct Item {
    pub name: String,
    pub fields: Json,
    pub source: String,
}

#[derive(Default)]
pub struct Draft {
    pub services: Vec<Item>,
    pub rules: Vec<Item>,
    /// Other settings, which a contract carried.
    pub others: Json,
    pub assumptions: Vec<String>,
    pub todos: Vec<String>,
}

/// The settings with a draft worked in.
pub struct Settings {
    pub config: Config,
    pub text: String,
    /// The file's new bytes, if it changes.
    pub change: Option<Content>,
    pub added: Value,
    pub summary: String,
}

impl Draft {
    pub fn new(
        workspace: &Workspace,
        project: &Project,
        mut contract: Option<&mut Json>,
        redactor: &Redactor,
        questions: Option<&mut dyn Questions>,
    ) -> Result<Self> {
        let todos = contract.as_mut().map(|contract| contract::pass_secrets_on(contract, redactor));
        let contract = contract.as_deref();
        let mut draft = contract
            .and_then(|contract| Self::of_contract(workspace, contract))
            .unwrap_or_default();
        draft.todos.extend(todos.unwrap_or_default());
        let is_listed = |name: &String| {
            contract.is_some_and(|contract| {
                ["required", "optional"]
                    .iter()
                    .any(|group| contract["env_vars"][group].get(name).is_some())
            })
        };
        Proposer { workspace, project, draft: &mut draft, ports: Vec::new() }.propose(questions)?;
        for variable in project.variables.iter().filter(|variable| !is_listed(&variable.name)) {
            let fields = rule(project, variable);
            if fields != json!({}) && draft.rules.iter().all(|known| known.name != variable.name) {
                draft.rules.push(Item {
                    name: variable.name.clone(),
                    fields,
                    source: variable.source.clone(),
                });
            }
        }
        draft.rules.retain(|rule| !workspace.config.rules.contains_key(&rule.name));
        draft.drop_secrets(redactor);
        Ok(draft)
    }

    fn of_contract(workspace: &Workspace, contract: &Json) -> Option<Self> {
        let mut others = contract::settings_of(contract);
        let [services, rules] = ["services", "vars"].map(|table| {
            let table =
                others.as_object_mut().and_then(|others| others.remove(table)).unwrap_or_default();
            members(&table)
                .map(|(name, fields)| Item {
                    name: name.clone(),
                    fields: fields.clone(),
                    source: contract::PATH.into(),
                })
                .collect()
        });
        let mut draft = Self { services, rules, others, ..Self::default() };
        if let Err(error) = Config::parse(&workspace.repo().root, &text::extend("", &draft).0) {
            let cause = error.message.splitn(3, ':').last().unwrap_or("");
            workspace.notes.note(format!(
                "{} does not make valid settings:{cause}; going on without it",
                contract::PATH
            ));
            return None;
        }
        let declared = &workspace.config.services;
        let is_covered = |item: &Item| {
            let is_beside = |service: &crate::config::Service| {
                service.outside.is_none()
                    && item.fields["dir"].as_str().unwrap_or("") == service.dir.as_str()
            };
            declared.contains_key(&item.name)
                || item.fields.get("command").is_some() && declared.values().any(is_beside)
        };
        draft.services.retain(|item| !is_covered(item));
        // Settings that are there say all that their author wanted said.
        draft.others =
            if workspace.repo().root.join(FILE).exists() { Json::Null } else { draft.others };
        Some(draft)
    }

    /// The settings are committed, and a command or a comment in the project may have had one in it.
    fn drop_secrets(&mut self, redactor: &Redactor) {
        let has_secret = |fields: &Json| {
            // The names of variables and of files are no secrets, whatever they look like.
            members(fields).any(|(_, value)| !value.is_array() && redactor.is_in_json(value))
        };
        for item in self.services.extract_if(.., |item| has_secret(&item.fields)) {
            self.todos.push(format!("a command of {} ({}) holds a secret; declare it in {FILE} with `$NAME` in its place", item.name, item.source));
        }
        for fields in self.rules.iter_mut().filter_map(|rule| rule.fields.as_object_mut()) {
            fields.retain(|field, value| field != "description" || !redactor.is_in_json(value));
        }
    }

    pub fn settle(&mut self, workspace: &Workspace) -> Result<Settings> {
        let declared = |name: &Json| {
            name.as_str().is_some_and(|name| workspace.config.services.contains_key(name))
        };
        let names: Vec<_> = self.services.iter().map(|item| json!(item.name)).collect();
        for needs in self
            .services
            .iter_mut()
            .filter_map(|item| item.fields.get_mut("depends_on")?.as_array_mut())
        {
            needs.retain(|name| names.contains(name) || declared(name));
        }
        let root = &workspace.repo().root;
        let old = workspace
            .store
            .read_config(&Config::path())?
            .into_file()
            .and_then(|file| decode(file.content.expose()));
        let (old_text, encoding) =
            old.map_or((String::new(), None), |(text, encoding)| (text, Some(encoding)));
        let (text, added) = text::extend(&old_text, self);
        let bytes =
            encoding.map_or(Some(text.clone().into_bytes()), |encoding| encoding.encode(&text));
        let counts = format!(
            "{} and {}",
            crate::notes::counted(self.services.len(), "service"),
            crate::notes::counted(self.rules.len(), "rule")
        );
        Ok(match Config::parse(root, &text).ok().zip(bytes) {
            Some((config, bytes)) => Settings {
                config,
                change: (text != old_text).then(|| Content::new(bytes)),
                summary: if encoding.is_some() {
                    format!("{counts} more into {FILE}")
                } else {
                    format!("{FILE}, with {counts}")
                },
                text,
                added: Value::new(added),
            },
            None => {
                self.todos.push(format!("{counts} could not be added to {FILE} as it is laid out; `git env init --dry-run` shows them"));
                Settings {
                    config: workspace.config.clone(),
                    text: old_text,
                    change: None,
                    added: Value::new(added),
                    summary: String::new(),
                }
            }
        })
    }
}

/// Only what `check` can hold a value to is written, which keeps the file short.
fn rule(project: &Project, variable: &Variable) -> Json {
    let is_required = !variable.required_in.is_empty();
    let is_port = project.packages.iter().any(|package| {
        package
            .port
            .as_ref()
            .is_some_and(|port| port.value.variable.as_ref() == Some(&variable.name))
    });
    // A library gets its variables from whichever app uses it.
    let has_own = |dir: &&crate::fs::TreePath| {
        project.packages.iter().any(|package| package.dir == **dir && package.start.is_some())
            || project.templates.iter().any(|template| template.target.folder() == **dir)
    };
    let dirs: Vec<_> = variable.required_in.iter().filter(has_own).collect();
    let is_everywhere = dirs.is_empty() || dirs.iter().any(|dir| dir.as_str().is_empty());
    let description = variable
        .description
        .as_ref()
        .map(Value::expose)
        .filter(|text| is_required && text.len() <= 120);
    let is_secret = is_required
        && variable.is_secret
        && crate::secret::Classifier::default().is_secret_name(&variable.name);
    object([
        ("type", json!(is_port.then_some("port"))),
        ("required", json!(is_required.then_some(true))),
        ("secret", json!(is_secret.then_some(true))),
        ("dirs", json!((!is_everywhere).then_some(dirs))),
        ("description", json!(description)),
    ])
}
