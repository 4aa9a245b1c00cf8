//! Every kind of repository, and several writers at once.

use crate::sandbox::{Run, Sandbox, column, github_token};

/// The whole round, in a project whose `.env` is `A=1`.
fn works(project: &Sandbox) {
    project.ok("git env set A=2 --apply && git env snapshot create two && git env undo");
    assert_eq!(project.read(".env"), "A=1\n");
    project.ok(
        "rm .env && git gc -q --prune=now && git env snapshot restore two && git fsck --strict",
    );
    assert_eq!(project.read(".env"), "A=2\n");
    project.write("leak.txt", github_token("kinds"));
    project.ok("git env hook install && git add leak.txt && git env log --verify");
    project.git("commit -m leak").exits(1).says("leak.txt:1: GitHub token");
}

#[test]
fn before_the_first_commit_and_without_a_git_identity() {
    let project = Sandbox::new("A=1\n");
    project.ok("git config user.useConfigOnly true && git config commit.gpgSign true");
    works(&project);
}

#[test]
fn in_a_sha256_repository() {
    works(&Sandbox::with_init("--object-format=sha256", "A=1\n"));
}

#[test]
#[ignore = "needs git 2.45 or later"]
fn in_a_reftable_repository() {
    let project = Sandbox::with_init("--ref-format=reftable", "A=1\n");
    works(&project);
    assert!(project.has(".git/reftable") && !project.has(".git/refs/env"));
}

#[test]
fn with_a_separate_git_directory() {
    works(&Sandbox::with_init("--separate-git-dir ../elsewhere.git", "A=1\n"));
}

#[test]
fn where_only_the_environment_names_the_repository() {
    let project = Sandbox::bare();
    project.write(".env", "A=1\n");
    project.ok("git init -q --bare ../home.git && mkdir sub");
    project.ok("cd sub && git --git-dir=../../home.git --work-tree=.. env set A=2 --apply");
    assert_eq!(project.read(".env"), "A=2\n");
    project.ok("git --git-dir=../home.git rev-parse refs/env/snapshots");
}

fn with_linked_tree() -> (Sandbox, Sandbox) {
    let main = Sandbox::new("A=main\n");
    main.commit_all();
    main.ok("git worktree add -q ../linked");
    let linked = main.at("../linked");
    linked.write(".env", "A=1\n");
    (main, linked)
}

#[test]
fn a_linked_work_tree_has_its_own_stage_snapshots_and_undo() {
    let (main, linked) = with_linked_tree();
    main.ok("git env set B=main --apply && git env set C=staged");
    works(&linked);
    assert!(column(&linked.json("status")["staged"], "variable").is_empty());
    main.ok("git env undo && git gc -q --prune=now");
    assert_eq!(main.read(".env"), "A=main\n");
    assert!(!main.ok("git env snapshot list").says("of other work trees").stdout.contains("two"));

    main.ok("git worktree remove --force ../linked && git env snapshot restore two");
    assert_eq!(main.read(".env"), "A=2\n");
}

#[test]
fn parallel_writers_wait_their_turn_and_all_land() {
    let (main, linked) = with_linked_tree();
    let start = |n: usize| [&main, &linked][n % 2].spawn(&["set", &format!("K{n}={n}"), "--apply"]);
    for writer in (0..16).map(start).collect::<Vec<_>>() {
        Run::from(writer.wait_with_output().unwrap()).exits(0);
    }
    for n in 0..16 {
        assert_eq!([&main, &linked][n % 2].get(&format!("K{n}")), n.to_string());
    }
    assert_eq!(column(&main.json("snapshot list --all")["snapshots"], "id").len(), 18);
    main.ok("git env log --verify && git fsck --strict").says("entries checked: 16");
    main.ok("for n in $(seq 8); do git env undo || exit; done");
    assert_eq!(main.read(".env"), "A=main\n");
}

#[test]
fn the_config_files_are_those_that_git_itself_lists() {
    let project = Sandbox::new("A=1\n");
    let folders = [
        "a/b/c/d",
        "built",
        "built/kept",
        "built/forced",
        "deep/logs",
        "deep/other/logs",
        "{x,y}",
        "x",
        ":(top)",
        "st*r",
        "sp ace",
        "global",
        "excluded",
        ".env.venv",
        "nested",
        "left/over",
        "module",
        "dangling",
        "absent",
        "former",
    ];
    folders.iter().for_each(|folder| project.write(&format!("{folder}/.env"), "A=1\n"));
    (0..40).for_each(|n| project.write(&format!("many/m{n}/.env.local"), "A=1\n"));
    project.write(".gitignore", ".env\nbuilt/*\n!built/kept\n{x,y}\nst\\*r/\n");
    project.write("deep/.gitignore", "/logs/\n");
    project.write("../.config/git/ignore", "global\n");
    project.write(".git/info/exclude", "excluded\n");
    project.write("dangling/.git", "gitdir: ../nowhere\n");
    project.write(
        ".gitmodules",
        "[submodule \"a\"]\npath = absent\n[submodule \"b\"]\npath = former\n",
    );
    project.ok(&format!("git update-index --add --cacheinfo 160000,{},absent", "1".repeat(40)));
    project.write("module/.git", "gitdir: ../nested/.git\n");
    project.ok("git init -q nested && mkdir left/.git && ln -s a linked && ln -s ../.env x/.env.test && git add -f built/forced/.env");

    let listed = project
        .ok("git ls-files -z -co --exclude-standard -x '!.env*' -x '.env*/' -- ':(glob)**/.env*'")
        .stdout;
    let mut listed: Vec<_> = listed.split_terminator('\0').collect();
    listed.sort_unstable();
    assert_eq!(listed.len(), 53);
    assert_eq!(project.json("snapshot create")["files"], serde_json::json!(listed));
}

#[test]
fn in_a_large_tree_a_look_rereads_the_folders_that_changed_and_a_writer_all() {
    let project = Sandbox::new("A=1\n");
    (0..320).for_each(|n| project.write(&format!("p{n}/file"), ""));
    project.write("hidden/.env", "A=1\n");
    project.write(".git/info/exclude", "hidden\n");
    crate::sandbox::wait_until("the folders are old enough to go by", || {
        project.ok("git env snapshot create");
        project.has(".git/env/folders.json")
            && project.read(".git/env/folders.json").contains("\"\":{")
    });
    project.write("p7/deeper/.env", "A=1\n");
    project.write(".git/info/exclude", "");
    assert_eq!(
        column(&project.json("status")["hand_edits"], "file"),
        ["hidden/.env", "p7/deeper/.env"]
    );

    project.write("p8/.env", "A=1\n");
    project.write(".git/info/exclude", "p7\np8\n");
    assert_eq!(column(&project.json("status")["hand_edits"], "file"), ["hidden/.env"]);
    project.write(".git/info/exclude", "");

    let mut stale: serde_json::Value =
        serde_json::from_str(&project.read(".git/env/folders.json")).unwrap();
    stale["folders"][""]["folders"] = serde_json::json!([]);
    project.write(".git/env/folders.json", stale.to_string());
    assert_eq!(column(&project.json("status")["hand_edits"], "file"), [""; 0]);
    assert_eq!(project.json("snapshot create")["files"].as_array().unwrap().len(), 4);
    project.ok("echo damaged > .git/env/folders.json && git env status");
}
