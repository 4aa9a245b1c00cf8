//! Which files count as dotenv files, and numbers that keep their type.

use serde_json::json;

use crate::sandbox::{McpClient, Sandbox};

#[test]
fn a_file_without_a_dotenv_name_is_refused() {
    let project = Sandbox::new("");
    for name in ["environment.xml", "envoy.conf", "vars.tf", "Makefile", ".envrc", "env.sh"] {
        project.write(name, "B=2\n");
        for command in [
            format!("git env set -f {name} A=1 --apply"),
            format!("git env unset -f {name} B --apply"),
            format!("echo A=1 | git env write {name} --apply"),
            format!("git env list -f {name}"),
        ] {
            project
                .try_sh(&command)
                .exits(2)
                .stderr_has("is not a dotenv, JSON, YAML, TOML, properties or INI file");
        }
        assert_eq!(project.read(name), "B=2\n");
    }
    project.try_git_env(["set", "-f", "Dockerfile", "A=1", "--apply"]).exits(2);
    assert!(!project.has("Dockerfile"));
}

#[test]
fn the_usual_dotenv_names_work() {
    let project = Sandbox::new("");
    for name in [".env.qa", "app.env", ".dev.vars", ".flaskenv", "env.example", "app.env.local"] {
        project.git_env(["set", "-f", name, "A=1", "--apply"]);
        assert_eq!(project.read(name), "A=1\n");
    }
}

#[test]
fn the_layers_setting_makes_a_file_a_dotenv_file() {
    let project = Sandbox::new("");
    project.write(".git-env.toml", "layers = [\"config/vars\", \"config/env.{env}\"]\n");
    project.write("config/vars", "A=1\n");
    project.git_env(["set", "A=2", "--apply"]);
    project.git_env(["set", "-e", "eu-west", "A=3", "--apply"]);
    assert_eq!(project.run("cat", ["config/vars", "config/env.eu-west"]).stdout, "A=2\nA=3\n");
    project.try_git_env(["set", "-f", "config/Makefile", "A=1", "--apply"]).exits(2);
}

#[test]
fn a_services_file_of_another_kind_is_kept_in_snapshots_and_never_edited() {
    let project = Sandbox::new("A=1\n");
    project.write(".git-env.toml", "[services.a]\ncommand = \"true\"\nfiles = [\"envoy.conf\"]\n");
    project.write("envoy.conf", "A=1\n");
    project.git_env(["set", "A=2", "--everywhere", "--apply"]);
    project.git_env(["snapshot", "create", "kept"]);
    McpClient::start(&project, "")
        .call("env_set", json!({"name": "A", "value": "3", "file": "envoy.conf"}))
        .exits(1);
    assert!(!project.git_env(["status"]).both_streams().contains("not a dotenv"));
    project.remove("envoy.conf");
    project.git_env(["snapshot", "restore", "kept", "--yes"]);
    assert_eq!(project.read("envoy.conf"), "A=1\n");
}

#[test]
fn a_float_stays_a_float() {
    let project = Sandbox::new("");
    for (file, old, arguments, new) in [
        ("a.toml", "ratio = 0.5", "ratio=1", "ratio = 1.0"),
        ("a.toml", "ratio = 1e-3", "ratio=-20", "ratio = -20.0"),
        ("a.toml", "ratio = inf", "ratio=0", "ratio = 0.0"),
        ("a.toml", "ratio = 1.0", "ratio=1", "ratio = 1.0"),
        ("a.toml", "ratio = 0.5", "ratio=1 --type number", "ratio = 1"),
        ("a.toml", "mask = 0xEE", "mask=1", "mask = 1"),
        ("a.toml", "count = 2", "count=1", "count = 1"),
        ("a.yaml", "ratio: 0.5", "ratio=1", "ratio: 1.0"),
        ("a.yaml", "ratio: \"0.5\"", "ratio=1", "ratio: \"1\""),
        ("a.json", "{\"ratio\": 0.5}", "ratio=1", "{\"ratio\": 1}"),
    ] {
        project.write(file, old);
        project.sh(&format!("git env set -f {file} {arguments} --apply"));
        assert_eq!(project.read(file), new);
    }
}
