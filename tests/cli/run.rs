//! `git env run`.

use std::io::{BufRead, BufReader, Read};
use std::os::unix::process::ExitStatusExt;

use crate::sandbox::{Sandbox, github_token};

#[test]
fn the_command_gets_the_variables_and_replaces_the_process() {
    let project = Sandbox::new("A=1\nB=${A}2\nTOKEN=plum-tree-1\n");
    let run = project.sh(
        "echo in | git env run --set A=3 -- sh -c 'echo $A $B $TOKEN \"$1\"; cat' - '--json x'",
    );
    assert_eq!(run.both_streams(), "3 32 plum-tree-1 --json x\nin\n");
    project.try_git_env(["run", "--", "sh", "-c", "exit 42"]).exits(42);
    project
        .try_git_env(["run", "no-such-program"])
        .exits(127)
        .stderr_has("cannot run no-such-program");
    project.try_git_env(["run", "./.env"]).exits(126);
    assert_eq!(
        project.git_env(["run", "printenv", "PATH"]).stdout,
        project.run("printenv", ["PATH"]).stdout
    );

    let child = project.spawn(&["run", "--", "sh", "-c", "echo $$; kill -USR1 $$"]);
    let pid = child.id();
    let output = child.wait_with_output().unwrap();
    assert_eq!(
        (output.stdout, output.status.signal()),
        (format!("{pid}\n").into_bytes(), Some(nix::libc::SIGUSR1))
    );
}

#[test]
fn files_override_shell_variables_unless_the_shell_is_given_priority() {
    let project = Sandbox::new("A=file\nB=${A}!\n");
    let show = "-- sh -c 'echo $A $B'";
    let run = project
        .sh(&format!("A=shell git env run {show}"))
        .stderr_has("the files override your shell's A");
    assert_eq!(run.stdout, "file file!\n");
    assert_eq!(
        project.sh(&format!("A=shell git env run --inherited highest {show}")).both_streams(),
        "shell shell!\n"
    );
    project.write(".git-env.toml", "inherited = \"highest\"\n");
    assert_eq!(project.sh("A=shell git env get B").stdout, "shell!\n");
    assert_eq!(
        project.sh(&format!("A=shell git env run --set A=typed {show}")).stdout,
        "typed typed!\n"
    );
}

#[test]
fn a_profile_is_selected_by_name_or_by_the_script() {
    let project = Sandbox::new("A=base\nWHERE=base\n");
    project.write(".env.test", "WHERE=test\n");
    project.write(".env.development", "WHERE=development\n");
    project.write(".git-env.toml", "[overrides.test]\nA = \"${A}-test\"\n[overrides.dev]\nA = 7\n");
    project.sh("for tool in npm pnpm make; do printf '#!/bin/sh\\necho $A $WHERE' > ~/bin/$tool; chmod +x ~/bin/$tool; done");
    for (arguments, printed) in [
        ("-- npm test", "base-test test"),
        ("-- pnpm run test:unit", "base-test test"),
        ("-- npm run dev", "7 development"),
        ("-- npm run build", "base development"),
        ("-- make test", "base development"),
        ("--profile test -- make", "base-test test"),
        ("--profile test -e development --set A=x -- make", "x development"),
    ] {
        assert_eq!(
            project.sh(&format!("git env run {arguments}")).stdout.trim(),
            printed,
            "{arguments}"
        );
    }
    project
        .try_git_env(["run", "--profile", "tset", "--", "make"])
        .exits(2)
        .stderr_has("did you mean test?");
    project.remove(".git-env.toml");
    assert_eq!(project.git_env(["run", "--", "npm", "test"]).stdout, "base test\n");
}

#[test]
fn a_failed_check_stops_the_command() {
    let project = Sandbox::new("PORT=x\n");
    project.write(
        ".git-env.toml",
        "[vars]\nPORT = { type = \"port\" }\nAPI_KEY = { required = true }\n",
    );
    project
        .try_git_env(["run", "touch", "ran"])
        .exits(1)
        .stderr_has(".env:1: PORT must be a port")
        .stderr_has("API_KEY is required");
    assert_eq!(
        project.try_git_env(["--json", "run", "touch", "ran"]).exits(1).json()["error"]["kind"],
        "invalid"
    );
    assert!(!project.has("ran"));
    project.git_env(["run", "--no-check", "true"]);
    project.sh("API_KEY=k git env run --set PORT=80 true");
    project.git_env(["run", "--no-secrets", "--set", "PORT=80", "true"]);
}

#[test]
fn no_secrets_omits_the_secrets_of_the_files_and_of_the_shell() {
    let project = Sandbox::new(
        "PLAIN=seen\nTOKEN=plum-tree-1\nURL=x/${TOKEN}\nDB=postgres://u:pear-tree-2@h/d\n",
    );
    let shell = format!(
        "TOKEN=old-plum AWS_SECRET_ACCESS_KEY=fig-tree-3 COPY=plum-tree-1 ODD={} KEPT=yes",
        github_token("run")
    );
    let run = project.sh(&format!("{shell} git env run --no-secrets env"));
    let names: Vec<_> =
        run.stdout.lines().filter_map(|line| line.split_once('=')).map(|(name, _)| name).collect();
    assert!(
        ["PLAIN", "KEPT", "PWD", "HOME", "PATH"].iter().all(|name| names.contains(name)),
        "{names:?}"
    );
    run.stderr_has("not passed to the command: DB, TOKEN, URL, AWS_SECRET_ACCESS_KEY, COPY, ODD")
        .stdout
        .lines()
        .for_each(|line| {
            assert!(
                !["plum", "pear", "fig-", "ghp_"].iter().any(|secret| line.contains(secret)),
                "{line}"
            );
        });
}

#[test]
fn redact_masks_a_secret_that_comes_a_byte_at_a_time() {
    let project = Sandbox::new("TOKEN='plum tree 1'\nPLAIN=seen\n");
    project.write("slow.py", "import os, time\nfor byte in os.environb[b'TOKEN']:\n    os.write(1, bytes([byte]))\n    time.sleep(0.06)\nos.write(1, b' \\xff plum')\n");
    let output =
        project.spawn(&["run", "--redact", "python3", "slow.py"]).wait_with_output().unwrap();
    assert_eq!(output.stdout, b"***redacted*** \xff plum");

    let run = project
        .try_git_env(["run", "--redact", "--", "sh", "-c", "echo $PLAIN; echo $TOKEN >&2; exit 3"])
        .exits(3);
    assert_eq!((&*run.stdout, &*run.stderr), ("seen\n", "***redacted***\n"));
    let joined = project
        .sh("git env run --redact -- sh -c 'for n in 1 2 3; do echo o$n; echo e$n >&2; done' 2>&1");
    assert_eq!(joined.stdout, "o1\ne1\no2\ne2\no3\ne3\n");
    assert_eq!(project.sh("git env run --redact yes | head -n 1").stdout, "y\n");
    assert_eq!(
        project.sh("git env run --redact seq 300000 | cksum").stdout,
        project.sh("seq 300000 | cksum").stdout
    );
}

#[test]
fn redact_shows_a_prompt_at_once_and_passes_signals_on() {
    let project = Sandbox::new("TOKEN=plum-tree-1\n");
    let script =
        "trap 'echo bye; trap - TERM; kill $$' TERM; printf 'name?'; while :; do sleep 0.05; done";
    let mut child = project.spawn(&["run", "--redact", "sh", "-c", script]);
    let mut stdout = BufReader::new(child.stdout.take().unwrap());
    let mut seen = Vec::new();
    stdout.read_until(b'?', &mut seen).unwrap();
    project.sh(&format!("kill {}", child.id()));
    stdout.read_to_end(&mut seen).unwrap();
    assert_eq!(
        (&seen[..], child.wait().unwrap().signal()),
        (&b"name?bye\n"[..], Some(nix::libc::SIGTERM))
    );
}

#[test]
fn a_command_that_cannot_start_is_masked_with_the_secrets_of_its_profile() {
    let project = Sandbox::new("A=1\n");
    project.write(".env.staging", "DB_PASSWORD=plum-tree-1\n");
    project.write(".git-env.toml", "[overrides.staging]\nA = 2\n");
    project
        .try_git_env(["run", "--profile", "staging", "--", "psql plum-tree-1"])
        .exits(127)
        .stderr_has("cannot run psql ***redacted***");
}
