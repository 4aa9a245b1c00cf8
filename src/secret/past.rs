//! An index of keyed hashes that finds a secret in any text without holding it.
//!
//! A key that was rotated is often still live, and still in the logs. Each secret is filed under a
//! 16-bit hash of its start, so that a search costs one multiplication per byte and only likely
//! places are hashed in full. Every command reads the index, so it is stored as it is searched.

use std::ops::Range;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::{Deserialize, Serialize};

use super::keywords::{Sieve, bucket};
use super::known::Secret;
use super::{Classifier, Secrets, Strength, strength};
use crate::crypto::random_bytes;
use crate::error::Result;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(try_from = "Stored", into = "Stored")]
pub struct PastSecrets {
    key: [u8; 32],
    /// Each ends in a NUL.
    names: String,
    /// Sorted.
    secrets: Vec<Filed>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Filed {
    bucket: u16,
    length: u32,
    hash: u64,
    /// From the shell that started a service, and so not one of the project's own.
    inherited: bool,
    /// Where in `names` that of its variable starts.
    name: u32,
}

impl Filed {
    fn secret(&self) -> (u16, u32, u64) {
        (self.bucket, self.length, self.hash)
    }
}

/// A secret is filed under each of its names, since one name may excuse it where another does not.
/// The limit keeps a value that thousands of keys share from making each search slow.
const MOST_NAMES: usize = 8;

#[derive(Serialize, Deserialize)]
struct Stored {
    key: [u8; 32],
    names: String,
    /// In base64, the fields of each `Filed` in their order, big-endian.
    table: String,
}

const RECORD: usize = 19;

impl From<PastSecrets> for Stored {
    fn from(PastSecrets { key, names, secrets }: PastSecrets) -> Self {
        let mut table = Vec::with_capacity(secrets.len() * RECORD);
        for Filed { bucket, length, hash, inherited, name } in secrets {
            table.extend(
                bucket
                    .to_be_bytes()
                    .into_iter()
                    .chain(length.to_be_bytes())
                    .chain(hash.to_be_bytes()),
            );
            table.extend([u8::from(inherited)].into_iter().chain(name.to_be_bytes()));
        }
        Self { key, names, table: BASE64_STANDARD.encode(table) }
    }
}

impl TryFrom<Stored> for PastSecrets {
    type Error = base64::DecodeError;

    fn try_from(Stored { key, names, table }: Stored) -> Result<Self, Self::Error> {
        let number =
            |bytes: &[u8]| bytes.iter().fold(0, |number, byte| number << 8 | u64::from(*byte));
        let filed = |record: &[u8; RECORD]| Filed {
            bucket: number(&record[..2]) as u16,
            length: number(&record[2..6]) as u32,
            hash: number(&record[6..14]),
            inherited: record[14] != 0,
            name: number(&record[15..]) as u32,
        };
        Ok(Self {
            key,
            names,
            secrets: BASE64_STANDARD.decode(table)?.as_chunks().0.iter().map(filed).collect(),
        })
    }
}

impl PastSecrets {
    pub fn with_new_key() -> Result<Self> {
        Ok(Self { key: random_bytes()?, ..Self::default() })
    }

    /// Of a long text only the ends count, so that no search takes quadratic time.
    fn hash(&self, text: &[u8]) -> u64 {
        const END: usize = 128;
        let (head, rest) = text.split_at(text.len().min(END));
        let digest = match &rest[rest.len().saturating_sub(END)..] {
            [] => blake3::keyed_hash(&self.key, head),
            tail => blake3::keyed_hash(&self.key, &[head, tail].concat()),
        };
        u64::from_le_bytes(digest.as_bytes().as_chunks().0[0])
    }

    /// With no name yet. `None` for a text that is too short to be found.
    fn filed(&self, text: &[u8], inherited: bool) -> Option<Filed> {
        let (bucket, length) = (bucket(*text.first_chunk()?), text.len().try_into().ok()?);
        Some(Filed { bucket, length, hash: self.hash(text), inherited, name: 0 })
    }

    /// Those that are the same secret, from the same source or from the project.
    fn same_as(&self, wanted: Filed) -> impl Iterator<Item = &Filed> {
        let first = self.secrets.partition_point(|filed| filed.secret() < wanted.secret());
        self.secrets[first..].iter().take_while(move |filed| {
            filed.secret() == wanted.secret() && filed.inherited <= wanted.inherited
        })
    }

    fn name_of(&self, filed: &Filed) -> &str {
        let rest = self.names.get(filed.name as usize..).unwrap_or("");
        rest.split('\0').next().unwrap_or(rest)
    }

    /// Its record, unless it has one under this name or is too short for any.
    fn unfiled(&self, secret: &Secret, inherited: bool) -> Option<Filed> {
        let new = self.filed(secret.value.expose().as_bytes(), inherited)?;
        let settles = |(at, known)| at + 1 == MOST_NAMES || self.name_of(known) == secret.name;
        (!self.same_as(new).enumerate().any(settles)).then_some(new)
    }

    /// Those of `secrets` that are not filed yet.
    pub fn missing(&self, secrets: &Secrets) -> Secrets {
        secrets.filtered(|secret| self.unfiled(secret, false).is_some())
    }

    /// Says whether any of them was new.
    pub fn add(&mut self, secrets: &Secrets) -> bool {
        self.file(secrets, false)
    }

    pub fn add_inherited(&mut self, secrets: &Secrets) -> bool {
        self.file(secrets, true)
    }

    pub fn without_inherited(&self) -> Self {
        let mut own = self.clone();
        own.secrets.retain(|secret| !secret.inherited);
        own
    }

    fn file(&mut self, secrets: &Secrets, inherited: bool) -> bool {
        let (mut added, mut last) = (Vec::new(), None);
        for secret in secrets.iter() {
            let Some(new) = self.unfiled(&secret, inherited) else { continue };
            let name = last
                .filter(|(name, _)| *name == secret.name)
                .map_or(self.names.len(), |(_, at)| at);
            self.names.extend(
                (name == self.names.len()).then_some([secret.name, "\0"]).into_iter().flatten(),
            );
            last = Some((secret.name, name));
            added.push(Filed { name: name as u32, ..new });
        }
        if added.is_empty() {
            return false;
        }
        let mut all = std::mem::take(&mut self.secrets);
        all.extend(added);
        all.sort();
        for same in all.chunk_by(|a, b| (a.secret(), a.inherited) == (b.secret(), b.inherited)) {
            let first = self.secrets.len();
            for filed in same {
                let kept = &self.secrets[first..];
                if kept.len() < MOST_NAMES
                    && kept.iter().all(|it| self.name_of(it) != self.name_of(filed))
                {
                    self.secrets.push(*filed);
                }
            }
        }
        true
    }

    /// For these and the `present` ones.
    pub fn finder(&self, present: &Secrets) -> Finder {
        let (mut index, mut sieve) = (self.clone(), Sieve::new());
        index.add(present);
        index.secrets.iter().for_each(|secret| sieve.mark(secret.bucket));
        Finder { index, sieve }
    }
}

/// The index, ready for searching.
pub struct Finder {
    index: PastSecrets,
    sieve: Sieve,
}

impl Finder {
    /// Each place in `text` that holds one of the secrets, with the name of its variable.
    pub fn find(&self, text: &[u8]) -> Vec<(Range<usize>, &str)> {
        let mut found = Vec::new();
        if self.count() > 0 {
            self.sieve.sift(text, |start, bucket| found.extend(self.at(text, start, bucket)));
        }
        found
    }

    /// The places to mask. A short word counts only where it `stands_alone`.
    pub(super) fn sightings(
        &self,
        text: &[u8],
        classifier: &Classifier,
        stands_alone: impl Fn(&Range<usize>) -> bool,
    ) -> impl Iterator<Item = Range<usize>> {
        let found = self.find(text).into_iter().filter(|(_, name)| !classifier.is_cleared(name));
        let is_distinct = |at: &Range<usize>| strength(&text[at.clone()]) == Strength::Distinct;
        found.map(|(at, _)| at).filter(move |at| is_distinct(at) || stands_alone(at))
    }

    pub fn count(&self) -> usize {
        self.index.secrets.len()
    }

    /// The buckets that a search must stop at.
    pub fn buckets(&self) -> impl Iterator<Item = u16> {
        self.index.secrets.iter().map(|secret| secret.bucket)
    }

    /// The secrets that begin at `start`, whose bucket is given.
    #[inline]
    pub fn at<'a>(
        &'a self,
        text: &[u8],
        start: usize,
        bucket: u16,
    ) -> impl Iterator<Item = (Range<usize>, &'a str)> {
        let all = &self.index.secrets;
        // Secrets that start alike, such as one provider's tokens, share a bucket and few lengths.
        let longer_than = move |length: u32| {
            let next = all
                .get(all.partition_point(|filed| (filed.bucket, filed.length) <= (bucket, length)));
            next.filter(|filed| {
                filed.bucket == bucket && filed.length as usize <= text.len() - start
            })
            .map(|filed| filed.length)
        };
        let first = self.sieve.has(bucket).then(|| longer_than(0)).flatten();
        std::iter::successors(first, move |length| longer_than(*length)).flat_map(move |length| {
            let place = start..start + length as usize;
            let found = self.index.filed(&text[place.clone()], true).into_iter();
            let found = found.flat_map(|wanted| self.index.same_as(wanted));
            found.map(move |filed| (place.clone(), self.index.name_of(filed)))
        })
    }
}
