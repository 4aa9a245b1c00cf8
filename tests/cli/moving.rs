//! A repository keeps its state and its identity through moves, copies and changes of environment.

use serde_json::json;

use crate::client::Client;
use crate::sandbox::{Sandbox, column, files_under, holds};

/// The content of each backup, newest first, as seen from this folder of HOME.
fn backups(project: &Sandbox, folder: &str) -> String {
    let there = project.at(project.home.join(folder));
    let paths = column(&there.json("backup list")["backups"], "path");
    paths.iter().map(|path| there.read(path.as_str().unwrap())).collect()
}

fn in_home(project: &Sandbox, script: &str) {
    project.at(&project.home).ok(script);
}

#[test]
fn backups_are_found_after_any_moves_and_copies() {
    for (script, end) in [
        ("mv project q && git -C q env list && mv q project", "project"),
        ("mv project q && git -C q env list && mv q r && git -C r env list && mv r s", "s"),
        ("cp -R project q && rm -rf project", "q"),
        ("cp -R project q && git -C q env list && rm -rf project && mv q r", "r"),
        ("cp -R project q && mv project r && git -C r env list", "q"),
        ("cp -R project q && git -C q env list && mv project r && mv q project && mv r q", "q"),
        (
            "mv project q && git init -q project && git -C project env set B=1 -f .env.local --dry-run",
            "q",
        ),
        ("mv project q && git -C q env snapshot create && rm -rf q && git init -q q", "q"),
    ] {
        let project = Sandbox::new("A=0\n");
        project.ok("git env set A=1 --apply");
        in_home(&project, script);
        assert_eq!(backups(&project, end), "A=1\nA=0\n", "{script}");
    }
}

#[test]
fn a_copy_starts_with_the_originals_state_and_then_has_its_own() {
    let project = Sandbox::new("A=0\n");
    project.ok("git env set A=1 --apply && git env snapshot create both && cp -R . ../copy");
    project.at("../copy").ok("git env set A=2 --apply && git env snapshot delete both");
    project.ok("git env set A=3 --apply && git update-ref -d refs/env/snapshots && git env snapshot show both");
    // The copy's own two, and then the original's from before the copy was first used.
    assert_eq!(backups(&project, "copy"), "A=2\nA=1\nA=1\nA=0\n");
    assert_eq!(backups(&project, "project"), "A=3\nA=1\nA=0\n");
}

#[test]
fn a_new_repository_in_the_old_place_does_not_mix_with_the_one_that_moved() {
    let project = Sandbox::new("A=0\n");
    project.ok("git env set A=1 --apply");
    in_home(&project, "mv project q && git -C q env list && git init -q project");
    project.ok("git env set B=1 --apply");
    assert_eq!([backups(&project, "project"), backups(&project, "q")], ["B=1\n", "A=1\nA=0\n"]);
    project.ok("rm -rf .git && git init -q");
    assert_eq!(backups(&project, "project"), "B=1\n");
}

#[test]
fn a_work_tree_that_git_moves_keeps_its_backups() {
    let project = Sandbox::new("");
    project.commit_all();
    project.ok("git worktree add -q ../one && git -C ../one env set A=1 --apply");
    project.ok("git worktree move ../one ../two && git -C ../two env list && git worktree move ../two ../three");
    project.ok("git worktree add -q -b other ../one && git -C ../one env set B=1 --apply");
    assert_eq!([backups(&project, "three"), backups(&project, "one")], ["A=1\n", "B=1\n"]);
}

const XDG: &str = "export XDG_DATA_HOME=~/data XDG_STATE_HOME=~/state;";

fn identities(project: &Sandbox) -> usize {
    files_under(&project.home).iter().filter(|file| file.ends_with("identity")).count()
}

/// Through a server that has only HOME and PATH, as MCP clients start it.
fn agent_sets(project: &Sandbox, value: &str) {
    Client::start(project, "").ok("env_set", json!({"name": "A", "value": value}));
}

#[test]
fn a_server_without_the_xdg_variables_uses_the_same_state_and_identity() {
    let project = Sandbox::new("A=0\n");
    project.ok(&format!("{XDG} git env set A=1 --apply && rm -r ~/.config"));
    agent_sets(&project, "2");
    project.ok(&format!("{XDG} git env undo && git env undo"));
    assert_eq!((project.read(".env").as_str(), identities(&project)), ("A=0\n", 1));
    assert!(!project.has("../.local"));
    assert_eq!(
        project.ok("git env key show").stdout,
        project.ok(&format!("{XDG} git env key show")).stdout
    );
}

#[test]
fn a_server_that_comes_first_in_a_repository_finds_the_users_identity() {
    let project = Sandbox::new("A=0\n");
    project.at(&project.home).ok(&format!("{XDG} git env key show"));
    agent_sets(&project, "1");
    project.ok(&format!("{XDG} git env undo"));
    assert_eq!((project.read(".env").as_str(), identities(&project)), ("A=0\n", 1));
    assert_eq!(project.ok(&format!("{XDG} git env backup list")).stdout.lines().count(), 3);
}

#[test]
fn what_a_second_identity_encrypted_still_opens() {
    let project = Sandbox::new("A=0\nTOKEN=plum-tree-1\n");
    project.ok("git env encrypt --apply && git env set A=1 --apply");
    project.at(&project.home).ok(&format!("{XDG} git env key show"));
    assert_eq!(identities(&project), 2);
    project.ok(&format!("{XDG} git env undo && git env get TOKEN --reveal")).says("plum-tree-1");
    assert_eq!(project.read(".env"), "A=0\n");
}

#[test]
fn an_identity_that_only_a_variable_names_is_not_replaced_by_a_new_one() {
    let project = Sandbox::new("A=0\n");
    project
        .ok("git env key show && mv ../.local/share/git-env/identity ../mine && rm -r ../.local");
    project.ok("GIT_ENV_IDENTITY=../mine git env set A=1 --apply");
    agent_sets(&project, "2");
    project.ok("GIT_ENV_IDENTITY=../mine git env undo");
    assert_eq!((project.read(".env").as_str(), identities(&project)), ("A=1\n", 0));
}

#[test]
fn state_that_is_out_of_reach_is_named_and_found_again() {
    let project = Sandbox::new("A=0\n");
    project.ok(&format!("{XDG} git env set A=1 --apply && mv ~/state ~/unmounted"));
    project.ok("git env set A=2 --apply").says("earlier backups in").says("cannot be found");
    project.ok(&format!("{XDG} mv ~/unmounted ~/state && git env backup list --all > ~/listed"));
    assert_eq!(project.read("../listed").lines().count(), 4);
}

#[test]
fn another_project_in_the_old_place_takes_nothing_from_one_that_has_not_been_used_since_it_moved() {
    let project = Sandbox::new("A=0\n");
    project.ok("git env set A=1 --apply && git env snapshot create mine && git env template allow ../outside");
    in_home(&project, "mv project q && git init -q project");
    project.ok("for n in $(seq 11); do git env set B=$n --apply || exit; done");
    assert_eq!(backups(&project, "q"), "A=1\nA=0\n");
    assert!(!project.ok("git env snapshot list --all").stdout.contains("mine"));
    assert_eq!(project.json("template allow")["allowed"], json!([]));
}

#[test]
fn a_purge_reaches_the_backups_of_copies_and_of_earlier_clones() {
    for script in [
        "cp -R project copy && git -C copy env set A=1 --apply && rm -rf copy",
        "cp -R project copy && rm -rf project && mv copy moved && git -C moved env list && mv moved project",
        "rm -rf project/.git && git init -q project",
    ] {
        let project = Sandbox::new("TOKEN=leaked-plum-1\n");
        project.ok("git env set A=0 --apply");
        in_home(&project, script);
        project.ok("echo TOKEN=fresh-plum-2 > .env && git env backup purge TOKEN --yes");
        for file in files_under(&project.home.join(".local")) {
            assert!(
                !holds(&std::fs::read(&file).unwrap(), "leaked"),
                "{script}: {}",
                file.display()
            );
        }
    }
}

#[test]
fn looking_with_another_identity_does_not_change_the_repositorys() {
    let project = Sandbox::new("A=0\n");
    let key = project.ok("git env set A=1 --apply > /dev/null && git env key show").stdout;
    project.at(&project.home).ok(&format!("{XDG} git env key show"));
    project.ok(&format!("{XDG} git env list"));
    assert_eq!(project.ok("git env key show").stdout, key);
}

#[test]
fn a_purge_in_a_copy_keeps_the_values_that_only_the_original_had() {
    let project = Sandbox::new("TOKEN=leaked-plum-1\n");
    project.ok("git env set A=0 --apply");
    in_home(&project, "cp -R project copy");
    project.ok("git env set TOKEN=original-plum-2 --apply");
    let copy = project.at("../copy");
    copy.ok("git env set TOKEN=copy-plum-3 --apply && git env backup purge TOKEN --yes");
    project.ok("rm .env && git env backup restore .env --yes");
    assert_eq!(project.read(".env"), "TOKEN=original-plum-2\nA=0\n");
}
