//! The archives of replaced, expired and deleted snapshots, which stay among git's objects.

use std::collections::BTreeSet;
use std::io::Read;

use super::snapshot_catalog::REF;
use super::{Archive, Store};
use crate::error::{Error, Kind, Result};
use crate::notes::listed;
use crate::shell::shell_word;

const AGE_HEADER: &[u8] = b"age-encryption.org/v1\n";

impl Store {
    /// Removes the unreachable archives that are `unwanted` from the object store. Only a blob that the
    /// user's identity opens, and that is a snapshot inside, can be one. It is an error if archives stay
    /// where this cannot remove them.
    pub fn remove_unreachable_archives(
        &self,
        mut unwanted: impl FnMut(Archive) -> Result<bool>,
    ) -> Result<()> {
        let _lock = self.lock_shared()?;
        self.repo.drop_reflog(REF)?;
        let (mut objects, mut ids) = (self.repo.objects()?, BTreeSet::new());
        for id in self.repo.unreachable_blobs()? {
            let sealed =
                self.despite_damage(&mut objects, |objects| objects.stream(&id, read_if_age))?;
            let clear = sealed.flatten().and_then(|sealed| self.keyring.open(&sealed, "").ok());
            if let Some(archive) = clear.and_then(|clear| Archive::unpack(&clear, "").ok())
                && unwanted(archive)?
            {
                ids.insert(id);
            }
        }
        self.repo.remove_objects(&ids)?;

        let mut objects = self.repo.objects()?;
        if ids.iter().any(|id| matches!(objects.find(id), Ok(Some(_)))) {
            return Err(incomplete("a repository that this one borrows objects from")
                .hint("purge the key there too; .git/objects/info/alternates names it"));
        }
        let mut others = self.repo.refs_to_own_commits()?;
        others.retain(|name| name != REF);
        match others.first() {
            None => Ok(()),
            Some(first) => Err(incomplete(&listed(&others))
                .hint(format!("run `git update-ref -d {}`, and purge again", shell_word(first)))),
        }
    }
}

fn incomplete(holder: &str) -> Error {
    Error::new(
        Kind::Refused,
        format!("the purge is not complete: {holder} still has old snapshots"),
    )
}

/// The user's own blobs can be of any size, and are not held in memory.
fn read_if_age(blob: &mut dyn Read) -> std::io::Result<Option<Vec<u8>>> {
    let mut bytes = Vec::new();
    blob.take(AGE_HEADER.len() as u64).read_to_end(&mut bytes)?;
    if bytes != AGE_HEADER {
        return Ok(None);
    }
    blob.read_to_end(&mut bytes)?;
    Ok(Some(bytes))
}
