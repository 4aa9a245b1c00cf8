//! An encrypted file with a merge conflict: reading it, describing it, and settling it.

mod hunks;

use serde_json::{Value, json};

use crate::sandbox::{McpClient, Run, Sandbox, Terminal, column, server_variable};

const FILE: &str = ".env.encrypted";
const SECRETS: &str =
    "A_KEY=plum-tree-a0\nB_KEY=plum-tree-b0\nC_KEY=plum-tree-c0\nD_KEY=plum-tree-d0\n";

/// Runs git with its own merge of lines, whether or not the clone has the merge driver.
fn git_by_lines(project: &Sandbox, command: &str) -> Run {
    project.try_sh(&format!("git -c 'merge.git-env.driver=git merge-file %A %O %B' {command}"))
}

fn commit_as(project: &Sandbox, author: &str) -> String {
    project.sh(&format!("git add -A && git commit -qm work --author '{author} <a@example.com>'"));
    project.git(["rev-parse", "HEAD"]).stdout.trim().to_owned()
}

/// Encrypts the secrets of `project`, commits them, and starts the branch `topic` there.
fn share(project: Sandbox) -> Sandbox {
    project.git(["config", "--global", "user.name", "ada"]);
    project.git(["config", "--global", "user.email", "ada@example.com"]);
    project.git_env(["encrypt", "A_KEY", "B_KEY", "C_KEY", "D_KEY", "--apply"]);
    commit_as(&project, "ada");
    project.git(["branch", "topic"]);
    project
}

/// Runs `script` on `branch`, and commits the result as `author`.
fn change(project: &Sandbox, branch: &str, author: &str, script: &str) -> String {
    project.git(["checkout", "-q", branch]);
    project.sh(script);
    commit_as(project, author)
}

/// Both branches change A_KEY. `main` changes C_KEY, which `topic` removes.
fn diverge(project: &Sandbox) -> [String; 2] {
    let set = "git env set A_KEY=plum-tree-a2 --apply && git env unset C_KEY --apply";
    let theirs = change(project, "topic", "bob", set);
    [
        change(project, "main", "eve", "git env set A_KEY=plum-tree-a1 C_KEY=plum-tree-c1 --apply"),
        theirs,
    ]
}

fn conflicted() -> Sandbox {
    let project = share(Sandbox::new(SECRETS));
    diverge(&project);
    git_by_lines(&project, "merge topic").exits(1);
    project
}

fn keys_in_conflict(project: &Sandbox) -> Value {
    project.try_git_env(["status", "--json"]).json()["conflicts"][0]["keys"].clone()
}

fn new_public_key() -> String {
    Sandbox::empty().git_env(["key", "show"]).stdout.trim().to_owned()
}

#[test]
fn only_the_keys_in_conflict_cannot_be_read() {
    let project = conflicted();
    project.write(".env", "A_KEY=lower-layer\nC_KEY=lower-layer\nPORT=1\n");
    project.write(".env.local", "URL=http://host/${A_KEY:-default}\n");
    assert_eq!(project.get("B_KEY"), "plum-tree-b0");
    project.git_env(["explain", "D_KEY", "--reveal"]).stdout_has("plum-tree-d0");
    let listed = project.git_env(["list", "--reveal"]).stdout_has("B_KEY=plum-tree-b0");
    let listed = listed.stdout_has("A_KEY is in conflict").stdout_has("URL is in conflict");
    let shown = project.git_env(["show", FILE, "--reveal"]).stdout_has("B_KEY=plum-tree-b0");
    let mut runs = vec![listed, shown.stderr_has("merge conflict in A_KEY, C_KEY")];
    for command in [
        &["get", "A_KEY"][..],
        &["get", "A_KEY", "--reveal"],
        &["get", "C_KEY", "--reveal"],
        &["get", "URL", "--reveal"],
        &["get", "C_KEY", "-f", FILE, "--reveal"],
        &["run", "--no-check", "--", "env"],
        &["export", "--reveal"],
        &["check"],
    ] {
        let run = project.try_git_env(command).exits(1);
        let expected = "merge conflict in A_KEY, C_KEY; settle it with `git env resolve`";
        assert!(run.both_streams().contains(expected), "{command:?}: {}", run.both_streams());
        runs.push(run);
    }
    let mut agent = McpClient::start(&project, "");
    let listed = agent.call("env_list", json!({})).exits(0).stdout_has("git env resolve");
    assert_eq!(listed.json()["variables"][0]["in_conflict"], true);
    agent.ok("env_get", json!({"name": "B_KEY"}));
    runs.push(listed);
    for output in runs.iter().map(Run::both_streams) {
        let values = ["plum-tree-a", "plum-tree-c", "lower-layer"];
        assert!(!values.iter().any(|value| output.contains(value)), "{output}");
    }

    project.write(".env.local", "A_KEY=mine-a\nC_KEY=mine-c\nURL=http://host/${A_KEY}\n");
    assert_eq!(project.git_env(["run", "--", "printenv", "A_KEY"]).stdout, "mine-a\n");
    project.try_git_env(["check"]).exits(1);
}

#[test]
fn a_clone_that_never_saw_either_value_masks_and_finds_both() {
    let ada = conflicted();
    ada.git_env(["hook", "install"]);
    ada.try_sh("git commit -qam merge").exits(1).stderr_has("staged with git's conflict markers");
    ada.sh("git commit -qam merge --no-verify && git clone -q . ../clone");
    let clone = ada.at("../clone");
    clone.write("notes.txt", "first plum-tree-a1\nsecond plum-tree-a2\n");
    clone.git(["add", "notes.txt"]);
    clone
        .try_git_env(["scan", "--staged"])
        .exits(1)
        .stdout_has("notes.txt:1")
        .stdout_has("notes.txt:2");
    clone.write(".env", "NOTE=was plum-tree-a1 or plum-tree-a2\n");
    assert!(!clone.git_env(["list"]).stdout.contains("plum"));

    // The commits are not known here.
    let conflict = &clone.git_env_json(["diff", "--reveal"])["conflicts"][0];
    let unknown =
        json!({"value": "plum-tree-a2", "commit": null, "author": null, "timestamp": null});
    assert_eq!((&conflict["during"], &conflict["sides"][0]["theirs"]), (&Value::Null, &unknown));
    clone
        .git_env(["resolve", "--theirs"])
        .stderr_has("`git add .env.encrypted`, then `git commit`");
}

#[test]
fn each_side_is_labelled_and_attributed_for_each_git_command() {
    let project = share(Sandbox::new(SECRETS));
    let [main, topic] = diverge(&project);
    change(&project, "main", "zoe", "git env set B_KEY=plum-tree-b1 --apply");
    for (start, command, during, label) in [
        ("main", "merge topic", "merge", "--theirs is the branch that is being merged in"),
        ("topic", "rebase main", "rebase", "--theirs is YOUR commit"),
        ("topic", "rebase --apply main", "rebase", "--theirs is YOUR commit"),
        ("main", "cherry-pick topic", "cherry_pick", "--theirs is the commit that is being picked"),
    ] {
        project.git(["checkout", "-q", start]);
        git_by_lines(&project, command).exits(1);
        let status = project.git_env(["status"]).stdout_has(label).stdout_has("in conflict: C_KEY");
        assert!(!status.stdout.contains("Edited manually"), "{}", status.stdout);
        let diff =
            project.git_env(["diff"]).stdout_has(label).stdout_has(&format!("{} bob", &topic[..7]));
        assert!(!diff.stdout_has("(removed)").both_streams().contains("plum"));
        let conflict = &project.git_env_json(["diff", "--reveal"])["conflicts"][0];
        assert_eq!(conflict["during"], during);
        for key in conflict["sides"].as_array().unwrap() {
            assert_eq!([&key["ours"]["commit"], &key["theirs"]["commit"]], [&main, &topic]);
            assert_eq!([&key["ours"]["author"], &key["theirs"]["author"]], ["eve", "bob"]);
        }
        assert_eq!(conflict["sides"][0]["theirs"]["value"], "plum-tree-a2");
        let verb = command.split(' ').next().unwrap();
        project.git_env(["resolve", "--ours"]).stderr_has(&format!("`git {verb} --continue`"));
        project.git([verb, "--abort"]);
    }
    let entries = project.git_env_json(["log"])["entries"].clone();
    let reveal = entries.as_array().unwrap().iter().find(|entry| entry["operation"] == "reveal");
    assert_eq!(column(&reveal.unwrap()["changes"], "variable"), ["A_KEY", "C_KEY"]);

    let last = change(&project, "main", "zoe", "git env set A_KEY=plum-tree-a3 --apply");
    git_by_lines(&project, &format!("revert {main}")).exits(1);
    let conflict = &project.git_env_json(["diff", "--reveal"])["conflicts"][0];
    let Value::Object(key) = &conflict["sides"][0] else { panic!("{conflict}") };
    assert_eq!([&conflict["during"], &key["ours"]["commit"]], ["revert", &last]);
    assert_eq!([&key["theirs"]["value"], &key["theirs"]["author"]], ["plum-tree-a0", "ada"]);

    project.sh("git revert --abort && git env set A_KEY=plum-tree-a4 --apply && git stash -q");
    project.git(["checkout", "-q", "topic"]);
    git_by_lines(&project, "stash pop").exits(1);
    project.git_env(["diff"]).stdout_has("--theirs is YOUR stashed changes").stdout_has(" bob ");
    project.git_env(["resolve", "A_KEY", "--theirs"]).stderr_has("`git stash drop`");
    assert_eq!(project.get("A_KEY"), "plum-tree-a4");
}

#[test]
fn a_rotation_is_not_the_last_change_of_a_value() {
    let project = share(Sandbox::new(SECRETS));
    let before = change(&project, "main", "eve", "git env set A_KEY=plum-tree-a1 --apply");
    change(&project, "main", "zoe", "git env key rotate");
    let reverted = change(&project, "main", "zoe", "git env set A_KEY=plum-tree-a2 --apply");
    change(&project, "main", "zoe", "git env set A_KEY=plum-tree-a3 --apply");
    git_by_lines(&project, &format!("revert {reverted}")).exits(1);
    let side = &project.git_env_json(["diff"])["conflicts"][0]["sides"][0]["theirs"];
    assert_eq!([&side["commit"], &side["author"]], [&before, "eve"]);
}

#[test]
fn keys_are_settled_one_at_a_time_and_each_step_can_be_undone() {
    let project = conflicted();
    let marked = project.read(FILE);
    project.try_git_env(["resolve", "B_KEY", "--ours"]).exits(1).stderr_has("not in conflict");
    project.git_env(["resolve", "--ours", "--dry-run"]);
    assert_eq!(project.read(FILE), marked);
    project.git_env(["resolve", "A_KEY", "--theirs", "--git-add"]).stderr_has("conflict in C_KEY");
    project.git(["ls-files", "-u"]).stdout_has(FILE);
    assert_eq!(project.get("A_KEY"), "plum-tree-a2");
    project.git_env(["undo"]);
    assert_eq!(project.read(FILE), marked);

    project.git_env(["set", "B_KEY=plum-tree-b1", "--apply"]);
    assert_eq!(keys_in_conflict(&project), json!(["A_KEY", "C_KEY"]));
    project.sh("git env set B_KEY=plum-tree-b0 && git env set A_KEY=plum-tree-a2 && git env apply");
    assert_eq!(keys_in_conflict(&project), json!(["C_KEY"]));
    project
        .git_env(["unset", "C_KEY", "--apply"])
        .stderr_has("`git add .env.encrypted`, then `git merge --continue`");
    assert_eq!(project.read(FILE), project.git(["show", "topic:.env.encrypted"]).stdout);
    project.git_env(["undo"]);
    project.git_env(["resolve", "C_KEY", "--ours", "-f", FILE, "--git-add"]);
    project.sh("GIT_EDITOR=true git merge --continue");
    assert_eq!(project.get("C_KEY"), "plum-tree-c1");
    project.try_git_env(["resolve", "--ours"]).exits(1).stderr_has("has a merge conflict");
}

#[test]
fn no_other_command_settles_or_drops_a_conflict() {
    let project = share(Sandbox::new(SECRETS));
    diverge(&project);
    project.sh("git env snapshot create clean && git env set A_KEY=plum-tree-a5");
    git_by_lines(&project, "merge topic").exits(1);
    let marked = project.read(FILE);
    project.try_git_env(["apply"]).exits(1);
    project.git_env(["reset"]);
    project.write(".env", "E_KEY=plum-tree-e0\n");
    project.write("../values.env", "A_KEY=plum-tree-a6\n");
    for command in [
        "key rotate",
        &format!("key add bob {}", new_public_key()),
        "key remove ada",
        "encrypt E_KEY --apply",
        "decrypt --remove --apply",
        "mv A_KEY Z_KEY --apply",
        "import ../values.env -f .env.encrypted",
        "import ../values.env -f .env.encrypted --apply",
        "write .env.encrypted --apply < ../values.env",
        "edit .env.encrypted",
        "restore clean",
        "backup restore .env.encrypted",
        "unset A_KEY --everywhere --apply",
    ] {
        let run = project.try_sh(&format!("GIT_EDITOR=true git env {command}"));
        assert!(
            run.code == 1 && run.stderr.contains("merge conflict"),
            "{command}: {}",
            run.stderr
        );
        assert_eq!(project.read(FILE), marked, "{command}");
    }
    // The change from before the merge set the two keys that are now in conflict.
    project.git_env(["undo"]).stderr_has("A_KEY");
    assert_eq!(project.read(FILE), marked);
    project.git_env(["key", "list"]).stdout_has("ada");

    // A version with a conflict has no value to go back to, and must not bring back an old key.
    project.sh("git env snapshot create marked && git env resolve --ours");
    let clean = project.read(FILE);
    let restore = project.git_env_json(["log"])["entries"][0]["id"].as_str().unwrap().to_owned();
    project.git_env(["set", "B_KEY=plum-tree-b1", "--apply"]);
    project.try_git_env(["undo", &restore]).exits(1).stderr_has("was in conflict in that version");
    project.git_env(["undo"]);
    assert_eq!(project.read(FILE), clean);
    project.git_env(["key", "rotate"]);
    project.try_git_env(["restore", "marked"]).exits(1).stderr_has("encryption key changed");
}

#[test]
fn a_side_can_be_chosen_without_access_and_under_a_retired_key() {
    let project = share(Sandbox::new(SECRETS));
    diverge(&project);
    project.sh("git checkout -qb rotated && git env key rotate && git commit -qam rotate && git checkout -q main");
    git_by_lines(&project, "merge topic").exits(1);
    let set = ["set", "A_KEY=plum-tree-a3", "--apply"];
    project.try_git_env(set).exits(1).stderr_has("retired");
    project.git_env(["resolve", "--theirs"]);
    project.try_git_env(set).exits(1).stderr_has("retired");
    assert_eq!(project.get("A_KEY"), "plum-tree-a2");

    let outsider = Sandbox::empty();
    outsider.git(["clone", "-q", "-b", "main", project.dir.to_str().unwrap(), "."]);
    git_by_lines(&outsider, "-c user.name=x -c user.email=x@example.com merge origin/topic")
        .exits(1);
    outsider.git_env(["diff"]).stdout_has(" bob ");
    outsider.try_git_env(["diff", "--reveal"]).exits(1).stderr_has("no access");
    outsider.git_env(["resolve", "--theirs"]);
    assert_eq!(outsider.read(FILE), project.read(FILE));
}

#[test]
fn sides_with_other_keys_or_readers_are_not_settled_by_choosing_one() {
    let project = share(Sandbox::new(SECRETS));
    project.git(["branch", "start"]);
    let add = |name: &str| format!("git env key add {name} {}", new_public_key());
    change(&project, "topic", "bob", &(add("bob") + " && git env set A_KEY=plum-tree-a2 --apply"));
    change(&project, "main", "eve", &(add("eve") + " && git env set A_KEY=plum-tree-a1 --apply"));
    git_by_lines(&project, "merge topic").exits(1);
    project.git_env(["resolve", "--ours"]);
    project.git_env(["status"]).stdout_has("readers in conflict: bob, eve");
    project.try_git_env(["resolve", "--ours"]).exits(1).stderr_has("different readers");
    project.git_env(["key", "list"]).stdout_has("bob").stdout_has("eve");
    assert_eq!(project.get("A_KEY"), "plum-tree-a1");
    project.sh("git reset -q --hard start");

    // The line that names the key merges cleanly if only one side has changed it.
    change(&project, "main", "eve", "git env key rotate");
    git_by_lines(&project, "merge topic").exits(1);
    project
        .git_env(["diff", "--reveal"])
        .stdout_has("plum-tree-a2")
        .stdout_has("different encryption keys");
    project
        .try_git_env(["resolve", "--theirs"])
        .exits(1)
        .stderr_has("`git env resolve`, with no other");
    assert_eq!(project.get("B_KEY"), "plum-tree-b0");
    project.git(["merge", "--abort"]);

    let side = |branch: &str| project.git(["show", &format!("{branch}:{FILE}")]).stdout;
    let whole = format!("<<<<<<< ours\n{}=======\n{}>>>>>>> theirs\n", side("main"), side("topic"));
    project.write(FILE, &whole);
    for command in [&["resolve", "--theirs"][..], &["get", "B_KEY", "--reveal"], &["restore"]] {
        project.try_git_env(command).exits(1).stderr_has("different encryption keys");
    }
    assert_eq!(project.read(FILE), whole);
}

#[test]
fn a_conflict_between_neighbours_points_to_the_merge_by_name() {
    let project = share(Sandbox::new(SECRETS));
    change(&project, "topic", "bob", "git env set -f .env.encrypted SLACK=plum-tree-s --apply");
    change(&project, "main", "eve", "git env set -f .env.encrypted SENTRY=plum-tree-t --apply");
    git_by_lines(&project, "merge topic").exits(1);
    project.git_env(["diff"]).stdout_has("merges by name").stdout_has("(not set)");
    project.git_env(["resolve", "--ours"]).stderr_has("only the other side had changed SLACK");
}

#[test]
fn a_service_is_restarted_when_its_last_key_is_settled() {
    let (project, port) = Sandbox::with_server(SECRETS);
    let project = share(project);
    diverge(&project);
    project.git_env(["service", "start"]);
    git_by_lines(&project, "merge topic").exits(1);
    project
        .try_git_env(["service", "restart"])
        .exits(1)
        .stderr_has("merge conflict in A_KEY, C_KEY");
    project.git_env(["resolve", "A_KEY", "--theirs"]).stderr_has("web keeps running with its old");
    assert_eq!(server_variable(port, "A_KEY").unwrap(), "plum-tree-a1");
    project.git_env(["resolve", "C_KEY", "--ours"]);
    assert_eq!(server_variable(port, "A_KEY").unwrap(), "plum-tree-a2");
    project.git_env(["service", "stop"]);
}

#[test]
fn a_key_in_conflict_in_two_environments_needs_two_decisions() {
    let project = share(Sandbox::new(SECRETS));
    let set = |value: &str| {
        format!(
            "for file in .env.encrypted .env.staging.encrypted; do git env set -f $file A_KEY={value} --apply; done"
        )
    };
    change(&project, "main", "ada", &set("plum-tree-a3"));
    project.git(["branch", "-f", "topic"]);
    change(&project, "topic", "bob", &set("plum-tree-a2"));
    change(&project, "main", "eve", &set("plum-tree-a1"));
    git_by_lines(&project, "merge topic").exits(1);
    project.try_git_env(["resolve", "A_KEY", "--ours"]).exits(1).stderr_has("name a file with -f");
    project.git_env(["resolve", "A_KEY", "--theirs", "-e", "staging"]);
    assert_eq!(project.get_with(["A_KEY", "-e", "staging"]), "plum-tree-a2");
    project.try_git_env(["get", "A_KEY", "--reveal"]).exits(1).stderr_has("merge conflict");
}

#[test]
#[ignore = "needs tmux"]
fn the_terminal_ui_marks_a_key_in_conflict_and_lists_the_others() {
    let project = conflicted();
    let screen = Terminal::open(&project).enter("git env ui", "D_KEY");
    let is_marked = |key| screen.lines().any(|it| it.contains(key) && it.contains("(in conflict)"));
    assert_eq!(["A_KEY", "B_KEY", "C_KEY"].map(is_marked), [true, false, true], "{screen}");
}
