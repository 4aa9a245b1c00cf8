//! The records of the index: what is stored about each form of a secret, and how it is stored.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::{Deserialize, Serialize};

/// Facts about a record that a search needs and cannot learn from a hash.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Flags(u8);

impl Flags {
    pub const NONE: Self = Self(0);
    /// The secret is not a value of the project's files. It comes from a shell, for example.
    pub const INHERITED: Self = Self(1);
    /// The flags below are reliable. Version 1 of the index did not store them, so it is unknown
    /// whether its secrets have whitespace or quotes.
    pub const HAS_DETAILS: Self = Self(2);
    /// The secret has whitespace or quotes, so a match may have them too.
    pub const SEPARATORS: Self = Self(4);
    /// The hash is of a normalised text, which counts as the secret only if normalising changed the
    /// matched text.
    pub const ESCAPED: Self = Self(8);
    /// The text is base64, and the four characters before it encode the secret's first bytes.
    pub const CUT_START: Self = Self(16);
    /// The text is base64, and the four characters after it encode the secret's last bytes.
    pub const CUT_END: Self = Self(32);
    /// The text is a weak secret with its context: `NAME=secret`, `NAME:secret` or `:secret@`.
    pub const CONTEXT: Self = Self(64);
    /// The record has no hash. It only marks the bucket in which an escaped secret can start.
    pub const START_ONLY: Self = Self(128);

    /// Whether any of the flags in `flag` is set.
    #[inline]
    pub fn has(self, flag: Self) -> bool {
        self.0 & flag.0 != 0
    }

    /// The scanner reports neither inherited secrets nor weak ones.
    pub fn is_reportable(self) -> bool {
        !self.has(Self::INHERITED) && !self.has(Self::CONTEXT)
    }

    pub fn with(self, flag: Self) -> Self {
        Self(self.0 | flag.0)
    }

    pub fn with_if(self, condition: bool, flag: Self) -> Self {
        if condition { self.with(flag) } else { self }
    }
}

/// One form of one secret. Records sort by bucket, then by length, then by hash.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Record {
    /// A hash of the text's first four bytes.
    pub bucket: u16,
    pub length: u32,
    pub hash: u64,
    pub flags: Flags,
    /// Where the name of its variable starts in the index's list of names.
    pub name_offset: u32,
}

const RECORD_SIZE: usize = 19;

impl Record {
    /// Identifies the hashed text. Records of the same text have the same id.
    pub fn text_id(&self) -> (u16, u32, u64) {
        (self.bucket, self.length, self.hash)
    }
}

/// Encodes the records for storage: the fields of each record in order, big-endian, in base64.
pub fn encode_table(records: &[Record]) -> String {
    let mut table = Vec::with_capacity(records.len() * RECORD_SIZE);
    for Record { bucket, length, hash, flags, name_offset } in records {
        table.extend(bucket.to_be_bytes());
        table.extend(length.to_be_bytes());
        table.extend(hash.to_be_bytes());
        table.push(flags.0);
        table.extend(name_offset.to_be_bytes());
    }
    BASE64_STANDARD.encode(table)
}

/// Reads the records that `encode_table` wrote.
pub fn decode_table(table: &str) -> Result<Vec<Record>, base64::DecodeError> {
    let number = |bytes: &[u8]| bytes.iter().fold(0, |number, byte| number << 8 | u64::from(*byte));
    let record = |bytes: &[u8; RECORD_SIZE]| Record {
        bucket: number(&bytes[..2]) as u16,
        length: number(&bytes[2..6]) as u32,
        hash: number(&bytes[6..14]),
        flags: Flags(bytes[14]),
        name_offset: number(&bytes[15..]) as u32,
    };
    Ok(BASE64_STANDARD.decode(table)?.as_chunks().0.iter().map(record).collect())
}
