//! An index of keyed hashes that finds a secret in any text without holding it.
//!
//! A key that was rotated is often still live, and still in the logs. Each secret is filed under a
//! 16-bit hash of its start, so that a search costs one multiplication per byte and
//! only likely places are hashed in full.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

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
    name: String,
    length: usize,
    bucket: u16,
    hash: u64,
    /// From the shell that started a service, and so not one of the project's own.
    inherited: bool,
}

/// The index, arranged for searching.
pub struct Finder {
    index: PastSecrets,
    sieve: Sieve,
    /// Secrets that start alike, such as one provider's tokens, share a bucket and few lengths.
    lengths: HashMap<u16, HashSet<usize>>,
    by_hash: HashMap<u64, usize>,
}

impl PastSecrets {
    pub fn with_new_key() -> Result<Self> {
        Ok(Self { key: random_bytes()?, secrets: Vec::new() })
    }

    /// Of a long text only the ends count, so that no search takes quadratic time.
    fn hash(&self, text: &[u8]) -> u64 {
        const END: usize = 128;
        let (head, rest) = text.split_at(text.len().min(END));
        let mut hasher = blake3::Hasher::new_keyed(&self.key);
        hasher.update(head).update(&rest[rest.len().saturating_sub(END)..]);
        u64::from_le_bytes(hasher.finalize().as_bytes().as_chunks().0[0]) ^ text.len() as u64
    }

    /// Says whether any of them was new.
    pub fn add(&mut self, secrets: &Secrets) -> bool {
        self.file(secrets, false)
    }

    pub fn add_inherited(&mut self, secrets: &Secrets) -> bool {
        self.file(secrets, true)
    }

    pub fn without_inherited(mut self) -> Self {
        self.secrets.retain(|secret| !secret.inherited);
        self
    }

    fn file(&mut self, secrets: &Secrets, inherited: bool) -> bool {
        let mut filed: HashSet<_> = self.secrets.iter().map(|s| (s.hash, s.inherited)).collect();
        let count = self.secrets.len();
        for secret in secrets.iter() {
            let text = secret.value.expose().as_bytes();
            let hash = self.hash(text);
            if let Some(start) = text.first_chunk().filter(|_| filed.insert((hash, inherited))) {
                let (name, bucket) = (secret.name.to_owned(), bucket(*start));
                self.secrets.push(Filed { name, length: text.len(), bucket, hash, inherited });
            }
        }
        self.secrets.len() > count
    }

    pub fn into_finder(self) -> Finder {
        let mut sieve = Sieve::new();
        let (mut lengths, mut by_hash) = (HashMap::<_, HashSet<_>>::new(), HashMap::new());
        for (at, secret) in self.secrets.iter().enumerate() {
            sieve.mark(secret.bucket);
            lengths.entry(secret.bucket).or_default().insert(secret.length);
            by_hash.insert(secret.hash, at);
        }
        Finder { index: self, sieve, lengths, by_hash }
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
        self.lengths.keys().copied()
    }

    /// The secrets that begin at `start`, whose bucket is given.
    #[inline]
    pub fn at<'a>(
        &'a self,
        text: &[u8],
        start: usize,
        bucket: u16,
    ) -> impl Iterator<Item = (Range<usize>, &'a str)> {
        let lengths = self.sieve.has(bucket).then(|| self.lengths.get(&bucket)).flatten();
        lengths.into_iter().flatten().filter_map(move |length| {
            let at = self.by_hash.get(&self.index.hash(text[start..].get(..*length)?))?;
            Some((start..start + length, self.index.secrets[*at].name.as_str()))
        })
    }
}
