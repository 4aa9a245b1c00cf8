//! A reference that someone else may have written is fetched only after the user has allowed it.

use super::{REFERENCE, password, project_with_vault, value_in_app};
use crate::sandbox::{Sandbox, Terminal, column};

#[track_caller]
fn assert_needs_consent(project: &Sandbox, flags: &str) {
    let refused = project.try_sh(&format!("git env run --yes {flags} -- true")).exits(1);
    refused.stderr_has("git env reference allow");
}

fn commit_file(project: &Sandbox, file: &str, content: &str) {
    project.write(file, content);
    project.git(["add", "-f", file]);
    project.commit_all();
}

#[test]
fn a_tracked_reference_is_allowed_by_its_name_and_its_text() {
    let (project, op) = project_with_vault("");
    commit_file(&project, ".env", &format!("A={REFERENCE}\nB={REFERENCE}\n"));
    assert_needs_consent(&project, "--no-check");
    project.try_git_env(["get", "A", "--reveal"]).exits(1);
    project.try_git_env(["check", "--fetch"]).exits(1);
    let listed = project.git_env_json(["reference", "list"]);
    assert_eq!(column(&listed["references"], "reason"), ["tracked"; 2]);
    assert_eq!(op.calls(), [""; 0]);

    project.git_env(["reference", "allow", "A"]).stdout_has(REFERENCE);
    assert_eq!(project.get("A"), password());
    assert_needs_consent(&project, "");
    project.try_git_env(["reference", "allow", "C"]).exits(1);
    project.git_env(["reference", "allow"]);
    project.sh("git worktree add -q ../feature && git clone -q . ../clone");
    assert_eq!(value_in_app(&project.at(project.dir.join("../feature")), "", "B"), password());
    assert_needs_consent(&project.at(project.dir.join("../clone")), "");

    project.write(".env", "A=op://dev/db/port\n");
    assert_needs_consent(&project, "");
    project.git_env(["set", "A=op://dev/db/tls", "--apply"]);
    assert_eq!(value_in_app(&project, "", "A"), "true");
    project.git_env(["reference", "deny"]);
    assert_needs_consent(&project, "");
    project.git(["checkout", ".env"]);
    assert_needs_consent(&project, "");
    assert_eq!(project.git_env_json(["reference", "clear-cache"])["cleared"], false);
}

#[test]
fn every_way_from_git_to_a_reference_needs_consent() {
    let line = format!("A={REFERENCE}");
    let track = "git add -f";
    let cases = [
        (format!("printf '[overrides.ci]\\nA = \"{REFERENCE}\"' > .git-env.toml"), "--profile ci"),
        (format!("echo {line} > .env && git env encrypt A --apply"), ""),
        (format!("echo {line} > shared && {track} shared && ln -sf shared .env"), ""),
        (format!("echo {line} > own && ln -s own link && {track} link && ln -sf link .env"), ""),
        (format!("git init -q in && echo {line} > in/.env && git -C in add -f .env"), "-s in"),
        (
            format!(
                "echo V=dev > .env && {track} .env && echo 'A=op://${{V}}/db/password' > .env.local"
            ),
            "",
        ),
        (format!("echo {REFERENCE} > part && {track} part && echo 'A=$file:part' > .env"), ""),
    ];
    for (setup, flags) in cases {
        let (project, op) = project_with_vault("");
        project.sh(&setup);
        if flags == "-s in" {
            project.write(".git-env.toml", "[services.in]\ncommand = \"true\"\ndir = \"in\"\n");
        }
        assert_needs_consent(&project, flags);
        assert_eq!(op.calls(), [""; 0], "{setup}");
        project.git_env(["reference", "allow"]).stdout_has(REFERENCE);
        assert_eq!(value_in_app(&project, flags, "A"), password(), "{setup}");
    }
}

#[test]
fn a_copy_of_a_tracked_reference_still_needs_consent() {
    for copy in ["git env template fill --apply", "rm .env && git env init --yes"] {
        let (project, op) = project_with_vault("");
        commit_file(&project, ".env.example", &format!("DB_PASSWORD={REFERENCE}\n"));
        project.sh(copy);
        assert!(project.read(".env").contains(REFERENCE), "{copy}");
        assert_needs_consent(&project, "");
        project.git_env(["mv", "DB_PASSWORD", "RENAMED", "--apply"]);
        assert_needs_consent(&project, "");
        project.sh("git worktree add -q ../feature && git env hub sync --to feature");
        assert_needs_consent(&project.at(project.dir.join("../feature")), "");
        assert_eq!(op.calls(), [""; 0]);
    }
}

#[test]
fn a_copy_that_another_program_made_still_needs_consent() {
    let template = format!("echo A={REFERENCE} > .env.example && git add .env.example");
    let tracked = format!("echo A={REFERENCE} > .env && git add -f .env");
    let commit = "git -c user.name=a -c user.email=a@example.com commit -qm x --no-verify";
    let in_utf16 = "iconv -t UTF-16 .env.example > .env && cp .env .env.example && git add -u";
    for setup in [
        format!("{template} && cp .env.example .env"),
        format!("{template} && cp .env.example .env && git env init --yes"),
        format!("git env init --yes && {template} && git env status && cp .env.example .env"),
        format!("{template} && git env write .env --apply < .env.example"),
        format!("{template} && {in_utf16}"),
        format!("{tracked} && ! git env run -- true && mv .env .env.local && git rm -qf .env"),
        format!("{tracked} && {commit} && git rm -q --cached .env"),
    ] {
        let (project, op) = project_with_vault("");
        project.sh(&setup);
        assert_needs_consent(&project, "");
        assert_eq!(op.calls(), [""; 0], "{setup}");
    }
}

#[test]
fn a_reference_that_the_user_wrote_first_stays_theirs_in_the_template() {
    let (project, _op) = project_with_vault("");
    commit_file(&project, "notes.md", &format!("{REFERENCE}-of-someone-else\n"));
    project.write(".env", format!("A={REFERENCE}\n"));
    assert_eq!(value_in_app(&project, "", "A"), password());
    commit_file(&project, ".env.example", &format!("A={REFERENCE}\n"));
    project
        .sh("GIT_TRACE=~/trace git env run -- true && test -s ~/trace && ! grep -w grep ~/trace");
}

#[test]
fn a_refused_set_allows_nothing_and_a_refused_run_fetches_nothing() {
    let (project, op) = project_with_vault("");
    project.write(".git-env.toml", "[vars]\nPORT = { type = \"port\" }\n");
    commit_file(&project, ".env", &format!("A={REFERENCE}\n"));
    project.write(".env.local", "OWN=op://dev/db/port\n");
    for flag in ["--apply", "--temporary"] {
        project.try_git_env(["set", &format!("A={REFERENCE}"), "PORT=abc", flag]).exits(1);
        assert_needs_consent(&project, "");
    }
    assert_eq!(op.calls(), [""; 0]);
    project.git_env(["set", &format!("A={REFERENCE}"), "--apply"]);
    assert_eq!(value_in_app(&project, "", "A"), password());
}

#[test]
fn consent_to_a_relative_path_holds_for_one_directory() {
    let (project, _op) = project_with_vault("");
    let line = "A='ref+sops://secrets.yaml#/key'\n";
    commit_file(&project, ".env", line);
    project.git_env(["reference", "allow"]);
    commit_file(&project, "other/.env", line);
    let listed = project.git_env_json(["reference", "list"]);
    assert_eq!(column(&listed["references"], "allowed"), [true, false]);
}

#[test]
#[ignore = "needs sops"]
fn a_reference_in_an_encrypted_file_is_shown_before_it_is_allowed() {
    let (project, _op) = project_with_vault(&format!("A={REFERENCE}\n"));
    project.use_encryption_tool("sops");
    project.sh("age-keygen -o ~/age-key && sops encrypt -i --age $(age-keygen -y ~/age-key) .env");
    project.try_git_env(["run", "--", "true"]).exits(1).stderr_has(".env has it encrypted");
    project.git_env(["reference", "list"]).stderr_has(".env was not read");
    let listed = project.git_env_json(["reference", "list", "--reveal"]);
    assert_eq!(column(&listed["references"], "reference"), [REFERENCE]);
    assert_eq!(column(&listed["references"], "reason"), ["encoded"]);
    project.git_env(["reference", "allow"]);
    assert_eq!(value_in_app(&project, "", "A"), password());
}

#[test]
fn a_reference_in_the_users_pipe_is_their_own() {
    let (project, _op) = project_with_vault("");
    commit_file(&project, ".env.example", &format!("A={REFERENCE}\n"));
    project.sh("rm .env && mkfifo .env");
    let served = |line: &str, command: &str| {
        let script = format!("echo '{line}' > .env & git env {command}; s=$?; kill $!; exit $s");
        project.try_sh(&script)
    };
    let line = format!("A={REFERENCE}");
    project.git_env(["reference", "list"]).stderr_has(".env was not read");
    served(&line, "reference list --reveal").exits(0).stdout_has(&line);
    served(&line, "run -- printenv A").exits(0).stdout_has(&password());
    served("A=op://${V:-dev}/db/port", "run -- true").exits(1).stderr_has("built from");
    project.git_env(["reference", "deny"]);
    served(&line, "run -- true").exits(1).stderr_has("reference allow");
}

#[test]
fn a_version_that_git_had_checked_out_still_needs_consent() {
    let (project, op) = project_with_vault("");
    project.commit_all();
    project.git(["checkout", "-qb", "theirs"]);
    commit_file(&project, ".env", &format!("A={REFERENCE}\n"));
    project.git_env(["snapshot", "create", "theirs"]);
    project.git(["checkout", "-q", "-"]);
    project.git_env(["restore", "theirs"]);
    assert_needs_consent(&project, "");
    // A tool such as direnv may have put the reference into the shell.
    project.write(".env", "A=plain\n");
    let script = format!("A={REFERENCE} git env run --inherited highest -- true");
    project.try_sh(&script).exits(1).stderr_has("reference allow");
    assert_eq!(op.calls(), [""; 0]);
}

#[test]
fn the_users_own_reference_needs_no_consent_wherever_it_is_copied() {
    let (project, _op) = project_with_vault(&format!("A={REFERENCE}\n"));
    project.commit_all();
    project.git_env(["mv", "A", "B", "--apply"]);
    project.sh("git worktree add -q ../feature && git env hub sync --to feature");
    assert_eq!(value_in_app(&project.at(project.dir.join("../feature")), "", "B"), password());
    assert_eq!(value_in_app(&project, "--set C=op://dev/db/port", "C"), "5432");
    project.git_env(["set", "--temporary", "D=op://dev/db/tls"]);
    assert_eq!(value_in_app(&project, "", "D"), "true");
}

#[test]
#[ignore = "needs tmux"]
fn on_a_terminal_run_asks_once() {
    let (project, op) = project_with_vault("");
    commit_file(&project, ".env", "PORT=op://dev/db/port\n");
    let terminal = Terminal::open(&project);
    let command = "git env run -- printenv PORT";
    assert!(terminal.enter(command, "[y/N]").contains("PORT=op://dev/db/port"));
    terminal.enter("", "reference allow");
    assert_eq!(op.calls(), [""; 0]);
    terminal.enter(command, "[y/N]");
    terminal.enter("y", "5432");
    assert_eq!(value_in_app(&project, "", "PORT"), "5432");
}
