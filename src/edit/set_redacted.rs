//! Sets a variable to text that still has the masks with which its value was shown.

use super::set::set;
use super::set_request::SetRequest;
use super::stage::{files_changed_by, staged_state_ignoring_errors};
use super::unmask::unmask_value;
use crate::error::{Error, Kind, Result};
use crate::format::EditOp;
use crate::project::{Project, Selection};
use crate::transaction::{Observer, Options, Outcome};
use crate::value::{MASK, Value};

/// Stages `edited` as the value of `key`. Each mask in it keeps the secret that the variable has at
/// that place, with the staged changes applied.
pub fn set_keeping_secrets(
    project: &Project,
    selection: &Selection,
    key: &str,
    edited: &Value,
    observer: &mut dyn Observer,
) -> Result<Outcome> {
    let op = restore_secrets(project, selection, key, edited)?;
    let request = SetRequest { assignments: vec![(key.to_owned(), op)], ..SetRequest::default() };
    set(project, selection, &request, &Options::default(), observer)
}

fn restore_secrets(
    project: &Project,
    selection: &Selection,
    key: &str,
    edited: &Value,
) -> Result<EditOp> {
    let staged = project.store.staged_edits()?;
    let on_disk = project.load_all_files(selection, &files_changed_by(&staged))?;
    let pending = staged_state_ignoring_errors(project, &on_disk, &staged)?;
    let redactor = project.redactor(&project.secrets(selection, &[&on_disk, &pending]))?;
    let layers = project.scope(selection, &pending).layers(&project.config, &pending);
    let mut documents = layers.iter().rev().filter_map(|file| pending.readable_document(file).ok());
    let document = documents.find(|document| document.get(key).is_some());
    let op = document
        .and_then(|document| unmask_value(&redactor, &document, document.get(key)?, edited));
    op.ok_or_else(|| {
        let message =
            format!("cannot tell which secret the {MASK} in {key} stands for; nothing was changed");
        Error::new(Kind::Refused, message)
    })
}
