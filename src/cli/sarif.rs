//! Formats scan results as SARIF 2.1.0, which hosts such as GitHub show next to the source lines.

use std::collections::BTreeSet;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use crate::scan::{Finding, Scan};

const RULE_HELP: &str = "Move the secret into a config file with `git env set`. \
    If it is not a secret, allow it with `git env scan allow`.";

fn artifact_location(path: &str) -> Value {
    const ESCAPED: &AsciiSet =
        &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');
    json!({ "uri": utf8_percent_encode(path, ESCAPED).to_string() })
}

/// A host can show only the files of the repository, so a finding in an archive points at the start
/// of the archive, and its message names the member.
fn line_and_message(Finding { member, description, line, .. }: &Finding) -> (usize, String) {
    match member {
        Some(member) => (1, format!("{description}, on line {line} of {member} in this archive")),
        None => (*line, description.clone()),
    }
}

pub fn document(scan: &Scan) -> Value {
    let rules: BTreeSet<_> = scan.findings.iter().map(|finding| &finding.rule).collect();
    let rule = |id: &&String| {
        json!({
            "id": id,
            "shortDescription": { "text": format!("Secret: {id}") },
            "help": { "text": RULE_HELP },
            "properties": { "tags": ["security"] },
        })
    };
    let result = |finding: &Finding| {
        let (line, message) = line_and_message(finding);
        let region = json!({ "startLine": line, "snippet": { "text": finding.excerpt } });
        json!({
            "ruleId": finding.rule,
            "ruleIndex": rules.iter().position(|id| **id == finding.rule),
            "level": "error",
            "message": { "text": message },
            "locations": [{ "physicalLocation": {
                "artifactLocation": artifact_location(&finding.path),
                "region": region,
            } }],
            "partialFingerprints": { "gitEnv/v1": finding.fingerprint },
            "properties": { "commit": finding.commit },
        })
    };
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
                "rules": rules.iter().map(rule).collect::<Vec<_>>(),
            } },
            "invocations": [{
                "executionSuccessful": scan.is_complete(),
                "toolExecutionNotifications": notifications.collect::<Vec<_>>(),
            }],
            "results": scan.findings.iter().map(result).collect::<Vec<_>>(),
        }],
    })
}
