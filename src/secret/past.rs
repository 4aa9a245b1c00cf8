//! An index of keyed hashes that finds a secret in any text without holding it.
//!
//! A key that was rotated is often still live, and still in the logs. Each secret is filed under a
//! 16-bit hash of its start, so that a search costs one multiplication per byte and only likely
//! places are hashed in full. Every command reads the index, so it is stored as it is searched.

use serde::{Deserialize, Serialize};

use super::escapes::{escaped_starts, is_never_escaped};
use super::keywords::bucket;
use super::known::{Secret, Secrets, Strength, strength};
use super::normalize::{Normalized, is_special};
use super::record::{Flags, Record, decode_table, encode_table};
use crate::crypto::random_bytes;
use crate::error::Result;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(try_from = "Stored", into = "Stored")]
pub struct PastSecrets {
    key: [u8; 32],
    /// Each ends in a NUL.
    names: String,
    /// Sorted.
    records: Vec<Record>,
}

/// A secret is filed under each of its names, since one name may excuse it where another does not.
/// The limit keeps a value that thousands of keys share from making each search slow.
const MOST_NAMES: usize = 8;

/// A normalised secret of this length is not ordinary text, even without its spaces and quotes.
pub(super) const UNMISTAKABLE: usize = 24;

#[derive(Serialize, Deserialize)]
struct Stored {
    key: [u8; 32],
    names: String,
    table: String,
}

impl From<PastSecrets> for Stored {
    fn from(PastSecrets { key, names, records }: PastSecrets) -> Self {
        Self { key, names, table: encode_table(&records) }
    }
}

impl TryFrom<Stored> for PastSecrets {
    type Error = base64::DecodeError;

    fn try_from(Stored { key, names, table }: Stored) -> Result<Self, Self::Error> {
        Ok(Self { key, names, records: decode_table(&table)? })
    }
}

impl PastSecrets {
    pub fn with_new_key() -> Result<Self> {
        Ok(Self { key: random_bytes()?, ..Self::default() })
    }

    pub(super) fn records(&self) -> &[Record] {
        &self.records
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

    /// A record with no name yet. `None` for a text that is too short to be found.
    fn record(&self, text: &[u8], flags: Flags) -> Option<Record> {
        let (bucket, length) = (bucket(*text.first_chunk()?), text.len().try_into().ok()?);
        Some(Record { bucket, length, hash: self.hash(text), flags, name: 0 })
    }

    /// The records that find `secret`: as it is, normalised, and by the ways that it can start.
    pub(super) fn records_for(&self, secret: &Secret) -> Vec<Record> {
        let (text, flags) = (secret.text.expose(), secret.flags.with(Flags::DESCRIBED));
        let normalized = text.iter().any(|byte| is_special(*byte)).then(|| Normalized::new(text));
        if flags.has(Flags::CONTEXT) {
            // Spaces and quotes may stand between the name and the value.
            let text = normalized.as_ref().map_or(text, |normalized| &normalized.bytes);
            return Vec::from_iter(self.record(text, flags.with(Flags::SEPARATORS)));
        }
        let has_separators = normalized.as_ref().is_some_and(|it| it.had_separators);
        let flags = flags.with_if(has_separators, Flags::SEPARATORS);
        let Some(verbatim) = self.record(text, flags) else { return Vec::new() };
        let mut records = vec![verbatim];
        if let Some(normalized) = normalized.filter(|it| it.bytes != text && !it.bytes.is_empty()) {
            let bytes = &normalized.bytes;
            // If only a quote at one end was removed, the rest stands unescaped in every encoding.
            let differs_inside = normalized.source(&(0..bytes.len())).len() != bytes.len();
            let is_ordinary =
                differs_inside && bytes.len() < UNMISTAKABLE || strength(bytes) == Strength::Common;
            records.extend(self.record(bytes, flags.with_if(is_ordinary, Flags::ESCAPED)));
        }
        if !text[..4].iter().all(|byte| is_never_escaped(*byte))
            && let Ok(text) = str::from_utf8(text)
        {
            let marker = Record { hash: 0, flags: flags.with(Flags::START_ONLY), ..verbatim };
            let buckets = escaped_starts(text).into_iter().map(bucket);
            records.extend(buckets.map(|bucket| Record { bucket, ..marker }));
        }
        records
    }

    /// The records of exactly this text.
    pub(super) fn lookup(&self, text: &[u8]) -> &[Record] {
        self.record(text, Flags::NONE).map_or(&[], |wanted| self.with_text_of(&wanted))
    }

    fn with_text_of(&self, wanted: &Record) -> &[Record] {
        let rest =
            &self.records[self.records.partition_point(|it| it.text_id() < wanted.text_id())..];
        &rest[..rest.iter().take_while(|it| it.text_id() == wanted.text_id()).count()]
    }

    /// The different lengths of the texts in `bucket`, shortest first. Secrets that start alike, such
    /// as one provider's tokens, share a bucket and have few lengths.
    pub(super) fn lengths_in(&self, bucket: u16) -> impl Iterator<Item = usize> {
        let longer_than = move |length: u32| {
            let next =
                self.records.partition_point(|it| (it.bucket, it.length) <= (bucket, length));
            self.records.get(next).filter(|it| it.bucket == bucket).map(|it| it.length)
        };
        std::iter::successors(longer_than(0), move |length| longer_than(*length))
            .map(|length| length as usize)
    }

    pub(super) fn name_of(&self, record: &Record) -> &str {
        let rest = self.names.get(record.name as usize..).unwrap_or("");
        rest.split('\0').next().unwrap_or(rest)
    }

    /// Whether `record` is in the index under this name, or under as many names as are kept.
    fn has(&self, record: &Record, name: &str) -> bool {
        let same = self.with_text_of(record).iter().filter(|it| it.flags == record.flags);
        same.enumerate().any(|(at, known)| at + 1 == MOST_NAMES || self.name_of(known) == name)
    }

    /// Those of `secrets` that are not filed yet.
    pub fn missing(&self, secrets: &Secrets) -> Secrets {
        secrets.filtered(|secret| {
            self.records_for(secret).iter().any(|record| !self.has(record, &secret.name))
        })
    }

    /// Says whether any of them was new.
    pub fn add(&mut self, secrets: &Secrets) -> bool {
        let (mut added, mut last_name) = (Vec::new(), None);
        for secret in secrets.iter() {
            let mut records = self.records_for(secret);
            records.retain(|record| !self.has(record, &secret.name));
            if records.is_empty() {
                continue;
            }
            let name = match last_name {
                Some((name, offset)) if name == &secret.name => offset,
                _ => {
                    let offset = self.names.len() as u32;
                    self.names.extend([&secret.name, "\0"]);
                    offset
                }
            };
            last_name = Some((&secret.name, name));
            added.extend(records.into_iter().map(|record| Record { name, ..record }));
        }
        if added.is_empty() {
            return false;
        }
        let mut all = std::mem::take(&mut self.records);
        all.extend(added);
        all.sort();
        for same in all.chunk_by(|a, b| (a.text_id(), a.flags) == (b.text_id(), b.flags)) {
            let first = self.records.len();
            for record in same {
                let kept = &self.records[first..];
                if kept.len() < MOST_NAMES
                    && kept.iter().all(|it| self.name_of(it) != self.name_of(record))
                {
                    self.records.push(*record);
                }
            }
        }
        true
    }

    /// Only the records that the scanner looks for.
    pub fn reportable(&self) -> Self {
        let mut own = self.clone();
        own.records.retain(|record| record.flags.is_reportable());
        own
    }
}
