//! What git env says after a pull: the shared keys that changed, and the values that were deleted
//! or put back.

mod arrivals;
mod readers;
mod repairs;

use serde_json::{Value, json};

use crate::sandbox::{Run, Sandbox, Terminal, column, free_port, server_variable};
use crate::team::{FILE, set_git_identity};

fn push(person: &Sandbox) -> String {
    person.sh("git add -A && git commit -qm work && git push -qu origin main");
    head(person)
}

fn head(person: &Sandbox) -> String {
    person.git(["rev-parse", "HEAD"]).stdout[..7].to_owned()
}

fn pull(person: &Sandbox) -> Run {
    let output = person.git(["pull", "-q", "--no-rebase", "--no-edit"]);
    assert!(!output.both_streams().contains("plum"), "{output}");
    output
}

fn set(person: &Sandbox, assignment: &str) {
    person.git_env(["set", "-f", FILE, assignment, "--apply"]);
}

/// Ada has pushed three encrypted values, and a plain value in `.env`.
fn ada() -> Sandbox {
    let ada = Sandbox::new("A_KEY=plum-tree-1\nB_KEY=plum-tree-2\nD_KEY=plum-tree-4\nMODE=fast\n");
    set_git_identity(&ada, "ada");
    ada.write(".gitignore", ".env*.local\n");
    ada.sh("git init -q --bare -b main ~/remote && git remote add origin ~/remote");
    ada.git_env(["encrypt", "A_KEY", "B_KEY", "D_KEY", "--apply"]);
    push(&ada);
    ada
}

/// A clone without access and without hooks.
fn clone(ada: &Sandbox, name: &str) -> Sandbox {
    let person = Sandbox::empty();
    set_git_identity(&person, name);
    person.git(["clone", "-q", ada.home.join("remote").to_str().unwrap(), "."]);
    person
}

fn reader(ada: &Sandbox, name: &str) -> Sandbox {
    let person = clone(ada, name);
    ada.git_env(["key", "add", name, person.git_env(["key", "show"]).stdout.trim()]);
    push(ada);
    pull(&person);
    person.git_env(["status"]);
    person
}

fn reader_with_hooks(ada: &Sandbox, name: &str) -> Sandbox {
    let person = reader(ada, name);
    person.git_env(["hook", "install"]);
    person
}

/// Commits the file as `commit` has it.
fn put_back(person: &Sandbox, commit: &str) -> String {
    pull(person);
    person.git(["checkout", commit, "--", FILE]);
    push(person)
}

fn reversals(person: &Sandbox) -> Vec<String> {
    let status = person.try_git_env(["status", "--json"]).json();
    let found = status["pulled"]["reversals"].as_array().cloned().unwrap_or_default();
    let describe = |it: &Value| format!("{} {} {}", it["kind"], it["name"], it["commit"]["author"]);
    found.iter().map(|it| describe(it).replace('"', "")).collect()
}

/// Runs each command that follows a warning.
fn run_remedies(person: &Sandbox, output: &str) {
    let commands = output.split("if it was not intended, run `").skip(1);
    commands.for_each(|rest| _ = person.sh(rest.split('`').next().unwrap()));
}

#[test]
fn a_pull_names_the_changed_keys_and_the_stale_service_once() {
    let ada = ada();
    let bob = reader_with_hooks(&ada, "bob");
    let port = free_port();
    bob.write(".env.local", format!("PORT={port}\nMODE=mine\n"));
    bob.write(".git/info/exclude", "server.py\n.git-env.toml\n");
    bob.write("server.py", include_str!("../data/server.py"));
    bob.declare_web(r#"ready = { type = "http", url = "http://127.0.0.1:${PORT}/health" }"#);
    bob.git_env(["service", "start"]);

    ada.write("code.txt", "");
    ada.append(".env", "# only a comment\n");
    push(&ada);
    assert_eq!(pull(&bob).stderr, "");

    set(&ada, "A_KEY=plum-tree-5");
    set(&ada, "C_KEY=plum-tree-3");
    ada.write(".env", "MODE=slow\nLEVEL=2\n");
    push(&ada);
    assert_eq!(
        pull(&bob).stderr,
        "note: incoming commits changed .env: added LEVEL; changed MODE\n\
         note: incoming commits changed .env.encrypted: added C_KEY; changed A_KEY\n\
         note: your local values hide the changes in .env for MODE (.env.local)\n\
         hint: web still uses old values; restart it with `git env service restart web`\n"
    );
    assert_eq!(server_variable(port, "A_KEY").unwrap(), "plum-tree-1");
    assert!(!bob.git_env(["list"]).stderr.contains("incoming"));
    bob.git_env(["status"])
        .stdout_has("\n  .env.encrypted: added C_KEY; changed A_KEY; readers added: bob\n");
    let pulled = &bob.git_env_json(["status"])["pulled"];
    assert_eq!(pulled["files"].as_array().unwrap().last().unwrap()["changed"], json!(["A_KEY"]));
    assert_eq!(pulled["stale_services"], json!(["web"]));
    assert_eq!(column(&pulled["hiding"], "variable"), ["MODE"]);

    bob.git_env(["service", "restart", "web"]);
    ada.git_env(["key", "rotate"]);
    push(&ada);
    assert_eq!(
        pull(&bob).stderr,
        "note: incoming commits changed .env.encrypted: another encryption key\n"
    );

    // After a week, `status` has nothing to say.
    bob.sh(r#"sed -i.old 's/"noticed":"2[0-9]*/"noticed":"2001/g' .git/env/pulls.json"#);
    assert_eq!(bob.git_env_json(["status"])["pulled"], Value::Null);
}

#[test]
fn a_merge_or_a_rebase_reports_only_the_teammates_changes() {
    let ada = ada();
    let bob = reader_with_hooks(&ada, "bob");
    let commands = [
        "git pull -q --no-rebase --no-edit",
        "git pull -q --rebase",
        "git fetch -q && git rebase -q --apply origin/main",
    ];
    for (round, command) in commands.iter().enumerate() {
        pull(&ada);
        set(&ada, &format!("A_KEY=plum-tree-1{round}"));
        push(&ada);
        // Bob's own return to an earlier value is no warning.
        set(&bob, "D_KEY=plum-tree-40");
        bob.git(["commit", "-qam", "try"]);
        bob.git_env(["undo"]);
        bob.git(["commit", "-qam", "undo"]);
        set(&bob, &format!("B_KEY=plum-tree-2{round}"));
        bob.git(["commit", "-qam", "mine"]);
        let expected = "note: incoming commits changed .env.encrypted: changed A_KEY\n";
        assert_eq!(bob.sh(command).stderr, expected, "{command}");
        assert!(!bob.git_env(["list"]).stderr.contains("incoming"), "{command}");
        bob.git(["push", "-q"]);
    }
    for command in ["checkout -q HEAD~4", "checkout -q main", "rebase -q --onto HEAD~2 HEAD~"] {
        assert_eq!(bob.sh(&format!("git {command}")).stderr, "", "{command}");
        assert!(reversals(&bob).is_empty(), "{command}");
    }

    // The server squashes Bob's removal of a key into a new commit.
    bob.sh("git reset -q --hard origin/main && git checkout -qb topic");
    bob.sh("git env unset D_KEY --apply && git commit -qam drop && git push -q origin topic");
    pull(&ada);
    ada.sh("git merge -q --squash origin/topic && git commit -qm squash --author 'bob <b@example.com>'");
    ada.git(["push", "-q"]);
    bob.git(["checkout", "-q", "main"]);
    assert_eq!(pull(&bob).stderr, "note: incoming commits changed .env.encrypted: removed D_KEY\n");
}

#[test]
fn without_hooks_the_next_command_that_a_person_reads_says_it_once() {
    let ada = ada();
    let bob = reader(&ada, "bob");
    set(&ada, "A_KEY=plum-tree-5");
    push(&ada);
    assert_eq!(pull(&bob).stderr, "");
    for command in ["run -- true", "get MODE", "list --json", "scan --staged", "complete -- get A"]
    {
        assert!(!bob.sh(&format!("git env {command}")).stderr.contains("incoming"), "{command}");
    }
    bob.git_env(["list"])
        .stderr_has("note: incoming commits changed .env.encrypted: changed A_KEY\n");
    assert_eq!(bob.git_env(["list"]).stderr, "");

    // When git expires an entry of the reflog, the pulls that remain are not new.
    bob.git(["reflog", "delete", "HEAD@{1}"]);
    assert_eq!(bob.git_env(["list"]).stderr, "");

    // Nothing is said while a rebase waits at a conflict.
    set(&ada, "B_KEY=plum-tree-6");
    ada.write("code.txt", "ada\n");
    push(&ada);
    bob.write("code.txt", "bob\n");
    bob.commit_all();
    bob.try_git(["pull", "-q", "--rebase"]).exits(1);
    assert_eq!(bob.git_env(["list"]).stderr, "");
    bob.sh("echo both > code.txt && git add code.txt && GIT_EDITOR=true git rebase --continue");
    bob.git_env(["list"]).stderr_has("incoming commits changed .env.encrypted: changed B_KEY\n");
}

#[test]
fn a_value_that_is_put_back_in_the_same_pull_is_reported_and_can_be_restored() {
    let ada = ada();
    let bob = reader_with_hooks(&ada, "bob");
    let (eve, outsider) = (clone(&ada, "eve"), clone(&ada, "outsider"));
    outsider.git_env(["status"]);
    let old = head(&ada);
    set(&ada, "A_KEY=plum-tree-5");
    let replaced = push(&ada);
    let reverted = put_back(&eve, &old);

    let before = bob.read(FILE);
    let output = pull(&bob)
        .stderr_has(&format!("warning: commit {reverted} (eve, "))
        .stderr_has("put A_KEY in .env.encrypted back to an earlier value")
        .stderr_has(&format!("which commit {replaced} (ada, "));
    assert_eq!(bob.read(FILE), before);
    bob.git_env(["status"]).stdout_has("put A_KEY in .env.encrypted back");
    bob.git_env(["check", "--strict"]);
    for person in [&outsider, &ada] {
        pull(person);
        assert_eq!(reversals(person), ["value_put_back A_KEY eve"]);
    }
    bob.git(["checkout", "-q", &old]);
    assert!(reversals(&bob).is_empty());
    bob.git(["checkout", "-q", "main"]);

    // The command keeps a later change, and works under a newer key.
    set(&bob, "B_KEY=plum-tree-6");
    bob.git_env(["key", "rotate"]);
    assert_eq!(reversals(&bob), ["value_put_back A_KEY eve"]);
    run_remedies(&bob, &output.stderr);
    assert_eq!([bob.get("A_KEY"), bob.get("B_KEY")], ["plum-tree-5", "plum-tree-6"]);
    assert!(reversals(&bob).is_empty());
    push(&bob);
    pull(&ada);
    assert!(reversals(&ada).is_empty());
}

#[test]
fn a_value_that_this_clone_never_saw_is_found_behind_a_merge_and_a_rotation() {
    let ada = ada();
    let old = head(&ada);
    set(&ada, "A_KEY=plum-tree-5");
    push(&ada);
    let bob = reader_with_hooks(&ada, "bob");
    let eve = clone(&ada, "eve");
    let outsider = clone(&ada, "outsider");
    eve.sh(&format!(
        "{{ grep -v ^A_KEY {FILE}; git show {old}:{FILE} | grep ^A_KEY; }} > ~/new && cp ~/new {FILE}"
    ));
    push(&eve);
    pull(&ada);
    ada.git_env(["key", "rotate"]);
    push(&ada);
    let output = pull(&bob).stderr_has("changed A_KEY; another encryption key\n");
    assert_eq!(reversals(&bob), ["value_put_back A_KEY eve"]);
    pull(&outsider);
    outsider.git_env(["status"]).stdout_has("cannot tell whether values changed");
    assert_eq!(reversals(&outsider), ["value_put_back A_KEY eve"]);
    run_remedies(&bob, &output.stderr);
    assert_eq!(bob.get("A_KEY"), "plum-tree-5");
    push(&bob);

    // A merge that keeps only its old side has no commit that changes the line.
    pull(&eve);
    pull(&ada);
    set(&ada, "B_KEY=plum-tree-6");
    push(&ada);
    eve.sh("git fetch -q && git merge -q --no-ff --no-edit -s ours origin/main && git push -q");
    let output = pull(&bob).stderr_has(&format!("warning: commit {} (eve, ", head(&eve)));
    assert_eq!(reversals(&bob), ["value_put_back B_KEY eve"]);
    run_remedies(&bob, &output.stderr);
    assert_eq!(bob.get("B_KEY"), "plum-tree-6");
    push(&bob);
    // The repair returns to an earlier ciphertext too, but it is what the warning asked for.
    pull(&ada);
    ada.git_env(["status"]);
    set(&ada, "D_KEY=plum-tree-7");
    push(&ada);
    pull(&bob);
    put_back(&eve, "HEAD~");
    let output = pull(&bob);
    pull(&ada);
    assert!(reversals(&ada).contains(&"value_put_back D_KEY eve".into()));
    run_remedies(&bob, &output.stderr);
    push(&bob);
    pull(&ada);
    assert!(!reversals(&ada).concat().contains("D_KEY"));
}

#[test]
fn deleted_values_readers_and_files_and_an_earlier_key_are_reported() {
    let ada = ada();
    let bob = reader_with_hooks(&ada, "bob");
    let _carol = reader(&ada, "carol");
    pull(&bob).stderr_has("readers added: carol\n");
    let eve = clone(&ada, "eve");
    eve.sh(&format!("grep -v -e ^B_KEY -e '^#:access carol' {FILE} > ~/new && cp ~/new {FILE}"));
    push(&eve);
    let output = pull(&bob)
        .stderr_has("removed B_KEY; readers removed: carol\n")
        .stderr_has("deleted B_KEY from .env.encrypted\n")
        .stderr_has("deleted carol from the readers of .env.encrypted, but kept the key");
    run_remedies(&bob, &output.stderr);
    assert_eq!(bob.get("B_KEY"), "plum-tree-2");
    assert_eq!(reversals(&bob), ["reader_deleted carol eve"]);
    let old = push(&bob);

    pull(&ada);
    ada.git_env(["key", "rotate"]);
    push(&ada);
    put_back(&eve, &old);
    let output = pull(&bob).stderr_has("put .env.encrypted back to an earlier encryption key");
    run_remedies(&bob, &output.stderr);
    assert_eq!(bob.read(FILE), ada.read(FILE));
    assert!(reversals(&bob).is_empty());
    push(&bob);

    pull(&eve);
    eve.remove(FILE);
    push(&eve);
    let output = pull(&bob).stderr_has("deleted .env.encrypted\n");
    run_remedies(&bob, &output.stderr);
    assert_eq!(bob.read(FILE), ada.read(FILE));
}

#[test]
fn a_value_is_not_restored_from_a_file_under_a_foreign_key() {
    let ada = ada();
    let (old, eve) = (head(&ada), clone(&ada, "eve"));
    eve.sh("mkdir ~/own && cd ~/own && git init -q && git env set -f .env.encrypted A_KEY=evil --apply");
    let key = ada.git_env(["key", "show"]).stdout;
    eve.at("../own").git_env(["key", "add", "ada", key.trim()]);
    eve.sh("cp ~/own/.env.encrypted .");
    let foreign = push(&eve);
    put_back(&eve, &old);
    pull(&ada);
    ada.try_git_env(["restore", "--commit", &foreign, "-f", FILE, "--key", "A_KEY"])
        .exits(1)
        .stderr_has("neither its current encryption key nor an earlier one");
    assert_eq!(ada.get("A_KEY"), "plum-tree-1");
}

#[test]
fn the_hook_compares_ciphertexts_if_the_identity_is_in_the_keychain() {
    let ada = ada();
    let bob = reader_with_hooks(&ada, "bob");
    let identity = "~/.local/share/git-env/identity";
    bob.sh(&format!("mv {identity} ~/aside && cp {identity}.pub {identity}.keychain"));
    let bus = std::os::unix::net::UnixListener::bind(bob.home.join("bus")).unwrap();
    let (connected, connections) = std::sync::mpsc::channel();
    std::thread::spawn(move || bus.incoming().try_for_each(|_| connected.send(())));
    let pull_with_bus = "DBUS_SESSION_BUS_ADDRESS=unix:path=$HOME/bus git pull -q";

    set(&ada, "A_KEY=plum-tree-5");
    push(&ada);
    bob.sh(pull_with_bus).stderr_has("incoming commits changed .env.encrypted: changed A_KEY\n");
    set(&ada, "B_KEY=plum-tree-6");
    ada.git_env(["key", "rotate"]);
    push(&ada);
    bob.sh(pull_with_bus)
        .stderr_has("cannot tell whether values changed")
        .stderr_has("run `git env status`, which may open the keychain");
    assert!(connections.try_recv().is_err());

    bob.sh(&format!("mv ~/aside {identity}"));
    bob.git_env(["status"])
        .stdout_has("changed A_KEY, B_KEY; readers added: bob; another encryption key\n");
}

#[test]
#[ignore = "needs tmux"]
fn run_gives_the_notice_on_a_terminal() {
    let ada = ada();
    let bob = reader(&ada, "bob");
    set(&ada, "A_KEY=plum-tree-5");
    push(&ada);
    pull(&bob);
    Terminal::open(&bob).enter("git env run -- true", "changed A_KEY");
}
