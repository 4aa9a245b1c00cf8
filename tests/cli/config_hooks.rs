//! Hooks that git's config defines, which git runs from version 2.54.

use crate::hook_managers::pushed_project;
use crate::sandbox::{Sandbox, column, github_token};

fn define_hooks(project: &Sandbox) {
    for (event, flag) in
        [("pre-commit", "--staged"), ("commit-msg", "--commit-msg"), ("pre-push", "--pre-push")]
    {
        project.git(["config", &format!("hook.scan-{event}.event"), event]);
        let command = format!("git env scan {flag} --quiet");
        project.git(["config", &format!("hook.scan-{event}.command"), &command]);
    }
}

#[test]
#[ignore = "needs git 2.54 or later, as new-git"]
fn status_agrees_with_what_a_new_git_runs() {
    let project = pushed_project();
    project.sh("ln -s \"$(command -v new-git)\" ../bin/git");
    define_hooks(&project);
    let status = project.git_env_json(["hook", "status"]);
    assert_eq!(column(&status["hooks"], "active"), [true, false, true, true]);
    assert_eq!(status["path"], ".git/config");
    project.git_with_identity(["commit", "--allow-empty", "-m", "clean"]);
    project.git(["push", "-q"]);
    let token = github_token("config");
    project.try_git_with_identity(["commit", "--allow-empty", "-m", &token]).exits(1);
    project.git_with_identity(["commit", "--allow-empty", "--no-verify", "-m", &token]);
    project.try_git(["push"]).exits(1).stdout_has("(commit message):1");

    project.write("leak.txt", &token);
    project.write("check.sh", "#!/bin/sh\nexec git env scan --staged\n");
    project.sh("chmod +x check.sh && git add leak.txt");
    for (key, value, blocks) in [
        ("hook.other.enabled", "false", true),
        ("hook.scan-pre-commit.command", "./check.sh", true),
        ("hook.scan-pre-commit.command", "git env scan --staged || true", false),
        ("hook.scan-pre-commit.enabled", "no", false),
        ("hook.scan-pre-commit.event", "", false),
        ("hook.pre-commit.enabled", "false", false),
    ] {
        project.run("cp", [".git/config", "../config"]);
        project.git(["config", "--add", key, value]);
        let status = project.try_git_env(["hook", "status"]).code;
        let hook = project.try_git(["hook", "run", "--ignore-missing", "pre-commit"]).code;
        assert_eq!((status == 0, hook != 0), (blocks, blocks), "{key} = {value}");
        project.run("cp", ["../config", ".git/config"]);
    }
}

#[test]
fn status_agrees_with_the_installed_git_which_may_ignore_such_hooks() {
    let project = pushed_project();
    define_hooks(&project);
    project.write("leak.txt", github_token("config"));
    project.git(["add", "."]);
    if project.try_git_with_identity(["commit", "-m", "leak"]).code == 0 {
        project.try_git_env(["hook", "status"]).exits(1).stdout_has("needs git 2.54 or later");
    } else {
        project.git_env(["hook", "status"]);
    }
    assert_eq!(project.git_env_json(["hook", "install"])["path"], ".git/hooks/pre-commit");
}
