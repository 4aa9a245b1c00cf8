//! Reading and editing JSON, YAML and TOML files by key.

use serde_json::json;

use crate::sandbox::{Sandbox, column, github_token, random_text, server_variable};

const APP: &str = "\
# The app.
defaults: &defaults
  pool: 5  # connections
  host: 'localhost'
database:
  <<: *defaults
  password: plum-tree-1
servers:
  - host: a
  - host: b
  - host: c
";

pub fn with_file(name: &str, content: impl AsRef<[u8]>) -> Sandbox {
    let project = Sandbox::new("");
    project.write(".git/info/exclude", format!("{name}\n"));
    project.write(name, content);
    project
}

#[test]
fn a_key_of_a_nested_file_is_staged_applied_and_undone() {
    let project = with_file("app.yaml", APP);
    insta::assert_snapshot!(project.transcript(&[
        "git env list -f app.yaml pool",
        "git env set -f app.yaml defaults.pool=20 cache.ttl=60",
        "git env apply > /dev/null",
        "git env get -f app.yaml servers",
        "git env get -f app.yaml database",
        "git env get -f app.yaml database.pol",
        "git env set -f app.yaml servers=x",
        "git env set -f app.yaml --type number cache.ttl=soon",
        "git env set --type bool A=true",
    ]), @r#"
    $ git env list -f app.yaml pool
    [stdout]
    app.yaml  defaults.pool=5
    app.yaml  database.pool=5
    [exit 0]

    $ git env set -f app.yaml defaults.pool=20 cache.ttl=60
    [stdout]
    --- a/app.yaml
    +++ b/app.yaml
    @@ -1,6 +1,6 @@
     # The app.
     defaults: &defaults
    -  pool: 5  # connections
    +  pool: 20  # connections
       host: 'localhost'
     database:
       <<: *defaults
    @@ -9,3 +9,5 @@
       - host: a
       - host: b
       - host: c
    +cache:
    +  ttl: 60
    [stderr]
    note: `cache.ttl` is written as a number; use `--type string` to write it as text
    note: through a YAML anchor, this edit also changes database.pool
    staged 3 changes to app.yaml
    hint: write it with `git env apply`, or discard it with `git env reset`
    [exit 0]

    $ git env apply > /dev/null
    [stderr]
    applied 3 changes to app.yaml
    hint: revert the change with `git env undo`
    [exit 0]

    $ git env get -f app.yaml servers
    [stdout]
    [{"host": "a"}, {"host": "b"}, {"host": "c"}]
    [exit 0]

    $ git env get -f app.yaml database
    [stderr]
    error: database contains a secret, and is not shown
    hint: print it with `--reveal`
    [exit 1]

    $ git env get -f app.yaml database.pol
    [stderr]
    error: database.pol is not set in app.yaml
    hint: did you mean database.pool?
    [exit 1]

    $ git env set -f app.yaml servers=x
    [stderr]
    error: servers contains other keys, which this value would replace; nothing was changed
    hint: set one of the inner keys, or use `--type` to replace them all
    [exit 1]

    $ git env set -f app.yaml --type number cache.ttl=soon
    [stderr]
    error: the value for cache.ttl is not a number in YAML
    [exit 2]

    $ git env set --type bool A=true
    [stderr]
    error: .env is a dotenv file, where every value is a string
    hint: leave out --type, or name a JSON, YAML or TOML file with -f
    [exit 2]
    "#);
    assert_eq!(
        project.read("app.yaml"),
        APP.replace("pool: 5", "pool: 20") + "cache:\n  ttl: 60\n"
    );
    assert_eq!(project.git_env_json(["get", "-f", "app.yaml", "database.pool"])["type"], "number");
    project.git_env(["undo"]);
    assert_eq!(project.read("app.yaml"), APP);
}

#[test]
fn the_type_flag_sets_the_type_of_a_value() {
    let project = with_file("a.json", r#"{"a": 1, "b": "x", "c": "x", "d": 1}"#);
    project.git_env(["set", "-f", "a.json", "--type", "string", "a=2"]);
    project.git_env(["set", "-f", "a.json", "--type", "bool", "b=true"]);
    project.git_env(["set", "-f", "a.json", "--type", "json", "c={\"k\": [1.50]}", "\"e=f\"=null"]);
    project.git_env(["apply"]);
    project.sh("echo 4711 | git env set -f a.json db.password --apply");
    assert_eq!(
        project.read("a.json"),
        r#"{"a": "2", "b": true, "c": {"k": [1.50]}, "d": 1, "e=f": null, "db": {"password": "4711"}}"#
    );
}

#[test]
fn a_file_once_edited_is_in_every_snapshot() {
    let project = with_file("conf/app.toml", "[db]\npool = 5\n");
    project.git_env(["set", "-f", "conf/app.toml", "db.pool=6", "--apply"]);
    project.git_env(["snapshot", "create"]);
    project.run("sed", ["-i.bak", "s/6/7/", "conf/app.toml"]);
    assert_eq!(column(&project.git_env_json(["status"])["hand_edits"], "variable"), ["db.pool"]);
    project.git(["clean", "-fdxq"]);
    project.git_env(["snapshot", "restore"]);
    assert_eq!(project.read("conf/app.toml"), "[db]\npool = 7\n");
}

#[test]
fn list_indexes_refer_to_the_items_before_the_change() {
    let project = with_file("app.yaml", APP);
    project.git_env(["unset", "-f", "app.yaml", "servers[0]"]);
    project.git_env(["unset", "-f", "app.yaml", "servers.1"]);
    project.git_env(["set", "-f", "app.yaml", "servers[2].host=z"]);
    project.git_env(["set", "-f", "app.yaml", "servers[3].host=d"]);
    project.git_env(["set", "-f", "app.yaml", "servers[4].host=e"]);
    project.git_env(["apply"]);
    assert_eq!(
        project.get_with(["-f", "app.yaml", "servers"]),
        r#"[{"host": "z"}, {"host": "d"}, {"host": "e"}]"#
    );
}

#[test]
fn a_staged_edit_never_changes_another_list_item() {
    let text = "s:\n- {name: a, port: 80}\n- {name: b, port: 80}\n- {name: c, port: 80}\n";
    for moves in ["sed -i.bak 2d a.yaml", "git env unset -f a.yaml 's[0]' --apply"] {
        let project = with_file("a.yaml", text);
        project.sh(&format!("git env set -f a.yaml 's[1].port=99' && {moves}"));
        project
            .try_git_env(["apply"])
            .exits(1)
            .stderr_has("items have moved since the change to s[1].port was staged");
    }
    let project = with_file("a.yaml", text);
    project.git_env(["set", "-f", "a.yaml", "s[1].port=99"]);
    project.run("sed", ["-i.bak", "2s/80/81/;3s/}/, x: 1}/", "a.yaml"]);
    project.git_env(["apply"]);
    assert_eq!(project.get_with(["-f", "a.yaml", "s[1]"]), r#"{"name": "b", "port": 99, "x": 1}"#);
}

#[test]
fn overlapping_staged_edits_follow_the_last_edit_or_are_refused() {
    let project = with_file("a.json", r#"{"l": ["a", "b"]}"#);
    let set = "git env set -f a.json";
    project.git_env(["unset", "-f", "a.json", "l[0]"]);
    project.sh(&format!(r#"{set} 'l=["x", "y"]'"#));
    project
        .try_sh(&format!("{set} 'l[0]=z' --apply"))
        .exits(1)
        .stderr_has("a change to l is staged");
    project.sh(&format!("git env apply && {set} 'l[2]=c' 'l[3]=d' && {set} 'l[2]=C'"));
    project
        .try_git_env(["reset", "l[2]"])
        .exits(1)
        .stderr_has("other staged changes depend on this change");
    project.write("a.json", "{");
    project.git_env(["set", "OTHER=1"]);
    project.write("a.json", r#"{"l": ["x", "y"]}"#);
    project.git_env(["apply"]);
    assert_eq!(project.read("a.json"), r#"{"l": ["x", "y", "C", "d"]}"#);
}

#[test]
fn ordinary_values_in_manifests_and_workflows_are_not_secrets() {
    let project = Sandbox::new("");
    project.write("a.yaml", "");
    project.commit_all();
    let commit = random_text("commit", "0123456789abcdef", 40);
    for assignment in [
        "dependencies.next-auth=^5.0.0",
        "with.token=${{ secrets.TOKEN }}",
        "permissions.id-token=write",
        "secretKeyRef.key=db",
        "password=<%= ENV[\"DB_PASSWORD\"] %>",
        &format!("uses=actions/checkout@{commit}"),
    ] {
        project.git_env(["set", "-f", "a.yaml", assignment]);
    }
    project.try_git_env(["set", "-f", "a.yaml", "pwd=<%= ENV[\"A\"] || \"plum\" %>"]).exits(1);
}

#[test]
fn a_hand_edit_survives_apply_and_undo_unless_it_is_of_the_same_key() {
    let project = with_file("a.json", r#"{"a": 1, "b": 1}"#);
    project.git_env(["set", "-f", "a.json", "a=2", "c.d=3"]);
    project.write("a.json", r#"{"a": 9, "b": 1}"#);
    project.try_git_env(["apply"]).exits(1).stderr_has("a.json:1: a was edited manually");
    project.write("a.json", r#"{"a": 1, "b": 5}"#);
    project.git_env(["apply"]);
    project.run("sed", ["-i.bak", "s/5/6/", "a.json"]);
    project.git_env(["undo"]);
    assert_eq!(project.read("a.json"), r#"{"a": 1, "b": 6}"#);
}

#[test]
fn a_secret_does_not_go_into_a_tracked_file_but_a_reference_does() {
    let project = Sandbox::new("");
    project.write("compose.yaml", "env:\n  - A=1\n  - DB_PASSWORD=postgres\n");
    project.commit_all();
    project
        .try_git_env(["set", "-f", "compose.yaml", "env[1]=DB_PASSWORD=two words"])
        .exits(1)
        .stderr_has("git tracks compose.yaml");
    project.git_env(["unset", "-f", "compose.yaml", "env[0]", "--apply"]);
    project
        .git_env([
            "set",
            "-f",
            "compose.yaml",
            "env[0]=DB_PASSWORD=${DB_PASSWORD}",
            "--apply",
            "--git-add",
        ])
        .stdout_has("+  - DB_PASSWORD=${DB_PASSWORD}");
}

#[test]
fn a_rotated_secret_is_replaced_in_nested_files_too() {
    let project = with_file("app.yaml", APP);
    project.write(".env", "DB_PASSWORD=plum-tree-1\n");
    project.write(".git-env.toml", "files = [\"app.yaml\"]\n");
    project
        .git_env(["set", "DB_PASSWORD=plum-tree-2", "-n"])
        .stderr_has("still in app.yaml (database.password)");
    project.git_env(["set", "DB_PASSWORD=plum-tree-2", "--everywhere", "--apply"]);
    project.git_env(["backup", "purge", "DB_PASSWORD", "--yes"]);
    assert_eq!(project.read("app.yaml"), APP.replace("tree-1", "tree-2"));
    project.try_sh("grep -r plum-tree-1 ~/.local").exits(1);
}

#[test]
fn the_scanner_knows_the_secrets_of_managed_files() {
    let project = with_file("app.yaml", "auth:\n  label: Company login\n  value: plum-tree-1\n");
    project.write(".git-env.toml", "files = [\"app.yaml\"]\n");
    project.write("notes.md", "Company login\nplum-tree-1\n");
    assert_eq!(
        column(&project.try_git_env(["scan", "--json"]).exits(1).json()["findings"], "line"),
        [2]
    );
}

#[test]
fn a_change_to_a_services_file_restarts_it() {
    let (project, port) = Sandbox::with_server("");
    project.write("app.toml", "pool = 5\n");
    project.write(".git-env.toml", project.read(".git-env.toml") + "files = [\"app.toml\"]\n");
    project.git_env(["service", "start"]);
    let outcome = project.git_env_json(["set", "-f", "app.toml", "pool=6", "--restart"]);
    assert_eq!(column(&outcome["restarts"], "status"), ["ready"]);
    assert_eq!(outcome["changes"][0]["restart_required"], json!(true));
    assert!(server_variable(port, "health").is_some());
}

/// Each `HIDE` is replaced by a unique word that is a secret only because of its place in the file.
/// Each `SHOW` must stay visible.
#[rustfmt::skip]
const STRUCTURES: &[(&str, &str)] = &[
    ("a.yaml", "credentials:\n  value: HIDE\n  nested:\n    - HIDE\n  # old: HIDE\nplain: SHOW\n"),
    ("a.yaml", "env:\n  - name: DB_PASSWORD\n    value: HIDE two\n    # value: HIDE\n  - value: SHOW\n    name: HOST\n"),
    ("a.yaml", "env:\n  - DB_PASSWORD=two HIDE\n  - HOST=SHOW\n  # - API_TOKEN=HIDE\nargs: [--password, HIDE]\n"),
    ("a.yaml", "kind: Secret\nmetadata: {name: SHOW}\nstringData:\n  config: HIDE\n"),
    ("a.yaml", "key: | # HIDE\n  HIDE\n\n  HIDE\nsecret: HIDE\n  HIDE\ntoken: 'HIDE\n  HIDE' # HIDE\nplain: SHOW\n"),
    ("a.yaml", "script: |\n  echo SHOW\n  password: two HIDE\n  credentials:\n    value: HIDE\n"),
    ("a.yaml", "# credentials:\n#   value: HIDE\n# key: |\n#   HIDE=\n# - name: API_TOKEN\n#   value: HIDE\n# port: SHOW\na: 1\n"),
    ("a.yaml", "password: HIDE\npassword: HIDE\nsecrets: {a: HIDE}\nsecrets: {b: HIDE}\nplain: SHOW\n"),
    ("a.yaml", "a: SHOW\n---\nurl: \"postgres://app:HIDE@db/\\tx\"\ntokens:\n  # - HIDE\n"),
    ("a.json", "{\"auth\": {\"a\": [\"HIDE\"]}, /* \"pwd\": HIDE */ \"b\": \"SHOW\", \"env\": [{\"Name\": \"JWT\", \"Value\": \"HIDE\"}]}"),
    ("a.json", "{\n  // \"credentials\": {\n  //   \"value\": \"HIDE\"\n  // },\n  // {\"name\": \"API_TOKEN\", \"value\": \"HIDE\"}\n  \"db\": \"Host=SHOW;Password=HIDE\"\n}"),
    ("a.toml", "a = \"SHOW\"\n# [credentials]\n# value = \"HIDE\"\n\n[secrets]\nb = '''\nHIDE\nHIDE'''\n# c = \"HIDE\"\nd = { e = [\"HIDE\"] }\n"),
    ("a.toml", "# key = \"\"\"\n# HIDE\n# HIDE\n# \"\"\"\na = \"SHOW\"\n"),
    ("a.yaml", "a: SHOW\nkind: Secret\nstringData:\n  b: HIDE\n  # old: HIDE\n---\n# kind: Secret\n# data:\n#   c: HIDE\nb: 1\n"),
    ("a.yaml", "a: redis-server --requirepass HIDE\nb: [CMD, redis-cli, -a, HIDE]\nc: mysql -uSHOW -pHIDE\nd: curl -u ann:HIDE\nbasicauth.users: ann:HIDE\n"),
    ("a.yaml", "a: |\n  requirepass HIDE\n  CREATE USER SHOW WITH PASSWORD 'HIDE';\n  <password>HIDE</password>\n"),
    ("a.yaml", "x: &a HIDE\npassword: *a\nm: {*a : SHOW}\npasswords: {HIDE, HIDE}\nsecret:\n  # HIDE\n  HIDE\n"),
    (".env", "A=SHOW\nKEY=\"HIDE\nHIDE\" # HIDE\nHIDE\n# TOKEN=HIDE\nTOKEN=HIDE\nTOKEN='HIDE'\n"),
];

#[test]
fn redaction_follows_structure_and_what_is_shown_can_be_written_back() {
    for (name, pattern) in STRUCTURES {
        let pieces = pattern.split("HIDE").enumerate();
        let text: String = pieces
            .map(|(n, piece)| {
                if n == 0 {
                    piece.into()
                } else {
                    format!("plum{}{piece}", char::from(b'a' + n as u8))
                }
            })
            .collect();
        let project = with_file(name, &text);
        let shown = project.git_env(["show", name]).stdout;
        assert!(shown.contains("SHOW") && shown.lines().count() == text.lines().count(), "{shown}");
        let script = format!(
            "git env list -f {name} && git env show {name} | sed s/SHOW/seen/ | git env write {name} --apply \
             && git env show {name} --json && git env log && git env snapshot show"
        );
        let printed = shown + &project.sh(&script).both_streams();
        assert!(!printed.contains("plum"), "{text}\n{printed}");
        assert_eq!(project.read(name), text.replace("SHOW", "seen"));
    }
}

#[test]
fn a_token_that_is_a_key_is_neither_printed_nor_stored() {
    let token = github_token("key");
    let text = format!("{token}:\n  user: ann\nb: 1\n");
    let project = with_file("a.yaml", &text);
    let script = "git env list -f a.yaml && git env show a.yaml | sed s/ann/bob/ | git env write a.yaml --apply && git env log";
    assert!(!project.sh(script).both_streams().contains(&token));
    assert_eq!(project.read("a.yaml"), text.replace("ann", "bob"));
    project
        .try_sh(&format!(
            "grep -r {token} .git || git cat-file --batch-all-objects --batch | grep -a {token}"
        ))
        .exits(1);
}

#[test]
fn a_file_that_does_not_parse_shows_no_value() {
    for (name, text) in [
        ("a.json", "{\"a\": \"plum\" \"b\": plum}"),
        ("a.yaml", "a: plum\n b: [plum"),
        ("a.toml", "a = 'plum'\nb = plum"),
    ] {
        let project = with_file(name, "");
        project.git_env(["set", "-f", name, "a=1", "--apply"]);
        project.write(name, text);
        for command in ["show", "list -f", "get a -f", "set a=2 -f", "edit"] {
            let run = project
                .try_sh(&format!("git env {command} {name}"))
                .exits(2)
                .stderr_has("not valid");
            assert!(!run.both_streams().contains("plum"), "{run}");
        }
        assert!(
            !project
                .sh("git env status && git env snapshot restore")
                .both_streams()
                .contains("plum")
        );
    }
}

#[test]
fn other_encodings_stay_as_they_are() {
    let utf16 = |text: &str| {
        format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>()
    };
    let latin1 = |text: &str| text.chars().map(|c| c as u8).collect::<Vec<_>>();
    for encode in [&utf16 as &dyn Fn(&str) -> Vec<u8>, &latin1] {
        for (name, text) in
            [("a.json", "{\"é\": \"x\"}"), ("a.yaml", "é: x\r\n"), ("a.toml", "\"é\" = 'x'\r\n")]
        {
            let project = with_file(name, encode(text));
            project.git_env(["set", "-f", name, "é=ü", "--apply"]);
            project
                .sh(&format!("git env show {name} | sed s/ü/üß/ | git env write {name} --apply"));
            assert_eq!(
                std::fs::read(project.dir.join(name)).unwrap(),
                encode(&text.replace('x', "üß"))
            );
        }
    }
}

#[test]
fn a_token_that_is_a_key_is_masked_in_notes_and_on_the_stage() {
    let token = github_token("key");
    let text = |level: &str| {
        format!("{{\"tokens\": {{\"{token}\": \"{level}\"}}, \"password\": \"plum-tree-1\"}}")
    };
    let project = with_file("app.json", text("read"));
    project.write("../new", text("write"));
    project.sh("git env write app.json --apply --correlation-id job < ~/new");
    project.write("app.json", text("plum-tree-1"));
    for (command, message) in [
        (&["set", "-f", "app.json", "password=plum-tree-2", "-n"][..], "is still in app.json"),
        (&["undo", "-n"], "edited again after the change"),
        (&["replay", "--correlation-id", "job"], "staged"),
        (&["set", "A=1", "--apply"], "still staged"),
        (&["reset", "--json"], "dropped"),
    ] {
        let run = project.git_env(command);
        let run = if command.contains(&"--json") {
            run.stdout_has(message)
        } else {
            run.stderr_has(message)
        };
        let printed = run.both_streams();
        assert!(!printed.contains(&token), "{printed}");
    }
}

#[test]
fn any_name_beside_or_above_a_value_makes_it_secret() {
    for text in [
        "- name: api\n  values:\n    env:\n      - name: DB_PASSWORD\n        value: plum-tree-1\n",
        "- name: Database login\n  key: DB_PASSWORD\n  value: plum-tree-1\n",
        "- key: plum2031Tree\n  default: true\n",
        "a: &a\n  kind: Secret\nb:\n  <<: *a\n  kind: Secret\n  stringData:\n    db: plum-tree\n",
    ] {
        let project = with_file("app.yaml", text);
        let printed =
            project.sh("git env show app.yaml && git env list -f app.yaml").both_streams();
        assert!(printed.contains("redacted") && !printed.contains("plum"), "{printed}");
    }
}

#[test]
fn a_flag_name_and_a_commit_id_that_overrides_a_merged_key_can_go_into_a_tracked_file() {
    let project = with_file("app.yaml", "flags:\n  - key: dark_mode\n    default: false\n");
    project.git(["add", "-f", "app.yaml"]);
    project
        .git_env(["set", "-f", "app.yaml", "flags[0].key=dark_theme", "--apply"])
        .stdout_has("dark_theme");
    let [old, new] = ["old", "new"].map(|seed| random_text(seed, "0123456789abcdef", 40));
    project.write("../new", format!("a: &a\n  commit: {old}\nb:\n  <<: *a\n  commit: {new}\n"));
    project.sh("git env write app.yaml --apply < ~/new");
}
