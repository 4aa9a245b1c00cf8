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
fn a_folder_sees_its_own_files_above_the_roots() {
    insta::assert_snapshot!(monorepo().transcript(&[
        "git env list",
        "git env list -f .env port",
        "cd apps/api/src && git env list -e staging",
        "cd apps/api && PORT=0 git env explain PORT -e staging",
        "git env explain URL",
    ]), @"
    $ git env list
    .env        NAME=shop
    .env.local  PORT=3
    .env        URL=http://localhost:3
    $ git env list -f .env port
    .env  PORT=1
    $ cd apps/api/src && git env list -e staging
    .env.staging   NAME=stage
    apps/api/.env  PORT=4
    .env           URL=http://localhost:4
    $ cd apps/api && PORT=0 git env explain PORT -e staging
    PORT=4
      from apps/api/.env:1, in environment staging
      hides .env.local:1: PORT=3
      hides .env.staging:1: PORT=2
      hides .env:1: PORT=1
      hides inherited: PORT=0
    $ git env explain URL
    URL=http://localhost:3
      from .env:2, in environment development
      built from PORT
    ");
}

#[test]
fn a_key_goes_to_the_file_that_supplies_it() {
    let project = monorepo();
    let file = |folder: &str, arguments: &str| {
        project.at(folder).json(&format!("set --dry-run {arguments}"))["changes"][0]["file"].clone()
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
    project.ok("git env set PORT=9 -e staging").says(".env.local hides PORT in .env.staging");
    project.ok("git env unset PORT").says("PORT is still set by .env");
}

#[test]
fn use_switches_the_environment_and_can_be_undone() {
    let project = monorepo();
    insta::assert_snapshot!(project.transcript(&["git env use staging", "git env use stagign -n"]), @"
    $ git env use staging
    note: a higher layer hides staging's value of PORT (.env.local)
      changed  .env.staging  NAME  shop -> stage
    switched to staging
    hint: take it back with `git env undo`
    $ git env use stagign -n
    error: there is no environment stagign (available: development, staging); nothing was changed
    hint: did you mean staging?
    [exit 1]
    ");
    assert_eq!(project.get("NAME"), "stage");
    assert_eq!(project.ok("GIT_ENV=other git env get NAME").stdout, "shop\n");
    assert_eq!(project.ok("GIT_ENV=other git env get NAME -e staging").stdout, "stage\n");
    project.ok("git env undo");
    assert_eq!(project.get("NAME"), "shop");
    project.write(".git-env.toml", "environment = \"staging\"\n");
    assert_eq!(project.get("NAME"), "stage");
    project.ok("git env use development");
    assert_eq!(project.get("NAME"), "shop");
}

#[test]
fn a_temporary_override_touches_no_file() {
    let project = monorepo();
    project.ok("git env set PORT=7 EXTRA=1 --temporary && git env unset NAME --temporary");
    assert_eq!(project.get("URL"), "http://localhost:7");
    assert_eq!(project.json("get PORT")["source"], "temporary");
    project.sh("git env get NAME").exits(1);
    assert_eq!(project.read(".env.local"), "PORT=3\n");
    project.ok("git env unset EXTRA --temporary && git env reset --temporary NAME");
    assert_eq!(column(&project.json("status")["temporary"], "variable"), ["PORT"]);
    project.ok("git env reset --temporary");
    assert_eq!(project.get("PORT"), "3");
}

#[test]
fn the_layers_setting_replaces_the_usual_files() {
    let project = monorepo();
    project.write(".git-env.toml", "layers = [\"config/base.env\", \"config/{env}.env\"]\n");
    project.write("config/base.env", "A=base\nB=base\n");
    project.write("config/development.env", "B=dev\n");
    assert_eq!(column(&project.json("list")["variables"], "value"), ["base", "dev"]);
    assert_eq!(project.json("set C=1 -e test --apply")["changes"][0]["file"], "config/test.env");
}

#[test]
fn a_value_built_from_a_secret_is_withheld_too() {
    let project = Sandbox::new(
        "TOKEN=abc\nHEADER=x-${TOKEN}\nCOPY=${HEADER}\nLICENCE=trial\nSORT_KEY=name\n",
    );
    project.write(
        ".git-env.toml",
        "[vars]\nLICENCE = { secret = true }\nSORT_KEY = { secret = false }\n",
    );
    let variables = &project.json("list")["variables"];
    assert_eq!(column(variables, "is_secret"), [true, true, true, false, true]);
    assert_eq!(
        variables[0],
        json!({
            "name": "COPY", "value": "x-***redacted***", "source": ".env", "line": 3, "is_secret": true,
        })
    );
    project
        .sh("git env set --temporary --template 'BARE=x/${TOKEN}'")
        .exits(1)
        .says("could not be masked");
    let withheld = project.sh("git env get COPY").exits(1).says("--reveal");
    assert_eq!((withheld.stdout.as_str(), project.get("COPY").as_str()), ("", "x-abc"));
}

#[test]
fn references_that_go_round_or_blow_up_end() {
    let project = Sandbox::new("A=1\nB=${A}\n");
    project.write(".env.local", "A=${B}x\n");
    assert_eq!(project.get("A"), "1x");
    let doubling: String = (1..40).map(|n| format!("V{n}=${{V{0}}}${{V{0}}}\n", n - 1)).collect();
    project.write(".env.local", format!("V0=ha ha \n{doubling}"));
    project.sh("git env get A").exits(2).says("references expand past the limit of 32 MB");
}

#[test]
fn a_folder_or_pipe_named_env_is_skipped() {
    for make in ["mkdir .env", "mkfifo .env"] {
        let project = Sandbox::new("");
        project.write(".env.local", "A=1\n");
        project.ok(&format!("rm .env && {make} && git env set A=2 --apply")).says("and is skipped");
        project.sh("git env set -f .env A=3 --apply").exits(1).says("not a file");
    }
}

#[test]
fn a_service_that_takes_a_key_from_its_own_file_is_named() {
    let project = monorepo();
    project.write(".git-env.toml", "[services.api]\ndir = \"apps/api\"\ncommand = \"true\"\n");
    project.ok("git env set PORT=9").says("api takes PORT from apps/api/.env");
    project.ok("git env set NAME=x -s api").says(".env is not this service's alone");
    assert_eq!(project.ok("git env get PORT -s api").stdout, "4\n");
}

#[test]
fn the_default_of_a_secret_is_a_secret() {
    let project = Sandbox::new("LOGIN=me/${DB_PASSWORD:-abc}\n");
    assert_eq!(project.json("list")["variables"][0]["value"], "me/***redacted***");
}
