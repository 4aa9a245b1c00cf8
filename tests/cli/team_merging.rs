//! The merge driver for encrypted files, called by real merges, rebases, cherry-picks and stashes.

use crate::sandbox::{Sandbox, column};
use crate::stored_formats::unpack;
use crate::team::{FILE, commit_and_push, first_member, grant_access, new_clone, set_git_identity};

/// Runs `script` and commits its changes.
#[track_caller]
fn commit(person: &Sandbox, script: &str) {
    person.sh(&format!("{script} && git commit -qam work"));
}

fn set(assignments: &str) -> String {
    format!("git env set -f {FILE} {assignments} --apply")
}

/// Makes the branch `side` with one commit, and then one commit on `main`.
#[track_caller]
fn diverge(person: &Sandbox, on_side: &str, on_main: &str) {
    commit(person, &format!("git checkout -qB side && {on_side}"));
    commit(person, &format!("git checkout -q main && {on_main}"));
}

fn values(person: &Sandbox, keys: &str) -> String {
    person.sh(&format!("git env run -- printenv {keys}")).stdout.replace('\n', " ")
}

fn readers(person: &Sandbox) -> Vec<String> {
    let list = person.git_env_json(["key", "list"]);
    let readers = list["readers"].as_array().unwrap().iter();
    let with_access = readers.filter(|reader| reader["is_genuine"] == true);
    with_access.map(|reader| reader["name"].as_str().unwrap().to_owned()).collect()
}

fn public_key(person: &Sandbox) -> String {
    person.git_env(["key", "show"]).stdout.trim().to_owned()
}

/// Three members, who all have the newest commit.
fn team() -> [Sandbox; 3] {
    let ada = first_member();
    let [bob, eve] = ["bob", "eve"].map(|name| new_clone(&ada, name));
    grant_access(&ada, &bob, "bob");
    grant_access(&ada, &eve, "eve");
    bob.git(["pull", "-q"]);
    [ada, bob, eve]
}

#[test]
fn changes_of_different_keys_merge_in_every_git_command_without_a_key() {
    let ada = first_member();
    diverge(
        &ada,
        &format!("{} && git env unset A_KEY --apply", set("SENTRY_TOKEN=plum-tree-5")),
        &format!("{} && git env unset B_KEY --apply", set("SLACK_TOKEN=plum-tree-6")),
    );
    ada.git(["push", "-q", "origin", "main", "side"]);
    let outsider = new_clone(&ada, "outsider");
    let mut results = Vec::new();
    for script in [
        "git merge -q origin/side",
        "git rebase -q origin/side",
        "git rebase -q --apply origin/side",
        "git cherry-pick origin/side",
        "git checkout -q main~ && git checkout origin/side -- . && git stash -q && git checkout -q main && git stash pop",
    ] {
        outsider.sh(&format!("git reset -q --hard origin/main && {script}"));
        results.push(outsider.read(FILE));
    }
    ada.git(["checkout", "-q", "--detach"]);
    ada.sh(&format!("{} && git env unset A_KEY --apply", set("SENTRY_TOKEN=plum-tree-5")));
    assert!(results.iter().all(|merged| *merged == ada.read(FILE)));
    assert_eq!(values(&ada, "SENTRY_TOKEN SLACK_TOKEN"), "plum-tree-5 plum-tree-6 ");
}

#[test]
fn only_a_key_that_both_sides_changed_gets_markers() {
    let ada = first_member();
    ada.write(
        ".git/info/attributes",
        ada.read(".git/info/attributes") + "* conflict-marker-size=9\n",
    );
    diverge(
        &ada,
        &set("A_KEY=plum-tree-5 B_KEY=plum-tree-6 C_KEY=plum-tree-7 D_KEY=plum-tree-0"),
        &format!("{} && git env unset B_KEY --apply", set("A_KEY=plum-tree-8 D_KEY=plum-tree-0")),
    );
    ada.try_git(["merge", "side"]).exits(1).stderr_has("both sides changed A_KEY, B_KEY\n");
    let text = ada.read(FILE);
    let lines: Vec<_> = text.lines().skip_while(|line| *line != "# A_KEY").collect();
    let shape: Vec<_> = lines.iter().map(|line| line.split("=encrypted").next().unwrap()).collect();
    assert_eq!(
        shape.join("|"),
        "# A_KEY|<<<<<<<<< ours|A_KEY|=========|A_KEY|>>>>>>>>> theirs||\
         # B_KEY|<<<<<<<<< ours|=========|B_KEY|>>>>>>>>> theirs||\
         # C_KEY|C_KEY||# D_KEY|D_KEY||# --- end"
    );
}

#[test]
fn comments_and_line_endings_survive_a_merge_across_a_rotation() {
    let ada = first_member();
    ada.write(FILE, ada.read(FILE).replace("# D_KEY", "# Old note\n# D_KEY").replace('\n', "\r\n"));
    commit(&ada, "true");
    let note = |key: &str, text: &str| {
        ada.write(FILE, ada.read(FILE).replace(&format!("# {key}"), &format!("{text}\r\n# {key}")));
    };
    ada.git(["checkout", "-qb", "side"]);
    note("A_KEY", "# From the side");
    note("B_KEY", "# About B");
    ada.write(FILE, ada.read(FILE).replace("# Old note\r\n", ""));
    commit(&ada, &set("C_KEY=plum-tree-3"));
    ada.git(["checkout", "-q", "main"]);
    note("A_KEY", "# From main");
    commit(&ada, "git env key rotate");
    ada.git(["merge", "-q", "side"]);
    let text = ada.read(FILE);
    let notes = ["# From the side", "# From main", "# About B\r\n# B_KEY", "# Old note"];
    assert_eq!(notes.map(|note| text.matches(note).count()), [1, 1, 1, 0]);
    assert_eq!(text.matches('\n').count(), text.matches("\r\n").count());
    assert_eq!(values(&ada, "A_KEY C_KEY"), "plum-tree-1 plum-tree-3 ");
}

#[test]
fn a_branch_from_before_a_removal_merges_and_the_reader_stays_out() {
    let [ada, bob, eve] = team();
    commit(&bob, &set("A_KEY=plum-tree-5 C_KEY=plum-tree-3"));
    bob.git(["branch", "old"]);
    ada.sh(&format!("git env key remove eve && {}", set("B_KEY=plum-tree-6")));
    commit_and_push(&ada);
    for mode in ["--no-rebase", "--rebase"] {
        bob.git(["reset", "-q", "--hard", "old"]);
        bob.git(["pull", "-q", mode])
            .stderr_has("eve cannot read the merged .env.encrypted, but has the old encryption key with which one side set A_KEY, C_KEY;");
        assert_eq!(values(&bob, "A_KEY B_KEY C_KEY"), "plum-tree-5 plum-tree-6 plum-tree-3 ");
        assert!(!bob.read(FILE).contains("access eve"));
    }
    // A later value that is picked onto an old branch brings the new key with it.
    commit(&bob, &set("D_KEY=plum-tree-7"));
    bob.sh("git checkout -q old && git cherry-pick main");
    assert_eq!(readers(&bob), ["ada", "bob"]);
    assert_eq!(values(&bob, "B_KEY D_KEY"), "plum-tree-2 plum-tree-7 ");

    // The removed reader cannot merge, and nothing of either side is dropped.
    commit(&eve, &set("D_KEY=plum-tree-8"));
    let own = eve.read(FILE);
    eve.try_git(["pull", "--no-rebase"]).exits(1).stderr_has("ask a teammate");
    assert_eq!(
        eve.read(FILE),
        format!("<<<<<<< ours\n{own}=======\n{}>>>>>>> theirs\n", ada.read(FILE))
    );
}

#[test]
fn two_removals_merge_under_a_third_key_that_every_clone_accepts() {
    let [ada, bob, eve] = team();
    let dan = new_clone(&ada, "dan");
    grant_access(&ada, &dan, "dan");
    bob.git(["pull", "-q"]);
    ada.sh(&format!("git env key remove eve && {}", set("A_KEY=plum-tree-5")));
    commit_and_push(&ada);
    commit(&bob, &format!("git env key remove dan && {}", set("B_KEY=plum-tree-6")));
    bob.git(["branch", "before"]);

    // Neither a merge that is aborted nor one that is done again makes the clone refuse its file.
    bob.sh("git pull -q --no-rebase --no-commit && git env list && git merge --abort");
    bob.sh(&format!("{} && git checkout -q .", set("C_KEY=plum-tree-3")));
    bob.sh("git pull -q --no-rebase && git env list && git reset -q --hard before && git pull -q --rebase");
    bob.sh(&set("C_KEY=plum-tree-3"));
    commit_and_push(&bob);

    ada.git(["pull", "-q"]);
    assert_eq!(readers(&ada), ["ada", "bob"]);
    assert_eq!(values(&ada, "A_KEY B_KEY C_KEY"), "plum-tree-5 plum-tree-6 plum-tree-3 ");
    for removed in [&eve, &dan] {
        removed.git(["pull", "-q"]);
        removed.try_git_env(["get", "C_KEY", "--reveal"]).exits(1).stderr_has("no access");
    }
}

#[test]
fn a_reader_added_under_an_old_key_gets_the_new_key_only_from_the_user_who_added_them() {
    let [ada, bob, eve] = team();
    let [dan, second_eve] = [Sandbox::empty(), Sandbox::empty()].map(|it| public_key(&it));
    commit(&bob, &format!("git env key add dan {dan}"));
    bob.git(["branch", "adds-dan"]);
    commit(&eve, &format!("git env key add fay {second_eve} && git env key rotate"));
    eve.git(["push", "-q", "origin", "HEAD:eve"]);
    ada.sh("git env key remove eve");
    commit_and_push(&ada);

    bob.git(["pull", "-q", "--rebase"]);
    assert_eq!(readers(&bob), ["ada", "bob", "dan"]);
    bob.git(["merge", "-q", "origin/eve"]).stderr_has("run `git env key add fay`");
    assert_eq!(readers(&bob), ["ada", "bob", "dan"]);
    let added = bob.sh("git env key add fay --yes && git checkout -q .");
    assert!(!added.stderr.contains("gets no access"), "{added}");

    // Once the reader has been removed, the user's own old commit does not bring them back.
    bob.git(["push", "-q"]);
    ada.sh("git pull -q && git env key remove dan");
    commit_and_push(&ada);
    bob.git(["pull", "-q"]);
    bob.git(["merge", "-q", "adds-dan"]).stderr_has("that reader has been removed");
    assert_eq!(column(&bob.git_env_json(["key", "list"])["readers"], "name"), ["ada", "bob"]);
}

#[test]
fn a_reader_stays_removed_when_no_commit_shows_the_removal_or_no_key_does() {
    let squashed = "git env key remove dan && git commit -qam gone && git checkout -q main && git merge -q --squash onboard";
    let deleted = "grep -v dan .env.encrypted > new && mv new .env.encrypted && git env key rotate && git commit -qam gone \
                   && git checkout -q main && git merge -q --squash onboard && git branch kept onboard";
    for removal in [squashed, deleted] {
        let ada = first_member();
        let dan = public_key(&Sandbox::empty());
        commit(&ada, &format!("git checkout -qb onboard && git env key add dan {dan}"));
        commit(&ada, &format!("git branch old && {removal} && git branch -qD onboard"));
        ada.git(["merge", "-q", "old"]).stderr_has("that reader has been removed");
        assert!(!ada.read(FILE).contains(&dan));
    }
}

#[test]
fn a_merge_names_a_reader_whose_line_one_side_deleted_but_who_has_the_newer_key() {
    let [ada, ..] = team();
    diverge(&ada, "git revert -n HEAD", "git env key rotate");
    ada.git(["merge", "-q", "side"]).stderr_has("run `git env key remove eve`");
    assert_eq!(readers(&ada), ["ada", "bob", "eve"]);
}

#[test]
fn a_new_reader_is_told_that_a_conflict_may_not_be_real() {
    let ada = first_member();
    let dan = new_clone(&ada, "dan");
    let add = format!("git env key rotate && git env key add dan {}", public_key(&dan));
    diverge(&ada, &add, &format!("git merge -q --squash side && {}", set("A_KEY=plum-tree-5")));
    commit(&ada, &format!("git checkout -q side && {}", set("B_KEY=plum-tree-6")));
    ada.git(["push", "-q", "origin", "main", "side"]);
    dan.git(["pull", "-q"]);
    dan.try_git(["merge", "origin/side"]).exits(1).stderr_has("may have changed on one side only");
    ada.git(["merge", "-q", "main"]);
    assert_eq!(values(&ada, "A_KEY B_KEY"), "plum-tree-5 plum-tree-6 ");
}

#[test]
fn a_clone_accepts_a_teammates_merge_of_the_same_keys_in_place_of_its_own() {
    let [ada, bob, _] = team();
    bob.sh("git env key rotate && git commit -qam rotate && git push -q origin HEAD:side");
    ada.git_env(["key", "remove", "eve"]);
    commit_and_push(&ada);
    // A merge that is thrown away before its commit leaves the clone as it was.
    ada.sh(
        "git fetch -q && git merge -q --squash origin/side && git env list && git reset -q --hard",
    );
    ada.sh(&format!("{} && git checkout -q .", set("C_KEY=plum-tree-3")));

    ada.sh("git merge -q origin/side && git env list");
    bob.sh("git pull -q --no-rebase && git push -q");
    ada.git(["pull", "-q", "--rebase"]);
    assert_eq!(ada.read(FILE), bob.read(FILE));
    ada.sh(&set("C_KEY=plum-tree-3"));
}

#[test]
fn a_conflict_can_be_settled_before_a_rebase_reaches_your_own_change_of_key() {
    let [ada, bob, _] = team();
    commit(&bob, &set("A_KEY=plum-tree-5"));
    commit(&bob, "git env key remove eve");
    ada.sh(&format!("git env key rotate && {}", set("A_KEY=plum-tree-6")));
    commit_and_push(&ada);
    bob.try_git(["pull", "--rebase"]).exits(1);
    // The removed reader has the key that the file has at this point.
    bob.try_git_env(["set", "A_KEY=plum-tree-7", "--apply"]).exits(1).stderr_has("retired");
    bob.sh("git env resolve A_KEY --theirs --git-add && GIT_EDITOR=true git rebase --continue");
    assert_eq!(bob.get("A_KEY"), "plum-tree-5");
    assert_eq!(readers(&bob), ["ada", "bob"]);
}

#[test]
fn a_merge_never_accepts_a_key_that_has_no_proof() {
    let ada = first_member();
    let forger = Sandbox::new("A_KEY=forged-value-1\nB_KEY=plum-tree-2\nD_KEY=plum-tree-4\n");
    set_git_identity(&forger, "eve");
    forger.sh(&format!("git env encrypt --apply && git env key add ada {}", public_key(&ada)));
    ada.git(["checkout", "-qb", "side"]);
    ada.write(FILE, forger.read(FILE));
    commit(&ada, "true");
    commit(&ada, &format!("git checkout -q main && {}", set("C_KEY=plum-tree-3")));
    for command in ["merge", "rebase"] {
        ada.try_git([command, "side"]).exits(1).stderr_has("there is no proof");
        assert_eq!(ada.read(FILE).matches("C_KEY=").count(), 1);
        ada.git([command, "--abort"]);
    }
    assert_eq!(ada.get("A_KEY"), "plum-tree-1");
}

#[test]
fn branches_that_have_merged_each_other_merge_again() {
    let [ada, bob, _] = team();
    commit(&ada, &format!("git env key rotate && {}", set("E_KEY=plum-tree-5")));
    commit(&bob, &format!("git env key remove eve && {}", set("F_KEY=plum-tree-6")));
    ada.git(["push", "-q", "origin", "HEAD:ada"]);
    bob.git(["push", "-q", "origin", "HEAD:bob"]);
    commit(&ada, &format!("git pull -q --no-rebase origin bob && {}", set("E_KEY=plum-tree-7")));
    commit(&bob, &format!("git pull -q --no-rebase origin ada && {}", set("G_KEY=plum-tree-8")));
    ada.git(["push", "-q", "origin", "HEAD:ada"]);
    bob.git(["pull", "-q", "--no-rebase", "origin", "ada"]);
    assert_eq!(values(&bob, "E_KEY F_KEY G_KEY"), "plum-tree-7 plum-tree-6 plum-tree-8 ");
    assert_eq!(readers(&bob), ["ada", "bob"]);
}

#[test]
fn the_driver_is_set_up_without_changing_a_tracked_file() {
    let has_driver = |person: &Sandbox| {
        let attribute = person.git(["check-attr", "merge", "web/.env.staging.encrypted"]).stdout;
        let command = person.try_git(["config", "merge.git-env.driver"]).stdout;
        attribute.ends_with("git-env\n") && command.contains("hook merge")
    };
    for command in ["encrypt --apply", "init", "hook install"] {
        let project = Sandbox::new("A_KEY=plum-tree-1\n");
        project.git_env(["list"]);
        assert!(!has_driver(&project));
        project.sh(&format!("git env {command}"));
        assert!(has_driver(&project), "{command}");
    }
    let clone = new_clone(&first_member(), "bob");
    clone.append(".git/info/attributes", "*.png binary\n");
    clone.git_env(["hook", "uninstall"]);
    assert_eq!(clone.read(".git/info/attributes"), "*.png binary\n");
    assert!(!clone.read(".git/config").contains("git-env"));
    clone.git_env(["list"]);
    assert!(has_driver(&clone));
    assert_eq!(clone.git(["status", "--porcelain"]).stdout, "");

    clone.git_env(["hook", "uninstall"]);
    clone.write(".gitattributes", "*.encrypted merge=their-own\n");
    clone.git_env(["list"]);
    clone.git(["check-attr", "merge", FILE]).stdout_has("their-own");
}

#[test]
fn git_merges_the_lines_if_git_env_is_gone_or_the_file_is_not_its_own() {
    let ada = first_member();
    ada.write("php/.env.encrypted", "1\n2\n3\n4\n");
    ada.git(["add", "-f", "php"]);
    commit(&ada, "true");
    diverge(&ada, "printf '0\\n2\\n3\\n4\\n' > php/.env.encrypted", "echo 5 >> php/.env.encrypted");
    assert_eq!(ada.git(["merge", "-q", "side"]).stderr, "");
    assert_eq!(ada.read("php/.env.encrypted"), "0\n2\n3\n4\n5\n");

    diverge(
        &ada,
        &set("SENTRY_TOKEN=plum-tree-5 A_KEY=plum-tree-7"),
        &set("SLACK_TOKEN=plum-tree-6"),
    );
    let command = ada.git(["config", "merge.git-env.driver"]).stdout.replace("git-env", "gone");
    ada.git(["config", "merge.git-env.driver", command.trim()]);
    ada.try_git(["merge", "side"]).exits(1);
    let text = ada.read(FILE);
    assert!(["<<<<<<< ours", "SENTRY_TOKEN=", "SLACK_TOKEN="].iter().all(|it| text.contains(it)));
}

#[test]
fn resolve_repairs_a_merge_that_ran_without_the_driver_and_keeps_what_was_settled() {
    for key_change in ["true", "git env key remove eve"] {
        let [ada, ..] = team();
        diverge(
            &ada,
            &set("A_KEY=plum-tree-5 B_KEY=plum-tree-6 SENTRY_TOKEN=plum-tree-7"),
            &format!(
                "{key_change} && {}",
                set("A_KEY=plum-tree-8 B_KEY=plum-tree-9 SLACK_TOKEN=plum-tree-0")
            ),
        );
        ada.git_env(["hook", "uninstall"]);
        ada.try_git(["merge", "side"]).exits(1);
        ada.git_env(["set", "A_KEY=plum-tree-3", "--apply"]);
        ada.git_env(["resolve"]).stderr_has("has a merge conflict in B_KEY;");
        ada.try_git_env(["resolve"]).exits(1).stderr_has("both sides changed B_KEY;");
        ada.git_env(["resolve", "B_KEY", "--theirs"]);
        assert_eq!(
            values(&ada, "A_KEY B_KEY SENTRY_TOKEN SLACK_TOKEN"),
            "plum-tree-3 plum-tree-6 plum-tree-7 plum-tree-0 "
        );
    }
}

#[test]
fn resolve_merges_two_changes_of_key_that_git_left_in_conflict() {
    let [ada, bob, _] = team();
    commit(&bob, &format!("git env key rotate && {}", set("A_KEY=plum-tree-5")));
    ada.sh(&format!("git env key remove eve && {}", set("B_KEY=plum-tree-6")));
    commit_and_push(&ada);
    bob.git_env(["hook", "uninstall"]);
    bob.try_git(["pull", "--no-rebase"]).exits(1);
    bob.sh("git env resolve --git-add && git commit -q --no-edit");
    assert_eq!(readers(&bob), ["ada", "bob"]);
    assert_eq!(values(&bob, "A_KEY B_KEY"), "plum-tree-5 plum-tree-6 ");
}

#[test]
fn a_file_of_format_version_1_merges() {
    let project = unpack("1");
    set_git_identity(&project, "ada");
    project.sh("git env reset && git branch -M main");
    diverge(
        &project,
        &set("SENTRY_TOKEN=plum-tree-5"),
        &format!("git env key rotate && {}", set("SHARED_KEY=plum-tree-6")),
    );
    project.git(["merge", "-q", "side"]);
    assert_eq!(values(&project, "SENTRY_TOKEN SHARED_KEY"), "plum-tree-5 plum-tree-6 ");
}
