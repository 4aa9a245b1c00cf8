//! The user's age identity, where it is kept, and encryption to it.

use std::cell::{Cell, OnceCell, RefCell};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::{env, fmt};

use age::pq::{Identity, Recipient};
use age::secrecy::ExposeSecret;
use serde::Serialize;

use super::recipient::seal_for;
use super::{DataKey, digest, keychain};
use crate::error::{Error, Kind, Result};
use crate::fs::{self, Lock};

/// The identity, loaded when first needed: most commands that only look never are.
pub struct Keyring {
    path: PathBuf,
    /// A file that the user named is never created: a typo must not start a second identity.
    named_by_user: bool,
    /// The identity's text, from `GIT_ENV_KEY`.
    given_key: Option<String>,
    /// The user's other identities that this repository was used with. Nothing is encrypted to them.
    others: Vec<Keyring>,
    identity: OnceCell<Identity>,
    public: OnceCell<Recipient>,
    /// Why the keychain is not asked, or not asked again.
    barred: Cell<Option<Error>>,
    /// By their wrapped form, since `log` meets the same one in thousands of records.
    unwrapped: RefCell<BTreeMap<String, Rc<DataKey>>>,
}

/// Where the identity is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Keeper {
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

const FILE: &str = "identity";

impl Keyring {
    /// The identity that a variable gives, or else the one in `folder`. Data that it cannot open is tried
    /// with the identities in the `known` folders.
    pub fn new(folder: &Path, known: &[PathBuf]) -> Self {
        let mut keyring = Self::in_file(folder.join(FILE)).unless_given();
        let files = known.iter().map(|folder| folder.join(FILE));
        let is_other = |file: &PathBuf| keyring.given_key.is_some() || *file != keyring.path;
        keyring.others = files.filter(is_other).map(Self::in_file).collect();
        keyring
    }

    /// As if `GIT_ENV_IDENTITY` named this file, unless a variable gives another identity.
    pub fn named(file: &Path) -> Self {
        Self { named_by_user: true, ..Self::in_file(file.to_owned()) }.unless_given()
    }

    /// Whether an identity was made in `folder`, even if it has moved to the keychain since.
    pub fn exists_in(folder: &Path) -> bool {
        let keyring = Self::in_file(folder.join(FILE));
        keyring.path.exists() || keyring.marker().exists()
    }

    /// The file that the user named, if that is where the identity comes from.
    pub fn named_file(&self) -> Option<&Path> {
        (self.named_by_user && self.given_key.is_none()).then_some(&self.path)
    }

    /// The other identities that may open a team's file. A user who names an identity means that one alone.
    pub fn other_readers(&self) -> &[Self] {
        if self.keeper() == Keeper::Environment { &[] } else { &self.others }
    }

    fn unless_given(mut self) -> Self {
        if let Some(path) = env::var_os("GIT_ENV_IDENTITY").filter(|path| !path.is_empty()) {
            (self.path, self.named_by_user) = (path.into(), true);
        }
        self.given_key = env::var("GIT_ENV_KEY").ok().filter(|text| !text.trim().is_empty());
        self
    }

    fn in_file(path: PathBuf) -> Self {
        Self {
            path,
            named_by_user: false,
            given_key: None,
            others: Vec::new(),
            identity: OnceCell::new(),
            public: OnceCell::new(),
            barred: Cell::new(None),
            unwrapped: RefCell::default(),
        }
    }

    /// For a hook, which must never raise a prompt. Encrypting goes on, since it needs no secret.
    pub fn leave_keychain_alone(&self) {
        self.barred.set(Some(Error::new(Kind::Identity, "a hook does not open the keychain")));
        self.others.iter().for_each(Self::leave_keychain_alone);
    }

    /// Holds the public half while the identity is in the keychain, and so says that it is.
    fn marker(&self) -> PathBuf {
        self.path.with_extension("keychain")
    }

    pub fn keeper(&self) -> Keeper {
        match self.named_by_user || self.given_key.is_some() {
            true => Keeper::Environment,
            false if !self.path.exists() && self.marker().exists() => Keeper::Keychain,
            false => Keeper::File,
        }
    }

    /// The public half, or `None` before the first use. Never asks the keychain.
    pub fn known_public_key(&self) -> Result<Option<Recipient>> {
        if self.keeper() != Keeper::Keychain {
            return Ok(self.load()?.map(Identity::to_public));
        }
        let text = fs::read(&self.marker())?.unwrap_or_default();
        String::from_utf8_lossy(&text).trim().parse().map(Some).map_err(|_| {
            Error::new(Kind::Identity, format!("{} is damaged", self.marker().display()))
                .hint("put your public key in it again, from identity.pub beside it")
        })
    }

    /// The identity is made on first use.
    pub fn public_key(&self) -> Result<Recipient> {
        self.known_public_key()?.map_or_else(|| Ok(self.create()?.to_public()), Ok)
    }

    pub fn seal(&self, clear: &[u8]) -> Result<Vec<u8>> {
        // Working it out from the identity takes as long as the encryption.
        match self.public.get() {
            Some(public) => seal_for(public, clear),
            None => {
                self.public_key().and_then(|key| seal_for(self.public.get_or_init(|| key), clear))
            }
        }
    }

    /// Decrypts. `what` names the data in an error.
    pub fn open(&self, sealed: &[u8], what: &str) -> Result<Vec<u8>> {
        let opened = self.own_opener()(sealed, what);
        open_with_others(opened, self.others.iter().map(|other| other.own_opener()(sealed, what)))
    }

    /// `open`, for any thread. It fetches the identities at once.
    pub fn opener(&self) -> impl Fn(&[u8], &str) -> Result<Vec<u8>> + Sync {
        let (own, others) =
            (self.own_opener(), Vec::from_iter(self.others.iter().map(Self::own_opener)));
        move |sealed, what| {
            open_with_others(own(sealed, what), others.iter().map(|open| open(sealed, what)))
        }
    }

    fn own_opener(&self) -> impl Fn(&[u8], &str) -> Result<Vec<u8>> + Sync {
        let (identity, path) = (self.load(), &self.path);
        move |sealed, what| {
            let failed = |kind, why: &str| Error::new(kind, format!("cannot open {what}: {why}"));
            let Some(identity) = identity.clone()? else {
                let why = format!("the identity {} is missing", path.display());
                return Err(failed(Kind::Identity, &why));
            };
            age::decrypt(identity, sealed).map_err(|cause| match cause {
                age::DecryptError::NoMatchingKeys => {
                    failed(Kind::Identity, "it was encrypted to another identity")
                }
                _ => failed(Kind::Damaged, "it is damaged"),
            })
        }
    }

    /// `None` if `wrapped` is not a data key for this identity.
    pub fn unwrap(&self, wrapped: &str) -> Result<Option<Rc<DataKey>>> {
        let mut known = self.unwrapped.borrow_mut();
        if !known.contains_key(wrapped)
            && let Some(key) = self.load()?.and_then(|own| DataKey::unwrap(wrapped, own))
        {
            known.insert(wrapped.to_owned(), Rc::new(key));
        }
        Ok(known.get(wrapped).cloned())
    }

    fn load(&self) -> Result<Option<&Identity>> {
        if let Some(identity) = self.identity.get() {
            return Ok(Some(identity));
        }
        let identity = match &self.given_key {
            Some(text) => parse(text, "GIT_ENV_KEY")?,
            None if self.keeper() == Keeper::Keychain => self.ask_keychain()?,
            None => match fs::read(&self.path)? {
                Some(bytes) => {
                    parse(&String::from_utf8_lossy(&bytes), &self.path.to_string_lossy())?
                }
                None => return Ok(None),
            },
        };
        Ok(Some(self.identity.get_or_init(|| identity)))
    }

    /// Named after the public key, so that two data folders never overwrite each other's.
    fn item(&self) -> Result<keychain::Item> {
        let public = self.public_key()?.to_string();
        keychain::Item::new(&format!("identity-{}", digest(public.as_bytes(), 16)))
    }

    /// Whoever dismissed one prompt is not shown another.
    fn ask_keychain(&self) -> Result<Identity> {
        let ask = || parse(&self.item()?.read()?, "the keychain");
        let answer = self.barred.take().map_or_else(ask, Err);
        self.barred.set(answer.as_ref().err().cloned());
        answer.map_err(|error| {
            Error::new(error.kind, format!("your identity is kept in the keychain, and {error}"))
                .hint("unlock it; where it works, `git env key store file` moves the identity to a file")
        })
    }

    /// Two first runs in different repositories must agree on one identity.
    fn lock(&self) -> Result<Lock> {
        Lock::acquire(&self.path.with_extension("lock"))
    }

    fn create(&self) -> Result<&Identity> {
        if self.named_by_user {
            let message =
                format!("GIT_ENV_IDENTITY names {}, which is missing", self.path.display());
            return Err(Error::new(Kind::Identity, message)
                .hint("correct the path, or make an identity there with `age-keygen -pq`"));
        }
        let _lock = self.lock()?;
        if let Some(identity) = self.load()? {
            return Ok(identity);
        }
        // A home folder can itself be a work tree.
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

    /// The old copy goes only once the new one has been read back. Says whether it moved.
    pub fn move_to(&self, keeper: Keeper) -> Result<bool> {
        if self.keeper() == Keeper::Environment {
            let message = "GIT_ENV_KEY or GIT_ENV_IDENTITY gives the identity, which is left there";
            return Err(Error::new(Kind::Refused, message).hint("unset it to move your own"));
        }
        let public = self.public_key()?;
        let _lock = self.lock()?;
        let Some(identity) = self.load()?.filter(|_| self.keeper() != keeper) else {
            return Ok(false);
        };
        let reads_back = |text: &str| match parse(text, "the copy")?.to_public() == public {
            true => Ok(()),
            false => Err(Error::new(Kind::Identity, "the copy does not read back as written")),
        };
        if keeper == Keeper::File {
            let item = self.item()?;
            self.write_file(identity)?;
            let copy = fs::read(&self.path)?.unwrap_or_default();
            reads_back(&String::from_utf8_lossy(&copy))
                .inspect_err(|_| _ = fs::remove(&self.path))?;
            fs::remove(&self.marker())?;
            item.remove().map_err(|error| {
                Error::new(
                    error.kind,
                    format!("the identity is in its file, and in the keychain too: {error}"),
                )
            })?;
            return Ok(true);
        }
        let copy = || {
            let item = self.item()?;
            item.write(identity.to_string().expose_secret())?;
            reads_back(&item.read()?)
        };
        copy().map_err(|error| {
            Error::new(
                Kind::Refused,
                format!("{error}; the identity stays in {}", self.path.display()),
            )
        })?;
        fs::write_private(&self.marker(), format!("{public}\n").as_bytes())?;
        fs::remove(&self.path).map(|()| true)
    }
}

/// If the first identity was the wrong one, the result of the first of the `others` that is right.
fn open_with_others(
    first: Result<Vec<u8>>,
    mut others: impl Iterator<Item = Result<Vec<u8>>>,
) -> Result<Vec<u8>> {
    match first {
        Err(error) if error.kind == Kind::Identity => others.find_map(Result::ok).ok_or(error),
        opened => opened,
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
