//! How the manifest and the `loader` setting decide which files are read and written.

use serde_json::json;

use crate::sandbox::{Sandbox, server_variable};

/// A project in which each layer sets `TOP`, and the manifest determines the loader.
fn project_with_manifest(manifest: &str, text: &str) -> Sandbox {
    let project = Sandbox::new("");
    project.write(".gitignore", ".env*\n");
    for name in [".env", ".env.local", ".env.development", ".env.test"] {
        project.write(name, format!("TOP={name}\n"));
    }
    project.write(manifest, text);
    project
}

#[test]
fn the_manifest_or_the_loader_setting_selects_the_files() {
    let package = |names: &str| {
        format!("{{\"dependencies\": {{\"{}\": \"1\"}}}}", names.replace(' ', "\": \"1\", \""))
    };
    for (manifest, text, loader, usual, in_test) in [
        ("package.json", package("next dotenv"), json!("next"), ".env.local", ".env.test"),
        ("package.json", package("vite"), json!("vite"), ".env.development", ".env.test"),
        ("package.json", package("dotenv"), json!("dotenv"), ".env", ".env.test"),
        ("package.json", package("dotenv dotenv-flow"), json!(null), ".env.local", ".env.test"),
        ("package.json", "{ broken".into(), json!(null), ".env.local", ".env.test"),
        ("requirements.txt", "Python_Dotenv>=1\n".into(), json!("python"), ".env", ".env.test"),
        ("compose.yaml", "services: {}\n".into(), json!("compose"), ".env", ".env.test"),
        (
            "composer.json",
            r#"{"require": {"laravel/framework": "^12"}}"#.into(),
            json!("laravel"),
            ".env",
            ".env.test",
        ),
        ("Gemfile", "gem 'dotenv-rails'\n".into(), json!("rails"), ".env.local", ".env.test"),
        (
            "Gemfile",
            "gem \"rails\"\n# gem \"dotenv\"\n".into(),
            json!(null),
            ".env.local",
            ".env.test",
        ),
        ("package.json", package("@types/bun dotenv"), json!("bun"), ".env.local", ".env.test"),
        (
            "package.json",
            r#"{"scripts": {"dev": "bun run --hot app.ts"}}"#.into(),
            json!("bun"),
            ".env.local",
            ".env.test",
        ),
        (
            "package.json",
            r#"{"scripts": {"dev": "node --env-file=.env app.js"}}"#.into(),
            json!(null),
            ".env.local",
            ".env.test",
        ),
        (
            "Makefile",
            "up:\n\tdocker compose --env-file .env run web\n".into(),
            json!(null),
            ".env.local",
            ".env.test",
        ),
        (".git-env.toml", "loader = \"python\"\n".into(), json!("python"), ".env", ".env"),
    ] {
        let project = project_with_manifest(manifest, &text);
        project.write("src/empty", "");
        let explained = project.at("src").git_env_json(["explain", "TOP"]);
        assert_eq!((&explained["loader"], &explained["value"]), (&loader, &json!(usual)), "{text}");
        assert_eq!(project.get_with(["-e", "test", "TOP"]), in_test, "{text}");
    }
    let project = project_with_manifest("package.json", &package("dotenv"));
    project.write(".git-env.toml", "loader = \"none\"\n");
    assert_eq!(project.get("TOP"), ".env.local");
    project.write(".git-env.toml", "loader = \"pyton\"\n");
    project.try_git_env(["list"]).exits(2).stderr_has("did you mean python?");
}

#[test]
fn set_never_chooses_a_file_that_the_loader_ignores() {
    let project = project_with_manifest(".git-env.toml", "loader = \"python\"\n");
    project.git_env(["set", "TOP=x", "NEW=1", "--apply"]);
    assert_eq!(project.read(".env"), "TOP=x\nNEW=1\n");
    project.git_env(["get", "TOP"]).stderr_has("python-dotenv does not read .env.local");
    project
        .try_git_env(["set", "-e", "test", "A=1"])
        .exits(1)
        .stderr_has("python-dotenv does not read .env.test");
    project
        .git_env(["set", "-f", ".env.local", "A=1", "-n"])
        .stderr_has("python-dotenv does not read .env.local");
    project.git(["add", "-f", ".env"]);
    project.try_git_env(["set", "API_TOKEN=plum-tree"]).exits(1).stderr_has("git tracks .env");

    let project = project_with_manifest(".git-env.toml", "loader = \"next\"\n");
    project.git_env(["use", "test"]);
    project.git_env(["set", "NEW=1", "--apply"]);
    assert_eq!(project.read(".env.test"), "TOP=.env.test\nNEW=1\n");
}

#[test]
fn laravel_reads_an_environments_file_in_place_of_the_usual_one() {
    let project = project_with_manifest(".git-env.toml", "loader = \"laravel\"\n");
    project.git_env(["set", "USUAL=1", "--apply"]);
    project.sh("APP_ENV=test git env set OWN=1 --apply");
    assert_eq!(project.read(".env.test"), "TOP=.env.test\nOWN=1\n");
    project.try_git_env(["get", "USUAL", "-e", "test"]).exits(1);
    assert_eq!(project.get_with(["USUAL", "-e", "staging"]), "1");
    project
        .try_git_env(["set", "-e", "staging", "A=1"])
        .exits(1)
        .stderr_has("Laravel would read it instead of .env");
}

#[test]
fn set_in_a_package_writes_to_a_file_that_its_loader_reads() {
    let project = Sandbox::new("SHARED=1\n");
    project.write("web/package.json", r#"{"devDependencies": {"vite": "8"}}"#);
    project.write("api/pyproject.toml", "dependencies = [\"python-dotenv\"]\n");
    project.at("web").git_env(["explain", "SHARED"]).stderr_has("Vite does not read .env;");
    project.at("web").git_env(["set", "SHARED=2", "--apply"]);
    project.at("api").git_env(["set", "SHARED=3", "--apply"]);
    assert_eq!([project.read("web/.env"), project.read(".env")], ["SHARED=2\n", "SHARED=3\n"]);
}

#[test]
fn a_value_is_quoted_for_the_loader_or_gets_a_warning() {
    let project = Sandbox::new("A='pa$word'\nURL=postgres://app:plum#pear@db\n");
    project
        .git_env(["set", "B=pa$word", "-n"])
        .stderr_has("Next.js, Vite would read B differently");
    project.write(".git-env.toml", "loader = \"next\"\n");
    let listed = project
        .git_env(["list"])
        .stdout_has("A=pa\n")
        .stderr_has(".env:1: Next.js reads only a part of A");
    assert!(!listed.both_streams().contains("plum"));
    project.git_env(["set", "A=pa$word"]);
    project.git_env(["apply"]);
    assert!(project.read(".env").starts_with("A=\"pa\\$word\"\n"));
    assert_eq!(project.get("A"), "pa$word");
    project.write(".env.local", "K=set\nB=${K:-default}\nC=${NONE:-${K}}\n");
    assert_eq!([project.get("B"), project.get("C")], ["default", "set"]);

    let services = "[services.web]\ncommand = \"true\"\nloader = \"next\"\n[services.job]\ncommand = \"true\"\nloader = \"dotenv\"\n";
    project.write(".git-env.toml", services);
    project
        .git_env(["set", "-s", "job", "A=pa$word", "--apply"])
        .stderr_has("Next.js would read A differently");
    assert_eq!(
        [project.get_with(["-s", "job", "A"]), project.get_with(["-s", "web", "A"])],
        ["pa$word", "pa"]
    );
    project
        .try_sh("git env set -s job \"A=#'\\\"\\`\"")
        .exits(1)
        .stderr_has("dotenv cannot read the new value of A");
}

#[test]
fn a_service_gets_what_its_loader_would_read() {
    let (project, port) = Sandbox::with_server("A=\"x\\ty\"\n");
    project.write(".env.local", "A=ignored\n");
    project.write(".git-env.toml", project.read(".git-env.toml") + "loader = \"python\"\n");
    project.git_env(["service", "start"]);
    assert_eq!(server_variable(port, "A").unwrap(), "x\ty");
}
