//! Staging and applying.

use serde_json::json;

use crate::sandbox::{Sandbox, column};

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
    --- a/.env
    +++ b/.env
    @@ -1,4 +1,4 @@
     # The backend.
    -API_ENDPOINT=http://localhost:3001
    +API_ENDPOINT=http://localhost:9999
     STRIPE_KEY=***redacted***
     DEBUG=false
    staged 1 change to .env
    hint: write it with `git env apply`, or drop it with `git env reset`
    $ git env
    Environment development: .env

    Staged (`git env apply` writes it, `git env reset` drops it):
      changed  .env  API_ENDPOINT  http://localhost:3001 -> http://localhost:9999
    $ git env get API_ENDPOINT
    note: a change to API_ENDPOINT is staged, and waits for `git env apply`
    http://localhost:3001
    ");
    assert_eq!(project.read(".env"), ENV);
    let diff = project.ok("git env diff").stdout;
    assert_eq!(project.ok("git env apply").says("applied 1 change to .env").stdout, diff);
    assert_eq!(project.read(".env"), ENV.replace("3001", "9999"));
    assert_eq!(project.ok("git env diff").stdout, "");
}

#[test]
fn a_changed_secret_shows_as_a_changed_line() {
    let project = Sandbox::new(ENV);
    project
        .ok("echo plum-tree-2 | git env set STRIPE_KEY")
        .says("-STRIPE_KEY=***redacted***\n+STRIPE_KEY=***redacted***\n");
    project.ok("git env diff --reveal").says("-STRIPE_KEY=plum-tree-1\n+STRIPE_KEY=plum-tree-2\n");
}

#[test]
fn the_outcome_in_json_has_its_documented_fields() {
    let project = Sandbox::new(ENV);
    let outcome = project.json("set DEBUG=true STRIPE_KEY=other-plum --apply");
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
    project.ok(&format!("git env snapshot restore {}", outcome["snapshot"].as_str().unwrap()));
    assert_eq!(project.read(".env"), ENV);
    assert_eq!(project.json("set DEBUG=false --apply")["status"], "unchanged");
}

#[test]
fn what_is_set_is_what_is_read_back() {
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
        let mut set = project.command("git");
        assert!(
            set.args(["env", "set", &format!("TEXT={value}"), "--apply"])
                .output()
                .unwrap()
                .status
                .success()
        );
        assert_eq!(project.get("TEXT"), value);
    }
    assert!(!project.has("ran"));
    project.ok("git env set --template 'TEXT=${word}/${NOTHING:-y}' --apply");
    assert_eq!(project.get("TEXT"), "x/y");
}

#[test]
fn a_hand_edit_made_in_between_survives_unless_it_clashes() {
    let project = Sandbox::new("A=1\nB=1\n");
    project.ok("git env set A=2 && echo 'C=hand # mine' >> .env && git env apply");
    assert_eq!(project.read(".env"), "A=2\nB=1\nC=hand # mine\n");

    project.ok("git env set A=3 B=3");
    project.write(".env", "A=2\nB=hand\n");
    project.sh("git env apply").exits(1).says(".env:2: B was edited by hand after it was staged");
    assert_eq!(project.read(".env"), "A=2\nB=hand\n");
    project.ok("git env reset B && git env apply");
    assert_eq!(project.read(".env"), "A=3\nB=hand\n");
}

#[test]
fn applying_at_once_leaves_other_edits_staged() {
    let project = Sandbox::new("A=1\nB=1\n");
    project.ok("git env set A=2 B=2");
    project.ok("git env set B=3 --apply").says("still staged, and not applied: A");
    assert_eq!(project.read(".env"), "A=1\nB=3\n");
    assert_eq!(column(&project.json("status")["staged"], "variable"), ["A"]);
    project.ok("git env set A=1");
    assert_eq!(project.json("status")["staged"], json!([]));
}

#[test]
fn a_dry_run_writes_nothing_anywhere() {
    let project = Sandbox::new(ENV);
    for command in [
        "set DEBUG=1",
        "set DEBUG=1 --apply",
        "unset DEBUG --restart",
        "use test",
        "set A=1 --temporary",
    ] {
        assert_eq!(project.json(&format!("{command} --dry-run"))["status"], "planned", "{command}");
    }
    assert!(!project.has(".git/env") && !project.has("../.local"));
    project.ok("git env set DEBUG=1 && git env apply --dry-run && git env reset --dry-run");
    assert_eq!(project.read(".env"), ENV);
    assert_eq!(column(&project.json("status")["staged"], "variable"), ["DEBUG"]);
}

#[test]
fn mode_symlink_and_hard_link_stay() {
    let project = Sandbox::new("");
    project.write("../common.env", "\u{feff}A=1\r\nB=2");
    project.ok("chmod 640 ../common.env && ln -sf ../common.env .env && git env set A=x --apply");
    assert!(project.dir.join(".env").is_symlink());
    assert_eq!(
        (project.read("../common.env").as_str(), project.mode(".env")),
        ("\u{feff}A=x\r\nB=2", 0o640)
    );
    project.ok("ln ../common.env ../twin && git env unset A --apply");
    assert_eq!(project.read("../twin"), "\u{feff}B=2");
}

#[test]
fn a_new_file_is_private_and_ignored() {
    let project = Sandbox::new("");
    project
        .ok("rm .env .gitignore && mkdir src && cd src && git env set TOKEN=plum-tree-1 --apply")
        .says("now ignored");
    assert_eq!(
        (project.read(".env").as_str(), project.mode(".env")),
        ("TOKEN=plum-tree-1\n", 0o600)
    );
    assert_eq!(project.ok("git status --porcelain").stdout, "");
}

#[test]
fn a_secret_stays_out_of_a_file_that_git_could_commit() {
    for prepare in ["git add -f .env", "rm .gitignore"] {
        let project = Sandbox::new("TOKEN=\n");
        project.ok(prepare);
        project
            .sh("git env set -f .env TOKEN=plum-tree-1")
            .exits(1)
            .says("TOKEN is a secret, and git");
        project
            .ok("git env set TOKEN=plum-tree-1 NAME=shop --apply")
            .says("so it goes to .env.local");
        assert_eq!(project.read(".env"), "TOKEN=\nNAME=shop\n");
        assert_eq!(project.get("TOKEN"), "plum-tree-1");
        project.ok("git check-ignore .env.local");
        project
            .ok("git env set -f .env TOKEN=for-everyone --allow tracked --apply")
            .says(".env.local hides TOKEN");
    }
}

#[test]
fn apply_checks_again_whether_git_tracks_the_file() {
    let project = Sandbox::new("A=1\n");
    project.ok("git env set TOKEN=plum-tree-1 && git add -f .env");
    project.sh("git env apply").exits(1).says("git tracks .env");
    assert_eq!(project.read(".env"), "A=1\n");
}

#[test]
fn git_add_stages_only_a_tracked_file() {
    let project = Sandbox::new("A=1\n");
    project.write(".env.development", "B=1\n");
    project.commit_all();
    assert_eq!(
        project.json("set A=2 B=2 --apply --git-add")["git_staged"],
        json!([".env.development"])
    );
    assert_eq!(project.ok("git status --porcelain").stdout, "M  .env.development\n");
    project.ok("git env undo").says("git's index still has the change to .env.development");
}

#[test]
fn everywhere_follows_a_secret_into_other_files_and_urls() {
    let project = Sandbox::new("DB_PASSWORD=plum-tree-1\nDB_URL=pg://app:plum-tree-1@db/app\n");
    project.write("worker/.env", "PGPASSWORD=plum-tree-1\nDB_PASSWORD=its-own-1\n");
    project
        .ok("git env set DB_PASSWORD=new@pw --dry-run")
        .says("still in .env (DB_URL), worker/.env (PGPASSWORD)");
    project.ok("git env set DB_PASSWORD=new@pw --everywhere --apply");
    assert_eq!(project.read(".env"), "DB_PASSWORD=new@pw\nDB_URL=pg://app:new%40pw@db/app\n");
    assert_eq!(project.read("worker/.env"), "PGPASSWORD=new@pw\nDB_PASSWORD=its-own-1\n");
    project.ok("git env unset DB_PASSWORD --everywhere --apply");
    assert!(
        !project.read(".env").contains("DB_PASSWORD")
            && !project.read("worker/.env").contains("DB_PASSWORD")
    );
}

#[test]
fn status_shows_hand_edits_since_the_last_snapshot() {
    let project = Sandbox::new(ENV);
    project.write("api/.env", "A=1\n");
    project.ok("git env snapshot create && rm api/.env");
    project.write(".env", "API_ENDPOINT=http://elsewhere\nSTRIPE_KEY=plum-tree-2\nNEW=\n");
    insta::assert_snapshot!(project.transcript(&["git env status"]), @r#"
    $ git env status
    Environment development: .env

    Changed by hand since SNAPSHOT:
      removed  api/.env
      changed  .env      API_ENDPOINT  http://localhost:3001 -> http://elsewhere
      changed  .env      STRIPE_KEY    ***redacted*** -> ***redacted***
      added    .env      NEW           ""
      removed  .env      DEBUG         false
    hint: api/.env is gone; `git env snapshot restore` brings it back
    "#);
}

#[test]
fn a_value_cannot_steer_the_terminal() {
    let project = Sandbox::new("TITLE='\x1b]0;x\x07'\n");
    for command in ["list", "explain TITLE", "set A=1"] {
        let output = project.ok(&format!("git env {command}")).says("\\u{1b}]0;x").all();
        assert!(!output.contains(['\x1b', '\x07']), "{command}");
    }
    assert_eq!(project.get("TITLE"), "\x1b]0;x\x07");
}

#[test]
fn everywhere_changes_a_word_only_where_it_is_the_secret() {
    let file = |password: &str| {
        format!(
            "DB_PASSWORD={password}\nDB_USER=shop_dev\nURL=pg://shop_dev:{password}@db/shop_dev\n"
        )
    };
    let project = Sandbox::new(&file("shop_dev"));
    project
        .ok("git env set DB_PASSWORD=plum-tree-1 --everywhere --apply")
        .says("still in .env (DB_USER)");
    assert_eq!(project.read(".env"), file("plum-tree-1"));

    project.write(".env", file("postgres"));
    project.ok("git env set DB_PASSWORD=plum-tree-2 --everywhere").says("still in .env (URL)");
}

#[test]
fn a_new_file_behind_a_symlink_is_ignored_where_it_really_is() {
    let project = Sandbox::new("");
    project.ok("rm .env && mkdir config && ln -s config/dev.env .env && git env set TOKEN=plum-tree-1 --apply");
    assert_eq!(project.ok("git status --porcelain -uall").stdout, "?? .gitignore\n");
}

#[test]
fn likely_slips_are_mentioned() {
    let project = Sandbox::new("APP_DEBUG=true\nNODE_1=a\n");
    project.write(".env.production", "");
    project
        .ok("git env set APP_DEBG=false --apply")
        .says("APP_DEBG is new, and .env has APP_DEBUG");
    assert!(!project.ok("git env set NODE_2=b").all().contains("is new"));
    project.ok("git env list -e prod").says("did you mean production?");
    project.ok("git env log APP_DEGB").says("did you mean APP_DEBG?");
    project.sh("git env snapshot").exits(2).says("create, list, show, restore");
    project.sh("echo x | git env set TOKEN dXNlcjpwbHVtMg== --apply").exits(2).says("argument 2");
}

#[test]
fn a_secret_in_a_comment_or_a_hidden_assignment_stays_out_of_a_tracked_file() {
    let (project, token) = (Sandbox::new("A=1\n"), crate::sandbox::github_token("aside"));
    project.write(".env.local", "DB_PASSWORD=plum-tree-1\n");
    project.ok("git add -f .env");
    for lines in
        [format!("# {token}\n"), "# was plum-tree-1\n".into(), "TOKEN=plum-tree-2\nTOKEN=\n".into()]
    {
        project.write("../new", format!("A=1\n{lines}"));
        project.sh("git env write .env --apply < ~/new").exits(1).says("git tracks .env");
    }
    project.write("../new", "A=1\n# DB_PASSWORD=ask a teammate\nAPI_KEY= # from the dashboard\n");
    project.ok("git env write .env --apply < ~/new");
}

#[test]
fn everywhere_only_names_a_place_whose_escapes_it_does_not_know() {
    let others =
        "A='Endpoint=https://db.test/;Password=plum-tree-1'\nB='{\"password\":\"plum-tree-1\"}'\n";
    let project = Sandbox::new(&format!(
        "DB_PASSWORD=plum-tree-1\n{others}C=u:plum-tree-1@db:5432\nD=db://u:plum-tree-1@db\n"
    ));
    project
        .ok("git env set DB_PASSWORD=pear+tree=2 --everywhere --apply")
        .says("still in .env (A), .env (B)");
    assert_eq!(
        project.read(".env"),
        format!(
            "DB_PASSWORD=pear+tree=2\n{others}C=u:pear+tree=2@db:5432\nD=db://u:pear%2Btree%3D2@db\n"
        )
    );
}
