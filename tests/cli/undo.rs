//! `undo`.

use crate::sandbox::Sandbox;

#[test]
fn each_undo_goes_further_back_to_the_same_bytes() {
    let original = "A = \"1\" # one\r\nB=1\r\nB=2";
    let project = Sandbox::new(original);
    project.ok("git env set A=x NEW=y --apply");
    let between = project.read(".env");
    project.ok("git env unset B --apply && git env set -f .env.local C=1 --apply");
    project.ok("git env undo");
    assert!(!project.has(".env.local"));
    project.ok("git env undo");
    assert_eq!(project.read(".env"), between);
    project.ok("git env undo");
    assert_eq!(project.read(".env"), original);
    project.sh("git env undo").exits(1).says("there is no change to undo");
}

#[test]
fn undo_keeps_later_hand_edits() {
    let project = Sandbox::new("NAME=shop # keep\nTITLE=${NAME}\nA=1\n");
    project.ok("git env unset NAME --apply && echo HAND=1 >> .env && git env undo");
    assert_eq!(project.read(".env"), "NAME=shop # keep\nTITLE=${NAME}\nA=1\nHAND=1\n");

    project.ok("git env set A=2 HAND=2 --apply");
    project.write(".env", "# reordered\nHAND=mine\nA=2\n");
    project.ok("git env undo").says("left as it is in .env: HAND");
    assert_eq!(project.read(".env"), "# reordered\nHAND=mine\nA=1\n");
}

#[test]
fn undo_by_correlation_id_takes_back_only_those_changes() {
    let project = Sandbox::new("A=0\nB=0\nC=0\n");
    project
        .ok("git env set A=1 --correlation-id trial && git env apply && git env set B=1 --apply");
    project.ok("git env set A=2 C=2 --apply --correlation-id trial");
    project.sh("git env undo --correlation-id trail").exits(1).says("did you mean trial?");
    project.ok("git env undo --correlation-id trial");
    assert_eq!(project.read(".env"), "A=0\nB=1\nC=0\n");
    project.ok("git env undo");
    assert_eq!(project.read(".env"), "A=0\nB=0\nC=0\n");
}

#[test]
fn undo_of_a_restore_brings_back_the_hand_edit_that_it_overwrote() {
    let project = Sandbox::new("A=1\n");
    project.ok("git env snapshot create && echo '# precious' >> .env && git env snapshot restore");
    assert_eq!(project.read(".env"), "A=1\n");
    project.ok("git env undo");
    assert_eq!(project.read(".env"), "A=1\n# precious\n");
}
