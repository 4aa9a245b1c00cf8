//! Compose services in two work trees: shared containers, and conflicts over ports and names.

use serde_json::json;

use crate::compose::{compose_project, container};
use crate::hub_ports::{Linked, add_feature, printed_command};
use crate::sandbox::Sandbox;

const DB: &str = "  db:
    image: postgres:17
    ports: ['15432:5432']
    environment: {POSTGRES_DB: '${DB_NAME}'}
    volumes: ['./init.sql:/docker-entrypoint-initdb.d/init.sql']
    healthcheck: {test: [CMD, check]}
";
const CACHE: &str = "  cache:
    image: redis
    ports: ['${CACHE_PORT:-16379}:6379']
    healthcheck: {test: [CMD, check]}
";

/// Two work trees with this Compose file. The first has started the service `stack`.
fn two_trees(compose: &str, compose_services: &str) -> (Sandbox, Linked) {
    let main = compose_project("DB_NAME=shop\n");
    main.write("compose.yaml", compose);
    main.write(
        ".git-env.toml",
        format!(
            "[services.stack]\nstart = 'docker compose up -d {compose_services}'\n\
             stop = 'docker compose stop {compose_services}'\nstatus = 'false'\n"
        ),
    );
    let feature = add_feature(&main, &[".env"]);
    main.git_env(["service", "start"]);
    (main, feature)
}

#[test]
#[ignore = "needs docker-compose"]
fn a_database_on_a_fixed_port_is_shared_and_never_changed_from_the_second_tree() {
    let compose = format!("name: shop\nservices:\n{DB}    container_name: shop-db\n");
    let (main, Linked(feature)) = &two_trees(&compose, "db");
    let db = container(main, "db");
    // A work tree that has its own container does not ask about those of the others.
    main.remove("../calls");
    main.git_env(["status"]);
    assert_eq!(main.read("../calls").matches("docker ps").count(), 1);
    feature.git_env(["service", "start"]).stderr_has("db is shared with the work tree project");
    feature.git_env(["status"]).stdout_has("db shared with project");
    feature.git_env(["hub", "list"]).stdout_has("stack (port 15432, db shared with project)");
    let listed = feature.git_env_json(["service", "list"])["services"][0].take();
    assert_eq!(listed["state"], "running");
    assert_eq!(listed["shared"], json!([{"container": "db", "work_tree": "project"}]));

    feature.git_env(["set", "UNRELATED=1", "--restart"]);
    feature.git_env(["set", "DB_NAME=a", "--apply"]).stderr_has("were not delivered");
    feature.try_git_env(["set", "DB_NAME=b", "--restart"]).exits(1).stderr_has("not delivered");
    feature.git_env(["service", "restart"]).stderr_has("not delivered");
    feature.try_git_env(["service", "restart", "stack"]).exits(1).stderr_has("it is shared");
    feature.git_env(["service", "stop", "stack"]).stderr_has("keeps running");
    assert_eq!(container(main, "db"), db);

    // A stopped container cannot be shared, and a start would take it over.
    main.git_env(["service", "stop"]);
    let refused = feature.try_git_env(["service", "start"]).exits(1).stderr_has("take them over");
    let refused = refused.stderr_has("COMPOSE_PROJECT_NAME = { local = \"shop_${git:worktree}\" }");
    feature.sh(&printed_command(&refused, "git env set"));
    feature.try_git_env(["service", "start"]).exits(1).stderr_has("remove `container_name`");
    feature.write("compose.yaml", format!("name: shop\nservices:\n{DB}"));
    feature.git_env(["service", "start"]);
    assert_eq!(container(main, "db")["Id"], db["Id"]);
    assert_eq!(container(main, "shop_feature-db")["State"]["Status"], "running");
}

#[test]
#[ignore = "needs docker-compose"]
fn a_port_from_a_variable_is_a_conflict_and_the_rest_of_the_stack_starts_beside_a_shared_one() {
    let (main, Linked(feature)) = &two_trees(&format!("services:\n{DB}{CACHE}"), "");
    let held = "port 16379 is held by the container cache in the work tree project";
    let refused = feature.try_git_env(["service", "start"]).exits(1).stderr_has(held);
    assert!(printed_command(&refused, "service stop").ends_with("project env service stop stack"));
    feature.sh(&printed_command(&refused, "CACHE_PORT="));
    feature.git_env(["service", "start"]).stderr_has("db is shared");
    assert!(
        main.has("../containers/feature-cache.json") && !main.has("../containers/feature-db.json")
    );
    feature.git_env(["service", "stop"]);
    assert_eq!(container(main, "db")["State"]["Status"], "running");
}

#[test]
#[ignore = "needs docker-compose"]
fn a_container_with_source_code_or_one_that_an_own_container_needs_is_not_shared() {
    let (_main, Linked(feature)) = &two_trees(&format!("services:\n{DB}"), "");
    let held = "port 15432 is held by the container db in the work tree project";
    for compose in [
        DB.replace("./init.sql:/docker-entrypoint-initdb.d/init.sql", "./src:/app"),
        format!("{DB}    build: .\n"),
        DB.replace("postgres:17", "mysql:8"),
        format!("{DB}  worker:\n    image: worker\n    depends_on: [db]\n"),
    ] {
        feature.write("compose.yaml", format!("services:\n{compose}"));
        feature.try_git_env(["service", "start"]).exits(1).stderr_has(held).stderr_has(":-15432}");
    }
    feature.write("compose.yaml", format!("name: project\nservices:\n{DB}"));
    feature.write(".git-env.toml", "[services.stack]\ncommand = 'true && docker compose up'\n");
    feature.try_git_env(["service", "start"]).exits(1).stderr_has("take them over");
}

#[test]
#[ignore = "needs docker-compose"]
fn no_container_joins_the_project_of_another_work_tree_and_no_stop_reaches_it() {
    let (main, Linked(feature)) = &two_trees(&format!("name: shop\nservices:\n{DB}{CACHE}"), "db");
    let status = |name| container(main, name)["State"]["Status"].clone();
    for services in ["db cache", "cache"] {
        let commands =
            format!("start = 'docker compose up -d {services}'\nstop = 'docker compose stop'");
        feature.write(".git-env.toml", format!("[services.stack]\n{commands}\nstatus = 'false'\n"));
        feature.try_git_env(["service", "start"]).exits(1).stderr_has("COMPOSE_PROJECT_NAME=");
        assert!(!main.has("../containers/cache.json"));
    }

    feature.sh("docker compose up -d cache");
    main.git_env(["service", "restart"]);
    feature.git_env(["service", "stop", "stack"]);
    assert_eq!([status("db"), status("cache")], ["running", "exited"]);

    // Commands that git env does not understand cannot be limited to one container.
    let declare = |name: &str| {
        let settings = format!(
            "[services.stack]\nstart = 'true && docker compose up -d {name}'\n\
             stop = 'docker compose stop'\nstatus = 'grep -q running ../containers/{name}.json'\n"
        );
        feature.write(".git-env.toml", settings);
    };
    declare("db");
    feature.try_git_env(["service", "start"]).exits(1).stderr_has("take them over");
    feature.git_env(["service", "stop", "stack"]);
    declare("cache");
    feature.git_env(["service", "start"]);
    feature.try_git_env(["service", "stop"]).exits(1).stderr_has("same Compose project");
    assert_eq!(status("db"), "running");
}
