//! Next.js, and a monorepo with Vite and Express.

use serde_json::json;

use super::story::{App, TOOLS, assert_apps_get_every_change, start_by_hand};
use crate::sandbox::Sandbox;

pub const CONCURRENTLY: &str = "concurrently 'npm run dev -w apps/api' 'npm run dev -w apps/web'";

/// A repository with the npm packages of `.ci/run`, and without a `.env`.
pub fn node_project() -> Sandbox {
    let project = Sandbox::new("");
    project.remove(".env");
    project.append(".gitignore", "node_modules\n.next\n.cache\n.turbo\n");
    project.write("../.npmrc", "update-notifier=false\nfund=false\naudit=false\noffline=true\n");
    project.run("ln", ["-s", &format!("{TOOLS}/npm/node_modules"), "node_modules"]);
    project
}

/// Adds an Express server that loads its file with dotenv.
pub fn add_express(project: &Sandbox, app: App) {
    let manifest = json!({
        "name": app.dir.replace('/', "-"),
        "scripts": {"dev": "node server.js"},
        "dependencies": {"dotenv": "*", "express": "*"},
    });
    let server = format!(
        "require('dotenv').config({{quiet: true}});
        const page = `[[${{process.env.DB_NAME}}|${{process.env.LICENSE}}]]`;
        require('express')().use((_, response) => response.send(page)).listen({}, '127.0.0.1');",
        app.port
    );
    project.at(app.dir).write("package.json", manifest.to_string());
    project.at(app.dir).write("server.js", server);
}

/// Adds a Vite app, whose `dev` script has the extra `options`.
pub fn add_vite(project: &Sandbox, app: App, options: &str) {
    let dev = format!("vite --host 127.0.0.1 --port {} --strictPort {options}", app.port);
    let manifest =
        json!({"name": "web", "scripts": {"dev": dev}, "devDependencies": {"vite": "*"}});
    let package = project.at(app.dir);
    package.write("package.json", manifest.to_string());
    package.write("vite.config.mjs", "export default { cacheDir: '.cache' }");
    package.write("index.html", "<p>[[%VITE_DB_NAME%|%VITE_LICENSE%]]</p>");
}

/// A monorepo with Express in `apps/api` and Vite in `apps/web`. `dev` is the script of its root.
pub fn monorepo(dev: &str) -> (Sandbox, [App; 2]) {
    let project = node_project();
    let manifest = json!({
        "name": "shop",
        "packageManager": "npm@10.0.0",
        "workspaces": ["apps/*"],
        "scripts": {"dev": dev},
    });
    project.write("package.json", manifest.to_string());
    project.write("package-lock.json", r#"{"lockfileVersion": 3, "packages": {}}"#);
    let apps = [App::new("apps/api", ""), App::new("apps/web", "VITE_")];
    add_express(&project, apps[0]);
    add_vite(&project, apps[1], "");
    (project, apps)
}

fn next_project() -> (Sandbox, App) {
    let (project, app) = (node_project(), App::new("", ""));
    let dev = format!("NODE_OPTIONS=--require=./offline.js next dev -H 127.0.0.1 -p {}", app.port);
    // Next.js has no setting that turns off its check for a newer version.
    project.write("offline.js", "globalThis.fetch = () => Promise.reject(new Error('offline'));");
    let manifest = json!({"scripts": {"dev": dev}, "dependencies": {"next": "*"}});
    project.write("package.json", manifest.to_string());
    // Turbopack follows the link to node_modules only inside its root.
    project.write("next.config.js", "module.exports = { turbopack: { root: '/' } };");
    project.write(
        "app/[[...path]]/route.js",
        "export const GET = () => new Response(`[[${process.env.DB_NAME}|${process.env.LICENSE}]]`);",
    );
    (project, app)
}

#[test]
#[ignore = "needs npm and Next.js"]
fn next_gets_every_change() {
    let (project, app) = next_project();
    assert_apps_get_every_change(&project, "npm run dev", &[app]);
}

#[test]
#[ignore = "needs npm, Vite, Express and concurrently"]
fn vite_and_express_under_concurrently_get_every_change() {
    let (project, apps) = monorepo(CONCURRENTLY);
    assert_apps_get_every_change(&project, "npm run dev", &apps);
}

#[test]
#[ignore = "needs npm, Vite, Express and turbo"]
fn vite_and_express_under_turbo_get_every_change() {
    let (project, apps) = monorepo("turbo run dev");
    // turbo passes the variables of Vite without being asked.
    let task = json!({"cache": false, "persistent": true, "passThroughEnv": ["LICENSE"]});
    project.write("turbo.json", json!({"globalEnv": ["DB_*"], "tasks": {"dev": task}}).to_string());
    assert_apps_get_every_change(&project, "npm run dev", &apps);
}

#[test]
#[ignore = "needs npm and Next.js"]
fn next_is_not_restarted_if_its_own_files_would_spoil_a_value() {
    let (project, app) = next_project();
    app.write_config(&project);
    project.write(".env.development", "LICENSE=plum-tree-2\nDEBUG_SQL=1\n");
    let mut server = start_by_hand(&project, "exec npm run dev", &[app]);

    let refused = project.try_git_env(["use", "staging", "--restart", "--yes"]).exits(1);
    let refused = refused.stderr_has(
        "DEBUG_SQL must be unset, but Next.js would load a value from .env.development",
    );
    assert!(!refused.stderr.contains("[services."), "{refused}");
    project
        .try_git_env(["set", "DEBUG_SQL=", "DB_NAME=pa$word", "--restart", "--yes"])
        .exits(1)
        .stderr_has("Next.js would treat the `$` in DB_NAME as a reference");
    assert!(server.is_running());

    project.git_env(["set", "DB_NAME=shop_staging", "--restart", "--yes"]);
    assert_eq!(app.values().unwrap(), "shop_staging|plum-tree-1");
}

#[test]
#[ignore = "needs @next/env"]
fn a_declared_next_app_reads_a_dollar_sign_from_its_own_file() {
    let project = node_project();
    project.write("package.json", r#"{"dependencies": {"next": "*"}}"#);
    let print = "require('@next/env').loadEnvConfig('.', true); \
                 require('fs').writeFileSync('../seen', process.env.WORD); console.log('loaded'); \
                 setInterval(() => {}, 1000)";
    project.write("next.js", print);
    let ready = r#"ready = { type = "log_pattern", pattern = "loaded" }"#;
    project.write(".git-env.toml", format!("[services.web]\ncommand = \"node next.js\"\n{ready}"));
    project.git_env(["set", "WORD=pa$word", "--apply"]);
    project.git_env(["service", "start"]);
    assert_eq!(project.read("../seen"), "pa$word");
    let inspection = project.git_env_json(["service", "inspect", "web", "WORD"]);
    assert_eq!(inspection["services"][0]["variables"][0]["differs"], false);

    project.git_env(["set", "WORD=ne$w", "--apply"]);
    assert_eq!(project.read("../seen"), "ne$w");
    project.try_git_env(["set", "WORD=oth$er", "--temporary"]).exits(1).stderr_has("a reference");
}
