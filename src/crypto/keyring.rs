//! Loads, creates and moves the user's age identity, and encrypts and decrypts with it.

use std::cell::{Cell, OnceCell, RefCell};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::{env, fmt};

use age::pq::{Identity, Recipient};
use age::secrecy::ExposeSecret;
use serde::Serialize;

use super::recipient::encrypt_for;
use super::{DataKey, digest, keychain};
use crate::diagnostic::{ContainerHint, PlatformHint};
use crate::error::{Error, Kind, Result};
use crate::fs::{self, Lock};

/// The user's identity. It is loaded on first use, and most read-only commands never need it.
pub struct Keyring {
    path: PathBuf,
    /// Whether the user chose `path`. Such a file is never created, because a typo in the path must
    /// not create a second identity.
    named_by_user: bool,
    /// The identity's text, from `GIT_ENV_KEY`.
    key_from_environment: Option<String>,
    /// The user's other identities that this repository was used with. They only decrypt.
    others: Vec<Keyring>,
    identity: OnceCell<Identity>,
    public: OnceCell<Recipient>,
    /// If set, the keychain is not used and this error is returned instead.
    keychain_error: Cell<Option<Error>>,
    /// Set while `unattended` runs.
    is_unattended: Cell<bool>,
    /// Decrypted data keys by their wrapped form. `git env log` finds the same key in thousands of
    /// records.
    data_key_cache: RefCell<BTreeMap<String, Rc<DataKey>>>,
}

/// Where the identity is stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum IdentityStore {
    File,
    Keychain,
    /// `GIT_ENV_KEY` or `GIT_ENV_IDENTITY`.
    Environment,
}

impl fmt::Debug for Keyring {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Keyring")
    }
}

const IDENTITY_FILE: &str = "identity";

impl Keyring {
    /// Uses the identity from `GIT_ENV_KEY` or `GIT_ENV_IDENTITY`, or else the identity in
    /// `directory`. If it cannot decrypt some data, the identities in the `other_directories` are
    /// tried.
    pub fn new(directory: &Path, other_directories: &[PathBuf]) -> Self {
        let mut keyring =
            Self::from_file(directory.join(IDENTITY_FILE)).with_environment_overrides();
        let files = other_directories.iter().map(|directory| directory.join(IDENTITY_FILE));
        let is_other =
            |file: &PathBuf| keyring.key_from_environment.is_some() || *file != keyring.path;
        keyring.others = files.filter(is_other).map(Self::from_file).collect();
        keyring
    }

    /// Uses the identity in `file`, which is never created. `GIT_ENV_KEY` and `GIT_ENV_IDENTITY`
    /// override it.
    pub fn from_named_file(file: &Path) -> Self {
        Self { named_by_user: true, ..Self::from_file(file.to_owned()) }
            .with_environment_overrides()
    }

    /// Whether an identity was made in `directory`, even if it has moved to the keychain since.
    pub fn exists_in(directory: &Path) -> bool {
        let keyring = Self::from_file(directory.join(IDENTITY_FILE));
        keyring.path.exists() || keyring.keychain_marker().exists()
    }

    /// The identity file that the user named, if that is where the identity comes from.
    pub fn named_file(&self) -> Option<&Path> {
        (self.named_by_user && self.key_from_environment.is_none()).then_some(&self.path)
    }

    /// The other identities that may decrypt a team's file. Empty if the user chose an identity
    /// explicitly.
    pub fn other_readers(&self) -> &[Self] {
        if self.identity_store() == IdentityStore::Environment { &[] } else { &self.others }
    }

    fn with_environment_overrides(mut self) -> Self {
        if let Some(path) = env::var_os("GIT_ENV_IDENTITY").filter(|path| !path.is_empty()) {
            self.path = path.into();
            self.named_by_user = true;
        }
        self.key_from_environment =
            env::var("GIT_ENV_KEY").ok().filter(|text| !text.trim().is_empty());
        self
    }

    fn from_file(path: PathBuf) -> Self {
        Self {
            path,
            named_by_user: false,
            key_from_environment: None,
            others: Vec::new(),
            identity: OnceCell::new(),
            public: OnceCell::new(),
            keychain_error: Cell::new(None),
            is_unattended: Cell::new(false),
            data_key_cache: RefCell::default(),
        }
    }

    /// Disables the keychain, because a hook must never show a prompt. Encryption still works,
    /// because it needs only the public key.
    pub fn disable_keychain(&self) {
        self.keychain_error.set(Some(Error::new(
            Kind::Identity,
            "git env never opens the keychain from a git hook",
        )));
        self.others.iter().for_each(Self::disable_keychain);
    }

    /// Runs `work` that the user did not ask for, such as recording a manual edit.
    ///
    /// It does not open the keychain, which may show a prompt. It encrypts to the user's stored
    /// identity, because later commands may lack an identity that came from the environment.
    pub fn unattended<T>(&self, work: impl FnOnce() -> T) -> T {
        let set = |is_unattended| {
            for keyring in self.others.iter().chain([self]) {
                keyring.is_unattended.set(is_unattended);
            }
        };
        set(true);
        let result = work();
        set(false);
        result
    }

    /// The file whose existence shows that the identity is in the keychain. It holds the public
    /// key.
    fn keychain_marker(&self) -> PathBuf {
        self.path.with_extension("keychain")
    }

    /// Where this identity is stored, or will be stored when it is created.
    pub fn identity_store(&self) -> IdentityStore {
        if self.named_by_user || self.key_from_environment.is_some() {
            IdentityStore::Environment
        } else if !self.path.exists() && self.keychain_marker().exists() {
            IdentityStore::Keychain
        } else {
            IdentityStore::File
        }
    }

    /// The public key, or `None` if no identity exists yet. This never uses the keychain.
    pub fn existing_public_key(&self) -> Result<Option<Recipient>> {
        if self.identity_store() != IdentityStore::Keychain {
            return Ok(self.load()?.map(Identity::to_public));
        }
        let text = fs::read(&self.keychain_marker())?.unwrap_or_default();
        String::from_utf8_lossy(&text).trim().parse().map(Some).map_err(|_| {
            Error::new(Kind::Identity, format!("{} is damaged", self.keychain_marker().display()))
                .hint(PlatformHint::RestoreKeychainMarker)
        })
    }

    /// The public key. Creates the identity if it does not exist yet.
    pub fn public_key(&self) -> Result<Recipient> {
        match self.existing_public_key()? {
            Some(key) => Ok(key),
            None => Ok(self.create()?.to_public()),
        }
    }

    /// Encrypts data to this identity.
    pub fn encrypt(&self, plaintext: &[u8]) -> Result<Vec<u8>> {
        if self.is_unattended.get()
            && self.identity_store() == IdentityStore::Environment
            && let Some(stored) = self.others.first()
        {
            return stored.encrypt(plaintext);
        }
        // Deriving the public key takes as long as the encryption, so the key is cached.
        if let Some(public) = self.public.get() {
            return encrypt_for(public, plaintext);
        }
        let public = self.public_key()?;
        encrypt_for(self.public.get_or_init(|| public), plaintext)
    }

    /// Decrypts data. `description` names the data in an error message.
    pub fn decrypt(&self, ciphertext: &[u8], description: &str) -> Result<Vec<u8>> {
        let decrypted = self.own_decryptor()(ciphertext, description);
        fall_back_to_others(
            decrypted,
            self.others.iter().map(|other| other.own_decryptor()(ciphertext, description)),
        )
    }

    /// A function that works like `decrypt` and that threads can share. All identities are loaded
    /// immediately.
    pub fn decryptor(&self) -> impl Fn(&[u8], &str) -> Result<Vec<u8>> + Sync {
        let own = self.own_decryptor();
        let others: Vec<_> = self.others.iter().map(Self::own_decryptor).collect();
        move |ciphertext, description| {
            fall_back_to_others(
                own(ciphertext, description),
                others.iter().map(|decrypt| decrypt(ciphertext, description)),
            )
        }
    }

    /// A function that decrypts with this identity only.
    fn own_decryptor(&self) -> impl Fn(&[u8], &str) -> Result<Vec<u8>> + Sync {
        let identity = self.load();
        let path = &self.path;
        move |ciphertext, description| {
            let decrypt_error = |kind, reason: &str| {
                Error::new(kind, format!("cannot decrypt {description}: {reason}"))
            };
            let Some(identity) = identity.clone()? else {
                let reason = format!("the identity file {} is missing", path.display());
                return Err(decrypt_error(Kind::Identity, &reason));
            };
            age::decrypt(identity, ciphertext).map_err(|cause| match cause {
                age::DecryptError::NoMatchingKeys => {
                    decrypt_error(Kind::Identity, "it was encrypted to another identity")
                }
                _ => decrypt_error(Kind::Damaged, "it is damaged"),
            })
        }
    }

    /// Decrypts a wrapped data key. `None` if the key was not wrapped for this identity.
    pub fn unwrap_data_key(&self, wrapped: &str) -> Result<Option<Rc<DataKey>>> {
        let mut cache = self.data_key_cache.borrow_mut();
        if !cache.contains_key(wrapped)
            && let Some(key) = self.load()?.and_then(|own| DataKey::unwrap(wrapped, own))
        {
            cache.insert(wrapped.to_owned(), Rc::new(key));
        }
        Ok(cache.get(wrapped).cloned())
    }

    /// The identity, or `None` if its file does not exist.
    fn load(&self) -> Result<Option<&Identity>> {
        if let Some(identity) = self.identity.get() {
            return Ok(Some(identity));
        }
        let identity = match &self.key_from_environment {
            Some(text) => parse_identity(text, "GIT_ENV_KEY")?,
            None if self.identity_store() == IdentityStore::Keychain => {
                self.read_from_keychain()?
            }
            None => match fs::read(&self.path)? {
                Some(bytes) => {
                    parse_identity(&String::from_utf8_lossy(&bytes), &self.path.to_string_lossy())?
                }
                None => return Ok(None),
            },
        };
        Ok(Some(self.identity.get_or_init(|| identity)))
    }

    /// The keychain item. Its name comes from the public key, so that two data directories never
    /// overwrite each other's identity.
    fn keychain_item(&self) -> Result<keychain::Item> {
        let public = self.public_key()?.to_string();
        keychain::Item::new(&format!("identity-{}", digest(public.as_bytes(), 16)))
    }

    /// Reads the identity. A failure is remembered, so a user who dismissed the prompt is not
    /// prompted again.
    fn read_from_keychain(&self) -> Result<Identity> {
        if self.is_unattended.get() {
            return Err(Error::new(Kind::Identity, "your identity is kept in the keychain"));
        }
        let read = || parse_identity(&self.keychain_item()?.read()?, "the keychain");
        let result = match self.keychain_error.take() {
            Some(error) => Err(error),
            None => read(),
        };
        self.keychain_error.set(result.as_ref().err().cloned());
        result.map_err(|error| {
            Error::new(error.kind, format!("your identity is kept in the keychain, but {error}"))
                .hint(PlatformHint::UnlockKeychain)
        })
    }

    /// Locks the identity, so that two first runs in different repositories create only one.
    fn lock(&self) -> Result<Lock> {
        Lock::acquire(&self.path.with_extension("lock"))
    }

    /// Why the identity that the environment should give is not there, if that is the case.
    pub fn environment_error(&self) -> Option<Error> {
        if self.named_file().is_some_and(|file| !file.exists()) {
            return Some(self.missing_file_error());
        }
        if self.identity_store() != IdentityStore::File {
            return None;
        }
        if env::var_os("GIT_ENV_KEY").is_some() {
            let error = Error::new(Kind::Identity, "GIT_ENV_KEY is empty");
            return Some(error.hint(PlatformHint::FillKeyVariable));
        }
        let can_have_identity = self.path.exists() || fs::is_writable_directory(&self.path);
        (!can_have_identity).then(|| {
            let message = "GIT_ENV_KEY is not set, and HOME has no private key and is not writable";
            Error::new(Kind::Identity, message).hint(ContainerHint::GiveReadersKey)
        })
    }

    fn missing_file_error(&self) -> Error {
        let path = self.path.to_string_lossy();
        if path.contains("AGE-SECRET-KEY-") {
            let message = "GIT_ENV_IDENTITY holds a private key, and not the path of a file";
            return Error::new(Kind::Identity, message).hint(ContainerHint::GiveReadersKey);
        }
        Error::new(Kind::Identity, format!("GIT_ENV_IDENTITY names {path}, which is missing"))
            .hint(PlatformHint::FixIdentityPath)
    }

    fn create(&self) -> Result<&Identity> {
        if self.named_by_user {
            return Err(self.missing_file_error());
        }
        let _lock = self.lock()?;
        if let Some(identity) = self.load()? {
            return Ok(identity);
        }
        // The home directory can itself be a git work tree.
        fs::write_private(&self.path.with_file_name(".gitignore"), b"*\n")?;
        let identity = Identity::generate();
        let public = format!("{}\n", identity.to_public());
        fs::write_private(&self.path.with_extension("pub"), public.as_bytes())?;
        self.write_file(&identity)?;
        Ok(self.identity.get_or_init(|| identity))
    }

    fn write_file(&self, identity: &Identity) -> Result<()> {
        let private = format!("{}\n", identity.to_string().expose_secret());
        fs::write_private(&self.path, private.as_bytes())
    }

    /// Moves the identity between its file and the keychain, and returns whether it was moved. The
    /// old copy is removed only after the new copy has been read back.
    pub fn move_to(&self, destination: IdentityStore) -> Result<bool> {
        if self.identity_store() == IdentityStore::Environment {
            let message = "an identity from GIT_ENV_KEY or GIT_ENV_IDENTITY cannot be moved";
            return Err(
                Error::new(Kind::Refused, message).hint(PlatformHint::UnsetIdentityVariable)
            );
        }
        let public = self.public_key()?;
        let _lock = self.lock()?;
        let Some(identity) = self.load()? else { return Ok(false) };
        if self.identity_store() == destination {
            return Ok(false);
        }
        if destination == IdentityStore::File {
            self.move_to_file(identity, &public)?;
        } else {
            self.move_to_keychain(identity, &public)?;
        }
        Ok(true)
    }

    fn move_to_file(&self, identity: &Identity, public: &Recipient) -> Result<()> {
        let item = self.keychain_item()?;
        self.write_file(identity)?;
        let copy = fs::read(&self.path)?.unwrap_or_default();
        if let Err(error) = verify_copy(&String::from_utf8_lossy(&copy), public) {
            _ = fs::remove(&self.path);
            return Err(error);
        }
        fs::remove(&self.keychain_marker())?;
        item.remove().map_err(|error| {
            let message = format!(
                "the identity was written to its file, but is also still in the keychain: {error}"
            );
            Error::new(error.kind, message)
        })
    }

    fn move_to_keychain(&self, identity: &Identity, public: &Recipient) -> Result<()> {
        let copy = || {
            let item = self.keychain_item()?;
            item.write(identity.to_string().expose_secret())?;
            verify_copy(&item.read()?, public)
        };
        copy().map_err(|error| {
            let message = format!("{error}; the identity stays in {}", self.path.display());
            Error::new(Kind::Refused, message)
        })?;
        fs::write_private(&self.keychain_marker(), format!("{public}\n").as_bytes())?;
        fs::remove(&self.path)
    }
}

/// Checks that `text` is the identity whose public key is `public`.
fn verify_copy(text: &str, public: &Recipient) -> Result<()> {
    if parse_identity(text, "the new copy")?.to_public() != *public {
        return Err(Error::new(
            Kind::Identity,
            "the new copy of the identity differs from the original",
        ));
    }
    Ok(())
}

/// Returns `first`, unless it failed because of the identity and one of the `others` succeeds.
fn fall_back_to_others(
    first: Result<Vec<u8>>,
    mut others: impl Iterator<Item = Result<Vec<u8>>>,
) -> Result<Vec<u8>> {
    match first {
        Err(error) if error.kind == Kind::Identity => others.find_map(Result::ok).ok_or(error),
        decrypted => decrypted,
    }
}

/// Parses an identity file as `age-keygen` writes it, including its comment lines.
fn parse_identity(text: &str, origin: &str) -> Result<Identity> {
    let mut lines = text.trim_start_matches('\u{feff}').lines();
    lines.find_map(|line| line.trim().parse().ok()).ok_or_else(|| {
        Error::new(Kind::Identity, format!("{origin} does not hold a post-quantum age identity"))
            .hint(PlatformHint::IdentityFormat)
    })
}
