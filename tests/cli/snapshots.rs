//! Snapshots.

use serde_json::json;

use crate::sandbox::{Sandbox, column};

fn count(project: &Sandbox) -> usize {
    project.json("snapshot list")["snapshots"].as_array().unwrap().len()
}

#[test]
fn restore_brings_back_every_file_after_clean_and_gc() {
    let project = Sandbox::new("A=1\n");
    project.write("apps/never touched/.env", b"B=caf\xe9\r\n");
    project.write("node_modules/x/.env", "NOT=ours\n");
    project.write("config/app.yaml", "a: 1\n");
    project.write(".git-env.toml", "files = [\"config/app.yaml\"]\n");
    project.ok("printf 'node_modules/\\nconfig/\\n' >> .gitignore && chmod 640 .env");
    project.commit_all();
    project.ok("git env set A=2 --apply && git clean -fdx && git gc -q --prune=now");
    assert!(!project.has(".env"));
    project.ok("git env status").says(".env is gone");

    project.ok("git env snapshot restore");
    assert_eq!((project.read(".env").as_str(), project.mode(".env")), ("A=2\n", 0o640));
    assert_eq!(
        std::fs::read(project.dir.join("apps/never touched/.env")).unwrap(),
        b"B=caf\xe9\r\n"
    );
    assert_eq!(project.read("config/app.yaml"), "a: 1\n");
    assert!(!project.has("node_modules"));
    assert_eq!(project.ok("git status --porcelain && git fsck --strict --no-dangling").stdout, "");
}

#[test]
fn restore_without_a_name_picks_the_likely_snapshot_and_repeats_as_nothing() {
    let project = Sandbox::new("A=1\n");
    project.ok("git env set A=2 --apply && git env set A=3 --apply && git env snapshot restore");
    assert_eq!(project.read(".env"), "A=2\n");
    assert_eq!(project.json("snapshot restore")["status"], "unchanged");
    project.write(".env", "A=\"broken\n");
    project.ok("git env snapshot restore").says("not shown");
    assert_eq!(project.read(".env"), "A=2\n");
    assert_eq!(project.json("snapshot restore")["status"], "unchanged");
}

#[test]
fn a_snapshot_is_named_by_id_prefix_or_name_and_restored_whole_or_by_file() {
    let project = Sandbox::new("A=1\n");
    project.write("api/.env", "B=1\n");
    let id = project.ok("git env snapshot create good").stdout.trim().to_owned();
    let spoil = || project.ok("echo A=2 > .env && echo B=2 > api/.env && echo C=2 > .env.local");
    for name in [&id, &id[..id.len() - 1], "good"] {
        spoil();
        project
            .ok(&format!("git env snapshot restore {name} --dry-run"))
            .says("would make 3 changes");
    }
    project.at("api").ok("git env snapshot restore good -f .env");
    assert_eq!(
        (project.read(".env").as_str(), project.read("api/.env").as_str()),
        ("A=2\n", "B=1\n")
    );
    let outcome = project.json("snapshot restore good");
    assert_eq!(project.read(".env"), "A=1\n");
    assert!(!project.has(".env.local"));
    assert_eq!(column(&outcome["backups"], "file"), [".env", ".env.local"]);
    project.sh("git env snapshot restore env-snap").exits(2).says("is the start of");
}

#[test]
fn restore_leaves_alone_a_file_that_was_committed_anew() {
    let project = Sandbox::new("A=1\n");
    project.write(".env.development", "B=1\n");
    project.commit_all();
    project
        .ok("git env snapshot create old && echo B=2 > .env.development && echo C=1 > .env.test");
    project.commit_all();
    project
        .ok("echo A=2 > .env && git env snapshot restore old")
        .says(".env.development is left alone");
    assert_eq!(project.ok("cat .env .env.development .env.test").stdout, "A=1\nB=2\nC=1\n");
    project.ok("git env snapshot restore old -f .env.development");
    assert_eq!(project.read(".env.development"), "B=1\n");
}

#[test]
fn restore_puts_no_secret_into_a_file_that_has_become_tracked() {
    let project = Sandbox::new("TOKEN=plum-tree-1\n");
    project.ok("git env snapshot create old && echo TOKEN= > .env && git add -f .env");
    project.sh("git env snapshot restore old").exits(1).says("git tracks .env");
    assert_eq!(project.read(".env"), "TOKEN=\n");
}

#[test]
fn snapshots_can_be_shown_and_compared() {
    let project = Sandbox::new("A=1\nTOKEN=plum-tree-1\n");
    project.ok(
        "git env snapshot create one && git env set A=2 --apply && git env snapshot create two",
    );
    project.ok("echo B=1 > .env.local");
    insta::assert_snapshot!(project.transcript(&[
        "git env snapshot list",
        "git env snapshot show one",
        "git env diff one two",
        "git env diff two",
        "git env diff one -f .env.local | head -2",
    ]), @"
    $ git env snapshot list
    SNAPSHOT  TIME  two        .env
    SNAPSHOT  TIME  after set  .env
    SNAPSHOT  TIME  one        .env
    $ git env snapshot show one
    SNAPSHOT  TIME  one  .env
    Environment: development
      .env  A=1
      .env  TOKEN=***redacted***
    $ git env diff one two
    --- a/.env
    +++ b/.env
    @@ -1,2 +1,2 @@
    -A=1
    +A=2
     TOKEN=***redacted***
    $ git env diff two
    --- /dev/null
    +++ b/.env.local
    @@ -0,0 +1,1 @@
    +B=1
    $ git env diff one -f .env.local | head -2
    --- /dev/null
    +++ b/.env.local
    ");
}

#[test]
fn all_snapshots_share_one_parentless_commit_that_plain_git_can_read() {
    let project = Sandbox::new("B=1\nA=1\n");
    let id = project.json("set A=2 --apply")["snapshot"].as_str().unwrap().to_owned();
    project.ok("git env set A=3 --apply");
    assert_eq!(count(&project), 3);
    assert_eq!(project.ok("git log --all --oneline | wc -l").stdout.trim(), "1");
    assert_eq!(project.ok("git for-each-ref --format='%(refname)'").stdout, "refs/env/snapshots\n");
    assert_eq!(
        project.ok(&format!("git show refs/env/snapshots:{id}/keys.txt")).stdout,
        ".env\tA\n.env\tB\n"
    );

    let repository = git2::Repository::open(&project.dir).unwrap();
    let tree = repository.find_reference("refs/env/snapshots").unwrap().peel_to_tree().unwrap();
    assert!(tree.get_path(format!("{id}/files.tar.age").as_ref()).is_ok());
}

#[test]
fn expiry_keeps_the_newest_the_named_and_a_files_last_copy() {
    let project = Sandbox::new("A=0\n");
    project.write(".git-env.toml", "[snapshots]\nttl = \"0s\"\n");
    project.ok(
        "git env snapshot create keep && git env set -f .env.local GONE=1 --apply && rm .env.local",
    );
    project.ok("for n in $(seq 22); do git env set A=$n --apply || exit; done");
    let snapshots = project.json("snapshot list")["snapshots"].clone();
    assert_eq!(count(&project), 22);
    assert_eq!(snapshots[20]["files"], json!([".env", ".env.local"]));
    assert_eq!(snapshots[21]["name"], "keep");

    project.ok("rm .git-env.toml && git env snapshot prune --keep 1").says("deleted 0 snapshots");
    project.ok("git env snapshot prune --older-than 0s --keep 2 --dry-run").says("would delete 18");
    project.ok("git env snapshot prune --older-than 0s --keep 2 && git env snapshot delete keep");
    assert_eq!(count(&project), 3);
    assert_eq!(project.ok("git ls-tree -d refs/env/snapshots | wc -l").stdout.trim(), "3");
    project.ok("git env snapshot restore -f .env.local");
    assert_eq!(project.read(".env.local"), "GONE=1\n");
}

#[test]
fn restore_knows_that_two_names_can_be_one_file() {
    let project = Sandbox::new("A=1\n");
    project.write("api/.env", "B=1\n");
    project.ok(
        "git env snapshot create old && mv .env .env.dev && ln -s .env.dev .env && echo A=2 > .env",
    );
    project.ok("git env snapshot restore old");
    assert_eq!(project.read(".env.dev"), "A=1\n");
    project
        .sh("ln -sf ../.env api/.env && git env snapshot restore old")
        .exits(1)
        .says("are one file");
    assert_eq!(project.read(".env"), "A=1\n");
    project
        .ok("git env snapshot create linked && rm .env api/.env && git env snapshot restore linked")
        .says(".env comes back as a symlink to .env.dev");
    assert_eq!(project.ok("readlink .env api/.env").stdout, ".env.dev\n../.env\n");
}

#[test]
fn a_snapshot_that_git_keeps_as_a_pack_is_sound() {
    for options in ["", "--object-format=sha256"] {
        let env: String = (0..30_000).map(|n| format!("A_LONG_NAME_{n}=value\n")).collect();
        let project = Sandbox::with_init(options, &env);
        project.ok(
            "git env snapshot create large && echo A=1 > .env && git env snapshot create small",
        );
        project.ok("git count-objects -v").says("packs: 1");
        project.ok(
            "git fsck --strict && git gc -q --prune=now && git env snapshot restore large --yes",
        );
        assert_eq!(project.read(".env"), env);
    }
}
