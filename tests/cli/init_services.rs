//! Which services `init` declares, and which it only suggests.

use serde_json::{Value, json};

use crate::detection::with_files;
use crate::sandbox::Sandbox;

pub const EXPRESS: &str =
    r#"{"scripts": {"dev": "node s.js"}, "dependencies": {"express": "5", "pg": "8"}}"#;
pub const SERVER: &str = "app.listen(process.env.PORT || 4000)\n";
pub const VITE: &str = r#"{"scripts": {"dev": "vite"}, "devDependencies": {"vite": "6"}}"#;

/// The settings that `init` wrote.
pub struct Written {
    pub project: Sandbox,
    settings: Value,
    pub text: String,
}

/// Runs `init` twice, and checks that the second run changes nothing.
#[track_caller]
pub fn init(files: &[(&str, &str)]) -> Written {
    let project = with_files(files);
    project.git_env(["init", "--yes"]);
    let text = project.read(".git-env.toml");
    assert_eq!(project.git_env_json(["init", "--yes"])["steps"], json!([]), "{text}");
    Written { project, settings: toml::from_str(&text).unwrap(), text }
}

impl Written {
    fn services(&self) -> Vec<&str> {
        let services = self.settings["services"].as_object().into_iter().flatten();
        let mut names: Vec<_> = services.map(|(name, _)| name.as_str()).collect();
        names.sort_unstable();
        names
    }

    fn suggested(&self) -> Vec<&str> {
        let header = |line| str::strip_prefix(line, "# [services.")?.strip_suffix(']');
        self.text.lines().filter_map(header).collect()
    }

    pub fn field(&self, service: &str, field: &str) -> &Value {
        &self.settings["services"][service][field]
    }

    pub fn local_ports(&self) -> Vec<&str> {
        let rules = self.settings["vars"].as_object().into_iter().flatten();
        let local = rules.filter(|(_, rule)| rule["local"] == true);
        let mut names: Vec<_> = local.map(|(name, _)| name.as_str()).collect();
        names.sort_unstable();
        names
    }
}

#[test]
fn the_development_command_is_preferred_to_the_production_one() {
    let scripts = r#"{"dependencies": {"koa": "3"}, "scripts": {"start": "node build/s.js",
        "dev": "node build/s.js", "dev:watch": "tsc && node build/s.js"}}"#;
    let procfile = ("Procfile", "web: yarn start --web\nworker: yarn start --worker\n");
    let node = init(&[("package.json", scripts), ("yarn.lock", ""), procfile]);
    assert_eq!(node.services(), ["web"]);
    assert_eq!(node.field("web", "command"), "yarn run dev:watch");

    let php = init(&[
        ("composer.json", r#"{"require": {"laravel/framework": "^12"}}"#),
        ("artisan", ""),
        ("Procfile", "web: vendor/bin/heroku-php-nginx public/\n"),
    ]);
    assert_eq!(php.field("web", "command"), "php artisan serve --port ${PORT:-8000}");

    let main = ("main.go", "package main\nfunc main() { http.ListenAndServe(addr, nil) }\n");
    for (web, command) in [("shop.app", "go run ."), ("./bin/shop serve", "go run . serve")] {
        let procfile = format!("web: {web}\n");
        let go = init(&[("go.mod", "module shop\n"), main, ("Procfile", &procfile)]);
        assert_eq!(go.field("web", "command"), command);
    }
}

#[test]
fn a_doubtful_service_is_a_comment_that_works_when_it_is_uncommented() {
    let manifest = r#"{"scripts": {"start": "node dist/s.js"}, "dependencies": {"koa": "3"}}"#;
    let written = init(&[("package.json", manifest), ("Procfile", "web: npm start\n")]);
    assert_eq!((written.services(), written.suggested()), (vec![], vec!["web"]));
    written.project.git_env(["init"]).stdout_has("must be built first");

    let (before, table) = written.text.split_once("# [services.web]").unwrap();
    let uncommented = format!("{before}[services.web]{}", table.replace("\n# ", "\n"));
    written.project.write(".git-env.toml", uncommented);
    assert_eq!(written.project.git_env_json(["service", "list"])["services"][0]["name"], "web");
}

#[test]
fn tests_examples_and_helper_programs_are_not_apps() {
    let actix =
        |name: &str| format!("[package]\nname = \"{name}\"\n[dependencies]\nactix-web = \"4\"\n");
    let written = init(&[
        ("Cargo.toml", "[workspace]\nmembers = [\"crates/*\"]\n"),
        ("crates/server/Cargo.toml", &actix("shop_server")),
        ("crates/server/src/main.rs", "HttpServer::new(app).bind(address)"),
        ("crates/utils/Cargo.toml", &actix("shop_utils")),
        ("crates/utils/src/main.rs", "fn main() {}"),
        ("integration-tests/package.json", EXPRESS),
        ("integration-tests/s.js", SERVER),
        ("extra/push-examples/js/package.json", r#"{"scripts": {"start": "node a.js"}}"#),
        ("website/package.json", r#"{"scripts": {"start": "docusaurus start"}}"#),
    ]);
    assert_eq!((written.services(), written.suggested()), (vec!["server"], vec![]));
    assert_eq!(written.field("server", "command"), "cargo run -p shop_server");
    assert_eq!(written.field("server", "dir"), &Value::Null);
}

#[test]
fn only_a_database_that_the_app_can_reach_in_development_is_declared() {
    let database = |ports: &str| format!("services:\n  database:\n    image: postgres\n{ports}");
    let published = database("    ports: ['5432:5432']\n");
    let production = published.replace("image:", "environment: ['A=${ONLY_THERE:?}']\n    image:");
    let written = init(&[
        ("package.json", EXPRESS),
        ("s.js", SERVER),
        ("compose.yaml", &production),
        ("docker/development/compose.yml", &published),
        ("docker/production/compose.yml", &production),
        ("docker/testing/compose.yml", &published),
        ("docs/setup/compose.yml", &published),
    ]);
    assert_eq!(written.services(), ["database", "web"]);
    assert_eq!(written.field("database", "dir"), "docker/development");
    assert_eq!(written.field("web", "depends_on"), &json!(["database"]));
    written.project.git_env(["run", "--", "true"]);

    let unpublished = database("");
    let written =
        init(&[("package.json", EXPRESS), ("s.js", SERVER), ("compose.yaml", &unpublished)]);
    assert_eq!(written.services(), ["web"]);
}

#[test]
fn of_two_alternative_databases_only_the_configured_one_is_declared() {
    let compose = "services:\n  mysql: {image: mysql, ports: ['3306:3306']}\n  \
                   postgres: {image: postgres, ports: ['5432:5432']}\n";
    let with = |template: &str| {
        init(&[
            ("composer.json", r#"{"require": {"laravel/framework": "^12"}}"#),
            ("artisan", ""),
            ("compose.yaml", compose),
            (".env.example", template),
        ])
    };
    let chosen = with("DB_CONNECTION=pgsql\n");
    assert_eq!((chosen.services(), chosen.suggested()), (vec!["postgres", "web"], vec!["mysql"]));
    for template in ["DB_CONNECTION=sqlite\n", "A=1\n"] {
        let open = with(template);
        assert_eq!((open.services(), open.suggested()), (vec!["web"], vec!["mysql", "postgres"]));
    }
}

#[test]
fn a_project_that_compose_runs_gets_all_its_containers() {
    let compose = "services:
  app:
    image: shop/app
    ports: ['${HTTP_PORT:-8080}:80']
    depends_on:
      db: {condition: service_healthy}
      migrate: {condition: service_completed_successfully}
  migrate: {image: shop/app}
  proxy: {image: caddy, links: ['app:upstream']}
  db: {image: postgres}
";
    let written = init(&[("compose.yaml", compose)]);
    assert_eq!(written.services(), ["app", "db", "proxy"]);
    assert_eq!(written.field("app", "depends_on"), &json!(["db"]));
    assert_eq!(written.field("proxy", "depends_on"), &json!(["app"]));
    assert_eq!(written.local_ports(), ["HTTP_PORT"]);
    assert!(!written.text.contains("TODO"), "{}", written.text);

    // The app could run here, but it could not reach its database.
    let mounted = compose.replace("image: shop/app\n", "build: .\n    volumes: ['.:/app']\n");
    let written = init(&[("compose.yaml", &mounted), ("package.json", EXPRESS), ("s.js", SERVER)]);
    assert_eq!(written.services(), ["app", "db", "proxy"]);
}

#[test]
fn the_roots_script_decides_which_members_are_started() {
    let with = |script: &str| {
        let root = format!(r#"{{"workspaces": ["*"], "scripts": {{"dev": "{script}"}}}}"#);
        init(&[
            ("package.json", &root),
            ("turbo.json", r#"{"tasks": {"dev": {"dependsOn": ["^build"]}}}"#),
            ("admin/package.json", VITE),
            ("admin/index.html", ""),
            (
                "api/package.json",
                &EXPRESS.replace(r#"{"express""#, r#"{"shared": "*", "express""#).replacen(
                    '{',
                    r#"{"name": "@shop/api", "#,
                    1,
                ),
            ),
            ("api/s.js", SERVER),
            (
                "shared/package.json",
                r#"{"name": "shared", "scripts": {"build": "tsc", "dev": "tsc -w"}}"#,
            ),
        ])
    };
    let filtered = with("turbo run dev --filter=@shop/api");
    assert_eq!((filtered.services(), filtered.suggested()), (vec!["api"], vec!["admin"]));
    let before_start = filtered.field("api", "before_start").as_str().unwrap();
    assert!(
        before_start.ends_with("npx turbo run build --filter '@shop/api^...'"),
        "{before_start}"
    );

    let prepared = with("npm run translate && turbo run dev --filter=@shop/api");
    assert_eq!(prepared.services(), ["web"]);
    assert_eq!(prepared.field("web", "ready")["port"], "${PORT:-4000}");
}

#[test]
fn a_framework_is_not_assumed_from_a_file_name_or_its_defaults() {
    let flask = init(&[
        ("requirements.txt", "flask\n"),
        ("manage.py", "from flask.cli import FlaskGroup\n"),
        ("app.py", "app = Flask(__name__)\n"),
    ]);
    assert!(!flask.text.contains("manage.py"), "{}", flask.text);

    let pom =
        ["web", "actuator"].map(|it| format!("<artifactId>spring-boot-starter-{it}</artifactId>"));
    let spring = init(&[
        ("pom.xml", &pom.join("\n")),
        ("src/main/java/App.java", "@SpringBootApplication\nclass App {}"),
        ("src/main/resources/config/application.yml", "management: {base-path: /management}\n"),
        ("Dockerfile", "FROM java\nEXPOSE 5005\n"),
    ]);
    assert_eq!(spring.field("web", "ready")["type"], "tcp");
    assert_eq!(spring.field("web", "ready")["port"], "${SERVER_PORT:-8080}");
}

#[test]
fn what_is_off_or_not_built_in_development_is_not_started() {
    let compose = "services:\n  pgdev: {image: postgres, ports: ['5555:5432']}\n  \
                   pgtest: {image: postgres, ports: ['5566:5432']}\n  \
                   queue: {image: rabbitmq, ports: ['5672:5672'], deploy: {replicas: 0}}\n";
    let main = "package main\nfunc main() { http.ListenAndServe(a, nil) }\n";
    let files = [
        ("compose.yaml", compose),
        ("go.mod", "module shop\n"),
        ("main.go", main),
        ("ui/package.json", "{}"),
        ("ui/serve.go", "package ui\n//go:embed build/*\n"),
    ];
    let written = init(&files);
    assert_eq!((written.services(), written.suggested()), (vec!["pgdev"], vec!["web"]));

    let make = ("Makefile", "watch:\n\tmake -j2 server-loop ui-loop\nserver-loop:\n\tair\n");
    let procfile = ("Procfile", "web: shop\nclock: go run . send-invoices\n");
    let written = init(&[&files[..], &[make, procfile]].concat());
    assert_eq!(written.field("web", "command"), "make watch");
    assert_eq!(written.suggested(), ["clock"]);
}

#[test]
fn a_profilers_port_a_chain_of_commands_and_a_side_projects_database_are_not_trusted() {
    let main =
        "package main\ngo http.ListenAndServe(\"localhost:6060\", nil)\nserver.ListenAndServe()\n";
    let go = init(&[("go.mod", "module shop\n"), ("main.go", main), (".gitignore", "*.toml\n")]);
    assert_eq!(go.field("web", "ready"), &Value::Null);
    go.project.remove(".git-env.toml");
    go.project.git_env(["init"]).stdout_has("git add -f .git-env.toml");

    let files = [
        ("requirements.txt", "flask\npymongo\n"),
        ("Procfile", "web: flask db upgrade; gunicorn shop:app\n"),
        ("import/compose.yaml", "services: {mongo: {image: mongo, ports: ['27017:27017']}}"),
    ];
    let unsure = init(&files);
    assert_eq!((unsure.services(), unsure.suggested()), (vec![], vec!["mongo", "web"]));
    let flask = init(&[&files[..], &[(".flaskenv", "FLASK_APP=shop.py\n")]].concat());
    assert_eq!(flask.field("web", "command"), "python3 -m flask run --port ${PORT:-5000}");
}

#[test]
fn a_manifest_that_only_builds_a_frontend_does_not_hide_it() {
    let written = init(&[("ui/pom.xml", ""), ("ui/package.json", VITE), ("ui/index.html", "")]);
    assert_eq!(written.services(), ["ui"]);
}

#[test]
fn each_app_is_started_once_and_a_part_of_one_is_only_suggested() {
    let files = [
        ("go.mod", "module shop\n"),
        ("main.go", "package main\nhttp.ListenAndServe(address, nil)\n"),
        ("ui/package.json", VITE),
        ("ui/index.html", ""),
        ("ui/editor/package.json", VITE),
        ("ui/editor/index.html", ""),
    ];
    let make = ("Makefile", "run:\n\tgo run -ldflags=\"-s -w -X main.assets=ui/dist\" .\n");
    let written = init(&[&files[..], &[make]].concat());
    assert_eq!((written.services(), written.suggested()), (vec!["ui", "web"], vec!["editor"]));

    let procfile = ("Procfile.dev", "JS: sh -c \"cd ./ui && npm run dev\"\nGO: go tool reflex\n");
    let written = init(&[&files[..4], &[procfile]].concat());
    assert_eq!(written.services(), ["JS", "web"]);
    assert_eq!(written.field("web", "command"), "go tool reflex");
}

#[test]
fn a_crate_whose_features_must_choose_a_database_is_only_suggested() {
    let manifest =
        "[package]\nname = 'a'\n[dependencies]\naxum = '1'\n[features]\nmysql = []\nsqlite = []\n";
    assert_eq!(init(&[("Cargo.toml", manifest), ("src/main.rs", "")]).suggested(), ["web"]);
    let chosen = format!("{manifest}default = ['sqlite']\n");
    assert_eq!(init(&[("Cargo.toml", &chosen), ("src/main.rs", "")]).services(), ["web"]);
}
