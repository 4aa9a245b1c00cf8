//! Read-only environments, whose files must not be changed.

use serde_json::json;

use crate::sandbox::{Sandbox, column};

#[test]
fn every_writer_is_refused_and_audited_unless_it_is_allowed() {
    let project = Sandbox::new("");
    project.write(".gitignore", ".env*\nconfig\n");
    project.write(".env.production", "A_KEY=plum-tree-1\n");
    project.write("config/production.yaml", "a: 1\n");
    project.git_env(["snapshot", "create", "first"]);
    project.git_env([
        "set",
        "-e",
        "production",
        "A_KEY=plum-tree-2",
        "--apply",
        "--correlation-id",
        "c",
    ]);
    project.git_env(["set", "-e", "production", "STAGED=1"]);
    project.run("ln", ["-s", ".env.production", "linked.env"]);
    project.write(".git-env.toml", "read_only = [\"production\"]\n");
    project.commit_all();
    project.git(["worktree", "add", "-q", "../feature"]);
    project.write("../feature/.env.production", "A_KEY=plum-tree-3\n");
    let writers = [
        "set -e production A=1",
        "unset -f .env.production A_KEY --apply",
        "set -f .env.production.local A=1 --apply",
        "set -f linked.env A=1 --apply",
        "set -f config/production.yaml a=2 --apply --yes",
        "write .env.production < .gitignore.env",
        "apply",
        "undo",
        "snapshot restore first",
        "backup restore .env.production",
        "encrypt -e production --apply",
        "hub sync --from feature",
        "hub sync A_KEY -e production --from feature",
        "export -o .env.production.local",
    ];
    project.write(".gitignore.env", "A=1\n");
    for writer in writers {
        project
            .try_sh(&format!("git env {writer}"))
            .exits(1)
            .stderr_has("makes production read-only");
    }
    project.try_git_env(["undo", "--dry-run"]).exits(1);
    assert_eq!(project.read(".env.production"), "A_KEY=plum-tree-2\n");
    let statuses = column(&project.git_env_json(["log"])["entries"], "status");
    assert_eq!(statuses.iter().filter(|status| *status == "refused").count(), writers.len());

    project.git_env(["set", "A=1", "--apply"]);
    project.git_env(["set", "-e", "production", "A=2", "--temporary"]);
    project.git_env(["apply", "--allow", "read-only"]);
    let entry = &project.git_env_json(["log", "-n", "1"])["entries"][0];
    assert_eq!(
        (&entry["status"], &entry["read_only"]),
        (&json!("applied"), &json!(["production"]))
    );
}

#[test]
fn a_new_work_tree_gets_all_but_the_read_only_files() {
    let project = Sandbox::new("A=1\n");
    project.write(".env.production.local", "A=2\n");
    project.write(".git-env.toml", "read_only = [\"production\"]\n");
    project.commit_all();
    project
        .sh("git worktree add -q ../feature && cd ../feature && git env hub sync")
        .stderr_has("`--allow read-only` to change it");
    assert!(project.has("../feature/.env") && !project.has("../feature/.env.production.local"));
}
