//! Finds the commit that last changed a variable of a tracked file.

use std::collections::HashMap;
use std::ops::RangeInclusive;
use std::time::{Duration, Instant};

use similar::{Algorithm, DiffTag, capture_diff_slices_deadline};

use crate::error::Result;
use crate::format::{Document, FileFormat, decode, line_ranges};
use crate::fs::TreePath;
use crate::git::{CommittedLines, LineOrigin};
use crate::project::Project;

/// After this time, the comparison gives up on the remaining lines, and they count as not committed.
const MAX_DIFF_TIME: Duration = Duration::from_secs(5);

pub struct FileBlame {
    committed: CommittedLines,
    /// The line in `HEAD` for each line of the work tree's file that is unchanged.
    line_in_head: HashMap<usize, usize>,
    /// The line of each variable in an encrypted file. It differs from the line in the decrypted text.
    encrypted_lines: HashMap<String, usize>,
    document: Option<Document>,
}

impl FileBlame {
    /// Returns `None` if the file is not committed. For a symlink, its target is blamed.
    pub fn read(project: &Project, file: &TreePath) -> Result<Option<Self>> {
        let Some(target) = file.resolve_symlinks(&project.repo().root) else { return Ok(None) };
        let Some(committed) = project.repo().blame(&target)? else { return Ok(None) };
        let content = project.store.read_file(file)?.unwrap_or_default();
        let [old_text, text] = [&committed.content[..], content.expose()]
            .map(|bytes| decode(bytes).map(|(text, _)| text).unwrap_or_default());
        let is_encrypted = FileFormat::of(file).has_envelope();
        Ok(Some(Self {
            committed,
            line_in_head: unchanged_lines(&old_text, &text),
            encrypted_lines: if is_encrypted { encrypted_lines(&text) } else { HashMap::new() },
            document: if is_encrypted { None } else { Document::parse(file, &content).ok() },
        }))
    }

    /// The newest commit among the lines of the variable that starts at `line`. `None` if one of
    /// those lines is not committed.
    pub fn origin(&self, variable: &str, line: Option<usize>) -> Option<&LineOrigin> {
        let lines = match self.encrypted_lines.get(variable) {
            Some(line) => *line..=*line,
            None => self.lines_of(variable, line?),
        };
        let origin_index = |line| self.committed.origin_of_line.get(self.line_in_head.get(&line)?);
        // `None` sorts first, so it wins over every commit.
        self.committed.origins.get(*lines.map(origin_index).min()??)
    }

    fn lines_of(&self, variable: &str, first: usize) -> RangeInclusive<usize> {
        let count = self.document.as_ref().and_then(|document| {
            let entry = document.entries_of(variable).find(|entry| entry.line == first)?;
            let text = document.text.expose().get(entry.span.clone())?;
            (!entry.via_alias).then(|| line_ranges(text.trim_end()).count())
        });
        first..=first + count.unwrap_or(1).saturating_sub(1)
    }
}

/// Maps the number of each unchanged line in `new` to its number in `old`. Line endings are ignored,
/// because git may convert them.
fn unchanged_lines(old: &str, new: &str) -> HashMap<usize, usize> {
    let [old, new] = [old, new].map(|text| Vec::from_iter(text.lines()));
    let deadline = Some(Instant::now() + MAX_DIFF_TIME);
    capture_diff_slices_deadline(Algorithm::Myers, &old, &new, deadline)
        .iter()
        .filter(|op| op.tag() == DiffTag::Equal)
        .flat_map(|op| op.new_range().zip(op.old_range()))
        .map(|(new, old)| (new + 1, old + 1))
        .collect()
}

fn encrypted_lines(text: &str) -> HashMap<String, usize> {
    let rows = text.lines().zip(1..);
    rows.filter_map(|(row, line)| Some((row.split_once('=')?.0.to_owned(), line))).collect()
}
