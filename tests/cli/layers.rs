//! Layers, environments and temporary overrides.

use serde_json::json;

use crate::sandbox::{Sandbox, column};

fn monorepo() -> Sandbox {
    let project = Sandbox::new("PORT=1\nURL=http://localhost:${PORT}\nNAME=shop\n");
    project.write(".env.staging", "PORT=2\nNAME=stage\n");
    project.write(".env.local", "PORT=3\n");
    project.write(".env.example", "FROM_TEMPLATE=1\n");
    project.write("apps/api/.env", "PORT=4\n");
    project.write("apps/api/src/main.py", "");
    project
}

#[test]
fn files_in_a_directory_override_the_files_in_the_root() {
    insta::assert_snapshot!(monorepo().transcript(&[
        "git env list",
        "git env list -f .env port",
        "cd apps/api/src && git env list -e staging",
        "cd apps/api && PORT=0 git env explain PORT -e staging",
        "git env explain URL",
    ]), @"
    $ git env list
    [stdout]
    .env        NAME=shop
    .env.local  PORT=3
    .env        URL=http://localhost:3

    apps/api:
      apps/api/.env  PORT=4
    [exit 0]

    $ git env list -f .env port
    [stdout]
    .env  PORT=1
    [exit 0]

    $ cd apps/api/src && git env list -e staging
    [stdout]
    .env.staging   NAME=stage
    apps/api/.env  PORT=4
    .env           URL=http://localhost:4
    [exit 0]

    $ cd apps/api && PORT=0 git env explain PORT -e staging
    [stdout]
    PORT=4
      from apps/api/.env:1, in environment staging
      overrides .env.local:1: PORT=3
      overrides .env.staging:1: PORT=2
      overrides .env:1: PORT=1
      overrides inherited: PORT=0
    [exit 0]

    $ git env explain URL
    [stdout]
    URL=http://localhost:3
      from .env:2, in environment development
      built from PORT
    [exit 0]
    ");
}

#[test]
fn set_writes_to_the_file_that_defines_the_key() {
    let project = monorepo();
    let file = |directory: &str, arguments: &str| {
        project.at(directory).sh(&format!("git env --json set --dry-run {arguments}")).json()["changes"][0]["file"].clone()
    };
    assert_eq!(file(".", "NAME=x"), ".env");
    assert_eq!(file(".", "PORT=9"), ".env.local");
    assert_eq!(file(".", "NEW=x"), ".env.local");
    assert_eq!(file(".", "URL=x -e staging"), ".env.staging");
    assert_eq!(file(".", "URL=x -e production"), ".env.production");
    assert_eq!(file(".", "URL=x -e local"), ".env.local");
    assert_eq!(file("apps/api/src", "NEW=x"), "apps/api/.env");
    assert_eq!(file("apps/api/src", "NAME=x"), ".env");
    assert_eq!(file("apps/api/src", "NAME=x -f ../.env"), "apps/api/.env");
    project
        .git_env(["set", "PORT=9", "-e", "staging"])
        .stderr_has(".env.local overrides PORT in .env.staging");
    project.git_env(["unset", "PORT"]).stderr_has("PORT is still set by .env");
}

#[test]
fn use_switches_the_environment_and_can_be_undone() {
    let project = monorepo();
    insta::assert_snapshot!(project.transcript(&["git env use staging", "git env use stagign -n"]), @"
    $ git env use staging
    [stdout]
      changed  .env.staging  NAME  shop -> stage
    [stderr]
    note: a higher layer overrides these variables of the environment `staging`: PORT (.env.local)
    switched to staging
    hint: revert the change with `git env undo`
    [exit 0]

    $ git env use stagign -n
    [stderr]
    error: there is no environment named `stagign` (available: development, staging); nothing was changed
    hint: did you mean staging?
    [exit 1]
    ");
    assert_eq!(project.get("NAME"), "stage");
    assert_eq!(project.sh("GIT_ENV=other git env get NAME").stdout, "shop\n");
    assert_eq!(project.sh("GIT_ENV=other git env get NAME -e staging").stdout, "stage\n");
    project.git_env(["undo"]);
    assert_eq!(project.get("NAME"), "shop");
    project.write(".git-env.toml", "environment = \"staging\"\n");
    assert_eq!(project.get("NAME"), "stage");
    project.git_env(["use", "development"]);
    assert_eq!(project.get("NAME"), "shop");
}

#[test]
fn a_temporary_override_touches_no_file() {
    let project = monorepo();
    project.git_env(["set", "PORT=7", "EXTRA=1", "--temporary"]);
    project.git_env(["unset", "NAME", "--temporary"]);
    assert_eq!(project.get("URL"), "http://localhost:7");
    assert_eq!(project.git_env_json(["get", "PORT"])["source"], "temporary");
    project.try_git_env(["get", "NAME"]).exits(1);
    assert_eq!(project.read(".env.local"), "PORT=3\n");
    project.git_env(["unset", "EXTRA", "--temporary"]);
    project.git_env(["reset", "--temporary", "NAME"]);
    assert_eq!(column(&project.git_env_json(["status"])["temporary"], "variable"), ["PORT"]);
    project.git_env(["reset", "--temporary"]);
    assert_eq!(project.get("PORT"), "3");
}

#[test]
fn the_layers_setting_replaces_the_usual_files() {
    let project = monorepo();
    project.write(".git-env.toml", "layers = [\"config/base.env\", \"config/{env}.env\"]\n");
    project.write("config/base.env", "A=base\nB=base\n");
    project.write("config/development.env", "B=dev\n");
    assert_eq!(column(&project.git_env_json(["list"])["variables"], "value"), ["base", "dev"]);
    assert_eq!(
        project.git_env_json(["set", "C=1", "-e", "test", "--apply"])["changes"][0]["file"],
        "config/test.env"
    );
}

#[test]
fn a_value_built_from_a_secret_is_masked_too() {
    let project = Sandbox::new(
        "TOKEN=abc\nHEADER=x-${TOKEN}\nCOPY=${HEADER}\nLICENCE=trial\nSORT_KEY=name\n",
    );
    project.write(
        ".git-env.toml",
        "[vars]\nLICENCE = { secret = true }\nSORT_KEY = { secret = false }\n",
    );
    let variables = &project.git_env_json(["list"])["variables"];
    assert_eq!(column(variables, "is_secret"), [true, true, true, false, true]);
    assert_eq!(
        variables[0],
        json!({
            "name": "COPY", "value": "x-***redacted***", "source": ".env", "line": 3, "is_secret": true,
        })
    );
    project
        .try_git_env(["set", "--temporary", "--template", "BARE=x/${TOKEN}"])
        .exits(1)
        .stderr_has("cannot be redacted");
    let withheld = project.try_git_env(["get", "COPY"]).exits(1).stderr_has("--reveal");
    assert_eq!((withheld.stdout.as_str(), project.get("COPY").as_str()), ("", "x-abc"));
}

#[test]
fn circular_and_exponential_references_terminate() {
    let project = Sandbox::new("A=1\nB=${A}\n");
    project.write(".env.local", "A=${B}x\n");
    assert_eq!(project.get("A"), "1x");
    let doubling: String = (1..40).map(|n| format!("V{n}=${{V{0}}}${{V{0}}}\n", n - 1)).collect();
    project.write(".env.local", format!("V0=ha ha \n{doubling}"));
    project
        .try_git_env(["get", "A"])
        .exits(2)
        .stderr_has("references expand past the limit of 32 MB");
}

#[test]
fn a_directory_or_pipe_named_env_is_skipped() {
    for (make, note) in [("mkdir .env", "and is skipped"), ("mkfifo .env", "was not read")] {
        let project = Sandbox::new("");
        project.write(".env.local", "A=1\n");
        project.sh(&format!("rm .env && {make} && git env set A=2 --apply")).stderr_has(note);
        project
            .try_git_env(["set", "-f", ".env", "A=3", "--apply"])
            .exits(1)
            .stderr_has("not a file");
    }
}

#[test]
fn a_service_that_overrides_a_key_in_its_own_file_is_mentioned() {
    let project = monorepo();
    project.write(".git-env.toml", "[services.api]\ndir = \"apps/api\"\ncommand = \"true\"\n");
    project.git_env(["set", "PORT=9"]).stderr_has("api takes PORT from apps/api/.env");
    project
        .git_env(["set", "NAME=x", "-s", "api"])
        .stderr_has(".env is in a parent directory, so other services may read it");
    assert_eq!(project.git_env(["get", "PORT", "-s", "api"]).stdout, "4\n");
}

#[test]
fn the_default_of_a_secret_is_a_secret() {
    let project = Sandbox::new("LOGIN=me/${DB_PASSWORD:-abc}\n");
    assert_eq!(project.git_env_json(["list"])["variables"][0]["value"], "me/***redacted***");
}
