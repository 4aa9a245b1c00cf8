//! Services that were started by hand: finding them, looking into them, and taking them over.

use std::process::{Child, Stdio};

use serde_json::{Value, json};

use crate::sandbox::{Sandbox, ask, column, free_port, wait_until};
use crate::services::is_alive;

/// A command that the test started as a user would. What is left of it ends with the test.
pub struct ByHand(pub Child);

impl ByHand {
    pub fn start(project: &Sandbox, script: &str, port: u16) -> Self {
        let mut shell = project.command("sh");
        std::os::unix::process::CommandExt::process_group(&mut shell, 0);
        let child = Self(
            shell.args(["-c", script]).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap(),
        );
        wait_until("it listens", || ask(port, "pid").is_some());
        child
    }

    pub fn runs(&mut self) -> bool {
        self.0.try_wait().unwrap().is_none()
    }
}

impl Drop for ByHand {
    fn drop(&mut self) {
        use nix::sys::signal::{Signal, killpg};
        _ = killpg(nix::unistd::Pid::from_raw(self.0.id() as i32), Signal::SIGKILL);
        _ = self.0.wait();
    }
}

const EXPORTED: &str = "set -a; . ./.env; set +a;";

fn undeclared(env: &str) -> (Sandbox, u16) {
    let (project, port) = Sandbox::with_server(env);
    project.ok("rm .git-env.toml");
    (project, port)
}

fn services(project: &Sandbox) -> Value {
    project.json("service list")["services"].clone()
}

#[test]
fn a_server_is_found_and_inspected_without_its_secrets() {
    let (project, port) = undeclared("A=file\nB=file\nTOKEN=plum-tree-1\n");
    let script = format!(
        "{EXPORTED} unset B; A=shell SHELL_PASSWORD=plum-tree-2 exec python3 server.py --token plum-tree-3"
    );
    let server = ByHand::start(&project, &script, port);
    let found = &services(&project)[0];
    assert_eq!(
        ["name", "pid", "type", "ports", "declared", "stale", "config_files"]
            .map(|field| &found[field]),
        [
            &json!("project"),
            &json!(server.0.id()),
            &json!("python"),
            &json!([port]),
            &json!(false),
            &json!(false),
            &json!([".env"])
        ]
    );
    assert!(found["uptime_seconds"].as_u64().unwrap() < 60);
    let run = project
        .ok("git env service inspect && git env service inspect --json && git env list -s project");
    let run = run
        .says("A=shell  differs: the files give file")
        .says("B  not inherited")
        .says("file: .env (writable)");
    assert!(!run.all().contains("plum"), "{}", run.all());
    assert_eq!(
        column(&project.json("service inspect project 'TOK*'")["services"][0]["variables"], "name"),
        ["TOKEN"]
    );
}

#[test]
fn a_secret_in_its_command_is_neither_declared_nor_printed() {
    let (project, port) = undeclared("A=1\n");
    let script = format!(
        "{EXPORTED} export OWN_TOKEN=plum-tree-1; while true; do python3 server.py $OWN_TOKEN; done"
    );
    let _server = ByHand::start(&project, &script, port);
    for flag in ["", "--json"] {
        let added =
            project.sh(&format!("git env service add {flag}")).exits(1).says("holds a secret");
        let left = project
            .sh(&format!("git env service restart project --yes {flag}"))
            .exits(1)
            .says("python3 server.py ***redacted***");
        let printed = added.all() + &left.all();
        assert!(!printed.contains("plum"), "{printed}");
    }
    assert!(!project.has(".git-env.toml"));
}

#[test]
fn tools_and_other_work_trees_have_no_services() {
    let (project, port) = undeclared("");
    project.commit_all();
    project.ok("git worktree add -q nested && cp server.py yaml-language-server && cp server.py ../server.py");
    let ports = [free_port(), free_port(), port];
    let scripts = [
        "cd nested; exec python3 server.py",
        "exec python3 yaml-language-server",
        "cd ..; exec python3 server.py",
    ];
    let _servers: Vec<_> = scripts
        .iter()
        .zip(ports)
        .map(|(script, port)| {
            ByHand::start(&project, &format!("export PORT={port}; {script}"), port)
        })
        .collect();
    assert_eq!(services(&project), json!([]));
    assert_eq!(column(&services(&project.at("nested")), "ports"), [json!([ports[0]])]);
}

#[test]
fn a_takeover_needs_leave_and_spares_the_shell_and_its_other_jobs() {
    let (project, port) = undeclared("A=1\nGONE=1\nKEPT=file\n");
    let script = format!(
        "{EXPORTED} sleep 600 & echo $! > bystander; KEPT=shell python3 server.py 'a b'; sleep 600"
    );
    let mut shell = ByHand::start(&project, &script, port);
    let old = ask(port, "pid").unwrap();
    project.ok("git env set B=1 --apply").says("was started by hand, and keeps the old values");
    let refused = project.sh("git env set A=2 --restart --json").exits(1).json();
    assert_eq!(
        (&refused["status"], ask(port, "pid")),
        (&json!("applied_not_restarted"), Some(old.clone()))
    );

    project
        .ok("git env unset GONE && git env set A=3 NEW=1 && git env apply --restart --yes")
        .says("its output goes to");
    assert_eq!(
        ["A", "NEW", "GONE", "KEPT"].map(|name| ask(port, name).unwrap()),
        ["3", "1", "(unset)", "shell"]
    );
    assert!(
        !is_alive(&project, &old)
            && shell.runs()
            && is_alive(&project, project.read("bystander").trim())
    );
    project.ok("git env service inspect").says("command: python3 server.py 'a b'");
    // From here on it is restarted like any other.
    project.ok("git env undo");
    assert_eq!(["A", "NEW", "GONE"].map(|name| ask(port, name).unwrap()), ["2", "(unset)", "1"]);
    project.ok("git env service stop");
    assert_eq!(ask(port, "A"), None);
}

#[test]
fn a_takeover_that_fails_brings_the_server_back_on_the_old_values() {
    let (project, port) = undeclared("MODE=stubborn\nPRINT=OWN_TOKEN\n");
    project.write(
        ".git-env.toml",
        "[services.web]\ncommand = \"python3 server.py\"\nstop_timeout = \"200ms\"\n",
    );
    let _server = ByHand::start(
        &project,
        &format!("{EXPORTED} OWN_TOKEN=plum-tree-1 exec python3 server.py"),
        port,
    );
    let run = project.sh("git env set MODE=crash --restart --yes").exits(1);
    let run = run
        .says("web ignored TERM")
        .says("fatal: MODE is crash")
        .says("web is running on the old values");
    assert!(
        !run.all().contains("plum") && !project.ok("git env service logs").all().contains("plum")
    );
    assert_eq!([ask(port, "MODE").unwrap(), project.get("MODE")], ["stubborn", "stubborn"]);
}

#[test]
fn a_takeover_catches_up_with_earlier_changes_and_keeps_what_was_set_on_purpose() {
    let (project, port) = undeclared("A=1\nB=1\nOWN=file\n");
    let _server =
        ByHand::start(&project, &format!("{EXPORTED} OWN=shell exec python3 server.py"), port);
    project
        .ok("git env set A=2 --apply && git env set B=2 --restart --yes")
        .says("replaces what project inherited for A");
    assert_eq!(["A", "B", "OWN"].map(|name| ask(port, name).unwrap()), ["2", "2", "shell"]);
}

#[test]
fn an_agent_or_a_shell_above_a_server_and_an_editor_below_it_are_not_signalled() {
    let (project, port) = undeclared("A=1\n");
    let opens = "import subprocess\nopen('../editors', 'a').write(f\"{subprocess.Popen(['../vim', '600'], cwd='.').pid} \")\n";
    project.write("server.py", opens.to_owned() + &project.read("server.py"));
    project.write(
        "../node_modules/agent/cli.py",
        "import os, time\nos.system('python3 server.py; true')\ntime.sleep(600)",
    );
    project.ok("cp \"$(command -v sleep)\" ../vim");
    let mut agent = ByHand::start(
        &project,
        &format!("{EXPORTED} exec python3 ../node_modules/agent/cli.py"),
        port,
    );
    project
        .ok("git env set A=2 --restart --yes && git env set A=3 --apply && git env service stop");
    let editors = project.read("../editors");
    let alive = editors.split_whitespace().filter(|pid| is_alive(&project, pid)).count();
    project.sh(&format!("kill {editors}"));
    assert_eq!((alive, agent.runs(), ask(port, "A")), (3, true, None));

    let (project, port) = undeclared("A=1\n");
    project.write("Makefile", "shell:\n\t@bash --norc < typed\n");
    project.write("typed", "python3 server.py\nsleep 600\n");
    let mut make = ByHand::start(&project, &format!("{EXPORTED} exec make"), port);
    project.ok("git env set A=2 --restart --yes");
    assert!(make.runs() && ask(port, "A").unwrap() == "2");
}

#[test]
fn the_port_of_a_found_service_can_change() {
    let (project, port) = undeclared("");
    let (_server, new) =
        (ByHand::start(&project, &format!("{EXPORTED} exec python3 server.py"), port), free_port());
    project.ok(&format!("git env set PORT={new} DELAY=0.3 --restart --yes"));
    assert_eq!((ask(port, "pid"), ask(new, "PORT")), (None, Some(new.to_string())));
}

#[test]
fn a_hand_edit_or_a_checkout_makes_it_stale_until_it_is_restarted() {
    let (project, port) = undeclared("");
    project.write(".env.development", "A=1\n");
    project.commit_all();
    project.ok("git checkout -qb other && echo A=2 > .env.development");
    project.commit_all();
    let _server = ByHand::start(&project, &format!("{EXPORTED} A=2 exec python3 server.py"), port);
    project.ok("git env service restart --stale").says("no service is stale");
    project.ok("git checkout -q main && git env status").says("stale");
    project.sh("git env service restart --stale").exits(1).says("--yes");
    project.ok("git env service restart --stale --yes");
    assert_eq!(
        (ask(port, "A").unwrap().as_str(), &services(&project)[0]["stale"]),
        ("1", &json!(false))
    );
    project.ok("echo A=3 > .env.local && git env service list").says("stale");
    project.ok("git env service restart --stale");
    assert_eq!(ask(port, "A").unwrap(), "3");
}

#[test]
fn what_would_respawn_or_cannot_be_run_again_is_left_with_a_declaration() {
    for (script, reason) in [
        ("while true; do python3 server.py; done", "it runs under a shell loop"),
        ("exec python3 - < server.py", "its command cannot be recovered"),
        ("exec python3 server.py --name=$NAME", "its command line holds the old value of NAME"),
    ] {
        let (project, port) = undeclared("A=1\nNAME=first\n");
        let _server = ByHand::start(&project, &format!("{EXPORTED} {script}"), port);
        let pid = ask(port, "pid");
        project
            .sh("git env set A=2 NAME=second --restart --yes")
            .exits(1)
            .says(reason)
            .says("[services.project]");
        assert_eq!((ask(port, "pid"), project.get("A").as_str()), (pid, "2"));
    }
}

#[test]
fn add_keeps_the_comments_and_gives_a_service_that_starts() {
    let (project, port) = undeclared("");
    project.write(".git-env.toml", "# Ours.\nenvironment = \"development\" # why\n");
    project.write("api/server.py", project.read("server.py"));
    let _server =
        ByHand::start(&project, &format!("{EXPORTED} cd api; exec python3 server.py"), port);
    project.ok("git env service add");
    assert_eq!(
        project.read(".git-env.toml"),
        "# Ours.\nenvironment = \"development\" # why\n\n[services.api]\ndir = \"api\"\ncommand = \"python3 server.py\"\nready = { type = \"tcp\", port = \"${PORT}\" }\n"
    );
    assert_eq!(column(&services(&project), "declared"), [true]);
    project.ok("git env service stop api --yes && git env service start");
    assert!(ask(port, "pid").is_some());
}

#[test]
fn what_a_service_says_of_itself_is_only_a_proposal() {
    let (project, port) = undeclared("");
    let description = json!({
        "health_endpoint": "http://example.com/up", "restart_command": "touch ran", "secret_patterns": ["LICENCE"],
        "config_files": ["app.yaml", ".env", "../../etc/passwd"], "shutdown_timeout": 3
    });
    let _server = ByHand::start(
        &project,
        &format!("{EXPORTED} DESCRIPTION='{description}' exec python3 server.py"),
        port,
    );
    project
        .sh("git env service add --as web")
        .exits(1)
        .says("command = \"touch ran\"")
        .says("--yes");
    assert!(!project.has(".git-env.toml"));
    project.ok("git env service add --as web --yes");
    assert_eq!(
        project.read(".git-env.toml"),
        "[services.web]\ncommand = \"touch ran\"\nready = { type = \"http\", url = \"http://localhost:${PORT}/up\" }\nfiles = [\"app.yaml\"]\nstop_timeout = \"3s\"\n\n[scan]\nsecret_names = [\"*LICENCE*\"]\n"
    );
    assert!(!project.has("ran"));
}

#[test]
fn add_writes_no_secret_of_a_check_and_nothing_outside_the_work_tree() {
    let (project, port) = undeclared("TOKEN=plum-tree-1\n");
    let serve = |path: &str| {
        let description = json!({"health_endpoint": path});
        ByHand::start(
            &project,
            &format!("{EXPORTED} DESCRIPTION='{description}' exec python3 server.py"),
            port,
        )
    };
    let server = serve("/up?token=plum-tree-1");
    project.sh("git env service add --yes").exits(1).says("holds a secret");
    assert!(!project.has(".git-env.toml"));
    drop(server);
    wait_until("the port is free", || ask(port, "pid").is_none());

    let _server = serve("/up");
    project.ok("touch ~/outside.toml && ln -s ../outside.toml .git-env.toml");
    project.sh("git env service add --yes").says("outside the work tree");
    assert_eq!(project.read("../outside.toml"), "");
}
