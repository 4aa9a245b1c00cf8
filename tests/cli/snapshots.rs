//! Creating, listing, restoring and expiring snapshots.

use serde_json::json;

use crate::sandbox::{Sandbox, column};

fn count_snapshots(project: &Sandbox) -> usize {
    project.git_env_json(["snapshot", "list"])["snapshots"].as_array().unwrap().len()
}

#[test]
fn restore_brings_back_every_file_after_clean_and_gc() {
    let project = Sandbox::new("A=1\n");
    project.write("apps/never touched/.env", b"B=caf\xe9\r\n");
    project.write("node_modules/x/.env", "NOT=ours\n");
    project.write("config/app.yaml", "a: 1\n");
    project.write(".git-env.toml", "files = [\"config/app.yaml\"]\n");
    project.sh("printf 'node_modules/\\nconfig/\\n' >> .gitignore");
    project.run("chmod", ["640", ".env"]);
    project.commit_all();
    project.git_env(["set", "A=2", "--apply"]);
    project.git(["clean", "-fdx"]);
    project.git(["gc", "-q", "--prune=now"]);
    assert!(!project.has(".env"));
    project.git_env(["status"]).stderr_has(".env was deleted");

    project.git_env(["snapshot", "restore"]);
    assert_eq!((project.read(".env").as_str(), project.mode(".env")), ("A=2\n", 0o640));
    assert_eq!(
        std::fs::read(project.dir.join("apps/never touched/.env")).unwrap(),
        b"B=caf\xe9\r\n"
    );
    assert_eq!(project.read("config/app.yaml"), "a: 1\n");
    assert!(!project.has("node_modules"));
    assert_eq!(project.git(["status", "--porcelain"]).stdout, "");
    assert_eq!(project.git(["fsck", "--strict", "--no-dangling"]).stdout, "");
}

#[test]
fn restore_without_a_name_picks_the_likely_snapshot_and_is_idempotent() {
    let project = Sandbox::new("A=1\n");
    project.git_env(["set", "A=2", "--apply"]);
    project.git_env(["set", "A=3", "--apply"]);
    project.git_env(["snapshot", "restore"]);
    assert_eq!(project.read(".env"), "A=2\n");
    assert_eq!(project.git_env_json(["snapshot", "restore"])["status"], "unchanged");
    project.write(".env", "A=\"broken\n");
    project.git_env(["snapshot", "restore"]).stdout_has("not shown");
    assert_eq!(project.read(".env"), "A=2\n");
    assert_eq!(project.git_env_json(["snapshot", "restore"])["status"], "unchanged");
}

#[test]
fn a_snapshot_is_named_by_id_prefix_or_name_and_restored_whole_or_by_file() {
    let project = Sandbox::new("A=1\n");
    project.write("api/.env", "B=1\n");
    let id = project.git_env(["snapshot", "create", "good"]).stdout.trim().to_owned();
    let spoil = || project.sh("echo A=2 > .env && echo B=2 > api/.env && echo C=2 > .env.local");
    for name in [&id, &id[..id.len() - 1], "good"] {
        spoil();
        project
            .git_env(["snapshot", "restore", name, "--dry-run"])
            .stderr_has("would make 3 changes");
    }
    project.at("api").git_env(["snapshot", "restore", "good", "-f", ".env"]);
    assert_eq!(
        (project.read(".env").as_str(), project.read("api/.env").as_str()),
        ("A=2\n", "B=1\n")
    );
    let outcome = project.git_env_json(["snapshot", "restore", "good"]);
    assert_eq!(project.read(".env"), "A=1\n");
    assert!(!project.has(".env.local"));
    assert_eq!(column(&outcome["backups"], "file"), [".env", ".env.local"]);
    project
        .try_git_env(["snapshot", "restore", "env-snap"])
        .exits(2)
        .stderr_has("matches the ids of");
}

#[test]
fn restore_skips_a_file_that_has_a_newer_commit() {
    let project = Sandbox::new("A=1\n");
    project.write(".env.development", "B=1\n");
    project.commit_all();
    project.git_env(["snapshot", "create", "old"]);
    project.write(".env.development", "B=2\n");
    project.write(".env.test", "C=1\n");
    project.commit_all();
    project.write(".env", "A=2\n");
    project.git_env(["snapshot", "restore", "old"]).stderr_has(".env.development was not restored");
    assert_eq!(
        project.run("cat", [".env", ".env.development", ".env.test"]).stdout,
        "A=1\nB=2\nC=1\n"
    );
    project.git_env(["snapshot", "restore", "old", "-f", ".env.development"]);
    assert_eq!(project.read(".env.development"), "B=1\n");
}

#[test]
fn restore_puts_no_secret_into_a_file_that_has_become_tracked() {
    let project = Sandbox::new("TOKEN=plum-tree-1\n");
    project.git_env(["snapshot", "create", "old"]);
    project.write(".env", "TOKEN=\n");
    project.git(["add", "-f", ".env"]);
    project.try_git_env(["snapshot", "restore", "old"]).exits(1).stderr_has("git tracks .env");
    assert_eq!(project.read(".env"), "TOKEN=\n");
}

#[test]
fn snapshots_can_be_shown_and_compared() {
    let project = Sandbox::new("A=1\nTOKEN=plum-tree-1\n");
    project.git_env(["snapshot", "create", "one"]);
    project.git_env(["set", "A=2", "--apply"]);
    project.git_env(["snapshot", "create", "two"]);
    project.write(".env.local", "B=1\n");
    insta::assert_snapshot!(project.transcript(&[
        "git env snapshot list",
        "git env snapshot show one",
        "git env diff one two",
        "git env diff two",
        "git env diff one -f .env.local | head -2",
    ]), @"
    $ git env snapshot list
    [stdout]
    SNAPSHOT  TIME  after manual edit  .env, .env.local  B
    SNAPSHOT  TIME  two                .env
    SNAPSHOT  TIME  after set          .env              A
    SNAPSHOT  TIME  one                .env
    [exit 0]

    $ git env snapshot show one
    [stdout]
    SNAPSHOT  TIME  one  .env
    Environment: development
      .env  A=1
      .env  TOKEN=***redacted***
    [exit 0]

    $ git env diff one two
    [stdout]
    --- a/.env
    +++ b/.env
    @@ -1,2 +1,2 @@
    -A=1
    +A=2
     TOKEN=***redacted***
    [exit 0]

    $ git env diff two
    [stdout]
    --- /dev/null
    +++ b/.env.local
    @@ -0,0 +1,1 @@
    +B=1
    [exit 0]

    $ git env diff one -f .env.local | head -2
    [stdout]
    --- /dev/null
    +++ b/.env.local
    [exit 0]
    ");
}

#[test]
fn all_snapshots_share_one_parentless_commit_that_plain_git_can_read() {
    let project = Sandbox::new("B=1\nA=1\n");
    let id =
        project.git_env_json(["set", "A=2", "--apply"])["snapshot"].as_str().unwrap().to_owned();
    project.git_env(["set", "A=3", "--apply"]);
    assert_eq!(count_snapshots(&project), 3);
    assert_eq!(project.sh("git log --all --oneline | wc -l").stdout.trim(), "1");
    assert_eq!(project.git(["for-each-ref", "--format=%(refname)"]).stdout, "refs/env/snapshots\n");
    assert_eq!(
        project.git(["show", &format!("refs/env/snapshots:{id}/keys.txt")]).stdout,
        ".env\tA\n.env\tB\n"
    );

    let repository = git2::Repository::open(&project.dir).unwrap();
    let tree = repository.find_reference("refs/env/snapshots").unwrap().peel_to_tree().unwrap();
    assert!(tree.get_path(format!("{id}/files.tar.age").as_ref()).is_ok());
}

#[test]
fn expiry_keeps_the_newest_and_named_snapshots_and_the_last_copy_of_a_file() {
    let project = Sandbox::new("A=0\n");
    project.write(".git-env.toml", "[snapshots]\nttl = \"0s\"\n");
    project.git_env(["snapshot", "create", "keep"]);
    project.git_env(["set", "-f", ".env.local", "GONE=1", "--apply"]);
    project.remove(".env.local");
    project.sh("for n in $(seq 22); do git env set A=$n --apply || exit; done");
    let snapshots = project.git_env_json(["snapshot", "list"])["snapshots"].clone();
    assert_eq!(count_snapshots(&project), 22);
    assert_eq!(snapshots[20]["files"], json!([".env", ".env.local"]));
    assert_eq!(snapshots[21]["name"], "keep");

    project.remove(".git-env.toml");
    project.git_env(["snapshot", "prune", "--keep", "1"]).stderr_has("deleted 0 snapshots");
    project
        .git_env(["snapshot", "prune", "--older-than", "0s", "--keep", "2", "--dry-run"])
        .stderr_has("would delete 18");
    project.git_env(["snapshot", "prune", "--older-than", "0s", "--keep", "2"]);
    project.git_env(["snapshot", "delete", "keep"]);
    assert_eq!(count_snapshots(&project), 3);
    assert_eq!(project.sh("git ls-tree -d refs/env/snapshots | wc -l").stdout.trim(), "3");
    project.git_env(["snapshot", "restore", "-f", ".env.local"]);
    assert_eq!(project.read(".env.local"), "GONE=1\n");
}

#[test]
fn restore_knows_that_two_names_can_be_one_file() {
    let project = Sandbox::new("A=1\n");
    project.write("api/.env", "B=1\n");
    project.git_env(["snapshot", "create", "old"]);
    project.run("mv", [".env", ".env.dev"]);
    project.run("ln", ["-s", ".env.dev", ".env"]);
    project.write(".env", "A=2\n");
    project.git_env(["snapshot", "restore", "old"]);
    assert_eq!(project.read(".env.dev"), "A=1\n");
    project.run("ln", ["-sf", "../.env", "api/.env"]);
    project.try_git_env(["snapshot", "restore", "old"]).exits(1).stderr_has("are one file");
    assert_eq!(project.read(".env"), "A=1\n");
    project.git_env(["snapshot", "create", "linked"]);
    project.run("rm", [".env", "api/.env"]);
    project
        .git_env(["snapshot", "restore", "linked"])
        .stderr_has(".env is restored as a symlink to .env.dev");
    assert_eq!(project.run("readlink", [".env", "api/.env"]).stdout, ".env.dev\n../.env\n");
}

#[test]
fn a_large_snapshot_is_stored_as_valid_git_objects() {
    for options in [&[][..], &["--object-format=sha256"]] {
        let env: String = (0..30_000).map(|n| format!("A_LONG_NAME_{n}=value\n")).collect();
        let project = Sandbox::with_init_options(options, &env);
        project.git_env(["snapshot", "create", "large"]);
        project.write(".env", "A=1\n");
        project.git_env(["snapshot", "create", "small"]);
        project.git(["count-objects", "-v"]).stdout_has("packs: 1");
        project.git(["fsck", "--strict"]);
        project.git(["gc", "-q", "--prune=now"]);
        project.git_env(["snapshot", "restore", "large", "--yes"]);
        assert_eq!(project.read(".env"), env);
    }
}

#[test]
fn restore_without_a_name_does_not_delete_the_file_that_the_last_change_created() {
    let project = Sandbox::new("");
    project.run("rm", [".env"]);
    project.write(".env.example", "A=1\n");
    project.git_env(["init"]);
    project.git_env(["restore"]).stderr_has("git env undo");
    assert_eq!(project.read(".env"), "A=1\n");

    project.git_env(["set", "-f", ".env.local", "B=2", "--apply"]);
    project.git_env(["restore"]).stderr_has("the last change created .env.local");
    assert_eq!(project.read(".env.local"), "B=2\n");
    project.git_env(["undo"]);
    assert!(!project.has(".env.local"));
}
