//! Finds passwords by their position in login files and command lines, and recognises key stores,
//! which are secret as a whole.

use std::ops::Range;

use super::file_kind::Strictness;
use super::plausible::is_plausible;
use super::secret_name::SecretKind;
use crate::secret::{LoginFormat, command_password};

/// The type of key store that a file is, judged by its first bytes. `None` for other files.
pub fn key_store_type(start: &[u8]) -> Option<&'static str> {
    Some(match start {
        [0xfe, 0xed, 0xfe, 0xed, ..] if is_java_trust_store(start) => return None,
        [0xfe, 0xed, 0xfe, 0xed, 0, 0, 0, 1 | 2, ..]
        | [0xce, 0xce, 0xce, 0xce, 0, 0, 0, 1 | 2, ..] => "Java key store",
        [0x03, 0xd9, 0xa2, 0x9a, 0x65..=0x67, 0xfb, 0x4b, 0xb5, ..] => "KeePass database",
        // In DER: a sequence, then the version number that each of these formats starts with.
        [0x30, 0x82, _, _, 2, 1, 3, 0x30, ..] | [0x30, 0x80, 2, 1, 3, 0x30, ..] => {
            "PKCS #12 key store"
        }
        [0x30, 0x82, _, _, 2, 1, 0, 0x30, 0x0d, ..]
        | [0x30, 0x82, _, _, 2, 1, 0, 2, 0x81 | 0x82, ..] => "private key in DER",
        _ => return None,
    })
}

/// Whether a Java key store holds only certificates, which are public.
fn is_java_trust_store(store: &[u8]) -> bool {
    /// The id of the algorithm that protects each private key in such a store.
    const KEY_PROTECTOR: &[u8] = b"\x2b\x06\x01\x04\x01\x2a\x02\x11\x01\x01";
    let starts_with_certificate = store.get(12..16) == Some(&[0, 0, 0, 2]);
    starts_with_certificate && memchr::memmem::find(store, KEY_PROTECTOR).is_none()
}

/// The positions of the passwords in a login file, such as `.netrc`.
pub fn login_file_passwords(text: &[u8], format: LoginFormat) -> Vec<Range<usize>> {
    let range_of = |part: &[u8]| {
        let start = part.as_ptr().addr() - text.as_ptr().addr();
        start..start + part.len()
    };
    let is_password = |part: &&[u8]| {
        is_plausible(SecretKind::Password, &String::from_utf8_lossy(part), Strictness::Config)
    };
    let lines = text
        .split(|byte| *byte == b'\n')
        .map(<[u8]>::trim_ascii)
        .filter(|line| !line.is_empty() && !line.starts_with(b"#"));
    match format {
        LoginFormat::Netrc => {
            let words: Vec<_> = lines
                .flat_map(|line| line.split(u8::is_ascii_whitespace))
                .filter(|word| !word.is_empty())
                .collect();
            let after_password =
                words.windows(2).filter(|pair| pair[0] == b"password").map(|pair| pair[1]);
            after_password.filter(is_password).map(range_of).collect()
        }
        LoginFormat::Pgpass => lines
            .filter_map(|line| line.splitn(5, |byte| *byte == b':').nth(4))
            .filter(is_password)
            .map(range_of)
            .collect(),
        // A password hash counts as a secret, because it can be cracked offline.
        LoginFormat::Htpasswd => lines
            .filter_map(|line| line.split(|byte| *byte == b':').nth(1))
            .filter(|hash| hash.len() >= 13)
            .map(range_of)
            .collect(),
        LoginFormat::SingleSecret => {
            let content = text.trim_ascii();
            if content.len() < 600 && is_password(&content) {
                vec![range_of(content)]
            } else {
                Vec::new()
            }
        }
    }
}

/// The password on the command line that starts at `at`.
pub fn command_line_password(
    text: &[u8],
    at: usize,
    strictness: Strictness,
) -> Option<Range<usize>> {
    let is_real = |password: &[u8]| {
        // A command says more than a name does, so in source code a simple password counts too.
        let has_digit = password.iter().any(u8::is_ascii_digit);
        let strictness = if strictness == Strictness::Code && has_digit {
            Strictness::Config
        } else {
            strictness
        };
        !password.iter().all(u8::is_ascii_digit)
            && is_plausible(SecretKind::Password, &String::from_utf8_lossy(password), strictness)
    };
    command_password(text, at, is_real)
}
