//! What an agent sees of the history, and what it may do with manual edits.

use std::os::unix::fs::symlink;

use serde_json::json;

use crate::sandbox::{McpClient, Sandbox, column};

#[test]
fn a_read_only_agent_sees_manual_edits_and_commits_in_the_log_and_in_blame() {
    let project = Sandbox::new("A=1\nOLD=1\nTOKEN=plum-tree-1\n");
    project.commit_all();
    project.git_env(["set", "A=2", "--apply"]);
    let mut agent = McpClient::start(&project, "--read-only");
    project.write(".env", "A=2\nOLD=1\nTOKEN=plum-tree-2\n");

    let log = agent.call("environment_audit", json!({})).exits(0);
    assert!(!log.stdout.contains("plum"));
    let edit = log.json()["entries"][0].take();
    assert_eq!((&edit["operation"], &edit["author"]), (&json!("hand_edit"), &json!("user")));
    assert_eq!(column(&edit["changes"], "variable"), ["TOKEN"]);

    let blame = agent.ok("env_blame", json!({}))["variables"].take();
    assert_eq!(column(&blame, "name"), ["A", "OLD", "TOKEN"]);
    assert_eq!(column(&blame, "operation"), [json!("set"), json!(null), json!("hand_edit")]);
    assert_eq!((&blame[2]["entry"], &blame[2]["value"]), (&edit["id"], &json!("***redacted***")));

    project.git(["checkout", "-q", "-b", "feature"]);
    project.write(".env.development", "FEATURE=on\n");
    project.commit_all();
    project.git(["checkout", "-q", "main"]);
    project.git(["merge", "-q", "feature"]);
    let commit = project.git(["rev-parse", "HEAD"]).stdout;
    let merge = agent.ok("environment_audit", json!({"name": "FEATURE"}))["entries"][0].take();
    assert_eq!((&merge["operation"], &merge["commit"]), (&json!("git"), &json!(commit.trim())));
    let blame = agent.ok("env_blame", json!({"pattern": "FEAT*"}));
    assert_eq!(column(&blame["variables"], "commit"), [commit.trim()]);
}

#[test]
fn a_manual_edit_is_never_the_agents_and_the_agent_cannot_undo_it() {
    let project = Sandbox::new("A=1\n");
    project.git_env(["status"]);
    let mut agent = McpClient::start(&project, "");
    project.append(".env", "MINE=1\n");
    agent.ok("env_set", json!({"name": "A", "value": "2", "correlation_id": "task"}));
    project.append(".env", "ALSO_MINE=1\n");
    let tagged = agent.ok("environment_audit", json!({"correlation_id": "task"}));
    assert_eq!(column(&tagged["entries"], "operation"), ["set"]);

    let entries = project.git_env_json(["log"])["entries"].take();
    assert_eq!(column(&entries, "operation"), ["hand_edit", "set", "hand_edit"]);
    assert_eq!(column(&entries, "author"), ["user", "mcp:Test-Agent", "user"]);
    assert_eq!(column(&entries[1]["changes"], "variable"), ["A"]);

    let manual_edit = json!({"correlation_id": entries[0]["correlation_id"]});
    agent.call("env_undo", manual_edit).exits(1).stdout_has("no change of yours");
    agent.ok("env_undo", json!({"correlation_id": "task"}));
    agent.call("env_undo", json!({})).exits(1).stdout_has("ask the user to revert a manual edit");
    assert_eq!(project.read(".env"), "A=1\nMINE=1\nALSO_MINE=1\n");
}

#[test]
fn the_history_shows_an_agent_no_value_of_a_file_that_it_may_not_read() {
    let project = Sandbox::new("A=1\n");
    project.write(".git-env.toml", "files = [\"app.yaml\", \"linked.yaml\"]\n");
    project.write("app.yaml", "pool: 5\n");
    project.write("other.json", "{\"pool\": 6}\n");
    project.write("../outside.yaml", "pool: small\n");
    symlink("../outside.yaml", project.dir.join("linked.yaml")).unwrap();
    project.git_env(["status"]);
    project.write("../outside.yaml", "pool: enormous\n");
    project.git_env(["log"]).stdout_has("enormous");

    let mut agent = McpClient::start(&project, "");
    for file in ["other.json", "linked.yaml", ".git-env.toml"] {
        agent.call("env_blame", json!({"file": file})).exits(1).stdout_has("refused");
    }
    let blame = agent.ok("env_blame", json!({"pattern": "pool"}));
    assert_eq!(column(&blame["variables"], "file"), ["app.yaml"]);
    let log = agent.call("environment_audit", json!({})).exits(0).stdout_has("linked.yaml");
    assert!(!log.stdout.contains("enormous") && !log.stdout.contains("small"));
}

#[test]
fn an_agent_is_told_to_pass_on_how_to_get_an_overwritten_file_back() {
    let project = Sandbox::new("A=theirs\n");
    project.commit_all();
    project.git(["checkout", "-q", "-b", "tracks"]);
    project.git(["add", "-f", ".env"]);
    project.commit_all();
    project.git(["checkout", "-q", "main"]);
    project.write(".env", "A=mine\n");
    project.git_env(["status"]);
    project.git(["checkout", "-q", "tracks"]);

    McpClient::start(&project, "")
        .call("env_set", json!({"name": "B", "value": "1"}))
        .exits(0)
        .stdout_has("git has overwritten your ignored .env")
        .stdout_has("tell the user: to get it back now, run `git env restore");
}
