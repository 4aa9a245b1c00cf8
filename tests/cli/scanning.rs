//! `scan` of the index, of files and of history, and what lets a finding pass.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use crate::sandbox::{Sandbox, column, github_token};

fn findings(project: &Sandbox, arguments: &str) -> Value {
    let run = project.sh(&format!("git env scan --json {arguments}"));
    let findings = run.json()["findings"].clone();
    run.exits(i32::from(findings != json!([])));
    findings
}

fn paths(project: &Sandbox, arguments: &str) -> Vec<Value> {
    column(&findings(project, arguments), "path")
}

/// Commits a token in `file`, and returns the commit.
fn leak(project: &Sandbox, file: &str) -> String {
    project.write(file, format!("{}\n", github_token(file)));
    project.commit_all();
    project.ok("git rev-parse HEAD").stdout.trim().to_owned()
}

#[test]
fn files_are_those_that_git_tracks_or_would_add() {
    let project = Sandbox::new("TOKEN=plum-tree-1\n");
    project.write("deep/down/here/.env", "DB_PASSWORD=far-plum-2\n");
    for file in ["tracked.log", ".hidden/a", "src/new.py", "ignored/b"] {
        project.write(file, github_token(file));
    }
    project.write("src/own.py", "far-plum-2");
    project.ok("git add tracked.log src/own.py && printf '*.log\\nignored/\\n' >> .gitignore && ln -s ignored/b link && mkfifo pipe");
    assert_eq!(paths(&project, ""), [".hidden/a", "src/new.py", "src/own.py", "tracked.log"]);
    assert_eq!(paths(&project.at("src"), "new.py ../.hidden"), [".hidden/a", "src/new.py"]);
    assert_eq!(paths(&project, "ignored"), ["ignored/b"]);
    project.sh("git env scan missing").exits(2).says("cannot scan missing");
}

#[test]
fn files_are_scanned_outside_a_repository_too() {
    let folder = Sandbox::bare();
    folder.write(".gitignore", "ignored\n");
    for file in [".hidden", "a/b.txt", "ignored"] {
        folder.write(file, github_token(file));
    }
    assert_eq!(paths(&folder, ""), [".hidden", "a/b.txt"]);
    assert_eq!(paths(&folder, "a"), ["a/b.txt"]);
    folder.sh("git env scan --staged").exits(2).says("not inside a git repository");
}

#[test]
fn what_is_not_scanned_is_said() {
    let project = Sandbox::new("");
    project.write("fixtures/a.txt", github_token("a"));
    project.write(".git-env.toml", "[scan]\nallow_paths = [\"fixtures/\"]\n");
    project
        .ok("git init -q nested && git env scan")
        .says("fixtures/a.txt: scan.allow_paths")
        .says("a repository of its own");
    // Root can read any file, but not one whose name is too long to open.
    project.ok("git update-index --add --cacheinfo 100644,$(git hash-object -w .env),$(printf 'x%.0s' $(seq 300))");
    project.sh("git env scan").exits(2).says("not scanned: xxx");
}

#[test]
fn history_names_the_first_commit_of_each_secret_once() {
    let project = Sandbox::new("TOKEN=plum-tree-1\n");
    let first = leak(&project, "a.txt");
    project.ok("git env snapshot create && echo more >> a.txt");
    project.commit_all();
    project.ok("git mv a.txt moved.txt && git checkout -qb side");
    project.commit_all();
    let side = leak(&project, "side.txt");
    project.ok("git checkout -q main");
    project.git("merge -q --no-ff --no-commit side").exits(0);
    let merge = leak(&project, "in-the-merge.txt");
    project.ok("git rm -q *.txt");
    project.commit_all();

    assert_eq!(paths(&project, ""), [""; 0]);
    let all = findings(&project, "--history");
    assert_eq!(column(&all, "path"), ["in-the-merge.txt", "side.txt", "a.txt"]);
    assert_eq!(column(&all, "commit"), [merge, side, first.clone()]);
    assert_eq!(paths(&project, &format!("--history {first}..side")), ["side.txt"]);
    project.sh("git env scan --history nonsense").exits(2);
}

#[test]
fn history_of_many_blobs_misses_none() {
    let project = Sandbox::new("");
    (0..300).for_each(|n| {
        project.write(
            &format!("f{n}"),
            if n % 50 == 0 { github_token(&n.to_string()) } else { n.to_string() },
        )
    });
    project.ok("git add .");
    assert_eq!(paths(&project, "--staged").len(), 6);
    project.commit_all();
    assert_eq!(paths(&project, "--history").len(), 6);
}

#[test]
fn a_shallow_clone_that_cuts_the_range_is_an_error() {
    let project = Sandbox::new("");
    for _ in 0..3 {
        project.commit_all();
    }
    project.ok("git clone -q --depth 2 file://$PWD ../shallow");
    let clone = project.at("../shallow");
    clone.sh("git env scan --history").exits(2).says("git fetch --unshallow");
    clone.ok("git env scan --history HEAD~1..");
}

#[test]
fn the_index_is_read_right_whatever_its_form_and_the_files_names() {
    for setting in [
        "git update-index --split-index",
        "git update-index --index-version 4",
        "git sparse-checkout set --sparse-index src",
        "git config diff.x.textconv true && echo '* diff=x' > .git/info/attributes && git config diff.orderFile .gitignore",
    ] {
        let project = Sandbox::new("");
        leak(&project, "other/old.txt");
        project.ok(setting);
        project.write("src/caf\u{e9} \"q\"\n:x", github_token("odd"));
        project.write("src/long.js", format!("{} {}", "x;".repeat(1 << 20), github_token("long")));
        project.ok("git add src && echo later > src/intent && git add -N src/intent");
        assert_eq!(
            paths(&project, "--staged"),
            ["src/caf\u{e9} \"q\"\n:x", "src/long.js"],
            "{setting}"
        );
    }
}

#[test]
fn a_submodule_and_an_amend_are_no_obstacle() {
    let project = Sandbox::new("");
    project.ok("git init -q inner");
    let inner = project.at("inner");
    leak(&inner, "theirs.txt");
    leak(&project, "old.txt");
    project.ok("git env hook install");
    leak(&inner, "more.txt");
    project.git("commit -qa --amend -m bump").exits(0);
    project.ok(&format!("echo {} >> old.txt", github_token("new")));
    project.git("commit -a --amend -m more").exits(1).says("old.txt:2");
}

#[test]
fn a_secret_that_moves_is_old_and_one_that_is_copied_is_new() {
    let project = Sandbox::new("");
    leak(&project, "a.txt");
    project.ok("cp a.txt b.txt && echo more >> a.txt && git add .");
    assert_eq!(paths(&project, "--staged"), ["b.txt"]);
    project.ok("echo gone > a.txt && git add . && git env scan --staged");
}

#[test]
fn own_secrets_are_found_inside_base64_but_not_the_templates_default() {
    let project = Sandbox::new("TOKEN=plum-tree-1\nAPP_SECRET=shared-dev-1\n");
    project.write(".env.example", "APP_SECRET=shared-dev-1\n");
    for user in ["a", "ab", "abc"] {
        project.write(user, BASE64_STANDARD.encode(format!("{user}:plum-tree-1")));
    }
    project.ok("git add .");
    assert_eq!(column(&findings(&project, "--staged"), "variable"), ["TOKEN"; 3]);

    let real = crate::sandbox::noise("real", crate::sandbox::BASE62, 32);
    project.ok(&format!(
        "git rm -qf a ab abc && echo API_KEY={real} | tee -a .env >> .env.example && git add ."
    ));
    assert_eq!(paths(&project, "--staged"), [".env.example"]);
}

#[test]
fn an_ignored_env_file_is_refused_only_if_it_holds_a_secret() {
    let project = Sandbox::new("PORT=1\nDB_PASSWORD=postgres\n");
    project
        .ok("git add -f .env && git env scan --staged && echo PIN=4711 >> .env && git add -f .env");
    assert_eq!(column(&findings(&project, "--staged"), "rule"), ["ignored-env-file"]);
}

#[test]
fn a_fingerprint_survives_a_move_and_covers_no_other_secret() {
    for (old, new) in
        [(github_token("old"), github_token("new")), ("Falcon2031".into(), "Harbor1977".into())]
    {
        let project = Sandbox::new("");
        project.write("a.yml", format!("password: {old}\n"));
        let fingerprint = findings(&project, "")[0]["fingerprint"].as_str().unwrap().to_owned();
        project
            .ok(&format!("git env scan allow {fingerprint} && git env scan allow {fingerprint}"));
        project.write("a.yml", format!("# moved\ndb:\n  password: {old}\n"));
        project.ok("git add . && git env scan --staged && git env scan").says("1 allowed");
        project.write("a.yml", format!("password: {new}\n"));
        assert_eq!(paths(&project, ""), ["a.yml"]);
        assert!(!project.read(".git-env-allow").contains(&old));
    }
}

#[test]
fn the_fingerprint_of_a_weak_password_does_not_depend_on_it() {
    let project = Sandbox::new("");
    let fingerprints = |first: &str| {
        project.write("a.yml", format!("password: {first}\nother_password: Garden1999\n"));
        column(&findings(&project, ""), "fingerprint")
    };
    let printed = fingerprints("Falcon2031");
    assert_eq!(printed, fingerprints("Harbor1977"));
    project.ok(&format!("git env scan allow {}", printed[1].as_str().unwrap()));
    assert_eq!(column(&findings(&project, ""), "line"), [1]);
    project.sh("git env scan allow 0123456789ab").exits(2).says("no finding has the fingerprint");
}

#[test]
fn a_baseline_lets_what_is_there_pass() {
    let project = Sandbox::new("");
    leak(&project, "gone.txt");
    project.ok("git rm -q gone.txt");
    leak(&project, "kept.txt");
    project.ok("git env scan allow --all && git env scan");
    assert_eq!(paths(&project, "--history"), ["gone.txt"]);
    project.ok("git env scan allow --all --history && git env scan --history");
    // As an editor on Windows would save it.
    project.write(
        ".git-env-allow",
        format!("\u{feff}{}", project.read(".git-env-allow").replace('\n', "\r\n")),
    );
    leak(&project, "new.txt");
    assert_eq!(paths(&project, "--history"), ["new.txt"]);
}

#[test]
fn other_scanners_allow_comments_are_honoured() {
    let project = Sandbox::new("");
    let line = |comment: &str| format!("x = '{}'  # {comment}\n", github_token(comment));
    project.write(
        "a.py",
        ["git-env:allow", "gitleaks:allow", "pragma: allowlist secret", "nothing"]
            .map(line)
            .concat(),
    );
    assert_eq!(column(&findings(&project, ""), "line"), [4]);
}

#[test]
fn a_project_adds_rules_and_secret_names_for_scan_and_redaction_alike() {
    let project = Sandbox::new("NOTE=acme-0042\nDOOR_CODE=7391\n");
    let settings = "[scan]\nsecret_names = [\"*_CODE\"]\n[[scan.rules]]\nid = \"acme\"\ndescription = \"Acme ticket\"\n";
    project.write(".git-env.toml", format!("{settings}pattern = 'acme-[0-9]{{4}}'\n"));
    project.write("a.py", "f('acme-1234')\ngate_code = '8642'\n");
    assert_eq!(
        column(&findings(&project, ""), "description"),
        ["Acme ticket", "password in gate_code"]
    );
    assert_eq!(column(&project.json("list")["variables"], "is_secret"), [true, true]);
    project.write(".git-env.toml", format!("{settings}pattern = 'acme-[0-9'\n"));
    project
        .sh("git env scan")
        .exits(2)
        .says(".git-env.toml:6: invalid pattern: unclosed character class");
}

#[test]
fn sarif_has_the_findings_and_no_secret() {
    let project = Sandbox::new("");
    project.write("a b.py", format!("\nx = '{}'\n", github_token("sarif")));
    let run = project.sh("git env scan --format sarif").exits(1);
    assert!(!run.all().contains(&github_token("sarif")));
    let sarif = run.json();
    let (driver, result) = (&sarif["runs"][0]["tool"]["driver"], &sarif["runs"][0]["results"][0]);
    assert_eq!(
        (&sarif["version"], &driver["rules"][0]["id"]),
        (&json!("2.1.0"), &result["ruleId"])
    );
    assert_eq!(
        result["locations"][0]["physicalLocation"],
        json!({
            "artifactLocation": { "uri": "a%20b.py" },
            "region": { "startLine": 2, "snippet": { "text": "x = '***redacted***" } },
        })
    );
}

#[test]
fn an_env_file_that_was_forced_in_stays_a_secret() {
    let project = Sandbox::new("DB_PASSWORD='a long/phrase of mine'\n");
    project.ok("git add -f .env");
    project.write("php.json", r"a long\/phrase of mine");
    project.write(
        "urls.txt",
        "a%20long/phrase%20of%20mine\na%20long%2fphrase%20of%20mine\na+long%2Fphrase+of+mine\n",
    );
    project.commit_all();
    assert_eq!(
        paths(&project, "--history"),
        ["urls.txt", "urls.txt", "urls.txt", "php.json", ".env"]
    );
}

#[test]
fn history_reports_a_sample_that_became_real_config() {
    let project = Sandbox::new("");
    project.write("tests/a.yml", "db_password: Winter2024!\n");
    project.commit_all();
    project.ok("git mv tests/a.yml prod.yml && git env scan --staged");
    project.commit_all();
    assert_eq!(paths(&project, "--history"), ["prod.yml"]);
    project.ok("rm prod.yml && git env scan").says("prod.yml: it is deleted, or not checked out");
}

#[test]
fn one_name_of_a_secret_does_not_excuse_it_under_another() {
    let value = crate::sandbox::noise("both", "0123456789abcdef", 32);
    let project = Sandbox::new(&format!("A_ID={value}\n"));
    project.write("notes.txt", format!("use {value}\n"));
    project.ok(&format!(
        "git env snapshot create && git env scan && git env set Z_SECRET={value} --apply"
    ));
    project.sh("git env scan").exits(1).says("the value of Z_SECRET");
    project.sh("rm .env && git env scan").exits(1).says("the value of Z_SECRET");
}
