//! The hooks together with real hook managers, installed in either order.

use crate::sandbox::{Sandbox, github_token};

/// A project with one commit, which is also pushed to a remote.
pub fn pushed_project() -> Sandbox {
    let project = Sandbox::new("");
    project.commit_all();
    project.git(["init", "-q", "--bare", "../remote.git"]);
    project.git(["remote", "add", "origin", "../remote.git"]);
    project.git(["push", "-qu", "origin", "main"]);
    project
}

/// Checks that the manager's own hook still runs, and that a secret can be neither committed nor
/// pushed.
fn assert_both_hooks_work(project: &Sandbox) {
    project.git_env(["hook", "status"]);
    project.run("rm", ["-f", "../theirs-ran"]);
    project.sh("date >> clean.txt");
    project.git(["add", "-A"]);
    project.git_with_identity(["commit", "-m", "clean"]);
    assert!(project.has("../theirs-ran"));
    project.git(["push", "-q"]);
    let message = format!("use {}", github_token("message"));
    let refused =
        project.try_git_with_identity(["commit", "--allow-empty", "-m", &message]).exits(1);
    refused.stderr_has("(commit message):1");
    project.write("leak.txt", github_token("manager"));
    project.git(["add", "leak.txt"]);
    project.try_git_with_identity(["commit", "-m", "leak"]).exits(1).stderr_has("leak.txt:1");
    project.git_with_identity(["commit", "--no-verify", "-m", "leak"]);
    project.try_git(["push"]).exits(1).stdout_has("leak.txt:1");
    project.git(["reset", "-q", "--hard", "HEAD~1"]);
}

fn assert_works_with_manager(
    configure: impl Fn(&Sandbox),
    install_manager: &str,
    their_files: &str,
) {
    let project = pushed_project();
    configure(&project);
    project.sh(install_manager);
    let state = || {
        project
            .try_sh(&format!("ls -A . .git/hooks; cat .git/info/exclude {their_files}"))
            .stdout
            .replace("clean.txt\n", "")
    };
    let before = state();
    project.git_env(["hook", "install"]);
    assert_eq!(project.git_env_json(["hook", "install"])["changed"], false);
    assert_both_hooks_work(&project);
    project.sh(install_manager);
    assert_both_hooks_work(&project);
    project.git_env(["hook", "uninstall"]);
    project.try_git_env(["hook", "status"]).exits(1);
    assert_eq!(state().replace("pre-push\n", "").replace("pre-merge-commit\n", ""), before);

    // Install our hooks first, while the manager's settings already exist, as in a fresh clone.
    let project = pushed_project();
    configure(&project);
    project.sh(&format!("git env hook install && {install_manager}"));
    if project.try_git_env(["hook", "status"]).code != 0 {
        assert!(
            project.has(".husky"),
            "only husky, which moves the hooks directory, needs a second install"
        );
        project.git_env(["hook", "install"]);
    }
    assert_both_hooks_work(&project);
}

#[test]
#[ignore = "needs husky"]
fn hooks_work_with_husky() {
    let configure = |project: &Sandbox| project.write(".husky/pre-commit", "touch ~/theirs-ran\n");
    assert_works_with_manager(configure, "husky", ".husky/*");
}

#[test]
#[ignore = "needs lefthook"]
fn hooks_work_with_lefthook() {
    let configure = |project: &Sandbox| {
        project.write(
            "lefthook.yml",
            "pre-commit:\n  commands:\n    theirs:\n      run: touch ~/theirs-ran\n",
        );
    };
    assert_works_with_manager(configure, "lefthook install", "lefthook*");
}

const LOCAL_HOOK: &str = "repos:\n- repo: local\n  hooks:\n  - {id: theirs, name: theirs, language: system, \
    entry: \"sh -c 'touch ~/theirs-ran'\", always_run: true}\n";

#[test]
#[ignore = "needs pre-commit"]
fn hooks_work_with_pre_commit() {
    assert_works_with_manager(
        |project| project.write(".pre-commit-config.yaml", LOCAL_HOOK),
        "pre-commit install",
        ".git/hooks/pre-commit",
    );
}

#[test]
#[ignore = "needs prek"]
fn hooks_work_with_prek() {
    assert_works_with_manager(
        |project| project.write(".pre-commit-config.yaml", LOCAL_HOOK),
        "prek install",
        ".git/hooks/pre-commit",
    );
}

#[test]
#[ignore = "needs pre-commit"]
fn pre_commit_runs_the_shipped_hook() {
    let project = pushed_project();
    project.git(["init", "-q", "../source"]);
    let source = project.at("../source");
    source.write(".pre-commit-hooks.yaml", include_str!("../../.pre-commit-hooks.yaml"));
    source.commit_all();
    project.write("leak.txt", github_token("shipped"));
    project.git(["add", "."]);
    project
        .try_run("pre-commit", ["try-repo", "../source", "git-env-system"])
        .exits(1)
        .stdout_has("leak.txt:1");
}

#[test]
#[ignore = "needs husky, lefthook, pre-commit and prek"]
fn messages_are_scanned_beside_a_managers_own_message_hook() {
    let theirs = "touch ~/theirs-ran";
    let lefthook = format!("commit-msg:\n  commands:\n    theirs:\n      run: {theirs}\n");
    let pre_commit = LOCAL_HOOK.replace("always_run", "stages: [commit-msg], always_run");
    for (file, settings, install) in [
        (".husky/commit-msg", theirs, "husky"),
        ("lefthook.yml", &lefthook, "lefthook install"),
        (".pre-commit-config.yaml", &pre_commit, "pre-commit install -t commit-msg"),
        (".pre-commit-config.yaml", &pre_commit, "prek install -t commit-msg"),
    ] {
        let project = pushed_project();
        project.write(file, settings);
        project.sh(&format!("{install} && git env hook install"));
        assert_eq!(
            project.git_env_json(["hook", "status"])["hooks"][3]["active"],
            true,
            "{install}"
        );
        assert_both_hooks_work(&project);
        project.sh("git env hook uninstall && rm ~/theirs-ran && git add -A");
        project.git_with_identity(["commit", "--allow-empty", "-m", &github_token("unchecked")]);
        assert!(project.has("../theirs-ran"), "{install}");
    }
}

#[test]
#[ignore = "needs pre-commit"]
fn pre_commit_runs_the_shipped_message_hook() {
    let project = pushed_project();
    project.git(["init", "-q", "../source"]);
    let source = project.at("../source");
    source.write(".pre-commit-hooks.yaml", include_str!("../../.pre-commit-hooks.yaml"));
    source.commit_all();
    project.write(".git/COMMIT_EDITMSG", github_token("shipped"));
    project
        .try_sh(
            "pre-commit try-repo ../source git-env-message-system --hook-stage commit-msg \
                 --commit-msg-filename .git/COMMIT_EDITMSG",
        )
        .exits(1)
        .stdout_has("(commit message):1");
}

#[test]
fn a_push_scans_the_commits_that_no_remote_has() {
    let project = pushed_project();
    project.write("old.txt", github_token("old"));
    project.commit_all();
    project.write(".git/hooks/pre-push", "#!/bin/sh\ncat > ../their-refs\n");
    project.git(["push", "-q"]);
    project.run("chmod", ["+x", ".git/hooks/pre-push"]);
    project.git_env(["hook", "install"]);
    project.append("old.txt", "more\n");
    project.commit_all();
    project.git_env(["snapshot", "create"]);
    project.git(["push", "-q", "origin", "main", "main:copy", "refs/env/*"]);
    project.git(["push", "-q", "origin", ":copy"]);
    assert!(
        project.read("../their-refs").ends_with('\n')
            && project.read("../their-refs").contains("refs/heads/copy")
    );

    // Although a later commit removes the secret, the pushed history would still contain it.
    project.write("new.txt", github_token("new"));
    project.git(["add", "."]);
    project.git_with_identity(["commit", "-qm", "leak", "--no-verify"]);
    project.git(["rm", "-q", "new.txt"]);
    project.commit_all();
    project
        .try_git(["push", "origin", "HEAD:elsewhere"])
        .exits(1)
        .stdout_has("new.txt:1")
        .stderr_has("remove the secret from those commits");
}

#[test]
fn a_merge_is_scanned_for_the_content_that_it_adds() {
    let project = pushed_project();
    project.git(["checkout", "-qb", "side"]);
    project.write("theirs.txt", github_token("theirs"));
    project.commit_all();
    project.git(["checkout", "-q", "main"]);
    project.git_env(["hook", "install"]);
    project.commit_all();
    project
        .try_git_with_identity(["merge", "side", "-m", "merge"])
        .exits(1)
        .stderr_has("theirs.txt:1");
    project
        .try_git_with_identity(["commit", "-m", "as git suggests"])
        .exits(1)
        .stderr_has("theirs.txt:1");
    project.git(["merge", "--abort"]);
    project.git(["push", "-q", "--no-verify", "origin", "side"]);
    project.git_with_identity(["merge", "--squash", "side"]);
    project.git_env(["scan", "--staged"]);
    project.git(["reset", "-q", "--hard"]);
    project.git_with_identity(["merge", "side", "-m", "merge"]);
    project.git(["reset", "-q", "--hard", "HEAD~1"]);

    project.git_with_identity(["merge", "--no-commit", "side"]);
    project.git_env(["scan", "--staged"]);
    project.sh(&format!("echo ' {}' >> theirs.txt && git add .", github_token("resolution")));
    project.try_git_with_identity(["commit", "-m", "merge"]).exits(1).stderr_has("found 1 secret");
}

const COMMIT_OFF_PATH: &str =
    "PATH=$HOME/short git -c user.name=t -c user.email=t@example.com commit --allow-empty -m x";

/// Installs the hooks from a copy of the program, and then deletes that copy.
fn assert_blocks_only_where_installed(project: &Sandbox, activate_hooks: &str) {
    project.run("mkdir", ["../short", "../copy"]);
    project.run("cp", ["../bin/git-env", "../copy/"]);
    project.sh(
        "for p in git touch sh basename dirname; do ln -s \"$(command -v $p)\" ../short/; done",
    );
    project.sh("../copy/git-env hook install");
    project.git(["add", "-A"]);
    project.sh(COMMIT_OFF_PATH);
    project.write("leak.txt", github_token("off path"));
    project
        .try_sh(&format!("git add leak.txt && {COMMIT_OFF_PATH}"))
        .exits(1)
        .stderr_has("leak.txt:1");
    project.git(["rm", "-qf", "leak.txt"]);
    project.remove("../copy/git-env");
    project.try_sh(COMMIT_OFF_PATH).exits(1).stderr_has("git-env was not found");
    project
        .try_sh("PATH=$HOME/short ../bin/git-env hook status")
        .exits(1)
        .stdout_has("git-env is not on PATH");

    project.git(["clone", "-q", ".", "../teammate"]);
    let teammate = project.at("../teammate");
    teammate.sh(activate_hooks);
    teammate.sh(COMMIT_OFF_PATH).stderr_has("warning: git-env is not installed");
}

#[test]
fn without_the_program_a_committed_hook_blocks_only_where_it_was_installed() {
    let project = pushed_project();
    let theirs = "#!/bin/sh\nexec touch ../theirs-ran\n";
    project.write(".githooks/pre-commit", theirs);
    project.run("chmod", ["+x", ".githooks/pre-commit"]);
    project.git(["config", "core.hooksPath", ".githooks"]);
    project.git_env(["hook", "install"]);
    assert_both_hooks_work(&project);
    assert_blocks_only_where_installed(&project, "git config core.hooksPath .githooks");
    project.git_env(["hook", "uninstall"]);
    assert_eq!(
        project.sh("ls .githooks && cat .githooks/*").stdout,
        format!("pre-commit\n{theirs}")
    );
}

#[test]
#[ignore = "needs husky"]
fn without_the_program_a_husky_hook_blocks_only_where_it_was_installed() {
    let project = pushed_project();
    project.run("husky", []);
    assert_blocks_only_where_installed(&project, "husky");
}

#[test]
fn the_block_is_found_after_a_checkout_with_crlf() {
    let project = pushed_project();
    project.write(".githooks/pre-commit", "#!/bin/sh\necho theirs\n");
    project.run("chmod", ["+x", ".githooks/pre-commit"]);
    project.git(["config", "core.hooksPath", ".githooks"]);
    project.git_env(["hook", "install"]);
    project.commit_all();
    let check_out = "git config core.autocrlf true && rm -r .githooks && git checkout -q .githooks";
    project.sh(check_out);
    project.try_git_env(["hook", "status"]).exits(1).stdout_has("CRLF");
    project.git_env(["hook", "install"]);
    assert_eq!(project.read(".githooks/pre-push").matches("# >>> git env").count(), 1);

    project.sh(&format!("{check_out} && git env hook uninstall"));
    assert_eq!(
        project.sh("ls .githooks && cat .githooks/*").stdout,
        "pre-commit\n#!/bin/sh\r\necho theirs\r\n"
    );
}

#[test]
#[ignore = "needs lefthook"]
fn with_lefthook_the_users_own_hook_is_kept_and_the_repository_can_move() {
    let project = pushed_project();
    project.write(
        "lefthook.yml",
        "pre-commit:\n  commands:\n    theirs:\n      run: touch ~/theirs-ran\n",
    );
    project.write(".git/hooks/pre-push", "#!/bin/sh\necho my own hook\n");
    project.run("chmod", ["+x", ".git/hooks/pre-push"]);
    project.run("lefthook", ["install"]);
    project.git_env(["hook", "install"]);
    project.run("lefthook", ["install"]);
    project.git(["push"]).stdout_has("my own hook");
    project.run("mv", ["../project", "../moved"]);
    assert_both_hooks_work(&project.at(project.home.join("moved")));
}
