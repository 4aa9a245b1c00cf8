//! The line for `.envrc`, with the real direnv and one bash that stays open.

use crate::sandbox::{Run, Sandbox, server_variable, wait_until};

const ENVRC: &str = "strict_env\neval \"$(git env direnv --reveal)\"\n";

/// Runs `script` in bash. `prompt` does what direnv's hook does before each prompt, and `settle`
/// repeats that until direnv has nothing to load, so that only a watched file can cause a reload.
#[track_caller]
fn in_shell(project: &Sandbox, script: &str) -> Run {
    project.write(".envrc", ENVRC);
    let start = r#"set -e
        prompt() { eval "$(direnv export bash)"; }
        settle() {
            for _ in $(seq 100); do
                code=$(direnv export bash); [ -n "$code" ] || return 0
                eval "$code"; sleep 0.2
            done
            echo "direnv never stops loading" >&2; return 1
        }
        direnv allow; prompt"#;
    project.run("bash", ["-c", &format!("{start}\n{script}")])
}

fn reveal_count(project: &Sandbox) -> usize {
    project.read(".git/env/audit.jsonl").matches(r#""operation":"reveal""#).count()
}

#[test]
#[ignore = "needs direnv"]
fn the_shell_follows_every_input_and_recovers_from_errors() {
    let project = Sandbox::new("A_KEY=plum-tree-1\nMODE=plain\n");
    project.git_env(["encrypt", "--apply"]);
    project.write(".env.staging", "MODE=staging\n");
    let shell = in_shell(
        &project,
        r#"show() { settle; echo "${A_KEY-none} ${MODE-none}"; }
        show
        git env set A_KEY=plum-tree-2 --apply >&2; show
        git env use staging >&2; show
        echo 'MODE=$file:mode.txt' > .env.staging.local; show
        printf from-file > mode.txt; show
        rm .env.staging.local; show
        echo 'not toml' > .git-env.toml; show
        echo 'layers = [".env"]' > .git-env.toml; show
        git env set MODE=temporary --temporary >&2; show
        for n in 1 2 3; do echo N=$n > .env; prompt; echo $N; done
        cd ..; show"#,
    );
    let expected = "plum-tree-1 plain\nplum-tree-2 plain\nplum-tree-2 staging\nnone none\n\
        plum-tree-2 from-file\nplum-tree-2 staging\nnone none\nnone plain\nnone temporary\n\
        1\n2\n3\nnone none\n";
    assert_eq!(shell.stdout, expected, "{shell}");
    shell.stderr_has("there is no file mode.txt").stderr_has("error: .git-env.toml:1");
}

#[test]
#[ignore = "needs direnv"]
fn only_the_first_reveal_of_a_value_is_logged() {
    let project = Sandbox::new("A_KEY=plum-tree-1\nMODE=1\n");
    let refused = project.try_git_env(["direnv"]).exits(1).stdout_has("watch_file");
    assert!(!refused.both_streams().contains("plum"));
    in_shell(&project, "for n in 2 3; do echo MODE=$n >> .env; prompt; test $MODE = $n; done");
    assert_eq!(reveal_count(&project), 1);
    in_shell(&project, "echo A_KEY=plum-tree-2 >> .env; prompt; direnv reload; prompt");
    assert_eq!(reveal_count(&project), 2);
    project.git_env(["export", "--reveal"]);
    assert_eq!(reveal_count(&project), 3);
}

#[test]
#[ignore = "needs direnv"]
fn a_tracked_file_cannot_run_code_or_take_over_the_shell() {
    let project = Sandbox::new("");
    let text = "it's $(touch ran) `touch ran` \"; touch ran; \\\n! é";
    project.write("text", text);
    project.write("script", "#!/bin/sh\ntouch ran\n");
    project.sh("chmod +x script");
    project.write(
        ".env.development",
        "TEXT=$file:text\nBASH_ENV=./script\nPROMPT_COMMAND=./script\ndirenv=./script\nPATH=.\n\
         LD_PRELOAD=./script\nPS1=x\nRANDOM='a[`touch ran`]'\nOPTIND='a[`touch ran`]'\na.b=1\n",
    );
    project.commit_all();
    let script = r#"bash -c true; printf %s "$TEXT$BASH_ENV$PROMPT_COMMAND$LD_PRELOAD$PS1""#;
    let shell = in_shell(&project, script).stderr_has("run code: BASH_ENV, LD_PRELOAD");
    assert_eq!(shell.stdout, text);
    assert!(!project.has("ran"));

    project.write("text", "x".repeat(200_000));
    in_shell(&project, "/bin/sh -c true").stderr_has("larger than 64 KB");
}

#[test]
#[ignore = "needs direnv"]
fn later_commands_use_the_files_and_not_the_copies_in_the_shell() {
    let (project, port) = Sandbox::with_server("MODE=old\nGONE=1\nFLAGS=${FLAGS}-x\nOWN=file\n");
    let settings = project.read(".git-env.toml");
    project.write(".git-env.toml", format!("inherited = \"highest\"\n{settings}"));
    project.write(".env.development", "A_KEY=plum-tree-1\n");
    project.write(".env.staging", "MODE=staging\n");
    let shell = in_shell(
        &project,
        r#"export OWN=shell
        show='echo $MODE ${A_KEY-none} ${GONE-none} $FLAGS $OWN'
        git env run -e staging -- sh -c "$show"
        git env service start >&2
        git env set MODE=new --apply >&2
        git env unset GONE --apply >&2
        git env run -- sh -c "$show"
        git env run --no-secrets -- sh -c 'echo ${A_KEY-none} ${DIRENV_DIFF-none}'"#,
    );
    let expected = "staging none 1 -x shell\nnew plum-tree-1 none -x shell\nnone none\n";
    assert_eq!(shell.stdout, expected, "{shell}");
    assert_eq!(server_variable(port, "MODE").unwrap(), "new");
    assert_eq!(server_variable(port, "DIRENV_DIFF").unwrap(), "(unset)");
}

#[test]
#[ignore = "needs direnv"]
fn no_command_gets_direnvs_record_of_the_secrets_and_a_child_shell_loads_again() {
    let project = Sandbox::new("A_KEY=plum-tree-1\nMODE=plain\n");
    let shell = in_shell(
        &project,
        r#"test -n "$DIRENV_DIFF"
        for flags in '--only MODE' '--as-file A_KEY' '-e staging' --redact --no-secrets; do
            git env run $flags -- env | grep ^DIRENV_ || true
        done
        git env run --only MODE -- bash -c 'eval "$(direnv export bash 2> /dev/null)"; echo $A_KEY'
        echo dotenv > .envrc; direnv allow; direnv reload; prompt
        git env run --only MODE -- env | grep ^DIRENV_ || true"#,
    );
    assert_eq!(shell.stdout, "plum-tree-1\n", "{shell}");
    shell.stderr_has("secrets not passed to the command: A_KEY\n");
}

#[test]
#[ignore = "needs direnv"]
fn a_server_that_was_started_in_the_shell_loses_its_copies_when_it_is_taken_over() {
    let (project, port) = Sandbox::with_server("MODE=old\nGONE=1\nA_KEY=plum-tree-1\n");
    project.git_env(["encrypt", "--apply"]);
    project.write(".env.development", "ONLY_HERE=1\n");
    project.write(".env.staging", "MODE=staging\n");
    let start = "(OWN=1 python3 -c 'import os; os.setsid(); os.execlp(\"python3\", \"python3\", \
                 \"server.py\")' > /dev/null 2>&1 &)";
    in_shell(&project, start);
    wait_until("the server", || server_variable(port, "pid").is_some());
    project.git_env(["unset", "GONE", "--apply"]);
    project.git_env(["use", "staging"]);
    project.git_env(["service", "restart", "web", "--yes"]);
    let names = ["MODE", "A_KEY", "GONE", "ONLY_HERE", "OWN", "DIRENV_DIFF"];
    let values = names.map(|name| server_variable(port, name).unwrap());
    assert_eq!(values, ["staging", "plum-tree-1", "(unset)", "(unset)", "1", "(unset)"]);
}
