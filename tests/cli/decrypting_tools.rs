//! Projects whose values git env gets through the real dotenvx and sops.

use std::net::TcpListener;

use serde_json::Value;

use crate::sandbox::{Sandbox, contains_text, files_under, server_variable};

const PLAIN: &str = "API_TOKEN=plum-tree-1\nGREETING=hello\n";
const DUMP: &str = "python3 -c 'import json, os; print(json.dumps(dict(os.environ)))'";
const ENCRYPT: &str = "sops encrypt -i --age $(age-keygen -y ~/age-key)";

fn with_dotenvx(env: &str) -> Sandbox {
    let project = Sandbox::new(env);
    project.write(".gitignore", ".env*.local\n.env.keys\nnode_modules\n");
    project.use_encryption_tool("dotenvx");
    project.sh("dotenvx encrypt");
    project
}

fn with_sops(env: &str) -> Sandbox {
    let project = Sandbox::new(env);
    project.write(".gitignore", ".env*.local\n");
    project.use_encryption_tool("sops");
    project.sh(&format!("age-keygen -o ~/age-key && {ENCRYPT} .env"));
    project
}

/// The variables that start with `V_`, from a `script` that ends by running `DUMP`.
fn app_values(project: &Sandbox, script: &str) -> serde_json::Map<String, Value> {
    let mut values = project.sh(script).json().as_object().unwrap().clone();
    values.retain(|name, _| name.starts_with("V_"));
    values
}

fn run_and_print(project: &Sandbox, name: &str) -> String {
    project.git_env(["run", "--", "printenv", name]).stdout.trim_end().to_owned()
}

#[test]
#[ignore = "needs dotenvx"]
fn the_app_gets_the_same_values_as_under_dotenvx_run() {
    let rows = r#"V_BARE@=two words # comment
V_HASH@=a#b
V_QUOTED_HASH@="a # b"
V_SINGLE@='pa$word ${V_BARE@} $(date) \n "x"'
V_DOUBLE@="it's\ta\nb"
V_ESCAPED_QUOTE@="say \"hi\""
V_BACKTICK@=`it's "x"`
V_UNDEFINED@=pa$word
V_DOLLAR@="pa\$word 5$"
V_BACKSLASH@=C:\new\\dir
V_LINES@="first
second"
V_EMPTY@=
V_SAME_FILE@=<${V_BARE@}>
V_OTHER_FILE@=<${V_LOCAL}>
V_FROM_SHELL@=<$V_SHELL ${V_MISSING:-fallback}>
V_ALSO_IN_SHELL@=file
V_USES_SHELLS@=<${V_ALSO_IN_SHELL@}>
V_UNICODE@=žluť✓
"#;
    let project = with_dotenvx(&(rows.replace('@', "") + &rows.replace('@', "_PLAIN")));
    project.write(".env.local", "V_LOCAL=local\n");
    project.sh("dotenvx encrypt -f .env.local");
    let shell = "V_SHELL=shell V_ALSO_IN_SHELL=shell V_ALSO_IN_SHELL_PLAIN=shell";

    let expected =
        app_values(&project, &format!("{shell} dotenvx run -q -f .env.local -f .env -- {DUMP}"));
    assert_eq!(expected["V_OTHER_FILE"], "<local>");
    let highest =
        app_values(&project, &format!("{shell} git env run --inherited highest -- {DUMP}"));
    assert_eq!(highest, expected);
    let lowest = app_values(&project, &format!("{shell} git env run -- {DUMP}"));
    assert_eq!(lowest["V_ALSO_IN_SHELL"], "file");
}

#[test]
#[ignore = "needs sops and age"]
fn the_app_gets_the_same_values_as_under_sops_exec_env() {
    let rows = r#"V_BARE@=two words # no comment
V_SINGLE@='pa$word'
V_DOUBLE@="${V_BARE@} $V_SHELL"
V_BACKSLASH@=C:\dir\\x\$
V_LINES@=first\nsecond
V_EMPTY@=
V_SPACES@=  x
V_NUMBER@=007
V_ALSO_IN_SHELL@=file
"#;
    let project = with_sops(&(rows.replace('@', "") + &rows.replace('@', "_unencrypted")));
    let shell = "V_SHELL=shell V_ALSO_IN_SHELL=shell";

    let expected = app_values(&project, &format!("{shell} sops exec-env .env \"{DUMP}\""));
    assert_eq!(expected["V_SINGLE_unencrypted"], "'pa$word'");
    assert_eq!(app_values(&project, &format!("{shell} git env run -- {DUMP}")), expected);
}

#[test]
#[ignore = "needs dotenvx, sops and age"]
fn looking_runs_no_tool_and_decrypted_values_stay_secret() {
    for (project, command) in [
        (with_dotenvx(PLAIN), "`dotenvx set GREETING -f .env`"),
        (with_sops(PLAIN), "`sops edit .env`"),
    ] {
        project.write(".git-env.toml", "[vars.GREETING]\nrequired = true\npattern = '^hello$'\n");
        project.commit_all();
        project.take_tool_calls();
        let listing = project.git_env(["list"]).stdout_has("GREETING").stdout_has("***redacted***");
        assert_eq!(listing.stderr, "");
        assert_eq!(project.git_env(["status"]).stderr, "");
        assert_eq!(project.check_problems(&[]), [""; 0]);
        project.git_env(["init", "--yes"]);
        project.try_git_env(["get", "GREETING"]).exits(1).stderr_has("is a secret");
        let refusal = project.try_git_env(["set", "GREETING=hi"]).exits(1);
        refusal.stderr_has(command).stderr_has("`git env import .env --encrypt`");
        let overridden = ["run", "--set", "API_TOKEN=a", "--set", "GREETING=hello", "--", "true"];
        project.git_env(overridden);
        project.try_git_env(["export"]).exits(1).stderr_has("API_TOKEN, GREETING");
        assert_eq!(project.take_tool_calls(), 0);

        project.git_env(["show", ".env", "--reveal"]).stdout_has("plum-tree-1");
        assert_eq!(project.get_with(["-f", ".env", "GREETING"]), "hello");
        let masked =
            project.sh("mkdir ~/tmp; TMPDIR=~/tmp git env run --redact -- printenv API_TOKEN");
        assert_eq!(masked.stdout, "***redacted***\n");
        assert_eq!(project.sh("ls -A ~/tmp").stdout, "");
        for file in [files_under(&project.home), files_under(&project.dir)].concat() {
            let bytes = std::fs::read(&file).unwrap_or_default();
            assert!(!contains_text(&bytes, "plum-tree-1"), "{file:?}");
        }
        project.write("notes.txt", "plum-tree-1\n");
        project.git(["add", "notes.txt"]);
        project.try_git_with_identity(["commit", "-qm", "leak"]).exits(1);
    }
}

#[test]
#[ignore = "needs dotenvx"]
fn a_dotenvx_file_and_its_keys_are_in_snapshots_and_history() {
    let project = with_dotenvx(PLAIN);
    project.git_env(["snapshot", "create", "first"]);
    project.sh("dotenvx set GREETING hi");
    let diff = project.git_env(["diff", "first"]).stdout_has("GREETING").stdout;
    assert!(!diff.contains("+API_TOKEN"), "{diff}");
    project.git_env(["log"]).stdout_has("GREETING");

    project.sh("rm .env .env.keys && git env snapshot restore first --yes");
    assert_eq!(run_and_print(&project, "GREETING"), "hello");
    project.sh("dotenvx set GREETING again && git env restore -f .env --yes");
    assert_eq!(run_and_print(&project, "GREETING"), "hello");
    project.git_env(["undo"]);
    assert_eq!(run_and_print(&project, "GREETING"), "again");

    // The restore skips a file that has been committed since, so that file needs its new key.
    project.sh("dotenvx decrypt && grep GREETING .env > new && rm .env.keys && mv new .env");
    project.sh("dotenvx encrypt && git add -f .env");
    project.commit_all();
    project.try_git_env(["snapshot", "restore", "first", "--yes"]).stderr_has("may need its keys");
    assert_eq!(run_and_print(&project, "GREETING"), "again");
}

#[test]
#[ignore = "needs dotenvx"]
fn a_dotenvx_project_runs_no_command_and_no_program_that_git_tracks() {
    let project = with_dotenvx(PLAIN);
    project.sh("dotenvx set COMMAND '$(touch ~/ran)'; rm -f ~/ran");
    project.write("Envfile", "not valid {\n");
    project.try_git_env(["run", "--", "true"]).exits(1).stderr_has("COMMAND has a $(command)");
    project.write(".env.local", "COMMAND=mine\n");
    assert_eq!(run_and_print(&project, "GREETING"), "hello");
    project.sh("test ! -e ~/ran");

    // Now only the project has dotenvx.
    project.sh("mkdir -p node_modules/.bin && mv ~/bin/dotenvx node_modules/.bin
        for program in git node sh printenv; do ln -s \"$(command -v $program)\" ~/bin; done");
    let run = "PATH=~/bin:node_modules/.bin git env run -- printenv GREETING";
    assert_eq!(project.sh(run).stdout, "hello\n");
    project.git(["add", "-f", "node_modules"]);
    project.take_tool_calls();
    project.try_sh(run).exits(1).stderr_has("dotenvx is not installed");
    assert_eq!(project.take_tool_calls(), 0);
}

#[test]
#[ignore = "needs sops and age"]
fn sops_files_with_other_names_and_formats_are_decrypted() {
    let project = with_sops("A=1\n");
    let as_dotenv = "--input-type dotenv --output-type dotenv";
    for (file, options) in [
        (".env.production", ""),
        (".env.enc", as_dotenv),
        ("secrets.enc.env", ""),
        (".sops.env", ""),
    ] {
        project.write(file, PLAIN);
        project.sh(&format!("{ENCRYPT} {options} {file}"));
        let settings = format!("layers = [\"{file}\"]\n[vars.GREETING]\nrequired = true\n");
        project.write(".git-env.toml", settings);
        assert_eq!(run_and_print(&project, "GREETING"), "hello", "{file}");
        assert_eq!(project.git_env(["show", file, "--reveal"]).stdout, PLAIN);
        assert_eq!(project.check_problems(&[]), [""; 0], "{file}");
        project.git_env(["status"]);
        project.git_env(["list"]);
        project.sh(&format!("git env snapshot create && rm {file} && git env restore -f {file}"));
        assert_eq!(run_and_print(&project, "GREETING"), "hello", "{file}");
    }
    for file in ["app.yaml", "app.json"] {
        project.write(file, r#"{"db": {"pool": 5, "user": "plum"}, "tags": []}"#);
        project.sh(&format!("{ENCRYPT} {file}"));
        assert_eq!(project.get_with(["-f", file, "db.user"]), "plum");
        project.git_env(["get", "-f", file, "db", "--reveal"]).stdout_has("plum");
        project.git_env(["show", file, "--reveal"]).stdout_has("plum");
        project.try_git_env(["show", file]).exits(1).stderr_has("--reveal");
    }
}

#[test]
#[ignore = "needs sops and age"]
fn a_failure_of_sops_names_its_cause() {
    let project = with_sops(PLAIN);
    let fails_with = |cause: &str| {
        project.try_git_env(["run", "--", "touch", "started"]).exits(1).stderr_has(cause);
        assert!(!project.has("started"));
    };
    project.sh("cp .env good && grep -v GREETING good > .env");
    fails_with("MAC mismatch");
    project.sh("mv good .env && rm ~/age-key");
    fails_with("cannot decrypt .env: sops has no key");
    project.sh("printf '#!/bin/sh\\nexec sleep 60\\n' > ~/bin/sops");
    project.write(".git-env.toml", "[references]\ntimeout = \"1s\"\n");
    fails_with("sops did not answer within 1s");
}

#[test]
#[ignore = "needs sops and age"]
fn sops_asks_only_the_vault_that_the_user_has_chosen() {
    let project = with_sops(PLAIN);
    let server = TcpListener::bind("127.0.0.1:0").unwrap();
    server.set_nonblocking(true).unwrap();
    let address = format!("http://{}", server.local_addr().unwrap());
    let fields = [
        ("vault_address", address.as_str()),
        ("engine_path", "transit"),
        ("key_name", "app"),
        ("created_at", "2024-01-01T00:00:00Z"),
        ("enc", "vault:v1:AAAA"),
    ];
    for (name, value) in fields {
        project.append(".env", format!("sops_hc_vault__list_0__map_{name}={value}\n"));
    }
    project.write("app.yaml", "name: plum\n");
    project.sh(&format!("{ENCRYPT} app.yaml"));
    let key = fields.map(|(name, value)| format!("{name}: \"{value}\"")).join(", ");
    project.append("app.yaml", format!("    hc_vault: [{{{key}}}]\n"));
    let shell = "VAULT_TOKEN=made-up VAULT_MAX_RETRIES=0 SOPS_DECRYPTION_ORDER=hc_vault";
    let commands = ["run -- printenv GREETING", "get -f app.yaml name --reveal"];

    for command in commands {
        project.sh(&format!("{shell} git env {command}"));
    }
    project.sh("rm ~/age-key");
    for command in commands {
        let run = project.try_sh(&format!("{shell} git env {command}"));
        run.exits(1).stderr_has("that is not your VAULT_ADDR");
    }
    assert!(server.accept().is_err());

    let shell = format!("{shell} VAULT_CLIENT_TIMEOUT=1 VAULT_ADDR={address}");
    project.try_sh(&format!("{shell} git env run -- true")).exits(1);
    assert!(server.accept().is_ok());
}

#[test]
#[ignore = "needs dotenvx"]
fn a_decrypted_reference_in_a_tracked_file_needs_consent() {
    let project = with_dotenvx("A=1\n");
    project.sh("printf '#!/bin/sh\\ntouch ~/asked\\n' > ~/bin/op && chmod +x ~/bin/op");
    project.sh("dotenvx set TOKEN op://dev/db/password && grep -q 'TOKEN=.*encrypted:' .env");
    project.commit_all();
    project.try_git_env(["run", "--", "true"]).exits(1).stderr_has("reference allow");
    project.sh("test ! -e ~/asked");
}

#[test]
#[ignore = "needs sops and age"]
fn a_restore_restarts_a_service_with_the_old_version_of_a_sops_file() {
    let (project, port) = Sandbox::with_server(PLAIN);
    project.use_encryption_tool("sops");
    project.sh(&format!("age-keygen -o ~/age-key && {ENCRYPT} .env"));
    project.git_env(["snapshot", "create", "first"]);
    project.sh(r#"sops set .env '["GREETING"]' '"hi"' && git env service restart"#);
    assert_eq!(server_variable(port, "GREETING").unwrap(), "hi");
    project.git_env(["snapshot", "restore", "first", "--yes"]);
    assert_eq!(server_variable(port, "GREETING").unwrap(), "hello");
}

#[test]
#[ignore = "needs dotenvx"]
fn a_shell_under_dotenvx_run_neither_shows_nor_keeps_the_values() {
    let (project, port) = Sandbox::with_server("WORD=plum-tree-1\nPRINT=WORD\n");
    project.use_encryption_tool("dotenvx");
    project.sh("dotenvx encrypt -k WORD");
    project.write(".env.local", "LINK=db/${WORD}\n");
    let settings = project.read(".git-env.toml");
    let under_dotenvx = |script: &str| {
        let run = project.sh(&format!("dotenvx run -q -- sh -c '{script}'"));
        assert!(!run.both_streams().contains("plum"), "{run}");
        run
    };
    let looks = "git env list; git env get WORD; git env get LINK; git env explain WORD; \
        git env export -o out; cat out; rm out; git env service logs; git env service inspect";

    project.write(".git-env.toml", format!("inherited = 'highest'\n{settings}"));
    under_dotenvx(&format!("git env service start && {{ {looks}; }}"))
        .stdout_has("starting with ***")
        .stderr_has("web gets WORD from the shell");

    project.write(".git-env.toml", settings);
    let change = "dotenvx set WORD plum-tree-2 > /dev/null && git env service restart --stale";
    under_dotenvx(&format!("{change} && {{ {looks}; }}"));
    assert_eq!(server_variable(port, "WORD").unwrap(), "plum-tree-2");
}

#[test]
#[ignore = "needs dotenvx, sops and age"]
fn history_shows_one_mask_for_each_encrypted_value() {
    for (project, removal) in [
        (with_dotenvx(PLAIN), "dotenvx del GREETING -f .env"),
        (with_sops(&format!("# Why.\n{PLAIN}")), r#"sops unset .env '["GREETING"]'"#),
    ] {
        project.git_env(["snapshot", "create", "first"]);
        project.git_env(["snapshot", "show", "first"]).stdout_has("GREETING");
        project.try_git_env(["unset", "GREETING"]).exits(1).stderr_has(&format!("`{removal}`"));
        project.sh(removal);
        let shown = project.sh("git env status && git env log && git env diff first");
        let shown = shown.stdout_has("-GREETING=***redacted***\n").stdout;
        for noise in ["ENC[", "encrypted:", "sops_", "PUBLIC_KEY"] {
            assert!(!shown.contains(noise), "{shown}");
        }
        let refusal = project.try_git_env(["restore", "first", "--key", "GREETING"]).exits(1);
        refusal.stderr_has("has encrypted its file").stderr_has("-f .env`");
    }
}

#[test]
#[ignore = "needs sops and age"]
fn init_declares_the_tracked_files_of_sops() {
    for settings in [None, Some("# Ours.\n[scan]\n")] {
        let project = with_sops(PLAIN);
        project.write("config/secrets.yaml", "user: plum\n");
        project.write("secrets.json", r#"{"user": "plum"}"#);
        project.write("pod.yaml", "apiVersion: v1\nkind: Secret\n");
        project.sh(&format!(
            "mv .env secrets.enc.env && for file in config/* secrets.json pod.yaml; do {ENCRYPT} $file; done"
        ));
        if let Some(settings) = settings {
            project.write(".git-env.toml", settings);
        }
        project.commit_all();
        project.git_env(["run", "--", "true"]).stderr_has(r#"layers = ["secrets.enc.env""#);

        project.git_env(["init", "--yes"]);
        let written = project.read(".git-env.toml");
        assert!(
            written.contains(r#"files = ["secrets.json", "config/secrets.yaml"]"#),
            "{written}"
        );
        assert_eq!(run_and_print(&project, "GREETING"), "hello");
        project.git_env(["init", "--yes"]);
        assert_eq!(project.read(".git-env.toml"), written);

        project
            .sh(r#"for file in config/* secrets.json; do sops set $file '["user"]' '"fig"'; done"#);
        let diff = project.git_env(["diff", "init"]).stdout_has("metadata of sops").stdout;
        assert!(
            diff.contains("+user: ") && !diff.contains("ENC[") && !diff.contains("mac"),
            "{diff}"
        );
        project.git_env(["restore", "init", "--yes"]);
        assert_eq!(project.get_with(["-f", "config/secrets.yaml", "user"]), "plum");
    }
}
