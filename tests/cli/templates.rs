//! References, dynamic values, `$file:`, and the `template` commands.

use crate::sandbox::{Sandbox, ask, column, problems};

#[test]
fn dynamic_values_come_from_git_and_the_clock() {
    let project = Sandbox::new(
        "FULL=${git:commit}\nTAG=${git:branch}-${git:commit:short}\nAT=${timestamp}\nTEXT='${git:branch}'\n",
    );
    project.sh("git env get FULL").exits(1).says("before the first commit");
    project.write("package.json", r#"{"dependencies": {"dotenv": "*"}}"#);
    project.commit_all();
    let said = |script: &str| project.ok(script).stdout;
    assert_eq!(said("git env get FULL"), said("git rev-parse HEAD"));
    assert_eq!(said("git env get TAG"), format!("main-{}", said("git rev-parse --short HEAD")));
    assert!(
        jiff::Timestamp::now().duration_since(project.get("AT").parse().unwrap()).as_secs() < 600
    );
    assert_eq!(project.get("TEXT"), "${git:branch}");
    project.ok("git env set --apply \"KEPT=it's \\${timestamp}\" 'ALSO=$file:a:b'");
    assert_eq!([project.get("KEPT"), project.get("ALSO")], ["it's ${timestamp}", "$file:a:b"]);
}

#[test]
fn the_time_alone_makes_no_service_stale() {
    let (project, port) = Sandbox::with_server("AT=${timestamp}\n");
    project.ok("git env service start");
    let first = ask(port, "AT").unwrap();
    crate::sandbox::wait_until("the clock moves", || project.get("AT") != first);
    assert_eq!(column(&project.json("service list")["services"], "stale"), [false]);
    project.ok("git env set A=1 --apply");
    assert!(ask(port, "AT").unwrap() > first);
}

#[test]
fn a_cycle_is_named_and_spoils_only_what_is_built_on_it() {
    let project = Sandbox::new("A=${B}\nB=x${C}\nC=${A}\nD=${C}\nFINE=1\nSELF=${SELF}:x\n");
    for command in ["get A", "get C", "run true", "export", "check"] {
        project.sh(&format!("git env {command}")).exits(1).says("cycle: A -> B -> C -> A");
    }
    project.sh("git env get D").exits(1).says("D is built on C");
    assert_eq!([project.get("FINE"), project.get("SELF")], ["1", ":x"]);
    project.ok("git env set B=1 --apply && git env run true");
    project.sh("git env set --template 'B=${D}' --apply").exits(1).says("cycle");
}

#[test]
fn a_required_reference_fails_with_its_message() {
    let (project, _) =
        Sandbox::with_server("URL=db://${HOST:?ask the team}\nOTHER=${HOST:-near}\n");
    for command in ["get URL", "run true", "service start"] {
        project
            .sh(&format!("git env {command}"))
            .exits(1)
            .says(".env:2: URL needs HOST, which has no value: ask the team");
    }
    assert_eq!(
        project.ok("HOST=far git env get URL; git env get OTHER").stdout,
        "db://far\nnear\n"
    );
}

#[test]
fn a_value_from_another_file_is_a_secret() {
    let (project, port) = Sandbox::with_server(
        "A=$file:conf/app.yaml:db.word\nB=x/${A}\nC=$file:conf/plain\nD=$file:conf/app.yaml:nope\n",
    );
    project.write("conf/app.yaml", "db:\n  word: plum-tree-1\n");
    project.write("conf/plain", "pear-tree-2\n");
    assert_eq!([project.get("B"), project.get("C")], ["x/plum-tree-1", "pear-tree-2"]);
    project.sh("git env get D").exits(1).says("conf/app.yaml has no value for nope");
    project.ok("git env unset D --apply").says(" A=$file:conf/app.yaml:db.word");
    project.sh("git env get A").exits(1).says("A is a secret");
    assert!(
        !project
            .ok("git env list; git env run --redact env; git env run --no-secrets env")
            .all()
            .contains("-tree-")
    );
    project.sh("echo 'x = pear-tree-2' > leak.txt; git env scan leak.txt").exits(1);

    project.ok("git env service start && git env set -f conf/app.yaml db.word=other --apply --allow tracked");
    assert_eq!(ask(port, "B").unwrap(), "x/other");
    project.write("conf/.env", "X=$file:../.env:LOOP\n");
    project
        .sh("echo 'LOOP=$file:conf/.env:X' >> .env; git env get LOOP")
        .exits(1)
        .says("cycle: conf/.env:X -> ../.env:LOOP -> conf/.env:X");
}

#[test]
fn a_clone_cannot_read_the_home_folder() {
    let project = Sandbox::new("MINE=$file:~/keys:K\n");
    project.write("../keys", "K=plum-tree-1\n");
    project.write(
        ".env.development",
        "HOME_ONE=$file:~/keys:K\nUP=$file:../keys:K\nLINKED=$file:link:K\nGIT=$file:.git/HEAD\n",
    );
    project.write(".env.example", "COPIED=$file:~/keys:K\n");
    project.write(".git-env.toml", "[overrides.x]\nOVER = \"$file:~/keys:K\"\n");
    project.ok("ln -s ../keys link");
    project.commit_all();
    assert_eq!(project.get("MINE"), "plum-tree-1");
    for key in ["HOME_ONE", "UP", "LINKED", "GIT"] {
        project.sh(&format!("git env get {key} --reveal")).exits(1).says("outside the work tree");
    }
    project.ok("git env template fill --apply").says("COPIED is left blank");
    let taken =
        "git env run --no-check --profile x -- sh -c 'echo $HOME_ONE$UP$LINKED$GIT$OVER$COPIED'";
    assert_eq!(project.ok(taken).stdout, "\n");

    project.ok("git env template allow ~/keys");
    assert_eq!(project.ok(taken).stdout.trim(), "plum-tree-1".repeat(4));
    project.ok("git env template allow ~/keys --remove");
    assert_eq!(project.ok(taken).stdout, "\n");
}

#[test]
fn fill_stages_what_the_files_lack() {
    let project = Sandbox::new("A=mine\n");
    project.write(".env.local", "LOCAL=1\n");
    project.write(
        ".env.example",
        "A=theirs\nLOCAL=\nURL=\"http://${A}/x\"\nFROM=${git:branch}\nAPI_TOKEN=\n",
    );
    project.ok("git checkout -q -b 'it$s'");
    insta::assert_snapshot!(project.transcript(&["git env template fill"]), @r#"
    $ git env template fill
    --- a/.env
    +++ b/.env
    @@ -1,1 +1,4 @@
     A=mine
    +URL="http://${A}/x"
    +FROM='it$s'
    +API_TOKEN=
    note: still without a real value: API_TOKEN
    note: no spelling of FROM's value suits every loader; this one is misread by Next.js, Vite
    staged 3 changes to .env
    hint: write it with `git env apply`, or drop it with `git env reset`
    hint: give each one with `git env set KEY`
    hint: name your app's loader with the `loader` setting, and it is written for that one
    "#);
    assert_eq!(project.read(".env"), "A=mine\n");
    project.ok("git env template fill").says("nothing to change");
    project.ok("git env apply && git checkout -q -b other");
    assert_eq!([project.get("URL"), project.get("FROM")], ["http://mine/x", "it$s"]);
}

#[test]
fn update_adds_keys_without_values_to_a_template_that_can_be_committed() {
    let project = Sandbox::new("A=1\nTOKEN=plum-tree-1\n");
    project.sh("git env template fill").exits(1).says("there is no template");
    project.ok("git env template update --apply && git add .env.example && chmod 600 .env");
    assert_eq!(
        (project.read(".env.example"), project.mode(".env.example")),
        ("A=\nTOKEN=\n".into(), 0o644)
    );
    project.write(".env.example", "# Mine\nA=5\n# B=\nTOKEN=\n");
    project.ok("git env set B=1 NEW_KEY=pear-tree-2 --apply && git env template update --apply");
    assert_eq!(project.read(".env.example"), "# Mine\nA=5\n# B=\nTOKEN=\nNEW_KEY=\n");
    assert_eq!(problems(&project, ""), [""; 0]);
}

#[test]
fn filling_in_a_dynamic_value_changes_nothing_around_it() {
    let project = Sandbox::new("");
    project.write(".env.example", "A=\"${git:branch} \\\"hi\\\"\\n2\"\nB=\\${timestamp} ${git:branch}\nC=\"${B} \\${git:branch}\\n${git:branch}\"\n");
    project.ok("git env template fill --apply && git checkout -qb other");
    assert_eq!(
        ["A", "B", "C"].map(|key| project.get(key)),
        ["main \"hi\"\n2", "${timestamp} main", "${timestamp} main ${git:branch}\nmain"]
    );
}

#[test]
fn fill_puts_no_placeholder_over_a_value_that_is_only_staged_to_go() {
    let project = Sandbox::new("API_KEY=plum-tree-1\n");
    project.write(".env.example", "API_KEY=changeme\nB=2\n");
    project.ok("git env unset API_KEY && git env template fill --apply");
    assert_eq!(project.read(".env"), "API_KEY=plum-tree-1\nB=2\n");
}

#[test]
fn a_reference_to_nothing_is_mentioned_when_it_is_set() {
    let project = Sandbox::new("A=1\n");
    project
        .ok("git env set --template 'URL=http://localhost:${PORT}'")
        .says("URL refers to PORT, which is not set");
}
