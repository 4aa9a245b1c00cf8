//! Formats scan results as SARIF 2.1.0, which hosts such as GitHub show next to the source lines.

use std::collections::{BTreeSet, HashMap};

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use crate::scan::{Extent, Finding, Scan, Source};

const RULE_HELP: &str = "Move the secret into a config file with `git env set`, and replace it \
    if anyone else has the commit. If it is not a secret, allow it with `git env scan allow`.";

/// The rules that go by the text around a value, and are wrong more often than the others.
const RULES_BY_CONTEXT: [&str; 3] = ["password", "secret-value", "url-password"];

fn artifact_location(path: &str) -> Value {
    const ESCAPED: &AsciiSet =
        &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');
    json!({ "uri": utf8_percent_encode(path, ESCAPED).to_string() })
}

fn rule(id: &str) -> Value {
    // GitHub shows a score from 7 as high, and one over 9 as critical.
    let (severity, precision) =
        if RULES_BY_CONTEXT.contains(&id) { ("7.5", "medium") } else { ("9.1", "high") };
    let description = format!(
        "The rule {id} has found a secret. Anyone who can read the repository or its history can \
         use that secret."
    );
    json!({
        "id": id,
        "shortDescription": { "text": format!("Secret: {id}") },
        "fullDescription": { "text": description },
        "help": { "text": RULE_HELP, "markdown": RULE_HELP },
        "defaultConfiguration": { "level": "error" },
        "properties": {
            "tags": ["security", "external/cwe/cwe-798"],
            "precision": precision,
            "security-severity": severity,
        },
    })
}

/// A message has no file, but GitHub rejects a result without one. So its path stands in.
fn location(finding: &Finding) -> Value {
    // A host can show only the files of the repository, so a finding in an archive points at the
    // start of the archive, and its message names the member.
    let (line, extent) = match finding.member {
        Some(_) => (1, Extent::FIRST_CHARACTER),
        None => (finding.line, finding.extent),
    };
    json!({ "physicalLocation": {
        "artifactLocation": artifact_location(&finding.path),
        "region": {
            "startLine": line,
            "startColumn": extent.column,
            "endLine": line + extent.line_breaks,
            "endColumn": extent.end_column,
            "snippet": { "text": finding.excerpt },
        },
    } })
}

fn message(finding: &Finding) -> String {
    let Finding { description, path, line, .. } = finding;
    if let Some(member) = &finding.member {
        return format!("{description}, on line {line} of {member} in this archive");
    }
    match (finding.source, &finding.commit) {
        (Source::File, _) => description.clone(),
        (Source::CommitMessage, Some(id)) => {
            format!("{description}, in the message of commit {id}")
        }
        _ => format!("{description}, in the {}", path.trim_matches(['(', ')'])),
    }
}

pub fn document(scan: &Scan) -> Value {
    let rules: BTreeSet<_> = scan.findings.iter().map(|finding| finding.rule.as_str()).collect();
    let mut repeats = HashMap::new();
    let results = scan.findings.iter().map(|finding| {
        // GitHub follows an alert by this value. It is usually a hash of the line, with which a
        // weak password could be guessed, so the fingerprint is used instead.
        let repeat = repeats.entry(&finding.fingerprint).and_modify(|n| *n += 1).or_insert(1);
        let line_hash = format!("{}:{repeat}", finding.fingerprint);
        json!({
            "ruleId": finding.rule,
            "ruleIndex": rules.iter().position(|id| *id == finding.rule),
            "level": "error",
            "message": { "text": message(finding) },
            "locations": [location(finding)],
            "partialFingerprints": {
                "gitEnv/v1": finding.fingerprint,
                "primaryLocationLineHash": line_hash,
            },
            "properties": { "commit": finding.commit, "source": finding.source },
        })
    });
    let results: Vec<_> = results.collect();
    let notifications = scan.skipped.iter().map(|skipped| {
        let member = skipped.member.as_ref().map(|name| format!("{name}: ")).unwrap_or_default();
        json!({
            "level": if skipped.is_error { "error" } else if skipped.is_unopened { "warning" } else { "note" },
            "message": { "text": format!("not scanned: {member}{}", skipped.reason) },
            "locations": [{ "physicalLocation": {
                "artifactLocation": artifact_location(&skipped.path),
            } }],
        })
    });
    json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{
            "tool": { "driver": {
                "name": "git-env",
                "version": env!("CARGO_PKG_VERSION"),
                "rules": rules.iter().copied().map(rule).collect::<Vec<_>>(),
            } },
            "invocations": [{
                "executionSuccessful": scan.is_complete(),
                "toolExecutionNotifications": notifications.collect::<Vec<_>>(),
            }],
            "columnKind": "utf16CodeUnits",
            "results": results,
        }],
    })
}
