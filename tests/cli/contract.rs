//! `contract export`, and its scripts against a real server.

use serde_json::{Value, json};

use crate::detection::with_files;
use crate::init::shop;
use crate::sandbox::{HOSTILE, Sandbox, ask, free_port};

const PATH: &str = "harness/config/environment.json";

fn contract(project: &Sandbox) -> Value {
    serde_json::from_str(&project.read(PATH)).unwrap()
}

fn settings(project: &Sandbox) -> Value {
    toml::from_str(&project.read(".git-env.toml")).unwrap()
}

#[test]
fn the_contract_has_the_schemas_fields_and_no_secret() {
    let project = shop();
    project.ok("git env init && git env set JWT_SECRET=plum-tree-1 PORT=4100 --apply && git env contract export");
    let mut written = contract(&project);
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
    assert!(!project.ok("cat harness/*/*").stdout.contains("-tree-"));
    project.ok("git env contract export").says("up to date");
}

#[test]
fn settings_come_back_from_the_contract_alone() {
    let project = shop();
    project.ok("git env init");
    let more = "N = { enum = [1, 2], secret = false }\n[overrides.test]\nN = 2\n[services.job]\ncommand = \"a | b 'c'\"\nuses = [\"N\"]\n";
    project.write(
        ".git-env.toml",
        format!("environment = \"staging\"\n{}{more}", project.read(".git-env.toml")),
    );
    project.ok("git env contract export");

    let other = with_files(&[(PATH, &project.read(PATH))]);
    other.ok("git env init");
    assert_eq!(settings(&other), settings(&project));
    other.ok("git env contract export");
    assert_eq!(contract(&other), contract(&project));
}

#[test]
fn a_contract_from_elsewhere_is_read_and_kept() {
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
    project.ok("git env init");
    assert_eq!(
        settings(&project)["services"]["web"],
        json!({
            "command": "export PORT=${PORT:-8081}; go run './cmd/a b' '$(x)'", "depends_on": ["pg"],
            "ready": {"type": "http", "url": "http://localhost:${PORT:-8081}/up", "status": 204, "timeout": "60s", "interval": "500ms"}
        })
    );
    assert_eq!(
        settings(&project)["vars"],
        json!({"JWT_SECRET": {"required": true, "secret": true, "description": "Signs", "test_value": "trial-only"}})
    );

    project.sh("git env contract export").exits(1).says("setup-env.sh is not from git env");
    project.ok("git env contract export --yes");
    let mut ours = contract(&project);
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
            self.0.sh("harness/scripts/teardown-env.sh");
        }
    }
    let ((project, port), store) =
        (Sandbox::with_server("MODE=\"${KIND:-fine}\" # note\nSHELLS=file\n"), free_port());
    let assignments = HOSTILE.iter().enumerate().map(|(n, value)| format!("V{n}={value}"));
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
    project.declare(&format!(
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
    project.ok("git env contract export && rm ~/bin/git-env");
    let _end = TearDown(&project);

    project.ok("harness/scripts/setup-env.sh");
    assert!(ask(store, "health").is_some() && !project.has("seeded"));
    assert_eq!(project.read("migrated"), "it's fine\n");
    project
        .sh("MODE=crash harness/scripts/start-server.sh")
        .exits(1)
        .says("web did not become ready");
    project
        .at("..")
        .ok("SHELLS=shell project/harness/scripts/start-server.sh")
        .says("web is ready");
    let values: Vec<_> = (0..HOSTILE.len()).map(|n| ask(port, &format!("V{n}")).unwrap()).collect();
    assert_eq!(
        (values, ask(port, "SHELLS").unwrap()),
        (HOSTILE.map(String::from).to_vec(), "shell".into())
    );
    project.ok("harness/scripts/start-server.sh").says("already running");
    assert!(
        !project.has("pwned") && !project.ok("git status --short -uall").stdout.contains(".run")
    );

    project.ok("harness/scripts/teardown-env.sh");
    assert_eq!(ask(port, "health"), None);
    crate::sandbox::wait_until("the store ends", || ask(store, "health").is_none());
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
    for project in
        [shop(), with_files(&[]), with_files(&[(".git-env.toml", odd)]), with_files(&only_outside)]
    {
        project.ok("git env contract export && shellcheck harness/scripts/*.sh");
    }
}

#[test]
fn a_start_command_outlives_a_secret_beside_it_and_a_default_with_spaces() {
    let env = json!({"JWT_SECRET": "plum-tree-1", "A": "${A:-hello world?&}"});
    let theirs =
        json!({"version": "2.0", "startup": {"command": "printenv", "args": ["A"], "env": env}});
    let project = with_files(&[(PATH, &theirs.to_string())]);
    project.ok("git env contract export && git env init").says("git env set JWT_SECRET");
    assert_eq!(contract(&project)["startup"]["command"], "printenv");
    assert!(!project.ok("cat harness/*/* .git-env.toml").stdout.contains("plum"));
    let command = settings(&project)["services"]["web"]["command"].take();
    assert_eq!(project.ok(command.as_str().unwrap()).stdout, "hello world?&\n");
}

#[test]
fn a_new_export_follows_the_port_and_the_rules_and_names_no_invented_variable() {
    let project = shop();
    let cache = "services:\n  cache:\n    image: redis\n    healthcheck:\n      test: [CMD, redis-cli, -a, Plum3344z, ping]\n";
    project.write("extra/compose.yaml", cache);
    project.ok("git env init && git env set PORT=4100 --apply && git env contract export");
    project.ok("sed -i.bak /^JWT_SECRET/d .git-env.toml && git env set PORT=4101 --apply && git env contract export");
    let written = contract(&project);
    assert_eq!(written["startup"]["readiness"]["config"]["port"], 4101);
    assert_eq!(written["endpoints"]["base_url"], "http://localhost:4101");
    assert!(written["env_vars"]["optional"]["JWT_SECRET"].is_object());
    let all = project.ok("cat harness/*/*").says("(healthy)").stdout;
    assert!(!all.contains("${PASSWORD}") && !all.contains("Plum3344z"));
}

#[test]
fn the_start_script_follows_references_and_leaves_disputed_values_to_the_apps_loader() {
    let project = Sandbox::new("A=1\nB=${NOPE:-${A}}x\nC=a#b\n");
    let settings = "[vars]\nD = { required = true }\n[services.web]\ncommand = \"true\"\nbefore_start = 'echo \"$A $B $C.\"; false'\n";
    project.write(".git-env.toml", settings);
    let start = "git env contract export && harness/scripts/start-server.sh";
    project.sh(start).says("1 1x a#b.").says("warning: D is required");
    project.write(".git-env.toml", format!("loader = \"dotenv\"\n{settings}"));
    project.sh(start).says("1  .");
    project.write(".env", "A=${NOPE:?set it}\n");
    project.sh(start).exits(1).says("error: NOPE has no value");
}

#[test]
fn a_password_under_a_lower_case_name_stays_out_of_the_contract() {
    let password = ["horse", "battery7"].concat();
    let compose = format!(
        "services:\n  db:\n    image: postgres:16\n    environment:\n      db_password: {password}\n      spring.datasource.password: {password}x\n"
    );
    let project = with_files(&[("compose.yaml", &compose)]);
    project.ok("git env contract export");
    let text = project.read(PATH);
    assert!(text.contains("${spring_datasource_password}") && !text.contains(&password), "{text}");
}
