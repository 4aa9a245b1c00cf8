//! The requests for access that differ between the two ends of a comparison.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::Serialize;

use crate::crypto::fingerprint;
use crate::fs::TreePath;
use crate::git::BlobReader;
use crate::history::SharedFiles;
use crate::project::Project;
use crate::store::Action;
use crate::team::{key_in_request, name_in_request_path};

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct ChangedRequest {
    pub file: TreePath,
    pub name: String,
    pub action: Action,
    /// Each fingerprint is null if that end has no valid request.
    pub previous_fingerprint: Option<String>,
    pub fingerprint: Option<String>,
}

pub fn changed_requests(
    project: &Project,
    blobs: &mut BlobReader,
    sources: &[SharedFiles; 2],
) -> Vec<ChangedRequest> {
    let paths = sources.iter().flat_map(SharedFiles::paths);
    let requests = paths.filter_map(|path| Some((path, name_in_request_path(path)?)));
    let mut changes = Vec::new();
    for (path, name) in BTreeSet::from_iter(requests) {
        let [old, new] = sources.each_ref().map(|source| {
            let file = source.read(project, blobs, path)?;
            // `key add` refuses a symlink.
            let content = file.content.ok().filter(|_| file.target == *path);
            Some(content.and_then(|it| key_in_request(it.expose()).ok()).map(|it| fingerprint(&it)))
        });
        let action = match (&old, &new) {
            _ if old == new => continue,
            (None, _) => Action::Added,
            (_, None) => Action::Removed,
            _ => Action::Changed,
        };
        changes.push(ChangedRequest {
            file: path.clone(),
            name: name.to_owned(),
            action,
            previous_fingerprint: old.flatten(),
            fingerprint: new.flatten(),
        });
    }
    changes
}
