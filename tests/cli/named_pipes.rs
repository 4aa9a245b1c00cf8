//! A layer that is a named pipe, as 1Password serves `.env`.

use std::process::Child;

use crate::sandbox::{Sandbox, contains_text, files_under};

const VALUES: &str = "DB_PASSWORD=plum-tree-1\nHOST=pipe\nURL=${HOST}/x\nMODE=pipe\n";
const SHORT_TIMEOUT: &str = "[references]\ntimeout = \"1s\"\n";

/// Serves the text of its argument to each reader in two parts, and counts the readers.
const SERVER: &str = "
import os, sys, time
while True:
    with open(sys.argv[1], 'w') as pipe:
        with open(os.path.expanduser('~/reads'), 'a') as log:
            log.write('x')
        pipe.write(os.environ['TEXT'][:9])
        pipe.flush()
        time.sleep(float(sys.argv[2]))
        pipe.write(os.environ['TEXT'][9:])
    time.sleep(0.5)
";

struct Writer(Child);

impl Writer {
    fn start(project: &Sandbox, text: &str, pause_seconds: &str) -> Self {
        let mut command = project.command("python3");
        Self(command.args(["-c", SERVER, ".env", pause_seconds]).env("TEXT", text).spawn().unwrap())
    }
}

impl Drop for Writer {
    fn drop(&mut self) {
        _ = self.0.kill();
        _ = self.0.wait();
    }
}

fn reads(project: &Sandbox) -> usize {
    project.sh("touch ~/reads; cat ~/reads").stdout.len()
}

fn with_pipe() -> Sandbox {
    let project = Sandbox::new("");
    project.sh("rm .env && mkfifo .env");
    project
}

#[test]
fn run_reads_a_pipe_once_and_keeps_its_place_among_the_layers() {
    let project = Sandbox::new("");
    project.sh("rm .env && mkfifo ~/served && ln -s ~/served .env");
    project.write(".env.local", "HOST=local\nCOPY=<${MODE}>\n");
    project.write(".git-env.toml", "[vars.DB_PASSWORD]\nrequired = true\n");
    let _writer = Writer::start(&project, VALUES, "0");

    let run = project.git_env(["run", "--", "printenv", "DB_PASSWORD", "URL", "COPY"]);
    assert_eq!((&*run.stdout, &*run.stderr), ("plum-tree-1\nlocal/x\n<pipe>\n", ""));
    assert_eq!(reads(&project), 1);
    let masked = project.git_env(["run", "--redact", "--", "printenv", "DB_PASSWORD"]);
    assert_eq!(masked.stdout, "***redacted***\n");
    assert_eq!(project.get_with(["-f", ".env", "MODE"]), "pipe");
    for file in files_under(&project.home).iter().filter(|file| file.is_file()) {
        assert!(!contains_text(&std::fs::read(file).unwrap(), "plum-tree-1"), "{file:?}");
    }
}

#[test]
fn commands_that_start_together_each_get_the_whole_pipe() {
    let project = with_pipe();
    let _writer = Writer::start(&project, VALUES, "0.3");
    let all = project.sh("for n in 1 2 3; do git env run -- printenv DB_PASSWORD & done; wait");
    assert_eq!(all.stdout, "plum-tree-1\n".repeat(3));
    assert_eq!(reads(&project), 3);
}

#[test]
fn the_app_does_not_start_if_the_pipe_gives_nothing() {
    let project = with_pipe();
    let fails_with = |cause: &str| {
        project.try_git_env(["run", "--", "touch", "started"]).exits(1).stderr_has(cause);
        assert!(!project.has("started"));
    };
    let empty = Writer::start(&project, "", "0.1");
    fails_with("cannot read the named pipe .env: it gave no variables");
    drop(empty);
    project.write(".git-env.toml", SHORT_TIMEOUT);
    fails_with("no program wrote to it within 1s");
    let _stalled = Writer::start(&project, VALUES, "60");
    fails_with("within 1s");
}

#[test]
fn other_commands_neither_open_nor_replace_a_pipe() {
    let project = Sandbox::new("OLD=1\n");
    project.write(".env.example", "DB_PASSWORD=\nPORT=1\n");
    project.write(".git-env.toml", "[vars.DB_PASSWORD]\nrequired = true\n");
    project.commit_all();
    project.sh("git worktree add -q ../linked && echo OTHER=1 > ../linked/.env");
    project.sh("git env snapshot create before && git env set OLD=2 --apply --allow invalid");
    project.sh("rm .env && mkfifo .env");
    let _writer = Writer::start(&project, VALUES, "0");

    for command in ["list", "status", "check"] {
        let notes = project.git_env([command]).stderr;
        assert_eq!(notes.matches(".env is a named pipe, and was not read").count(), 1, "{notes}");
    }
    assert_eq!(project.check_problems(&[]), [""; 0]);
    for command in [
        "git env undo",
        "git env snapshot restore before -f .env --yes",
        "git env set -f .env A=1 --apply",
        "echo A=1 | git env write .env --apply",
        "GIT_EDITOR='echo A=1 >>' git env edit .env --apply",
        "git env export -o .env --reveal --no-secrets",
    ] {
        project.sh(&format!("! {{ {command}; }} && test -p .env"));
    }
    for command in [
        "git env init --yes && git env snapshot create && git env scan",
        "git env template fill --apply",
        "git env hub sync",
        "cd ../linked && git env hub sync --to main",
        "git env encrypt DB_PASSWORD --apply",
        "git -c user.name=a -c user.email=a@example.com commit --allow-empty -qm hooks",
    ] {
        project.sh(&format!("({command}); test -p .env"));
    }
    project.git_env(["set", "COLOR=red", "--apply"]);
    assert!(project.read(".env.local").contains("COLOR=red"));
    assert!(!project.read(".env.local").contains("PORT"), "it would hide the pipe's value");
    assert_eq!(reads(&project), 0);
}

#[test]
fn import_reads_a_pipe_like_an_encrypted_layer() {
    let project = with_pipe();
    project.write(".git-env.toml", SHORT_TIMEOUT);
    project.try_git_env(["import", ".env"]).exits(1).stderr_has("no program wrote to it");
    project.remove(".git-env.toml");
    let _writer = Writer::start(&project, "A=real\nB=pa$word-plum\nURL=${A}/x\n", "0");
    let run = project.git_env(["import", ".env", "--apply"]).stderr_has(".env.local wins over it");
    let output = run.both_streams() + &project.git_env(["show", ".env.local"]).stdout;
    assert!(!["=real", "plum", "not read"].iter().any(|text| output.contains(text)), "{output}");
    assert_eq!(project.read(".env.local"), "A=real\nB='pa$word-plum'\nURL=\"${A}/x\"\n");
    assert_eq!(reads(&project), 1);
}

#[test]
fn the_variables_of_a_pipe_that_was_not_read_are_not_known() {
    let project = Sandbox::new("OLD=1\n");
    project.write(".env.local", "A=1\nCOPY=<${MODE}>\n");
    project.git_env(["snapshot", "create", "before"]);
    project.sh("rm .env .env.local && mkfifo .env");
    project.write(".env.example", "DB_PASSWORD=\nPORT=1\n");
    let _writer = Writer::start(&project, VALUES, "0");

    for command in ["get HOST", "explain HOST", "get -f .env HOST", "unset HOST"] {
        project.try_sh(&format!("HOST=copy git env {command}")).exits(1).stderr_has("not known");
    }
    for command in ["list", "check"] {
        let shown = project.git_env([command]).both_streams();
        assert!(shown.contains("the variables of .env are not known"), "{shown}");
    }
    project.git_env(["restore", "before", "--yes"]).stderr_has(".env was not restored");
    project.try_git_env(["get", "COPY"]).exits(1).stderr_has("not known");

    let exported = project.try_git_env(["export", "--no-secrets", "--json"]).exits(1).json();
    assert!(exported["complete"] == false && exported["content"] == "A=1\n", "{exported}");
    let left_out = "all variables of .env are left out";
    project.git_env(["run", "--no-secrets", "--", "true"]).stderr_has(left_out);
    project.try_git_env(["export"]).exits(1).stderr_has(left_out);
    project.try_git_env(["export", "--reveal", "-o", "out"]).exits(1).stderr_has("never written");
    assert_eq!(reads(&project), 0);

    project.remove(".env.local");
    let checked = project.git_env(["check", "--fetch"]).both_streams();
    assert!(!checked.contains("does not exist") && !checked.contains("not read"), "{checked}");
    assert!(checked.contains("(.env)"), "{checked}");
}
