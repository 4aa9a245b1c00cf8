//! Several people, each with their own HOME, share an encrypted file through a bare remote.

use crate::sandbox::{Sandbox, column, contains_text};

pub const FILE: &str = ".env.encrypted";

pub fn set_git_identity(person: &Sandbox, name: &str) {
    person.git(["config", "--global", "user.name", name]);
    person.git(["config", "--global", "user.email", &format!("{name}@example.com")]);
}

/// The first team member, who has encrypted three secrets and pushed them.
pub fn first_member() -> Sandbox {
    let ada = Sandbox::new("A_KEY=plum-tree-1\nB_KEY=plum-tree-2\nD_KEY=plum-tree-4\nPORT=1\n");
    set_git_identity(&ada, "ada");
    ada.write(".gitignore", ".env*\n");
    ada.sh("git init -q --bare -b main ~/remote && git remote add origin ~/remote");
    ada.git_env(["hook", "install"]);
    ada.git_env(["encrypt", "--apply"])
        .stderr_has("start the app with `git env run` or as a service");
    commit_and_push(&ada);
    ada
}

pub fn new_clone(first_member: &Sandbox, name: &str) -> Sandbox {
    let person = Sandbox::empty();
    set_git_identity(&person, name);
    person.git(["clone", "-q", first_member.home.join("remote").to_str().unwrap(), "."]);
    person.git_env(["hook", "install"]);
    person
}

#[track_caller]
pub fn commit_and_push(person: &Sandbox) {
    person.sh("git add -A && git commit -qm work && { git pull -q --no-rebase origin main || ! git ls-remote origin | grep -q .; } && git push -qu origin main");
}

pub fn grant_access(member: &Sandbox, person: &Sandbox, name: &str) {
    let key = person.git_env(["key", "show"]).stdout;
    member.git_env(["key", "add", name, key.trim()]);
    commit_and_push(member);
    person.git(["pull", "-q", "--no-rebase"]);
}

#[test]
fn a_member_is_added_shares_changes_and_loses_access_when_removed() {
    let ada = first_member();
    assert_eq!(ada.read(".env"), "PORT=1\n");
    let bob = new_clone(&ada, "bob");
    let no_access = "no access to .env.encrypted; ask ada";
    for command in [
        &["run", "--", "env"][..],
        &["run", "--no-check", "--", "env"],
        &["get", "A_KEY", "--reveal"],
        &["list", "--reveal"],
        &["export", "--reveal"],
        &["show", ".env.encrypted"],
        &["set", "A_KEY=x"],
        &["unset", "A_KEY"],
        &["decrypt"],
    ] {
        let run = bob.try_git_env(command).exits(1).stderr_has(no_access);
        assert!(!run.both_streams().contains("encrypted:"), "{command:?}");
    }
    bob.try_git_env(["check"]).exits(1).stdout_has(no_access);
    assert!(
        !bob.sh("git env set PORT=2 --apply && git env run --no-secrets -- env")
            .stdout_has("PORT=2")
            .stdout
            .contains("A_KEY")
    );
    bob.git_env(["list"]).stdout_has("A_KEY=***redacted***").stderr_has("ask ada");

    grant_access(&ada, &bob, "bob");
    assert_eq!(bob.git_env(["run", "--", "printenv", "A_KEY"]).stdout, "plum-tree-1\n");

    // Adjacent keys change, and new keys are added next to them.
    ada.git_env(["set", "A_KEY=plum-tree-5", "--apply"]);
    ada.git_env(["set", "-f", ".env.encrypted", "C_KEY=plum-tree-3", "--apply"]);
    bob.git_env(["set", "B_KEY=plum-tree-6", "D_KEY=plum-tree-7", "--apply"]);
    bob.git_env(["set", "-f", ".env.encrypted", "AB_KEY=plum-tree-8", "--apply"]);
    commit_and_push(&ada);
    commit_and_push(&bob);
    ada.git(["pull", "-q", "--no-rebase"]);
    let all = "git env run -- sh -c 'echo $A_KEY $AB_KEY $B_KEY $C_KEY $D_KEY'";
    for person in [&ada, &bob] {
        assert_eq!(
            person.sh(all).stdout,
            "plum-tree-5 plum-tree-8 plum-tree-6 plum-tree-3 plum-tree-7\n"
        );
    }

    let removed = ada.git_env_json(["key", "remove", "bob"]);
    assert_eq!(
        column(&removed["could_read"], "variable"),
        ["AB_KEY", "A_KEY", "B_KEY", "C_KEY", "D_KEY"]
    );
    ada.git_env(["set", "A_KEY=plum-tree-9", "--apply"]);
    commit_and_push(&ada);
    bob.git(["pull", "-q", "--no-rebase"]);
    bob.try_git_env(["get", "A_KEY", "--reveal"]).exits(1).stderr_has("ask ada");
    // The removed member's old access line cannot decrypt the new values either.
    let old = bob.sh("git show HEAD~:.env.encrypted | grep '^#:access bob'").stdout;
    bob.write(FILE, bob.read(FILE) + &old);
    assert!(
        !bob.try_git_env(["get", "A_KEY", "--reveal"]).exits(1).both_streams().contains("plum")
    );
    assert!(!contains_text(&ada.at("../remote").git_objects(), "plum-tree"));
}

#[test]
fn adding_your_own_access_line_does_not_give_you_the_key() {
    let ada = first_member();
    let bob = new_clone(&ada, "bob");
    let eve = new_clone(&ada, "eve");
    grant_access(&ada, &bob, "bob");
    // The best that the outsider can do is to copy an access line from her own encrypted file.
    eve.sh("git pull -q && mkdir own && cd own && git env set -f .env.encrypted A=1 --apply && grep '^#:access' .env.encrypted >> ../.env.encrypted");
    eve.git(["commit", "-qam", "mine"]);
    eve.git(["push", "-q"]);
    let line = eve.read(FILE).lines().count();
    let output = format!(
        ".env.encrypted:{line}: eve gets no access: this line was not added by anyone who has the file's key"
    );
    ada.git(["pull", "-q"]);
    ada.git_env(["status"]).stderr_has(&output);
    ada.try_git_env(["check"]).exits(1).stderr_has(&output);
    assert!(!ada.git_env(["key", "remove", "bob"]).stdout.contains("+# readable by ada, eve"));
    assert!(!ada.read(FILE).contains("access eve"));
    commit_and_push(&ada);
    eve.git(["pull", "-q"]);
    eve.try_git_env(["get", "A_KEY", "--reveal"]).exits(1).stderr_has("no access");
}

#[test]
fn a_file_with_an_untrusted_key_is_neither_read_nor_written() {
    let ada = first_member();
    let eve = new_clone(&ada, "eve");
    let key = ada.git_env(["key", "show"]).stdout;
    eve.remove(FILE);
    eve.git_env(["set", "-f", FILE, "A_KEY=hers", "--apply"]);
    eve.git_env(["key", "add", "ada", key.trim()]);
    commit_and_push(&eve);
    ada.git(["pull", "-q"]);
    for command in [
        &["get", "A_KEY", "--reveal"][..],
        &["set", "A_KEY=plum-tree-5", "--apply"],
        &["key", "remove", "eve"],
    ] {
        ada.try_git_env(command)
            .exits(2)
            .stderr_has(".env.encrypted:2: the file's encryption key was replaced");
    }
    ada.try_git_env(["key", "trust"]).exits(1).stderr_has("ada, eve could read");
    assert_eq!(
        ada.sh("git env key trust --yes > /dev/null && git env get A_KEY --reveal").stdout,
        "hers\n"
    );
}

#[test]
fn a_removal_also_applies_in_other_clones_and_on_an_older_branch() {
    let ada = first_member();
    let bob = new_clone(&ada, "bob");
    let cy = new_clone(&ada, "cy");
    grant_access(&ada, &bob, "bob");
    grant_access(&ada, &cy, "cy");
    cy.git(["checkout", "-qb", "old"]);
    cy.git_env(["set", "-f", ".env.encrypted", "C_KEY=plum-tree-3", "--apply"]);
    cy.git(["commit", "-qam", "c"]);
    cy.git(["checkout", "-q", "main"]);
    ada.git_env(["key", "remove", "bob"]);
    commit_and_push(&ada);
    cy.git(["pull", "-q"]);
    assert_eq!(cy.git_env(["get", "A_KEY", "--reveal"]).stdout, "plum-tree-1\n");

    cy.git(["checkout", "-q", "old"]);
    assert_eq!(cy.git_env(["get", "C_KEY", "--reveal"]).stdout, "plum-tree-3\n");
    cy.try_git_env(["set", "C_KEY=plum-tree-5", "--apply"])
        .exits(1)
        .stderr_has("an encryption key that was retired");
    // Without the merge driver, git mixes the lines of both keys.
    cy.git_env(["hook", "uninstall"]);
    cy.git(["merge", "-q", "main"]);
    cy.try_git_env(["list"]).exits(2).stderr_has("C_KEY is encrypted with a key that was retired");
}

#[test]
fn a_machine_is_given_its_identity_through_the_environment() {
    let ada = first_member();
    let maker = Sandbox::empty();
    let machine = new_clone(&ada, "ci");
    ada.sh(&format!(
        "echo '{}' | fold -w 70 | git env key add ci -",
        maker.git_env(["key", "show"]).stdout
    ));
    commit_and_push(&ada);
    let identity = maker.home.join(".local/share/git-env/identity").display().to_string();
    for given in [format!("GIT_ENV_IDENTITY={identity}"), format!("GIT_ENV_KEY=$(cat {identity})")]
    {
        assert_eq!(
            machine.sh(&format!("git pull -q && {given} git env run -- printenv B_KEY")).stdout,
            "plum-tree-2\n"
        );
    }
    // The hook recognises a shared secret, although no plain file in this clone ever contained it.
    machine.write("notes", "plum-tree-2\n");
    machine.git(["add", "notes"]);
    machine.try_git(["commit", "-m", "leak"]).exits(1).stderr_has("the value of B_KEY");
    let refused = ada
        .try_sh(&format!("git env key add oops $(cat {identity})"))
        .exits(2)
        .stderr_has("a private key");
    assert!(!refused.both_streams().contains("AGE-SECRET"));
    ada.try_git_env(["key", "remove", "ada"]).exits(1).stderr_has("ask a teammate to remove you");
    ada.git_env(["key", "remove", "ci"]);
    ada.try_git_env(["key", "remove", "ada"]).exits(1).stderr_has("would be lost");
}

#[test]
fn undo_and_restore_never_change_who_has_access() {
    let ada = first_member();
    let bob = new_clone(&ada, "bob");
    ada.git_env(["snapshot", "create", "alone"]);
    ada.git_env(["set", "A_KEY=plum-tree-5", "--apply"]);
    grant_access(&ada, &bob, "bob");
    let readers = || column(&ada.git_env_json(["key", "list"])["readers"], "name");
    ada.git_env(["undo"]).stderr_has("use `git env key add` or `git env key remove`");
    ada.git_env(["undo"]);
    ada.git_env(["set", "B_KEY=plum-tree-6", "--apply"]);
    ada.git(["checkout", "-q", "."]);
    ada.git_env(["snapshot", "restore", "alone", "-f", ".env.encrypted"])
        .stderr_has("who can read it, and its encryption key, did not change");
    assert_eq!(
        (readers(), ada.get("A_KEY")),
        (vec!["ada".into(), "bob".into()], "plum-tree-1".into())
    );

    ada.git_env(["snapshot", "create", "both"]);
    ada.git_env(["key", "remove", "bob"]);
    ada.git_env(["snapshot", "restore", "both", "-f", ".env.encrypted"]);
    ada.git_env(["set", "A_KEY=plum-tree-7", "--apply"]);
    assert_eq!(readers(), ["ada"]);
}

#[test]
fn a_member_with_a_stale_or_altered_access_line_is_reported_and_can_be_added_again() {
    let ada = first_member();
    let bob = new_clone(&ada, "bob");
    grant_access(&ada, &bob, "bob");
    let line = ada.run("grep", ["^#:access bob", ".env.encrypted"]).stdout;
    let key = bob.git_env(["key", "show"]).stdout;
    ada.write("../bob.pub", &key);
    ada.write(FILE, ada.read(FILE).replace(line.split(' ').nth(3).unwrap(), "AAAA"));
    ada.try_git_env(["check"]).exits(1).stderr_has("or it was altered");
    ada.git_env(["key", "add", "bob", "../bob.pub"]);
    ada.git_env(["key", "remove", "bob"]);
    ada.write(FILE, ada.read(FILE) + &line);
    ada.git_env(["status"])
        .stderr_has("bob gets no access: this line is from before the encryption key was changed");
    commit_and_push(&ada);
    bob.git(["pull", "-q"]);
    bob.try_git_env(["get", "A_KEY", "--reveal"]).exits(1).stderr_has("ask ada\n");
}

#[test]
fn the_hook_knows_a_secret_that_came_with_a_pull_and_one_value_set_twice_merges() {
    let ada = first_member();
    let bob = new_clone(&ada, "bob");
    grant_access(&ada, &bob, "bob");
    bob.git_env(["set", "A_KEY=plum-tree-5", "D_KEY=plum-tree-6", "--apply"]);
    ada.git_env(["set", "A_KEY=plum-tree-5", "--apply"]);
    commit_and_push(&ada);
    commit_and_push(&bob);
    ada.git(["pull", "-q"]);
    ada.write("notes", "plum-tree-6\n");
    ada.git(["add", "notes"]);
    ada.try_git(["commit", "-m", "leak"]).exits(1).stderr_has("the value of D_KEY");
}

#[test]
fn init_in_a_clone_makes_the_plain_file_beside_the_encrypted_one() {
    let ada = first_member();
    ada.write(".env.example", "A_KEY=\nPORT=3000\n");
    ada.git(["add", "-f", ".env.example"]);
    commit_and_push(&ada);
    let bob = new_clone(&ada, "bob");
    assert_eq!(
        (bob.git_env_json(["init"])["blanks"].to_string(), bob.read(".env")),
        ("[]".into(), "PORT=3000\n".into())
    );
}

#[test]
fn gaining_access_is_not_shown_as_a_change_of_values() {
    let ada = first_member();
    let bob = new_clone(&ada, "bob");
    bob.git_env(["snapshot", "create"]);
    grant_access(&ada, &bob, "bob");
    let pull = &bob.git_env_json(["log"])["entries"][0];
    assert_eq!(pull["operation"], "git");
    assert_eq!(column(&pull["changes"], "variable"), [serde_json::Value::Null]);
}

const FORGED: &str = ".env.development.encrypted";

/// Someone who can push but has no key commits `file`, which appears to be readable only by
/// `victim`.
fn push_forged_file(first_member: &Sandbox, victim: &Sandbox, file: &str) {
    let eve = new_clone(first_member, "eve");
    let key = victim.git_env(["key", "show"]).stdout;
    eve.run("rm", ["-f", file]);
    eve.git_env(["set", "-f", file, "STRIPE_KEY=hers", "--apply"]);
    eve.git_env(["key", "add", "-f", file, "ada", key.trim()]);
    eve.sh(&format!("grep -v -e '^#:access eve' -e '^# eve' {file} > ../file"));
    eve.run("cp", ["../file", file]);
    eve.git(["add", "-f", file]);
    commit_and_push(&eve);
}

#[track_caller]
fn assert_refused(person: &Sandbox, file: &str) {
    let before = person.read(file);
    for command in [
        &["set", "STRIPE_KEY=plum-tree-9", "--apply"][..],
        &["run", "--", "true"],
        &["get", "STRIPE_KEY", "--reveal"],
    ] {
        person.try_git_env(command).exits(2).stderr_has("git env key trust");
    }
    person.try_git_env(["set", "-f", file, "STRIPE_KEY=plum-tree-9", "--apply"]).exits(2);
    assert_eq!(person.read(file), before);
}

#[test]
fn a_forged_file_is_neither_read_nor_written_until_it_is_trusted() {
    let ada = first_member();
    push_forged_file(&ada, &ada, FORGED);
    ada.git(["pull", "-q"]);
    assert_refused(&ada, FORGED);
    // The `#:vouch` line of a real file is not valid for another key.
    ada.git_env(["set", "-f", ".env.staging.encrypted", "A=1", "--apply"]);
    ada.sh(&format!("id=$(grep '^#:git-env' {FORGED} | cut -d' ' -f3) && grep '^#:vouch' .env.staging.encrypted | sed \"s/ [^ ]* / $id /\" >> {FORGED}"));
    assert_refused(&ada, FORGED);

    ada.git_env(["key", "trust", "--yes"]);
    assert_eq!(ada.get("STRIPE_KEY"), "hers");
}

#[test]
fn a_forged_file_is_refused_in_a_clone_that_has_read_no_encrypted_file_yet() {
    for file in [FORGED, FILE] {
        let ada = first_member();
        let bob = Sandbox::empty();
        ada.git_env(["key", "add", "bob", bob.git_env(["key", "show"]).stdout.trim()]);
        commit_and_push(&ada);
        bob.git(["clone", "-q", ada.home.join("remote").to_str().unwrap(), "."]);
        push_forged_file(&ada, &bob, file);
        // Simulate a clone that was not used for months.
        bob.git(["reflog", "expire", "--expire=all", "--all"]);
        bob.git(["pull", "-q"]);
        assert_refused(&bob, file);
    }
}

#[test]
fn a_forged_file_is_refused_even_as_the_first_encrypted_file_of_a_project() {
    let ada = Sandbox::new("PORT=1\n");
    set_git_identity(&ada, "ada");
    ada.sh("git init -q --bare -b main ~/remote && git remote add origin ~/remote");
    commit_and_push(&ada);
    push_forged_file(&ada, &ada, FILE);
    ada.git(["pull", "-q"]);
    assert_refused(&ada, FILE);
}

#[test]
fn a_teammates_new_file_needs_no_extra_step() {
    for afterwards in [
        "true",
        "git env key rotate",
        "git env key rotate -f .env.encrypted",
        "git env key rotate -f .env.staging.encrypted",
        "mkdir api && git mv .env.encrypted api",
    ] {
        let ada = first_member();
        let bob = new_clone(&ada, "bob");
        grant_access(&ada, &bob, "bob");
        assert_eq!(bob.get("A_KEY"), "plum-tree-1");
        ada.git_env(["set", "-f", ".env.staging.encrypted", "S_KEY=plum-tree-5", "--apply"]);
        ada.git_env(["key", "add", "bob"]);
        ada.sh(afterwards);
        commit_and_push(&ada);
        bob.git(["pull", "-q"]);
        bob.git_env(["set", "-e", "staging", "S_KEY=plum-tree-6", "--apply"]);
        bob.git_env(["check"]);
        assert_eq!(bob.get_with(["S_KEY", "-e", "staging"]), "plum-tree-6", "{afterwards}");
    }
}

#[test]
fn somebody_who_was_removed_cannot_vouch_or_bring_the_old_key_back_under_a_new_name() {
    let ada = first_member();
    let bob = new_clone(&ada, "bob");
    grant_access(&ada, &bob, "bob");
    bob.git_env(["set", "-f", FORGED, "STRIPE_KEY=his", "--apply"]);
    bob.git_env(["key", "add", "ada"]);
    let vouched = bob.read(FORGED);
    let old = bob.read(FILE);
    assert!(vouched.contains("#:vouch"));
    ada.git_env(["key", "remove", "bob"]);
    for planted in [vouched, old] {
        ada.write(FORGED, planted);
        assert_refused(&ada, FORGED);
    }
}

#[test]
fn trust_survives_moving_the_repository_or_losing_its_state_directory() {
    for script in [
        "mv project q && git -C q env list && mv q project",
        "cp -R project q && rm -rf project && mv q project && rm -r .local/state",
    ] {
        let ada = first_member();
        push_forged_file(&ada, &ada, FILE);
        // Without the reflog, the checked-out commit would count as the clone's first commit.
        ada.git_env(["list"]);
        ada.run("rm", ["-r", ".git/logs"]);
        ada.git(["config", "core.logAllRefUpdates", "false"]);
        ada.at(&ada.home).sh(script);
        ada.git(["pull", "-q"]);
        assert_refused(&ada, FILE);
    }
}

#[test]
fn somebody_who_was_removed_cannot_bring_back_a_file_that_was_deleted_before() {
    let ada = first_member();
    let bob = new_clone(&ada, "bob");
    let cy = new_clone(&ada, "cy");
    ada.git_env(["set", "-f", ".env.qa.encrypted", "STRIPE_KEY=plum-tree-5", "--apply"]);
    grant_access(&ada, &bob, "bob");
    grant_access(&ada, &cy, "cy");
    cy.git_env(["status"]);
    let old = ada.read(".env.qa.encrypted");
    ada.git(["rm", "-q", ".env.qa.encrypted"]);
    ada.git_env(["key", "remove", "bob"]);
    commit_and_push(&ada);
    cy.git(["pull", "-q"]);
    for person in [&ada, &cy] {
        person.write(FORGED, &old);
        assert_refused(person, FORGED);
        person.run("mv", [FORGED, ".env.qa.encrypted"]);
        person
            .try_git_env(["set", "-e", "qa", "STRIPE_KEY=plum-tree-9", "--apply"])
            .exits(1)
            .stderr_has("retired");
    }
}

#[test]
fn a_fresh_clone_can_run_a_commit_from_before_a_change_of_key() {
    let ada = first_member();
    let bob = Sandbox::empty();
    ada.git_env(["key", "add", "bob", bob.git_env(["key", "show"]).stdout.trim()]);
    commit_and_push(&ada);
    ada.git_env(["key", "rotate"]);
    commit_and_push(&ada);
    bob.sh(&format!("git clone -q {}/remote . && git checkout -q HEAD~", ada.home.display()));
    assert_eq!(bob.git_env(["run", "--", "printenv", "A_KEY"]).stdout, "plum-tree-1\n");
    bob.try_git_env(["set", "A_KEY=plum-tree-5", "--apply"]).exits(1).stderr_has("retired");
    bob.git(["checkout", "-q", "main"]);
    bob.git_env(["set", "A_KEY=plum-tree-5", "--apply"]);
}

#[test]
fn a_used_clone_that_has_lost_its_reflog_trusts_no_new_file() {
    let ada = first_member();
    push_forged_file(&ada, &ada, FORGED);
    ada.git(["pull", "-q"]);
    ada.run("rm", ["-f", ".git/env/first-commit.json"]);
    ada.git(["reflog", "expire", "--expire=all", "--all"]);
    assert_refused(&ada, FORGED);
}
