//! Recognises a config file that was renamed. Git's own detection would fetch the blobs that a
//! partial clone lacks, and cannot compare a commit with a snapshot.

use std::collections::HashSet;

use crate::format::FileFormat;
use crate::fs::TreePath;
use crate::value::Content;

/// The file among the `deleted` files that is most like the new file. As in git, at least half of
/// the lines must be the same.
pub fn renamed_from<'a>(
    path: &TreePath,
    content: &Content,
    deleted: impl IntoIterator<Item = (&'a TreePath, &'a Content)>,
) -> Option<&'a TreePath> {
    let new_lines = lines(content);
    let candidates = deleted.into_iter().filter(|(old, _)| can_be_renamed(old, path));
    let scored = candidates.map(|(old_path, old_content)| {
        let old_lines = lines(old_content);
        let shared = old_lines.intersection(&new_lines).count();
        let percent = 100 * shared / old_lines.len().max(new_lines.len()).max(1);
        (percent, old_path.file_name() == path.file_name(), old_path)
    });
    scored.filter(|(percent, ..)| *percent >= 50).max().map(|(.., old_path)| old_path)
}

/// Only files of one format have keys that can be compared.
pub fn can_be_renamed(old: &TreePath, new: &TreePath) -> bool {
    FileFormat::of(old) == FileFormat::of(new)
}

fn lines(content: &Content) -> HashSet<&[u8]> {
    let lines = content.expose().split(|byte| *byte == b'\n').map(<[u8]>::trim_ascii);
    lines.filter(|line| !line.is_empty()).collect()
}
