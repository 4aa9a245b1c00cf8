//! The secrets and the data keys of old commits, in `diff`, `log`, `blame` and `restore --commit`.

use crate::review::{ada, add_reader, clone_of, commit};
use crate::sandbox::github_token;

const FILE: &str = ".env.encrypted";

#[test]
fn what_was_a_secret_in_a_commit_is_masked_in_a_clone_that_never_had_it() {
    let ada = ada();
    ada.write(".git-env.toml", "vars.PLAIN.secret = true\nscan.secret_names = [\"*_WORD\"]\n");
    ada.write(".env.test", "API_TOKEN=plum-tree-8\n");
    let values = "PLAIN=plum-tree-5\nMY_WORD=plum-tree-6\nDB_PASSWORD=plum-tree-7\n";
    ada.append(".env.development", format!("{values}OTHER=x-plum-tree-7\nFAR=x-plum-tree-8\n"));
    let old = commit(&ada);
    ada.sh("git rm -q .git-env.toml && echo > .env.test && echo COLOR=red > .env.development");
    commit(&ada);

    for key in ["PLAIN", "MY_WORD", "OTHER", "FAR"] {
        let bob = clone_of(&ada, "bob", "");
        let restore =
            format!("restore --commit {old} -f .env.development --key {key} --allow tracked");
        for command in [
            "diff HEAD~ HEAD",
            &format!("log {key}"),
            &format!("{restore} -n"),
            &restore,
            "list",
            "log",
        ] {
            let shown =
                bob.git_env(Vec::from_iter(command.split(' '))).stdout_has(key).both_streams();
            assert!(!shown.contains("plum"), "{command}: {shown}");
        }
        assert!(bob.get(key).contains("plum"));
    }
}

#[test]
fn a_secret_in_an_argument_or_in_the_name_of_an_author_is_masked() {
    let ada = ada();
    let token = github_token("pasted");
    ada.write(".env.development", "COLOR=blue\n");
    ada.git(["commit", "-qam", "work", "--author", &format!("{token} <a@example.com>")]);
    let bob = clone_of(&ada, "bob", "");
    for (arguments, status) in [
        (["log", "COLOR"], 0),
        (["blame", "COLOR"], 0),
        (["diff", &token], 2),
        (["diff", &format!("HEAD...{token}")], 2),
    ] {
        let shown = bob.try_git_env(arguments).exits(status).both_streams();
        assert!(shown.contains("redacted") && !shown.contains(&token), "{shown}");
    }
}

#[test]
fn a_later_reader_opens_the_older_commits_under_a_key_that_they_got() {
    let ada = ada();
    ada.git_env(["set", "A_KEY=plum-tree-3", "--apply"]);
    let old = commit(&ada);
    ada.git_env(["unset", "A_KEY", "--apply"]);
    commit(&ada);
    let bob = clone_of(&ada, "bob", "");
    add_reader(&ada, &bob, "bob");
    let restore = ["restore", "--commit", &old, "-f", FILE, "--key", "A_KEY"];
    for next in ["git env key rotate", "git rm -q .env.encrypted"] {
        commit(&ada);
        bob.sh("git checkout -q . && git pull -q");
        bob.git_env(["diff", &format!("{old}~"), &old, "--reveal"])
            .stdout_has("+A_KEY=plum-tree-3");
        bob.git_env(["log", "A_KEY", "--reveal"]).stdout_has("plum-tree-1 -> plum-tree-3");
        let blamed = bob.git_env(["blame", "B_KEY"]).stdout_has("by ada").stdout;
        assert!(!blamed.contains("earlier"), "{blamed}");
        bob.git_env(restore);
        assert_eq!(bob.get("A_KEY"), "plum-tree-3");
        ada.sh(next);
    }

    commit(&ada);
    bob.sh("git checkout -q . && git pull -q && git env status");
    let refused = bob.try_git_env(restore).exits(1).stderr_has(".env.encrypted is missing");
    bob.sh(refused.stderr.rsplit('`').nth(1).unwrap());
    bob.git_env(restore);
    assert_eq!(bob.get("A_KEY"), "plum-tree-3");
}
