//! `git env blame`: the last change of each variable.

use crate::manual_edits::{newest_entry, with_history};
use crate::sandbox::{Sandbox, column};

/// Each variable as `NAME FILE OPERATION AUTHOR`.
fn blamed(project: &Sandbox, arguments: &[&str]) -> Vec<String> {
    let blame = project.git_env_json([&["blame"], arguments].concat());
    let describe = |variable: &serde_json::Value| {
        let fields = ["name", "file", "operation", "author"];
        fields.map(|field| variable[field].as_str().unwrap_or("-")).join(" ")
    };
    blame["variables"].as_array().unwrap().iter().map(describe).collect()
}

fn commit_as(project: &Sandbox, author: &str) -> String {
    project.git(["add", "-A"]);
    let author = format!("--author={author} <{author}@example.com>");
    project.git_with_identity(["commit", "-qm", "work", &author]);
    project.git(["rev-parse", "HEAD"]).stdout.trim().to_owned()
}

#[test]
fn each_variable_has_its_last_change() {
    let project = with_history("OLD=1\nEDITED=1\n");
    project.git_env(["set", "SET=1", "EDITED=2", "--apply"]);
    project.git_env(["set", "TEMPORARY=1", "--temporary"]);
    project.git_env(["set", "SET=only-staged"]);
    project.write(".env", "OLD=1\nEDITED=3\nSET=1\n");

    insta::assert_snapshot!(project.transcript(&["git env blame", "git env blame nothing"]));

    let variable = &project.git_env_json(["blame", "EDIT*"])["variables"][0];
    let entry = newest_entry(&project);
    assert_eq!([&variable["entry"], &variable["timestamp"]], [&entry["id"], &entry["timestamp"]]);
    assert_eq!(blamed(&project, &["OLD"]), ["OLD .env - -"]);
}

#[test]
fn a_tracked_value_is_blamed_on_the_commit_that_changed_it() {
    let project = Sandbox::new("");
    project.write(".git-env.toml", "files = [\"app.yaml\"]\n");
    let mut commits = Vec::new();
    for (author, [a, b, c]) in [("first", [1, 1, 1]), ("second", [1, 2, 1]), ("third", [1, 2, 3])] {
        project.write("app.yaml", format!("db:\n  a: {a}\n  b: {b}\n  c: {c}\n"));
        commits.push(commit_as(&project, author));
    }
    project.git(["checkout", "-q", "HEAD~2"]);
    project.git_env(["status"]);
    project.git(["checkout", "-q", "main"]);

    let expected =
        ["db.a app.yaml git first", "db.b app.yaml git second", "db.c app.yaml git third"];
    assert_eq!(blamed(&project, &["db"]), expected);
    let variables = &project.git_env_json(["blame", "-f", "app.yaml"])["variables"];
    assert_eq!(column(variables, "commit"), commits);
    let checkout = newest_entry(&project)["id"].clone();
    assert_eq!(column(variables, "entry"), [serde_json::Value::Null, checkout.clone(), checkout]);
}

#[test]
fn an_encrypted_value_is_blamed_on_its_own_row() {
    let project = Sandbox::new("A_TOKEN=first-value-1\nB_TOKEN=second-value-1\n");
    project.git_env(["encrypt", "--apply"]);
    commit_as(&project, "first");
    project.git_env(["set", "B_TOKEN=second-value-2", "--apply"]);
    commit_as(&project, "second");
    project.git(["clone", "-q", ".", "../clone"]);

    let expected = ["A_TOKEN .env.encrypted git first", "B_TOKEN .env.encrypted git second"];
    assert_eq!(blamed(&project.at("../clone"), &[]), expected);
}

#[test]
fn a_change_in_another_work_tree_is_not_blamed_until_it_is_synced() {
    let project = with_history("A=1\n");
    project.git(["worktree", "add", "-q", "../other"]);
    let other = project.at("../other");
    other.git_env(["set", "A=2", "--apply"]);
    assert_eq!(blamed(&project, &[]), ["A .env - -"]);

    project.git_env(["hub", "sync", "A", "--from", "other", "--yes"]);

    assert_eq!(blamed(&project, &[]), ["A .env sync user"]);
}

#[test]
fn a_value_of_several_lines_is_blamed_on_its_newest_line() {
    let project = Sandbox::new("");
    project.write(".git-env.toml", "files = [\"app.yaml\"]\n");
    for (author, middle) in [("first", "b"), ("second", "B")] {
        project.write(".env.development", format!("C=\"a\n{middle}\nc\"\nD=1\n"));
        project.write("app.yaml", format!("x: 1\ny: |\n  a\n  {middle}\nz: {author}\n"));
        commit_as(&project, author);
    }
    project.write(".env.development", "NEW=1\nC=\"a\nB\nc\"\nD=1\n");
    let expected = [
        "C .env.development git second",
        "D .env.development git first",
        "NEW .env.development - -",
    ];
    assert_eq!(blamed(&project, &[]), expected);
    let expected = ["x app.yaml git first", "y app.yaml git second", "z app.yaml git second"];
    assert_eq!(blamed(&project, &["-f", "app.yaml"]), expected);
}

#[test]
fn a_tracked_symlink_is_blamed_through_its_target_and_no_filter_runs() {
    let project = Sandbox::new("");
    project.write(".env.shared", "A=1\nB=2\n");
    project.write(".gitattributes", ".env.* filter=mark\n");
    commit_as(&project, "writer");
    project.run("ln", ["-s", ".env.shared", ".env.development"]);
    commit_as(&project, "linker");
    project.git(["config", "filter.mark.clean", "touch ran; cat"]);

    let expected = ["A .env.development git writer", "B .env.development git writer"];
    assert_eq!(blamed(&project, &[]), expected);
    assert_eq!(blamed(&project, &["A", "-f", ".env.shared"]), ["A .env.shared git writer"]);
    assert!(!project.has("ran"));
}

#[test]
fn a_variable_of_a_package_is_found_from_the_root() {
    let project = with_history("A=1\n");
    project.write("apps/web/.env", "WEB_PORT=1\n");
    assert_eq!(blamed(&project, &["WEB"]), ["WEB_PORT apps/web/.env hand_edit user"]);
}
