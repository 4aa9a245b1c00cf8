//! Unified diffs, computed on the real lines and shown with the redactor's.

use serde::{Serialize, Serializer};
use similar::{DiffOp, DiffTag, group_diff_ops};

use super::compare::compare_overrides;
use crate::format::Document;
use crate::secret::{Redactor, Shown};
use crate::store::{Action, State};

const CONTEXT: usize = 3;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LineKind {
    Header,
    Hunk,
    Context,
    Removed,
    Added,
}

/// Each line's text includes its sign. In JSON the whole is one string.
#[derive(Debug, Default)]
pub struct Diff {
    pub lines: Vec<(LineKind, String)>,
}

impl Serialize for Diff {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        to.serialize_str(&self.lines.iter().flat_map(|(_, text)| [text, "\n"]).collect::<String>())
    }
}

impl Diff {
    pub fn new(before: &State, after: &State, redactor: &Redactor) -> Self {
        let mut diff = Self::default();
        for path in before.differing_files(after) {
            let side = |state: &State, mark| {
                state.content(&path).map_or("/dev/null".into(), |_| format!("{mark}/{path}"))
            };
            diff.header(&side(before, 'a'), &side(after, 'b'));
            match (before.document(&path), after.document(&path)) {
                (Ok(old), Ok(new)) => diff.hunks(&old, &new, redactor),
                // Without a parse, nothing says where the secrets are.
                (Err(why), _) | (_, Err(why)) => {
                    diff.push(LineKind::Hunk, format!("@@ not shown: {why} @@"))
                }
            }
        }
        let overrides = compare_overrides(before, after, redactor);
        if !overrides.is_empty() {
            diff.header("temporary overrides", "temporary overrides");
        }
        for change in overrides {
            let key = change.touched.variable.unwrap_or_default();
            let line = |value: Option<Shown>| {
                value.map_or(format!("unset {key}"), |value| format!("{key}={value}"))
            };
            if change.touched.action != Action::Added {
                diff.push(LineKind::Removed, format!("-{}", line(change.previous)));
            }
            if change.touched.action != Action::Removed {
                diff.push(LineKind::Added, format!("+{}", line(change.current)));
            }
        }
        diff
    }

    fn push(&mut self, kind: LineKind, text: String) {
        self.lines.push((kind, text));
    }

    fn header(&mut self, old: &str, new: &str) {
        self.push(LineKind::Header, format!("--- {old}"));
        self.push(LineKind::Header, format!("+++ {new}"));
    }

    fn hunks(&mut self, old: &Document, new: &Document, redactor: &Redactor) {
        let groups = group_diff_ops(old.differing_lines(new), CONTEXT);
        let operations = || groups.iter().flatten();
        let wanted_old: Vec<_> = operations().flat_map(DiffOp::old_range).collect();
        let added = operations().filter(|op| op.tag() != DiffTag::Equal);
        let wanted_new: Vec<_> = added.flat_map(DiffOp::new_range).collect();
        let mut olds = redactor.lines(old, &wanted_old).into_iter();
        let mut news = redactor.lines(new, &wanted_new).into_iter();

        for group in &groups {
            let (Some(first), Some(last)) = (group.first(), group.last()) else { continue };
            let range = |start: usize, end: usize| {
                format!("{},{}", start + usize::from(end > start), end - start)
            };
            let was = range(first.old_range().start, last.old_range().end);
            let is = range(first.new_range().start, last.new_range().end);
            self.push(LineKind::Hunk, format!("@@ -{was} +{is} @@"));
            for op in group {
                let old_lines = olds.by_ref().take(op.old_range().len());
                if op.tag() == DiffTag::Equal {
                    self.lines
                        .extend(old_lines.map(|line| (LineKind::Context, format!(" {line}"))));
                } else {
                    self.lines
                        .extend(old_lines.map(|line| (LineKind::Removed, format!("-{line}"))));
                    let new_lines = news.by_ref().take(op.new_range().len());
                    self.lines.extend(new_lines.map(|line| (LineKind::Added, format!("+{line}"))));
                }
            }
        }
    }
}
