//! `key request` and `key generate`: ask for access for the user, or for a new identity.

use std::path::{Path, PathBuf};

use serde::Serialize;

use super::access_requests::{AccessRequest, RequestFile, is_written_by_requests};
use super::encrypted_files::{load_files, select_encrypted_files};
use crate::crypto::{NewIdentity, fingerprint};
use crate::diagnostic::{RunHint, RunNote, TeamHint};
use crate::error::{Error, Kind, Result};
use crate::fs::{self, TreePath};
use crate::git::{GitExposure, Repo};
use crate::project::{Caller, Progress, Project, Selection};
use crate::secret::{Redacted, Redactor};
use crate::store::{Action, AuditItem, State};

/// The result of `key generate`.
#[derive(Debug, Serialize)]
pub struct GeneratedIdentity {
    pub public_key: String,
    pub fingerprint: String,
    /// The file that holds the private key.
    pub file: Option<PathBuf>,
    /// Only with `--reveal`.
    pub private_key: Option<Redacted>,
    pub request: Option<AccessRequest>,
}

/// Writes a request with the user's public key. `name` defaults to the user's name in git.
pub fn request_access(
    project: &Project,
    selection: &Selection,
    name: Option<&str>,
    progress: &mut dyn Progress,
) -> Result<AccessRequest> {
    let name = match name {
        Some(name) => name.to_owned(),
        None => project.own_reader_name()?,
    };
    let request = RequestFile::of(project, &name)?;
    let session = project.begin_write(progress)?;
    let state = load_files(project, selection, None)?;
    let files = select_encrypted_files(project, selection, &state, None)?;
    if files.iter().all(|file| file.encrypted.key().is_ok()) {
        let message = "you already have access to the encrypted files, so no request was written";
        return Err(Error::new(Kind::Refused, message));
    }
    let public_key = project.store.keyring.public_key()?.to_string();
    check_name_is_free(&state, &request, &name, &public_key, progress)?;
    request.write(&session, &public_key)?;
    project.notes.hint(TeamHint::CommitRequest { file: request.path.to_string(), name });
    Ok(request.describe(&public_key))
}

/// Refuses a name that a reader has with another key, and asks before another request is replaced.
fn check_name_is_free(
    state: &State,
    request: &RequestFile,
    name: &str,
    public_key: &str,
    progress: &mut dyn Progress,
) -> Result<()> {
    for path in state.files.keys() {
        let Ok(Some(encrypted)) = state.encrypted_file(path) else { continue };
        let mut readers = encrypted.readers().filter(|reader| reader.is_authentic != Some(false));
        if readers.any(|reader| reader.name == name && reader.public_key != public_key) {
            let message = format!("{path} already has a reader {name}, with another public key");
            return Err(Error::new(Kind::Conflict, message)
                .hint(TeamHint::ChooseAnotherName { name: name.to_owned() }));
        }
    }
    request.check_writable()?;
    let file = &request.path;
    if request.exists()
        && !request.public_key().is_ok_and(|old| old == public_key)
        && !progress.ask_consent(&format!("Replace the other request in {file}?"))
    {
        let message = format!("{file} already holds another request; nothing was written");
        return Err(Error::new(Kind::Conflict, message).hint(TeamHint::ReplaceRequest));
    }
    Ok(())
}

/// Makes a new identity. Its private key goes to the new file `output`, and with `--reveal`, into
/// the result. With a `name`, it also writes a request.
///
/// It gives no access, because the private key may still be lost in a pipe that fails.
pub fn generate_identity(
    project: &Project,
    selection: &Selection,
    name: Option<&str>,
    output: Option<&Path>,
    progress: &mut dyn Progress,
) -> Result<GeneratedIdentity> {
    if output.is_none() && !(project.caller.reveal && name.is_some()) {
        let message = "`key generate` needs `-o FILE`, or a NAME and `--reveal`";
        return Err(Error::new(Kind::Usage, message).hint(TeamHint::ChoosePlaceForPrivateKey));
    }
    let request = name.map(|name| RequestFile::of(project, name)).transpose()?;
    let key_file = output.map(|path| PrivateKeyFile::check(project, path)).transpose()?;
    let NewIdentity { private_key, public_key } = NewIdentity::generate();
    let fingerprint = fingerprint(&public_key);
    let session = project.begin_write(progress)?;
    if let Some((name, request)) = name.zip(request.as_ref()) {
        let state = load_files(project, selection, None)?;
        check_name_is_free(&state, request, name, &public_key, progress)?;
    }
    // A key that goes to a file leaves git env too, so it is logged without `--reveal`.
    let revealing = project.with_caller(Caller { reveal: true, ..project.caller.clone() });
    let item =
        AuditItem { file: None, variable: Some("GIT_ENV_KEY".into()), action: Action::Revealed };
    let redactor = revealing.reveal(Redactor::by_shape(), vec![item], Vec::new())?;
    if let Some(file) = &key_file {
        file.write(project, format!("{}\n", private_key.expose()).as_bytes())?;
    }
    if let Some((name, request)) = name.zip(request.as_ref()) {
        request.write(&session, &public_key)?;
        let (name, fingerprint) = (name.to_owned(), fingerprint.clone());
        project.notes.hint(TeamHint::AddGeneratedKey { name, fingerprint });
    }
    Ok(GeneratedIdentity {
        private_key: project.caller.reveal.then(|| redactor.text(&private_key)),
        request: request.map(|request| request.describe(&public_key)),
        file: key_file.map(|file| file.real_path),
        public_key,
        fingerprint,
    })
}

/// A file that does not exist yet, and that git will not add.
struct PrivateKeyFile {
    real_path: PathBuf,
    /// Set if the file first needs an ignore rule.
    unignored: Option<TreePath>,
}

impl PrivateKeyFile {
    fn check(project: &Project, path: &Path) -> Result<Self> {
        let name = path.display().to_string();
        let refusal = |cause: String| {
            Error::new(Kind::Refused, format!("{cause}; no identity was made"))
                .hint(RunHint::ChooseAnotherFile)
        };
        if name == "-" {
            return Err(Error::new(Kind::Usage, "-o needs the name of a file")
                .hint(TeamHint::ChoosePlaceForPrivateKey));
        }
        if path.symlink_metadata().is_ok() {
            return Err(refusal(format!("{name} already exists, and is never overwritten")));
        }
        let real_path = project.store.checked_real_path_anywhere(path, &name)?;
        let inside = |repo: &Repo| TreePath::new(real_path.strip_prefix(&repo.root).ok()?);
        let tree_path = inside(project.repo());
        let exposure = match &tree_path {
            Some(file) if project.is_config_file(file) => {
                return Err(refusal(format!("{name} is the name of a config file")));
            }
            Some(file) if is_written_by_requests(file) => {
                return Err(refusal(format!("{name} is a place for files that are committed")));
            }
            Some(file) => project.repo().exposure(file)?,
            // The file may be in another repository, such as a home directory that git manages.
            None => match real_path.ancestors().find(|it| it.join(".git").exists()) {
                Some(root) => {
                    let other = Repo::open_at(root, &TreePath::default())?;
                    match inside(&other) {
                        Some(file) => other.exposure(&file)?,
                        None => GitExposure::Ignored,
                    }
                }
                None => GitExposure::Ignored,
            },
        };
        match exposure {
            GitExposure::Ignored => Ok(Self { real_path, unignored: None }),
            GitExposure::Unignored if tree_path.is_some() => {
                Ok(Self { real_path, unignored: tree_path })
            }
            _ => Err(refusal(format!("git could commit {name}"))),
        }
    }

    fn write(&self, project: &Project, bytes: &[u8]) -> Result<()> {
        if let Some(file) = &self.unignored {
            project.repo().exclude(file)?;
            project.notes.note(RunNote::ExcludedNewFile { file: file.to_string() });
        }
        fs::create_private(&self.real_path, bytes)
    }
}
