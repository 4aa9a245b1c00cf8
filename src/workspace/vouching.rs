//! Decides whether an encrypted file that is new to this clone can be trusted, and lets a file that is
//! made here prove itself to other clones.
//!
//! A file is trusted if the clone started with it, or if a trusted key vouches for its key.

use std::collections::BTreeSet;

use super::Workspace;
use crate::crypto::DataKey;
use crate::error::Result;
use crate::format::{Envelope, is_encrypted};
use crate::fs::TreePath;
use crate::store::{Standing, State, Trust, Vault};
use crate::value::Content;

impl Workspace {
    /// The standing of a file's key. It is `UnknownFile` only if nothing speaks for the file.
    pub(super) fn judge_key(&self, path: &TreePath, vault: &Vault) -> Result<Standing> {
        let (key, mut trust) = (vault.key()?, self.store.trust()?);
        let standing = self.standing_since_clone(&trust, path, key)?;
        if standing != Standing::UnknownFile {
            return Ok(standing);
        }
        // The other files go first: the same pull may have replaced their keys, or brought them.
        let others = self.other_vaults(path)?;
        let mut waiting = vec![(path, key)];
        let mut vouchers = Vec::new();
        for (path, vault) in &others {
            let Ok(key) = vault.key() else { continue };
            match self.standing_since_clone(&trust, path, key)? {
                Standing::New | Standing::Current => {
                    trust.add(path, key);
                    vouchers.push(key);
                }
                Standing::UnknownFile => waiting.push((path, key)),
                Standing::Retired | Standing::Stranger => {}
            }
        }
        // A file whose key is not trusted yet can still show that an earlier key was replaced.
        let replaced: BTreeSet<_> = waiting.iter().flat_map(|(_, key)| key.earlier_ids()).collect();
        vouchers.retain(|key| !trust.is_retired(&key.id));
        waiting.retain(|(_, key)| !trust.is_retired(&key.id) && !replaced.contains(&key.id));

        let vaults: Vec<_> = others.iter().map(|(_, vault)| vault).chain([vault]).collect();
        let was_renamed = |key: &DataKey| {
            trust.is_current(&key.id) || key.earlier_ids().any(|id| trust.is_current(&id))
        };
        loop {
            let is_vouched = |(_, key): &mut (&TreePath, &DataKey)| {
                was_renamed(key) || vaults.iter().any(|vault| vault.has_vouch(key, &vouchers))
            };
            let vouched: Vec<_> = waiting.extract_if(.., is_vouched).collect();
            if vouched.iter().any(|(vouched, _)| *vouched == path) {
                return Ok(Standing::New);
            }
            if vouched.is_empty() {
                return Ok(Standing::UnknownFile);
            }
            vouchers.extend(vouched.into_iter().map(|(_, key)| key));
        }
    }

    /// Like `Trust::standing`, but a file with no record is compared with the one that the clone started with.
    fn standing_since_clone(
        &self,
        trust: &Trust,
        path: &TreePath,
        key: &DataKey,
    ) -> Result<Standing> {
        let standing = trust.standing(path, key);
        if standing != Standing::UnknownFile {
            return Ok(standing);
        }
        let Some(commit) = self.store.first_commit()? else {
            // With no commit at all, nobody has pushed the file: the user put it there.
            return Ok(Standing::New);
        };
        let first = self.repo().objects()?.read(&format!("{commit}:{path}"))?;
        let first = first.and_then(|blob| Envelope::parse(path, &Content::new(blob.bytes)).ok()?);
        Ok(match first.map(|envelope| envelope.key.name) {
            Some(id) if id == key.id || key.earlier_ids().any(|it| it == id) => Standing::New,
            Some(_) => Standing::Stranger,
            None => Standing::UnknownFile,
        })
    }

    /// The work tree's other encrypted files, trusted or not. One that cannot be read vouches for nothing.
    fn other_vaults(&self, except: &TreePath) -> Result<Vec<(TreePath, Vault)>> {
        let open = |path: TreePath| {
            let content = self.store.read_file(&path).ok()??;
            let vault = Vault::open(&path, &content, Some(&self.store.keyring)).ok()??;
            Some((path, vault))
        };
        let paths = self.repo().env_files()?.into_iter();
        Ok(paths.filter(|path| is_encrypted(path) && path != except).filter_map(open).collect())
    }

    /// Has the trusted keys of the other files in `state` vouch for the key of `path`.
    pub fn vouch_for(&self, state: &mut State, path: &TreePath) -> Result<()> {
        let Some(vault) = state.vault(path)? else { return Ok(()) };
        let trust = self.store.trust()?;
        let mut others = Vec::new();
        for other in state.files.keys().filter(|other| is_encrypted(other) && *other != path) {
            // A file that was refused, or that the user cannot read, does not open.
            if state.opened(other).is_ok()
                && let Some(vault) = state.vault(other)?
                && trust.standing(other, vault.key()?) != Standing::Retired
            {
                others.push(vault);
            }
        }
        let keys = others.iter().map(Vault::key).collect::<Result<Vec<_>>>()?;
        state.put(path, vault.with_vouches(&keys)?);
        Ok(())
    }
}
