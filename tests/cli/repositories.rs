//! Every kind of repository, and several writers at once.

use crate::sandbox::{Run, Sandbox, column, github_token};

/// Runs set, undo, snapshot, restore and the hook, in a project whose `.env` is `A=1`.
fn assert_basic_commands_work(project: &Sandbox) {
    project.git_env(["set", "A=2", "--apply"]);
    project.git_env(["snapshot", "create", "two"]);
    project.git_env(["undo"]);
    assert_eq!(project.read(".env"), "A=1\n");
    project.remove(".env");
    project.git(["gc", "-q", "--prune=now"]);
    project.git_env(["snapshot", "restore", "two"]);
    project.git(["fsck", "--strict"]);
    assert_eq!(project.read(".env"), "A=2\n");
    project.write("leak.txt", github_token("kinds"));
    project.git_env(["hook", "install"]);
    project.git(["add", "leak.txt"]);
    project.git_env(["log", "--verify"]);
    project
        .try_git_with_identity(["commit", "-m", "leak"])
        .exits(1)
        .stderr_has("leak.txt:1: GitHub token");
}

#[test]
fn works_before_the_first_commit_and_without_a_git_identity() {
    let project = Sandbox::new("A=1\n");
    project.git(["config", "user.useConfigOnly", "true"]);
    project.git(["config", "commit.gpgSign", "true"]);
    assert_basic_commands_work(&project);
}

#[test]
fn works_in_a_sha256_repository() {
    assert_basic_commands_work(&Sandbox::with_init_options(&["--object-format=sha256"], "A=1\n"));
}

#[test]
#[ignore = "needs git 2.45 or later"]
fn works_in_a_reftable_repository() {
    let project = Sandbox::with_init_options(&["--ref-format=reftable"], "A=1\n");
    assert_basic_commands_work(&project);
    assert!(project.has(".git/reftable") && !project.has(".git/refs/env"));
}

#[test]
fn works_with_a_separate_git_directory() {
    assert_basic_commands_work(&Sandbox::with_init_options(
        &["--separate-git-dir", "../elsewhere.git"],
        "A=1\n",
    ));
}

#[test]
fn works_when_only_environment_variables_locate_the_repository() {
    let project = Sandbox::empty();
    project.write(".env", "A=1\n");
    project.git(["init", "-q", "--bare", "../home.git"]);
    project.run("mkdir", ["sub"]);
    project.sh("cd sub && git --git-dir=../../home.git --work-tree=.. env set A=2 --apply");
    assert_eq!(project.read(".env"), "A=2\n");
    project.git(["--git-dir=../home.git", "rev-parse", "refs/env/snapshots"]);
}

fn with_linked_tree() -> (Sandbox, Sandbox) {
    let main = Sandbox::new("A=main\n");
    main.commit_all();
    main.git(["worktree", "add", "-q", "../linked"]);
    let linked = main.at("../linked");
    linked.write(".env", "A=1\n");
    (main, linked)
}

#[test]
fn a_linked_work_tree_has_its_own_stage_snapshots_and_undo() {
    let (main, linked) = with_linked_tree();
    main.git_env(["set", "B=main", "--apply"]);
    main.git_env(["set", "C=staged"]);
    assert_basic_commands_work(&linked);
    assert!(column(&linked.git_env_json(["status"])["staged"], "variable").is_empty());
    main.git_env(["undo"]);
    main.git(["gc", "-q", "--prune=now"]);
    assert_eq!(main.read(".env"), "A=main\n");
    assert!(
        !main
            .git_env(["snapshot", "list"])
            .stderr_has("of other work trees")
            .stdout
            .contains("two")
    );

    main.git(["worktree", "remove", "--force", "../linked"]);
    main.git_env(["snapshot", "restore", "two"]);
    assert_eq!(main.read(".env"), "A=2\n");
}

#[test]
fn parallel_writers_wait_for_the_lock_and_all_succeed() {
    let (main, linked) = with_linked_tree();
    let start = |n: usize| [&main, &linked][n % 2].spawn(&["set", &format!("K{n}={n}"), "--apply"]);
    for writer in (0..16).map(start).collect::<Vec<_>>() {
        Run::from(writer.wait_with_output().unwrap()).exits(0);
    }
    for n in 0..16 {
        assert_eq!([&main, &linked][n % 2].get(&format!("K{n}")), n.to_string());
    }
    assert_eq!(
        column(&main.git_env_json(["snapshot", "list", "--all"])["snapshots"], "id").len(),
        18
    );
    main.git_env(["log", "--verify"]).stdout_has("entries checked: 16");
    main.git(["fsck", "--strict"]);
    main.sh("for n in $(seq 8); do git env undo || exit; done");
    assert_eq!(main.read(".env"), "A=main\n");
}

#[test]
fn the_config_files_are_those_that_git_itself_lists() {
    let project = Sandbox::new("A=1\n");
    let directories = [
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
    directories.iter().for_each(|directory| project.write(&format!("{directory}/.env"), "A=1\n"));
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
    project.git([
        "update-index",
        "--add",
        "--cacheinfo",
        &format!("160000,{},absent", "1".repeat(40)),
    ]);
    project.write("module/.git", "gitdir: ../nested/.git\n");
    project.git(["init", "-q", "nested"]);
    project.run("mkdir", ["left/.git"]);
    project.run("ln", ["-s", "a", "linked"]);
    project.run("ln", ["-s", "../.env", "x/.env.test"]);
    project.git(["add", "-f", "built/forced/.env"]);

    let listed = project
        .git([
            "ls-files",
            "-z",
            "-co",
            "--exclude-standard",
            "-x",
            "!.env*",
            "-x",
            ".env*/",
            "--",
            ":(glob)**/.env*",
        ])
        .stdout;
    let mut listed: Vec<_> = listed.split_terminator('\0').collect();
    listed.sort_unstable();
    assert_eq!(listed.len(), 53);
    assert_eq!(project.git_env_json(["snapshot", "create"])["files"], serde_json::json!(listed));
}

#[test]
fn status_and_snapshot_find_new_config_files_in_a_large_tree() {
    let project = Sandbox::new("A=1\n");
    (0..320).for_each(|n| project.write(&format!("p{n}/file"), ""));
    project.write(".git/info/exclude", "hidden\n");
    project.git_env(["status"]);
    project.write("hidden/.env", "A=1\n");
    project.git_env(["snapshot", "create"]);
    project.write("p7/deeper/.env", "A=1\n");
    project.write(".git/info/exclude", "");
    assert_eq!(
        column(&project.git_env_json(["status"])["hand_edits"], "file"),
        ["hidden/.env", "p7/deeper/.env"]
    );

    project.write("p8/.env", "A=1\n");
    project.write(".git/info/exclude", "p7\np8\n");
    // A file that has been recorded stays known, but an ignored directory is not searched.
    assert_eq!(
        column(&project.git_env_json(["status"])["hand_edits"], "file"),
        ["hidden/.env", "p7/deeper/.env"]
    );
    project.write(".git/info/exclude", "");
    assert_eq!(project.git_env_json(["snapshot", "create"])["files"].as_array().unwrap().len(), 4);
}

#[test]
fn a_broken_git_file_does_not_select_the_repository_above_it() {
    let project = Sandbox::new("A=1\n");
    project.write("inner/.git", "gitdir: ../missing\n");
    assert_eq!(project.try_sh("cd inner && git-env get A").exits(2).stdout, "");
    project.try_sh("cd inner && git-env status").exits(2).stderr_has("not inside a git repository");
}
