//! A change affects only the selected environment.

use serde_json::json;

use crate::sandbox::Sandbox;

fn with_staging() -> Sandbox {
    let project = Sandbox::new("API_URL=development\n");
    project.write(".env.staging", "REGION=north\n");
    project
}

#[test]
fn set_and_unset_leave_the_other_environments_alone() {
    for choice in [
        "git env use staging;",
        "export GIT_ENV=staging;",
        "echo 'environment = \"staging\"' > .git-env.toml;",
    ] {
        let project = with_staging();
        project
            .try_sh(&format!("{choice} git env unset API_URL --apply"))
            .exits(1)
            .stderr_has("the key is set in .env; name the file with -f");
        project.sh(&format!("{choice} git env set API_URL=staging NEW=1 --apply"));
        assert_eq!(project.read(".env"), "API_URL=development\n", "{choice}");
        assert_eq!(
            project.read(".env.staging"),
            "REGION=north\nAPI_URL=staging\nNEW=1\n",
            "{choice}"
        );
    }
}

#[test]
fn a_read_only_environment_refuses_a_key_that_it_lacks() {
    for choice in ["git env use staging;", "export GIT_ENV=staging;"] {
        let project = with_staging();
        project.write(".git-env.toml", "read_only = [\"staging\"]\n");
        project
            .try_sh(&format!("{choice} git env set API_URL=staging --apply"))
            .exits(1)
            .stderr_has("read-only");
        assert_eq!(
            project.run("cat", [".env", ".env.staging"]).stdout,
            "API_URL=development\nREGION=north\n"
        );
    }
}

#[test]
fn a_project_that_only_renames_its_default_environment_keeps_one_file() {
    let project = Sandbox::new("A=1\n");
    project.write(".git-env.toml", "environment = \"dev\"\n");
    project.git_env(["set", "A=2", "--apply"]);
    assert_eq!(project.read(".env"), "A=2\n");
}

#[test]
fn use_refuses_an_environment_that_nothing_defines_and_lists_the_others() {
    let project = with_staging();
    project.write("api/.env.preview.local", "");
    project.write(".env.qa.example", "");
    project.write(".git-env.toml", "read_only = [\"production\"]\n");
    project.try_git_env(["use", "stagin"]).exits(1).stderr_has("did you mean staging?");
    project.try_git_env(["use", "qa"]).exits(1).stderr_has("git env set -e qa");
    assert_eq!(
        project.git_env(["use"]).stdout,
        "* development\n  preview\n  production\n  staging\n"
    );
    project.git_env(["use", "staging"]);
    assert_eq!(project.git_env_json(["use"])["environment"], "staging");
}

#[test]
fn a_layers_pattern_defines_environments() {
    let project = Sandbox::new("");
    project.write("config/eu.env", "");
    project.write("stages/us/.env", "");
    project.write("stages/empty/readme", "");
    project.write(".git-env.toml", "layers = [\"config/{env}.env\", \"stages/{env}/.env\"]\n");
    assert_eq!(project.git_env_json(["use"])["environments"], json!(["development", "eu", "us"]));
    project.git_env(["use", "eu"]);
    project.git_env(["set", "A=1", "--apply"]);
    assert_eq!(project.read("config/eu.env"), "A=1\n");
}

#[test]
fn tests_do_not_get_the_values_of_env_local() {
    let project = Sandbox::new("DB=base\n");
    project.write(".env.local", "DB=development\nONLY_LOCAL=1\n");
    project.write(".env.test", "DB=test\n");
    let print = "sh -c 'echo $DB $ONLY_LOCAL'";
    assert_eq!(project.sh(&format!("git env run -e test -- {print}")).stdout, "test\n");
    assert_eq!(project.sh(&format!("git env run -- {print}")).stdout, "development 1\n");
    project.write(".env.test.local", "DB=mine\n");
    assert_eq!(project.sh(&format!("GIT_ENV=test git env run -- {print}")).stdout, "mine\n");
}

#[test]
fn naming_the_default_environment_in_the_shell_changes_nothing() {
    let project = Sandbox::new("A=1\n");
    project.write(".env.local", "A=2\n");
    project.sh("GIT_ENV=development git env set A=3 --apply");
    assert_eq!(project.read(".env.local"), "A=3\n");
}
