//! Secrets in recorded versions that were saved in the middle of an edit.

use crate::manual_edits::with_history;
use crate::sandbox::{Sandbox, contains_text};

fn record(project: &Sandbox, file: &str, versions: &[&str]) {
    for version in versions {
        project.write(file, version);
        project.try_git_env(["status"]);
    }
}

/// Whether a backup has `text`.
fn is_stored(project: &Sandbox, text: &str) -> bool {
    !project.try_run("grep", ["-rl", text, "../.local"]).stdout.is_empty()
}

#[test]
fn purge_removes_values_from_comments_and_from_versions_that_do_not_parse() {
    let project = with_history("TOKEN=leaked-plum-1\n");
    let current = "TOKEN=\"fresh\\nplum\"\nMY_TOKEN=kept-plum\n";
    let versions = [
        "TOKEN=leaked-plum-2\nX=\"open\n",
        "export TOKEN='leaked-plum-3\nMY_TOKEN=other-plum\n",
        "TOKEN=\"first-line\nleaked-plum-4\"\nX='open\n",
        &format!("{current}X='open\n"),
        &format!("# TOKEN: ask the team\n# TOKEN=leaked-plum-5\n#TOKEN=leaked\n{current}"),
        current,
    ];
    record(&project, ".env", &versions);

    project.git_env(["backup", "purge", "TOKEN", "--yes"]).stderr_has("removed 6 old values");

    assert!(!is_stored(&project, "leaked"));
    assert!(is_stored(&project, "other-plum") && is_stored(&project, "ask the team"));
    assert_eq!(project.git_env_json(["backup", "purge", "TOKEN", "--dry-run"])["values"], 0);
    project.git_env(["snapshot", "restore"]);
    assert!(project.read(".env").ends_with(&format!("#TOKEN=purged\n{current}")));
}

#[test]
fn purge_removes_the_value_from_before_a_syntax_error_from_the_record_of_the_fix() {
    let project = with_history("TOKEN=leaked-plum\n");
    record(&project, ".env", &["TOKEN=\"open\n", "TOKEN=fresh-plum\n"]);
    project.git_env(["log", "TOKEN", "--reveal", "-n1"]).stdout_has("leaked-plum");

    project.git_env(["backup", "purge", "TOKEN", "--yes"]);

    assert!(!project.git_env(["log", "--reveal"]).stdout.contains("leaked"));
}

#[test]
fn purge_says_when_an_unparsed_value_may_belong_to_another_key() {
    let project = Sandbox::new("");
    project.write(".git-env.toml", "files = [\"app.json\"]\n");
    let current = r#"{"db": {"token": "fresh-plum"}}"#;
    record(&project, "app.json", &[current, r#"{"db": {"token": "leaked-plum", "#, current]);
    project.git_env(["backup", "purge", "db.token", "--yes"]);
    assert!(!is_stored(&project, "leaked-plum"));

    let two_keys = r#"{"db": {"token": "fresh-plum"}, "mail": {"token": "mail-plum"}}"#;
    record(&project, "app.json", &[r#"{"mail": {"token": "unsure-plum", "#, two_keys]);
    let purge = project.try_git_env(["backup", "purge", "db.token", "--yes"]);
    purge.exits(1).stderr_has("not complete: stored versions of app.json");
    assert!(is_stored(&project, "unsure-plum"));
}

#[test]
fn a_known_secret_in_the_place_of_a_key_is_neither_printed_nor_stored() {
    let names = "A_PASSWORD=password\nB_PASSWORD=DB_HOST_NAME\nC_PASSWORD=shopping\n";
    let project = with_history(&format!("{names}PASSWORD=hunter2plumtree\n"));
    let ordinary = "password=1\nDB_HOST_NAME=1\nshopping_port=1\n";
    project.write(".env", format!("{names}PASSWORD=\nhunter2plumtree=\n{ordinary}"));

    for command in
        ["log", "status", "diff", "list", "blame", "check", "snapshot list", "log --json"]
    {
        let shown = project.try_sh(&format!("git env {command}")).both_streams();
        assert!(!shown.contains("plumtree"), "{command}: {shown}");
    }
    let log = project.git_env(["log"]).stdout;
    for name in [" password ", "DB_HOST_NAME", "shopping_port"] {
        assert!(log.contains(name), "{log}");
    }
    project.try_run("grep", ["-rq", "plumtree", ".git"]).exits(1);
    assert!(!contains_text(&project.git_objects(), "plumtree"));
    assert!(contains_text(&project.git_objects(), "shopping_port"));

    project.sh("GIT_EDITOR='sed -i s/port=1/port=2/' git env edit --apply");
    assert!(project.read(".env").contains("\nhunter2plumtree=\n"));
    assert_eq!(project.get("shopping_port"), "2");
}
