//! Finds secrets in bytes, wherever they came from.

use std::borrow::Cow;
use std::ops::Range;

use super::own::OwnSecrets;
use crate::format::decode;
use crate::secret::find_tokens;

/// A line that holds this is never reported.
const ALLOW: &[u8] = b"git-env:allow";

pub struct Hit {
    pub range: Range<usize>,
    pub rule: &'static str,
    pub description: &'static str,
    /// For one of the project's own secrets, its variable.
    pub variable: Option<String>,
}

pub struct Detector<'a> {
    pub own: OwnSecrets<'a>,
}

impl Detector<'_> {
    /// In order, and without overlaps.
    pub fn find(&self, text: &[u8]) -> Vec<Hit> {
        let own = self.own.find(text).into_iter().map(|(range, name)| Hit {
            range,
            rule: "project-secret",
            description: "a secret of this project",
            variable: Some(name.to_owned()),
        });
        let tokens =
            find_tokens(text).into_iter().filter(|token| !token.is_example).map(|token| Hit {
                range: token.range,
                rule: token.rule.id,
                description: token.rule.description,
                variable: None,
            });
        let mut hits: Vec<_> = own.chain(tokens).collect();
        hits.sort_by_key(|hit| (hit.range.start, std::cmp::Reverse(hit.range.end)));
        hits.dedup_by(|next, kept| next.range.start < kept.range.end);
        if !hits.is_empty() {
            let allowed = allowed_lines(text);
            hits.retain(|hit| {
                let line = allowed.partition_point(|line| line.end <= hit.range.start);
                allowed.get(line).is_none_or(|line| !line.contains(&hit.range.start))
            });
        }
        hits
    }
}

fn allowed_lines(text: &[u8]) -> Vec<Range<usize>> {
    let (mut lines, mut from) = (Vec::new(), 0);
    while let Some(at) = memchr::memmem::find(&text[from..], ALLOW).map(|at| from + at) {
        let start = memchr::memrchr(b'\n', &text[..at]).map_or(0, |end| end + 1);
        from = memchr::memchr(b'\n', &text[at..]).map_or(text.len(), |end| at + end);
        lines.push(start..from);
    }
    lines
}

/// A blob's bytes as the rules can read them: UTF-16 becomes UTF-8, and all else stays.
pub fn readable(bytes: &[u8]) -> Cow<'_, [u8]> {
    let may_be_utf16 = matches!(bytes, [0xff, 0xfe, ..] | [0xfe, 0xff, ..] | [_, 0, ..] | [0, ..]);
    let decoded = may_be_utf16.then(|| decode(bytes)).flatten();
    decoded.map_or(Cow::Borrowed(bytes), |(text, _)| Cow::Owned(text.into_bytes()))
}
