//! The three versions of an encrypted file that a merge compares.

use std::collections::{BTreeMap, BTreeSet};

use crate::crypto::Keyring;
use crate::error::{Error, Kind, Result};
use crate::format::{ConflictSides, Row, decode};
use crate::fs::TreePath;
use crate::store::{EncryptedEnvFile, Reader};
use crate::value::Content;

/// One version of the file.
pub struct Version {
    pub file: EncryptedEnvFile,
    /// The position of each value in the file's rows.
    positions: BTreeMap<String, usize>,
}

pub struct Versions {
    /// The common ancestor. `None` if both sides have created the file.
    pub base: Option<Version>,
    /// The values that are in conflict in the common ancestor. Git makes such an ancestor when the
    /// branches have several, by merging them.
    pub unsettled_in_base: BTreeSet<String>,
    pub ours: Version,
    pub theirs: Version,
}

impl Version {
    fn open(path: &TreePath, content: &Content, keyring: Option<&Keyring>) -> Result<Self> {
        let file = EncryptedEnvFile::open(path, content, keyring)?.ok_or_else(|| {
            Error::new(Kind::Refused, format!("a version of {path} was not written by git env"))
        })?;
        let rows = file.envelope().values.iter().enumerate();
        let positions = rows.map(|(position, row)| (row.name.clone(), position)).collect();
        Ok(Self { file, positions })
    }

    pub fn names(&self) -> impl Iterator<Item = &String> {
        self.positions.keys()
    }

    pub fn row(&self, name: &str) -> Option<&Row> {
        Some(&self.file.envelope().values[*self.positions.get(name)?])
    }

    /// Whether both versions lack `name`, or are known to give it the same value.
    pub fn has_same_value(&self, other: &Self, name: &str) -> bool {
        match (self.row(name), other.row(name)) {
            (Some(own), Some(others)) if own.data != others.data => {
                let values = (self.file.decrypted_value(own), other.file.decrypted_value(others));
                matches!(values, (Ok(own), Ok(others)) if own == others)
            }
            (own, others) => own.is_some() == others.is_some(),
        }
    }

    /// The public keys of the readers who have access.
    pub fn public_keys(&self) -> BTreeSet<&str> {
        self.file.readers().filter(Reader::has_access).map(|reader| reader.public_key).collect()
    }

    pub fn has_same_key(&self, other: &Self) -> bool {
        self.file.key_id() == other.file.key_id()
    }

    /// Whether this version is known to have the key of `other`, or a key that replaced it.
    pub fn is_as_new_as(&self, other: &Self) -> bool {
        self.has_same_key(other)
            || self.file.key().is_ok_and(|key| key.replaces(other.file.key_id()))
    }
}

impl Versions {
    /// Parses the common ancestor, our version and their version. Without a `keyring`, nothing is
    /// decrypted.
    pub fn open(
        path: &TreePath,
        [base, ours, theirs]: &[Content; 3],
        keyring: Option<&Keyring>,
    ) -> Result<Self> {
        let open = |content: &Content| Version::open(path, content, keyring);
        let mut unsettled_in_base = BTreeSet::new();
        let base = match decode(base.expose()).and_then(|(text, _)| ConflictSides::of(&text)) {
            Some(sides) => {
                let first = open(&Content::new(sides.ours))?;
                let second = open(&Content::new(sides.theirs))?;
                let names = first.names().chain(second.names());
                unsettled_in_base
                    .extend(names.filter(|it| !first.has_same_value(&second, it)).cloned());
                Some(first)
            }
            None if base.expose().is_empty() => None,
            None => Some(open(base)?),
        };
        Ok(Self { base, unsettled_in_base, ours: open(ours)?, theirs: open(theirs)? })
    }

    /// Whether all versions have one data key, so that nothing has to be decrypted.
    pub fn have_one_key(&self) -> bool {
        self.base.iter().chain([&self.theirs]).all(|version| version.has_same_key(&self.ours))
    }

    /// Whether the user can tell which side has changed a value.
    pub fn can_compare_with_base(&self) -> bool {
        self.base.as_ref().is_none_or(|base| {
            [&self.ours, &self.theirs].iter().all(|side| {
                side.has_same_key(base) || (side.file.key().is_ok() && base.file.key().is_ok())
            })
        })
    }

    /// Whether `side` has the value `name` as the common ancestor has it.
    pub fn is_unchanged(&self, side: &Version, name: &str) -> bool {
        match &self.base {
            Some(base) => !self.unsettled_in_base.contains(name) && side.has_same_value(base, name),
            None => side.row(name).is_none(),
        }
    }
}
