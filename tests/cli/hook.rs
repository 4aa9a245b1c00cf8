//! The pre-commit hook and `scan --staged`.

use crate::sandbox::{BASE62, Sandbox, column, github_token, noise, private_key};

fn guarded(env: &str) -> Sandbox {
    let project = Sandbox::new(env);
    project.ok("git env hook install");
    project.write("app.py", "print(1)\n");
    project.commit_all();
    project
}

#[test]
fn a_commit_with_a_secret_is_refused_with_file_and_line_and_without_the_secret() {
    let project = guarded("DB_PASSWORD=plum-tree-1\n");
    let aws_id = format!("AKIA{}", noise("id", &BASE62[10..36], 16));
    for (secret, named) in [
        (github_token("a"), "GitHub token"),
        (aws_id, "AWS access key id"),
        (private_key("a"), "private key"),
        ("plum-tree-1".into(), "the value of DB_PASSWORD"),
    ] {
        project.write("src/a b.py", format!("import os\n\nlogin(\"\"\"{secret}\"\"\")\n"));
        project.ok("git add .");
        let output =
            project.git("commit -m leak").exits(1).says(&format!("src/a b.py:3: {named}")).all();
        assert!(secret.lines().all(|line| !output.contains(line)), "{output}");
    }
    assert_eq!(project.ok("git rev-list --count HEAD").stdout, "1\n");
    insta::assert_snapshot!(project.transcript(&["git env scan --staged"]), @r#"
    $ git env scan --staged
    src/a b.py:3: the value of DB_PASSWORD [project-secret FINGERPRINT]
        login("""***redacted***
    error: found 1 secret
    hint: your config has it already, so read it from the environment
    hint: if it is no secret, run `git env scan allow FINGERPRINT`, or put `git-env:allow` on its line
    hint: if DB_PASSWORD is not a secret at all, put `DB_PASSWORD = { secret = false }` under [vars] in .git-env.toml
    [exit 1]
    "#);
}

#[test]
fn the_scan_reads_the_index_that_the_commit_uses() {
    let project = guarded("");
    project.ok("git config color.ui always && echo '*.py -diff' > .gitattributes");
    project.write("app.py", github_token("b"));
    project.git("commit -am leak").exits(1).says("app.py:1");
    project.git("commit -m leak app.py").exits(1).says("app.py:1");
    project.ok("git add app.py && echo clean > app.py");
    project.git("commit -m leak").exits(1).says("app.py:1");
    project.ok("git add app.py");
    project.write("app.py", github_token("b"));
    assert_eq!(project.git("commit -qm clean").exits(0).all(), "");
}

#[test]
fn only_what_the_commit_introduces_is_reported() {
    let project = guarded("");
    let old = format!("{}\n{}", github_token("old"), "filler\n".repeat(20));
    project.write("app.py", &old);
    project.git("commit -qam old --no-verify").exits(0);
    project.write(
        "moved.py",
        format!("# new line\n{old}{} # git-env:allow\n", github_token("allowed")),
    );
    project.ok("rm app.py && git add -A && git env scan --staged");
    project.ok(&format!("echo {} >> moved.py && git add -A", github_token("new")));
    let findings = project.sh("git env scan --staged --json").exits(1).json()["findings"].clone();
    assert_eq!(column(&findings, "line"), [24]);
    assert!(findings[0]["rule"] == "github-token" && findings[0]["commit"].is_null());
}

#[test]
fn earlier_and_encoded_secrets_are_found_and_weak_ones_are_not() {
    let project = Sandbox::new(
        "TOKEN=old/plum-1\nDB_PASSWORD=postgres\nAPP_SECRET=shared-dev-1\nAPI_KEY=your-key-here\n",
    );
    project.write(".env.example", "APP_SECRET=shared-dev-1\n");
    project.write("api/.env", "MAIL_PASSWORD=never-touched-1\n");
    project.commit_all();
    project.ok("git env set TOKEN=new-plum-2 --apply && rm -r ../.local/share");
    project.write(
        "notes.md",
        "postgres shared-dev-1 your-key-here\n?t=old%2Fplum-1\nnever-touched-1\n",
    );
    project.write(
        "wide.txt",
        "\u{feff}new-plum-2".encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>(),
    );
    let findings =
        project.sh("git add . && git env scan --staged --json").exits(1).json()["findings"].clone();
    assert_eq!(column(&findings, "variable"), ["TOKEN", "MAIL_PASSWORD", "TOKEN"]);
    project
        .sh("git reset -q && git add -f .env && git env scan --staged")
        .exits(1)
        .says(".env:1: the value of TOKEN");
}

#[test]
fn install_is_idempotent_keeps_an_existing_hook_and_uninstall_puts_it_back() {
    let project = Sandbox::new("");
    let theirs = "#!/bin/sh\necho theirs ran\ntest ! -e veto\n";
    project.write(".git/hooks/pre-commit", theirs);
    project.sh("chmod +x .git/hooks/pre-commit && git env hook status").exits(1);
    assert_eq!(project.json("hook install")["changed"], true);
    assert_eq!(project.json("hook install")["changed"], false);
    project.ok("git env hook status && git add .");
    project.git("commit -m one").exits(0).says("theirs ran");
    project.write("veto", "");
    project.git("commit --allow-empty -m two").exits(1);

    project.sh("chmod -x .git/hooks/pre-commit && git env hook status").exits(1);
    project.ok("git env hook install && git env hook status && git env hook uninstall");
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
fn the_hook_works_off_path_and_blocks_if_the_program_is_gone() {
    let project = Sandbox::new("");
    project
        .ok("mkdir \"../it's here\" && cp ../bin/git-env \"../it's here/\" && rm ../bin/git-env");
    project.ok("\"../it's here/git-env\" hook install && git add .");
    // PATH keeps git alone, in case the program is installed on this machine.
    project.ok("mkdir ../short && ln -s \"$(command -v git)\" ../short/git");
    let commit =
        "PATH=$HOME/short git -c user.name=t -c user.email=t@example.com commit --allow-empty -m x";
    project.ok(commit);
    project
        .sh(&format!("rm \"../it's here/git-env\" && {commit}"))
        .exits(1)
        .says("git-env was not found");
}

#[test]
fn a_hooks_folder_of_all_repositories_is_not_written_to() {
    let project = Sandbox::new("");
    project
        .sh("git config --global core.hooksPath ~/hooks && git env hook install")
        .exits(1)
        .says("add the line");
    project.write("../hooks/pre-commit", "#!/bin/sh\ngit env scan --staged --quiet\n");
    project.ok("chmod +x ../hooks/pre-commit && git env hook status");
}

#[test]
fn a_scan_that_cannot_run_does_not_pass() {
    let project = guarded("");
    project.ok("echo new > new.txt && git add new.txt && rm -f .git/objects/$(git rev-parse :new.txt | sed 's|..|&/|')");
    project.sh("git env scan --staged").exits(2);
}

#[test]
fn this_repository_passes_its_own_scan() {
    let project = Sandbox::new("");
    let source = env!("CARGO_MANIFEST_DIR");
    project.ok(&format!("for part in src tests docs examples hooks benches README.md; do cp -R '{source}'/$part . || exit; done"));
    assert!(
        project.ok("git add . && git env scan --staged --json").json()["files_scanned"]
            .as_u64()
            .unwrap()
            > 100
    );
}

#[test]
fn a_hook_that_depends_on_its_name_is_not_moved() {
    let project = Sandbox::new("");
    let theirs = "#!/bin/sh\ncase $(basename \"$0\") in pre-commit) exit 1;; esac\n";
    project.write(".git/hooks/pre-commit", theirs);
    project.sh("git env hook install").exits(1).says("add the line");
    assert_eq!(project.read(".git/hooks/pre-commit"), theirs);
}

#[test]
fn a_linked_work_tree_is_checked_for_the_main_ones_secrets() {
    let main = guarded("TOKEN=put-it-here-Zork\n");
    main.ok("git worktree add -q ../linked");
    let linked = main.at("../linked");
    linked.ok("echo put-it-here-Zork > notes.txt && git add .");
    linked.git("commit -m leak").exits(1).says("the value of TOKEN");
}

#[test]
fn an_excerpt_leaves_out_other_values_on_the_line() {
    let project = guarded("DB_PASSWORD=sesame\n");
    project.write("app.py", format!("f('sesame', 'Winter2024!', '{}')", github_token("c")));
    project.sh("git add . && git env scan --staged").exits(1).says("\n    '***redacted***\n");
}

#[test]
fn a_hook_that_ignores_the_scans_answer_does_not_count_and_added_lines_are_kept() {
    let project = Sandbox::new("");
    project.write(".git/hooks/pre-commit", "#!/bin/sh\ngit env scan --staged\necho lint ok\n");
    project.sh("chmod +x .git/hooks/pre-commit && git env hook status").exits(1);
    project.write("leak.txt", github_token("heeded"));
    project.ok("git env hook install && git add . && echo 'echo mine' >> .git/hooks/pre-commit");
    project.git("commit -m leak").exits(1);
    project
        .ok("git env hook install && grep mine .git/hooks/pre-commit.edited")
        .says("had other lines");
}

#[test]
fn a_hook_whose_scan_ends_in_a_pipe_or_in_the_background_does_not_count() {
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
        let status = project.sh("chmod +x .git/hooks/pre-commit; git env hook status --json");
        assert_eq!(status.json()["installed"], counts, "{ending}");
    }
}

#[test]
fn uninstall_keeps_each_hook_that_was_added_to() {
    let project = Sandbox::new("A=1\n");
    for (line, kept) in [("echo one", "pre-commit.edited"), ("echo two", "pre-commit.edited-2")] {
        project.ok(&format!("git env hook install && echo {line} >> .git/hooks/pre-commit"));
        project.ok("git env hook uninstall").says(kept);
        assert!(project.read(&format!(".git/hooks/{kept}")).ends_with(&format!("{line}\n")));
    }
    assert!(!project.has(".git/hooks/pre-commit") && !project.has(".git/hooks/pre-push.edited"));
}

#[test]
fn a_committed_hook_in_another_language_or_encoding_is_left_as_it_is() {
    let project = Sandbox::new("A=1\n");
    project.write("hooks/pre-commit", "#!/usr/bin/env fish\ntrue\n");
    project
        .sh("git config core.hooksPath hooks; git env hook install")
        .exits(1)
        .says("plain shell");
    project.write("hooks/pre-commit", "#!/usr/bin/env bash\ntrue\n");
    project.ok(r"git env hook install && printf '# caf\351\n' >> hooks/pre-commit && cp hooks/pre-commit was");
    project.sh("git env hook uninstall").exits(1).says("not UTF-8");
    project.ok("cmp was hooks/pre-commit");
}
