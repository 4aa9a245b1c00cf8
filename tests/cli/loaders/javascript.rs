//! dotenv, Next.js, Vite and Bun, compared with the real programs.

use super::comparison::RealLoader;
use crate::sandbox::Sandbox;

pub const DOTENV: &str =
    r#"node -p 'JSON.stringify(require("dotenv").parse(require("fs").readFileSync(".env")))'"#;

/// Next.js and Vite expand the result of a reference again, and git env does not.
const EXPANDED_TWICE: &[&str] = &["DOLLARS"];

/// The command that prints what the Vite in `$TOOLS/directory` loads.
pub fn vite_script(directory: &str) -> String {
    format!(
        r#"node -e 'import(process.argv[1]).then(vite => console.log(JSON.stringify(vite.loadEnv(process.env.GIT_ENV ?? "development", ".", ""))))' "$TOOLS/{directory}/dist/node/index.js""#
    )
}

fn with_package(name: &str, version: &str, script: &str) -> RealLoader {
    let manifest = format!(r#"{{"dependencies": {{"{name}": "{version}"}}}}"#);
    RealLoader::new(name, ("package.json", &manifest), script)
}

#[test]
#[ignore = "needs the dotenv package"]
fn dotenv_agrees() {
    let dotenv = with_package("dotenv", "18", DOTENV);
    dotenv.assert_same_reading(&[], &[]);
    dotenv.assert_reads_what_is_written(&[]);
}

#[test]
#[ignore = "needs the @next/env package"]
fn next_agrees_and_never_reads_the_file_of_another_mode() {
    let script =
        r#"node -p 'JSON.stringify(require("@next/env").loadEnvConfig(".", true).combinedEnv)'"#;
    let next = with_package("next", "16", script);
    next.assert_same_file_order(&["", "NODE_ENV=staging", "GIT_ENV=test NODE_ENV=test"]);
    next.assert_same_reading(&[], EXPANDED_TWICE);
    next.assert_reads_what_is_written(&[]);

    // The file of a chosen environment is still a layer, whose values git env gives to the app.
    next.project.write(".env.staging", "STAGED=1\n");
    assert!(next.loaded("NODE_ENV=staging")["STAGED"].is_null());
    assert_eq!(next.project.get_with(["-e", "staging", "STAGED"]), "1");
}

#[test]
#[ignore = "needs Vite 7 and 8"]
fn each_version_of_vite_agrees() {
    for (version, directory) in
        [("^7.1", "npm/node_modules/vite7"), ("^8.0", "vite8/node_modules/vite")]
    {
        let vite = with_package("vite", version, &vite_script(directory));
        vite.assert_same_file_order(&["", "GIT_ENV=test", "GIT_ENV=staging"]);
        vite.assert_same_reading(&[], EXPANDED_TWICE);
        vite.project.write(".env", "\u{feff}FIRST=a\n");
        vite.assert_agrees_on("", &["FIRST"]);
        vite.assert_reads_what_is_written(&[]);
    }
}

#[test]
fn vite_skips_a_line_only_if_it_is_known_to_be_version_8() {
    let project = Sandbox::new("A: 1\n");
    for range in ["latest", "^7 || ^8", "7.3.0"] {
        project.write("package.json", format!(r#"{{"devDependencies": {{"vite": "{range}"}}}}"#));
        assert_eq!(project.get("A"), "1", "{range}");
    }
    project.write("node_modules/vite/package.json", r#"{"version": "8.0.1"}"#);
    project.git_env(["list"]).stderr_has("Vite skips A");
    project
        .try_git_env(["set", "A=2", "-f", ".env"])
        .exits(1)
        .stderr_has("Vite would misread the line of A");
}

#[test]
#[ignore = "needs Bun"]
fn bun_agrees() {
    let script = r#""$NODE_PATH/.bin/bun" -e 'console.log(JSON.stringify(process.env))'"#;
    let bun = RealLoader::new("bun", ("bun.lock", ""), script);
    bun.assert_same_file_order(&["", "NODE_ENV=test", "NODE_ENV=production", "NODE_ENV=staging"]);
    bun.assert_same_reading(&[], &[]);
    bun.assert_reads_what_is_written(&[]);

    bun.project.write(".env", "LOW=1\nUP=${HIGH}${LATER}${NONE:-${LOW}}${LOW:+x}\nLATER=3\n");
    bun.project.write(".env.local", "HIGH=2\nDOWN=x${LOW}\n");
    bun.assert_agrees_on("", &["UP", "DOWN"]);
}
