//! What `init` detects in each kind of project.

use std::collections::BTreeMap;

use crate::sandbox::Sandbox;

pub fn with_files(files: &[(&str, &str)]) -> Sandbox {
    let project = Sandbox::empty();
    project.git(["init", "-q", "-b", "main"]);
    files.iter().for_each(|(path, text)| project.write(path, text));
    project
}

/// Checks each expected `subject: value` line for the root directory. An empty value means that
/// nothing is detected for that subject.
#[track_caller]
fn assert_detects(files: &[(&str, &str)], expected: &[&str]) {
    let (report, mut found) = (
        with_files(files).git_env_json(["init", "--dry-run"]),
        BTreeMap::<String, Vec<String>>::new(),
    );
    for conclusion in report["conclusions"].as_array().unwrap() {
        assert_ne!(conclusion["source"], "");
        let [subject, value] =
            ["subject", "value"].map(|field| conclusion[field].as_str().unwrap().to_owned());
        found.entry(subject).or_default().push(value);
    }
    let line = |line: &&str| {
        line.split_once(':')
            .map(|(subject, _)| {
                format!("{subject}: {}", found.get(subject).cloned().unwrap_or_default().join(", "))
            })
            .unwrap()
    };
    assert_eq!(expected.iter().map(line).collect::<Vec<_>>(), expected);
}

#[test]
fn go_projects_are_detected() {
    let module = (
        "go.mod",
        "module example.com/shop\n\ngo 1.24\n\nrequire (\n\tgithub.com/jackc/pgx/v5 v5.7.0\n\tgithub.com/segmentio/kafka-go v0.4.0 // indirect\n)\n",
    );
    let server = "package main\nfunc main() {\n\tport := os.Getenv(\"PORT\")\n\tif port == \"\" {\n\t\tport = \"8081\"\n\t}\n\thttp.HandleFunc(\"/healthz\", ok)\n\thttp.ListenAndServe(\":\"+port, nil)\n}\n";
    assert_detects(
        &[
            module,
            ("cmd/admin/main.go", "package main\n"),
            ("cmd/migrate/main.go", "package main\n"),
            ("cmd/shop/main.go", server),
        ],
        &[
            "language: go",
            "version: 1.24",
            "kind: web-api",
            "test: go test ./...",
            "start: go run ./cmd/shop",
            "port: ${PORT:-8081}",
            "health: /healthz",
            "migrate: go run ./cmd/migrate",
            "dependency: PostgreSQL",
        ],
    );
    assert_detects(&[module, ("main.go", "package main\n")], &["kind: cli", "start: "]);
    assert_detects(&[module, ("shop.go", "package shop\n")], &["kind: library", "start: "]);
}

#[test]
fn javascript_projects_are_detected() {
    let next = r#"{"scripts": {"dev": "next dev -p 3100", "start": "next start", "build": "next build", "lint": "eslint ."}, "dependencies": {"next": "16"}}"#;
    assert_detects(
        &[
            ("package.json", next),
            ("yarn.lock", ""),
            ("tsconfig.json", "{}"),
            ("src/app/api/health/route.ts", ""),
            ("prisma/schema.prisma", "datasource db {\n provider = \"mysql\"\n}"),
            ("Dockerfile", "FROM node\nRUN yarn build\nCMD [\"yarn\", \"start\"]\n"),
        ],
        &[
            "language: typescript",
            "package_manager: yarn",
            "kind: frontend",
            "loader: next",
            "build: yarn run build",
            "lint: yarn run lint",
            "start: yarn run dev",
            "port: 3100",
            "health: /api/health",
            "migrate: npx prisma migrate deploy",
            "dependency: MySQL",
        ],
    );
    let both = r#"{"scripts": {"dev": "vite", "test": "echo \"Error: no test specified\""}, "dependencies": {"express": "5", "vite": "8"}}"#;
    assert_detects(
        &[
            ("package.json", both),
            ("bun.lock", ""),
            ("index.html", ""),
            ("vite.config.ts", "export default { server: { port: 4100 } }"),
            ("q.js", "require('amqplib')"),
        ],
        &["package_manager: bun", "kind: hybrid", "test: ", "port: 4100", "dependency: RabbitMQ"],
    );
    assert_detects(
        &[("package.json", r#"{"bin": "x.js", "scripts": {"start": "node x.js"}}"#)],
        &["kind: cli", "start: "],
    );
    assert_detects(
        &[(
            "package.json",
            r#"{"scripts": {"dev": "vite build -w"}, "devDependencies": {"vite": "8"}}"#,
        )],
        &["kind: library", "start: "],
    );
}

#[test]
fn python_projects_are_detected() {
    let manifest = "[project]\nname = \"shop\"\nrequires-python = \">=3.12\"\ndependencies = [\"fastapi[standard]>=0.1\", \"python-dotenv\"]\n[tool.ruff]\nline-length = 99\n[dependency-groups]\ndev = [\"pytest\"]\n";
    assert_detects(
        &[
            ("pyproject.toml", manifest),
            ("uv.lock", ""),
            ("alembic.ini", ""),
            (
                "app/main.py",
                "import pymongo\napi = FastAPI()\n@api.get(\"/health\")\ndef ok(): ...\n",
            ),
        ],
        &[
            "package_manager: uv",
            "kind: web-api",
            "loader: python",
            "test: uv run python -m pytest",
            "lint: uv run python -m ruff check .",
            "start: uv run python -m uvicorn app.main:api --port ${PORT:-8000}",
            "health: /health",
            "migrate: uv run python -m alembic upgrade head",
            "dependency: MongoDB",
        ],
    );
    assert_detects(
        &[("requirements.txt", "Flask==3\nredis\n"), ("app.py", "app = Flask(__name__)\n")],
        &[
            "package_manager: pip",
            "start: python3 -m flask --app app.py:app run --port ${PORT:-5000}",
            "dependency: Redis",
        ],
    );
}

#[test]
fn rust_java_ruby_and_php_projects_are_detected() {
    assert_detects(
        &[
            (
                "Cargo.toml",
                "[package]\nname = \"a\"\n[dependencies]\naxum = \"0.8\"\nsqlx = { version = \"1\", features = [\"postgres\"] }\n",
            ),
            ("src/main.rs", "TcpListener::bind(\"0.0.0.0:3300\")"),
        ],
        &[
            "language: rust",
            "kind: web-api",
            "lint: cargo clippy",
            "start: cargo run",
            "port: 3300",
            "dependency: PostgreSQL",
        ],
    );
    let pom = ["spring-boot-starter-web", "spring-boot-starter-actuator", "spring-kafka"]
        .map(|name| format!("<artifactId>{name}</artifactId>\n"))
        .concat();
    assert_detects(
        &[
            ("pom.xml", &pom),
            ("mvnw", ""),
            ("src/main/java/com/example/Shop.java", "@SpringBootApplication\nclass Shop {}"),
            ("src/main/resources/application.yml", "server:\n  port: ${PORT:8090}\n"),
        ],
        &[
            "language: java",
            "package_manager: maven",
            "start: ./mvnw spring-boot:run",
            "port: ${PORT:-8090}",
            "health: /actuator/health",
            "dependency: Kafka",
        ],
    );
    assert_detects(
        &[
            ("Gemfile", "gem \"rails\"\ngem 'pg'\n# gem 'redis'\n"),
            ("package.json", "{}"),
            ("db/seeds.rb", ""),
            ("config/routes.rb", "get \"up\" => \"rails/health#show\""),
        ],
        &[
            "language: ruby",
            "start: bundle exec rails server",
            "port: ${PORT:-3000}",
            "health: /up",
            "seed: bundle exec rails db:seed",
            "dependency: PostgreSQL",
        ],
    );
    assert_detects(
        &[
            ("composer.json", r#"{"require": {"laravel/framework": "^12"}}"#),
            ("artisan", ""),
            ("bootstrap/app.php", "health: '/up',"),
        ],
        &[
            "language: php",
            "loader: laravel",
            "start: php artisan serve --port ${PORT:-8000}",
            "health: /up",
            "migrate: php artisan migrate",
        ],
    );
}

#[test]
fn an_existing_start_command_is_used_if_it_runs_on_the_host() {
    let base = [("package.json", r#"{"dependencies": {"koa": "3"}}"#), ("s.js", "")];
    let with = |files: &[(&str, &str)], expected: &[&str]| {
        assert_detects(&[&base, files].concat(), expected)
    };
    let docker = ("Dockerfile", "FROM node\nEXPOSE 4000\nCMD [\"node\", \\\n \"s.js\"]\n");
    let make = (
        "Makefile",
        "dev:\n\tdocker compose up\nrun: build\n\tnode s.js --port 4001\ntest:\n\tx\n",
    );
    with(
        &[("Procfile", "web: node s.js -p $PORT\nrelease: node m.js\n"), docker],
        &["start: node s.js -p ${PORT:-5000}", "port: ${PORT:-5000}", "migrate: node m.js"],
    );
    with(&[docker], &["start: node s.js", "port: "]);
    with(&[docker, make], &["start: make run", "port: 4001", "test: make test"]);
    with(
        &[("compose.yaml", "services:\n  app:\n    build: .\n    command: node --watch s.js\n")],
        &["start: node --watch s.js"],
    );
    with(&[("Dockerfile", "FROM node\nCMD node /app/s.js\n")], &["start: "]);
    with(&[("Dockerfile", "FROM node\nENV LEVEL=1\nCMD node s.js -l $LEVEL\n")], &["start: "]);
}

#[test]
fn a_malformed_manifest_gives_a_note_without_its_content() {
    let project = with_files(&[
        ("package.json", "{\"name\": plum-tree"),
        ("api/pyproject.toml", "[project\nplum-tree"),
        ("api/main.py", "app = FastAPI()\n"),
        ("compose.yaml", "services: [plum-tree"),
        ("tool/Cargo.toml", "\0\0\u{1}"),
        (".env.example", "A='plum-tree"),
        ("harness/config/environment.json", "plum-tree"),
    ]);
    let mut run = project.git_env(["init", "--yes"]);
    for file in [
        "package.json:1",
        "api/pyproject.toml:1",
        "compose.yaml:",
        "tool/Cargo.toml",
        ".env.example:1",
        "harness/config/environment.json:1",
    ] {
        run = run.stderr_has(&format!("note: {file}"));
    }
    assert!(
        !run.both_streams().contains("plum")
            && project.read(".git-env.toml").contains("uvicorn main:app")
    );
}

#[test]
fn a_port_is_not_taken_from_another_tools_options_or_an_inner_table() {
    let scripts = |scripts: &str| {
        format!(r#"{{"scripts": {{{scripts}}}, "devDependencies": {{"vite": "6"}}}}"#)
    };
    let plain = scripts(r#""dev": "vite""#);
    let page = ("index.html", "");
    for inner in ["hmr: { port: 24678 }", "proxy: { '/a': { target: 'x' } }"] {
        let config = format!("export default {{ server: {{ {inner}, port: 3001 }} }}");
        assert_detects(
            &[("package.json", &plain), page, ("vite.config.js", &config)],
            &["port: 3001"],
        );
    }
    let calling =
        scripts(r#""dev": "mkdir -p 2024 && npm run dev:web", "dev:web": "vite --port 4000""#);
    assert_detects(&[("package.json", &calling), page], &["port: 4000"]);
}

const EXPRESS: (&str, &str) =
    ("package.json", r#"{"scripts": {"start": "node a.js"}, "dependencies": {"express": "4"}}"#);

#[test]
fn a_prefixed_route_is_not_a_health_url_and_a_tool_list_is_not_a_language() {
    let server = "router.get('/health', ok)\napp.use('/api', router)\napp.listen(4000)\n";
    assert_detects(
        &[EXPRESS, ("a.js", server), ("requirements.txt", "pre-commit\n")],
        &["language: javascript", "start: npm start", "health: "],
    );
}

#[test]
fn a_python_command_from_a_procfile_runs_in_the_projects_environment() {
    let procfile = ("Procfile", "web: uvicorn main:app\n");
    let libraries = ("requirements.txt", "fastapi\n");
    assert_detects(
        &[procfile, libraries, (".venv/bin/uvicorn", "")],
        &["start: .venv/bin/uvicorn main:app"],
    );
    assert_detects(&[procfile, libraries, ("uv.lock", "")], &["start: uv run uvicorn main:app"]);
    assert_detects(&[procfile, libraries], &["start: uvicorn main:app"]);
}

#[test]
fn only_long_running_commands_become_services() {
    let project = with_files(&[
        ("package.json", r#"{"workspaces": ["client"], "scripts": {"start": "node a.js"}}"#),
        ("a.js", "app.listen(4000)\n"),
        ("Procfile", "web: node a.js\nconsole: node\npostdeploy: echo done\n"),
        (
            "client/package.json",
            r#"{"scripts": {"dev": "vite"}, "devDependencies": {"vite": "6"}}"#,
        ),
        ("client/index.html", ""),
        (
            "compose.yaml",
            "services:\n  db:\n    image: postgres\n    ports: ['5432:5432']\n    environment:\n      POSTGRES_PASSWORD: ${DB_PASSWORD:?set it}\n  testdb:\n    image: postgres\n    profiles: [test]\n",
        ),
        (".env.example", "AWS_BUCKET=\nAVATAR_URL=\n"),
    ]);
    assert_eq!(
        project.git_env_json(["init"])["services"],
        serde_json::json!(["client", "db", "web"])
    );
    project.try_git_env(["run", "--", "true"]).exits(1).stderr_has("DB_PASSWORD");
    project.git_env(["run", "--set", "DB_PASSWORD=x", "--", "true"]);
}
