//! `run` and `export`.

use std::io::{BufRead, BufReader, Read};
use std::os::unix::process::ExitStatusExt;

use serde_json::json;

use crate::sandbox::{HOSTILE, Sandbox, github_token};

#[test]
fn the_command_gets_the_variables_and_is_the_process() {
    let project = Sandbox::new("A=1\nB=${A}2\nTOKEN=plum-tree-1\n");
    let run = project.ok(
        "echo in | git env run --set A=3 -- sh -c 'echo $A $B $TOKEN \"$1\"; cat' - '--json x'",
    );
    assert_eq!(run.all(), "3 32 plum-tree-1 --json x\nin\n");
    project.sh("git env run -- sh -c 'exit 42'").exits(42);
    project.sh("git env run no-such-program").exits(127).says("cannot run no-such-program");
    project.sh("git env run ./.env").exits(126);
    assert_eq!(project.ok("git env run printenv PATH").stdout, project.ok("printenv PATH").stdout);

    let child = project.spawn(&["run", "--", "sh", "-c", "echo $$; kill -USR1 $$"]);
    let (pid, output) = (child.id(), child.wait_with_output().unwrap());
    assert_eq!(
        (output.stdout, output.status.signal()),
        (format!("{pid}\n").into_bytes(), Some(nix::libc::SIGUSR1))
    );
}

#[test]
fn the_files_hide_the_shell_unless_it_is_told_to_win() {
    let project = Sandbox::new("A=file\nB=${A}!\n");
    let show = "-- sh -c 'echo $A $B'";
    let run =
        project.ok(&format!("A=shell git env run {show}")).says("the files hide your shell's A");
    assert_eq!(run.stdout, "file file!\n");
    assert_eq!(
        project.ok(&format!("A=shell git env run --inherited highest {show}")).all(),
        "shell shell!\n"
    );
    project.write(".git-env.toml", "inherited = \"highest\"\n");
    assert_eq!(project.ok("A=shell git env get B").stdout, "shell!\n");
    assert_eq!(
        project.ok(&format!("A=shell git env run --set A=typed {show}")).stdout,
        "typed typed!\n"
    );
}

#[test]
fn a_profile_is_named_or_follows_the_script() {
    let project = Sandbox::new("A=base\nWHERE=base\n");
    project.write(".env.test", "WHERE=test\n");
    project.write(".env.development", "WHERE=development\n");
    project.write(".git-env.toml", "[overrides.test]\nA = \"${A}-test\"\n[overrides.dev]\nA = 7\n");
    project.ok("for tool in npm pnpm make; do printf '#!/bin/sh\\necho $A $WHERE' > ~/bin/$tool; chmod +x ~/bin/$tool; done");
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
            project.ok(&format!("git env run {arguments}")).stdout.trim(),
            printed,
            "{arguments}"
        );
    }
    project.sh("git env run --profile tset -- make").exits(2).says("did you mean test?");
    assert_eq!(project.ok("rm .git-env.toml && git env run -- npm test").stdout, "base test\n");
}

#[test]
fn a_failed_check_stops_the_command() {
    let project = Sandbox::new("PORT=x\n");
    project.write(
        ".git-env.toml",
        "[vars]\nPORT = { type = \"port\" }\nAPI_KEY = { required = true }\n",
    );
    project
        .sh("git env run touch ran")
        .exits(1)
        .says(".env:1: PORT must be a port")
        .says("API_KEY is required");
    assert_eq!(
        project.sh("git env --json run touch ran").exits(1).json()["error"]["kind"],
        "invalid"
    );
    assert!(!project.has("ran"));
    project.ok("git env run --no-check true && API_KEY=k git env run --set PORT=80 true");
    project.ok("git env run --no-secrets --set PORT=80 true");
}

#[test]
fn no_secrets_leaves_out_those_of_the_files_and_of_the_shell() {
    let project = Sandbox::new(
        "PLAIN=seen\nTOKEN=plum-tree-1\nURL=x/${TOKEN}\nDB=postgres://u:pear-tree-2@h/d\n",
    );
    let shell = format!(
        "TOKEN=old-plum AWS_SECRET_ACCESS_KEY=fig-tree-3 COPY=plum-tree-1 ODD={} KEPT=yes",
        github_token("run")
    );
    let run = project.ok(&format!("{shell} git env run --no-secrets env"));
    let names: Vec<_> =
        run.stdout.lines().filter_map(|line| line.split_once('=')).map(|(name, _)| name).collect();
    assert!(
        ["PLAIN", "KEPT", "PWD", "HOME", "PATH"].iter().all(|name| names.contains(name)),
        "{names:?}"
    );
    run.says("left out: DB, TOKEN, URL, AWS_SECRET_ACCESS_KEY, COPY, ODD").stdout.lines().for_each(
        |line| {
            assert!(
                !["plum", "pear", "fig-", "ghp_"].iter().any(|secret| line.contains(secret)),
                "{line}"
            );
        },
    );
}

#[test]
fn redact_masks_a_secret_that_comes_a_byte_at_a_time() {
    let project = Sandbox::new("TOKEN='plum tree 1'\nPLAIN=seen\n");
    project.write("slow.py", "import os, time\nfor byte in os.environb[b'TOKEN']:\n    os.write(1, bytes([byte]))\n    time.sleep(0.06)\nos.write(1, b' \\xff plum')\n");
    let output =
        project.spawn(&["run", "--redact", "python3", "slow.py"]).wait_with_output().unwrap();
    assert_eq!(output.stdout, b"***redacted*** \xff plum");

    let run =
        project.sh("git env run --redact -- sh -c 'echo $PLAIN; echo $TOKEN >&2; exit 3'").exits(3);
    assert_eq!((&*run.stdout, &*run.stderr), ("seen\n", "***redacted***\n"));
    let joined = project
        .ok("git env run --redact -- sh -c 'for n in 1 2 3; do echo o$n; echo e$n >&2; done' 2>&1");
    assert_eq!(joined.stdout, "o1\ne1\no2\ne2\no3\ne3\n");
    assert_eq!(project.ok("git env run --redact yes | head -n 1").stdout, "y\n");
    assert_eq!(
        project.ok("git env run --redact seq 300000 | cksum").stdout,
        project.ok("seq 300000 | cksum").stdout
    );
}

#[test]
fn redact_shows_a_prompt_at_once_and_passes_signals_on() {
    let project = Sandbox::new("TOKEN=plum-tree-1\n");
    let script =
        "trap 'echo bye; trap - TERM; kill $$' TERM; printf 'name?'; while :; do sleep 0.05; done";
    let mut child = project.spawn(&["run", "--redact", "sh", "-c", script]);
    let (mut stdout, mut seen) = (BufReader::new(child.stdout.take().unwrap()), Vec::new());
    stdout.read_until(b'?', &mut seen).unwrap();
    project.ok(&format!("kill {}", child.id()));
    stdout.read_to_end(&mut seen).unwrap();
    assert_eq!(
        (&seen[..], child.wait().unwrap().signal()),
        (&b"name?bye\n"[..], Some(nix::libc::SIGTERM))
    );
}

#[test]
fn hostile_values_stay_text_in_every_format() {
    let project = Sandbox::new("odd.name=1\n");
    let assignments = HOSTILE.iter().enumerate().map(|(n, value)| format!("V{n}={value}"));
    assert!(
        project
            .command("git")
            .args(["env", "set", "--apply"])
            .args(assignments)
            .output()
            .unwrap()
            .status
            .success()
    );
    let print: String = (0..HOSTILE.len()).map(|n| format!(" \"$V{n}\"")).collect();
    project.write(
        "../check",
        format!("eval \"$(git env export --format shell)\" && printf '%s\\000'{print}"),
    );
    for shell in ["sh", "bash"] {
        let run =
            project.ok(&format!("{shell} ../check")).says("a shell has no such names: odd.name");
        assert_eq!(run.stdout.split_terminator('\0').collect::<Vec<_>>(), HOSTILE);
    }
    assert!(!project.has("pwned"));
    let exported = project.ok("git env export --format json").json();
    project.ok("git env export -o copy.env");
    for (n, value) in HOSTILE.iter().enumerate() {
        assert_eq!(exported[format!("V{n}")], *value);
        assert_eq!(project.get(&format!("V{n} -f copy.env")), *value);
    }
}

#[test]
fn export_leaves_secrets_out_and_says_so() {
    let project = Sandbox::new("A=1\nTOKEN=plum-tree-1\n");
    assert_eq!(project.sh("git env export").exits(1).says("secrets: TOKEN").stdout, "A=1\n");
    assert_eq!(project.ok("git env export --no-secrets --reveal").all(), "A=1\n");
    assert_eq!(project.json("export --no-secrets")["withheld"], json!(["TOKEN"]));
    assert_eq!(project.ok("git env export --reveal").stdout, "A=1\nTOKEN=plum-tree-1\n");
    assert_eq!(project.json("log")["entries"][0]["changes"][0]["variable"], "TOKEN");
}

#[test]
fn an_exported_file_is_private_ignored_and_loses_nothing() {
    let project = Sandbox::new("TOKEN=plum-tree-1\n");
    project.write("tracked.json", "{}");
    project.commit_all();
    project.ok("git env export --reveal --format json -o out.json && git check-ignore out.json");
    project.ok("echo mine > out.json && chmod 644 out.json && git env export --reveal -o out.json");
    assert_eq!(
        (project.read("out.json"), project.mode("out.json")),
        ("TOKEN=plum-tree-1\n".into(), 0o600)
    );
    project.ok("git env backup restore out.json --yes");
    assert_eq!(project.read("out.json"), "mine\n");

    project
        .sh("git env export --reveal -o tracked.json")
        .exits(1)
        .says("git could commit tracked.json");
    project.sh("git env export --no-secrets -o .env").exits(1).says("own config files");
    project.sh("echo theirs > ../far && git env export --reveal -o ../far").exits(1).says("--yes");
    assert_eq!(
        [project.read("tracked.json"), project.read(".env"), project.read("../far")],
        ["{}", "TOKEN=plum-tree-1\n", "theirs\n"]
    );
}

#[test]
fn an_export_replaces_no_file_that_the_settings_name() {
    let project = Sandbox::new("");
    project.write(
        ".git-env.toml",
        "layers = [\"cfg/dev.env\"]\n[services.a]\ncommand = \"true\"\nfiles = [\"app.json\"]\n",
    );
    for (file, text) in [("cfg/dev.env", "A=1\nTOKEN=plum-tree-1\n"), ("app.json", "{}")] {
        project.write(file, text);
        project
            .sh(&format!("git env export --no-secrets -o {file}"))
            .exits(1)
            .says("own config files");
        assert_eq!(project.read(file), text);
    }
}
