//! `scan` of the index, of files and of history, and the ways to allow a finding.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use crate::sandbox::{BASE62, Sandbox, column, github_token, random_text};

fn findings(project: &Sandbox, arguments: &[&str]) -> Value {
    let run = project.try_git_env([&["scan", "--json"], arguments].concat());
    let findings = run.json()["findings"].clone();
    run.exits(i32::from(findings != json!([])));
    findings
}

fn finding_paths(project: &Sandbox, arguments: &[&str]) -> Vec<Value> {
    column(&findings(project, arguments), "path")
}

/// Commits a token in `file`, and returns the commit.
fn commit_token(project: &Sandbox, file: &str) -> String {
    project.write(file, format!("{}\n", github_token(file)));
    project.commit_all();
    project.git(["rev-parse", "HEAD"]).stdout.trim().to_owned()
}

#[test]
fn scan_reads_the_files_that_git_tracks_or_would_add() {
    let project = Sandbox::new("TOKEN=plum-tree-1\n");
    project.write("deep/down/here/.env", "DB_PASSWORD=far-plum-2\n");
    for file in ["tracked.log", ".hidden/a", "src/new.py", "ignored/b"] {
        project.write(file, github_token(file));
    }
    project.write("src/own.py", "far-plum-2");
    project.git(["add", "tracked.log", "src/own.py"]);
    project.sh("printf '*.log\\nignored/\\n' >> .gitignore");
    project.run("ln", ["-s", "ignored/b", "link"]);
    project.run("mkfifo", ["pipe"]);
    assert_eq!(
        finding_paths(&project, &[]),
        [".hidden/a", "src/new.py", "src/own.py", "tracked.log"]
    );
    assert_eq!(
        finding_paths(&project.at("src"), &["new.py", "../.hidden"]),
        [".hidden/a", "src/new.py"]
    );
    assert_eq!(finding_paths(&project, &["ignored"]), ["ignored/b"]);
    project.try_git_env(["scan", "missing"]).exits(2).stderr_has("cannot scan missing");
}

#[test]
fn files_are_scanned_outside_a_repository_too() {
    let directory = Sandbox::empty();
    directory.write(".gitignore", "ignored\n");
    for file in [".hidden", "a/b.txt", "ignored"] {
        directory.write(file, github_token(file));
    }
    assert_eq!(finding_paths(&directory, &[]), [".hidden", "a/b.txt"]);
    assert_eq!(finding_paths(&directory, &["a"]), ["a/b.txt"]);
    directory.try_git_env(["scan", "--staged"]).exits(2).stderr_has("not inside a git repository");
}

#[test]
fn skipped_files_are_reported() {
    let project = Sandbox::new("");
    project.write("fixtures/a.txt", github_token("a"));
    project.write(".git-env.toml", "[scan]\nallow_paths = [\"fixtures/\"]\n");
    project.git(["init", "-q", "nested"]);
    project
        .git_env(["scan"])
        .stderr_has("fixtures/a.txt: it matches scan.allow_paths")
        .stderr_has("a repository of its own");
    // Root can read any file, so use a file whose path is too long to open.
    project.sh("git update-index --add --cacheinfo 100644,$(git hash-object -w .env),$(printf 'x%.0s' $(seq 300))");
    project.try_git_env(["scan"]).exits(2).stderr_has("not scanned: xxx");
}

#[test]
fn history_names_the_first_commit_of_each_secret_once() {
    let project = Sandbox::new("TOKEN=plum-tree-1\n");
    let first = commit_token(&project, "a.txt");
    project.git_env(["snapshot", "create"]);
    project.append("a.txt", "more\n");
    project.commit_all();
    project.git(["mv", "a.txt", "moved.txt"]);
    project.git(["checkout", "-qb", "side"]);
    project.commit_all();
    let side = commit_token(&project, "side.txt");
    project.git(["checkout", "-q", "main"]);
    project.git_with_identity(["merge", "-q", "--no-ff", "--no-commit", "side"]);
    let merge = commit_token(&project, "in-the-merge.txt");
    project.sh("git rm -q *.txt");
    project.commit_all();

    assert_eq!(finding_paths(&project, &[]), [""; 0]);
    let all = findings(&project, &["--history"]);
    assert_eq!(column(&all, "path"), ["in-the-merge.txt", "side.txt", "a.txt"]);
    assert_eq!(column(&all, "commit"), [merge, side, first.clone()]);
    assert_eq!(finding_paths(&project, &["--history", &format!("{first}..side")]), ["side.txt"]);
    project.try_git_env(["scan", "--history", "nonsense"]).exits(2);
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
    project.git(["add", "."]);
    assert_eq!(finding_paths(&project, &["--staged"]).len(), 6);
    project.commit_all();
    assert_eq!(finding_paths(&project, &["--history"]).len(), 6);
}

#[test]
fn a_shallow_clone_that_cuts_the_range_is_an_error() {
    let project = Sandbox::new("");
    for _ in 0..3 {
        project.commit_all();
    }
    project.sh("git clone -q --depth 2 file://$PWD ../shallow");
    let clone = project.at("../shallow");
    clone.try_git_env(["scan", "--history"]).exits(2).stderr_has("git fetch --unshallow");
    clone.git_env(["scan", "--history", "HEAD~1.."]);
}

#[test]
fn the_index_is_read_in_every_format_and_with_any_file_name() {
    for setting in [
        "git update-index --split-index",
        "git update-index --index-version 4",
        "git sparse-checkout set --sparse-index src",
        "git config diff.x.textconv true && echo '* diff=x' > .git/info/attributes && git config diff.orderFile .gitignore",
    ] {
        let project = Sandbox::new("");
        commit_token(&project, "other/old.txt");
        project.sh(setting);
        project.write("src/caf\u{e9} \"q\"\n:x", github_token("odd"));
        project.write("src/long.js", format!("{} {}", "x;".repeat(1 << 20), github_token("long")));
        project.git(["add", "src"]);
        project.write("src/intent", "later\n");
        project.git(["add", "-N", "src/intent"]);
        assert_eq!(
            finding_paths(&project, &["--staged"]),
            ["src/caf\u{e9} \"q\"\n:x", "src/long.js"],
            "{setting}"
        );
    }
}

#[test]
fn scan_works_with_a_submodule_and_with_amend() {
    let project = Sandbox::new("");
    project.git(["init", "-q", "inner"]);
    let inner = project.at("inner");
    commit_token(&inner, "theirs.txt");
    commit_token(&project, "old.txt");
    project.git_env(["hook", "install"]);
    commit_token(&inner, "more.txt");
    project.git_with_identity(["commit", "-qa", "--amend", "-m", "bump"]);
    project.sh(&format!("echo {} >> old.txt", github_token("new")));
    project
        .try_git_with_identity(["commit", "-a", "--amend", "-m", "more"])
        .exits(1)
        .stderr_has("old.txt:2");
}

#[test]
fn a_moved_secret_is_not_reported_and_a_copied_secret_is() {
    let project = Sandbox::new("");
    commit_token(&project, "a.txt");
    project.run("cp", ["a.txt", "b.txt"]);
    project.append("a.txt", "more\n");
    project.git(["add", "."]);
    assert_eq!(finding_paths(&project, &["--staged"]), ["b.txt"]);
    project.write("a.txt", "gone\n");
    project.git(["add", "."]);
    project.git_env(["scan", "--staged"]);
}

#[test]
fn own_secrets_are_found_inside_base64_but_not_the_templates_default() {
    let project = Sandbox::new("TOKEN=plum-tree-1\nAPP_SECRET=shared-dev-1\n");
    project.write(".env.example", "APP_SECRET=shared-dev-1\n");
    for user in ["a", "ab", "abc"] {
        project.write(user, BASE64_STANDARD.encode(format!("{user}:plum-tree-1")));
    }
    project.git(["add", "."]);
    assert_eq!(column(&findings(&project, &["--staged"]), "variable"), ["TOKEN"; 3]);

    let real = random_text("real", BASE62, 32);
    project.sh(&format!(
        "git rm -qf a ab abc && echo API_KEY={real} | tee -a .env >> .env.example && git add ."
    ));
    assert_eq!(finding_paths(&project, &["--staged"]), [".env.example"]);
}

#[test]
fn an_ignored_env_file_is_refused_only_if_it_holds_a_secret() {
    let project = Sandbox::new("PORT=1\nDB_PASSWORD=postgres\n");
    project.git(["add", "-f", ".env"]);
    project.git_env(["scan", "--staged"]);
    project.append(".env", "PIN=4711\n");
    project.git(["add", "-f", ".env"]);
    assert_eq!(column(&findings(&project, &["--staged"]), "rule"), ["ignored-env-file"]);
}

#[test]
fn a_fingerprint_survives_a_move_and_covers_no_other_secret() {
    for (old, new) in
        [(github_token("old"), github_token("new")), ("Falcon2031".into(), "Harbor1977".into())]
    {
        let project = Sandbox::new("");
        project.write("a.yml", format!("password: {old}\n"));
        let fingerprint = findings(&project, &[])[0]["fingerprint"].as_str().unwrap().to_owned();
        project.git_env(["scan", "allow", &fingerprint]);
        project.git_env(["scan", "allow", &fingerprint]);
        project.write("a.yml", format!("# moved\ndb:\n  password: {old}\n"));
        project.git(["add", "."]);
        project.git_env(["scan", "--staged"]);
        project.git_env(["scan"]).stderr_has("1 allowed");
        project.write("a.yml", format!("password: {new}\n"));
        assert_eq!(finding_paths(&project, &[]), ["a.yml"]);
        assert!(!project.read(".git-env-allow").contains(&old));
    }
}

#[test]
fn the_fingerprint_of_a_weak_password_does_not_depend_on_it() {
    let project = Sandbox::new("");
    let fingerprints = |first: &str| {
        project.write("a.yml", format!("password: {first}\nother_password: Garden1999\n"));
        column(&findings(&project, &[]), "fingerprint")
    };
    let printed = fingerprints("Falcon2031");
    assert_eq!(printed, fingerprints("Harbor1977"));
    project.git_env(["scan", "allow", printed[1].as_str().unwrap()]);
    assert_eq!(column(&findings(&project, &[]), "line"), [1]);
    project
        .try_git_env(["scan", "allow", "0123456789ab"])
        .exits(2)
        .stderr_has("no finding has the fingerprint");
}

#[test]
fn a_baseline_allows_existing_findings() {
    let project = Sandbox::new("");
    commit_token(&project, "gone.txt");
    project.git(["rm", "-q", "gone.txt"]);
    commit_token(&project, "kept.txt");
    project.git_env(["scan", "allow", "--all"]);
    project.git_env(["scan"]);
    assert_eq!(finding_paths(&project, &["--history"]), ["gone.txt"]);
    project.git_env(["scan", "allow", "--all", "--history"]);
    project.git_env(["scan", "--history"]);
    // Save the file as an editor on Windows would.
    project.write(
        ".git-env-allow",
        format!("\u{feff}{}", project.read(".git-env-allow").replace('\n', "\r\n")),
    );
    commit_token(&project, "new.txt");
    assert_eq!(finding_paths(&project, &["--history"]), ["new.txt"]);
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
    assert_eq!(column(&findings(&project, &[]), "line"), [4]);
}

#[test]
fn a_project_adds_rules_and_secret_names_for_scan_and_redaction_alike() {
    let project = Sandbox::new("NOTE=acme-0042\nDOOR_CODE=7391\n");
    let settings = "[scan]\nsecret_names = [\"*_CODE\"]\n[[scan.rules]]\nid = \"acme\"\ndescription = \"Acme ticket\"\n";
    project.write(".git-env.toml", format!("{settings}pattern = 'acme-[0-9]{{4}}'\n"));
    project.write("a.py", "f('acme-1234')\ngate_code = '8642'\n");
    assert_eq!(
        column(&findings(&project, &[]), "description"),
        ["Acme ticket", "password in gate_code"]
    );
    assert_eq!(column(&project.git_env_json(["list"])["variables"], "is_secret"), [true, true]);
    project.write(".git-env.toml", format!("{settings}pattern = 'acme-[0-9'\n"));
    project
        .try_git_env(["scan"])
        .exits(2)
        .stderr_has(".git-env.toml:6: invalid pattern: unclosed character class");
}

#[test]
fn sarif_has_the_findings_and_no_secret() {
    let project = Sandbox::new("");
    project.write("a b.py", format!("\nx = '{}'\n", github_token("sarif")));
    let run = project.try_git_env(["scan", "--format", "sarif"]).exits(1);
    assert!(!run.both_streams().contains(&github_token("sarif")));
    let sarif = run.json();
    let driver = &sarif["runs"][0]["tool"]["driver"];
    let result = &sarif["runs"][0]["results"][0];
    assert_eq!(
        (&sarif["version"], &driver["rules"][0]["id"]),
        (&json!("2.1.0"), &result["ruleId"])
    );
    assert_eq!(
        result["locations"][0]["physicalLocation"],
        json!({
            "artifactLocation": { "uri": "a%20b.py" },
            "region": {
                "startLine": 2, "startColumn": 6, "endLine": 2, "endColumn": 46,
                "snippet": { "text": "x = '***redacted***" },
            },
        })
    );
}

#[test]
fn sarif_has_exact_regions_and_says_nothing_about_a_guessable_secret() {
    let project = Sandbox::new("");
    let (token, key) = (github_token("columns"), crate::sandbox::private_key("columns"));
    project.write("a.txt", format!("\u{feff}é😀 {token} {token}\r\n  {key}\n"));
    // The line starts in one window of the scanner, and the token is in the next.
    project.write("b.txt", format!("\n{}{token}", "é ".repeat(3 << 20)));
    let scan_with = |password: &str| {
        project.write("c.yml", format!("password: {password}\n"));
        project.try_git_env(["scan", "--format", "sarif"]).exits(1).json()["runs"][0].clone()
    };
    let run = scan_with("plum-tree-71");
    assert_eq!(run, scan_with("a-longer-Plum-tree-9"));
    let results = run["results"].as_array().unwrap();
    let regions = results.iter().map(|result| {
        let region = &result["locations"][0]["physicalLocation"]["region"];
        ["startLine", "startColumn", "endLine", "endColumn"]
            .map(|key| region[key].as_u64().unwrap() as usize)
    });
    let (key_lines, key_end) = (key.lines().count(), key.lines().last().unwrap().len());
    let far = (6 << 20) + 1;
    assert_eq!(
        regions.collect::<Vec<_>>(),
        [
            [1, 5, 1, 45],
            [1, 46, 1, 86],
            [2, 3, 1 + key_lines, key_end + 1],
            [2, far, 2, far + 40],
            [1, 11, 1, 12]
        ]
    );
    let hashes =
        column(&column(&run["results"], "partialFingerprints").into(), "primaryLocationLineHash");
    assert!(hashes[0].is_string() && hashes[0] != hashes[1]);
    for rule in run["tool"]["driver"]["rules"].as_array().unwrap() {
        assert!(rule["fullDescription"]["text"].is_string() && rule["help"]["text"].is_string());
        assert!(
            rule["properties"]["security-severity"].as_str().unwrap().parse::<f64>().unwrap()
                >= 7.0
        );
    }
}

#[test]
fn a_force_added_env_file_is_still_reported() {
    let project = Sandbox::new("DB_PASSWORD='a long/phrase of mine'\n");
    project.git(["add", "-f", ".env"]);
    project.write("php.json", r"a long\/phrase of mine");
    project.write(
        "urls.txt",
        "a%20long/phrase%20of%20mine\na%20long%2fphrase%20of%20mine\na+long%2Fphrase+of+mine\n",
    );
    project.commit_all();
    assert_eq!(
        finding_paths(&project, &["--history"]),
        ["urls.txt", "urls.txt", "urls.txt", "php.json", ".env"]
    );
}

#[test]
fn history_reports_a_sample_that_became_real_config() {
    let project = Sandbox::new("");
    project.write("tests/a.yml", "db_password: Winter2024!\n");
    project.commit_all();
    project.git(["mv", "tests/a.yml", "prod.yml"]);
    project.git_env(["scan", "--staged"]);
    project.commit_all();
    assert_eq!(finding_paths(&project, &["--history"]), ["prod.yml"]);
    project.remove("prod.yml");
    project.git_env(["scan"]).stderr_has("prod.yml: it is deleted, or not checked out");
}

#[test]
fn a_value_that_is_allowed_under_one_name_is_still_reported_under_another() {
    let value = random_text("both", "0123456789abcdef", 32);
    let project = Sandbox::new(&format!("A_ID={value}\n"));
    project.write("notes.txt", format!("use {value}\n"));
    project.git_env(["snapshot", "create"]);
    project.git_env(["scan"]);
    project.git_env(["set", &format!("Z_SECRET={value}"), "--apply"]);
    project.try_git_env(["scan"]).exits(1).stdout_has("the value of Z_SECRET");
    project.remove(".env");
    project.try_git_env(["scan"]).exits(1).stdout_has("the value of Z_SECRET");
}
