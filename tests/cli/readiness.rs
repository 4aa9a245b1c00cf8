//! Whose answer counts as ready, what a failure shows, and which variables `inspect` lists.

use std::net::TcpListener;

use serde_json::{Value, json};

use crate::sandbox::{ManualServer, McpClient, Sandbox, column};

/// The test server, on the address in `HOST`.
const SERVER_ON_HOST: &str = "import http.server, os, socket\n\
    http.server.HTTPServer.address_family = socket.AF_INET6\n\
    exec(open('server.py').read().replace('\"127.0.0.1\"', 'os.environ[\"HOST\"]'))";

fn declare(project: &Sandbox, ready: &str) {
    project.write("on_host.py", SERVER_ON_HOST);
    let service = format!("command = 'python3 on_host.py'\nready = {{ {ready}, timeout = '4s' }}");
    project.write(".git-env.toml", format!("[services.web]\n{service}\n"));
}

#[test]
fn a_stranger_on_another_address_of_the_port_does_not_pass_the_check() {
    // Some containers have no IPv6.
    if TcpListener::bind("[::1]:0").is_err() {
        return;
    }
    let (project, port) = Sandbox::with_server("HOST=::1\nMODE=fine\n");
    let script = format!("cd ..; PORT={port} exec python3 project/server.py");
    let _stranger = ManualServer::start(&project, &script, port);

    // `localhost` stands for both addresses, and only the service's own is asked.
    declare(&project, "type = 'http', url = 'http://localhost:${PORT}/'");
    project.git_env(["service", "start"]);
    let failure = project.try_git_env(["set", "MODE=sick", "--restart"]).exits(1);
    let failure = failure.stderr_has("gave 500").stderr_has("rolled back");
    assert!(!failure.stderr.contains("is held by"), "{failure}");

    // Nor does the stranger make a service look healthy before a change.
    project.write("outage", "");
    let outcome = project.try_git_env(["set", "A=1", "--restart", "--json"]).exits(1).json();
    assert_eq!(outcome["status"], "applied_not_restarted");
    project.remove("outage");

    for ready in [
        "type = 'http', url = 'http://127.0.0.1:${PORT}/'",
        "type = 'tcp', host = '::ffff:127.0.0.1', port = '${PORT}'",
    ] {
        declare(&project, ready);
        project.git_env(["service", "stop"]);
        project
            .try_git_env(["service", "start"])
            .exits(1)
            .stderr_has(&format!("listened on [::1]:{port}, but did not get the connections to"))
            .stderr_has("which is not part of the service");
    }
}

#[test]
fn an_ipv4_mapped_address_counts_as_the_ipv4_address() {
    if TcpListener::bind("[::1]:0").is_err() {
        return;
    }
    let (project, _) = Sandbox::with_server("HOST=::ffff:127.0.0.1\n");
    declare(&project, "type = 'http', url = 'http://127.0.0.1:${PORT}/'");
    project.git_env(["service", "start"]);
    declare(&project, "type = 'tcp', host = '::ffff:127.0.0.1', port = '${PORT}'");
    project.git_env(["service", "restart"]);
}

#[test]
fn a_failure_shows_the_error_from_the_middle_of_a_long_output() {
    let project = Sandbox::new("TOKEN=plum-tree-4711\n");
    let script = "import os, traceback\n\
        def chatter(): print(*(f'step {chr(97 + n % 26)}' for n in range(200)), sep='\\n')\n\
        chatter()\n\
        try: raise ValueError('no way ' * 69 + os.environ['TOKEN'] + ' y' * 9000)\n\
        except ValueError: traceback.print_exc()\n\
        chatter()\n\
        raise SystemExit('the end')";
    project.write("app.py", script);
    project.write(".git-env.toml", "[services.app]\ncommand = 'python3 app.py'\nready = { type = 'log_pattern', pattern = 'never' }\n");
    let failure = project
        .try_git_env(["service", "start"])
        .exits(1)
        .stderr_has("app | [lines left out]\n")
        .stderr_has("app.py\", line 4")
        .stderr_has("app | ValueError: no way")
        .stderr_has("app | the end");
    assert!(failure.stderr.len() < 3000 && !failure.stderr.contains("plum"), "{failure}");
}

#[test]
fn inspect_shows_the_variables_of_the_shell_last_and_only_on_request() {
    let (project, _) = Sandbox::with_server("ZONE=a\nGONE=1\n");
    project.sh("A_SHELL=1 git env service start");
    project.git_env(["unset", "GONE", "--apply", "--no-restart"]);
    let names = |inspection: &Value| column(&inspection["services"][0]["variables"], "name");
    let inspect =
        |options: &[&str]| project.git_env_json([&["service", "inspect"], options].concat());

    assert_eq!(names(&inspect(&[])), ["GONE", "PORT", "ZONE"]);
    assert_eq!(names(&inspect(&["--all"]))[..4], ["GONE", "PORT", "ZONE", "A_SHELL"]);
    assert_eq!(names(&inspect(&["A_SHELL"])), ["A_SHELL"]);
    assert_eq!(
        inspect(&[])["services"][0]["hidden_shell_variables"],
        names(&inspect(&["--all"])).len() - 3
    );
    project.git_env(["service", "inspect"]).stderr_has("--all");
    project
        .git_env(["service", "inspect", "-a"])
        .stdout_has("ZONE=a\n  from the shell:\n  A_SHELL=1");

    let mut agent = McpClient::start(&project, "");
    assert_eq!(names(&agent.ok("environment_inspect", json!({}))), ["GONE", "PORT", "ZONE"]);
    let everything = agent.ok("environment_inspect", json!({"filter": "*"}));
    assert_eq!(names(&everything), names(&inspect(&["--all"])));
}
