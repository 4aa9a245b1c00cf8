//! The dotenv files that an app's code names are layers, in the order of the code.

use crate::sandbox::Sandbox;

const TOOLS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/target/ci-tools");
const DOTENV_MANIFEST: &str = r#"{"dependencies": {"dotenv": "18"}}"#;

/// Both files set `BOTH`, and each sets a key of its own.
fn with_secrets_file(source: &str, code: &str) -> Sandbox {
    let project = Sandbox::new("BOTH=plain\nPLAIN=1\n");
    project.write(".gitignore", ".env*\n*.env\n!*.encrypted\nnode_modules\n");
    project.write(".env.secrets", "BOTH=secrets\nOWN=1\n");
    project.write(source, code);
    project
}

#[test]
#[ignore = "needs dotenv, python-dotenv, django-environ and pydantic-settings"]
fn git_env_and_the_app_agree_on_each_value() {
    let node = |code: &str| {
        let code = format!("const dotenv = require('dotenv');\n{code};\n");
        ("src/server.js", code + "console.log(process.env.BOTH)", "node")
    };
    let python = |code: &str| {
        let code = format!("import os, environ\nfrom dotenv import load_dotenv\n{code}\n");
        ("app.py", code + "print(os.environ['BOTH'])", "python")
    };
    let pydantic = "import os\nfrom pydantic_settings import BaseSettings\n\
        class Settings(BaseSettings, env_file=('.env', '.env.secrets'), extra='ignore'):\n  both: str\n\
        print(Settings().both)";
    for ((source, code, program), expected) in [
        (node("dotenv.config({path: __dirname + '/../.env.secrets'}); dotenv.config()"), "secrets"),
        (node("dotenv.config(); dotenv.config({path: '.env.secrets'})"), "plain"),
        (node("dotenv.config({path: ['.env.secrets', '.env']})"), "secrets"),
        (node("dotenv.config({path: ['.env.secrets', '.env'], override: true})"), "plain"),
        (python("load_dotenv('.env.secrets')\nload_dotenv()"), "secrets"),
        (python("load_dotenv()\nload_dotenv('.env.secrets', override=True)"), "secrets"),
        (python("environ.Env.read_env('.env')\nenviron.Env.read_env('.env.secrets')"), "plain"),
        (("app.py", pydantic.into(), "python"), "secrets"),
    ] {
        let project = with_secrets_file(source, &code);
        project.run("ln", ["-s", &format!("{TOOLS}/npm/node_modules"), "node_modules"]);
        let program = program.replace("python", &format!("{TOOLS}/venv/bin/python"));
        let read = |prefix: &str| {
            let output = project.sh(&format!("{prefix} {program} {source}")).stdout;
            output.lines().last().unwrap().to_owned()
        };
        assert_eq!(
            [read(""), read("git env run --"), project.get("BOTH")],
            [expected; 3],
            "{code}"
        );
        project.git_env(["set", "BOTH=new", "--apply"]);
        assert_eq!([read(""), read("git env run --")], ["new"; 2], "{code}");
    }
}

#[test]
fn a_named_file_is_no_environment_and_its_keys_can_be_encrypted() {
    let code = "require('dotenv').config({ path: ['.env.secrets', 'config/app.env', '.env'] })";
    let project = with_secrets_file("index.js", code);
    project.write("package.json", DOTENV_MANIFEST);
    project.write("config/app.env", "NESTED=plum\n");
    project.write(".env.staging", "BOTH=staging\n");
    project.git_env(["status"]).stdout_has(".env, config/app.env, .env.secrets");
    assert_eq!(project.get_with(["-e", "staging", "BOTH"]), "staging");
    let listed = project.git_env(["use"]).stdout;
    assert!(listed.contains("staging") && !listed.contains("secrets"), "{listed}");

    project.git_env(["encrypt", "BOTH", "--apply"]);
    assert!(project.has(".env.secrets.encrypted"));
    assert_eq!(project.get("BOTH"), "secrets");
    project.try_git_env(["encrypt", "NESTED", "--apply"]).exits(2).stderr_has("not a dotenv layer");
    assert_eq!(project.sh("ls config").stdout, "app.env\n");

    project.write(".git-env.toml", "layers = [\".env\"]\n");
    assert_eq!(project.get("BOTH"), "plain");
}

#[test]
fn a_script_a_test_or_another_package_adds_no_layer() {
    let code = "require('dotenv').config({ path: '.env.secrets' })";
    for source in ["seed.js", "jest.config.js", "scripts/index.js", "test/app.js", "api/index.js"] {
        let project = with_secrets_file(source, code);
        project.write("package.json", DOTENV_MANIFEST);
        project.write("api/package.json", DOTENV_MANIFEST);
        assert_eq!(project.get("BOTH"), "plain", "{source}");
    }
}
