//! `git env undo`.

use crate::sandbox::Sandbox;

#[test]
fn each_undo_restores_the_exact_bytes_of_the_previous_version() {
    let original = "A = \"1\" # one\r\nB=1\r\nB=2";
    let project = Sandbox::new(original);
    project.git_env(["set", "A=x", "NEW=y", "--apply"]);
    let between = project.read(".env");
    project.git_env(["unset", "B", "--apply"]);
    project.git_env(["set", "-f", ".env.local", "C=1", "--apply"]);
    project.git_env(["undo"]);
    assert!(!project.has(".env.local"));
    project.git_env(["undo"]);
    assert_eq!(project.read(".env"), between);
    project.git_env(["undo"]);
    assert_eq!(project.read(".env"), original);
    project.try_git_env(["undo"]).exits(1).stderr_has("there is no change to undo");
}

#[test]
fn undo_keeps_later_hand_edits() {
    let project = Sandbox::new("NAME=shop # keep\nTITLE=${NAME}\nA=1\n");
    project.git_env(["unset", "NAME", "--apply"]);
    project.append(".env", "HAND=1\n");
    project.git_env(["undo"]);
    assert_eq!(project.read(".env"), "NAME=shop # keep\nTITLE=${NAME}\nA=1\nHAND=1\n");

    project.git_env(["set", "A=2", "HAND=2", "--apply"]);
    project.write(".env", "# reordered\nHAND=mine\nA=2\n");
    project
        .git_env(["undo"])
        .stderr_has("in .env, because they were edited again after the change: HAND");
    assert_eq!(project.read(".env"), "# reordered\nHAND=mine\nA=1\n");
}

#[test]
fn undo_by_correlation_id_reverts_only_the_changes_with_that_id() {
    let project = Sandbox::new("A=0\nB=0\nC=0\n");
    project.git_env(["set", "A=1", "--correlation-id", "trial"]);
    project.git_env(["apply"]);
    project.git_env(["set", "B=1", "--apply"]);
    project.git_env(["set", "A=2", "C=2", "--apply", "--correlation-id", "trial"]);
    project
        .try_git_env(["undo", "--correlation-id", "trail"])
        .exits(1)
        .stderr_has("did you mean trial?");
    project.git_env(["undo", "--correlation-id", "trial"]);
    assert_eq!(project.read(".env"), "A=0\nB=1\nC=0\n");
    project.git_env(["undo"]);
    assert_eq!(project.read(".env"), "A=0\nB=0\nC=0\n");
}

#[test]
fn undo_of_a_restore_brings_back_the_hand_edit_that_it_overwrote() {
    let project = Sandbox::new("A=1\n");
    project.git_env(["snapshot", "create"]);
    project.append(".env", "# precious\n");
    project.git_env(["snapshot", "restore"]);
    assert_eq!(project.read(".env"), "A=1\n");
    project.git_env(["undo"]);
    assert_eq!(project.read(".env"), "A=1\n# precious\n");
}
