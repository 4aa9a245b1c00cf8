//! The files, hook and snapshot that `init` creates.

use serde_json::json;

use crate::detection::with_files;
use crate::sandbox::{Sandbox, column, files_under, github_token};

pub const COMPOSE: &str = "x-common: &common {restart: always}
services:
  db:
    <<: *common
    image: postgres:17
    ports: [\"127.0.0.1:${DB_PORT:-5433}:5432\"]
    environment:
      - POSTGRES_USER=shop
      - POSTGRES_PASSWORD=fig-tree-3
      - POSTGRES_DB
  queue:
    image: docker.io/library/rabbitmq:4
    env_file: queue.env
    ports: [\"5672:5672\"]
";

pub fn shop_project() -> Sandbox {
    with_files(&[
        (
            "package.json",
            r#"{"name": "shop", "scripts": {"dev": "node s.js", "migrate": "node m.js"}, "dependencies": {"express": "5", "ioredis": "5"}}"#,
        ),
        ("package-lock.json", "{}"),
        (
            "env.js",
            "import { z } from 'zod'\nz.object({ JWT_SECRET: z.string().min(1) }).parse(process.env)\n",
        ),
        (
            "s.js",
            "app.get('/health', ok)\nsign(process.env.JWT_SECRET, process.env.SALT || 'pear-tree-2')\napp.listen(process.env.PORT || 4000)\nrequire('./env')\n",
        ),
        (
            ".env.example",
            "# Signs the sessions\nJWT_SECRET=\n\nLEVEL=info # how much to log\nMAIL_KEY=<yours> # optional\n",
        ),
        ("compose.yaml", COMPOSE),
        ("queue.env", "RABBITMQ_DEFAULT_VHOST=shop\n"),
    ])
}

#[test]
fn a_fresh_clone_gets_settings_an_env_file_the_hook_and_a_snapshot() {
    let project = shop_project();
    insta::assert_snapshot!(project.transcript(&["git env init", "cat .git-env.toml .gitignore"]), @r#"
    $ git env init
    [stdout]
    Project
      language         javascript                     package.json
      package manager  npm                            package-lock.json
      kind             web-api                        package.json:1
      start            npm run dev                    package.json:1
      port             ${PORT:-4000}                  s.js:3
      health           /health                        s.js:1
      migrate          npm run migrate                package.json:1
      dependency       Redis                          package.json:1
      dependency       PostgreSQL, as db in Compose   compose.yaml:5
      dependency       RabbitMQ, as queue in Compose  compose.yaml:12
    Variables
      JWT_SECRET  required, secret                          .env.example:2
      LEVEL       optional                                  .env.example:4
      MAIL_KEY    optional, secret                          .env.example:5
      PORT        optional, default 4000                    s.js:3
      SALT        optional, secret, default ***redacted***  s.js:2
    Empty or a placeholder (set a value with `git env set KEY`)
      JWT_SECRET in .env
      1 optional variable in .env
    [stderr]
    wrote .git-env.toml, with 3 services and 3 rules
    wrote .env, .env.*.local, .env.local into .gitignore
    created .env from .env.example
    installed the hooks that keep secrets out of commits
    took a first snapshot, named init
    hint: `git env service start` starts db, queue, web
    [exit 0]

    $ cat .git-env.toml .gitignore
    [stdout]
    # Settings for git env. Commit this file: it holds no secrets.

    # From compose.yaml:5
    [services.db]
    start = "docker compose up -d --wait db"
    stop = "docker compose stop db"
    status = "docker compose ps -q --status running db | grep -q ."
    migrate = "npm run migrate"

    # From compose.yaml:12
    [services.queue]
    start = "docker compose up -d --wait queue"
    stop = "docker compose stop queue"
    status = "docker compose ps -q --status running queue | grep -q ."
    files = ["queue.env"]

    # From package.json:1
    [services.web]
    command = "npm run dev"
    before_start = "test -d node_modules || npm install"
    depends_on = ["db", "queue"]
    ready = { type = "http", url = "http://localhost:${PORT:-4000}/health" }

    # `git env check` checks the values against these rules.
    [vars]
    DB_PORT = { local = true }  # compose.yaml:5
    JWT_SECRET = { required = true, secret = true, description = "Signs the sessions" }  # env.js:2
    PORT = { type = "port", local = true }  # s.js:3
    # Config that is not for sharing
    .env
    .env.*.local
    .env.local
    [exit 0]
    "#);
    assert_eq!((project.read(".env"), project.mode(".env")), (project.read(".env.example"), 0o600));
    assert_eq!(project.git_env_json(["snapshot", "list"])["snapshots"][0]["name"], "init");
    project.write("leak.js", format!("const t = '{}'", github_token("init")));
    project.git(["add", "leak.js"]);
    project.try_git_with_identity(["commit", "-m", "leak"]).exits(1).stderr_has("leak.js:1");
}

#[test]
fn a_dry_run_writes_nothing() {
    let project = shop_project();
    let files = || {
        files_under(&project.home)
            .into_iter()
            .map(|path| (path.metadata().unwrap().modified().unwrap(), path))
            .collect::<Vec<_>>()
    };
    let before = files();
    project
        .git_env(["init", "--dry-run"])
        .stdout_has("[services.web]")
        .stderr_has("would create .env from .env.example");
    project
        .git_env(["contract", "export", "--dry-run"])
        .stderr_has("would write harness/scripts/start-server.sh");
    assert_eq!(files(), before);
}

#[test]
fn a_second_run_keeps_what_the_user_wrote() {
    let project = shop_project();
    let own = "# mine\r\n[vars]\r\nPORT = { min = 2000 }  # also mine\r\n\r\n[services.site]\r\ncommand = \"node s.js --mine\"";
    project.write(".git-env.toml", own);
    project.write(".env", "JWT_SECRET=plum-tree-1\n");
    project.git_env(["init"]);
    let settings = project.read(".git-env.toml");
    let mut lines = settings.split("\r\n");
    assert!(own.split("\r\n").all(|line| lines.any(|kept| kept == line)), "{settings}");
    assert_eq!(
        column(&project.git_env_json(["service", "list"])["services"], "name"),
        ["db", "queue", "site"]
    );
    assert!(settings.contains("JWT_SECRET = { required = true"));

    assert_eq!(project.git_env_json(["init"])["steps"], json!([]));
    assert_eq!(
        [project.read(".git-env.toml"), project.read(".env")],
        [&settings, "JWT_SECRET=plum-tree-1\n"]
    );
}

#[test]
fn an_undetected_setting_becomes_a_todo_instead_of_a_guess() {
    let project = with_files(&[
        ("requirements.txt", "tornado\n"),
        (".env", &format!("TOKEN={}\n", github_token("e"))),
        ("api/go.mod", "module a\n"),
        ("api/Procfile", &format!("web: ./a --token {}\n", github_token("p"))),
    ]);
    project.commit_all();
    let report = project.git_env_json(["init", "--yes"]);
    assert_eq!(report["services"], json!([]));
    let todos = report["todos"].to_string();
    let settings = project.read(".git-env.toml");
    for words in [
        "no start command was found",
        "holds a secret; declare it",
        "move each value to .env.local",
    ] {
        assert!(todos.contains(words), "{todos}");
    }
    assert!(
        settings.contains("# TODO: no start command")
            && !(settings + &report.to_string()).contains("ghp_")
    );
}

#[test]
fn a_file_name_cannot_inject_a_setting() {
    let name = "a\n[services.evil]\ncommand = 'x'\n#$(touch pwned).js";
    let project = with_files(&[(name, "server.listen(4000); use(process.env.A)")]);
    assert_eq!(project.git_env_json(["init"])["services"], json!(["web"]));
    project.try_git_env(["service", "start"]);
    assert!(!project.has("pwned"));
}
