//! Unified diffs of two states. The real lines are compared, and the redacted lines are shown.

use std::ops::Range;

use serde::{Serialize, Serializer};
use similar::{DiffOp, DiffTag, group_diff_ops};

use crate::format::Document;
use crate::project::{Change, override_changes};
use crate::secret::{Redacted, Redactor};
use crate::store::{Action, State};

const CONTEXT_LINES: usize = 3;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LineKind {
    Header,
    Hunk,
    Context,
    Removed,
    Added,
}

/// A unified diff. The text of a line includes its `+` or `-`. In JSON, the diff is one string.
#[derive(Debug, Default)]
pub struct Diff {
    pub lines: Vec<(LineKind, String)>,
}

impl Serialize for Diff {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let text: String = self.lines.iter().flat_map(|(_, line)| [line, "\n"]).collect();
        serializer.serialize_str(&text)
    }
}

impl Diff {
    /// Builds the diff of all files and of the temporary overrides.
    pub fn new(before: &State, after: &State, redactor: &Redactor) -> Self {
        let mut diff = Self::default();
        for path in before.differing_files(after) {
            let label = |state: &State, prefix| match state.content(&path) {
                Some(_) => format!("{prefix}/{path}"),
                None => "/dev/null".to_owned(),
            };
            diff.push_header(&label(before, 'a'), &label(after, 'b'));
            match (before.document(&path), after.document(&path)) {
                (Ok(old), Ok(new)) => diff.push_hunks(&old, &new, redactor),
                // A file that cannot be parsed is not shown, because its secrets cannot be found.
                (Err(error), _) | (_, Err(error)) => {
                    diff.push(LineKind::Hunk, format!("@@ not shown: {error} @@"))
                }
            }
        }
        let overrides = override_changes(before, after, redactor);
        if !overrides.is_empty() {
            diff.push_header("temporary overrides", "temporary overrides");
        }
        for change in overrides {
            diff.push_override(change);
        }
        diff
    }

    pub fn push(&mut self, kind: LineKind, text: String) {
        self.lines.push((kind, text));
    }

    pub fn push_header(&mut self, old: &str, new: &str) {
        self.push(LineKind::Header, format!("--- {old}"));
        self.push(LineKind::Header, format!("+++ {new}"));
    }

    fn push_override(&mut self, change: Change) {
        let key = change.item.variable.unwrap_or_default();
        let line = |value: Option<Redacted>| match value {
            Some(value) => format!("{key}={value}"),
            None => format!("unset {key}"),
        };
        if change.item.action != Action::Added {
            self.push(LineKind::Removed, format!("-{}", line(change.previous)));
        }
        if change.item.action != Action::Removed {
            self.push(LineKind::Added, format!("+{}", line(change.current)));
        }
    }

    pub fn push_hunks(&mut self, old: &Document, new: &Document, redactor: &Redactor) {
        let hunks = group_diff_ops(old.differing_lines(new), CONTEXT_LINES);

        // Only the lines that are shown are redacted. Context lines come from the old version.
        let operations = || hunks.iter().flatten();
        let old_indexes: Vec<_> = operations().flat_map(DiffOp::old_range).collect();
        let new_indexes: Vec<_> = operations()
            .filter(|operation| operation.tag() != DiffTag::Equal)
            .flat_map(DiffOp::new_range)
            .collect();
        let mut old_lines = redactor.lines(old, &old_indexes).into_iter();
        let mut new_lines = redactor.lines(new, &new_indexes).into_iter();

        let metadata = [old, new].map(Document::tool_metadata_lines);
        let mut has_metadata_changed = false;
        for hunk in &hunks {
            let (Some(first), Some(last)) = (hunk.first(), hunk.last()) else { continue };
            let mut lines = Vec::new();
            for operation in hunk {
                let is_equal = operation.tag() == DiffTag::Equal;
                let (kind, sign) =
                    if is_equal { (LineKind::Context, ' ') } else { (LineKind::Removed, '-') };
                for (index, line) in operation.old_range().zip(&mut old_lines) {
                    lines.push((kind, format!("{sign}{line}"), metadata[0].contains(&index)));
                }
                if !is_equal {
                    for (index, line) in operation.new_range().zip(&mut new_lines) {
                        lines.push((
                            LineKind::Added,
                            format!("+{line}"),
                            metadata[1].contains(&index),
                        ));
                    }
                }
            }
            let (hidden, shown): (Vec<_>, Vec<_>) =
                lines.into_iter().partition(|(.., is_metadata)| *is_metadata);
            has_metadata_changed |= hidden.iter().any(|(kind, ..)| *kind != LineKind::Context);
            if shown.iter().any(|(kind, ..)| *kind != LineKind::Context) {
                let old_range = format_range(first.old_range().start..last.old_range().end);
                let new_range = format_range(first.new_range().start..last.new_range().end);
                self.push(LineKind::Hunk, format!("@@ -{old_range} +{new_range} @@"));
                self.lines.extend(shown.into_iter().map(|(kind, text, _)| (kind, text)));
            }
        }
        if has_metadata_changed && let Some(tool) = new.encrypted_by().or(old.encrypted_by()) {
            self.push(LineKind::Hunk, format!("@@ the metadata of {} has changed @@", tool.name()));
        }
    }
}

/// Formats zero-based line indexes as `first line,count` for a hunk header. As in git, an empty
/// range has the number of the line before it.
fn format_range(lines: Range<usize>) -> String {
    let first = if lines.is_empty() { lines.start } else { lines.start + 1 };
    format!("{first},{}", lines.len())
}
