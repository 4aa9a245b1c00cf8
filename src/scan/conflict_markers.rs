//! Keeps an encrypted file with conflict markers out of a commit. It would stop every teammate.

use crate::diagnostic::ConflictHint;
use crate::error::{Error, Kind, Result};
use crate::format::{Envelope, FileFormat, has_conflict_marker};
use crate::fs::TreePath;
use crate::git::{FileChange, ObjectReader};
use crate::value::{Content, SIZE_LIMIT};

pub fn check_no_conflict_markers(changes: &[FileChange], objects: &mut ObjectReader) -> Result<()> {
    for change in changes.iter().filter(|change| change.path.ends_with(".encrypted")) {
        let path = TreePath::new(&change.path).filter(|path| FileFormat::of(path).has_envelope());
        let Some((path, id)) = path.zip(change.blob.as_ref()) else { continue };
        if objects.find(id)?.is_none_or(|blob| blob.size > SIZE_LIMIT as u64) {
            continue;
        }
        let Some(blob) = objects.read(id)? else { continue };
        let content = Content::new(blob.bytes);
        // Another program's file of the same name parses to nothing, and is no error.
        if has_conflict_marker(&content) && Envelope::parse(&path, &content).is_err() {
            let message = format!("{path} is staged with git's conflict markers in it");
            return Err(Error::new(Kind::Refused, message).hint(ConflictHint::SettleBeforeCommit));
        }
    }
    Ok(())
}
