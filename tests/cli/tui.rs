//! The terminal UI: the real binary in tmux, at 80 by 24.

use crate::sandbox::{McpClient, Sandbox, Terminal, column, server_variable, wait_until};

pub struct Screen<'a>(pub Terminal<'a>);

impl<'a> Screen<'a> {
    /// Starts the UI. When the UI exits, the shell prints the exit status and whether the terminal
    /// settings were restored.
    pub fn open(project: &'a Sandbox, variables: &str) -> Self {
        let screen = Self(Terminal::open(project));
        screen.resize(80, 24);
        let run = format!("{variables} sh -c 'echo $$ > ~/pid; exec git-env ui'");
        project.write("../start", format!("trap : INT\nwas=$(stty -g)\n{run}\necho \"exit $?, $([ \"$was\" = \"$(stty -g)\" ] && echo restored)\"\n"));
        screen.0.enter("sh ~/start", "variable");
        screen
    }

    fn resize(&self, width: u16, height: u16) {
        self.0.tmux(&["resize-window", "-x", &width.to_string(), "-y", &height.to_string()]);
    }

    /// Waits until `text` is on the screen, and returns the screen when it has stopped changing.
    #[track_caller]
    pub fn wait_for(&self, text: &str) -> String {
        let mut last = String::new();
        wait_until(text, || {
            let earlier = std::mem::replace(&mut last, self.0.tmux(&["capture-pane", "-p"]));
            last.contains(text) && !last.contains("loading...") && last == earlier
        });
        last
    }

    /// Sends `keys`, which are tmux key names or text, and waits until `expected` is on the screen.
    #[track_caller]
    pub fn press(&self, keys: &[&str], expected: &str) -> String {
        self.0.tmux(&[&["send-keys"], keys].concat());
        self.wait_for(expected)
    }

    fn paste(&self, text: &str) {
        self.0.tmux(&["set-buffer", "--", text, ";", "paste-buffer", "-p"]);
    }
}

/// Replaces ids, times and pids by `#`. Each line keeps its length, so that the borders stay
/// aligned.
fn mask_changing_text(screen: &str) -> String {
    let variable = regex::bytes::RegexBuilder::new(
        r"env-snap-\S+|\d{8}-\d{6}-\w{8}|\d{4}-\d\d-\d\d [\d:]+|pid \d+ *",
    )
    .unicode(false)
    .build()
    .unwrap();
    let blanked = variable.replace_all(screen.as_bytes(), |found: &regex::bytes::Captures| {
        "#".repeat(found[0].len())
    });
    String::from_utf8(blanked.into_owned()).unwrap()
}

#[test]
#[ignore = "needs tmux"]
fn every_view_at_80_by_24() {
    let project = Sandbox::new(
        "# Where\nHOST=db\nURL=postgres://a:${DB_PASSWORD}@${HOST}/a\nDB_PASSWORD=plum-tree-1\nLEVEL=loud\nTITLE=\u{65e5}\u{672c}\u{8a9e}\u{306e}\u{5e97}\nODD='a\u{1b}[2Jb\tc'\n",
    );
    project.write(".env.local", "LEVEL=louder\n");
    let service = "[services.job]\ncommand = \"echo signed in with $DB_PASSWORD; exec sleep 600\"\nready = { type = \"log_pattern\", pattern = \"signed\" }\n";
    project.write(".git-env.toml", format!("[vars]\nLEVEL = {{ enum = [\"info\", \"debug\"] }}\nNEEDED = {{ required = true }}\n{service}"));
    project.git_env(["set", "HOST=localhost", "--apply"]);
    project.git_env(["service", "start"]);
    project.git_env(["set", "DB_PASSWORD=plum-tree-2", "ADDED=1"]);
    McpClient::start(&project, "")
        .ok("env_request", serde_json::json!({"name": "STRIPE_KEY", "reason": "To try a payment"}));
    let screen = Screen::open(&project, "");
    let views = [
        screen.press(&["Down", "Down", "Down", "Down"], "rule:"),
        screen.press(&["?"], "Keys"),
        screen.press(&["Space", "Tab"], "[Changes"),
        screen.press(&["Tab", "Down"], "+HOST=db"),
        screen.press(&["Tab"], "signed in"),
        screen.press(&["Tab"], "[Log"),
    ];
    insta::assert_snapshot!(mask_changing_text(&views.join("\n")));
    screen.resize(20, 6);
    screen.press(&["Tab", "?"], "Keys");
    screen.resize(120, 40);
    assert_eq!(screen.press(&["Space"], "q quit").lines().nth(1).unwrap().chars().count(), 120);
    screen.press(&["q"], "exit 0, restored");
}

#[test]
#[ignore = "needs tmux"]
fn edits_are_staged_and_applied_while_the_screen_stays_live() {
    let (project, port) = Sandbox::with_server("A=1\nB=${A}!\nGONE=1\n");
    project.write(
        ".git-env.toml",
        project.read(".git-env.toml")
            + "before_start = \"while [ -e hold ]; do sleep 0.05; done\"\n",
    );
    project.git_env(["service", "start"]);
    project.run("touch", ["hold"]);
    let screen = Screen::open(&project, "");
    screen.press(&["e", "BSpace", "2", "Enter"], "Changes (1)");
    screen.press(&["Down", "Enter", "?", "Enter"], "Changes (2)");
    screen.press(&["Down", "d"], "Changes (3)");
    screen.press(&["a", "TLS_KEY", "Enter"], "TLS_KEY (hidden)");
    screen.paste("plum-tree-1\nplum-tree-2\n");
    assert!(!screen.wait_for("2 lines").contains("plum"));
    assert!(!screen.press(&["Enter"], "Changes (4)").contains("plum"));
    assert_eq!(project.get("A"), "1");

    screen.press(&["Tab", "a"], "stopping web");
    screen.press(&["Tab", "Tab"], "Output of web");
    project.remove("hold");
    screen.wait_for("applied 4 changes");
    assert_eq!(
        ["B", "TLS_KEY", "GONE"].map(|key| server_variable(port, key).unwrap()),
        ["2!?", "plum-tree-1\nplum-tree-2", "(unset)"]
    );

    screen.press(&["3", "Down"], "+GONE=1");
    screen.press(&["Enter"], "[y/N]");
    screen.press(&["y"], "applied 4 changes");
    assert_eq!(server_variable(port, "B").unwrap(), "1!");
    screen.press(&["4"], "Output of web");
    screen.press(&["s"], "web: stopped");
    screen.press(&["Enter"], "web is ready");
}

#[test]
#[ignore = "needs tmux"]
fn a_failed_restart_is_shown_and_a_signal_during_a_restart_rolls_back() {
    let (project, port) = Sandbox::with_server("MODE=fine\n");
    project.git_env(["service", "start"]);
    project.git_env(["set", "MODE=crash"]);
    let screen = Screen::open(&project, "");
    screen.press(&["2", "a"], "rolled back: the files are as they were");
    project.write(
        ".git-env.toml",
        project.read(".git-env.toml") + "before_start = \"touch held; sleep 600\"\n",
    );
    screen.press(&["a"], "working");
    wait_until("the wait has begun", || project.has("held"));
    project.sh("kill -TERM $(cat ~/pid)");
    screen.wait_for("exit 143, restored");
    assert_eq!(
        (project.get("MODE"), server_variable(port, "MODE").unwrap()),
        ("fine".into(), "fine".into())
    );
}

#[test]
#[ignore = "needs tmux"]
fn the_ui_can_reveal_export_and_show_another_environment() {
    let project = Sandbox::new("A_KEY=plum-tree-1\nB=1\n");
    project.write(".env.staging", "B=2\n");
    let screen = Screen::open(&project, "");
    screen.press(&["m"], "revealed: plum-tree-1");
    assert!(!screen.press(&["Down"], ".env:2").contains("plum"));
    assert_eq!(column(&project.git_env_json(["log"])["entries"], "operation"), ["reveal"]);
    screen.press(&["x", "Enter", "n"], "wrote 1 variable to export.env");
    assert_eq!(project.read("export.env"), "B=1\n");

    screen.press(&["E"], "staging (not in use): 2 variables");
    screen.press(&["e", "3", "Enter"], "staged for .env.staging: 23");
    screen.press(&["U", "y"], "staging: 2 variables");
    assert_eq!(project.git_env_json(["status"])["environment"], "staging");
}

#[test]
#[ignore = "needs tmux"]
fn search_filter_and_reload_work_with_ten_thousand_variables() {
    let project = Sandbox::new(
        &(0..10_000)
            .map(|n| format!("V{n:04}_{}=plum-{n}\n", if n % 100 == 0 { "KEY" } else { "NAME" }))
            .collect::<String>(),
    );
    let screen = Screen::open(&project, "NO_COLOR=1");
    screen.press(&["G"], ".env:10000");
    screen.press(&["/", "v12", "Enter"], "100 of 10000 variables (/v12)");
    screen.press(&["f"], "1 of 10000 variables (secrets, /v12)");
    project.append(".env", "V12_TOKEN=plum\n");
    screen.wait_for("2 of 10001 variables");
    let styled = screen.0.tmux(&["capture-pane", "-pe"]);
    assert!(
        styled.contains("7m")
            && !["[32m", "[36m", "[38;"].iter().any(|colour| styled.contains(colour))
    );
    project.append(".env", "A='\n");
    screen.wait_for("has no closing quote");
}

#[test]
#[ignore = "needs tmux"]
#[cfg(debug_assertions)]
fn the_terminal_is_restored_after_a_panic() {
    let project = Sandbox::new("A=1\n");
    let screen = Screen::open(&project, "");
    let shown = screen.press(&["F12"], "exit 2, restored");
    assert!(shown.contains("panicked") && !shown.contains("F12 was pressed"), "{shown}");
    assert_eq!(screen.0.tmux(&["display", "-p", "#{alternate_on} #{cursor_flag}"]), "0 1\n");
}

#[test]
#[ignore = "needs tmux"]
fn the_ui_exits_when_its_terminal_is_closed() {
    let project = Sandbox::new("A=1\n");
    drop(Screen::open(&project, ""));
    wait_until("it has ended", || {
        !project.try_sh("ps -o stat= -p $(cat ~/pid)").stdout.starts_with(['R', 'S'])
    });
}

#[test]
fn the_ui_refuses_to_start_without_a_terminal() {
    Sandbox::new("A=1\n").try_git_env(["ui"]).exits(2).stderr_has("needs a terminal");
}

#[test]
#[ignore = "needs tmux"]
fn an_edit_changes_only_what_was_typed() {
    let project = Sandbox::new("H=h\nA=${NONE:-d e}\nB=\"${H}\\nx \\$y\"\nC=${H}\n");
    project.git_env(["set", "C=a$H"]);
    project.git_env(["set", "--template", "D=${H}/z"]);
    let screen = Screen::open(&project, "");
    screen.press(&["e", "Enter"], "the value stays");
    let edit = ["e", "!", "Enter", "Down"];
    screen.press(&[edit, edit, edit, edit].concat(), "${H}/z!");
    screen.press(&["a"], "Name of");
    screen.paste("export E=\"x y\" # c\nF=2\n");
    screen.wait_for("Changes (6)");
    assert!(!screen.press(&["a", "G=pg://app:plum"], "(hidden)").contains("plum"));
    screen.press(&["Escape"], "q quit");
    screen.press(&["2", "a"], "applied 6 changes");
    project.git_env(["set", "H=i", "NONE=n", "--apply"]);
    assert_eq!(
        ["A", "B", "C", "D", "E", "F"].map(|key| project.get(key)),
        ["n!", "i\nx $y!", "a$H!", "i/z!", "x y", "2"]
    );
    screen.press(&["u"], "change (H, NONE)?");
}

#[test]
#[ignore = "needs tmux"]
fn a_revealed_value_is_redacted_again_when_its_file_changes() {
    let project = Sandbox::new("A_KEY=plum-tree-1\n");
    let screen = Screen::open(&project, "");
    screen.press(&["m"], "revealed: plum-tree-1");
    project.write(".env", "A_KEY=plum-tree-2\nB=1\n");
    assert!(!screen.wait_for("2 variables").contains("plum"));
}

#[test]
#[ignore = "needs tmux"]
fn closing_the_terminal_during_a_restart_rolls_back() {
    let (project, port) = Sandbox::with_server("A=1\n");
    project.git_env(["service", "start"]);
    project.git_env(["set", "A=2"]);
    project.write(
        ".git-env.toml",
        project.read(".git-env.toml") + "before_start = \"touch held; sleep 600\"\n",
    );
    let screen = Screen::open(&project, "");
    screen.press(&["2", "a"], "working");
    wait_until("the wait has begun", || project.has("held"));
    drop(screen);
    wait_until("it is as it was", || {
        project.read(".env").contains("A=1") && server_variable(port, "A").as_deref() == Some("1")
    });
}

#[test]
#[ignore = "needs tmux"]
fn discarding_an_edit_keeps_the_edit_of_another_environment() {
    let project = Sandbox::new("A=1\n");
    project.git_env(["set", "A=2"]);
    project.git_env(["set", "-f", ".env.production", "A=3"]);
    Screen::open(&project, "").press(&["d"], "discarded 1 staged change");
    assert_eq!(column(&project.git_env_json(["status"])["staged"], "file"), [".env.production"]);
}
