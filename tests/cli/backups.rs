//! Backups, and purging a leaked value.

use crate::sandbox::{Sandbox, column, files_under, holds};

#[test]
fn the_newest_ten_versions_are_kept_privately() {
    let project = Sandbox::new("A=0\n");
    project.ok("for n in $(seq 12); do git env set A=$n --apply || exit; done");
    let backups = project.json("backup list")["backups"].clone();
    let paths = column(&backups, "path");
    let contents: String = paths.iter().map(|path| project.read(path.as_str().unwrap())).collect();
    assert_eq!(contents, (3..=12).rev().map(|n| format!("A={n}\n")).collect::<String>());
    assert_eq!(project.mode(paths[0].as_str().unwrap()), 0o600);
    assert_eq!(project.mode("../.local/state/git-env"), 0o700);

    project.ok(&format!("git env backup restore {}", backups[9]["id"].as_str().unwrap()));
    assert_eq!(project.read(".env"), "A=3\n");
    project.ok("git env backup restore .env");
    assert_eq!(project.read(".env"), "A=12\n");
}

#[test]
fn backups_outlive_the_clone_and_the_identity() {
    let project = Sandbox::new("TOKEN=plum-tree-1\n");
    project.ok(
        "git env set A=1 --apply && rm -rf .git .env .gitignore ../.local/share && git init -q",
    );
    project.ok("git env backup restore -f .env");
    assert_eq!(project.read(".env"), "TOKEN=plum-tree-1\nA=1\n");
    assert_eq!(project.ok("git status --porcelain").stdout, "");
}

#[test]
fn backups_follow_a_clone_that_moves() {
    let project = Sandbox::new("A=0\n");
    project.ok("git env set A=1 --apply && mv ../project ../moved");
    let moved = project.at(project.home.join("moved"));
    moved.ok("git env backup restore .env");
    assert_eq!(moved.read(".env"), "A=0\n");
}

#[test]
fn a_change_is_refused_where_no_backup_can_be_written() {
    let project = Sandbox::new("A=0\n");
    project.ok("touch ../not-a-folder");
    project
        .sh("XDG_STATE_HOME=$HOME/not-a-folder git env set A=1 --apply")
        .exits(2)
        .says("no backup could be made");
    assert_eq!(project.read(".env"), "A=0\n");
}

#[test]
fn purge_removes_old_values_and_a_restore_keeps_the_new_one() {
    let project = Sandbox::new(
        "# first: leaked-plum-1\nTOKEN=leaked-plum-1\nURL=x://u:leaked-plum-1@h\nA=0\n",
    );
    project.ok("git env snapshot create old && git env set A=1 --apply");
    project.write(".env", "TOKEN=fresh-plum-2\nURL=x://u:fresh-plum-2@h\nA=1\n");
    project.ok("git env set A=2 --apply");
    project.sh("git env backup purge TOKEN").exits(1).says(
        "`--yes` removes 1 old value of TOKEN from 2 backups, 2 snapshots and 1 change record",
    );
    project
        .ok("git env backup purge TOKEN --dry-run && git env snapshot show old --reveal")
        .says("leaked-plum-1");

    project.ok("git env backup purge TOKEN --yes");
    let snapshots = column(&project.json("snapshot list")["snapshots"], "id");
    for id in snapshots.iter().map(|id| id.as_str().unwrap()) {
        assert!(
            !project.ok(&format!("git env diff {id} --reveal")).all().contains("leaked"),
            "{id}"
        );
    }
    for path in files_under(&project.home.join(".local")) {
        assert!(!holds(&std::fs::read(&path).unwrap(), "leaked"), "{}", path.display());
    }
    assert_eq!(project.json("backup purge TOKEN --dry-run")["values"], 0);
    project.ok("git env snapshot restore old && git env log --verify");
    assert_eq!(
        project.read(".env"),
        "# first: purged\nTOKEN=fresh-plum-2\nURL=x://u:fresh-plum-2@h\nA=0\n"
    );
}

#[test]
fn purge_never_takes_a_value_that_still_counts() {
    let main = Sandbox::new("TOKEN=leaked-plum-1\n");
    main.write(".env.production.local", "TOKEN=only-copy-3\n");
    main.commit_all();
    main.ok("git worktree add -q ../linked");
    let linked = main.at("../linked");
    linked.ok("echo TOKEN=its-own-plum-4 > .env && echo TOKEN=leaked-plum-1 > .env.local");
    linked.ok("git env snapshot create keep && git clean -fdx");
    main.ok(
        "git env set TOKEN=fresh-plum-2 --apply && rm .env.production.local && cp .env ../good",
    );
    main.sh("echo 'X=\"oops' >> .env && git env backup purge TOKEN --yes")
        .exits(2)
        .says("never closed");

    main.ok("cp ../good .env && git env backup purge TOKEN --yes").says("removed 1 old value");
    main.ok("git env snapshot restore");
    linked.ok("git env snapshot restore keep");
    assert_eq!(main.read(".env.production.local"), "TOKEN=only-copy-3\n");
    assert_eq!(linked.ok("cat .env .env.local").stdout, "TOKEN=its-own-plum-4\n");
}
