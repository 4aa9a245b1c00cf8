//! Runs each scanner on a directory, with its default rules and no network, and reads its findings.

use std::collections::BTreeMap;
use std::process::Stdio;

use serde_json::Value;

use crate::project::{Project, is_on_path};
use crate::random::{BASE62, Random};

/// The rule for each reported path and line. A line counts once, however many rules match it.
pub type Findings = BTreeMap<(String, usize), String>;
type Finding = ((String, usize), String);

pub struct Scanner {
    pub name: &'static str,
    command: &'static str,
    /// The exit status when there are findings.
    status: i32,
    parse: fn(&str) -> Vec<Finding>,
}

const SCANNERS: [Scanner; 6] = [
    Scanner { name: "git env", command: "git env scan --json", status: 1, parse: git_env },
    Scanner {
        name: "betterleaks",
        command: "betterleaks dir --exit-code 9 --report-format json --report-path -",
        status: 9,
        parse: gitleaks,
    },
    Scanner {
        name: "detect-secrets",
        command: "detect-secrets scan --all-files --no-verify",
        status: 0,
        parse: detect_secrets,
    },
    Scanner {
        name: "gitleaks",
        command: "gitleaks detect --no-git --exit-code 9 --report-format json --report-path ../report.json",
        status: 9,
        parse: gitleaks,
    },
    Scanner {
        name: "kingfisher",
        command: "kingfisher --no-update-check scan . --no-validate --no-dedup --quiet --format jsonl",
        status: 200,
        parse: kingfisher,
    },
    Scanner { name: "ripsecrets", command: "ripsecrets .", status: 1, parse: ripsecrets },
];

/// An empty directory that is in no repository, so that git env learns no values from `.env` files.
pub fn directory() -> Project {
    let project = Project { home: tempfile::tempdir().unwrap() };
    std::fs::create_dir(project.root()).unwrap();
    // ripsecrets would skip hidden files here, although it reads them as a hook.
    project.write("../.ignore", "!.*\n");
    project
}

/// git env, and then the peers that are on PATH. Each must first find a well-known kind of token,
/// so that a scanner whose output has changed cannot score 0.
pub fn installed() -> Vec<Scanner> {
    let project = directory();
    let token = format!("sk_{}_{}", "live", Random(1).text(BASE62, 24));
    project.write("app/.pay.py", format!("import stripe\n\nstripe.StripeClient(\"{token}\")\n"));
    let scanners: Vec<_> = SCANNERS.into_iter().filter(|one| is_on_path(one.command)).collect();
    for scanner in &scanners {
        let places: Vec<_> = scanner.scan(&project).into_keys().collect();
        assert_eq!(places, [("app/.pay.py".to_owned(), 3)], "{} does not work", scanner.name);
    }
    scanners
}

impl Scanner {
    pub fn scan(&self, project: &Project) -> Findings {
        let output = project.command(self.command).stderr(Stdio::piped()).output().unwrap();
        assert!(
            output.status.success() || output.status.code() == Some(self.status),
            "{} failed with {}: {}",
            self.name,
            output.status,
            String::from_utf8_lossy(&output.stderr)
        );
        let report = if self.command.ends_with("report.json") {
            std::fs::read(project.home.path().join("report.json")).unwrap()
        } else {
            output.stdout
        };
        let findings = (self.parse)(&String::from_utf8_lossy(&report));
        assert!(output.status.success() || !findings.is_empty(), "{} gave no report", self.name);
        let root = format!("{}/", project.root().canonicalize().unwrap().display());
        let relative = |path: &str| path.trim_start_matches(&root).trim_start_matches("./").into();
        findings.into_iter().map(|((path, line), rule)| ((relative(&path), line), rule)).collect()
    }
}

/// Reads a finding through the JSON pointers of its path, line and rule.
fn finding(value: &Value, pointers: [&str; 3]) -> Finding {
    let [path, line, rule] = pointers.map(|pointer| value.pointer(pointer).expect(pointer));
    let text = |value: &Value| value.as_str().unwrap().to_owned();
    ((text(path), line.as_u64().unwrap() as usize), text(rule))
}

fn findings(list: &Value, pointers: [&str; 3]) -> Vec<Finding> {
    list.as_array().unwrap().iter().map(|value| finding(value, pointers)).collect()
}

fn json(report: &str) -> Value {
    serde_json::from_str(report).unwrap()
}

fn git_env(report: &str) -> Vec<Finding> {
    findings(&json(report)["findings"], ["/path", "/line", "/rule"])
}

fn gitleaks(report: &str) -> Vec<Finding> {
    match json(report) {
        Value::Null => Vec::new(),
        list => findings(&list, ["/File", "/StartLine", "/RuleID"]),
    }
}

fn detect_secrets(report: &str) -> Vec<Finding> {
    let report = json(report);
    let files = report["results"].as_object().unwrap().values();
    files.flat_map(|list| findings(list, ["/filename", "/line_number", "/type"])).collect()
}

fn kingfisher(report: &str) -> Vec<Finding> {
    // The report also has a summary, which names no rule.
    let records = report.lines().map(json).filter(|record| record.get("rule").is_some());
    records.map(|record| finding(&record, ["/finding/path", "/finding/line", "/rule/id"])).collect()
}

fn ripsecrets(report: &str) -> Vec<Finding> {
    let parse = |line: &str| {
        let mut parts = line.split(':');
        Some(((parts.next()?.to_owned(), parts.next()?.parse().ok()?), String::new()))
    };
    report.lines().filter_map(parse).collect()
}
