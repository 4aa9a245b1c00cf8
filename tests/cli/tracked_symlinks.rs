//! A symlink that git tracks must not lead outside the work tree. The user's own symlinks may.

use serde_json::json;

use crate::sandbox::{McpClient, Sandbox};

/// A clone of a repository whose files were created by `script`.
fn clone_of(script: &str) -> Sandbox {
    let author = Sandbox::empty();
    author.git(["init", "-q", "-b", "main"]);
    author.write(".env.example", "GREETING=hello\n");
    author.sh(script);
    author.commit_all();
    author.git(["clone", "-q", ".", "../clone"]);
    author.at("../clone")
}

const WRITERS: [&str; 7] = [
    "git env init --yes",
    "git env template fill --apply",
    "git env set A=1 --apply",
    "git env set -f .env A=1 --apply --allow tracked",
    "echo A=1 | git env write .env --apply",
    "git env unset OUTSIDE --everywhere --apply",
    "git env export -e other --no-secrets --yes -o .env",
];

#[test]
fn a_tracked_link_creates_nothing_outside() {
    for link in [
        "ln -s ../outside .env",
        "ln -s missing/../../outside .env",
        "ln -s ../outside a && ln -s a .env",
    ] {
        let clone = clone_of(link);
        for writer in WRITERS {
            let run = clone.try_sh(writer);
            let message = "a symlink that git tracks";
            if writer.starts_with("git env init") {
                run.stdout_has(message);
            } else {
                run.stderr_has(message);
            }
            assert!(!clone.has("../outside") && !clone.has("missing"), "{link}: {writer}");
        }
    }
}

#[test]
fn a_tracked_link_is_neither_read_nor_written_until_it_is_allowed() {
    let clone = clone_of("ln -s ../outside .env");
    clone.write("../outside", "OUTSIDE=north-wind\n");
    for reader in [
        &["list", "--reveal"][..],
        &["get", "OUTSIDE"],
        &["show", ".env"],
        &["run", "--", "env"],
        &["export"],
        &["explain", "OUTSIDE"],
    ] {
        let run = clone.try_git_env(reader).exits(1).stderr_has("git env template allow");
        assert!(!run.both_streams().contains("north-wind"), "{reader:?}");
    }
    let listed = McpClient::start(&clone, "").call("env_list", json!({})).exits(1);
    assert!(!listed.both_streams().contains("north-wind"));
    clone.git_env(["snapshot", "create"]).stderr_has("left out of the snapshot");
    clone.try_git_env(["status"]).exits(2).stderr_has("a symlink that git tracks");
    assert_eq!(clone.git_env_json(["backup", "list"])["backups"], json!([]));
    WRITERS.iter().for_each(|writer| _ = clone.try_sh(writer));
    assert_eq!(clone.read("../outside"), "OUTSIDE=north-wind\n");

    clone.git_env(["template", "allow", ".env"]);
    clone.git_env(["set", "A=1", "--apply"]);
    assert_eq!(clone.read("../outside"), "OUTSIDE=north-wind\nA=1\n");
    clone.git_env(["template", "allow", "--remove", ".env"]);
    clone.try_git_env(["undo"]).exits(1);
    assert_eq!(clone.read("../outside"), "OUTSIDE=north-wind\nA=1\n");
}

#[test]
fn a_pulled_link_blocks_undo_and_every_restore() {
    let project = Sandbox::new("A=1\n");
    project.write("../outside", "A=2\n");
    project.git_env(["set", "A=2", "--apply"]);
    project.git_env(["snapshot", "create", "old"]);
    project.git_env(["set", "B=1"]);
    project.run("ln", ["-sf", "../outside", ".env"]);
    project.git(["add", "-f", ".env"]);
    for command in
        [&["backup", "restore", ".env"][..], &["snapshot", "restore", "old"], &["undo"], &["apply"]]
    {
        project.try_git_env(command).exits(1).stderr_has("a symlink that git tracks");
    }
    assert_eq!(project.read("../outside"), "A=2\n");
}

#[test]
fn a_tracked_link_to_a_directory_is_checked_too() {
    let clone = clone_of("ln -s ../outside api && ln -s ../outside/key key");
    clone.write("../outside/app.yaml", "name: north-wind\n");
    clone.write("../outside/key", "north-wind\n");
    clone.write(".env", "FROM_FILE=$file:key\n");
    for command in [
        &["set", "-f", "api/.env", "A=1", "--apply"][..],
        &["set", "-f", "api/app.yaml", "name=x", "--apply"],
        &["show", "api/app.yaml"],
        &["export", "-e", "other", "--no-secrets", "-o", "api/out.env"],
        &["get", "FROM_FILE", "--reveal"],
    ] {
        let run = clone.try_git_env(command).exits(1).stderr_has("a symlink that git tracks");
        assert!(!run.both_streams().contains("north-wind"), "{command:?}");
    }
    assert_eq!(clone.run("ls", ["-A", "../outside"]).stdout, "app.yaml\nkey\n");
}

#[test]
fn settings_and_hooks_are_not_written_outside_through_a_tracked_link() {
    let clone = clone_of("ln -s ../outside .git-env.toml");
    clone.write("../outside", "north-wind = 1\n");
    assert!(
        !clone
            .try_git_env(["list"])
            .stderr_has("a symlink that git tracks")
            .both_streams()
            .contains("north-wind")
    );

    for script in [
        "mkdir .husky && ln -s ../../outside/file .husky/pre-commit",
        "mkdir .husky && ln -s /dev/zero .husky/pre-commit",
        "ln -s ../outside .husky",
        "touch lefthook.yml && ln -s ../outside/file lefthook-local.yml",
    ] {
        let clone = clone_of(script);
        clone.write("../outside/file", "# mine\n");
        clone.sh("test ! -e .husky || git config core.hooksPath .husky");
        clone.try_git_env(["hook", "install"]).exits(1);
        assert_eq!(clone.sh("ls ../outside && cat ../outside/file").stdout, "file\n# mine\n");
    }
}

#[test]
fn a_link_that_a_submodule_tracks_counts_as_tracked() {
    let project = Sandbox::new("");
    project.write("../outside", "OUTSIDE=north-wind\n");
    project.git(["init", "-q", "module"]);
    project.run("ln", ["-s", "../../outside", "module/.env"]);
    project.git(["-C", "module", "add", ".env"]);
    project.try_git_env(["show", "module/.env"]).exits(1).stderr_has("a symlink that git tracks");
}

#[test]
fn no_link_leads_into_a_git_directory() {
    for target in [".git/config", ".git/new", "../other/.git/config"] {
        let project = Sandbox::new("");
        project.git(["init", "-q", "../other"]);
        project.run("ln", ["-sf", target, ".env"]);
        let configs = project.run("cat", [".git/config", "../other/.git/config"]).stdout;
        project.try_git_env(["template", "allow", ".env"]).exits(1);
        for command in
            [&["set", "TOKEN=plum-tree-1", "--apply"][..], &["list"], &["show", ".env", "--reveal"]]
        {
            project.try_git_env(command).exits(1).stderr_has("points into a git directory");
        }
        assert_eq!(project.run("cat", [".git/config", "../other/.git/config"]).stdout, configs);
        assert!(!project.has(".git/new"));
    }
    let project = Sandbox::with_init_options(&["--separate-git-dir", "../elsewhere"], "");
    project.run("ln", ["-sf", "../elsewhere/config", ".env"]);
    project.try_git_env(["set", "A=1", "--apply"]).exits(1).stderr_has("git directory");
}

#[test]
fn the_users_own_link_and_a_tracked_link_that_stays_inside_work() {
    let project = Sandbox::new("");
    project.write("../outside.env", "A=1\n");
    project.write(".git-env.toml", "layers = [\".env\"]\n");
    project.run("ln", ["-sf", "../outside.env", ".env"]);
    project.git_env(["set", "A=2", "--apply"]);
    assert_eq!(project.read("../outside.env"), "A=2\n");

    let clone = clone_of("mkdir api && echo A=1 > base.env && ln -s ../base.env api/.env");
    clone.at("api").git_env(["set", "A=2", "--apply"]);
    assert_eq!(clone.read("base.env"), "A=2\n");
}

#[test]
fn work_trees_inside_a_bare_repository_can_share_a_file() {
    let project = Sandbox::new("");
    project.commit_all();
    project.sh("git clone -q --bare . ../all.git && cd ../all.git && git worktree add -q one && git worktree add -q two");
    project.write("../all.git/one/.env", "A=1\n");
    let two = project.at("../all.git/two");
    two.run("ln", ["-s", "../one/.env", ".env"]);
    two.git_env(["set", "A=2", "--apply"]);
    assert_eq!(project.read("../all.git/one/.env"), "A=2\n");
}

#[test]
fn a_tracked_link_stays_untrusted_after_a_move_or_removal_from_the_index() {
    for (step, file) in [
        ("git rm -q --cached api/.env", "api/.env"),
        ("mv api backend", "backend/.env"),
        ("cp -P api/.env api/.env.local", "api/.env.local"),
    ] {
        let clone = clone_of("mkdir api && ln -s ../../outside api/.env");
        clone
            .try_sh(&format!("{step} && git env set -f {file} A=1 --apply"))
            .exits(1)
            .stderr_has("git tracks");
        assert!(!clone.has("../outside"), "{step}");
    }
}
