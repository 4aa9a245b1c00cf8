//! Secrets in the messages of commits and tags.

use crate::hook_managers::pushed_project;
use crate::sandbox::{Sandbox, column, github_token};

fn project_with_hooks() -> Sandbox {
    let project = pushed_project();
    project.sh("git config user.name t && git config user.email t@example.com");
    project.write(".env", "DB_PASSWORD=plum-tree-1\n");
    project.git_env(["hook", "install"]);
    project
}

/// The fingerprint of the first finding in the output of a hook.
fn fingerprint(output: &str) -> &str {
    let (_, rest) = output.split_once("git env scan allow ").unwrap();
    rest.split('`').next().unwrap()
}

#[test]
fn a_refused_message_is_kept_and_can_be_edited_or_allowed() {
    let project = project_with_hooks();
    let commit = ["commit", "--allow-empty", "-m", "Fix the login", "-m", "It is plum-tree-1 now."];
    let refused = project.try_git(commit).exits(1);
    let output = refused.stderr_has("(commit message):3: the value of DB_PASSWORD").both_streams();
    assert!(!output.contains("plum-tree-1"));
    let options = output.split_once("commit again with `").unwrap().1.split('`').next().unwrap();
    project.sh(&format!(
        "GIT_EDITOR='sed -i.old s/plum-tree-1/new/' git commit --allow-empty {options}"
    ));
    assert_eq!(
        project.git(["log", "-1", "--format=%B"]).stdout.trim(),
        "Fix the login\n\nIt is new now."
    );

    project.try_git(commit).exits(1);
    project.git_env(["scan", "allow", fingerprint(&output)]);
    project.git(commit);
    project.git(["push", "-q"]);
    assert_eq!(project.git_env_json(["scan", "--history"])["allowed"], 1);

    project.sh(
        "git switch -qc side HEAD~1 && git commit -q --allow-empty -m side && git switch -q main",
    );
    let merge = ["merge", "side", "-m", &github_token("merge")];
    project.try_git(merge).exits(1).stderr_has(".git/MERGE_MSG");
}

#[test]
fn the_hook_reports_exactly_what_git_would_keep() {
    let project = project_with_hooks();
    let token = github_token("kept");
    project.write("old.txt", &token);
    project.sh("git add . && git commit -qnm old && git rm -q old.txt");
    // The editor puts the text above what git has prepared.
    project.write("../edit", "#!/bin/sh\ncat ~/typed \"$1\" > ~/both && mv ~/both \"$1\"\n");
    project.run("chmod", ["+x", "../edit"]);
    for (config, options, line_start, is_kept) in [
        ("a.b=c", "", "# ", false),
        ("a.b=c", "-v", "# ", false),
        ("a.b=c", "-v", "", true),
        ("a.b=c", "-F ~/typed", "# ", true),
        ("commit.verbose=true", "", "# ", false),
        ("commit.cleanup=strip", "-F ~/typed", "# ", false),
        ("commit.cleanup=whitespace", "", "# ", true),
        ("commit.cleanup=scissors", "-v", "# ", true),
        ("core.commentChar=%", "-v", "% ", false),
        ("core.commentChar=%", "-v", "# ", true),
        ("core.commentChar=auto", "-v", "# ", false),
        ("core.commentChar=auto", "-v -e -m '#1'", "# ", true),
        ("core.commentChar=auto", "-v -e -m '#1'", "; ", false),
    ] {
        project.write("../typed", format!("Subject\n\n{line_start}{token}\n"));
        let commit = format!("GIT_EDITOR=~/edit git -c {config} commit -q {options}");
        project.sh(&format!("{commit} --no-verify"));
        let message = project.git(["log", "-1", "--format=%B"]).stdout;
        project.git(["reset", "-q", "--soft", "HEAD~1"]);
        let is_refused = project.try_sh(&commit).code != 0;
        assert_eq!((message.contains(&token), is_refused), (is_kept, is_kept), "{commit}");
        if !is_refused {
            project.git(["reset", "-q", "--soft", "HEAD~1"]);
        }
    }
}

#[test]
fn pushes_and_history_read_empty_commits_merges_and_tags() {
    let project = project_with_hooks();
    let token = github_token("pushed");
    project.git(["tag", "-a", "v1", "-m", &format!("Release\n\n{token}")]);
    project.try_git(["push", "origin", "v1"]).exits(1).stdout_has("(message of tag v1):3");
    project.sh("git tag -a outer -m clean v1 && git tag -d v1");
    project.try_git(["push", "origin", "outer"]).exits(1).stdout_has("(message of tag v1):3");
    let signature = format!("-----BEGIN SSH SIGNATURE-----\n{token}\n-----END SSH SIGNATURE-----");
    project.git(["tag", "-a", "signed", "-m", &format!("Release\n{signature}")]);
    project.git(["push", "-q", "origin", "signed"]);

    project.git(["commit", "-qn", "--allow-empty", "-m", "It was plum-tree-1"]);
    project.sh(
        "git switch -qc side HEAD~1 && git commit -q --allow-empty -m side && git switch -q main",
    );
    project.git(["merge", "-q", "--no-verify", "side", "-m", &token]);
    let merge = project.git(["rev-parse", "HEAD"]).stdout.trim().to_owned();
    let pushed = project.try_git(["push"]).exits(1).stdout_has(&format!(", in {}", &merge[..10]));

    let findings =
        project.try_git_env(["scan", "--history", "--json"]).exits(1).json()["findings"].clone();
    assert_eq!(column(&findings, "source"), ["commit_message", "commit_message", "tag_message"]);
    assert_eq!(findings[0]["commit"], merge.as_str());
    let sarif =
        project.try_git_env(["scan", "--history", "HEAD^!", "--format", "sarif"]).exits(1).json();
    assert_eq!(sarif["runs"][0]["results"].as_array().unwrap().len(), 1);
    assert!(sarif["runs"][0]["results"][0]["message"]["text"].as_str().unwrap().ends_with(&merge));
    project.try_git_env(["scan", "--history", "origin/main..outer"]).exits(1).stdout_has("tag v1");
    assert!(pushed.stdout.contains(findings[1]["fingerprint"].as_str().unwrap()));
    for finding in findings.as_array().unwrap() {
        project.git_env(["scan", "allow", finding["fingerprint"].as_str().unwrap()]);
    }
    project.git(["push", "-q", "origin", "main", "outer"]);
}

#[test]
fn an_earlier_message_hook_keeps_working_and_a_missing_one_is_no_failure() {
    let project = project_with_hooks();
    project.remove(".git/hooks/commit-msg");
    project.git_env(["hook", "status"]).stderr_has("to also scan the message");
    assert_eq!(project.git_env_json(["hook", "status"])["installed"], true);

    project.write(".git/hooks/commit-msg", "#!/bin/sh\nbasename \"$0\"\n");
    project
        .git_env(["hook", "install"])
        .stderr_has("git env scan --commit-msg \"$1\" --quiet || exit");

    let gerrit = "#!/bin/sh\nprintf '\\nChange-Id: I%s\\n' $(git hash-object \"$1\") >> \"$1\"\n";
    project.write(".git/hooks/commit-msg", gerrit);
    project.write(".git-env.toml", "[[scan.rules]]\nid = 'hex'\npattern = '[0-9a-f]{40}'\n");
    project.sh("chmod +x .git/hooks/commit-msg && git env hook install");
    project.git(["commit", "--allow-empty", "-sm", "Rotate the token:"]);
    project.git(["log", "-1"]).stdout_has("Change-Id: I");
    project.try_git(["commit", "--allow-empty", "-m", &github_token("gerrit")]).exits(1);
    project.git_env(["hook", "uninstall"]);
    assert_eq!(project.read(".git/hooks/commit-msg"), gerrit);
}

#[test]
fn text_below_typed_scissors_is_scanned_if_git_keeps_it() {
    let project = project_with_hooks();
    let scissors = "# ------------------------ >8 ------------------------";
    project.write("../typed", format!("Subject\n{scissors}\n{}\n", github_token("scissors")));
    let commit = |config: &str, options: &str| {
        let git = format!("GIT_EDITOR=true git -c {config}");
        project.try_sh(&format!("{git} commit --allow-empty -e -F ../typed {options}"))
    };
    commit("a.b=c", "").exits(1).stderr_has("(commit message):3");
    commit("a.b=c", "-v").exits(0);
    commit("commit.cleanup=scissors", "").exits(0);
    project.git_env(["scan", "--history"]);
}

#[test]
fn a_password_in_a_message_that_is_gone_cannot_be_allowed() {
    let project = project_with_hooks();
    let refuse = |message| project.try_git(["commit", "--allow-empty", "-m", message]).exits(1);
    let first = refuse("It is plum-tree-1").both_streams();
    project.git_env(["scan", "allow", fingerprint(&first)]);
    project.git_env(["scan", "allow", fingerprint(&first)]).stderr_has("nothing new to allow");
    project.append(".env", "MAIL_PASSWORD=pear-tree-2\n");
    let second = refuse("Now it is pear-tree-2").both_streams();
    project.git(["commit", "--allow-empty", "-m", "Another message"]);
    let allow = project.try_git_env(["scan", "allow", fingerprint(&second)]);
    allow.exits(2).stderr_has("no finding has the fingerprint");
}

#[test]
fn a_tag_is_named_in_the_hint_unless_its_name_is_a_secret() {
    let project = project_with_hooks();
    let token = github_token("tag");
    for name in ["v1", "plum-tree-1", &token] {
        project.git(["tag", "-a", name, "-m", &token]);
    }
    project.try_git(["push", "origin", "v1"]).exits(1).stderr_has("git tag -f -a v1 'v1^{}'");
    for format in ["text", "json", "sarif"] {
        let output = project.try_git_env(["scan", "--history", "--format", format]).exits(1);
        let output = output.both_streams();
        assert!(!output.contains("plum-tree-1") && !output.contains(&token), "{output}");
    }
}

#[test]
fn a_commit_names_an_unreadable_env_file_once() {
    let project = project_with_hooks();
    project.write(".env.local", b"A=\"open\n\xff\0");
    let commit = project.git(["commit", "--allow-empty", "-m", "Subject"]);
    assert_eq!(commit.stderr.matches("the scan may miss secrets").count(), 1);
}

#[test]
fn the_id_of_a_commit_is_no_secret() {
    let project = project_with_hooks();
    let id = project.git(["rev-parse", "HEAD"]).stdout.trim().to_owned();
    let commit = |text: &str| {
        project.try_git(["commit", "--allow-empty", "-m", &format!("Revert API token: {text}")])
    };
    commit(&id).exits(0);
    commit(&String::from_iter(id.chars().rev())).exits(1);
}
