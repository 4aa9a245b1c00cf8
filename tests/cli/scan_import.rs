//! `scan allow --import`, for the files of gitleaks and detect-secrets.

use serde_json::Value;

use crate::sandbox::{BASE62, Sandbox, column, github_token, private_key, random_text};

/// `PATH:LINE` of each finding of a scan with these `options`.
fn reported(project: &Sandbox, options: &[&str]) -> Vec<String> {
    let scan = project.try_git_env([&["scan", "--json"], options].concat()).json();
    let place =
        |finding: &Value| format!("{}:{}", finding["path"].as_str().unwrap(), finding["line"]);
    scan["findings"].as_array().unwrap().iter().map(place).collect()
}

/// Imports the usual files, and checks that a second import changes nothing.
fn import(project: &Sandbox) -> Value {
    let outcome = project.git_env_json(["scan", "allow", "--import"]);
    let files = || project.try_sh("cat .git-env.toml .git-env-allow").stdout;
    let before = files();
    let again = project.git_env(["scan", "allow", "--import"]).stderr_has("nothing new");
    assert_eq!(files(), before);
    for text in [outcome.to_string(), again.both_streams()] {
        assert!(!text.contains("ghp_") && !text.contains("plum-tree"), "{text}");
    }
    outcome
}

#[test]
fn an_ignore_entry_allows_the_secret_that_it_was_written_for() {
    let project = Sandbox::new("");
    project.try_git_env(["scan", "allow", "--import"]).exits(2).stderr_has("name the file");
    let [removed, meant, later, other] = ["removed", "meant", "later", "other"].map(github_token);
    project.write("old.txt", &removed);
    project.commit_all();
    let first = project.git(["rev-parse", "HEAD"]).stdout.trim().to_owned();
    project.remove("old.txt");
    project.write("src/a.txt", format!("{meant}\n{other}\n"));
    let missing = "1".repeat(40);
    project.write(
        ".gitleaksignore",
        format!(
            "# Examples\r\n{first}:old.txt:github-pat:1\r\nsrc\\a.txt:github-pat:1\r\n\
             src/a.txt:generic-api-key:2\r\n{missing}:src/a.txt:github-pat:2\r\n{other}\r\n"
        ),
    );
    project.commit_all();
    project.write("src/a.txt", format!("{later}\n{other}\n{meant}\n"));
    project.write("new.yml", "password: plum-tree-71\n");
    project.append(".gitleaksignore", "new.yml:generic-api-key:1\n");

    let outcome = import(&project);
    assert_eq!(column(&outcome["allowed"], "path"), ["old.txt", "src/a.txt", "new.yml"]);
    assert_eq!(column(&outcome["not_converted"], "item"), ["line 4", "line 5", "line 6"]);
    assert_eq!(reported(&project, &[]), [".gitleaksignore:6", "src/a.txt:1", "src/a.txt:2"]);
    assert!(!reported(&project, &["--history"]).contains(&"old.txt:1".into()));
}

#[test]
fn allow_lists_and_rules_become_settings_that_hold_for_later_files() {
    let project = Sandbox::new("DB_PASSWORD=plum-tree-1\n");
    project.write("early.txt", github_token("early"));
    project.commit_all();
    let early = project.git(["rev-parse", "HEAD"]).stdout.trim().to_owned();
    let sample = github_token("sample");
    let settings = "# Ours.\r\n[scan]\r\nallow_paths = ['dist/'] # why\r\n";
    project.write(".git-env.toml", settings);
    project.write(
        ".gitleaks.toml",
        format!(
            r#"
[extend]
useDefault = true
disabledRules = ["jwt"]

[[rules]]
id = "acme key"
regex = '''(acme|corp)\<([\w-.]{{12}})>{{x}}'''
secretGroup = 2
entropy = 3
keywords = ["ACME"]
[rules.allowlist]
stopWords = ["DEMO"]

[[rules]]
id = "by-path"
path = '\.pem$'

[[rules]]
id = "github-pat"
[[rules.allowlists]]
condition = "AND"
paths = ['^docs/']
regexTarget = "line"
regexes = ['for example']

[[allowlists]]
paths = ['(^|/)vendor/', '.*']
commits = ["{early}", "abc1234"]

[[allowlists]]
targetRules = ["generic-api-key", "adobe-client-id"]
regexTarget = "match"
regexes = ['^demo_password: ']

[[allowlists]]
condition = "and"
paths = ['^src/']
regexes = ['(?!x)']

[[allowlists]]
condition = "and"
paths = ['^src/']
regexes = ['{sample}']

[[allowlists]]
regexes = ['plum-tree-1']
"#
        ),
    );
    let outcome = import(&project);
    assert_eq!(outcome["rules"][0], "gitleaks-acme-key");
    assert_eq!(
        column(&outcome["not_converted"], "item"),
        [
            "disabled rule jwt",
            "rule by-path",
            "allow list 1, commits, item 2",
            "allow list 1, paths, item 2",
            "allow list 2 for rule adobe-client-id",
            "allow list 3, regexes, item 1",
            "allow list 3",
            "allow list 5",
        ]
    );
    let written = project.read(".git-env.toml");
    assert!(written.starts_with(settings) && !written.contains("plum-tree"), "{written}");
    assert!(!written.replace("\r\n", "").contains('\n'));
    assert_eq!(reported(&project, &["--history"]), [""; 0]);

    let (token, key) = (github_token("new"), random_text("acme", BASE62, 12));
    project.write("lib/vendor/a.txt", &token);
    let secret_key = private_key("docs");
    project.write("docs/a.txt", format!("for example {token}\n{token}\nfor example {secret_key}"));
    project.write("src/a.txt", format!("{sample}\nfor example {token}\n"));
    project
        .write("b.yml", "demo_password: pear-tree-71\npassword: pear-tree-71 # demo_password: \n");
    project.write(
        "c.txt",
        format!("acme<{key}>{{x}}\nacme<aaaaaaaaaaaa>{{x}}\nacme<demo12345678>{{x}}"),
    );
    project.write("d.txt", format!("corp<{key}>{{x}}"));
    project.remove(".gitleaks.toml");
    assert_eq!(
        reported(&project, &[]),
        ["b.yml:2", "c.txt:1", "docs/a.txt:2", "docs/a.txt:3", "early.txt:1", "src/a.txt:2"]
    );
}

#[test]
fn inline_settings_are_extended_and_a_broken_file_changes_nothing() {
    let project = Sandbox::new("");
    let settings = "scan = { allow = [{ paths = ['^a/'] }] }\n";
    project.write(".git-env.toml", settings);
    project.write("../theirs", "[allowlist]\npaths = ['^b/', '^c/', '^d/']\n");
    project.write("broken.toml", "\nregex = plum-tree-1\n");
    let broken = project.try_git_env(["scan", "allow", "--import", "../theirs", "broken.toml"]);
    assert!(!broken.exits(2).stderr_has("broken.toml:2").both_streams().contains("plum"));
    assert_eq!(project.read(".git-env.toml"), settings);
    project.git_env(["scan", "allow", "--import", "../theirs"]);
    for path in ["a/x", "b/x", "e/x"] {
        project.write(path, github_token("inline"));
    }
    assert_eq!(reported(&project, &[]), ["e/x:1"]);
    project.write(".git-env.toml", "[[scan.allow]]\n");
    project.try_git_env(["scan"]).exits(2).stderr_has("no condition");
}

#[test]
#[ignore = "needs detect-secrets"]
fn a_real_baseline_allows_its_secrets_except_those_audited_as_real() {
    let project = Sandbox::new("");
    let [known, later] = ["known", "later"].map(github_token);
    project.write("a.yml", "password: \"pear-tree-71\"\ndb_password: \"plum-tree-72\"\n");
    project.write("b.txt", format!("{known}\n"));
    project.write("c.pem", private_key("baseline"));
    let url = format!("url: postgres://app:{}7tree@db/app\n", "Xk29fig");
    project.write("d.yml", &url);
    project.write("vendor/e.txt", &later);
    project.git(["add", "."]);
    let scan = ["scan", "--no-verify", "--exclude-files", "^vendor/"];
    let mut baseline = project.run("detect-secrets", scan).json();
    baseline["results"]["a.yml"][1]["is_secret"] = true.into();
    project.write(".secrets.baseline", format!("{baseline:#}"));
    project.commit_all();
    // detect-secrets keeps only the hash of `ghp`, which is the same for both tokens.
    project.write("b.txt", format!("{later}\n{known}\n"));
    project.write("d.yml", format!("\n{url}"));

    let outcome = import(&project);
    assert_eq!(column(&outcome["not_converted"], "item"), ["a.yml:2"]);
    assert_eq!(reported(&project, &[]), ["a.yml:2", "b.txt:1"]);
}

#[test]
fn only_a_secret_inside_a_pattern_is_allowed_in_the_imported_file() {
    let project = Sandbox::new("");
    let [sample, real] = ["sample", "real"].map(github_token);
    project.write("pyproject.toml", format!("[tool.x]\ntoken = '{real}'\n"));
    let refused = project.try_git_env(["scan", "allow", "--import", "pyproject.toml"]);
    refused.exits(2).stderr_has("not a gitleaks config");
    project.write(
        ".gitleaks.toml",
        format!("# {real}\n[allowlist]\ncondition = 'and'\npaths = ['^a/', '(?!x)']\nregexes = ['{sample}']\n"),
    );
    project
        .git_env(["scan", "allow", "--import"])
        .stdout_has("now allowed:\n.gitleaks.toml:5")
        .stderr_has("not converted: allow list 1, paths, item 2 of .gitleaks.toml: ");
    assert_eq!(reported(&project, &[]), [".gitleaks.toml:1", "pyproject.toml:2"]);
}

#[test]
fn the_list_of_a_custom_rule_does_not_allow_a_token_inside_its_match() {
    let project = Sandbox::new("");
    project.write(
        ".gitleaks.toml",
        r"[[rules]]
id = 'internal-url'
regex = 'https://\S+\.corp\.example\S*'
allowlist = { paths = ['^deploy/'] }",
    );
    let url = "https://git.corp.example/api";
    project.write("deploy/a.sh", format!("curl {url}\ncurl {url}?t={}\n", github_token("url")));
    import(&project);
    assert_eq!(reported(&project, &[]), ["deploy/a.sh:2"]);
}
