//! Compose services when something goes wrong: no leak, no false success, and nothing left behind.

use crate::compose::{EARLIER_DECLARATION, compose_project, container, variable};
use crate::sandbox::{Sandbox, contains_text, files_under, is_alive, wait_until};

fn web_project(env: &str) -> Sandbox {
    let project = compose_project(env);
    project.write(".git-env.toml", EARLIER_DECLARATION);
    project
}

fn status(project: &Sandbox, name: &str) -> String {
    container(project, name)["State"]["Status"].as_str().unwrap().to_owned()
}

#[test]
#[ignore = "needs docker-compose"]
fn a_secret_from_any_env_file_is_masked_in_the_log_and_in_the_health_output() {
    for (file, secret) in [("../outside.env", "quince-pear-81"), ("app.list", "damson-jam-42")] {
        let project = web_project("MODE=sick\n");
        project.write(file, format!("DB_PASSWORD={secret}\n"));
        let extra = format!("services: {{web: {{env_file: [{file}]}}}}");
        project.write("compose.override.yaml", extra);
        let run = project.try_git_env(["service", "start"]).exits(1);
        let run = run.stderr_has("is unhealthy: ***redacted***").stderr_has("started with");
        assert!(!run.both_streams().contains(secret), "{run}");
        for file in files_under(&project.home.join(".local/state")) {
            assert!(!contains_text(&std::fs::read(&file).unwrap(), secret), "{file:?}");
        }
    }
}

#[test]
#[ignore = "needs docker-compose"]
fn the_up_command_of_a_killed_git_env_is_ended() {
    let project = web_project("NAME=old\n");
    let kill_during_up = |arguments: &[&str]| {
        project.write("../next-up-hangs", "");
        let mut git_env = project.spawn(arguments);
        wait_until("up runs", || !project.has("../next-up-hangs"));
        git_env.kill().and_then(|()| git_env.wait()).unwrap();
        project.read("../up-pid")
    };
    let up = kill_during_up(&["service", "start"]);
    project.git_env(["service", "stop"]).stderr_has("stopped web");
    assert!(!is_alive(&project, &up));

    project.git_env(["service", "start"]);
    let up = kill_during_up(&["set", "NAME=new", "--restart"]);
    project.git_env(["set", "--temporary", "OTHER=1", "--no-restart"]);
    assert!(!is_alive(&project, &up));
    assert_eq!(project.get("NAME"), "old");
    assert_eq!(variable(&project, "web", "NAME").unwrap(), "old");
}

#[test]
#[ignore = "needs docker-compose"]
fn an_unreachable_engine_does_not_count_as_nothing_running() {
    let project = web_project("NAME=old\n");
    project.write("../engine-is-down", "");
    project.git_env(["set", "A=1", "--restart"]).stderr_has("engine cannot be reached");
    project.remove("../engine-is-down");
    project.git_env(["service", "start"]);

    project.write("../engine-is-down", "");
    project.try_git_env(["set", "NAME=new", "--restart"]).exits(1).stderr_has("cannot be reached");
    assert_eq!(project.get("NAME"), "old");
    project.git_env(["set", "A=2", "--apply"]).stderr_has("keep their old values");
    project.try_git_env(["service", "stop"]).exits(1).stderr_has("cannot be reached");
    project.remove("../engine-is-down");
    project.git_env(["service", "stop"]).stderr_has("stopped web");
    assert_eq!(status(&project, "web"), "exited");
}

#[test]
#[ignore = "needs docker-compose"]
fn only_a_job_beside_a_running_container_may_exit_with_success() {
    let project = compose_project("MODE=finish\n");
    let settings = "[services.all]\nstart = 'docker compose up -d'\nstop = 'docker compose stop'";
    project.write(".git-env.toml", format!("{settings}\nstatus = 'true'\n"));
    project.write("compose.yaml", "services:\n  web: {image: web, env_file: .env}\n");
    project.try_git_env(["service", "start"]).exits(1).stderr_has("web exited with status 0");

    project.append("compose.yaml", "  db: {image: db}\n");
    project.append("compose.yaml", "  job: {image: job, environment: {MODE: finish}}\n");
    project.write(".env", "MODE=fine\n");
    project.git_env(["service", "start"]);
    let run = project.try_git_env(["set", "MODE=finish", "--restart"]);
    run.exits(1).stderr_has("web exited with status 0");
    assert_eq!((project.get("MODE"), status(&project, "web")), ("fine".into(), "running".into()));
}

#[test]
#[ignore = "needs docker-compose"]
fn a_new_project_name_needs_a_stop_of_the_old_containers() {
    let project = web_project("NAME=dev\n");
    project.git_env(["service", "start"]);
    let web = container(&project, "web");
    let run = project.try_git_env(["set", "COMPOSE_PROJECT_NAME=other", "--restart"]);
    run.exits(1).stderr_has("stop the service first");
    assert_eq!((project.read(".env"), container(&project, "web")), ("NAME=dev\n".into(), web));

    project.append(".env", "COMPOSE_PROJECT_NAME=other\n");
    project.git_env(["service", "stop"]);
    assert_eq!(status(&project, "web"), "exited");
    project.git_env(["service", "start"]);
    let labels = &container(&project, "web")["Config"]["Labels"];
    assert_eq!(labels["com.docker.compose.project"], "other");
}

#[test]
fn compose_files_that_expand_without_end_are_not_followed() {
    let project = Sandbox::new("A=1\n");
    let mut variables = "A0=xxxxxxxxxx\n".to_owned();
    variables.extend((0..20).map(|n| format!("A{}=${{A{n}}}${{A{n}}}\n", n + 1)));
    variables.extend((0..300).map(|n| format!("B{n}=${{A20}}x\n")));
    project.write("vars.txt", variables);
    project.write("other.yaml", "services: {x: {image: x}}");
    project.write("compose.yaml", "include: [{path: other.yaml, env_file: vars.txt}]");
    // The limit keeps a failure of this test from taking all memory.
    let limited = |command: &str| project.try_sh(&format!("ulimit -v 2000000; git env {command}"));
    limited("init --dry-run").exits(0).stderr_has("expand to too much text");

    project.write("compose.yaml", "services: {web: {image: web, env_file: vars.txt}}");
    project.write(".git-env.toml", EARLIER_DECLARATION);
    limited("service start").stderr_has("expand to too much text");
}
