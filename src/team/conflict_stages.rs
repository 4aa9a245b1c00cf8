//! Reads the versions that git's index has of a file in conflict.

use crate::format::Side;
use crate::fs::TreePath;
use crate::history::VersionReader;
use crate::store::KeyValue;

/// The name of the index stage that has `side`.
pub fn stage_of(side: Side) -> &'static str {
    if side == Side::Ours { ":2" } else { ":3" }
}

/// The side that has changed `key`, if the other side has not. The merge of lines in git reports
/// such a key if the other side has changed a line next to it.
pub fn only_changed_side(reader: &mut VersionReader, path: &TreePath, key: &str) -> Option<Side> {
    let mut value =
        |stage| -> Option<KeyValue> { Some(reader.version_in(stage, path).ok()??.value(key)) };
    let ancestor = value(":1")?;
    match Side::BOTH.map(|side| value(stage_of(side))?.equals(&ancestor)) {
        [Some(false), Some(true)] => Some(Side::Ours),
        [Some(true), Some(false)] => Some(Side::Theirs),
        _ => None,
    }
}
