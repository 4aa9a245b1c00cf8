//! The pre-commit hook and `scan --staged`.

use crate::sandbox::{BASE62, Sandbox, column, github_token, private_key, random_text};

fn with_hook_installed(env: &str) -> Sandbox {
    let project = Sandbox::new(env);
    project.git_env(["hook", "install"]);
    project.write("app.py", "print(1)\n");
    project.commit_all();
    project
}

#[test]
fn a_commit_with_a_secret_is_refused_with_file_and_line_and_without_the_secret() {
    let project = with_hook_installed("DB_PASSWORD=plum-tree-1\n");
    let aws_id = format!("AKIA{}", random_text("id", &BASE62[10..36], 16));
    for (secret, named) in [
        (github_token("a"), "GitHub token"),
        (aws_id, "AWS access key id"),
        (private_key("a"), "private key"),
        ("plum-tree-1".into(), "the value of DB_PASSWORD"),
    ] {
        project.write("src/a b.py", format!("import os\n\nlogin(\"\"\"{secret}\"\"\")\n"));
        project.git(["add", "."]);
        let output = project
            .try_git_with_identity(["commit", "-m", "leak"])
            .exits(1)
            .stderr_has(&format!("src/a b.py:3: {named}"))
            .both_streams();
        assert!(secret.lines().all(|line| !output.contains(line)), "{output}");
    }
    assert_eq!(project.git(["rev-list", "--count", "HEAD"]).stdout, "1\n");
    insta::assert_snapshot!(project.transcript(&["git env scan --staged"]), @r#"
    $ git env scan --staged
    [stdout]
    src/a b.py:3: the value of DB_PASSWORD [project-secret FINGERPRINT]
        login("""***redacted***
    [stderr]
    error: found 1 secret
    hint: this value is already in your config; read it from the environment instead
    hint: if it is not a secret, run `git env scan allow FINGERPRINT`, or put `git-env:allow` on its line
    hint: if DB_PASSWORD is never a secret, put `DB_PASSWORD = { secret = false }` under [vars] in .git-env.toml
    [exit 1]
    "#);
}

#[test]
fn the_scan_reads_the_index_that_the_commit_uses() {
    let project = with_hook_installed("");
    project.git(["config", "color.ui", "always"]);
    project.write(".gitattributes", "*.py -diff\n");
    project.write("app.py", github_token("b"));
    project.try_git_with_identity(["commit", "-am", "leak"]).exits(1).stderr_has("app.py:1");
    project
        .try_git_with_identity(["commit", "-m", "leak", "app.py"])
        .exits(1)
        .stderr_has("app.py:1");
    project.git(["add", "app.py"]);
    project.write("app.py", "clean\n");
    project.try_git_with_identity(["commit", "-m", "leak"]).exits(1).stderr_has("app.py:1");
    project.git(["add", "app.py"]);
    project.write("app.py", github_token("b"));
    assert_eq!(project.git_with_identity(["commit", "-qm", "clean"]).both_streams(), "");
}

#[test]
fn only_what_the_commit_introduces_is_reported() {
    let project = with_hook_installed("");
    let old = format!("{}\n{}", github_token("old"), "filler\n".repeat(20));
    project.write("app.py", &old);
    project.git_with_identity(["commit", "-qam", "old", "--no-verify"]);
    project.write(
        "moved.py",
        format!("# new line\n{old}{} # git-env:allow\n", github_token("allowed")),
    );
    project.remove("app.py");
    project.git(["add", "-A"]);
    project.git_env(["scan", "--staged"]);
    project.sh(&format!("echo {} >> moved.py && git add -A", github_token("new")));
    let findings =
        project.try_git_env(["scan", "--staged", "--json"]).exits(1).json()["findings"].clone();
    assert_eq!(column(&findings, "line"), [24]);
    assert!(findings[0]["rule"] == "github-token" && findings[0]["commit"].is_null());
}

#[test]
fn past_and_encoded_secrets_are_found_and_weak_secrets_are_not() {
    let project = Sandbox::new(
        "TOKEN=old/plum-1\nDB_PASSWORD=postgres\nAPP_SECRET=shared-dev-1\nAPI_KEY=your-key-here\n",
    );
    project.write(".env.example", "APP_SECRET=shared-dev-1\n");
    project.write("api/.env", "MAIL_PASSWORD=never-touched-1\n");
    project.commit_all();
    project.git_env(["set", "TOKEN=new-plum-2", "--apply"]);
    project.run("rm", ["-r", "../.local/share"]);
    project.write(
        "notes.md",
        "postgres shared-dev-1 your-key-here\n?t=old%2Fplum-1\nnever-touched-1\n",
    );
    project.write(
        "wide.txt",
        "\u{feff}new-plum-2".encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>(),
    );
    project.git(["add", "."]);
    let findings =
        project.try_git_env(["scan", "--staged", "--json"]).exits(1).json()["findings"].clone();
    assert_eq!(column(&findings, "variable"), ["TOKEN", "MAIL_PASSWORD", "TOKEN"]);
    project.git(["reset", "-q"]);
    project.git(["add", "-f", ".env"]);
    project.try_git_env(["scan", "--staged"]).exits(1).stdout_has(".env:1: the value of TOKEN");
}

#[test]
fn install_is_idempotent_keeps_an_existing_hook_and_uninstall_puts_it_back() {
    let project = Sandbox::new("");
    let theirs = "#!/bin/sh\necho theirs ran\ntest ! -e veto\n";
    project.write(".git/hooks/pre-commit", theirs);
    project.run("chmod", ["+x", ".git/hooks/pre-commit"]);
    project.try_git_env(["hook", "status"]).exits(1);
    assert_eq!(project.git_env_json(["hook", "install"])["changed"], true);
    assert_eq!(project.git_env_json(["hook", "install"])["changed"], false);
    project.git_env(["hook", "status"]);
    project.git(["add", "."]);
    project.git_with_identity(["commit", "-m", "one"]).stderr_has("theirs ran");
    project.write("veto", "");
    project.try_git_with_identity(["commit", "--allow-empty", "-m", "two"]).exits(1);

    project.run("chmod", ["-x", ".git/hooks/pre-commit"]);
    project.try_git_env(["hook", "status"]).exits(1);
    project.git_env(["hook", "install"]);
    project.git_env(["hook", "status"]);
    project.git_env(["hook", "uninstall"]);
    assert_eq!(
        (
            project.read(".git/hooks/pre-commit").as_str(),
            project.mode(".git/hooks/pre-commit") & 0o100
        ),
        (theirs, 0o100)
    );
    assert!(!project.has(".git/hooks/pre-commit.before-git-env"));
}

#[test]
fn the_hook_finds_the_program_outside_path_and_blocks_if_it_is_deleted() {
    let project = Sandbox::new("");
    project.run("mkdir", ["../it's here"]);
    project.run("cp", ["../bin/git-env", "../it's here/"]);
    project.remove("../bin/git-env");
    project.sh("\"../it's here/git-env\" hook install");
    project.git(["add", "."]);
    // PATH contains only git, in case git-env is installed on this machine.
    project.run("mkdir", ["../short"]);
    project.sh("ln -s \"$(command -v git)\" ../short/git");
    let commit =
        "PATH=$HOME/short git -c user.name=t -c user.email=t@example.com commit --allow-empty -m x";
    project.sh(commit);
    project.remove("../it's here/git-env");
    project.try_sh(commit).exits(1).stderr_has("git-env was not found");
}

#[test]
fn a_global_hooks_directory_is_not_written_to() {
    let project = Sandbox::new("");
    project.sh("git config --global core.hooksPath ~/hooks");
    project.try_git_env(["hook", "install"]).exits(1).stderr_has("add the line");
    project.write("../hooks/pre-commit", "#!/bin/sh\ngit env scan --staged --quiet\n");
    project.run("chmod", ["+x", "../hooks/pre-commit"]);
    project.git_env(["hook", "status"]);
}

#[test]
fn a_scan_that_cannot_run_does_not_pass() {
    let project = with_hook_installed("");
    project.sh("echo new > new.txt && git add new.txt && rm -f .git/objects/$(git rev-parse :new.txt | sed 's|..|&/|')");
    project.try_git_env(["scan", "--staged"]).exits(2);
}

#[test]
fn this_repository_passes_its_own_scan() {
    let project = Sandbox::new("");
    let source = env!("CARGO_MANIFEST_DIR");
    project.sh(&format!("for part in src tests docs examples hooks benches README.md .git-env-allow; do cp -R '{source}'/$part . || exit; done"));
    project.git(["add", "."]);
    assert!(
        project.git_env(["scan", "--staged", "--json"]).json()["files_scanned"].as_u64().unwrap()
            > 100
    );
}

#[test]
fn a_hook_that_depends_on_its_name_is_not_moved() {
    let project = Sandbox::new("");
    let theirs = "#!/bin/sh\ncase $(basename \"$0\") in pre-commit) exit 1;; esac\n";
    project.write(".git/hooks/pre-commit", theirs);
    project.try_git_env(["hook", "install"]).exits(1).stderr_has("add the line");
    assert_eq!(project.read(".git/hooks/pre-commit"), theirs);
}

#[test]
fn a_linked_work_tree_is_checked_for_secrets_of_the_main_work_tree() {
    let main = with_hook_installed("TOKEN=put-it-here-Zork\n");
    main.git(["worktree", "add", "-q", "../linked"]);
    let linked = main.at("../linked");
    linked.write("notes.txt", "put-it-here-Zork\n");
    linked.git(["add", "."]);
    linked
        .try_git_with_identity(["commit", "-m", "leak"])
        .exits(1)
        .stderr_has("the value of TOKEN");
}

#[test]
fn an_excerpt_leaves_out_other_values_on_the_line() {
    let project = with_hook_installed("DB_PASSWORD=kiwi\n");
    project.write("app.py", format!("f('kiwi', 'Winter2024!', '{}')", github_token("c")));
    project.git(["add", "."]);
    project.try_git_env(["scan", "--staged"]).exits(1).stdout_has("\n    '***redacted***\n");
}

#[test]
fn a_hook_that_ignores_the_scan_result_is_not_seen_as_installed_and_added_lines_are_kept() {
    let project = Sandbox::new("");
    project.write(".git/hooks/pre-commit", "#!/bin/sh\ngit env scan --staged\necho lint ok\n");
    project.run("chmod", ["+x", ".git/hooks/pre-commit"]);
    project.try_git_env(["hook", "status"]).exits(1);
    project.write("leak.txt", github_token("heeded"));
    project.git_env(["hook", "install"]);
    project.git(["add", "."]);
    project.append(".git/hooks/pre-commit", "echo mine\n");
    project.try_git_with_identity(["commit", "-m", "leak"]).exits(1);
    project.git_env(["hook", "install"]).stderr_has("had lines that git env did not write");
    project.run("grep", ["mine", ".git/hooks/pre-commit.edited"]);
}

#[test]
fn a_hook_that_pipes_the_scan_or_runs_it_in_the_background_is_not_seen_as_installed() {
    let project = Sandbox::new("A=1\n");
    for (ending, counts) in [
        ("| tee log", false),
        ("&", false),
        ("; true", false),
        ("| cat || exit", false),
        (">&2 || exit 1", true),
        ("; exit $?", true),
        ("2>&1 # first; always", true),
    ] {
        project
            .write(".git/hooks/pre-commit", format!("#!/bin/sh\ngit env scan --staged {ending}\n"));
        let status = project.try_sh("chmod +x .git/hooks/pre-commit; git env hook status --json");
        assert_eq!(status.json()["installed"], counts, "{ending}");
    }
}

#[test]
fn uninstall_keeps_each_hook_that_the_user_extended() {
    let project = Sandbox::new("A=1\n");
    for (line, kept) in [("echo one", "pre-commit.edited"), ("echo two", "pre-commit.edited-2")] {
        project.sh(&format!("git env hook install && echo {line} >> .git/hooks/pre-commit"));
        project.git_env(["hook", "uninstall"]).stderr_has(kept);
        assert!(project.read(&format!(".git/hooks/{kept}")).ends_with(&format!("{line}\n")));
    }
    assert!(!project.has(".git/hooks/pre-commit") && !project.has(".git/hooks/pre-push.edited"));
}

#[test]
fn a_committed_hook_in_another_language_or_encoding_is_left_as_it_is() {
    let project = Sandbox::new("A=1\n");
    project.write("hooks/pre-commit", "#!/usr/bin/env fish\ntrue\n");
    project
        .try_sh("git config core.hooksPath hooks; git env hook install")
        .exits(1)
        .stderr_has("plain shell");
    project.write("hooks/pre-commit", "#!/usr/bin/env bash\ntrue\n");
    project.git_env(["hook", "install"]);
    project.sh("printf '# caf\\351\\n' >> hooks/pre-commit");
    project.run("cp", ["hooks/pre-commit", "was"]);
    project.try_git_env(["hook", "uninstall"]).exits(1).stderr_has("not UTF-8");
    project.run("cmp", ["was", "hooks/pre-commit"]);
}
