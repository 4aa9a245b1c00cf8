//! Decides whether a value of a Kubernetes Secret is secret. People keep a host or a user name
//! beside the password, and commit Secrets that only have placeholders.

use base64::prelude::{BASE64_STANDARD, Engine};

use super::file_kind::{FileKind, Strictness};
use super::harmless::is_placeholder;
use super::plausible::is_plausible;
use super::secret_name::{SecretKind, SecretName};
use crate::secret::{count_random_chars, name_words, scheme_length};

/// Last words of a key whose value is not secret, whatever it looks like.
#[rustfmt::skip]
const PUBLIC_WORDS: &[&str] = &[
    "account", "address", "arn", "bucket", "ca", "cer", "cert", "certificate", "charset",
    "clientid", "crt", "database", "db", "dbname", "domain", "email", "endpoint", "fingerprint",
    "host", "hostname", "hosts", "id", "issuer", "login", "name", "namespace", "port", "project",
    "pub", "region", "scope", "scopes", "server", "tag", "tenant", "timezone", "user", "username",
    "version",
];

pub enum Verdict {
    Secret,
    /// The value is harmless once it is decoded, so the other rules would misjudge it.
    Harmless,
    /// The other rules can read the value, and may find a secret in it.
    Undecided,
}

/// Judges the value of one key.
pub struct Judge<'a> {
    pub name: &'a str,
    pub is_declared_secret: bool,
    /// Whether the Secret is in a test or a document, where a value must look random.
    pub is_sample: bool,
    /// Scans a decoded value as a file of the given kind.
    pub has_secret: &'a dyn Fn(&[u8], FileKind) -> bool,
}

impl Judge<'_> {
    pub fn verdict(&self, written: &str, is_base64: bool) -> Verdict {
        let joined: String = written.split_whitespace().collect();
        let decoded = if is_base64 { BASE64_STANDARD.decode(&joined).ok() } else { None };
        let text = decoded.as_deref().and_then(as_text);
        let is_secret = match (text, &decoded) {
            (Some(text), _) => self.docker_logins(text).unwrap_or_else(|| {
                self.is_secret(text.trim()) || (self.has_secret)(text.as_bytes(), self.file_kind())
            }),
            // A certificate in DER is a sequence that starts with another sequence.
            (None, Some(bytes)) if matches!(bytes[..], [0x30, 0x82, _, _, 0x30, 0x82, ..]) => false,
            // This is a binary key, or a password that should have been encoded.
            (None, Some(_)) => self.is_secret(&joined),
            (None, None) => match self.docker_logins(written) {
                Some(is_secret) => is_secret,
                None if self.is_secret(written) => true,
                None => return Verdict::Undecided,
            },
        };
        if is_secret { Verdict::Secret } else { Verdict::Harmless }
    }

    /// The rules for a value that is a whole file. Its key is the name of that file.
    fn file_kind(&self) -> FileKind {
        let strictness = if self.is_sample { Strictness::Test } else { Strictness::Config };
        FileKind { strictness, ..FileKind::from_path(self.name) }
    }

    /// If `text` is Docker's list of registries, whether it has a real password.
    fn docker_logins(&self, text: &str) -> Option<bool> {
        if !self.name.starts_with(".docker") {
            return None;
        }
        // Inside a quoted string, the JSON still has its escapes.
        let config: serde_json::Value = serde_json::from_str(text)
            .or_else(|_| serde_json::from_str(&text.replace("\\\"", "\"").replace("\\n", "")))
            .ok()?;
        let has_password = |login: &serde_json::Value| {
            let auth = login["auth"].as_str().and_then(|auth| BASE64_STANDARD.decode(auth).ok());
            let in_auth = auth.as_deref().and_then(as_text).and_then(|auth| auth.split_once(':'));
            let fields =
                ["password", "identitytoken", "registrytoken"].map(|it| login[it].as_str());
            fields.into_iter().chain([in_auth.map(|(_, password)| password)]).flatten().any(|it| {
                self.is_password(it) || (self.has_secret)(it.as_bytes(), self.file_kind())
            })
        };
        Some(config.get("auths").unwrap_or(&config).as_object()?.values().any(has_password))
    }

    /// Whether the whole of `value` is a secret.
    fn is_secret(&self, value: &str) -> bool {
        if matches!(value.as_bytes(), [b'{', .., b'}'] | [b'[', .., b']']) {
            return false;
        }
        if value.contains('\n') {
            // Of all files, only a key in wrapped base64 is a secret as a whole.
            let joined: String = value.lines().map(str::trim).collect();
            return BASE64_STANDARD.decode(&joined).is_ok() && self.is_secret(&joined);
        }
        // A header's value starts with its scheme, such as `Bearer`.
        let value = value.get(scheme_length(value.as_bytes()).unwrap_or(0)..).unwrap_or(value);
        if value.starts_with("-----") {
            return false;
        }
        if value.contains("://") {
            return self.is_secret_url(value);
        }
        if self.is_declared_secret {
            return self.is_password(value);
        }
        match SecretName::parse(self.name).map(|name| name.kind) {
            Some(SecretKind::Password) => self.is_password(&value.replace(' ', "-")),
            Some(_) => self.is_password(value),
            None => !self.has_public_name() && !is_setting(value) && self.is_password(value),
        }
    }

    fn is_password(&self, value: &str) -> bool {
        if self.is_sample {
            let kinds = [SecretKind::Password, SecretKind::Credential];
            kinds.into_iter().any(|kind| is_plausible(kind, value, Strictness::Test))
        } else {
            is_plausible(SecretKind::Password, value, Strictness::Config)
        }
    }

    /// Whether `url` ends in a random part, as a webhook does.
    fn is_secret_url(&self, url: &str) -> bool {
        let last = url.splitn(4, '/').nth(3).and_then(|path| path.rsplit(['/', '=']).next());
        let is_random = |part: &str| {
            let count = count_random_chars(part.as_bytes());
            count >= 12 && count * 2 >= part.len() && !is_placeholder(part)
        };
        !self.has_public_name() && last.is_some_and(|it| is_random(it) && self.is_password(it))
    }

    fn has_public_name(&self) -> bool {
        let words = name_words(self.name);
        words.last().is_some_and(|last| PUBLIC_WORDS.contains(&last.as_str()))
            || words.iter().any(|word| word.starts_with("public") || word == "publishable")
    }
}

fn as_text(bytes: &[u8]) -> Option<&str> {
    let text = str::from_utf8(bytes).ok()?;
    text.chars().all(|c| !c.is_control() || c.is_ascii_whitespace()).then_some(text)
}

/// Whether `value` consists of words and numbers, as a host, a region, a path or a size does.
fn is_setting(value: &str) -> bool {
    let is_plain = |piece: &str| {
        let letters = piece.trim_matches(|c: char| c.is_ascii_digit());
        let is_word = letters.bytes().all(|byte| byte.is_ascii_alphabetic())
            && count_random_chars(letters.as_bytes()) <= 5;
        let has_few_digits = piece.len() - letters.len() <= 2 && piece.len() < value.len();
        let is_quantity = piece.starts_with(|c: char| c.is_ascii_digit()) && letters.len() <= 3;
        piece.len() <= 3
            || is_word && (letters.len() == piece.len() || has_few_digits || is_quantity)
    };
    let separators = if value.contains('.') { "-_./:,@" } else { "-_/:," };
    value.len() < 256 && value.split(|c| separators.contains(c)).all(is_plain)
}
