//! Env files that a project commits on purpose, with defaults only.

use crate::sandbox::{Sandbox, github_token, random_text};

const SYMFONY: (&str, &str) = ("composer.json", r#"{"require": {"symfony/dotenv": "^7"}}"#);
const NEXT: (&str, &str) = ("package.json", r#"{"dependencies": {"next": "16"}}"#);

fn committed(files: &[(&str, &str)]) -> Sandbox {
    let project = Sandbox::empty();
    project.git(["init", "-q"]);
    for (path, content) in files {
        project.write(path, content);
    }
    project.commit_all();
    project
}

/// The rules that `init` leaves in `.gitignore`. A second run must change nothing.
fn rules_after_init(project: &Sandbox) -> Vec<String> {
    let output = project.git_env(["init", "--yes"]).both_streams();
    assert!(!output.contains("git tracks"), "{output}");
    let rules = project.read(".gitignore");
    project.git_env(["init", "--yes"]);
    assert_eq!(project.read(".gitignore"), rules);
    assert_eq!(project.git(["ls-files", "-ci", "--exclude-standard"]).both_streams().trim(), "");
    rules.lines().filter(|line| !line.starts_with('#')).map(String::from).collect()
}

#[test]
fn defaults_stay_in_git_and_secrets_go_to_the_local_file() {
    let dev = format!("APP_SECRET={}\n", random_text("dev", "0123456789abcdef", 32));
    let defaults = "PORT=1\nDB_PASSWORD=!ChangeMe!\nMAIL_PASSWORD=changethis\n";
    let project = committed(&[SYMFONY, (".env", defaults), (".env.dev", &dev)]);
    project.git_env(["check", "--strict"]);
    assert_eq!(rules_after_init(&project), [".env.*.local", ".env.local"]);

    project.git_env(["set", "DB_PASSWORD=plum-tree-1", "--apply"]);
    assert_eq!(project.read(".env.local"), "DB_PASSWORD=plum-tree-1\n");
    project.git_env(["check", "--strict"]);
    assert!(!project.git_env(["status"]).both_streams().contains("hint"));

    project.write(".env", "PORT=2\nDB_PASSWORD=!ChangeMe!\nMAIL_PASSWORD=changeme\n");
    project.append(".env.dev", "DEBUG=1\n");
    project.git_env(["check", "--strict"]);
    project.git_with_identity(["commit", "-qam", "Change the defaults"]);

    project.append(".env", "API_SECRET=pear-tree-2\n");
    project.run("chmod", ["644", ".env"]);
    assert_eq!(project.check_problems(&[]), ["warning .env:4 API_SECRET tracked"]);
    let advice = project
        .try_sh("git env check; git env init; git -c user.name=a -c user.email=a@b commit -am a")
        .exits(1)
        .stderr_has("move the value to .env.local\n")
        .stderr_has("move the value to a file that git ignores")
        .stdout_has("move each value to .env.local")
        .both_streams();
    assert!(!advice.contains("git rm"), "{advice}");
}

#[test]
fn init_adds_only_missing_rules_and_none_that_matches_a_tracked_file() {
    let covered = committed(&[NEXT, (".env", "A=1\n"), (".gitignore", "*.local\n")]);
    covered.write(".env.local.example", "B=1\n");
    assert_eq!(rules_after_init(&covered), ["*.local"]);
    assert_eq!(covered.read(".env.local"), "B=1\n");

    let mixed = committed(&[("tests/.env", "A=1\n"), (".env.example", "B=1\n")]);
    mixed.sh("mkdir api; ln -s ../.env api/.env");
    mixed.commit_all();
    assert_eq!(rules_after_init(&mixed), ["/.env", ".env.*.local", ".env.local"]);
}

#[test]
fn a_committed_token_a_production_secret_and_a_local_file_are_reported() {
    let project = committed(&[
        NEXT,
        (".env", &format!("SESSION_SECRET=plum-tree-1\nGH={}\n", github_token("tracked"))),
        (".env.local", "A=1\n"),
        (".env.production", "DB_PASSWORD=pear-tree-2\nMAIL_PASSWORD=changeme\n"),
    ]);
    assert_eq!(
        project.check_problems(&[]),
        [
            "warning .env:2 GH tracked",
            "warning .env.local:null null tracked",
            "warning .env.production:1 DB_PASSWORD tracked"
        ]
    );
    project
        .git_env(["check"])
        .stderr_has("replace it, and keep the new one in .env.local")
        .stderr_has("`git rm --cached .env.local`");
    project.git_env(["init", "--yes"]).stdout_has("`git rm --cached .env.local`");
    assert_eq!(project.git(["ls-files", "-ci", "--exclude-standard"]).both_streams().trim(), "");
}

#[test]
fn an_app_that_loads_only_the_tracked_file_gets_its_secrets_through_the_layers_setting() {
    let project = committed(&[
        ("requirements.txt", "pydantic-settings\n"),
        (".env", "DB_PASSWORD=changethis\n"),
    ]);
    assert_eq!(rules_after_init(&project), [".env.*.local", ".env.local"]);
    let set = ["set", "DB_PASSWORD=plum-tree-1", "--apply"];
    project.try_git_env(set).exits(1).stderr_has(r#"`layers = [".env", ".env.local"]`"#);
    project.write(".git-env.toml", "layers = [\".env\", \".env.local\"]\n");
    project.git_env(set);
    project.git_env(["run", "printenv", "DB_PASSWORD"]).stdout_has("plum-tree-1");
    assert_eq!(project.read(".env"), "DB_PASSWORD=changethis\n");
}

#[test]
fn a_generated_password_is_no_default_if_it_protects_something() {
    let password = |seed| random_text(seed, "0123456789bcdfghjkBCDFGHJK", 24);
    let line = |seed| format!("DB_PASSWORD={}\n", password(seed));
    let url = |host| format!("postgres://a:{}@{host}/a", password(host));
    let urls = format!("FAR={}\nNEAR={}\n", url("db.shop.invalid"), url("127.0.0.1:5432"));
    let project = committed(&[
        (".gitignore", "*.local\n"),
        (".env", &urls),
        (".env.development", &line("default")),
        (".env.live", &line("live")),
        (".env.production.eu", &line("eu")),
        (".env.test", &line("copied")),
        ("deploy/production/.env", &line("deploy")),
    ]);
    project.write(".env.local", line("copied"));
    project.run("chmod", ["600", ".env.local"]);
    let files = [".env.live", ".env.production.eu", ".env.test", "deploy/production/.env"];
    let mut expected = vec!["warning .env:1 FAR tracked".to_owned()];
    expected.extend(files.map(|file| format!("warning {file}:1 DB_PASSWORD tracked")));
    assert_eq!(project.check_problems(&[]), expected);
    project
        .git_env(["check", "--all"])
        .stderr_has("give .env.local a new one")
        .stderr_has("git rm --cached deploy/production/.env");
}

#[test]
fn a_secret_that_is_copied_to_a_template_is_still_reported() {
    let project = committed(&[(".env", "DB_PASSWORD=\n")]);
    project.sh("echo DB_PASSWORD=plum-tree-1 > .env; cp .env .env.example");
    assert_eq!(project.check_problems(&[]), ["warning .env:1 DB_PASSWORD tracked"]);
}
