//! Takes values from a sops file in the work tree.

use std::collections::BTreeMap;
use std::path::Path;

use super::failure::FailedCall;
use super::provider::Provider;
use super::reference::{Reference, Request, invalid};
use super::secret::Secret;
use crate::diagnostic::ProviderHint;
use crate::error::{Error, Kind, Result};
use crate::fs::{self, TreePath};
use crate::source::EncryptionTools;
use crate::value::{Content, Value};

/// Replaces the path by the file's path from the root.
pub fn prepare(request: &mut Request, directory: &TreePath, root: &Path) -> Result<()> {
    let file = directory.join(&request.path).and_then(|file| file.resolve_symlinks(root));
    let file = file.ok_or_else(|| invalid("a sops file must be inside the work tree"))?;
    request.path = file.to_string();
    // The content shows the format.
    request.options.clear();
    Ok(())
}

/// Reads the file of a request that `prepare` has accepted.
pub fn read_file(request: &Request, root: &Path) -> Result<Content> {
    match fs::read_config(&root.join(&request.path))?.into_file() {
        Some(data) => Ok(data.content),
        None => Err(Error::new(Kind::NoAccess, "its sops file is missing or not a regular file")),
    }
}

/// One result for each reference, with one call for each file. The files are decrypted one after
/// another, because each may have its own key, for which sops prompts on the terminal.
pub fn fetch(tools: &EncryptionTools, references: &[&Reference]) -> Vec<Result<Value>> {
    let mut files = BTreeMap::new();
    let mut values = Vec::new();
    for Reference { request, pointer, .. } in references {
        values.push(match files.entry(request).or_insert_with(|| Decrypted::new(tools, request)) {
            Ok(decrypted) => decrypted.select(tools, pointer),
            Err(error) => Err(error.clone()),
        });
    }
    values
}

struct Decrypted {
    secret: Secret,
    /// Whether sops has encrypted the file as one text, which it keeps under the key `data`.
    is_one_text: bool,
}

impl Decrypted {
    fn new(tools: &EncryptionTools, request: &Request) -> Result<Self> {
        let content = &request.sops_file.clone().unwrap_or_default();
        let json = tools.sops_json(&tools.repo.root.join(&request.path), content)?;
        let text =
            json["data"].as_str().filter(|_| json.as_object().is_some_and(|it| it.len() == 1));
        let secret = Secret::of_text(&json.to_string());
        Ok(Self { secret, is_one_text: text.is_some() })
    }

    fn select(&self, tools: &EncryptionTools, pointer: &[String]) -> Result<Value> {
        let value = match pointer {
            [] if self.is_one_text => self.secret.select(&["data".to_owned()]),
            [] => {
                let error = invalid("its sops file has keys, and the reference names none");
                return Err(error.hint(ProviderHint::NameField));
            }
            _ => self.secret.select(pointer),
        };
        let (provider, environment) = (&Provider::Sops, tools.environment);
        let call = FailedCall { provider, program: "sops", arguments: Vec::new(), environment };
        value.map_err(|failure| failure.to_error(&call))
    }
}
