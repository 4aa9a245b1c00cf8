//! Requests for access: small tracked files that each hold one person's public key.
//!
//! Anyone who can push can write a request, so a request only offers a key. It never gives access.

use std::io::Read;

use serde::Serialize;

use crate::crypto::{fingerprint, parse_public_key};
use crate::diagnostic::{TeamHint, TeamNote};
use crate::error::{Error, Kind, Result};
use crate::format::{decode, is_reader_name};
use crate::fs::{self, TreePath};
use crate::git::{GitExposure, append_ignore_rules};
use crate::project::{Project, WriteSession};
use crate::secret::Redactor;
use crate::value::Value;

const DIRECTORY: &str = ".git-env-requests";
const EXTENSION: &str = ".pub";
/// A public key has about 2,000 characters.
const MAX_REQUEST_SIZE: usize = 16 << 10;

/// A request that waits for `key add`.
#[derive(Debug, Serialize)]
pub struct AccessRequest {
    pub name: String,
    pub file: TreePath,
    pub fingerprint: String,
}

/// Whether writing a request can replace or change `file`, even on a file system that ignores case.
pub(super) fn is_written_by_requests(file: &TreePath) -> bool {
    let first = file.as_str().split('/').next().unwrap_or_default();
    [DIRECTORY, ".gitignore"].iter().any(|name| first.eq_ignore_ascii_case(name))
}

fn is_printable_reader_name(name: &str) -> bool {
    is_reader_name(name) && Redactor::by_shape().text(&Value::new(name)).as_str() == name
}

/// Refuses an invalid name, and a name that looks like a secret. The user may have typed a private
/// key in place of the name, and names are printed and committed.
pub(super) fn check_reader_name(name: &str) -> Result<()> {
    if is_printable_reader_name(name) {
        return Ok(());
    }
    let message = "invalid reader name: it may have up to 64 letters, digits and `_-.@+`, and it \
                   must come before the public key";
    Err(Error::new(Kind::Usage, message))
}

/// The name of the person whose request is at `path`. `None` if no request can be there.
pub fn name_in_request_path(path: &TreePath) -> Option<&str> {
    let name = path.file_name().strip_suffix(EXTENSION)?;
    let is_request = path.parent().as_str() == DIRECTORY && !name.starts_with('.');
    (is_request && is_printable_reader_name(name)).then_some(name)
}

/// The public key in the `bytes` of a request, or else the reason why the request is not valid.
pub fn key_in_request(bytes: &[u8]) -> std::result::Result<String, String> {
    if bytes.len() > MAX_REQUEST_SIZE {
        return Err(format!("it is larger than {} KB", MAX_REQUEST_SIZE >> 10));
    }
    let text = decode(bytes).map(|(text, _encoding)| text).unwrap_or_default();
    if text.contains("AGE-SECRET-KEY-") || text.contains("PRIVATE KEY") {
        return Err("it holds a private key, which its owner must now replace".into());
    }
    match parse_public_key(&text) {
        Ok(key) => Ok(key.to_string()),
        Err(_) => Err("it does not hold one complete public key".into()),
    }
}

/// The file of one person's request. It does not have to exist.
pub(super) struct RequestFile<'a> {
    project: &'a Project,
    name: String,
    pub path: TreePath,
}

impl<'a> RequestFile<'a> {
    /// Fails if `name` cannot have a request. With a leading dot, as in `.env`, the file could be
    /// taken for a config file.
    pub fn of(project: &'a Project, name: &str) -> Result<Self> {
        check_reader_name(name)?;
        match TreePath::new(format!("{DIRECTORY}/{name}{EXTENSION}")) {
            Some(path) if !name.starts_with('.') => Ok(Self { project, name: name.into(), path }),
            _ => Err(Error::new(Kind::Usage, "the name in a request must not start with a dot")),
        }
    }

    /// Every request in the work tree. A symlink in place of the directory is not followed.
    fn all(project: &'a Project) -> Vec<Self> {
        let directory = project.repo().root.join(DIRECTORY);
        if directory.is_symlink() {
            return Vec::new();
        }
        let files = fs::list_directory(&directory).unwrap_or_default();
        let names = files.iter().filter_map(|file| file.strip_suffix(EXTENSION));
        names.filter_map(|name| Self::of(project, name).ok()).collect()
    }

    /// The request of exactly this name, even on a file system that ignores case.
    pub fn find(project: &'a Project, name: &str) -> Option<Self> {
        Self::all(project).into_iter().find(|request| request.name == name)
    }

    /// Whether anything is at the path, including a broken symlink.
    pub fn exists(&self) -> bool {
        self.path.to_path(&self.project.repo().root).symlink_metadata().is_ok()
    }

    /// Reads the key. An error never includes the file's text, which may be a private key.
    pub fn public_key(&self) -> Result<String> {
        let invalid = |cause: &str| {
            Error::new(Kind::Refused, format!("{} is not a valid request: {cause}", self.path))
                .hint(TeamHint::RequestAgain { name: self.name.clone() })
        };
        let location = self.path.to_path(&self.project.repo().root);
        if !location.symlink_metadata().is_ok_and(|metadata| metadata.is_file()) {
            return Err(invalid("it is a symlink, or is not a regular file"));
        }
        let mut bytes = Vec::new();
        fs::open_regular(&location)
            .and_then(|file| file.take(MAX_REQUEST_SIZE as u64 + 1).read_to_end(&mut bytes))
            .map_err(|cause| Error::io("read", &location, cause))?;
        key_in_request(&bytes).map_err(|cause| invalid(&cause))
    }

    pub fn describe(&self, public_key: &str) -> AccessRequest {
        let (name, file) = (self.name.clone(), self.path.clone());
        AccessRequest { name, file, fingerprint: fingerprint(public_key) }
    }

    /// Fails if a write would follow a symlink.
    pub fn check_writable(&self) -> Result<()> {
        let root = &self.project.repo().root;
        for path in [self.path.parent(), self.path.clone()] {
            if path.to_path(root).is_symlink() {
                let message = format!("{path} is a symlink, so no request was written");
                return Err(Error::new(Kind::Refused, message));
            }
        }
        Ok(())
    }

    /// Writes the request, and makes sure that git does not ignore it.
    pub fn write(&self, session: &WriteSession, public_key: &str) -> Result<()> {
        let Self { project, path, .. } = self;
        self.check_writable()?;
        let repo = project.repo();
        fs::replace(&path.to_path(&repo.root), format!("{public_key}\n").as_bytes(), 0o644)?;
        if repo.exposure(path)? != GitExposure::Ignored {
            return Ok(());
        }
        // Git does not look into an ignored directory, so the directory needs a rule too.
        let rules = [format!("!/{DIRECTORY}/"), format!("!/{DIRECTORY}/*{EXTENSION}")];
        let gitignore = TreePath::new(".gitignore").unwrap_or_default();
        let old = project.store.read_file(&gitignore)?.unwrap_or_default().expose().to_vec();
        if String::from_utf8_lossy(&old).lines().last() != Some(&rules[1]) {
            let new = append_ignore_rules(old, &[&rules[0], &rules[1]]);
            session.write_project_file(&gitignore, &new, 0o644)?;
        }
        let file = path.to_string();
        if repo.would_ignore(path)? {
            project.notes.note(TeamNote::RequestStillIgnored { file });
        } else {
            project.notes.note(TeamNote::RequestUnignored { file });
        }
        Ok(())
    }

    /// Removes the file, or a symlink but not its target. With `git_add`, git's index follows.
    pub fn remove(&self, git_add: bool) -> Result<()> {
        let repo = self.project.repo();
        let location = self.path.to_path(&repo.root);
        fs::remove(&location)?;
        if git_add && repo.exposure(&self.path)? == GitExposure::Tracked {
            repo.add(&self.path)?;
        }
        fs::remove_directory_if_empty(&repo.root.join(DIRECTORY));
        self.project.notes.note(TeamNote::RequestRemoved { file: self.path.to_string() });
        Ok(())
    }
}

/// The valid requests in the work tree. Each other request gets a note.
pub fn access_requests(project: &Project) -> Vec<AccessRequest> {
    let mut requests = Vec::new();
    for request in RequestFile::all(project) {
        match request.public_key() {
            Ok(public_key) => requests.push(request.describe(&public_key)),
            Err(error) => project.notes.note(error),
        }
    }
    requests
}
