//! Values that are written when no loader is known.

use serde_json::json;

use crate::sandbox::{Sandbox, contains_text, random_text};

#[test]
#[ignore = "needs node 20.6 or later, bash, dotenv and python-dotenv"]
fn all_loaders_agree_on_a_value_that_is_written_without_a_warning() {
    let project = Sandbox::new("");
    let mut expected = serde_json::Map::new();
    let fixed = ["plain", "two words #1", "it's", "a\"b", "line\nline", "C:\\new", "é=&;|*", "5$"];
    let random =
        (0..100).map(|n| random_text(&n.to_string(), "abn1 #=$\\'\"`{}(:-\n\t", 1 + n % 7));
    for (n, value) in fixed.map(String::from).into_iter().chain(random).enumerate() {
        let set = |flag| {
            project
                .command("git")
                .args(["env", "set", flag, &format!("V{n}={value}")])
                .output()
                .unwrap()
        };
        if !contains_text(&set("-n").stderr, "would read") {
            assert!(set("--apply").status.success());
            expected.insert(format!("V{n}"), json!(value));
        }
    }
    assert!(
        expected.len() > 70 && (0..fixed.len()).all(|n| expected.contains_key(&format!("V{n}")))
    );
    let tools = format!("{}/target/ci-tools", env!("CARGO_MANIFEST_DIR"));
    let dotenvy = dotenvy::from_path_iter(project.dir.join(".env")).unwrap().map(Result::unwrap);
    let scripts = [
        "node --env-file=.env -p 'JSON.stringify(process.env)'".into(),
        "bash -c 'set -a; . ./.env; node -p \"JSON.stringify(process.env)\"'".into(),
        format!(
            r#"NODE_PATH='{tools}/npm/node_modules' node -p 'JSON.stringify(require("dotenv").parse(require("fs").readFileSync(".env")))'"#
        ),
        format!(
            r#"'{tools}/venv/bin/python' -c 'import dotenv, json; print(json.dumps(dotenv.dotenv_values(".env")))'"#
        ),
    ];
    let readings =
        scripts.iter().map(|script: &String| (script.as_str(), project.sh(script).json()));
    for (reader, found) in readings.chain([("dotenvy", dotenvy.collect())]) {
        expected
            .iter()
            .for_each(|(name, value)| assert_eq!(&found[name], value, "{name}: {reader}"));
    }
}
