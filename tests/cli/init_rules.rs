//! The `[vars]` rules that `init` writes, and `init --drop-guesses`.

use serde_json::{Value, json};

use crate::detection::with_files;
use crate::sandbox::{Sandbox, column};

const SETTINGS: &str = ".git-env.toml";
const APP: &str = r#"{"scripts": {"dev": "node s.js"}, "dependencies": {"@shop/auth": "*"}}"#;

/// Runs `init` twice, checks that the second run changes nothing, and returns the rules.
#[track_caller]
fn rules_of(project: &Sandbox) -> Value {
    project.git_env(["init", "--yes"]);
    let settings = project.read(SETTINGS);
    assert_eq!(project.git_env_json(["init", "--yes"])["steps"], json!([]));
    assert_eq!(project.git_env_json(["init", "--drop-guesses"])["dropped"], json!([]));
    assert_eq!(project.read(SETTINGS), settings);
    toml::from_str::<Value>(&settings).unwrap()["vars"].clone()
}

fn zod(fields: &str) -> String {
    format!(
        "import {{ z }} from 'zod'\nexport default z.object({{ {fields} }}).parse(process.env)\n"
    )
}

#[test]
fn reads_and_blanks_give_no_rule_and_no_key() {
    let template = "GITHUB_SECRET=\n";
    let project = with_files(&[
        ("requirements.txt", "psycopg\n"),
        (".env.example", template),
        ("app.py", "os.environ['DATABASE_HOST']\nos.environ['DATABASE_URL']\n"),
        ("login.ts", "use(process.env.GITHUB_SECRET!)\n"),
        ("build.rs", "env::var(\"TARGET\").unwrap();\n"),
        ("e2e/env.ts", &zod("E2E_USER: z.url()")),
    ]);
    assert_eq!(rules_of(&project), Value::Null);
    assert_eq!(project.read(".env"), template);
    project.git_env(["run", "--", "true"]);
}

#[test]
fn a_schema_gives_rules_that_refuse_only_what_the_app_refuses() {
    let schema = zod("DB: z.url(), NOTE: z.string(), NAME: z.string(), SALT: z.string().min(8), \
         LEVEL: z.enum(['low', 'high']).default('low'), LIMIT: z.coerce.number().default(1), \
         FROM_SCRIPT: z.url(), NODE_ENV: z.enum(['development'])");
    let project = with_files(&[
        ("package.json", r#"{"scripts": {"dev": "FROM_SCRIPT=a:b node s.js"}}"#),
        ("s.js", &schema),
        (
            ".env.example",
            "# [[DATA]]\nDB=file:./dev.db\n\n# Texts\nNAME=shop\nNOTE=\n# Mixed into hashes\nSALT=\n",
        ),
    ]);
    assert_eq!(
        rules_of(&project),
        json!({
            "DB": {"required": true},
            "LEVEL": {"enum": ["low", "high"]},
            "NAME": {"required": true},
            "SALT": {"required": true, "secret": true, "type": "string", "min": 8, "description": "Mixed into hashes"},
        })
    );
    project.try_git_env(["run", "true"]).exits(1).stderr_has("SALT").stderr_has("fix the errors");
    project.git_env(["set", "SALT=plum-tree-1", "--apply"]);
    project.git_env(["run", "true"]);
}

#[test]
fn a_library_schema_applies_to_the_apps_that_use_it() {
    let project = with_files(&[
        ("package.json", r#"{"workspaces": ["apps/*", "packages/*"]}"#),
        ("packages/auth/package.json", r#"{"name": "@shop/auth"}"#),
        ("packages/auth/env.ts", &zod("ISSUER: z.url(), MODE: z.enum(['a']).optional()")),
        ("packages/auth/.env.test", "ISSUER=a:b\n"),
        ("packages/idle/package.json", r#"{"name": "@shop/idle"}"#),
        ("packages/idle/env.ts", &zod("IDLE: z.url()")),
        ("apps/web/package.json", APP),
        ("apps/web/s.js", "import '@shop/auth/env'\napp.listen(4000)"),
        ("apps/docs/package.json", r#"{"scripts": {"dev": "node s.js"}}"#),
        ("apps/docs/s.js", &(zod("MODE: z.enum(['b']).optional()") + "app.listen(4001)")),
    ]);
    assert_eq!(rules_of(&project), json!({"ISSUER": {"required": true, "dirs": ["apps/web"]}}));
    project.at("apps/docs").git_env(["run", "true"]);
    project.at("apps/web").try_git_env(["run", "true"]).exits(1);
}

#[test]
fn nothing_is_required_if_the_app_may_get_it_elsewhere() {
    let python = |config: &str, template: &str| {
        let code = format!(
            "import pydantic_settings\nclass Settings(BaseSettings):\n    \
             model_config = SettingsConfigDict({config})\n    db: int\ns = Settings()\n"
        );
        let files = [
            ("requirements.txt", ""),
            ("main.py", "from config import s\n"),
            ("config.py", &code),
            (".env.example", template),
        ];
        rules_of(&with_files(&files))
    };
    assert_eq!(python("env_file='.env'", ""), json!({"DB": {"required": true}}));
    assert_eq!(python("env_file='../.env'", ""), Value::Null);
    assert_eq!(python("env_file=find_it()", ""), Value::Null);
    assert_eq!(python("", "db=1\n"), Value::Null);

    let t3 = "import { createEnv } from '@t3-oss/env-core'\n\
              createEnv({ server: { A: z.url() }, skipValidation: !!process.env.SKIP })";
    let rules_with = |file| rules_of(&with_files(&[("index.ts", t3), file]));
    let rules = json!({"A": {"required": true, "unless": "SKIP"}});
    assert_eq!(rules_with((".env.production", "A=a:b")), rules);
    assert_eq!(rules_with((".env.products", "A=a:b")), Value::Null);
    assert_eq!(rules_with((".env.example", "SKIP=1")), Value::Null);
    let manifest = r#"{"scripts": {"dev": "doppler run -- node index.ts"}}"#;
    assert_eq!(rules_with(("package.json", manifest)), Value::Null);
}

#[test]
fn a_schema_counts_only_if_the_app_loads_it_and_has_no_other_source() {
    let is_required = |entry: &str, other: (&str, &str)| {
        let project = with_files(&[
            ("package.json", r#"{"scripts": {"dev": "nodemon s.js"}}"#),
            ("s.js", entry),
            ("src/env.js", &zod("A: z.url()")),
            other,
        ]);
        let settings = &project.git_env_json(["init", "--dry-run"])["settings"];
        settings.as_str().unwrap().contains("A = { required")
    };
    let (import, nothing) = ("import './src/env.js'\n", ("README.md", ""));
    assert!(is_required("import {\n  b,\n} from './b'", ("b/index.ts", "import a from '@/env'")));
    assert!(is_required(import, ("nodemon.json", r#"{"env": {"B": "x"}}"#)));
    assert!(!is_required(import, ("nodemon.json", r#"{"env": {"A": "x"}}"#)));
    assert!(!is_required("", ("drizzle.config.js", import)));
    assert!(!is_required("import type { Env } from './src/env'", nothing));
    assert!(!is_required(&format!("{import}process.env.A ??= 'a:b'"), nothing));
    let loader = format!("{import}import d from 'dotenv'\nd.config({{ path: 'dev.env' }})");
    assert!(!is_required(&loader, ("dev.env", "A=a:b")));

    let python = "os.environ.setdefault('A', '1')\nclass S(BaseSettings):\n  a: int\n  b: int\nS()";
    assert_eq!(rules_of(&with_files(&[("main.py", python)])), json!({"B": {"required": true}}));
}

#[test]
fn what_turns_a_schema_off_turns_its_rules_off() {
    let t3 = "import { createEnv } from '@t3-oss/env-core'\n\
              createEnv({ server: { A: z.url(), B: z.url(), API_KEY: z.enum(['pear']).optional() },\n\
              skipValidation: !!process.env.SKIP || process.env.NODE_ENV === 'test' })";
    let project =
        with_files(&[("package.json", APP), ("s.js", &format!("{t3}\napp.listen(4000)"))]);
    let rule = json!({"required": true, "unless": ["NODE_ENV=test", "SKIP"]});
    assert_eq!(rules_of(&project), json!({"A": rule, "B": rule}));
    project.try_git_env(["run", "true"]).exits(1).stderr_has("(also B on line");
    for (setting, status) in [("SKIP=1", 0), ("SKIP=", 1), ("NODE_ENV=test", 0), ("NODE_ENV=a", 1)]
    {
        project.try_git_env(["run", "--set", setting, "--", "true"]).exits(status);
    }

    project.git_env(["contract", "export"]);
    let script = project.read("harness/scripts/start-server.sh");
    assert!(script.contains(r#"= test ] || [ -n "${SKIP-}" ] || warn_if_unset A B"#), "{script}");
    project.write(SETTINGS, "");
    assert_eq!(rules_of(&project), json!({"A": rule, "B": rule}));

    project.write(".env", "SKIP=1\n");
    project.git_env(["mv", "SKIP", "NO_CHECK", "--apply"]);
    assert!(project.read(SETTINGS).contains(r#"["NODE_ENV=test", "NO_CHECK"]"#));
    project.git_env(["run", "true"]);
}

#[test]
fn templates_are_found_under_their_other_names_and_beside_tracked_layers() {
    for name in [".example.env", "example.env", "env.example", "sample.env", ".env-example"] {
        let project = with_files(&[(name, "# Ours\nA=1\n"), (".env.development", "B=2\n")]);
        project.git(["add", "."]);
        project.git_env(["init", "--yes"]);
        assert_eq!(project.read(".env"), "# Ours\nA=1\n", "{name}");
        project.write(name, "A=1\nC=3\n");
        project.git_env(["template", "fill", "--apply"]);
        assert_eq!(project.read(".env"), "# Ours\nA=1\nC=3\n", "{name}");
    }
}

#[test]
fn the_env_files_that_a_container_needs_are_created_and_ignored() {
    let compose = "services:\n  web:\n    image: nginx\n    env_file:\n      \
                   [.env.dev, docker/php/env, {path: extra.env, required: false}]\n";
    let project = with_files(&[
        ("compose.yaml", compose),
        (".env.dev.example", "A=1\n"),
        ("docker/php/env.example", "# B=2\n"),
        ("extra.env.example", "C=3\n"),
    ]);
    rules_of(&project);
    assert_eq!([project.read(".env.dev"), project.read("docker/php/env")], ["A=1\n", "# B=2\n"]);
    let rules = project.read(".gitignore");
    assert!(rules.ends_with("\n.env.dev\n.env.*.local\n.env.local\n/docker/php/env\n"), "{rules}");
    project.git_env(["init", "--yes"]).stderr_has("nothing was changed");
    assert!(!project.has("extra.env") && !project.has("docker/php/.env"));
}

#[test]
fn a_schema_in_a_function_counts_once_the_app_calls_it() {
    let code = "import { cleanEnv, str } from 'envalid'\nexport const validateEnv = () => {\n  \
                cleanEnv(process.env, { A: str({ desc: 'The shop' }) })\n}\n";
    let project = with_files(&[("validate.ts", code)]);
    assert_eq!(rules_of(&project), Value::Null);
    project.write("server.ts", "import { validateEnv } from './validate'\nvalidateEnv();\n");
    assert_eq!(rules_of(&project), json!({"A": {"required": true, "description": "The shop"}}));
}

#[test]
fn compose_and_varlock_declare_variables() {
    let compose = "services:\n  db:\n    image: postgres\n    environment:\n      \
                   A: ${A:?}\n      B: ${B?}\n      C: ${C?}\n      D: ${D:-${E:?}}\n";
    let varlock = "# @defaultSensitive=true\n# ---\n# The shop's pin\n# @required @sensitive\n\
                   DOOR=\n# @required @public\nHOST=localhost\n";
    let project = with_files(&[
        ("compose.yaml", compose),
        (".env.example", "B=\n"),
        (".env.schema", varlock),
    ]);
    assert_eq!(
        rules_of(&project),
        json!({
            "A": {"required": true},
            "C": {"required": true},
            "DOOR": {"required": true, "secret": true, "description": "The shop's pin"},
        })
    );
}

/// Each line that starts with `-` is dropped, and each line that starts with `+` takes its place.
const EARLIER_SETTINGS: &str = r#"# Ours.

# From compose.yaml:3
[services.db]
start = "docker compose up -d --wait db"
stop = "docker compose stop db"
status = "true"
migrate = "npm run migrate"
-
-# From compose.yaml:3
-[services.db-2]
-start = "docker compose up -d --wait db"
-stop = "docker compose stop db"
-status = "true"

# From s.js:1
[services.web]
command = "true"
-depends_on = ["db", "db", "db-2"]
+depends_on = ["db"]

[services.web-2]
command = "true"
-depends_on = [ 'db-3' ]  # Ours.
+depends_on = [ "db" ]  # Ours.

# From jobs/compose.yaml:3
[services.db-4]
dir = "jobs"
start = "docker compose up -d --wait db"
stop = "docker compose stop db"
status = "true"

# From compose.yaml:3
[services.db-5]
start = "docker compose up -d --wait db"  # On purpose.
stop = "docker compose stop db"
status = "true"

# From compose.yaml:3
[services.db-6]
start = "docker compose up -d --wait db"
stop = "docker compose stop db"
status = "true"
  # On purpose.

# From s.js:1
[services.worker]
command = "true"

# From s.js:1
[services.worker-2]
command = "true"

[vars]
-BILLING = { required = true, description = "Ask Ann" }  # s.js:5
+BILLING = { description = "Ask Ann" }  # s.js:5
DB_ADDR = { required = true }  # localhost:5432
-GITHUB_SECRET = { required = true, secret = true, description = "[[AUTH]]" }  # .env.example:5
-PORT = { type = "port", required = true, dirs = ["."] }  # s.js:3
+PORT = { type = "port" }  # s.js:3
-DOOR = { required = true, secret = true }  # s.js:4
+DOOR = { secret = true }  # s.js:4
DECLARED = { required = true }  # env.js:2
MINE   = {required=true}
ALSO_MINE = { required = true }  # see s.js:9
-
-# From tests/compose.yaml:3
-[services.db-3]
-dir = "tests"
-start = "docker compose up -d --wait db"
-stop = "docker compose stop db"
-status = "true"
"#;

#[test]
fn earlier_guesses_are_dropped_and_every_other_byte_stays() {
    let version = |kept: char, left_out: char| -> String {
        let lines = EARLIER_SETTINGS.lines().filter(|line| !line.starts_with(left_out));
        lines.map(|line| format!("{}\r\n", line.trim_start_matches(kept))).collect()
    };
    let (old, new) = (version('-', '+'), version('+', '-'));
    let compose = "services:\n  db:\n    image: postgres\n";
    let project = with_files(&[
        (SETTINGS, &old),
        ("compose.yaml", compose),
        ("jobs/compose.yaml", compose),
        ("tests/compose.yaml", compose),
        ("s.js", ""),
        ("index.js", "import './env.js'\n"),
        ("env.js", &zod("DECLARED: z.url()")),
        (".env.example", "# [[AUTH]]\nGITHUB_SECRET=\n"),
        (".env", "DB_ADDR=a\nDECLARED=a:b\nMINE=1\nALSO_MINE=1\n"),
    ]);
    project.try_git_env(["run", "true"]).exits(1).stderr_has("`git env init --drop-guesses`");
    project
        .git_env(["init", "--dry-run"])
        .stderr_has("8 settings that an earlier init only guessed");

    let dropped = &project.git_env_json(["init", "--drop-guesses", "--dry-run"])["dropped"];
    assert_eq!(
        column(dropped, "name"),
        ["BILLING", "GITHUB_SECRET", "PORT", "DOOR", "db-2", "db-3", "web", "web-2"]
    );
    assert_eq!(project.read(SETTINGS), old);

    project.git_env(["init", "--drop-guesses"]).stdout_has("GITHUB_SECRET").stderr_has("dropped 8");
    assert_eq!(project.read(SETTINGS), new);
    project.git_env(["run", "true"]);
    project.git_env(["init", "--drop-guesses"]).stderr_has("nothing was changed");
    project.git_env(["backup", "list"]).stdout_has(SETTINGS);
}

#[test]
fn a_dropped_guess_does_not_return_from_the_contract() {
    let project =
        with_files(&[(SETTINGS, "[vars]\nA = { required = true }  # s.js:1\n"), ("s.js", "")]);
    project.git_env(["contract", "export"]);
    project.git_env(["init", "--drop-guesses"]);
    assert_eq!(rules_of(&project), json!({"A": {"required": false}}));
}

#[test]
fn a_schema_whose_lines_end_in_cr_is_read() {
    let project =
        with_files(&[(".env.schema", "# @defaultSensitive=false\r# ---\r\r# @required\rA=\r")]);
    assert_eq!(rules_of(&project), json!({"A": {"required": true}}));
}
