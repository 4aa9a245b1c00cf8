//! An encrypted file, opened: its values as a plain document, and who can read them.
//!
//! The rest of the program edits that document like any other. Only here does it become bytes again.

use std::collections::BTreeMap;
use std::rc::Rc;

use crate::crypto::{DataKey, Keyring, digest, public_key_of};
use crate::error::{Error, Kind, Result};
use crate::format::{Document, Envelope, Row, Rows, SHORT_ID, damage};
use crate::fs::TreePath;
use crate::notes::listed;
use crate::value::Content;

pub struct Vault {
    envelope: Envelope,
    /// Or why the user does not have it.
    key: Result<Rc<DataKey>>,
}

/// Somebody whom the file names.
pub struct Reader<'a> {
    pub name: &'a str,
    pub public_key: &'a str,
    pub line: usize,
    /// Whether a holder of the key wrote the line. Without the key, that cannot be told.
    pub is_genuine: Option<bool>,
}

/// The public key, the wrapped data key, and the seal on the line.
fn fields(row: &Row) -> [&str; 3] {
    let mut fields = row.data.splitn(3, ' ');
    [(); 3].map(|()| fields.next().unwrap_or(""))
}

fn access_context(name: &str, public_key: &str, wrapped: &str) -> String {
    format!("access {name} {public_key} {wrapped}")
}

fn seal(key: &DataKey, context: &str, text: &str) -> Result<String> {
    Ok(format!("{}:{}", &key.id[..SHORT_ID], key.seal(context, text)?))
}

fn unseal(key: &DataKey, context: &str, data: &str) -> Option<String> {
    key.open(context, data.strip_prefix(&key.id[..SHORT_ID])?.strip_prefix(':')?)
}

/// Whether `data` says that it was sealed with a key that this one replaced.
fn is_stale(key: &DataKey, data: &str) -> bool {
    key.earlier_ids().any(|earlier| data.starts_with(&earlier[..SHORT_ID]))
}

fn access_row(key: &DataKey, name: &str, public_key: &str) -> Result<String> {
    let wrapped = key.wrap_for(&public_key_of(public_key)?)?;
    Ok(format!(
        "{public_key} {wrapped} {}",
        seal(key, &access_context(name, public_key, &wrapped), "")?
    ))
}

fn value_row(key: &DataKey, name: &str, spelling: &str) -> Result<String> {
    seal(key, &format!("value {name}"), spelling)
}

fn vouch_context(key: &DataKey) -> String {
    format!("vouch {}", key.id)
}

impl Vault {
    /// A new file that only the user can read.
    pub fn create(path: &TreePath, own_name: &str, keyring: &Keyring) -> Result<Content> {
        let key = DataKey::generate()?;
        let own = access_row(&key, own_name, &keyring.public_key()?.to_string())?;
        let envelope = Envelope::parse(path, &Envelope::blank(&key.id))?;
        let envelope = envelope.ok_or_else(|| Self::foreign(path))?;
        envelope.edited(&key.id, &[(own_name.to_owned(), Some(own))].into(), &Rows::new())
    }

    pub fn foreign(path: &TreePath) -> Error {
        Error::new(Kind::Refused, format!("{path} was not written by git env"))
            .hint("move it away, or leave it to the program that made it")
    }

    /// `None` if the file is not ours. With no `keyring`, it stays locked.
    pub fn open(
        path: &TreePath,
        content: &Content,
        keyring: Option<&Keyring>,
    ) -> Result<Option<Self>> {
        let Some(envelope) = Envelope::parse(path, content)? else { return Ok(None) };
        let mut key = own_key(&envelope, keyring);
        for other in keyring.iter().flat_map(|keyring| keyring.other_readers()) {
            if key.as_ref().is_err_and(|error| error.kind == Kind::NoAccess) {
                key = own_key(&envelope, Some(other));
            }
        }
        let key = match key {
            Err(error) if error.kind == Kind::Damaged => return Err(error),
            key => key,
        };
        Ok(Some(Self { envelope, key }))
    }

    pub fn key(&self) -> Result<&DataKey> {
        self.key.as_deref().map_err(Error::clone)
    }

    pub fn key_id(&self) -> &str {
        &self.envelope.key.name
    }

    pub fn key_line(&self) -> usize {
        self.envelope.key.line
    }

    pub fn readers(&self) -> impl Iterator<Item = Reader<'_>> {
        self.envelope.readers.iter().map(|row| {
            let [public_key, wrapped, seal] = fields(row);
            let context = access_context(&row.name, public_key, wrapped);
            let is_genuine = self.key().ok().map(|key| unseal(key, &context, seal).is_some());
            Reader { name: &row.name, public_key, line: row.line, is_genuine }
        })
    }

    /// The names of those who can read it.
    pub fn team(&self) -> Vec<&str> {
        let readers = self.readers().filter(|reader| reader.is_genuine != Some(false));
        readers.map(|reader| reader.name).collect()
    }

    /// Each line of access that no holder of the key wrote, and what to say of it.
    pub fn intruders(&self) -> impl Iterator<Item = (usize, String)> {
        let rows = self.readers().zip(&self.envelope.readers);
        rows.filter(|(reader, _)| reader.is_genuine == Some(false)).map(
            |(Reader { name, line, .. }, row)| {
                let what = match self.key().is_ok_and(|key| is_stale(key, fields(row)[2])) {
                    true => "has a line from before the key was changed",
                    false => {
                        "was not added by anyone who has the file's key, or the line was altered"
                    }
                };
                (line, format!("{name} {what}, and gets no access"))
            },
        )
    }

    /// Without the key, a stand-in that changes with the value, so that a diff can still name it.
    fn spelling(&self, row: &Row) -> Result<String> {
        let (Row { name, data, line, .. }, path) = (row, &self.envelope.path);
        let Ok(key) = self.key() else {
            return Ok(format!("locked-{}", digest(data.as_bytes(), 8)));
        };
        if is_stale(key, data) {
            let cause = format!(
                "{name} is encrypted with a key that was retired when somebody was removed"
            );
            return Err(damage(path, *line, &cause).hint(
                "a merge brings that about; delete the line, and set a new value, since they can read this one",
            ));
        }
        let opened = unseal(key, &format!("value {name}"), data);
        opened
            .ok_or_else(|| damage(path, *line, &format!("{name} is damaged, or was tampered with")))
    }

    /// Its first line names the readers, so that a change of access shows in a diff.
    pub fn heading(&self) -> String {
        format!(
            "# readable by {} (key {})",
            self.team().join(", "),
            &self.envelope.key.name[..SHORT_ID]
        )
    }

    pub fn document(&self) -> Result<Document> {
        let (Envelope { path, values, .. }, mut text) = (&self.envelope, self.heading() + "\n");
        for row in values {
            text.extend([&row.name, "=", &self.spelling(row)?, "\n"]);
        }
        let mut document = Document::replacing(path, None, &text)?;
        // Whoever has the key can encrypt any text, and it must still be one value.
        let mut entries = document.entries.iter_mut();
        for row in values {
            let entry = entries.next().filter(|entry| entry.key == row.name);
            entry.ok_or_else(|| damage(path, row.line, "this is not one value"))?.line = row.line;
        }
        document.locked = self.key().err();
        Ok(document)
    }

    /// The file with the values of `new`. Those that are unchanged keep their bytes.
    pub fn with_values(&self, old: &Document, new: &Document) -> Result<Content> {
        let (key, text) = (self.key()?, new.text.expose());
        let is_heading = |comment: &str| {
            comment == self.heading()
                || comment.starts_with("# readable by ") && old.entries.is_empty()
        };
        if !new.strays.is_empty() || !new.comments.iter().all(|at| is_heading(&text[at.clone()])) {
            let message =
                format!("in {} only values can be changed this way; nothing was changed", new.path);
            return Err(Error::new(Kind::Refused, message)
                .hint("`git env key` changes who can read it, and comments go in the file itself, in clear"));
        }
        let [olds, news] = [old, new].map(|document| {
            let entries = document.entries.iter();
            let spellings =
                entries.map(|entry| (&entry.key, &document.text.expose()[entry.value.clone()]));
            spellings.collect::<BTreeMap<_, _>>()
        });
        let mut rows: Rows = olds
            .keys()
            .filter(|name| !news.contains_key(*name))
            .map(|name| (name.to_string(), None))
            .collect();
        for (name, spelling) in news.iter().filter(|(name, new)| olds.get(*name) != Some(new)) {
            rows.insert(name.to_string(), Some(value_row(key, name, spelling)?));
        }
        self.envelope.edited(&key.id, &Rows::new(), &rows)
    }

    pub fn with_reader(&self, name: &str, public_key: &str) -> Result<Content> {
        let key = self.key()?;
        let rows = [(name.to_owned(), Some(access_row(key, name, public_key)?))];
        self.envelope.edited(&key.id, &rows.into(), &Rows::new())
    }

    /// Whether this file has a line in which one of `vouchers` vouches for `key`.
    pub fn has_vouch(&self, key: &DataKey, vouchers: &[&DataKey]) -> bool {
        let mut rows = self.envelope.vouches.iter().filter(|row| row.name == key.id);
        rows.any(|row| {
            vouchers.iter().any(|by| unseal(by, &vouch_context(key), &row.data).is_some())
        })
    }

    /// The file with a vouch for its key from each of `others`. If its key has replaced an earlier one,
    /// it also vouches for them, since the vouches of the earlier key no longer count.
    pub fn with_vouches(&self, others: &[&DataKey]) -> Result<Content> {
        let own = self.key()?;
        let mut pairs: Vec<_> = others.iter().map(|other| (own, *other)).collect();
        if own.earlier_ids().next().is_some() {
            pairs.extend(others.iter().map(|other| (*other, own)));
        }
        let mut vouches = Vec::new();
        for (key, voucher) in pairs {
            if key.id != voucher.id && !self.has_vouch(key, &[voucher]) {
                vouches.push((key.id.clone(), seal(voucher, &vouch_context(key), "")?));
            }
        }
        self.envelope.with_vouches(&vouches)
    }

    /// Under a new key, which the genuine readers get, except one who is `removed`.
    pub fn rotated(&self, removed: Option<&str>) -> Result<Content> {
        let key = self.key()?.successor()?;
        let mut readers: Rows =
            self.readers().map(|reader| (reader.name.to_owned(), None)).collect();
        for reader in
            self.readers().filter(|it| Some(it.name) != removed && it.is_genuine == Some(true))
        {
            readers.insert(
                reader.name.to_owned(),
                Some(access_row(&key, reader.name, reader.public_key)?),
            );
        }
        let again = |row: &Row| {
            Ok((row.name.clone(), Some(value_row(&key, &row.name, &self.spelling(row)?)?)))
        };
        let values = self.envelope.values.iter().map(again).collect::<Result<_>>()?;
        self.envelope.edited(&key.id, &readers, &values)
    }
}

fn own_key(envelope: &Envelope, keyring: Option<&Keyring>) -> Result<Rc<DataKey>> {
    let Envelope { path, readers, .. } = envelope;
    let own = keyring.map(Keyring::known_public_key).transpose()?.flatten();
    let own = own.map(|own| own.to_string());
    // One under another key is left from a merge, and its owner has to be added again.
    let is_current = |row: &&Row| fields(row)[2].starts_with(&envelope.key.name[..SHORT_ID]);
    let current = || readers.iter().filter(is_current);
    let mut rows = current().filter(|row| Some(fields(row)[0]) == own.as_deref()).peekable();
    if current().next().is_none() {
        return Err(damage(path, envelope.key.line, "no line of access is for this key"));
    }
    let (Some(first), Some(keyring)) = (rows.peek().map(|row| row.line), keyring) else {
        let names = listed(current().map(|row| &row.name));
        return Err(Error::new(
            Kind::NoAccess,
            format!("you have no access to {path}; ask {names}"),
        )
        .hint("send them what `git env key show` prints, for `git env key add NAME KEY`"));
    };
    for row in rows {
        if let Some(key) = keyring.unwrap(fields(row)[1])?.filter(|key| key.id == envelope.key.name)
        {
            return Ok(key);
        }
    }
    let cause =
        format!("your line of access does not hold the key that line {} names", envelope.key.line);
    Err(damage(path, first, &cause))
}
