//! Splits the name of a variable into words, and finds the words that speak of a secret.

use std::sync::LazyLock;

use super::password_words::{
    ENGLISH_PASSWORD_WORDS, OTHER_PASSWORD_WORDS, ends_with_other_password_word,
};
pub(super) use crate::format::with_words;

/// Words that make a name secret, but only as whole words: GITLAB_PAT, and not COMPAT.
#[rustfmt::skip]
const SECRET_WORDS: &[&str] = &[
    "auth", "authorization", "bearer", "chave", "cookie", "cred", "credential", "dsn", "geheimnis",
    "hmac", "hook", "jwt", "mnemonic", "otp", "pat", "pepper", "pin", "psk", "salt", "secreto",
    "segredo", "segreto", "sig", "signature", "totp", "webhook",
];

/// Words that also count at the end of a longer one, as the words for "password" do: APIKEY.
const SECRET_ENDINGS: &[&str] =
    &["basicauth", "key", "masterauth", "secret", "seedphrase", "sessid", "sessionid", "token"];

/// Words that end in a secret word only by chance.
#[rustfmt::skip]
const ORDINARY_WORDS: &[&str] = &[
    "askpass", "bandpass", "bypass", "compass", "donkey", "encompass", "highpass", "hockey",
    "hotkey", "jockey", "lowpass", "mickey", "monkey", "multipass", "oldpwd", "overpass",
    "proxypass", "pubkey", "publickey", "renderpass", "subpass", "surpass", "trespass", "turkey",
    "turnkey", "underpass", "valkey", "whiskey",
];

/// Words that count only in a certain place in a name. `is_secret_at` has the places.
const CONTEXT_WORDS: &[&str] = &["code", "phrase", "seed", "session", "sk"];

/// Words before `code` or `phrase` that make it a way to get access.
#[rustfmt::skip]
const ACCESS_WORDS: &[&str] = &[
    "access", "activation", "admin", "backup", "invitation", "invite", "licence", "license",
    "recovery", "registration", "security", "setup", "unlock", "wallet",
];

/// First words that make a longer name secret, as in AWS_ANYTHING.
const SECRET_PREFIXES: &[&str] = &["aws", "github"];

/// The words of `DB_PASSWORD2`, `apiKey` or `x-auth-token`, in lower case and without digits.
pub fn name_words(name: &str) -> Vec<String> {
    with_words(name, |words| words.iter().map(|word| (*word).to_owned()).collect())
}

fn is_secret_word(word: &str) -> bool {
    let singular = word.strip_suffix('s').unwrap_or(word);
    let is_listed = |word: &str| {
        SECRET_ENDINGS.iter().chain(ENGLISH_PASSWORD_WORDS).any(|ending| word.ends_with(ending))
            || SECRET_WORDS.contains(&word)
    };
    let is_ordinary = |ordinary: &&str| word.ends_with(ordinary) || singular.ends_with(ordinary);
    (is_listed(word) || is_listed(singular)) && !ORDINARY_WORDS.iter().any(is_ordinary)
}

/// Whether the word at `at` speaks of a secret.
fn is_secret_at(words: &[&str], at: usize) -> bool {
    let previous = if at == 0 { "" } else { words[at - 1] };
    let rest = &words[at + 1..];
    match words[at] {
        "key" => !matches!(previous, "public" | "publishable"),
        "code" | "codes" | "phrase" => ACCESS_WORDS.contains(&previous),
        "id" => previous == "session",
        // In SEED_USERS, the word is about the first rows of a database.
        "seed" => matches!(rest, [] | ["phrase" | "words" | "hex" | "base", ..]),
        "sk" => matches!(rest, [] | ["live" | "test" | "prod"]),
        word if at == 0 && SECRET_PREFIXES.contains(&word) => !rest.is_empty(),
        word => {
            may_contain_secret_word(word)
                && (is_secret_word(word) || ends_with_other_password_word(&words[..=at]))
        }
    }
}

/// The positions of the words that speak of a secret.
pub(super) fn secret_word_positions(words: &[&str]) -> Vec<usize> {
    // `KeyError: 'PORT'` must stay readable, because it says why a service did not start.
    if words.last().is_some_and(|word| ["error", "exception", "warning"].contains(word)) {
        return Vec::new();
    }
    (0..words.len()).filter(|at| is_secret_at(words, *at)).collect()
}

/// Whether any of `words` speaks of a secret, or of what a key is used for, as in SIGNING_SHA256.
/// The name of a provider does not count.
pub(super) fn mentions_secret(words: &[&str]) -> bool {
    const KEY_USES: &[&str] = &["cipher", "crypt", "oauth", "private", "signer", "signing"];
    let is_secret = |at: usize| !SECRET_PREFIXES.contains(&words[at]) && is_secret_at(words, at);
    (0..words.len()).any(is_secret)
        || words.iter().any(|word| KEY_USES.iter().any(|part| word.contains(part)))
}

/// Whether `words` end in a word for "password", in any language.
pub fn ends_with_password_word(words: &[impl AsRef<str>]) -> bool {
    let is_english = |word: &str| {
        ENGLISH_PASSWORD_WORDS.iter().any(|ending| word.ends_with(ending)) && is_secret_word(word)
    };
    words.last().is_some_and(|last| is_english(last.as_ref()))
        || ends_with_other_password_word(words)
}

/// A quick test that is false for most names that are not secret. It does not split the name.
pub(super) fn may_contain_secret_word(name: &str) -> bool {
    /// A bit set of the last three letters of each secret word, with five bits for each letter. A
    /// two-letter word is entered once for every possible letter before it.
    static SUFFIX_BITS: LazyLock<Box<[u8]>> = LazyLock::new(|| {
        let mut suffix_bits = vec![0; (1 << 15) / 8];
        let lists = [
            SECRET_WORDS,
            SECRET_ENDINGS,
            SECRET_PREFIXES,
            ENGLISH_PASSWORD_WORDS,
            OTHER_PASSWORD_WORDS,
            CONTEXT_WORDS,
        ];
        for word in lists.concat().into_iter().filter(|word| word.is_ascii()) {
            for before in 0..if word.len() < 3 { 32 } else { 1 } {
                let suffix = word.bytes().fold(before, push_letter);
                suffix_bits[suffix / 8] |= 1 << (suffix % 8);
            }
        }
        suffix_bits.into()
    });
    fn push_letter(suffix: usize, byte: u8) -> usize {
        (suffix << 5 | usize::from(byte & 31)) & 0x7fff
    }
    let suffix_bits = &**SUFFIX_BITS;
    let mut suffixes = name.bytes().scan(0, |suffix, byte| {
        *suffix = push_letter(*suffix, byte);
        Some(*suffix)
    });
    !name.is_ascii() || suffixes.any(|suffix| suffix_bits[suffix / 8] >> (suffix % 8) & 1 == 1)
}

/// Whether a variable of this name could be a secret, whatever its value.
pub(super) fn may_be_secret(name: &str) -> bool {
    may_contain_secret_word(name)
        && with_words(name, |words| !secret_word_positions(words).is_empty())
}
