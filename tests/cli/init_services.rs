//! Which services `init` declares, which it only suggests, and how their ports are written.

use serde_json::{Value, json};

use crate::detection::with_files;
use crate::sandbox::Sandbox;

const EXPRESS: &str =
    r#"{"scripts": {"dev": "node s.js"}, "dependencies": {"express": "5", "pg": "8"}}"#;
const SERVER: &str = "app.listen(process.env.PORT || 4000)\n";
const VITE: &str = r#"{"scripts": {"dev": "vite"}, "devDependencies": {"vite": "6"}}"#;

/// The settings that `init` wrote.
struct Written {
    project: Sandbox,
    settings: Value,
    text: String,
}

/// Runs `init` twice, and checks that the second run changes nothing.
#[track_caller]
fn init(files: &[(&str, &str)]) -> Written {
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

    fn field(&self, service: &str, field: &str) -> &Value {
        &self.settings["services"][service][field]
    }

    fn local_ports(&self) -> Vec<&str> {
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
fn a_frontend_gets_no_health_url_and_no_port_from_the_api_that_it_calls() {
    let config = "const API_PORT = process.env.API_PORT ?? '80'\n\
                  export default { server: { proxy: { '/a': `http://localhost:${API_PORT}` } } }";
    let written = init(&[
        ("package.json", VITE),
        ("index.html", ""),
        ("vite.config.ts", config),
        ("src/client/sdk.gen.ts", "request({ method: 'GET', url: '/api/v1/health-check/' })"),
        ("src/mock.ts", "server.get('/health', ok)"),
    ]);
    assert_eq!(written.field("web", "ready"), &json!({"type": "tcp", "port": "${WEB_PORT:-5173}"}));
}

#[test]
fn every_port_comes_from_a_local_variable_and_no_two_are_the_same() {
    let next = |script: &str| {
        format!(r#"{{"scripts": {{"dev": "{script}"}}, "dependencies": {{"next": "16"}}}}"#)
    };
    let written = init(&[
        ("package.json", r#"{"workspaces": ["apps/*"], "scripts": {"dev": "turbo dev"}}"#),
        (".env.example", "PORT=4000\n"),
        ("compose.yaml", "services: {db: {image: postgres, ports: ['${DB_PORT:-5432}:5432']}}"),
        ("apps/api/package.json", EXPRESS),
        ("apps/api/s.js", SERVER),
        ("apps/blog/package.json", &next("next dev")),
        ("apps/shop/package.json", &next("next dev -p 3100")),
        ("apps/web/package.json", VITE),
        ("apps/web/index.html", ""),
    ]);
    let commands = ["api", "blog", "shop", "web"].map(|name| written.field(name, "command"));
    assert_eq!(
        commands,
        [
            "npm run dev",
            "PORT=${BLOG_PORT:-4001} npm run dev",
            "npm run dev -- --port ${SHOP_PORT:-3100}",
            "npm run dev -- --port ${WEB_PORT:-5173}",
        ]
    );
    assert_eq!(written.field("api", "ready")["port"], "${PORT:-4000}");
    assert_eq!(written.local_ports(), ["BLOG_PORT", "DB_PORT", "PORT", "SHOP_PORT", "WEB_PORT"]);

    written.project.git_env(["set", "WEB_PORT=5200", "--apply"]).stderr_has("apps/web");

    let fixed = init(&[("package.json", EXPRESS), ("s.js", "app.listen(4000)\n")]);
    assert_eq!(
        (fixed.field("web", "ready")["port"].as_u64(), fixed.local_ports()),
        (Some(4000), vec![])
    );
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
fn a_port_or_a_route_of_another_program_is_not_the_apps() {
    let server = "app.get('/health', ok)\napp.listen(process.env.PORT || 4000)\n";
    for scripts in [
        r#""dev": "docker run -d -p 5432:5432 postgres && node s.js""#,
        r#""dev": "node s.js", "predev": "wait-port -p 5432""#,
        r#""dev": "concurrently \"vite --port 5180\" \"node s.js\"""#,
        r#""dev": "run-p dev:*", "dev:a": "vite --port 5180", "dev:b": "node s.js""#,
    ] {
        let manifest = EXPRESS.replace(r#""dev": "node s.js""#, scripts);
        let written = init(&[("package.json", &manifest), ("s.js", server)]);
        assert_eq!(written.field("web", "ready")["url"], "http://localhost:${PORT:-4000}/health");
    }

    let next = r#"{"scripts": {"dev": "run-p db dev:*", "dev:next": "next dev"}, "dependencies": {"next": "16"}}"#;
    let tests = ("playwright.config.ts", "const port = process.env.PORT || 3008");
    let written = init(&[("package.json", next), tests]);
    assert_eq!(written.field("web", "ready")["port"], "${PORT:-3000}");

    // A config file may give the controller's route a prefix.
    let written = init(&[
        ("composer.json", r#"{"require": {"symfony/framework-bundle": "7"}}"#),
        ("public/index.php", ""),
        ("src/Api/Status.php", "#[Route(path: '/ping')]"),
    ]);
    assert_eq!(written.field("web", "ready")["type"], "tcp");
}

#[test]
fn a_package_inside_an_app_does_not_share_its_port_variable() {
    let written = init(&[
        ("requirements.txt", "fastapi\n"),
        ("main.py", "app = FastAPI()\nuvicorn.run(app, port=9000)\n"),
        ("ui/package.json", r#"{"scripts": {"dev": "nuxt dev"}, "dependencies": {"nuxt": "4"}}"#),
    ]);
    assert_eq!(written.field("web", "ready")["port"], "${PORT:-9000}");
    assert_eq!(written.field("ui", "command"), "PORT=${UI_PORT:-3000} npm run dev");
}

#[test]
fn a_later_run_avoids_the_ports_in_use_and_leaves_a_commented_service_off() {
    let Written { project, text, .. } = init(&[("a/package.json", VITE), ("a/index.html", "")]);
    project.write("b/package.json", VITE);
    project.write("b/index.html", "");
    project.git_env(["init", "--dry-run"]).stdout_has("${B_PORT:-5174}");

    project.remove("b/package.json");
    let commented = String::from_iter(text.lines().map(|line| format!("# {line}\n")));
    project.write(".git-env.toml", &commented);
    assert_eq!(project.git_env_json(["init"])["steps"], json!([]));
}

#[test]
fn what_is_off_or_not_built_in_development_is_not_started() {
    let compose = "services:\n  pgdev: {image: postgres, ports: ['5555:5432']}\n  \
                   pgtest: {image: postgres, ports: ['5566:5432']}\n  \
                   queue: {image: rabbitmq, ports: ['5672:5672'], deploy: {replicas: 0}}\n";
    let main = "package main\n//go:embed ui/build/*\nfunc main() { http.ListenAndServe(a, nil) }\n";
    let files = [("compose.yaml", compose), ("go.mod", "module shop\n"), ("main.go", main)];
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
