//! Staging changes with `set` and `unset`, and writing them with `apply`.

use serde_json::json;

use crate::sandbox::{Sandbox, column, github_token};

const ENV: &str =
    "# The backend.\nAPI_ENDPOINT=http://localhost:3001\nSTRIPE_KEY=plum-tree-1\nDEBUG=false\n";

#[test]
fn set_stages_and_apply_changes_one_line() {
    let project = Sandbox::new(ENV);
    insta::assert_snapshot!(project.transcript(&[
        "git env set API_ENDPOINT=http://localhost:9999",
        "git env",
        "git env get API_ENDPOINT",
    ]), @"
    $ git env set API_ENDPOINT=http://localhost:9999
    [stdout]
    --- a/.env
    +++ b/.env
    @@ -1,4 +1,4 @@
     # The backend.
    -API_ENDPOINT=http://localhost:3001
    +API_ENDPOINT=http://localhost:9999
     STRIPE_KEY=***redacted***
     DEBUG=false
    [stderr]
    staged 1 change to .env
    hint: write it with `git env apply`, or discard it with `git env reset`
    [exit 0]

    $ git env
    [stdout]
    Environment development: .env

    Staged (`git env apply` writes it, `git env reset` discards it):
      changed  .env  API_ENDPOINT  http://localhost:3001 -> http://localhost:9999
    [exit 0]

    $ git env get API_ENDPOINT
    [stdout]
    http://localhost:3001
    [stderr]
    note: a change to API_ENDPOINT is staged, and takes effect when you run `git env apply`
    [exit 0]
    ");
    assert_eq!(project.read(".env"), ENV);
    let diff = project.git_env(["diff"]).stdout;
    assert_eq!(project.git_env(["apply"]).stderr_has("applied 1 change to .env").stdout, diff);
    assert_eq!(project.read(".env"), ENV.replace("3001", "9999"));
    assert_eq!(project.git_env(["diff"]).stdout, "");
}

#[test]
fn a_changed_secret_shows_as_a_changed_line() {
    let project = Sandbox::new(ENV);
    project
        .sh("echo plum-tree-2 | git env set STRIPE_KEY")
        .stdout_has("-STRIPE_KEY=***redacted***\n+STRIPE_KEY=***redacted***\n");
    project
        .git_env(["diff", "--reveal"])
        .stdout_has("-STRIPE_KEY=plum-tree-1\n+STRIPE_KEY=plum-tree-2\n");
}

#[test]
fn the_outcome_in_json_has_its_documented_fields() {
    let project = Sandbox::new(ENV);
    let outcome = project.git_env_json(["set", "DEBUG=true", "STRIPE_KEY=other-plum", "--apply"]);
    assert_eq!(outcome["status"], "applied");
    assert_eq!(
        outcome["changes"][1],
        json!({
            "file": ".env", "variable": "DEBUG", "action": "changed",
            "previous": "false", "current": "true", "restart_required": false,
        })
    );
    assert_eq!(outcome["changes"][0]["current"], "***redacted***");
    assert_eq!((&outcome["restarts"], &outcome["git_staged"]), (&json!([]), &json!([])));
    assert_eq!(project.read(outcome["backups"][0]["path"].as_str().unwrap()), ENV);
    project.git_env(["snapshot", "restore", outcome["snapshot"].as_str().unwrap()]);
    assert_eq!(project.read(".env"), ENV);
    assert_eq!(project.git_env_json(["set", "DEBUG=false", "--apply"])["status"], "unchanged");
}

#[test]
fn get_returns_exactly_the_value_that_was_set() {
    let project = Sandbox::new("word=x\n");
    for value in [
        "pa$word",
        "${word}",
        "$(touch ran)",
        "a #b",
        "it's \"both\" \\",
        "two\nlines",
        " é🔑 ",
        "-n",
    ] {
        project.git_env(["set", &format!("TEXT={value}"), "--apply"]);
        assert_eq!(project.get("TEXT"), value);
    }
    assert!(!project.has("ran"));
    project.git_env(["set", "--template", "TEXT=${word}/${NOTHING:-y}", "--apply"]);
    assert_eq!(project.get("TEXT"), "x/y");
}

#[test]
fn apply_keeps_a_hand_edit_made_after_staging_and_stops_on_a_conflict() {
    let project = Sandbox::new("A=1\nB=1\n");
    project.git_env(["set", "A=2"]);
    project.append(".env", "C=hand # mine\n");
    project.git_env(["apply"]);
    assert_eq!(project.read(".env"), "A=2\nB=1\nC=hand # mine\n");

    project.git_env(["set", "A=3", "B=3"]);
    project.write(".env", "A=2\nB=hand\n");
    project
        .try_git_env(["apply"])
        .exits(1)
        .stderr_has(".env:2: B was edited manually after a change to it was staged");
    assert_eq!(project.read(".env"), "A=2\nB=hand\n");
    project.git_env(["reset", "B"]);
    project.git_env(["apply"]);
    assert_eq!(project.read(".env"), "A=3\nB=hand\n");
}

#[test]
fn set_with_apply_leaves_other_edits_staged() {
    let project = Sandbox::new("A=1\nB=1\n");
    project.git_env(["set", "A=2", "B=2"]);
    project.git_env(["set", "B=3", "--apply"]).stderr_has("still staged, and were not applied: A");
    assert_eq!(project.read(".env"), "A=1\nB=3\n");
    assert_eq!(column(&project.git_env_json(["status"])["staged"], "variable"), ["A"]);
    project.git_env(["set", "A=1"]);
    assert_eq!(project.git_env_json(["status"])["staged"], json!([]));
}

#[test]
fn a_dry_run_writes_nothing_anywhere() {
    let project = Sandbox::new(ENV);
    for command in [
        &["set", "DEBUG=1"][..],
        &["set", "DEBUG=1", "--apply"],
        &["unset", "DEBUG", "--restart"],
        &["use", "test"],
        &["set", "A=1", "--temporary"],
    ] {
        assert_eq!(
            project.git_env_json([command, &["--dry-run"]].concat())["status"],
            "planned",
            "{command:?}"
        );
    }
    assert!(!project.has(".git/env") && !project.has("../.local"));
    project.git_env(["set", "DEBUG=1"]);
    project.git_env(["apply", "--dry-run"]);
    project.git_env(["reset", "--dry-run"]);
    assert_eq!(project.read(".env"), ENV);
    assert_eq!(column(&project.git_env_json(["status"])["staged"], "variable"), ["DEBUG"]);
}

#[test]
fn apply_keeps_permissions_symlinks_and_hard_links() {
    let project = Sandbox::new("");
    project.write("../common.env", "\u{feff}A=1\r\nB=2");
    project.run("chmod", ["640", "../common.env"]);
    project.run("ln", ["-sf", "../common.env", ".env"]);
    project.git_env(["set", "A=x", "--apply"]);
    assert!(project.dir.join(".env").is_symlink());
    assert_eq!(
        (project.read("../common.env").as_str(), project.mode(".env")),
        ("\u{feff}A=x\r\nB=2", 0o640)
    );
    project.run("ln", ["../common.env", "../twin"]);
    project.git_env(["unset", "A", "--apply"]);
    assert_eq!(project.read("../twin"), "\u{feff}B=2");
}

#[test]
fn a_new_file_is_private_and_ignored() {
    let project = Sandbox::new("");
    project
        .sh("rm .env .gitignore && mkdir src && cd src && git env set TOKEN=plum-tree-1 --apply")
        .stderr_has("now ignored");
    assert_eq!(
        (project.read(".env").as_str(), project.mode(".env")),
        ("TOKEN=plum-tree-1\n", 0o600)
    );
    assert_eq!(project.git(["status", "--porcelain"]).stdout, "");
}

#[test]
fn a_secret_stays_out_of_a_file_that_git_could_commit() {
    for prepare in ["git add -f .env", "rm .gitignore"] {
        let project = Sandbox::new("TOKEN=\n");
        project.sh(prepare);
        project
            .try_git_env(["set", "-f", ".env", "TOKEN=plum-tree-1"])
            .exits(1)
            .stderr_has("TOKEN is a secret, and git");
        project
            .git_env(["set", "TOKEN=plum-tree-1", "NAME=shop", "--apply"])
            .stderr_has("so it goes to .env.local");
        assert_eq!(project.read(".env"), "TOKEN=\nNAME=shop\n");
        assert_eq!(project.get("TOKEN"), "plum-tree-1");
        project.git(["check-ignore", ".env.local"]);
        project
            .git_env(["set", "-f", ".env", "TOKEN=for-everyone", "--allow", "tracked", "--apply"])
            .stderr_has(".env.local overrides TOKEN");
    }
}

#[test]
fn apply_checks_again_whether_git_tracks_the_file() {
    let project = Sandbox::new("A=1\n");
    project.git_env(["set", "TOKEN=plum-tree-1"]);
    project.git(["add", "-f", ".env"]);
    project.try_git_env(["apply"]).exits(1).stderr_has("git tracks .env");
    assert_eq!(project.read(".env"), "A=1\n");
}

#[test]
fn git_add_stages_only_a_tracked_file() {
    let project = Sandbox::new("A=1\n");
    project.write(".env.development", "B=1\n");
    project.commit_all();
    assert_eq!(
        project.git_env_json(["set", "A=2", "B=2", "--apply", "--git-add"])["git_staged"],
        json!([".env.development"])
    );
    assert_eq!(project.git(["status", "--porcelain"]).stdout, "M  .env.development\n");
    project.git_env(["undo"]).stderr_has("git's index still has the change to .env.development");
}

#[test]
fn status_shows_hand_edits_since_the_last_snapshot() {
    let project = Sandbox::new(ENV);
    project.write("api/.env", "A=1\n");
    project.git_env(["snapshot", "create"]);
    project.remove("api/.env");
    project.write(".env", "API_ENDPOINT=http://elsewhere\nSTRIPE_KEY=plum-tree-2\nNEW=\n");
    insta::assert_snapshot!(project.transcript(&["git env status"]), @r#"
    $ git env status
    [stdout]
    Environment development: .env

    Edited manually (`git env restore` reverts the last edit):
      removed  api/.env
      changed  .env      API_ENDPOINT  http://localhost:3001 -> http://elsewhere
      changed  .env      STRIPE_KEY    ***redacted*** -> ***redacted***
      added    .env      NEW           ""
      removed  .env      DEBUG         false
    [stderr]
    hint: api/.env was deleted; restore it with `git env restore -f api/.env`
    [exit 0]
    "#);
}

#[test]
fn control_characters_in_a_value_are_escaped() {
    let project = Sandbox::new("TITLE='\x1b]0;x\x07'\n");
    for command in [&["list"][..], &["explain", "TITLE"], &["set", "A=1"]] {
        let output = project.git_env(command).stdout_has("\\u{1b}]0;x").both_streams();
        assert!(!output.contains(['\x1b', '\x07']), "{command:?}");
    }
    assert_eq!(project.get("TITLE"), "\x1b]0;x\x07");
}

#[test]
fn a_new_file_behind_a_symlink_is_ignored_where_it_really_is() {
    let project = Sandbox::new("");
    project.remove(".env");
    project.run("mkdir", ["config"]);
    project.run("ln", ["-s", "config/dev.env", ".env"]);
    project.git_env(["set", "TOKEN=plum-tree-1", "--apply"]);
    assert_eq!(project.git(["status", "--porcelain", "-uall"]).stdout, "?? .gitignore\n");
}

#[test]
fn likely_typos_are_mentioned() {
    let project = Sandbox::new("APP_DEBUG=true\nNODE_1=a\n");
    project.write(".env.production", "");
    project
        .git_env(["set", "APP_DEBG=false", "--apply"])
        .stderr_has("`APP_DEBG` is new, and .env already has `APP_DEBUG`");
    assert!(!project.git_env(["set", "NODE_2=b"]).both_streams().contains("is new"));
    project.git_env(["list", "-e", "prod"]).stderr_has("did you mean production?");
    project.git_env(["log", "APP_DEGB"]).stderr_has("did you mean APP_DEBG?");
    project.try_git_env(["snapshot"]).exits(2).stderr_has("create, list, show, restore");
    project
        .try_sh("echo x | git env set TOKEN dXNlcjpwbHVtMg== --apply")
        .exits(2)
        .stderr_has("argument 2");
}

#[test]
fn a_secret_in_a_comment_or_an_overridden_line_stays_out_of_a_tracked_file() {
    let project = Sandbox::new("A=1\n");
    let token = github_token("aside");
    project.write(".env.local", "DB_PASSWORD=plum-tree-1\n");
    project.git(["add", "-f", ".env"]);
    for lines in
        [format!("# {token}\n"), "# was plum-tree-1\n".into(), "TOKEN=plum-tree-2\nTOKEN=\n".into()]
    {
        project.write("../new", format!("A=1\n{lines}"));
        project.try_sh("git env write .env --apply < ~/new").exits(1).stderr_has("git tracks .env");
    }
    project.write("../new", "A=1\n# DB_PASSWORD=ask a teammate\nAPI_KEY= # from the dashboard\n");
    project.sh("git env write .env --apply < ~/new");
}
