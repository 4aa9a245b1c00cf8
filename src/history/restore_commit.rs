//! `restore --commit`: reads the version that one file has in a commit, to restore keys from it.

use crate::error::{Error, Kind, Result};
use crate::fs::TreePath;
use crate::project::Project;
use crate::store::State;

/// Returns `current` with the version of `file` from the commit `revision`.
pub fn with_committed_file(
    project: &Project,
    current: &State,
    revision: &str,
    file: &TreePath,
) -> Result<State> {
    let repo = project.repo();
    // The text is not repeated, because it may be a secret that was pasted in the wrong place.
    let commit = repo.resolve_commit(revision)?;
    let commit = commit.ok_or_else(|| Error::new(Kind::Usage, "--commit names no commit"))?;
    let Some(entry) = repo.files_of_commit(&commit)?.remove(file).filter(|it| !it.is_symlink)
    else {
        return Err(Error::new(Kind::Refused, format!("that commit has no file {file}")));
    };
    current.readable_document(file)?;
    let mut state = current.clone();
    state.set_content(file, repo.blob_reader()?.read(&entry.blob, file)?);
    state.readable_document(file)?;
    if let Some(committed) = state.encrypted_file(file)? {
        // Anyone can commit a file under a key of their own, with values of their choice.
        let is_own_key = |id: &str| id == committed.key_id();
        let is_trusted = match current.encrypted_file(file)? {
            Some(now) => {
                is_own_key(now.key_id()) || now.key()?.previous_ids().any(|id| is_own_key(&id))
            }
            None => false,
        };
        if !is_trusted {
            let message = format!(
                "in that commit, {file} has neither its current encryption key nor an earlier one; \
                 nothing was restored"
            );
            return Err(Error::new(Kind::Refused, message));
        }
    }
    Ok(state)
}
