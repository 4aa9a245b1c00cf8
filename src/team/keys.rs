//! `key rotate` and `key trust`: replace or accept the key that a file's values are encrypted with.

use super::encrypted_files::{
    SelectedFile, load_files, plan_key_change, select_encrypted_files, skip_inaccessible,
};
use super::readers::{ReaderList, list_readers};
use crate::diagnostic::TeamHint;
use crate::display::comma_list;
use crate::error::{Error, Kind, Result};
use crate::fs::TreePath;
use crate::project::{Progress, Project, Selection};
use crate::store::{Action, AuditEntry, AuditItem, KeyTrust, Operation};
use crate::transaction::{Observer, Options, Outcome};

/// Gives a new encryption key to each selected file that the user can decrypt. The readers stay the
/// same.
pub fn rotate_keys(
    project: &Project,
    selection: &Selection,
    file: Option<&TreePath>,
    options: &Options,
    observer: &mut dyn Observer,
) -> Result<Outcome> {
    let session = project.begin_write_or_dry_run(options.dry_run, observer)?;
    let before = load_files(project, selection, file)?;
    let files = select_encrypted_files(project, selection, &before, file)?;
    let mut after = before.clone();
    for SelectedFile { path, encrypted } in skip_inaccessible(project, &files, |_| false) {
        before.readable_document(path)?;
        after.set_content(path, encrypted.with_rotated_key(None)?);
    }
    let plan = plan_key_change(project, Operation::KeyRotate, before, after)?;
    session.execute(selection, &plan, options, observer)
}

/// Asks the user to trust the encryption key of each selected file, if that key is untrusted or
/// retired. Returns the readers of the selected files.
pub fn trust_keys(
    project: &Project,
    selection: &Selection,
    file: Option<&TreePath>,
    progress: &mut dyn Progress,
) -> Result<ReaderList> {
    let _session = project.begin_write(progress)?;
    let state = load_files(project, selection, file)?;
    let mut changes = Vec::new();
    for SelectedFile { path, encrypted } in
        select_encrypted_files(project, selection, &state, file)?
    {
        let Ok(key) = encrypted.key() else { continue };
        if project.store.key_trust(&path, key)? == KeyTrust::Current {
            continue;
        }
        let readers: Vec<_> = encrypted.reader_names().into_iter().map(String::from).collect();
        let question = format!(
            "Let {}, and whoever created the encryption key of {path}, read the values that you \
             set in that file?",
            comma_list(&readers)
        );
        if !progress.ask_consent(&question) {
            return Err(Error::new(
                Kind::Refused,
                format!("the encryption key of {path} is not trusted"),
            )
            .hint(TeamHint::ConfirmTrust { readers }));
        }
        project.store.trust_key(&path, key)?;
        changes.push(AuditItem { file: Some(path), variable: None, action: Action::Changed });
    }
    if !changes.is_empty() {
        project.store.append_audit_entry(&AuditEntry {
            changes,
            ..project.new_audit_entry(Operation::KeyTrust)?
        })?;
    }
    list_readers(project, selection, file)
}
