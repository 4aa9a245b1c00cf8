//! The history scan reads only the changed parts of most files, and splits its work over the cores.
//! Its results must be those of a full scan of every version.

use std::collections::BTreeMap;
use std::fmt::Write;

use serde_json::Value;

use crate::sandbox::{BASE62, Sandbox, github_token, private_key, random_text};

const FILES: [&str; 3] = ["src/app.js", "notes.md", "deploy.yml"];

fn random_below(seed: &str, limit: usize) -> usize {
    random_text(seed, "0123456789", 6).parse::<usize>().unwrap() % limit
}

/// Edits a few places of `lines`. A secret lasts only a short time, so that most versions are clean.
fn edit(lines: &mut Vec<String>, seed: &str, own_secret: &str) {
    lines.retain(|line| line.starts_with("total") || line.contains("git-env:allow"));
    for turn in 0..2 {
        let seed = format!("{seed} {turn}");
        let value = random_text(&seed, BASE62, 32);
        let at = random_below(&seed, lines.len());
        let line = match random_below(&value, 24) {
            0 => github_token(&seed),
            1 => private_key(&seed),
            2 => format!("- name: DB_PASSWORD\n  value: \"{value}\""),
            3 => format!("use(\"{own_secret}\")"),
            4 | 5 => format!("password = \"{value}\" # git-env:allow"),
            6 | 7 => {
                lines.iter_mut().for_each(|line| *line = line.replace(" # git-env:allow", ""));
                continue;
            }
            8..12 => {
                lines[at..].rotate_left(1);
                continue;
            }
            _ => format!("total = add(count, {at});"),
        };
        lines.insert(at, line + "\n");
    }
}

#[test]
fn the_history_has_the_findings_of_a_full_scan_of_each_version() {
    // Each file has its own, because a secret that moves to another file is not new.
    let own_secret = |path: &str| random_text(path, BASE62, 24);
    let [first, second, third] = FILES.map(own_secret);
    let project = Sandbox::new(&format!("A_TOKEN={first}\nB_TOKEN={second}\nC_TOKEN={third}\n"));
    let lines: Vec<_> = (0..150).map(|line| format!("total_{line} = add(a, {line});\n")).collect();
    let mut files = FILES.map(|path| (path, lines.clone()));
    let mut import = String::new();
    let mut versions = Vec::new();
    // There are enough commits for several git processes. Most of them are empty.
    for commit in 0..900 {
        let committer = format!("committer a <a@example.com> {} +0000", 1_700_000_000 + commit);
        writeln!(import, "commit refs/heads/main\n{committer}\ndata 0").unwrap();
        for (path, lines) in files.iter_mut().filter(|_| commit % 20 == 0) {
            edit(lines, &format!("{path} {commit}"), &own_secret(path));
            let text = lines.concat();
            writeln!(import, "M 100644 inline {path}\ndata {}\n{text}", text.len()).unwrap();
            versions.push((format!("{commit:03}/{path}"), text));
        }
    }
    project.write("../import", import);
    project.sh("git fast-import --quiet < ../import");
    let commits = project.git(["rev-list", "--reverse", "main"]).stdout;
    let commits: Vec<_> = commits.lines().collect();
    let place = |finding: &Value| (finding["line"].clone(), finding["rule"].clone());

    let history = project.try_git_env(["scan", "--history", "--json"]).exits(1).json();
    let mut found = BTreeMap::<_, Vec<_>>::new();
    for finding in history["findings"].as_array().unwrap().iter().rev() {
        let commit = commits.iter().position(|id| finding["commit"] == *id).unwrap();
        let path = format!("{commit:03}/{}", finding["path"].as_str().unwrap());
        found.entry(path).or_default().push(place(finding));
    }

    versions.iter().for_each(|(path, text)| project.write(path, text));
    let full_scan = project.try_git_env(["scan", "--json"]).exits(1).json();
    let mut expected = BTreeMap::<_, Vec<_>>::new();
    let mut first_version_with_own_secret = BTreeMap::new();
    for finding in full_scan["findings"].as_array().unwrap() {
        let version = finding["path"].as_str().unwrap();
        // Only this secret comes back, and a file's secret is reported once.
        if finding["rule"] != "project-secret"
            || *first_version_with_own_secret.entry(&version[4..]).or_insert(version) == version
        {
            expected.entry(version.to_owned()).or_default().push(place(finding));
        }
    }
    assert!(expected.len() > 20, "{expected:?}");
    assert_eq!(found, expected);
}
