//! `key request`, `key add NAME` and `key generate`: giving access without pasting a public key.

use crate::sandbox::{Sandbox, Terminal, column};

const FILE: &str = ".env.encrypted";
const REQUEST: &str = ".git-env-requests/bob.pub";

fn first_member() -> Sandbox {
    let ada = Sandbox::new("A_KEY=plum-tree-1\n");
    ada.git(["config", "--global", "user.name", "ada"]);
    ada.git_env(["encrypt", "--apply"]).stderr_has("git env direnv --reveal");
    ada.commit_all();
    ada
}

/// A public key and its fingerprint.
fn key_of(person: &Sandbox) -> (String, String) {
    let shown = person.git_env_json(["key", "show"]);
    let field = |name: &str| shown[name].as_str().unwrap().to_owned();
    (field("public_key"), field("fingerprint"))
}

fn pull(person: &Sandbox, other: &Sandbox) {
    other.commit_all();
    person.git(["pull", "-q", "--ff-only", other.dir.to_str().unwrap(), "main"]);
}

#[test]
fn a_committed_request_gives_access_only_after_its_fingerprint_is_confirmed() {
    let ada = first_member();
    ada.append(".gitignore", "*.pub\n.git-env*\n");
    ada.commit_all();
    let bob = Sandbox::empty();
    bob.git(["config", "--global", "user.name", "bob"]);
    bob.git(["clone", "-q", ada.dir.to_str().unwrap(), "."]);
    bob.git_env(["hook", "install"]);
    bob.try_git_env(["get", "A_KEY", "--reveal"]).exits(1).stderr_has("git env key request");
    bob.try_git_env(["key", "request", "ada"]).exits(1).stderr_has("already has a reader ada");
    bob.try_git_env(["key", "request", ".env"]).exits(2);
    let (_, fingerprint) = key_of(&bob);
    bob.git_env(["key", "request"]).stdout_has(&fingerprint).stderr_has("git env key add bob");
    pull(&ada, &bob);

    ada.git_env(["scan"]);
    ada.git_env(["key", "list"]).stdout_has(&format!("bob  {fingerprint}"));
    ada.git_env(["status"]).stdout_has("Waiting for access");
    let status = ada.git_env_json(["status"]);
    assert_eq!(column(&status["access_requests"], "file"), [REQUEST]);
    assert!(status["found_files"].is_null());

    let before = ada.read(FILE);
    let refused = ada.try_git_env(["key", "add", "bob"]).exits(1);
    refused.stderr_has(&fingerprint).stderr_has("--fingerprint HEX");
    ada.try_git_env(["key", "add", "bob", "--yes", "--fingerprint", &"0".repeat(32)]).exits(1);
    ada.try_git_env(["key", "add", "bob", "--fingerprint", &fingerprint[..8]]).exits(2);
    ada.git_env(["key", "add", "bob", "--dry-run"]).stderr_has(&fingerprint);
    assert!(ada.read(FILE) == before && ada.has(REQUEST));

    ada.git_env(["key", "add", "bob", "--git-add", "--fingerprint", &fingerprint.to_uppercase()]);
    assert_eq!(ada.git(["status", "--short"]).stdout, format!("M  {FILE}\nD  {REQUEST}\n"));
    pull(&bob, &ada);
    assert_eq!(bob.get("A_KEY"), "plum-tree-1");
    bob.try_git_env(["key", "request"]).exits(1).stderr_has("already have access");

    // A merge can bring the old request back.
    ada.git(["checkout", "HEAD~", "--", REQUEST]);
    ada.git_env(["key", "remove", "bob"]).stderr_has("removed the request");
    ada.try_git_env(["key", "add", "bob", "--yes"]).exits(2).stderr_has("is not known");
}

#[test]
#[ignore = "needs tmux"]
fn a_terminal_shows_the_fingerprint_and_asks_before_access_is_given() {
    let ada = first_member();
    let (key, fingerprint) = key_of(&Sandbox::empty());
    ada.write(REQUEST, &key);
    let terminal = Terminal::open(&ada);
    assert!(terminal.enter("git env key add bob", "[y/N]").contains(&fingerprint));
    terminal.enter("", "nothing was changed");
    assert!(!ada.read(FILE).contains(&key));
    terminal.enter("git env key add bob; echo status=$?.", "[y/N]");
    terminal.enter("y", "status=0.");
    assert!(ada.read(FILE).contains(&key) && !ada.has(REQUEST));
}

#[test]
fn a_request_that_is_not_a_small_file_with_a_public_key_is_refused() {
    let ada = first_member();
    let (key, _) = key_of(&Sandbox::empty());
    ada.git_env(["key", "generate", "-o", "../private"]);
    let private = ada.read("../private");
    let add = ["key", "add", "bob", "--yes"];
    for (content, cause) in [
        (private.clone(), "holds a private key"),
        (format!("{key}{}", " ".repeat(1 << 20)), "larger than 16 KB"),
        (key[..900].to_owned(), "one complete public key"),
    ] {
        ada.write(REQUEST, content);
        let refused = ada.try_git_env(add).exits(1).stderr_has(cause);
        let status = ada.git_env(["status"]).stderr_has(cause);
        assert!(!(refused.both_streams() + &status.both_streams()).contains(private.trim()));
    }
    ada.write("../outside/bob.pub", &key);
    ada.sh(&format!("ln -sf ~/outside/bob.pub {REQUEST}"));
    ada.try_git_env(add).exits(1).stderr_has("symlink");
    ada.git_env(["key", "remove", "bob"]).stderr_has("removed the request");
    ada.sh("ln -s ~/outside .git-env-requests");
    ada.try_git_env(add).exits(2).stderr_has("is not known");
    ada.try_git_env(["key", "generate", "bob", "--reveal", "--yes"]).exits(1).stderr_has("symlink");
    assert_eq!(ada.read("../outside/bob.pub"), key);

    ada.remove(".git-env-requests");
    ada.write(REQUEST, format!("\u{feff}{key}\r\n"));
    ada.git_env(add);
    assert!(ada.read(FILE).contains(&key));
}

#[test]
fn a_known_key_wins_over_a_request_and_a_request_stays_until_every_file_has_its_reader() {
    let ada = first_member();
    ada.git_env(["set", "-f", ".env.production.encrypted", "B_KEY=plum-tree-2", "--apply"]);
    ada.write(".git-env.toml", "read_only = [\"production\"]\n");
    let [(key, _), (other_key, _)] = [0, 1].map(|_| key_of(&Sandbox::empty()));
    ada.write(REQUEST, &key);
    ada.git_env(["key", "add", "bob", "--yes"]).stderr_has("stays, because");

    ada.write(REQUEST, &other_key);
    ada.git_env(["key", "add", "bob", "--yes", "--allow", "read-only"]).stderr_has("NOT USED");
    let production = ada.read(".env.production.encrypted");
    assert!(production.contains(&key) && !production.contains(&other_key));
    ada.write(REQUEST, &key);
    ada.git_env(["key", "add", "bob", "--allow", "read-only"]).stderr_has("removed the request");
}

#[test]
fn an_invalid_access_line_offers_its_key_and_is_replaced() {
    let ada = first_member();
    let (key, fingerprint) = key_of(&Sandbox::empty());
    ada.git_env(["key", "add", "bob", &key]);
    let line = ada.sh(&format!("grep '^#:access bob' {FILE}")).stdout;
    ada.git_env(["key", "remove", "bob"]);
    ada.append(FILE, line);
    ada.git_env(["status"]).stderr_has("run `git env key add bob`");
    ada.try_git_env(["key", "add", "bob"]).exits(1).stderr_has(&fingerprint);
    ada.git_env(["key", "add", "bob", "--fingerprint", &fingerprint]);
    assert_eq!(column(&ada.git_env_json(["key", "list"])["readers"], "is_genuine"), [true, true]);
}

#[test]
fn a_generated_identity_reads_the_file_after_one_more_step() {
    let ada = first_member();
    let own_key = key_of(&ada);
    ada.try_git_env(["key", "generate", "ci"]).exits(2).stderr_has("--reveal");
    let piped = ada.git_env(["key", "generate", "ci", "--reveal"]);
    assert_eq!(piped.stdout.lines().count(), 1);
    ada.sh(piped.stderr.split('`').nth(1).unwrap());
    ada.git_env(["log"]).stdout_has("GIT_ENV_KEY");

    ada.sh("git env key generate -o deploy.key | git env key add deploy -");
    let private = ada.read("deploy.key");
    assert_eq!(ada.mode("deploy.key"), 0o600);
    ada.try_git_env(["key", "generate", "-o", "deploy.key", "--yes"]).exits(1);
    assert_eq!(ada.read("deploy.key"), private);
    let quiet = ada.git_env(["key", "generate", "other", "--json", "-o", "../other.key"]);
    assert!(!quiet.both_streams().contains("AGE-SECRET"));
    ada.sh("git init -q ~/dotfiles");
    ada.try_git_env(["key", "generate", "-o", "../dotfiles/key"]).stderr_has("git could commit");
    assert_eq!(key_of(&ada), own_key);

    ada.commit_all();
    let job = Sandbox::empty();
    job.git(["clone", "-q", ada.dir.to_str().unwrap(), "."]);
    assert!(!job.has("deploy.key"));
    for variable in [
        format!("GIT_ENV_KEY={}", piped.stdout.trim()),
        format!("GIT_ENV_IDENTITY={}/deploy.key", ada.dir.display()),
    ] {
        job.sh(&format!("{variable} git env run -- printenv A_KEY")).stdout_has("plum-tree-1");
    }
}

#[test]
#[ignore = "needs age"]
fn age_accepts_a_generated_identity() {
    let project = Sandbox::new("");
    project.sh("git env key generate -o ~/key > ~/key.pub");
    project.sh("echo plum | age -R ~/key.pub | age -d -i ~/key").stdout_has("plum");
}

#[test]
fn a_private_key_goes_to_no_committed_file_and_is_logged_before_it_is_written() {
    let ada = first_member();
    for file in [".git-env-requests/k2.pub", ".git-env-requests/other.pub"] {
        ada.try_git_env(["key", "generate", "k2", "-o", file]).exits(1).stderr_has("committed");
        assert!(!ada.has(".git-env-requests"));
    }
    ada.git_env(["key", "generate", "k2", "-o", "../k2.key"]);
    ada.git_env(["log"]).stdout_has("GIT_ENV_KEY");
    ada.sh("rm .git/env/audit.jsonl && mkdir .git/env/audit.jsonl");
    ada.try_git_env(["key", "generate", "k3", "-o", "../k3.key"]).exits(2);
    assert!(!ada.has("../k3.key") && !ada.has(".git-env-requests/k3.pub"));
}

#[test]
fn each_dead_end_on_the_way_to_a_ci_identity_has_a_hint_that_works() {
    let ada = first_member();
    ada.try_git_env(["key", "add", "ci", "../nope"]).exits(2).stderr_has("does not exist");
    ada.try_git_env(["key", "add", "dan"]).exits(2).stderr_has("check out or merge that branch");
    for command in ["key add ci", "encrypt --apply"] {
        let refused = ada.try_sh(&format!("git env {command} -e production")).exits(1);
        refused.stderr_has("`git env set -f .env.production.encrypted KEY --apply`");
    }
    ada.append(".env", "B_TOKEN=plum-tree-2\n");
    ada.git_env(["encrypt"]);
    ada.git_env(["run", "true"]).stderr_has("a change to B_TOKEN is staged");
}

#[test]
fn the_recipe_of_the_manual_gives_a_job_access_and_never_blanks_its_secret() {
    let manual = include_str!("../../docs/ci.md");
    let recipe = manual.split("```sh\n").nth(1).unwrap().split("```").next().unwrap();
    let [create, generate, add] = Vec::from_iter(recipe.lines())[..] else { panic!("{recipe}") };
    let ada = first_member();
    // Like the real gh, this stores whatever it reads, even nothing.
    let generate = format!("gh() {{ cat > ~/stored; }}\n{generate}");
    ada.sh(create);
    let printed = ada.sh(&generate).stderr;
    let fingerprint = &printed.split("--fingerprint ").nth(1).unwrap()[..32];
    ada.sh(&add.replace("HEX", fingerprint));
    ada.try_sh(&generate).exits(1);
    assert!(!ada.has("ci.key"));
    ada.commit_all();

    let job = Sandbox::empty();
    job.git(["clone", "-q", ada.dir.to_str().unwrap(), "."]);
    let start = format!("GIT_ENV_KEY={} git env run -e production", ada.read("../stored").trim());
    let run = job.sh(&format!("{start} -- sh -c 'echo $A_KEY ${{#SESSION_SECRET}}'"));
    assert_eq!(run.stdout, "plum-tree-1 43\n");
}
