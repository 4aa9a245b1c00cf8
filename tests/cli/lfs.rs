//! The hooks together with the real Git LFS, which pushes to a bare repository on disk.

use crate::hook_managers::pushed_project;
use crate::sandbox::{Sandbox, github_token};

/// `git lfs install` sets up its filter and then fails if any pre-push hook exists.
const START_LFS: &str = "git lfs install; git lfs track --lockable '*.bin'";
const LEFTHOOK: &str = "echo 'pre-commit: {commands: {a: {run: \"true\"}}}' > lefthook.yml";

fn commit_large_file(project: &Sandbox, name: &str) {
    project.write(&format!("{name}.bin"), name);
    project.commit_all();
}

fn is_uploaded(project: &Sandbox, name: &str) -> bool {
    let pointer = project.git(["show", &format!("HEAD:{name}.bin")]).stdout;
    let id = pointer.lines().find_map(|line| line.strip_prefix("oid sha256:")).unwrap();
    project.has(&format!("../remote.git/lfs/objects/{}/{}/{id}", &id[..2], &id[2..4]))
}

#[track_caller]
fn assert_push_uploads(project: &Sandbox, name: &str) {
    commit_large_file(project, name);
    project.git(["push", "-q", "origin", "HEAD"]);
    assert!(is_uploaded(project, name), "{name}.bin was not uploaded");
}

/// A push with a secret is refused before any object is uploaded.
fn assert_push_is_scanned(project: &Sandbox) {
    project.write("leak.txt", github_token("lfs"));
    project.write("refused.bin", "refused");
    project.git(["add", "leak.txt", "refused.bin"]);
    project.git_with_identity(["commit", "-q", "--no-verify", "-m", "leak"]);
    project.try_git(["push"]).exits(1).stdout_has("leak.txt:1");
    // lefthook uploads before it runs any command, which git env cannot change.
    let is_run_by_lefthook = project.has(".git/hooks/pre-push")
        && project.read(".git/hooks/pre-push").contains("call_lefthook");
    assert_eq!(is_uploaded(project, "refused"), is_run_by_lefthook);
    project.git(["reset", "-q", "--hard", "HEAD~1"]);
}

fn assert_other_lfs_hooks_run(project: &Sandbox) {
    project.git(["checkout", "-qb", "side"]);
    let traced = |arguments: &str| {
        let git = "GIT_TRACE=1 git -c user.name=t -c user.email=t@example.com";
        project.sh(&format!("{git} {arguments}"))
    };
    traced("commit --allow-empty -m side").stderr_has("git-lfs post-commit");
    traced("checkout main").stderr_has("git-lfs post-checkout");
    traced("merge side").stderr_has("git-lfs post-merge");
}

fn assert_works_in_both_orders(set_up_manager: &str) {
    let ours = format!("git env hook install --worktrees && {set_up_manager}");
    for steps in [[START_LFS, &ours], [&ours, START_LFS]] {
        let project = pushed_project();
        project.sh(set_up_manager);
        for step in steps {
            project.sh(step);
        }
        assert_push_uploads(&project, "first");
        assert_push_is_scanned(&project);
        assert_other_lfs_hooks_run(&project);

        commit_large_file(&project, "second");
        project.git_env(["hook", "uninstall"]);
        project.git(["push", "-q"]);
        assert!(is_uploaded(&project, "second"), "{steps:?}");
        project.git(["lfs", "install"]);
    }
}

#[test]
#[ignore = "needs git-lfs"]
fn lfs_works_whichever_is_installed_first() {
    assert_works_in_both_orders("true");
}

#[test]
#[ignore = "needs git-lfs"]
fn lfs_works_with_hooks_in_the_work_tree() {
    assert_works_in_both_orders("git config core.hooksPath .githooks");
}

#[test]
#[ignore = "needs git-lfs and lefthook"]
fn lfs_works_with_lefthook() {
    assert_works_in_both_orders(&format!("{LEFTHOOK} && lefthook install"));
}

#[test]
#[ignore = "needs git-lfs and lefthook"]
fn lfs_works_with_lefthook_without_its_local_settings() {
    let project = pushed_project();
    project.sh(&format!("{LEFTHOOK} && git env hook install && lefthook install; {START_LFS}"));
    project.remove("lefthook-local.yml");
    assert_push_uploads(&project, "first");
}

#[test]
#[ignore = "needs git-lfs, husky, lefthook and pre-commit"]
fn lfs_works_where_a_manager_owns_the_pre_push_hook() {
    for set_up_manager in [
        "husky",
        "echo 'pre-push: {commands: {a: {run: \"true\"}}}' > lefthook.yml && lefthook install",
        "echo 'repos: []' > .pre-commit-config.yaml && pre-commit install -t pre-push",
    ] {
        let project = pushed_project();
        project.sh(&format!("{set_up_manager} && git env hook install; {START_LFS}"));
        assert_push_uploads(&project, "first");
        assert_push_is_scanned(&project);
    }
}

#[test]
#[ignore = "needs git-lfs"]
fn install_brings_the_scan_back_after_lfs_has_overwritten_it() {
    let project = pushed_project();
    project.sh(&format!("{START_LFS} && git env hook install && git lfs update --force"));
    assert_eq!(project.git_env_json(["hook", "status"])["hooks"][2]["active"], false);
    project.git_env(["hook", "install"]);
    assert_push_uploads(&project, "first");
    assert_push_is_scanned(&project);
}

#[test]
#[ignore = "needs git-lfs"]
fn a_push_fails_if_lfs_is_used_and_missing() {
    let project = pushed_project();
    project.sh(&format!("git env hook install; {START_LFS}"));
    commit_large_file(&project, "first");
    project
        .sh("mkdir ../short && for p in git cat sh; do ln -s \"$(command -v $p)\" ../short/; done");
    project.try_sh("PATH=$HOME/short git push").exits(1).stderr_has("'lfs' is not a git command");
}

#[test]
#[ignore = "needs git-lfs"]
fn a_hook_that_does_not_run_lfs_is_updated_before_anything_is_lost() {
    let project = pushed_project();
    project.sh(&format!("git env hook install; {START_LFS}"));
    let outdated = include_str!("../data/pre-push-without-lfs");
    project.write(".git/hooks/pre-push", outdated);
    assert_push_uploads(&project, "first");

    commit_large_file(&project, "second");
    project.write(".git/hooks/pre-push", outdated);
    project.try_git(["push"]).exits(1).stderr_has("push again");
    project.git(["push"]);
    assert!(is_uploaded(&project, "second"));

    let edited = outdated.replace("hook=pre-push\n", "hook=pre-push\necho mine\n");
    project.write(".git/hooks/pre-push", &edited);
    commit_large_file(&project, "third");
    project.try_git(["push"]).exits(1).stderr_has("git env hook install");
    assert_eq!(project.read(".git/hooks/pre-push"), edited);
}

#[test]
#[ignore = "needs git-lfs"]
fn a_committed_block_that_does_not_run_lfs_stops_the_push_until_it_is_updated() {
    let project = pushed_project();
    project.git(["config", "core.hooksPath", ".githooks"]);
    project.git_env(["hook", "install"]);
    let current = project.read(".githooks/pre-push");
    let (before_lfs, _) = current.split_once("# Git LFS").unwrap();
    project.write(".githooks/pre-push", format!("{before_lfs}# <<< git env\n"));
    project.sh(START_LFS);
    commit_large_file(&project, "first");
    project.try_git(["push"]).exits(1).stderr_has("git env hook install");
    project.git_env(["hook", "install"]);
    project.git(["push"]);
    assert!(is_uploaded(&project, "first"));
    assert_eq!(project.read(".githooks/pre-push"), current);
}

#[test]
#[ignore = "needs git-lfs and pre-commit"]
fn the_hook_of_lfs_runs_after_the_scan_also_where_an_old_script_ran_it_first() {
    let pre_commit = "echo 'repos: []' > .pre-commit-config.yaml && pre-commit install -t pre-push";
    for (manager, script) in [("true", "pre-push"), (pre_commit, "pre-push.legacy")] {
        let project = pushed_project();
        project.sh(&format!("{START_LFS} && {manager} && git env hook install"));
        let script = format!(".git/hooks/{script}");
        let current = project.read(&script);
        let earlier = current.lines().find(|line| line.contains("feed | \"$earlier\"")).unwrap();
        let old = current
            .replace(&format!("{earlier}\n"), "")
            .replace("\nelif ", &format!("\n{earlier}\nelif "));
        project.write(&script, &old);
        project.git_env(["hook", "install"]);
        assert_eq!(project.read(&script), current);
        assert!(!project.has(".git/hooks/pre-push.edited"));

        project.write(&script, &old);
        commit_large_file(&project, "first");
        assert_eq!(project.read(&script), current);
        assert_push_is_scanned(&project);
        assert_push_uploads(&project, "second");
    }
}

#[test]
fn a_repository_without_lfs_gets_none_of_its_hooks() {
    let project = pushed_project();
    project.git_env(["hook", "install"]);
    project.commit_all();
    project.git(["push", "-q"]);
    project.git_env(["hook", "uninstall"]);
    assert!(!project.has(".git/lfs"));
    assert_eq!(project.try_sh("ls .git/hooks | grep -v sample").stdout, "");
}
