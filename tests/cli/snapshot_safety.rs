//! Snapshots outlive whatever is done to the ref and the object store, and purged values do not.

use crate::sandbox::{Sandbox, column, holds};

const REF: &str = "refs/env/snapshots";
const COPIES: &str = "~/.local/state/git-env/*/snapshots";

fn names(project: &Sandbox) -> Vec<String> {
    let names = column(&project.json("snapshot list")["snapshots"], "name");
    names.iter().filter_map(|name| Some(name.as_str()?.to_owned())).collect()
}

/// Has the snapshots `one` and `two`, and a commit.
fn with_snapshots() -> Sandbox {
    let project = Sandbox::new("A=1\n");
    project.write("docs/readme", "");
    project.ok("git config user.name test && git config user.email test@example.com");
    project.commit_all();
    project.ok(&format!("git env snapshot create one && git rev-parse {REF} > ../first"));
    project.ok("echo A=2 > .env && git env snapshot create two");
    project
}

/// The file of a loose object, as a piece of shell.
fn object(name: &str) -> String {
    format!(".git/objects/$(git rev-parse {name} | sed 's|..|&/|')")
}

/// Moves the ref to a commit in which `edit` has changed the files.
fn rewritten(edit: &str) -> String {
    format!(
        "git worktree add -q --detach ../edit {REF} && (cd ../edit && {edit} && git add -A && git commit -qm edit && git update-ref {REF} HEAD) && git worktree remove ../edit"
    )
}

#[track_caller]
fn assert_whole(project: &Sandbox, context: &str) {
    assert_eq!(names(project), ["two", "one"], "{context}");
    for (name, content) in [("one", "A=1\n"), ("two", "A=2\n")] {
        project.ok(&format!("git env snapshot restore {name}"));
        assert_eq!(project.read(".env"), content, "{context}");
    }
}

#[test]
fn named_snapshots_survive_anything_done_to_the_ref_or_the_objects() {
    let first_folder = format!("{REF}:$(git ls-tree --name-only {REF} | head -1)");
    for damage in [
        format!("git update-ref -d {REF} && git gc -q --prune=now"),
        format!("git update-ref {REF} $(cat ../first) && git gc -q --prune=now"),
        format!("git update-ref {REF} HEAD"),
        format!("git symbolic-ref {REF} refs/heads/main"),
        format!("echo garbage > .git/{REF}"),
        format!("rm -f {}", object(REF)),
        format!("rm -f {}", object(&format!("{REF}:index.json"))),
        format!("rm -f {}", object(&format!("{first_folder}/files.tar.age"))),
        format!("f={} && rm -f $f && echo junk > $f", object(&first_folder)),
        rewritten("rm index.json"),
        rewritten("echo '{' > index.json"),
        rewritten("sed -i.old s/snapshot_create/from_the_future/ index.json"),
        "FILTER_BRANCH_SQUELCH_WARNING=1 git filter-branch --tree-filter 'rm -rf env-snap-* index.json docs' -- --all".into(),
        "git init -q --bare ../mirror && git push -q ../mirror main && git fetch -q --prune --update-head-ok ../mirror '+refs/*:refs/*' && git gc -q --prune=now".into(),
    ] {
        let project = with_snapshots();
        project.ok(&damage);
        let branch = project.ok("git rev-parse main").stdout;
        assert_eq!(names(&project), ["two", "one"], "{damage}");
        project.ok("git env set A=3 --apply").says("is rebuilt");
        project.ok("git gc -q --prune=now && git fsck");
        assert_eq!(project.ok("git rev-parse main").stdout, branch, "{damage}");
        // The ref alone has them all again.
        project.ok(&format!("rm -r {COPIES}"));
        assert_whole(&project, &damage);
    }
}

#[test]
fn without_copies_the_index_is_rebuilt_from_the_folders() {
    for edit in [
        "rm index.json",
        "sed -i.old s/snapshot_create/from_the_future/ index.json */manifest.json",
    ] {
        let project = with_snapshots();
        project.ok(&format!("{} && rm -r {COPIES} && git env set A=3 --apply", rewritten(edit)));
        project.ok("git gc -q --prune=now");
        assert_whole(&project, edit);
    }
}

#[test]
fn a_snapshot_that_git_cannot_read_for_a_moment_comes_back() {
    let first_folder = format!("{REF}:$(git ls-tree --name-only {REF} | head -1)");
    let archive = format!("{first_folder}/files.tar.age");
    for name in
        [REF, &format!("{REF}^{{tree}}"), &format!("{REF}:index.json"), &first_folder, &archive]
    {
        let project = with_snapshots();
        project.ok(&format!(
            "rm -r {COPIES} && f={} && mv $f ../away && git env set A=3 --apply && mv ../away $f",
            object(name)
        ));
        assert_whole(&project, name);
    }
}

#[test]
fn a_damaged_copy_is_replaced_from_the_ref() {
    let project = with_snapshots();
    project.ok(&format!("for f in {COPIES}/*.tar; do echo junk > $f; done"));
    assert_whole(&project, "damaged copies");
}

#[test]
fn a_deleted_snapshot_stays_deleted() {
    let project = with_snapshots();
    project.ok(&format!(
        "git env snapshot delete one && git update-ref -d {REF} && git env set A=3 --apply"
    ));
    assert_eq!(names(&project), ["two"]);
}

#[test]
fn every_snapshot_survives_writers_beside_a_gc_that_prunes_at_once() {
    let project = with_snapshots();
    project.ok(
        "(until [ -e ~/done ]; do git gc -q --prune=now 2>/dev/null; done) &
        writers=
        for w in a b c; do
            (for n in 1 2 3 4; do git env set $w=$n --apply && git env snapshot create $w$n || touch ~/failed; done) &
            writers=\"$writers $!\"
        done
        wait $writers; touch ~/done; wait; test ! -e ~/failed",
    );
    let names = names(&project);
    assert_eq!(names.len(), 14);
    names.iter().for_each(|name| _ = project.ok(&format!("git env snapshot show {name}")));
    project.ok("git env set A=3 --apply && git gc -q && git fsck");
}

#[test]
fn a_stale_lock_on_the_ref_gets_a_hint_and_leaves_no_snapshot() {
    let project = with_snapshots();
    project
        .sh(&format!("touch .git/{REF}.lock && git env snapshot create three"))
        .exits(2)
        .says(&format!("run `rm {}/.git/{REF}.lock`", project.dir.display()));
    project.ok(&format!("rm .git/{REF}.lock"));
    assert_whole(&project, "after the lock");
}

#[test]
fn a_hundred_change_records_stay_however_old_they_seem() {
    let project = Sandbox::new("A=0\n");
    project.ok("git env set A=1 --apply");
    // To a clock that is a year ahead, every record looks like these.
    project.ok("cd .git/env/changes && f=$(ls) && for n in $(seq 1000 1119); do cp $f 20200101-00$n-00000000.age; done");
    project.ok("git env set A=2 --apply");
    assert_eq!(project.ok("ls .git/env/changes").stdout.lines().count(), 100);
    project.ok("git env undo && git env undo");
    assert_eq!(project.read(".env"), "A=0\n");
}

/// The plain text of every blob in the object store that the user's identity opens.
fn decrypted_objects(project: &Sandbox) -> Vec<u8> {
    let identity: age::pq::Identity =
        project.read("../.local/share/git-env/identity").trim().parse().unwrap();
    let mut clear = Vec::new();
    for id in
        project.ok("git cat-file --batch-all-objects --batch-check='%(objectname)'").stdout.lines()
    {
        let bytes = project.command("git").args(["cat-file", "-p", id]).output().unwrap().stdout;
        if let Ok(opened) = age::decrypt(&identity, &bytes) {
            clear.extend(opened);
        }
    }
    clear
}

#[test]
fn purge_removes_old_snapshots_from_the_object_store_and_nothing_of_the_users() {
    for packing in [
        "true",
        "git gc -q",
        "git repack -qad && git multi-pack-index write",
        "git config core.logAllRefUpdates always && git reflog --all && git update-ref refs/env/snapshots refs/env/snapshots",
    ] {
        let project = with_snapshots();
        project.ok("git env set TOKEN=leaked-plum-1 --apply && git env snapshot create gone && git env snapshot create kept");
        // A commit that only the user can still find, packed together with the snapshots.
        project.ok("echo work > notes && git add notes && git commit -qm dropped");
        let dropped = project.ok("git rev-parse HEAD").stdout;
        project.ok(&format!(
            "{packing} && git reset -q --hard HEAD~ && git reflog expire --expire=all HEAD main"
        ));
        project.ok("git env snapshot delete gone && git env set TOKEN=fresh-plum-2 --apply");
        assert!(holds(&decrypted_objects(&project), "leaked-plum-1"));

        project.ok("git env backup purge TOKEN --yes");
        let left = decrypted_objects(&project);
        assert!(holds(&left, "fresh-plum-2") && !holds(&left, "leaked-plum-1"), "{packing}");
        project.ok("git gc -q && git fsck --strict");
        assert_eq!(project.ok(&format!("git show {}:notes", dropped.trim())).stdout, "work\n");
        assert!(project.ok("git env snapshot show kept --reveal").stdout.contains("fresh-plum-2"));
    }
}

#[test]
fn purge_says_that_it_is_not_complete_while_another_ref_has_old_snapshots() {
    let project = with_snapshots();
    project.ok(&format!(
        "git env set TOKEN=leaked-plum-1 --apply && git update-ref refs/original/{REF} {REF}"
    ));
    let purge = "git env backup purge TOKEN --yes";
    project.ok("git env set TOKEN=fresh-plum-2 --apply");
    project.sh(purge).exits(1).says(&format!("git update-ref -d refs/original/{REF}"));
    project.ok(&format!("git update-ref -d refs/original/{REF} && {purge}"));
    assert!(!holds(&decrypted_objects(&project), "leaked-plum-1"));
}

#[test]
fn a_look_at_snapshots_that_only_git_has_copies_them() {
    let project = with_snapshots();
    project.ok(&format!(
        "rm -r {COPIES} && git env status && git update-ref -d {REF} && git gc -q --prune=now"
    ));
    assert_whole(&project, "after status");
}
