//! Encodes a secret for a URL, in base64 and in hex.

use base64::prelude::{BASE64_STANDARD, Engine};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use super::record::Flags;
use crate::value::Value;

/// `value` with percent-encoding, as it is written inside a URL.
pub fn url_encoded(value: &Value) -> Value {
    const RESERVED: &AsciiSet =
        &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');
    Value::new(utf8_percent_encode(value.expose(), RESERVED).to_string())
}

/// One way in which a secret can appear in base64.
pub struct Base64Form {
    /// `CUT_START` and `CUT_END` say at which ends `encoded` leaves out bytes of the secret.
    pub cut_ends: Flags,
    pub encoded: String,
}

/// The base64 texts in which `secret` can appear.
pub fn base64_forms(secret: &[u8]) -> Vec<Base64Form> {
    if secret.len() < 8 {
        // Without its ends, a short secret could not be recognised inside other data. So only the
        // encoding of the secret alone is used, with and without a final line break.
        let alone = [secret.to_vec(), [secret, b"\n"].concat()];
        return alone
            .map(|bytes| Base64Form {
                cut_ends: Flags::NONE,
                encoded: BASE64_STANDARD.encode(bytes),
            })
            .into();
    }
    // Three bytes are encoded together, so inside other data a secret has one of three alignments.
    let aligned = |skipped: usize| {
        let (triples, rest) = secret[skipped..].as_chunks::<3>();
        let cut = Flags::NONE.with_if(skipped > 0, Flags::CUT_START);
        Base64Form {
            cut_ends: cut.with_if(!rest.is_empty(), Flags::CUT_END),
            encoded: BASE64_STANDARD.encode(triples.as_flattened()),
        }
    };
    (0..3).map(aligned).collect()
}

/// Lower-case hex, with `separator` between the bytes.
pub fn to_hex(bytes: &[u8], separator: &str) -> String {
    let digit = |value: u8| char::from(b"0123456789abcdef"[usize::from(value)]);
    let mut hex = String::new();
    for byte in bytes {
        hex.push_str(if hex.is_empty() { "" } else { separator });
        hex.extend([digit(byte >> 4), digit(byte & 15)]);
    }
    hex
}
