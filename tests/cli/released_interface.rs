//! Users' scripts and agents rely on the released commands, flags, JSON fields and MCP schemas.
//! These tests pass when something is added, and fail when something is removed.
//!
//! The lists in `tests/stored/1-interface` describe version 1. Never remove a line from them.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::sandbox::{McpClient, Sandbox};
use crate::stored_formats::unpack;

/// One line for each command: `git env COMMAND: FLAG...`.
const COMMANDS: &str = include_str!("../stored/1-interface/commands.txt");
/// One line for each field of a command's JSON output: `COMMAND: .PATH`.
const JSON_FIELDS: &str = include_str!("../stored/1-interface/json-fields.txt");
/// One line for each type or allowed value of a field: `TOOL takes|gives .PATH VALUE`.
/// A `!` marks a required field.
const MCP_SCHEMAS: &str = include_str!("../stored/1-interface/mcp-schemas.txt");

/// The commands that `JSON_FIELDS` describes. They run in this order, in one project.
const JSON_COMMANDS: &[&[&str]] = &[
    &["status"],
    &["list"],
    &["get", "GREETING"],
    &["get", "NONE"],
    &["explain", "GREETING"],
    &["show", ".env"],
    &["diff"],
    &["log"],
    &["log", "--verify"],
    &["check"],
    &["scan"],
    &["export", "--no-secrets"],
    &["snapshot", "list"],
    &["snapshot", "show", "first"],
    &["backup", "list"],
    &["service", "list"],
    &["service", "inspect", "job"],
    &["key", "list"],
    &["hub", "list"],
    &["hook", "status"],
    &["set", "A=1"],
    &["reset", "A"],
    &["apply"],
    &["undo"],
    &["snapshot", "create"],
    &["init", "--dry-run"],
];

#[track_caller]
fn assert_nothing_removed(released: &str, current: &BTreeSet<String>) {
    let removed: Vec<_> = released.lines().filter(|line| !current.contains(*line)).collect();
    assert!(removed.is_empty(), "removed from the released interface:\n{}", removed.join("\n"));
}

/// The flags that a help page describes. A flag that is only mentioned in a sentence is left out.
fn flags_in(help: &str) -> BTreeSet<&str> {
    let mut flags = BTreeSet::new();
    for line in help.lines().filter(|line| !line.starts_with("        ")) {
        let words = line.split([' ', ',']).filter(|word| !word.is_empty());
        flags.extend(words.take_while(|word| word.starts_with('-')));
    }
    flags
}

/// Adds the path of every field in `value` to `found`.
fn collect_json_fields(value: &Value, path: &str, found: &mut BTreeSet<String>) {
    match value {
        Value::Object(object) => {
            for (name, field) in object {
                let path = format!("{path}.{name}");
                collect_json_fields(field, &path, found);
                found.insert(path);
            }
        }
        Value::Array(items) => {
            for item in items {
                collect_json_fields(item, path, found);
            }
        }
        _ => {}
    }
}

/// Adds every field of a JSON schema to `found`, in the format of `MCP_SCHEMAS`.
fn collect_schema_fields(schema: &Value, path: &str, found: &mut BTreeSet<String>) {
    for keyword in ["type", "enum", "const"] {
        match schema.get(keyword) {
            Some(Value::Array(values)) => {
                found.extend(values.iter().map(|value| format!("{path} {value}")));
            }
            Some(value) => _ = found.insert(format!("{path} {value}")),
            None => {}
        }
    }
    for (name, field) in schema["properties"].as_object().into_iter().flatten() {
        let is_required = elements(&schema["required"]).contains(&json!(name));
        let marker = if is_required { "!" } else { "" };
        collect_schema_fields(field, &format!("{path}.{name}{marker}"), found);
    }
    for alternative in elements(&schema["anyOf"]).iter().chain(elements(&schema["oneOf"])) {
        collect_schema_fields(alternative, path, found);
    }
    if let Some(item) = schema.get("items") {
        collect_schema_fields(item, &format!("{path}[]"), found);
    }
}

/// The elements of a JSON array. Any other value has none.
fn elements(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

#[test]
fn every_released_command_and_flag_still_exists() {
    let project = Sandbox::empty();
    for line in COMMANDS.lines() {
        let (command, released_flags) = line.split_once(": ").unwrap();
        let words: Vec<_> = command.split(' ').skip(2).collect();
        // Git would answer `git env --help` with the man page, so the binary runs directly.
        let help = project.run("git-env", [&words[..], &["--help"]].concat()).stdout;
        // If a subcommand is removed, its name may be read as an argument of its parent.
        let is_own_help = help.to_lowercase().contains(&format!("usage: {command} "));
        assert!(is_own_help, "`{command}` was removed:\n{help}");
        let flags = flags_in(&help);
        for flag in released_flags.split(' ') {
            assert!(flags.contains(flag), "`{command}` has lost {flag}:\n{help}");
        }
    }
}

#[test]
fn every_released_json_field_still_exists() {
    let project = unpack("1");
    let mut current = BTreeSet::new();
    for &arguments in JSON_COMMANDS {
        let output = project.try_git_env([&["--json"], arguments].concat()).json();
        collect_json_fields(&output, &format!("{}: ", arguments.join(" ")), &mut current);
    }
    assert_nothing_removed(JSON_FIELDS, &current);
}

#[test]
fn every_released_mcp_field_still_exists_and_no_new_argument_is_required() {
    let project = unpack("1");
    let mut current = BTreeSet::new();
    for tool in elements(&McpClient::start(&project, "").tools()) {
        let name = tool["name"].as_str().unwrap();
        let input = format!("{name} takes ");
        collect_schema_fields(&tool["inputSchema"], &input, &mut current);
        collect_schema_fields(&tool["outputSchema"], &format!("{name} gives "), &mut current);

        let was_released = |prefix: &str| MCP_SCHEMAS.lines().any(|line| line.starts_with(prefix));
        if was_released(&input) {
            for argument in elements(&tool["inputSchema"]["required"]) {
                let required = format!("{input}.{}!", argument.as_str().unwrap());
                assert!(was_released(&required), "{name} now requires {argument}");
            }
        }
    }
    assert_nothing_removed(MCP_SCHEMAS, &current);
}
