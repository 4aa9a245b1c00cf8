//! `import` of dotenv and JSON exports.

use serde_json::{Value, json};

use crate::sandbox::{OnePassword, Sandbox, contains_text, files_under, github_token};

/// The variables that a program gets from `git env run`, after the options of `run`.
pub fn app_values(project: &Sandbox, options: &[&str]) -> Value {
    let print = "import json, os; print(json.dumps(dict(os.environ)))";
    project.git_env([&["run"], options, &["--", "python3", "-c", print]].concat()).json()
}

#[track_caller]
pub fn assert_has_values(actual: &Value, expected: &Value) {
    for (name, value) in expected.as_object().unwrap() {
        assert_eq!(&actual[name], value, "{name}");
    }
}

pub fn awkward_values() -> Value {
    json!({
        "DB_PASSWORD": "pa$word${HOME}$(id)#1",
        "QUOTES": "it's \"quoted\" `here`",
        "LINES": "it's one\ntwo's\n",
        "WINDOWS": "C:\\new\\table\\",
        "SPACES": "  a # b ",
        "EMPTY": "",
        "WORD": "grüße",
    })
}

fn import(project: &Sandbox, content: impl AsRef<[u8]>) {
    project.write("../export.txt", content);
    project.git_env(["import", "../export.txt", "--apply"]);
}

#[test]
fn an_import_is_staged_as_a_redacted_diff_and_deletes_nothing() {
    let before = "KEPT=1\nSAME=\"x\"\nCOLOR=red\n";
    let project = Sandbox::new(before);
    let export = "SAME=x\nCOLOR=blue\nAPI_TOKEN=plum-tree-1\n";
    project.write("../my export", export);
    project.git_env(["import", "../my export", "--dry-run"]);
    project.git_env(["apply"]).stderr_has("nothing");

    let run = project.git_env(["import", "../my export"]);
    let output = run.both_streams();
    for text in ["-COLOR=red\n+COLOR=blue\n+API_TOKEN=***", "1 variable unchanged", "2 changes"] {
        assert!(output.contains(text), "{output}");
    }
    assert!(output.contains("still holds secrets") && !output.contains("plum-tree"), "{output}");
    assert_eq!(project.read(".env"), before);
    project.git_env(["apply"]);
    assert_eq!(project.read(".env"), "KEPT=1\nSAME=\"x\"\nCOLOR=blue\nAPI_TOKEN=plum-tree-1\n");
    assert_eq!(project.read("../my export"), export);

    let again = project.git_env_json(["import", "../my export"]);
    assert_eq!([&again["status"], &again["unchanged"]], [&json!("unchanged"), &json!(3)]);
    project.git_env(["import", "../my export", "-e", "staging", "--apply"]);
    assert_eq!(project.read(".env.staging"), export);
    project.git_env(["log"]).stdout_has("import");
    project.git_env(["undo"]);
    assert!(!project.has(".env.staging"));
}

#[test]
fn every_format_of_export_gives_the_app_the_same_values_through_any_pipe() {
    let source = Sandbox::new("");
    import(&source, awkward_values().to_string());
    assert_has_values(&app_values(&source, &[]), &awkward_values());
    let export = format!("git -C {} env export --reveal --format", source.dir.display());
    for script in [
        format!("{export} json | git env import - --apply"),
        format!("{export} dotenv | git env import /dev/stdin --apply"),
        format!("git env import <({export} shell) --apply"),
    ] {
        let project = Sandbox::new("");
        project.run("bash", ["-c", &script]);
        assert_has_values(&app_values(&project, &[]), &awkward_values());
    }
}

#[test]
fn exports_from_windows_are_read() {
    let utf16 = |text: &str| text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>();
    let dotenv = "\u{feff}# A comment\r\nexport A=grüße\r\nB=\"one\r\ntwo\"\r\n";
    let json = "\u{feff}{\r\n\"A\": \"grüße\",\r\n\"B\": \"one\\ntwo\"}\r\n";
    for content in [dotenv.into(), utf16(dotenv), json.into(), utf16(json)] {
        let project = Sandbox::new("");
        import(&project, content);
        assert_eq!(project.read(".env"), "A='grüße'\nB='one\ntwo'\n");
    }
}

#[test]
fn the_usual_json_shapes_are_read_and_numbers_keep_their_digits() {
    let flat =
        r#"{"BIG": 12345678901234567890123, "RATE": 1.10, "ON": true, "a.b": "x", "KEPT": null}"#;
    let list = r#"[{"key": "BIG", "value": 12345678901234567890123, "tags": []},
        {"name": "RATE", "value": 1.10, "slotSetting": false}, {"Name": "ON", "Value": true},
        {"name": "a.b", "value": "x"}, {"name": "KEPT", "value": null}]"#;
    let vault =
        |data: &str| format!(r#"{{"request_id": "1", "lease_duration": 0, "data": {data}}}"#);
    let aws = json!({"ARN": "arn", "Name": "app", "VersionId": "1", "SecretString": flat});
    let version_2 = format!(r#"{{"data": {flat}, "metadata": {{"version": 1}}}}"#);
    for content in [flat.into(), list.into(), vault(flat), vault(&version_2), aws.to_string()] {
        let project = Sandbox::new("KEPT=1\n");
        project.write("../export", &content);
        project.git_env(["import", "../export", "--apply"]).stderr_has("the value is null: KEPT");
        let expected = "KEPT=1\nBIG=12345678901234567890123\nRATE=1.10\nON=true\na.b=x\n";
        assert_eq!(project.read(".env"), expected, "{content}");
    }
}

#[test]
fn bad_input_is_refused_with_its_position_and_without_its_values() {
    let project = Sandbox::new("A=1\n");
    let token = github_token("import");
    let ciphertext = format!("encrypted:{}", "B".repeat(120));
    for (content, status, message) in [
        ("", 2, "stdin has no variable"),
        ("{}", 2, "stdin has no variable"),
        ("[]", 2, "stdin has no variable"),
        ("B=2\nplum tree\n", 2, "stdin:2: this line is not KEY=VALUE"),
        ("B: |\n  host: plum\n", 2, "stdin:1: this line is not KEY=VALUE"),
        ("B=2\nC=\"plum\n", 2, "stdin:2: the value of C has no closing quote"),
        ("B=2\nC='plum'tree'\n", 2, "stdin:2: text follows the closing quote"),
        ("B=2\nexport C=$'plum\\n'\n", 2, "stdin:2: a shell and a dotenv loader"),
        ("export C=plum\\tree\n", 2, "stdin:1: a shell and a dotenv loader"),
        ("export B=2 C=plum\n", 2, "stdin:1: a shell and a dotenv loader"),
        ("B=2\nC=***redacted***\n", 1, "stdin:2: the value for C contains the placeholder"),
        ("B=2\nC=$file:plum\n", 1, "stdin:2: C is a `$file:` reference"),
        ("{\"B\": 2,\n\"C\": plum}", 2, "stdin:2:"),
        ("{\"B\": 2,\n\"db\": {\"host\": \"plum\"}}", 2, "stdin:2: db holds a list or an object"),
        ("{\"B\": 2,\n\"hosts\": []}", 2, "stdin:2: hosts holds a list or an object"),
        ("{\"B\": 2,\n\"plum tree\": 1}", 2, "stdin:2: this is not the name"),
        ("{\"B\": 2,\n\"\": 1}", 2, "stdin:2: this is not the name"),
        ("{\"B\": \"plum\\u0000\"}", 2, "stdin:1: the value for B contains a NUL"),
        (&format!("{{\"{token}\": 1}}"), 2, "stdin:1: this is not the name"),
        (&format!("{{\"B\": \"{ciphertext}\"}}"), 1, "B is still encrypted by dotenvx"),
        ("[{\"name\": \"B\", \"valueFrom\": \"plum\"}]", 2, "stdin:1: item 1 of the list"),
        (r#"{"ARN": "a", "Name": "b", "VersionId": "c", "SecretString": "plum"}"#, 2, "of AWS"),
        ("plum\0\u{1}", 2, "stdin is not text"),
    ] {
        project.write("../export", content);
        let run = project.try_sh("git env import - --apply < ../export");
        let output = run.exits(status).stderr_has(message).both_streams();
        assert!(!output.contains("plum") && !output.contains(&token), "{output}");
    }
    project.try_git_env(["import", "missing"]).exits(2).stderr_has("cannot read missing");
    project.try_git_env(["import", "."]).exits(2).stderr_has("cannot read .");
    project.try_git_env(["import", "/dev/zero"]).exits(2).stderr_has("past the limit");
    project.try_git_env(["import", ".env"]).exits(2).stderr_has("already a layer");
    project.try_git_env(["import", ".env", "-f", ".env"]).exits(2).stderr_has("never changed");
    project.try_git_env(["import", ".env", "-f", "a.json"]).exits(2).stderr_has("not a dotenv");
    assert_eq!(project.read(".env"), "A=1\n");
}

#[test]
fn what_is_left_out_or_could_be_read_differently_is_named() {
    let project = Sandbox::new("");
    project.write(
        "../export",
        "DOTENV_PUBLIC_KEY=02ab\nDOTENV_PRIVATE_KEY_CI=cd\nSOPS_AGE_KEY=ef\nsops_version=3\n\
         A=1\nB=${A}\nA=2\nC=\"a\\\\b\"\nD=${HOME}/x\n",
    );
    let run = project.git_env(["import", "../export", "--apply"]);
    run.stderr_has("several values for A").stderr_has("escapes in C").stderr_has("reference in D");
    assert_eq!(project.read(".env"), "B=1\nA=2\nC='a\\\\b'\nD=\"${HOME}/x\"\n");
    let skipped = &project.git_env_json(["import", "../export"])["skipped"];
    assert_eq!(skipped, &json!(["DOTENV_PRIVATE_KEY_CI", "SOPS_AGE_KEY", "sops_version"]));
}

#[test]
fn references_stay_references_and_values_are_quoted_for_the_loader() {
    let export = "HOST=db\nURL=x://${HOST}/a\nDB_PASSWORD=pa$word\nKEY=op://dev/db/key\n";
    for (loader, url, password) in
        [("next", "\"x://${HOST}/a\"", r#""pa\$word""#), ("dotenv", "x://db/a", "'pa$word'")]
    {
        let project = Sandbox::new("");
        project.write(".git-env.toml", format!("loader = \"{loader}\"\n"));
        import(&project, export);
        let expected = format!("HOST=db\nURL={url}\nDB_PASSWORD={password}\nKEY=op://dev/db/key\n");
        assert_eq!(project.read(".env"), expected);
    }
}

#[test]
fn a_secret_never_lands_in_a_file_that_git_would_commit() {
    let project = Sandbox::new("COLOR=red\n");
    project.write(".gitignore", "");
    project.commit_all();
    project.write("../export", "COLOR=blue\nAPI_TOKEN=plum-tree-1\n");
    project.try_git_env(["import", "../export", "-f", ".env"]).exits(1).stderr_has("git tracks");
    project.git_env(["import", "../export", "--apply"]);
    assert_eq!(project.read(".env"), "COLOR=blue\n");
    assert_eq!(project.read(".env.local"), "API_TOKEN=plum-tree-1\n");
    project.git(["check-ignore", ".env.local"]);
}

#[test]
fn one_flag_creates_an_encrypted_layer_without_a_plain_copy() {
    let project = Sandbox::new("");
    for (options, file) in [("", ".env.encrypted"), ("-e staging", ".env.staging.encrypted")] {
        let script = format!("echo NOTE=plum-tree-1 | git env import - --encrypt {options}");
        assert!(!project.sh(&script).both_streams().contains("plum-tree"));
        project.git_env(["apply"]);
        assert_eq!(project.get_with(["-f", file, "NOTE"]), "plum-tree-1");
    }
    for file in files_under(&project.home).iter().filter(|file| !file.is_symlink()) {
        assert!(!contains_text(&std::fs::read(file).unwrap(), "plum-tree"), "{file:?}");
    }
    project.try_git_env(["import", ".env.encrypted"]).exits(2).stderr_has("git env decrypt");
}

#[test]
fn an_imported_reference_needs_consent_and_is_not_replaced_unasked() {
    let project = Sandbox::new("");
    let op = OnePassword::install(&project, &[("op://dev/db/key", "plum-tree-1")]);
    project.write("shared.json", r#"{"KEY": "op://dev/db/key"}"#);
    project.commit_all();
    project.git_env(["import", "shared.json", "--apply"]).stderr_has("git env reference allow");
    project.try_git_env(["run", "--", "true"]).exits(1).stderr_has("git env reference allow");
    assert_eq!(op.calls(), [""; 0]);
    project.git_env(["reference", "allow"]);
    assert_eq!(app_values(&project, &[])["KEY"], "plum-tree-1");

    project.write("../export", "KEY=plum-tree-2\n");
    project.try_git_env(["import", "../export", "--apply"]).exits(1).stderr_has("--allow plain");
    assert_eq!(project.read(".env"), "KEY=op://dev/db/key\n");
    project.git_env(["import", "../export", "--apply", "--allow", "plain"]);
    assert_eq!(project.get("KEY"), "plum-tree-2");
}

#[test]
fn the_escapes_of_a_shell_export_are_read_as_the_shell_reads_them() {
    let project = Sandbox::new("");
    import(&project, "export G=a\\ b\nexport H=it\\'s\\ \\$HOME\\\\x\nexport I=${NONE:-a b}\n");
    let shell = project.sh(r#". ../export.txt && printf '%s\n' "$G" "$H" "$I""#).stdout;
    assert_eq!(project.git_env(["run", "--", "printenv", "G", "H", "I"]).stdout, shell);
}

#[test]
fn the_name_of_the_source_chooses_the_environment() {
    let project = Sandbox::new("DB_PASSWORD=dev-1\n");
    project.write(".env.production", "DB_PASSWORD=live-1\n");
    project.write(".env.eu", "A=1\n");
    project.write(".gitignore", ".env*\n!*.encrypted\n");
    let refused = project.try_git_env(["import", ".env.production", "--apply"]).exits(2);
    refused.stderr_has("has its values in production");
    for (source, flags, file, environment) in [
        ("../prod.env", "", ".env.production", "production"),
        ("../app-eu.txt", "", ".env.eu", "eu"),
        ("../secrets.Staging.txt", "", ".env.staging", "staging"),
        (".env.production.enc", "--encrypt", ".env.production.encrypted", "production"),
        ("../prod.env", "-e qa", ".env.qa", "qa"),
        ("../prod.env", "-f .env.uat", ".env.uat", "uat"),
    ] {
        project.write(source, "DB_PASSWORD=live-2\n");
        let run = project.sh(&format!("git env import {source} {flags} --apply"));
        run.stderr_has(&format!(
            "{file} is not a layer of the current environment, development; add `-e {environment}`"
        ));
        assert_eq!(project.get_with(["-f", file, "DB_PASSWORD"]), "live-2");
        assert_eq!(project.get("DB_PASSWORD"), "dev-1");
    }
    project.write(".env.vercel", "DB_PASSWORD=dev-2\n");
    let run = project.git_env(["import", ".env.vercel", "--encrypt", "--apply"]);
    assert!(!run.stderr.contains("current environment"), "{}", run.stderr);
    assert_eq!(app_values(&project, &[])["DB_PASSWORD"], "dev-2");
}
