//! Work trees and other repositories: what a new one lacks, and comparing and syncing them.

use std::net::TcpListener;

use serde_json::json;

use crate::sandbox::{Sandbox, ask, column, free_port};

fn with_worktree(env: &str) -> (Sandbox, Sandbox) {
    let main = Sandbox::new(env);
    main.commit_all();
    main.ok("git worktree add -q ../feature");
    let feature = main.at("../feature");
    (main, feature)
}

fn other_repository(main: &Sandbox, name: &str, env: &str) -> Sandbox {
    let other = main.at(format!("../{name}"));
    other.write(".env", env);
    other.write(".gitignore", ".env\n");
    main.ok(&format!("git init -q ../{name} && git env hub add ../{name}"));
    other
}

#[test]
fn a_new_work_tree_says_what_it_lacks_and_gets_it() {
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
    main.ok("git worktree add -q ../feature");
    let feature = main.at("../feature");
    insta::assert_snapshot!(feature.transcript(&["git env status", "git env hub list", "git env hub sync > /dev/null", "git env hub sync"]), @r"
    $ git env status
    Environment development: no files here
    This work tree lacks .env, .env.test.local, api/.env, config/local.json, which the main one has
    Nothing staged; no snapshot to compare with
    hint: `git env hub sync` brings them, and `git env hook install --worktrees` does so for each new work tree
    $ git env hub list
      project  main      main     ~/project
    * feature  worktree  feature  ~/feature
    $ git env hub sync > /dev/null
    from project to feature:
    applied 4 changes to .env, .env.test.local, api/.env, config/local.json
    hint: `git env undo` in a target takes it back there
    $ git env hub sync
    from project to feature:
    nothing to change
    ");
    for file in [".env", ".env.test.local", "api/.env", "config/local.json"] {
        assert_eq!((feature.read(file), feature.mode(file)), (main.read(file), 0o600));
    }
    assert!(!feature.has("coverage.json") && !feature.has("node_modules"));
    assert_eq!(feature.json("status")["lacking"], json!([]));
    feature.ok("git env undo");
    assert!(!feature.has(".env"));
    main.sh("git env hub sync").exits(2).says("is the source");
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
    main.ok("chmod +x .git/hooks/post-checkout && git env hook install --worktrees && git env hook install").says("a new work tree gets");
    main.ok("git worktree add -q ../one && git worktree add -q ../two")
        .says("still on the old port: URL");
    let [one, two] = ["../one", "../two"].map(|folder| main.at(folder));
    let ports = [&one, &two].map(|tree| tree.get("PORT").parse::<u16>().unwrap());
    assert!(port + 1 < ports[0] && ports[0] < ports[1]);
    assert_eq!(one.read("seen"), one.read(".env"));

    one.ok("echo MINE=1 > .env && git checkout -qb other && git env hub sync --missing");
    assert_eq!(one.read(".env"), "MINE=1\n");
    main.ok("git env hook uninstall && git worktree add ../three || true");
    assert!(!main.has("../three/.env") && main.read(".git/hooks/post-checkout").contains("seen"));
}

#[test]
fn a_local_port_in_a_committed_file_is_overridden_above_it() {
    let main = Sandbox::new("PORT=24000\n");
    main.write(".gitignore", ".env.local\n");
    main.write(".env.local", "A=1\n");
    main.write(".git-env.toml", "[vars]\nPORT = { type = \"port\", local = true }\n");
    main.commit_all();
    main.ok("git worktree add -q ../feature && cd ../feature && git env hub sync && git diff --exit-code");
    assert!(main.at("../feature").get("PORT").parse::<u16>().unwrap() > 24000);
}

#[test]
fn sync_changes_values_by_key_and_keeps_local_and_extra_ones() {
    let (main, feature) = with_worktree("A=new\nB=added\nPORT=1\n");
    main.write(".git-env.toml", "[vars]\nPORT = { local = true }\n");
    feature.write(".env", "# Mine\nA=old # why\nPORT=2\nEXTRA=1\n");
    main.ok("git env hub sync --to feature --dry-run").says("+A=new # why");
    main.ok("git env hub sync --to feature")
        .says("local, and left as they are: PORT")
        .says("though the source lacks them: EXTRA");
    assert_eq!(feature.read(".env"), "# Mine\nA=new # why\nPORT=2\nEXTRA=1\nB=added\n");
    main.ok("git env hub sync PORT --all && git env hub sync --to ../feature --prune");
    assert_eq!(feature.read(".env"), "# Mine\nA=new # why\nPORT=2\nB=added\n");
    assert_eq!(column(&feature.json("log")["entries"], "operation"), ["sync", "sync"]);
}

#[test]
fn each_target_has_its_own_transaction_and_one_that_fails_stops_no_other() {
    let main = Sandbox::new("MODE=crash\nLICENCE=plum-tree-1\n");
    main.write(".git-env.toml", "[vars]\nLICENCE = { secret = true }\n");
    let [gone, strict, fine, served] = ["gone", "strict", "fine", "served"]
        .map(|name| other_repository(&main, name, "MODE=fine\n"));
    std::fs::rename(&gone.dir, main.home.join("moved")).unwrap();
    strict.write(".git-env.toml", "[vars]\nMODE = { enum = [\"fine\"] }\n");
    let port = free_port();
    served.write(".env", format!("MODE=fine\nPORT={port}\n"));
    served.write("server.py", include_str!("../data/server.py"));
    served.declare(r#"ready = { type = "http", url = "http://127.0.0.1:${PORT}/health" }"#);
    served.ok("git env service start");

    let run = main.sh("git env hub sync MODE LICENCE --all --json").exits(1);
    let targets = &run.json()["targets"];
    let outcome = |target: &serde_json::Value| {
        format!("{} {} {}", target["name"], target["status"], target["error"]["kind"])
            .replace('"', "")
    };
    assert_eq!(
        targets.as_array().unwrap().iter().map(outcome).collect::<Vec<_>>(),
        ["fine applied null", "gone null io", "served rolled_back null", "strict null invalid"]
    );
    assert!(!run.all().contains("plum-tree"));
    assert_eq!(
        (ask(port, "MODE").unwrap(), fine.get("LICENCE")),
        ("fine".into(), "plum-tree-1".into())
    );
    fine.ok("git env undo");
    assert_eq!(fine.read(".env"), "MODE=fine\n");
    main.ok("git env hub list").says("moved or gone");
    main.ok("git env hub remove gone && git env hub sync LICENCE --to served")
        .says("restarted web");
    main.sh("git env hub sync MOED --all").exits(1).says("did you mean MODE?");
    main.sh("git env hub add ..").exits(2).says("not in a work tree");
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
    insta::assert_snapshot!(main.transcript(&["git env hub diff", "git env diff -e staging -e production", "git env list -e a -e b"]), @r"
    $ git env hub diff
                         project         feature
    differs   B          1               2
    only one  C          1               (unset)
    differs   LICENCE    ***redacted***  ***redacted***
    differs   OTHER_KEY  ***redacted***  ***redacted***
    same      SAME_KEY   ***redacted***  ***redacted***
    only one  api: D     (unset)         1
    the same in both: 1 other value
    $ git env diff -e staging -e production
                        staging         production
    differs  A          2               1
    same     LICENCE    ***redacted***  ***redacted***
    same     OTHER_KEY  ***redacted***  ***redacted***
    differs  SAME_KEY   ***redacted***  ***redacted***
    the same in both: 2 other values
    $ git env list -e a -e b
    error: -e is given once, or to `diff` twice
    [exit 2]
    ");
    main.ok("git env hub diff feature main --reveal").says("plum-tree-3  plum-tree-2");
    assert_eq!(column(&main.json("log")["entries"], "operation"), ["reveal", "reveal"]);
}

#[test]
fn in_a_bare_repository_the_tree_on_its_branch_is_the_main_one_and_links_stay_links() {
    let origin = Sandbox::new("");
    origin.write("web/main.js", "");
    origin.commit_all();
    origin.ok("git clone -q --bare . ../bare && git -C ../bare worktree add -q ../trunk main");
    let trunk = origin.at("../trunk");
    trunk.ok("echo A=1 > .env && ln -s ../.env web/.env && git env hook install --worktrees && git worktree add -q ../aaa");
    assert_eq!(trunk.ok("cat ../aaa/.env && readlink ../aaa/web/.env").stdout, "A=1\n../.env\n");
    assert_eq!(column(&trunk.json("hub list")["members"], "kind"), ["worktree", "main"]);
}

#[test]
fn a_tree_on_an_older_branch_keeps_its_read_only_files_and_its_local_keys() {
    let (main, feature) = with_worktree("");
    main.write(".git-env.toml", "read_only = [\"production\"]\n[vars]\nPORT = { local = true }\n");
    main.write(".env.production.local", "A=1\n");
    feature.write(".env.production.local", "A=2\n");
    feature.write(".env", "PORT=2\n");
    main.ok("git env hub sync --to feature").says("makes production read-only");
    main.ok("git env set PORT=1 B=1 --apply --correlation-id c && git env replay --correlation-id c --to feature --apply");
    assert_eq!(
        [".env", ".env.production.local"].map(|file| feature.read(file)),
        ["PORT=2\nB=1\n", "A=2\n"]
    );
}

#[test]
fn a_file_that_cannot_come_fails_the_sync_and_stops_no_other() {
    let (main, feature) = with_worktree("A=1\n");
    main.write(".env.local", "B=1\n");
    feature.write(".env", "A=\"never closed\n");
    let synced = feature.sh("git env hub sync --yes --json").exits(1).json();
    assert_eq!(synced["targets"][0]["failed"], json!([".env"]));
    assert_eq!(feature.read(".env.local"), "B=1\n");
}

#[test]
fn an_agent_can_compare_one_member_with_all_others() {
    let (main, _) = with_worktree("A=1\n");
    main.ok("git worktree add -q ../third");
    let compared =
        crate::client::Client::start(&main, "").ok("hub_env_diff", json!({"a": "feature"}));
    assert_eq!(column(&compared["comparisons"], "a"), ["feature", "feature"]);
    assert_eq!(column(&compared["comparisons"], "b"), ["project", "third"]);
}
