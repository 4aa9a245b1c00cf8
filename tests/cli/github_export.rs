//! `export --format github`, against a model of how GitHub's runner reads a step's output and the
//! file in `GITHUB_ENV`.

use std::collections::BTreeMap;

use serde_json::json;

use crate::sandbox::{McpClient, Run, Sandbox};

/// The masks in a step's output. Every line must be that command. Like .NET, the runner also ends a
/// line at a lone CR.
fn masks_in(output: &str) -> Vec<String> {
    let mask = |line: &str| {
        let data = line.strip_prefix("::add-mask::").unwrap_or_else(|| panic!("logged: {line:?}"));
        assert!(!data.trim().is_empty());
        data.replace("%0D", "\r").replace("%0A", "\n").replace("%25", "%")
    };
    output.split_terminator(['\r', '\n']).map(mask).collect()
}

/// The variables in the file. Only LF ends a line there.
fn variables_in(file: &str) -> BTreeMap<String, String> {
    let mut variables = BTreeMap::new();
    let mut lines = file.split_terminator('\n');
    while let Some(line) = lines.by_ref().find(|line| !line.is_empty()) {
        let (name, value) = match line.split_once("<<").filter(|(name, _)| !name.contains('=')) {
            Some((name, delimiter)) => {
                assert!(lines.clone().any(|line| line == delimiter));
                let value = lines.by_ref().take_while(|line| *line != delimiter);
                (name, Vec::from_iter(value).join("\n"))
            }
            None => line.split_once('=').map(|(name, value)| (name, value.to_owned())).unwrap(),
        };
        variables.insert(name.to_owned(), value);
    }
    variables
}

/// Runs the export in a new step, and returns the variables that the step has set.
fn step(project: &Sandbox, options: &[&str]) -> (Run, BTreeMap<String, String>) {
    project.write("../step", "EARLIER=1");
    let mut command = project.command("git");
    command.args(["env", "export", "--format", "github"]).args(options);
    let run = command.env("GITHUB_ENV", project.home.join("step")).output().unwrap();
    let mut variables = variables_in(&project.read("../step"));
    assert_eq!(variables.remove("EARLIER").as_deref(), Some("1"));
    (run.into(), variables)
}

#[test]
fn hostile_values_arrive_exactly_and_every_line_of_them_is_masked() {
    let values = [
        "plum\rtree",
        "plum-1\r\ntree-1\r\n",
        "\n\nplum-2\n\n",
        "  plum-3  \n\ttree-3",
        "plum%0Atree%25%0D%",
        "plum-4\n::stop-commands::x\n::error::tree-4",
        "##[error]plum-5",
        "plum-6\nEOF\ngit_env_\nINJECTED=1\nOTHER<<EOF",
        "plum-7\r",
        "\n",
        "",
    ];
    let project = Sandbox::new("PORT=3000\nDB=postgres://app:pear-tree-81@db/app\n");
    let names = (0..values.len()).map(|index| format!("SECRET_{index}"));
    let mut expected: BTreeMap<_, _> = names.zip(values.map(String::from)).collect();
    let options = Vec::from_iter(expected.iter().map(|(name, it)| format!("--set={name}={it}")));
    let (run, variables) = step(&project, &Vec::from_iter(options.iter().map(String::as_str)));
    let run = run.exits(0);
    expected.insert("PORT".into(), "3000".into());
    expected.insert("DB".into(), "postgres://app:pear-tree-81@db/app".into());
    assert_eq!(variables, expected);

    let masks = masks_in(&run.stdout);
    let lines = values.iter().flat_map(|value| value.split(['\r', '\n'])).map(str::trim);
    for line in lines.filter(|line| !line.is_empty()).chain(["pear-tree-81"]) {
        assert!(masks.iter().any(|mask| mask == line), "{line:?} is not in {masks:?}");
    }
    assert!(!masks.contains(&"3000".into()) && !run.stderr.contains("plum"));
    project.git_env(["log"]).stdout_has("reveal");
}

#[test]
fn nothing_is_written_or_printed_if_one_variable_fails() {
    let project = Sandbox::new("");
    for (line, cause) in [
        ("Z=${MISSING:?needed}", "MISSING"),
        ("Z=op://dev/db/password", "cannot be fetched"),
        ("BASH_ENV=./script", "BASH_ENV would choose the code"),
        ("Npm_Config_Script_Shell=./script", "Npm_Config_Script_Shell would choose"),
        ("PIP_INDEX_URL=x\nRUSTC_WRAPPER=x", "PIP_INDEX_URL, RUSTC_WRAPPER would choose"),
        ("LD_PRELOAD=./library", "--only '*' --only LD_PRELOAD"),
    ] {
        project.write(".env.development", format!("API_TOKEN=plum-tree-1\n{line}\n"));
        project.commit_all();
        let (run, variables) = step(&project, &[]);
        assert_eq!(run.exits(1).stderr_has(cause).stdout, "");
        assert!(variables.is_empty());
    }
    assert_eq!(step(&project, &["--only", "*", "--only", "LD_PRELOAD"]).1.len(), 2);
    assert_eq!(Vec::from_iter(step(&project, &["--only", "API_*"]).1.into_keys()), ["API_TOKEN"]);

    // These lines set no variable with such a name, so they cannot reach the file's syntax.
    project.write(".env.development", "A<<EOF=1\n\"B=C\"=2\nD=3\n");
    assert_eq!(Vec::from_iter(step(&project, &[]).1.into_keys()), ["D"]);
    assert!(step(&project, &["--set", "A<<EOF=1"]).1.is_empty());
}

#[test]
fn the_runners_own_names_are_left_out_and_json_stays_valid() {
    let project = Sandbox::new("node_options=-x\nGITHUB_PATH=x\nGITHUB_TOKEN=plum-tree-1\nA=1\n");
    let (run, variables) = step(&project, &["--json"]);
    assert_eq!(Vec::from_iter(variables.into_keys()), ["A", "GITHUB_TOKEN"]);
    assert_eq!(run.json()["withheld"], json!(["GITHUB_PATH", "node_options"]));
    assert_eq!(run.json()["masked"], json!(["GITHUB_TOKEN"]));
    assert_eq!(masks_in(&run.stderr), ["plum-tree-1"]);
    assert!(!run.stdout.contains("plum"));

    let (run, variables) = step(&project, &["--no-secrets"]);
    assert_eq!(Vec::from_iter(variables.into_keys()), ["A"]);
    assert_eq!(run.exits(0).stdout, "");
}

#[test]
fn no_secret_leaves_unless_a_runner_can_mask_it() {
    let project = Sandbox::new("API_TOKEN=plum-tree-1\n");
    let export = "git env export --format github";
    for script in [
        format!("{export} --reveal"),
        format!("GITHUB_ENV= {export}"),
        format!("GITHUB_ENV=/dev/stdout {export}"),
        format!("GITHUB_ENV=~/missing/step {export}"),
        format!("GITHUB_ENV=~/step {export} >> ~/step"),
        format!("GITHUB_ENV=~/step {export} > /dev/null"),
        format!("GITHUB_ENV=~/step {export} > masks.txt"),
        format!("GITHUB_ENV=~/step {export} -o other"),
    ] {
        project.write("../step", "");
        assert!(!project.try_sh(&script).exits(2).both_streams().contains("plum"), "{script}");
        assert_eq!(project.read("../step"), "");
    }
    assert_eq!(project.read("masks.txt"), "");
    let call = McpClient::start(&project, "").call("env_export", json!({ "format": "github" }));
    assert!(call.code != 0 && !call.both_streams().contains("plum"));
}

#[test]
fn the_braces_of_a_json_secret_are_not_masked_in_the_whole_log() {
    let project =
        Sandbox::new("A_SECRET='{\n  \"k\": [\n    \"plum-tree-1\"\n  ]\n}'\nB_SECRET='!?!'\n");
    let masks = masks_in(&step(&project, &[]).0.exits(0).stdout);
    // The runner also masks each line of a mask.
    let lines = Vec::from_iter(masks.iter().flat_map(|mask| mask.lines()).map(str::trim));
    assert!(
        ["\"k\": [", "\"plum-tree-1\"", "!?!"].iter().all(|it| lines.contains(it)),
        "{lines:?}"
    );
    assert!(["{", "]", "}"].iter().all(|it| !lines.contains(it)), "{lines:?}");
}

#[test]
fn an_environment_without_a_file_is_refused() {
    let project = Sandbox::new("API_TOKEN=plum-tree-1\n");
    project.write(".env.production", "API_TOKEN=plum-tree-2\n");
    let (run, variables) = step(&project, &["-e", "prodution"]);
    assert_eq!(run.exits(1).stderr_has("did you mean production?").stdout, "");
    assert!(variables.is_empty());
    assert_eq!(step(&project, &["-e", "production"]).1["API_TOKEN"], "plum-tree-2");
}
