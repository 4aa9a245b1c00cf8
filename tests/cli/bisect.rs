//! `bisect` with a command: which culprits it finds, and the command that reverts them.

mod edits;
mod readers;
mod safety;
mod services;

use serde_json::{Value, json};

use crate::sandbox::{Run, Sandbox, column, github_token};

/// A project whose `.env` has been edited from `good` to `current` since the snapshot `good`.
fn edited(good: &str, current: &str) -> Sandbox {
    let project = Sandbox::new(good);
    project.git_env(["snapshot", "create", "good"]);
    project.write(".env", current);
    project
}

/// A project with one more config file, which has been edited in the same way.
fn edited_file(file: &str, good: &str, current: &str) -> Sandbox {
    let project = Sandbox::new("A=1\n");
    project.write(".git-env.toml", format!("files = [\"{file}\"]\n"));
    project.write(file, good);
    project.git_env(["snapshot", "create", "good"]);
    project.write(file, current);
    project.write(".env", "A=2\n");
    project
}

fn bisect(project: &Sandbox, script: &str) -> Run {
    project.try_git_env(["bisect", "--json", "--good", "good", "--", "sh", "-c", script])
}

/// Each culprit as `FILE VARIABLE`.
fn culprits(outcome: &Value) -> Vec<String> {
    let describe = |culprit: &Value| {
        let [file, variable] = ["file", "variable"].map(|field| culprit[field].as_str());
        format!("{} {}", file.unwrap_or("null"), variable.unwrap_or("null"))
    };
    outcome["culprits"].as_array().unwrap().iter().map(describe).collect()
}

/// Checks the culprits, and that the printed command makes `script` pass.
#[track_caller]
fn assert_finds_and_reverts(project: &Sandbox, script: &str, expected: &[&str]) -> Value {
    let outcome = bisect(project, script).exits(0).json();
    assert_eq!(culprits(&outcome), expected);
    assert_eq!(outcome["revert_fixes"], true);
    project.sh(outcome["revert_command"].as_str().unwrap());
    project.git_env(["run", "--", "sh", "-c", script]);
    outcome
}

fn numbered_keys(count: usize, value: &str) -> String {
    (0..count).map(|number| format!("K{number}={value}\n")).collect()
}

fn operations(project: &Sandbox) -> Vec<Value> {
    column(&project.git_env_json(["log"])["entries"], "operation")
}

#[test]
fn one_culprit_among_many_takes_few_trials_and_leaves_one_log_entry() {
    let current = numbered_keys(32, "new");
    let project = edited(&numbered_keys(32, "old"), &current);
    project.git_env(["status"]);
    let stored =
        || [["backup", "list"], ["snapshot", "list"]].map(|list| project.git_env_json(list));
    let before = stored();

    let script = "cksum < .env >> ../seen; git env status > /dev/null; grep -q K21=old .env";
    let run = bisect(&project, script).exits(0).stderr_has("testing 16 of the 32 differences\n");
    let outcome = run.stderr_has("testing 1 of the 32 differences: K21\n").json();
    assert_eq!(culprits(&outcome), [".env K21"]);
    let culprit = &outcome["culprits"][0];
    assert_eq!([&culprit["previous"], &culprit["current"]], ["old", "new"]);
    assert_eq!(culprit["operation"], "hand_edit");
    assert_eq!(outcome["trials"], 9);
    assert_eq!(project.sh("sort -u ../seen | wc -l").stdout.trim(), "9");
    assert_eq!(project.read(".env"), current);
    assert_eq!(operations(&project), ["bisect", "hand_edit", "snapshot_create"]);
    assert_eq!(stored(), before);

    project.sh(outcome["revert_command"].as_str().unwrap());
    assert_eq!(project.read(".env"), current.replace("K21=new", "K21=old"));
}

#[test]
fn the_command_can_read_the_file_its_environment_or_git_env() {
    for script in ["! grep -q ADDED .env", "test -z \"$ADDED\"", "! git env get ADDED"] {
        let project = edited("A=1\nGONE=1\n", "A=2\nADDED=1\n");
        assert_finds_and_reverts(&project, script, &[".env ADDED"]);
        assert_eq!(project.read(".env"), "A=2\n");
    }
    let project = edited("A=1\nGONE=1\n", "A=2\nADDED=1\n");
    assert_finds_and_reverts(&project, "git env run -- printenv GONE", &[".env GONE"]);
}

#[test]
fn two_keys_that_fail_only_together_are_found_across_formats() {
    let files = [
        ("app.json", "{\"db\": {\"pool\": 5, \"x\": 1}}\n"),
        ("app.yaml", "db:\n  pool: 5 # size\n  x: 1\n"),
        ("app.toml", "[db]\npool = 5\nx = 1\n"),
    ];
    for (file, good) in files {
        let project = edited_file(file, good, &good.replace('5', "77").replace('1', "2"));
        let script = format!("test $A = 1 || ! grep -q 77 {file}");
        assert_finds_and_reverts(&project, &script, &[".env A", &format!("{file} db.pool")]);
        assert_eq!(project.read(file), good.replace('1', "2"));
    }
}

#[test]
fn a_list_whose_items_moved_is_one_difference() {
    let project = edited_file("app.yaml", "hosts: [a, b]\nn: 1\n", "hosts: [zz, a, b]\nn: 2\n");
    let outcome = assert_finds_and_reverts(&project, "! grep -q zz app.yaml", &["app.yaml hosts"]);
    assert_eq!(outcome["differences"], 3);
    assert_eq!(outcome["culprits"][0]["operation"], "hand_edit");

    let good = "s:\n  - name: a\n    port: 1\n  - name: b\n    port: 2\n";
    let project = edited_file("app.yaml", good, &good.replace('1', "3").replace('2', "4"));
    assert_finds_and_reverts(&project, "! grep -q 4 app.yaml", &["app.yaml s[1].port"]);
}

#[test]
fn a_key_in_an_added_or_removed_map_is_found() {
    let (without, with) = ("n: 1\n", "n: 1\ncache:\n  size: 2\n  mode: zz\n");
    let project = edited_file("app.yaml", without, with);
    assert_finds_and_reverts(&project, "! grep -q zz app.yaml", &["app.yaml cache.mode"]);
    assert_eq!(project.read("app.yaml"), "n: 1\ncache:\n  size: 2\n");
    let project = edited_file("app.yaml", with, without);
    assert_finds_and_reverts(&project, "grep -q zz app.yaml", &["app.yaml cache.mode"]);
}

#[test]
fn keys_of_created_and_deleted_files_are_found() {
    let project = edited("A=1\n", "A=2\n");
    project.write(".env.local", "B=1\nC=1\n");
    assert_finds_and_reverts(&project, "test -z \"$C\"", &[".env.local C"]);
    assert_eq!(project.read(".env.local"), "B=1\n");

    let project = edited("A=1\nB=1\nC=1\n", "");
    project.remove(".env");
    assert_finds_and_reverts(&project, "test -n \"$B\"", &[".env B"]);
    assert_eq!(project.read(".env"), "B=1\n");
}

#[test]
fn a_file_that_does_not_parse_or_has_no_keys_is_one_difference() {
    let project = edited_file("app.json", "{\"a\": 1}\n", "{\"a\": \n");
    assert_finds_and_reverts(&project, "python3 -m json.tool app.json", &["app.json null"]);
    assert_eq!(project.read(".env"), "A=2\n");

    let project = edited("A=1\n", "A=2\n");
    project.write(".env.local", "# nothing\n");
    assert_finds_and_reverts(&project, "test ! -e .env.local", &[".env.local null"]);

    let project = edited("A=1\n", "A='1\n");
    assert_finds_and_reverts(&project, "test \"$A\" = 1", &[".env null"]);
}

#[test]
fn a_temporary_override_and_the_selected_environment_are_differences() {
    let project = edited("A=1\nB=1\n", "A=1\nB=2\n");
    project.git_env(["set", "--temporary", "B=3"]);
    assert_finds_and_reverts(&project, "test $(git env get B) != 3", &["null B"]);
    assert_eq!(project.get("B"), "2");

    let project = Sandbox::new("A=1\n");
    project.write(".env.staging", "A=2\n");
    project.git_env(["snapshot", "create", "good"]);
    project.git_env(["use", "staging"]);
    project.append(".env", "B=1\n");
    assert_finds_and_reverts(&project, "test $A = 1", &["null null"]);
}

#[test]
fn an_encrypted_secret_is_found_and_never_printed() {
    let [old, new] = ["old", "new"].map(github_token);
    let project = Sandbox::new(&format!("API_TOKEN={old}\nDB_PASSWORD=plum-tree-1\n"));
    project.git_env(["encrypt", "API_TOKEN", "DB_PASSWORD", "--apply"]);
    project.git_env(["snapshot", "create", "good"]);
    project.git_env(["set", &format!("API_TOKEN={new}"), "DB_PASSWORD=plum-tree-2", "--apply"]);
    project.git_env(["key", "rotate"]);
    let encrypted = project.read(".env.encrypted");

    let script = "echo $API_TOKEN; echo is $DB_PASSWORD >&2; test $DB_PASSWORD = plum-tree-1";
    let run = project.git_env(["bisect", "--good", "good", "--", "sh", "-c", script]);
    let run = run.stderr_has("is ***redacted***").stdout_has("***redacted*** -> ***redacted***");
    for secret in [&old, &new, "plum-tree"] {
        assert!(!run.both_streams().contains(secret), "{run}");
    }
    assert_eq!(project.read(".env.encrypted"), encrypted);
    assert_finds_and_reverts(&project, script, &[".env.encrypted DB_PASSWORD"]);
    assert_eq!(project.get("API_TOKEN"), new);
}

#[test]
fn the_shell_keeps_its_own_variables_but_not_its_copies_of_the_current_values() {
    let project = edited("A=1\nOWN=${OWN}\n", "A=2\nOWN=${OWN}\nCOPIED=1\nHIDES=file\n");
    let run = |script: &str| {
        let variables = "COPIED=1 HIDES=shell OWN=mine OTHER=x";
        let test = format!("test $OWN$OTHER = minex || exit 200; {script}");
        project
            .sh(&format!("{variables} git env bisect --json --good good -- sh -c '{test}'"))
            .json()
    };
    assert_eq!(culprits(&run("test -z \"$COPIED\"")), [".env COPIED"]);
    assert_eq!(culprits(&run("test $HIDES = shell")), [".env HIDES"]);
}

#[test]
fn both_ends_are_checked_first() {
    let project = edited("A=1\n", "A=2\n");
    let result = |script: &str| {
        let outcome = bisect(&project, script).exits(1).json();
        assert_eq!(outcome["culprits"], json!([]));
        format!("{} {}", outcome["status"].as_str().unwrap(), outcome["trials"])
    };
    assert_eq!(result("true"), "does_not_fail 1");
    assert_eq!(result("exit 127"), "good_fails 2");
    assert_eq!(result("exit 125"), "end_skipped 1");
    project.write(".env", "A=2\n# note\n");
    assert_eq!(result("! grep -q note .env"), "not_caused_by_keys 3");
    project.write(".env", "A=1\n");
    assert_eq!(result("false"), "no_differences 0");
}

#[test]
fn a_high_status_a_signal_or_a_missing_program_aborts() {
    let project = edited("A=1\n", "A=2\n");
    for ending in ["exit 128", "kill -9 $$"] {
        let script = format!("test $A = 2 && exit 1; {ending}");
        bisect(&project, &script).exits(2).stdout_has("aborts the bisect");
        assert_eq!(project.read(".env"), "A=2\n");
    }
    project.try_git_env(["bisect", "--", "no-such-program"]).exits(2).stderr_has("cannot run");
}

#[test]
fn skips_and_a_second_cause_are_reported() {
    let project = edited("A=1\nB=1\nC=1\n", "A=2\nB=2\nC=2\n");
    let outcome = bisect(&project, "test $A = $B || exit 125; test $C = 1").exits(0).json();
    assert_eq!(culprits(&outcome), [".env C"]);

    let outcome = bisect(&project, "test $A = $B || exit 125; test $A = 1").exits(1).json();
    assert_eq!(outcome["status"], "inconclusive");
    assert_eq!(culprits(&outcome), [".env A", ".env B"]);

    let outcome = bisect(&project, "test $A$C = 11").exits(0).json();
    assert_eq!(
        (culprits(&outcome), &outcome["revert_fixes"]),
        (vec![".env A".into()], &json!(false))
    );
    let text = project.git_env(["bisect", "--", "sh", "-c", "test $A$C = 11"]);
    let text = text.stderr_has("the test still fails after this revert");

    project.sh(text.stdout.split_once("To revert: ").unwrap().1);
    let good = text.stderr.rsplit('`').nth(1).unwrap();
    let again = project.sh(&format!("git env bisect --json {good} -- sh -c 'test $A$C = 11'"));
    assert_eq!(culprits(&again.json()), [".env C"]);
}

#[test]
fn the_default_good_config_is_older_than_each_file_that_was_recorded_together() {
    let project = edited_file("app.yaml", "a: 1\n", "a: 2\n");
    project.sh("until test .env -nt app.yaml; do touch .env; done");
    let outcome = project.git_env_json(["bisect", "--", "grep", "-q", "a: 1", "app.yaml"]);
    assert_eq!(culprits(&outcome), ["app.yaml a"]);
}

#[test]
fn the_good_config_is_a_time_or_the_one_before_the_latest_changes() {
    let project = Sandbox::new("A=1\nB=1\n");
    project.git_env(["status"]);
    project.try_git_env(["bisect", "--", "false"]).exits(2).stderr_has("--good");
    project.git_env(["set", "A=2", "--apply"]);
    let run = |arguments: &[&str], script: &str| {
        project.git_env_json([&["bisect"], arguments, &["--", "sh", "-c", script]].concat())
    };
    assert_eq!(run(&[], "test $A = 1")["good"]["origin"], "before_last_change");
    project.write(".env", "A=2\nB=2\n");
    let outcome = run(&[], "test $B = 1");
    assert_eq!(outcome["good"]["origin"], "before_edits");
    assert_eq!(outcome["differences"], 1);

    let outcome = run(&["--good", "yesterday"], "test $A = 1");
    project.sh(outcome["revert_command"].as_str().unwrap());
    assert_eq!(project.read(".env"), "A=1\nB=2\n");
    project.try_git_env(["bisect", "--good", "soon", "--", "false"]).exits(2).stderr_has("a time");
}

#[test]
fn a_file_that_git_env_first_changed_after_the_snapshot_is_compared_too() {
    let project = Sandbox::new("A=1\n");
    project.write("other.json", "{\"a\": 1, \"b\": 1}\n");
    project.git_env(["snapshot", "create", "good"]);
    project.git_env(["set", "-f", "other.json", "a=2", "b=3", "--apply"]);
    assert_finds_and_reverts(&project, "! grep -q 3 other.json", &["other.json b"]);
}

#[test]
fn restore_with_key_changes_only_that_key_or_says_why_not() {
    let project = edited_file("app.yaml", "hosts: [a]\n", "hosts: [b, a]\n");
    project.write(".env", "# new\nA=2\nB=1\n");
    project.git_env(["restore", "good", "--key", "A"]);
    assert_eq!(project.read(".env"), "# new\nA=1\nB=1\n");
    project.git_env(["restore", "good", "--key", "A"]).stderr_has("A has not changed");
    project.try_git_env(["restore", "good", "--key", "NONE"]).exits(1);
    project
        .try_git_env(["restore", "good", "--key", "hosts[0]"])
        .exits(1)
        .stderr_has("all of hosts");
    project.try_git_env(["restore", "--key", "A"]).exits(2);
}
