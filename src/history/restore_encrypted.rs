//! Keeps a restore from changing who can read an encrypted file.

use crate::diagnostic::HistoryNote;
use crate::error::Result;
use crate::fs::TreePath;
use crate::project::Project;
use crate::store::State;

/// Changes `after` so that only the values of `path` are restored, if its readers or its encryption
/// key differ between the two states.
///
/// Restoring the old bytes could bring back a retired key. It could also remove a reader from the
/// list, although that reader still has the key.
pub fn keep_current_readers(
    project: &Project,
    before: &State,
    after: &mut State,
    path: &TreePath,
) -> Result<()> {
    let (Ok(Some(current)), Ok(Some(stored))) =
        (before.encrypted_file(path), after.encrypted_file(path))
    else {
        return Ok(());
    };
    let (Ok(_), Ok(decrypted)) = (before.readable_document(path), after.readable_document(path))
    else {
        return Ok(());
    };
    // The heading is the line that names the readers and the key.
    if current.heading() == stored.heading() {
        return Ok(());
    }
    let values = decrypted.text.expose().replacen(&stored.heading(), "", 1);
    after.copy_file_from(before, path);
    after.set_document(decrypted.with_text(&values)?.into())?;
    project.notes.note(HistoryNote::RestoreKeepsReaders { file: path.to_string() });
    Ok(())
}
