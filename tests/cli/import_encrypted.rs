//! `import` of files that the real dotenvx and sops have encrypted.

use serde_json::json;

use crate::import::{app_values, assert_has_values, awkward_values};
use crate::sandbox::Sandbox;

const DOTENVX_OPTIONS: &str = "--no-armor --no-native --no-1password --no-bitwarden";
const PLAIN: &str = "NOTE=plum-tree-1\nPIN=abc\nDB_PASSWORD='pa$word #1'\nURL=\"x/${NOTE}\"\n\
                     LINES=\"one\ntwo\"\nCOLOR_PLAIN=red\n";

/// A project with these committed dotenvx files.
fn with_dotenvx(files: &[(&str, &str)]) -> Sandbox {
    let project = Sandbox::new("");
    project.write(".gitignore", ".env.keys\n");
    for (file, content) in files {
        project.write(file, content);
        project.sh(&format!("dotenvx encrypt -f {file} {DOTENVX_OPTIONS}"));
    }
    project.commit_all();
    project
}

/// A project in whose HOME sops finds an age key, on Linux and on macOS.
fn with_age_key() -> Sandbox {
    let project = Sandbox::new("");
    project.write(".gitignore", "");
    project
        .sh("mkdir -p ~/.config/sops/age ~/Library && age-keygen -o ~/.config/sops/age/keys.txt");
    project.sh("ln -s ~/.config ~/'Library/Application Support'");
    project
}

fn sops_encrypt(project: &Sandbox, file: &str, content: &str) {
    project.write(file, content);
    let key = "$(age-keygen -y ~/.config/sops/age/keys.txt)";
    project.sh(&format!("SOPS_DISABLE_VERSION_CHECK=1 sops encrypt -i --age {key} {file}"));
}

#[test]
#[ignore = "needs dotenvx"]
fn a_tracked_dotenvx_file_moves_to_a_personal_layer_and_its_values_stay_secret() {
    let project = with_dotenvx(&[(".env", PLAIN)]);
    let mut expected = project.sh(&format!("dotenvx get --strict {DOTENVX_OPTIONS}")).json();
    expected.as_object_mut().unwrap().remove("DOTENV_PUBLIC_KEY");
    assert_eq!(expected["URL"], "x/plum-tree-1");
    project.write(".env.local", "COLOR_PLAIN=mine\n");
    project.write(".git/info/exclude", ".env.local\n");

    project.write("tracked.env", "");
    project.git(["add", "tracked.env"]);
    let refused = project.try_git_env(["import", ".env", "-f", "tracked.env"]).exits(1);
    refused.stderr_has("is a secret, and git tracks tracked.env");

    let staged = project.git_env(["import", ".env"]).stdout_has("+COLOR_PLAIN=red");
    let staged = staged.stderr_has(".env.local wins over it").stderr_has("your own value of COLOR");
    let mut output = staged.both_streams();
    for command in [&["diff"][..], &["status"], &["apply"], &["list"], &["show", ".env.local"]] {
        output += &project.git_env(command).both_streams();
    }
    for value in ["plum-tree", "=abc", "pa$word", "one\n"] {
        assert!(!output.contains(value), "{value} in {output}");
    }
    project.git(["diff", "--exit-code"]);
    assert!(!project.read(".env.local").contains("DOTENV_"));
    project.write("notes.txt", "see plum-tree-1\n");
    project.try_git_env(["scan", "notes.txt"]).exits(1);

    project.run("rm", [".env", ".env.keys"]);
    assert_has_values(&app_values(&project, &[]), &expected);
}

#[test]
#[ignore = "needs dotenvx"]
fn each_environment_keeps_its_own_values_during_a_migration() {
    for flags in [&["--apply"][..], &["--apply", "--encrypt"]] {
        let project =
            with_dotenvx(&[(".env", "NOTE=dev-1\n"), (".env.production", "NOTE=live-1\n")]);
        for file in [".env", ".env.production"] {
            project.git_env([&["import", file], flags].concat());
            assert_eq!(app_values(&project, &[])["NOTE"], "dev-1");
            assert_eq!(app_values(&project, &["-e", "production"])["NOTE"], "live-1");
        }
        let untracked = project.git(["status", "--porcelain"]).stdout;
        let shared = "?? .env.encrypted\n?? .env.production.encrypted\n";
        assert_eq!(untracked, if flags.contains(&"--encrypt") { shared } else { "" });
        project.run("rm", [".env", ".env.production", ".env.keys"]);
        assert_eq!(app_values(&project, &[])["NOTE"], "dev-1");
        assert_eq!(app_values(&project, &["-e", "production"])["NOTE"], "live-1");
    }
}

#[test]
#[ignore = "needs dotenvx"]
fn the_hint_works_if_the_app_reads_no_other_plain_layer() {
    let project = with_dotenvx(&[(".env", PLAIN)]);
    project.write(".git-env.toml", "loader = \"dotenv\"\n");
    project.write(".gitignore", ".env*\n!.env");
    project.write(".env.old", "KEPT=1\n");
    let refused = project.try_git_env(["import", ".env"]).exits(1).stderr_has("add `--encrypt`");
    let refused = refused.stderr_has("the app loads only .env, and");
    let steps = refused.stderr.rsplit('`').nth(1).unwrap();
    let source = project.read(".env");
    project.run("mv", [".env.keys", "../keys"]);
    project.try_sh(steps).exits(1);
    assert_eq!(project.read(".env"), source);
    project.run("mv", ["../keys", ".env.keys"]);
    project.sh(steps);
    assert_eq!([project.read(".env.old.2"), project.read(".env.old")], [&*source, "KEPT=1\n"]);
    project.git(["check-ignore", ".env"]);
    assert_eq!(app_values(&project, &[])["DB_PASSWORD"], "pa$word #1");
}

#[test]
#[ignore = "needs dotenvx"]
fn a_dotenvx_file_can_come_through_a_pipe_but_not_without_its_key() {
    let project = with_dotenvx(&[(".env", PLAIN)]);
    project.sh("git show HEAD:.env | git env import - --apply");
    assert_eq!(project.get_with(["-f", ".env.local", "NOTE"]), "plum-tree-1");
    project.run("rm", [".env.keys", ".env.local"]);
    project.try_git_env(["import", ".env", "--apply"]).exits(1).stderr_has("dotenvx");
    assert!(!project.has(".env.local"));
}

#[test]
#[ignore = "needs dotenvx"]
fn a_dotenvx_file_cannot_copy_a_value_of_the_shell_or_run_a_command() {
    let project = with_dotenvx(&[(".env", "NOTE=plum-tree-1\n")]);
    project.append(".env", "COPY_PLAIN=\"a\\$b/${FROM_SHELL:-none}/$NOTE\"\n");
    project.sh("FROM_SHELL=mine git env import .env --apply").stderr_has("reference in COPY_PLAIN");
    assert!(!project.read(".env.local").contains("mine"));
    assert_eq!(project.get("COPY_PLAIN"), "a$b/none/plum-tree-1");
    project.append(".env", "USER_PLAIN=$(touch started)\n");
    project.try_git_env(["import", ".env"]).exits(1).stderr_has("USER_PLAIN has a $(command)");
    assert!(!project.has("started"));
}

#[test]
#[ignore = "needs sops and age"]
fn a_tracked_sops_file_moves_to_an_encrypted_layer_that_a_teammate_can_read() {
    let project = with_age_key();
    // For sops, quotes are a part of the value.
    sops_encrypt(&project, ".env", "NOTE=\"plum-tree-1\"\nLINES=a\\nb # c\nHOST=${HOME}\n");
    // sops does not know this name, and wraps the whole file in JSON.
    sops_encrypt(&project, ".env.production", "NOTE=plum-tree-2\n");
    project.commit_all();
    for file in [".env", ".env.production"] {
        let run = project.git_env(["import", file, "--encrypt", "--apply"]);
        assert!(!run.stderr_has(&format!("`git rm {file}`")).both_streams().contains("plum-tree"));
    }
    project.git(["diff", "--exit-code"]);
    project.sh("HOME=~/bob git env key show | git env key add bob -");
    project.git(["rm", ".env", ".env.production"]);
    project.commit_all();
    project.git(["clone", ".", "../clone"]);
    let get = |arguments: &str| {
        project.sh(&format!("cd ../clone && HOME=~/bob git env get --reveal {arguments}")).stdout
    };
    assert_eq!(get("NOTE") + &get("LINES") + &get("HOST"), "\"plum-tree-1\"\na\nb # c\n${HOME}\n");
    assert_eq!(get("NOTE -e production"), "plum-tree-2\n");
}

#[test]
#[ignore = "needs sops and age"]
fn sops_json_and_yaml_are_imported_from_anywhere_unless_they_are_nested() {
    for file in ["../secrets.json", "../secrets.yaml"] {
        let project = with_age_key();
        let mut values = awkward_values();
        values["WORKERS"] = json!(4);
        sops_encrypt(&project, file, &values.to_string());
        project.run("mv", [file, "../renamed"]);
        project.write(".gitignore", ".env\n");
        let output = project.git_env(["import", "../renamed", "--apply"]).both_streams();
        assert!(!output.contains("grüße") && !output.contains("WORKERS=4"), "{output}");
        values["WORKERS"] = json!("4");
        assert_has_values(&app_values(&project, &[]), &values);
        assert!(!project.read(".env").contains("sops"));

        sops_encrypt(&project, file, r#"{"NEW": "1", "db": {"host": "plum"}}"#);
        let refused = project.try_git_env(["import", file, "--apply"]).stderr_has("db");
        let refused = refused.stderr_has(&format!("{file}: db holds"));
        assert!(!refused.stderr.contains("plum") && !project.read(".env").contains("NEW"));
    }
}

#[test]
#[ignore = "needs sops and age"]
fn a_secret_is_masked_however_it_is_written_for_the_loader() {
    let values = ["hunter$two${HOST}", r"hunter\\$three", "hunter's ${A} \"b\"", "hunter#$four$"];
    for loader in ["python", "next", "compose", "laravel", "rails", "symfony", "bun"] {
        let project = with_age_key();
        project.write(".gitignore", ".env\n");
        project.write(".git-env.toml", format!("loader = \"{loader}\"\n"));
        // Not every loader can be given every value.
        let values =
            if matches!(loader, "python" | "symfony") { &values[..] } else { &values[..1] };
        let rows = values.iter().enumerate().map(|(at, value)| format!("B{at}={value}\n"));
        sops_encrypt(&project, "../s.env", &rows.collect::<String>());
        let mut output = project.git_env(["import", "../s.env", "--apply"]).both_streams();
        for command in ["log", "show .env", "list", "check", "run -- true"] {
            output += &project.sh(&format!("git env {command}")).both_streams();
        }
        output += &project.try_git_env(["get", "B0"]).exits(1).both_streams();
        for text in ["hunter", "only a part", "read differently"] {
            assert!(!output.contains(text), "{loader}: {output}");
        }
        assert_eq!(app_values(&project, &[])["B0"], values[0]);
        project.write("notes.txt", project.read(".env"));
        project.try_git_env(["scan", "notes.txt"]).exits(1).stdout_has("B0");
    }
}

#[test]
#[ignore = "needs dotenvx"]
fn a_reference_still_follows_a_higher_layer_after_a_migration() {
    let project = with_dotenvx(&[(".env", "HOST=shared\nURL=http://${HOST}/x\nBARE=$HOST/y\n")]);
    project.write(".env.local", "HOST=mine\n");
    let expected = json!({"HOST": "mine", "URL": "http://mine/x", "BARE": "mine/y"});
    assert_has_values(&app_values(&project, &[]), &expected);
    project.git_env(["import", ".env", "--encrypt", "--apply"]);
    project.run("rm", [".env", ".env.keys"]);
    assert_has_values(&app_values(&project, &[]), &expected);
    project.git_env(["show", ".env.encrypted", "--reveal"]).stdout_has("${HOST}/y");
}

#[test]
#[ignore = "needs dotenvx"]
fn public_values_do_not_become_secrets_because_they_were_encrypted() {
    let template = "MAIL_HOST=email-server\nMAIL_FROM=support@yourapp.com\n";
    let settings = "PORT=31337\nDEBUG=true\nAPP_URL=http://localhost:3000/app\n";
    let values = format!("{template}{settings}NOTE=plum-tree-1\nPIN=31338\n");
    for command in ["run -- true", "import .env --apply", "import .env --encrypt --apply"] {
        let project = with_dotenvx(&[(".env", &values)]);
        project.write(".env.example", template);
        project.write("README.md", format!("{template}{settings}"));
        project.commit_all();
        project.sh(&format!("git env {command}"));
        project.git_env(["scan", ".env.example", "README.md"]);
        if project.has(".env.local") {
            let shown = project.git_env(["show", ".env.local"]);
            shown.stdout_has(template).stdout_has(settings).stdout_has("PIN=***");
        }
        project.append(".env.example", "NOTE=plum-tree-1\n");
        project.try_git_env(["scan", ".env.example"]).exits(1).stdout_has("NOTE");
    }
}

#[test]
#[ignore = "needs sops and age"]
fn a_dry_run_and_a_refused_import_remember_no_secret() {
    let project = with_age_key();
    project.write(".env", "REGION=eu\nZONE=north-west-1\n");
    project.commit_all();
    sops_encrypt(&project, "../s.env", "REGION=us\nZONE=north-west-1\nNOTE=plum-tree-1\n");
    let planned = project.git_env(["import", "../s.env", "--dry-run"]).both_streams();
    assert!(!planned.contains("plum-tree") && !planned.contains("=us"), "{planned}");
    project.try_git_env(["import", "../s.env", "-f", ".env", "--apply"]).exits(1);
    project.git_env(["show", ".env"]).stdout_has("REGION=eu\nZONE=north-west-1\n");
}
