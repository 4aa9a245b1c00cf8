//! Symlinks that come with a clone, and the user's own.

use serde_json::json;

use crate::client::Client;
use crate::sandbox::Sandbox;

/// A clone of a repository in which `script` made the files.
fn clone_of(script: &str) -> Sandbox {
    let author = Sandbox::bare();
    author.ok("git init -q -b main");
    author.write(".env.example", "GREETING=hello\n");
    author.ok(script);
    author.commit_all();
    author.ok("git clone -q . ../clone");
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
            clone.sh(writer).says("a symlink that git tracks");
            assert!(!clone.has("../outside") && !clone.has("missing"), "{link}: {writer}");
        }
    }
}

#[test]
fn a_tracked_link_is_neither_read_nor_written_until_it_is_allowed() {
    let clone = clone_of("ln -s ../outside .env");
    clone.write("../outside", "OUTSIDE=north-wind\n");
    for reader in
        ["list --reveal", "get OUTSIDE", "show .env", "run -- env", "export", "explain OUTSIDE"]
    {
        let run = clone.sh(&format!("git env {reader}")).exits(1).says("git env template allow");
        assert!(!run.all().contains("north-wind"), "{reader}");
    }
    let listed = Client::start(&clone, "").call("env_list", json!({})).exits(1);
    assert!(!listed.all().contains("north-wind"));
    clone.ok("git env snapshot create").says("left out of the snapshot");
    clone.sh("git env status").exits(2).says("a symlink that git tracks");
    assert_eq!(clone.json("backup list")["backups"], json!([]));
    WRITERS.iter().for_each(|writer| _ = clone.sh(writer));
    assert_eq!(clone.read("../outside"), "OUTSIDE=north-wind\n");

    clone.ok("git env template allow .env && git env set A=1 --apply");
    assert_eq!(clone.read("../outside"), "OUTSIDE=north-wind\nA=1\n");
    clone.sh("git env template allow --remove .env && git env undo").exits(1);
    assert_eq!(clone.read("../outside"), "OUTSIDE=north-wind\nA=1\n");
}

#[test]
fn a_link_that_comes_with_a_pull_stops_every_way_back() {
    let project = Sandbox::new("A=1\n");
    project.write("../outside", "A=2\n");
    project.ok("git env set A=2 --apply && git env snapshot create old && git env set B=1");
    project.ok("ln -sf ../outside .env && git add -f .env");
    for command in ["backup restore .env", "snapshot restore old", "undo", "apply"] {
        project.sh(&format!("git env {command}")).exits(1).says("a symlink that git tracks");
    }
    assert_eq!(project.read("../outside"), "A=2\n");
}

#[test]
fn a_tracked_link_to_a_folder_is_checked_too() {
    let clone = clone_of("ln -s ../outside api && ln -s ../outside/key key");
    clone.write("../outside/app.yaml", "name: north-wind\n");
    clone.write("../outside/key", "north-wind\n");
    clone.write(".env", "FROM_FILE=$file:key\n");
    for command in [
        "set -f api/.env A=1 --apply",
        "set -f api/app.yaml name=x --apply",
        "show api/app.yaml",
        "export -e other --no-secrets -o api/out.env",
        "get FROM_FILE --reveal",
    ] {
        let run =
            clone.sh(&format!("git env {command}")).exits(1).says("a symlink that git tracks");
        assert!(!run.all().contains("north-wind"), "{command}");
    }
    assert_eq!(clone.ok("ls -A ../outside").stdout, "app.yaml\nkey\n");
}

#[test]
fn the_settings_and_the_hooks_do_not_leave_through_a_tracked_link() {
    let clone = clone_of("ln -s ../outside .git-env.toml");
    clone.write("../outside", "north-wind = 1\n");
    assert!(
        !clone.sh("git env list").says("a symlink that git tracks").all().contains("north-wind")
    );

    for script in [
        "mkdir .husky && ln -s ../../outside/file .husky/pre-commit",
        "mkdir .husky && ln -s /dev/zero .husky/pre-commit",
        "ln -s ../outside .husky",
        "touch lefthook.yml && ln -s ../outside/file lefthook-local.yml",
    ] {
        let clone = clone_of(script);
        clone.write("../outside/file", "# mine\n");
        clone.ok("test ! -e .husky || git config core.hooksPath .husky");
        clone.sh("git env hook install").exits(1);
        assert_eq!(clone.ok("ls ../outside && cat ../outside/file").stdout, "file\n# mine\n");
    }
}

#[test]
fn a_link_that_a_submodule_tracks_counts() {
    let project = Sandbox::new("");
    project.write("../outside", "OUTSIDE=north-wind\n");
    project.ok("git init -q module && ln -s ../../outside module/.env && git -C module add .env");
    project.sh("git env show module/.env").exits(1).says("a symlink that git tracks");
}

#[test]
fn no_link_leads_into_a_git_directory() {
    for target in [".git/config", ".git/new", "../other/.git/config"] {
        let project = Sandbox::new("");
        project.ok(&format!("git init -q ../other && ln -sf {target} .env"));
        let configs = project.ok("cat .git/config ../other/.git/config").stdout;
        project.sh("git env template allow .env").exits(1);
        for command in ["set TOKEN=plum-tree-1 --apply", "list", "show .env --reveal"] {
            project.sh(&format!("git env {command}")).exits(1).says("leads into a git directory");
        }
        assert_eq!(project.ok("cat .git/config ../other/.git/config").stdout, configs);
        assert!(!project.has(".git/new"));
    }
    let project = Sandbox::with_init("--separate-git-dir ../elsewhere", "");
    project
        .sh("ln -sf ../elsewhere/config .env && git env set A=1 --apply")
        .exits(1)
        .says("git directory");
}

#[test]
fn the_users_own_link_and_a_tracked_link_that_stays_inside_work() {
    let project = Sandbox::new("");
    project.write("../shared.env", "A=1\n");
    project.write(".git-env.toml", "layers = [\".env\"]\n");
    project.ok("ln -sf ../shared.env .env && git env set A=2 --apply");
    assert_eq!(project.read("../shared.env"), "A=2\n");

    let clone = clone_of("mkdir api && echo A=1 > base.env && ln -s ../base.env api/.env");
    clone.at("api").ok("git env set A=2 --apply");
    assert_eq!(clone.read("base.env"), "A=2\n");
}

#[test]
fn work_trees_inside_a_bare_repository_can_share_a_file() {
    let project = Sandbox::new("");
    project.commit_all();
    project.ok("git clone -q --bare . ../all.git && cd ../all.git && git worktree add -q one && git worktree add -q two");
    project.write("../all.git/one/.env", "A=1\n");
    project.at("../all.git/two").ok("ln -s ../one/.env .env && git env set A=2 --apply");
    assert_eq!(project.read("../all.git/one/.env"), "A=2\n");
}

#[test]
fn a_tracked_link_does_not_become_the_users_own_by_a_move_or_by_leaving_the_index() {
    for (step, file) in [
        ("git rm -q --cached api/.env", "api/.env"),
        ("mv api backend", "backend/.env"),
        ("cp -P api/.env api/.env.local", "api/.env.local"),
    ] {
        let clone = clone_of("mkdir api && ln -s ../../outside api/.env");
        clone
            .sh(&format!("{step} && git env set -f {file} A=1 --apply"))
            .exits(1)
            .says("git tracks");
        assert!(!clone.has("../outside"), "{step}");
    }
}
