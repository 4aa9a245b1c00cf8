//! Symfony, compared with its real Dotenv component.

use super::comparison::RealLoader;

fn symfony() -> RealLoader {
    let script = r#"php -r 'require "Symfony/Component/Dotenv/autoload.php"; (new Symfony\Component\Dotenv\Dotenv())->bootEnv(".env"); echo json_encode($_ENV);'"#;
    RealLoader::new(
        "symfony",
        ("composer.json", r#"{"require": {"symfony/dotenv": "7.*"}}"#),
        script,
    )
}

#[test]
#[ignore = "needs PHP with symfony/dotenv"]
fn symfony_agrees() {
    let symfony = symfony();
    symfony.assert_same_file_order(&["", "APP_ENV=test", "APP_ENV=staging"]);
    let rejected = ["SPACE", "PADDED", "SPACED", "COLON", "DOT.TED", "DASH-ED"];
    symfony.assert_same_reading(&rejected, &[]);
    symfony.assert_reads_what_is_written(&[]);
    symfony.project.try_git_env(["set", "A.B=1"]).exits(1).stderr_has("Symfony would misread");
}

#[test]
#[ignore = "needs PHP with symfony/dotenv"]
fn the_files_of_a_symfony_app_choose_its_environment() {
    let symfony = symfony();
    for mode in ["dev", "prod", "test"] {
        symfony.project.write(&format!(".env.{mode}"), format!("FROM={mode}\n"));
    }
    for (shared, local, shell, mode) in [
        ("APP_ENV=prod", "", "", "prod"),
        ("APP_ENV=dev", "APP_ENV=prod", "", "prod"),
        ("APP_ENV=dev", "APP_ENV=test", "", "test"),
        ("APP_ENV=test", "APP_ENV=prod", "", "test"),
        ("APP_ENV=prod", "APP_ENV=prod", "APP_ENV=dev", "dev"),
    ] {
        symfony.project.write(".env", format!("{shared}\n"));
        symfony.project.write(".env.local", format!("{local}\nLOCAL=1\n"));
        assert_eq!(symfony.loaded(shell)["FROM"], mode);
        symfony.assert_agrees_on(shell, &["FROM", "LOCAL"]);
    }
}

#[test]
#[ignore = "needs PHP with symfony/dotenv"]
fn set_changes_what_a_symfony_app_gets_and_commits_no_secret() {
    let symfony = symfony();
    let project = &symfony.project;
    project.write(".gitignore", ".env.local\n.env.*.local\n");
    project.write(".env", "APP_ENV=dev\nCOLOR=red\nAPP_SECRET=\nAPI_TOKEN=\n");
    project.write(".env.dev", "COLOR=green\nAPP_SECRET=\n");
    project.write(".env.local", "SIZE=1\n");
    project.commit_all();
    project.git_env([
        "set",
        "COLOR=blue",
        "SIZE=2",
        "APP_SECRET=plum-tree-1",
        "API_TOKEN=plum-tree-2",
        "--apply",
    ]);
    project.git_env(["set", "-e", "prod", "APP_SECRET=plum-tree-3", "--apply"]);
    let loaded = symfony.loaded("");
    assert_eq!(
        ["COLOR", "SIZE", "APP_SECRET", "API_TOKEN"].map(|key| loaded[key].as_str().unwrap()),
        ["blue", "2", "plum-tree-1", "plum-tree-2"]
    );
    assert_eq!(project.read(".env.dev"), "COLOR=blue\nAPP_SECRET=\n");
    assert!(!project.read(".env").contains("plum") && !project.has(".env.prod"));
    assert_eq!(symfony.loaded("APP_ENV=prod")["APP_SECRET"], "plum-tree-3");

    project.git_env(["use", "prod"]);
    assert_eq!(project.get("COLOR"), "red");
    project.git_env(["use", "development"]);
    assert_eq!(project.get("COLOR"), "blue");
}
