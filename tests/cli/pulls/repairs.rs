//! Which value counts as the newest: repairs, and the commit that a hint restores from.

use super::*;

#[test]
fn a_repair_is_no_alarm_for_anyone_and_is_still_mentioned() {
    let ada = ada();
    let bob = reader_with_hooks(&ada, "bob");
    let late = reader(&ada, "late");
    set(&ada, "A_KEY=plum-tree-5");
    push(&ada);
    pull(&bob);
    set(&bob, "A_KEY=plum-tree-1");
    bob.git_env(["unset", "B_KEY", "--apply"]);
    push(&bob);
    pull(&ada);
    run_remedies(&ada, &ada.git_env(["list"]).stderr);
    assert_eq!([ada.get("A_KEY"), ada.get("B_KEY")], ["plum-tree-5", "plum-tree-2"]);
    assert!(!ada.git_env(["status"]).stdout.contains("removed B_KEY"));
    push(&ada);

    pull(&late);
    for output in [pull(&bob), late.git_env(["list"])] {
        let output =
            output.stderr_has("gave A_KEY, B_KEY in .env.encrypted the newest value again");
        assert!(!output.stderr.contains("warning") && !output.stderr.contains("hint"), "{output}");
    }
    let pulled = &late.git_env_json(["status"])["pulled"];
    assert_eq!(column(&pulled["restored"], "name"), ["A_KEY", "B_KEY"]);
    assert_eq!(pulled["reversals"], json!([]));

    // A return to the newest data key is a repair too.
    let old = head(&ada);
    ada.git_env(["key", "rotate"]);
    let rotated = push(&ada);
    put_back(&clone(&ada, "eve"), &old);
    put_back(&ada, &rotated);
    let output = pull(&bob).stderr_has("gave .env.encrypted its newest encryption key again");
    assert!(!output.stderr.contains("warning"), "{output}");
}

#[test]
fn the_hint_names_the_newest_intact_commit_and_a_conflict_does_not_repeat_it() {
    let ada = ada();
    let bob = reader_with_hooks(&ada, "bob");
    let old = head(&ada);
    set(&ada, "A_KEY=plum-tree-5");
    push(&ada);
    set(&ada, "C_KEY=plum-tree-3");
    let intact = push(&ada);
    let eve = clone(&ada, "eve");
    eve.sh(&format!(
        "sed -E '/^A_KEY/s/.{{8}}(.{{4}})$/AAAAAAAA\\1/' {FILE} > ~/new && cp ~/new {FILE}"
    ));
    push(&eve);
    eve.sh(&format!(
        "{{ grep -v ^A_KEY {FILE}; git show {old}:{FILE} | grep ^A_KEY; }} > ~/new && cp ~/new {FILE}"
    ));
    eve.git(["commit", "-qam", "back", "--author", "eve plum-tree-2 <eve@example.com>"]);
    eve.git(["push", "-q"]);
    let output = pull(&bob).stderr_has(&format!("restore --commit {intact}"));
    run_remedies(&bob, &output.stderr);
    assert_eq!(bob.get("A_KEY"), "plum-tree-5");

    set(&bob, "D_KEY=plum-tree-7");
    bob.commit_all();
    pull(&ada);
    set(&ada, "D_KEY=plum-tree-8");
    push(&ada);
    bob.try_git(["pull", "-q", "--no-rebase"]).exits(1);
    assert!(bob.read(FILE).contains("<<<<<<<"));
    assert!(reversals(&bob).is_empty());
}
