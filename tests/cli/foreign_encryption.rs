//! Files that the real dotenvx, sops and git-crypt have encrypted.

use serde_json::json;

use crate::client::Client;
use crate::sandbox::{Sandbox, ask, free_port, problems};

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
    project.ok(&format!("dotenvx encrypt {DOTENVX_OPTIONS} && git add .env .gitignore"));
    project.git("commit -qm encrypted").exits(0);
    project
}

fn sops_encrypt(project: &Sandbox, file: &str) {
    project.ok("test -f ~/age-key || age-keygen -o ~/age-key");
    project.ok(&format!("{SOPS} encrypt -i --age $(age-keygen -y ~/age-key) {file}"));
}

fn with_git_crypt() -> Sandbox {
    let project = project_with(PLAIN);
    project.write(".gitattributes", ".env filter=git-crypt diff=git-crypt\n");
    project.ok("git-crypt init && git-crypt export-key ../crypt-key");
    project.commit_all();
    project
}

fn is_never_changed(project: &Sandbox, tool: &str) {
    let (bytes, said) =
        (std::fs::read(project.dir.join(".env")).unwrap(), format!("encrypted by {tool}"));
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
        project.sh(command).exits(1).says(&said);
    }
    let mut client = Client::start(project, "");
    client.call("env_set", json!({"name": "GREETING", "value": "hi"})).exits(1).says(&said);
    client.call("config_write", json!({"file": ".env", "content": "A=1\n"})).exits(1).says(&said);
    project.ok("rm .env.example; git env snapshot create kept");
    project.sh("git env backup purge API_TOKEN --yes");
    project.ok("git env set -f other.env GREETING=hello --apply");
    project.ok("git env set -f other.env GREETING=hi --everywhere --apply");
    assert_eq!(std::fs::read(project.dir.join(".env")).unwrap(), bytes);
    assert!(!project.has(".env.local") && !project.has(".env.encrypted"));

    project.ok("rm .env && git env snapshot restore kept --yes");
    assert_eq!(std::fs::read(project.dir.join(".env")).unwrap(), bytes);
}

fn is_never_passed_on(project: &Sandbox, tool: &str) {
    let said = format!("encrypted by {tool}");
    project.write(".git-env.toml", "[services.web]\ncommand = \"touch started\"\n");
    for command in [
        "git env run -- touch started",
        "git env run --no-check -- touch started",
        "git env export --reveal",
        "git env get GREETING --reveal",
        "git env get -f .env GREETING",
        "git env service start",
    ] {
        assert_eq!(project.sh(command).exits(1).says(&said).stdout, "", "{command}");
    }
    assert!(!project.has("started"));
    project.write("other.env", "KEY=$file:.env:GREETING\nALL=$file:.env\n");
    for key in ["KEY", "ALL"] {
        project.sh(&format!("git env get -f other.env {key} --reveal")).exits(1).says(&said);
    }
    project.write(".env.local", "API_TOKEN=mine-1\nGREETING=${GREETING}!\nURL=x/${GREETING}\n");
    for key in ["GREETING", "URL"] {
        project.sh(&format!("git env get {key} --reveal")).exits(1).says(&said);
    }
    project.ok("rm .git-env.toml .env.local other.env");
}

fn is_meant_to_be_tracked(project: &Sandbox) {
    let advice = project.sh("git env check; git env init --yes").exits(0).all();
    assert!(!advice.contains("git rm") && !advice.contains("not ignored"), "{advice}");
    project.sh("git check-ignore --no-index .env").exits(1);
}

#[test]
#[ignore = "needs dotenvx"]
fn a_dotenvx_file_is_left_to_dotenvx() {
    let project = with_dotenvx(PLAIN);
    is_never_passed_on(&project, "dotenvx");
    is_never_changed(&project, "dotenvx");
    project.sh("git env unset GREETING --everywhere --apply").exits(1).says("encrypted by dotenvx");
    is_meant_to_be_tracked(&project);
    project.ok("git check-ignore .env.keys");
    // The hook that `init` has installed lets new ciphertext through.
    project.ok(&format!("dotenvx set API_TOKEN plum-tree-3 {DOTENVX_OPTIONS} && git env status"));
    project.git("commit -qm rotate .env").exits(0);
    assert_eq!(project.ok(&format!("dotenvx get GREETING {DOTENVX_OPTIONS}")).stdout, "hello\n");
}

#[test]
#[ignore = "needs dotenvx"]
fn plain_values_beside_encrypted_ones_can_be_read_and_a_higher_layer_can_replace_the_rest() {
    let project = with_dotenvx("API_TOKEN=plum-tree-1\nCOLOR_PLAIN=red\n");
    assert_eq!(project.get("COLOR_PLAIN"), "red");
    assert!(!project.ok("git env run --no-secrets -- env").stdout.contains("API_TOKEN"));
    project.ok("git env set -f .env.local API_TOKEN=mine-1 --apply");
    assert_eq!(project.ok("git env export --reveal").stdout, "API_TOKEN=mine-1\nCOLOR_PLAIN=red\n");
    project
        .ok("echo DB_PASSWORD=plum-tree-4 >> .env && git env check")
        .says("encrypt it with dotenvx");
}

#[test]
#[ignore = "needs dotenvx"]
fn a_service_that_decrypts_its_own_file_runs_and_goes_stale_when_the_file_changes() {
    let (project, port) = (with_dotenvx(PLAIN), free_port());
    project.write("server.py", include_str!("../data/server.py"));
    project.write(
        ".git-env.toml",
        format!(
            "[services.web]\ncommand = \"PORT={port} dotenvx run {DOTENVX_OPTIONS} -- python3 server.py\"\n\
            inject = false\nready = {{ type = \"tcp\", port = {port} }}\n"
        ),
    );
    project.ok("git env service start");
    assert_eq!(ask(port, "GREETING").unwrap(), "hello");
    project.ok(&format!(
        "dotenvx set GREETING hi {DOTENVX_OPTIONS} && git env service restart --stale"
    ));
    assert_eq!(ask(port, "GREETING").unwrap(), "hi");
}

#[test]
#[ignore = "needs dotenvx"]
fn sync_and_undo_do_not_mix_plain_text_and_ciphertext() {
    let project = Sandbox::new(PLAIN);
    project.commit_all();
    project.ok(
        "git worktree add -q ../linked && cp .env ../linked/ && git env unset GREETING --apply",
    );
    project.ok(&format!("dotenvx encrypt {DOTENVX_OPTIONS}"));
    let (linked, encrypted) = (project.at("../linked"), project.read(".env"));
    project.sh("git env undo").exits(1);
    linked.sh("git env hub sync").says("encrypted by dotenvx");
    linked.sh("git env hub sync API_TOKEN").exits(1).says("encrypted by dotenvx");
    linked.sh("git env hub sync --to main").says("encrypted by dotenvx");
    assert_eq!([linked.read(".env"), project.read(".env")], [PLAIN, &encrypted]);
    linked.ok("rm .env && git env hub sync");
    assert_eq!(linked.read(".env"), encrypted);
}

#[test]
#[ignore = "needs sops and age"]
fn a_sops_dotenv_file_is_left_to_sops() {
    let project = project_with(PLAIN);
    sops_encrypt(&project, ".env");
    project.commit_all();
    assert!(!project.ok("git env list").stdout.contains("sops_"));
    is_never_passed_on(&project, "sops");
    is_never_changed(&project, "sops");
    is_meant_to_be_tracked(&project);
    assert_eq!(project.ok(&format!("{SOPS} decrypt .env")).stdout, PLAIN);
}

#[test]
#[ignore = "needs sops and age"]
fn a_dotenv_file_that_sops_has_wrapped_in_json_is_recognised() {
    let project = project_with("");
    project.write(".env.production", PLAIN);
    sops_encrypt(&project, ".env.production");
    for command in ["run -- true", "set A=1 --apply", "get GREETING"] {
        project.sh(&format!("git env -e production {command}")).exits(1).says("encrypted by sops");
    }
    assert_eq!(project.ok(&format!("{SOPS} decrypt .env.production")).stdout, PLAIN);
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
            format!("git env get -f {file} db.pool --reveal"),
            format!("git env get -f {file} db --reveal"),
            "git env get POOL --reveal".into(),
            "git env get DB --reveal".into(),
        ] {
            project.sh(&command).exits(1).says("encrypted by sops");
        }
        assert!(!project.ok(&format!("git env list -f {file}")).stdout.contains("ENC["));
        assert_eq!(project.get(&format!("-f {file} name_unencrypted")), "shop");
        assert_eq!(project.read(file), encrypted);
    }
}

#[test]
#[ignore = "needs sops and age"]
fn purge_leaves_the_stored_copies_of_a_sops_file_whole() {
    let project = Sandbox::new("API_TOKEN=plum-tree-1\nAPI_TOKEN_unencrypted=plum-tree-1\n");
    project.ok("git env snapshot create plain");
    sops_encrypt(&project, ".env");
    project.ok("git env snapshot create encrypted && echo API_TOKEN=plum-tree-2 > .env");
    assert_eq!(project.json("backup purge API_TOKEN --yes")["values"], 1);
    project.ok(&format!("git env snapshot restore encrypted --yes && {SOPS} decrypt .env"));
}

#[test]
#[ignore = "needs git-crypt"]
fn a_locked_git_crypt_file_is_left_to_git_crypt() {
    let project = with_git_crypt();
    project.ok("git-crypt lock");
    is_never_passed_on(&project, "git-crypt");
    is_never_changed(&project, "git-crypt");
    assert_eq!(problems(&project, ""), ["error .env:null null access"]);
    is_meant_to_be_tracked(&project);
    project.commit_all();
    project.ok("git-crypt unlock ../crypt-key");
    assert_eq!(project.read(".env"), PLAIN);
}

#[test]
#[ignore = "needs git-crypt"]
fn an_unlocked_git_crypt_file_is_edited_in_place() {
    let project = with_git_crypt();
    is_meant_to_be_tracked(&project);
    project.ok("git env set API_TOKEN=plum-tree-2 --apply && git env snapshot create unlocked");
    assert_eq!(project.read(".env"), "API_TOKEN=plum-tree-2\nGREETING=hello\n");
    project.commit_all();
    project.sh("git cat-file blob HEAD:.env | grep -c plum").exits(1);

    // Without the filter, git would commit the restored text as it is.
    project.ok("git-crypt lock");
    project.sh("git env snapshot restore unlocked -f .env --yes").exits(1).says("git tracks .env");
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
        project
            .sh("git env contract export && harness/scripts/start-server.sh")
            .says("warning: GREETING is encrypted in .env")
            .says("got nothing");
    }
}
