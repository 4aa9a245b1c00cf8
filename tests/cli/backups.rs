//! Backups, and purging a leaked value.

use crate::sandbox::{Sandbox, column, contains_text, files_under};

#[test]
fn the_newest_ten_versions_are_kept_privately() {
    let project = Sandbox::new("A=0\n");
    project.sh("for n in $(seq 12); do git env set A=$n --apply || exit; done");
    let backups = project.git_env_json(["backup", "list"])["backups"].clone();
    let paths = column(&backups, "path");
    let contents: String = paths.iter().map(|path| project.read(path.as_str().unwrap())).collect();
    assert_eq!(contents, (3..=12).rev().map(|n| format!("A={n}\n")).collect::<String>());
    assert_eq!(project.mode(paths[0].as_str().unwrap()), 0o600);
    assert_eq!(project.mode("../.local/state/git-env"), 0o700);

    project.git_env(["backup", "restore", backups[9]["id"].as_str().unwrap()]);
    assert_eq!(project.read(".env"), "A=3\n");
    project.git_env(["backup", "restore", ".env"]);
    assert_eq!(project.read(".env"), "A=12\n");
}

#[test]
fn backups_survive_deleting_the_clone_and_the_identity() {
    let project = Sandbox::new("TOKEN=plum-tree-1\n");
    project.git_env(["set", "A=1", "--apply"]);
    project.run("rm", ["-rf", ".git", ".env", ".gitignore", "../.local/share"]);
    project.git(["init", "-q"]);
    project.git_env(["backup", "restore", "-f", ".env"]);
    assert_eq!(project.read(".env"), "TOKEN=plum-tree-1\nA=1\n");
    assert_eq!(project.git(["status", "--porcelain"]).stdout, "");
}

#[test]
fn backups_follow_a_clone_that_moves() {
    let project = Sandbox::new("A=0\n");
    project.git_env(["set", "A=1", "--apply"]);
    project.run("mv", ["../project", "../moved"]);
    let moved = project.at(project.home.join("moved"));
    moved.git_env(["backup", "restore", ".env"]);
    assert_eq!(moved.read(".env"), "A=0\n");
}

#[test]
fn a_change_is_refused_where_no_backup_can_be_written() {
    let project = Sandbox::new("A=0\n");
    project.run("touch", ["../not-a-folder"]);
    project
        .try_sh("XDG_STATE_HOME=$HOME/not-a-folder git env set A=1 --apply")
        .exits(2)
        .stderr_has("no backup could be made");
    assert_eq!(project.read(".env"), "A=0\n");
}

#[test]
fn purge_removes_old_values_and_a_restore_keeps_the_new_one() {
    let project = Sandbox::new(
        "# first: leaked-plum-1\nTOKEN=leaked-plum-1\nURL=x://u:leaked-plum-1@h\nA=0\n",
    );
    project.git_env(["snapshot", "create", "old"]);
    project.git_env(["set", "A=1", "--apply"]);
    project.write(".env", "TOKEN=fresh-plum-2\nURL=x://u:fresh-plum-2@h\nA=1\n");
    project.git_env(["set", "A=2", "--apply"]);
    project.try_git_env(["backup", "purge", "TOKEN"]).exits(1).stderr_has(
        "`--yes` to remove 1 old value of TOKEN from 2 backups, 2 snapshots and 2 change records",
    );
    project.git_env(["backup", "purge", "TOKEN", "--dry-run"]);
    project.git_env(["snapshot", "show", "old", "--reveal"]).stdout_has("leaked-plum-1");

    project.git_env(["backup", "purge", "TOKEN", "--yes"]);
    let snapshots = column(&project.git_env_json(["snapshot", "list"])["snapshots"], "id");
    for id in snapshots.iter().map(|id| id.as_str().unwrap()) {
        assert!(
            !project.git_env(["diff", id, "--reveal"]).both_streams().contains("leaked"),
            "{id}"
        );
    }
    for path in files_under(&project.home.join(".local")) {
        assert!(!contains_text(&std::fs::read(&path).unwrap(), "leaked"), "{}", path.display());
    }
    assert_eq!(project.git_env_json(["backup", "purge", "TOKEN", "--dry-run"])["values"], 0);
    project.git_env(["snapshot", "restore", "old"]);
    project.git_env(["log", "--verify"]);
    assert_eq!(
        project.read(".env"),
        "# first: purged\nTOKEN=fresh-plum-2\nURL=x://u:fresh-plum-2@h\nA=0\n"
    );
}

#[test]
fn purge_never_removes_a_value_that_is_still_in_use() {
    let main = Sandbox::new("TOKEN=leaked-plum-1\n");
    main.write(".env.production.local", "TOKEN=only-copy-3\n");
    main.commit_all();
    main.git(["worktree", "add", "-q", "../linked"]);
    let linked = main.at("../linked");
    linked.write(".env", "TOKEN=its-own-plum-4\n");
    linked.write(".env.local", "TOKEN=leaked-plum-1\n");
    linked.git_env(["snapshot", "create", "keep"]);
    linked.git(["clean", "-fdx"]);
    main.git_env(["set", "TOKEN=fresh-plum-2", "--apply"]);
    main.remove(".env.production.local");
    main.run("cp", [".env", "../good"]);
    main.append(".env", "X=\"oops\n");
    main.try_git_env(["backup", "purge", "TOKEN", "--yes"])
        .exits(2)
        .stderr_has("has no closing quote");

    main.run("cp", ["../good", ".env"]);
    main.git_env(["backup", "purge", "TOKEN", "--yes"]).stderr_has("removed 1 old value");
    main.git_env(["snapshot", "restore"]);
    linked.git_env(["snapshot", "restore", "keep"]);
    assert_eq!(main.read(".env.production.local"), "TOKEN=only-copy-3\n");
    assert_eq!(linked.run("cat", [".env", ".env.local"]).stdout, "TOKEN=its-own-plum-4\n");
}
