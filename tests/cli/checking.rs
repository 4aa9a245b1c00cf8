//! `check`, and the changes that it stops.

use crate::sandbox::{Sandbox, problems};

fn project(env: &str, rules: &str) -> Sandbox {
    let project = Sandbox::new(env);
    project.write(".git-env.toml", format!("[vars]\n{rules}"));
    project.ok("chmod 600 .env");
    project
}

#[test]
fn every_broken_rule_is_reported_at_once_and_no_value_is() {
    let project = project(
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
    insta::assert_snapshot!(project.transcript(&["git env check"]), @r#"
    $ git env check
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
    11 errors and 0 warnings in development (.env)
    hint: Where it listens; set it with `git env set HOST`
    [exit 1]
    "#);
}

#[test]
fn values_that_keep_the_rules_pass() {
    let project = project(
        "PORT=8080\nRATE=0.5\nDEBUG=Off\nDB=sqlite:///x.db\nLEVEL=2\nSPARE=\n",
        "PORT = { type = \"port\", min = 1000 }\nRATE = { type = \"number\", max = 1 }\nDEBUG = { type = \"bool\" }\nDB = { type = \"url\" }\n\
         LEVEL = { enum = [1, 2] }\nSPARE = { type = \"url\" }\nFROM_CI = { required = true }\n",
    );
    project.ok("FROM_CI=1 git env check --strict").says("no problems");
}

#[test]
fn a_rule_that_makes_no_sense_is_an_error_with_its_line() {
    for (rule, cause) in [
        ("{ type = \"nubmer\" }", "did you mean number?"),
        ("{ min = 2, max = 1 }", "min is greater than max"),
        ("{ pattern = \"(\" }", "invalid pattern"),
        ("{ min = \"1\" }", "expected a number"),
        ("{ requird = true }", "did you mean required?"),
    ] {
        project("", &format!("A = {rule}"))
            .sh("git env check")
            .exits(2)
            .says(".git-env.toml:2: ")
            .says(cause);
    }
}

#[test]
fn each_kind_of_warning_is_given_and_counts_only_when_strict() {
    let project = Sandbox::new(
        "DATABSE_URL=x\nA=1\nA=2\nEXTRA=${NOWHERE}\nCUT=a#b\nNEXT_PUBLIC_API_SECRET=plum-tree-1\nVITE_PUBLISHABLE_KEY=pk1\nSHOWN=1\nstray words\n",
    );
    project.write(".env.example", "DATABASE_URL=\nA=\nLACKING=\nCUT=\nNEXT_PUBLIC_API_SECRET=\nVITE_PUBLISHABLE_KEY=\n# SHOWN=1\n");
    project.write(".env.production", "TOKEN=pear-tree-2\n");
    project.commit_all();
    project.write(".env.staging", "B=1\n");
    project.ok("chmod 644 .env; chmod 600 .env.staging");
    assert_eq!(
        problems(&project, ""),
        [
            "warning .env:null null permissions",
            "warning .env:1 DATABSE_URL typo",
            "warning .env:3 A duplicate",
            "warning .env:4 EXTRA not_in_template",
            "warning .env:4 EXTRA undefined",
            "warning .env:5 CUT loaders",
            "warning .env:6 NEXT_PUBLIC_API_SECRET public_secret",
            "warning .env:9 null loaders",
            "warning .env.example:3 LACKING not_set",
            "warning .env.production:1 TOKEN tracked",
            "warning .env.staging:null null not_ignored",
        ]
    );
    assert!(!project.ok("git env check").all().contains("-tree-"));
    project.sh("git env check --strict").exits(1);
}

#[test]
fn a_file_that_does_not_parse_is_an_error_beside_the_others() {
    let project = project("PORT=x\n", "PORT = { type = \"port\" }\nB = { required = true }\n");
    project.ok("umask 077; echo \"A=1\nB='open\" > .env.local");
    assert_eq!(
        problems(&project, ""),
        ["error .env:1 PORT type", "error .env.local:2 null syntax"]
    );
}

#[test]
fn code_adds_the_keys_that_are_unset_or_unused() {
    let project = project("USED=1\nIDLE=1\nIN_SCRIPT=1\nPART=1\nWHOLE=${PART}\n", "");
    project.write("app.js", "use(process.env.USED, process.env.WHOLE)\nuse(process.env.WANTED)\nuse(process.env.SPARE || 1)\n// IDLE\n");
    project.write("Makefile", "all:\n\techo $(IN_SCRIPT)\n");
    project.write("node_modules/x/index.js", "process.env.THEIRS; process.env.IDLE");
    assert_eq!(problems(&project, ""), [""; 0]);
    assert_eq!(
        problems(&project, "--code"),
        ["warning .env:2 IDLE unused", "warning app.js:2 WANTED used_but_unset"]
    );
}

#[test]
fn a_new_error_is_refused_and_an_old_one_blocks_nothing() {
    let project = project(
        "PORT=80\nMODE=odd\nA=1\n",
        "PORT = { type = \"port\", required = true }\nMODE = { enum = [\"on\"] }\n",
    );
    project.ok("git env set PORT=x").says("`git env apply` will refuse this");
    project
        .sh("git env apply")
        .exits(1)
        .says(".env:1: PORT must be a port")
        .says("--allow invalid");
    for refused in
        ["unset PORT", "set MODE=odder", "set -f .env.production PORT=0", "set PORT=x --temporary"]
    {
        project.sh(&format!("git env {refused} --apply")).exits(1).says("nothing was changed");
    }
    project.ok("git env set A=2 --apply");
    assert_eq!(project.read(".env"), "PORT=80\nMODE=odd\nA=2\n");
    project.ok(
        "git env set PORT=x --apply --allow invalid && git env set PORT=81 --apply && git env undo",
    );
    assert_eq!(project.get("PORT"), "x");
}

#[test]
fn a_monorepo_requires_a_key_where_it_is_needed() {
    let project =
        project("", "DB = { required = true, dirs = [\"api\"] }\nANY = { required = true }\n");
    project.ok("umask 077; mkdir api web; echo ANY=1 > web/.env");
    assert_eq!(problems(&project, ""), ["error .git-env.toml:2 DB required"]);
    project.ok("git env run true");
    project.at("web").ok("git env check && git env run true");
    project.at("api").sh("git env run true").exits(1).says("DB is required in api");
}

#[test]
fn a_word_for_something_public_does_not_excuse_a_secret_under_a_browser_prefix() {
    let project = Sandbox::new(
        "VITE_SITE_KEY=plum-tree-1\nVITE_SITE_SECRET=plum-tree-2\nVITE_SENTRY_AUTH_TOKEN=plum-tree-3\n",
    );
    project.ok("chmod 600 .env");
    assert_eq!(
        problems(&project, ""),
        [
            "warning .env:2 VITE_SITE_SECRET public_secret",
            "warning .env:3 VITE_SENTRY_AUTH_TOKEN public_secret"
        ]
    );
}
