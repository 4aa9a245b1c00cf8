//! The commands that work on a whole file: `show`, `write` and `edit`.

use serde_json::json;

use crate::sandbox::{Run, Sandbox, files_under};
use crate::structured_files::with_file;

const USERS: &str = "\
url: postgres://app:plum-1@old/db
users:
  - name: ann
    password: plum-2  # was plum-3
  - name: bob
    password: plum-4
level: debug
";

fn rewrite(project: &Sandbox, name: &str, filter: &str) -> Run {
    project.try_sh(&format!("git env show {name} | {filter} | git env write {name} --apply"))
}

#[test]
fn show_numbers_its_lines_and_logs_each_reveal() {
    let project = with_file("a.yaml", "a: 1\r\npin: 1234");
    assert_eq!(project.git_env(["show", "a.yaml"]).stdout, "a: 1\r\npin: \"***redacted***\"");
    assert_eq!(
        project.git_env_json(["show", "a.yaml"])["lines"][1],
        json!({"number": 2, "text": "pin: \"***redacted***\""})
    );
    assert_eq!(project.git_env(["show", "a.yaml", "--reveal"]).stdout, "a: 1\r\npin: 1234");
    assert_eq!(project.git_env_json(["log"])["entries"][0]["operation"], "reveal");
    rewrite(&project, "a.yaml", "tr -d '\\r' | sed s/1/2/").exits(0);
    assert_eq!(project.read("a.yaml"), "a: 2\r\npin: 1234");
}

#[test]
fn a_masked_value_stays_with_its_key() {
    for (filter, expected) in [
        ("sed 3,4d", USERS.replace("  - name: ann\n    password: plum-2  # was plum-3\n", "")),
        ("sed s/@old/@new/", USERS.replace("@old", "@new")),
        ("sed 's/^  //'", USERS.replace("\n  ", "\n")),
        ("tr '\"' \"'\"", USERS.into()),
        ("sed '1s/^/# /'", format!("# {USERS}")),
        ("sed '4s/\"[^\"]*\"/pear-5/'", USERS.replace("plum-2", "pear-5")),
        ("sed '2a\\\n  - name: cy\n'", USERS.replace("users:\n", "users:\n  - name: cy\n")),
    ] {
        let project = with_file("a.yaml", USERS);
        let run = rewrite(&project, "a.yaml", filter).exits(0);
        assert!(!run.both_streams().contains("plum"), "{run}");
        assert_eq!(project.read("a.yaml"), expected, "{filter}");
    }
}

#[test]
#[rustfmt::skip]
fn a_secret_moves_with_its_line() {
    const SWAP: &str = "sed '2{h;d;};3G'";
    for (name, text, filter, expected) in [
        (".env", "# DB=db://u:plum@prod\nDB=db://u:pear@dev\n", "sed '1s/^# //;2s/^/# /'", "DB=db://u:plum@prod\n# DB=db://u:pear@dev\n"),
        (".env", "# TOKEN=plum\nTOKEN=pear\n", "sed '2s/=.*/=new/'", "# TOKEN=plum\nTOKEN=new\n"),
        (".env", "TOKEN=plum\nTOKEN=pear\n", "sed '2s/=.*/=new/'", "TOKEN=plum\nTOKEN=new\n"),
        (".env", "DB=db://ann:plum@h\n", "sed s/ann/bob/", "DB=db://bob:plum@h\n"),
        ("a.yaml", "a: 1\n# password: plum\n", "sed 's/^# //'", "a: 1\npassword: plum\n"),
        ("a.toml", "a = 1\n# password = 'plum'\n", "sed 's/^# //'", "a = 1\npassword = 'plum'\n"),
        ("a.yaml", "a:\n  pwd: plum\nb:\n  pwd: pear\n", "sed '2s/^/#/'", "a:\n#  pwd: plum\nb:\n  pwd: pear\n"),
        ("a.yaml", "c: |\n  A_TOKEN=plum\n  B_TOKEN=pear\n", SWAP, "c: |\n  B_TOKEN=pear\n  A_TOKEN=plum\n"),
        ("a.yaml", "tokens:\n- plum # prod\n- pear # dev\n", "sed s/tokens/tokens/", "tokens:\n- plum # prod\n- pear # dev\n"),
        ("a.yaml", "tokens:\n# prod\n- plum\n# dev\n- pear\n", "sed 's/prod/x/;s/dev/prod/;s/# x/# dev/'", "tokens:\n# dev\n- pear\n# prod\n- plum\n"),
        ("a.yaml", "kind: A\npwd: plum\n", "sed '1s/^/kind: B\\\n---\\\n/'", "kind: B\n---\nkind: A\npwd: plum\n"),
        ("a.yaml", "kind: A\npwd: plum\n---\nkind: B\npwd: pear\n", "sed 1,3d", "kind: B\npwd: pear\n"),
    ] {
        let project = with_file(name, text);
        rewrite(&project, name, filter).exits(0);
        assert_eq!(project.read(name), expected, "{filter}");
    }
}

#[test]
fn a_reformatted_file_keeps_its_secrets() {
    let project = with_file("a.json", r#"{"pin":1234,"b":{"token":"a\"b"}}"#);
    rewrite(&project, "a.json", "python3 -m json.tool --sort-keys --indent 1").exits(0);
    assert_eq!(
        project.read("a.json"),
        "{\n \"b\": {\n  \"token\": \"a\\\"b\"\n },\n \"pin\": 1234\n}\n"
    );
}

#[test]
fn an_ambiguous_mask_is_refused() {
    for (name, text, filter) in [
        ("a.yaml", USERS, "sed s/password/note/"),
        ("a.yaml", USERS, "sed s/bob/eve/"),
        ("a.yaml", "tokens:\n  - plum-1\n  - plum-2\n", "sed 2d"),
        ("a.yaml", "- name: API_TOKEN\n  value: plum\n", "sed s/API_TOKEN/NOTE/"),
        ("a.yaml", "key: |\n  plum\n  pear\n", "sed 2d"),
        ("a.yaml", "key: plum\n", "sed 's/\"/\"x/'"),
        (".env", "TOKEN=plum\n", "sed 'p;s/TOKEN/COPY/'"),
        (".env", "TOKEN=plum\nA=1\nTOKEN=pear\n", "sed 3d"),
        (".env", "# TOKEN=plum\nTOKEN=pear\n", "sed '1s/^# //;2d'"),
        (".env", "# TOKEN=plum\nTOKEN=pear\n", "sed '1s/^# //;2s/^/# /'"),
        (".env", "TOKEN=plum\n# TOKEN=pear\n", "sed '1s/^/# /;2d'"),
        (".env", "# TOKEN=plum\n# TOKEN=pear\n", "sed 1d"),
        ("a.yaml", "c: |\n  A_TOKEN=plum\n  B_TOKEN=pear\n", "sed s/A_/NEW_/"),
        (
            "a.yaml",
            "c: |\n  a:\n    pwd: plum\n  b:\n    pwd: pear\n",
            "sed 's/ a:/ x:/;s/ b:/ a:/;s/ x:/ b:/'",
        ),
        (
            "a.yaml",
            "- {host: a, pwd: plum}\n- {host: b, pwd: pear}\n",
            "sed '1{s/ a,/ c,/;h;d;};2G'",
        ),
    ] {
        let project = with_file(name, text);
        rewrite(&project, name, filter)
            .exits(1)
            .stderr_has("cannot tell which secret the ***redacted*** on this line stands for");
        assert_eq!(project.read(name), text);
    }
}

#[test]
fn write_validates_before_it_stages() {
    let project = with_file("a.json", "{}");
    for (name, text, cause) in [
        ("a.json", "", "is empty"),
        ("a.json", "{\n\"a\": plum}", "a.json:2: not valid JSON"),
        ("a.json", "{\"a\": 1,}", "a comma before a closing bracket"),
        ("a.yaml", "a: 1\na: 2", "a.yaml:1: the key on this line is defined again"),
        (".env", "A=1\nplum", ".env:2: this line is neither"),
        ("a.xml", "a=1", "not a dotenv, JSON, YAML, TOML, properties or INI file"),
    ] {
        project.write("../input", text);
        assert!(
            !project
                .try_sh(&format!("git env write {name} < ../input"))
                .exits(2)
                .stderr_has(cause)
                .both_streams()
                .contains("plum")
        );
    }
    assert_eq!(project.git_env_json(["status"])["staged"], json!([]));
    project.write("tracked.toml", "");
    project.commit_all();
    project
        .try_sh("echo 'token = \"plum\"' | git env write tracked.toml")
        .exits(1)
        .stderr_has("git tracks");
}

#[test]
fn a_staged_file_merges_with_other_edits_or_stops() {
    let project = Sandbox::new("A=1\nB=1\nC=1\nD=1\n");
    project.git_env(["set", "D=2"]);
    project.sh("git env show .env | sed 's/A=1/A=2 # why/' | git env write .env");
    assert_eq!(project.read(".env"), "A=1\nB=1\nC=1\nD=1\n");
    project.write(".env", "A=9\nB=1\nC=1\nD=1\n");
    project
        .try_git_env(["apply"])
        .exits(1)
        .stderr_has(".env was edited manually after a change to it was staged");
    project.write(".env", "A=1\nB=1\nC=3\nD=1\n");
    project.git_env(["apply"]);
    assert_eq!(project.read(".env"), "A=2 # why\nB=1\nC=3\nD=2\n");

    project.sh("echo A=5 | git env write .env");
    project.git_env(["set", "A=2"]);
    project.git_env(["apply"]);
    assert_eq!(project.read(".env"), "A=2\n");
    project.sh("echo A=6 | git env write .env");
    project.git_env(["reset", ".env"]);
    project.git_env(["apply"]).stderr_has("nothing is staged");
}

#[test]
fn write_and_edit_can_fix_a_file_that_does_not_parse() {
    let project = with_file("a.json", "{\"a\": 1");
    project.sh("echo '{\"a\": 2}' | git env write a.json");
    project.git_env(["set", "-f", "a.json", "b=3"]);
    project.git_env(["apply"]);
    project.git_env(["undo"]);
    assert_eq!(project.read("a.json"), "{\"a\": 1");
    project.sh("GIT_EDITOR='echo } >>' git env edit a.json --reveal --apply");
    assert_eq!(project.read("a.json"), "{\"a\": 1}\n");
}

fn count_drafts(project: &Sandbox) -> usize {
    files_under(&project.home.join(".local/state"))
        .iter()
        .filter(|path| path.to_string_lossy().contains("/drafts/"))
        .count()
}

#[test]
fn edit_opens_a_private_masked_copy_with_what_is_staged() {
    let project = Sandbox::new("A=1\nTOKEN=plum-1\n");
    project.write("../my editor", "ls -l \"$1\" >&2; cat \"$1\" >&2; sed -i.bak s/A=1/A=2/ \"$1\"");
    project.git(["config", "core.editor", "sh ~/\"my editor\""]);
    project.git_env(["set", "B=3"]);
    let run =
        project.git_env(["edit"]).stderr_has("-rw-------").stderr_has("B=3").stderr_has("staged");
    assert!(
        !run.both_streams().contains("plum") && !run.both_streams().contains("/project/"),
        "{run}"
    );
    project.git_env(["apply"]);
    assert_eq!(
        (project.read(".env").as_str(), count_drafts(&project)),
        ("A=2\nTOKEN=plum-1\nB=3\n", 0)
    );
    project.sh("GIT_EDITOR=true git env edit").stderr_has("nothing to change");
    project.try_sh("GIT_EDITOR=false git env edit").exits(2).stderr_has("the editor failed");
    assert_eq!(count_drafts(&project), 0);
}

#[test]
fn edited_text_that_does_not_parse_is_kept_as_a_draft() {
    let project = with_file("a.yaml", USERS);
    let run = project
        .try_sh("GIT_EDITOR='echo \"typed: [1\" >>' git env edit a.yaml")
        .exits(2)
        .stderr_has("not valid YAML");
    let command = run.stderr.split('`').find(|piece| piece.starts_with("git env write")).unwrap();
    project.sh(&format!(
        "sed -i.bak 's/\\[1/1/' {} && {command} --apply",
        command.split_once("< ").unwrap().1
    ));
    assert_eq!(project.read("a.yaml"), format!("{USERS}typed: 1\n"));
}
