//! An index of keyed hashes that finds secrets in any text without storing the secrets.
//!
//! A rotated key is often still valid, and still in the logs. Each secret is indexed by its bucket,
//! a 16-bit hash of its start. So a search costs one multiplication per byte, and only likely
//! positions are hashed in full. Every command reads the index, so it is stored ready for
//! searching.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::collection::{Secret, Secrets};
use super::escapes::{escaped_starts, is_never_escaped};
use super::keywords::bucket;
use super::normalize::{Normalized, is_special};
use super::record::{Flags, Record, decode_table, encode_table};
use super::strength::{Strength, strength};
use crate::crypto::random_bytes;
use crate::error::Result;

/// The index of every secret that the project has had. A `Finder` adds the current secrets to a
/// copy.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(try_from = "StoredIndex", into = "StoredIndex")]
pub struct PastSecrets {
    /// The random key of the keyed hash.
    key: [u8; 32],
    /// The names of the variables, each followed by a NUL.
    names: String,
    /// Sorted, so that a lookup is a binary search.
    records: Vec<Record>,
    /// Both names of each renamed variable that is declared secret. The settings have only one of
    /// the names at a time, but the stage and the history have the value under the other name.
    pub secret_names: BTreeSet<String>,
}

/// A secret is indexed under each of its names, because `secret = false` may apply to only some of
/// them. The limit keeps searches fast when thousands of keys share one value.
const MAX_NAMES_PER_SECRET: usize = 8;

/// A normalised secret of this length is not ordinary text, even without its spaces and quotes.
pub(super) const UNMISTAKABLE_LENGTH: usize = 24;

/// The JSON form of `PastSecrets`.
#[derive(Serialize, Deserialize)]
struct StoredIndex {
    key: [u8; 32],
    names: String,
    table: String,
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    secret_names: BTreeSet<String>,
}

impl From<PastSecrets> for StoredIndex {
    fn from(PastSecrets { key, names, records, secret_names }: PastSecrets) -> Self {
        Self { key, names, table: encode_table(&records), secret_names }
    }
}

impl TryFrom<StoredIndex> for PastSecrets {
    type Error = base64::DecodeError;

    fn try_from(
        StoredIndex { key, names, table, secret_names }: StoredIndex,
    ) -> Result<Self, Self::Error> {
        Ok(Self { key, names, records: decode_table(&table)?, secret_names })
    }
}

impl PastSecrets {
    /// An empty index with a new random hash key.
    pub fn with_new_key() -> Result<Self> {
        Ok(Self { key: random_bytes()?, ..Self::default() })
    }

    pub(super) fn records(&self) -> &[Record] {
        &self.records
    }

    /// Only the two ends of a long text are hashed, so that no search takes quadratic time.
    fn hash(&self, text: &[u8]) -> u64 {
        const HASHED_END_LENGTH: usize = 128;
        let (head, rest) = text.split_at(text.len().min(HASHED_END_LENGTH));
        let digest = match &rest[rest.len().saturating_sub(HASHED_END_LENGTH)..] {
            [] => blake3::keyed_hash(&self.key, head),
            tail => blake3::keyed_hash(&self.key, &[head, tail].concat()),
        };
        u64::from_le_bytes(digest.as_bytes().as_chunks().0[0])
    }

    /// A record with no name yet. `None` for a text that is too short to be found.
    pub(super) fn record(&self, text: &[u8], flags: Flags) -> Option<Record> {
        let bucket = bucket(*text.first_chunk()?);
        let length = text.len().try_into().ok()?;
        Some(Record { bucket, length, hash: self.hash(text), flags, name_offset: 0 })
    }

    /// The records for `secret`: unchanged, normalised, and a marker for each escaped form of its
    /// start.
    pub(super) fn records_for(&self, secret: &Secret) -> Vec<Record> {
        let text = secret.text.expose();
        let flags = secret.flags.with(Flags::HAS_DETAILS);
        let normalized = text.iter().any(|byte| is_special(*byte)).then(|| Normalized::new(text));
        if flags.has(Flags::CONTEXT) {
            // Spaces and quotes may stand between the name and the value.
            let text = normalized.as_ref().map_or(text, |normalized| &normalized.bytes);
            return Vec::from_iter(self.record(text, flags.with(Flags::SEPARATORS)));
        }
        let has_separators =
            normalized.as_ref().is_some_and(|normalized| normalized.had_separators);
        let flags = flags.with_if(has_separators, Flags::SEPARATORS);
        let Some(verbatim) = self.record(text, flags) else { return Vec::new() };
        let mut records = vec![verbatim];
        if let Some(normalized) = normalized
            && normalized.bytes != text
            && !normalized.bytes.is_empty()
        {
            let bytes = &normalized.bytes;
            // If only a quote at one end was removed, the rest appears unescaped in every encoding.
            let differs_inside = normalized.source(&(0..bytes.len())).len() != bytes.len();
            let is_ordinary = differs_inside && bytes.len() < UNMISTAKABLE_LENGTH
                || strength(bytes) == Strength::Common;
            records.extend(self.record(bytes, flags.with_if(is_ordinary, Flags::ESCAPED)));
        }
        if !text[..4].iter().all(|byte| is_never_escaped(*byte))
            && !is_hex_dump(text)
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
        self.record(text, Flags::NONE).map_or(&[], |wanted| self.records_with_same_text(&wanted))
    }

    fn records_with_same_text(&self, wanted: &Record) -> &[Record] {
        let rest = &self.records
            [self.records.partition_point(|other| other.text_id() < wanted.text_id())..];
        &rest[..rest.iter().take_while(|other| other.text_id() == wanted.text_id()).count()]
    }

    /// The different lengths of the texts in `bucket`, shortest first. Secrets that start alike,
    /// such as one provider's tokens, share a bucket and have few lengths.
    pub(super) fn lengths_in(&self, bucket: u16) -> impl Iterator<Item = usize> {
        let longer_than = move |length: u32| {
            let next = self
                .records
                .partition_point(|other| (other.bucket, other.length) <= (bucket, length));
            self.records.get(next).filter(|other| other.bucket == bucket).map(|other| other.length)
        };
        std::iter::successors(longer_than(0), move |length| longer_than(*length))
            .map(|length| length as usize)
    }

    pub(super) fn name_of(&self, record: &Record) -> &str {
        let rest = self.names.get(record.name_offset as usize..).unwrap_or("");
        rest.split('\0').next().unwrap_or(rest)
    }

    /// Whether `record` is in the index under this name, or under as many names as are kept.
    fn contains(&self, record: &Record, name: &str) -> bool {
        let same =
            self.records_with_same_text(record).iter().filter(|other| other.flags == record.flags);
        same.enumerate()
            .any(|(at, known)| at + 1 == MAX_NAMES_PER_SECRET || self.name_of(known) == name)
    }

    /// The secrets in `secrets` that are not in the index yet.
    pub fn missing(&self, secrets: &Secrets) -> Secrets {
        secrets.filtered(|secret| {
            self.records_for(secret).iter().any(|record| !self.contains(record, &secret.name))
        })
    }

    /// Adds `secrets` to the index, and returns whether any of them was new.
    pub fn add(&mut self, secrets: &Secrets) -> bool {
        let mut added = Vec::new();
        let mut last_name = None;
        for secret in secrets.iter() {
            let mut records = self.records_for(secret);
            records.retain(|record| !self.contains(record, &secret.name));
            if records.is_empty() {
                continue;
            }
            let name_offset = match last_name {
                Some((name, offset)) if name == &secret.name => offset,
                _ => {
                    let offset = self.names.len() as u32;
                    self.names.extend([&secret.name, "\0"]);
                    offset
                }
            };
            last_name = Some((&secret.name, name_offset));
            added.extend(records.into_iter().map(|record| Record { name_offset, ..record }));
        }
        if added.is_empty() {
            return false;
        }
        self.merge_records(added);
        true
    }

    /// Inserts `added` in sorted order, without duplicates and within `MAX_NAMES_PER_SECRET`.
    fn merge_records(&mut self, added: Vec<Record>) {
        let mut all = std::mem::take(&mut self.records);
        all.extend(added);
        all.sort();
        for same in all.chunk_by(|a, b| (a.text_id(), a.flags) == (b.text_id(), b.flags)) {
            let first = self.records.len();
            for record in same {
                let kept = &self.records[first..];
                if kept.len() < MAX_NAMES_PER_SECRET
                    && kept.iter().all(|other| self.name_of(other) != self.name_of(record))
                {
                    self.records.push(*record);
                }
            }
        }
    }

    /// A copy with only the records that the scanner reports.
    pub fn reportable(&self) -> Self {
        let mut index = self.clone();
        index.records.retain(|record| record.flags.is_reportable());
        index
    }
}

/// Whether `text` is bytes in hex with a separator, such as `6a 4f 31`. Every secret has two such
/// forms, and nobody escapes them. Markers for them would be most of the scanner's candidates.
fn is_hex_dump(text: &[u8]) -> bool {
    let is_byte = |part: &[u8]| part.len() == 2 && part.iter().all(u8::is_ascii_hexdigit);
    text.len() > 20 && text.split(|byte| matches!(byte, b' ' | b':')).all(is_byte)
}
