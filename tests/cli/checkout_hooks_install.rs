//! Installing, upgrading and removing the hooks that record around checkouts, merges and rebases.

use crate::checkout_hooks::{LACKS_B, add_template_branch, committed_project};
use crate::sandbox::{Sandbox, column};

const HOOKS: [&str; 4] = ["post-checkout", "post-merge", "pre-rebase", "post-rewrite"];

fn write_script(project: &Sandbox, path: &str, text: &str) {
    project.write(path, text);
    project.run("chmod", ["+x", path]);
}

fn active_hooks(project: &Sandbox) -> Vec<serde_json::Value> {
    column(&project.try_git_env(["hook", "status", "--json"]).json()["recording"], "active")
}

/// Checks that a checkout, a merge and a rebase each name the new key once, and that a manual edit
/// is recorded before a rebase.
#[track_caller]
fn assert_hooks_run(project: &Sandbox) {
    assert_eq!(active_hooks(project), [true; 4]);
    project.commit_all();
    add_template_branch(project);
    project.sh("touch own && git add own && git commit -qm own && git tag start");
    for command in ["git checkout -q side", "git merge -q side -m merged", "git rebase -q side"] {
        let output = project.sh(command).both_streams();
        assert_eq!(output.matches(LACKS_B.trim_end()).count(), 1, "{command}: {output}");
        project.sh("git checkout -q main && git reset -q --hard start");
    }
    project.sh("echo C=3 >> .env && git rebase -qf HEAD~1 --exec 'rm .env'");
    let entries = project.git_env_json(["log", "C"])["entries"].clone();
    assert_eq!(column(&entries, "operation"), ["hand_edit"; 2]);
}

#[test]
fn the_users_hooks_keep_their_arguments_input_and_status_and_come_back() {
    for directory in [".git/hooks", ".githooks"] {
        let project = committed_project();
        project.git(["config", "core.hooksPath", directory]);
        for hook in HOOKS {
            let script = format!(
                "#!/bin/sh\n{{ echo {hook} \"$@\"; cat; }} >> ~/ran\ntest ! -e ~/veto-{hook}\n"
            );
            write_script(&project, &format!("{directory}/{hook}"), &script);
        }
        let state = || project.sh(&format!("tail -n +1 {directory}/*")).stdout;
        let before = state();
        project.git_env(["hook", "install"]);
        assert_eq!(project.git_env_json(["hook", "install"])["changed"], false);
        assert_hooks_run(&project);
        project.write("../ran", "");
        project.git(["rebase", "-q", "side"]);
        let ids = project.git(["rev-parse", "ORIG_HEAD", "HEAD"]).stdout.replacen('\n', " ", 1);
        let ran = project.read("../ran");
        assert!(ran.starts_with("pre-rebase side\n"), "{ran}");
        assert!(ran.ends_with(&format!("post-rewrite rebase\n{ids}")), "{ran}");

        project.write("../veto-pre-rebase", "");
        project.try_git(["rebase", "-f", "side"]).stderr_has("refused to rebase");
        project.git_env(["hook", "uninstall"]);
        assert_eq!((state(), active_hooks(&project)), (before, vec![false.into(); 4]));
    }
}

#[test]
fn without_the_program_git_works_and_prints_nothing() {
    for directory in [".git/hooks", ".githooks"] {
        let project = committed_project();
        project.git(["config", "core.hooksPath", directory]);
        project.sh("mkdir ../copy ../short && cp ../bin/git-env ../copy/");
        project.sh("for p in git cat; do ln -s \"$(command -v $p)\" ../short/; done");
        project.sh("../copy/git-env hook install --worktrees");
        project.commit_all();
        add_template_branch(&project);
        project.sh("PATH=$HOME/short git checkout -q side").stderr_has(LACKS_B);
        project.remove("../copy/git-env");
        let commands = "git checkout -q main && git merge -q side && git rebase -qf HEAD~1";
        assert_eq!(project.sh(&format!("PATH=$HOME/short; {commands}")).both_streams(), "");
        project.sh("PATH=$HOME/short git worktree add -q ../linked");
    }
}

#[test]
fn a_hook_that_cannot_be_chained_does_not_stop_the_others() {
    for (directory, theirs) in [
        (".git/hooks", "#!/bin/sh\nbasename \"$0\"\n"),
        (".githooks", "#!/usr/bin/env python3\npass\n"),
    ] {
        let project = committed_project();
        project.git(["config", "core.hooksPath", directory]);
        let path = format!("{directory}/post-checkout");
        write_script(&project, &path, theirs);
        project.try_git_env(["hook", "install", "--worktrees"]).exits(1).stderr_has("hub sync");
        project.git_env(["hook", "status"]).stdout_has("only partly recorded");
        project
            .git_env(["hook", "install"])
            .stderr_has("add the line `git env hook record post-checkout \"$@\" || true`");
        assert_eq!(active_hooks(&project), [false, true, true, true]);
        assert_eq!(project.read(&path), theirs);
    }
}

#[test]
fn a_shared_hooks_directory_works_with_the_suggested_lines() {
    let project = committed_project();
    project.sh("git config --global core.hooksPath ~/hooks");
    write_script(&project, "../hooks/pre-commit", "#!/bin/sh\ngit env scan --staged --quiet\n");
    let hints = project.git_env(["hook", "install"]).stderr;
    for hook in HOOKS {
        let line = hints.split('`').find(|part| part.contains(&format!("record {hook}"))).unwrap();
        write_script(&project, &format!("../hooks/{hook}"), &format!("#!/bin/sh\n{line}\n"));
    }
    let line = hints.split('`').find(|part| part.contains("--commit-msg")).unwrap();
    write_script(&project, "../hooks/commit-msg", &format!("#!/bin/sh\n{line}\n"));
    assert_eq!(project.git_env(["hook", "install"]).stderr, "");
    assert_hooks_run(&project);
}

#[test]
fn committed_hooks_store_nothing_in_a_clone_that_was_not_set_up() {
    let project = committed_project();
    project.sh("git config --global core.hooksPath .githooks && git env hook install");
    project.commit_all();
    add_template_branch(&project);
    project.git(["clone", "-q", ".", "../ci"]);
    let clone = project.at("../ci");
    clone.write(".env", "A=1\n");
    clone.git(["checkout", "-q", "side"]).stderr_has(LACKS_B);
    assert!(!clone.has(".git/env"));
}

#[test]
fn committed_hooks_still_run_after_a_checkout_with_crlf() {
    let project = committed_project();
    project.sh("git config core.hooksPath .githooks && git env hook install --worktrees");
    project.commit_all();
    add_template_branch(&project);
    project.sh("git config core.autocrlf true && rm -r .githooks && git checkout -q .githooks");
    assert!(project.read(".githooks/post-checkout").contains('\r'));
    assert_eq!(active_hooks(&project), [true; 4]);
    assert_eq!(project.git(["rebase", "-q", "side"]).stderr, format!("note: {LACKS_B}"));
    project.git(["worktree", "add", "-q", "../linked"]);
    assert_eq!(project.read("../linked/.env"), project.read(".env"));
}

#[test]
fn the_earlier_work_tree_hook_is_upgraded_and_keeps_its_job() {
    let script = include_str!("../data/post-checkout-without-recording");
    let block = "#!/bin/sh\n# >>> git env: refuses secrets; `git env hook uninstall` removes this\n\
        if command -v git-env >/dev/null 2>&1; then\n  \
        git-env hub sync --after-checkout \"$1\" || exit\nfi\n# <<< git env\n";
    let for_lfs = include_str!("../../hooks/lfs").replace("post-commit", "post-merge");
    // A committed script for LFS is kept and runs LFS, so `hook uninstall` leaves LFS its hook.
    for (directory, earlier, remaining) in
        [(".git/hooks", script, ""), (".githooks", block, "pre-push\n")]
    {
        let has_lfs = Sandbox::empty().try_git(["lfs", "version"]).code == 0;
        let remaining = if has_lfs { remaining } else { "" };
        let project = committed_project();
        project.git(["config", "core.hooksPath", project.dir.join(directory).to_str().unwrap()]);
        write_script(&project, &format!("{directory}/post-checkout"), earlier);
        write_script(&project, &format!("{directory}/post-merge"), &for_lfs);
        assert_eq!(active_hooks(&project), [false; 4]);
        let status = project.git_env_json(["hook", "install"]);
        assert_eq!(status["worktrees"], true);
        assert_eq!(project.read(&format!("{directory}/post-checkout")).matches("sync").count(), 1);
        project.git(["worktree", "add", "-q", "../linked"]);
        assert_eq!(project.read("../linked/.env"), project.read(".env"));
        assert_hooks_run(&project);

        project.write(".git-env.toml", "[broken");
        project.sh("git add . && git commit -qm broken --no-verify && git worktree add ../broken");
        project.git_env(["hook", "uninstall"]);
        assert_eq!(project.try_sh(&format!("ls {directory} | grep -v sample")).stdout, remaining);
    }
}

#[test]
fn a_plain_install_copies_nothing_into_a_new_work_tree() {
    let project = committed_project();
    assert_eq!(project.git_env_json(["hook", "install"])["worktrees"], false);
    assert_eq!(project.git(["worktree", "add", "-q", "../linked"]).both_streams(), "");
    assert!(!project.has("../linked/.env"));
    let status = project.git_env_json(["hook", "install", "--worktrees"]);
    assert_eq!(status["worktrees"], true);
    assert!(!project.has(".git/hooks/post-checkout.edited"));
}

fn assert_works_with_manager(set_up: &str) {
    let project = committed_project();
    project.sh(set_up);
    project.git_env(["hook", "install", "--worktrees"]);
    let status = project.git_env_json(["hook", "install"]);
    assert!(status["worktrees"] == true && status["changed"] == false, "{status}");
    project.sh(set_up);
    assert_hooks_run(&project);
    project.git_env(["hook", "uninstall"]);
    assert_eq!(active_hooks(&project), [false; 4]);
    assert!(!project.git(["checkout", "-q", "side"]).both_streams().contains("lacks"));
}

#[test]
#[ignore = "needs husky"]
fn recording_works_with_husky() {
    assert_works_with_manager("husky");
}

#[test]
#[ignore = "needs lefthook"]
fn recording_works_with_lefthook() {
    for hooks in ["pre-commit".into(), HOOKS.join(" ")] {
        assert_works_with_manager(&format!(
            "for hook in {hooks}; do echo \"$hook: {{commands: {{a: {{run: 'true'}}}}}}\"; done \
             > lefthook.yml && lefthook install"
        ));
    }
}

#[test]
#[ignore = "needs pre-commit and prek"]
fn recording_works_with_pre_commit_and_prek() {
    let settings = "repos: [{repo: local, hooks: \
        [{id: a, name: a, language: system, entry: echo, always_run: true}]}]";
    for manager in ["pre-commit", "prek"] {
        assert_works_with_manager(&format!(
            "echo '{settings}' > .pre-commit-config.yaml && {manager} install -t {}",
            HOOKS.join(" -t ")
        ));
    }
}

#[test]
#[ignore = "needs git-lfs"]
fn recording_works_with_lfs_in_either_order() {
    for steps in ["git lfs install; git env hook install", "git env hook install; git lfs install"]
    {
        let project = committed_project();
        project.sh(&format!("{steps}; git lfs track '*.bin'"));
        assert_hooks_run(&project);
        for (command, hook) in
            [("checkout -b other", "post-checkout"), ("merge side", "post-merge")]
        {
            let trace = project.sh(&format!("GIT_TRACE=1 git {command}")).stderr;
            assert_eq!(trace.matches(&format!("exec: git-lfs {hook}")).count(), 1, "{trace}");
        }
    }
}
