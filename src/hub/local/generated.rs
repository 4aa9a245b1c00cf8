//! Recognises the values that git env wrote for one work tree, by their fingerprints in the store.

use std::collections::BTreeSet;

use crate::crypto::digest;
use crate::error::Result;
use crate::format::{Document, EditOp};
use crate::fs::TreePath;
use crate::project::Project;
use crate::store::State;

pub type FileKey = (TreePath, String);

/// The value is committed or has no secret, so the fingerprint reveals nothing.
fn override_fingerprint(document: &Document, key: &str) -> Option<String> {
    let text = format!("{}\0{key}\0{}", document.path, document.raw_value(key)?.expose());
    Some(digest(text.as_bytes(), 32))
}

pub fn override_fingerprints(state: &State, keys: &[FileKey]) -> BTreeSet<String> {
    let fingerprint =
        |(file, key): &FileKey| override_fingerprint(&*state.document(file).ok()?, key);
    keys.iter().filter_map(fingerprint).collect()
}

/// A derived value can hold a secret, so only its place is recorded.
pub fn derived_fingerprint(file: &TreePath, key: &str) -> String {
    digest(format!("{file}\0{key}").as_bytes(), 32)
}

fn known_keys(
    project: &Project,
    state: &State,
    fingerprint: impl Fn(&Document, &str) -> Option<String>,
) -> Result<Vec<FileKey>> {
    let known = project.store.local_fingerprints()?;
    let mut keys = Vec::new();
    for document in state.documents().filter(|_| !known.is_empty()) {
        for key in document.by_key().into_keys() {
            if fingerprint(&document, key).is_some_and(|it| known.contains(&it)) {
                keys.push((document.path.clone(), key.to_owned()));
            }
        }
    }
    Ok(keys)
}

/// Each override that makes a shared value follow a port, and that has not been changed since.
pub fn written_overrides(project: &Project, state: &State) -> Result<Vec<FileKey>> {
    known_keys(project, state, override_fingerprint)
}

/// Each key that has had its own value in this work tree. The user may have changed it since.
pub fn derived_keys(project: &Project, state: &State) -> Result<Vec<FileKey>> {
    known_keys(project, state, |document, key| Some(derived_fingerprint(&document.path, key)))
}

/// The keys that are never copied to another work tree, although no rule says so: the overrides, and
/// the derived values whose rule is gone, for example with its branch.
pub fn withheld_keys(project: &Project, state: &State) -> Result<Vec<FileKey>> {
    let mut keys = derived_keys(project, state)?;
    keys.retain(|(_, key)| !project.config.is_local(key));
    keys.extend(written_overrides(project, state)?);
    keys.sort();
    keys.dedup();
    Ok(keys)
}

pub fn remove_keys(state: &mut State, keys: &[FileKey]) -> Result<()> {
    for (file, key) in keys {
        let document = Document::clone(&*state.document(file)?);
        state.set_document(document.edit(key, &EditOp::Unset)?.into())?;
    }
    Ok(())
}
