//! Lists, adds and removes the readers of encrypted files: the people who can decrypt them.

use std::collections::BTreeSet;

use serde::Serialize;

use super::encrypted_files::{
    SelectedFile, load_files, plan_key_change, select_encrypted_files, skip_inaccessible,
};
use crate::crypto::{digest, parse_public_key};
use crate::diagnostic::{TeamHint, TeamNote};
use crate::error::{Error, Kind, Result};
use crate::format::{decode, is_reader_name};
use crate::fs::{self, TreePath};
use crate::project::{Project, Selection};
use crate::secret::Redactor;
use crate::store::{Operation, State};
use crate::transaction::{Observer, Options, Outcome};
use crate::value::Value;

/// The readers of the selected encrypted files.
#[derive(Debug, Serialize)]
pub struct ReaderList {
    pub readers: Vec<ReaderInfo>,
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
    Ok(ReaderList { readers })
}

/// A short hash of a public key, which people can compare.
pub fn fingerprint(public_key: &str) -> String {
    digest(public_key.as_bytes(), 32)
}

/// Refuses an invalid name, and a name that looks like a secret. The user may have typed a private
/// key in place of the name, and names are printed and committed.
fn check_reader_name(name: &str) -> Result<()> {
    if is_reader_name(name) && Redactor::by_shape().text(&Value::new(name)).as_str() == name {
        return Ok(());
    }
    let message = "invalid reader name: it may have up to 64 letters, digits and `_-.@+`, and it \
                   must come before the public key";
    Err(Error::new(Kind::Usage, message))
}

/// Lets `name` read the selected encrypted files.
///
/// `key_argument` is a public key, or the path of a file that contains it. By default, the key is
/// the public key that `name` already has in another encrypted file.
pub fn add_reader(
    project: &Project,
    selection: &Selection,
    (name, key_argument): (&str, Option<&Value>),
    file: Option<&TreePath>,
    options: &Options,
    observer: &mut dyn Observer,
) -> Result<Outcome> {
    check_reader_name(name)?;
    let given_public_key = match key_argument {
        Some(argument) => Some(parse_public_key(&read_key_argument(argument))?.to_string()),
        None => None,
    };
    let session = project.begin_write_or_dry_run(options.dry_run, observer)?;
    let before = load_files(project, selection, file)?;
    let files = select_encrypted_files(project, selection, &before, file)?;
    let Some(public_key) = given_public_key.or_else(|| known_public_key(&before, name)) else {
        return Err(Error::new(Kind::Usage, format!("the public key of {name} is not known"))
            .hint(TeamHint::GivePublicKey));
    };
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
        let fingerprint = fingerprint(&public_key);
        project.notes.note(TeamNote::KeyFingerprint { name: name.to_owned(), fingerprint });
    }
    let changed = Vec::from_iter(before.differing_files(&after));
    let plan = plan_key_change(project, Operation::KeyAdd, before, after)?;
    let outcome = session.execute(selection, &plan, options, observer)?;
    if !options.dry_run {
        project.store.record_added_reader(&changed, &public_key)?;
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

/// The text of the file that `argument` names, or `argument` itself if there is no such text file.
fn read_key_argument(argument: &Value) -> String {
    if let Ok(found) = fs::read_config(argument.expose().as_ref())
        && let Some(file) = found.into_file()
        && let Some((text, _encoding)) = decode(file.content.expose())
    {
        return text;
    }
    argument.expose().to_owned()
}

/// The public key of `name` in the first encrypted file where `name` is a verified reader.
fn known_public_key(state: &State, name: &str) -> Option<String> {
    let mut encrypted_files =
        state.documents().filter_map(|document| state.encrypted_file(&document.path).ok()?);
    encrypted_files.find_map(|encrypted| {
        let reader = encrypted
            .readers()
            .find(|reader| reader.name == name && reader.is_authentic == Some(true))?;
        Some(reader.public_key.to_owned())
    })
}

/// Removes `name` from the selected encrypted files, and gives each of those files a new
/// encryption key.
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
    if !files.iter().any(lists_reader) {
        return Err(unknown_reader_error(name, &files));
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
