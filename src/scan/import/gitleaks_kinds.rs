//! Which findings of git env a built-in rule of gitleaks would have reported.

use crate::config::AllowList;
use crate::scan::detect::{Evidence, Occurrence};

const GENERIC_RULE: &str = "generic-api-key";

/// Rules of gitleaks that have the same job as rules of ours.
const SAME_RULES: [(&str, &[&str]); 4] = [
    (GENERIC_RULE, &["password", "secret-value"]),
    ("private-key", &["private-key"]),
    ("jwt", &["jwt"]),
    ("pkcs12-file", &["key-store"]),
];

/// Rules of gitleaks for tokens with a documented prefix. One rule of ours covers several of these,
/// so its id would allow too much.
const TOKEN_PREFIXES: [(&str, &[&str]); 18] = [
    ("age-secret-key", &["AGE-SECRET-KEY-1"]),
    ("anthropic-api-key", &["sk-ant-api"]),
    ("aws-access-token", &["AKIA", "ASIA"]),
    ("gcp-api-key", &["AIza"]),
    ("github-app-token", &["ghu_", "ghs_"]),
    ("github-fine-grained-pat", &["github_pat_"]),
    ("github-oauth", &["gho_"]),
    ("github-pat", &["ghp_"]),
    ("github-refresh-token", &["ghr_"]),
    ("gitlab-pat", &["glpat-"]),
    ("huggingface-access-token", &["hf_"]),
    ("npm-access-token", &["npm_"]),
    ("openai-api-key", &["sk-proj-", "sk-svcacct-", "sk-admin-"]),
    ("sendgrid-api-token", &["SG."]),
    ("slack-app-token", &["xapp-"]),
    ("slack-bot-token", &["xoxb-"]),
    ("slack-user-token", &["xoxp-"]),
    ("stripe-access-token", &["sk_test_", "sk_live_", "rk_test_", "rk_live_"]),
];

/// The id in our settings for a custom rule of gitleaks. The prefix keeps it apart from our own ids.
pub fn imported_id(id: &str) -> String {
    let plain = |c: char| if c.is_ascii_alphanumeric() || "_.".contains(c) { c } else { '-' };
    "gitleaks-".chars().chain(id.chars().map(plain)).take(64).collect()
}

/// The condition that limits an allow list to the findings of the built-in rule `id`.
pub fn scope_of(id: &str) -> Option<AllowList> {
    let find = |table: &[(&str, &[&str])]| {
        let (_, items) = table.iter().find(|(known, _)| *known == id)?;
        Some(items.iter().map(ToString::to_string).collect())
    };
    let by_rules = find(&SAME_RULES).map(|rules| AllowList { rules, ..AllowList::default() });
    by_rules
        .or(find(&TOKEN_PREFIXES).map(|prefixes| AllowList { prefixes, ..AllowList::default() }))
}

fn is_in_scope(id: &str, found: &Occurrence) -> bool {
    scope_of(id).is_some_and(|scope| {
        let starts_secret = |prefix: &String| found.secret.expose().starts_with(prefix.as_bytes());
        scope.rules.contains(&found.rule) || scope.prefixes.iter().any(starts_secret)
    })
}

/// Whether `found` is what gitleaks has reported under the rule `id` on the same line.
pub fn is_finding_of(id: &str, found: &Occurrence) -> bool {
    if found.rule == imported_id(id) || is_in_scope(id, found) {
        return true;
    }
    let mut known_ids = SAME_RULES.iter().chain(&TOKEN_PREFIXES).map(|(known, _)| *known);
    if known_ids.any(|known| known != GENERIC_RULE && is_in_scope(known, found)) {
        // gitleaks reports this kind under another id.
        return false;
    }
    // Most other ids start with the provider, which our rule or the line names too.
    let provider = id.split('-').next().unwrap_or(id);
    let line = found.position.line_text().unwrap_or_default().to_ascii_lowercase();
    match found.evidence {
        Evidence::Token => found.rule.split('-').next() == Some(provider),
        Evidence::Context | Evidence::OwnSecret if id == GENERIC_RULE => true,
        _ => scope_of(id).is_none() && memchr::memmem::find(&line, provider.as_bytes()).is_some(),
    }
}
