//! The audit log.

use crate::sandbox::{Sandbox, column};

const LOG: &str = ".git/env/audit.jsonl";

fn with_history() -> Sandbox {
    let project = Sandbox::new("A=0\nTOKEN=plum-tree-1\n");
    project.ok("git env set A=1 TOKEN=plum-tree-2 --apply --correlation-id job-7");
    project
        .ok("git env set -f .env.local B=1 --apply && git env get TOKEN --reveal && git env undo");
    project
}

#[test]
fn the_log_has_changes_and_reveals_newest_first() {
    insta::assert_snapshot!(with_history().transcript(&["git env log", "git env log --verify"]), @r"
    $ git env log
    TIME  undo: applied  (ID, user)
      removed  .env.local  B  1
    TIME  reveal: done  (ID, user)
      revealed  .env  TOKEN
    TIME  set: applied  (ID, user)
      added  .env.local  B  1
    TIME  set: applied  (ID, job-7, user)
      changed  .env  A      0 -> 1
      changed  .env  TOKEN  ***redacted*** -> ***redacted***
    $ git env log --verify
    the audit log is intact; entries checked: 4
    ");
}

#[test]
fn the_log_is_filtered_by_key_file_time_and_correlation_id() {
    let project = with_history();
    let operations =
        |filter: &str| column(&project.json(&format!("log {filter}"))["entries"], "operation");
    assert_eq!(operations("TOKEN"), ["reveal", "set"]);
    assert_eq!(operations("--key 'TO*' -n 1"), ["reveal"]);
    assert_eq!(operations("-f .env.local"), ["undo", "set"]);
    assert_eq!(operations("--correlation-id job-7"), ["set"]);
    assert_eq!(operations("--since 1h --until 2999-01-01").len(), 4);
    assert!(
        operations("--until 1h").is_empty() && operations("--since 2999-01-01T10:15").is_empty()
    );
    let day = project.json("log")["entries"][0]["timestamp"].as_str().unwrap()[..10].to_owned();
    assert_eq!(operations(&format!("--until {day}")).len(), 4);
    let second = project.json("log")["entries"][1]["timestamp"].as_str().unwrap().to_owned();
    assert_eq!(operations(&format!("--since {second}")), ["undo", "reveal"]);

    let revealed = project.json("log TOKEN --correlation-id job-7 --reveal");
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
        project.sh("git env log --verify").exits(1).says(&format!("entry {first} "));
    }
    // Later entries do not paper over an end that was cut off.
    project.ok("git env set A=9 --apply");
    assert_eq!(
        project.sh("git env log --verify --json").exits(1).json()["first_altered"]["entry"],
        4
    );
}

#[test]
fn half_a_line_from_a_power_cut_does_not_break_the_log() {
    let project = with_history();
    project.write(LOG, project.read(LOG) + "{\"version\":1,\"id\":\"2026");
    project.ok("git env set A=9 --apply && git env log --verify").says("entries checked: 5");
}

#[test]
fn an_expired_record_leaves_its_entry() {
    let project = with_history();
    project
        .ok("cd .git/env/changes && n=0 && for f in *; do n=$((n+1)); mv $f 20200101-$n.age; done");
    // Only those behind the newest hundred expire.
    project.ok("cd .git/env/changes && for n in $(seq 99); do touch 20210101-$n.age; done");
    project.ok("git env set A=9 --apply");
    assert_eq!(project.ok("ls .git/env/changes | grep -v ^2021 | wc -l").stdout.trim(), "1");
    let change = &project.json("log --correlation-id job-7")["entries"][0]["changes"][0];
    assert!(change["variable"] == "A" && change["current"].is_null());
}
