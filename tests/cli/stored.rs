//! What later releases must keep: each stored format opens whole, and no part of the interface goes.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::client::Client;
use crate::sandbox::{Sandbox, column};
use crate::shipping::helps;

/// The home folder that `tests/stored/make.sh` packed. It has moved since, as a user's may.
fn unpacked(name: &str) -> Sandbox {
    let project = Sandbox::bare();
    let archive = format!("{}/tests/stored/{name}.tar.gz", env!("CARGO_MANIFEST_DIR"));
    project.ok(&format!("tar -C ~ -xzof '{archive}'"));
    project
}

#[test]
fn all_that_version_1_stored_opens_whole() {
    let project = unpacked("1");
    let values =
        ["API_TOKEN", "GREETING", "LEVEL", "REGION", "SHARED_KEY"].map(|key| project.get(key));
    assert_eq!(values, ["plum-tree-3", "welcome", "debug", "north", "plum-tree-2"]);
    let status = project.json("status");
    assert_eq!(column(&status["requests"], "reason"), ["To send mail"]);
    assert_eq!((&status["environment"], &status["problems"]), (&json!("staging"), &json!([])));
    project.ok("git env log --verify && git env check && git fsck");
    project.ok("git env log GREETING").says("hello").says("welcome");
    project.ok("git env service list").says("job");
    project.ok("git env diff").says("+pool: 20");
    assert!(!project.json("backup list")["backups"].as_array().unwrap().is_empty());
    // Only the index of past secrets knows this value now.
    project.sh("echo plum-tree-1 > notes.txt && git env scan notes.txt").exits(1).says("API_TOKEN");
    let script = "echo plum-tree-1 plum%2Dtree%2D1; echo plum-tree-1 | base64; printf plum-; sleep 0.2; echo tree-1";
    let masked = project.ok(&format!("git env run --redact -- sh -c '{script}'")).stdout;
    assert_eq!(masked.replace("***redacted***", "*"), "* *\n*\n*\n");

    project.ok("git env undo --correlation-id rotation && git env apply");
    assert_eq!([project.get("API_TOKEN"), project.read("app.yaml")], ["plum-tree-1", "pool: 20\n"]);
    project.ok("git env snapshot restore first --yes && git env log --verify");
    assert_eq!(
        project.read(".env"),
        "# Kept\nGREETING=hello\nAPI_TOKEN=plum-tree-1\nSHARED_KEY=plum-tree-2\n"
    );
}

#[test]
fn a_change_that_version_1_left_half_done_is_rolled_back() {
    let project = unpacked("1-killed");
    assert_eq!(project.read(".env"), "GREETING=welcome\nAPI_TOKEN=plum-tree-1\n");
    project.ok("git env log").says("a change was cut off; rolled back .env").says("recovered");
    assert_eq!(project.read(".env"), "GREETING=hello\nAPI_TOKEN=plum-tree-1\n");
    project.ok("git env diff").says("+GREETING=welcome");
    // With the settings gone, only its record says how it ran.
    project.ok("rm .git-env.toml && git env service inspect other --json").says("sleep 600");
}

fn with_flags((name, help): (String, String)) -> String {
    let flags = help.lines().filter(|line| line.starts_with("  -") || line.starts_with("      --"));
    let flags = flags.flat_map(|line| {
        line.split([' ', ','])
            .filter(|word| !word.is_empty())
            .take_while(|word| word.starts_with('-'))
    });
    format!("{name}: {}", Vec::from_iter(BTreeSet::from_iter(flags)).join(" "))
}

fn fields(value: &Value, path: &str, found: &mut BTreeSet<String>) {
    match value {
        Value::Object(object) => object.iter().for_each(|(name, value)| {
            found.insert(format!("{path}.{name}"));
            fields(value, &format!("{path}.{name}"), found);
        }),
        Value::Array(items) => items.iter().for_each(|item| fields(item, path, found)),
        _ => {}
    }
}

/// Each field of a schema with its type or its choices. `!` marks one that is required.
fn schema_fields(schema: &Value, path: &str, found: &mut BTreeSet<String>) {
    for word in ["type", "enum", "const"].iter().filter_map(|keyword| schema.get(keyword)) {
        found.insert(format!("{path} {word}"));
    }
    for (name, field) in schema["properties"].as_object().into_iter().flatten() {
        let is_required =
            schema["required"].as_array().is_some_and(|all| all.contains(&json!(name)));
        schema_fields(
            field,
            &format!("{path}.{name}{}", if is_required { "!" } else { "" }),
            found,
        );
    }
    let choices =
        ["anyOf", "oneOf"].iter().filter_map(|keyword| schema[keyword].as_array()).flatten();
    choices.for_each(|choice| schema_fields(choice, path, found));
    schema
        .get("items")
        .into_iter()
        .for_each(|item| schema_fields(item, &format!("{path}[]"), found));
}

/// A line may be added to this snapshot, or a flag to a line. Taking one away breaks somebody's program.
#[test]
fn the_interface_only_grows() {
    let (project, mut found) = (unpacked("1"), BTreeSet::new());
    for command in [
        "status",
        "list",
        "get GREETING",
        "get NONE",
        "explain GREETING",
        "show .env",
        "diff",
        "log",
        "log --verify",
        "check",
        "scan",
        "export --no-secrets",
        "snapshot list",
        "snapshot show first",
        "backup list",
        "service list",
        "service inspect job",
        "key list",
        "hub list",
        "hook status",
        "set A=1",
        "reset A",
        "apply",
        "undo",
        "snapshot create",
        "init --dry-run",
    ] {
        fields(
            &project.sh(&format!("git env --json {command}")).json(),
            &format!("--json {command}: "),
            &mut found,
        );
    }
    for tool in Client::start(&project, "").tools().as_array().unwrap() {
        let name = tool["name"].as_str().unwrap();
        schema_fields(&tool["inputSchema"], &format!("{name} takes "), &mut found);
        schema_fields(&tool["outputSchema"], &format!("{name} gives "), &mut found);
    }
    insta::assert_snapshot!(
        Vec::from_iter(helps(&project, "git env").into_iter().map(with_flags).chain(found))
            .join("\n")
    );
}
