//! Checksums, and the other tests that a token's text must pass.

use base64::prelude::{BASE64_STANDARD_NO_PAD, BASE64_URL_SAFE_NO_PAD, Engine};

use crate::secret::shapes::noise_in;

/// How far a match can be believed. Whichever it is, it is masked; this decides what is reported.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Standing {
    /// Filler from a manual, or public by design.
    Harmless,
    /// It fails its checksum, or its shape is common. It counts where a secret name points at it.
    Doubtful,
    Sound,
}

fn sound_if(passes: bool) -> Standing {
    if passes { Standing::Sound } else { Standing::Doubtful }
}

pub fn none(_: &[u8]) -> Standing {
    Standing::Sound
}

pub fn named(_: &[u8]) -> Standing {
    Standing::Doubtful
}

/// For a prefix that ordinary names have too.
pub fn random(token: &[u8]) -> Standing {
    if noise_in(token) * 3 >= token.len().max(18) { Standing::Sound } else { Standing::Harmless }
}

pub fn base62_checksum(body: &[u8]) -> [u8; 6] {
    const DIGITS: &[u8] = b"0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";
    let sum = u64::from(crc32fast::hash(body));
    std::array::from_fn(|place| DIGITS[(sum / 62u64.pow(5 - place as u32) % 62) as usize])
}

/// GitHub's and npm's: after a prefix of four, the last six are a CRC32 of the rest.
pub fn base62_crc(token: &[u8]) -> Standing {
    let (body, sum) = token[4..].split_at(token.len() - 10);
    sound_if(base62_checksum(body) == sum)
}

pub fn atlassian(token: &[u8]) -> Standing {
    let (body, sum) = token.split_at(token.len() - 8);
    sound_if(format!("{:08x}", crc32fast::hash(body)).as_bytes().eq_ignore_ascii_case(sum))
}

pub fn grafana_checksum(body: &[u8]) -> String {
    format!("{:08x}", crc32fast::hash(body).swap_bytes())
}

pub fn grafana(token: &[u8]) -> Standing {
    sound_if(grafana_checksum(&token[..37]).as_bytes().eq_ignore_ascii_case(&token[38..]))
}

/// The start of the text decodes to a decimal number.
fn decodes_to_number(text: &[u8]) -> Standing {
    let decoded = BASE64_STANDARD_NO_PAD.decode(&text[..8]);
    if decoded.is_ok_and(|bytes| bytes.iter().all(u8::is_ascii_digit)) {
        Standing::Sound
    } else {
        Standing::Harmless
    }
}

pub fn discord(token: &[u8]) -> Standing {
    decodes_to_number(token)
}

pub fn bitbucket(token: &[u8]) -> Standing {
    decodes_to_number(&token["BBDC-".len()..]).max(Standing::Doubtful)
}

/// Its first two parts are JSON. Supabase's `anon` key is public, and one subject is every manual's.
pub fn jwt(token: &[u8]) -> Standing {
    let mut parts = token.split(|byte| *byte == b'.').map(|part| {
        serde_json::from_slice::<serde_json::Value>(&BASE64_URL_SAFE_NO_PAD.decode(part).ok()?).ok()
    });
    match (parts.next().flatten(), parts.next().flatten()) {
        (Some(_), Some(claims)) if claims["role"] == "anon" || claims["sub"] == "1234567890" => {
            Standing::Harmless
        }
        (Some(_), Some(_)) => Standing::Sound,
        _ => Standing::Doubtful,
    }
}
