//! Snapshots survive damage to the ref and to the object store. Purged values do not survive.

use crate::sandbox::{Sandbox, column, contains_text};

const REF: &str = "refs/env/snapshots";
const COPIES: &str = "~/.local/state/git-env/*/snapshots";

fn snapshot_names(project: &Sandbox) -> Vec<String> {
    let names = column(&project.git_env_json(["snapshot", "list"])["snapshots"], "name");
    names.iter().filter_map(|name| Some(name.as_str()?.to_owned())).collect()
}

/// A project with the snapshots `one` and `two`, and a commit.
fn with_snapshots() -> Sandbox {
    let project = Sandbox::new("A=1\n");
    project.write("docs/readme", "");
    project.git(["config", "user.name", "test"]);
    project.git(["config", "user.email", "test@example.com"]);
    project.commit_all();
    project.git_env(["snapshot", "create", "one"]);
    project.sh(&format!("git rev-parse {REF} > ../first"));
    project.write(".env", "A=2\n");
    project.git_env(["snapshot", "create", "two"]);
    project
}

/// A shell expression for the path of a loose object.
fn object_path(name: &str) -> String {
    format!(".git/objects/$(git rev-parse {name} | sed 's|..|&/|')")
}

/// A shell script that moves the ref to a new commit, whose files were changed by `edit`.
fn rewrite_ref_script(edit: &str) -> String {
    format!(
        "git worktree add -q --detach ../edit {REF} && (cd ../edit && {edit} && git add -A && git commit -qm edit && git update-ref {REF} HEAD) && git worktree remove ../edit"
    )
}

#[track_caller]
fn assert_snapshots_intact(project: &Sandbox, context: &str) {
    assert_eq!(snapshot_names(project), ["two", "one"], "{context}");
    for (name, content) in [("one", "A=1\n"), ("two", "A=2\n")] {
        project.git_env(["snapshot", "restore", name]);
        assert_eq!(project.read(".env"), content, "{context}");
    }
}

#[test]
fn named_snapshots_survive_anything_done_to_the_ref_or_the_objects() {
    let first_directory = format!("{REF}:$(git ls-tree --name-only {REF} | head -1)");
    for damage in [
        format!("git update-ref -d {REF} && git gc -q --prune=now"),
        format!("git update-ref {REF} $(cat ../first) && git gc -q --prune=now"),
        format!("git update-ref {REF} HEAD"),
        format!("git symbolic-ref {REF} refs/heads/main"),
        format!("echo garbage > .git/{REF}"),
        format!("rm -f {}", object_path(REF)),
        format!("rm -f {}", object_path(&format!("{REF}:index.json"))),
        format!("rm -f {}", object_path(&format!("{first_directory}/files.tar.age"))),
        format!("f={} && rm -f $f && echo junk > $f", object_path(&first_directory)),
        rewrite_ref_script("rm index.json"),
        rewrite_ref_script("echo '{' > index.json"),
        rewrite_ref_script("sed -i.old s/snapshot_create/from_the_future/ index.json"),
        "FILTER_BRANCH_SQUELCH_WARNING=1 git filter-branch --tree-filter 'rm -rf env-snap-* index.json docs' -- --all".into(),
        "git init -q --bare ../mirror && git push -q ../mirror main && git fetch -q --prune --update-head-ok ../mirror '+refs/*:refs/*' && git gc -q --prune=now".into(),
    ] {
        let project = with_snapshots();
        project.sh(&damage);
        let branch = project.git(["rev-parse", "main"]).stdout;
        assert_eq!(snapshot_names(&project), ["two", "one"], "{damage}");
        project.git_env(["set", "A=3", "--apply"]).stderr_has("so git env rebuilt it");
        project.git(["gc", "-q", "--prune=now"]);
project.git(["fsck"]);
        assert_eq!(project.git(["rev-parse", "main"]).stdout, branch, "{damage}");
        // The ref must contain all snapshots again, without help from the copies.
        project.sh(&format!("rm -r {COPIES}"));
        assert_snapshots_intact(&project, &damage);
    }
}

#[test]
fn without_copies_the_index_is_rebuilt_from_the_snapshot_directories() {
    for edit in [
        "rm index.json",
        "sed -i.old s/snapshot_create/from_the_future/ index.json */manifest.json",
    ] {
        let project = with_snapshots();
        project.sh(&format!(
            "{} && rm -r {COPIES} && git env set A=3 --apply",
            rewrite_ref_script(edit)
        ));
        project.git(["gc", "-q", "--prune=now"]);
        assert_snapshots_intact(&project, edit);
    }
}

#[test]
fn a_snapshot_that_git_cannot_read_for_a_moment_comes_back() {
    let first_directory = format!("{REF}:$(git ls-tree --name-only {REF} | head -1)");
    let archive = format!("{first_directory}/files.tar.age");
    for name in
        [REF, &format!("{REF}^{{tree}}"), &format!("{REF}:index.json"), &first_directory, &archive]
    {
        let project = with_snapshots();
        project.sh(&format!(
            "rm -r {COPIES} && f={} && mv $f ../away && git env set A=3 --apply && mv ../away $f",
            object_path(name)
        ));
        assert_snapshots_intact(&project, name);
    }
}

#[test]
fn a_damaged_copy_is_replaced_from_the_ref() {
    let project = with_snapshots();
    project.sh(&format!("for f in {COPIES}/*.tar; do echo junk > $f; done"));
    assert_snapshots_intact(&project, "damaged copies");
}

#[test]
fn a_deleted_snapshot_stays_deleted() {
    let project = with_snapshots();
    project.git_env(["snapshot", "delete", "one"]);
    project.git(["update-ref", "-d", REF]);
    project.git_env(["set", "A=3", "--apply"]);
    assert_eq!(snapshot_names(&project), ["two"]);
}

#[test]
fn every_snapshot_survives_parallel_writers_and_git_gc_prune_now() {
    let project = with_snapshots();
    project.sh(
        "(until [ -e ~/done ]; do git gc -q --prune=now 2>/dev/null; done) &
        writers=
        for w in a b c; do
            (for n in 1 2 3 4; do git env set $w=$n --apply && git env snapshot create $w$n || touch ~/failed; done) &
            writers=\"$writers $!\"
        done
        wait $writers; touch ~/done; wait; test ! -e ~/failed",
    );
    let names = snapshot_names(&project);
    assert_eq!(names.len(), 14);
    names.iter().for_each(|name| _ = project.git_env(["snapshot", "show", name]));
    project.git_env(["set", "A=3", "--apply"]);
    project.git(["gc", "-q"]);
    project.git(["fsck"]);
}

#[test]
fn a_stale_lock_on_the_ref_gets_a_hint_and_leaves_no_snapshot() {
    let project = with_snapshots();
    project.write(&format!(".git/{REF}.lock"), "");
    project
        .try_git_env(["snapshot", "create", "three"])
        .exits(2)
        .stderr_has(&format!("run `rm {}/.git/{REF}.lock`", project.dir.display()));
    project.remove(&format!(".git/{REF}.lock"));
    assert_snapshots_intact(&project, "after the lock");
}

#[test]
fn the_newest_hundred_change_records_never_expire() {
    let project = Sandbox::new("A=0\n");
    project.git_env(["set", "A=1", "--apply"]);
    // If the clock is a year ahead, every record looks as old as these records.
    project.sh("cd .git/env/changes && f=$(ls) && for n in $(seq 1000 1119); do cp $f 20200101-00$n-00000000.age; done");
    project.git_env(["set", "A=2", "--apply"]);
    assert_eq!(project.run("ls", [".git/env/changes"]).stdout.lines().count(), 100);
    project.git_env(["undo"]);
    project.git_env(["undo"]);
    assert_eq!(project.read(".env"), "A=0\n");
}

/// The decrypted content of every blob in the object store that the user's identity can decrypt.
fn decrypted_objects(project: &Sandbox) -> Vec<u8> {
    let identity: age::pq::Identity =
        project.read("../.local/share/git-env/identity").trim().parse().unwrap();
    let mut clear = Vec::new();
    for id in project
        .git(["cat-file", "--batch-all-objects", "--batch-check=%(objectname)"])
        .stdout
        .lines()
    {
        let bytes = project.command("git").args(["cat-file", "-p", id]).output().unwrap().stdout;
        if let Ok(opened) = age::decrypt(&identity, &bytes) {
            clear.extend(opened);
        }
    }
    clear
}

#[test]
fn purge_removes_old_snapshots_from_the_object_store_but_keeps_the_users_objects() {
    for packing in [
        "true",
        "git gc -q",
        "git repack -qad && git multi-pack-index write",
        "git config core.logAllRefUpdates always && git reflog --all && git update-ref refs/env/snapshots refs/env/snapshots",
    ] {
        let project = with_snapshots();
        project.git_env(["set", "TOKEN=leaked-plum-1", "--apply"]);
        project.git_env(["snapshot", "create", "gone"]);
        project.git_env(["snapshot", "create", "kept"]);
        // An unreachable commit of the user's, in the same pack as the snapshots.
        project.write("notes", "work\n");
        project.git(["add", "notes"]);
        project.git(["commit", "-qm", "dropped"]);
        let dropped = project.git(["rev-parse", "HEAD"]).stdout;
        project.sh(&format!(
            "{packing} && git reset -q --hard HEAD~ && git reflog expire --expire=all HEAD main"
        ));
        project.git_env(["snapshot", "delete", "gone"]);
        project.git_env(["set", "TOKEN=fresh-plum-2", "--apply"]);
        assert!(contains_text(&decrypted_objects(&project), "leaked-plum-1"));

        project.git_env(["backup", "purge", "TOKEN", "--yes"]);
        let left = decrypted_objects(&project);
        assert!(
            contains_text(&left, "fresh-plum-2") && !contains_text(&left, "leaked-plum-1"),
            "{packing}"
        );
        project.git(["gc", "-q"]);
        project.git(["fsck", "--strict"]);
        assert_eq!(project.git(["show", &format!("{}:notes", dropped.trim())]).stdout, "work\n");
        assert!(
            project
                .git_env(["snapshot", "show", "kept", "--reveal"])
                .stdout
                .contains("fresh-plum-2")
        );
    }
}

#[test]
fn purge_says_that_it_is_not_complete_while_another_ref_has_old_snapshots() {
    let project = with_snapshots();
    project.git_env(["set", "TOKEN=leaked-plum-1", "--apply"]);
    project.git(["update-ref", &format!("refs/original/{REF}"), REF]);
    let purge = "git env backup purge TOKEN --yes";
    project.git_env(["set", "TOKEN=fresh-plum-2", "--apply"]);
    project.try_sh(purge).exits(1).stderr_has(&format!("git update-ref -d refs/original/{REF}"));
    project.sh(&format!("git update-ref -d refs/original/{REF} && {purge}"));
    assert!(!contains_text(&decrypted_objects(&project), "leaked-plum-1"));
}

#[test]
fn reading_snapshots_that_exist_only_in_git_creates_their_copies() {
    let project = with_snapshots();
    project.sh(&format!(
        "rm -r {COPIES} && git env status && git update-ref -d {REF} && git gc -q --prune=now"
    ));
    assert_snapshots_intact(&project, "after status");
}

#[test]
fn replaced_snapshot_commits_are_removed_unless_the_user_has_kept_their_objects() {
    let project = with_snapshots();
    let commit_on_ref = || project.git(["rev-parse", REF]).stdout.trim().to_owned();
    let exists = |id: &str| project.try_git(["cat-file", "-e", id]).code == 0;
    project.git(["tag", "kept", REF]);
    project.git_env(["snapshot", "create", "copied"]);
    let copied = commit_on_ref();
    project.git(["checkout", REF, "--", "index.json"]);
    project.commit_all();
    project.git_env(["snapshot", "delete", "copied"]);
    let dropped_stash = project.sh("echo mine | git hash-object -w --stdin").stdout;

    for number in 0..50 {
        project.write(".env", format!("A=edit{number}\n"));
        project.git_env(["get", "A"]);
    }

    assert!(!exists(&copied));
    assert!(exists(dropped_stash.trim()));
    project.git(["fsck", "--full", "--no-dangling"]);
    project.git(["show", "kept:index.json", "HEAD:index.json"]);
    project.sh(&format!("rm -r {COPIES}"));
    assert_snapshots_intact(&project, "after the removal");
}
