//! Takes values from a sops file in the work tree.

use std::path::Path;

use super::provider::Provider;
use super::reference::{Request, invalid};
use super::secret::Secret;
use crate::diagnostic::ProviderHint;
use crate::error::{Error, Kind, Result};
use crate::fs::{self, TreePath};
use crate::source::EncryptionTools;
use crate::value::{Content, Value};

/// Replaces the path by the file's path from the root, and returns the file's content. The cache's
/// key and the decryption both use these bytes, so they cannot disagree.
pub fn read_file(request: &mut Request, directory: &TreePath, root: &Path) -> Result<Content> {
    let file = directory.join(&request.path).and_then(|file| file.resolve_symlinks(root));
    let file = file.ok_or_else(|| invalid("a sops file must be inside the work tree"))?;
    request.path = file.to_string();
    // The content shows the format.
    request.options.clear();
    match fs::read_config(&file.to_path(root))?.into_file() {
        Some(data) => Ok(data.content),
        None => Err(Error::new(Kind::NoAccess, "its sops file is missing or not a regular file")),
    }
}

pub struct Decrypted {
    secret: Secret,
    /// Whether sops has encrypted the file as one text, which it keeps under the key `data`.
    is_one_text: bool,
}

impl Decrypted {
    pub fn new(tools: &EncryptionTools, request: &Request, content: &Content) -> Result<Self> {
        let json = tools.sops_json(&tools.store.repo.root.join(&request.path), content)?;
        let text =
            json["data"].as_str().filter(|_| json.as_object().is_some_and(|it| it.len() == 1));
        let secret = Secret::of_text(&json.to_string());
        Ok(Self { secret, is_one_text: text.is_some() })
    }

    pub fn select(&self, pointer: &[String]) -> Result<Value> {
        let value = match pointer {
            [] if self.is_one_text => self.secret.select(&["data".to_owned()]),
            [] => {
                let error = invalid("its sops file has keys, and the reference names none");
                return Err(error.hint(ProviderHint::NameField));
            }
            _ => self.secret.select(pointer),
        };
        value.map_err(|failure| failure.to_error(&Provider::Sops, "sops"))
    }
}
