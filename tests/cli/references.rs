//! References to other variables, dynamic values, and `$file:`.

use crate::sandbox::{Sandbox, column, server_variable, wait_until};

#[test]
fn dynamic_values_come_from_git_and_the_clock() {
    let project = Sandbox::new(
        "FULL=${git:commit}\nTAG=${git:branch}-${git:commit:short}\nAT=${timestamp}\nTEXT='${git:branch}'\n",
    );
    project.try_git_env(["get", "FULL"]).exits(1).stderr_has("before the first commit");
    project.write("package.json", r#"{"dependencies": {"dotenv": "*"}}"#);
    project.commit_all();
    let message = |script: &str| project.sh(script).stdout;
    assert_eq!(message("git env get FULL"), message("git rev-parse HEAD"));
    assert_eq!(
        message("git env get TAG"),
        format!("main-{}", message("git rev-parse --short HEAD"))
    );
    assert!(
        jiff::Timestamp::now().duration_since(project.get("AT").parse().unwrap()).as_secs() < 600
    );
    assert_eq!(project.get("TEXT"), "${git:branch}");
    project.sh("git env set --apply \"KEPT=it's \\${timestamp}\" 'ALSO=$file:a:b'");
    assert_eq!([project.get("KEPT"), project.get("ALSO")], ["it's ${timestamp}", "$file:a:b"]);
}

#[test]
fn the_time_alone_makes_no_service_stale() {
    let (project, port) = Sandbox::with_server("AT=${timestamp}\n");
    project.git_env(["service", "start"]);
    let first = server_variable(port, "AT").unwrap();
    wait_until("the clock moves", || project.get("AT") != first);
    assert_eq!(column(&project.git_env_json(["service", "list"])["services"], "stale"), [false]);
    project.git_env(["set", "A=1", "--apply"]);
    assert!(server_variable(port, "AT").unwrap() > first);
}

#[test]
fn a_cycle_is_reported_and_breaks_only_the_values_that_depend_on_it() {
    let project = Sandbox::new("A=${B}\nB=x${C}\nC=${A}\nD=${C}\nFINE=1\nSELF=${SELF}:x\n");
    for command in [&["get", "A"][..], &["get", "C"], &["run", "true"], &["export"]] {
        project.try_git_env(command).exits(1).stderr_has("cycle: A -> B -> C -> A");
    }
    project.try_git_env(["check"]).exits(1).stdout_has("cycle: A -> B -> C -> A");
    project
        .try_git_env(["get", "D"])
        .exits(1)
        .stderr_has("D refers to C, which cannot be resolved");
    assert_eq!([project.get("FINE"), project.get("SELF")], ["1", ":x"]);
    project.git_env(["set", "B=1", "--apply"]);
    project.git_env(["run", "true"]);
    project.try_git_env(["set", "--template", "B=${D}", "--apply"]).exits(1).stderr_has("cycle");
}

#[test]
fn a_required_reference_fails_with_its_message() {
    let (project, _) =
        Sandbox::with_server("URL=db://${HOST:?ask the team}\nOTHER=${HOST:-near}\n");
    for command in [&["get", "URL"][..], &["run", "true"], &["service", "start"]] {
        project
            .try_git_env(command)
            .exits(1)
            .stderr_has(".env:2: URL needs HOST, which has no value: ask the team");
    }
    assert_eq!(
        project.sh("HOST=far git env get URL; git env get OTHER").stdout,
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
    project.try_git_env(["get", "D"]).exits(1).stderr_has("conf/app.yaml has no value for nope");
    project.git_env(["unset", "D", "--apply"]).stdout_has(" A=$file:conf/app.yaml:db.word");
    project.try_git_env(["get", "A"]).exits(1).stderr_has("A is a secret");
    assert!(
        !project
            .sh("git env list; git env run --redact env; git env run --no-secrets env")
            .both_streams()
            .contains("-tree-")
    );
    project.try_sh("echo 'x = pear-tree-2' > leak.txt; git env scan leak.txt").exits(1);

    project.git_env(["service", "start"]);
    project.git_env([
        "set",
        "-f",
        "conf/app.yaml",
        "db.word=other",
        "--apply",
        "--allow",
        "tracked",
    ]);
    assert_eq!(server_variable(port, "B").unwrap(), "x/other");
    project.write("conf/.env", "X=$file:../.env:LOOP\n");
    project
        .try_sh("echo 'LOOP=$file:conf/.env:X' >> .env; git env get LOOP")
        .exits(1)
        .stderr_has("cycle: conf/.env:X -> ../.env:LOOP -> conf/.env:X");
}

#[test]
fn a_clone_cannot_read_the_home_directory() {
    let project = Sandbox::new("MINE=$file:~/keys:K\n");
    project.write("../keys", "K=plum-tree-1\n");
    project.write(
        ".env.development",
        "HOME_ONE=$file:~/keys:K\nUP=$file:../keys:K\nLINKED=$file:link:K\nGIT=$file:.git/HEAD\n",
    );
    project.write(".env.example", "COPIED=$file:~/keys:K\n");
    project.write(".git-env.toml", "[overrides.x]\nOVER = \"$file:~/keys:K\"\n");
    project.run("ln", ["-s", "../keys", "link"]);
    project.commit_all();
    assert_eq!(project.get("MINE"), "plum-tree-1");
    for key in ["HOME_ONE", "UP", "LINKED", "GIT"] {
        project.try_git_env(["get", key, "--reveal"]).exits(1).stderr_has("outside the work tree");
    }
    project.git_env(["template", "fill", "--apply"]).stderr_has("COPIED is left blank");
    let taken =
        "git env run --no-check --profile x -- sh -c 'echo $HOME_ONE$UP$LINKED$GIT$OVER$COPIED'";
    assert_eq!(project.sh(taken).stdout, "\n");

    project.sh("git env template allow ~/keys");
    assert_eq!(project.sh(taken).stdout.trim(), "plum-tree-1".repeat(4));
    project.sh("git env template allow ~/keys --remove");
    assert_eq!(project.sh(taken).stdout, "\n");
}

#[test]
fn filling_in_a_dynamic_value_changes_nothing_around_it() {
    let project = Sandbox::new("");
    project.write(".env.example", "A=\"${git:branch} \\\"hi\\\"\\n2\"\nB=\\${timestamp} ${git:branch}\nC=\"${B} \\${git:branch}\\n${git:branch}\"\n");
    project.git_env(["template", "fill", "--apply"]);
    project.git(["checkout", "-qb", "other"]);
    assert_eq!(
        ["A", "B", "C"].map(|key| project.get(key)),
        ["main \"hi\"\n2", "${timestamp} main", "${timestamp} main ${git:branch}\nmain"]
    );
}

#[test]
fn setting_a_reference_to_an_undefined_variable_gives_a_note() {
    let project = Sandbox::new("A=1\n");
    project
        .git_env(["set", "--template", "URL=http://localhost:${PORT}"])
        .stderr_has("URL refers to PORT, which is not set");
}
