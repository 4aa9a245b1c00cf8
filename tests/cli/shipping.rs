//! What a git user expects of a subcommand: man pages, completion, a pager, and quiet pipes.

use std::path::Path;

use crate::sandbox::{Sandbox, wait_until};
use crate::terminal::Terminal;

/// The command `name` and all below it, each with its help.
pub fn helps(project: &Sandbox, name: &str) -> Vec<(String, String)> {
    let help = project.ok(&format!("{name} -h")).stdout;
    let section = help.lines().skip_while(|line| *line != "Commands:").skip(1);
    let below = section.take_while(|line| !line.is_empty());
    let below = below.filter_map(|line| line.strip_prefix("  ")?.split(' ').next());
    let below = below.filter(|word| !["", "help"].contains(word));
    let below = below.flat_map(|word| helps(project, &format!("{name} {word}")));
    [(name.to_owned(), help.clone())].into_iter().chain(below).collect()
}

#[test]
fn the_committed_man_pages_and_completions_are_those_that_setup_installs() {
    let (project, root) = (Sandbox::bare(), Path::new(env!("CARGO_MANIFEST_DIR")).display());
    project.ok("git env setup --prefix .");
    let run = project.sh(&format!("diff -r share/man/man1 {root}/man/man1"));
    assert_eq!(
        run.all(),
        "",
        "to make them again: cargo run -- setup --prefix target && cp -R target/share/man ."
    );
    for (shell, file) in [("bash", "git-env.bash"), ("zsh", "_git-env"), ("fish", "git-env.fish")] {
        project.ok(&format!("git env completions {shell} | cmp - {root}/completions/{file}"));
    }
}

#[test]
#[ignore = "needs man"]
fn after_setup_git_finds_the_man_page() {
    let project = Sandbox::bare();
    project.ok("git env setup && git env --help").says("git-env(1)").says("git-env-snapshot(1)");
    project.ok("man git-env-hub-sync").says("git env hub sync STRIPE_KEY");
}

fn with_names() -> Sandbox {
    let project = Sandbox::new("GREETING=hello\nAPI_TOKEN=plum-tree-1\n");
    project.write(".env.staging", "");
    project.write(".git-env.toml", "[services.worker]\ncommand = \"true\"\n");
    project.ok("git env snapshot create 'before $(touch pwned)' && git env setup");
    project
}

#[test]
fn completion_offers_names_and_never_a_value() {
    let project = with_names();
    let offered =
        |words: &str| project.ok(&format!("git env complete -- {words} | cut -f1")).stdout;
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
    assert_eq!(project.at("..").ok("git env complete -- get ''").all(), "");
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
    project.ok("git config core.pager 'echo paged $(wc -l) with $LESS'");
    let terminal = Terminal::open(&project);
    terminal.enter("git env list", "paged 200 with FRX");
    terminal.enter("git env list V199", "V199=1");
    terminal.enter("git --no-pager env list", "V99=1");
    assert_eq!(project.ok("git env list").stdout.lines().count(), 200);
}

#[test]
fn a_closed_pipe_is_no_error_and_no_color_is_followed() {
    let project = Sandbox::new(&(0..20_000).map(|n| format!("V{n}=1\n")).collect::<String>());
    assert_eq!(project.ok("(git env list; echo $? >&2) | head -n 1").all(), ".env  V0=1\n0\n");
    let coloured = |variables: &str| {
        project.ok(&format!("{variables} git env set A=1 -n")).stdout.contains('\u{1b}')
    };
    assert_eq!(["CLICOLOR_FORCE=1", "CLICOLOR_FORCE=1 NO_COLOR=1"].map(coloured), [true, false]);
}
