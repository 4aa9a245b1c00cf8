//! Real servers, started by hand, through discover, inspect, change, restart, verify and restore.
//! `.ci/run` installs them.

use serde_json::json;

use crate::found::ByHand;
use crate::sandbox::{Sandbox, ask, column, free_port, wait_until};
use crate::services::is_alive;

const TOOLS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/target/ci-tools");

const NODE_SERVER: &str = "require('dotenv').config({quiet: true});
require('http').createServer((q, r) => r.end(String(q.url == '/pid' ? process.pid : q.url == '/args' ? process.argv.slice(2) : process.env[q.url.slice(1)])))
  .listen(process.env.PORT, '127.0.0.1');";

fn node_project() -> (Sandbox, u16) {
    let (project, port) = (Sandbox::new(""), free_port());
    project.write("../.npmrc", "update-notifier=false\nfund=false\naudit=false\noffline=true\n");
    project.ok(&format!("ln -s '{TOOLS}/npm/node_modules' node_modules"));
    (project, port)
}

/// The pids of all processes with a folder in the project.
fn residents(project: &Sandbox) -> Vec<String> {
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

/// `key` is 1 at the start, and `read` gives what the server has for it.
fn round_trip(
    project: &Sandbox,
    script: &str,
    port: u16,
    [kind, key]: [&str; 2],
    read: impl Fn() -> Option<String>,
) {
    // The bystander shares the server's process group.
    let mut shell = ByHand::start(
        project,
        &format!("(cd /; exec sleep 600) & echo $! > ~/bystander; {script}; cd /; sleep 600"),
        port,
    );
    let services = project.json("service list")["services"].clone();
    assert_eq!(
        (column(&services, "type"), column(&services, "ports")),
        (vec![json!(kind)], vec![json!([port])])
    );
    let inspected = project.json(&format!("service inspect {} {key}", services[0]["name"]));
    assert_eq!(inspected["services"][0]["variables"][0]["file_value"], "1");
    assert_eq!(read().unwrap(), "1");

    project.ok(&format!("git env snapshot create start && git env set {key}=2 --restart --yes"));
    assert_eq!(read().unwrap(), "2");
    project.ok("git env snapshot restore start");
    assert_eq!(read().unwrap(), "1");
    project.ok("git env service stop");
    assert_eq!((read(), residents(project)), (None, Vec::new()));
    assert!(shell.runs() && is_alive(project, project.ok("cat ~/bystander").stdout.trim()));
}

#[test]
#[ignore = "needs npm and dotenv"]
fn npm_run_dev() {
    let (project, port) = node_project();
    project.write(".env", format!("PORT={port}\nA=1\n"));
    project.write(
        "package.json",
        r#"{"scripts": {"dev": "node server.js"}, "dependencies": {"dotenv": "*"}}"#,
    );
    project.write("server.js", NODE_SERVER);
    let read = || ask(port, "A").inspect(|_| assert_eq!(ask(port, "args").unwrap(), "--flag,a b"));
    round_trip(&project, "npm run dev -- --flag 'a b'", port, ["node", "A"], read);
}

#[test]
#[ignore = "needs npm and dotenv"]
fn npm_run_dev_in_a_workspace() {
    let (project, port) = node_project();
    project.write("package.json", r#"{"workspaces": ["api"], "scripts": {"dev": "exit 1"}}"#);
    project.write(
        "api/package.json",
        r#"{"name": "api", "scripts": {"dev": "node server.js"}, "dependencies": {"dotenv": "*"}}"#,
    );
    project.write("api/.env", format!("PORT={port}\nA=1\n"));
    project.write("api/server.js", NODE_SERVER);
    round_trip(&project.at("api"), "cd ..; npm run dev -w api", port, ["node", "A"], || {
        ask(port, "A")
    });
}

#[test]
#[ignore = "needs npm and concurrently"]
fn a_task_runner_is_restarted_whole() {
    let ((project, port), other) = (node_project(), free_port());
    for (name, port) in [("a", port), ("b", other)] {
        project.write(&format!("{name}/.env"), format!("PORT={port}\nA=1\n"));
        project.write(&format!("{name}/server.js"), NODE_SERVER);
    }
    let _runner = ByHand::start(
        &project,
        "exec node_modules/.bin/concurrently 'cd a; node server.js' 'cd b; node server.js'",
        port,
    );
    wait_until("both listen", || ask(other, "pid").is_some());
    let old = ask(other, "pid");
    assert_eq!(column(&project.json("service list")["services"], "ports"), [json!([port, other])]);
    let declared = format!(
        "[services.a]\ndir = \"a\"\ncommand = \"node server.js\"\nready = {{ type = \"tcp\", port = {port} }}\n"
    );
    project.write(".git-env.toml", declared);
    project.at("a").ok("git env set A=2 --restart --yes");
    assert_eq!([port, other].map(|port| ask(port, "A").unwrap()), ["2", "1"]);
    assert_ne!(ask(other, "pid"), old);
    // The runner outlives the app that this breaks.
    project
        .at("b")
        .sh("git env set PORT=99999 --apply")
        .exits(1)
        .says(&format!("did not listen on port {other}"));
    assert_eq!([port, other].map(|port| ask(port, "A").unwrap()), ["2", "1"]);
    project.ok("git env service stop");
    assert_eq!(residents(&project), [""; 0]);
}

#[test]
#[ignore = "needs npm and vite"]
fn vite() {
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
    round_trip(&project, "npm run dev", port, ["node", "VITE_A"], read);
}

#[test]
#[ignore = "needs uvicorn in a virtualenv"]
fn uvicorn_with_reload() {
    let (project, port) = (Sandbox::new("A=1\n"), free_port());
    let app = "import os\nasync def app(scope, receive, send):\n    if scope['type'] == 'http':\n        \
        await send({'type': 'http.response.start', 'status': 200, 'headers': [(b'content-length', b'1')]})\n        \
        await send({'type': 'http.response.body', 'body': os.environ['A'].encode()})\n";
    project.write("main.py", app);
    let script =
        format!("'{TOOLS}/venv/bin/uvicorn' main:app --reload --env-file .env --port {port}");
    round_trip(&project, &script, port, ["python", "A"], || ask(port, "A"));
}

#[test]
#[ignore = "compiles a server"]
fn a_compiled_binary() {
    let (project, port) = (Sandbox::new("A=1\n"), free_port());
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
    round_trip(
        &project,
        &format!("A=1 target/debug/main 127.0.0.1:{port}"),
        port,
        ["rust", "A"],
        || ask(port, "A"),
    );
}

#[test]
fn a_server_that_ignores_term() {
    let (project, port) = Sandbox::with_server("A=1\nMODE=stubborn\n");
    project.write(
        ".git-env.toml",
        "[services.web]\ncommand = \"python3 server.py\"\nstop_timeout = \"1s\"\n",
    );
    round_trip(&project, "set -a; . ./.env; python3 server.py", port, ["python", "A"], || {
        ask(port, "A")
    });
}

#[test]
#[ignore = "needs pm2"]
fn pm2_takes_part_in_the_transaction() {
    struct Daemon<'a>(&'a Sandbox);
    impl Drop for Daemon<'_> {
        fn drop(&mut self) {
            self.0.sh("pm2 kill");
        }
    }
    let (project, port) = node_project();
    // With this file in its folder, pm2 does not ask its makers' server for a newer version.
    project.write("../.pm2/touch", "1");
    project.ok(&format!("printf '#!/bin/sh\\nPM2_DISABLE_VERSION_CHECK=true PM2_DISCRETE_MODE=true exec \"{TOOLS}/npm/node_modules/.bin/pm2\" \"$@\"\\n' > ~/bin/pm2; chmod +x ~/bin/pm2"));
    project.write(".env", format!("PORT={port}\nA=1\n"));
    project
        .write("server.js", format!("if (process.env.A == 'bad') process.exit(1);\n{NODE_SERVER}"));
    let _daemon = Daemon(&project);
    project.ok("pm2 start server.js --name api");
    wait_until("it listens", || ask(port, "pid").is_some());
    project
        .sh("git env set A=2 --restart --yes")
        .exits(1)
        .says("it runs under pm2")
        .says("pm2 restart api --update-env");
    assert_eq!(ask(port, "A").unwrap(), "1");

    project.ok("git env service add --as api");
    project.write(
        ".git-env.toml",
        project.read(".git-env.toml").replace("\" }", "\", timeout = \"3s\" }"),
    );
    project.ok("git env set A=3 --restart").says("restarted api");
    assert_eq!(ask(port, "A").unwrap(), "3");
    project.sh("git env set A=bad --restart").exits(1).says("api is running on the old values");
    assert_eq!(ask(port, "A").unwrap(), "3");
    project.ok("git env service stop && git env service start && git env service stop");
    assert_eq!(ask(port, "A"), None);
}
