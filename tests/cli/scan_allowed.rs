//! A secret that is allowed in one place must still be reported in every other place.

use crate::hook_managers::pushed_project;
use crate::sandbox::{Sandbox, github_token};
use crate::scan_archives::scan;

/// Commits all changes, and checks that both hooks and the history report only `expected`.
#[track_caller]
fn assert_commit_reports(project: &Sandbox, expected: &[&str]) {
    project.git(["add", "-A"]);
    assert_eq!(scan(project, &["--staged"]).0, expected, "staged");
    project.commit_all();
    assert_eq!(scan(project, &["--history"]).0, expected, "history");
    let push = "echo a $(git rev-parse HEAD) refs/heads/main 0 | git env scan --pre-push";
    project.try_sh(push).exits(i32::from(!expected.is_empty()));
}

#[test]
fn a_copy_or_a_move_out_of_an_allowed_path_is_reported() {
    for allow in [
        "printf '[[scan.allow]]\\npaths = [\"^legacy/\"]' > .git-env.toml",
        "printf '[scan]\\nallow_paths = [\"legacy/\"]' > .git-env.toml",
    ] {
        for change in ["cp", "mv"] {
            let project = pushed_project();
            project.write("legacy/a.py", github_token("moved"));
            project.sh(allow);
            assert_commit_reports(&project, &[]);
            project.sh(&format!("mkdir src && {change} legacy/a.py src/a.py"));
            assert_commit_reports(&project, &["src/a.py"]);
        }
    }
}

#[test]
fn a_secret_in_the_allow_file_may_be_moved_but_not_copied() {
    let baseline = || {
        let project = pushed_project();
        project.write("legacy/a.py", github_token("moved"));
        project.git_env(["scan", "allow", "--all"]);
        assert_commit_reports(&project, &[]);
        project
    };
    let copied = baseline();
    copied.sh("mkdir src && cp legacy/a.py src/a.py");
    assert_commit_reports(&copied, &["src/a.py"]);

    let moved = baseline();
    moved.git(["mv", "legacy", "src"]);
    moved.git_env(["scan", "--staged"]);
    moved.commit_all();
    moved.sh("echo a $(git rev-parse HEAD) refs/heads/main 0 | git env scan --pre-push");
    assert_eq!(scan(&moved, &["--history"]).0, ["src/a.py"]);
}

#[test]
fn an_allowed_line_does_not_hide_another_line() {
    let (project, token) = (pushed_project(), github_token("line"));
    project.write(".git-env.toml", "[[scan.allow]]\nlines = ['for example']\n");
    project.write("a.py", format!("# for example {token}\n"));
    assert_commit_reports(&project, &[]);
    project.append("a.py", format!("t = '{token}'\n"));
    assert_commit_reports(&project, &["a.py"]);
}

#[test]
fn an_allowed_commit_does_not_hide_a_later_one() {
    let (project, text) = (pushed_project(), format!("{}\n", github_token("commit")));
    project.write("a.py", &text);
    project.commit_all();
    let id = project.git(["rev-parse", "HEAD"]).stdout;
    project.write(".git-env.toml", format!("[[scan.allow]]\ncommits = ['{}']\n", id.trim()));
    project.append("a.py", "x = 1\n");
    assert_commit_reports(&project, &[]);
    project.remove("a.py");
    project.commit_all();
    project.write("a.py", &text);
    project.write("b.py", &text);
    assert_commit_reports(&project, &["a.py", "b.py"]);
    let history = project.try_git_env(["scan", "--history"]);
    assert!(!history.both_streams().contains("--all"));
    project.sh("for name in c d e; do cp a.py $name.py; done");
    project.commit_all();
    project.try_git_env(["scan", "--history"]).stderr_has("scan allow --all --history");
    project.git_env(["scan", "allow", "--all", "--history"]);
    project.git_env(["scan", "--history"]);
}

#[test]
fn an_allowed_member_does_not_hide_that_of_another_archive() {
    for change in ["cp", "mv"] {
        let project = pushed_project();
        project.write(".git-env.toml", "[scan]\nallow_paths = ['a.tar!/k.py']\n");
        project.write("../k.py", github_token("member"));
        project.sh("tar -cf a.tar -C .. k.py");
        assert_commit_reports(&project, &[]);
        project.sh(&format!("{change} a.tar b.tar"));
        assert_commit_reports(&project, &["b.tar!/k.py"]);
        assert!(!project.try_git_env(["scan"]).both_streams().contains("git-env:allow"));
    }
}
