//! The cache of fetched values, and commands that fetch at the same time.

use std::fs;
use std::path::PathBuf;
use std::process::Child;

use serde_json::json;

use crate::providers::{define_provider, fetch, install_script, take_calls};
use crate::sandbox::{OnePassword, Run, Sandbox, contains_text, files_under, wait_until};

const REFERENCE: &str = "op://dev/db/word";
const SECRET: &str = "damson-and-greengage";

fn set_cache(project: &Sandbox, time: &str) {
    project.write(".git-env.toml", format!("[references]\ncache = \"{time}\"\n"));
}

/// The files that hold fetched values. Fails if git env has written `SECRET` anywhere in clear.
fn stored_values(project: &Sandbox) -> Vec<PathBuf> {
    let mut files = files_under(&project.home.join(".local/state"));
    for file in files.iter().chain(&files_under(&project.dir)) {
        assert!(!contains_text(&fs::read(file).unwrap(), SECRET), "{file:?}");
    }
    files.retain(|file| {
        file.parent().unwrap().ends_with("references") && file.metadata().unwrap().len() > 0
    });
    files
}

#[test]
fn a_cached_value_is_encrypted_and_serves_only_its_own_account() {
    let project = Sandbox::new("");
    let op = OnePassword::install(&project, &[(REFERENCE, SECRET)]);
    let get = |variables: &[&str]| fetch(&project, variables, &[REFERENCE])[0].take();

    assert_eq!([get(&[]), get(&[])], [SECRET; 2]);
    assert_eq!((op.take_calls().len(), stored_values(&project).len()), (2, 0));

    set_cache(&project, "8h");
    get(&[]);
    op.set(REFERENCE, "rotated");
    assert_eq!(get(&["UNRELATED=1"]), SECRET);
    assert_eq!((op.take_calls().len(), stored_values(&project).len()), (1, 1));
    assert_eq!(get(&["OP_ACCOUNT=other"]), "rotated");
    assert_eq!(get(&[]), SECRET);
    project.write("../.config/op/config", r#"{"latest_signin": "other"}"#);
    assert_eq!(get(&[]), "rotated");

    op.set(REFERENCE, "after the damage");
    fs::write(&stored_values(&project)[0], "damaged").unwrap();
    assert_eq!(get(&[]), "after the damage");

    // A shorter time also holds for the values that are already there.
    op.set(REFERENCE, "newest");
    set_cache(&project, "1ms");
    assert_eq!(get(&[]), "newest");

    set_cache(&project, "8h");
    let code = "op://dev/db/code?attribute=otp";
    for number in ["111111", "222222"] {
        op.set(code, number);
        assert_eq!(fetch(&project, &[], &[code]), json!([number]));
    }
}

#[test]
fn the_cache_has_a_limit_and_is_removed_once_it_is_turned_off() {
    let project = Sandbox::new("");
    OnePassword::install(&project, &[(REFERENCE, SECRET)]);
    set_cache(&project, "30d");
    fetch(&project, &[], &[REFERENCE]);
    assert_eq!(stored_values(&project).len(), 1);

    for (value, message) in [
        ("\"8760h\"", "limited to 30 days"),
        ("false", "to turn the cache off, remove this line"),
        ("\"off\"", "to turn the cache off, remove this line"),
    ] {
        project.write(".git-env.toml", format!("[references]\ncache = {value}\n"));
        project.try_git_env(["list"]).exits(2).stderr_has(".git-env.toml:2").stderr_has(message);
    }

    project.remove(".git-env.toml");
    fetch(&project, &[], &[REFERENCE]);
    assert!(stored_values(&project).is_empty());
}

#[test]
fn an_expired_value_is_removed_by_a_fetch_that_fails() {
    let project = Sandbox::new("");
    let op = OnePassword::install(&project, &[(REFERENCE, SECRET)]);
    set_cache(&project, "3s");
    fetch(&project, &[], &[REFERENCE]);
    assert_eq!(stored_values(&project).len(), 1);

    op.set_down(true);
    wait_until("the value is removed", || {
        project.try_git_env(["run", "--", "true"]);
        stored_values(&project).is_empty()
    });
}

#[test]
fn a_cached_read_starts_no_process_and_still_notices_another_command() {
    let project = Sandbox::new("");
    set_cache(&project, "8h");
    define_provider(&project, "echo \"$* $ACCOUNT\"");
    project.git(["config", "--global", "include.path", "more.gitconfig"]);
    assert_eq!(fetch(&project, &[], &["ref+mine://a"]), json!(["a "]));
    take_calls(&project);

    let git = project.sh("command -v git").stdout;
    let calls_of_cached_run = || {
        install_script(&project, "git", &format!("exec {} \"$@\"", git.trim()));
        let git_env = env!("CARGO_BIN_EXE_git-env");
        let run = project.run("env", ["TERM_SESSION_ID=2", git_env, "run", "--", "printenv", "V0"]);
        project.remove("../bin/git");
        assert_eq!(run.stdout, "a \n");
        take_calls(&project)
    };
    assert_eq!(calls_of_cached_run(), [""; 0]);
    project.git_env(["reference", "allow"]);
    assert_eq!(calls_of_cached_run(), [""; 0]);

    assert_eq!(fetch(&project, &["ACCOUNT=work"], &["ref+mine://a"]), json!(["a work"]));
    project.write("../more.gitconfig", "[env \"provider.mine\"]\ncommand = mine new\n");
    assert_eq!(fetch(&project, &[], &["ref+mine://a"]), json!(["new a "]));
}

/// Starts four commands while a prompt is open, and then lets the prompt end.
#[cfg(target_os = "linux")]
fn run_together(project: &Sandbox, op: &OnePassword) -> Vec<Run> {
    let is_in_queue = |command: &Child| {
        let files = fs::read_dir(format!("/proc/{}/fd", command.id())).unwrap().flatten();
        let mut paths = files.filter_map(|file| fs::read_link(file.path()).ok());
        paths.any(|path| path.ends_with("provider.op.waiting.lock"))
    };
    op.set_held(true);
    let commands = [(); 4].map(|()| project.spawn(&["run", "--", "printenv", "A"]));
    wait_until("all wait", || !op.calls().is_empty() && commands.iter().all(is_in_queue));
    op.set_held(false);
    commands.into_iter().map(|command| command.wait_with_output().unwrap().into()).collect()
}

#[test]
#[cfg(target_os = "linux")]
fn commands_that_start_together_prompt_once_without_a_cache() {
    let project = Sandbox::new(&format!("A={REFERENCE}\n"));
    let op = OnePassword::install(&project, &[(REFERENCE, SECRET)]);

    op.set_declined(true);
    for run in run_together(&project, &op) {
        run.exits(1).stderr_has("declined");
    }
    assert_eq!(op.take_calls().len(), 1);

    op.set_declined(false);
    for run in run_together(&project, &op) {
        run.exits(0).stdout_has(SECRET);
    }
    assert_eq!((op.take_calls().len(), stored_values(&project).len()), (1, 0));
}

#[test]
fn a_refresh_renews_the_cache_and_clearing_empties_it() {
    let project = Sandbox::new(&format!("A={REFERENCE}\n"));
    let op = OnePassword::install(&project, &[(REFERENCE, SECRET)]);
    set_cache(&project, "8h");
    let run = |options: &[&str]| {
        project.git_env([&["run"], options, &["--", "printenv", "A"]].concat()).stdout
    };
    run(&[]);

    op.set(REFERENCE, "rotated");
    assert_eq!(run(&[]).trim(), SECRET);
    assert_eq!([run(&["--refresh"]), run(&[])], ["rotated\n"; 2]);
    assert_eq!(op.take_calls().len(), 2);

    for (command, value) in [("list", "listed"), ("explain", "explained")] {
        op.set(REFERENCE, value);
        project.git_env([command, "A", "--reveal", "--refresh"]).stdout_has(value);
    }

    project.git_env(["reference", "clear-cache"]);
    assert!(stored_values(&project).is_empty());
}
