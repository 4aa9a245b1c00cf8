//! `git env check` reports only what is worth acting on, and groups what repeats.

use crate::sandbox::{Sandbox, github_token, random_text};

fn private_project(env: &str) -> Sandbox {
    let project = Sandbox::new(env);
    project.run("chmod", ["600", ".env"]);
    project
}

#[test]
fn repeats_share_a_line_and_stay_complete_with_all_and_in_json() {
    let project = private_project("ONE=1\nTWO=1\nTHREE=1\nFOUR=1\nFIVE=1\nSIX=1\nP=x\nQ=x\n");
    project.write(".env.example", "OPTIONAL=\n");
    project.write(
        ".git-env.toml",
        "[vars]\nP = { type = \"port\" }\nQ = { type = \"port\" }\n\
         HOST = { required = true }\nNAME = { required = true }\n",
    );
    insta::assert_snapshot!(project.transcript(&["git env check"]), @"
    $ git env check
    [stdout]
    .env:7: error: P must be a port, from 1 to 65535
    .env:8: error: Q must be a port, from 1 to 65535
    .git-env.toml:4: error: HOST is required, and is not set (also NAME on line 5)
    .env:1: warning: ONE is not in .env.example (also TWO, THREE, FOUR and 2 more)
    [stderr]
    4 errors and 6 warnings in development (.env); `--all` lists each one
    hint: set it with `git env set HOST`
    hint: run `git env template update` to add the variables to the template, without values
    [exit 1]
    ");
    project.try_git_env(["check", "--all"]).stdout_has(".env:6: warning: SIX is not in");
    assert_eq!(project.check_problems(&[]).len(), 10);
}

#[test]
fn a_template_and_its_copy_have_no_problems() {
    let project = Sandbox::new("");
    project.remove(".env");
    project.write(
        ".env.example",
        "MAIL_KEY=\nDB_PASSWORD=changeme\nCOLOR=a#b\nSAME=1\nSAME=1\nLIST=a\nLIST=${LIST}:b\n\
         # PUSH_HOST=\nVITE_PUSH_HOST=${PUSH_HOST}\nVITE_MAP_API_KEY=\n# GITLAB_CLIENT_ID=\n",
    );
    project.commit_all();
    project.git_env(["check", "--strict"]).stderr_has("git env template fill --apply");
    project.sh("cp .env.example .env; chmod 644 .env; git env check --strict");
    project.git_env(["set", "VITE_MAP_API_KEY=plum-tree-1", "--apply"]);
    project.sh("chmod 600 .env; git env check --strict");

    project.append(".env.example", "GITHUB_CLIENT_URL=\n");
    project.append(".env", "GITLAB_CLIENT_URL=x\n");
    project.git_env(["set", &format!("VITE_MAP_API_KEY={}", github_token("map")), "--apply"]);
    assert_eq!(
        project.check_problems(&[]),
        [
            "warning .env:10 VITE_MAP_API_KEY public_secret",
            "warning .env:12 GITLAB_CLIENT_URL not_in_template"
        ]
    );
}

#[test]
fn the_files_of_tests_docs_and_deployment_are_not_packages() {
    let project = private_project("");
    for directory in ["Docker", "docs/setup", "deploy", "apps/docs"] {
        project.write(&format!("{directory}/.env.example"), "A=1\n");
    }
    project.write("tests/fixtures/.env.broken", "A='open\n");
    project.write("examples/.env.development", "A=1\nA=2\n");
    let steps = project.git_env_json(["init", "--yes"])["steps"].to_string();
    assert!(project.has("apps/docs/.env") && steps.matches("\"create\"").count() == 1, "{steps}");
    assert_eq!(project.check_problems(&[]), [""; 0]);
    project.at("examples").git_env(["check"]).stdout_has("A is a duplicate");
    project.at("deploy").git_env(["template", "fill", "--apply"]);
    assert_eq!(project.read("deploy/.env"), "A=1\n");

    project.write("docs/.env.staging", format!("TOKEN={}\n", github_token("docs")));
    project.run("chmod", ["600", "docs/.env.staging"]);
    assert_eq!(project.check_problems(&[]), ["warning docs/.env.staging:null null not_ignored"]);
}

#[test]
fn a_website_with_a_manifest_is_a_package_and_its_private_names_are_reported() {
    let private = ["JWT_SECRET", "OPENAI_API_KEY", "ADMIN_TOKEN", "DB_PASS", "API_TOKEN"];
    let public = ["ANON_KEY", "PUBLISHABLE_KEY", "SITE_KEY", "MAPS_KEY", "MAPBOX_TOKEN"];
    let project = private_project("");
    project.write("website/package.json", r#"{"dependencies": {"vite": "6"}}"#);
    project.write(".env.example", "");
    project.write("website/.env", "");
    for name in private.iter().chain(&public) {
        let value = random_text(name, "0123456789bcdfghjkBCDFGHJK", 24);
        project.append(".env.example", format!("VITE_{name}=\n"));
        project.append("website/.env", format!("VITE_{name}={value}\n"));
    }
    project.sh("chmod 600 website/.env");
    project.commit_all();
    let problem = |(name, line)| format!("warning website/.env:{line} VITE_{name} public_secret");
    assert_eq!(project.check_problems(&[]), Vec::from_iter(private.iter().zip(1..).map(problem)));
    project.git_env(["list"]).stdout_has("website/.env");
    project.append("website/.env", "A='open\n");
    project.try_git_env(["check"]).exits(1).stdout_has("website/.env:11");
}

#[test]
fn a_file_that_cannot_be_read_is_private() {
    let project = private_project("");
    project.write("deploy/.env.production", "DB_PASSWORD=plum-tree-1\nMOTD=\"it is\n");
    project.write("deploy/.env.staging", b"DB_PASSWORD=plum-tree-1\n\0\xff");
    let problem = |name| format!("warning deploy/.env.{name}:null null not_ignored");
    assert_eq!(project.check_problems(&[]), ["production", "staging"].map(problem));
    project.git_env(["init", "--yes"]);
    assert!(!project.git(["status", "--short"]).stdout.contains("deploy"));
}

#[test]
fn a_file_that_packages_link_to_is_reported_once() {
    let project = private_project("A=1\nA=2\n");
    project.sh("mkdir api web; ln -s ../.env api/.env; ln -s ../.env web/.env");
    assert_eq!(project.check_problems(&[]), ["warning .env:2 A duplicate"]);
}

#[test]
fn a_mode_matters_only_for_a_secret_that_others_can_reach() {
    // The usual temporary directory may be private, as on macOS.
    let parent = tempfile::tempdir_in("/tmp").unwrap();
    let project = Sandbox::empty().at(parent.path());
    project.sh("git init -q app; echo .env > app/.gitignore; chmod 755 . app");
    let project = project.at("app");
    for (env, commands, is_reported) in [
        ("TOKEN=plum-tree-1", "chmod 644 .env", true),
        ("PORT=1\nDB_PASSWORD=postgres", "chmod 644 .env", false),
        ("TOKEN=plum-tree-1", "chmod 600 .env", false),
        ("TOKEN=plum-tree-1", "chmod 644 .env; chmod 744 ..", false),
        ("TOKEN=plum-tree-1", "chmod 711 ..", true),
    ] {
        project.write(".env", env);
        project.sh(commands);
        let expected = Vec::from_iter(is_reported.then_some("warning .env:null null permissions"));
        assert_eq!(project.check_problems(&[]), expected, "{env}: {commands}");
    }
}

#[test]
fn a_laravel_app_without_a_key_gets_the_command_that_generates_it() {
    for value in ["", "SomeRandomString"] {
        let project = Sandbox::new("");
        project.remove(".env");
        project.write("composer.json", r#"{"require": {"laravel/framework": "^12"}}"#);
        project.write("artisan", "");
        project.write(".env.example", format!("APP_KEY={value}\n"));
        let todos = || project.git_env_json(["init", "--yes"])["todos"].to_string();
        assert!(todos().contains("php artisan key:generate"));
        project.write(".git-env.toml", "");
        assert_eq!(project.check_problems(&[]), ["warning .env:1 APP_KEY app_key"]);
        project.git_env(["check"]).stderr_has("run `php artisan key:generate`");
        project.write(".git-env.toml", "[vars]\nAPP_KEY = { required = true }\n");
        project.git_env(["run", "true"]);

        project.write(".env", "APP_KEY=base64:plum-tree-1\n");
        project.run("chmod", ["600", ".env"]);
        assert_eq!(project.check_problems(&[]), [""; 0]);
        assert!(!todos().contains("key:generate"));
    }
}
