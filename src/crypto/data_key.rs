//! The key of one encrypted file. `docs/teams.md` gives the construction.

use age::pq::{Identity, Recipient};
use base64::prelude::{BASE64_STANDARD_NO_PAD as BASE64, Engine};
use chacha20poly1305::aead::{Aead, Payload};
use chacha20poly1305::{KeyInit, XChaCha20Poly1305};
use hkdf::Hkdf;
use sha2::{Digest, Sha256};

use super::recipient::seal_for;
use super::{hex, random_bytes};
use crate::error::{Error, Kind, Result};

type Bytes = [u8; 32];

/// A value's length shows only to within this many bytes.
const PADDING: usize = 32;

pub struct DataKey {
    /// Public: a hash of its proof.
    pub id: String,
    secret: Bytes,
    /// The proofs of the keys that it replaced. One shows that its maker held that key, and opens nothing.
    earlier: Vec<Bytes>,
    cipher: XChaCha20Poly1305,
}

fn derive<const N: usize>(secret: &Bytes, purpose: &str) -> [u8; N] {
    let mut derived = [0; N];
    let expanded = Hkdf::<Sha256>::new(None, secret).expand(purpose.as_bytes(), &mut derived);
    expanded.expect("a few bytes are within HKDF's limit");
    derived
}

fn proof_of(secret: &Bytes) -> Bytes {
    derive(secret, "git-env 1 proof")
}

fn id_of(proof: &Bytes) -> String {
    hex(&Sha256::digest(proof)[..16])
}

impl DataKey {
    fn new(secret: Bytes, earlier: Vec<Bytes>) -> Self {
        let cipher = XChaCha20Poly1305::new(&derive::<32>(&secret, "git-env 1 cipher").into());
        Self { id: id_of(&proof_of(&secret)), secret, earlier, cipher }
    }

    pub fn generate() -> Result<Self> {
        Ok(Self::new(random_bytes()?, Vec::new()))
    }

    /// A new key that can show that it was made by a holder of this one.
    pub fn successor(&self) -> Result<Self> {
        Ok(Self::new(random_bytes()?, [&[proof_of(&self.secret)], &self.earlier[..]].concat()))
    }

    pub fn earlier_ids(&self) -> impl Iterator<Item = String> {
        self.earlier.iter().map(id_of)
    }

    pub fn wrap_for(&self, recipient: &Recipient) -> Result<String> {
        let clear = [&self.secret[..], self.earlier.as_flattened()].concat();
        Ok(BASE64.encode(seal_for(recipient, &clear)?))
    }

    pub(super) fn unwrap(wrapped: &str, identity: &Identity) -> Option<Self> {
        let clear = age::decrypt(identity, &BASE64.decode(wrapped).ok()?).ok()?;
        let ([secret, earlier @ ..], []) = clear.as_chunks() else { return None };
        Some(Self::new(*secret, earlier.to_vec()))
    }

    /// `text`, which holds no NUL, in a form that opens only together with `context`.
    ///
    /// The nonce is derived from both, so two branches that set one value write one line, and merge.
    pub fn seal(&self, context: &str, text: &str) -> Result<String> {
        let nonce = derive::<24>(&self.secret, &format!("git-env 1 nonce {context}\0{text}"));
        let mut clear = text.as_bytes().to_vec();
        clear.resize((text.len() / PADDING + 1) * PADDING, 0);
        let payload = Payload { msg: &clear, aad: context.as_bytes() };
        let sealed = self.cipher.encrypt(&nonce.into(), payload);
        let sealed = sealed.map_err(|_| Error::new(Kind::Identity, "cannot encrypt a value"))?;
        Ok(BASE64.encode([&nonce[..], &sealed].concat()))
    }

    pub fn open(&self, context: &str, sealed: &str) -> Option<String> {
        let bytes = BASE64.decode(sealed).ok()?;
        let (nonce, msg) = bytes.split_first_chunk::<24>()?;
        let clear = self.cipher.decrypt(nonce.into(), Payload { msg, aad: context.as_bytes() });
        Some(String::from_utf8(clear.ok()?).ok()?.trim_end_matches('\0').to_owned())
    }
}
