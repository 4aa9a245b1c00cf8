//! A write keeps a file's attributes, keeps a symlink a symlink, and loses no concurrent edit.

use crate::sandbox::{Sandbox, column, contains_text, files_under};

#[test]
#[ignore = "needs setfacl and setfattr"]
#[cfg(target_os = "linux")]
fn a_write_keeps_the_acl_and_extended_attributes() {
    let project = Sandbox::new("A=1\n");
    project.run("chmod", ["600", ".env"]);
    project.run("setfacl", ["-m", "u:4321:r", ".env"]);
    project.run("setfattr", ["-n", "user.origin", "-v", "vault", ".env"]);
    // A new file in this directory would inherit an ACL entry that .env.local does not have.
    project.write(".env.local", "B=1\n");
    project.run("chmod", ["640", ".env.local"]);
    project.run("setfacl", ["-d", "-m", "u:4322:rw", "."]);
    let attributes = || project.sh("getfacl -n .env .env.local && getfattr -d .env").stdout;
    let before = attributes();
    assert!(before.contains("user:4321:r--\ngroup::---") && before.contains("user.origin"));
    for command in
        [&["set", "A=2", "B=2", "--apply"][..], &["undo"], &["backup", "restore", ".env"]]
    {
        project.git_env(command);
        assert_eq!(attributes(), before, "{command:?}");
    }

    project.run("setfacl", ["-k", "."]);
    project.git_env(["snapshot", "create"]);
    project.remove(".env");
    project.git_env(["snapshot", "restore"]);
    assert_eq!(project.mode(".env"), 0o600, "without its ACL, the group gains nothing");
}

fn target_of(project: &Sandbox, link: &str) -> String {
    project.run("readlink", [link]).stdout.trim_end().to_owned()
}

const RESTORES: [&str; 3] =
    ["snapshot restore old", "snapshot restore old -f .env", "backup restore .env"];

/// A project whose `.env`, a symlink to `target`, was deleted. The target contained `A=1` in the
/// snapshot `old`, and contains `A=2` afterwards.
fn with_deleted_link(target: &str) -> Sandbox {
    let project = Sandbox::new("");
    project.write(target, "A=1\n");
    project.append(".gitignore", "private\n");
    project.run("ln", ["-sf", target, ".env"]);
    project.git_env(["snapshot", "create", "old"]);
    project.remove(".env");
    project.write(target, "A=2\n");
    project
}

#[test]
fn a_deleted_symlink_comes_back_as_a_link_with_its_target() {
    let target = "private/real.env";
    for restore in RESTORES {
        let project = with_deleted_link(target);
        project
            .sh(&format!("git env {restore} --dry-run"))
            .stderr_has("is restored as a symlink")
            .stdout_has("-A=2");
        assert!(!project.has(".env"));

        project.sh(&format!("git env {restore}"));
        assert_eq!([target_of(&project, ".env"), project.read(target)], [target, "A=1\n"]);
        project.git_env(["undo"]);
        assert!(!project.has(".env") && project.read(target) == "A=2\n", "{restore}");
    }
}

#[test]
fn restoring_a_link_does_not_change_a_target_outside_the_work_tree() {
    let target = "../outside.env";
    for restore in RESTORES {
        let project = with_deleted_link(target);
        project.sh(&format!("git env {restore}")).stderr_has("keeps its current values");
        assert_eq!([target_of(&project, ".env"), project.read(target)], [target, "A=2\n"]);
        project.sh(&format!("git env {restore}")).stdout_has("-A=2");
        assert_eq!(project.read(target), "A=1\n", "{restore}");
        project.git_env(["undo"]);
        project.git_env(["undo"]);
        assert!(!project.has(".env") && project.read(target) == "A=2\n", "{restore}");
    }
}

#[test]
fn a_link_is_restored_with_its_target_and_a_broken_link_as_a_file() {
    let project = Sandbox::new("");
    project.write(".env.dev.local", "A=1\n");
    project.write("../gone.env", "B=1\n");
    project.run("ln", ["-sf", ".env.dev.local", ".env"]);
    project.run("ln", ["-s", "../gone.env", ".env.local"]);
    project.git_env(["snapshot", "create"]);
    project.run("rm", [".env", ".env.local", ".env.dev.local", "../gone.env"]);
    project.git_env(["snapshot", "restore"]);
    assert_eq!([target_of(&project, ".env"), project.read(".env")], [".env.dev.local", "A=1\n"]);
    assert_eq!(project.sh("test ! -L .env.local && cat .env.local").stdout, "B=1\n");
    assert!(!project.has("../gone.env"));
}

#[test]
fn restoring_a_tracked_link_does_not_make_it_trusted() {
    let project = Sandbox::new("");
    project.write("../outside", "A=1\n");
    project.run("ln", ["-sf", "../outside", ".env"]);
    project.git(["add", "-f", ".env"]);
    project.git_env(["template", "allow", ".env"]);
    project.commit_all();
    project.git_env(["snapshot", "create", "old"]);
    project.git_env(["template", "allow", "--remove", ".env"]);
    project.git(["rm", "-q", ".env"]);
    project.commit_all();
    project.write("../outside", "A=2\n");
    project.git_env(["snapshot", "restore", "old"]);
    assert!(!project.dir.join(".env").is_symlink());
    assert_eq!(project.read("../outside"), "A=2\n");
}

/// Runs `command` in a new project with a fault at step 1, then at step 2, and so on.
#[cfg(debug_assertions)]
fn with_fault_at_every_step(
    kind: &str,
    setup: &str,
    command: &str,
    check: impl Fn(&Sandbox, i32, &str),
) {
    for step in 1.. {
        let project = Sandbox::new("TOKEN=plum-tree-0\n");
        project.sh(setup);
        let run = project.try_sh(&format!("GIT_ENV_FAULT={kind}:{step} git env {command}"));
        if !project.has("../struck") {
            return assert!(step > 5 && run.code == 0, "{run}");
        }
        check(&project, run.code, &format!("{kind} at step {step}:\n{run}"));
    }
}

#[test]
#[cfg(debug_assertions)]
fn a_kill_leaves_nothing_that_git_add_would_take() {
    for command in ["set TOKEN=plum-tree-1 --apply", "export --reveal -o out.env"] {
        with_fault_at_every_step("kill", "true", command, |project, _, context| {
            project.git(["add", "-A"]);
            assert_eq!(project.git(["ls-files"]).stdout, ".gitignore\n", "{context}");
        });
    }
}

#[test]
#[cfg(debug_assertions)]
fn a_line_that_is_written_at_any_moment_of_a_change_is_kept() {
    for (kind, setup) in
        [("append", "true"), ("save", "true"), ("append", "ln .env ../second-name")]
    {
        with_fault_at_every_step(
            kind,
            setup,
            "set TOKEN=plum-tree-1 --apply",
            |project, code, context| {
                let token = if code == 0 { "plum-tree-1" } else { "plum-tree-0" };
                assert_eq!(
                    project.read(".env"),
                    format!("TOKEN={token}\nBY_HAND=1\n"),
                    "{context}"
                );
            },
        );
    }
}

#[test]
#[cfg(debug_assertions)]
fn a_line_that_is_written_as_a_file_is_removed_is_kept() {
    let setup = "rm .env && git env set A=1 --apply";
    with_fault_at_every_step("append", setup, "undo", |project, _, context| {
        assert!(project.read(".env").ends_with("BY_HAND=1\n"), "{context}");
    });
}

#[test]
#[cfg(debug_assertions)]
fn a_kill_while_a_link_is_restored_leaves_all_or_nothing() {
    let setup = "mv .env real.env && echo real.env >> .gitignore && ln -s real.env .env && git env snapshot create && rm .env && echo A=2 > real.env";
    with_fault_at_every_step("kill", setup, "snapshot restore", |project, _, context| {
        project.git_env(["status"]);
        let expected = if project.has(".env") { "TOKEN=plum-tree-0\n" } else { "A=2\n" };
        assert_eq!(project.read("real.env"), expected, "{context}");
    });
}

#[test]
#[cfg(debug_assertions)]
fn an_edit_that_a_killed_change_had_displaced_is_backed_up() {
    let killed_at = |step| {
        let project = Sandbox::new("A=0\n");
        project.try_sh(&format!("GIT_ENV_FAULT=kill:{step} git env set A=1 --apply")).exits(137);
        project
    };
    let project = (1..).map(killed_at).find(|project| project.read(".env") == "A=1\n").unwrap();
    project.append(".env.git-env.tmp/.git", "BY_HAND=1\n");
    project.git_env(["status"]).stderr_has("has that edit");
    let paths = column(&project.git_env_json(["backup", "list"])["backups"], "path");
    assert!(paths.iter().any(|path| project.read(path.as_str().unwrap()) == "A=0\nBY_HAND=1\n"));
    assert!(
        !files_under(&project.dir)
            .iter()
            .any(|file| contains_text(&std::fs::read(file).unwrap(), "BY_HAND"))
    );
}
