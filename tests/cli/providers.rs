//! Calls to secret managers, with the stand-in for `op` and with providers of the user's own.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::os::unix::process::ExitStatusExt;

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use serde_json::{Value, json};

use crate::sandbox::{OnePassword, Run, Sandbox, Terminal, is_alive, wait_until};

/// A script for `python3 -c` that prints the variables that its arguments name, as a JSON list.
pub const PRINT: &str =
    "import json, os, sys; print(json.dumps([os.environ[n] for n in sys.argv[1:]]))";

/// Writes the references to `.env` and runs an app that prints their values. `variables` are the
/// user's own, as `NAME=VALUE`.
pub fn try_fetch(project: &Sandbox, variables: &[&str], references: &[&str]) -> Run {
    let names: Vec<_> = (0..references.len()).map(|index| format!("V{index}")).collect();
    let lines = names.iter().zip(references).map(|(name, text)| format!("{name}='{text}'\n"));
    project.write(".env", lines.collect::<String>());
    let mut arguments = [variables, &["git", "env", "run", "--", "python3", "-c", PRINT]].concat();
    arguments.extend(names.iter().map(String::as_str));
    project.try_run("env", arguments)
}

#[track_caller]
pub fn fetch(project: &Sandbox, variables: &[&str], references: &[&str]) -> Value {
    try_fetch(project, variables, references).exits(0).json()
}

/// Checks that the app does not start, and that the error has `cause`.
#[track_caller]
pub fn fails(project: &Sandbox, variables: &[&str], reference: &str, cause: &str) -> Run {
    let run = try_fetch(project, variables, &[reference]).stderr_has("V0").stderr_has(cause);
    assert!(run.code != 0 && run.stdout.is_empty(), "{run}");
    run
}

/// Puts a shell script on PATH that adds its arguments to `~/calls`.
pub fn install_script(project: &Sandbox, name: &str, body: &str) {
    let path = project.home.join("bin").join(name);
    fs::write(&path, format!("#!/bin/sh\necho \"$*\" >> ~/calls\n{body}\n")).unwrap();
    fs::set_permissions(path, fs::Permissions::from_mode(0o755)).unwrap();
}

/// Defines the provider `ref+mine://` as a shell script.
pub fn define_provider(project: &Sandbox, body: &str) {
    install_script(project, "mine", body);
    project.git(["config", "--global", "env.provider.mine.command", "mine"]);
}

/// The calls of the scripts since this was last asked.
pub fn take_calls(project: &Sandbox) -> Vec<String> {
    let calls = fs::read_to_string(project.home.join("calls")).unwrap_or_default();
    project.write("../calls", "");
    calls.lines().map(str::to_owned).collect()
}

fn fetch_thirty(project: &Sandbox) -> Run {
    let references: Vec<_> = (10..40).map(|number| format!("ref+mine://item{number}")).collect();
    try_fetch(project, &[], &Vec::from_iter(references.iter().map(String::as_str)))
}

#[test]
fn one_password_gets_one_call_and_every_byte_arrives() {
    let project = Sandbox::new("");
    let awkward = " two\nlines {{ op://dev/db/user }} $HOME é\n";
    let secrets = [
        ("op://dev/db/user", "plum"),
        ("op://dev/My Item/notes", awkward),
        ("op://dev/db/empty", ""),
        ("op://dev/db/a}}b", "braces"),
    ];
    let op = OnePassword::install(&project, &secrets);

    let references = [secrets[0].0, secrets[1].0, secrets[2].0, "ref+op://dev/My%20Item/notes"];
    assert_eq!(fetch(&project, &[], &references), json!(["plum", awkward, "", awkward]));
    assert_eq!(op.take_calls().len(), 1);

    // A reference that would break out of the template is read alone.
    let values = fetch(&project, &[], &[secrets[0].0, secrets[2].0, secrets[3].0]);
    assert_eq!(values, json!(["plum", "", "braces"]));
    assert_eq!(op.take_calls()[1..], ["read op://dev/db/a}}b"]);
}

#[test]
fn a_failure_names_the_provider_the_cause_and_the_next_step() {
    let project = Sandbox::new("");
    let both = ["op://dev/db/user", "op://dev/db/word"];
    fails(&project, &[], both[0], "1Password is not installed").stderr_has("install `op`");
    let op = OnePassword::install(&project, &[(both[0], "plum"), (both[1], "pear")]);

    type Switch = fn(&OnePassword, bool);
    let switches: [(Switch, _); 3] = [
        (OnePassword::set_signed_out, "sign in with `op signin`"),
        (OnePassword::set_declined, "its prompt was declined"),
        (OnePassword::set_down, "1Password is unreachable"),
    ];
    for (set, message) in switches {
        set(&op, true);
        try_fetch(&project, &[], &both).exits(1).stderr_has(message);
        assert_eq!(op.take_calls().len(), 1, "{message}");
        set(&op, false);
    }

    for (bytes, cause) in [
        (b"a\xffb".to_vec(), "not UTF-8"),
        (b"a\0b".to_vec(), "NUL"),
        (vec![b'a'; 2 << 20], "limit of 1 MB"),
        (vec![b'a'; 33 << 20], "limit of 1 MB"),
    ] {
        op.set("op://dev/db/file", bytes);
        fails(&project, &[], "op://dev/db/file", cause);
    }

    // The bad reference is named, and the others are fetched: the cache has them afterwards.
    project.write(".git-env.toml", "[references]\ncache = \"1h\"\n");
    let run = try_fetch(&project, &[], &[both[0], "op://dev/absent/word", both[1]]).exits(1);
    run.stderr_has("V1 cannot be fetched: 1Password has no such secret");
    op.set_down(true);
    assert_eq!(fetch(&project, &[], &both), json!(["plum", "pear"]));
}

#[test]
fn a_reference_cannot_choose_a_server_a_token_an_option_or_a_file() {
    let project = Sandbox::new("");
    for program in ["op", "vault", "bao", "aws", "pass", "sops"] {
        install_script(&project, program, "exit 1");
    }
    define_provider(&project, "exit 1");
    project.write("../outside.yaml", "a: b\n");
    symlink("../outside.yaml", project.dir.join("link.yaml")).unwrap();
    symlink("..", project.dir.join("up")).unwrap();

    for (reference, cause) in [
        ("ref+vault://kv/a?address=http://127.0.0.1:1#/b", "option address is refused"),
        ("ref+vault://kv/a?secret_id=damson#/b", "option secret_id is refused"),
        ("ref+openbao://kv/a?token_file=damson#/b", "BAO_TOKEN"),
        ("ref+vault://kv/a?%61ddress=damson#/b", "cannot have this option"),
        ("ref+vault://127.0.0.1:1/kv/a#/b", "cannot choose a server"),
        ("ref+vault://auth/token/lookup-self#/id", "cannot read auth/"),
        ("ref+vault://kv/%2e%2e/sys/a#/b", "as a part"),
        ("ref+vault:///-address=x/a#/b", "needs MOUNT/PATH"),
        ("ref+awssecrets://a?profile=damson", "AWS_PROFILE"),
        ("ref+awsssm://a?role_arn=damson", "option role_arn is refused"),
        ("ref+awssecrets://a?region=localhost/us-east-1", "invalid value"),
        ("ref+awssecrets://arn:aws:secretsmanager:a.localhost:1:secret:a", "no valid region"),
        ("ref+awssecrets://file://outside.yaml", "is a URL"),
        ("ref+awssecrets://a?version_id=file://outside.yaml", "invalid value"),
        ("ref+awssecrets://%2D-debug", "like an option"),
        ("ref+pass://--clip", "like an option"),
        ("ref+pass://../other", "as a part"),
        ("op://dev/db/word?account=damson", "OP_ACCOUNT"),
        ("op://dev/db", "op://VAULT/ITEM/FIELD"),
        ("ref+sops://../outside.yaml#/a", "inside the work tree"),
        ("ref+sops://link.yaml#/a", "inside the work tree"),
        ("ref+sops://up/outside.yaml#/a", "inside the work tree"),
        ("ref+sops://.git/config#/a", "inside the work tree"),
        ("ref+mine://--help", "like an option"),
        ("ref+mine://a/--help", "as an option"),
        ("ref+mine://@outside.yaml", "as an option"),
        ("ref+mine://localhost%23/a", "as an option"),
        ("ref+mine://a%0Ab", "control character"),
        ("ref+exec://touch", "there is no provider for ref+exec://"),
    ] {
        let run = fails(&project, &[], reference, cause);
        assert!(!run.stderr.contains("damson"), "{run}");
    }
    assert_eq!(take_calls(&project), [""; 0]);
}

#[test]
fn a_users_provider_gets_the_path_as_data() {
    let project = Sandbox::new("");
    let define =
        |command| project.git(["config", "--global", "env.provider.mine.command", command]);
    install_script(&project, "mine", r#"printf '[%s]' "$@"; printf '\n\n'"#);

    define("mine 'two words'");
    let values = fetch(&project, &[], &["ref+mine://a%20b/%24(touch%20x)%3B*"]);
    assert_eq!(values, json!(["[two words][a b/$(touch x);*]\n"]));
    fails(&project, &[], "ref+mine://a?version=2", "has no place for");

    define("~/bin/mine {version=latest} --project={1} {2=word} 'echo ${1}'");
    project.git(["config", "--global", "env.provider.mine.keepFinalNewline", "true"]);
    let values = fetch(&project, &[], &["ref+mine://p", "ref+mine://p/{1}?version=3"]);
    let expected =
        ["[latest][--project=p][word][echo ${1}]\n\n", "[3][--project=p][{1}][echo ${1}]\n\n"];
    assert_eq!(values, json!(expected));
    fails(&project, &[], "ref+mine://p/s/more", "has no place for");

    define_provider(&project, r#"echo '{"a": {"b": 1.10, "c/d": ["x"]}, "e": null}'"#);
    take_calls(&project);
    let values = fetch(&project, &[], &["ref+mine://s#/a/b", "ref+mine://s#a/c%2Fd/0"]);
    assert_eq!(values, json!(["1.10", "x"]));
    assert_eq!(take_calls(&project), ["s"]);
    fails(&project, &[], "ref+mine://s#/a", "not one value");
    fails(&project, &[], "ref+mine://s#/e", "no such field");

    define_provider(&project, "true");
    fails(&project, &[], "ref+mine://s", "printed nothing");
    define_provider(&project, r"printf 'damson\033[2J' >&2; echo damson; exit 3");
    let run =
        fails(&project, &[], "ref+mine://s", "the provider \"mine\" failed with exit status 3");
    let run = run.stderr_has("run `mine s` yourself");
    assert!(!run.stderr.contains("damson") && !run.stderr.contains('\x1b'), "{run}");
}

#[test]
fn a_clone_cannot_bring_a_provider_or_a_program() {
    let project = Sandbox::new("");
    install_script(&project, "mine", "echo plum");
    let definition = "[env \"provider.mine\"]\ncommand = mine\n";
    project.git(["config", "include.path", "../team.gitconfig"]);
    project.write("../outside.gitconfig", definition);
    let include = format!("[include]\npath = {}/outside.gitconfig\n", project.home.display());
    for shared in [definition, &include] {
        project.write("team.gitconfig", shared);
        fails(&project, &[], "ref+mine://a", "comes from a file in a work tree");
    }
    project.commit_all();
    project.git(["worktree", "add", "-q", "../linked"]);
    fails(&project.at("../linked"), &[], "ref+mine://a", "comes from a file in a work tree");

    project.write("op", "#!/bin/sh\necho op >> ~/calls\n");
    project.sh("chmod +x op");
    let path = format!("PATH=.::{}/bin:{}", project.home.display(), std::env::var("PATH").unwrap());
    fails(&project, &[&path], "op://dev/db/word", "not installed");
    project.git(["config", "env.provider.mine.command", "./op"]);
    fails(&project, &[], "ref+mine://a", "absolute path");
    assert_eq!(take_calls(&project), [""; 0]);

    // The repository's own config is the user's, because a clone does not copy it.
    project.git(["config", "env.provider.mine.command", "mine"]);
    assert_eq!(fetch(&project, &[], &["ref+mine://a"]), json!(["plum"]));
}

#[test]
fn the_first_call_runs_alone_and_the_others_together() {
    let project = Sandbox::new("");
    // The first call fails if it has company, and the others end only when all have started.
    let script = r#"if [ $1 = item10 ]; then sleep 0.2; [ $(wc -l < ~/calls) -eq 1 ] || exit 1
        else until [ $(wc -l < ~/calls) -eq 30 ]; do sleep 0.2; done; fi; echo "of $1""#;
    define_provider(&project, script);
    assert_eq!(fetch_thirty(&project).exits(0).json()[29], "of item39");
    take_calls(&project);

    define_provider(&project, "echo 'Vault is locked.' >&2; exit 1");
    fetch_thirty(&project).exits(1).stderr_has("sign in to `mine`");
    assert_eq!(take_calls(&project).len(), 1);
    define_provider(&project, "exit 1");
    fetch_thirty(&project).exits(1);
    assert_eq!(take_calls(&project).len(), 3);

    // Two providers run at the same time: each waits for the other's call.
    define_provider(&project, "until [ $(wc -l < ~/calls) -eq 2 ]; do sleep 0.05; done; echo $1");
    project.git(["config", "--global", "env.provider.other.command", "mine"]);
    assert_eq!(fetch(&project, &[], &["ref+mine://a", "ref+other://b"]), json!(["a", "b"]));
}

#[test]
fn a_provider_gets_neither_the_apps_input_nor_the_projects_values() {
    let project = Sandbox::new("VAULT_ADDR=http://127.0.0.1:1\nA=ref+mine://a\n");
    define_provider(&project, r#"echo "[$(cat)][$VAULT_ADDR][$(pwd)]""#);
    let run = project.sh(r#"echo input | git env run -- sh -c 'echo "$A"; cat'"#);
    assert_eq!(run.stdout, "[][][/]\ninput\n");

    // A fetch leaves a signal ignored, as `nohup` needs.
    project.sh("trap '' HUP; git-env run -- sh -c 'kill -HUP $$; echo alive'").stdout_has("alive");
}

#[test]
fn a_time_out_or_a_signal_ends_every_process_of_the_provider() {
    let project = Sandbox::new("A=ref+mine://a\n");
    let script = "trap '' TERM; (sleep 100 & echo $! > ~/new); sleep 100 & echo $! $$ >> ~/new
        mv ~/new ~/pids; wait";
    define_provider(&project, script);
    let assert_all_ended = || {
        let pids = project.read("../pids");
        assert_eq!(pids.split_whitespace().filter(|pid| !is_alive(&project, pid)).count(), 3);
        project.remove("../pids");
    };

    let mut command = project.spawn(&["run", "--", "touch", "started"]);
    wait_until("the provider runs", || project.has("../pids"));
    // Ctrl-C takes the same path, but tests that run in the background inherit SIGINT as ignored.
    kill(Pid::from_raw(command.id() as i32), Signal::SIGTERM).unwrap();
    assert_eq!(command.wait().unwrap().signal(), Some(Signal::SIGTERM as i32));
    assert_all_ended();
    assert!(!project.has("started"));

    project.write(".git-env.toml", "[references]\ntimeout = \"2s\"\n");
    fails(&project, &[], "ref+mine://a", "the provider \"mine\" timed out").stderr_has("`timeout`");
    assert_all_ended();
}

#[test]
#[ignore = "needs tmux"]
fn a_provider_can_prompt_on_the_terminal() {
    let project = Sandbox::new("A=ref+mine://a\n");
    let script = r#"stty -echo < /dev/tty; printf 'Passphrase: ' > "$GPG_TTY"
        read word < /dev/tty; stty echo < /dev/tty; echo "got-$word""#;
    define_provider(&project, script);
    let terminal = Terminal::open(&project);

    terminal.enter("git env run -- printenv A < /dev/null", "Passphrase:");
    terminal.enter("plum", "got-plum");

    terminal.enter("git-env run -- printenv A", "Passphrase:");
    terminal.tmux(&["send-keys", "C-c"]);
    wait_until("the shell is back", || {
        let screen = terminal.tmux(&["capture-pane", "-p"]);
        screen.trim_end().ends_with(['$', '#'])
    });
    terminal.enter("echo status-$?; stty -a", "status-130");
    assert!(!terminal.enter("echo the-$((1+1))", "the-2").contains(" -echo "));
}
