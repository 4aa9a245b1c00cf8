//! `git env export`.

use serde_json::json;

use crate::sandbox::{Sandbox, TRICKY_VALUES};

#[test]
fn special_characters_stay_literal_in_every_format() {
    let project = Sandbox::new("odd.name=1\n");
    let assignments = TRICKY_VALUES.iter().enumerate().map(|(n, value)| format!("V{n}={value}"));
    assert!(
        project
            .command("git")
            .args(["env", "set", "--apply"])
            .args(assignments)
            .output()
            .unwrap()
            .status
            .success()
    );
    let print: String = (0..TRICKY_VALUES.len()).map(|n| format!(" \"$V{n}\"")).collect();
    project.write(
        "../check",
        format!("eval \"$(git env export --format shell)\" && printf '%s\\000'{print}"),
    );
    for shell in ["sh", "bash"] {
        let run = project
            .sh(&format!("{shell} ../check"))
            .stderr_has("not valid shell variable names: odd.name");
        assert_eq!(run.stdout.split_terminator('\0').collect::<Vec<_>>(), TRICKY_VALUES);
    }
    assert!(!project.has("pwned"));
    let exported = project.git_env(["export", "--format", "json"]).json();
    project.git_env(["export", "-o", "copy.env"]);
    for (n, value) in TRICKY_VALUES.iter().enumerate() {
        assert_eq!(exported[format!("V{n}")], *value);
        assert_eq!(project.get_with([&format!("V{n}"), "-f", "copy.env"]), *value);
    }
}

#[test]
fn export_leaves_secrets_out_and_says_so() {
    let project = Sandbox::new("A=1\nTOKEN=plum-tree-1\n");
    assert_eq!(
        project.try_git_env(["export"]).exits(1).stderr_has("secrets: TOKEN").stdout,
        "A=1\n"
    );
    assert_eq!(project.git_env(["export", "--no-secrets", "--reveal"]).both_streams(), "A=1\n");
    assert_eq!(project.git_env_json(["export", "--no-secrets"])["withheld"], json!(["TOKEN"]));
    assert_eq!(project.git_env(["export", "--reveal"]).stdout, "A=1\nTOKEN=plum-tree-1\n");
    assert_eq!(project.git_env_json(["log"])["entries"][0]["changes"][0]["variable"], "TOKEN");
}

#[test]
fn an_exported_file_is_private_ignored_and_loses_nothing() {
    let project = Sandbox::new("TOKEN=plum-tree-1\n");
    project.write("tracked.json", "{}");
    project.commit_all();
    project.git_env(["export", "--reveal", "--format", "json", "-o", "out.json"]);
    project.git(["check-ignore", "out.json"]);
    project.write("out.json", "mine\n");
    project.run("chmod", ["644", "out.json"]);
    project.git_env(["export", "--reveal", "-o", "out.json"]);
    assert_eq!(
        (project.read("out.json"), project.mode("out.json")),
        ("TOKEN=plum-tree-1\n".into(), 0o600)
    );
    project.git_env(["backup", "restore", "out.json", "--yes"]);
    assert_eq!(project.read("out.json"), "mine\n");

    project
        .try_git_env(["export", "--reveal", "-o", "tracked.json"])
        .exits(1)
        .stderr_has("git could commit tracked.json");
    project
        .try_git_env(["export", "--no-secrets", "-o", ".env"])
        .exits(1)
        .stderr_has("own config files");
    project.write("../far", "theirs\n");
    project.try_git_env(["export", "--reveal", "-o", "../far"]).exits(1).stderr_has("--yes");
    assert_eq!(
        [project.read("tracked.json"), project.read(".env"), project.read("../far")],
        ["{}", "TOKEN=plum-tree-1\n", "theirs\n"]
    );
}

#[test]
fn an_export_replaces_no_file_that_the_settings_name() {
    let project = Sandbox::new("");
    project.write(
        ".git-env.toml",
        "layers = [\"cfg/dev.env\"]\n[services.a]\ncommand = \"true\"\nfiles = [\"app.json\"]\n",
    );
    for (file, text) in [("cfg/dev.env", "A=1\nTOKEN=plum-tree-1\n"), ("app.json", "{}")] {
        project.write(file, text);
        project
            .try_git_env(["export", "--no-secrets", "-o", file])
            .exits(1)
            .stderr_has("own config files");
        assert_eq!(project.read(file), text);
    }
}
