//! Several people with homes of their own, and an encrypted file that travels through a bare remote.

use crate::sandbox::{Sandbox, holds};

const FILE: &str = ".env.encrypted";

fn introduce(person: &Sandbox, name: &str) {
    person.ok(&format!(
        "git config --global user.name {name} && git config --global user.email {name}@example.com"
    ));
}

/// Has encrypted three secrets, and pushed them.
fn founder() -> Sandbox {
    let ada = Sandbox::new("A_KEY=plum-tree-1\nB_KEY=plum-tree-2\nD_KEY=plum-tree-4\nPORT=1\n");
    introduce(&ada, "ada");
    ada.write(".gitignore", ".env*\n");
    ada.ok("git init -q --bare -b main ~/remote && git remote add origin ~/remote");
    ada.ok("git env hook install && git env encrypt --apply")
        .says("needs `git env run` or a service");
    share(&ada);
    ada
}

fn newcomer(founder: &Sandbox, name: &str) -> Sandbox {
    let person = Sandbox::bare();
    introduce(&person, name);
    person.ok(&format!("git clone -q {}/remote . && git env hook install", founder.home.display()));
    person
}

#[track_caller]
fn share(person: &Sandbox) {
    person.ok("git add -A && git commit -qm work && { git pull -q --no-rebase origin main || ! git ls-remote origin | grep -q .; } && git push -qu origin main");
}

fn admit(member: &Sandbox, person: &Sandbox, name: &str) {
    member.ok(&format!("git env key add {name} {}", person.ok("git env key show").stdout));
    share(member);
    person.ok("git pull -q --no-rebase");
}

#[test]
fn from_encrypting_to_being_locked_out() {
    let ada = founder();
    assert_eq!(ada.read(".env"), "PORT=1\n");
    let bob = newcomer(&ada, "bob");
    for command in [
        "run -- env",
        "run --no-check -- env",
        "get A_KEY --reveal",
        "list --reveal",
        "export --reveal",
        "show .env.encrypted",
        "set A_KEY=x",
        "unset A_KEY",
        "decrypt",
        "check",
    ] {
        let run = bob
            .sh(&format!("git env {command}"))
            .exits(1)
            .says("no access to .env.encrypted; ask ada");
        assert!(!run.all().contains("encrypted:") || command == "check", "{command}");
    }
    assert!(
        !bob.ok("git env set PORT=2 --apply && git env run --no-secrets -- env")
            .says("PORT=2")
            .stdout
            .contains("A_KEY")
    );
    bob.ok("git env list").says("A_KEY=***redacted***").says("ask ada");

    admit(&ada, &bob, "bob");
    assert_eq!(bob.ok("git env run -- printenv A_KEY").stdout, "plum-tree-1\n");

    // Neighbours change, and keys are added right beside them.
    ada.ok("git env set A_KEY=plum-tree-5 --apply && git env set -f .env.encrypted C_KEY=plum-tree-3 --apply");
    bob.ok("git env set B_KEY=plum-tree-6 D_KEY=plum-tree-7 --apply && git env set -f .env.encrypted AB_KEY=plum-tree-8 --apply");
    share(&ada);
    share(&bob);
    ada.ok("git pull -q --no-rebase");
    let all = "git env run -- sh -c 'echo $A_KEY $AB_KEY $B_KEY $C_KEY $D_KEY'";
    for person in [&ada, &bob] {
        assert_eq!(
            person.ok(all).stdout,
            "plum-tree-5 plum-tree-8 plum-tree-6 plum-tree-3 plum-tree-7\n"
        );
    }

    let removed = ada.json("key remove bob");
    assert_eq!(
        crate::sandbox::column(&removed["could_read"], "variable"),
        ["AB_KEY", "A_KEY", "B_KEY", "C_KEY", "D_KEY"]
    );
    ada.ok("git env set A_KEY=plum-tree-9 --apply");
    share(&ada);
    bob.sh("git pull -q --no-rebase && git env get A_KEY --reveal").exits(1).says("ask ada");
    // Nor does his old line open the new values.
    let old = bob.ok("git show HEAD~:.env.encrypted | grep '^#:access bob'").stdout;
    bob.write(FILE, bob.read(FILE) + &old);
    assert!(!bob.sh("git env get A_KEY --reveal").exits(1).all().contains("plum"));
    assert!(!holds(&ada.at("../remote").objects(), "plum-tree"));
}

#[test]
fn somebody_who_writes_themselves_in_never_gains_the_key() {
    let ada = founder();
    let (bob, eve) = (newcomer(&ada, "bob"), newcomer(&ada, "eve"));
    admit(&ada, &bob, "bob");
    // The best that she can write is a line from a file of her own.
    eve.ok("git pull -q && mkdir own && cd own && git env set -f .env.encrypted A=1 --apply && grep '^#:access' .env.encrypted >> ../.env.encrypted");
    eve.ok("git commit -qam mine && git push -q");
    let line = eve.read(FILE).lines().count();
    let told = format!(".env.encrypted:{line}: eve was not added by anyone who has the file's key");
    ada.ok("git pull -q && git env status").says(&told);
    ada.sh("git env check").exits(1).says(&told);
    assert!(!ada.ok("git env key remove bob").stdout.contains("+# readable by ada, eve"));
    assert!(!ada.read(FILE).contains("access eve"));
    share(&ada);
    eve.sh("git pull -q && git env get A_KEY --reveal").exits(1).says("no access");
}

#[test]
fn a_file_under_a_strangers_key_is_neither_read_nor_written() {
    let ada = founder();
    let eve = newcomer(&ada, "eve");
    let key = ada.ok("git env key show").stdout;
    eve.ok(&format!(
        "rm {FILE} && git env set -f {FILE} A_KEY=hers --apply && git env key add ada {key}"
    ));
    share(&eve);
    ada.ok("git pull -q");
    for command in ["get A_KEY --reveal", "set A_KEY=plum-tree-5 --apply", "key remove eve"] {
        ada.sh(&format!("git env {command}"))
            .exits(2)
            .says(".env.encrypted:2: the file's key was replaced");
    }
    ada.sh("git env key trust").exits(1).says("ada, eve could read");
    assert_eq!(
        ada.ok("git env key trust --yes > /dev/null && git env get A_KEY --reveal").stdout,
        "hers\n"
    );
}

#[test]
fn a_removal_holds_for_the_others_and_on_an_older_branch() {
    let ada = founder();
    let (bob, cy) = (newcomer(&ada, "bob"), newcomer(&ada, "cy"));
    admit(&ada, &bob, "bob");
    admit(&ada, &cy, "cy");
    cy.ok("git checkout -qb old && git env set -f .env.encrypted C_KEY=plum-tree-3 --apply && git commit -qam c && git checkout -q main");
    ada.ok("git env key remove bob");
    share(&ada);
    assert_eq!(cy.ok("git pull -q && git env get A_KEY --reveal").stdout, "plum-tree-1\n");

    assert_eq!(cy.ok("git checkout -q old && git env get C_KEY --reveal").stdout, "plum-tree-3\n");
    cy.sh("git env set C_KEY=plum-tree-5 --apply").exits(1).says("a key that was retired");
    cy.sh("git merge -q main && git env list")
        .exits(2)
        .says("C_KEY is encrypted with a key that was retired");
}

#[test]
fn a_machine_is_given_its_identity_through_the_environment() {
    let ada = founder();
    let (maker, machine) = (Sandbox::bare(), newcomer(&ada, "ci"));
    ada.ok(&format!(
        "echo '{}' | fold -w 70 | git env key add ci -",
        maker.ok("git env key show").stdout
    ));
    share(&ada);
    let identity = maker.home.join(".local/share/git-env/identity").display().to_string();
    for given in [format!("GIT_ENV_IDENTITY={identity}"), format!("GIT_ENV_KEY=$(cat {identity})")]
    {
        assert_eq!(
            machine.ok(&format!("git pull -q && {given} git env run -- printenv B_KEY")).stdout,
            "plum-tree-2\n"
        );
    }
    // The hook knows a shared secret, though no plain file here has ever held it.
    machine
        .sh("echo plum-tree-2 > notes && git add notes && git commit -m leak")
        .exits(1)
        .says("the value of B_KEY");
    let refused =
        ada.sh(&format!("git env key add oops $(cat {identity})")).exits(2).says("a private key");
    assert!(!refused.all().contains("AGE-SECRET"));
    ada.sh("git env key remove ada").exits(1).says("have a teammate remove you");
    ada.sh("git env key remove ci && git env key remove ada").exits(1).says("would be lost");
}

#[test]
fn going_back_never_changes_who_can_read() {
    let ada = founder();
    let bob = newcomer(&ada, "bob");
    ada.ok("git env snapshot create alone && git env set A_KEY=plum-tree-5 --apply");
    admit(&ada, &bob, "bob");
    let readers = || crate::sandbox::column(&ada.json("key list")["readers"], "name");
    ada.ok("git env undo").says("changed only by `git env key add` and `key remove`");
    ada.ok("git env undo && git env set B_KEY=plum-tree-6 --apply && git checkout -q . && git env snapshot restore alone -f .env.encrypted").says("keeps its present readers");
    assert_eq!(
        (readers(), ada.get("A_KEY")),
        (vec!["ada".into(), "bob".into()], "plum-tree-1".into())
    );

    ada.ok("git env snapshot create both && git env key remove bob && git env snapshot restore both -f .env.encrypted && git env set A_KEY=plum-tree-7 --apply");
    assert_eq!(readers(), ["ada"]);
}

#[test]
fn a_reader_whose_line_is_stale_or_altered_is_named_and_can_be_added_again() {
    let ada = founder();
    let bob = newcomer(&ada, "bob");
    admit(&ada, &bob, "bob");
    let (line, key) =
        (ada.ok("grep '^#:access bob' .env.encrypted").stdout, bob.ok("git env key show").stdout);
    ada.write("../bob.pub", &key);
    ada.write(FILE, ada.read(FILE).replace(line.split(' ').nth(3).unwrap(), "AAAA"));
    ada.sh("git env check").exits(1).says("or the line was altered");
    ada.ok("git env key add bob ../bob.pub && git env key remove bob");
    ada.write(FILE, ada.read(FILE) + &line);
    ada.ok("git env status").says("bob has a line from before the key was changed");
    share(&ada);
    bob.sh("git pull -q && git env get A_KEY --reveal").exits(1).says("ask ada\n");
}

#[test]
fn the_hook_knows_a_secret_that_came_with_a_pull_and_one_value_set_twice_merges() {
    let ada = founder();
    let bob = newcomer(&ada, "bob");
    admit(&ada, &bob, "bob");
    bob.ok("git env set A_KEY=plum-tree-5 D_KEY=plum-tree-6 --apply");
    ada.ok("git env set A_KEY=plum-tree-5 --apply");
    share(&ada);
    share(&bob);
    ada.sh("git pull -q && echo plum-tree-6 > notes && git add notes && git commit -m leak")
        .exits(1)
        .says("the value of D_KEY");
}

#[test]
fn init_in_a_clone_makes_the_plain_file_beside_the_encrypted_one() {
    let ada = founder();
    ada.write(".env.example", "A_KEY=\nPORT=3000\n");
    ada.ok("git add -f .env.example");
    share(&ada);
    let bob = newcomer(&ada, "bob");
    assert_eq!(
        (bob.json("init")["blanks"].to_string(), bob.read(".env")),
        ("[]".into(), "PORT=3000\n".into())
    );
}

#[test]
fn gaining_access_is_no_change_of_any_value() {
    let ada = founder();
    let bob = newcomer(&ada, "bob");
    bob.ok("git env snapshot create");
    admit(&ada, &bob, "bob");
    assert_eq!(
        crate::sandbox::column(&bob.json("status")["hand_edits"], "variable"),
        [serde_json::Value::Null]
    );
}

const PLANTED: &str = ".env.development.encrypted";

/// Somebody with push access and no key commits `file`, readable by `victim` alone as far as it shows.
fn plant(founder: &Sandbox, victim: &Sandbox, file: &str) {
    let eve = newcomer(founder, "eve");
    let key = victim.ok("git env key show").stdout;
    eve.ok(&format!("rm -f {file} && git env set -f {file} STRIPE_KEY=hers --apply"));
    eve.ok(&format!("git env key add -f {file} ada {key}"));
    eve.ok(&format!("grep -v -e '^#:access eve' -e '^# eve' {file} > ../file && cp ../file {file} && git add -f {file}"));
    share(&eve);
}

#[track_caller]
fn assert_refused(person: &Sandbox, file: &str) {
    let before = person.read(file);
    for command in ["set STRIPE_KEY=plum-tree-9 --apply", "run -- true", "get STRIPE_KEY --reveal"]
    {
        person.sh(&format!("git env {command}")).exits(2).says("git env key trust");
    }
    person.sh(&format!("git env set -f {file} STRIPE_KEY=plum-tree-9 --apply")).exits(2);
    assert_eq!(person.read(file), before);
}

#[test]
fn a_planted_file_is_neither_read_nor_written_until_it_is_trusted() {
    let ada = founder();
    plant(&ada, &ada, PLANTED);
    ada.ok("git pull -q");
    assert_refused(&ada, PLANTED);
    // The vouch of a real file does not fit another key.
    ada.ok("git env set -f .env.staging.encrypted A=1 --apply");
    ada.ok(&format!("id=$(grep '^#:git-env' {PLANTED} | cut -d' ' -f3) && grep '^#:vouch' .env.staging.encrypted | sed \"s/ [^ ]* / $id /\" >> {PLANTED}"));
    assert_refused(&ada, PLANTED);

    ada.ok("git env key trust --yes");
    assert_eq!(ada.get("STRIPE_KEY"), "hers");
}

#[test]
fn a_planted_file_is_refused_in_a_clone_that_has_read_no_encrypted_file_yet() {
    for file in [PLANTED, FILE] {
        let (ada, bob) = (founder(), Sandbox::bare());
        ada.ok(&format!("git env key add bob {}", bob.ok("git env key show").stdout));
        share(&ada);
        bob.ok(&format!("git clone -q {}/remote .", ada.home.display()));
        plant(&ada, &bob, file);
        // As after months in which the clone was not used.
        bob.ok("git reflog expire --expire=all --all && git pull -q");
        assert_refused(&bob, file);
    }
}

#[test]
fn the_first_encrypted_file_of_a_project_can_be_planted_too() {
    let ada = Sandbox::new("PORT=1\n");
    introduce(&ada, "ada");
    ada.ok("git init -q --bare -b main ~/remote && git remote add origin ~/remote");
    share(&ada);
    plant(&ada, &ada, FILE);
    ada.ok("git pull -q");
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
        let ada = founder();
        let bob = newcomer(&ada, "bob");
        admit(&ada, &bob, "bob");
        assert_eq!(bob.get("A_KEY"), "plum-tree-1");
        ada.ok("git env set -f .env.staging.encrypted S_KEY=plum-tree-5 --apply && git env key add bob");
        ada.ok(afterwards);
        share(&ada);
        bob.ok("git pull -q && git env set -e staging S_KEY=plum-tree-6 --apply && git env check");
        assert_eq!(bob.get("S_KEY -e staging"), "plum-tree-6", "{afterwards}");
    }
}

#[test]
fn somebody_who_was_removed_cannot_vouch_or_bring_the_old_key_back_under_a_new_name() {
    let ada = founder();
    let bob = newcomer(&ada, "bob");
    admit(&ada, &bob, "bob");
    bob.ok(&format!("git env set -f {PLANTED} STRIPE_KEY=his --apply && git env key add ada"));
    let (vouched, old) = (bob.read(PLANTED), bob.read(FILE));
    assert!(vouched.contains("#:vouch"));
    ada.ok("git env key remove bob");
    for planted in [vouched, old] {
        ada.write(PLANTED, planted);
        assert_refused(&ada, PLANTED);
    }
}

#[test]
fn trust_goes_with_a_repository_that_moves_or_loses_its_state_folder() {
    for script in [
        "mv project q && git -C q env list && mv q project",
        "cp -R project q && rm -rf project && mv q project && rm -r .local/state",
    ] {
        let ada = founder();
        plant(&ada, &ada, FILE);
        // Without the reflog, the commit that is checked out would count as the first.
        ada.ok("git env list && rm -r .git/logs && git config core.logAllRefUpdates false");
        ada.at(&ada.home).ok(script);
        ada.ok("git pull -q");
        assert_refused(&ada, FILE);
    }
}

#[test]
fn somebody_who_was_removed_cannot_bring_back_a_file_that_was_deleted_before() {
    let ada = founder();
    let (bob, cy) = (newcomer(&ada, "bob"), newcomer(&ada, "cy"));
    ada.ok("git env set -f .env.qa.encrypted STRIPE_KEY=plum-tree-5 --apply");
    admit(&ada, &bob, "bob");
    admit(&ada, &cy, "cy");
    cy.ok("git env status");
    let old = ada.read(".env.qa.encrypted");
    ada.ok("git rm -q .env.qa.encrypted && git env key remove bob");
    share(&ada);
    cy.ok("git pull -q");
    for person in [&ada, &cy] {
        person.write(PLANTED, &old);
        assert_refused(person, PLANTED);
        person.ok(&format!("mv {PLANTED} .env.qa.encrypted"));
        person.sh("git env set -e qa STRIPE_KEY=plum-tree-9 --apply").exits(1).says("retired");
    }
}

#[test]
fn a_fresh_clone_can_run_a_commit_from_before_a_change_of_key() {
    let ada = founder();
    let bob = Sandbox::bare();
    ada.ok(&format!("git env key add bob {}", bob.ok("git env key show").stdout));
    share(&ada);
    ada.ok("git env key rotate");
    share(&ada);
    bob.ok(&format!("git clone -q {}/remote . && git checkout -q HEAD~", ada.home.display()));
    assert_eq!(bob.ok("git env run -- printenv A_KEY").stdout, "plum-tree-1\n");
    bob.sh("git env set A_KEY=plum-tree-5 --apply").exits(1).says("retired");
    bob.ok("git checkout -q main && git env set A_KEY=plum-tree-5 --apply");
}

#[test]
fn a_used_clone_that_has_lost_its_reflog_trusts_no_new_file() {
    let ada = founder();
    plant(&ada, &ada, PLANTED);
    ada.ok(
        "git pull -q && rm -f .git/env/first-commit.json && git reflog expire --expire=all --all",
    );
    assert_refused(&ada, PLANTED);
}
