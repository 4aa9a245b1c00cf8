//! What a git user expects of a subcommand: man pages, completion, a pager, and no error on a
//! closed pipe.

use std::path::Path;

use crate::sandbox::{Sandbox, Terminal, wait_until};

#[test]
fn the_committed_man_pages_and_completions_are_those_that_setup_installs() {
    let project = Sandbox::empty();
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).display();
    project.git_env(["setup", "--prefix", "."]);
    let run = project.try_run("diff", ["-r", "share/man/man1", &format!("{root}/man/man1")]);
    assert_eq!(
        run.both_streams(),
        "",
        "to make them again: cargo run -- setup --prefix target && cp -R target/share/man ."
    );
    for (shell, file) in [("bash", "git-env.bash"), ("zsh", "_git-env"), ("fish", "git-env.fish")] {
        project.sh(&format!("git env completions {shell} | cmp - {root}/completions/{file}"));
    }
}

#[test]
#[ignore = "needs man"]
fn after_setup_git_finds_the_man_page() {
    let project = Sandbox::empty();
    project.git_env(["setup"]);
    project.git_env(["--help"]).stdout_has("git-env(1)").stdout_has("git-env-snapshot(1)");
    project.run("man", ["git-env-hub-sync"]).stdout_has("git env hub sync STRIPE_KEY");
}

fn with_names() -> Sandbox {
    let project = Sandbox::new("GREETING=hello\nAPI_TOKEN=plum-tree-1\n");
    project.write(".env.staging", "");
    project.write(".git-env.toml", "[services.worker]\ncommand = \"true\"\n");
    project.git_env(["snapshot", "create", "before $(touch pwned)"]);
    project.git_env(["setup"]);
    project
}

#[test]
fn completion_offers_names_and_never_a_value() {
    let project = with_names();
    let offered =
        |words: &str| project.sh(&format!("git env complete -- {words} | cut -f1")).stdout;
    for (words, names) in [
        ("sn", "snapshot\n"),
        ("get ''", "API_TOKEN\nGREETING\n"),
        ("set ''", "API_TOKEN\nGREETING=\n"),
        ("set GREETING=", "GREETING=\n"),
        ("set A=1 --res", "--restart\n"),
        ("list -e s", "staging\n"),
        ("service logs ''", "worker\n"),
        ("show .env.s", ".env.staging\n"),
        ("hub sync --to ''", "project\n"),
    ] {
        assert_eq!(offered(words), names, "{words}");
    }
    assert_eq!(project.at("..").git_env(["complete", "--", "get", ""]).both_streams(), "");
}

#[test]
#[ignore = "needs tmux, bash-completion, zsh and fish"]
fn a_tab_completes_in_bash_zsh_and_fish() {
    for (shell, start) in [
        (
            "bash --norc",
            "for f in /usr/share /opt/homebrew/share; do . $f/bash-completion/bash_completion && break; done",
        ),
        (
            "zsh -f",
            "fpath=(~/.local/share/zsh/site-functions $fpath); autoload compinit; compinit -u -D",
        ),
        ("fish -C 'set fish_autosuggestion_enabled 0'", "true"),
    ] {
        let project = with_names();
        project.write("../.local/share/fish/generated_completions/none", "");
        let terminal = Terminal::open(&project);
        terminal.enter(&format!("exec {shell}\r{start}; expr 600 + 66"), "666");
        for (typed, completed) in [
            ("git env snaps", "git env snapshot"),
            ("git env get GRE", "git env get GREETING"),
            ("git env service logs w", "git env service logs worker"),
            ("git env set A=1 --no-r", "--no-restart"),
            ("git env snapshot show bef", "touch\\ pwned"),
        ] {
            terminal.tmux(&["send-keys", "C-u", typed, "Tab"]);
            wait_until(&format!("{shell} gives {completed}"), || {
                terminal.tmux(&["capture-pane", "-p"]).contains(completed)
            });
        }
        terminal.enter("", "GREETING=hello");
        assert!(!project.has("pwned"));
    }
}

#[test]
#[ignore = "needs tmux"]
fn long_output_goes_through_gits_pager() {
    let project = Sandbox::new(&(0..200).map(|n| format!("V{n}=1\n")).collect::<String>());
    project.git(["config", "core.pager", "echo paged $(wc -l) with $LESS"]);
    let terminal = Terminal::open(&project);
    terminal.enter("git env list", "paged 200 with FRX");
    terminal.enter("git env list V199", "V199=1");
    terminal.enter("git --no-pager env list", "V99=1");
    assert_eq!(project.git_env(["list"]).stdout.lines().count(), 200);
}

#[test]
fn a_closed_pipe_is_not_an_error_and_the_no_color_variable_is_respected() {
    let project = Sandbox::new(&(0..20_000).map(|n| format!("V{n}=1\n")).collect::<String>());
    assert_eq!(
        project.sh("(git env list; echo $? >&2) | head -n 1").both_streams(),
        ".env  V0=1\n0\n"
    );
    let coloured = |variables: &str| {
        project.sh(&format!("{variables} git env set A=1 -n")).stdout.contains('\u{1b}')
    };
    assert_eq!(["CLICOLOR_FORCE=1", "CLICOLOR_FORCE=1 NO_COLOR=1"].map(coloured), [true, false]);
}
