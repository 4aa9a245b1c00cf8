//! `init --yes` and `service start` in projects that real project generators created. `.ci/run`
//! installs the generators.

use crate::detection::with_files;
use crate::sandbox::{Sandbox, free_port, server_variable};
use crate::worktree_values::spaced_port;

const TOOLS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/target/ci-tools");

/// A repository created by `script`. Its libraries are already installed, because a test has no
/// network.
fn generated_project(script: &str) -> Sandbox {
    let project = with_files(&[(
        "../.npmrc",
        "update-notifier=false\nfund=false\naudit=false\noffline=true\n",
    )]);
    project.sh(&format!("set -e; cd ..; mv project/.git kept; rmdir project; PATH='{TOOLS}/npm/node_modules/.bin:{TOOLS}/venv/bin':$PATH\n{script}\ncd ~; mv kept project/.git"));
    project
        .sh(&format!("ln -s '{TOOLS}/npm/node_modules' node_modules; ln -s '{TOOLS}/venv' .venv"));
    project
}

fn http_get(port: u16, path: &str) -> String {
    ureq::get(format!("http://localhost:{port}/{path}"))
        .call()
        .unwrap()
        .body_mut()
        .read_to_string()
        .unwrap()
}

/// Checks that the started project serves `words` at `path`. The template sets a free port, because
/// tests run in parallel.
fn assert_serves(project: &Sandbox, path: &str, words: &str) {
    let port = free_port();
    project.write(".env.example", format!("PORT={port}\n"));
    project.git_env(["init", "--yes"]);
    project.git_env(["check"]);
    project.git_env(["service", "start"]);
    assert!(http_get(port, path).contains(words));
    project.git_env(["service", "stop"]);
    assert_eq!(server_variable(port, path), None);
}

#[test]
#[ignore = "needs npm and express-generator"]
fn a_generated_express_project_starts() {
    assert_serves(
        &generated_project("express --no-view project"),
        "users",
        "respond with a resource",
    );
}

#[test]
#[ignore = "needs Django"]
fn a_generated_django_project_starts() {
    assert_serves(
        &generated_project("django-admin startproject project"),
        "",
        "The install worked",
    );
}

#[test]
#[ignore = "needs FastAPI and uvicorn"]
fn a_generated_fastapi_project_starts() {
    let project = generated_project("mkdir project");
    project.write("app/main.py", "from fastapi import FastAPI\napp = FastAPI()\n@app.get('/health')\ndef health():\n    return 'well'\n");
    assert_serves(&project, "health", "well");
    assert!(project.read(".git-env.toml").contains("/health"));
}

#[test]
#[ignore = "compiles a server"]
fn a_generated_cargo_project_starts() {
    let project = generated_project(&format!("'{}' new --quiet --vcs none project", env!("CARGO")));
    let toolchain =
        std::process::Command::new("rustc").args(["--print", "sysroot"]).output().unwrap().stdout;
    project.sh(&format!(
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
    assert_serves(&project, "", "rusty");
}

#[test]
#[ignore = "needs npm, create-vite and express-generator"]
fn a_generated_vite_project_starts_alone_and_in_a_monorepo_with_express() {
    // Both projects use Vite's default port, so one test runs them in sequence.
    let project = generated_project("create-vite project --template vanilla");
    project.git_env(["init", "--yes"]);
    project.git_env(["service", "start"]);
    assert!(http_get(5173, "").contains("<title>Vite"));
    project.git_env(["service", "stop"]);

    let project = generated_project(
        "mkdir -p project/apps; cd project/apps; create-vite web --template vanilla; express --no-view api",
    );
    let port = free_port();
    project.write("package.json", r#"{"workspaces": ["apps/*"], "scripts": {"dev": "exit 1"}}"#);
    project.write("apps/api/.env.example", format!("PORT={port}\n"));
    project.git_env(["init", "--yes"]);
    project.git_env(["service", "start"]).stderr_has("started api").stderr_has("started web");
    assert!(
        http_get(5173, "").contains("<title>Vite") && http_get(port, "users").contains("resource")
    );
}

#[test]
#[ignore = "needs npm, create-vite and express-generator"]
fn after_init_a_second_work_tree_runs_beside_the_first() {
    let project = generated_project(
        "mkdir -p project/apps; cd project/apps; create-vite web --template vanilla; express --no-view api",
    );
    let [api, web] = [600, 2000].map(spaced_port);
    project.write("package.json", r#"{"workspaces": ["apps/*"]}"#);
    project.write(".gitignore", "node_modules\n.venv\n");
    project.write(
        "apps/web/vite.config.js",
        format!("export default {{ server: {{ port: {web} }} }}"),
    );
    project.write("apps/web/.env.example", format!("VITE_API_URL=http://localhost:{api}/users\n"));
    project.write(
        "apps/api/.env.example",
        format!("PORT={api}\nCORS_ORIGIN=http://localhost:{web}\n"),
    );
    project.commit_all();
    project.git_env(["init", "--yes"]);
    project.git_env(["hook", "install", "--worktrees"]);
    project.git_env(["service", "start"]);
    project.git(["worktree", "add", "-q", "../second"]);
    let second = project.at("../second");
    second.sh(&format!("ln -s '{TOOLS}/npm/node_modules' node_modules"));
    second.git_env(["service", "start"]);

    let port_in = |key: &str| -> u16 {
        second.get(key).split([':', '/']).find_map(|part| part.parse().ok()).unwrap()
    };
    let (second_api, second_web) = (port_in("VITE_API_URL"), port_in("CORS_ORIGIN"));
    assert!(second_api != api && second_web != web);
    for (api, web) in [(api, web), (second_api, second_web)] {
        assert!(http_get(api, "users").contains("resource"));
        assert!(http_get(web, "").contains("<title>Vite"));
    }
    second.git_env(["service", "stop"]);
    assert_eq!(server_variable(second_api, "users"), None);
    assert!(http_get(api, "users").contains("resource"));
    assert_eq!(second.git(["status", "--porcelain"]).stdout, "");
}
