//! `contract export`, and its scripts against a real server.

use serde_json::{Value, json};

use crate::detection::with_files;
use crate::init::shop_project;
use crate::sandbox::{Sandbox, TRICKY_VALUES, free_port, server_variable, wait_until};

const PATH: &str = "harness/config/environment.json";

fn read_contract(project: &Sandbox) -> Value {
    serde_json::from_str(&project.read(PATH)).unwrap()
}

fn read_settings(project: &Sandbox) -> Value {
    toml::from_str(&project.read(".git-env.toml")).unwrap()
}

#[test]
fn the_contract_has_the_schemas_fields_and_no_secret() {
    let project = shop_project();
    project.git_env(["init"]);
    project.git_env(["set", "JWT_SECRET=plum-tree-1", "PORT=4100", "--apply"]);
    project.git_env(["contract", "export"]);
    let mut written = read_contract(&project);
    assert!(
        written["_meta"]["generated_at"]
            .take()
            .as_str()
            .unwrap()
            .parse::<jiff::Timestamp>()
            .is_ok()
    );
    written["_meta"]["generated_by"].take();
    insta::assert_snapshot!(format!("{written:#}"));
    assert!(!project.sh("cat harness/*/*").stdout.contains("-tree-"));
    project.git_env(["contract", "export"]).stderr_has("up to date");
}

#[test]
fn settings_can_be_recreated_from_the_contract() {
    let project = shop_project();
    project.git_env(["init"]);
    let more = "N = { enum = [1, 2], secret = false }\n[overrides.test]\nN = 2\n[services.job]\ncommand = \"a | b 'c'\"\nuses = [\"N\"]\n";
    project.write(
        ".git-env.toml",
        format!("environment = \"staging\"\n{}{more}", project.read(".git-env.toml")),
    );
    project.git_env(["contract", "export"]);

    let other = with_files(&[(PATH, &project.read(PATH))]);
    other.git_env(["init"]);
    assert_eq!(read_settings(&other), read_settings(&project));
    other.git_env(["contract", "export"]);
    assert_eq!(read_contract(&other), read_contract(&project));
}

#[test]
fn a_contract_from_another_tool_is_read_and_kept() {
    let theirs = json!({
        "version": "2.0",
        "project": {"name": "shop", "type": "web-api", "language": "go", "description": "Sells"},
        "runtime": {"language": "go", "version": "1.22", "package_manager": "go", "build_command": "make", "test_command": "make t", "lint_command": "make l"},
        "startup": {
            "command": "go", "args": ["run", "./cmd/a b", "$(x)"], "working_dir": ".", "env": {"PORT": "8081", "DATABASE_URL": "${DATABASE_URL}"},
            "readiness": {"type": "http", "config": {"endpoint": "/up", "port": 8081, "expected_status": 204, "timeout_seconds": 60, "poll_interval_ms": 500}}
        },
        "services": [{
            "name": "pg", "type": "postgres", "required": true, "image": "postgres:15", "ports": ["5432:5432"], "env": {"POSTGRES_PASSWORD": "${DB_PASSWORD}"},
            "health_check": "pg_isready", "connection": {"url_env": "DATABASE_URL", "default_url": "postgres://a:${DB_PASSWORD}@localhost/a"},
            "setup": {"migration_command": "make migrate", "seed_command": "make seed"}
        }],
        "env_vars": {
            "required": {"JWT_SECRET": {"purpose": "Signs", "sensitive": true, "example": "", "test_value_ok": true, "test_value": "trial-only"}},
            "optional": {"LEVEL": {"purpose": "Logs", "default": "info", "sensitive": false}}
        },
        "endpoints": {"health": "/up", "base_url": "http://localhost:8081"},
        "scripts": {"setup": "harness/scripts/setup-env.sh", "start": "harness/scripts/start-server.sh", "teardown": "harness/scripts/teardown-env.sh"},
        "their_own": {"x": [1]},
        "_meta": {"mode": "interactive", "assumptions": ["a"], "requires_user_input": ["b"], "todos": ["c"]}
    });
    let project = with_files(&[
        (PATH, &theirs.to_string()),
        ("go.mod", "module other\n"),
        ("harness/scripts/setup-env.sh", "mine\n"),
    ]);
    project.git_env(["init"]);
    assert_eq!(
        read_settings(&project)["services"]["web"],
        json!({
            "command": "export PORT=${PORT:-8081}; go run './cmd/a b' '$(x)'", "depends_on": ["pg"],
            "ready": {"type": "http", "url": "http://localhost:${PORT:-8081}/up", "status": 204, "timeout": "60s", "interval": "500ms"}
        })
    );
    assert_eq!(
        read_settings(&project)["vars"],
        json!({"JWT_SECRET": {"required": true, "secret": true, "description": "Signs", "test_value": "trial-only"}})
    );

    project
        .try_git_env(["contract", "export"])
        .exits(1)
        .stderr_has("setup-env.sh is not from git env");
    project.git_env(["contract", "export", "--yes"]);
    let mut ours = read_contract(&project);
    ours["_meta"].as_object_mut().unwrap().retain(|field, _| theirs["_meta"].get(field).is_some());
    for (section, value) in theirs.as_object().unwrap() {
        assert_eq!(format!("{:#}", ours[section]), format!("{value:#}"));
    }
}

#[test]
fn the_scripts_run_a_real_server_without_git_env() {
    struct TearDown<'a>(&'a Sandbox);
    impl Drop for TearDown<'_> {
        fn drop(&mut self) {
            self.0.try_sh("harness/scripts/teardown-env.sh");
        }
    }
    let ((project, port), store) =
        (Sandbox::with_server("MODE=\"${KIND:-fine}\" # note\nSHELLS=file\n"), free_port());
    let assignments = TRICKY_VALUES.iter().enumerate().map(|(n, value)| format!("V{n}={value}"));
    assert!(
        project
            .command("git")
            .args(["env", "set", "--apply"])
            .args(assignments)
            .output()
            .unwrap()
            .status
            .success()
    );
    project.declare_web(&format!(
        r#"ready = {{ type = "http", url = "http://127.0.0.1:${{PORT}}/health" }}
depends_on = ["store"]
[services.store]
start = "PORT={store} python3 server.py >/dev/null 2>&1 & echo $! > store.pid"
stop = "kill $(cat store.pid) && rm store.pid"
status = "test -f store.pid"
migrate = "echo \"it's $MODE\" > migrated"
seed = "touch seeded"
ready = {{ type = "tcp", port = {store} }}
"#
    ));
    project.git_env(["contract", "export"]);
    project.sh("rm ~/bin/git-env");
    let _end = TearDown(&project);

    project.sh("harness/scripts/setup-env.sh");
    assert!(server_variable(store, "health").is_some() && !project.has("seeded"));
    assert_eq!(project.read("migrated"), "it's fine\n");
    project
        .try_sh("MODE=crash harness/scripts/start-server.sh")
        .exits(1)
        .stderr_has("web did not become ready");
    project
        .at("..")
        .sh("SHELLS=shell project/harness/scripts/start-server.sh")
        .stdout_has("web is ready");
    let values: Vec<_> = (0..TRICKY_VALUES.len())
        .map(|n| server_variable(port, &format!("V{n}")).unwrap())
        .collect();
    assert_eq!(
        (values, server_variable(port, "SHELLS").unwrap()),
        (TRICKY_VALUES.map(String::from).to_vec(), "shell".into())
    );
    project.sh("harness/scripts/start-server.sh").stdout_has("already running");
    assert!(
        !project.has("pwned")
            && !project.git(["status", "--short", "-uall"]).stdout.contains(".run")
    );

    project.sh("harness/scripts/teardown-env.sh");
    assert_eq!(server_variable(port, "health"), None);
    wait_until("the store ends", || server_variable(store, "health").is_none());
}

#[test]
#[ignore = "needs shellcheck"]
fn the_scripts_pass_shellcheck() {
    let odd = r#"[services.a]
dir = "it's a"
command = "echo \"$A\" `b` ~ 'c' \\"
ready = { type = "log_pattern", pattern = 'up \d+$' }
seed = "x"
"#;
    let only_outside = [("compose.yaml", crate::init::COMPOSE)];
    for project in [
        shop_project(),
        with_files(&[]),
        with_files(&[(".git-env.toml", odd)]),
        with_files(&only_outside),
    ] {
        project.git_env(["contract", "export"]);
        project.sh("shellcheck harness/scripts/*.sh");
    }
}

#[test]
fn export_keeps_the_start_command_despite_a_secret_or_a_default_with_spaces() {
    let env = json!({"JWT_SECRET": "plum-tree-1", "A": "${A:-hello world?&}"});
    let theirs =
        json!({"version": "2.0", "startup": {"command": "printenv", "args": ["A"], "env": env}});
    let project = with_files(&[(PATH, &theirs.to_string())]);
    project.git_env(["contract", "export"]).stderr_has("git env set JWT_SECRET");
    project.git_env(["init"]);
    assert_eq!(read_contract(&project)["startup"]["command"], "printenv");
    assert!(!project.sh("cat harness/*/* .git-env.toml").stdout.contains("plum"));
    let command = read_settings(&project)["services"]["web"]["command"].take();
    assert_eq!(project.sh(command.as_str().unwrap()).stdout, "hello world?&\n");
}

#[test]
fn a_new_export_follows_the_port_and_the_rules_and_names_no_invented_variable() {
    let project = shop_project();
    let cache = "  cache:\n    image: redis\n    ports: ['6379:6379']\n    healthcheck:\n      test: [CMD, redis-cli, -a, Plum3344z, ping]\n";
    project.write("compose.yaml", project.read("compose.yaml") + cache);
    project.git_env(["init"]);
    project.git_env(["set", "PORT=4100", "--apply"]);
    project.git_env(["contract", "export"]);
    project.run("sed", ["-i.bak", "s/^JWT_SECRET.*/OTHER = { min = 1 }/", ".git-env.toml"]);
    project.git_env(["set", "PORT=4101", "--apply"]);
    project.git_env(["contract", "export"]);
    let written = read_contract(&project);
    assert_eq!(written["startup"]["readiness"]["config"]["port"], 4101);
    assert_eq!(written["endpoints"]["base_url"], "http://localhost:4101");
    assert!(written["env_vars"]["optional"]["JWT_SECRET"].is_object());
    let all = project.sh("cat harness/*/*").stdout_has("(healthy)").stdout;
    assert!(!all.contains("${PASSWORD}") && !all.contains("Plum3344z"));
}

#[test]
fn the_start_script_expands_references_and_skips_loader_dependent_values() {
    let project = Sandbox::new("A=1\nB=${NOPE:-${A}}x\nC=a#b\n");
    let settings = "[vars]\nD = { required = true }\n[services.web]\ncommand = \"true\"\nbefore_start = 'echo \"$A $B $C.\"; false'\n";
    project.write(".git-env.toml", settings);
    let start = "git env contract export && harness/scripts/start-server.sh";
    project.try_sh(start).stdout_has("1 1x a#b.").stderr_has("warning: D is required");
    project.write(".git-env.toml", format!("loader = \"dotenv\"\n{settings}"));
    project.try_sh(start).stdout_has("1  .");
    project.write(".env", "A=${NOPE:?set it}\n");
    project.try_sh(start).exits(1).stderr_has("error: NOPE has no value");
}

#[test]
fn a_password_under_a_lower_case_name_stays_out_of_the_contract() {
    let password = ["horse", "battery7"].concat();
    let compose = format!(
        "services:\n  db:\n    image: postgres:16\n    environment:\n      db_password: {password}\n      spring.datasource.password: {password}x\n"
    );
    let project = with_files(&[("compose.yaml", &compose)]);
    project.git_env(["contract", "export"]);
    let text = project.read(PATH);
    assert!(text.contains("${spring_datasource_password}") && !text.contains(&password), "{text}");
}
