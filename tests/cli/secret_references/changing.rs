//! `set` does not put a plain value in place of a reference unless the user asks for that.

use serde_json::json;

use super::{REFERENCE, project_with_vault};
use crate::sandbox::McpClient;

#[test]
fn a_reference_is_replaced_only_by_a_reference_or_on_request() {
    let content = format!("DB_PASSWORD={REFERENCE}\n");
    let (project, op) = project_with_vault(&content);
    project.write("app.yaml", format!("password: {REFERENCE}\n"));
    for command in [
        "git env set DB_PASSWORD=plum-7-tree",
        "git env set DB_PASSWORD=plum-7-tree --everywhere --apply",
        "echo plum-7-tree | git env set DB_PASSWORD --apply",
        "git env set -f .env.local DB_PASSWORD=plum-7-tree --apply",
        "git env set -e staging DB_PASSWORD=plum-7-tree --apply",
        "git env set -f app.yaml password=x --allow tracked --apply",
    ] {
        project.try_sh(command).exits(1).stderr_has("--allow plain");
    }
    let mut agent = McpClient::start(&project, "");
    let refused = agent.call("env_set", json!({"name": "DB_PASSWORD", "value": "plum-7-tree"}));
    refused.exits(1).stdout_has("only the user can pass that flag");
    assert_eq!(project.read(".env"), content);

    let derived = ["set", "--temporary", "--template", "URL=db://${DB_PASSWORD}"];
    project.try_git_env(derived).exits(1).stderr_has("never stored");
    project.git_env(["set", "--temporary", "DB_PASSWORD=x"]).stderr_has("is not fetched");
    project.git_env(["reset", "--temporary"]);
    project.git_env(["set", "DB_PASSWORD=op://dev/db/port", "--apply"]);
    project.git_env(["set", "DB_PASSWORD=plum-7-tree", "--allow", "plain"]);
    project.git_env(["apply"]);
    assert_eq!(project.read(".env"), "DB_PASSWORD=plum-7-tree\n");
    assert_eq!(op.calls(), [""; 0]);
}

#[test]
fn a_secret_is_not_redirected_to_a_local_file_that_hides_a_tracked_reference() {
    let (project, _op) = project_with_vault(&format!("DB_PASSWORD={REFERENCE}\n"));
    project.git(["add", "-f", ".env"]);
    let set = ["set", "DB_PASSWORD=plum-7-tree", "--apply"];
    project.try_git_env(set).exits(1).stderr_has("would hide it");
    assert!(!project.has(".env.local"));
}
