//! Builds the `[services.NAME]` table that declares a running service.

use std::collections::BTreeSet;
use std::path::Path;

use serde_json::{Value as Json, json};
use toml_edit::{Array, DocumentMut, InlineTable, Item, Table};

use super::discovered::DiscoveredService;
use super::launch::{plan_launch, port_reference_in};
use super::settings_edit::{append_table, edit_settings};
use crate::config::{Service, service_name_from};
use crate::error::Result;
use crate::fs::TreePath;
use crate::project::{Project, Selection};
use crate::shell::shell_word;
use crate::store::{Launch, State};
use crate::value::Value;

/// Stands for a command that the user has to fill in.
const PLACEHOLDER: &str = "...";

#[derive(Default)]
pub struct Declaration {
    /// The keys and values of the service's table, in the order in which they are written.
    fields: Vec<(&'static str, Json)>,
    /// Patterns to append to the `scan.secret_names` setting.
    pub secret_names: Vec<String>,
}

impl Declaration {
    /// Declares `service` as it runs now. A single port in `ports` becomes a TCP readiness check.
    pub fn new(
        project: &Project,
        selection: &Selection,
        state: &State,
        service: &Service,
        discovered: Option<&DiscoveredService>,
        ports: &BTreeSet<u16>,
    ) -> Self {
        let mut declaration = Self::default();
        if !service.dir.as_str().is_empty() {
            declaration.set("dir", json!(service.dir));
        }
        declaration.set_commands(service, discovered);
        let files: Vec<_> =
            service.files.iter().filter_map(|file| relative_to(&service.dir, file)).collect();
        if !files.is_empty() {
            declaration.set("files", json!(files));
        }
        if ports.len() == 1
            && let Some(port) = ports.first()
        {
            declaration.set_tcp_check(&port_reference(project, selection, state, service, *port));
        }
        declaration
    }

    /// `port` is a number, or a reference to a variable.
    fn set_tcp_check(&mut self, port: &str) {
        let port = port.parse::<u16>().map_or(json!(port), Json::from);
        self.set("ready", json!({"type": "tcp", "port": port}));
    }

    fn set_commands(&mut self, service: &Service, discovered: Option<&DiscoveredService>) {
        if let Some(external) = &service.external {
            self.set("start", json!(service.command));
            self.set("stop", json!(external.stop));
            self.set("status", json!(external.status));
            return;
        }
        let supervisor = discovered.and_then(|server| server.supervisor.as_deref());
        // pm2 passes the name of the app in the variable `name`.
        let pm2_name = discovered.and_then(|server| server.inherited.get("name"));
        match (supervisor, pm2_name) {
            (Some("pm2"), Some(app)) => {
                let app = shell_word(app.expose());
                self.set("start", json!(format!("pm2 restart {app} --update-env")));
                self.set("restart", json!(format!("pm2 restart {app} --update-env")));
                self.set("stop", json!(format!("pm2 stop {app}")));
                self.set("status", json!(format!("pm2 pid {app} | grep -q '^[1-9]'")));
            }
            (Some("systemd"), _) => {
                for key in ["start", "restart", "stop", "status"] {
                    self.set(key, json!(PLACEHOLDER));
                }
            }
            _ if service.command.is_empty() => self.set("command", json!(PLACEHOLDER)),
            _ => self.set("command", json!(service.command)),
        }
    }

    /// Replaces the value of `key`, or adds the key at the end.
    pub fn set(&mut self, key: &'static str, value: Json) {
        match self.fields.iter_mut().find(|(existing, _)| *existing == key) {
            Some((_, old)) => *old = value,
            None => self.fields.push((key, value)),
        }
    }

    pub fn has(&self, key: &str) -> bool {
        self.fields.iter().any(|(existing, _)| *existing == key)
    }

    pub fn values(&self) -> impl Iterator<Item = &Json> {
        self.fields.iter().map(|(_, value)| value)
    }

    /// Whether a command is unknown, so that the declaration cannot be used as it is.
    pub fn has_placeholder(&self) -> bool {
        self.values().any(|value| value == PLACEHOLDER)
    }

    /// The text of the `settings` file with this declaration added as the service `name`. The
    /// result is a `Value`, because a command can contain a secret.
    pub fn add_to(&self, settings: &str, name: &str) -> Result<Value> {
        let edit = |document: &mut DocumentMut| {
            self.insert_service(document, name)?;
            self.append_secret_names(document)
        };
        edit_settings(settings, edit).map(Value::new)
    }

    fn insert_service(&self, document: &mut DocumentMut, name: &str) -> Option<()> {
        let mut table = Table::new();
        for (key, value) in &self.fields {
            table.insert(key, Item::Value(to_toml(value)));
        }
        append_table(document, &["services", name], table)
    }

    fn append_secret_names(&self, document: &mut DocumentMut) -> Option<()> {
        if self.secret_names.is_empty() {
            return Some(());
        }
        if !document.contains_key("scan") {
            append_table(document, &["scan"], Table::new())?;
        }
        let scan = document.get_mut("scan")?.as_table_like_mut()?;
        if !scan.contains_key("secret_names") {
            scan.insert("secret_names", toml_edit::value(Array::new()));
        }
        let names = scan.get_mut("secret_names")?.as_array_mut()?;
        names.extend(self.secret_names.iter().map(|pattern| to_toml(&json!(pattern))));
        Some(())
    }
}

/// The declaration to suggest for a server that git env cannot restart without a declaration.
pub fn suggested_declaration(
    project: &Project,
    selection: &Selection,
    state: &State,
    server: &DiscoveredService,
) -> Result<Value> {
    let mut service = server.service.clone();
    if let Some(variable) = &server.variable_in_command
        && let Some(value) = server.inherited.get(variable)
    {
        service.command = service.command.replace(value.expose(), &format!("${{{variable}}}"));
    }
    Declaration::new(project, selection, state, &service, Some(server), &server.ports)
        .add_to("", &service.name)
}

/// The declarations with which git env starts each app of a task runner on its own. `None` if all of
/// the apps are already declared.
pub fn package_declarations(project: &Project, runner: &Launch) -> Result<Option<Value>> {
    let declared = &project.config.services;
    let mut used_names: BTreeSet<_> = declared.keys().cloned().collect();
    used_names.insert(runner.service.name.clone());
    let mut text = None::<Value>;
    for (dir, app) in &runner.apps {
        if declared.values().any(|service| service.dir == *dir) {
            continue;
        }
        let mut declaration = Declaration::default();
        if !dir.as_str().is_empty() {
            declaration.set("dir", json!(dir));
        }
        declaration.set("command", json!(app.command.as_ref().map_or(PLACEHOLDER, Value::expose)));
        if let Some(port) = &app.port {
            declaration.set_tcp_check(port);
        }
        let base = service_name_from(dir.file_name());
        let mut name = base.clone();
        let mut number = 1;
        while !used_names.insert(name.clone()) {
            number += 1;
            name = format!("{base}-{number}");
        }
        text = Some(declaration.add_to(text.unwrap_or_default().expose(), &name)?);
    }
    Ok(text)
}

/// The `port` of `service`, as a reference to a variable if one has that value.
pub fn port_reference(
    project: &Project,
    selection: &Selection,
    state: &State,
    service: &Service,
    port: u16,
) -> String {
    let port = port.to_string();
    let Ok(launch) = plan_launch(project, selection, service, state, None) else { return port };
    port_reference_in(&launch.variables, port)
}

fn relative_to<'a>(dir: &TreePath, file: &'a TreePath) -> Option<&'a str> {
    Path::new(file.as_str()).strip_prefix(dir.as_str()).ok()?.to_str()
}

/// Converts a value to TOML that fits on one line. In an object, the `type` key comes first.
fn to_toml(value: &Json) -> toml_edit::Value {
    match value {
        Json::Array(items) => items.iter().map(to_toml).collect::<Array>().into(),
        Json::Object(members) => {
            let mut members: Vec<_> = members.iter().collect();
            members.sort_by_key(|(key, _)| *key != "type");
            let members = members.into_iter().map(|(key, value)| (key.as_str(), to_toml(value)));
            members.collect::<InlineTable>().into()
        }
        // JSON writes a number or a string as TOML does, except that it does not escape DEL.
        scalar => scalar
            .to_string()
            .parse()
            .unwrap_or_else(|_| scalar.as_str().unwrap_or_default().into()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::config::Config;
    use crate::format::Document;
    use crate::value::Content;

    const API: &str = "[services.api]\ncommand = \"run \\\"a\\nb\\\"\"\n\
                       ready = { type = \"tcp\", port = 80 }\n";

    fn add_api(settings: &str, secret_names: &[&str]) -> String {
        let secret_names = secret_names.iter().map(ToString::to_string).collect();
        let mut declaration = Declaration { secret_names, ..Declaration::default() };
        declaration.set("command", json!("run \"a\nb\""));
        declaration.set("ready", json!({"port": 80, "type": "tcp"}));
        declaration.add_to(settings, "api").unwrap().expose().to_owned()
    }

    #[test]
    fn empty_file_gets_only_the_declaration() {
        assert_eq!(add_api("", &[]), API);
        assert_eq!(add_api("", &["*A*"]), format!("{API}\n[scan]\nsecret_names = [\"*A*\"]\n"));
    }

    #[test]
    fn existing_lines_are_kept_byte_for_byte() {
        for settings in [
            "# Only a comment.\n",
            "# Ours.\nenvironment   = 'dev' # why\n\n# The end.\n",
            "a.x = 1\nb.y = 2\na.z = 3\n",
            "[services.web]\ncommand = 'a'\r\n[ \"services\" . db ]\ncommand = 'b'\n",
            "services.web.command = 'a'\n",
        ] {
            assert_eq!(add_api(settings, &[]), format!("{settings}\n{API}"));
        }
        assert_eq!(add_api("a = 1", &[]), format!("a = 1\n\n{API}"));
        assert_eq!(add_api("# a", &[]), format!("# a\n\n{API}"));
    }

    #[test]
    fn secret_names_are_appended_to_the_existing_list() {
        assert_eq!(
            add_api("[scan]\nsecret_names = ['A'] # why\n", &["B"]),
            format!("[scan]\nsecret_names = ['A', \"B\"] # why\n\n{API}")
        );
    }

    #[test]
    fn inline_services_table_gets_an_inline_entry() {
        let added = add_api("services = { web = { command = 'a' } }\n", &[]);
        let parsed: toml::Table = added.parse().unwrap();
        assert_eq!(parsed["services"]["web"]["command"].as_str(), Some("a"));
        assert_eq!(parsed["services"]["api"]["ready"]["port"].as_integer(), Some(80));
    }

    #[test]
    fn crlf_and_byte_order_mark_are_kept() {
        let settings = "\u{feff}# Ours.\r\nnote = '''\r\na\r\n'''\r\n";
        let content = Content::new(settings);
        let old = Document::parse(&Config::path(), &content).unwrap();
        let text = add_api(old.text.expose(), &[]);
        let new = old.with_text(&text).unwrap();
        let expected = format!("{settings}\r\n{}", API.replace('\n', "\r\n"));
        assert_eq!(new.content().unwrap().expose(), expected.as_bytes());
    }
}
