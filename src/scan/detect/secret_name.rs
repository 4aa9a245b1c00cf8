//! Decides from a variable's name which kind of secret it holds, if any.

use crate::secret::{ends_with_other_password_word, name_words};

/// The detector examines a name only if it contains one of these keywords. Of a word that starts
/// like a common one, a later part is listed, so that the search stops less often.
#[rustfmt::skip]
pub const NAME_KEYWORDS: &[&str] = &[
    "auth", "bearer", "bindpw", "credential", "creds", "hmac", "key", "mnemonic", "pass", "pepper",
    "phrase", "psk", "pwd", "rootpw", "salt", "secret", "token", "_pw", "_pat", "_seed", "_sk",
    // Functions that take a secret.
    "jwt.", "getConnection(",
    // Other words for "password".
    "aluan", "geslo", "haslo", "heslo", "jelszo", "kennwort", "khau", "kodeord", "lave", "lozinka",
    "mdp", "mima", "parol", "pasw", "pssw", "psw", "pword", "pwrd", "rasen", "salasana", "sandi",
    "senha", "senord", "sifre", "skode", "woord",
];

/// The kind of secret that a variable's name suggests.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SecretKind {
    /// Chosen by a person, so it may be an ordinary word.
    Password,
    /// Issued by a service or generated, so it looks random.
    Credential,
    /// A key or salt of unknown purpose, or a name that only mentions a secret. Such a value is
    /// often not secret at all.
    Key,
}

/// What a name says about its value.
#[derive(Clone, Copy)]
pub struct SecretName {
    pub kind: SecretKind,
    /// Whether the name is that of several secrets, as `api_keys` is.
    pub is_plural: bool,
    /// Whether the secret is a row of words, as a passphrase is.
    pub is_phrase: bool,
    /// Whether the value is often the name of a stored secret, as that of `existingSecret` is.
    pub may_refer: bool,
    /// Whether the project's settings declare the name secret.
    pub is_declared: bool,
}

/// Words that are ignored at the end of a name: `password_prod` is treated as `password`.
#[rustfmt::skip]
const QUALIFIERS: &[&str] = &[
    "b", "base", "confirm", "confirmation", "data", "default", "dev", "enc", "encoded", "equals",
    "hex", "live", "local", "new", "old", "plain", "primary", "prod", "production", "secondary",
    "staging", "str", "string", "text", "v", "val", "value",
];
/// Words before `key` that make it a credential, as in `api_key`.
#[rustfmt::skip]
const SECRET_KEY_MODIFIERS: &[&str] = &[
    "access", "account", "admin", "aes", "api", "app", "application", "auth", "client", "consumer",
    "cookie", "crypt", "crypto", "deploy", "encrypt", "encryption", "hmac", "in", "jwt", "license",
    "master", "nonce", "oauth", "priv", "private", "role", "secret", "service", "session", "shared",
    "sign", "signing", "storage", "subscription",
];
/// Words before `key` or `token` that make it harmless, as in `public_key` or `page_token`.
#[rustfmt::skip]
const NON_SECRET_MODIFIERS: &[&str] = &[
    "anon", "authenticity", "cancel", "continuation", "csrf", "idempotency", "next", "page",
    "pagination", "pub", "public", "publishable", "sync", "xsrf",
];
/// Words that make only `key` harmless: a cache has keys, but it also has a real access token.
#[rustfmt::skip]
const NON_SECRET_KEY_MODIFIERS: &[&str] = &[
    "cache", "foreign", "gpg", "object", "partition", "primary", "receive", "recv", "render",
    "site", "sort",
];
/// Words that name a fact about a secret, or something that is kept beside it, as in `token_id`.
#[rustfmt::skip]
const DESCRIBING_WORDS: &[&str] = &[
    "account", "address", "alg", "algorithm", "alias", "alphabet", "arn", "audience", "by", "cert",
    "certificate", "challenge", "characters", "chars", "checksum", "class", "color", "commit",
    "digest", "dir", "domain", "email", "endpoint", "etag", "field", "file", "filename",
    "fingerprint", "format", "guid", "hash", "hashed", "host", "href", "icon", "id", "identifier",
    "image", "issuer", "iv", "kid", "label", "link", "name", "nonce", "path", "pattern", "prefix",
    "pub", "public", "ref", "regex", "region", "scope", "sha", "state", "tenant", "thumbprint",
    "type", "uid", "uri", "url", "user", "username", "uuid", "version",
];

const PASSWORD_WORDS: &[&str] = &["pass", "passcode", "psk", "pw", "pwd"];
#[rustfmt::skip]
const PASSWORD_SUFFIXES: &[&str] = &[
    "password", "passwd", "passphrase", "bindpw", "rootpw", "requirepass", "masterauth",
    "storepass", "keypass", "dbpass", "dbpwd", "mailpass", "smtppass", "sshpass",
];

impl SecretName {
    /// A name that the project's settings declare secret.
    pub const DECLARED: Self =
        Self { is_phrase: true, is_declared: true, ..Self::of(SecretKind::Password) };

    const fn of(kind: SecretKind) -> Self {
        Self { kind, is_plural: false, is_phrase: false, may_refer: false, is_declared: false }
    }

    /// `None` if a variable with this name holds no secret.
    pub fn parse(name: &str) -> Option<Self> {
        let words = name_words(name);
        let mut words: Vec<_> = words.iter().map(String::as_str).collect();
        while words.len() > 1 && words.pop_if(|last| QUALIFIERS.contains(last)).is_some() {}
        let is_phrase = matches!(
            words[..],
            [.., "passphrase" | "mnemonic"] | [.., "pass" | "seed" | "recovery", "phrase"]
        );
        if is_phrase {
            return Some(Self { is_phrase, ..Self::of(SecretKind::Password) });
        }
        // These functions take a secret as an argument.
        if matches!(
            words[..],
            [.., "jwt", "sign" | "verify" | "encode" | "decode"]
                | [.., "manager", "get", "connection"]
        ) {
            return Some(Self::of(SecretKind::Credential));
        }
        let last = words.last()?;
        let is_plural = last.ends_with('s') && !last.ends_with("ss");
        if let Some(kind) = kind_of_last_word(&words) {
            let may_refer =
                words.iter().any(|word| ["cert", "existing", "pull", "tls"].contains(word));
            return Some(Self { is_plural, may_refer, ..Self::of(kind) });
        }
        // In `API_KEY_STRIPE`, the words after the secret word say whose secret it is.
        let secret_word = (1..words.len()).rfind(|end| {
            kind_of_last_word(&words[..*end]).is_some_and(|kind| kind != SecretKind::Key)
                && words[end - 1] != "auth"
        })?;
        let is_described = words[secret_word..].iter().any(|word| is_describing_word(word));
        (!is_described).then_some(Self::of(SecretKind::Key))
    }
}

/// Whether a field such as `client_id` holds no secret, even if its parent has a secret name.
pub fn is_describing_field(name: &str) -> bool {
    name_words(name).iter().any(|word| is_describing_word(word))
}

fn is_describing_word(word: &str) -> bool {
    DESCRIBING_WORDS.contains(&singular(word)) || DESCRIBING_WORDS.contains(&word)
}

fn singular(word: &str) -> &str {
    word.strip_suffix('s').filter(|rest| !rest.ends_with('s')).unwrap_or(word)
}

/// The kind of secret that the last of `words` names.
fn kind_of_last_word(words: &[&str]) -> Option<SecretKind> {
    let (last, before) = words.split_last()?;
    let last = singular(last);
    let previous = before.last().copied().unwrap_or("");
    let has_suffix = |suffixes: &[&str]| suffixes.iter().any(|suffix| last.ends_with(suffix));

    if ["change", "hashed"].contains(&previous) {
        return None;
    }
    // On their own, these more often mean "key" in Spanish and "word" in Italian.
    if matches!(words, ["clave" | "parola"]) {
        return Some(SecretKind::Key);
    }
    if PASSWORD_WORDS.contains(&last)
        || has_suffix(PASSWORD_SUFFIXES)
        || ends_with_other_password_word(words)
    {
        return Some(SecretKind::Password);
    }
    let is_marked_harmless = before.iter().any(|word| ["public", "encrypted"].contains(word));
    if NON_SECRET_MODIFIERS.contains(&previous) && last != "secret"
        || last == "token" && is_marked_harmless
    {
        return None;
    }
    if has_suffix(&["secret", "token", "credential"])
        || ["auth", "authorization", "bearer", "cred"].contains(&last)
    {
        return (!last.starts_with("csrf")).then_some(SecretKind::Credential);
    }
    let Some(prefix) = last.strip_suffix("key") else {
        let is_key = ["hmac", "pat", "pepper", "salt", "seed", "sk"].contains(&last);
        return is_key.then_some(SecretKind::Key);
    };
    // The modifier is `api` in both `api_key` and `apikey`.
    let modifier = if prefix.is_empty() { previous } else { prefix };
    if SECRET_KEY_MODIFIERS.contains(&modifier) {
        return Some(SecretKind::Credential);
    }
    (prefix.is_empty() && !NON_SECRET_KEY_MODIFIERS.contains(&previous)).then_some(SecretKind::Key)
}
