//! Checksums, and the other tests that a token's text must pass.

use std::ops::Range;

use base64::prelude::{BASE64_STANDARD_NO_PAD, BASE64_URL_SAFE_NO_PAD, Engine};

use super::filler::has_filler;
use super::{jwk, pem};
use crate::secret::base64_text::decode;
use crate::secret::randomness::count_random_chars;

/// The maximum length of a token or a private key.
pub const LONGEST_TOKEN: usize = 16 << 10;

/// How likely a match is to be a real credential. Every match is masked. The confidence only
/// decides whether the scanner reports it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Confidence {
    /// A placeholder from documentation, or a token that is meant to be public. Never reported.
    Harmless,
    /// The checksum is wrong, or the shape is common. Reported only after a secret name.
    Doubtful,
    /// Always reported.
    Credible,
}

fn credible_if(passes: bool) -> Confidence {
    if passes { Confidence::Credible } else { Confidence::Doubtful }
}

/// The default check, for a rule whose pattern is enough evidence.
pub fn always_credible(_: &[u8]) -> Confidence {
    Confidence::Credible
}

/// For a shape that is so common that only a secret name before it makes it credible.
pub fn needs_secret_name(_: &[u8]) -> Confidence {
    Confidence::Doubtful
}

/// For a prefix that ordinary identifiers have too: the token must look random.
pub fn looks_random(token: &[u8]) -> Confidence {
    harmless_unless(count_random_chars(token) * 3 >= token.len().max(18))
}

/// For a prefix that is common in the base64 of binary data, which has runs of zero bytes.
pub fn not_binary_data(token: &[u8]) -> Confidence {
    let has_zeros = memchr::memmem::find(token, b"AAAAAAAA").is_some();
    looks_random(token).min(harmless_unless(!has_zeros))
}

/// For a token in capital letters, which often spell words by chance.
pub fn has_a_digit(token: &[u8]) -> Confidence {
    credible_if(token.iter().any(u8::is_ascii_digit))
}

/// The CRC32 of `body`, as six base62 digits.
pub fn base62_checksum(body: &[u8]) -> [u8; 6] {
    const DIGITS: &[u8] = b"0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";
    let sum = u64::from(crc32fast::hash(body));
    std::array::from_fn(|place| DIGITS[(sum / 62u64.pow(5 - place as u32) % 62) as usize])
}

/// The checksum of GitHub and npm tokens. The last six characters are a CRC32 of the text between
/// them and the four-character prefix.
pub fn base62_crc(token: &[u8]) -> Confidence {
    let (body, sum) = token[4..].split_at(token.len() - 10);
    credible_if(base62_checksum(body) == sum)
}

/// Checks that the last eight characters are the CRC32 of the rest, in hex.
pub fn atlassian(token: &[u8]) -> Confidence {
    let (body, sum) = token.split_at(token.len() - 8);
    credible_if(format!("{:08x}", crc32fast::hash(body)).as_bytes().eq_ignore_ascii_case(sum))
}

/// The CRC32 of `body` in hex, with the least significant byte first.
pub fn grafana_checksum(body: &[u8]) -> String {
    format!("{:08x}", crc32fast::hash(body).swap_bytes())
}

/// Checks the checksum after the last `_` of a Grafana service account token.
pub fn grafana(token: &[u8]) -> Confidence {
    credible_if(grafana_checksum(&token[..37]).as_bytes().eq_ignore_ascii_case(&token[38..]))
}

/// Checks that the start of `text` is the base64 of a decimal number.
fn decodes_to_number(text: &[u8]) -> Confidence {
    let decoded = BASE64_STANDARD_NO_PAD.decode(&text[..8]);
    harmless_unless(decoded.is_ok_and(|bytes| bytes.iter().all(u8::is_ascii_digit)))
}

/// A Discord token starts with the bot's numeric id in base64.
pub fn discord(token: &[u8]) -> Confidence {
    decodes_to_number(token)
}

/// After its prefix, a Bitbucket token starts with a number in base64.
pub fn bitbucket(token: &[u8]) -> Confidence {
    decodes_to_number(&token["BBDC-".len()..]).max(Confidence::Doubtful)
}

/// Checks that the first two parts are JSON. Supabase's `anon` key is public, and the subject
/// `1234567890` marks the example token that most documentation uses.
pub fn jwt(token: &[u8]) -> Confidence {
    let mut parts = token.split(|byte| *byte == b'.').map(|part| {
        serde_json::from_slice::<serde_json::Value>(&BASE64_URL_SAFE_NO_PAD.decode(part).ok()?).ok()
    });
    match (parts.next().flatten(), parts.next().flatten()) {
        (Some(_), Some(claims)) if claims["role"] == "anon" || claims["sub"] == "1234567890" => {
            Confidence::Harmless
        }
        (Some(_), Some(_)) => Confidence::Credible,
        _ => Confidence::Doubtful,
    }
}

fn harmless_unless(is_real: bool) -> Confidence {
    if is_real { Confidence::Credible } else { Confidence::Harmless }
}

/// Reads a private key in PEM. A dummy is harmless.
pub fn pem_key(text: &[u8], at: usize) -> Option<(Range<usize>, Confidence)> {
    let body = pem::Body::read(&text[at..text.len().min(at + LONGEST_TOKEN)])?;
    Some((at..at + body.end, harmless_unless(body.is_real())))
}

/// Checks that the token is the base64 of a real private key in PEM.
pub fn encoded_pem_key(token: &[u8]) -> Confidence {
    harmless_unless(pem::Body::read(&decode(token)).is_some_and(|body| body.is_real()))
}

/// Reads the private values of a JSON web key.
pub fn json_web_key(text: &[u8], at: usize) -> Option<(Range<usize>, Confidence)> {
    let range = jwk::private_values(text, at)?;
    let values = &text[range.clone()];
    let confidence =
        if is_placeholder(values) { Confidence::Harmless } else { looks_random(values) };
    Some((range, confidence))
}

/// Whether `token` is an example from documentation, such as `ghp_xxxxxxxx`.
pub fn is_placeholder(token: &[u8]) -> bool {
    token.len() < 400 && has_filler(token)
}
