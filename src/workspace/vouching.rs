//! Decides whether an encrypted file that is new to this clone can be trusted, and lets a file that is
//! made here prove itself to other clones.
//!
//! A file is trusted if the clone started with it, or if a trusted key vouches for its key.

use super::Workspace;
use crate::crypto::DataKey;
use crate::error::Result;
use crate::format::is_encrypted;
use crate::fs::TreePath;
use crate::store::{CloneStart, Standing, State, Trust, Vault};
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
        let (mut trusted, mut unknown) = (Vec::new(), vec![key]);
        for (path, vault) in &others {
            let Ok(key) = vault.key() else { continue };
            match self.standing_since_clone(&trust, path, key)? {
                Standing::New | Standing::Current => {
                    trust.add(&self.repo().root, path, key);
                    trusted.push(key);
                }
                Standing::UnknownFile => unknown.push(key),
                Standing::Retired | Standing::Stranger => {}
            }
        }
        let vaults: Vec<_> = others.iter().map(|(_, vault)| vault).chain([vault]).collect();
        let trusted = add_vouched_keys(&trust, &vaults, trusted, unknown);
        let is_trusted = trusted.iter().any(|trusted| trusted.id == key.id);
        Ok(if is_trusted { Standing::New } else { Standing::UnknownFile })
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
        let commit = match self.store.clone_start()? {
            CloneStart::Commit(commit) => commit,
            // Nobody has pushed the file, so the user put it there.
            CloneStart::NoCommitYet => return Ok(Standing::New),
            CloneStart::Unknown => return Ok(Standing::UnknownFile),
        };
        let first = self.repo().objects()?.read(&format!("{commit}:{path}"))?;
        let first = first.and_then(|blob| self.open_vault(path, &Content::new(blob.bytes)));
        let Some(first) = first else { return Ok(Standing::UnknownFile) };
        if first.key_id() == key.id || key.earlier_ids().any(|id| id == first.key_id()) {
            return Ok(Standing::New);
        }
        match first.key() {
            // An older commit is checked out, from before the key was changed.
            Ok(newer) if newer.earlier_ids().any(|id| id == key.id) => {
                // Reading goes on where nothing can be written, as in a container.
                _ = self.store.trust_key(path, newer);
                Ok(Standing::Retired)
            }
            _ => Ok(Standing::Stranger),
        }
    }

    fn open_vault(&self, path: &TreePath, content: &Content) -> Option<Vault> {
        Vault::open(path, content, Some(&self.store.keyring)).ok()?
    }

    /// The work tree's other encrypted files, trusted or not. One that cannot be read vouches for nothing.
    fn other_vaults(&self, except: &TreePath) -> Result<Vec<(TreePath, Vault)>> {
        let open = |path: TreePath| {
            let vault = self.open_vault(&path, &self.store.read_file(&path).ok()??)?;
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

/// The `trusted` keys, and those of the `unknown` ones that they vouch for in any of `vaults`, directly or
/// in a chain. A key that has been replaced counts for nothing, since somebody who was removed may hold it.
fn add_vouched_keys<'a>(
    trust: &Trust,
    vaults: &[&Vault],
    mut trusted: Vec<&'a DataKey>,
    mut unknown: Vec<&'a DataKey>,
) -> Vec<&'a DataKey> {
    // A key that is not trusted yet can still prove that it replaced another.
    let replaced: Vec<_> = unknown.iter().flat_map(|key| key.earlier_ids()).collect();
    trusted.retain(|key| !trust.is_retired(&key.id));
    unknown.retain(|key| !trust.is_retired(&key.id) && !replaced.contains(&key.id));

    let is_of_renamed_file = |key: &DataKey| {
        trust.is_current(&key.id) || key.earlier_ids().any(|id| trust.is_current(&id))
    };
    loop {
        let is_vouched = |key: &mut &DataKey| {
            is_of_renamed_file(key) || vaults.iter().any(|vault| vault.has_vouch(key, &trusted))
        };
        let vouched: Vec<_> = unknown.extract_if(.., is_vouched).collect();
        if vouched.is_empty() {
            return trusted;
        }
        trusted.extend(vouched);
    }
}
