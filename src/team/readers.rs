//! Lists, adds and removes the readers of encrypted files: the people who can decrypt them.

use std::collections::BTreeSet;

use serde::Serialize;

use super::access_requests::{AccessRequest, RequestFile, access_requests, check_reader_name};
use super::encrypted_files::{
    SelectedFile, load_files, plan_key_change, select_encrypted_files, skip_inaccessible,
};
use super::offered_key::NewReader;
use crate::crypto::fingerprint;
use crate::diagnostic::{TeamHint, TeamNote};
use crate::error::{Error, Kind, Result};
use crate::fs::TreePath;
use crate::project::{Change, Project, Selection};
use crate::store::{Action, AuditItem, Operation, State, Status};
use crate::transaction::{Observer, Options, Outcome};

/// The readers of the selected encrypted files.
#[derive(Debug, Serialize)]
pub struct ReaderList {
    pub readers: Vec<ReaderInfo>,
    /// The people who wait for access.
    pub requests: Vec<AccessRequest>,
}

/// One reader of one file.
#[derive(Debug, Serialize)]
pub struct ReaderInfo {
    pub file: TreePath,
    pub name: String,
    /// A short hash of the public key, which people can compare.
    pub fingerprint: String,
    pub is_you: bool,
    /// Whether somebody who has the file's encryption key added this reader. It is `None` if the
    /// user cannot decrypt the file, and therefore cannot check.
    pub is_genuine: Option<bool>,
}

/// The result of removing a reader.
#[derive(Debug, Serialize)]
pub struct ReaderRemoval {
    #[serde(flatten)]
    pub outcome: Outcome,
    pub name: String,
    /// The variables that the removed reader could read, and may have copied.
    pub could_read: Vec<ReadableVariable>,
}

/// A variable that a removed reader could read.
#[derive(Debug, Serialize)]
pub struct ReadableVariable {
    pub file: TreePath,
    pub variable: String,
}

/// Lists the readers of `file`, or of all selected encrypted files.
pub fn list_readers(
    project: &Project,
    selection: &Selection,
    file: Option<&TreePath>,
) -> Result<ReaderList> {
    let state = load_files(project, selection, file)?;
    let own_public_key = project.store.keyring.existing_public_key()?.map(|key| key.to_string());
    let mut readers = Vec::new();
    for SelectedFile { path, encrypted } in
        select_encrypted_files(project, selection, &state, file)?
    {
        if let Err(error) = state.document(&path) {
            project.notes.note(error);
        }
        readers.extend(encrypted.readers().map(|reader| ReaderInfo {
            file: path.clone(),
            name: reader.name.to_owned(),
            fingerprint: fingerprint(reader.public_key),
            is_you: own_public_key.as_deref() == Some(reader.public_key),
            is_genuine: reader.is_authentic,
        }));
    }
    Ok(ReaderList { readers, requests: access_requests(project) })
}

/// Lets `reader` read the selected encrypted files, and removes the request that this fulfils.
pub fn add_reader(
    project: &Project,
    selection: &Selection,
    reader: &NewReader,
    file: Option<&TreePath>,
    options: &Options,
    observer: &mut dyn Observer,
) -> Result<Outcome> {
    let name = reader.name;
    check_reader_name(name)?;
    let given_public_key = reader.given_key()?;
    let session = project.begin_write_or_dry_run(options.dry_run, observer)?;
    let before = load_files(project, selection, file)?;
    let files = select_encrypted_files(project, selection, &before, file)?;
    let offer = reader.choose_key(project, &before, given_public_key)?;
    let public_key = offer.public_key.clone();
    let skip_as_read_only = |path: &TreePath| {
        !options.allow_read_only && !project.read_only_environments_of([path]).is_empty()
    };
    let mut after = before.clone();
    for file in skip_inaccessible(project, &files, skip_as_read_only) {
        before.readable_document(&file.path)?;
        if !is_already_reader(file, name, &public_key)? {
            after.set_content(&file.path, file.encrypted.with_reader(name, &public_key)?);
        }
    }
    if !after.same_as(&before) {
        if !options.dry_run {
            offer.require_consent(name, observer)?;
        }
        let fingerprint = fingerprint(&public_key);
        project.notes.note(TeamNote::KeyFingerprint { name: name.to_owned(), fingerprint });
    }
    let changed = Vec::from_iter(before.differing_files(&after));
    let fulfils_request = files.iter().all(|file| has_reader(&after, &file.path, &public_key));
    let request = RequestFile::find(project, name)
        .filter(|request| is_settled(request, project, &public_key, fulfils_request));
    let plan = plan_key_change(project, Operation::KeyAdd, before, after)?;
    let outcome = session.execute(selection, &plan, options, observer)?;
    if outcome.status == Status::Applied {
        project.store.record_added_reader(&changed, &public_key)?;
    }
    remove_request(project, request, outcome, options)
}

/// Whether the file has an access line for this key that is not known to be invalid.
fn has_reader(state: &State, path: &TreePath, public_key: &str) -> bool {
    let Ok(Some(encrypted)) = state.encrypted_file(path) else { return false };
    let mut readers = encrypted.readers();
    readers.any(|reader| reader.public_key == public_key && reader.is_authentic != Some(false))
}

/// Whether `request` asks for `public_key` and is `fulfilled`. If not, a note says why it stays.
fn is_settled(request: &RequestFile, project: &Project, public_key: &str, fulfilled: bool) -> bool {
    let Ok(requested_key) = request.public_key() else { return false };
    let file = request.path.to_string();
    if requested_key != public_key {
        let fingerprint = fingerprint(&requested_key);
        project.notes.note(TeamNote::RequestHasOtherKey { file, fingerprint });
        return false;
    }
    if !fulfilled {
        project.notes.note(TeamNote::RequestKept { file });
    }
    fulfilled
}

/// Removes `request` if the change of readers was kept. An old request could otherwise bring back a
/// reader who has been removed.
fn remove_request(
    project: &Project,
    request: Option<RequestFile>,
    mut outcome: Outcome,
    options: &Options,
) -> Result<Outcome> {
    let Some(request) = request else { return Ok(outcome) };
    let is_only_change = outcome.status == Status::Unchanged;
    if options.dry_run {
        project.notes.note(TeamNote::RequestWouldBeRemoved { file: request.path.to_string() });
    } else if outcome.status != Status::RolledBack {
        match request.remove(options.git_add) {
            Ok(()) => {}
            Err(error) if is_only_change => return Err(error),
            // The readers have changed, and the user must still get that result.
            Err(error) => project.notes.note(error),
        }
    }
    if is_only_change {
        let item = AuditItem { file: Some(request.path), variable: None, action: Action::Removed };
        outcome.changes.push(Change::from_item(item));
        outcome.status = if options.dry_run { Status::Planned } else { Status::Applied };
    }
    Ok(outcome)
}

/// Whether `file` has a verified reader with this name and key. Fails if a verified reader has
/// only the name, or only the key.
fn is_already_reader(file: &SelectedFile, name: &str, public_key: &str) -> Result<bool> {
    let mut verified = file.encrypted.readers().filter(|reader| reader.is_authentic == Some(true));
    let existing = verified.find(|reader| reader.name == name || reader.public_key == public_key);
    let Some(reader) = existing else { return Ok(false) };
    if reader.name == name && reader.public_key == public_key {
        return Ok(true);
    }
    let which_key = if reader.name == name { "another public key" } else { "the same public key" };
    let message = format!("{} can already read {}, with {which_key}", reader.name, file.path);
    Err(Error::new(Kind::Conflict, message)
        .hint(TeamHint::RemoveReaderFirst { name: reader.name.to_owned() }))
}

/// Removes `name` from the selected encrypted files, and gives each of those files a new
/// encryption key. It also removes the request of `name`, which is how a request is declined.
pub fn remove_reader(
    project: &Project,
    selection: &Selection,
    name: &str,
    file: Option<&TreePath>,
    options: &Options,
    observer: &mut dyn Observer,
) -> Result<ReaderRemoval> {
    check_reader_name(name)?;
    let session = project.begin_write_or_dry_run(options.dry_run, observer)?;
    let before = load_files(project, selection, file)?;
    let mut files = select_encrypted_files(project, selection, &before, file)?;
    let lists_reader =
        |file: &SelectedFile| file.encrypted.readers().any(|reader| reader.name == name);
    let request = RequestFile::find(project, name);
    if !files.iter().any(lists_reader) {
        if request.is_none() {
            return Err(unknown_reader_error(name, &files));
        }
        project.notes.note(TeamNote::OnlyRequested { name: name.to_owned() });
    }
    files.retain(lists_reader);

    let mut after = before.clone();
    let mut could_read = Vec::new();
    for SelectedFile { path, encrypted } in skip_inaccessible(project, &files, |_| false) {
        let document = before.readable_document(path)?;
        if encrypted.reader_names().iter().all(|reader| *reader == name) {
            let message =
                format!("{name} is the only reader of {path}, so its values would be lost");
            return Err(Error::new(Kind::Refused, message).hint(TeamHint::AddReaderOrDecrypt));
        }
        after.set_content(path, encrypted.with_rotated_key(Some(name))?);
        if after.readable_document(path).is_err() {
            let message = format!(
                "you are {name}, and cannot remove yourself: you would create the new encryption \
                 key of {path}, so you would still know that key"
            );
            return Err(Error::new(Kind::Refused, message).hint(TeamHint::AskTeammateToRemoveYou));
        }
        if encrypted.reader_names().contains(&name) {
            for entry in &document.entries {
                could_read
                    .push(ReadableVariable { file: path.clone(), variable: entry.key.clone() });
            }
        }
    }
    let plan = plan_key_change(project, Operation::KeyRemove, before, after)?;
    let outcome = session.execute(selection, &plan, options, observer)?;
    let outcome = remove_request(project, request, outcome, options)?;
    Ok(ReaderRemoval { outcome, name: name.to_owned(), could_read })
}

fn unknown_reader_error(name: &str, files: &[SelectedFile]) -> Error {
    let readers: BTreeSet<_> =
        files.iter().flat_map(|file| file.encrypted.reader_names()).collect();
    let names = readers.iter().map(|reader| reader.to_string()).collect();
    Error::new(Kind::UnknownKey, format!("{name} is not a reader of any encrypted file"))
        .hint(TeamHint::CurrentReaders { names })
        .suggest(name, readers)
}
