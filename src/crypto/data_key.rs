//! The data key, which encrypts the values of one file. `docs/teams.md` describes the cryptography.

use std::collections::BTreeSet;

use age::pq::{Identity, Recipient};
use base64::prelude::{BASE64_STANDARD_NO_PAD as BASE64, Engine};
use chacha20poly1305::aead::{Aead, Payload};
use chacha20poly1305::{KeyInit, XChaCha20Poly1305};
use hkdf::Hkdf;
use sha2::{Digest, Sha256};

use super::recipient::encrypt_for;
use super::{hex, random_bytes};
use crate::error::{Error, Kind, Result};

type KeyBytes = [u8; 32];

/// A value is padded to a multiple of this many bytes, to hide its exact length.
const PADDING_BLOCK: usize = 32;

/// The symmetric key that encrypts the values of one file.
pub struct DataKey {
    /// The public id of the key, which is a hash of its proof.
    pub id: String,
    secret: KeyBytes,
    /// The proofs of the keys that this key replaced, and the marks of removed readers.
    previous_proofs: Vec<KeyBytes>,
    cipher: XChaCha20Poly1305,
}

fn derive<const N: usize>(secret: &KeyBytes, purpose: &str) -> [u8; N] {
    let mut derived = [0; N];
    let expanded = Hkdf::<Sha256>::new(None, secret).expand(purpose.as_bytes(), &mut derived);
    expanded.expect("a few bytes are within HKDF's limit");
    derived
}

/// The proof of a key: a value that only a holder of the key can compute. It cannot decrypt
/// anything.
fn proof_of(secret: &KeyBytes) -> KeyBytes {
    derive(secret, "git-env 1 proof")
}

fn removal_mark(public_key: &str) -> KeyBytes {
    Sha256::digest(format!("git-env 1 removed {public_key}")).into()
}

fn id_of(proof: &KeyBytes) -> String {
    hex(&Sha256::digest(proof)[..16])
}

impl DataKey {
    fn new(secret: KeyBytes, previous_proofs: Vec<KeyBytes>) -> Self {
        let cipher = XChaCha20Poly1305::new(&derive::<32>(&secret, "git-env 1 cipher").into());
        Self { id: id_of(&proof_of(&secret)), secret, previous_proofs, cipher }
    }

    pub fn generate() -> Result<Self> {
        Ok(Self::new(random_bytes()?, Vec::new()))
    }

    /// Creates a key that replaces all of `keys`, and contains proof that its creator held them.
    pub fn successor_of(keys: &[&Self]) -> Result<Self> {
        let mut proofs: Vec<_> = keys.iter().map(|key| proof_of(&key.secret)).collect();
        proofs.extend(keys.iter().flat_map(|key| &key.previous_proofs));
        let mut seen = BTreeSet::new();
        proofs.retain(|proof| seen.insert(*proof));
        Ok(Self::new(random_bytes()?, proofs))
    }

    /// Marks this key, and each key that replaces it, as made after the removal of a reader. The
    /// mark is kept among the proofs, where only a holder of the key could take it out.
    pub fn mark_removal_of(&mut self, public_key: &str) {
        self.previous_proofs.push(removal_mark(public_key));
    }

    /// Whether `key remove` has removed `public_key` at some time before this key was made.
    pub fn follows_removal_of(&self, public_key: &str) -> bool {
        self.previous_proofs.contains(&removal_mark(public_key))
    }

    /// Whether this key has replaced the key `id`, directly or through other keys.
    pub fn replaces(&self, id: &str) -> bool {
        self.previous_ids().any(|previous| previous == id)
    }

    /// The ids of the keys that this key replaced.
    pub fn previous_ids(&self) -> impl Iterator<Item = String> {
        self.previous_proofs.iter().map(id_of)
    }

    /// Encrypts this key and its proofs to a reader's public key, and returns base64.
    pub fn wrap_for(&self, recipient: &Recipient) -> Result<String> {
        let plaintext = [&self.secret[..], self.previous_proofs.as_flattened()].concat();
        Ok(BASE64.encode(encrypt_for(recipient, &plaintext)?))
    }

    /// Decrypts the result of `wrap_for`. `None` if it is damaged or is for another identity.
    pub(super) fn unwrap(wrapped: &str, identity: &Identity) -> Option<Self> {
        let plaintext = age::decrypt(identity, &BASE64.decode(wrapped).ok()?).ok()?;
        let ([secret, previous_proofs @ ..], []) = plaintext.as_chunks() else { return None };
        Some(Self::new(*secret, previous_proofs.to_vec()))
    }

    /// Encrypts `text`, which must contain no NUL. Decrypting requires the same `context`.
    ///
    /// The nonce is derived from the context and the text. So two branches that set the same value
    /// write the same line, and merge without a conflict.
    pub fn encrypt(&self, context: &str, text: &str) -> Result<String> {
        let nonce = derive::<24>(&self.secret, &format!("git-env 1 nonce {context}\0{text}"));
        let mut plaintext = text.as_bytes().to_vec();
        plaintext.resize((text.len() / PADDING_BLOCK + 1) * PADDING_BLOCK, 0);
        let payload = Payload { msg: &plaintext, aad: context.as_bytes() };
        let ciphertext = self.cipher.encrypt(&nonce.into(), payload);
        let ciphertext =
            ciphertext.map_err(|_| Error::new(Kind::Identity, "cannot encrypt a value"))?;
        Ok(BASE64.encode([&nonce[..], &ciphertext].concat()))
    }

    /// Decrypts the result of `encrypt`. `None` if the key or context is wrong, or the data is
    /// damaged.
    pub fn decrypt(&self, context: &str, ciphertext: &str) -> Option<String> {
        let bytes = BASE64.decode(ciphertext).ok()?;
        let (nonce, msg) = bytes.split_first_chunk::<24>()?;
        let plaintext = self.cipher.decrypt(nonce.into(), Payload { msg, aad: context.as_bytes() });
        Some(String::from_utf8(plaintext.ok()?).ok()?.trim_end_matches('\0').to_owned())
    }
}
