//! Interactive prompts and progress output, in a real terminal.

use crate::sandbox::{Sandbox, Terminal, wait_until};

#[test]
#[ignore = "needs tmux"]
fn a_secret_is_typed_hidden_and_other_staged_edits_are_offered() {
    let project = Sandbox::new("A=1\n");
    project.git_env(["set", "A=2"]);
    let terminal = Terminal::open(&project);
    terminal.enter("git env set TOKEN --apply", "TOKEN (hidden):");
    terminal.enter("plum-tree-1", "Also apply what is staged for A? [y/N]");
    assert!(!terminal.enter("y", "applied 2 changes").contains("plum"));
    assert_eq!(project.read(".env"), "A=2\nTOKEN=plum-tree-1\n");
}

#[test]
#[ignore = "needs tmux"]
fn restore_shows_its_diff_and_asks_first() {
    let project = Sandbox::new("A=1\n");
    project.git_env(["set", "A=2", "--apply"]);
    let terminal = Terminal::open(&project);
    assert!(
        terminal
            .enter("git env snapshot restore", "[y/N]")
            .contains("-A=2\n+A=1\nRestore env-snap-")
    );
    terminal.enter("", "nothing was restored");
    assert_eq!(project.read(".env"), "A=2\n");
    terminal.enter("git env snapshot restore", "[y/N]");
    terminal.enter("yes", "applied 1 change");
    assert_eq!(project.read(".env"), "A=1\n");
}

#[test]
#[ignore = "needs tmux"]
fn a_syntax_error_in_edit_offers_to_reopen_the_same_text() {
    let project = crate::structured_files::with_file("a.yaml", "a: 1\n");
    // On its first run the editor opens a bracket, and on its second run it closes the bracket.
    project.write(
        "../editor",
        "if grep -q b: \"$1\"; then echo ' ]'; else echo 'b: [2'; fi >> \"$1\"",
    );
    let terminal = Terminal::open(&project);
    assert!(
        terminal
            .enter("GIT_EDITOR='sh ~/editor' git env edit a.yaml --apply", "[Y/n]")
            .contains("not valid YAML")
    );
    terminal.enter("", "applied 1 change");
    assert_eq!(project.read("a.yaml"), "a: 1\nb: [2\n ]\n");
}

#[test]
#[ignore = "needs tmux"]
fn init_asks_for_values_that_it_cannot_detect() {
    let project = crate::detection::with_files(&[
        ("requirements.txt", "tornado\npsycopg\n"),
        (
            ".env.example",
            "# Signs\nA_TOKEN=\nB_TOKEN=changeme\nC_TOKEN=\nD_TOKEN=\nDATABASE_URL=\n",
        ),
        ("../keys", "C_TOKEN=fig-tree-3\n"),
    ]);
    let terminal = Terminal::open(&project);
    for (typed, asked) in [
        ("git env init", "Which command starts the project?"),
        ("python3 serve.py", "Which address answers"),
        (
            "http://localhost:4000/up",
            "A_TOKEN is a secret that .env needs (Signs).\n  [e]nter it (hidden), [t]est value, [f]ile that holds it, [s]kip? [s]",
        ),
        ("e", "A_TOKEN (hidden):"),
        ("plum-tree-1", "B_TOKEN is"),
        ("t", "C_TOKEN is"),
        ("f", "PATH:KEY"),
        ("~/keys", "D_TOKEN is"),
        ("", "Which PostgreSQL database"),
        ("e", "DATABASE_URL (hidden):"),
    ] {
        terminal.enter(typed, asked);
    }
    let screen = terminal.enter("postgres://u:pear-tree-2@h/d", "first snapshot");
    assert!(
        screen.contains("1 optional variable in .env") && !screen.contains("-tree-"),
        "{screen}"
    );
    assert_eq!(
        ["A_TOKEN", "C_TOKEN", "D_TOKEN", "DATABASE_URL"].map(|key| project.get(key)),
        ["plum-tree-1", "fig-tree-3", "", "postgres://u:pear-tree-2@h/d"]
    );
    assert!(
        project.get("B_TOKEN").starts_with("test-")
            && project.read(".env").contains("$file:~/keys:C_TOKEN")
    );
    assert!(project.read(".git-env.toml").contains("command = \"python3 serve.py\"\nready = { type = \"http\", url = \"http://localhost:4000/up\" }"));
}

#[test]
#[ignore = "needs tmux"]
fn run_passes_the_terminal_and_ctrl_c_to_the_command() {
    let project = Sandbox::new("TOKEN=plum-tree-1\n");
    project.write("ask.sh", "trap 'echo caught $TOKEN; exit 7' INT; test -t 0 && echo keyboard; test -t 1 && echo screen; echo waits; while :; do sleep 0.1; done");
    let terminal = Terminal::open(&project);
    terminal.enter("git env run sh ask.sh", "keyboard\nscreen\nwaits");
    terminal.enter("\x03", "caught plum-tree-1");
    terminal.enter("git env run --redact sh ask.sh", "keyboard\nwaits");
    terminal.enter("\x03", "caught ***redacted***");
}

#[test]
#[ignore = "needs tmux"]
fn init_keeps_settings_that_are_edited_while_it_asks() {
    let project = Sandbox::empty();
    project.write(".env.example", "API_TOKEN=\n");
    project.git(["init", "-q"]);
    let terminal = Terminal::open(&project);
    terminal.enter("git env init", "Which command starts the project?");
    terminal.enter("", "API_TOKEN is a secret");
    project.write(".git-env.toml", "# Mine\n");
    terminal.enter("", ".git-env.toml was changed by something else");
    assert_eq!(project.read(".git-env.toml"), "# Mine\n");
}

#[test]
#[ignore = "needs tmux"]
fn long_work_shows_its_progress_on_a_terminal_only() {
    let project = Sandbox::new("");
    (0..20).for_each(|n| project.write(&format!("f{n}.js"), ""));
    // Make the work slow with a git wrapper that delays `ls-files`.
    let real = project.sh("command -v git").stdout;
    project.write(
        "../slow/git",
        format!(
            "#!/bin/sh\ncase \"$*\" in *ls-files*) sleep 0.3;; esac\nexec {} \"$@\"\n",
            real.trim()
        ),
    );
    project.sh("chmod +x ~/slow/git");
    let terminal = Terminal::open(&project);
    terminal.tmux(&["pipe-pane", "cat > ~/shown"]);
    for (command, progress) in [("scan", "scanning: "), ("init -n -y", "reading the code: ")] {
        let line = format!("PATH=~/slow:$PATH git-env {command}");
        assert!(!project.sh(&line).both_streams().contains(progress));
        terminal.enter(&format!("{line}; expr 600 + 66"), "666");
        wait_until(progress, || project.read("../shown").contains(progress));
        assert!(!terminal.enter("expr 700 + 77", "777").contains(progress));
    }
}
