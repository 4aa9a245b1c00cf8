//! The settings that a contract stands for. A field of the wrong type counts as missing.

use serde_json::{Value as Json, json};

use super::{items, members, merge, object};
use crate::config::is_name;
use crate::detect::{Backend, Port, scalar};
use crate::secret::Classifier;
use crate::shell::{is_shell_name, shell_word};

/// Vite and others listen on whichever loopback address this name has.
pub const READY_HOST: &str = "localhost";
pub(super) const USUAL_NAME: &str = "web";

/// One word for a shell, in which only `${NAME}` and `${NAME:-default}` are not text.
fn word(text: &str) -> String {
    let is_plain =
        |text: &str| text.chars().all(|c| c.is_ascii_alphanumeric() || "_-./:@+,=".contains(c));
    let quoted = |text: &str| if is_plain(text) { text.to_owned() } else { shell_word(text) };
    let reference =
        text.split_once("${").and_then(|(before, rest)| Some((before, rest.split_once('}')?)));
    match reference {
        _ if text.is_empty() => shell_word(text),
        Some((before, (inside, after)))
            if inside.split_once('-').map_or(is_plain(inside), |(name, default)| {
                is_plain(name) && !default.contains(['"', '\'', '$', '`', '\\', '{', '\n'])
            }) && inside.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_') =>
        {
            // A port needs no quotes, and reads better without.
            let mark = if Port::parse(&format!("${{{inside}}}"))
                .is_some_and(|port| port.number.is_some())
            {
                ""
            } else {
                "\""
            };
            format!(
                "{}{mark}${{{inside}}}{mark}{}",
                quoted(before),
                if after.is_empty() { String::new() } else { word(after) }
            )
        }
        _ => quoted(text),
    }
}

/// A contract's `command` and `args` as one line of shell.
pub fn shell_of(startup: &Json) -> Option<String> {
    let command = startup["command"].as_str().filter(|command| !command.trim().is_empty())?;
    let arguments: Vec<_> = items(&startup["args"]).iter().filter_map(scalar).collect();
    Some(match &arguments[..] {
        [flag, script] if command == "sh" && flag == "-c" => script.clone(),
        _ => [command.to_owned()]
            .into_iter()
            .chain(arguments.iter().map(|argument| word(argument)))
            .collect::<Vec<_>>()
            .join(" "),
    })
}

/// The variables that `env` gives a value, and does not just pass on.
fn given(env: &Json) -> impl Iterator<Item = (&String, String)> {
    members(env)
        .filter_map(|(name, value)| Some((name, scalar(value)?)))
        .filter(|(name, value)| is_shell_name(name) && *value != format!("${{{name}}}"))
}

pub(super) fn startup_name(contract: &Json) -> &str {
    contract["_meta"]["git_env"]["startup"]
        .as_str()
        .filter(|name| is_name(name))
        .unwrap_or(USUAL_NAME)
}

pub fn settings_of(contract: &Json) -> Json {
    let mut settings = schema_settings(contract);
    merge::apply(
        &mut settings,
        contract["_meta"]["git_env"]
            .get("settings")
            .filter(|patch| patch.is_object())
            .unwrap_or(&json!({})),
    );
    settings
}

/// What the schema's own fields say.
pub(super) fn schema_settings(contract: &Json) -> Json {
    let project = contract["project"]["name"].as_str().unwrap_or("app");
    let dependencies = items(&contract["services"]).iter().filter_map(|service| {
        Some((service["name"].as_str().filter(|name| is_name(name))?, service))
    });
    let mut services: serde_json::Map<_, _> = dependencies
        .clone()
        .filter_map(|(name, service)| Some((name.to_owned(), dependency(project, name, service)?)))
        .collect();
    let needed: Vec<_> = dependencies
        .filter(|(name, service)| services.contains_key(*name) && service["required"] != false)
        .map(|(name, _)| name)
        .collect();
    if let Some(mut startup) = startup(contract) {
        merge::fill(
            &mut startup,
            &object([("depends_on", json!((!needed.is_empty()).then_some(needed)))]),
        );
        services.insert(startup_name(contract).to_owned(), startup);
    }
    let variables = ["required", "optional"].into_iter().flat_map(|group| {
        members(&contract["env_vars"][group]).map(move |variable| (group == "required", variable))
    });
    let rules =
        variables.map(|(is_required, (name, variable))| (name, rule(name, variable, is_required)));
    json!({ "services": services, "vars": rules.filter(|(_, rule)| *rule != json!({})).collect::<Json>() })
}

fn rule(name: &str, variable: &Json, is_required: bool) -> Json {
    // Of a connection's URL only the password is a secret, and that shows by itself.
    let is_secret = variable["sensitive"] == true && Backend::of_variable(name).is_none();
    let text = |field: &str| {
        json!(scalar(&variable[field]).filter(|text| is_required && !text.is_empty()))
    };
    let is_declared = is_secret && (is_required || !Classifier::default().is_secret_name(name));
    object([
        ("required", json!(is_required.then_some(true))),
        ("secret", json!(is_declared.then_some(true))),
        ("description", text("purpose")),
        ("test_value", text("test_value")),
    ])
}

pub(super) fn startup(contract: &Json) -> Option<Json> {
    let startup = &contract["startup"];
    let defaults = given(&startup["env"]).map(|(name, value)| match word(&value) {
        word if value.contains("${") => format!("export {name}={word}; "),
        word => format!("export {name}=${{{name}:-{word}}}; "),
    });
    let command = defaults.collect::<String>() + &shell_of(startup)?;
    let dir = startup["working_dir"]
        .as_str()
        .map(|dir| dir.trim_start_matches("./"))
        .filter(|dir| !["", "."].contains(dir));
    Some(object([
        ("command", json!(command)),
        ("dir", json!(dir)),
        ("ready", readiness(contract).unwrap_or_default()),
    ]))
}

fn readiness(contract: &Json) -> Option<Json> {
    let (startup, config) = (&contract["startup"], &contract["startup"]["readiness"]["config"]);
    let port = || {
        let number = scalar(&config["port"])?;
        let is_given = startup["env"].get("PORT").is_some() && number.parse::<u16>().is_ok();
        Some(if is_given { format!("${{PORT:-{number}}}") } else { number })
    };
    let amount = |field: &str, usual: f64, unit: &str| {
        json!(
            config[field]
                .as_f64()
                .filter(|amount| *amount != usual && *amount > 0.0)
                .map(|amount| format!("{amount}{unit}"))
        )
    };
    let mut ready = match startup["readiness"]["type"].as_str().unwrap_or("") {
        "http" => {
            let endpoint = config["endpoint"].as_str().unwrap_or("/");
            let url = if endpoint.contains("://") {
                endpoint.to_owned()
            } else {
                format!("http://{READY_HOST}:{}/{}", port()?, endpoint.trim_start_matches('/'))
            };
            object([
                ("type", json!("http")),
                ("url", json!(url)),
                (
                    "status",
                    json!(config["expected_status"].as_u64().filter(|status| *status != 200)),
                ),
            ])
        }
        "tcp" => {
            let port = port().map(|port| port.parse::<u16>().map_or(json!(port), Json::from))?;
            object([
                ("type", json!("tcp")),
                ("port", port),
                ("host", json!(config["host"].as_str().filter(|host| *host != READY_HOST))),
            ])
        }
        "log_pattern" => json!({ "type": "log_pattern", "pattern": config["pattern"].as_str()? }),
        "process" => object([
            ("type", json!("process")),
            ("command", json!(config["command"].as_str().filter(|command| !command.is_empty()))),
        ]),
        "none" => json!({ "type": "none" }),
        _ => return None,
    };
    merge::fill(
        &mut ready,
        &object([
            ("timeout", amount("timeout_seconds", 30.0, "s")),
            ("interval", amount("poll_interval_ms", super::build::POLL_MS as f64, "ms")),
        ]),
    );
    Some(ready)
}

/// One with an image is run by `docker run`. Without one, somebody else runs it.
fn dependency(project: &str, name: &str, service: &Json) -> Option<Json> {
    let image =
        service["image"].as_str().filter(|image| !image.is_empty() && !image.starts_with('-'))?;
    let plain = |c: char| if c.is_ascii_alphanumeric() { c.to_ascii_lowercase() } else { '-' };
    let container = format!("{project}-{name}")
        .chars()
        .map(plain)
        .collect::<String>()
        .trim_start_matches('-')
        .to_owned();
    let mapping = |port: &Json| {
        scalar(port).map(|port| if port.contains(':') { port } else { format!("{port}:{port}") })
    };
    let mappings: Vec<_> = items(&service["ports"]).iter().filter_map(mapping).collect();
    let ports = mappings.iter().map(|mapping| format!(" -p {}", word(mapping)));
    let variables = members(&service["env"]).filter_map(|(name, value)| {
        Some(format!(" -e {}", word(&format!("{name}={}", scalar(value)?))))
    });
    let options: String = ports.chain(variables).collect();
    let port = mappings.first().and_then(|mapping| Port::published(mapping));
    let command = |field: &str| {
        json!(service["setup"][field].as_str().filter(|command| !command.trim().is_empty()))
    };
    Some(object([
        (
            "start",
            json!(format!(
                "docker start {container} 2>/dev/null || docker run -d --name {container}{options} {}",
                word(image)
            )),
        ),
        ("stop", json!(format!("docker stop {container}"))),
        ("status", json!(format!("docker exec {container} true"))),
        // Its container keeps the values that it was made with, so a restart would change nothing.
        ("uses", json!([])),
        ("migrate", command("migration_command")),
        ("seed", command("seed_command")),
        (
            "ready",
            port.map(|port| json!({ "type": "tcp", "port": port.setting() })).unwrap_or_default(),
        ),
    ]))
}
