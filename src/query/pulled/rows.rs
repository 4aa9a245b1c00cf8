//! Reads the lines that an encrypted file had in each commit of its history. It decrypts nothing.

use std::collections::{BTreeMap, HashMap};
use std::rc::Rc;

use super::versions::Versions;
use crate::error::Result;
use crate::format::{Envelope, SHORT_KEY_ID_LENGTH};
use crate::fs::TreePath;
use crate::git::VersionStep;
use crate::value::Content;

/// Older versions are not read once the newer ones have this many bytes together.
const MAX_BYTES: usize = 64 << 20;

/// What a line of the file is about.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Subject {
    DataKey,
    Reader(String),
    Value(String),
}

/// The id of the data key, the readers, and each ciphertext. A missing file has no rows.
pub type Rows = BTreeMap<Subject, String>;

/// A commit that changed the file.
pub struct Step {
    pub git: VersionStep,
    pub rows: Rc<Rows>,
    /// The rows in each parent.
    pub parents: Vec<Rc<Rows>>,
}

pub struct RowHistory {
    /// Parents first.
    pub steps: Vec<Step>,
    /// The commits with a version that this clone lacks, or that is past the limit.
    pub unread_commits: Vec<String>,
}

/// Returns `None` for a damaged file, and for the file of another program.
pub fn rows_of(path: &TreePath, content: &Content) -> Option<Rows> {
    let Envelope { key, mut readers, values, .. } = Envelope::parse(path, content).ok()??;
    // A line that a merge has left under an earlier key gives no access.
    let short_id = &key.name[..SHORT_KEY_ID_LENGTH];
    readers.retain(|row| row.data.rsplit(' ').next().is_some_and(|it| it.starts_with(short_id)));
    let mut rows = Rows::from([(Subject::DataKey, key.name)]);
    rows.extend(readers.into_iter().map(|row| (Subject::Reader(row.name), String::new())));
    rows.extend(values.into_iter().map(|row| (Subject::Value(row.name), row.data)));
    Some(rows)
}

impl RowHistory {
    /// A damaged version counts as the version before it, so that it cannot hide what the next
    /// commit does. So does a missing file, unless the file `ends_deleted`.
    pub fn read(
        versions: &mut Versions,
        path: &TreePath,
        listed: Vec<VersionStep>,
        ends_deleted: bool,
    ) -> Result<Self> {
        let blobs = versions.blobs()?;
        let mut parsed = HashMap::new();
        let mut unread_commits = Vec::new();
        let mut size = 0;
        for step in listed.iter().rev() {
            for blob in step.parents.iter().map(|(_, blob)| blob).chain([&step.blob]).flatten() {
                let version = parsed.entry(blob.clone()).or_insert_with(|| {
                    let content =
                        if size < MAX_BYTES { blobs.read(blob, path).ok() } else { None }?;
                    size += content.expose().len();
                    Some(rows_of(path, &content).map(Rc::new))
                });
                if version.is_none() {
                    unread_commits.push(step.commit.id.clone());
                }
            }
        }
        let find = |blob: &Option<String>| match blob {
            Some(blob) => parsed.get(blob).cloned().flatten().flatten(),
            None => ends_deleted.then(Rc::default),
        };

        let mut steps = Vec::new();
        let mut last = Rc::<Rows>::default();
        for git in listed {
            let or_last = |(_, blob): &(String, _)| find(blob).unwrap_or_else(|| Rc::clone(&last));
            let mut parents: Vec<_> = git.parents.iter().map(or_last).collect();
            if parents.is_empty() {
                parents.push(Rc::default());
            }
            match find(&git.blob) {
                Some(rows) => {
                    last = Rc::clone(&rows);
                    steps.push(Step { git, rows, parents });
                }
                None => last = parents.swap_remove(0),
            }
        }
        Ok(Self { steps, unread_commits })
    }
}
