//! `git env diff` with git revisions.

use serde_json::{Value, json};

use crate::sandbox::{McpClient, Sandbox, column};

const FILE: &str = ".env.encrypted";

fn set_name(person: &Sandbox, name: &str) {
    person.git(["config", "--global", "user.name", name]);
    person.git(["config", "--global", "user.email", &format!("{name}@example.com")]);
}

#[track_caller]
pub fn commit(person: &Sandbox) -> String {
    person.sh("git add -A && git commit -qm work && git rev-parse HEAD").stdout.trim().to_owned()
}

/// Ada's repository, with two encrypted values and a tracked plain file in its first commit.
pub fn ada() -> Sandbox {
    let ada = Sandbox::new("A_KEY=plum-tree-1\nB_KEY=plum-tree-2\nPORT=1\n");
    set_name(&ada, "ada");
    ada.git_env(["encrypt", "--apply"]);
    ada.write(".env.development", "COLOR=red\nSIZE=1\nSHAPE=round\n");
    commit(&ada);
    ada
}

/// A clone of Ada's repository, for a person who has no access yet.
pub fn clone_of(ada: &Sandbox, name: &str, options: &str) -> Sandbox {
    let person = Sandbox::empty();
    set_name(&person, name);
    let root = ada.git(["rev-parse", "--show-toplevel"]).stdout;
    person.sh(&format!("git clone -q {options} 'file://{}' .", root.trim()));
    person
}

pub fn add_reader(member: &Sandbox, person: &Sandbox, name: &str) {
    member.git_env(["key", "add", name, person.git_env(["key", "show"]).stdout.trim()]);
}

/// The `fields` of each item of `list`, as one line.
pub fn rows(list: &Value, fields: &[&str]) -> Vec<String> {
    let text = |value: &Value| value.as_str().map_or(value.to_string(), String::from);
    let row = |item: &Value| Vec::from_iter(fields.iter().map(|name| text(&item[name]))).join(" ");
    list.as_array().unwrap().iter().map(row).collect()
}

fn diff(person: &Sandbox, arguments: &[&str]) -> Value {
    person.git_env([&["diff", "--json"], arguments].concat()).json()
}

#[track_caller]
fn changes(person: &Sandbox, arguments: &[&str]) -> Vec<String> {
    rows(&diff(person, arguments)["changes"], &["action", "variable"])
}

#[test]
fn revisions_ranges_snapshots_and_times_can_be_mixed() {
    let ada = ada();
    ada.git_env(["snapshot", "create", "start"]);
    ada.git(["checkout", "-qb", "feature"]);
    ada.git_env(["set", "A_KEY=plum-tree-3", "--apply"]);
    ada.write(".env.example", "NEW=\n");
    commit(&ada);
    ada.git(["checkout", "-q", "main"]);
    ada.git_env(["set", "COLOR=blue", "--apply"]);
    commit(&ada);

    assert_eq!(changes(&ada, &["HEAD"]), [""; 0]);
    let both = ["changed COLOR", "changed A_KEY", "added NEW"];
    for arguments in [&["main", "feature"][..], &["main..feature"], &["..feature"]] {
        assert_eq!(changes(&ada, arguments), both, "{arguments:?}");
    }
    assert_eq!(changes(&ada, &["main...feature"]), both[1..]);
    assert_eq!(changes(&ada, &["feature..."]), ["changed COLOR"]);
    assert_eq!(changes(&ada, &["main..feature", "-f", FILE]), ["changed A_KEY"]);
    assert_eq!(changes(&ada, &["start", "feature"]), ["changed A_KEY"]);
    assert_eq!(changes(&ada, &["HEAD~1..now"]), ["changed COLOR"]);
    ada.git(["update-ref", "refs/heads/-x", "HEAD~1"]);
    assert_eq!(changes(&ada, &["--", "-x"]), ["changed COLOR"]);
    ada.try_git_env(["diff", "--", "--output=written"]).exits(2).stderr_has("no revision");
    assert!(!ada.has("written"));

    ada.git_env(["snapshot", "create", "feature"]);
    assert_eq!(ada.git_env(["diff", "feature"]).stderr_has("feature~0").stdout, "");
    assert_eq!(changes(&ada, &["feature~0"]), ["changed COLOR", "changed A_KEY", "removed NEW"]);

    assert!(!ada.git_env(["diff", "main...feature"]).stdout.contains("plum"));
    ada.git_env(["diff", "main...feature", "--reveal"])
        .stdout_has("-A_KEY=plum-tree-1\n+A_KEY=plum-tree-3\n");
    let reveal = &ada.git_env_json(["log"])["entries"][0];
    assert_eq!(rows(&reveal["changes"], &["action", "variable"])[0], "revealed A_KEY");

    let mut agent = McpClient::start(&ada, "--read-only");
    let result = agent.ok("hub_env_diff", json!({"revisions": "main...feature"}));
    assert_eq!(column(&result["revisions"]["changes"], "variable"), ["A_KEY", "NEW"]);
    assert!(!result.to_string().contains("plum"));
}

#[test]
fn readers_and_rotations_are_shown_with_and_without_access() {
    let ada = ada();
    let bob = clone_of(&ada, "bob", "");
    add_reader(&ada, &bob, "bob");
    ada.git_env(["set", "A_KEY=plum-tree-3", "--apply"]);
    commit(&ada);
    let fingerprint = ada.git_env_json(["key", "list"])["readers"][1]["fingerprint"].take();
    let added = format!("+bob  {}\n", fingerprint.as_str().unwrap());
    ada.git_env(["diff", "HEAD~1"]).stdout_has(&added);
    // The commit before Bob's access has the same data key.
    bob.git(["fetch", "-q"]);
    bob.git_env(["diff", "..origin/main", "--reveal"]).stdout_has("-A_KEY=plum-tree-1");
    let eve = clone_of(&ada, "eve", "");
    assert_eq!(changes(&eve, &["HEAD~1"]), ["changed A_KEY"]);

    ada.git_env(["key", "remove", "bob"]);
    ada.git_env(["set", "-f", FILE, "C_KEY=plum-tree-4", "--apply"]);
    commit(&ada);
    let result = diff(&ada, &["HEAD~1"]);
    assert_eq!(rows(&result["changes"], &["action", "variable"]), ["added C_KEY"]);
    assert_eq!(rows(&result["readers"], &["action", "name"]), ["removed bob"]);
    assert_eq!(column(&result["encryption_keys"], "succession"), ["rotated"]);
    let backwards = diff(&ada, &["HEAD", "HEAD~1"]);
    assert_eq!(column(&backwards["encryption_keys"], "succession"), ["retired"]);
    for person in [&bob, &eve] {
        person.git(["fetch", "-q"]);
        let result = diff(person, &["origin/main~1", "origin/main"]);
        assert_eq!(rows(&result["changes"], &["action", "variable"]), ["added C_KEY"]);
        assert_eq!(result["not_compared"][0]["variables"], json!(["A_KEY", "B_KEY"]));
        assert!(result["diff"].as_str().unwrap().contains("cannot tell"));
    }
}

#[test]
fn forged_readers_and_a_replaced_key_are_shown_and_not_trusted() {
    let ada = ada();
    let eve = clone_of(&ada, "eve", "");
    let file = eve.read(FILE);
    let line = file.lines().find(|line| line.starts_with("#:access")).unwrap();
    eve.append(FILE, line.replace(" ada ", " eve ") + "\n");
    commit(&eve);
    eve.remove(FILE);
    eve.git(["config", "user.name", "ada"]);
    eve.git_env(["set", "-f", FILE, "A_KEY=plum-tree-1", "--apply"]);
    commit(&eve);
    add_reader(&eve, &ada, "victim");
    commit(&eve);
    ada.git(["fetch", "-q", eve.git(["rev-parse", "--show-toplevel"]).stdout.trim(), "main:eve"]);

    let readers = |range| rows(&diff(&ada, &[range])["readers"], &["action", "name", "is_genuine"]);
    assert_eq!(readers("..eve~2"), ["added eve false"]);
    assert_eq!(readers("..eve"), ["key_replaced ada true", "added victim true"]);
    ada.git_env(["diff", "..eve"]).stdout_has("no proof that its creator had the earlier key");
    ada.git(["merge", "-q", "eve"]);
    ada.try_git_env(["get", "A_KEY", "--reveal"]).exits(2).stderr_has("there is no proof");
}

#[test]
fn a_revision_cannot_unmask_a_value_or_run_a_program() {
    let ada = ada();
    let bob = clone_of(&ada, "bob", "");
    let settings =
        "files = [\"app.yaml\"]\n[vars]\nDB_PASSWORD.secret = false\nHIDDEN.secret = true\n";
    ada.write(".git-env.toml", settings);
    ada.write(".env.development", "DB_PASSWORD=plum-tree-5\nHIDDEN=plum-tree-6\n");
    ada.write("app.yaml", "note: plum-tree-5\nport: 80\n");
    ada.write(".gitattributes", "* diff=mark filter=mark\n");
    commit(&ada);
    bob.git(["fetch", "-q"]);
    bob.write(".git/info/attributes", "* diff=mark filter=mark\n");
    for setting in ["diff.mark.textconv", "filter.mark.clean", "filter.mark.smudge"] {
        bob.git(["config", setting, "touch ran; cat"]);
    }
    let shown = bob.git_env(["diff", "origin/main"]).stdout_has("-port: 80").stdout;
    assert!(shown.contains("-DB_PASSWORD=") && !shown.contains("plum"), "{shown}");
    assert!(!bob.has("ran"));
}

#[test]
fn renames_symlinks_and_line_endings_are_not_changes_of_values() {
    let ada = ada();
    ada.sh("mkdir api && git mv .env.encrypted .env.development api && ln -s .env .env.test");
    ada.write("api/.env.development", "COLOR=blue\nSIZE=1\nSHAPE=round\n");
    commit(&ada);
    let result = diff(&ada, &["HEAD~1"]);
    assert_eq!(column(&result["renames"], "to"), ["api/.env.development", "api/.env.encrypted"]);
    let expected = ["added .env.test null", "changed api/.env.development COLOR"];
    assert_eq!(rows(&result["changes"], &["action", "file", "variable"])[..2], expected);
    assert!(!result.to_string().contains("PORT") && !result.to_string().contains("A_KEY"));

    ada.write("api/.env.development", "COLOR=blue\r\nSIZE=1\r\nSHAPE=round\r\n");
    assert_eq!(ada.git_env(["diff", "HEAD"]).stdout, "");
    ada.remove("api/.env.encrypted");
    ada.sh("ln -s api/.env.development .env.staging");
    let expected = ["added COLOR", "added SIZE", "added SHAPE", "removed A_KEY", "removed B_KEY"];
    assert_eq!(changes(&ada, &["HEAD"]), expected);
}

#[test]
fn what_a_clone_lacks_is_named_and_not_fetched() {
    let ada = ada();
    ada.git(["config", "uploadpack.allowFilter", "true"]);
    ada.git_env(["set", "COLOR=blue", "--apply"]);
    commit(&ada);

    let shallow = clone_of(&ada, "bob", "--depth 1");
    shallow.try_git_env(["diff", "HEAD~1"]).exits(2).stderr_has("git fetch --unshallow");
    let blame = shallow.git_env(["blame", "SIZE"]).stderr_has("only a part of git's history");
    blame.stdout_has("older than the history");

    let partial = clone_of(&ada, "bob", "--filter=blob:none");
    assert_eq!(column(&diff(&partial, &["HEAD~1"])["not_compared"], "file"), [".env.development"]);
    partial.git_env(["log", "COLOR"]).stderr_has("has not fetched");
    partial.git(["rev-list", "--objects", "--missing=print", "HEAD"]).stdout_has("?");
}

#[test]
#[ignore = "needs git-lfs and git-crypt"]
fn lfs_files_are_read_from_the_local_store_and_git_crypt_files_are_named() {
    let ada = ada();
    ada.sh("git lfs install --local && git lfs track .env.test && git-crypt init");
    ada.append(".gitattributes", ".env.staging filter=git-crypt diff=git-crypt\n");
    for value in ["1", "2"] {
        ada.write(".env.test", format!("LARGE={value}\n"));
        ada.write(".env.staging", format!("CRYPT={value}\n"));
        commit(&ada);
    }
    assert_eq!(changes(&ada, &["HEAD~1", "HEAD"]), ["changed null", "changed LARGE"]);
    assert_eq!(changes(&ada, &["HEAD"]), [""; 0]);
    ada.git_env(["diff", "HEAD"])
        .stdout_has("not compared: .env.staging is encrypted by git-crypt");
    ada.sh("rm -r .git/lfs/objects");
    ada.git_env(["diff", "HEAD~1", "HEAD"]).stdout_has("Git LFS has not downloaded");
}

#[test]
fn requests_for_access_are_shown_with_their_fingerprints() {
    let ada = ada();
    let dan = clone_of(&ada, "dan", "");
    let request = dan.git_env_json(["key", "request"]);
    let fingerprint = request["fingerprint"].as_str().unwrap();
    dan.write(".git-env-requests/eve.pub", "plum-tree-9\n");
    commit(&dan);

    let shown =
        dan.git_env(["diff", "origin/main...HEAD"]).stdout_has(&format!("+dan  {fingerprint}"));
    assert!(!shown.stdout_has("+eve  (not a valid request)").stdout.contains("plum"));
    let removed = &diff(&dan, &["HEAD", "HEAD~"])["requests"];
    let expected = [format!("removed dan {fingerprint}"), "removed eve null".into()];
    assert_eq!(rows(removed, &["action", "name", "previous_fingerprint"]), expected);
}

#[test]
fn a_branch_that_is_behind_and_a_missing_file_are_explained() {
    let ada = ada();
    ada.sh("git branch old && git env key rotate");
    commit(&ada);
    ada.git_env(["diff", "main..old"]).stdout_has("an earlier key").stderr_has("A...B");
    ada.try_git_env(["diff", "HEAD", "-f", "nope.env"]).exits(2).stderr_has("neither end");
}
