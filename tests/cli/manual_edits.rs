//! Every command records the config files that the user or git has changed since the last command.

use std::fs::File;

use serde_json::{Value, json};

use crate::sandbox::{Sandbox, column, contains_text, github_token};

/// A project whose history has started.
pub fn with_history(env: &str) -> Sandbox {
    let project = Sandbox::new(env);
    project.commit_all();
    project.git_env(["status"]);
    project
}

/// The entries that are in the log now, oldest first. Unlike `git env log`, this records nothing.
fn logged(project: &Sandbox) -> Vec<String> {
    let log = std::fs::read_to_string(project.dir.join(".git/env/audit.jsonl")).unwrap_or_default();
    let describe = |line: &str| {
        let entry: Value = serde_json::from_str(line).unwrap();
        let mut text = entry["operation"].as_str().unwrap().to_owned();
        for change in entry["changes"].as_array().unwrap() {
            let name = change["variable"].as_str().or(change["file"].as_str()).unwrap_or_default();
            text += &format!(" {}:{name}", change["action"].as_str().unwrap());
        }
        text
    };
    log.lines().map(describe).collect()
}

pub fn newest_entry(project: &Sandbox) -> Value {
    project.git_env_json(["log", "-n", "1"])["entries"][0].clone()
}

#[test]
fn a_key_that_only_status_has_seen_survives_the_deletion_of_its_file() {
    let project = Sandbox::new("A=1\n");
    project.git_env(["set", "B=2", "--apply"]);
    project.append(".env", "C=3\n");
    project.git_env(["status"]).stdout_has("added  .env  C");
    project.remove(".env");

    project.git_env(["snapshot", "restore"]);

    assert_eq!(project.read(".env"), "A=1\nB=2\nC=3\n");
    let entries = &project.git_env_json(["log", "C"])["entries"];
    assert_eq!(column(entries, "operation"), ["restore", "hand_edit", "hand_edit"]);
}

#[test]
fn every_command_that_reads_a_file_records_it_once() {
    let commands: [&[&str]; 16] = [
        &["get", "A"],
        &["list"],
        &["explain", "A"],
        &["show", ".env"],
        &["status"],
        &["diff"],
        &["check"],
        &["log"],
        &["blame"],
        &["run", "--", "true"],
        &["export"],
        &["scan", "--staged"],
        &["snapshot", "list"],
        &["backup", "list"],
        &["service", "list"],
        &["set", "B=1", "--dry-run"],
    ];
    let project = with_history("A=0\n");
    for (number, command) in (1..).zip(commands) {
        project.write(".env", format!("A={number}\n"));
        project.git_env(command);
        project.git_env(command);
        assert_eq!(logged(&project), vec!["hand_edit changed:A"; number], "{command:?}");
    }
    let newest = &project.git_env_json(["backup", "list"])["backups"][0];
    assert_eq!(std::fs::read_to_string(newest["path"].as_str().unwrap()).unwrap(), "A=16\n");
}

#[test]
fn get_and_run_store_nothing_in_a_fresh_checkout() {
    let project = Sandbox::new("A=1\n");
    for value in ["2", "3"] {
        project.git_env(["get", "A"]);
        project.git_env(["run", "--", "true"]);
        project.write(".env", format!("A={value}\n"));
    }
    assert!(!project.dir.join(".git/env").exists());
    assert!(!project.home.join(".local").exists());
}

#[test]
fn each_command_that_starts_the_history_makes_get_record() {
    let commands: [&[&str]; 5] = [
        &["init", "--yes"],
        &["hook", "install"],
        &["status"],
        &["snapshot", "create"],
        &["set", "B=1", "--apply"],
    ];
    for command in commands {
        let project = Sandbox::new("A=1\n");
        project.git_env(command);
        assert!(!logged(&project).concat().contains("hand_edit"), "{command:?}");
        project.append(".env", "C=1\n");
        project.git_env(["get", "A"]);
        assert_eq!(logged(&project).last().unwrap(), "hand_edit added:C", "{command:?}");
    }
}

#[test]
fn creations_deletions_and_broken_files_are_recorded() {
    let project = Sandbox::new("A=1\n");
    project.write(".git-env.toml", "files = [\"app.json\"]\n");
    project.git_env(["status"]);
    let steps = [
        ("api/.env.local", Some("B=1\n"), "hand_edit added:B"),
        ("app.json", Some("{\"a\": 1, \"b\": 1}"), "hand_edit added:a added:b"),
        ("app.json", Some("{\"a\": 2, \"b\": "), "hand_edit changed:app.json"),
        ("app.json", Some("{\"a\": 2, \"b\": 1}"), "hand_edit changed:a"),
        (".env", Some("# comment\nA=1\n"), "hand_edit changed:.env"),
        ("api/.env.local", None, "hand_edit removed:B"),
    ];
    for (file, content, expected) in steps {
        match content {
            Some(content) => project.write(file, content),
            None => project.remove(file),
        }
        project.try_git_env(["status"]);
        assert_eq!(logged(&project).last().unwrap(), expected);
    }
    assert_eq!(logged(&project).len(), steps.len());
}

#[test]
fn templates_and_files_that_are_only_read_or_newly_declared_are_not_edits() {
    let project = with_history("A=1\n");
    project.write("package.json", "{\"version\": \"1\"}");
    project.write(".env.example", "A=\n");
    project.write("app.yaml", "a: 1\n");
    project.write(".git-env.toml", "files = [\"app.yaml\"]\n");
    project.git_env(["get", "version", "-f", "package.json"]);
    project.git_env(["check"]);
    assert_eq!(logged(&project), [""; 0]);

    project.write("app.yaml", "a: 2\n");
    project.git_env(["get", "a", "-f", "app.yaml"]);
    assert_eq!(logged(&project), ["hand_edit changed:a"]);
}

#[test]
fn a_reader_neither_waits_for_the_lock_nor_fails() {
    let project = with_history("A=1\n");
    let lock = File::open(project.dir.join(".git/env/lock")).unwrap();
    lock.lock().unwrap();
    project.write(".env", "A=2\n");
    assert_eq!(project.git_env(["get", "A"]).stdout, "2\n");
    assert_eq!(column(&project.git_env_json(["status"])["hand_edits"], "current"), ["2"]);
    assert_eq!(logged(&project), [""; 0]);
    drop(lock);

    let shared_lock = File::open(project.dir.join(".git/env/shared.lock")).unwrap();
    shared_lock.lock().unwrap();
    assert_eq!(project.git_env(["get", "A"]).stdout, "2\n");
    drop(shared_lock);

    project.write(".git/env/changes", "not a directory");
    let run = project.git_env(["get", "A"]).stderr_has("not saved in the history");
    assert_eq!(run.stdout, "2\n");

    project.remove(".git/env/changes");
    project.git_env(["get", "A"]);
    assert_eq!(logged(&project), ["hand_edit changed:A"]);
}

#[test]
fn readers_that_run_together_record_an_edit_once() {
    let project = with_history("A=1\n");
    project.write(".env", "A=2\n");
    let readers: Vec<_> = (0..8).map(|_| project.spawn(&["get", "A"])).collect();
    for reader in readers {
        assert_eq!(reader.wait_with_output().unwrap().stdout, b"2\n");
    }
    assert_eq!(logged(&project), ["hand_edit changed:A"]);
}

#[test]
fn a_recorded_secret_is_not_stored_in_clear_and_can_be_purged() {
    let [old, new] = ["old", "new"].map(github_token);
    let project = with_history("A=1\n");
    for token in [&old, &new] {
        project.write(".env", format!("TOKEN={token}\n"));
        let shown = project.sh("git env status; git env diff; git env log; git env blame");
        assert!(!shown.both_streams().contains(token.as_str()), "{shown}");
    }
    project.try_run("grep", ["-rq", &old, ".git"]).exits(1);
    assert!(!contains_text(&project.git_objects(), &old));

    project.git_env(["backup", "purge", "TOKEN", "--yes"]);

    project.try_run("grep", ["-rq", &old, "../.local"]).exits(1);
    assert!(!project.git_env(["log", "--reveal"]).stdout.contains(&old));
}

#[test]
fn an_edit_stays_readable_if_its_reader_had_a_key_of_its_own() {
    let project = with_history("A=1\n");
    project.git_env(["snapshot", "create"]);
    let other = Sandbox::new("");
    other.git_env(["key", "show"]);
    let key = other.read("../.local/share/git-env/identity");
    project.write(".env", "A=2\n");

    let mut get = project.command("git");
    assert!(
        get.args(["env", "get", "A"]).env("GIT_ENV_KEY", key).output().unwrap().status.success()
    );

    assert_eq!(newest_entry(&project)["changes"][0]["current"], "2");
}

#[test]
fn diff_and_status_show_the_edits_since_the_last_change_or_named_snapshot() {
    let project = with_history("A=1\nB=1\n");
    let edited = |command| column(&project.git_env_json([command])["hand_edits"], "variable");
    project.write(".env", "A=2\nB=1\n");
    project.git_env(["get", "A"]);
    project.write(".env", "A=2\nB=2\n");
    project.git_env(["set", "C=1"]);
    insta::assert_snapshot!(project.transcript(&["git env diff", "git env diff --staged"]));
    assert_eq!([edited("status"), edited("diff")], [["A", "B"], ["A", "B"]]);
    assert_eq!(column(&project.git_env_json(["diff"])["changes"], "variable"), ["C"]);

    project.git_env(["apply"]);
    assert_eq!(edited("diff"), [""; 0]);
    project.append(".env", "D=1\n");
    assert_eq!(edited("diff"), ["D"]);
    project.git_env(["snapshot", "create", "named"]);
    assert_eq!(edited("diff"), [""; 0]);
}

/// A project on `main`, whose tracked `.env.shared` has another value on the branch `other`.
fn with_branches() -> Sandbox {
    let project = Sandbox::new("A=1\n");
    project.write(".env.shared", "S=main\n");
    project.commit_all();
    project.git(["checkout", "-qb", "other"]);
    project.write(".env.shared", "S=other\n");
    project.write(".env.new", "N=1\n");
    project.commit_all();
    project.git(["checkout", "-q", "main"]);
    project.git_env(["status"]);
    project
}

#[test]
fn a_checkout_is_recorded_with_its_commit_apart_from_a_manual_edit() {
    let project = with_branches();
    project.write(".env", "A=2\n");
    project.git(["checkout", "-q", "other"]);

    let status = project.git_env_json(["status"]);

    assert_eq!(column(&status["hand_edits"], "variable"), ["A"]);
    assert_eq!(logged(&project), ["hand_edit changed:A", "git added:N changed:S"]);
    let entry = newest_entry(&project);
    assert_eq!(entry["commit"], project.git(["rev-parse", "HEAD"]).stdout.trim());
    assert_eq!([&entry["author"], &entry["git_action"]], ["user", "checkout"]);

    project.git(["checkout", "-q", "main"]);
    project.git_env(["status"]);
    assert_eq!(logged(&project)[2], "git removed:N changed:S");
}

#[test]
fn only_what_git_wrote_is_attributed_to_git() {
    let project = with_branches();
    let commit = "git -c user.name=t -c user.email=t@example.com";
    let steps = [
        ("echo S=mine > .env.shared".to_owned(), "hand_edit"),
        ("git restore .env.shared".to_owned(), "git"),
        (format!("echo S=mine > .env.shared && {commit} commit -qam edit"), "hand_edit"),
        (format!("! {commit} merge -q other"), "git"),
        ("echo S=both > .env.shared".to_owned(), "hand_edit"),
        ("git reset -q --hard other".to_owned(), "git"),
        ("rm .env.new".to_owned(), "hand_edit"),
    ];
    for (count, (script, operation)) in (1..).zip(steps) {
        project.sh(&script);
        let entries = &project.git_env_json(["log"])["entries"];
        let found = (entries.as_array().unwrap().len(), &entries[0]["operation"]);
        assert_eq!(found, (count, &json!(operation)), "{script}");
    }
}

#[test]
fn an_ignored_file_that_git_overwrites_can_be_restored_with_the_printed_command() {
    let own = format!("TOKEN={}\n", github_token("own"));
    for is_seen_on_branch in [true, false] {
        let project = Sandbox::new("OLD=1\n");
        project.git(["add", "-f", ".env"]);
        project.commit_all();
        project.git(["branch", "old"]);
        project.write(".env", &own);
        project.git_env(["status"]);
        project.git(["rm", "-qf", "--cached", ".env"]);
        project.commit_all();

        project.git(["checkout", "-q", "old"]);
        if is_seen_on_branch {
            project.git_env(["list"]).stderr_has("git has overwritten your ignored .env");
        }
        project.git(["checkout", "-q", "main"]);
        project.git_env(["status"]).stderr_has("your ignored .env is missing");
        project.git_env(["snapshot", "prune", "--older-than", "0s", "--keep", "0"]);
        let status = project.git_env(["status"]);
        project.sh(status.stderr.split('`').nth(1).unwrap());

        assert_eq!(project.read(".env"), own);
        assert_eq!(project.git_env(["status"]).stderr, "");
    }
}

#[test]
fn a_version_that_was_seen_but_could_not_be_recorded_is_backed_up() {
    for is_git_running in [false, true] {
        let project = with_history("A=1\n");
        let lock = File::open(project.dir.join(".git/env/lock")).unwrap();
        if is_git_running {
            project.write(".git/index.lock", "");
        } else {
            lock.lock().unwrap();
        }
        project.write(".env", "A=2\n");
        project.git_env(["get", "A"]);
        assert_eq!(logged(&project), [""; 0]);
        drop(lock);
        project.remove(".env");

        project.git_env(["backup", "restore", ".env"]);

        assert_eq!(project.read(".env"), "A=2\n");
    }
}

#[test]
fn readers_keep_recording_after_the_state_directory_is_deleted() {
    let project = Sandbox::new("A=1\n");
    project.git_env(["set", "B=1", "--apply"]);
    project.sh("rm -r ~/.local/state");
    project.append(".env", "C=3\n");
    project.git_env(["get", "C"]);
    assert_eq!(logged(&project).last().unwrap(), "hand_edit added:C");
}

#[test]
fn a_locked_snapshot_ref_does_not_stop_the_recording() {
    let project = with_history("A=1\n");
    project.write(".git/refs/env/snapshots.lock", "");
    project.write(".env", "A=2\n");
    project.git_env(["get", "A"]).stderr_has("snapshots.lock");
    assert_eq!(project.git_env(["get", "A"]).stderr, "");
    project
        .git_env(["undo", newest_entry(&project)["id"].as_str().unwrap(), "--dry-run"])
        .stdout_has("+A=1");
}

#[test]
fn recording_runs_no_hook() {
    let project = with_history("A=1\n");
    project.write(".git/hooks/reference-transaction", "#!/bin/sh\ntouch ~/ran\n");
    project.run("chmod", ["+x", ".git/hooks/reference-transaction"]);
    project.write(".env", "A=2\n");
    project.git_env(["get", "A"]);
    assert_eq!(logged(&project), ["hand_edit changed:A"]);
    assert!(!project.has("../ran"));
}

#[test]
fn a_pipe_is_not_a_deletion_and_an_old_file_is_not_a_creation() {
    let project = Sandbox::new("A=1\n");
    project.write("deploy/.env", "K=1\n");
    project.write(".git/info/exclude", "deploy\n");
    let old_enough = jiff::Timestamp::now() + jiff::SignedDuration::from_millis(30);
    crate::sandbox::wait_until("the file is older than a clock tick", || {
        jiff::Timestamp::now() > old_enough
    });
    project.git_env(["status"]);

    project.write(".git/info/exclude", "");
    project.sh("rm .env && mkfifo .env");

    assert_eq!(project.git_env_json(["status"])["hand_edits"], json!([]));
    assert_eq!(logged(&project), [""; 0]);
}

#[test]
fn status_lists_each_deleted_file_until_it_is_restored() {
    let project = with_history("A=1\n");
    project.write("api/.env", "B=1\n");
    project.git_env(["status"]);
    project.git(["clean", "-fdxq"]);
    let edited = || column(&project.git_env_json(["status"])["hand_edits"], "file");
    assert_eq!(edited(), [".env", "api/.env"]);
    project.git_env(["restore", "-f", ".env"]);
    assert_eq!(edited(), ["api/.env"]);
    project.git_env(["restore", "-f", "api/.env"]);
    assert_eq!(edited(), [""; 0]);
}

#[test]
fn a_visit_to_a_branch_is_not_blamed_for_a_file_that_was_created_later() {
    let project = Sandbox::new("A=branch\n");
    project.commit_all();
    project.git(["checkout", "-qb", "tracks"]);
    project.git(["add", "-f", ".env"]);
    project.commit_all();
    project.git(["checkout", "-q", "main"]);
    project.git_env(["status"]);
    project.sh("git checkout -q tracks && git checkout -q main");
    project.git_env(["set", "A=mine", "--apply"]);
    project.remove(".env");

    let status = project.git_env(["status"]);

    assert!(!status.stderr.contains("overwr"), "{status}");
    assert_eq!(logged(&project).last().unwrap(), "hand_edit removed:A");
}
