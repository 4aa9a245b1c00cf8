//! References to secret managers: which commands fetch them, and which only show them.

mod agents;
mod changing;
mod consent;

use serde_json::json;

use crate::sandbox::{
    BASE62, McpClient, OnePassword, Sandbox, column, contains_text, files_under, github_token,
    random_text,
};

const REFERENCE: &str = "op://dev/db/password";

fn password() -> String {
    random_text("fetched", BASE62, 14)
}

/// A project with this ignored `.env`, and a vault that has `REFERENCE` and two harmless values.
fn project_with_vault(env: &str) -> (Sandbox, OnePassword) {
    let project = Sandbox::new(env);
    let secrets =
        [(REFERENCE, &*password()), ("op://dev/db/port", "5432"), ("op://dev/db/tls", "true")];
    let op = OnePassword::install(&project, &secrets);
    (project, op)
}

fn value_in_app(project: &Sandbox, flags: &str, name: &str) -> String {
    let script = format!("git env run {flags} -- sh -c 'printf %s \"${{{name}-unset}}\"'");
    project.sh(&script).stdout
}

#[test]
fn commands_that_look_show_the_reference_and_run_nothing() {
    let embedded = "postgres://app:ref+vault://secret/db#/password+@db/app";
    let aws =
        "ref+awssecrets://arn:aws:secretsmanager:us-east-1:123456789012:secret:db-AbCdEf#/key";
    let (project, op) = project_with_vault("");
    project.write(
        ".git-env.toml",
        "[vars]\nPORT = { type = \"port\", required = true }\nAPI_KEY = { secret = true }\n",
    );
    project.git_env(["hook", "install"]);
    let content = format!(
        "DB_PASSWORD={REFERENCE}\nPORT=op://dev/db/port\nDATABASE_URL='{embedded}'\nAPI_KEY='{aws}'\n"
    );
    project.write(".env", &content);
    project.write("app.yaml", format!("password: {REFERENCE}\n"));

    for command in ["list", "diff", "show .env", "explain DB_PASSWORD", "get -f app.yaml password"]
    {
        let output = project.sh(&format!("git env {command}")).stdout_has(REFERENCE);
        assert!(!output.stdout.contains("redacted"), "{command}: {}", output.stdout);
    }
    project.sh("git env status && git env log && git env check && git env template update -n");
    let listed = project.git_env_json(["list"]);
    assert_eq!(column(&listed["variables"], "is_reference"), [true; 4]);
    assert_eq!(column(&listed["variables"], "is_secret"), [false; 4]);
    let refused = project.try_git_env(["get", "DB_PASSWORD"]).exits(1).stderr_has("--reveal");
    assert_eq!(refused.stdout, "");
    let mut agent = McpClient::start(&project, "");
    assert_eq!(agent.ok("env_get", json!({"name": "DB_PASSWORD"}))["value"], REFERENCE);
    assert_eq!(agent.ok("env_export", json!({}))["exported"], json!([]));
    agent.ok("env_check", json!({}));

    project.write(".env.staging", &content);
    project.git(["add", "-f", ".env.staging"]);
    project.commit_all();
    project.git_env(["set", "-f", ".env.staging", "OTHER_TOKEN=ref+pass://shop/token", "--apply"]);
    project.commit_all();
    project.git_env(["scan"]);
    assert_eq!(op.calls(), [""; 0]);
}

#[test]
fn secrets_in_and_around_a_reference_are_still_masked() {
    let (token, word) = (github_token("pasted"), random_text("around", "abcdefghij", 11));
    let (project, _op) = project_with_vault(&format!(
        "PASTED=op://dev/{token}/x\nQUERY=ref+vault://kv/db?token=q7{word}\n\
         URL=postgres://app:u7{word}@ref+vault://kv/host+/app\nA_PASSWORD=a7{word}-ref+pass://a\n\
         DB_PASSWORD={REFERENCE}\nB_PASSWORD=${{DB_PASSWORD}}-b7{word}\nCOPY=${{B_PASSWORD}}\n"
    ));
    let shown = project.sh("git env list; git env show .env; git env reference list").stdout;
    assert!(!shown.contains(&token) && !shown.contains(&word), "{shown}");
    project.write("notes.txt", format!("KEY=op://dev/{token}/x\n"));
    project.try_git_env(["scan", "notes.txt"]).exits(1);
}

#[test]
fn a_password_after_a_reference_is_masked_and_known_and_reaches_no_provider() {
    let secret = format!("Hu7n{}9", random_text("after", BASE62, 8));
    let user = "ref+op://dev/db/port";
    let with_user = [
        format!("--user {user} --password={secret}"),
        format!(r#"{{"a":"{user}","password":"{secret}"}}"#),
        format!("Server=h;User Id={user};Password={secret}"),
        format!("https://x.invalid/?user={user}&password={secret}"),
        format!("postgres://{user}:{secret}@host/db"),
    ];
    let others = [
        ("DB_PASSWORD", format!("{REFERENCE} {secret}"), secret.clone()),
        (
            "D_KEY_SECRET",
            format!("ref+{}", secret.to_lowercase()),
            format!("ref+{}", secret.to_lowercase()),
        ),
    ];
    let cases = with_user.into_iter().map(|value| ("OPTS", value, secret.clone())).chain(others);
    for (name, value, secret) in cases {
        let (project, _op) = project_with_vault(&format!("{name}='{value}'\n"));
        let shown = project.sh("git env list; git env show .env; git env reference list").stdout;
        assert!(!shown.contains(&secret), "{shown}");
        project.write("notes.txt", format!("\"{secret}\"\n"));
        project.try_git_env(["scan", "notes.txt"]).exits(1);
        if name == "OPTS" {
            assert_eq!(value_in_app(&project, "", name), value.replace(user, "5432"));
        }
    }
}

#[test]
fn a_reference_is_shown_whole_inside_a_value_that_uses_it() {
    let (user, key) = ("op://dev/db/user", "op://My Vault/Shop DB 2024/API key");
    let (project, _op) = project_with_vault(&format!(
        "DB_USER={user}\nDB_PASSWORD={REFERENCE}\nAPI_KEY='{key}'\nCOPY_SECRET=${{API_KEY}}\n\
         A=postgres://app:${{DB_PASSWORD}}@db\nB=postgres://${{DB_USER}}:${{API_KEY}}@db\nC=${{A}}\n"
    ));
    let shown = project.sh("git env list; git env explain A; git env list --json");
    assert!(!shown.stdout.contains("redacted"), "{}", shown.stdout);
    shown.stdout_has(&format!("app:{REFERENCE}@db")).stdout_has(&format!("{user}:{key}@db"));
}

#[test]
fn an_unquoted_reference_keeps_its_hash_under_every_loader() {
    let (project, op) = project_with_vault("X=ref+op://dev/db/json#/user # comment\n");
    op.set("op://dev/db/json", r#"{"user": "shop"}"#);
    for loader in ["next", "dotenv", "laravel", "none"] {
        project.write(".git-env.toml", format!("loader = \"{loader}\"\n"));
        let run = project.git_env(["run", "--", "printenv", "X"]);
        assert_eq!((&*run.stdout, &*run.stderr), ("shop\n", ""), "{loader}");
        assert_eq!(project.check_problems(&[]), [""; 0]);
        assert_eq!(project.git_env(["reference", "list"]).stdout.lines().count(), 1);
    }
    project.write(".git-env.toml", "loader = \"next\"\n[references]\nfetch = false\n");
    assert_eq!(project.check_problems(&[]), ["warning .env:1 X loaders"]);
}

#[test]
fn only_the_values_that_are_needed_are_fetched() {
    let (project, op) = project_with_vault(&format!(
        "DB_PASSWORD={REFERENCE}\nURL=db://app:${{DB_PASSWORD}}@db\nPORT=op://dev/db/port\n\
         HIDDEN=op://dev/not/there\n"
    ));
    project.write(".env.local", "HIDDEN=plain\n");
    project.write("worker/.env", "TLS=op://dev/db/tls\n");
    let url = format!("db://app:{}@db", password());
    assert_eq!(value_in_app(&project, "--refresh", "URL"), url);
    op.take_calls();

    assert_eq!(project.get("URL"), url);
    project.git_env(["explain", "HIDDEN", "--reveal"]);
    assert!(!op.take_calls().join(" ").contains("port"));
    project.git_env(["list", "--reveal", "TLS"]).stdout_has("TLS=true");
    assert!(!op.take_calls().join(" ").contains("password"));
    let log = project.git_env_json(["log", "URL"]);
    assert_eq!(log["entries"][0]["operation"], "reveal");
    project.git_env(["export", "--reveal"]).stdout_has(&url).stdout_has("PORT=5432");
    op.take_calls();

    assert_eq!(project.try_git_env(["export"]).exits(1).stdout, "HIDDEN=plain\n");
    assert_eq!(project.git_env(["export", "--no-secrets"]).stdout, "HIDDEN=plain\n");
    let to_file = project.try_git_env(["export", "--reveal", "-o", "out.env"]).exits(1);
    to_file.stderr_has("never written to a file");
    assert!(!project.has("out.env"));
    let script = format!("MY_TOKEN={REFERENCE} git env run --no-secrets -- env");
    assert!(!project.sh(&script).stdout_has("HIDDEN=plain").stdout.contains("op://"));
    assert_eq!(op.calls(), [""; 0]);
}

#[test]
fn a_failure_never_starts_the_app_and_check_fetch_names_each_variable() {
    let (project, op) = project_with_vault(
        "A=op://dev/no/a\nB=op://dev/no/b\nPORT=op://dev/db/tls\nUSES_A=x${A}\n",
    );
    project.write(".git-env.toml", "[vars]\nPORT = { type = \"port\" }\n");
    assert_eq!(project.check_problems(&[]), [""; 0]);
    assert_eq!(
        project.check_problems(&["--fetch"]),
        ["error .env:1 A fetch", "error .env:2 B fetch", "error .env:3 PORT type"]
    );
    project.write(".env", format!("DB_PASSWORD={REFERENCE}\n"));
    op.set_signed_out(true);
    let failed = project.try_git_env(["run", "--no-check", "--", "touch", "started"]).exits(1);
    failed.stderr_has("DB_PASSWORD cannot be fetched");
    assert!(!project.has("started"));
    assert_eq!(project.try_git_env(["get", "DB_PASSWORD", "--reveal"]).exits(1).stdout, "");
}

#[test]
fn a_fetched_value_is_a_secret_everywhere_and_is_stored_nowhere() {
    let (project, op) = project_with_vault(&format!(
        "COLOUR={REFERENCE}\nPORT=op://dev/db/port\nTLS=op://dev/db/tls\nHOST=op://dev/db/host\n"
    ));
    op.set("op://dev/db/host", "localhost");
    project.git_env(["hook", "install"]);
    let secret = password();
    project.git_env(["run", "--redact", "--", "env"]).stdout_has("COLOUR=***redacted***");
    project.sh("git env get COLOUR --reveal && git env set A=1 --apply && git env snapshot create");

    project.write("db.js", "const PORT = 5432;\nconst HOST = \"localhost\";\nTLS = \"true\"\n");
    project.write("db.conf", "PORT=5432\nHOST=localhost\nTLS=true\n");
    project.commit_all();
    for file in files_under(&project.home) {
        if !file.starts_with(project.home.join("op")) && !file.starts_with(project.home.join("bin"))
        {
            assert!(!contains_text(&std::fs::read(&file).unwrap(), &secret), "{file:?}");
        }
    }
    op.take_calls();
    for filter in ["cat", "base64"] {
        project.sh(&format!("printf {secret} | {filter} > leak.txt && git add leak.txt"));
        let refused = project.try_git_with_identity(["commit", "-m", "leak"]).exits(1);
        assert!(refused.both_streams().contains("COLOUR"), "{}", refused.both_streams());
    }
    assert_eq!(op.calls(), [""; 0]);
}

#[test]
fn an_app_that_resolves_references_itself_gets_them_as_they_are() {
    let (project, op) =
        project_with_vault(&format!("DB_PASSWORD={REFERENCE}\nCOPY=${{DB_PASSWORD}}\n"));
    project.git(["add", "-f", ".env"]);
    assert_eq!(value_in_app(&project, "--no-fetch", "DB_PASSWORD"), REFERENCE);
    for settings in ["[references]\nfetch = false", "[vars]\nDB_PASSWORD = { fetch = false }"] {
        project.write(".git-env.toml", settings);
        assert_eq!(value_in_app(&project, "", "COPY"), REFERENCE);
        assert_eq!(value_in_app(&project, "--no-secrets", "COPY"), "unset");
        project.git_env(["get", "DB_PASSWORD"]).stdout_has(REFERENCE);
        project.git_env(["export"]).stdout_has(REFERENCE);
    }
    // Inside `op run`, the shell already has the value.
    project.remove(".git-env.toml");
    let script = "DB_PASSWORD=given git env run --inherited highest -- printenv COPY";
    assert_eq!(project.sh(script).stdout, "given\n");
    assert_eq!(op.calls(), [""; 0]);
}

#[test]
fn bisect_gives_its_command_the_fetched_values() {
    let (project, _op) = project_with_vault("PORT=op://dev/db/port\nMODE=good\nOTHER=1\n");
    project.git_env(["snapshot", "create", "good"]);
    project.git_env(["set", "MODE=bad", "OTHER=2", "--apply"]);
    let test = "test $PORT = 5432 && test $MODE = good";
    project.git_env(["bisect", "--good", "good", "--", "sh", "-c", test]).stdout_has("MODE");
}

#[cfg(feature = "tui")]
#[test]
#[ignore = "needs tmux"]
fn the_terminal_ui_fetches_only_the_value_that_is_revealed() {
    let (project, op) = project_with_vault(&format!("DB_PASSWORD={REFERENCE}\n"));
    let terminal = crate::sandbox::Terminal::open(&project);
    terminal.enter("git env ui", REFERENCE);
    assert_eq!(op.calls(), [""; 0]);
    terminal.tmux(&["send-keys", "m"]);
    let is_shown = || terminal.tmux(&["capture-pane", "-p"]).contains(&password());
    crate::sandbox::wait_until("the fetched value", is_shown);
}
