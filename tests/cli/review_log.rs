//! Teammates' commits in `git env log KEY` and `git env blame`.

use crate::review::{ada, add_reader, clone_of, commit, rows};
use crate::sandbox::{Sandbox, column};

#[track_caller]
fn log(person: &Sandbox, key: &str) -> Vec<String> {
    rows(&person.git_env_json(["log", key])["entries"], &["operation", "author", "commit"])
}

#[track_caller]
fn blame(person: &Sandbox, key: &str) -> Vec<String> {
    rows(&person.git_env_json(["blame", key])["variables"], &["operation", "author", "commit"])
}

fn head(person: &Sandbox) -> String {
    person.git(["rev-parse", "HEAD"]).stdout.trim().to_owned()
}

#[test]
fn each_change_is_shown_once_with_its_author_and_a_rotation_is_no_author() {
    let ada = ada();
    let first = format!("git ada {}", head(&ada));
    let [bob, eve] = ["bob", "eve"].map(|name| clone_of(&ada, name, ""));
    add_reader(&ada, &bob, "bob");
    commit(&ada);
    bob.git(["pull", "-q"]);
    bob.git_env(["set", "B_KEY=plum-tree-3", "--apply"]);
    commit(&bob);
    eve.git_env(["snapshot", "create"]);

    ada.git_env(["set", "COLOR=blue", "--apply"]);
    let blue = commit(&ada);
    ada.git_env(["set", "COLOR=green", "--apply"]);
    let green = commit(&ada);
    ada.write("README", "text\n");
    commit(&ada);
    bob.git(["pull", "-q", "--rebase"]);
    assert_eq!(log(&bob, "B_KEY"), [format!("set user {}", head(&bob)), first.clone()]);
    let colors = [format!("git ada {green}"), format!("git ada {blue}"), first.clone()];
    assert_eq!(log(&bob, "COLOR"), colors);
    bob.git_env(["log", "COLOR", "-n", "1"]).stdout_has("blue -> green");

    ada.git_env(["set", "A_KEY=plum-tree-4", "--apply"]);
    let changed = format!("git ada {}", commit(&ada));
    ada.git_env(["key", "rotate"]);
    let rotation = commit(&ada);
    eve.git(["pull", "-q"]);
    let fresh = clone_of(&ada, "carol", "");
    let root = ada.git(["rev-parse", "--show-toplevel"]).stdout;
    bob.git(["clone", "-q", root.trim(), "../fresh"]);
    let with_access = bob.at("../fresh");
    for person in [&eve, &fresh, &with_access] {
        assert_eq!(log(person, "A_KEY"), [changed.clone(), first.clone()]);
        assert_eq!(log(person, "B_KEY"), [first.as_str()]);
    }
    assert_eq!(blame(&with_access, "_KEY"), [changed, first]);
    for person in [&eve, &fresh] {
        let variables = &person.git_env_json(["blame", "_KEY"])["variables"];
        let uncertain = format!("{rotation} true");
        assert_eq!(rows(variables, &["commit", "may_be_older"]), [uncertain.as_str(); 2]);
    }
    let note = format!("commit {} encrypted .env.encrypted with a new key", &rotation[..7]);
    fresh.git_env(["blame"]).stderr_has(&note);
    let masked = with_access.git_env(["log", "A_KEY"]).both_streams();
    assert!(!masked.contains("plum") && !masked.contains("cannot tell"), "{masked}");
    with_access.git_env(["log", "A_KEY", "--reveal"]).stdout_has("plum-tree-1 -> plum-tree-4");
    assert_eq!(log(&with_access, "A_KEY")[0], "reveal user null");
}

#[test]
fn a_change_keeps_its_author_through_a_merge_and_a_rename() {
    let ada = ada();
    let first = format!("git ada {}", head(&ada));
    let bob = clone_of(&ada, "bob", "");
    bob.write(".env.development", "COLOR=blue\nSIZE=1\nSHAPE=round\n");
    let blue = format!("git bob {}", commit(&bob));
    ada.git(["mv", ".env.development", ".env.local"]);
    ada.write(".env.local", "COLOR=red\nSIZE=1\nSHAPE=flat\n");
    let flat = format!("git ada {}", commit(&ada));
    bob.git(["pull", "-q", "--no-rebase", "--no-edit"]);

    let fresh = clone_of(&bob, "carol", "");
    assert_eq!(log(&fresh, "COLOR"), [blue.clone(), first.clone()]);
    assert_eq!(log(&fresh, "SHAPE"), [flat.clone(), first.clone()]);
    let blamed = ["COLOR", "SIZE", "SHAPE"].map(|key| blame(&fresh, key).remove(0));
    assert_eq!(blamed, [blue, first, flat]);
}

#[test]
fn going_back_to_an_older_commit_stays_in_the_log() {
    let ada = ada();
    let first = head(&ada);
    ada.git_env(["set", "COLOR=blue", "--apply"]);
    commit(&ada);
    ada.git(["checkout", "-q", &first]);
    let entries = ada.git_env_json(["log", "COLOR"])["entries"].take();
    assert_eq!(rows(&entries[0]["changes"], &["previous", "current"]), ["blue red"]);
    assert_eq!(column(&entries, "operation")[..2], ["git", "set"]);
}

#[test]
fn the_number_of_git_processes_does_not_grow_with_the_commits() {
    let ada = ada();
    let processes = || {
        let trace = ada.sh("rm -f ~/trace; GIT_TRACE=~/trace git env log COLOR >&2; cat ~/trace");
        trace.stdout.matches("built-in: git").count()
    };
    let add_commits = |from: usize| {
        let script = "echo COLOR=$n > .env.development; git commit -qam work";
        ada.sh(&format!("for n in $(seq {from} {}); do {script}; done; git env status", from + 9));
    };
    add_commits(0);
    let before = processes();
    add_commits(10);
    assert_eq!(processes(), before);
    assert!(log(&ada, "COLOR").len() >= 21);
}

#[test]
fn blame_stops_at_a_version_that_does_not_parse() {
    let ada = ada();
    let [.., fixed] = ["COLOR=blue", "COLOR=\"open", "COLOR=red"].map(|line| {
        ada.write(".env.development", format!("{line}\n"));
        commit(&ada)
    });
    let row = format!("commit {} by ada or an earlier one", &fixed[..7]);
    clone_of(&ada, "bob", "").git_env(["blame", "COLOR"]).stdout_has(&row);
}

/// Bob's clone, with access and a history.
fn bob_with_access(ada: &Sandbox) -> Sandbox {
    let bob = clone_of(ada, "bob", "");
    add_reader(ada, &bob, "bob");
    commit(ada);
    bob.sh("git pull -q && git env status");
    bob
}

#[test]
fn a_switch_or_a_reset_is_the_users_and_not_that_of_the_commits_author() {
    let ada = ada();
    let bob = bob_with_access(&ada);
    for (command, label) in [
        ("git switch -q main", "checkout of"),
        ("git reset -q --hard HEAD~", "reset to"),
        ("git switch -q main && git pull -q", "checkout of"),
    ] {
        bob.sh("git switch -qC feat && git env set -f .env.encrypted F_KEY=plum-tree-5 --apply");
        commit(&bob);
        ada.git_env(["set", &format!("A_KEY=plum-tree-{}", command.len()), "--apply"]);
        commit(&ada);
        bob.sh(command);
        assert_eq!(log(&bob, "F_KEY")[0], format!("git user {}", head(&bob)), "{command}");
        let shown = bob.git_env(["log", "F_KEY", "-n", "1"]).stdout_has(label).stdout;
        assert!(!shown.contains("ada"), "{shown}");
    }
    assert_eq!(log(&bob, "A_KEY")[0], format!("git ada {}", head(&ada)));
}

#[test]
fn a_conflict_and_its_abort_keep_the_authors_of_all_keys() {
    for (start, abort) in [
        ("git commit -qam mine && ! git pull -q --no-rebase", "git merge --abort"),
        ("git commit -qam mine && ! git pull -q --rebase", "git rebase --abort"),
        ("git pull -q --rebase --autostash", ""),
        ("git env hook install && git pull -q --rebase --autostash", ""),
    ] {
        let ada = ada();
        let first = format!("git ada {}", head(&ada));
        let bob = bob_with_access(&ada);
        ada.git_env(["set", "-f", ".env.encrypted", "A_KEY=plum-a1", "N_KEY=plum-n1", "--apply"]);
        let theirs = format!("git ada {}", commit(&ada));
        bob.git_env(["set", "A_KEY=plum-a2", "--apply"]);
        bob.sh(start);

        assert_eq!(blame(&bob, "N_KEY"), [theirs.as_str()], "{start}");
        assert_eq!(blame(&bob, "B_KEY"), [first.as_str()], "{start}");
        let blamed = bob.git_env(["blame"]).stdout_has("a merge or rebase stopped");
        assert!(!blamed.stderr.contains("left out"), "{}", blamed.stderr);
        assert_eq!(log(&bob, "N_KEY"), [theirs.as_str()], "{start}");
        let entries = log(&bob, "A_KEY");
        assert!(entries[0].starts_with("git user"), "{start}: {entries:?}");
        assert_eq!(entries.iter().filter(|entry| **entry == theirs).count(), 1, "{entries:?}");
        bob.git_env(["log", "A_KEY", "--reveal"]).stdout_has(" -> (in conflict)");
        if !abort.is_empty() {
            bob.sh(abort);
            let shown = bob.git_env(["log", "A_KEY"]).stdout_has("was aborted").stdout;
            assert_eq!(shown.matches(&head(&bob)[..7]).count(), 1, "{shown}");
        }
    }
}

#[test]
fn the_log_reads_only_the_versions_that_it_can_show() {
    let ada = ada();
    for (day, text) in ["COLOR=\"open", "COLOR=a", "COLOR=b", "COLOR=c"].into_iter().enumerate() {
        ada.write(".env.development", format!("{text}\n"));
        let date = format!("2040-01-0{} 12:00", day + 1);
        ada.sh(&format!("GIT_COMMITTER_DATE='{date}' git commit -qam work --date '{date}'"));
    }
    let bob = clone_of(&ada, "bob", "");
    // The note shows whether the broken version was parsed.
    bob.git_env(["log", "COLOR"]).stderr_has("no closing quote");
    for arguments in [&["COLOR", "-n", "1"][..], &["COLOR", "--since", "2040-01-03"], &["A_KEY"]] {
        let run = bob.git_env([&["log"], arguments].concat()).stdout_has("(ada)");
        assert!(!run.stderr.contains("closing quote"), "{arguments:?}");
    }
    let untracked = Sandbox::new("A=1\n");
    let trace =
        untracked.sh("git env set A=2 --apply; GIT_TRACE=~/trace git env log A; cat ~/trace");
    assert!(trace.stdout.contains("ls-files") && !trace.stdout.contains("git log"));
}
