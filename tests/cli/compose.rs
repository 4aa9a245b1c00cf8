//! Services that Docker Compose runs, with a recording stand-in for `docker`.

use std::fs;
use std::os::unix::fs::symlink;

use serde_json::{Value, json};

use crate::sandbox::{Sandbox, contains_text, files_under, github_token};

const COMPOSE: &str = "services:
  db:
    image: postgres:17
    ports: ['${DB_PORT:-5432}:5432']
    healthcheck: {test: [CMD, pg_isready]}
  web:
    image: web
    env_file: .env
    environment: {FIXED: compose}
    depends_on: [db]
    healthcheck: {test: [CMD, check]}
";

/// What an earlier `init` wrote. Nothing listens on the port, and the image has no `true`.
pub const EARLIER_DECLARATION: &str = r#"[services.web]
start = "docker compose up -d web"
restart = "docker compose up -d --force-recreate web"
stop = "docker compose stop web"
status = "docker compose exec -T web true"
uses = ["*"]
ready = { type = "tcp", port = 1 }
"#;

pub fn compose_project(env: &str) -> Sandbox {
    let project = Sandbox::new(env);
    let real = project.sh("command -v docker-compose").stdout;
    symlink(real.trim(), project.home.join("real-compose")).unwrap();
    for name in ["bin/docker", "bin/docker-compose"] {
        let stand_in = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/data/docker.py");
        symlink(stand_in, project.home.join(name)).unwrap();
    }
    project.write("compose.yaml", COMPOSE);
    project
}

pub fn container(project: &Sandbox, name: &str) -> Value {
    serde_json::from_str(&project.read(&format!("../containers/{name}.json"))).unwrap()
}

pub fn variable(project: &Sandbox, name: &str, key: &str) -> Option<String> {
    let variables = container(project, name)["Config"]["Env"].take();
    let mut items = variables.as_array().unwrap().iter().filter_map(Value::as_str);
    items.find_map(|item| Some(item.strip_prefix(key)?.strip_prefix('=')?.to_owned()))
}

/// The calls of the stand-in since this was last asked.
fn take_calls(project: &Sandbox) -> String {
    let calls = fs::read_to_string(project.home.join("calls")).unwrap_or_default();
    project.write("../calls", "");
    calls
}

/// Each service as `NAME STATE`, followed by `found` and `stale` where they apply.
fn services(project: &Sandbox) -> Vec<String> {
    let list = project.git_env_json(["service", "list"]);
    let describe = |service: &Value| {
        let mut words = ["name", "state"].map(|it| service[it].as_str().unwrap()).to_vec();
        words.extend(["found", "stale"].into_iter().filter(|flag| service[flag] == true));
        words.join(" ")
    };
    list["services"].as_array().unwrap().iter().map(describe).collect()
}

#[test]
#[ignore = "needs docker-compose"]
fn a_container_gets_the_values_that_its_env_file_does_not_have() {
    let token = github_token("1");
    let project =
        compose_project(&format!("NAME=dev\nFIXED=file\nTOKEN={token}\nAUTH=x:${{TOKEN}}\n"));
    project.write(".env.staging", "NAME='st$aging \"1\"'\n");
    project.write(".git-env.toml", EARLIER_DECLARATION);
    project.git_env(["service", "start"]);
    let db = container(&project, "db");
    let web = |key| variable(&project, "web", key);
    assert_eq!(web("NAME").unwrap(), "dev");

    project.git_env(["use", "staging", "--restart"]);
    assert_eq!(web("NAME").unwrap(), "st$aging \"1\"");
    assert_eq!(web("FIXED").unwrap(), "compose");
    project.git_env(["use", "development", "--restart"]);
    assert_eq!(web("NAME").unwrap(), "dev");

    project.git_env(["encrypt", "TOKEN", "--restart"]);
    assert!(!project.read(".env").contains(&token));
    project.git_env(["service", "restart", "web"]);
    assert_eq!(
        (web("TOKEN").unwrap(), web("AUTH").unwrap()),
        (token.clone(), format!("x:{token}"))
    );
    let new_token = github_token("2");
    project.git_env(["set", &format!("TOKEN={new_token}"), "--restart"]);
    assert_eq!(web("TOKEN").unwrap(), new_token);

    project.git_env(["set", "--temporary", "EXTRA=1", "--restart"]);
    project.git_env(["unset", "--temporary", "NAME", "--restart"]);
    assert_eq!((web("EXTRA").unwrap(), web("NAME")), ("1".into(), None));
    assert_eq!(container(&project, "db"), db);
    assert_eq!(services(&project), ["db running found", "web running"]);

    // Only the engine holds the secret: it is in no other file, and was in no command line.
    for file in files_under(&project.home) {
        let is_engine = file.starts_with(project.home.join("containers"));
        if !is_engine && !file.is_symlink() {
            assert!(!contains_text(&fs::read(&file).unwrap(), &new_token), "{file:?}");
        }
    }
    let calls = take_calls(&project);
    assert!(calls.contains("up -d --wait") && !calls.contains("exec"), "{calls}");

    project.run("docker", ["compose", "up", "-d"]);
    assert_eq!(services(&project), ["db running found", "web running stale"]);
    project.git_env(["service", "restart", "--stale"]);
    assert_eq!(web("TOKEN").unwrap(), new_token);
}

#[test]
#[ignore = "needs docker-compose"]
fn a_failing_container_rolls_the_change_back_and_shows_its_log() {
    let token = github_token("1");
    let project = compose_project(&format!("MODE=good\nTOKEN={token}\nPATH=/app/bin\n"));
    project.write(".git-env.toml", EARLIER_DECLARATION);
    project.write("../no-plugin", "");
    project.git_env(["service", "start"]);
    for (mode, reason) in [
        ("sick", "the container web is unhealthy"),
        ("crash", "the container web exited with status 3"),
        ("ignored", "the container web does not have the new value of MODE"),
    ] {
        let run = project.try_git_env(["set", &format!("MODE={mode}"), "--restart"]);
        let output = run.stderr_has(reason).stderr_has("web-1 | started with").both_streams();
        assert!(!output.contains(&token) && output.contains("rolled back"), "{output}");
        assert_eq!(project.get("MODE"), "good");
        assert_eq!(variable(&project, "web", "MODE").unwrap(), "good");
    }

    // The file keeps a manual edit, and the container still gets its old values back.
    project.write(".env", "MODE=sick\nADDED=1\n");
    project.try_git_env(["service", "restart", "web"]).stderr_has("unhealthy");
    assert_eq!(variable(&project, "web", "MODE").unwrap(), "good");
    assert_eq!(variable(&project, "web", "ADDED"), None);

    project.git_env(["service", "stop"]);
    project.try_git_env(["service", "start"]).stderr_has("unhealthy");
    assert_eq!(container(&project, "web")["State"]["Status"], "exited");
    assert!(take_calls(&project).contains("docker-compose up -d --wait"));
}

#[test]
#[ignore = "needs docker-compose"]
fn running_containers_are_found_and_only_the_changed_ones_are_recreated() {
    let project = compose_project("NAME=one\nOLD=1\n");
    project.write(
        "compose.override.yaml",
        "services: {db: {ports: !override ['${DB_PORT:-5433}:5432']}}",
    );
    project.run("docker", ["compose", "-p", "mine", "up", "-d"]);
    assert_eq!(services(&project), ["db running found", "web running found"]);
    assert_eq!(project.git_env_json(["status"])["services"][0]["ports"], json!([5433]));
    let (db, web) = (container(&project, "db"), container(&project, "web"));

    project
        .git_env(["unset", "OLD", "--apply"])
        .stderr_has("the container web was started manually");
    assert_eq!(services(&project), ["db running found", "web running found stale"]);
    project.try_git_env(["set", "NAME=two", "--restart"]).stderr_has("--yes");
    project.git_env(["service", "inspect", "web", "NAME"]).stdout_has("one");
    assert_eq!(container(&project, "web"), web);

    // The rollback brings back what the container had, which no file has any more.
    project.try_git_env(["set", "MODE=sick", "--restart", "--yes"]).stderr_has("unhealthy");
    assert_eq!(container(&project, "web")["Config"]["Env"], web["Config"]["Env"]);
    project.git_env(["set", "NAME=three", "--restart", "--yes"]);
    assert_eq!(variable(&project, "web", "NAME").unwrap(), "three");
    assert_eq!(
        container(&project, "web")["Config"]["Labels"]["com.docker.compose.project"],
        "mine"
    );
    assert_eq!(container(&project, "db"), db);

    project.git_env(["service", "add", "db"]);
    assert!(project.read(".git-env.toml").contains("docker compose -p mine up -d --wait db"));
    take_calls(&project);
    project.git_env(["set", "DB_PORT=6000", "--restart"]);
    let calls = take_calls(&project);
    let recreated = calls.lines().filter_map(|call| call.split("--force-recreate ").nth(1));
    assert_eq!(recreated.collect::<Vec<_>>(), ["db", "web"]);
    assert_eq!(project.git_env_json(["status"])["services"][0]["ports"], json!([6000]));
    assert_eq!(services(&project), ["db running", "web running"]);

    let other = project.at("../other");
    other.write("compose.yaml", COMPOSE);
    other.git(["init", "-q"]);
    assert_eq!(services(&other), [""; 0]);
}

#[test]
#[ignore = "needs docker-compose"]
fn a_value_that_cannot_be_delivered_is_refused_before_anything_stops() {
    let project = compose_project("NAME=dev\nDB_PORT=5000\n");
    project.write(".env.staging", "NAME=staging\n");
    let settings = r#"[services.db]
start = "docker compose up -d db"
stop = "docker compose stop db"
status = "false"
[services.web]
start = "echo building && docker compose up -d web"
stop = "docker compose stop web"
status = "grep -q running ../containers/web.json"
ready = { type = "none" }
"#;
    project.write(".git-env.toml", settings);
    project.git_env(["service", "start", "db"]);
    project.git_env(["service", "start", "web"]);
    take_calls(&project);
    project.try_git_env(["use", "staging", "--restart"]).stderr_has("would not give it NAME");
    project
        .try_git_env(["unset", "--temporary", "DB_PORT", "--restart"])
        .stderr_has("cannot be unset");
    project.try_git_env(["set", "DB_PORT=word", "--restart"]).stderr_has("config` failed");
    assert_eq!((project.get("NAME"), project.get("DB_PORT")), ("dev".into(), "5000".into()));
    let calls = take_calls(&project);
    assert!(!calls.contains(" stop") && !calls.contains(" up "), "{calls}");
}

#[test]
#[ignore = "needs docker-compose"]
fn looking_never_runs_compose_and_a_missing_engine_is_silent() {
    let project = compose_project("NAME=dev\n");
    project.write("compose.yaml", format!("include: [cache/compose.yaml]\n{COMPOSE}"));
    project.write("cache/compose.yaml", "services: {cache: {extends: {file: b.yaml, service: b}}}");
    project.write("cache/b.yaml", "services: {b: {image: redis}}");
    project.git_env(["init", "--dry-run"]).stdout_has("Redis, as cache in Compose");
    assert_eq!(take_calls(&project), "");
    project.git_env(["init", "--yes"]);
    assert!(take_calls(&project).contains("docker compose config"));
    assert_eq!(services(&project), ["cache stopped", "db stopped", "web stopped"]);
    project.git_env(["service", "start"]);

    take_calls(&project);
    project.git_env(["get", "NAME", "-s", "db"]);
    project.try_git_env(["get", "NAME", "-s", "other"]).stderr_has("other");
    project.git_env(["run", "--", "true"]);
    project.git_env(["list"]);
    project.git_env(["check"]);
    project.commit_all();
    project.git(["checkout", "-q", "-b", "other"]);
    project.git(["worktree", "add", "-q", "../second"]);
    assert_eq!(take_calls(&project), "");

    assert_eq!(services(&project), ["cache running", "db running", "web running"]);
    for failure in ["../engine-is-down", "../engine-hangs"] {
        project.write(failure, "");
        assert_eq!(project.git_env(["service", "list"]).stderr, "");
        assert_eq!(services(&project), ["cache unknown", "db unknown", "web unknown"]);
        project.remove(failure);
    }
    assert!(!take_calls(&project).contains("docker compose"));

    let plain = project.at("../plain");
    plain.write(".env", "A=1\n");
    plain.git(["init", "-q"]);
    plain.git_env(["status"]);
    assert_eq!(take_calls(&project), "");
}
