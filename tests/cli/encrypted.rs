//! The encrypted file as one layer among the others.

use crate::sandbox::{HOSTILE, Sandbox, ask, files_under, holds, problems};

const FILE: &str = ".env.encrypted";

fn encrypted(env: &str) -> Sandbox {
    let project = Sandbox::new(env);
    project.ok("git config user.name ada && git env encrypt --apply");
    project
}

fn assert_no_plaintext(project: &Sandbox) {
    let files = files_under(&project.dir);
    assert_eq!(files.iter().find(|file| holds(&std::fs::read(file).unwrap(), "plum-tree")), None);
}

#[test]
fn encrypt_stages_a_move_that_can_be_undone() {
    let text = "# Ours\nPORT=1\nDB_PASSWORD=plum-tree-1\nURL=postgres://a:${DB_PASSWORD}@db/a\nAPI_KEY='plum-tree-2 $x'\n";
    let project = Sandbox::new(text);
    project.write(".gitignore", ".env*");
    let told = project.transcript(&[
        "git config user.name 'Ada L'",
        "git env encrypt",
        "git env apply > /dev/null",
        "git env list",
        "git status --short",
    ]);
    insta::with_settings!({filters => vec![("key [0-9a-f]{8}", "key ID")]}, {
        insta::assert_snapshot!(told, @r"
    $ git config user.name 'Ada L'
    $ git env encrypt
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
    note: no dotenv loader reads an encrypted file, so the app now needs `git env run` or a service
    note: .env.encrypted is shared once it is committed, and Ada-L can read it
    staged 4 changes to .env, .env.encrypted
    hint: write it with `git env apply`, or drop it with `git env reset`
    $ git env apply > /dev/null
    note: a rule hid .env.encrypted from git, so .gitignore now has `!.env.encrypted`
    applied 4 changes to .env, .env.encrypted
    hint: take it back with `git env undo`
    $ git env list
    .env.encrypted  API_KEY=***redacted***
    .env.encrypted  DB_PASSWORD=***redacted***
    .env            PORT=1
    .env            URL=postgres://a:***redacted***@db/a
    $ git status --short
    ?? .env.encrypted
    ?? .gitignore
    ");
    });
    assert_eq!(project.get("URL"), "postgres://a:plum-tree-1@db/a");
    assert_eq!(project.mode(FILE), 0o644);
    assert_no_plaintext(&project);
    assert_eq!(problems(&project, ""), ["warning .env:null null permissions"]);
    project.ok("git add -A && git env scan --staged && git env undo");
    assert_eq!((project.read(".env"), project.has(FILE)), (text.into(), false));
}

#[test]
fn any_value_survives_the_way_in_and_out() {
    for loader in ["none", "next"] {
        let project = Sandbox::new("");
        project.write(".git-env.toml", format!("loader = \"{loader}\"\n"));
        let values: Vec<_> =
            HOSTILE.iter().enumerate().map(|(n, value)| (format!("V{n}"), *value)).collect();
        let set = |(key, value): &&(String, &str)| {
            project.spawn(&["set", "--apply", &format!("{key}={value}")]).wait().unwrap().success()
        };
        let values: Vec<_> = values.iter().filter(set).collect();
        assert!(values.len() >= 8);
        let keys = values.iter().map(|(key, _)| key.as_str()).collect::<Vec<_>>().join(" ");
        for step in [format!("encrypt {keys}"), "decrypt --remove".into()] {
            project.ok(&format!("git env {step} --apply"));
            values.iter().for_each(|(key, value)| assert_eq!(project.get(key), *value, "{step}"));
        }
        assert!(!project.read(FILE).contains("# V0"));
    }
}

#[test]
fn a_change_touches_one_line_and_is_logged_and_undone_by_key() {
    let project = encrypted("A_KEY=plum-tree-1\nB_KEY=plum-tree-2\n");
    project.write(
        FILE,
        project.read(FILE).replace("# B_KEY\n", "# Ask the bank\n# B_KEY\n").replace('\n', "\r\n"),
    );
    project.commit_all();
    project
        .ok("git env set A_KEY=plum-tree-3 --apply --correlation-id first")
        .says("ada can read it");
    assert_eq!(project.ok("git diff --numstat").stdout, "1\t1\t.env.encrypted\n");
    project.ok("git env log --correlation-id first --reveal").says("plum-tree-1 -> plum-tree-3");

    project.ok("git env set -f .env.encrypted AA=1 --template 'AB=${B_KEY}!' --apply && git env undo --correlation-id first");
    assert_eq!(["A_KEY", "AB"].map(|key| project.get(key)), ["plum-tree-1", "plum-tree-2!"]);
    // Whatever is encrypted is a secret, under any name.
    project.sh("git env get AA").exits(1);
    project.ok("git env show .env.encrypted | sed /^AA/d | git env write .env.encrypted --apply && git env unset AB --apply");
    project.ok("git diff --exit-code");
    project
        .sh("(git env show .env.encrypted; echo '# new') | git env write .env.encrypted")
        .exits(1)
        .says("only values");

    project
        .ok("git env snapshot create kept && rm .env.encrypted && git env snapshot restore kept");
    assert_eq!((project.get("B_KEY"), project.mode(FILE)), ("plum-tree-2".into(), 0o644));
    assert_no_plaintext(&project);
}

#[test]
fn damage_names_its_line_and_nothing_runs() {
    let project = encrypted("A_KEY=plum-tree-1\nB_KEY=plum-tree-2\n");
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
        (a, format!("{a}\n{a}"), at + 1, "A_KEY is on line"),
        (a, format!("<<<<<<< HEAD\n{a}"), at, "a merge left a conflict"),
        (access, flipped(access, 3000), access_at, "your line of access"),
        (key, key[..20].to_owned(), 2, "the line that names the file's key is damaged"),
    ] {
        project.write(FILE, good.replace(old, &new));
        let run = project
            .sh("git env run -- touch ran")
            .exits(2)
            .says(&format!("{FILE}:{line}: {cause}"));
        assert!(!run.all().contains("plum") && !project.has("ran"));
    }
    project.write(FILE, good.replace("#:git-env 1", "#:git-env 2"));
    project.sh("git env list").exits(2).says("a newer git env");
    project.ok("git env snapshot restore");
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
    project.ok("git env encrypt --apply && git env service start && git env set API_KEY=plum-tree-2 --apply").says("restarted web");
    assert_eq!(ask(port, "API_KEY").unwrap(), "plum-tree-2");
    project
        .sh("git env service stop && GIT_ENV_IDENTITY=/none git env service start")
        .exits(1)
        .says("no access");
}

#[test]
fn copies_and_local_values_are_named_and_never_overwrite_the_shared_one() {
    let project = encrypted("A_KEY=plum-tree-1\n");
    project
        .ok("git env decrypt --apply && git env set A_KEY=plum-tree-2 --apply")
        .says("still in .env (A_KEY)");
    project.ok("git env encrypt --apply").says("differ from the shared values: A_KEY");
    assert_eq!(
        (project.get("A_KEY"), project.read(".env")),
        ("plum-tree-2".into(), "A_KEY=plum-tree-1\n".into())
    );
    project.write(".env.local", "A_KEY=plum-tree-3\n");
    project
        .ok("git env status")
        .says("A_KEY in .env.local hides the shared value in .env.encrypted");

    project.ok("rm .env.local && : > .env && git add -f .env && git env decrypt --apply");
    assert_eq!([".env", ".env.local"].map(|file| project.read(file)), ["", "A_KEY=plum-tree-2\n"]);
    project.sh("git env decrypt -f .env").exits(1).says("git could commit .env");
}

#[test]
fn each_environment_has_a_file_and_readers_of_its_own() {
    let project = encrypted("A_KEY=plum-tree-1\n");
    project.write(".env.staging.local", "A_KEY=plum-tree-2\n");
    project.write(".git-env.toml", "loader = \"dotenv\"\n");
    let key = Sandbox::bare().ok("git env key show").stdout;
    project.ok(&format!("git env key add bob {key} git env encrypt -e staging --apply"));
    assert_eq!(
        [project.get("A_KEY"), project.get("A_KEY -e staging")],
        ["plum-tree-1", "plum-tree-2"]
    );
    let readers =
        || crate::sandbox::column(&project.json("key list -e staging")["readers"], "name");
    assert_eq!(readers(), ["ada"]);
    project.ok("git env key add bob");
    assert_eq!(readers(), ["ada", "bob"]);
}

#[test]
fn another_programs_file_of_that_name_is_passed_over_and_kept() {
    let project = Sandbox::new("A_KEY=plum-tree-1\n");
    project.write(FILE, "eyJpdiI6IkxhcmF2ZWwifQ==");
    project
        .ok("git env set B=1 --apply && git env list")
        .says("was not written by git env")
        .says("B=1");
    project.sh("git env encrypt --apply").exits(1).says("was not written by git env");
    assert_eq!(
        (project.read(FILE), project.get("A_KEY")),
        ("eyJpdiI6IkxhcmF2ZWwifQ==".into(), "plum-tree-1".into())
    );
}

#[test]
fn a_pointer_out_of_a_clone_is_not_honoured_by_way_of_decrypt() {
    let project = Sandbox::new("");
    project.write("../private", "plum-tree-1");
    project.ok("git env set -f .env.encrypted --template 'A=$file:~/private' --apply");
    project.commit_all();
    project.sh("git env decrypt --apply").exits(1).says("outside the work tree");
    project.write(".env", "B=$file:.env.encrypted\n");
    project.sh("git env get B --reveal").exits(1).says("is encrypted");
}

#[test]
fn a_file_that_is_damaged_past_recognition_is_not_taken_for_another_programs() {
    let project = encrypted("A_KEY=plum-tree-1\n");
    project.commit_all();
    for damage in [
        "printf '\\0\\0' >> .env.encrypted",
        "sed -i.bak '/^#/d' .env.encrypted",
        ": > .env.encrypted",
    ] {
        project
            .sh(&format!("git checkout -q . && {damage} && git env run -- true"))
            .exits(2)
            .says(".env.encrypted:");
    }
}

#[test]
fn decrypt_changes_no_value_in_any_environment() {
    let text = "A=1\nDB_PASSWORD=plum-tree-1\n# Where\nURL=postgres://a:${DB_PASSWORD}@db/a\n";
    let project = encrypted(text);
    project.ok("git env decrypt --remove --apply");
    assert_eq!(project.read(".env"), text);

    project.ok("git env encrypt --apply && git add -f .env && git env set -f .env.production.encrypted DB_PASSWORD=plum-tree-2 --apply");
    project
        .sh("git env decrypt --apply")
        .exits(1)
        .says("in production, this would change the value of DB_PASSWORD");
}

#[test]
fn a_broken_reference_is_refused_in_an_encrypted_file_too() {
    let project = encrypted("TOKEN=plum-tree-1\n");
    project
        .sh("git env set -f .env.encrypted --template 'B=${NOPE:?}' --apply")
        .exits(1)
        .says("NOPE");
}

#[test]
fn dropping_half_of_a_move_names_the_other_half() {
    let project = Sandbox::new("TOKEN=plum-tree-1\n");
    project
        .ok("git env encrypt && git env reset .env.encrypted")
        .says("TOKEN is still staged to leave .env");
}
