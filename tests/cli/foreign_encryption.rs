//! Files that the real dotenvx, sops and git-crypt have encrypted.

use serde_json::json;

use crate::sandbox::{McpClient, Sandbox, free_port, random_text, server_variable};

const PLAIN: &str = "API_TOKEN=plum-tree-1\nGREETING=hello\n";
const DOTENVX_OPTIONS: &str = "--no-armor --no-native --no-1password --no-bitwarden";
const SOPS: &str = "SOPS_DISABLE_VERSION_CHECK=1 SOPS_AGE_KEY_FILE=~/age-key sops";

/// A project whose `.env` git does not ignore.
fn project_with(env: &str) -> Sandbox {
    let project = Sandbox::new(env);
    project.write(".gitignore", ".env*.local\n");
    project
}

fn with_dotenvx(env: &str) -> Sandbox {
    let project = project_with(env);
    project.use_encryption_tool("dotenvx");
    project.sh(&format!("dotenvx encrypt {DOTENVX_OPTIONS} && git add .env .gitignore"));
    project.git_with_identity(["commit", "-qm", "encrypted"]);
    project
}

fn sops_encrypt(project: &Sandbox, file: &str) {
    project.sh("test -f ~/age-key || age-keygen -o ~/age-key");
    project.sh(&format!("{SOPS} encrypt -i --age $(age-keygen -y ~/age-key) {file}"));
}

fn with_git_crypt() -> Sandbox {
    let project = project_with(PLAIN);
    project.write(".gitattributes", ".env filter=git-crypt diff=git-crypt\n");
    project.run("git-crypt", ["init"]);
    project.run("git-crypt", ["export-key", "../crypt-key"]);
    project.commit_all();
    project
}

fn assert_never_changed(project: &Sandbox, tool: &str) {
    let bytes = std::fs::read(project.dir.join(".env")).unwrap();
    let message = format!("encrypted by {tool}");
    project.write(".env.example", "NEW_PASSWORD=made-up-1\n");
    for command in [
        "git env set API_TOKEN=plum-tree-2 --apply",
        "git env set NEW_TOKEN=plum-tree-2 --apply",
        "git env set GREETING=hi",
        "git env set -f .env NEW=1 --apply --allow tracked",
        "git env unset GREETING --apply",
        "echo A=1 | git env write .env --apply",
        "GIT_EDITOR='echo A=1 >>' git env edit .env --reveal --apply",
        "git env template fill --apply",
        "git env encrypt API_TOKEN --apply",
    ] {
        project.try_sh(command).exits(1).stderr_has(&message);
    }
    let mut client = McpClient::start(project, "");
    client
        .call("env_set", json!({"name": "GREETING", "value": "hi"}))
        .exits(1)
        .stdout_has(&message);
    client
        .call("config_write", json!({"file": ".env", "content": "A=1\n"}))
        .exits(1)
        .stdout_has(&message);
    project.remove(".env.example");
    project.git_env(["snapshot", "create", "kept"]);
    project.try_git_env(["backup", "purge", "API_TOKEN", "--yes"]);
    project.git_env(["set", "-f", "other.env", "GREETING=hello", "--apply"]);
    project.git_env(["set", "-f", "other.env", "GREETING=hi", "--everywhere", "--apply"]);
    assert_eq!(std::fs::read(project.dir.join(".env")).unwrap(), bytes);
    assert!(!project.has(".env.local") && !project.has(".env.encrypted"));

    project.remove(".env");
    project.git_env(["snapshot", "restore", "kept", "--yes"]);
    assert_eq!(std::fs::read(project.dir.join(".env")).unwrap(), bytes);
}

/// For a project whose key git env cannot find. `cause` is the reason that a command then gives.
fn assert_ciphertext_is_never_used(project: &Sandbox, tool: &str, cause: &str) {
    let message = format!("encrypted by {tool}");
    project.write(".git-env.toml", "[services.web]\ncommand = \"touch started\"\n");
    for command in [
        &["run", "--", "touch", "started"][..],
        &["run", "--no-check", "--", "touch", "started"],
        &["export", "--reveal"],
        &["get", "GREETING", "--reveal"],
        &["get", "-f", ".env", "GREETING", "--reveal"],
        &["service", "start"],
    ] {
        assert_eq!(
            project.try_git_env(command).exits(1).stderr_has(cause).stdout,
            "",
            "{command:?}"
        );
    }
    assert!(!project.has("started"));
    project.write("other.env", "KEY=$file:.env:GREETING\nALL=$file:.env\n");
    for key in ["KEY", "ALL"] {
        project
            .try_git_env(["get", "-f", "other.env", key, "--reveal"])
            .exits(1)
            .stderr_has(&message);
    }
    project.write(".env.local", "API_TOKEN=mine-1\nGREETING=${GREETING}!\nURL=x/${GREETING}\n");
    for key in ["GREETING", "URL"] {
        project.try_git_env(["get", key, "--reveal"]).exits(1).stderr_has(cause);
    }
    project.run("rm", [".git-env.toml", ".env.local", "other.env"]);
}

fn assert_tracking_is_accepted(project: &Sandbox) {
    let advice = project.sh("git env check; git env init --yes").both_streams();
    assert!(!advice.contains("git rm") && !advice.contains("not ignored"), "{advice}");
    project.try_git(["check-ignore", "--no-index", ".env"]).exits(1);
}

#[test]
#[ignore = "needs dotenvx"]
fn a_dotenvx_file_is_left_to_dotenvx() {
    let project = with_dotenvx(PLAIN);
    project.sh("mv .env.keys ~");
    assert_ciphertext_is_never_used(&project, "dotenvx", "dotenvx has no private key");
    project.sh("mv ~/.env.keys .");
    assert_never_changed(&project, "dotenvx");
    project
        .try_git_env(["unset", "GREETING", "--everywhere", "--apply"])
        .exits(1)
        .stderr_has("encrypted by dotenvx");
    assert_tracking_is_accepted(&project);
    project.git(["check-ignore", ".env.keys"]);
    // The hook that `init` installed accepts a commit with new ciphertext.
    project.sh(&format!("dotenvx set API_TOKEN plum-tree-3 {DOTENVX_OPTIONS} && git env status"));
    project.git_with_identity(["commit", "-qm", "rotate", ".env"]);
    assert_eq!(project.sh(&format!("dotenvx get GREETING {DOTENVX_OPTIONS}")).stdout, "hello\n");
}

#[test]
#[ignore = "needs dotenvx"]
fn plain_values_are_readable_and_a_higher_layer_can_override_encrypted_values() {
    let project = with_dotenvx("API_TOKEN=plum-tree-1\nCOLOR_PLAIN=red\n");
    assert_eq!(project.get("COLOR_PLAIN"), "red");
    assert!(!project.git_env(["run", "--no-secrets", "--", "env"]).stdout.contains("API_TOKEN"));
    project.git_env(["set", "-f", ".env.local", "API_TOKEN=mine-1", "--apply"]);
    assert_eq!(
        project.git_env(["export", "--reveal"]).stdout,
        "API_TOKEN=mine-1\nCOLOR_PLAIN=red\n"
    );
    project.append(".env", "DB_PASSWORD=plum-tree-4\n");
    project.git_env(["check"]).stderr_has("encrypt the value with dotenvx");
}

#[test]
#[ignore = "needs dotenvx"]
fn a_service_that_decrypts_its_own_file_runs_and_goes_stale_when_the_file_changes() {
    let project = with_dotenvx(PLAIN);
    let port = free_port();
    project.write("server.py", include_str!("../data/server.py"));
    project.write(
        ".git-env.toml",
        format!(
            "[services.web]\ncommand = \"PORT={port} dotenvx run {DOTENVX_OPTIONS} -- python3 server.py\"\n\
            inject = false\nready = {{ type = \"tcp\", port = {port} }}\n"
        ),
    );
    project.git_env(["service", "start"]);
    assert_eq!(server_variable(port, "GREETING").unwrap(), "hello");
    project.sh(&format!(
        "dotenvx set GREETING hi {DOTENVX_OPTIONS} && git env service restart --stale"
    ));
    assert_eq!(server_variable(port, "GREETING").unwrap(), "hi");
}

#[test]
#[ignore = "needs dotenvx"]
fn sync_and_undo_do_not_mix_plain_text_and_ciphertext() {
    let project = Sandbox::new(PLAIN);
    project.commit_all();
    project.git(["worktree", "add", "-q", "../linked"]);
    project.run("cp", [".env", "../linked/"]);
    project.git_env(["unset", "GREETING", "--apply"]);
    project.sh(&format!("dotenvx encrypt {DOTENVX_OPTIONS}"));
    let linked = project.at("../linked");
    let encrypted = project.read(".env");
    project.try_git_env(["undo"]).exits(1);
    linked.try_git_env(["hub", "sync"]).stderr_has("encrypted by dotenvx");
    linked.try_git_env(["hub", "sync", "API_TOKEN"]).exits(1).stderr_has("encrypted by dotenvx");
    linked.try_git_env(["hub", "sync", "--to", "main"]).stderr_has("encrypted by dotenvx");
    assert_eq!([linked.read(".env"), project.read(".env")], [PLAIN, &encrypted]);
    linked.remove(".env");
    linked.git_env(["hub", "sync"]);
    assert_eq!(linked.read(".env"), encrypted);
}

#[test]
#[ignore = "needs sops and age"]
fn a_sops_dotenv_file_is_left_to_sops() {
    let project = project_with(PLAIN);
    sops_encrypt(&project, ".env");
    project.commit_all();
    assert!(!project.git_env(["list"]).stdout.contains("sops_"));
    assert_ciphertext_is_never_used(&project, "sops", "sops has no key");
    assert_never_changed(&project, "sops");
    assert_tracking_is_accepted(&project);
    assert_eq!(project.sh(&format!("{SOPS} decrypt .env")).stdout, PLAIN);
}

#[test]
#[ignore = "needs sops and age"]
fn a_dotenv_file_that_sops_has_wrapped_in_json_is_recognised() {
    let project = project_with("");
    project.write(".env.production", PLAIN);
    sops_encrypt(&project, ".env.production");
    for (command, message) in [
        (&["run", "--", "true"][..], "sops has no key"),
        (&["set", "A=1", "--apply"], "encrypted by sops"),
        (&["get", "GREETING"], "sops has encrypted .env.production together with its names"),
    ] {
        project.try_git_env([&["-e", "production"], command].concat()).exits(1).stderr_has(message);
    }
    assert_eq!(project.sh(&format!("{SOPS} decrypt .env.production")).stdout, PLAIN);
}

#[test]
#[ignore = "needs sops and age"]
fn sops_yaml_and_json_files_are_left_to_sops() {
    let project = Sandbox::new("");
    for file in ["app.yaml", "app.json"] {
        project.write(file, r#"{"db": {"pool": 5}, "name_unencrypted": "shop"}"#);
        sops_encrypt(&project, file);
        let encrypted = project.read(file);
        project.write(".env", format!("POOL=$file:{file}:db.pool\nDB=$file:{file}:db\n"));
        for command in [
            format!("git env set -f {file} db.pool=6 --apply"),
            format!("git env set -f {file} name_unencrypted=x --apply"),
            format!("git env unset -f {file} db --apply"),
            format!("echo {{}} | git env write {file} --apply"),
            format!("git env export --set POOL=1 --set DB=1 -o {file}"),
            format!("git env get -f {file} db.pool"),
            format!("git env get -f {file} db"),
            "git env get POOL --reveal".into(),
            "git env get DB --reveal".into(),
        ] {
            project.try_sh(&command).exits(1).stderr_has("encrypted by sops");
        }
        assert!(!project.git_env(["list", "-f", file]).stdout.contains("ENC["));
        assert_eq!(project.get_with(["-f", file, "name_unencrypted"]), "shop");
        assert_eq!(project.read(file), encrypted);
    }
}

#[test]
#[ignore = "needs sops and age"]
fn purge_leaves_the_stored_copies_of_a_sops_file_unchanged() {
    let project = Sandbox::new("API_TOKEN=plum-tree-1\nAPI_TOKEN_unencrypted=plum-tree-1\n");
    project.git_env(["snapshot", "create", "plain"]);
    sops_encrypt(&project, ".env");
    project.git_env(["snapshot", "create", "encrypted"]);
    project.write(".env", "API_TOKEN=plum-tree-2\n");
    assert_eq!(project.git_env_json(["backup", "purge", "API_TOKEN", "--yes"])["values"], 1);
    project.sh(&format!("git env snapshot restore encrypted --yes && {SOPS} decrypt .env"));
}

#[test]
#[ignore = "needs git-crypt"]
fn a_locked_git_crypt_file_is_left_to_git_crypt() {
    let project = with_git_crypt();
    project.run("git-crypt", ["lock"]);
    assert_ciphertext_is_never_used(&project, "git-crypt", "encrypted by git-crypt");
    assert_never_changed(&project, "git-crypt");
    assert_eq!(project.check_problems(&[]), ["error .env:null null access"]);
    assert_tracking_is_accepted(&project);
    project.commit_all();
    project.run("git-crypt", ["unlock", "../crypt-key"]);
    assert_eq!(project.read(".env"), PLAIN);
}

#[test]
#[ignore = "needs git-crypt"]
fn an_unlocked_git_crypt_file_is_edited_in_place() {
    let project = with_git_crypt();
    assert_tracking_is_accepted(&project);
    project.git_env(["set", "API_TOKEN=plum-tree-2", "--apply"]);
    project.git_env(["snapshot", "create", "unlocked"]);
    assert_eq!(project.read(".env"), "API_TOKEN=plum-tree-2\nGREETING=hello\n");
    project.commit_all();
    project.try_sh("git cat-file blob HEAD:.env | grep -c plum").exits(1);

    // Without the filter, git would commit the restored file unencrypted.
    project.run("git-crypt", ["lock"]);
    project
        .try_git_env(["snapshot", "restore", "unlocked", "-f", ".env", "--yes"])
        .exits(1)
        .stderr_has("git tracks .env");
}

#[test]
#[ignore = "needs dotenvx, sops and age"]
fn the_contracts_scripts_leave_encrypted_values_unset() {
    let by_sops = project_with(PLAIN);
    sops_encrypt(&by_sops, ".env");
    for project in [with_dotenvx(PLAIN), by_sops] {
        let service =
            "command = \"true\"\nbefore_start = 'echo \"got ${GREETING-nothing}\"; false'";
        project.write(".git-env.toml", format!("[services.web]\n{service}\n"));
        project.git_env(["contract", "export"]);
        project
            .try_sh("harness/scripts/start-server.sh")
            .stderr_has("warning: GREETING is encrypted in .env")
            .stdout_has("got nothing");
    }
}

#[test]
fn a_dotenvx_file_with_no_encrypted_value_yet_is_left_to_dotenvx() {
    let env = format!("DOTENV_PUBLIC_KEY=\"02{}\"\n", random_text("key", "0123456789abcdef", 64));
    let project = project_with(&env);
    project.commit_all();
    assert!(
        !project
            .try_sh("git env check; git env init --dry-run")
            .both_streams()
            .contains("git rm --cached")
    );
    project.try_git_env(["set", "API_TOKEN=plum-tree-1", "--apply"]).exits(1).stderr_has("dotenvx");
    assert!(project.read(".env") == env && !project.has(".env.local"));
}
