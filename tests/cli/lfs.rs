//! The hooks beside the real Git LFS, which pushes to a bare repository on disk.

use crate::managers::published;
use crate::sandbox::{Sandbox, github_token};

/// `git lfs install` sets up its filter and then fails if any pre-push hook exists.
const START_LFS: &str = "git lfs install; git lfs track --lockable '*.bin'";
const LEFTHOOK: &str = "echo 'pre-commit: {commands: {a: {run: \"true\"}}}' > lefthook.yml";

fn commit_large_file(project: &Sandbox, name: &str) {
    project.write(&format!("{name}.bin"), name);
    project.commit_all();
}

fn is_uploaded(project: &Sandbox, name: &str) -> bool {
    let pointer = project.ok(&format!("git show HEAD:{name}.bin")).stdout;
    let id = pointer.lines().find_map(|line| line.strip_prefix("oid sha256:")).unwrap();
    project.has(&format!("../remote.git/lfs/objects/{}/{}/{id}", &id[..2], &id[2..4]))
}

#[track_caller]
fn push_uploads(project: &Sandbox, name: &str) {
    commit_large_file(project, name);
    project.ok("git push -q origin HEAD");
    assert!(is_uploaded(project, name), "{name}.bin was not uploaded");
}

/// A push with a secret is refused before any object is uploaded.
fn push_is_scanned(project: &Sandbox) {
    project.write("leak.txt", github_token("lfs"));
    project.ok("git add leak.txt");
    project.git("commit -q --no-verify -m leak").exits(0);
    project.sh("git push").exits(1).says("leak.txt:1");
    project.ok("git reset -q --hard HEAD~1");
}

fn other_lfs_hooks_run(project: &Sandbox) {
    project.ok("git checkout -qb side");
    let traced = |arguments: &str| {
        let git = "GIT_TRACE=1 git -c user.name=t -c user.email=t@example.com";
        project.ok(&format!("{git} {arguments}"))
    };
    traced("commit --allow-empty -m side").says("git-lfs post-commit");
    traced("checkout main").says("git-lfs post-checkout");
    traced("merge side").says("git-lfs post-merge");
}

fn works_in_both_orders(set_up_manager: &str) {
    let ours = format!("git env hook install --worktrees && {set_up_manager}");
    for steps in [[START_LFS, &ours], [&ours, START_LFS]] {
        let project = published();
        project.ok(set_up_manager);
        for step in steps {
            project.ok(step);
        }
        push_uploads(&project, "first");
        push_is_scanned(&project);
        other_lfs_hooks_run(&project);

        commit_large_file(&project, "second");
        project.ok("git env hook uninstall && git push -q");
        assert!(is_uploaded(&project, "second"), "{steps:?}");
        project.ok("git lfs install");
    }
}

#[test]
#[ignore = "needs git-lfs"]
fn lfs_works_whichever_is_installed_first() {
    works_in_both_orders("true");
}

#[test]
#[ignore = "needs git-lfs"]
fn lfs_works_with_hooks_in_the_work_tree() {
    works_in_both_orders("git config core.hooksPath .githooks");
}

#[test]
#[ignore = "needs git-lfs and lefthook"]
fn lfs_works_beside_lefthook() {
    works_in_both_orders(&format!("{LEFTHOOK} && lefthook install"));
}

#[test]
#[ignore = "needs git-lfs and lefthook"]
fn lfs_works_beside_lefthook_without_its_local_settings() {
    let project = published();
    project.ok(&format!("{LEFTHOOK} && git env hook install && lefthook install; {START_LFS}"));
    project.ok("rm lefthook-local.yml");
    push_uploads(&project, "first");
}

#[test]
#[ignore = "needs git-lfs, husky, lefthook and pre-commit"]
fn lfs_works_where_a_manager_owns_the_pre_push_hook() {
    for set_up_manager in [
        "husky",
        "echo 'pre-push: {commands: {a: {run: \"true\"}}}' > lefthook.yml && lefthook install",
        "echo 'repos: []' > .pre-commit-config.yaml && pre-commit install -t pre-push",
    ] {
        let project = published();
        project.ok(&format!("{set_up_manager} && git env hook install; {START_LFS}"));
        push_uploads(&project, "first");
        push_is_scanned(&project);
    }
}

#[test]
#[ignore = "needs git-lfs"]
fn install_brings_the_scan_back_after_lfs_has_overwritten_it() {
    let project = published();
    project.ok(&format!("{START_LFS} && git env hook install && git lfs update --force"));
    assert_eq!(project.json("hook status")["hooks"][2]["active"], false);
    project.ok("git env hook install");
    push_uploads(&project, "first");
    push_is_scanned(&project);
}

#[test]
#[ignore = "needs git-lfs"]
fn a_push_fails_if_lfs_is_used_and_missing() {
    let project = published();
    project.ok(&format!("git env hook install; {START_LFS}"));
    commit_large_file(&project, "first");
    project
        .ok("mkdir ../short && for p in git cat sh; do ln -s \"$(command -v $p)\" ../short/; done");
    project.sh("PATH=$HOME/short git push").exits(1).says("'lfs' is not a git command");
}

#[test]
#[ignore = "needs git-lfs"]
fn a_hook_that_does_not_run_lfs_is_updated_before_anything_is_lost() {
    let project = published();
    project.ok(&format!("git env hook install; {START_LFS}"));
    let outdated = include_str!("../data/pre-push-without-lfs");
    project.write(".git/hooks/pre-push", outdated);
    push_uploads(&project, "first");

    commit_large_file(&project, "second");
    project.write(".git/hooks/pre-push", outdated);
    project.sh("git push").exits(1).says("push again");
    project.ok("git push");
    assert!(is_uploaded(&project, "second"));

    let edited = outdated.replace("hook=pre-push\n", "hook=pre-push\necho mine\n");
    project.write(".git/hooks/pre-push", &edited);
    commit_large_file(&project, "third");
    project.sh("git push").exits(1).says("git env hook install");
    assert_eq!(project.read(".git/hooks/pre-push"), edited);
}

#[test]
#[ignore = "needs git-lfs"]
fn a_committed_block_that_does_not_run_lfs_stops_the_push_until_it_is_updated() {
    let project = published();
    project.ok("git config core.hooksPath .githooks && git env hook install");
    let current = project.read(".githooks/pre-push");
    let (before_lfs, _) = current.split_once("# Git LFS").unwrap();
    project.write(".githooks/pre-push", format!("{before_lfs}# <<< git env\n"));
    project.ok(START_LFS);
    commit_large_file(&project, "first");
    project.sh("git push").exits(1).says("git env hook install");
    project.ok("git env hook install && git push");
    assert!(is_uploaded(&project, "first"));
    assert_eq!(project.read(".githooks/pre-push"), current);
}

#[test]
fn a_repository_without_lfs_gets_none_of_its_hooks() {
    let project = published();
    project.ok("git env hook install");
    project.commit_all();
    project.ok("git push -q && git env hook uninstall");
    assert!(!project.has(".git/lfs"));
    assert_eq!(project.sh("ls .git/hooks | grep -v sample").stdout, "");
}
