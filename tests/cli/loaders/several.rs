//! Apps that have more than one loader.

use super::comparison::RealLoader;
use super::javascript::{DOTENV, vite_script};
use crate::sandbox::Sandbox;

const DOTENV_AND_VITE: &str = r#"{"dependencies": {"dotenv": "18", "vite": "7"}}"#;

#[test]
fn a_value_must_suit_every_loader_that_reads_its_file() {
    let project = Sandbox::new("A=1\n");
    project.write("package.json", DOTENV_AND_VITE);
    project
        .try_git_env(["set", "A=pa$word", "--apply"])
        .exits(1)
        .stderr_has(".env is read by Vite, dotenv");
    assert_eq!(project.read(".env"), "A=1\n");
    project.git_env(["set", "-f", ".env.local", "B=pa$word", "--apply"]);
    assert_eq!(project.read(".env.local"), "B=\"pa\\$word\"\n");
    project.append(".env", "C=\"pa\\$word\"\n");
    project.git_env(["check"]).stdout_has("C is read differently by dotenv");

    project.write("package.json", r#"{"dependencies": {"vite": "7"}}"#);
    project.write("requirements.txt", "pydantic-settings\n");
    project.try_git_env(["set", "A=pa$word"]).exits(1).stderr_has("Vite, pydantic-settings");
    project.write(".git-env.toml", "loader = \"pydantic\"\n");
    project.git_env(["set", "A=pa$word", "--apply"]);
    assert!(project.read(".env").starts_with("A='pa$word'\n"));
}

#[test]
#[ignore = "needs dotenv, Vite 7 and Bun"]
fn both_real_loaders_read_what_is_written() {
    let dotenv = RealLoader::new("vite", ("package.json", DOTENV_AND_VITE), DOTENV);
    dotenv.assert_reads_what_is_written(&["pa$word", "${A}", "$2b$10$abc", "a$b$"]);

    let manifest = ("package.json", r#"{"devDependencies": {"@types/bun": "1", "vite": "7"}}"#);
    let bun = r#""$NODE_PATH/.bin/bun" -e 'console.log(JSON.stringify(process.env))'"#;
    for script in [bun, &vite_script("npm/node_modules/vite7")] {
        RealLoader::new("vite", manifest, script).assert_reads_what_is_written(&[]);
    }
}
