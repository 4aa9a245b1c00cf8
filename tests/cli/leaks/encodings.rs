//! An encoded secret is still masked in a program's output, and still found by the scanner.

use std::io::{BufRead, BufReader, Read, Write};
use std::process::Stdio;

use crate::sandbox::{BASE62, Sandbox, column, contains_text, files_under, random_text};

const MASK: &str = "***redacted***";

/// Each password has symbols that some encoders escape and other encoders do not.
const PASSWORDS: [&str; 5] = [
    "Otter!91@q7Z",
    "O&t<t>er 9(1)*~q7",
    "it's \"Otter\" $91\\q",
    "\u{e4}Otter/9+1\u{1f510}q7",
    "#O%t;9=1?q",
];

/// Prints `$DB_PASSWORD` in one encoding on each line, between `<<` and `>>`.
const PYTHON_ENCODERS: &str = r#"
import html, json, os, shlex, urllib.parse as url, xml.sax.saxutils as xml
secret = os.environ["DB_PASSWORD"]
as_json = lambda text: json.dumps(text)[1:-1]
# Go's encoding/json also escapes these three.
as_go = lambda text: as_json(text).replace("&", r"\u0026").replace("<", r"\u003c").replace(">", r"\u003e")
encoders = [
    str, url.quote, url.quote_plus, lambda text: url.quote(text, safe="!*'()~"), html.escape, xml.escape,
    as_json, as_go, lambda text: repr(text)[1:-1], lambda text: repr(text.encode())[2:-1],
    lambda text: shlex.quote(text)[1:-1], lambda text: text.encode("ascii", "xmlcharrefreplace").decode(),
]
for encode in encoders:
    print("<<" + encode(secret) + ">>")
    print("<<" + as_json(encode(secret)) + ">>")
print("<<" + url.quote(url.quote(secret)) + ">>")
print("<<" + secret.encode().hex() + ">>")
"#;

fn set(project: &Sandbox, name: &str, value: &str) {
    let mut command = project.command("git");
    let output =
        command.args(["env", "set", "--apply", &format!("{name}={value}")]).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
}

/// The output of `script` under `run --redact`, with `*` for each mask.
fn redacted_output(project: &Sandbox, script: &str) -> String {
    project.write("script.sh", script);
    project.sh("git env run --redact -- bash script.sh 2>&1").stdout.replace(MASK, "*")
}

/// Starts and stops the service `job` once, and returns the path of its log.
fn create_empty_log(project: &Sandbox) -> String {
    project.write(".git-env.toml", "[services.job]\ncommand = \"exec sleep 600\"\n");
    project.git_env(["service", "start"]);
    project.git_env(["service", "stop"]);
    let mut files = files_under(&project.home.join(".local/state")).into_iter();
    files.find(|file| file.ends_with("logs/job.log")).unwrap().to_str().unwrap().to_owned()
}

/// The lines of `file` in which the scanner finds one of the project's own secrets.
fn lines_with_findings(project: &Sandbox, file: &str) -> Vec<u64> {
    let report = project.try_git_env(["scan", "--json", file]).json();
    let findings = report["findings"].as_array().unwrap().iter();
    let own = findings.filter(|finding| finding["rule"] == "project-secret");
    own.map(|finding| finding["line"].as_u64().unwrap()).collect()
}

/// Checks `run --redact`, `service logs` and the scanner on the output of `command`, which is one
/// `<<secret>>` on each line. The check runs while the secret is in `.env`, and again after the
/// secret was replaced.
fn assert_each_line_is_recognised(command: &str, prepare: impl Fn(&Sandbox)) {
    let project = Sandbox::new("");
    prepare(&project);
    let log = create_empty_log(&project);
    for password in PASSWORDS {
        set(&project, "DB_PASSWORD", password);
        project.sh(&format!("git env run -- {command} > printed.txt && cp printed.txt '{log}'"));
        let printed = project.read("printed.txt");
        let count = printed.lines().count();
        assert!(count >= 3, "{printed}");
        for is_past in [false, true] {
            if is_past {
                set(&project, "DB_PASSWORD", "another-one-1");
            }
            let logs =
                project.git_env(["service", "logs", "job", "-n", "100"]).stdout.replace(MASK, "*");
            for output in [redacted_output(&project, "cat printed.txt"), logs] {
                let output = output.replace(['\'', '$'], "");
                assert_eq!(output, "<<*>>\n".repeat(count), "past: {is_past}\n{printed}");
            }
            let found = lines_with_findings(&project, "printed.txt");
            assert_eq!(found, Vec::from_iter(1..=count as u64), "past: {is_past}\n{printed}");
        }
    }
}

#[test]
fn a_secret_is_recognised_in_each_of_pythons_encodings() {
    assert_each_line_is_recognised("python3 encode.py", |project| {
        project.write("encode.py", PYTHON_ENCODERS)
    });
}

#[test]
fn a_secret_is_recognised_as_bash_quotes_it() {
    let script = r#"
        printf '<<%q>>\n' "$DB_PASSWORD"
        printf '<<%s>>\n' "${DB_PASSWORD@Q}"
        traced=$( (set -x; : "$DB_PASSWORD") 2>&1 )
        printf '<<%s>>\n' "${traced#*: }"
    "#;
    assert_each_line_is_recognised("bash quote.sh", |project| project.write("quote.sh", script));
}

#[test]
#[ignore = "needs node"]
fn a_secret_is_recognised_in_each_of_nodes_encodings() {
    let script = "const secret = process.env.DB_PASSWORD;
        for (const text of [
            encodeURIComponent(secret), encodeURI(secret), require('querystring').escape(secret),
            new URLSearchParams({ a: secret }).toString().slice(2), JSON.stringify(secret).slice(1, -1),
            require('util').inspect(secret).slice(1, -1), Buffer.from(secret).toString('hex'),
        ]) console.log(`<<${text}>>`);";
    assert_each_line_is_recognised("node encode.js", |project| project.write("encode.js", script));
}

#[test]
fn base64_is_masked_wherever_its_lines_wrap() {
    let project = Sandbox::new(&format!("TOKEN={}\n", random_text("wrapped", BASE62, 60)));
    assert_eq!(redacted_output(&project, "printf %s $TOKEN | base64"), "*\n");
    // `Cg==` is the line break that echo adds.
    assert_eq!(redacted_output(&project, "echo $TOKEN | base64"), "*Cg==\n");
    assert_eq!(redacted_output(&project, "echo $(printf %s $TOKEN | base64) done"), "* done\n");
    assert_eq!(redacted_output(&project, "printf %s $TOKEN | base64 | sed 's/^/  /'"), "  *\n");

    // The secret starts at each column in turn. The unmasked rest must decode to only the dots
    // around the secret.
    let script = "for n in $(seq 0 59); do { head -c $n /dev/zero | tr '\\0' .; printf %s... $TOKEN; } | base64; echo; done";
    let output = redacted_output(&project, script);
    assert_eq!(output.matches('*').count(), 60);
    assert_eq!(
        output.replace(['*', '\n'], "").replace("Li4u", "").replace("Li4=", "").replace("Lg==", ""),
        ""
    );
    project.sh("git env run -- bash script.sh > printed.txt");
    assert_eq!(lines_with_findings(&project, "printed.txt").len(), 60);
}

#[test]
fn one_item_of_a_list_is_masked() {
    let project = Sandbox::new(
        "API_TOKENS=plum-tree-1,pear-tree-2\nSIGNING_KEYS='[\"old:fig-tree-3\", \"new:oak-tree-4\"]'\n\
         WEBHOOK_SECRET='elm-tree-5;ash-tree-6'\nCACHE_KEYS=customers,products\nDB_PASSWORD=Otter,91!q7Z\n",
    );
    let script = "echo ${API_TOKENS#*,} fig-tree-3 ash-tree-6; echo Otter customers old new";
    assert_eq!(redacted_output(&project, script), "* * *\nOtter customers old new\n");
    assert_eq!(lines_with_findings(&project, "script.sh"), [1, 1]);
}

#[test]
fn the_decoded_form_of_a_base64_secret_is_masked() {
    let project = Sandbox::new("");
    project.sh("echo BASIC_AUTH=$(printf deploy:plum-tree-1 | base64) >> .env");
    project.sh(&format!("echo APP_KEY=base64:{}E= >> .env", random_text("binary", BASE62, 42)));
    let script = r#"
        echo $BASIC_AUTH | base64 -d; echo; echo deploy plum-tree-1
        echo ${APP_KEY#*:} | base64 -d; echo
        python3 -c 'import base64, os; key = base64.b64decode(os.environ["APP_KEY"][7:]); print(key, key.hex())'
    "#;
    assert_eq!(redacted_output(&project, script).replace('"', "'"), "*\ndeploy *\n*\nb'*' *\n");
}

#[test]
fn a_weak_secret_is_masked_only_next_to_its_name() {
    let project = Sandbox::new(
        "PIN=123\nDB_COPY=${PIN}\nDB_PASSWORD=postgres\nDB_USER=postgres\nURL=postgres://app:abc@db/x\n",
    );
    let script = r#"
        env | grep -E '^(PIN|DB_|URL)' | sort
        declare -p PIN
        python3 -c 'import os; print({"PIN": os.environ["PIN"]})'
        echo 123 abc PIN=1234 PIN=124
    "#;
    assert_eq!(
        redacted_output(&project, script),
        "DB_COPY=*\nDB_PASSWORD=*\nDB_USER=postgres\nPIN=*\nURL=postgres://app:*@db/x\ndeclare -x PIN=\"*\"\n\
         {'PIN': '*'}\n123 abc PIN=1234 PIN=124\n"
    );
}

#[test]
fn ordinary_output_is_left_alone() {
    let project = Sandbox::new(
        "A_PASSWORD=devpassword\nB_PASSWORD='my secret'\nPIN=20242025\nC_PASSWORD=C++rocks\n",
    );
    let text = "the dev password, \"dev\"\"password\", mysecret, my_secret\n2024 2025\n2024\n2025\nCrocks 100% a&b \\n %zz\n";
    project.write("notes.txt", text);
    assert_eq!(redacted_output(&project, "cat notes.txt"), text);
    assert_eq!(lines_with_findings(&project, "notes.txt"), [0; 0]);
}

#[test]
fn a_secret_with_color_codes_inside_is_masked() {
    let project = Sandbox::new("TOKEN=plum-tree-1\n");
    assert_eq!(redacted_output(&project, "echo $TOKEN | grep --color=always tree"), "*\n");
}

#[test]
fn a_past_secret_is_masked_when_the_output_pauses_inside_it() {
    let project = Sandbox::new("TOKEN=plum-tree-1\n");
    project.git_env(["set", "TOKEN=another-one-2", "--apply"]);
    for (first, second) in [("p", "lum-tree-1"), ("plu", "m-tree-1"), ("plum-tr", "ee-1")] {
        let mut command = project.command(env!("CARGO_BIN_EXE_git-env"));
        let script = format!("printf 'old {first}'; read go; sleep 0.2; echo {second}");
        command.args(["run", "--redact", "sh", "-c", &script]);
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let mut stdout = BufReader::new(child.stdout.take().unwrap());
        let mut seen = Vec::new();
        stdout.read_until(b' ', &mut seen).unwrap();
        child.stdin.take().unwrap().write_all(b"\n").unwrap();
        stdout.read_to_end(&mut seen).unwrap();
        child.wait().unwrap();
        assert_eq!(String::from_utf8(seen).unwrap(), format!("old {MASK}\n"));
    }
}

#[test]
fn a_followed_log_waits_for_the_next_line_of_a_secret() {
    let project = Sandbox::new(&format!("TOKEN={}\n", random_text("followed", BASE62, 60)));
    let log = create_empty_log(&project);
    project.sh("git env run -- sh -c 'printf %s $TOKEN | base64' > printed.txt");
    project.sh(&format!("echo start > '{log}'"));
    let mut follower = project.spawn(&["service", "logs", "job", "--follow"]);
    let mut lines = BufReader::new(follower.stdout.take().unwrap()).lines().map(Result::unwrap);
    let mut seen = Vec::from_iter(lines.next());
    // This is a single write, so `logs --follow` has read the secret's first line by the time it
    // shows the line above.
    project
        .sh(&format!("(echo above; head -n 1 printed.txt) > part.txt && cat part.txt >> '{log}'"));
    seen.extend(lines.next());
    let so_far = project.git_env(["service", "logs", "job"]).stdout;
    project.sh(&format!("(tail -n 1 printed.txt; echo below) >> '{log}'"));
    seen.extend(lines.take(2));
    follower.kill().and_then(|()| follower.wait()).unwrap();
    assert_eq!(seen, ["start", "above", MASK, "below"]);
    assert_eq!(so_far, format!("start\nabove\n{MASK}\n"));
}

#[test]
fn the_last_line_of_a_wrapped_secret_never_becomes_a_name() {
    let stem = ["Zq50", "abcdefgh", "12345678"].concat();
    for end in ["ABCD==", "ABCD=", "ABC=", "AB==", "A-_D==", "A+/D=="] {
        let project = Sandbox::new(&format!(
            "API_KEY={}\n{stem}{end}\nPORT=1\n",
            random_text("first", BASE62, 30)
        ));
        project.write(".env.example", "PORT=\n");
        let mut printed = String::new();
        for command in [
            &["list"][..],
            &["show", ".env"],
            &["check"],
            &["status"],
            &["export", "--no-secrets"],
            &["snapshot", "create", "one"],
            &["snapshot", "show", "one"],
            &["template", "update", "--apply"],
            &["set", "PORT=2", "--apply"],
            &["log"],
            &["run", "--redact", "--", "cat", ".env"],
        ] {
            printed += &project.try_git_env(command).both_streams();
        }
        assert!(!printed.contains(&stem), "{printed}");
        assert_eq!(
            column(&project.git_env_json(["list"])["variables"], "name"),
            ["API_KEY", "PORT"]
        );
        assert_eq!(project.read(".env.example"), "PORT=\nAPI_KEY=\n");
        assert!(project.read(".env").contains(&format!("\n{stem}{end}\nPORT=2\n")));
        assert!(
            contains_text(&project.git_objects(), "API_KEY")
                && !contains_text(&project.git_objects(), &stem)
        );
        for file in files_under(&project.dir.join(".git")) {
            assert!(!contains_text(&std::fs::read(&file).unwrap(), &stem), "{}", file.display());
        }
    }
}

#[test]
fn wrapped_base64_is_masked_with_other_text_around_each_line() {
    for length in [60, 200] {
        let project = Sandbox::new(&format!("TOKEN={}\n", random_text("prefixed", BASE62, length)));
        for (edit, expected) in [
            ("s/^/web-1  | /", "web-1  | *\n"),
            ("s/^/# /", "# *\n"),
            (r#"s/.*/  "&" +/"#, "  \"*\" +\n"),
        ] {
            let print = format!("printf %s $TOKEN | base64 | sed '{edit}'");
            let slowly =
                format!("{print} | while IFS= read -r line; do echo \"$line\"; sleep 0.1; done");
            assert_eq!(redacted_output(&project, &slowly), expected);
            assert_eq!(redacted_output(&project, &print), expected);
            project.sh("git env run -- bash script.sh > printed.txt");
            assert_eq!(lines_with_findings(&project, "printed.txt"), [1], "{edit}");
        }
    }
}

#[test]
fn a_secret_is_masked_inside_base64_of_other_encodings() {
    let project = Sandbox::new("DB_PASSWORD='Otter!91@q7Z'\n");
    let script = r#"
        printf 'postgres://user:Otter%%2191%%40q7Z@host/shop' | base64
        printf '{"auths":{"auth":"%s"}}' $(printf "deploy:$DB_PASSWORD" | base64) | base64
    "#;
    let output = redacted_output(&project, script);
    assert_eq!(output.matches('*').count(), 2, "{output}");
    // The unmasked parts of the lines encode `postgres://user:` and `{"auths":{"auth":"ZGVwbG9`.
    let starts: Vec<_> = output.lines().map(|line| line.split('*').next().unwrap()).collect();
    assert_eq!(starts, ["cG9zdGdyZXM6Ly91c2VyO", "eyJhdXRocyI6eyJhdXRoIjoiWkdWd2JHOT"]);
}

#[test]
fn a_folded_secret_and_spaced_hex_are_masked() {
    let token =
        format!("{}!@{}", random_text("folded", BASE62, 25), random_text("lines", BASE62, 25));
    let project = Sandbox::new(&format!("TOKEN='{token}'\nDB_PASSWORD='Otter!91@q7Z'\n"));
    let script = r#"
        echo "$TOKEN" | fold -w 32
        python3 -c 'import os; raw = os.environ["DB_PASSWORD"].encode(); print(raw.hex(" "), raw.hex(":"))'
    "#;
    assert_eq!(redacted_output(&project, script), "*\n* *\n");
}

#[test]
fn a_list_under_a_singular_name_has_its_items_masked() {
    let project = Sandbox::new(
        "SESSION_SECRET=newsigningsecret,oldsigningsecret\nAPI_KEY=aaaa1111bbbb,short1\n\
         AUTH_TOKEN=\"tokA81xLm2q tokB72yPn3w\"\nAPI_KEYS=Kq7xLm2pZt,abcdefghijkl\n",
    );
    let script = "echo oldsigningsecret aaaa1111bbbb tokB72yPn3w abcdefghijkl";
    assert_eq!(redacted_output(&project, script), "* * * *\n");
}

#[test]
fn a_blank_variable_below_a_token_is_still_a_variable() {
    for alphabet in ["0123456789abcdef", BASE62] {
        let project = Sandbox::new(&format!(
            "githubToken={}\nadminEmails=\n",
            random_text("blank", alphabet, 40)
        ));
        assert_eq!(project.get("adminEmails"), "");
        project.write(".env.example", "githubToken=\nadminEmails=\n");
        assert_eq!(lines_with_findings(&project, ".env.example"), [0; 0]);
    }
}
