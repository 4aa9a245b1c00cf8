//! Everything that an earlier release stored must stay readable.

use serde_json::json;

use crate::sandbox::{Sandbox, column};

/// Unpacks a home directory that a script in `tests/stored` packed. It gets a different path than
/// it had then, as a user's home directory may.
pub fn unpack(name: &str) -> Sandbox {
    let project = Sandbox::empty();
    let archive = format!("{}/tests/stored/{name}.tar.gz", env!("CARGO_MANIFEST_DIR"));
    project.run("tar", ["-C", project.home.to_str().unwrap(), "-xzof", &archive]);
    project
}

#[test]
fn everything_that_version_1_stored_is_readable() {
    let project = unpack("1");
    let values =
        ["API_TOKEN", "GREETING", "LEVEL", "REGION", "SHARED_KEY"].map(|key| project.get(key));
    assert_eq!(values, ["plum-tree-3", "welcome", "debug", "north", "plum-tree-2"]);
    let status = project.git_env_json(["status"]);
    assert_eq!(column(&status["requests"], "reason"), ["To send mail"]);
    assert_eq!((&status["environment"], &status["problems"]), (&json!("staging"), &json!([])));
    project.git_env(["log", "--verify"]);
    project.git_env(["check"]);
    project.git(["fsck"]);
    project.git_env(["log", "GREETING"]).stdout_has("hello").stdout_has("welcome");
    project.git_env(["service", "list"]).stdout_has("job");
    project.git_env(["diff"]).stdout_has("+pool: 20");
    assert!(!project.git_env_json(["backup", "list"])["backups"].as_array().unwrap().is_empty());
    // This old value is only in the index of past secrets.
    project.write("notes.txt", "plum-tree-1\n");
    project.try_git_env(["scan", "notes.txt"]).exits(1).stderr_has("API_TOKEN");
    let script = "echo plum-tree-1 plum%2Dtree%2D1; echo plum-tree-1 | base64; printf plum-; sleep 0.2; echo tree-1";
    let masked = project.git_env(["run", "--redact", "--", "sh", "-c", script]).stdout;
    assert_eq!(masked.replace("***redacted***", "*"), "* *\n*\n*\n");

    project.git_env(["undo", "--correlation-id", "rotation"]);
    project.git_env(["apply"]);
    assert_eq!([project.get("API_TOKEN"), project.read("app.yaml")], ["plum-tree-1", "pool: 20\n"]);
    project.git_env(["snapshot", "restore", "first", "--yes"]);
    project.git_env(["log", "--verify"]);
    assert_eq!(
        project.read(".env"),
        "# Kept\nGREETING=hello\nAPI_TOKEN=plum-tree-1\nSHARED_KEY=plum-tree-2\n"
    );
}

#[test]
fn a_change_that_version_1_left_half_done_is_rolled_back() {
    let project = unpack("1-killed");
    assert_eq!(project.read(".env"), "GREETING=welcome\nAPI_TOKEN=plum-tree-1\n");
    project
        .git_env(["log"])
        .stderr_has("a change was interrupted; rolled back .env")
        .stdout_has("recovered");
    assert_eq!(project.read(".env"), "GREETING=hello\nAPI_TOKEN=plum-tree-1\n");
    project.git_env(["diff"]).stdout_has("+GREETING=welcome");
    // Without the settings, the command can only come from the service's stored record.
    project.remove(".git-env.toml");
    project.git_env(["service", "inspect", "other", "--json"]).stdout_has("sleep 600");
}
