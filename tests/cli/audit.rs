//! The audit log: `git env log`, its filters, and `--verify`.

use crate::sandbox::{Sandbox, column};

const LOG: &str = ".git/env/audit.jsonl";

fn with_history() -> Sandbox {
    let project = Sandbox::new("A=0\nTOKEN=plum-tree-1\n");
    project.git_env(["set", "A=1", "TOKEN=plum-tree-2", "--apply", "--correlation-id", "job-7"]);
    project.git_env(["set", "-f", ".env.local", "B=1", "--apply"]);
    project.git_env(["get", "TOKEN", "--reveal"]);
    project.git_env(["undo"]);
    project
}

#[test]
fn the_log_has_changes_and_reveals_newest_first() {
    insta::assert_snapshot!(with_history().transcript(&["git env log", "git env log --verify"]), @"
    $ git env log
    [stdout]
    TIME  undo: applied  (ID, user)
      removed  .env.local  B  1
    TIME  reveal: done  (ID, user)
      revealed  .env  TOKEN
    TIME  set: applied  (ID, user)
      added  .env.local  B  1
    TIME  set: applied  (ID, job-7, user)
      changed  .env  A      0 -> 1
      changed  .env  TOKEN  ***redacted*** -> ***redacted***
    [exit 0]

    $ git env log --verify
    [stdout]
    the audit log is intact; entries checked: 4
    [exit 0]
    ");
}

#[test]
fn the_log_is_filtered_by_key_file_time_and_correlation_id() {
    let project = with_history();
    let operations = |filter: &str| {
        column(&project.sh(&format!("git env --json log {filter}")).json()["entries"], "operation")
    };
    assert_eq!(operations("TOKEN"), ["reveal", "set"]);
    assert_eq!(operations("--key 'TO*' -n 1"), ["reveal"]);
    assert_eq!(operations("-f .env.local"), ["undo", "set"]);
    assert_eq!(operations("--correlation-id job-7"), ["set"]);
    assert_eq!(operations("--since 1h --until 2999-01-01").len(), 4);
    assert!(
        operations("--until 1h").is_empty() && operations("--since 2999-01-01T10:15").is_empty()
    );
    let day =
        project.git_env_json(["log"])["entries"][0]["timestamp"].as_str().unwrap()[..10].to_owned();
    assert_eq!(operations(&format!("--until {day}")).len(), 4);
    let second =
        project.git_env_json(["log"])["entries"][1]["timestamp"].as_str().unwrap().to_owned();
    assert_eq!(operations(&format!("--since {second}")), ["undo", "reveal"]);

    let revealed = project.git_env_json(["log", "TOKEN", "--correlation-id", "job-7", "--reveal"]);
    assert_eq!(column(&revealed["entries"][0]["changes"], "previous"), ["plum-tree-1"]);
    assert_eq!(operations("-n 1"), ["reveal"]);
}

#[test]
fn verify_names_the_first_altered_entry() {
    let project = with_history();
    let intact = project.read(LOG);
    let without = |number: usize| {
        let lines =
            intact.split_inclusive('\n').enumerate().filter(|(index, _)| index + 1 != number);
        lines.map(|(_, line)| line).collect::<String>()
    };
    for (altered, first) in
        [(intact.replace("\"B\"", "\"C\""), 2), (without(1), 1), (without(3), 3), (without(4), 4)]
    {
        project.write(LOG, altered);
        project.try_git_env(["log", "--verify"]).exits(1).stdout_has(&format!("entry {first} "));
    }
    // New entries must not hide that the end of the log was cut off.
    project.git_env(["set", "A=9", "--apply"]);
    assert_eq!(
        project.try_git_env(["log", "--verify", "--json"]).exits(1).json()["first_altered"]["entry"],
        4
    );
}

#[test]
fn half_a_line_from_a_power_cut_does_not_break_the_log() {
    let project = with_history();
    project.write(LOG, project.read(LOG) + "{\"version\":1,\"id\":\"2026");
    project.git_env(["set", "A=9", "--apply"]);
    project.git_env(["log", "--verify"]).stdout_has("entries checked: 5");
}

#[test]
fn log_entry_stays_after_its_change_record_expires() {
    let project = with_history();
    project
        .sh("cd .git/env/changes && n=0 && for f in *; do n=$((n+1)); mv $f 20200101-$n.age; done");
    // Only records that are older than the newest hundred expire.
    project.sh("cd .git/env/changes && for n in $(seq 99); do touch 20210101-$n.age; done");
    project.git_env(["set", "A=9", "--apply"]);
    assert_eq!(project.sh("ls .git/env/changes | grep -v ^2021 | wc -l").stdout.trim(), "1");
    let change =
        &project.git_env_json(["log", "--correlation-id", "job-7"])["entries"][0]["changes"][0];
    assert!(change["variable"] == "A" && change["current"].is_null());
}
