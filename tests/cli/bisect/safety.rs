//! A bisect leaves the files as it found them, however it ends.

use std::process::{Child, Stdio};

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

use super::{bisect, culprits, edited, edited_file, operations};
use crate::sandbox::{Run, Sandbox, files_under, github_token, is_alive, wait_until};

/// Fails in the first trial. In the second, which has the good values, it waits for the file `go`.
const WAITS: &str = "test $A = 2 && exit 1; echo $$ > ../pid.tmp; mv ../pid.tmp ../pid; \
                     until test -e ../go; do sleep 0.02; done";

pub fn start_waiting_bisect(project: &Sandbox) -> Child {
    let child = project.spawn(&["bisect", "--good", "good", "--", "sh", "-c", WAITS]);
    wait_until("the second trial runs", || project.has("../pid"));
    child
}

/// Lets the waiting bisect continue, and returns its result.
pub fn resume(project: &Sandbox, bisect: Child) -> Run {
    project.write("../go", "");
    bisect.wait_with_output().unwrap().into()
}

/// Starts `set --apply`, and returns when it waits for the lock. It says so only on a terminal. Its
/// output goes to `../writer.log`.
pub fn start_waiting_writer(project: &Sandbox, assignment: &str) -> Child {
    let on_terminal = "import pty, sys; sys.exit(pty.spawn(sys.argv[1:]) != 0)";
    let script = format!(
        "python3 -c '{on_terminal}' git env --yes set {assignment} --apply >> ../writer.log"
    );
    project.write("../writer.log", "");
    let child = project.command("sh").args(["-c", &script]).stdin(Stdio::null()).spawn().unwrap();
    wait_until("the writer waits", || {
        project.read("../writer.log").contains("waiting for another")
    });
    child
}

pub fn end_with(child: Child, signal: Signal) -> Run {
    kill(Pid::from_raw(child.id() as i32), signal).unwrap();
    child.wait_with_output().unwrap().into()
}

fn bisect_entries(project: &Sandbox) -> usize {
    operations(project).iter().filter(|operation| *operation == "bisect").count()
}

#[test]
fn after_a_signal_the_files_are_restored_and_the_command_has_ended() {
    for (signal, status) in [(Signal::SIGINT, 130), (Signal::SIGTERM, 143), (Signal::SIGKILL, -1)] {
        let project = edited("A=1\n", "A=2\n");
        project.write(".env.local", "B=1\n");
        project.sh("chmod 640 .env.local");
        let child = start_waiting_bisect(&project);
        assert!(project.read(".env") == "A=1\n" && !project.has(".env.local"));

        end_with(child, signal).exits(status);
        if signal == Signal::SIGKILL {
            wait_until("the guard has recovered", || !project.has(".git/env/journal.json"));
        }
        assert_eq!([project.read(".env"), project.read(".env.local")], ["A=2\n", "B=1\n"]);
        assert_eq!(project.mode(".env.local"), 0o640);
        wait_until("the command has ended", || !is_alive(&project, project.read("../pid").trim()));
        assert_eq!(operations(&project), ["bisect", "hand_edit", "snapshot_create"]);
    }
}

#[test]
fn the_next_command_sees_the_current_config_after_a_kill_at_any_step() {
    let project = edited("A=1\nB=1\n", "A=2\nB=2\n");
    project.git_env(["set", "--temporary", "C=1"]);
    for step in 1.. {
        let entries = bisect_entries(&project);
        let script =
            format!("GIT_ENV_FAULT=kill:{step} git env bisect --good good -- grep -q A=1 .env");
        let status = project.try_sh(&script).code;
        assert_eq!(project.get("C"), "1", "step {step}");
        assert_eq!(project.read(".env"), "A=2\nB=2\n", "step {step}");
        assert!(bisect_entries(&project) <= entries + 1, "step {step}");
        if status == 0 {
            assert!(step > 20);
            break;
        }
        assert_eq!(status, 137, "step {step}");
    }
    let mut others = operations(&project);
    others.retain(|operation| operation != "bisect");
    assert_eq!(others, ["set", "hand_edit", "snapshot_create"]);
    assert!(!files_under(&project.home).iter().any(|file| file.ends_with("trial")));
}

#[test]
fn a_writing_command_fails_inside_a_trial_and_waits_outside() {
    let project = edited("A=1\n", "A=2\n");
    bisect(&project, "git env set B=1 --apply").exits(1).stderr_has("a bisect runs cannot change");

    let child = start_waiting_bisect(&project);
    let mut writer = start_waiting_writer(&project, "B=1");
    assert_eq!(project.read(".env"), "A=1\n");
    resume(&project, child).exits(0);
    assert!(writer.wait().unwrap().success());
    assert!(!project.read("../writer.log").contains("a bisect is running"));
    assert_eq!(project.read(".env"), "A=2\nB=1\n");
}

/// The trial with the good values hides `.env.local`, which has a hard link, and creates `old/api`.
fn with_added_and_removed_files() -> Sandbox {
    let project = Sandbox::new("A=1\n");
    project.write("old/api/.env", "B=1\n");
    project.git_env(["snapshot", "create", "good"]);
    project.sh("rm -r old && echo A=2 > .env.local && ln .env.local ../hard");
    project
}

#[test]
fn a_file_that_a_trial_removes_comes_back_as_the_same_file_after_a_kill_at_any_step() {
    let project = with_added_and_removed_files();
    let names = project.sh("git env status > /dev/null; ls -A").stdout;
    for step in 1.. {
        let test = "sh -c 'test -e old/api/.env && test ! -e .env.local'";
        let script = format!("GIT_ENV_FAULT=kill:{step} git env bisect --good good -- {test}");
        let status = project.try_sh(&script).code;
        assert_eq!(project.get("A"), "2", "step {step}");
        assert_eq!(project.sh("test .env.local -ef ../hard && ls -A").stdout, names, "step {step}");
        if status != 137 {
            assert!(status == 0 && step > 20, "step {step}");
            break;
        }
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_file_is_hidden_beside_itself_if_the_backups_are_on_another_file_system() {
    let state = tempfile::tempdir_in("/dev/shm").unwrap();
    let project = Sandbox::new("A=1\n");
    let script = format!(
        "export XDG_STATE_HOME={}; git env snapshot create good
         echo A=2 > .env.local; ln .env.local ../hard; ls -A > ../before
         git env bisect --good good -- sh -c 'git add -Af . && test $A = 1' || exit
         test .env.local -ef ../hard && ls -A | diff - ../before && ! git ls-files | grep aside",
        state.path().display()
    );
    project.sh(&script);
}

#[test]
fn symlinks_stay_symlinks() {
    let project = Sandbox::new("A=1\nB=1\n");
    project.sh("mkdir api && ln -s ../.env api/.env");
    project.git_env(["snapshot", "create", "good"]);
    project.write(".env", "A=2\nB=2\n");
    project.sh("ln -s .env .env.local");

    assert_eq!(culprits(&bisect(&project, "grep -q B=1 api/.env").exits(0).json()), [".env B"]);
    let outcome = bisect(&project, "test ! -e .env.local").exits(0).json();
    assert_eq!(culprits(&outcome), [".env.local null"]);
    assert_eq!(project.sh("readlink api/.env .env.local").stdout, "../.env\n.env\n");
    assert_eq!(project.read(".env"), "A=2\nB=2\n");
}

#[test]
fn an_old_secret_in_a_tracked_file_and_a_read_only_environment_need_consent() {
    let good = format!("token: {}\n", github_token("old"));
    let project = edited_file("app.yaml", &good, "token: none\n");
    project.commit_all();
    bisect(&project, "touch ran").exits(1).stdout_has("git tracks app.yaml");
    assert!(!project.has("ran"));
    project.git_env(["bisect", "--allow", "tracked", "--", "grep", "-q", "ghp_", "app.yaml"]);
    assert_eq!(project.read("app.yaml"), "token: none\n");

    let project = edited_file(".env.production", "P=1\n", "P=2\n");
    project.write(".git-env.toml", "read_only = [\"production\"]\n");
    bisect(&project, "false").exits(1).stdout_has("--allow read-only");
    let test = ["--", "grep", "-q", "P=1", ".env.production"];
    let outcome = project.git_env_json([&["bisect", "--allow", "read-only"], &test[..]].concat());
    project.sh(outcome["revert_command"].as_str().unwrap());
    assert_eq!(project.read(".env.production"), "P=1\n");
}
