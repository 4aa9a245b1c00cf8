//! `secret = false` unmasks only the variable's own value in the project's files.

use serde_json::json;

use crate::sandbox::{McpClient, Sandbox, column, random_text};

const SECRET: &str = "plum-tree-1";

/// The output of every command that can show the variable `name`, run in a shell that sets
/// `variables`.
fn all_output_for(project: &Sandbox, variables: &str, name: &str, flags: &str) -> String {
    let commands = [
        "list".to_owned(),
        "list --json".to_owned(),
        format!("get {name}"),
        format!("explain {name}"),
        "check".to_owned(),
        format!("export {flags}"),
        format!("run {flags} --no-check --redact -- printenv {name}"),
        format!("run {flags} --no-check --no-secrets -- printenv {name}"),
    ];
    commands
        .iter()
        .map(|command| project.try_sh(&format!("{variables} git env {command}")).both_streams())
        .collect()
}

/// A repository that tracks `.env.development` and `.git-env.toml`, as a fresh clone would.
fn with_tracked_files(env: &str, settings: &str) -> Sandbox {
    let project = Sandbox::new(&format!("DB_PASSWORD={SECRET}\n"));
    project.write(".env.development", env);
    project.write(".git-env.toml", settings);
    project.commit_all();
    project
}

#[test]
fn a_declaration_does_not_unmask_a_referenced_secret() {
    let settings = "[vars]\nBANNER = { secret = false, pattern = \"^$\" }\nSTEP = { secret = false }\n\
        AWS_SECRET_ACCESS_KEY = { secret = false }\n";
    // The second secret is too short to be recognised inside another value.
    for shell_secret in ["pear-tree-2", "q7Z4"] {
        for env in [
            "BANNER=${AWS_SECRET_ACCESS_KEY}",
            "BANNER=\"see $AWS_SECRET_ACCESS_KEY and ${DB_PASSWORD}\"",
            "BANNER=${MISSING:-${AWS_SECRET_ACCESS_KEY}}",
            "STEP=${AWS_SECRET_ACCESS_KEY}\nBANNER=${STEP}",
            "AWS_SECRET_ACCESS_KEY=${AWS_SECRET_ACCESS_KEY}\nBANNER=${AWS_SECRET_ACCESS_KEY}",
        ] {
            let project = with_tracked_files(env, settings);
            let output = all_output_for(
                &project,
                &format!("AWS_SECRET_ACCESS_KEY={shell_secret}"),
                "BANNER",
                "",
            );
            assert!(!output.contains(shell_secret) && !output.contains(SECRET), "{env}\n{output}");
            assert!(output.contains("***redacted***"), "{env}\n{output}");
        }
    }
}

#[test]
fn a_declaration_does_not_unmask_the_shells_own_variable() {
    let declared = "[vars]\nAWS_SECRET_ACCESS_KEY = { secret = false }\n";
    for (env, first) in [
        ("", ""),
        ("AWS_SECRET_ACCESS_KEY=x\nBANNER=${AWS_SECRET_ACCESS_KEY}\n", "inherited = \"highest\"\n"),
    ] {
        let project = with_tracked_files(env, &format!("{first}{declared}"));
        let output = all_output_for(
            &project,
            "AWS_SECRET_ACCESS_KEY=pear-tree-2",
            "AWS_SECRET_ACCESS_KEY",
            "",
        );
        assert!(!output.contains("pear-tree-2") && output.contains("***redacted***"), "{output}");
        project
            .try_sh("AWS_SECRET_ACCESS_KEY=q7Z git env set --temporary --template 'COPY=${AWS_SECRET_ACCESS_KEY}'")
            .exits(1)
            .stderr_has("cannot be redacted");
    }
}

#[test]
fn a_declaration_does_not_unmask_a_profiles_reference() {
    let project = with_tracked_files(
        "",
        "[vars]\nBANNER = { secret = false }\n[overrides.test]\nBANNER = \"${API_TOKEN}\"\n",
    );
    let output = all_output_for(&project, "API_TOKEN=pear-tree-2", "BANNER", "--profile test");
    assert!(!output.contains("pear-tree-2") && output.contains("BANNER"), "{output}");
}

#[test]
fn a_declaration_does_not_unmask_a_secret_in_another_file() {
    for place in [
        "private.ini:PASSWORD",
        "private.ini",
        "private.conf:ALIAS",
        "step.env:STEP",
        "db_password",
        "app.json:db",
    ] {
        let project = with_tracked_files(
            &format!("BANNER=$file:{place}\n"),
            "[vars]\nBANNER = { secret = false }\n",
        );
        project.write("private.ini", "PASSWORD=pear-tree-2\nALIAS=${PASSWORD}\n");
        project.write("private.conf", "PASSWORD=pear-tree-2\nALIAS=${PASSWORD}\n");
        project.write("step.env", "STEP=$file:private.ini:PASSWORD\n");
        project.write("db_password", "pear-tree-2\n");
        project.write("app.json", r#"{"db": [{"name": "DB_PASSWORD", "value": "pear-tree-2"}]}"#);
        let output = all_output_for(&project, "", "BANNER", "");
        assert!(
            !output.contains("pear-tree-2") && output.contains("***redacted***"),
            "{place}\n{output}"
        );
    }
}

#[test]
fn an_agent_sees_no_secret_through_a_declared_variable() {
    let env =
        format!("BANNER=${{DB_PASSWORD}}\nCOPY={SECRET}\nURL=postgres://app:{SECRET}@db/shop\n");
    let declared = ["BANNER", "COPY", "URL"].map(|name| format!("{name} = {{ secret = false }}\n"));
    let project = with_tracked_files(&env, &format!("[vars]\n{}", declared.concat()));
    let listed = McpClient::start(&project, "").ok("env_list", json!({}));
    let masked = "***redacted***";
    assert_eq!(
        column(&listed["variables"], "value"),
        [masked, masked, masked, "postgres://app:***redacted***@db/shop"]
    );
}

#[test]
fn a_declaration_still_shows_the_variables_own_value() {
    let project = with_tracked_files(
        "SORT_KEY=created-at-1\nORDER=by-${SORT_KEY}\nMAP_KEY=public-map-1\nMAP=https://maps.internal/?key=${MAP_KEY}\nVERSION=$file:package.json:version\nBUILD=$file:package.json:sha\n",
        "[vars]\nSORT_KEY = { secret = false }\nMAP_KEY = { secret = false }\nVERSION = { secret = false }\nBUILD = { secret = false }\n",
    );
    let sha = random_text("build", "0123456789abcdef", 40);
    project.write("package.json", json!({"version": "1.2.3-beta", "sha": sha}).to_string());
    project.git_env(["get", "BUILD"]).stdout_has(&sha);
    project.git_env(["get", "MAP_KEY"]).stdout_has("public-map-1");
    // A tool such as direnv exports the files' values into the shell.
    for shell in ["", "SORT_KEY=created-at-1"] {
        let script = format!(
            "{shell} sh -c 'git env get SORT_KEY && git env get ORDER && git env get VERSION && git env run --redact printenv VERSION'"
        );
        assert_eq!(
            project.sh(&script).stdout,
            "created-at-1\nby-created-at-1\n1.2.3-beta\n1.2.3-beta\n"
        );
    }
}

#[test]
fn a_declaration_does_not_unmask_a_file_of_logins() {
    let project = with_tracked_files("B=$file:.pgpass\n", "[vars]\nB = { secret = false }\n");
    project.write(".pgpass", "db:5432:shop:bob:Swordfish77\n");
    let output = all_output_for(&project, "", "B", "");
    assert!(output.contains("B=***redacted***") && !output.contains("Swordfish"), "{output}");
}
