//! What a save does to the services.

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

use super::{Watcher, logged_operations};
use crate::sandbox::{
    ManualServer, OnePassword, Sandbox, Terminal, free_port, server_variable, wait_until,
};

const READY: &str = r#"ready = { type = "http", url = "http://127.0.0.1:${PORT}/health" }"#;

/// A project whose service `web` is running.
struct Served {
    project: Sandbox,
    port: u16,
}

impl Served {
    fn start(settings: &str) -> Self {
        let (project, port) = Sandbox::with_server("A=1\n");
        project.append(".git-env.toml", settings);
        project.git_env(["service", "start"]);
        Self { project, port }
    }

    fn save(&self, lines: &str) {
        self.project.write(".env", format!("PORT={}\n{lines}", self.port));
    }

    #[track_caller]
    fn variable(&self, name: &str) -> String {
        server_variable(self.port, name).expect("the server answers")
    }
}

#[test]
fn a_save_restarts_the_service_and_the_end_of_the_watch_leaves_it_running() {
    let web = Served::start("uses = [\"A\", \"PORT\"]\n");
    let mut watch = Watcher::start(&web.project);
    web.save("A=1\nUNUSED=first\n");
    watch.expect("first");
    web.save("A=2\nUNUSED=first\n");
    watch.expect("restarted web");
    watch.stop(Signal::SIGINT);
    assert_eq!(web.variable("A"), "2");
    let operations = logged_operations(&web.project);
    assert_eq!(operations, ["service_start", "hand_edit", "hand_edit", "service_restart"]);
}

#[test]
fn a_save_fetches_only_a_changed_reference() {
    let web = Served::start("");
    let op = OnePassword::install(&web.project, &[("op://dev/db/a", "plum-tree-1")]);
    let mut watch = Watcher::start(&web.project);
    web.save("A=op://dev/db/a\n");
    watch.expect("restarted web");
    assert_eq!(web.variable("A"), "plum-tree-1");

    op.set_down(true);
    web.save("A=op://dev/db/a\nB=1\n");
    watch.expect("restarted web");
    assert_eq!([web.variable("A"), web.variable("B")], ["plum-tree-1", "1"]);

    let pid = web.variable("pid");
    web.save("A=op://dev/db/other\nB=1\n");
    watch.expect("A cannot be fetched");
    assert_eq!(web.variable("pid"), pid);
    assert!(!watch.stop(Signal::SIGINT).contains("plum"));
}

#[test]
fn a_save_that_another_command_recorded_first_is_printed_and_restarts() {
    let web = Served::start("");
    let mut watch = Watcher::start(&web.project);
    let pid = Pid::from_raw(watch.child.id() as i32);
    // Pause the watch at a moment when it does not hold the lock.
    let lock = super::hold_lock(&web.project);
    kill(pid, Signal::SIGSTOP).unwrap();
    drop(lock);
    web.save("A=2\n");
    assert_eq!(web.project.get("A"), "2");
    assert_eq!(logged_operations(&web.project), ["service_start", "hand_edit"]);
    kill(pid, Signal::SIGCONT).unwrap();
    watch.expect("1 -> 2");
    watch.expect("restarted web");
    assert_eq!(web.variable("A"), "2");
}

#[test]
fn git_envs_own_changes_are_not_reported_and_restart_nothing() {
    let web = Served::start("");
    let mut watch = Watcher::start(&web.project);
    web.project.git_env(["set", "A=2", "--apply"]);
    web.project.try_git_env(["set", "MODE=crash", "--apply"]).exits(1);
    let pid = web.variable("pid");
    web.project.git_env(["set", "A=3", "--apply", "--no-restart"]);
    web.project.append(".env", "# a comment\n");
    watch.expect("manual edit");
    web.project.write(".env.production", "LAST=save\n");
    watch.expect("LAST");

    let output = watch.stop(Signal::SIGTERM);
    assert_eq!(output.matches("manual edit").count(), 2, "{output}");
    assert!(!output.contains("restart"), "{output}");
    assert_eq!([web.variable("pid"), web.variable("A")], [pid, "2".into()]);
}

#[test]
fn a_file_with_an_error_keeps_the_service_running_until_it_is_fixed() {
    let web = Served::start("files = [\"app.json\"]\n[vars]\nA = { type = \"number\" }\n");
    let pid = web.variable("pid");
    let mut watch = Watcher::start(&web.project);
    for broken in ["A='2\n", "A=two\n", "A=2\nB=${C}\nC=${B}\n"] {
        web.save(broken);
        watch.expect("error");
        watch.expect("web was not restarted");
    }
    web.project.write("app.json", "{");
    watch.expect("app.json:1");
    web.save("A=2\n");
    watch.expect("because app.json:1");
    assert_eq!(web.variable("pid"), pid);
    web.project.write("app.json", "{}");
    watch.expect("restarted web");
    assert_eq!(web.variable("A"), "2");
}

#[test]
fn a_failed_restart_returns_to_the_last_launch_and_leaves_the_file_alone() {
    let web = Served::start("");
    let mut watch = Watcher::start(&web.project);
    web.save("A=2\nMODE=crash\nAPI_KEY=plum-tree-1\nPRINT=API_KEY\n");
    watch.expect("starting with ***redacted***");
    watch.expect("web is running on the old values");
    assert_eq!(web.variable("A"), "1");
    assert!(web.project.read(".env").contains("MODE=crash"));

    web.project.append(".env", "# still broken\n");
    watch.expect("manual edit");
    web.save("A=2\n");
    assert_eq!(watch.expect("restarted web").matches("restarting").count(), 1);
    assert_eq!(web.variable("A"), "2");
    assert!(!watch.output().contains("plum"));
}

#[test]
fn an_app_that_reads_the_file_itself_is_down_until_a_save_fixes_it() {
    let (project, port) = Sandbox::with_server("A=1\n");
    let command = "command = \"set -a; . ./.env; python3 server.py\"";
    project.write(".git-env.toml", format!("[services.web]\n{command}\ninject = false\n{READY}\n"));
    project.git_env(["service", "start"]);
    let web = Served { project, port };
    let mut watch = Watcher::start(&web.project);
    web.save("A=1\nMODE=crash\n");
    watch.expect("web did not restart with the old values");
    watch.expect("not running: web");
    assert_eq!(server_variable(port, "A"), None);

    // These are the values of the last good launch, so the service does not look stale.
    web.save("A=1\n");
    watch.expect("started web");
    assert_eq!(web.variable("A"), "1");
    assert!(!watch.output().contains("is running on the old values"));
}

#[test]
fn a_service_that_was_postponed_by_a_failed_dependency_is_restarted_after_the_fix() {
    let port = free_port();
    let web = Served::start(&format!(
        "uses = [\"MODE\"]\n[services.front]\ncommand = \"MODE= PORT={port} python3 server.py\"\n\
         uses = [\"A\"]\ndepends_on = [\"web\"]\nready = {{ type = \"tcp\", port = {port} }}\n"
    ));
    let mut watch = Watcher::start(&web.project);
    web.save("A=2\nMODE=crash\n");
    watch.expect("front is running on the old values");
    web.save("A=2\n");
    watch.expect("restarted front");
    assert_eq!(server_variable(port, "A").unwrap(), "2");
}

#[test]
fn a_save_is_recorded_while_a_restart_waits_and_gets_its_own_restart() {
    let web =
        Served::start("before_start = \"while [ -e hold ]; do touch held; sleep 0.1; done\"\n");
    let mut watch = Watcher::start(&web.project);
    web.project.write("hold", "");
    web.save("A=2\n");
    wait_until("the restart waits", || web.project.has("held"));
    web.save("A=3\n");
    assert!(!watch.expect("2 -> 3").contains("restarted"));
    assert_eq!(logged_operations(&web.project), ["service_start", "hand_edit", "hand_edit"]);
    web.project.remove("hold");
    watch.expect("restarted web");
    watch.expect("restarted web");
    assert_eq!(web.variable("A"), "3");
    web.project.git_env(["log", "--verify"]);
}

#[test]
fn an_app_that_read_a_reverted_save_while_it_started_is_restarted_again() {
    let (project, port) = Sandbox::with_server("A=1\n");
    let wait_while = |file| format!("while [ -e {file} ]; do touch at-{file}; sleep 0.05; done");
    let [before, after] = ["before", "after"].map(wait_while);
    let command = format!("command = \"{before}; set -a; . ./.env; {after}; python3 server.py\"");
    project.write(".git-env.toml", format!("[services.web]\n{command}\ninject = false\n{READY}\n"));
    project.git_env(["service", "start"]);
    project.run("touch", ["before", "after"]);
    let web = Served { project, port };
    let mut watch = Watcher::start(&web.project);
    web.save("A=2\n");
    for (pause, lines, change) in [("before", "A=3\n", "2 -> 3"), ("after", "A=2\n", "3 -> 2")] {
        wait_until(pause, || web.project.has(&format!("at-{pause}")));
        web.save(lines);
        watch.expect(change);
        web.project.remove(pause);
    }
    watch.expect("restarted web");
    watch.expect("restarted web");
    assert_eq!(web.variable("A"), "2");
    assert_eq!(watch.stop(Signal::SIGINT).matches("restarting").count(), 2);
}

#[test]
fn a_checkout_that_changes_what_a_service_runs_needs_a_restart_by_the_user() {
    for (file, script, cause) in [
        (".git-env.toml", "s/^command = \"/&touch ran; /", "its settings changed"),
        (".git-env.toml", "$a before_start = 'touch ran'", "its settings changed"),
        (
            ".git-env.toml",
            "s/^ready.*/ready = { type = 'process', command = 'touch ran' }/",
            "its settings changed",
        ),
        (".env.development", "$a NODE_OPTIONS=--require=./x.js", "NODE_OPTIONS changed"),
        (".env.development", "s/^LIB=.*/LIB=theirs/", "PERL5LIB changed"),
    ] {
        let (project, port) = Sandbox::with_server("PERL5LIB=${LIB}\n");
        project.write(".env.development", "B=1\nLIB=ours\n");
        project.commit_all();
        project.git(["checkout", "-qb", "theirs"]);
        project.write(".env.development", "B=2\nLIB=ours\n");
        project.run("sed", ["-i", script, file]);
        project.commit_all();
        project.git(["checkout", "-q", "main"]);
        project.git_env(["service", "start"]);
        let web = Served { project, port };
        let pid = web.variable("pid");
        let mut watch = Watcher::start(&web.project);

        web.project.git(["checkout", "-q", "theirs"]);
        watch.expect(cause);
        watch.expect("`git env service restart web`");
        // A later manual edit is no consent either.
        web.project.append(".env", "A=2\n");
        watch.expect(cause);
        assert!(!web.project.has("ran") && web.variable("pid") == pid, "{script}");

        web.project.git_env(["service", "restart", "web"]);
        web.project.append(".env", "RUBYLIB=mine\n");
        watch.expect("restarted web");
        wait_until("it has the values", || {
            server_variable(port, "RUBYLIB").as_deref() == Some("mine")
        });
    }
}

#[test]
fn ctrl_c_during_a_restart_returns_to_the_last_launch() {
    let web = Served::start("");
    let watch = Watcher::start(&web.project);
    web.save("A=2\nMODE=hang\n");
    wait_until("the service hangs", || {
        web.project.git_env(["service", "logs"]).stdout.contains("hanging")
    });
    assert!(watch.stop(Signal::SIGINT).contains("web is running on the old values"));
    assert_eq!(web.variable("A"), "1");
}

#[test]
fn a_stopped_service_stays_stopped_and_a_manually_started_one_is_left_alone() {
    let web = Served::start("");
    let mut watch = Watcher::with_arguments(&web.project, &["watch", "--yes"]);
    web.project.git_env(["service", "stop"]);
    web.save("A=2\n");
    watch.expect("1 -> 2");
    let script = "set -a; . ./.env; python3 server.py";
    let _server = ManualServer::start(&web.project, script, web.port);
    let pid = web.variable("pid");
    web.save("A=3\n");
    watch.expect("because it was started manually");
    watch.expect("git env service restart web");
    assert!(!watch.stop(Signal::SIGINT).contains("restarting"));
    assert_eq!(web.variable("pid"), pid);
}

#[test]
fn attach_with_watch_restarts_on_save_outlives_a_crash_and_stops_the_services() {
    let (project, port) = Sandbox::with_server("A=first\nPRINT=A\n");
    project.try_git_env(["service", "start", "--watch"]).exits(2).stderr_has("--attach");
    let web = Served { project, port };
    let arguments = ["service", "start", "--attach", "--watch"];
    let mut watch = Watcher::with_arguments(&web.project, &arguments);
    watch.expect("web | starting with first");
    web.save("A=second\nPRINT=A\n");
    watch.expect("first -> second");
    watch.expect("restarted web");
    wait_until("the output continues", || watch.output().contains("web | starting with second"));

    kill(Pid::from_raw(web.variable("pid").parse().unwrap()), Signal::SIGKILL).unwrap();
    wait_until("the service has exited", || {
        web.project.git_env_json(["service", "list"])["services"][0]["state"] != "running"
    });
    web.save("A=third\n");
    watch.expect("started web");
    assert_eq!(web.variable("A"), "third");
    assert!(watch.stop(Signal::SIGINT).contains("stopped web"));
    assert_eq!(server_variable(port, "A"), None);
}

#[test]
#[ignore = "needs tmux"]
fn the_terminal_ui_restarts_on_save_but_not_for_an_edit_from_before_it_opened() {
    let web = Served::start("");
    web.project.git_env(["status"]);
    web.save("A=2\n");
    let terminal = Terminal::open(&web.project);
    terminal.enter("git env ui", "2 variables");
    assert_eq!(web.variable("A"), "1");

    // The screen does not show when the watch has begun, so save until it reacts.
    let screen = || terminal.tmux(&["capture-pane", "-p"]);
    wait_until("the watch has begun", || {
        web.project.append(".env", "# a comment\n");
        screen().contains("recorded manual edit: .env")
    });
    assert_eq!(web.variable("A"), "1");
    web.save("A=3\n");
    wait_until("the restart is shown", || screen().contains("web is ready"));
    assert!(screen().contains("recorded manual edit: A"));
    assert_eq!(web.variable("A"), "3");
}
