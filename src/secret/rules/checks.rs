//! Checksums, and the other tests that a token's text must pass.

use base64::prelude::{BASE64_STANDARD_NO_PAD, BASE64_URL_SAFE_NO_PAD, Engine};

use crate::secret::randomness::count_random_chars;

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
    if count_random_chars(token) * 3 >= token.len().max(18) {
        Confidence::Credible
    } else {
        Confidence::Harmless
    }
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
    if decoded.is_ok_and(|bytes| bytes.iter().all(u8::is_ascii_digit)) {
        Confidence::Credible
    } else {
        Confidence::Harmless
    }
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
