//! Runs random manual edits, deletions, checkouts and commands. The model is the list of all states
//! that a command has seen, and each of them must come back by its snapshot and by its time.

use std::collections::BTreeSet;

use crate::going_back::now;
use crate::model_based::{Dice, seeds};
use crate::sandbox::{Sandbox, column};

/// Git ignores the first two files, except that the branch `tracks-env` tracks `.env`. Every branch
/// tracks its own version of the last file.
const FILES: [&str; 3] = [".env", ".env.local", "app.json"];
const BRANCHES: [&str; 3] = ["main", "other", "tracks-env"];
const READERS: [&str; 5] = ["status", "diff", "log", "check", "scan --staged"];

/// The content of each of `FILES`, or `None` if it is missing.
type Files = [Option<String>; 3];

fn read_files(project: &Sandbox) -> Files {
    FILES.map(|file| std::fs::read_to_string(project.dir.join(file)).ok())
}

fn project_with_branches() -> Sandbox {
    let project = Sandbox::new("A=branch\n");
    project.write(".git-env.toml", "files = [\"app.json\"]\n");
    for branch in BRANCHES {
        project.git(["checkout", "-qB", branch]);
        project.write("app.json", format!("{{\"branch\": \"{branch}\"}}\n"));
        if branch == "tracks-env" {
            project.git(["add", "-f", ".env"]);
        }
        project.commit_all();
    }
    project.git(["checkout", "-q", "main"]);
    project.write(".env", "A=own\n");
    project
}

/// A shell command that changes the files without git env.
fn outside_change(dice: &mut Dice) -> String {
    let file = FILES[dice.below(FILES.len())];
    let key = ["A", "B"][dice.below(2)];
    let value = dice.below(50);
    match dice.below(8) {
        0 | 1 => format!("git checkout -qf {}", BRANCHES[dice.below(BRANCHES.len())]),
        2 => format!("rm -f {file}"),
        3 => format!("echo '\"broken {value}' >> {file}"),
        _ if file == "app.json" => format!("echo '{{\"{key}\": {value}}}' > {file}"),
        4 | 5 => format!("echo {key}={value} >> {file}"),
        _ => format!("echo {key}={value} > new && mv new {file}"),
    }
}

/// A command that reads every config file, and may change some. It is allowed to fail.
fn command(dice: &mut Dice) -> String {
    match dice.below(9) {
        0 | 1 => format!("git env set B={} --apply", dice.below(50)),
        2 => "git env undo".into(),
        3 => "git env restore".into(),
        _ => format!("git env {}", READERS[dice.below(READERS.len())]),
    }
}

/// A state that a command has seen, and a time at which the files were in that state.
struct Seen {
    files: Files,
    time: String,
}

fn run_random_steps(project: &Sandbox, dice: &mut Dice, script: &mut String) -> Vec<Seen> {
    let mut seen = Vec::new();
    let mut run = |line: String| {
        *script += &format!("{line}\n");
        project.try_sh(&line)
    };
    run("git env status".into()).exits(0);
    seen.push(Seen { files: read_files(project), time: now() });
    for _ in 0..16 {
        for _ in 0..=dice.below(2) {
            run(outside_change(dice)).exits(0);
        }
        let before = read_files(project);
        let result = run(command(dice));
        assert!((0..=2).contains(&result.code), "{result}");
        let after = read_files(project);
        if before != after {
            // The command saw this state and replaced it. The state ended with the newest entry.
            let newest = &project.git_env_json(["log", "-n", "1"])["entries"][0];
            let end: jiff::Timestamp = newest["timestamp"].as_str().unwrap().parse().unwrap();
            let time = (end - jiff::SignedDuration::from_nanos(1)).to_string();
            seen.push(Seen { files: before, time });
        }
        seen.push(Seen { files: after, time: now() });
    }
    seen
}

/// Restores each file that `source` has, and returns the files. `-f` also restores a tracked file.
fn restore_files(project: &Sandbox, source: &[&str]) -> Files {
    FILES.map(|file| {
        let arguments = [&["restore", "-f", file, "--allow", "tracked"], source].concat();
        let run = project.try_git_env(arguments);
        let is_absent =
            run.stderr.contains("does not have") || run.stderr.contains("does not hold");
        assert!(run.code == 0 || is_absent, "{run}");
        (!is_absent).then(|| project.read(file))
    })
}

fn check_every_seen_state_comes_back(seed: u64) {
    let project = project_with_branches();
    let mut script = format!("seed {seed}:\n");
    let seen = run_random_steps(&project, &mut Dice::new(seed), &mut script);

    let snapshots = column(&project.git_env_json(["snapshot", "list"])["snapshots"], "id");
    let restore_snapshot =
        |id: &serde_json::Value| restore_files(&project, &[id.as_str().unwrap()]);
    let in_snapshots: BTreeSet<_> = snapshots.iter().map(restore_snapshot).collect();
    for Seen { files, .. } in &seen {
        assert!(in_snapshots.contains(files), "no snapshot has {files:?}\n{script}");
    }

    project.git_env(["snapshot", "prune", "--older-than", "0s", "--keep", "0"]);
    for Seen { files, time } in &seen {
        assert_eq!(restore_files(&project, &["--at", time]), *files, "at {time}\n{script}");
    }
    project.git_env(["log", "--verify"]);
    project.git(["fsck"]);
}

#[test]
fn every_state_that_a_command_saw_can_be_brought_back() {
    seeds(3).for_each(check_every_seen_state_comes_back);
}
