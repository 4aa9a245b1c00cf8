//! The encrypted file, used as a layer together with the plain files.

use crate::sandbox::{Sandbox, TRICKY_VALUES, column, contains_text, files_under, server_variable};

const FILE: &str = ".env.encrypted";

fn encrypted_project(env: &str) -> Sandbox {
    let project = Sandbox::new(env);
    project.git(["config", "user.name", "ada"]);
    project.git_env(["encrypt", "--apply"]);
    project
}

fn assert_no_plaintext(project: &Sandbox) {
    let files = files_under(&project.dir);
    assert_eq!(
        files.iter().find(|file| contains_text(&std::fs::read(file).unwrap(), "plum-tree")),
        None
    );
}

#[test]
fn encrypt_stages_a_move_that_can_be_undone() {
    let text = "# Ours\nPORT=1\nDB_PASSWORD=plum-tree-1\nURL=postgres://a:${DB_PASSWORD}@db/a\nAPI_KEY='plum-tree-2 $x'\n";
    let project = Sandbox::new(text);
    project.write(".gitignore", ".env*");
    let output = project.transcript(&[
        "git config user.name 'Ada L'",
        "git env encrypt",
        "git env apply > /dev/null",
        "git env list",
        "git status --short",
    ]);
    insta::with_settings!({filters => vec![("key [0-9a-f]{8}", "key ID")]}, {
        insta::assert_snapshot!(output, @"
        $ git config user.name 'Ada L'
        [exit 0]

        $ git env encrypt
        [stdout]
        --- a/.env
        +++ b/.env
        @@ -1,5 +1,3 @@
         # Ours
         PORT=1
        -DB_PASSWORD=***redacted***
         URL=postgres://a:${DB_PASSWORD}@db/a
        -API_KEY=***redacted***
        --- /dev/null
        +++ b/.env.encrypted
        @@ -0,0 +1,3 @@
        +# readable by Ada-L (key ID)
        +API_KEY=***redacted***
        +DB_PASSWORD=***redacted***
        [stderr]
        note: no dotenv loader reads an encrypted file, so start the app with `git env run` or as a service, or use direnv with `eval \"$(git env direnv --reveal)\"` in .envrc
        note: .env.encrypted is shared once it is committed, and Ada-L can read it
        staged 4 changes to .env, .env.encrypted
        hint: write it with `git env apply`, or discard it with `git env reset`
        [exit 0]

        $ git env apply > /dev/null
        [stderr]
        note: git ignored .env.encrypted, which should be committed, so `!.env.encrypted` was added to .gitignore
        applied 4 changes to .env, .env.encrypted
        hint: revert the change with `git env undo`
        [exit 0]

        $ git env list
        [stdout]
        .env.encrypted  API_KEY=***redacted***
        .env.encrypted  DB_PASSWORD=***redacted***
        .env            PORT=1
        .env            URL=postgres://a:***redacted***@db/a
        [exit 0]

        $ git status --short
        [stdout]
        ?? .env.encrypted
        ?? .gitignore
        [exit 0]
        ");
    });
    assert_eq!(project.get("URL"), "postgres://a:plum-tree-1@db/a");
    assert_eq!(project.mode(FILE), 0o644);
    assert_no_plaintext(&project);
    assert_eq!(project.check_problems(&[]), [""; 0]);
    project.git(["add", "-A"]);
    project.git_env(["scan", "--staged"]);
    project.git_env(["undo"]);
    assert_eq!((project.read(".env"), project.has(FILE)), (text.into(), false));
}

#[test]
fn any_value_survives_encryption_and_decryption() {
    for loader in ["none", "next"] {
        let project = Sandbox::new("");
        project.write(".git-env.toml", format!("loader = \"{loader}\"\n"));
        let values: Vec<_> =
            TRICKY_VALUES.iter().enumerate().map(|(n, value)| (format!("V{n}"), *value)).collect();
        let set = |(key, value): &&(String, &str)| {
            project.spawn(&["set", "--apply", &format!("{key}={value}")]).wait().unwrap().success()
        };
        let values: Vec<_> = values.iter().filter(set).collect();
        assert!(values.len() >= 8);
        let keys = values.iter().map(|(key, _)| key.as_str()).collect::<Vec<_>>().join(" ");
        for step in [format!("encrypt {keys}"), "decrypt --remove".into()] {
            project.sh(&format!("git env {step} --apply"));
            values.iter().for_each(|(key, value)| assert_eq!(project.get(key), *value, "{step}"));
        }
        assert!(!project.read(FILE).contains("# V0"));
    }
}

#[test]
fn a_change_touches_one_line_and_is_logged_and_undone_by_key() {
    let project = encrypted_project("A_KEY=plum-tree-1\nB_KEY=plum-tree-2\n");
    project.write(
        FILE,
        project.read(FILE).replace("# B_KEY\n", "# Ask the bank\n# B_KEY\n").replace('\n', "\r\n"),
    );
    project.commit_all();
    project
        .git_env(["set", "A_KEY=plum-tree-3", "--apply", "--correlation-id", "first"])
        .stderr_has("ada can read it");
    assert_eq!(project.git(["diff", "--numstat"]).stdout, "1\t1\t.env.encrypted\n");
    project
        .git_env(["log", "--correlation-id", "first", "--reveal"])
        .stdout_has("plum-tree-1 -> plum-tree-3");

    project.git_env([
        "set",
        "-f",
        ".env.encrypted",
        "AA=1",
        "--template",
        "AB=${B_KEY}!",
        "--apply",
    ]);
    project.git_env(["undo", "--correlation-id", "first"]);
    assert_eq!(["A_KEY", "AB"].map(|key| project.get(key)), ["plum-tree-1", "plum-tree-2!"]);
    // An encrypted value is always a secret, whatever its name is.
    project.try_git_env(["get", "AA"]).exits(1);
    project.sh("git env show .env.encrypted | sed /^AA/d | git env write .env.encrypted --apply");
    project.git_env(["unset", "AB", "--apply"]);
    project.git(["diff", "--exit-code"]);
    project
        .try_sh("(git env show .env.encrypted; echo '# new') | git env write .env.encrypted")
        .exits(1)
        .stderr_has("only values");

    project.git_env(["snapshot", "create", "kept"]);
    project.remove(".env.encrypted");
    project.git_env(["snapshot", "restore", "kept"]);
    assert_eq!((project.get("B_KEY"), project.mode(FILE)), ("plum-tree-2".into(), 0o644));
    assert_no_plaintext(&project);
}

#[test]
fn a_damaged_line_is_reported_and_nothing_runs() {
    let project = encrypted_project("A_KEY=plum-tree-1\nB_KEY=plum-tree-2\n");
    let good = project.read(FILE);
    let row =
        |start: &str| good.lines().zip(1..).find(|(line, _)| line.starts_with(start)).unwrap();
    let ((a, at), (b, _), (access, access_at), (key, _)) =
        (row("A_KEY"), row("B_KEY"), row("#:access"), row("#:git-env"));
    let flipped = |text: &str, at: usize| {
        [&text[..at], if &text[at..=at] == "A" { "B" } else { "A" }, &text[at + 1..]].concat()
    };
    for (old, new, line, cause) in [
        (a, flipped(a, 40), at, "A_KEY is damaged"),
        (a, a[..50].to_owned(), at, "A_KEY is damaged"),
        (a, b.replace("B_KEY", "A_KEY"), at, "A_KEY is damaged"),
        (a, "A_KEY=plum-tree-3".into(), at, "this line is not an encrypted value"),
        (a, format!("{a}\n{a}"), at + 1, "A_KEY is also defined on line"),
        (a, format!("<<<<<<< HEAD\n{a}"), at, "a merge left a conflict"),
        (access, flipped(access, 3000), access_at, "this line should give you access"),
        (key, key[..20].to_owned(), 2, "the line that names the file's encryption key is damaged"),
    ] {
        project.write(FILE, good.replace(old, &new));
        let run = project
            .try_git_env(["run", "--", "touch", "ran"])
            .exits(2)
            .stderr_has(&format!("{FILE}:{line}: {cause}"));
        assert!(!run.both_streams().contains("plum") && !project.has("ran"));
    }
    project.write(FILE, good.replace("#:git-env 1", "#:git-env 2"));
    project.try_git_env(["list"]).exits(2).stderr_has("a newer git env");
    project.git_env(["snapshot", "restore"]);
    assert_eq!(project.read(FILE), good);
}

#[test]
fn a_service_is_given_the_values_even_if_it_loads_its_own_files() {
    let (project, port) = Sandbox::with_server("API_KEY=plum-tree-1\n");
    project.write(
        ".git-env.toml",
        project
            .read(".git-env.toml")
            .replace("python3", "export PORT=$(git env get PORT); python3")
            + "inject = false\n",
    );
    project.git_env(["encrypt", "--apply"]);
    project.git_env(["service", "start"]);
    project.git_env(["set", "API_KEY=plum-tree-2", "--apply"]).stderr_has("restarted web");
    assert_eq!(server_variable(port, "API_KEY").unwrap(), "plum-tree-2");
    project.git_env(["service", "stop"]);
    project.try_sh("GIT_ENV_IDENTITY=/none git env service start").exits(1).stderr_has("no access");
}

#[test]
fn plain_copies_and_local_values_are_reported_and_never_overwrite_the_shared_value() {
    let project = encrypted_project("A_KEY=plum-tree-1\n");
    project.git_env(["decrypt", "--apply"]);
    project.git_env(["set", "A_KEY=plum-tree-2", "--apply"]).stderr_has("still in .env (A_KEY)");
    project
        .git_env(["encrypt", "--apply"])
        .stderr_has("the encrypted file has other values for them: A_KEY");
    assert_eq!(
        (project.get("A_KEY"), project.read(".env")),
        ("plum-tree-2".into(), "A_KEY=plum-tree-1\n".into())
    );
    project.write(".env.local", "A_KEY=plum-tree-3\n");
    project
        .git_env(["status"])
        .stdout_has("A_KEY in .env.local overrides the shared value in .env.encrypted");

    project.remove(".env.local");
    project.sh(": > .env");
    project.git(["add", "-f", ".env"]);
    project.git_env(["decrypt", "--apply"]);
    assert_eq!([".env", ".env.local"].map(|file| project.read(file)), ["", "A_KEY=plum-tree-2\n"]);
    project.try_git_env(["decrypt", "-f", ".env"]).exits(1).stderr_has("git could commit .env");
}

#[test]
fn each_environment_has_a_file_and_readers_of_its_own() {
    let project = encrypted_project("A_KEY=plum-tree-1\n");
    project.write(".env.staging.local", "A_KEY=plum-tree-2\n");
    project.write(".git-env.toml", "loader = \"dotenv\"\n");
    let key = Sandbox::empty().git_env(["key", "show"]).stdout;
    project.git_env(["key", "add", "bob", key.trim()]);
    project.git_env(["encrypt", "-e", "staging", "--apply"]);
    assert_eq!(
        [project.get("A_KEY"), project.get_with(["A_KEY", "-e", "staging"])],
        ["plum-tree-1", "plum-tree-2"]
    );
    let readers =
        || column(&project.git_env_json(["key", "list", "-e", "staging"])["readers"], "name");
    assert_eq!(readers(), ["ada"]);
    project.git_env(["key", "add", "bob"]);
    assert_eq!(readers(), ["ada", "bob"]);
}

#[test]
fn another_programs_file_with_the_same_name_is_skipped_and_kept() {
    let project = Sandbox::new("A_KEY=plum-tree-1\n");
    project.write(FILE, "eyJpdiI6IkxhcmF2ZWwifQ==");
    project.git_env(["set", "B=1", "--apply"]);
    project.git_env(["list"]).stderr_has("was not written by git env").stdout_has("B=1");
    project.try_git_env(["encrypt", "--apply"]).exits(1).stderr_has("was not written by git env");
    assert_eq!(
        (project.read(FILE), project.get("A_KEY")),
        ("eyJpdiI6IkxhcmF2ZWwifQ==".into(), "plum-tree-1".into())
    );
}

#[test]
fn decrypt_does_not_enable_a_cloned_reference_to_an_outside_file() {
    let project = Sandbox::new("");
    project.write("../private", "plum-tree-1");
    project.git_env(["set", "-f", ".env.encrypted", "--template", "A=$file:~/private", "--apply"]);
    project.commit_all();
    project.try_git_env(["decrypt", "--apply"]).exits(1).stderr_has("outside the work tree");
    project.write(".env", "B=$file:.env.encrypted\n");
    project.try_git_env(["get", "B", "--reveal"]).exits(1).stderr_has("is encrypted");
}

#[test]
fn a_badly_damaged_file_is_not_mistaken_for_another_programs_file() {
    let project = encrypted_project("A_KEY=plum-tree-1\n");
    project.commit_all();
    for damage in [
        "printf '\\0\\0' >> .env.encrypted",
        "sed -i.bak '/^#/d' .env.encrypted",
        ": > .env.encrypted",
    ] {
        project
            .try_sh(&format!("git checkout -q . && {damage} && git env run -- true"))
            .exits(2)
            .stderr_has(".env.encrypted:");
    }
}

#[test]
fn decrypt_changes_no_value_in_any_environment() {
    let text = "A=1\nDB_PASSWORD=plum-tree-1\n# Where\nURL=postgres://a:${DB_PASSWORD}@db/a\n";
    let project = encrypted_project(text);
    project.git_env(["decrypt", "--remove", "--apply"]);
    assert_eq!(project.read(".env"), text);

    project.git_env(["encrypt", "--apply"]);
    project.git(["add", "-f", ".env"]);
    project.git_env([
        "set",
        "-f",
        ".env.production.encrypted",
        "DB_PASSWORD=plum-tree-2",
        "--apply",
    ]);
    project
        .try_git_env(["decrypt", "--apply"])
        .exits(1)
        .stderr_has("would change the value of DB_PASSWORD, URL in the environment `production`");
}

#[test]
fn a_broken_reference_is_refused_in_an_encrypted_file_too() {
    let project = encrypted_project("TOKEN=plum-tree-1\n");
    project
        .try_git_env(["set", "-f", ".env.encrypted", "--template", "B=${NOPE:?}", "--apply"])
        .exits(1)
        .stderr_has("NOPE");
}

#[test]
fn resetting_half_of_a_staged_move_mentions_the_other_half() {
    let project = Sandbox::new("TOKEN=plum-tree-1\n");
    project.git_env(["encrypt"]);
    project
        .git_env(["reset", ".env.encrypted"])
        .stderr_has("the removal of TOKEN from .env is still staged");
}

#[test]
fn a_default_never_replaces_an_encrypted_value() {
    for (default, is_tracked) in [("", false), ("changeme", true)] {
        let project = Sandbox::new(&format!("API_TOKEN={default}\n"));
        if is_tracked {
            project.git(["add", "--force", ".env"]);
        }
        project.write(".env.local", "API_TOKEN=plum-tree-4711\n");
        project.git_env(["encrypt", "API_TOKEN", "--apply"]);
        project
            .try_git_env(["encrypt", "API_TOKEN", "--apply"])
            .exits(1)
            .stderr_has("already encrypted");
        assert_eq!(project.get("API_TOKEN"), "plum-tree-4711");
    }
}
