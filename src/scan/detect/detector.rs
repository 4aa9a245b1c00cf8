//! Finds secrets in a slice of bytes. One pass searches for all keywords, and only the text around
//! a keyword is examined further.

use std::collections::BTreeSet;
use std::ops::Range;

use super::file_kind::{FileKind, Strictness};
use super::harmless::is_published_key;
use super::kubernetes::{self, KubernetesSecrets};
use super::logins;
use super::named_secrets::{NameSearch, NamedSecret};
use super::own::OwnSecrets;
use super::read_options::ReadOptions;
use super::secret_name::{NAME_KEYWORDS, SecretKind};
use super::url_password::{URL_KEYWORDS, url_password};
use crate::secret::{
    Classifier, Keywords, TokenKeyword, command_keywords, find_encoded_tokens, token_keywords,
};

/// A secret in the scanned text, and the rule that found it.
pub struct Hit<'a> {
    pub range: Range<usize>,
    pub rule: &'a str,
    pub description: &'a str,
    /// The variable that has the secret as its value, or that the secret is assigned to.
    pub name: Option<String>,
    pub evidence: Evidence,
    /// The excerpt of the finding starts here, or else at the start of the line.
    pub excerpt_start: usize,
}

impl<'a> Hit<'a> {
    fn new(evidence: Evidence, range: Range<usize>, rule: &'a str, description: &'a str) -> Self {
        Self { range, rule, description, name: None, evidence, excerpt_start: 0 }
    }
}

/// Why a hit counts as a secret. The variants are ordered from strongest to weakest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Evidence {
    /// It is a value from the project's own config files.
    OwnSecret,
    /// It has the format of a known token.
    Token,
    /// It matches a pattern in the project's settings.
    CustomRule,
    /// The text around it marks it as a secret, as `password =` does.
    Context,
}

/// What a keyword may be a part of.
#[derive(Clone, Copy)]
enum KeywordRole {
    /// A token with a known format.
    Token(TokenKeyword),
    /// The name of a secret variable.
    Name,
    /// A URL with a password.
    Url,
    /// A command line with a password.
    Program,
    /// The `kind` of a Kubernetes Secret.
    Kubernetes,
}

/// Finds tokens, passwords and the secrets of the project in any text.
pub struct Detector {
    pub classifier: Classifier,
    pub own: OwnSecrets,
    pub options: ReadOptions,
    keywords: Keywords<KeywordRole>,
}

impl Detector {
    pub fn new(classifier: Classifier, own: OwnSecrets) -> Self {
        let tokens = token_keywords().map(|(keyword, token)| (keyword, KeywordRole::Token(token)));
        let names = NAME_KEYWORDS.iter().copied().chain(classifier.declared_keywords());
        let names = names.flat_map(case_variants).map(|name| (name, KeywordRole::Name));
        let urls = URL_KEYWORDS.map(|keyword| (keyword.into(), KeywordRole::Url));
        let programs = command_keywords().map(|program| (program.into(), KeywordRole::Program));
        let manifests = [(kubernetes::KEYWORD.into(), KeywordRole::Kubernetes)];
        let mut keywords =
            Keywords::new(tokens.chain(names).chain(urls).chain(programs).chain(manifests));
        // The same pass also stops at each position where one of the project's secrets may be.
        own.prefilter.add_to(&mut keywords.filter);
        Self { classifier, own, options: ReadOptions::default(), keywords }
    }

    /// The secrets in `text`, sorted by position and without overlaps.
    pub fn find(&self, text: &[u8], kind: FileKind) -> Vec<Hit<'_>> {
        let mut hits = Vec::new();
        let mut url_end = 0;
        let mut names = NameSearch::new(&self.classifier, text, kind);
        let mut own_search = self.own.prefilter.search(text);
        let mut kubernetes = KubernetesSecrets::default();
        self.keywords.filter.for_each_candidate(text, |at, bucket| {
            for (keyword, role) in self.keywords.starting_at(text, at) {
                match role {
                    KeywordRole::Name => names.visit(at),
                    KeywordRole::Token(token) => hits.extend(token_hit(token, keyword, text, at)),
                    KeywordRole::Url => hits.extend(url_hit(text, at, kind, &mut url_end)),
                    KeywordRole::Program => hits.extend(command_hit(text, at, kind)),
                    KeywordRole::Kubernetes => kubernetes.visit(text, at, kind),
                }
            }
            own_search.visit(at, bucket);
        });
        hits.extend(names.found.into_iter().map(|secret| self.named_hit(secret)));
        self.add_kubernetes_secrets(kubernetes, text, kind, &mut hits);
        for token in find_encoded_tokens(text) {
            hits.push(Hit::new(Evidence::Token, token.range, token.rule.id, token.description));
        }
        for found in own_search.finish() {
            if self.own.should_report(&found, text, kind, &self.classifier) {
                let description = "a secret of this project";
                let hit = Hit::new(Evidence::OwnSecret, found.range, "project-secret", description);
                hits.push(Hit { name: Some(found.name.to_owned()), ..hit });
            }
        }
        if let Some(format) = kind.login_format {
            for range in logins::login_file_passwords(text, format) {
                hits.push(Hit::new(
                    Evidence::Context,
                    range,
                    "login-file",
                    "password in a login file",
                ));
            }
        }
        for (rule, range) in self.classifier.custom_matches(text) {
            hits.push(Hit::new(Evidence::CustomRule, range, &rule.id, &rule.description));
        }
        hits.retain(|hit| !is_published_key(&text[hit.range.clone()]));
        merge_overlaps(&mut hits);
        hits
    }

    /// Adds the secret values of Kubernetes Secrets to `hits`, and removes the hits in base64 that
    /// turns out to be harmless.
    fn add_kubernetes_secrets(
        &self,
        secrets: KubernetesSecrets,
        text: &[u8],
        kind: FileKind,
        hits: &mut Vec<Hit<'_>>,
    ) {
        let has_secret = |text: &[u8], kind| !self.find(text, kind).is_empty();
        let Some(values) = secrets.judge(text, kind, &self.classifier, has_secret) else { return };
        hits.retain(|hit| hit.evidence != Evidence::Context || !values.is_harmless(&hit.range));
        merge_overlaps(hits);
        let others = hits.len();
        for (range, name) in values.secrets {
            // A secret inside the value keeps its own extent, on which its fingerprint depends.
            let next = hits[..others].partition_point(|hit| hit.range.end <= range.start);
            if hits[..others].get(next).is_none_or(|hit| hit.range.start >= range.end) {
                let description = "value of a Kubernetes Secret";
                let hit = Hit::new(Evidence::Context, range, "kubernetes-secret", description);
                hits.push(Hit { name: self.printable_name(&name), ..hit });
            }
        }
    }

    /// `None` if the name could be a secret itself.
    fn printable_name(&self, name: &str) -> Option<String> {
        (name.len() <= 64 && self.classifier.is_plain_name(name)).then(|| name.to_owned())
    }

    fn named_hit(&self, secret: NamedSecret) -> Hit<'_> {
        let NamedSecret { range, name, kind, excerpt_start } = secret;
        let (rule, description) = match kind {
            SecretKind::Password => ("password", "password"),
            SecretKind::Credential | SecretKind::Key => ("secret-value", "secret"),
        };
        let hit = Hit::new(Evidence::Context, range, rule, description);
        Hit { name: self.printable_name(name), excerpt_start, ..hit }
    }
}

/// The token that the `keyword` at `at` belongs to. This function and the next two are never
/// inlined, so that the hot loop over all positions stays small.
#[inline(never)]
fn token_hit(token: TokenKeyword, keyword: &[u8], text: &[u8], at: usize) -> Option<Hit<'static>> {
    let token = token.token_at(text, at, keyword).filter(|token| token.is_credible(text))?;
    Some(Hit::new(Evidence::Token, token.range, token.rule.id, token.rule.description))
}

/// The password of the URL around `at`. `url_end` is the end of the last URL that was checked.
#[inline(never)]
fn url_hit(text: &[u8], at: usize, kind: FileKind, url_end: &mut usize) -> Option<Hit<'static>> {
    if at < *url_end {
        return None;
    }
    let range = url_password(text, at, kind.strictness, url_end)?;
    Some(Hit::new(Evidence::Context, range, "url-password", "password in a URL"))
}

/// The password of the command that has a keyword at `at`.
#[inline(never)]
fn command_hit(text: &[u8], at: usize, kind: FileKind) -> Option<Hit<'static>> {
    if kind.strictness == Strictness::Generated {
        return None;
    }
    let range = logins::command_line_password(text, at, kind.strictness)?;
    Some(Hit::new(Evidence::Context, range, "password", "password in a command"))
}

/// `word` as it is, in lower case, in upper case, and with only its first letter in upper case.
fn case_variants(word: &str) -> BTreeSet<Vec<u8>> {
    let lower = word.to_ascii_lowercase().into_bytes();
    let mut capitalized = lower.clone();
    if let Some(letter) = capitalized.iter_mut().find(|byte| byte.is_ascii_alphabetic()) {
        letter.make_ascii_uppercase();
    }
    BTreeSet::from([lower, capitalized, word.to_ascii_uppercase().into(), word.into()])
}

/// Sorts `hits`, and joins overlapping hits into one that has the strongest evidence.
fn merge_overlaps(hits: &mut Vec<Hit>) {
    hits.sort_by_key(|hit| (hit.range.start, hit.evidence));
    hits.dedup_by(|next, kept| {
        let overlaps = next.range.start < kept.range.end;
        if overlaps {
            let range = kept.range.start..kept.range.end.max(next.range.end);
            if next.evidence < kept.evidence {
                std::mem::swap(next, kept);
            }
            kept.range = range;
        }
        overlaps
    });
}
