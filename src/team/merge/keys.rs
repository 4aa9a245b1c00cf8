//! Chooses the data key of a merged file, and checks that the keys of both sides can be trusted.

use super::version::{Version, Versions};
use crate::crypto::DataKey;
use crate::error::{Error, Kind, Result};
use crate::fs::TreePath;
use crate::project::Project;
use crate::store::{KeyTrust, MergedKeys};

/// The data key of the merged file.
pub enum MergedKey<'a> {
    /// Both sides have this key. The user may not have it.
    Shared,
    /// The key of the `newer` side has replaced the key of the `older` side.
    Newer { newer: &'a Version, older: &'a Version, project: &'a Project },
    /// Each side has changed the key. A reader whom one side removed has the other side's key, so
    /// neither key can stay.
    Fresh { key: DataKey, project: &'a Project },
}

impl<'a> MergedKey<'a> {
    /// For sides with different keys. Fails if the user lacks a key, or cannot trust it.
    pub fn choose(project: &'a Project, path: &TreePath, versions: &'a Versions) -> Result<Self> {
        let Versions { ours, theirs, .. } = versions;
        for (newer, older) in [(ours, theirs), (theirs, ours)] {
            if newer.is_as_new_as(older) {
                require_trust(project, path, versions, newer)?;
                return Ok(Self::Newer { newer, older, project });
            }
        }
        require_trust(project, path, versions, ours)?;
        require_trust(project, path, versions, theirs)?;
        let key = DataKey::successor_of(&[ours.file.key()?, theirs.file.key()?])?;
        Ok(Self::Fresh { key, project })
    }

    /// Records the key where this clone would otherwise refuse the merged file.
    pub fn record(&self, path: &TreePath, Versions { ours, theirs, .. }: &Versions) -> Result<()> {
        match self {
            Self::Fresh { key, project } => {
                let (our_readers, their_readers) = (ours.public_keys(), theirs.public_keys());
                let both_lost_readers = !our_readers.is_subset(&their_readers)
                    && !their_readers.is_subset(&our_readers);
                let ids = [ours, theirs].map(|side| side.file.key_id().to_owned());
                project.store.record_merged_key(key, MergedKeys { ids, both_lost_readers })
            }
            // A rebase can stop under a teammate's key before it reaches the user's own change of key.
            Self::Newer { newer, project, .. }
                if project.store.key_trust(path, newer.file.key()?)? == KeyTrust::Untrusted =>
            {
                project.store.record_retired_key(path, newer.file.key()?)
            }
            _ => Ok(()),
        }
    }

    /// The key with which to encrypt rows again. `None` if every row can stay as it is.
    pub fn key(&self) -> Option<&DataKey> {
        match self {
            Self::Shared => None,
            Self::Newer { newer, .. } => newer.file.key().ok(),
            Self::Fresh { key, .. } => Some(key),
        }
    }
}

/// A merge encrypts one side's values for the other side's readers, and hides where a value came
/// from. So a side's key must be known in this clone, or come from a known key of the common
/// ancestor. That key may be retired by now: it is the case of a branch from before a removal.
fn require_trust(
    project: &Project,
    path: &TreePath,
    versions: &Versions,
    side: &Version,
) -> Result<()> {
    let is_known = |version: &Version| -> Result<bool> {
        let trust = project.evaluate_key_trust(path, &version.file)?;
        Ok(!matches!(trust, KeyTrust::Untrusted | KeyTrust::UnknownFile))
    };
    if is_known(side)? {
        return Ok(());
    }
    // Where branches have several common ancestors, git merges those first, which can make a key.
    if let Some(base) = &versions.base
        && project.store.trusted_keys()?.stands_for(side.file.key()?, base.file.key_id())
        && is_known(base)?
    {
        return Ok(());
    }
    let message = "the encryption key of one side was replaced, and there is no proof that the \
                   person who replaced it had the previous key";
    Err(Error::new(Kind::Refused, message))
}
