//! The user's age identity, and encryption to it.

use std::cell::OnceCell;
use std::env;
use std::path::PathBuf;

use age::pq::Identity;
use age::secrecy::ExposeSecret;

use crate::error::{Error, Kind, Result};
use crate::fs::{self, Lock};

/// The identity, loaded when first needed: most commands that only look never are.
pub struct Keyring {
    path: PathBuf,
    /// A file that the user named is never created: a typo must not start a second identity.
    named_by_user: bool,
    identity: OnceCell<Identity>,
}

impl Keyring {
    pub fn new(data_folder: PathBuf) -> Self {
        let named = env::var_os("GIT_ENV_IDENTITY").filter(|path| !path.is_empty());
        Self {
            named_by_user: named.is_some(),
            path: named.map_or_else(|| data_folder.join("identity"), PathBuf::from),
            identity: OnceCell::new(),
        }
    }

    /// Encrypts to the user's identity, which is made on first use.
    pub fn seal(&self, clear: &[u8]) -> Result<Vec<u8>> {
        let identity = match self.load()? {
            Some(identity) => identity,
            None => self.create()?,
        };
        age::encrypt(&identity.to_public(), clear)
            .map_err(|cause| Error::new(Kind::Identity, format!("cannot encrypt: {cause}")))
    }

    /// Decrypts. `what` names the data in an error.
    pub fn open(&self, sealed: &[u8], what: &str) -> Result<Vec<u8>> {
        let failed = |kind, why: &str| Error::new(kind, format!("cannot open {what}: {why}"));
        let Some(identity) = self.load()? else {
            let why = format!("the identity {} is missing", self.path.display());
            return Err(failed(Kind::Identity, &why));
        };
        age::decrypt(identity, sealed).map_err(|cause| match cause {
            age::DecryptError::NoMatchingKeys => {
                failed(Kind::Identity, "it was encrypted to another identity")
            }
            _ => failed(Kind::Damaged, "it is damaged"),
        })
    }

    fn load(&self) -> Result<Option<&Identity>> {
        if let Some(identity) = self.identity.get() {
            return Ok(Some(identity));
        }
        let identity = match env::var("GIT_ENV_KEY").ok().filter(|text| !text.trim().is_empty()) {
            Some(text) => parse(&text, "GIT_ENV_KEY")?,
            None => match fs::read(&self.path)? {
                Some(bytes) => {
                    parse(&String::from_utf8_lossy(&bytes), &self.path.to_string_lossy())?
                }
                None => return Ok(None),
            },
        };
        Ok(Some(self.identity.get_or_init(|| identity)))
    }

    fn create(&self) -> Result<&Identity> {
        if self.named_by_user {
            let message =
                format!("GIT_ENV_IDENTITY names {}, which is missing", self.path.display());
            return Err(Error::new(Kind::Identity, message)
                .hint("correct the path, or make an identity there with `age-keygen -pq`"));
        }
        // Two first runs in different repositories must agree on one identity.
        let _lock = Lock::acquire(&self.path.with_extension("lock"))?;
        if let Some(identity) = self.load()? {
            return Ok(identity);
        }
        // A home folder can itself be a work tree.
        fs::write_private(&self.path.with_file_name(".gitignore"), b"*\n")?;
        let identity = Identity::generate();
        let public = format!("{}\n", identity.to_public());
        fs::write_private(&self.path.with_extension("pub"), public.as_bytes())?;
        let private = format!("{}\n", identity.to_string().expose_secret());
        fs::write_private(&self.path, private.as_bytes())?;
        Ok(self.identity.get_or_init(|| identity))
    }
}

/// Reads an identity file as `age-keygen` writes it, comments and all.
fn parse(text: &str, origin: &str) -> Result<Identity> {
    let mut lines = text.trim_start_matches('\u{feff}').lines();
    lines.find_map(|line| line.trim().parse().ok()).ok_or_else(|| {
        Error::new(Kind::Identity, format!("{origin} does not hold a post-quantum age identity"))
            .hint(
                "it needs the line that `age-keygen -pq` writes, which starts AGE-SECRET-KEY-PQ-1",
            )
    })
}

pub fn random_bytes<const N: usize>() -> Result<[u8; N]> {
    let mut bytes = [0; N];
    getrandom::fill(&mut bytes).map_err(|cause| {
        Error::new(Kind::Io, format!("the system gave no random bytes: {cause}"))
    })?;
    Ok(bytes)
}

/// `N` random bytes in hex.
pub fn random_id<const N: usize>() -> Result<String> {
    Ok(random_bytes::<N>()?.iter().map(|byte| format!("{byte:02x}")).collect())
}

/// The first `digits` hex digits of an unkeyed hash. Of a value, it may only be stored encrypted.
pub fn digest(bytes: &[u8], digits: usize) -> String {
    blake3::hash(bytes).to_hex().chars().take(digits).collect()
}
