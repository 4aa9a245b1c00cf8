//! A repository keeps its state and its identity through moves, copies and changes of environment.

use serde_json::json;

use crate::sandbox::{McpClient, Sandbox, column, contains_text, files_under};

/// The content of each backup, newest first, for the repository in this directory of HOME.
fn backup_contents(project: &Sandbox, directory: &str) -> String {
    let there = project.at(project.home.join(directory));
    let paths = column(&there.git_env_json(["backup", "list"])["backups"], "path");
    paths.iter().map(|path| there.read(path.as_str().unwrap())).collect()
}

fn sh_in_home(project: &Sandbox, script: &str) {
    project.at(&project.home).sh(script);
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
        project.git_env(["set", "A=1", "--apply"]);
        sh_in_home(&project, script);
        assert_eq!(backup_contents(&project, end), "A=1\nA=0\n", "{script}");
    }
}

#[test]
fn a_copy_starts_with_the_originals_state_and_then_has_its_own() {
    let project = Sandbox::new("A=0\n");
    project.git_env(["set", "A=1", "--apply"]);
    project.git_env(["snapshot", "create", "both"]);
    project.run("cp", ["-R", ".", "../copy"]);
    project.at("../copy").git_env(["set", "A=2", "--apply"]);
    project.at("../copy").git_env(["snapshot", "delete", "both"]);
    project.git_env(["set", "A=3", "--apply"]);
    project.git(["update-ref", "-d", "refs/env/snapshots"]);
    project.git_env(["snapshot", "show", "both"]);
    // First the two backups of the copy, then the original's backups from before the copy was first
    // used.
    assert_eq!(backup_contents(&project, "copy"), "A=2\nA=1\nA=1\nA=0\n");
    assert_eq!(backup_contents(&project, "project"), "A=3\nA=1\nA=0\n");
}

#[test]
fn a_new_repository_in_the_old_place_does_not_mix_with_the_one_that_moved() {
    let project = Sandbox::new("A=0\n");
    project.git_env(["set", "A=1", "--apply"]);
    sh_in_home(&project, "mv project q && git -C q env list && git init -q project");
    project.git_env(["set", "B=1", "--apply"]);
    assert_eq!(
        [backup_contents(&project, "project"), backup_contents(&project, "q")],
        ["B=1\n", "A=1\nA=0\n"]
    );
    project.run("rm", ["-rf", ".git"]);
    project.git(["init", "-q"]);
    assert_eq!(backup_contents(&project, "project"), "B=1\n");
}

#[test]
fn a_work_tree_that_git_moves_keeps_its_backups() {
    let project = Sandbox::new("");
    project.commit_all();
    project.git(["worktree", "add", "-q", "../one"]);
    project.git(["-C", "../one", "env", "set", "A=1", "--apply"]);
    project.git(["worktree", "move", "../one", "../two"]);
    project.git(["-C", "../two", "env", "list"]);
    project.git(["worktree", "move", "../two", "../three"]);
    project.git(["worktree", "add", "-q", "-b", "other", "../one"]);
    project.git(["-C", "../one", "env", "set", "B=1", "--apply"]);
    assert_eq!(
        [backup_contents(&project, "three"), backup_contents(&project, "one")],
        ["A=1\n", "B=1\n"]
    );
}

const XDG: &str = "export XDG_DATA_HOME=~/data XDG_STATE_HOME=~/state;";

fn count_identities(project: &Sandbox) -> usize {
    files_under(&project.home).iter().filter(|file| file.ends_with("identity")).count()
}

/// Sets a value through an MCP server whose environment has only HOME and PATH, which is how MCP
/// clients start servers.
fn set_through_mcp(project: &Sandbox, value: &str) {
    McpClient::start(project, "").ok("env_set", json!({"name": "A", "value": value}));
}

#[test]
fn an_mcp_server_without_the_xdg_variables_uses_the_same_state_and_identity() {
    let project = Sandbox::new("A=0\n");
    project.sh(&format!("{XDG} git env set A=1 --apply && rm -r ~/.config"));
    set_through_mcp(&project, "2");
    project.sh(&format!("{XDG} git env undo && git env undo"));
    assert_eq!((project.read(".env").as_str(), count_identities(&project)), ("A=0\n", 1));
    assert!(!project.has("../.local"));
    assert_eq!(
        project.git_env(["key", "show"]).stdout,
        project.sh(&format!("{XDG} git env key show")).stdout
    );
}

#[test]
fn an_mcp_server_finds_the_users_identity_in_an_unused_repository() {
    let project = Sandbox::new("A=0\n");
    project.at(&project.home).sh(&format!("{XDG} git env key show"));
    set_through_mcp(&project, "1");
    project.sh(&format!("{XDG} git env undo"));
    assert_eq!((project.read(".env").as_str(), count_identities(&project)), ("A=0\n", 1));
    assert_eq!(project.sh(&format!("{XDG} git env backup list")).stdout.lines().count(), 3);
}

#[test]
fn data_encrypted_with_a_second_identity_stays_readable() {
    let project = Sandbox::new("A=0\nTOKEN=plum-tree-1\n");
    project.git_env(["encrypt", "--apply"]);
    project.git_env(["set", "A=1", "--apply"]);
    project.at(&project.home).sh(&format!("{XDG} git env key show"));
    assert_eq!(count_identities(&project), 2);
    project
        .sh(&format!("{XDG} git env undo && git env get TOKEN --reveal"))
        .stdout_has("plum-tree-1");
    assert_eq!(project.read(".env"), "A=0\n");
}

#[test]
fn an_identity_set_only_by_an_environment_variable_is_not_replaced() {
    let project = Sandbox::new("A=0\n");
    project.git_env(["key", "show"]);
    project.run("mv", ["../.local/share/git-env/identity", "../mine"]);
    project.run("rm", ["-r", "../.local"]);
    project.sh("GIT_ENV_IDENTITY=../mine git env set A=1 --apply");
    set_through_mcp(&project, "2");
    project.sh("GIT_ENV_IDENTITY=../mine git env undo");
    assert_eq!((project.read(".env").as_str(), count_identities(&project)), ("A=1\n", 0));
}

#[test]
fn unreachable_state_is_reported_and_found_again_later() {
    let project = Sandbox::new("A=0\n");
    project.sh(&format!("{XDG} git env set A=1 --apply && mv ~/state ~/unmounted"));
    project
        .git_env(["set", "A=2", "--apply"])
        .stderr_has("earlier backups in")
        .stderr_has("cannot be found");
    project.sh(&format!("{XDG} mv ~/unmounted ~/state && git env backup list --all > ~/listed"));
    assert_eq!(project.read("../listed").lines().count(), 4);
}

#[test]
fn a_new_project_at_the_old_path_does_not_take_the_state_of_a_just_moved_project() {
    let project = Sandbox::new("A=0\n");
    project.git_env(["set", "A=1", "--apply"]);
    project.git_env(["snapshot", "create", "mine"]);
    project.git_env(["template", "allow", "../outside"]);
    sh_in_home(&project, "mv project q && git init -q project");
    project.sh("for n in $(seq 11); do git env set B=$n --apply || exit; done");
    assert_eq!(backup_contents(&project, "q"), "A=1\nA=0\n");
    assert!(!project.git_env(["snapshot", "list", "--all"]).stdout.contains("mine"));
    assert_eq!(project.git_env_json(["template", "allow"])["allowed"], json!([]));
}

#[test]
fn a_purge_reaches_the_backups_of_copies_and_of_earlier_clones() {
    for script in [
        "cp -R project copy && git -C copy env set A=1 --apply && rm -rf copy",
        "cp -R project copy && rm -rf project && mv copy moved && git -C moved env list && mv moved project",
        "rm -rf project/.git && git init -q project",
    ] {
        let project = Sandbox::new("TOKEN=leaked-plum-1\n");
        project.git_env(["set", "A=0", "--apply"]);
        sh_in_home(&project, script);
        project.write(".env", "TOKEN=fresh-plum-2\n");
        project.git_env(["backup", "purge", "TOKEN", "--yes"]);
        for file in files_under(&project.home.join(".local")) {
            assert!(
                !contains_text(&std::fs::read(&file).unwrap(), "leaked"),
                "{script}: {}",
                file.display()
            );
        }
    }
}

#[test]
fn reading_with_another_identity_does_not_change_the_identity_of_the_repository() {
    let project = Sandbox::new("A=0\n");
    let key = project.sh("git env set A=1 --apply > /dev/null && git env key show").stdout;
    project.at(&project.home).sh(&format!("{XDG} git env key show"));
    project.sh(&format!("{XDG} git env list"));
    assert_eq!(project.git_env(["key", "show"]).stdout, key);
}

#[test]
fn a_purge_in_a_copy_keeps_the_values_that_only_the_original_had() {
    let project = Sandbox::new("TOKEN=leaked-plum-1\n");
    project.git_env(["set", "A=0", "--apply"]);
    sh_in_home(&project, "cp -R project copy");
    project.git_env(["set", "TOKEN=original-plum-2", "--apply"]);
    let copy = project.at("../copy");
    copy.git_env(["set", "TOKEN=copy-plum-3", "--apply"]);
    copy.git_env(["backup", "purge", "TOKEN", "--yes"]);
    project.remove(".env");
    project.git_env(["backup", "restore", ".env", "--yes"]);
    assert_eq!(project.read(".env"), "TOKEN=original-plum-2\nA=0\n");
}
