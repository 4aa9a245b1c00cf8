//! Which moves of HEAD are reported, and to whom.

use super::*;

#[test]
fn a_clone_that_only_reads_hears_of_a_pull_a_reset_and_a_checkout() {
    let ada = ada();
    let bob = clone(&ada, "bob");
    ada.git_env(["key", "add", "bob", bob.git_env(["key", "show"]).stdout.trim()]);
    push(&ada);
    pull(&bob);
    bob.git_env(["list"]).stderr_has("readers added: bob\n");
    let trace = bob.sh("GIT_TRACE=~/trace git env list >&2; cat ~/trace");
    assert!(!trace.stdout.contains("reflog") && !trace.stderr.contains("incoming"), "{trace}");

    let updates = [
        "git pull -q",
        "git fetch -q && git reset -q --hard origin/main",
        "git checkout -qb side && git commit -q --allow-empty -m mine \
         && git fetch -q origin main:main && git checkout -q main",
    ];
    for (update, key) in updates.iter().zip(["A_KEY", "B_KEY", "D_KEY"]) {
        set(&ada, &format!("{key}=plum-tree-9"));
        push(&ada);
        put_back(&ada, "HEAD~");
        bob.sh(update);
        bob.git_env(["check"]).stderr_has(&format!("put {key} in .env.encrypted back"));
        assert_eq!(bob.git_env(["list"]).stderr, "", "{update}");
    }
    for commit in ["HEAD~", "main"] {
        bob.git(["checkout", "-q", commit]);
        assert_eq!(bob.git_env(["list"]).stderr, "", "{commit}");
    }
    assert!(!bob.has(".git/env/recorded.json"));
    assert_eq!(reversals(&bob).len(), 3);
}

#[test]
fn own_commits_from_another_work_tree_or_branch_are_not_reported() {
    let ada = ada();
    let bob = reader_with_hooks(&ada, "bob");
    bob.sh("git worktree add -q ../other -b mine");
    bob.at("../other").sh("git env unset D_KEY --apply && git commit -qam drop");
    assert_eq!(bob.git(["merge", "-q", "mine"]).stderr, "");

    // The branch also has a teammate's commit.
    set(&ada, "A_KEY=plum-tree-5");
    push(&ada);
    bob.at("../other").sh("git env unset B_KEY --apply && git commit -qam drop \
         && git pull -q --no-rebase --no-edit origin main");
    assert_eq!(
        bob.git(["merge", "-q", "mine"]).stderr,
        "note: incoming commits changed .env.encrypted: changed A_KEY\n"
    );
}

#[test]
fn status_shows_the_net_change_of_each_file() {
    let ada = ada();
    let bob = reader_with_hooks(&ada, "bob");
    for text in ["A=1\n", "MODE=fast\nA=2\nB=1\n", "MODE=fast\nA=3\n"] {
        ada.write(".env", text);
        push(&ada);
        pull(&bob);
    }
    bob.git_env(["status"])
        .stdout_has("\nChanged by incoming commits since 2")
        .stdout_has(":\n  .env: added A\n  .env.encrypted: readers added: bob\n");
}

#[test]
fn a_squash_reports_what_the_squashed_commits_deleted() {
    let ada = ada();
    let bob = reader_with_hooks(&ada, "bob");
    ada.sh("git checkout -qb side && git env unset B_KEY --apply && git commit -qam gone && git push -q origin side");
    set(&bob, "A_KEY=plum-tree-5");
    push(&bob);
    let squash = bob.sh("git fetch -q && git merge -q --squash origin/side");
    let squash = squash.stderr_has("removed B_KEY").stderr_has("warning");
    assert!(!squash.stderr.contains("A_KEY"), "{squash}");
    run_remedies(&bob, &squash.stderr);
    assert_eq!(bob.get("B_KEY"), "plum-tree-2");
}

#[test]
fn a_teammates_change_is_no_manual_edit_after_a_pull_with_a_stash() {
    let ada = ada();
    let bob = reader(&ada, "bob");
    set(&ada, "A_KEY=plum-tree-5");
    let commit = push(&ada);
    set(&bob, "Q_KEY=plum-tree-6");
    bob.sh("git stash -q && git pull -q && git stash pop -q");
    assert_eq!(bob.git_env_json(["status"])["hand_edits"], json!([]));
    let log = bob.git_env(["log", "A_KEY"]).stdout_has(&commit);
    assert!(!log.stdout.contains("manual"), "{log}");

    // A line that the user deletes after a pull is still the user's edit.
    set(&ada, "A_KEY=plum-tree-7");
    push(&ada);
    bob.sh(
        "git pull -q --autostash && grep -v D_KEY .env.encrypted > new && mv new .env.encrypted",
    );
    bob.git_env(["log", "D_KEY"]).stdout_has("manual edit");
}
