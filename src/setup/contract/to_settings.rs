//! Converts a contract to settings, in the form of JSON. A field of the wrong type counts as
//! missing.

use serde_json::{Map, Value as Json, json};

use super::json::{items, members, object, port_value};
use super::merge;
use super::shell_syntax::{command_line, quote_with_references};
use crate::config::is_valid_name;
use crate::detect::{Backend, Port, scalar_text};
use crate::secret::Classifier;
use crate::shell::is_shell_name;

/// The host in readiness checks. It is a name and not an address, because Vite and other servers
/// listen on the loopback address (IPv4 or IPv6) that this name resolves to.
pub const READY_HOST: &str = "localhost";
pub const DEFAULT_SERVICE_NAME: &str = "web";
pub const DEFAULT_POLL_INTERVAL_MS: u128 = 250;
const DEFAULT_TIMEOUT_SECONDS: f64 = 30.0;

/// All settings that `contract` describes, including the patch in `_meta.git_env.settings`.
pub fn to_settings(contract: &Json) -> Json {
    let mut settings = settings_from_schema_fields(contract);
    let patch = &contract["_meta"]["git_env"]["settings"];
    if patch.is_object() {
        merge::apply(&mut settings, patch);
    }
    settings
}

/// The settings that the standard fields of `contract` describe, without the patch in `_meta`.
pub fn settings_from_schema_fields(contract: &Json) -> Json {
    let project_name = contract["project"]["name"].as_str().unwrap_or("app");
    let dependencies: Vec<_> = items(&contract["services"])
        .iter()
        .filter_map(|entry| {
            Some((entry["name"].as_str().filter(|name| is_valid_name(name))?, entry))
        })
        .collect();
    let mut services = Map::new();
    for (name, entry) in &dependencies {
        if let Some(service) = dependency_service(project_name, name, entry) {
            services.insert((*name).to_owned(), service);
        }
    }
    if let Some(mut main) = main_service(contract) {
        let required: Vec<_> = dependencies
            .iter()
            .filter(|(name, entry)| services.contains_key(*name) && entry["required"] != false)
            .map(|(name, _)| name)
            .collect();
        if !required.is_empty() {
            main["depends_on"] = json!(required);
        }
        services.insert(main_service_name(contract).to_owned(), main);
    }

    let mut rules = Map::new();
    for group in ["required", "optional"] {
        for (name, variable) in members(&contract["env_vars"][group]) {
            let rule = variable_rule(name, variable, group == "required");
            if rule != json!({}) {
                rules.insert(name.clone(), rule);
            }
        }
    }
    json!({ "services": services, "vars": rules })
}

fn variable_rule(name: &str, variable: &Json, is_required: bool) -> Json {
    // In a connection URL only the password is secret, and it is recognized without a rule.
    let is_secret = variable["sensitive"] == true && Backend::from_variable(name).is_none();
    if !is_required {
        let needs_rule = is_secret && !Classifier::default().is_secret_name(name);
        return object([("secret", json!(needs_rule.then_some(true)))]);
    }
    let text = |field: &str| json!(scalar_text(&variable[field]).filter(|text| !text.is_empty()));
    object([
        ("required", json!(true)),
        ("secret", json!(is_secret.then_some(true))),
        ("description", text("purpose")),
        ("test_value", text("test_value")),
    ])
}

/// The name of the service that the `startup` section describes.
pub fn main_service_name(contract: &Json) -> &str {
    let name = contract["_meta"]["git_env"]["startup"].as_str();
    name.filter(|name| is_valid_name(name)).unwrap_or(DEFAULT_SERVICE_NAME)
}

/// The service that the `startup` section describes, or `None` if the section has no command.
pub fn main_service(contract: &Json) -> Option<Json> {
    let startup = &contract["startup"];
    let command = export_commands(&startup["env"]) + &command_line(startup)?;
    let dir = startup["working_dir"]
        .as_str()
        .map(|dir| dir.trim_start_matches("./"))
        .filter(|dir| !["", "."].contains(dir));
    Some(object([
        ("command", json!(command)),
        ("dir", json!(dir)),
        ("ready", readiness_check(startup).unwrap_or_default()),
    ]))
}

/// Shell commands that export the variables in `env`. A literal value is only a default.
fn export_commands(env: &Json) -> String {
    let mut commands = String::new();
    for (name, value) in members(env) {
        let Some(value) = scalar_text(value) else { continue };
        let is_passed_through = value == format!("${{{name}}}");
        if !is_shell_name(name) || is_passed_through {
            continue;
        }
        let word = quote_with_references(&value);
        if value.contains("${") {
            commands += &format!("export {name}={word}; ");
        } else {
            commands += &format!("export {name}=${{{name}:-{word}}}; ");
        }
    }
    commands
}

/// The `ready` setting for a `startup` section. Values that equal the default are left out.
fn readiness_check(startup: &Json) -> Option<Json> {
    let config = &startup["readiness"]["config"];
    let mut ready = match startup["readiness"]["type"].as_str()? {
        "http" => {
            let endpoint = config["endpoint"].as_str().unwrap_or("/");
            let url = if endpoint.contains("://") {
                endpoint.to_owned()
            } else {
                let path = endpoint.trim_start_matches('/');
                format!("http://{READY_HOST}:{}/{path}", readiness_port(startup)?)
            };
            let status = config["expected_status"].as_u64().filter(|status| *status != 200);
            object([("type", json!("http")), ("url", json!(url)), ("status", json!(status))])
        }
        "tcp" => object([
            ("type", json!("tcp")),
            ("port", port_value(&readiness_port(startup)?)),
            ("host", json!(config["host"].as_str().filter(|host| *host != READY_HOST))),
        ]),
        "log_pattern" => json!({ "type": "log_pattern", "pattern": config["pattern"].as_str()? }),
        "process" => object([
            ("type", json!("process")),
            ("command", json!(config["command"].as_str().filter(|command| !command.is_empty()))),
        ]),
        "none" => json!({ "type": "none" }),
        _ => return None,
    };
    let duration = |field: &str, default: f64, unit: &str| match config[field].as_f64() {
        Some(amount) if amount != default && amount > 0.0 => json!(format!("{amount}{unit}")),
        _ => Json::Null,
    };
    let timing = object([
        ("timeout", duration("timeout_seconds", DEFAULT_TIMEOUT_SECONDS, "s")),
        ("interval", duration("poll_interval_ms", DEFAULT_POLL_INTERVAL_MS as f64, "ms")),
    ]);
    merge::fill_missing(&mut ready, &timing);
    Some(ready)
}

/// The port to check. If the server receives the variable `PORT`, the check follows that variable.
fn readiness_port(startup: &Json) -> Option<String> {
    let port = scalar_text(&startup["readiness"]["config"]["port"])?;
    let follows_variable = startup["env"].get("PORT").is_some() && port.parse::<u16>().is_ok();
    Some(if follows_variable { format!("${{PORT:-{port}}}") } else { port })
}

/// A service that runs the image of `entry` with Docker. Returns `None` if there is no image, which
/// means that the dependency is run in some other way.
fn dependency_service(project_name: &str, name: &str, entry: &Json) -> Option<Json> {
    let image =
        entry["image"].as_str().filter(|image| !image.is_empty() && !image.starts_with('-'))?;
    let container = container_name(project_name, name);
    let port_mappings: Vec<_> = items(&entry["ports"])
        .iter()
        .filter_map(scalar_text)
        .map(|port| if port.contains(':') { port } else { format!("{port}:{port}") })
        .collect();
    let mut run = format!("docker run -d --name {container}");
    for mapping in &port_mappings {
        run += &format!(" -p {}", quote_with_references(mapping));
    }
    for (name, value) in members(&entry["env"]) {
        if let Some(value) = scalar_text(value) {
            run += &format!(" -e {}", quote_with_references(&format!("{name}={value}")));
        }
    }
    run += &format!(" {}", quote_with_references(image));

    let port = port_mappings.first().and_then(|mapping| Port::published(mapping));
    let ready = port.map(|port| json!({ "type": "tcp", "port": port.to_setting() }));
    let setup_command = |field: &str| {
        json!(entry["setup"][field].as_str().filter(|command| !command.trim().is_empty()))
    };
    Some(object([
        ("start", json!(format!("docker start {container} 2>/dev/null || {run}"))),
        ("stop", json!(format!("docker stop {container}"))),
        ("status", json!(format!("docker ps -q -f 'name=^{container}$' | grep -q ."))),
        // A container keeps the values that it was created with, so a restart would change nothing.
        ("uses", json!([])),
        ("migrate", setup_command("migration_command")),
        ("seed", setup_command("seed_command")),
        ("ready", ready.unwrap_or_default()),
    ]))
}

/// A valid container name, which has only lowercase letters, digits and dashes.
fn container_name(project_name: &str, service_name: &str) -> String {
    format!("{project_name}-{service_name}")
        .replace(|c: char| !c.is_ascii_alphanumeric(), "-")
        .trim_start_matches('-')
        .to_ascii_lowercase()
}
