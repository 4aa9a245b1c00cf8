//! Finds secrets in bytes, wherever they came from, in one pass for all keywords.

use std::collections::BTreeSet;
use std::ops::Range;

use super::assignment::assignment_at;
use super::kind::{FileKind, Strictness};
use super::logins;
use super::own::OwnSecrets;
use super::plausible::{Claim, NAME_KEYWORDS, claim, is_plausible};
use crate::secret::{
    Classifier, Keywords, TokenCue, command_cues, scheme_length, token_keywords, url_passwords,
};

pub struct Hit<'a> {
    pub range: Range<usize>,
    pub rule: &'a str,
    pub description: &'a str,
    /// The variable that it is the value of, or is assigned to.
    pub name: Option<String>,
    pub origin: Origin,
}

/// Where hits overlap, the first of these is reported.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Origin {
    Own,
    Token,
    Context,
}

#[derive(Clone, Copy)]
enum Cue {
    Token(TokenCue),
    Name,
    Url,
    Program,
}

pub struct Detector {
    pub classifier: Classifier,
    pub own: OwnSecrets,
    keywords: Keywords<Cue>,
}

impl Detector {
    pub fn new(classifier: Classifier, own: OwnSecrets) -> Self {
        let tokens = token_keywords().map(|(keyword, cue)| (keyword, Cue::Token(cue)));
        let spellings = |word: &str| {
            let (lower, mut title) =
                (word.to_ascii_lowercase(), word.to_ascii_lowercase().into_bytes());
            title
                .iter_mut()
                .filter(|byte| byte.is_ascii_alphabetic())
                .take(1)
                .for_each(u8::make_ascii_uppercase);
            BTreeSet::from([
                lower.into_bytes(),
                title,
                word.to_ascii_uppercase().into(),
                word.into(),
            ])
        };
        let names = NAME_KEYWORDS.iter().copied().chain(classifier.declared_keywords());
        let names = names.flat_map(spellings).map(|name| (name, Cue::Name));
        let urls = ["://", "@tcp(", "jdbc:oracle:"].map(|keyword| (keyword.into(), Cue::Url));
        // Where the cue is itself a secret word, that is followed as a name, which knows prose from config.
        let programs =
            command_cues().filter(|cue| !cue.to_lowercase().contains("pass") || *cue == "sshpass ");
        let programs = programs.map(|program| (program.into(), Cue::Program));
        let mut keywords = Keywords::new(tokens.chain(names).chain(urls).chain(programs));
        own.prefilter.buckets().for_each(|bucket| keywords.sieve.mark(bucket));
        Self { classifier, own, keywords }
    }

    /// In order, and without overlaps.
    pub fn find(&self, text: &[u8], kind: FileKind) -> Vec<Hit<'_>> {
        let hit =
            |range, rule, description, name, origin| Hit { range, rule, description, name, origin };
        let (mut hits, mut url_end) = (Vec::new(), 0);
        let mut own = self.own.prefilter.search(text);
        self.keywords.sieve.sift(text, |at, bucket| {
            for (keyword, cue) in self.keywords.at(text, at) {
                if let Some(found) = self.follow(cue, keyword, text, at, kind, &mut url_end) {
                    hits.push(found);
                }
            }
            own.visit(at, bucket);
        });
        for found in own.finish() {
            if self.own.counts(&found, text, &self.classifier) {
                let (name, description) = (Some(found.name.to_owned()), "a secret of this project");
                hits.push(hit(found.range, "project-secret", description, name, Origin::Own));
            }
        }
        for range in kind.logins.into_iter().flat_map(|logins| logins::passwords(text, logins)) {
            hits.push(hit(range, "login-file", "password in a login file", None, Origin::Context));
        }
        for (rule, range) in self.classifier.custom_matches(text) {
            hits.push(hit(range, &rule.id, &rule.description, None, Origin::Token));
        }

        hits.sort_by_key(|hit| (hit.range.start, hit.origin));
        hits.dedup_by(|next, kept| {
            let overlaps = next.range.start < kept.range.end;
            if overlaps {
                let range = kept.range.start..kept.range.end.max(next.range.end);
                if next.origin < kept.origin {
                    std::mem::swap(next, kept);
                }
                kept.range = range;
            }
            overlaps
        });
        hits
    }

    /// Kept out of line, so that the loop over all positions stays small.
    #[inline(never)]
    fn follow(
        &self,
        cue: Cue,
        keyword: &[u8],
        text: &[u8],
        at: usize,
        kind: FileKind,
        url_end: &mut usize,
    ) -> Option<Hit<'_>> {
        let unnamed =
            |range, rule, description, origin| Hit { range, rule, description, name: None, origin };
        match cue {
            Cue::Token(cue) => {
                let token =
                    cue.token_at(text, at, keyword).filter(|token| token.is_credible(text))?;
                Some(unnamed(token.range, token.rule.id, token.rule.description, Origin::Token))
            }
            Cue::Url if at < *url_end => None,
            Cue::Url => url_password(text, at, kind.strictness, url_end)
                .map(|range| unnamed(range, "url-password", "password in a URL", Origin::Context)),
            _ if kind.strictness == Strictness::Generated => None,
            // The commonest word by far says nothing unless another comes before it.
            Cue::Name
                if keyword == b"key"
                    && !matches!(text[..at], [.., b'a'..=b'z' | b'_' | b'-' | b'.']) =>
            {
                None
            }
            Cue::Name => self.assigned(text, at, kind),
            Cue::Program => logins::option_password(text, at, kind.strictness).map(|range| {
                unnamed(range, "password", "password on a command line", Origin::Context)
            }),
        }
    }

    fn assigned(&self, text: &[u8], at: usize, kind: FileKind) -> Option<Hit<'_>> {
        let assignment = assignment_at(text, at, kind).filter(|found| found.value.len() >= 4)?;
        let name = str::from_utf8(&text[assignment.name]).ok()?.trim_start_matches(['-', '.']);
        let mut range = assignment.value;
        range.start += scheme_length(&text[range.clone()]).unwrap_or(0);
        let value = String::from_utf8_lossy(&text[range.clone()]);
        let declared = self.classifier.declaration(name.rsplit('.').next()?);
        // Most mentions end here, before the name is taken apart.
        if declared == Some(false) || declared.is_none() && value.contains(' ') {
            return None;
        }
        // In a flow mapping, or a call in a manual, a bare value ends in punctuation.
        let trimmed = if assignment.is_quoted {
            &value
        } else {
            value.trim_end_matches([',', ';', '"', '\'', '`'])
        };
        let (claim, strictness) = match declared {
            Some(_) => (Claim::Password, Strictness::Config),
            None => (claim(name)?, kind.strictness),
        };
        // A PIN is too short for any other test.
        let is_pin = declared.is_some() && trimmed.bytes().all(|byte| byte.is_ascii_digit());
        if !is_pin && !is_plausible(claim, trimmed, strictness)
            || trimmed.eq_ignore_ascii_case(name)
        {
            return None;
        }
        let (rule, description) = if claim == Claim::Password {
            ("password", "password")
        } else {
            ("secret-value", "secret")
        };
        // Only a name that reads as one is repeated.
        let name =
            (name.len() <= 64 && self.classifier.is_plain_name(name)).then(|| name.to_owned());
        Some(Hit { range, rule, description, name, origin: Origin::Context })
    }
}

/// The password of the URL around `at`. `end` becomes where that URL ends.
fn url_password(
    text: &[u8],
    at: usize,
    strictness: Strictness,
    end: &mut usize,
) -> Option<Range<usize>> {
    let in_url = |byte: &&u8| byte.is_ascii_graphic() && !b"\"'`<>".contains(byte);
    let rest = &text[at..text.len().min(at + 400)];
    // Nearly every URL has no `@` at all.
    let login = memchr::memchr3(b'@', b' ', b'\n', rest).filter(|first| rest[*first] == b'@')?;
    let start = at - text[..at].iter().rev().take(100).take_while(in_url).count();
    // In a list of URLs, each has a cue of its own.
    let next = memchr::memmem::find(&rest[1..], b"://").map_or(rest.len(), |next| next + 1);
    *end = at + rest[..next].iter().take_while(in_url).count();
    let url = str::from_utf8(&text[start..*end]).ok().filter(|_| at + login < *end)?;
    let password = url_passwords(url).pop()?;
    let (before, host) = (&url[..password.start], &url[password.end..]);
    let is_manuals = ["example.", "@host", "@your", "@foo"].iter().any(|mark| host.contains(mark))
        && strictness != Strictness::Config;
    let is_user_too =
        before.strip_suffix(':').is_some_and(|user| user.ends_with(&url[password.clone()]));
    let claim = if before.ends_with("//") { Claim::Key } else { Claim::Password };
    let is_real = !is_manuals
        && !is_user_too
        && is_plausible(claim, &url[password.clone()], strictness.min(Strictness::Sample));
    is_real.then(|| start + password.start..start + password.end)
}
