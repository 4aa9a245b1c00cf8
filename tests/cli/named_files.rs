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

#[test]
fn the_secrets_of_a_packages_named_file_are_known_at_the_root() {
    let project = Sandbox::new("");
    project.append(".gitignore", "*.env\n");
    project.write("api/index.js", "require('dotenv').config({ path: ['secrets.env', '.env'] })");
    project.write("api/.env", "A=1\n");
    project.write("api/secrets.env", "DB_PASSWORD=plum-tree-4711\n");
    project.write("api/leak.js", "connect('plum-tree-4711')\n");
    project.git(["add", "."]);
    project.try_git_env(["scan", "--staged"]).exits(1).stdout_has("api/leak.js");

    project.git_env(["snapshot", "create", "all"]);
    project.remove("api/secrets.env");
    project.git_env(["restore", "all"]);
    assert!(project.read("api/secrets.env").contains("plum-tree"));
}

#[test]
fn an_imported_module_loads_its_files_first() {
    let project = with_secrets_file("env.js", "require('dotenv').config({ path: '.env.secrets' })");
    project.write("index.js", "require('./env.js')\nrequire('dotenv').config()");
    assert_eq!(project.get("BOTH"), "secrets");
    project.write("index.js", "require('dotenv').config()\nrequire('./env.js')");
    assert_eq!(project.get("BOTH"), "plain");
}

#[test]
fn code_does_not_reorder_the_files_of_a_framework() {
    let project = with_secrets_file("lib/env.ts", "dotenv.config({ path: '.env.local' })");
    project.write("package.json", r#"{"dependencies": {"next": "16", "dotenv": "18"}}"#);
    project.write(".env.local", "BOTH=local\n");
    project.write(".env.development", "BOTH=development\n");
    assert_eq!([project.get("BOTH"), project.get_with(["-e", "test", "BOTH"])], ["local", "plain"]);
}

#[test]
fn the_environments_files_are_those_beside_the_named_file() {
    let project = Sandbox::new("NAME=shared\n");
    project.write(".env.staging", "NAME=staging\n");
    project.write("backend/pyproject.toml", "dependencies = ['pydantic-settings']");
    project.write("backend/config.py", "class S(BaseSettings, env_file='../.env'): pass");
    let backend = project.at("backend");
    assert_eq!(backend.get_with(["-e", "staging", "NAME"]), "staging");
    backend.git_env(["set", "NEW=1", "--apply"]);
    assert_eq!(project.read(".env"), "NAME=shared\nNEW=1\n");

    project
        .write(".git-env.toml", "[services.api]\ndir = \"backend\"\ncommand = \"fastapi dev\"\n");
    project
        .git_env(["set", "-f", ".env.local", "NAME=x"])
        .stderr_has("api does not read .env.local");
}

#[test]
fn a_new_key_goes_to_a_personal_file_that_the_app_reads() {
    let code = "dotenv.config({ path: [`.env.${process.env.NODE_ENV || 'dev'}`, '.env', '.env.defaults'] })";
    let project = Sandbox::new("");
    project.remove(".env");
    project.write("index.js", code);
    project.write("package.json", DOTENV_MANIFEST);
    project.write(".env.defaults", "DB_PASSWORD=\n");
    project.git(["add", "--force", ".env.defaults"]);
    project.write(".env.dev", "MODE=dev\n");
    project.git_env(["set", "MINE=1", "DB_PASSWORD=plum-tree-4711", "--apply"]);
    assert_eq!(project.read(".env"), "MINE=1\nDB_PASSWORD=plum-tree-4711\n");
    assert_eq!(project.get("MODE"), "dev");

    // A package does not write to the encrypted file of its parent, nor to a file that it ignores.
    project.git_env(["encrypt", "DB_PASSWORD", "--apply"]);
    project.write("web/package.json", r#"{"dependencies": {"next": "16"}}"#);
    project.at("web").git_env(["set", "OWN=1", "--apply"]);
    assert_eq!(project.read("web/.env"), "OWN=1\n");
    let manifest =
        r#"{"dependencies": {"next": "16"}, "scripts": {"dev": "dotenv -e ../.env -- next dev"}}"#;
    project.write("site/package.json", manifest);
    project.at("site").git_env(["set", "MINE=2", "--apply"]);
    assert!(project.read(".env").contains("MINE=2") && !project.has("site/.env"));
}

#[test]
#[ignore = "needs Vite"]
fn vite_reads_the_directory_that_its_config_names() {
    for (options, file) in [
        ("root: './client',", "client/.env"),
        ("root: 'client',\n  envDir: 'config',", "client/config/.env"),
        ("root: 'client',\n  envDir: import.meta.dirname + '/config',", "config/.env"),
        ("test: {\n    root: 'client',\n  },", ".env"),
    ] {
        let project = Sandbox::new("VITE_A=root\n");
        project.run("ln", ["-s", &format!("{TOOLS}/npm/node_modules"), "node_modules"]);
        project.write("package.json", r#"{"devDependencies": {"vite": "6"}}"#);
        project.write("vite.config.mjs", format!("export default {{\n  {options}\n}}\n"));
        project.write(file, "VITE_A=old\n");
        project.git_env(["set", "VITE_A=new", "VITE_B=added", "--apply"]);
        let print = "require('vite').resolveConfig({configLoader: 'native'}, 'serve')\
                     .then(({env}) => console.log(env.VITE_A, env.VITE_B))";
        assert_eq!(project.run("node", ["-e", print]).stdout, "new added\n", "{options}");
    }
}

#[test]
fn a_docker_script_does_not_decide_how_an_app_reads_its_file() {
    let project = Sandbox::new("URL=\"db\"\n");
    project.write("package.json", r#"{"scripts": {"docker": "docker run --env-file .env app"}}"#);
    assert_eq!(project.get("URL"), "db");
}

#[test]
fn a_secret_is_not_redirected_to_a_file_that_a_package_would_miss() {
    let project = Sandbox::new("DB_PASSWORD=changeme\n");
    project.git(["add", "--force", ".env"]);
    project.write("apps/api/pyproject.toml", "dependencies = ['pydantic-settings']");
    project.write("apps/api/config.py", "class S(BaseSettings, env_file='../../.env'): pass");
    let refused = project.try_git_env(["set", "DB_PASSWORD=plum-tree-4711", "--apply"]).exits(1);
    refused.stderr_has("apps/api does not read .env.local");

    project.git_env(["set", "-f", ".env.encrypted", "DB_PASSWORD=plum-tree-4711", "--apply"]);
    assert_eq!(project.at("apps/api").get("DB_PASSWORD"), "plum-tree-4711");
}

#[test]
fn the_start_script_can_name_vites_config() {
    let project = Sandbox::new("VITE_A=root\n");
    let scripts =
        r#"{"dev": "concurrently 'npm:web'", "web": "vite --config ./web/vite.config.ts"}"#;
    project.write(
        "package.json",
        format!(r#"{{"scripts": {scripts}, "dependencies": {{"vite": "6"}}}}"#),
    );
    project.write("web/vite.config.ts", "export default defineConfig({\n  root: './web',\n})\n");
    project.write("web/.env", "VITE_A=web\n");
    assert_eq!(project.get("VITE_A"), "web");

    project.write("server.js", "require('dotenv').config()");
    project.git_env(["set", "VITE_B=1", "FOR_SERVER=1", "--apply"]);
    assert_eq!(project.read("web/.env"), "VITE_A=web\nVITE_B=1\n");
    assert_eq!(project.read(".env"), "VITE_A=root\nFOR_SERVER=1\n");
}
