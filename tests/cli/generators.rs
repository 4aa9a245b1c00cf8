//! `init --yes` and `service start`, in projects that real generators made. `.ci/run` installs them.

use crate::detection::with_files;
use crate::sandbox::{Sandbox, ask, free_port};

const TOOLS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/target/ci-tools");

/// A repository with the libraries in place, since a test has no network.
fn generated(script: &str) -> Sandbox {
    let project = with_files(&[(
        "../.npmrc",
        "update-notifier=false\nfund=false\naudit=false\noffline=true\n",
    )]);
    project.ok(&format!("set -e; cd ..; mv project/.git kept; rmdir project; PATH='{TOOLS}/npm/node_modules/.bin:{TOOLS}/venv/bin':$PATH\n{script}\ncd ~; mv kept project/.git"));
    project
        .ok(&format!("ln -s '{TOOLS}/npm/node_modules' node_modules; ln -s '{TOOLS}/venv' .venv"));
    project
}

fn page(port: u16, path: &str) -> String {
    ureq::get(format!("http://localhost:{port}/{path}"))
        .call()
        .unwrap()
        .body_mut()
        .read_to_string()
        .unwrap()
}

/// The template gives it a port of its own, as tests run side by side.
fn serves(project: &Sandbox, path: &str, words: &str) {
    let port = free_port();
    project.write(".env.example", format!("PORT={port}\n"));
    project.ok("git env init --yes && git env check && git env service start");
    assert!(page(port, path).contains(words));
    project.ok("git env service stop");
    assert_eq!(ask(port, path), None);
}

#[test]
#[ignore = "needs npm and express-generator"]
fn express() {
    serves(&generated("express --no-view project"), "users", "respond with a resource");
}

#[test]
#[ignore = "needs Django"]
fn django() {
    serves(&generated("django-admin startproject project"), "", "The install worked");
}

#[test]
#[ignore = "needs FastAPI and uvicorn"]
fn fastapi() {
    let project = generated("mkdir project");
    project.write("app/main.py", "from fastapi import FastAPI\napp = FastAPI()\n@app.get('/health')\ndef health():\n    return 'well'\n");
    serves(&project, "health", "well");
    assert!(project.read(".git-env.toml").contains("/health"));
}

#[test]
#[ignore = "compiles a server"]
fn cargo() {
    let project = generated(&format!("'{}' new --quiet --vcs none project", env!("CARGO")));
    let toolchain =
        std::process::Command::new("rustc").args(["--print", "sysroot"]).output().unwrap().stdout;
    project.ok(&format!(
        "ln -s '{0}/bin/cargo' '{0}/bin/rustc' ~/bin",
        String::from_utf8(toolchain).unwrap().trim()
    ));
    let source = r#"use std::io::{BufRead, BufReader, Write};
fn main() {
    let port = std::env::var("PORT").unwrap_or_else(|_| "8080".into());
    for mut stream in std::net::TcpListener::bind(format!("127.0.0.1:{port}")).unwrap().incoming().flatten() {
        BufReader::new(&stream).lines().map_while(Result::ok).find(String::is_empty);
        _ = write!(stream, "HTTP/1.0 200 OK\r\n\r\nrusty");
    }
}"#;
    project.write("src/main.rs", source);
    serves(&project, "", "rusty");
}

#[test]
#[ignore = "needs npm, create-vite and express-generator"]
fn vite_alone_and_in_a_monorepo_with_express() {
    // Both take Vite's own port, so they take turns.
    let project = generated("create-vite project --template vanilla");
    project.ok("git env init --yes && git env service start");
    assert!(page(5173, "").contains("<title>Vite"));
    project.ok("git env service stop");

    let (project, port) = (
        generated(
            "mkdir -p project/apps; cd project/apps; create-vite web --template vanilla; express --no-view api",
        ),
        free_port(),
    );
    project.write("package.json", r#"{"workspaces": ["apps/*"], "scripts": {"dev": "exit 1"}}"#);
    project.write("apps/api/.env.example", format!("PORT={port}\n"));
    project
        .ok("git env init --yes && git env service start")
        .says("started api")
        .says("started web");
    assert!(page(5173, "").contains("<title>Vite") && page(port, "users").contains("resource"));
}
