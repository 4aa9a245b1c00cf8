//! `git env check`, and the changes that are refused because they break a rule.

use crate::sandbox::Sandbox;

fn project_with_rules(env: &str, rules: &str) -> Sandbox {
    let project = Sandbox::new(env);
    project.write(".git-env.toml", format!("[vars]\n{rules}"));
    project.run("chmod", ["600", ".env"]);
    project
}

#[test]
fn all_violations_are_reported_together_without_their_values() {
    let project = project_with_rules(
        "PORT=70000\nWORKERS=0\nDEBUG=maybe\nAPI_URL=localhost:80\nMODE=prod\nTOKEN=plum-tree-1\nEMPTY=\nSIZE=NaN\n",
        r#"PORT = { type = "port" }
WORKERS = { min = 1, max = 8 }
DEBUG = { type = "bool" }
API_URL = { type = "url", pattern = "^https" }
MODE = { enum = ["development", "production"] }
TOKEN = { type = "string", max = 5, pattern = "^sk_" }
EMPTY = { required = true }
SIZE = { type = "number" }
HOST = { required = true, description = "Where it listens" }
"#,
    );
    insta::assert_snapshot!(project.transcript(&["git env check"]), @"
    $ git env check
    [stdout]
    .env:1: error: PORT must be a port, from 1 to 65535
    .env:2: error: WORKERS must be at least 1
    .env:3: error: DEBUG must be true or false (or 1, 0, yes, no, on, off)
    .env:4: error: API_URL must match the pattern ^https
    .env:4: error: API_URL must be a URL, such as https://host/path
    .env:5: error: MODE must be one of development, production
    .env:6: error: TOKEN must be at most 5 characters long
    .env:6: error: TOKEN must match the pattern ^sk_
    .env:7: error: EMPTY is required, and is empty
    .env:8: error: SIZE must be a number
    .git-env.toml:10: error: HOST is required, and is not set
    [stderr]
    11 errors and 0 warnings in development (.env)
    hint: Where it listens; set it with `git env set HOST`
    [exit 1]
    ");
}

#[test]
fn valid_values_pass() {
    let project = project_with_rules(
        "PORT=8080\nRATE=0.5\nDEBUG=Off\nDB=sqlite:///x.db\nLEVEL=2\nSPARE=\n",
        "PORT = { type = \"port\", min = 1000 }\nRATE = { type = \"number\", max = 1 }\nDEBUG = { type = \"bool\" }\nDB = { type = \"url\" }\n\
         LEVEL = { enum = [1, 2] }\nSPARE = { type = \"url\" }\nFROM_CI = { required = true }\n",
    );
    project.sh("FROM_CI=1 git env check --strict").stderr_has("no problems");
}

#[test]
fn an_invalid_rule_is_an_error_with_its_line() {
    for (rule, cause) in [
        ("{ type = \"nubmer\" }", "did you mean number?"),
        ("{ min = 2, max = 1 }", "min is greater than max"),
        ("{ pattern = \"(\" }", "invalid pattern"),
        ("{ min = \"1\" }", "expected a number"),
        ("{ requird = true }", "did you mean required?"),
    ] {
        project_with_rules("", &format!("A = {rule}"))
            .try_git_env(["check"])
            .exits(2)
            .stderr_has(".git-env.toml:2: ")
            .stderr_has(cause);
    }
}

#[test]
fn each_kind_of_warning_is_reported_and_fails_only_with_strict() {
    let project = Sandbox::new(
        "DATABSE_URL=x\nA=1\nA=2\nEXTRA=${NOWHERE}\nCUT=a#b\nNEXT_PUBLIC_API_SECRET=plum-tree-1\nVITE_PUBLISHABLE_KEY=pk1\nSHOWN=1\nstray words\n",
    );
    project.write(".env.example", "DATABASE_URL=\nA=\nLACKING=\nCUT=\nNEXT_PUBLIC_API_SECRET=\nVITE_PUBLISHABLE_KEY=\n# SHOWN=1\n");
    project.write(".env.production", "TOKEN=pear-tree-2\n");
    project.commit_all();
    project.write(".env.staging", "B=1\n");
    project.run("chmod", ["600", ".env"]);
    project.run("chmod", ["600", ".env.staging"]);
    assert_eq!(
        project.check_problems(&[]),
        [
            "warning .env:1 DATABSE_URL typo",
            "warning .env:3 A duplicate",
            "warning .env:4 EXTRA not_in_template",
            "warning .env:4 EXTRA undefined",
            "warning .env:5 CUT loaders",
            "warning .env:6 NEXT_PUBLIC_API_SECRET public_secret",
            "warning .env:9 null loaders",
            "warning .env.production:1 TOKEN tracked",
            "warning .env.staging:null null not_ignored",
        ]
    );
    assert!(!project.git_env(["check"]).both_streams().contains("-tree-"));
    project.try_git_env(["check", "--strict"]).exits(1);
}

#[test]
fn a_syntax_error_is_reported_together_with_the_other_problems() {
    let project =
        project_with_rules("PORT=x\n", "PORT = { type = \"port\" }\nB = { required = true }\n");
    project.sh("umask 077; echo \"A=1\nB='open\" > .env.local");
    assert_eq!(
        project.check_problems(&[]),
        ["error .env:1 PORT type", "error .env.local:2 null syntax"]
    );
}

#[test]
fn the_code_flag_reports_unset_and_unused_keys() {
    let project = project_with_rules("USED=1\nIDLE=1\nIN_SCRIPT=1\nPART=1\nWHOLE=${PART}\n", "");
    project.write("app.js", "use(process.env.USED, process.env.WHOLE)\nuse(process.env.GITHUB_ID!)\nuse(process.env.SPARE || 1)\n// IDLE\n");
    project.write("app.py", "import os\nos.environ['WANTED']\nos.getenv('NOTIFY_SOCKET')\n");
    project.write("mail.py", "if os.getenv('MAIL'):\n    send(os.environ['MAIL'])\n");
    project.write("tests/a.py", "os.environ['IN_TEST']\n");
    project.write("build.rs", "env::var(\"TARGET\").unwrap();\n");
    project.write("Makefile", "all:\n\techo $(IN_SCRIPT)\n");
    project.write("node_modules/x/index.js", "process.env.THEIRS; process.env.IDLE");
    assert_eq!(project.check_problems(&[]), [""; 0]);
    assert_eq!(
        project.check_problems(&["--code"]),
        ["warning .env:2 IDLE unused", "warning app.py:2 WANTED used_but_unset"]
    );
}

#[test]
fn a_new_error_is_refused_and_an_old_one_blocks_nothing() {
    let project = project_with_rules(
        "PORT=80\nMODE=odd\nA=1\n",
        "PORT = { type = \"port\", required = true }\nMODE = { enum = [\"on\"] }\n",
    );
    project.git_env(["set", "PORT=x"]).stderr_has("`git env apply` will refuse this");
    project
        .try_git_env(["apply"])
        .exits(1)
        .stderr_has(".env:1: PORT must be a port")
        .stderr_has("--allow invalid");
    for refused in [
        &["unset", "PORT"][..],
        &["set", "MODE=odder"],
        &["set", "-f", ".env.production", "PORT=0"],
        &["set", "PORT=x", "--temporary"],
    ] {
        project
            .try_git_env([refused, &["--apply"]].concat())
            .exits(1)
            .stderr_has("nothing was changed");
    }
    project.git_env(["set", "A=2", "--apply"]);
    assert_eq!(project.read(".env"), "PORT=80\nMODE=odd\nA=2\n");
    project.git_env(["set", "PORT=x", "--apply", "--allow", "invalid"]);
    project.git_env(["set", "PORT=81", "--apply"]);
    project.git_env(["undo"]);
    assert_eq!(project.get("PORT"), "x");
}

#[test]
fn a_monorepo_requires_a_key_where_it_is_needed() {
    let project = project_with_rules(
        "",
        "DB = { required = true, dirs = [\"api\"] }\nANY = { required = true }\n",
    );
    project.sh("umask 077; mkdir api web; echo ANY=1 > web/.env");
    assert_eq!(project.check_problems(&[]), ["error .git-env.toml:2 DB required"]);
    project.git_env(["run", "true"]);
    project.at("web").git_env(["check"]);
    project.at("web").git_env(["run", "true"]);
    project.at("api").try_git_env(["run", "true"]).exits(1).stderr_has("DB is required in api");
}

#[test]
fn a_secret_with_a_browser_prefix_is_reported_even_if_its_name_sounds_public() {
    let project = Sandbox::new(
        "VITE_SITE_KEY=plum-tree-1\nVITE_SITE_SECRET=plum-tree-2\nVITE_SENTRY_AUTH_TOKEN=plum-tree-3\n",
    );
    project.run("chmod", ["600", ".env"]);
    assert_eq!(
        project.check_problems(&[]),
        [
            "warning .env:2 VITE_SITE_SECRET public_secret",
            "warning .env:3 VITE_SENTRY_AUTH_TOKEN public_secret"
        ]
    );
}
