//! Values that cannot reach a package through its task runner.

use serde_json::json;

use super::javascript::{CONCURRENTLY, add_express, monorepo};
use super::story::{App, start_by_hand};
use crate::sandbox::{Run, Sandbox, column};

fn runner_pid(project: &Sandbox) -> Vec<serde_json::Value> {
    column(&project.git_env_json(["service", "list"])["services"], "pid")
}

/// Does what the hint of `refusal` says: pastes its declarations, and starts them in the runner's place.
fn start_suggested_services(project: &Sandbox, refusal: &Run) {
    let lines = refusal.stderr.lines().skip_while(|line| !line.starts_with("  [services."));
    let declarations: Vec<_> =
        lines.take_while(|line| line.is_empty() || line.starts_with("  ")).collect();
    project.write(".git-env.toml", declarations.join("\n"));
    project.git_env(["service", "stop", "project", "--yes"]);
    project.git_env(["service", "start"]);
}

#[test]
#[ignore = "needs npm, Express and concurrently"]
fn packages_that_need_different_values_are_refused_and_work_once_declared() {
    let (project, [api, web]) = monorepo(CONCURRENTLY);
    let apps = [api, App { prefix: "", ..web }];
    for app in apps {
        add_express(&project, app);
        app.write_config(&project);
    }
    project.remove("apps/web/.env.staging");
    let _runner = start_by_hand(&project, "npm run dev", &apps);
    let pid = runner_pid(&project);

    let refusal =
        project.try_git_env(["use", "staging", "--restart", "--yes"]).exits(1).stderr_has(
            "apps/api, apps/web share one environment, but need different values for DB_NAME",
        );
    project.try_git_env(["service", "restart", "project", "--yes"]).exits(1);
    assert_eq!(runner_pid(&project), pid);
    project.git_env(["status"]).stdout_has("staging").stdout_has("uses old values");

    start_suggested_services(&project, &refusal);
    assert_eq!(
        apps.map(|app| app.values().unwrap()),
        ["shop_staging|plum-tree-1", "shop_dev|plum-tree-1"]
    );
}

#[test]
#[ignore = "needs npm, Vite, Express and turbo"]
fn a_value_that_turbo_would_hide_is_refused_and_arrives_once_declared() {
    let (project, apps) = monorepo("turbo dev");
    let configure = |task_env: &[&str]| {
        let task = json!({"cache": false, "persistent": true, "env": task_env});
        project.write("turbo.json", json!({"tasks": {"dev": task}}).to_string());
    };
    configure(&["DB_NAME"]);
    apps.iter().for_each(|app| app.write_config(&project));
    let _runner = start_by_hand(&project, "npm run dev", &apps);
    project.git_env(["use", "staging", "--restart", "--yes"]);
    assert_eq!(apps[0].values().unwrap(), "shop_staging|plum-tree-1");
    let pid = runner_pid(&project);

    // git env has taken the runner over, so a change restarts it without `--restart`.
    let refusal = project
        .at("apps/api")
        .try_git_env(["encrypt", "LICENSE", "--apply"])
        .exits(1)
        .stderr_has("turbo does not pass LICENSE to apps/api")
        .stderr_has("globalPassThroughEnv");
    configure(&["*", "!LICENSE"]);
    project.try_git_env(["service", "restart"]).exits(1).stderr_has("does not pass LICENSE");
    assert_eq!(runner_pid(&project), pid);

    start_suggested_services(&project, &refusal);
    assert_eq!(apps.map(|app| app.values().unwrap()), ["shop_staging|plum-tree-1"; 2]);
}

#[test]
#[ignore = "needs npm, Vite, Express and turbo"]
fn turbo_in_loose_mode_passes_every_value() {
    let (project, apps) = monorepo("turbo run dev --env-mode=loose");
    project.write("turbo.json", "// A comment.\n{\"tasks\": {\"dev\": {\"cache\": false}}}");
    apps.iter().for_each(|app| app.write_config(&project));
    let _runner = start_by_hand(&project, "npm run dev", &apps);
    project.git_env(["use", "staging", "--restart", "--yes"]);
    assert_eq!(apps.map(|app| app.values().unwrap()), ["shop_staging|plum-tree-1"; 2]);
}
