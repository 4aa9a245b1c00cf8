//! Finds the values of Kubernetes Secrets. Their keys can have any name, and `data` is in base64,
//! so the rules for assignments are not enough.

use std::ops::Range;

use super::file_kind::{FileKind, Strictness};
use super::kubernetes_values::{Judge, Verdict};
use super::mapping::{Member, Style, children};
use crate::format::{KUBERNETES_SECRET_FIELDS, KUBERNETES_SECRET_KIND};
use crate::secret::Classifier;

/// The detector calls `KubernetesSecrets::visit` wherever it finds this text.
pub const KEYWORD: &str = KUBERNETES_SECRET_KIND;

/// The entries of the Secrets in one text.
#[derive(Default)]
pub struct KubernetesSecrets {
    /// Each entry, and whether it is under `data`.
    entries: Vec<(Member, bool)>,
    /// For each `Style`, the end of the last mapping, so that no text is read twice. The styles are
    /// separate because kubectl puts a copy of a Secret, in JSON, into its annotations.
    read_until: [usize; 2],
}

/// The values of the Secrets in one text, by their verdict.
#[derive(Default)]
pub struct JudgedValues {
    /// Each secret, with its key if that is safe to print.
    pub secrets: Vec<(Range<usize>, String)>,
    /// Sorted by position.
    harmless: Vec<Range<usize>>,
}

impl JudgedValues {
    /// Whether `range` starts in a value that only looks secret because it is encoded.
    pub fn is_harmless(&self, range: &Range<usize>) -> bool {
        let after = self.harmless.partition_point(|value| value.start <= range.start);
        self.harmless[..after].last().is_some_and(|value| value.contains(&range.start))
    }
}

impl KubernetesSecrets {
    /// Reads the Secret whose `kind` has the `KEYWORD` at `at`, if there is one.
    #[inline(never)]
    pub fn visit(&mut self, text: &[u8], at: usize, kind: FileKind) {
        let Some(key) = kind_key(text, at) else { return };
        let Some(style) = Style::of_key(text, key) else { return };
        let read_until = &mut self.read_until[style as usize];
        if key < *read_until || kind.strictness == Strictness::Generated {
            return;
        }
        let (members, end) = style.members_around(text, key, *read_until);
        *read_until = end.max(at);
        // In source code, an unquoted value in braces is an expression.
        let needs_quotes = matches!(style, Style::Flow) && !kind.allows_unquoted_values;
        for (field, is_base64) in KUBERNETES_SECRET_FIELDS.into_iter().zip([true, false]) {
            let parents = members.iter().filter(|it| &text[it.key.clone()] == field.as_bytes());
            let entries = parents.flat_map(|parent| children(text, parent));
            let entries = entries.filter(|entry| entry.is_quoted || !needs_quotes);
            self.entries.extend(entries.map(|entry| (entry, is_base64)));
        }
    }

    /// Decides which entries are secret. `None` if the text has no entries. `has_secret` scans a
    /// decoded value as a file of the given kind.
    pub fn judge(
        self,
        text: &[u8],
        kind: FileKind,
        classifier: &Classifier,
        has_secret: impl Fn(&[u8], FileKind) -> bool,
    ) -> Option<JudgedValues> {
        if self.entries.is_empty() {
            return None;
        }
        let mut values = JudgedValues::default();
        for (Member { key, value, .. }, is_base64) in self.entries {
            let name = String::from_utf8_lossy(&text[key]);
            let declared = classifier.declaration(&name);
            if declared == Some(false) {
                continue;
            }
            let judge = Judge {
                name: &name,
                is_declared_secret: declared.is_some(),
                is_sample: kind.strictness >= Strictness::Sample,
                has_secret: &has_secret,
            };
            match judge.verdict(&String::from_utf8_lossy(&text[value.clone()]), is_base64) {
                Verdict::Secret => values.secrets.push((value, name.into_owned())),
                Verdict::Harmless => values.harmless.push(value),
                Verdict::Undecided => {}
            }
        }
        values.harmless.sort_by_key(|value| value.start);
        Some(values)
    }
}

/// The start of the key, with its quote, if the `KEYWORD` at `at` is the whole value of a `kind`.
fn kind_key(text: &[u8], at: usize) -> Option<usize> {
    let skip_back = |end: usize, bytes: &[u8]| {
        end - text[..end].iter().rev().take(16).take_while(|byte| bytes.contains(byte)).count()
    };
    let colon = text[..skip_back(at, b"\"' \t")].strip_suffix(b":")?.len();
    let key = text[..skip_back(colon, b"\"' ")].strip_suffix(b"kind")?.len();
    let is_whole = text.get(at + KEYWORD.len()).is_none_or(|next| b"\"',} \t\r\n".contains(next));
    is_whole.then(|| skip_back(key, b"\"'"))
}
