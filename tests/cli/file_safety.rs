//! What a write keeps of a file: its attributes, its being a symlink, and what others write meanwhile.

use crate::sandbox::{Sandbox, column, files_under, holds};

#[test]
#[ignore = "needs setfacl and setfattr"]
#[cfg(target_os = "linux")]
fn the_acl_and_extended_attributes_stay() {
    let project = Sandbox::new("A=1\n");
    project
        .ok("chmod 600 .env && setfacl -m u:4321:r .env && setfattr -n user.origin -v vault .env");
    // A new file in this folder would inherit an entry that .env.local does not have.
    project.ok("echo B=1 > .env.local && chmod 640 .env.local && setfacl -d -m u:4322:rw .");
    let attributes = || project.ok("getfacl -n .env .env.local && getfattr -d .env").stdout;
    let before = attributes();
    assert!(before.contains("user:4321:r--\ngroup::---") && before.contains("user.origin"));
    for command in ["set A=2 B=2 --apply", "undo", "backup restore .env"] {
        project.ok(&format!("git env {command}"));
        assert_eq!(attributes(), before, "{command}");
    }

    project.ok("setfacl -k . && git env snapshot create && rm .env && git env snapshot restore");
    assert_eq!(project.mode(".env"), 0o600, "without its ACL, the group gains nothing");
}

fn target_of(project: &Sandbox, link: &str) -> String {
    project.ok(&format!("readlink {link}")).stdout.trim_end().to_owned()
}

const RESTORES: [&str; 3] =
    ["snapshot restore old", "snapshot restore old -f .env", "backup restore .env"];

/// `.env` was a link to `target`, which held `A=1` at the snapshot `old` and holds `A=2` now.
fn with_deleted_link(target: &str) -> Sandbox {
    let project = Sandbox::new("");
    project.write(target, "A=1\n");
    project.ok(&format!("echo private >> .gitignore && ln -sf {target} .env"));
    project.ok(&format!("git env snapshot create old && rm .env && echo A=2 > {target}"));
    project
}

#[test]
fn a_deleted_symlink_comes_back_as_a_link_with_its_target() {
    let target = "private/real.env";
    for restore in RESTORES {
        let project = with_deleted_link(target);
        project
            .ok(&format!("git env {restore} --dry-run"))
            .says("comes back as a symlink")
            .says("-A=2");
        assert!(!project.has(".env"));

        project.ok(&format!("git env {restore}"));
        assert_eq!([target_of(&project, ".env"), project.read(target)], [target, "A=1\n"]);
        project.ok("git env undo");
        assert!(!project.has(".env") && project.read(target) == "A=2\n", "{restore}");
    }
}

#[test]
fn a_target_outside_the_work_tree_is_not_changed_by_the_return_of_its_link() {
    let target = "../shared.env";
    for restore in RESTORES {
        let project = with_deleted_link(target);
        project.ok(&format!("git env {restore}")).says("keeps its present values");
        assert_eq!([target_of(&project, ".env"), project.read(target)], [target, "A=2\n"]);
        project.ok(&format!("git env {restore}")).says("-A=2");
        assert_eq!(project.read(target), "A=1\n", "{restore}");
        project.ok("git env undo && git env undo");
        assert!(!project.has(".env") && project.read(target) == "A=2\n", "{restore}");
    }
}

#[test]
fn a_link_and_its_target_come_back_together_and_a_link_to_nothing_as_a_file() {
    let project = Sandbox::new("");
    project.write(".env.dev.local", "A=1\n");
    project.write("../gone.env", "B=1\n");
    project.ok(
        "ln -sf .env.dev.local .env && ln -s ../gone.env .env.local && git env snapshot create",
    );
    project.ok("rm .env .env.local .env.dev.local ../gone.env && git env snapshot restore");
    assert_eq!([target_of(&project, ".env"), project.read(".env")], [".env.dev.local", "A=1\n"]);
    assert_eq!(project.ok("test ! -L .env.local && cat .env.local").stdout, "B=1\n");
    assert!(!project.has("../gone.env"));
}

#[test]
fn a_tracked_link_does_not_come_back_as_the_users_own() {
    let project = Sandbox::new("");
    project.write("../outside", "A=1\n");
    project.ok("ln -sf ../outside .env && git add -f .env && git env template allow .env");
    project.commit_all();
    project.ok(
        "git env snapshot create old && git env template allow --remove .env && git rm -q .env",
    );
    project.commit_all();
    project.ok("echo A=2 > ../outside && git env snapshot restore old && test ! -L .env");
    assert_eq!(project.read("../outside"), "A=2\n");
}

/// Runs `command` in a new project with a fault at its first step, then its second, and so on.
#[cfg(debug_assertions)]
fn at_every_step(kind: &str, setup: &str, command: &str, check: impl Fn(&Sandbox, i32, &str)) {
    for step in 1.. {
        let project = Sandbox::new("TOKEN=plum-tree-0\n");
        project.ok(setup);
        let run = project.sh(&format!("GIT_ENV_FAULT={kind}:{step} git env {command}"));
        if !project.has("../struck") {
            return assert!(step > 5 && run.code == 0, "{}", run.all());
        }
        check(&project, run.code, &format!("{kind} at step {step}:\n{}", run.all()));
    }
}

#[test]
#[cfg(debug_assertions)]
fn a_kill_leaves_nothing_that_git_add_would_take() {
    for command in ["set TOKEN=plum-tree-1 --apply", "export --reveal -o out.env"] {
        at_every_step("kill", "true", command, |project, _, context| {
            assert_eq!(
                project.ok("git add -A && git ls-files").stdout,
                ".gitignore\n",
                "{context}"
            );
        });
    }
}

#[test]
#[cfg(debug_assertions)]
fn a_line_that_is_written_at_any_moment_of_a_change_is_kept() {
    for (kind, setup) in
        [("append", "true"), ("save", "true"), ("append", "ln .env ../second-name")]
    {
        at_every_step(kind, setup, "set TOKEN=plum-tree-1 --apply", |project, code, context| {
            let token = if code == 0 { "plum-tree-1" } else { "plum-tree-0" };
            assert_eq!(project.read(".env"), format!("TOKEN={token}\nBY_HAND=1\n"), "{context}");
        });
    }
}

#[test]
#[cfg(debug_assertions)]
fn a_line_that_is_written_as_a_file_is_removed_is_kept() {
    let setup = "rm .env && git env set A=1 --apply";
    at_every_step("append", setup, "undo", |project, _, context| {
        assert!(project.read(".env").ends_with("BY_HAND=1\n"), "{context}");
    });
}

#[test]
#[cfg(debug_assertions)]
fn a_kill_while_a_link_is_restored_leaves_all_or_nothing() {
    let setup = "mv .env real.env && echo real.env >> .gitignore && ln -s real.env .env && git env snapshot create && rm .env && echo A=2 > real.env";
    at_every_step("kill", setup, "snapshot restore", |project, _, context| {
        project.ok("git env status");
        let expected = if project.has(".env") { "TOKEN=plum-tree-0\n" } else { "A=2\n" };
        assert_eq!(project.read("real.env"), expected, "{context}");
    });
}

#[test]
#[cfg(debug_assertions)]
fn an_edit_that_a_killed_change_had_displaced_is_backed_up() {
    let killed_at = |step| {
        let project = Sandbox::new("A=0\n");
        project.sh(&format!("GIT_ENV_FAULT=kill:{step} git env set A=1 --apply")).exits(137);
        project
    };
    let project = (1..).map(killed_at).find(|project| project.read(".env") == "A=1\n").unwrap();
    project.ok("echo BY_HAND=1 >> .env.git-env.tmp/.git && git env status").says("has that edit");
    let paths = column(&project.json("backup list")["backups"], "path");
    assert!(paths.iter().any(|path| project.read(path.as_str().unwrap()) == "A=0\nBY_HAND=1\n"));
    assert!(
        !files_under(&project.dir)
            .iter()
            .any(|file| holds(&std::fs::read(file).unwrap(), "BY_HAND"))
    );
}
