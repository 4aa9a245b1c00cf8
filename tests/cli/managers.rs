//! The hooks beside the real hook managers, installed before and after them.

use crate::sandbox::{Sandbox, github_token};

/// A project with one commit, which a remote has too.
pub fn published() -> Sandbox {
    let project = Sandbox::new("");
    project.commit_all();
    project.ok("git init -q --bare ../remote.git && git remote add origin ../remote.git && git push -qu origin main");
    project
}

/// The manager's own hook still runs, and a secret gets neither into a commit nor to the remote.
fn both_work(project: &Sandbox) {
    project.ok("git env hook status && rm -f ../theirs-ran && date >> clean.txt && git add -A");
    project.git("commit -m clean").exits(0);
    assert!(project.has("../theirs-ran"));
    project.ok("git push -q");
    project.write("leak.txt", github_token("manager"));
    project.ok("git add leak.txt");
    project.git("commit -m leak").exits(1).says("leak.txt:1");
    project.git("commit --no-verify -m leak").exits(0);
    project.sh("git push").exits(1).says("leak.txt:1");
    project.ok("git reset -q --hard HEAD~1");
}

fn round(configure: impl Fn(&Sandbox), install_manager: &str, their_files: &str) {
    let project = published();
    configure(&project);
    project.ok(install_manager);
    let state = || {
        project
            .sh(&format!("ls -A . .git/hooks; cat .git/info/exclude {their_files}"))
            .stdout
            .replace("clean.txt\n", "")
    };
    let before = state();
    project.ok("git env hook install");
    assert_eq!(project.json("hook install")["changed"], false);
    both_work(&project);
    project.ok(install_manager);
    both_work(&project);
    project.ok("git env hook uninstall");
    project.sh("git env hook status").exits(1);
    assert_eq!(state().replace("pre-push\n", "").replace("pre-merge-commit\n", ""), before);

    // Installed first, with the manager's settings there already, as in a fresh clone.
    let project = published();
    configure(&project);
    project.ok(&format!("git env hook install && {install_manager}"));
    if project.sh("git env hook status").code != 0 {
        assert!(
            project.has(".husky"),
            "only husky, which moves the hooks folder, needs a second install"
        );
        project.ok("git env hook install");
    }
    both_work(&project);
}

#[test]
#[ignore = "needs husky"]
fn beside_husky() {
    let configure = |project: &Sandbox| project.write(".husky/pre-commit", "touch ~/theirs-ran\n");
    round(configure, "husky", ".husky/*");
}

#[test]
#[ignore = "needs lefthook"]
fn beside_lefthook() {
    let configure = |project: &Sandbox| {
        project.write(
            "lefthook.yml",
            "pre-commit:\n  commands:\n    theirs:\n      run: touch ~/theirs-ran\n",
        );
    };
    round(configure, "lefthook install", "lefthook*");
}

const LOCAL_HOOK: &str = "repos:\n- repo: local\n  hooks:\n  - {id: theirs, name: theirs, language: system, \
    entry: \"sh -c 'touch ~/theirs-ran'\", always_run: true}\n";

#[test]
#[ignore = "needs pre-commit"]
fn beside_pre_commit() {
    round(
        |project| project.write(".pre-commit-config.yaml", LOCAL_HOOK),
        "pre-commit install",
        ".git/hooks/pre-commit",
    );
}

#[test]
#[ignore = "needs prek"]
fn beside_prek() {
    round(
        |project| project.write(".pre-commit-config.yaml", LOCAL_HOOK),
        "prek install",
        ".git/hooks/pre-commit",
    );
}

#[test]
#[ignore = "needs pre-commit"]
fn pre_commit_runs_the_shipped_hook() {
    let project = published();
    project.ok("git init -q ../source");
    let source = project.at("../source");
    source.write(".pre-commit-hooks.yaml", include_str!("../../.pre-commit-hooks.yaml"));
    source.commit_all();
    project.write("leak.txt", github_token("shipped"));
    project
        .sh("git add . && pre-commit try-repo ../source git-env-system")
        .exits(1)
        .says("leak.txt:1");
}

#[test]
fn a_push_is_checked_for_what_no_remote_has() {
    let project = published();
    project.write("old.txt", github_token("old"));
    project.commit_all();
    project.write(".git/hooks/pre-push", "#!/bin/sh\ncat > ../their-refs\n");
    project.ok("git push -q && chmod +x .git/hooks/pre-push && git env hook install && echo more >> old.txt");
    project.commit_all();
    project.ok("git env snapshot create && git push -q origin main main:copy 'refs/env/*' && git push -q origin :copy");
    assert!(
        project.read("../their-refs").ends_with('\n')
            && project.read("../their-refs").contains("refs/heads/copy")
    );

    // Removed again, it would still be in the history that is sent.
    project.write("new.txt", github_token("new"));
    project.ok("git add .");
    project.git("commit -qm leak --no-verify && git rm -q new.txt").exits(0);
    project.commit_all();
    project
        .sh("git push origin HEAD:elsewhere")
        .exits(1)
        .says("new.txt:1")
        .says("take it out of those commits");
}

#[test]
fn a_merge_answers_for_what_is_new_in_it() {
    let project = published();
    project.ok("git checkout -qb side");
    project.write("theirs.txt", github_token("theirs"));
    project.commit_all();
    project.ok("git checkout -q main && git env hook install");
    project.commit_all();
    project.git("merge side -m merge").exits(1).says("theirs.txt:1");
    project.git("commit -m 'as git suggests'").exits(1).says("theirs.txt:1");
    project.ok("git merge --abort && git push -q --no-verify origin side");
    project.git("merge --squash side && git env scan --staged && git reset -q --hard").exits(0);
    project.git("merge side -m merge && git reset -q --hard HEAD~1").exits(0);

    project.git("merge --no-commit side").exits(0);
    project.ok("git env scan --staged");
    project.ok(&format!("echo ' {}' >> theirs.txt && git add .", github_token("resolution")));
    project.git("commit -m merge").exits(1).says("found 1 secret");
}

const COMMIT_OFF_PATH: &str =
    "PATH=$HOME/short git -c user.name=t -c user.email=t@example.com commit --allow-empty -m x";

/// Installs the hooks from a copy of the program, and then takes that copy away.
fn blocks_only_where_it_was_installed(project: &Sandbox, activate_hooks: &str) {
    project.ok("mkdir ../short ../copy && cp ../bin/git-env ../copy/");
    project.ok(
        "for p in git touch sh basename dirname; do ln -s \"$(command -v $p)\" ../short/; done",
    );
    project.ok("../copy/git-env hook install && git add -A");
    project.ok(COMMIT_OFF_PATH);
    project.write("leak.txt", github_token("off path"));
    project.sh(&format!("git add leak.txt && {COMMIT_OFF_PATH}")).exits(1).says("leak.txt:1");
    project.ok("git rm -qf leak.txt && rm ../copy/git-env");
    project.sh(COMMIT_OFF_PATH).exits(1).says("git-env was not found");
    project
        .sh("PATH=$HOME/short ../bin/git-env hook status")
        .exits(1)
        .says("git-env is not on PATH");

    project.ok("git clone -q . ../teammate");
    let teammate = project.at("../teammate");
    teammate.ok(activate_hooks);
    teammate.ok(COMMIT_OFF_PATH).says("warning: git-env is not installed");
}

#[test]
fn without_the_program_a_committed_hook_blocks_only_where_it_was_installed() {
    let project = published();
    let theirs = "#!/bin/sh\nexec touch ../theirs-ran\n";
    project.write(".githooks/pre-commit", theirs);
    project.ok("chmod +x .githooks/pre-commit && git config core.hooksPath .githooks && git env hook install");
    both_work(&project);
    blocks_only_where_it_was_installed(&project, "git config core.hooksPath .githooks");
    project.ok("git env hook uninstall");
    assert_eq!(
        project.ok("ls .githooks && cat .githooks/*").stdout,
        format!("pre-commit\n{theirs}")
    );
}

#[test]
#[ignore = "needs husky"]
fn without_the_program_a_husky_hook_blocks_only_where_it_was_installed() {
    let project = published();
    project.ok("husky");
    blocks_only_where_it_was_installed(&project, "husky");
}

#[test]
fn the_block_is_found_after_a_checkout_with_crlf() {
    let project = published();
    project.write(".githooks/pre-commit", "#!/bin/sh\necho theirs\n");
    project.ok("chmod +x .githooks/pre-commit && git config core.hooksPath .githooks && git env hook install");
    project.commit_all();
    let check_out = "git config core.autocrlf true && rm -r .githooks && git checkout -q .githooks";
    project.ok(check_out);
    project.sh("git env hook status").exits(1).says("CRLF");
    project.ok("git env hook install");
    assert_eq!(project.read(".githooks/pre-push").matches("# >>> git env").count(), 1);

    project.ok(&format!("{check_out} && git env hook uninstall"));
    assert_eq!(
        project.ok("ls .githooks && cat .githooks/*").stdout,
        "pre-commit\n#!/bin/sh\r\necho theirs\r\n"
    );
}

#[test]
#[ignore = "needs lefthook"]
fn with_lefthook_a_hook_of_the_users_own_survives_and_so_does_a_move() {
    let project = published();
    project.write(
        "lefthook.yml",
        "pre-commit:\n  commands:\n    theirs:\n      run: touch ~/theirs-ran\n",
    );
    project.write(".git/hooks/pre-push", "#!/bin/sh\necho my own hook\n");
    project.ok("chmod +x .git/hooks/pre-push && lefthook install && git env hook install && lefthook install");
    project.ok("git push && mv ../project ../moved").says("my own hook");
    both_work(&project.at(project.home.join("moved")));
}
