//! Services that the user started by hand: discovery, inspection and takeover.

use serde_json::{Value, json};

use crate::sandbox::{
    ManualServer, Sandbox, column, free_port, is_alive, server_variable, wait_until,
};

const EXPORTED: &str = "set -a; . ./.env; set +a;";

fn with_undeclared_server(env: &str) -> (Sandbox, u16) {
    let (project, port) = Sandbox::with_server(env);
    project.remove(".git-env.toml");
    (project, port)
}

fn list_services(project: &Sandbox) -> Value {
    project.git_env_json(["service", "list"])["services"].clone()
}

#[test]
fn a_server_is_found_and_inspected_without_its_secrets() {
    let (project, port) = with_undeclared_server("A=file\nB=file\nTOKEN=plum-tree-1\n");
    let script = format!(
        "{EXPORTED} unset B; A=shell SHELL_PASSWORD=plum-tree-2 exec python3 server.py --token plum-tree-3"
    );
    let server = ManualServer::start(&project, &script, port);
    let found = &list_services(&project)[0];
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
        .sh("git env service inspect --all && git env service inspect --all --json && git env list -s project");
    let run = run
        .stdout_has("A=shell  differs: the files give file")
        .stdout_has("B  not inherited")
        .stdout_has("file: .env (writable)");
    assert!(!run.both_streams().contains("plum"), "{run}");
    assert_eq!(
        column(
            &project.git_env_json(["service", "inspect", "project", "TOK*"])["services"][0]["variables"],
            "name"
        ),
        ["TOKEN"]
    );
}

#[test]
fn a_secret_in_its_command_is_neither_declared_nor_printed() {
    let (project, port) = with_undeclared_server("A=1\n");
    let script = format!(
        "{EXPORTED} export OWN_TOKEN=plum-tree-1; while true; do python3 server.py $OWN_TOKEN; done"
    );
    let _server = ManualServer::start(&project, &script, port);
    for flags in [&[][..], &["--json"]] {
        let fails_with = |arguments: &[&str], message: &str| {
            let run = project.try_git_env([arguments, flags].concat()).exits(1);
            if flags.is_empty() { run.stderr_has(message) } else { run.stdout_has(message) }
        };
        let added = fails_with(&["service", "add"], "holds a secret");
        let left = fails_with(
            &["service", "restart", "project", "--yes"],
            "python3 server.py ***redacted***",
        );
        let printed = added.both_streams() + &left.both_streams();
        assert!(!printed.contains("plum"), "{printed}");
    }
    assert!(!project.has(".git-env.toml"));
}

#[test]
fn tools_and_servers_of_other_work_trees_are_not_listed_as_services() {
    let (project, port) = with_undeclared_server("");
    project.commit_all();
    project.git(["worktree", "add", "-q", "nested"]);
    project.run("cp", ["server.py", "yaml-language-server"]);
    project.run("cp", ["server.py", "../server.py"]);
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
            ManualServer::start(&project, &format!("export PORT={port}; {script}"), port)
        })
        .collect();
    assert_eq!(list_services(&project), json!([]));
    assert_eq!(column(&list_services(&project.at("nested")), "ports"), [json!([ports[0]])]);
}

#[test]
fn a_takeover_requires_consent_and_does_not_stop_the_shell_or_its_other_jobs() {
    let (project, port) = with_undeclared_server("A=1\nGONE=1\nKEPT=file\n");
    let script = format!(
        "{EXPORTED} sleep 600 & echo $! > bystander; KEPT=shell python3 server.py 'a b'; sleep 600"
    );
    let mut shell = ManualServer::start(&project, &script, port);
    let old = server_variable(port, "pid").unwrap();
    project
        .git_env(["set", "B=1", "--apply"])
        .stderr_has("was started manually, so it keeps the old values");
    let refused = project.try_git_env(["set", "A=2", "--restart", "--json"]).exits(1).json();
    assert_eq!(
        (&refused["status"], server_variable(port, "pid")),
        (&json!("applied_not_restarted"), Some(old.clone()))
    );

    project.git_env(["unset", "GONE"]);
    project.git_env(["set", "A=3", "NEW=1"]);
    project.git_env(["apply", "--restart", "--yes"]).stderr_has("its output goes to");
    assert_eq!(
        ["A", "NEW", "GONE", "KEPT"].map(|name| server_variable(port, name).unwrap()),
        ["3", "1", "(unset)", "shell"]
    );
    assert!(
        !is_alive(&project, &old)
            && shell.is_running()
            && is_alive(&project, project.read("bystander").trim())
    );
    project.git_env(["service", "inspect"]).stdout_has("command: python3 server.py 'a b'");
    // After the takeover, the service is restarted like any declared service.
    project.git_env(["undo"]);
    assert_eq!(
        ["A", "NEW", "GONE"].map(|name| server_variable(port, name).unwrap()),
        ["2", "(unset)", "1"]
    );
    project.git_env(["service", "stop"]);
    assert_eq!(server_variable(port, "A"), None);
}

#[test]
fn a_takeover_that_fails_brings_the_server_back_on_the_old_values() {
    let (project, port) = with_undeclared_server("MODE=stubborn\nPRINT=OWN_TOKEN\n");
    project.write(
        ".git-env.toml",
        "[services.web]\ncommand = \"python3 server.py\"\nstop_timeout = \"200ms\"\n",
    );
    let _server = ManualServer::start(
        &project,
        &format!("{EXPORTED} OWN_TOKEN=plum-tree-1 exec python3 server.py"),
        port,
    );
    let run = project.try_git_env(["set", "MODE=crash", "--restart", "--yes"]).exits(1);
    let run = run
        .stderr_has("web did not exit within")
        .stderr_has("fatal: MODE is crash")
        .stderr_has("web is running on the old values");
    assert!(
        !run.both_streams().contains("plum")
            && !project.git_env(["service", "logs"]).both_streams().contains("plum")
    );
    assert_eq!(
        [server_variable(port, "MODE").unwrap(), project.get("MODE")],
        ["stubborn", "stubborn"]
    );
}

#[test]
fn a_takeover_applies_earlier_changes_and_keeps_explicit_overrides() {
    let (project, port) = with_undeclared_server("A=1\nB=1\nOWN=file\n");
    let _server = ManualServer::start(
        &project,
        &format!("{EXPORTED} OWN=shell exec python3 server.py"),
        port,
    );
    project.git_env(["set", "A=2", "--apply"]);
    project
        .git_env(["set", "B=2", "--restart", "--yes"])
        .stderr_has("replaces the values that project inherited for A");
    assert_eq!(
        ["A", "B", "OWN"].map(|name| server_variable(port, name).unwrap()),
        ["2", "2", "shell"]
    );
}

#[test]
fn an_agent_or_a_shell_above_a_server_and_an_editor_below_it_are_not_signalled() {
    let (project, port) = with_undeclared_server("A=1\n");
    let opens = "import subprocess\nopen('../editors', 'a').write(f\"{subprocess.Popen(['../vim', '600'], cwd='.').pid} \")\n";
    project.write("server.py", opens.to_owned() + &project.read("server.py"));
    project.write(
        "../node_modules/agent/cli.py",
        "import os, time\nos.system('python3 server.py; true')\ntime.sleep(600)",
    );
    project.sh("cp \"$(command -v sleep)\" ../vim");
    let mut agent = ManualServer::start(
        &project,
        &format!("{EXPORTED} exec python3 ../node_modules/agent/cli.py"),
        port,
    );
    project.git_env(["set", "A=2", "--restart", "--yes"]);
    project.git_env(["set", "A=3", "--apply"]);
    project.git_env(["service", "stop"]);
    let editors = project.read("../editors");
    let alive = editors.split_whitespace().filter(|pid| is_alive(&project, pid)).count();
    project.try_sh(&format!("kill {editors}"));
    assert_eq!((alive, agent.is_running(), server_variable(port, "A")), (3, true, None));

    let (project, port) = with_undeclared_server("A=1\n");
    project.write("Makefile", "shell:\n\t@bash --norc < typed\n");
    project.write("typed", "python3 server.py\nsleep 600\n");
    let mut make = ManualServer::start(&project, &format!("{EXPORTED} exec make"), port);
    project.git_env(["set", "A=2", "--restart", "--yes"]);
    assert!(make.is_running() && server_variable(port, "A").unwrap() == "2");
}

#[test]
fn the_port_of_a_discovered_service_can_change() {
    let (project, port) = with_undeclared_server("");
    let _server =
        ManualServer::start(&project, &format!("{EXPORTED} exec python3 server.py"), port);
    let new = free_port();
    project.git_env(["set", &format!("PORT={new}"), "DELAY=0.3", "--restart", "--yes"]);
    assert_eq!(
        (server_variable(port, "pid"), server_variable(new, "PORT")),
        (None, Some(new.to_string()))
    );
}

#[test]
fn a_hand_edit_or_a_checkout_makes_a_service_stale_until_it_is_restarted() {
    let (project, port) = with_undeclared_server("");
    project.write(".env.development", "A=1\n");
    project.commit_all();
    project.git(["checkout", "-qb", "other"]);
    project.write(".env.development", "A=2\n");
    project.commit_all();
    let _server =
        ManualServer::start(&project, &format!("{EXPORTED} A=2 exec python3 server.py"), port);
    project.git_env(["service", "restart", "--stale"]).stderr_has("no service uses old values");
    project.git(["checkout", "-q", "main"]);
    project.git_env(["status"]).stdout_has("uses old values");
    project.try_git_env(["service", "restart", "--stale"]).exits(1).stderr_has("--yes");
    project.git_env(["service", "restart", "--stale", "--yes"]);
    assert_eq!(
        (server_variable(port, "A").unwrap().as_str(), &list_services(&project)[0]["stale"]),
        ("1", &json!(false))
    );
    project.write(".env.local", "A=3\n");
    project.git_env(["service", "list"]).stdout_has("uses old values");
    project.git_env(["service", "restart", "--stale"]);
    assert_eq!(server_variable(port, "A").unwrap(), "3");
}

#[test]
fn a_server_that_respawns_or_cannot_be_rerun_is_left_running_and_a_declaration_is_suggested() {
    for (script, reason) in [
        ("while true; do python3 server.py; done", "it runs under a shell loop"),
        ("exec python3 - < server.py", "the command that started it cannot be determined"),
        ("exec python3 server.py --name=$NAME", "its command line holds the old value of NAME"),
    ] {
        let (project, port) = with_undeclared_server("A=1\nNAME=first\n");
        let _server = ManualServer::start(&project, &format!("{EXPORTED} {script}"), port);
        let pid = server_variable(port, "pid");
        project
            .try_git_env(["set", "A=2", "NAME=second", "--restart", "--yes"])
            .exits(1)
            .stderr_has(reason)
            .stderr_has("[services.project]");
        assert_eq!((server_variable(port, "pid"), project.get("A").as_str()), (pid, "2"));
    }
}

#[test]
fn add_keeps_the_comments_and_gives_a_service_that_starts() {
    let (project, port) = with_undeclared_server("");
    project.write(".git-env.toml", "# Ours.\nenvironment = \"development\" # why\n");
    project.write("api/server.py", project.read("server.py"));
    let _server =
        ManualServer::start(&project, &format!("{EXPORTED} cd api; exec python3 server.py"), port);
    project.git_env(["service", "add"]);
    assert_eq!(
        project.read(".git-env.toml"),
        "# Ours.\nenvironment = \"development\" # why\n\n[services.api]\ndir = \"api\"\ncommand = \"python3 server.py\"\nready = { type = \"tcp\", port = \"${PORT}\" }\n"
    );
    assert_eq!(column(&list_services(&project), "declared"), [true]);
    project.git_env(["service", "stop", "api", "--yes"]);
    project.git_env(["service", "start"]);
    assert!(server_variable(port, "pid").is_some());
}

#[test]
fn a_services_self_description_is_only_a_suggestion() {
    let (project, port) = with_undeclared_server("");
    let description = json!({
        "health_endpoint": "http://example.com/up", "restart_command": "touch ran", "secret_patterns": ["LICENCE"],
        "config_files": ["app.yaml", ".env", "../../etc/passwd"], "shutdown_timeout": 3
    });
    let _server = ManualServer::start(
        &project,
        &format!("{EXPORTED} DESCRIPTION='{description}' exec python3 server.py"),
        port,
    );
    project
        .try_git_env(["service", "add", "--as", "web"])
        .exits(1)
        .stdout_has("command = \"touch ran\"")
        .stderr_has("--yes");
    assert!(!project.has(".git-env.toml"));
    project.git_env(["service", "add", "--as", "web", "--yes"]);
    assert_eq!(
        project.read(".git-env.toml"),
        "[services.web]\ncommand = \"touch ran\"\nready = { type = \"http\", url = \"http://localhost:${PORT}/up\" }\nfiles = [\"app.yaml\"]\nstop_timeout = \"3s\"\n\n[scan]\nsecret_names = [\"*LICENCE*\"]\n"
    );
    assert!(!project.has("ran"));
}

#[test]
fn add_writes_no_secret_of_a_check_and_nothing_outside_the_work_tree() {
    let (project, port) = with_undeclared_server("TOKEN=plum-tree-1\n");
    let serve = |path: &str| {
        let description = json!({"health_endpoint": path});
        ManualServer::start(
            &project,
            &format!("{EXPORTED} DESCRIPTION='{description}' exec python3 server.py"),
            port,
        )
    };
    let server = serve("/up?token=plum-tree-1");
    project.try_git_env(["service", "add", "--yes"]).exits(1).stderr_has("holds a secret");
    assert!(!project.has(".git-env.toml"));
    drop(server);
    wait_until("the port is free", || server_variable(port, "pid").is_none());

    let _server = serve("/up");
    project.sh("touch ~/outside.toml");
    project.run("ln", ["-s", "../outside.toml", ".git-env.toml"]);
    project.try_git_env(["service", "add", "--yes"]).stderr_has("outside the work tree");
    assert_eq!(project.read("../outside.toml"), "");
}

#[test]
fn a_service_that_is_being_stopped_is_not_listed_as_started_manually() {
    let (project, _) = Sandbox::with_server("A=1\n");
    let cycle = "git env service start && git env service stop";
    let list = "while [ ! -e done ]; do git env service list --json; done > listed";
    project.sh(&format!("{list} & for i in $(seq 12); do {cycle}; done; touch done; wait"));
    let listed = project.read("listed").replace(' ', "");
    assert!(listed.contains("\"found\":false") && !listed.contains("\"found\":true"));
}
