//! The block of lines, between two marker comments, that git env adds to a hook script or to
//! lefthook's settings.

use std::ops::Range;
use std::path::Path;

use super::script::{read_lossy, read_utf8};
use crate::error::Result;

const BEGIN: &str = "# >>> git env: refuses secrets; `git env hook uninstall` removes this";
const END: &str = "# <<< git env";

/// The byte range of the block, including its markers. Its lines may end in CRLF, after a checkout
/// with `core.autocrlf=true`.
pub fn find_block(text: &str) -> Option<Range<usize>> {
    let mut start = None;
    let mut end = 0;
    for line in text.split_inclusive('\n') {
        let line_start = end;
        end += line.len();
        match line.trim_end() {
            BEGIN => start = Some(line_start),
            END if start.is_some() => return start.map(|start| start..end),
            _ => {}
        }
    }
    None
}

pub fn has_block(text: &str) -> bool {
    find_block(text).is_some()
}

/// The file's text without the block, or `None` if it has no block.
pub fn read_without_block(path: &Path) -> Result<Option<String>> {
    if !has_block(&read_lossy(path)?) {
        return Ok(None);
    }
    Ok(without_block(&read_utf8(path)?))
}

/// `text` without the block, or `None` if it has no block.
pub fn without_block(text: &str) -> Option<String> {
    let block = find_block(text)?;
    Some([&text[..block.start], &text[block.end..]].concat())
}

/// Makes a block of `lines`, which must end with a newline.
pub fn wrap_in_markers(lines: &str) -> String {
    format!("{BEGIN}\n{lines}{END}\n")
}
