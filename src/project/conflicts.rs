//! Records the secrets of an encrypted file that has a merge conflict, and finds out where the
//! conflict comes from.

use super::Project;
use crate::error::Result;
use crate::format::{Side, has_conflict_marker};
use crate::fs::TreePath;
use crate::git::ConflictOrigin;
use crate::secret::Secrets;
use crate::store::{ConflictedFile, EncryptedEnvFile, KeyTrust, State};
use crate::value::Content;

impl Project {
    /// Records the secrets of both sides, for the masks and the scanner. It records no data key.
    pub(super) fn remember_conflicted_file(
        &self,
        state: &State,
        file: &ConflictedFile,
    ) -> Result<()> {
        let path = file.envelope.path();
        let Some(content) = state.content(path) else { return Ok(()) };
        if state.keyring.is_none() || self.store.is_version_indexed(path, content) {
            return Ok(());
        }
        let mut versions = Vec::from_iter(Side::BOTH.iter().filter_map(|it| file.side(*it).ok()));
        // A row under an earlier data key can be decrypted only in the version that it came from.
        if file.envelope.mixes_keys() {
            let mut objects = self.repo().object_reader()?;
            for stage in [2, 3] {
                let Some(blob) = objects.read(&format!(":{stage}:{path}"))? else { continue };
                let content = Content::new(blob.bytes);
                let version = EncryptedEnvFile::open(path, &content, state.keyring.as_deref());
                versions.extend(version.ok().flatten());
            }
        }
        let mut secrets = Secrets::default();
        let mut has_read_all = true;
        for version in &versions {
            match (self.evaluate_key_trust(path, version), version.document()) {
                (Ok(KeyTrust::Current | KeyTrust::New | KeyTrust::Retired), Ok(document)) => {
                    secrets.collect_from_document(&self.classifier, &document);
                }
                _ => has_read_all = false,
            }
        }
        self.store.remember_secrets(&secrets)?;
        if has_read_all { self.store.mark_version_indexed(path, content) } else { Ok(()) }
    }

    /// Where the conflict in `path` comes from. Markers that were committed have nothing to do with
    /// a git command that is running now.
    pub fn conflict_origin(&self, path: &TreePath) -> Result<ConflictOrigin> {
        let origin = self.repo().conflict_origin(path)?;
        let mut objects = self.repo().object_reader()?;
        for commit in origin.commits.iter().flatten().filter(|_| !origin.is_unmerged) {
            let blob = objects.read(&format!("{commit}:{path}"))?;
            if blob.is_some_and(|blob| has_conflict_marker(&Content::new(blob.bytes))) {
                return Ok(ConflictOrigin::default());
            }
        }
        Ok(origin)
    }
}
