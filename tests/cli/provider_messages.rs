//! What commands say about references that are wrong, not allowed, or cannot be fetched.

use serde_json::json;

use crate::providers::{define_provider, fails, fetch, install_script, take_calls};
use crate::sandbox::{OnePassword, Sandbox, github_token};

#[test]
fn check_and_set_find_a_reference_that_can_never_be_fetched() {
    let project = Sandbox::new("PORT=1\n");
    let op = OnePassword::install(&project, &[]);
    define_provider(&project, "echo plum");
    for option in ["--apply", "--temporary"] {
        let refused = project.try_git_env(["set", "TOKEN=op://dev/db", option]).exits(1);
        refused.stderr_has("op://VAULT/ITEM/FIELD");
    }
    assert_eq!(project.read(".env"), "PORT=1\n");

    project.write(
        ".env",
        "A=op://dev/db\nB='ref+vault://secret/shop?address=http://127.0.0.1:1#/jwt'\nCOPY=${A}\n\
         C=ref+valt://secret/a/b\nD=ref+mine://a\nE=ref+mien://a\n",
    );
    let expected = [
        "error .env:1 A secret_reference",
        "error .env:2 B secret_reference",
        "warning .env:4 C provider",
        "warning .env:6 E provider",
    ];
    assert_eq!(project.check_problems(&[]), expected);
    let run = project.try_git_env(["check"]).exits(1);
    run.stderr_has("did you mean vault?").stderr_has("did you mean mine?");
    // An error that was already there does not block another change.
    project.git_env(["set", "PORT=2", "--apply"]);
    assert_eq!((op.calls(), take_calls(&project)), (vec![], vec![]));

    project.write(".git-env.toml", "[vars]\nA = { fetch = false }\n");
    assert_eq!(project.check_problems(&[]), expected[1..]);
    for settings in
        ["[references]\nfetch = false", "[services.api]\ncommand = \"true\"\nfetch = false"]
    {
        project.write(".git-env.toml", settings);
        assert_eq!(project.check_problems(&[]), [""; 0], "{settings}");
    }
    project.remove(".git-env.toml");
    fails(&project, &[], "ref+valt://secret/a/b", "did you mean vault?");
}

#[test]
fn text_that_is_nearly_a_reference_gives_a_warning() {
    let project = Sandbox::new("");
    let whole = "write op://VAULT/ITEM/FIELD";
    for (value, form) in [
        ("Bearer op://dev/stripe/key", "ref+op://VAULT/ITEM/FIELD+"),
        ("{{ op://dev/stripe/key }}", whole),
        (" op://dev/stripe/key", whole),
        ("OP://dev/stripe/key", whole),
        ("op:/dev/db/new", whole),
        ("ref+vault:/secret/x", "ref+SCHEME://PATH"),
    ] {
        project.write(".env", format!("NEAR='{value}'\n"));
        project.git_env(["check"]).stdout_has("NEAR looks like a reference").stdout_has(form);
        let run = project.git_env(["run", "--", "true"]);
        run.stderr_has("NEAR looks like a reference").stderr_has(form);
    }
    project.write(".env", "URL=postgres://app:ref+pass://shop/db@localhost/shop\n");
    project.git_env(["check"]).stdout_has("end it with `+`");

    OnePassword::install(&project, &[("op://dev/db/word", "see op://a/b/c")]);
    project.write(
        ".env",
        "WORD=op://dev/db/word\nHEADER=\"Bearer ${WORD}\"\nAPP=shop://a/b/c\nDIRS=/x/op:/usr/bin\n",
    );
    assert_eq!(project.check_problems(&[]), [""; 0]);
    assert_eq!(project.git_env(["run", "--", "true"]).stderr, "");
    let refused = project.try_git_env(["set", "WORD=op:/dev/db/new"]).exits(1).stderr_has(whole);
    assert!(!refused.stderr.contains("--allow"), "{refused}");
    project.git_env(["set", "NEW=Bearer op://dev/db/word"]).stderr_has("NEW looks like");
}

#[test]
fn status_and_check_say_that_consent_is_needed() {
    let project = Sandbox::new("WORD=op://dev/db/word\n");
    project.git(["add", "-f", ".env"]);
    for command in ["status", "check"] {
        project.git_env([command]).stderr_has("WORD cannot be fetched without your consent");
    }
    project.git_env(["reference", "allow"]);
    for command in ["status", "check"] {
        assert!(!project.git_env([command]).stderr.contains("consent"));
    }
    project.try_git_env(["get", "WORD"]).exits(1).stderr_has("is fetched only with --reveal");
}

#[test]
fn every_failure_is_named_with_its_cause_and_its_line() {
    let env = "A=op://dev/no/a\nB=ref+mine://b\nC=op://dev/no/c\nCOPY=${A}\n";
    let project = Sandbox::new(env);
    OnePassword::install(&project, &[]);
    define_provider(&project, "echo 'You are not logged in.' >&2; exit 1");
    project.write(".git-env.toml", "[services.api]\ncommand = \"true\"\n");
    let expected = "error: A, C cannot be fetched: 1Password has no such secret (.env:1, 3)\n\
        error: B cannot be fetched: you are not signed in to the provider \"mine\" (.env:2)\n\
        hint: sign in to `mine`";
    for command in [&["run", "--", "true"][..], &["service", "start"], &["export", "--reveal"]] {
        project.try_git_env(command).exits(1).stderr_has(expected);
    }

    project.write(".env", String::from_iter((0..8).map(|n| format!("V{n}=ref+none{n}://a\n"))));
    let run = project.try_git_env(["run", "--", "true"]).exits(1).stderr_has("V4 cannot");
    run.stderr_has("3 more variables cannot be fetched; `git env check --fetch`");
}

#[test]
fn the_command_to_run_by_hand_has_no_credential() {
    let project = Sandbox::new("");
    install_script(&project, "mine", "exit 1");
    let command = "mine --token damson -H 'Authorization: damson' --secret={1} {2}";
    project.git(["config", "--global", "env.provider.mine.command", command]);
    let token = github_token("pasted");
    let run = fails(&project, &[], &format!("ref+mine://db/{token}"), "run `mine --token ");
    let run = run.stderr_has("--secret=db");
    assert!(!run.stderr.contains("damson") && !run.stderr.contains(&token), "{run}");

    project.write(".env", "PASSWORD=greengage-9\nBUILT=ref+mine://db/${PASSWORD}\n");
    project.git_env(["reference", "allow"]);
    let run = project.try_git_env(["run", "--", "true"]).exits(1).stderr_has("run `mine` yourself");
    assert!(!run.stderr.contains("greengage"), "{run}");
}

#[test]
fn a_value_arrives_whole_or_not_at_all() {
    let project = Sandbox::new("");
    let lines = r#"a: abc #123\nb: "abc #123"\nc: a#b\nd: #123\ne: !x y\nf: |\n  x #1\n# end\n"#;
    define_provider(&project, &format!("printf '{lines}'"));
    let values = fetch(&project, &[], &["ref+mine://s#/b", "ref+mine://s#/c", "ref+mine://s#/f"]);
    assert_eq!(values, json!(["abc #123", "a#b", "x #1\n"]));
    for key in ["a", "d", "e"] {
        fails(&project, &[], &format!("ref+mine://s#/{key}"), "YAML would drop a part");
    }

    define_provider(&project, r"printf 'plum\r\n'");
    assert_eq!(fetch(&project, &[], &["ref+mine://s"]), json!(["plum"]));
    for (setting, value) in [("keepFinalNewline =", "plum"), ("keepFinalNewline", "plum\r\n")] {
        project.write("../more.gitconfig", format!("[env \"provider.mine\"]\n{setting}\n"));
        project.git(["config", "--global", "include.path", "more.gitconfig"]);
        assert_eq!(fetch(&project, &[], &["ref+mine://s"]), json!([value]), "{setting}");
    }

    take_calls(&project);
    project.git(["config", "--global", "env.provider.mine.command", "mine \"-H x: {1}\""]);
    fails(&project, &[], "ref+mine://s", "has a placeholder in a word with a space");
    assert_eq!(take_calls(&project), [""; 0]);
}
