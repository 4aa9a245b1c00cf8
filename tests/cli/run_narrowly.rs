//! `run --only` and `run --as-file`.

use std::fs;
use std::io::{BufRead, BufReader};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Stdio};

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

use crate::sandbox::{OnePassword, Sandbox, is_alive, wait_until};

#[test]
fn only_passes_the_matching_variables_and_fetches_nothing_else() {
    let project = Sandbox::new(
        "PASSWORD=op://dev/db/password\nDB_URL=pg://app:${PASSWORD}@db\nDB_POOL=5\n\
         MAIL_TOKEN=op://dev/mail/token\nBROKEN=${MISSING:?}\nUSES_BROKEN=${BROKEN}\n\
         USES_MAIL=${MAIL_TOKEN}\n",
    );
    let op = OnePassword::install(&project, &[("op://dev/db/password", "plum-tree-1")]);
    project
        .write(".git-env.toml", "[vars.OTHER]\nrequired = true\n[vars.DB_POOL]\ntype = \"port\"\n");
    let run = project.git_env(["run", "--only", "DB_*", "--set", "EXTRA=1", "--", "env"]);
    let run = run.stdout_has("DB_URL=pg://app:plum-tree-1@db\n").stdout_has("EXTRA=1\n");
    assert!(!run.stdout.contains("PASSWORD=") && !run.stdout.contains("MAIL"), "{run}");
    let export = project.git_env(["export", "--reveal", "--only", "DB_URL", "--only", "*POOL"]);
    assert_eq!(export.stdout, "DB_POOL=5\nDB_URL=pg://app:plum-tree-1@db\n");
    assert!(op.calls().iter().all(|call| !call.contains("mail")));

    let refused = |options: &str| project.try_sh(&format!("git env run {options} -- echo ran"));
    for (options, cause) in [
        ("--only USES_BROKEN", "BROKEN"),
        ("--only USES_MAIL", "cannot be fetched"),
        ("--only DB_POOL --set DB_POOL=x", "DB_POOL"),
        ("--only DB_POOL --only POOL", "no variable matches POOL"),
        ("--only 'VITE_*'", "no variable matches VITE_*"),
        ("--only DB_URL,DB_POOL", "give the flag once for each pattern"),
    ] {
        assert_eq!(refused(options).exits(1).stderr_has(cause).stdout, "");
    }
    project.try_git_env(["export", "--only", "NOTHING_*"]).exits(1).stderr_has("no variable");
}

#[test]
fn a_secret_that_is_left_out_does_not_arrive_through_the_shell() {
    let project = Sandbox::new("API_TOKEN=plum-tree-plum-tree\nPORT=1\nMODE=file\n");
    project.git_env(["encrypt", "--apply"]);
    let run = project.sh("GIT_ENV_KEY=$(cat ~/.local/share/git-env/identity) API_TOKEN=older \
        COPY='Bearer plum-tree-plum-tree' MODE=shell OWN_TOKEN=mine git env run --only PORT -- env");
    for text in ["GIT_ENV_KEY", "API_TOKEN", "plum"] {
        assert!(!run.stdout.contains(text), "{run}");
    }
    run.stdout_has("PORT=1\n").stdout_has("MODE=shell\n").stdout_has("OWN_TOKEN=mine\n");

    let encoded = "COPY=$(printf user:plum-tree-plum-tree | base64) git env run";
    for flags in ["--only PORT", "--no-secrets"] {
        project.try_sh(&format!("{encoded} {flags} -- printenv COPY")).exits(1);
    }
    project.sh(&format!("{encoded} --only API_TOKEN -- printenv COPY"));

    // Someone without access can still run with the plain values.
    let run = project.sh("HOME=~/other API_TOKEN=older git env run --only PORT -- env");
    assert!(!run.stdout_has("PORT=1\n").stdout.contains("API_TOKEN"));
}

#[test]
fn as_file_passes_the_exact_value_and_removes_it_after_any_end() {
    let project = Sandbox::new("TLS_KEY='plum-tree-1\nsecond line\n'\nEMPTY=\nOTHER=1\n");
    fs::create_dir(project.home.join("run")).unwrap();
    let run = |arguments: &str| {
        let run = project.try_sh(&format!("XDG_RUNTIME_DIR=~/run git env run {arguments}"));
        assert_eq!(project.home.join("run").read_dir().unwrap().count(), 0, "{run}");
        run
    };
    let twice = run("--only OTHER --as-file TLS_KEY --as-file EMPTY -- \
        sh -c 'cat $TLS_KEY $EMPTY; sh -c \"cat $TLS_KEY\"; echo $TLS_KEY >&2; exit 7'");
    let twice = twice.exits(7).stderr_has(project.home.join("run").to_str().unwrap());
    assert_eq!(twice.stdout, "plum-tree-1\nsecond line\n".repeat(2));
    let masked = run("--as-file TLS_KEY --redact -- sh -c 'cat $TLS_KEY'").exits(0);
    assert!(!masked.stdout_has("***redacted***").stdout.contains("plum"));
    run("--as-file TLS_KEY -- no-such-program").exits(127);
    run("--as-file TLS_KEY --as-file TLS_KYE -- true").exits(1).stderr_has("TLS_KYE is not set");

    let inside = "XDG_RUNTIME_DIR=$PWD git env run --as-file TLS_KEY -- printenv TLS_KEY";
    assert!(!Path::new(&project.sh(inside).stdout).starts_with(&project.dir));
    let ignored = "trap '' HUP; git-env run --as-file TLS_KEY -- sh -c 'kill -HUP $$; echo alive'";
    project.sh(ignored).stdout_has("alive");
}

/// Starts a command that waits, and returns git env's process, the file and the command's pid.
fn start_waiting(project: &Sandbox, options: &[&str]) -> (Child, PathBuf, String) {
    let command = ["--", "sh", "-c", "echo $TLS_KEY $$; exec sleep 100"];
    // Tests that run in the background inherit ignored signals, and git env would keep them so.
    let with_default_signals = "import os, signal as s, sys
for number in s.SIGINT, s.SIGHUP: s.signal(number, s.SIG_DFL)
os.execvp('git-env', ['git-env', *sys.argv[1:]])";
    let mut python = project.command("python3");
    python.args(["-c", with_default_signals, "run", "--as-file", "TLS_KEY"]);
    let mut child = python.args(options).args(command).stdout(Stdio::piped()).spawn().unwrap();
    let line = BufReader::new(child.stdout.as_mut().unwrap()).lines().next().unwrap().unwrap();
    let (file, pid) = line.rsplit_once(' ').unwrap();
    (child, file.into(), pid.into())
}

#[test]
fn as_file_is_private_and_is_removed_after_a_signal() {
    let project = Sandbox::new("TLS_KEY=plum-tree-1\n");
    let mode = |path: &Path| path.metadata().unwrap().permissions().mode() & 0o777;
    for options in [&[][..], &["--redact"]] {
        for signal in [Signal::SIGINT, Signal::SIGTERM, Signal::SIGHUP] {
            let (mut child, file, _) = start_waiting(&project, options);
            assert_eq!((mode(&file), mode(file.parent().unwrap())), (0o600, 0o700));
            // Another run must not take this directory for a leftover.
            project.git_env(["run", "--as-file", "TLS_KEY", "--", "true"]);
            assert_eq!(fs::read_to_string(&file).unwrap(), "plum-tree-1");
            kill(Pid::from_raw(child.id() as i32), signal).unwrap();
            assert_eq!(child.wait().unwrap().signal(), Some(signal as i32));
            assert!(!file.parent().unwrap().exists());
        }
    }
    let (mut child, file, pid) = start_waiting(&project, &[]);
    child.kill().unwrap();
    child.wait().unwrap();
    wait_until("the directory is gone", || !file.parent().unwrap().exists());
    if cfg!(target_os = "linux") {
        wait_until("the command has ended", || !is_alive(&project, &pid));
    } else {
        project.run("kill", [pid.as_str()]);
    }
}

#[test]
fn the_next_run_removes_the_files_that_a_killed_run_has_left() {
    let project = Sandbox::new("TLS_KEY=plum-tree-1\n");
    project.write("../run/git-env-files-0/1-TLS_KEY", "plum-tree-1");
    project.write("../run/other/file", "");
    project.sh("XDG_RUNTIME_DIR=~/run git env run --as-file TLS_KEY -- true");
    assert!(!project.has("../run/git-env-files-0") && project.has("../run/other/file"));
}
