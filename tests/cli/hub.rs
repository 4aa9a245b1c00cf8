//! The hub: filling a new work tree, and comparing and syncing work trees and repositories.

use std::net::TcpListener;

use serde_json::json;

use crate::sandbox::{McpClient, Sandbox, column, free_port, server_variable};

fn with_worktree(env: &str) -> (Sandbox, Sandbox) {
    let main = Sandbox::new(env);
    main.commit_all();
    main.git(["worktree", "add", "-q", "../feature"]);
    let feature = main.at("../feature");
    (main, feature)
}

fn other_repository(main: &Sandbox, name: &str, env: &str) -> Sandbox {
    let other = main.at(format!("../{name}"));
    other.write(".env", env);
    other.write(".gitignore", ".env\n");
    main.git(["init", "-q", &format!("../{name}")]);
    main.git_env(["hub", "add", &format!("../{name}")]);
    other
}

#[test]
fn a_new_work_tree_reports_missing_files_and_sync_copies_them() {
    let main = Sandbox::new("# Ours\r\nTOKEN=plum-tree-1\r\n");
    main.write(".gitignore", ".env\n.env*.local\n*.json\nnode_modules\n");
    let files =
        [(".env.test.local", "A=1\n"), ("api/.env", "B=2\n"), ("config/local.json", "{\"c\": 3}")];
    for (file, text) in files.iter().chain(&[
        ("api/main.js", ""),
        ("config/a.txt", ""),
        ("coverage.json", "{}"),
        ("node_modules/x/.env", ""),
    ]) {
        main.write(file, text);
    }
    main.commit_all();
    main.git(["worktree", "add", "-q", "../feature"]);
    let feature = main.at("../feature");
    insta::assert_snapshot!(feature.transcript(&["git env status", "git env hub list", "git env hub sync > /dev/null", "git env hub sync"]), @"
    $ git env status
    [stdout]
    Environment development: no files here
    This work tree is missing .env, .env.test.local, api/.env, config/local.json, which the main work tree has
    Nothing staged; no manual edits
    [stderr]
    hint: copy the missing files with `git env hub sync`; run `git env hook install --worktrees` to copy them into each new work tree
    [exit 0]

    $ git env hub list
    [stdout]
      project  main      main     ~/project
    * feature  worktree  feature  ~/feature
    [exit 0]

    $ git env hub sync > /dev/null
    [stderr]
    from project to feature:
    applied 4 changes to .env, .env.test.local, api/.env, config/local.json
    hint: to revert the sync in a work tree, run `git env undo` there
    [exit 0]

    $ git env hub sync
    [stderr]
    from project to feature:
    nothing to change
    [exit 0]
    ");
    for file in [".env", ".env.test.local", "api/.env", "config/local.json"] {
        assert_eq!((feature.read(file), feature.mode(file)), (main.read(file), 0o600));
    }
    assert!(!feature.has("coverage.json") && !feature.has("node_modules"));
    assert_eq!(feature.git_env_json(["status"])["lacking"], json!([]));
    feature.git_env(["undo"]);
    assert!(!feature.has(".env"));
    main.try_git_env(["hub", "sync"]).exits(2).stderr_has("is the source");
}

#[test]
fn the_hook_fills_a_new_work_tree_with_a_port_of_its_own_and_overwrites_nothing() {
    let busy = std::iter::repeat_with(free_port)
        .find_map(|port| TcpListener::bind(("127.0.0.1", port + 5001)).ok())
        .unwrap();
    let port = busy.local_addr().unwrap().port() - 1;
    let main = Sandbox::new(&format!("PORT={port}\nURL=http://localhost:{port}\n"));
    main.write(".git-env.toml", "[vars]\nPORT = { local = true }\n");
    main.write(".git/hooks/post-checkout", "#!/bin/sh\ncat .env > seen\n");
    main.commit_all();
    main.run("chmod", ["+x", ".git/hooks/post-checkout"]);
    main.git_env(["hook", "install", "--worktrees"]);
    main.git_env(["hook", "install"]).stdout_has("new work trees get a copy");
    main.git(["worktree", "add", "-q", "../one"]);
    main.git(["worktree", "add", "-q", "../two"]).stderr_has("follow this work tree's ports: URL");
    let [one, two] = ["../one", "../two"].map(|directory| main.at(directory));
    let ports = [&one, &two].map(|tree| tree.get("PORT").parse::<u16>().unwrap());
    assert!(port + 1 < ports[0] && ports[0] < ports[1]);
    assert_eq!(one.read("seen"), one.read(".env"));

    one.write(".env", "MINE=1\n");
    one.git(["checkout", "-qb", "other"]);
    one.git_env(["hub", "sync", "--missing"]);
    assert_eq!(one.read(".env"), "MINE=1\n");
    main.sh("git env hook uninstall && git worktree add ../three || true");
    assert!(!main.has("../three/.env") && main.read(".git/hooks/post-checkout").contains("seen"));
}

#[test]
fn a_local_port_in_a_committed_file_is_overridden_in_a_higher_layer() {
    let main = Sandbox::new("PORT=24000\n");
    main.write(".gitignore", ".env.local\n");
    main.write(".env.local", "A=1\n");
    main.write(".git-env.toml", "[vars]\nPORT = { type = \"port\", local = true }\n");
    main.commit_all();
    main.sh("git worktree add -q ../feature && cd ../feature && git env hub sync && git diff --exit-code");
    assert!(main.at("../feature").get("PORT").parse::<u16>().unwrap() > 24000);
}

#[test]
fn sync_changes_values_by_key_and_keeps_local_and_extra_ones() {
    let (main, feature) = with_worktree("A=new\nB=added\nPORT=1\n");
    main.write(".git-env.toml", "[vars]\nPORT = { local = true }\n");
    feature.write(".env", "# Mine\nA=old # why\nPORT=2\nEXTRA=1\n");
    main.git_env(["hub", "sync", "--to", "feature", "--dry-run"]).stdout_has("+A=new # why");
    main.git_env(["hub", "sync", "--to", "feature"])
        .stderr_has("local to each work tree: PORT")
        .stderr_has("the source does not have them: EXTRA");
    assert_eq!(feature.read(".env"), "# Mine\nA=new # why\nPORT=2\nEXTRA=1\nB=added\n");
    main.git_env(["hub", "sync", "PORT", "--all"]);
    main.git_env(["hub", "sync", "--to", "../feature", "--prune"]);
    assert_eq!(feature.read(".env"), "# Mine\nA=new # why\nPORT=2\nB=added\n");
    assert_eq!(column(&feature.git_env_json(["log"])["entries"], "operation"), ["sync", "sync"]);
}

#[test]
fn each_target_has_its_own_transaction_and_a_failure_does_not_stop_the_others() {
    let main = Sandbox::new("MODE=crash\nLICENCE=plum-tree-1\n");
    main.write(".git-env.toml", "[vars]\nLICENCE = { secret = true }\n");
    let [gone, strict, fine, served] = ["gone", "strict", "fine", "served"]
        .map(|name| other_repository(&main, name, "MODE=fine\n"));
    std::fs::rename(&gone.dir, main.home.join("moved")).unwrap();
    strict.write(".git-env.toml", "[vars]\nMODE = { enum = [\"fine\"] }\n");
    let port = free_port();
    served.write(".env", format!("MODE=fine\nPORT={port}\n"));
    served.write("server.py", include_str!("../data/server.py"));
    served.declare_web(r#"ready = { type = "http", url = "http://127.0.0.1:${PORT}/health" }"#);
    served.git_env(["service", "start"]);

    let run = main.try_git_env(["hub", "sync", "MODE", "LICENCE", "--all", "--json"]).exits(1);
    let targets = &run.json()["targets"];
    let outcome = |target: &serde_json::Value| {
        format!("{} {} {}", target["name"], target["status"], target["error"]["kind"])
            .replace('"', "")
    };
    assert_eq!(
        targets.as_array().unwrap().iter().map(outcome).collect::<Vec<_>>(),
        ["fine applied null", "gone null io", "served rolled_back null", "strict null invalid"]
    );
    assert!(!run.both_streams().contains("plum-tree"));
    assert_eq!(
        (server_variable(port, "MODE").unwrap(), fine.get("LICENCE")),
        ("fine".into(), "plum-tree-1".into())
    );
    fine.git_env(["undo"]);
    assert_eq!(fine.read(".env"), "MODE=fine\n");
    main.git_env(["hub", "list"]).stdout_has("moved or deleted");
    main.git_env(["hub", "remove", "gone"]);
    main.git_env(["hub", "sync", "LICENCE", "--to", "served"]).stderr_has("restarted web");
    main.try_git_env(["hub", "sync", "MOED", "--all"]).exits(1).stderr_has("did you mean MODE?");
    main.try_git_env(["hub", "add", ".."]).exits(2).stderr_has("not in a work tree");
}

#[test]
fn diff_says_whether_secrets_are_equal_and_shows_none() {
    let (main, feature) = with_worktree(
        "SAME_KEY=plum-tree-1\nOTHER_KEY=plum-tree-2\nA=1\nB=1\nC=1\nLICENCE=plum-tree-4\n",
    );
    main.write(".git-env.toml", "[vars]\nLICENCE = { secret = true }\n");
    feature.write(
        ".env",
        "SAME_KEY=plum-tree-1\nOTHER_KEY=plum-tree-3\nA=1\nB=2\nLICENCE=plum-tree-5\n",
    );
    feature.write("api/.env", "D=1\n");
    main.write(".env.staging", "A=2\n");
    main.write(".env.production.local", "SAME_KEY=plum-tree-6\n");
    insta::assert_snapshot!(main.transcript(&["git env hub diff", "git env diff -e staging -e production", "git env list -e a -e b"]), @"
    $ git env hub diff
    [stdout]
                         project         feature
    differs   B          1               2
    only one  C          1               (unset)
    differs   LICENCE    ***redacted***  ***redacted***
    differs   OTHER_KEY  ***redacted***  ***redacted***
    only one  api: D     (unset)         1
    the same in both: 2 other values
    [exit 0]

    $ git env diff -e staging -e production
    [stdout]
                        staging         production
    differs  A          2               1
    same     LICENCE    ***redacted***  ***redacted***
    same     OTHER_KEY  ***redacted***  ***redacted***
    differs  SAME_KEY   ***redacted***  ***redacted***
    the same in both: 2 other values
    [exit 0]

    $ git env list -e a -e b
    [stderr]
    error: -e was given too many times
    hint: give -e once; only `git env diff` accepts it twice
    [exit 2]
    ");
    main.git_env(["hub", "diff", "feature", "main", "--reveal"])
        .stdout_has("plum-tree-3  plum-tree-2");
    assert_eq!(column(&main.git_env_json(["log"])["entries"], "operation"), ["reveal", "reveal"]);
}

#[test]
fn the_main_work_tree_of_a_bare_repository_is_on_its_head_branch_and_links_stay_links() {
    let origin = Sandbox::new("");
    origin.write("web/main.js", "");
    origin.commit_all();
    origin.git(["clone", "-q", "--bare", ".", "../bare"]);
    origin.git(["-C", "../bare", "worktree", "add", "-q", "../trunk", "main"]);
    let trunk = origin.at("../trunk");
    trunk.write(".env", "A=1\n");
    trunk.run("ln", ["-s", "../.env", "web/.env"]);
    trunk.git_env(["hook", "install", "--worktrees"]);
    trunk.git(["worktree", "add", "-q", "../aaa"]);
    assert_eq!(trunk.sh("cat ../aaa/.env && readlink ../aaa/web/.env").stdout, "A=1\n../.env\n");
    assert_eq!(
        column(&trunk.git_env_json(["hub", "list"])["members"], "kind"),
        ["worktree", "main"]
    );
}

#[test]
fn a_tree_on_an_older_branch_keeps_its_read_only_files_and_its_local_keys() {
    let (main, feature) = with_worktree("");
    main.write(".git-env.toml", "read_only = [\"production\"]\n[vars]\nPORT = { local = true }\n");
    main.write(".env.production.local", "A=1\n");
    feature.write(".env.production.local", "A=2\n");
    feature.write(".env", "PORT=2\n");
    main.git_env(["hub", "sync", "--to", "feature"]).stderr_has("makes production read-only");
    main.git_env(["set", "PORT=1", "B=1", "--apply", "--correlation-id", "c"]);
    main.git_env(["replay", "--correlation-id", "c", "--to", "feature", "--apply"]);
    assert_eq!(
        [".env", ".env.production.local"].map(|file| feature.read(file)),
        ["PORT=2\nB=1\n", "A=2\n"]
    );
}

#[test]
fn a_file_that_cannot_be_copied_fails_the_sync_but_other_files_are_copied() {
    let (main, feature) = with_worktree("A=1\n");
    main.write(".env.local", "B=1\n");
    feature.write(".env", "A=\"never closed\n");
    let synced = feature.try_git_env(["hub", "sync", "--yes", "--json"]).exits(1).json();
    assert_eq!(synced["targets"][0]["failed"], json!([".env"]));
    assert_eq!(feature.read(".env.local"), "B=1\n");
}

#[test]
fn an_agent_can_compare_one_member_with_all_others() {
    let (main, _) = with_worktree("A=1\n");
    main.git(["worktree", "add", "-q", "../third"]);
    let compared = McpClient::start(&main, "").ok("hub_env_diff", json!({"a": "feature"}));
    assert_eq!(column(&compared["comparisons"], "a"), ["feature", "feature"]);
    assert_eq!(column(&compared["comparisons"], "b"), ["project", "third"]);
}

#[test]
fn a_sync_reports_a_note_once_even_if_several_files_cause_it() {
    let project = Sandbox::new("PORT=1\n");
    project.write(".env.local", "PORT=2\n");
    project.write(".git-env.toml", "[vars]\nPORT = { local = true }\n");
    project.commit_all();
    project.git(["worktree", "add", "-q", "../feature"]);
    project.write("../feature/.env", "PORT=3\n");
    project.write("../feature/.env.local", "PORT=4\n");
    let outcome = project.git_env_json(["hub", "sync", "--to", "feature"]);
    assert_eq!(
        outcome["targets"][0]["notes"],
        json!(["these keys were not copied, because they are local to each work tree: PORT"])
    );
}
