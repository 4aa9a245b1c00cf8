//! An index of keyed hashes that finds a secret in any text without holding it.
//!
//! A key that was rotated is often still live, and still in the logs. Each secret is filed under a
//! 16-bit hash of its start, so that a search costs one multiplication per byte and
//! only likely places are hashed in full.

use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::Secrets;
use super::keywords::{Sieve, bucket};
use crate::crypto::random_bytes;
use crate::error::Result;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct PastSecrets {
    key: [u8; 32],
    secrets: Vec<Filed>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Filed {
    name: Arc<str>,
    length: usize,
    bucket: u16,
    hash: u64,
    /// From the shell that started a service, and so not one of the project's own.
    inherited: bool,
}

/// The index, arranged for searching.
pub struct Finder {
    key: [u8; 32],
    sieve: Sieve,
    /// Sorted. Secrets that start alike, such as one provider's tokens, share a bucket and few lengths.
    lengths: Vec<(u16, usize)>,
    by_hash: HashMap<u64, Arc<str>>,
}

/// Of a long text only the ends count, so that no search takes quadratic time.
fn hash(key: &[u8; 32], text: &[u8]) -> u64 {
    const END: usize = 128;
    let (head, rest) = text.split_at(text.len().min(END));
    let digest = match &rest[rest.len().saturating_sub(END)..] {
        [] => blake3::keyed_hash(key, head),
        tail => blake3::keyed_hash(key, &[head, tail].concat()),
    };
    u64::from_le_bytes(digest.as_bytes().as_chunks().0[0]) ^ text.len() as u64
}

impl PastSecrets {
    pub fn with_new_key() -> Result<Self> {
        Ok(Self { key: random_bytes()?, secrets: Vec::new() })
    }

    /// Those of `secrets` that are not filed yet.
    pub fn missing(&self, secrets: &Secrets) -> Secrets {
        let filed: HashSet<_> =
            self.secrets.iter().filter(|s| !s.inherited).map(|s| s.hash).collect();
        secrets.filtered(|value| !filed.contains(&hash(&self.key, value.expose().as_bytes())))
    }

    /// Says whether any of them was new.
    pub fn add(&mut self, secrets: &Secrets) -> bool {
        self.file(secrets, false)
    }

    pub fn add_inherited(&mut self, secrets: &Secrets) -> bool {
        self.file(secrets, true)
    }

    pub fn without_inherited(&self) -> Self {
        Self {
            key: self.key,
            secrets: self.secrets.iter().filter(|secret| !secret.inherited).cloned().collect(),
        }
    }

    fn file(&mut self, secrets: &Secrets, inherited: bool) -> bool {
        let mut filed: HashSet<_> = self.secrets.iter().map(|s| (s.hash, s.inherited)).collect();
        let count = self.secrets.len();
        for secret in secrets.iter() {
            let text = secret.value.expose().as_bytes();
            let hash = hash(&self.key, text);
            if let Some(start) = text.first_chunk().filter(|_| filed.insert((hash, inherited))) {
                let (name, bucket) = (secret.name.into(), bucket(*start));
                self.secrets.push(Filed { name, length: text.len(), bucket, hash, inherited });
            }
        }
        self.secrets.len() > count
    }

    /// For these and the `present` ones.
    pub fn finder(&self, present: &Secrets) -> Finder {
        let mut by_hash = HashMap::with_capacity(self.secrets.len());
        by_hash.extend(self.secrets.iter().map(|secret| (secret.hash, Arc::clone(&secret.name))));
        let mut lengths: Vec<_> =
            self.secrets.iter().map(|secret| (secret.bucket, secret.length)).collect();
        for secret in present.iter() {
            let text = secret.value.expose().as_bytes();
            if let Some(start) = text.first_chunk() {
                by_hash.entry(hash(&self.key, text)).or_insert_with(|| {
                    lengths.push((bucket(*start), text.len()));
                    secret.name.into()
                });
            }
        }
        lengths.sort_unstable();
        lengths.dedup();
        let mut sieve = Sieve::new();
        lengths.iter().for_each(|(bucket, _)| sieve.mark(*bucket));
        Finder { key: self.key, sieve, lengths, by_hash }
    }
}

impl Finder {
    /// Each place in `text` that holds one of the secrets, with the name of its variable.
    pub fn find(&self, text: &[u8]) -> Vec<(Range<usize>, &str)> {
        let mut found = Vec::new();
        if !self.by_hash.is_empty() {
            self.sieve.sift(text, |start, bucket| found.extend(self.at(text, start, bucket)));
        }
        found
    }

    pub fn count(&self) -> usize {
        self.by_hash.len()
    }

    /// The buckets that a search must stop at.
    pub fn buckets(&self) -> impl Iterator<Item = u16> {
        self.lengths.iter().map(|(bucket, _)| *bucket)
    }

    /// The secrets that begin at `start`, whose bucket is given.
    #[inline]
    pub fn at<'a>(
        &'a self,
        text: &[u8],
        start: usize,
        bucket: u16,
    ) -> impl Iterator<Item = (Range<usize>, &'a str)> {
        let first = || self.lengths.partition_point(|(other, _)| *other < bucket);
        let lengths = if self.sieve.has(bucket) { &self.lengths[first()..] } else { &[] };
        lengths.iter().take_while(move |(other, _)| *other == bucket).filter_map(
            move |(_, length)| {
                let name = self.by_hash.get(&hash(&self.key, text[start..].get(..*length)?))?;
                Some((start..start + length, &**name))
            },
        )
    }
}
