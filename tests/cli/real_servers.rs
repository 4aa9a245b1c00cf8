//! Discovers, inspects, changes, restarts and restores real servers that were started by hand.
//! `.ci/run` installs the servers.

use serde_json::json;

use crate::sandbox::{
    ManualServer, Sandbox, column, free_port, is_alive, server_variable, wait_until,
};

const TOOLS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/target/ci-tools");

const NODE_SERVER: &str = "require('dotenv').config({quiet: true});
require('http').createServer((q, r) => r.end(String(q.url == '/pid' ? process.pid : q.url == '/args' ? process.argv.slice(2) : process.env[q.url.slice(1)])))
  .listen(process.env.PORT, '127.0.0.1');";

fn node_project() -> (Sandbox, u16) {
    let project = Sandbox::new("");
    let port = free_port();
    project.write("../.npmrc", "update-notifier=false\nfund=false\naudit=false\noffline=true\n");
    project.run("ln", ["-s", &format!("{TOOLS}/npm/node_modules"), "node_modules"]);
    (project, port)
}

/// The pids of all processes whose working directory is in the project.
fn processes_in_project(project: &Sandbox) -> Vec<String> {
    let pids = std::fs::read_dir("/proc").into_iter().flatten().flatten();
    let inside = pids.filter(|entry| {
        entry
            .path()
            .join("cwd")
            .read_link()
            .is_ok_and(|cwd| cwd.starts_with(project.home.join("project")))
    });
    inside.map(|entry| entry.file_name().into_string().unwrap()).collect()
}

/// Changes `key` from 1 to 2 and restores it. `read` returns the value that the server has.
fn assert_change_and_restore(
    project: &Sandbox,
    script: &str,
    port: u16,
    [kind, key]: [&str; 2],
    read: impl Fn() -> Option<String>,
) {
    // An unrelated `sleep` process shares the server's process group, and must survive.
    let mut shell = ManualServer::start(
        project,
        &format!("(cd /; exec sleep 600) & echo $! > ~/bystander; {script}; cd /; sleep 600"),
        port,
    );
    let services = project.git_env_json(["service", "list"])["services"].clone();
    assert_eq!(
        (column(&services, "type"), column(&services, "ports")),
        (vec![json!(kind)], vec![json!([port])])
    );
    let inspected =
        project.git_env_json(["service", "inspect", services[0]["name"].as_str().unwrap(), key]);
    assert_eq!(inspected["services"][0]["variables"][0]["file_value"], "1");
    assert_eq!(read().unwrap(), "1");

    project.git_env(["snapshot", "create", "start"]);
    project.git_env(["set", &format!("{key}=2"), "--restart", "--yes"]);
    assert_eq!(read().unwrap(), "2");
    project.git_env(["snapshot", "restore", "start"]);
    assert_eq!(read().unwrap(), "1");
    project.git_env(["service", "stop"]);
    assert_eq!((read(), processes_in_project(project)), (None, Vec::new()));
    assert!(shell.is_running() && is_alive(project, project.sh("cat ~/bystander").stdout.trim()));
}

#[test]
#[ignore = "needs npm and dotenv"]
fn npm_run_dev_is_discovered_and_restarted() {
    let (project, port) = node_project();
    project.write(".env", format!("PORT={port}\nA=1\n"));
    project.write(
        "package.json",
        r#"{"scripts": {"dev": "node server.js"}, "dependencies": {"dotenv": "*"}}"#,
    );
    project.write("server.js", NODE_SERVER);
    let read = || {
        server_variable(port, "A")
            .inspect(|_| assert_eq!(server_variable(port, "args").unwrap(), "--flag,a b"))
    };
    assert_change_and_restore(&project, "npm run dev -- --flag 'a b'", port, ["node", "A"], read);
}

#[test]
#[ignore = "needs npm and dotenv"]
fn npm_run_dev_in_an_npm_workspace_is_discovered_and_restarted() {
    let (project, port) = node_project();
    project.write("package.json", r#"{"workspaces": ["api"], "scripts": {"dev": "exit 1"}}"#);
    project.write(
        "api/package.json",
        r#"{"name": "api", "scripts": {"dev": "node server.js"}, "dependencies": {"dotenv": "*"}}"#,
    );
    project.write("api/.env", format!("PORT={port}\nA=1\n"));
    project.write("api/server.js", NODE_SERVER);
    assert_change_and_restore(
        &project.at("api"),
        "cd ..; npm run dev -w api",
        port,
        ["node", "A"],
        || server_variable(port, "A"),
    );
}

#[test]
#[ignore = "needs npm and concurrently"]
fn a_task_runner_is_restarted_with_all_its_tasks() {
    let ((project, port), other) = (node_project(), free_port());
    for (name, port) in [("a", port), ("b", other)] {
        project.write(&format!("{name}/.env"), format!("PORT={port}\nA=1\n"));
        project.write(&format!("{name}/server.js"), NODE_SERVER);
        project.write(&format!("{name}/package.json"), r#"{"dependencies": {"dotenv": "*"}}"#);
    }
    let _runner = ManualServer::start(
        &project,
        "exec node_modules/.bin/concurrently 'cd a; node server.js' 'cd b; node server.js'",
        port,
    );
    wait_until("both listen", || server_variable(other, "pid").is_some());
    let old = server_variable(other, "pid");
    assert_eq!(
        column(&project.git_env_json(["service", "list"])["services"], "ports"),
        [json!([port, other])]
    );
    let declared = format!(
        "[services.a]\ndir = \"a\"\ncommand = \"node server.js\"\nready = {{ type = \"tcp\", port = {port} }}\n"
    );
    project.write(".git-env.toml", declared);
    project.at("a").git_env(["set", "A=2", "--restart", "--yes"]);
    assert_eq!([port, other].map(|port| server_variable(port, "A").unwrap()), ["2", "1"]);
    assert_ne!(server_variable(other, "pid"), old);
    // This change breaks the app, but the task runner keeps running.
    project
        .at("b")
        .try_git_env(["set", "PORT=99999", "--apply"])
        .exits(1)
        .stderr_has("one of the commands of concurrently failed")
        .stderr_has("RangeError [ERR_SOCKET_BAD_PORT]");
    assert_eq!([port, other].map(|port| server_variable(port, "A").unwrap()), ["2", "1"]);
    project.git_env(["service", "stop"]);
    assert_eq!(processes_in_project(&project), [""; 0]);
}

#[test]
#[ignore = "needs npm and vite"]
fn vite_is_discovered_and_restarted() {
    let (project, port) = node_project();
    project.write(".env", "VITE_A=1\n");
    project.write("package.json", format!(r#"{{"scripts": {{"dev": "vite --host 127.0.0.1 --port {port} --strictPort"}}, "devDependencies": {{"vite": "*"}}}}"#));
    project.write("vite.config.mjs", "export default { cacheDir: '.cache' }");
    project.write("index.html", "<p>[[%VITE_A%]]</p>");
    let read = || {
        let page = ureq::get(format!("http://127.0.0.1:{port}/"))
            .call()
            .ok()?
            .body_mut()
            .read_to_string()
            .ok()?;
        Some(page.split_once("[[")?.1.split_once("]]")?.0.to_owned())
    };
    assert_change_and_restore(&project, "npm run dev", port, ["node", "VITE_A"], read);
}

#[test]
#[ignore = "needs uvicorn in a virtualenv"]
fn uvicorn_with_reload_is_discovered_and_restarted() {
    let project = Sandbox::new("A=1\n");
    let port = free_port();
    let app = "import os\nasync def app(scope, receive, send):\n    if scope['type'] == 'http':\n        \
        await send({'type': 'http.response.start', 'status': 200, 'headers': [(b'content-length', b'1')]})\n        \
        await send({'type': 'http.response.body', 'body': os.environ['A'].encode()})\n";
    project.write("main.py", app);
    let script =
        format!("'{TOOLS}/venv/bin/uvicorn' main:app --reload --env-file .env --port {port}");
    assert_change_and_restore(&project, &script, port, ["python", "A"], || {
        server_variable(port, "A")
    });
}

#[test]
#[ignore = "compiles a server"]
fn a_compiled_binary_is_discovered_and_restarted() {
    let project = Sandbox::new("A=1\n");
    let port = free_port();
    let source = r#"use std::io::{BufRead, BufReader, Write};
        fn main() {
            for stream in std::net::TcpListener::bind(std::env::args().nth(1).unwrap()).unwrap().incoming() {
                let mut stream = stream.unwrap();
                BufReader::new(&stream).lines().map_while(Result::ok).find(String::is_empty);
                _ = write!(stream, "HTTP/1.0 200 OK\r\n\r\n{}", std::env::var("A").unwrap());
            }
        }"#;
    project.write("main.rs", source);
    let compiler = std::process::Command::new("rustc")
        .arg(project.dir.join("main.rs"))
        .arg("--out-dir")
        .arg(project.dir.join("target/debug"))
        .status();
    assert!(compiler.unwrap().success());
    assert_change_and_restore(
        &project,
        &format!("A=1 target/debug/main 127.0.0.1:{port}"),
        port,
        ["rust", "A"],
        || server_variable(port, "A"),
    );
}

#[test]
fn a_server_that_ignores_sigterm_is_restarted() {
    let (project, port) = Sandbox::with_server("A=1\nMODE=stubborn\n");
    project.write(
        ".git-env.toml",
        "[services.web]\ncommand = \"python3 server.py\"\nstop_timeout = \"1s\"\n",
    );
    assert_change_and_restore(
        &project,
        "set -a; . ./.env; python3 server.py",
        port,
        ["python", "A"],
        || server_variable(port, "A"),
    );
}

#[test]
#[ignore = "needs pm2"]
fn pm2_takes_part_in_the_transaction() {
    struct Daemon<'a>(&'a Sandbox);
    impl Drop for Daemon<'_> {
        fn drop(&mut self) {
            self.0.try_run("pm2", ["kill"]);
        }
    }
    let (project, port) = node_project();
    // With this file in its directory, pm2 does not check online for a newer version.
    project.write("../.pm2/touch", "1");
    project.sh(&format!("printf '#!/bin/sh\\nPM2_DISABLE_VERSION_CHECK=true PM2_DISCRETE_MODE=true exec \"{TOOLS}/npm/node_modules/.bin/pm2\" \"$@\"\\n' > ~/bin/pm2; chmod +x ~/bin/pm2"));
    project.write(".env", format!("PORT={port}\nA=1\n"));
    project
        .write("server.js", format!("if (process.env.A == 'bad') process.exit(1);\n{NODE_SERVER}"));
    let _daemon = Daemon(&project);
    project.run("pm2", ["start", "server.js", "--name", "api"]);
    wait_until("it listens", || server_variable(port, "pid").is_some());
    project
        .try_git_env(["set", "A=2", "--restart", "--yes"])
        .exits(1)
        .stderr_has("it runs under pm2")
        .stderr_has("pm2 restart api --update-env");
    assert_eq!(server_variable(port, "A").unwrap(), "1");

    project.git_env(["service", "add", "--as", "api"]);
    project.write(
        ".git-env.toml",
        project.read(".git-env.toml").replace("\" }", "\", timeout = \"3s\" }"),
    );
    project.git_env(["set", "A=3", "--restart"]).stderr_has("restarted api");
    assert_eq!(server_variable(port, "A").unwrap(), "3");
    project
        .try_git_env(["set", "A=bad", "--restart"])
        .exits(1)
        .stderr_has("api is running on the old values");
    assert_eq!(server_variable(port, "A").unwrap(), "3");
    project.git_env(["service", "stop"]);
    project.git_env(["service", "start"]);
    project.git_env(["service", "stop"]);
    assert_eq!(server_variable(port, "A"), None);
}
