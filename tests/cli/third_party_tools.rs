//! Compatibility with other real programs. `.ci/run` installs them and runs these tests.

use crate::sandbox::{Sandbox, free_port, server_variable};

const PYTHON: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/target/ci-tools/venv/bin/python");

#[test]
#[ignore = "needs age 1.3 or later"]
fn plain_git_age_and_tar_can_recover_a_snapshot() {
    let project = Sandbox::new("TOKEN=plum-tree-1\n");
    project.write("api/.env", "B=1\r\n");
    let id = project.git_env(["snapshot", "create"]).stdout;
    let mut recipe = include_str!("../../docs/storage.md").split("```sh\n").skip(1);
    let recipe =
        recipe.find(|block| block.contains("age --decrypt")).unwrap().split("```").next().unwrap();
    project.sh(&format!("set -e; SNAPSHOT={id}{recipe}"));
    assert_eq!(
        project.sh("cat ~/recovered/files/.env ~/recovered/files/api/.env").stdout,
        "TOKEN=plum-tree-1\nB=1\r\n"
    );
}

#[test]
#[ignore = "needs age 1.3 or later"]
fn an_identity_from_age_keygen_works() {
    let project = Sandbox::new("A=1\n");
    project.sh("age-keygen -pq -o ../key && export GIT_ENV_IDENTITY=~/key && git env set A=2 --apply && git env undo");
    assert_eq!(project.read(".env"), "A=1\n");
    assert!(!project.has("../.local/share"));
}

#[test]
#[ignore = "needs node and npm"]
fn npm_run_dev_is_restarted_without_an_orphan() {
    let port = free_port();
    let project = Sandbox::new(&format!("PORT={port}\nA=1\n"));
    project.write("../.npmrc", "update-notifier=false\nfund=false\naudit=false\noffline=true\n");
    project.write("package.json", r#"{"scripts": {"dev": "node server.js"}}"#);
    project.write("server.js", "require('http').createServer((_, r) => r.end(process.env.A)).listen(process.env.PORT, '127.0.0.1')");
    project.write(".git-env.toml", "[services.web]\ncommand = \"npm run dev\"\nready = { type = \"http\", url = \"http://localhost:${PORT}\" }\n");
    project.git_env(["service", "start"]);
    project.git_env(["set", "A=2", "--restart"]);
    assert_eq!(server_variable(port, "").unwrap(), "2");
    project.git_env(["service", "stop"]);
    assert_eq!(server_variable(port, ""), None);
}

#[test]
#[ignore = "needs age 1.3 or later, and Python's PyNaCl"]
fn age_and_libsodium_can_read_an_encrypted_file_by_the_documented_format() {
    let project = Sandbox::new("API_KEY='plum tree'\n");
    project.write("read.py", include_str!("../data/read_encrypted.py"));
    project.git_env(["encrypt", "--apply"]);
    assert_eq!(project.sh(&format!("{PYTHON} read.py")).stdout, "API_KEY='plum tree'\n");
}

#[test]
#[ignore = "needs the MCP SDK for Python"]
fn the_official_mcp_client_inspects_changes_restores_and_audits_a_live_server() {
    // Use the handshake of the older protocol, and then the newest that both sides support.
    for mode in ["legacy", "auto"] {
        let (project, port) = Sandbox::with_server("GREETING=hello\nTOKEN=plum-tree-1\n");
        project.commit_all();
        project.write("../agent.py", include_str!("../data/agent.py"));
        project.sh(&format!("git worktree add -q ../feature && git env service start && {PYTHON} ../agent.py {port} {mode}"));
    }
}
