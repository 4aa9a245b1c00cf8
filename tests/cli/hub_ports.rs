//! The ports and services of several work trees: `hub list`, and conflicts over a port.

use serde_json::json;

use crate::sandbox::{ManualServer, McpClient, Run, Sandbox, free_port, server_variable};

/// Stops the services of a linked work tree, whose records `Sandbox` does not look for.
pub struct Linked(pub Sandbox);

impl Drop for Linked {
    fn drop(&mut self) {
        _ = self.0.try_git_env(["service", "stop"]);
    }
}

/// Commits `main`, and adds the work tree `feature` with copies of the ignored `files`.
pub fn add_feature(main: &Sandbox, files: &[&str]) -> Linked {
    main.commit_all();
    main.git(["worktree", "add", "-q", "../feature"]);
    let feature = main.at("../feature");
    files.iter().for_each(|file| feature.write(file, main.read(file)));
    Linked(feature)
}

/// The first command in backticks that contains `part`.
#[track_caller]
pub fn printed_command(run: &Run, part: &str) -> String {
    let output = run.both_streams();
    let found = output.split('`').skip(1).step_by(2).find(|command| command.contains(part));
    found.unwrap_or_else(|| panic!("no command with {part:?} in:\n{output}")).to_owned()
}

#[test]
fn the_list_has_ports_and_services_and_runs_no_command() {
    let (main, port) = Sandbox::with_server("");
    main.write("apps/admin/.env", "PORT=4100\n");
    main.append(
        ".git-env.toml",
        "[services.queue]\nstart = 'true'\nstop = 'true'\nstatus = 'touch ../asked; test -e ../up'\n\
         ready = { type = 'none' }\n\
         [services.docs]\ncommand = 'true'\nready = { type = 'tcp', port = '${DOCS_PORT:-4200}' }\n\
         [vars]\nPORT = { type = 'port', local = true }\n",
    );
    let Linked(feature) = &add_feature(&main, &[]);
    feature.write(".env", "PORT=4001\n");
    for name in ["broken", "gone"] {
        main.git(["worktree", "add", "-q", &format!("../{name}")]);
    }
    main.write("../broken/.git-env.toml", "[services");
    std::fs::remove_dir_all(main.home.join("gone")).unwrap();
    main.git_env(["service", "start", "web", "queue"]);
    main.remove("../asked");

    feature
        .git_env(["hub", "list"])
        .stdout_has(&format!(
            "4100 (PORT in apps/admin), 4200 (docs: DOCS_PORT), {port} (web: PORT)"
        ))
        .stdout_has(&format!("running  queue (started, but not checked), web (port {port})"))
        .stdout_has("ports    4001 (web: PORT)")
        .stdout_has("error    .git-env.toml")
        .stdout_has("moved or deleted");
    let first = feature.git_env_json(["hub", "list"])["members"][0].take();
    assert_eq!(
        first["ports"][0],
        json!({"port": 4100, "variable": "PORT", "service": null, "package": "apps/admin"})
    );
    assert_eq!((&first["services"][1]["ports"], &first["kind"]), (&json!([port]), &json!("main")));
    assert!(!main.has("../asked"));
}

#[test]
fn a_conflict_names_the_work_tree_and_its_commands_resolve_it() {
    let (main, port) = Sandbox::with_server("A=1\n");
    let Linked(feature) = &add_feature(&main, &[".env"]);
    main.git_env(["service", "start"]);
    let held = format!("port {port} is held by the service web in the work tree project");
    let refused = feature.try_git_env(["service", "start"]).exits(1).stderr_has(&held);
    let refused = refused.stderr_has("PORT = { type = \"port\", local = true }");
    // The other work tree's server is not a server of this one that missed a restart.
    feature.git_env(["set", "A=2", "--restart"]);

    feature.sh(&printed_command(&refused, "git env set"));
    // Another test may be about to use the port that was offered.
    assert_ne!(feature.get("PORT"), port.to_string());
    let own_port = free_port();
    feature.git_env(["set", &format!("PORT={own_port}"), "--apply"]);
    feature.git_env(["service", "start"]);
    let pid = server_variable(own_port, "pid");

    feature.try_git_env(["set", &format!("PORT={port}"), "--restart"]).exits(1).stderr_has(&held);
    let arguments = json!({"name": "PORT", "value": port});
    let by_agent = McpClient::start(feature, "").call("env_set", arguments).both_streams();
    assert!(by_agent.contains(&held) && by_agent.contains("service stop web"), "{by_agent}");
    assert_eq!(
        (feature.get("PORT"), server_variable(own_port, "pid")),
        (own_port.to_string(), pid)
    );

    feature.sh(&printed_command(&refused, "service stop"));
    assert_eq!(server_variable(port, "pid"), None);
}

#[test]
fn no_kind_of_check_is_answered_by_a_server_started_manually_in_another_work_tree() {
    let (main, port) = Sandbox::with_server("");
    let Linked(feature) = &add_feature(&main, &[".env"]);
    let _server = ManualServer::start(&main, &format!("PORT={port} python3 server.py"), port);
    let ask = "python3 -c 'import socket, sys; socket.create_connection((\\\"127.0.0.1\\\", sys.argv[1]))' $PORT";
    let on_ipv6 = "python3 -m http.server --bind ::1 $PORT";
    let mut last = None;
    for settings in [
        format!("command = 'sleep 60'\nready = {{ type = 'process', command = \"{ask}\" }}"),
        format!("command = '{on_ipv6}'\nready = {{ type = 'tcp', port = '${{PORT}}' }}"),
        "start = 'true'\nstop = 'true'\nstatus = 'false'\nready = { type = 'tcp', port = '${PORT}' }".into(),
        "command = 'python3 server.py'\nready = { type = 'log_pattern', pattern = 'up' }".into(),
    ] {
        feature.write(".git-env.toml", format!("[services.web]\n{settings}\n"));
        let run = feature.try_git_env(["service", "start"]).exits(1);
        last = Some(run.stderr_has("(started manually) in the work tree project"));
    }
    feature.sh(&printed_command(&last.unwrap(), "service stop"));
    assert_eq!(server_variable(port, "pid"), None);
}

#[test]
fn a_status_command_that_another_work_tree_answers_is_a_conflict_and_stop_is_not_run() {
    let (main, port) = Sandbox::with_server("");
    let Linked(feature) = &add_feature(&main, &[".env"]);
    feature.write(
        ".git-env.toml",
        r#"[services.web]
start = 'true'
stop = 'touch stopped'
status = """python3 -c 'import os, socket; socket.create_connection(("127.0.0.1", os.environ["PORT"]))'"""
ready = { type = 'none' }
"#,
    );
    let state = || feature.git_env_json(["service", "list"])["services"][0]["state"].take();
    // This leaves a record, as for a server that has ended since.
    feature.git_env(["service", "start"]);
    main.git_env(["service", "start"]);
    assert_eq!(state(), "exited");
    let held = format!("port {port} is held by the service web in the work tree project");
    feature.try_git_env(["service", "start"]).exits(1).stderr_has(&held);
    feature.git_env(["service", "stop"]).stderr_has("was not run");

    feature.try_git_env(["service", "start"]).exits(1).stderr_has(&held);
    assert_eq!(state(), "unknown");
    feature.git_env(["service", "stop", "web"]);
    assert!(!feature.has("stopped"));
}

#[test]
#[ignore = "needs vite"]
fn vite_on_the_next_port_is_not_ready_when_another_work_tree_takes_its_port_first() {
    let port = free_port();
    let main = Sandbox::new(&format!("WEB_PORT={port}\n"));
    let settings = "[services.web]\ncommand = 'vite --host 127.0.0.1 --port $WEB_PORT'\n\
                    ready = { type = 'http', url = 'http://localhost:${WEB_PORT}/' }\n";
    main.write(".git-env.toml", settings);
    main.write("index.html", "<p>shop</p>");
    let Linked(feature) = &add_feature(&main, &[".env"]);
    // The port is still free when this work tree checks it.
    let with_race = settings.replace("/' }", "/', timeout = '4s' }")
        + "before_start = 'git -C ../project env service start'\n";
    feature.write(".git-env.toml", with_race);
    let held = format!("port {port} is held by the service web in the work tree project");
    feature.try_git_env(["service", "start"]).exits(1).stderr_has(&held);
}
