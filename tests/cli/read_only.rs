//! Environments whose files refuse changes.

use serde_json::json;

use crate::sandbox::{Sandbox, column};

#[test]
fn every_writer_is_refused_and_audited_unless_it_is_allowed() {
    let project = Sandbox::new("");
    project.write(".gitignore", ".env*\nconfig\n");
    project.write(".env.production", "A_KEY=plum-tree-1\n");
    project.write("config/production.yaml", "a: 1\n");
    project.ok("git env snapshot create first && git env set -e production A_KEY=plum-tree-2 --apply --correlation-id c");
    project.ok("git env set -e production STAGED=1 && ln -s .env.production linked.env");
    project.write(".git-env.toml", "read_only = [\"production\"]\n");
    project.commit_all();
    project.ok(
        "git worktree add -q ../feature && echo A_KEY=plum-tree-3 > ../feature/.env.production",
    );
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
        project.sh(&format!("git env {writer}")).exits(1).says("makes production read-only");
    }
    project.sh("git env undo --dry-run").exits(1);
    assert_eq!(project.read(".env.production"), "A_KEY=plum-tree-2\n");
    let statuses = column(&project.json("log")["entries"], "status");
    assert_eq!(statuses.iter().filter(|status| *status == "refused").count(), writers.len());

    project.ok("git env set A=1 --apply && git env set -e production A=2 --temporary");
    project.ok("git env apply --allow read-only");
    let entry = &project.json("log -n 1")["entries"][0];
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
        .ok("git worktree add -q ../feature && cd ../feature && git env hub sync")
        .says("`--allow read-only` changes it");
    assert!(project.has("../feature/.env") && !project.has("../feature/.env.production.local"));
}
