//! Recognises the values that stand under a secret name and are no secret: placeholders,
//! references, encrypted values, and other data.

use base64::prelude::{BASE64_STANDARD_NO_PAD, Engine};

use super::letter_pairs::is_random;
use crate::format::is_only_secret_reference;
use crate::secret::{Strength, name_words, strength};

pub fn is_harmless(value: &str) -> bool {
    is_placeholder(value)
        || is_reference(value)
        || is_encrypted(value)
        || is_other_data(value)
        || is_encoded_placeholder(value)
}

/// Whether `value` is meant to be replaced, only shows a format, or is the label of an input field.
pub fn is_placeholder(value: &str) -> bool {
    #[rustfmt::skip]
    const SUBSTRINGS: &[&str] = &[
        "changeme", "change-me", "change_me", "changethis", "dummy", "example", "placeholder",
        "redacted", "replaceme", "xxxxx", "****", "...", "\u{2026}", "notreal", "abcdef", "123456",
        "qwerty", "foobar", "a1b2c3", "abc123", "deadbeef", "550e8400-e29b", "123e4567-e89b",
    ];
    let lower = value.to_ascii_lowercase();
    let is_bracketed = matches!(
        value.as_bytes(),
        [b'<', .., b'>'] | [b'[', .., b']'] | [b'_', b'_', .., b'_', b'_']
    );
    SUBSTRINGS.iter().any(|substring| lower.contains(substring))
        || value.contains("XXXX")
        || ["fake", "mock", "sample"]
            .iter()
            .any(|word| lower.strip_prefix(word).is_some_and(|rest| rest.starts_with(['-', '_'])))
        || is_repetitive(value)
        || !is_random(value.as_bytes()) && (is_bracketed || is_worded_placeholder(value, &lower))
}

/// Whether the words of `value`, which is not random, say that it is made up.
fn is_worded_placeholder(value: &str, lower: &str) -> bool {
    #[rustfmt::skip]
    const CLEAR_WORDS: &[&str] = &[
        "characters", "chars", "fake", "fixme", "generate", "insecure", "insert", "invalid", "mock",
        "random", "replace", "sample", "test", "testing", "todo", "wrong", "xxx", "xxxx", "your",
    ];
    /// People also put these into real passwords, next to a digit.
    const UNCLEAR_WORDS: &[&str] = &["bar", "change", "foo", "here", "my", "some"];
    #[rustfmt::skip]
    const SECRET_NAMES: &[&str] = &[
        "apikey", "contrase", "kennwort", "passe", "passw", "secret", "senha", "token", "wachtwoord",
    ];
    let words = name_words(value);
    let names_a_secret = SECRET_NAMES.iter().any(|name| lower.contains(name));
    // A password can have any word in it. Capitals show that a person has chosen it.
    let is_listed =
        |word: &String| CLEAR_WORDS.iter().chain(UNCLEAR_WORDS).any(|listed| listed == word);
    let is_one_case = value == lower || !value.contains(char::is_lowercase);
    if value.contains(|c: char| c.is_ascii_digit()) {
        let clear_count = words.iter().filter(|word| CLEAR_WORDS.contains(&word.as_str())).count();
        return clear_count > 1
            || clear_count == 1 && (is_one_case || is_listed(&words[0]))
            || names_a_secret && (words.iter().any(is_listed) || words.len() == 1);
    }
    let label = value.trim_end_matches([':', '*', '?']);
    let is_plain = label.bytes().all(|byte| byte.is_ascii_alphabetic() || b"_-.".contains(&byte));
    is_one_case && words.iter().any(is_listed)
        || words.len() > 1 && is_listed(&words[0])
        || is_plain && (names_a_secret || lower.starts_with("test"))
}

/// Whether `value` has a word such as "password", perhaps with digits and symbols for its letters,
/// as in `P@ssw0rd`.
pub fn spells_a_secret_name(value: &str) -> bool {
    let to_letter = |c: char| match c {
        '0' => 'o',
        '3' => 'e',
        '4' | '@' => 'a',
        '5' | '$' => 's',
        '7' => 't',
        _ => c.to_ascii_lowercase(),
    };
    let spelled: String = value.chars().map(to_letter).collect();
    spelled.starts_with("pass")
        || ["passw", "secret", "changem"].iter().any(|word| spelled.contains(word))
}

/// Whether `value` has a few different characters only, as `00000001` and `abababab` do.
fn is_repetitive(value: &str) -> bool {
    let repeats = value.as_bytes().windows(2).filter(|pair| pair[0] == pair[1]).count();
    let used = value.bytes().fold(0u128, |used, byte| used | 1 << (byte & 127));
    repeats * 3 > value.len() * 2 || value.len() >= 16 && used.count_ones() <= 6
}

/// Whether `value` is base64 of a placeholder such as "my-secret-key", or of a login such as
/// "admin:admin".
fn is_encoded_placeholder(value: &str) -> bool {
    let encoded = value.trim_start_matches("base64:").trim_end_matches('=');
    let Ok(decoded) = BASE64_STANDARD_NO_PAD.decode(encoded) else { return false };
    let Ok(text) = str::from_utf8(&decoded) else { return false };
    let is_weak =
        |password: &str| password.len() < 6 || strength(password.as_bytes()) == Strength::Common;
    let is_readable = text.chars().all(|c| c.is_ascii_graphic() || c.is_ascii_whitespace());
    is_readable
        && match text.split_once(':') {
            // The header of a JSON web token, without the rest.
            Some(("{\"alg\"" | "{\"typ\"", _)) => true,
            // An API key is often sent as the user's name.
            Some((user, password)) => {
                !is_random(user.as_bytes()) && (is_weak(password) || is_placeholder(password))
            }
            None => is_placeholder(text),
        }
}

/// Whether `value` only says where the secret is.
fn is_reference(value: &str) -> bool {
    const MARKERS: &[&str] =
        &["${", "{{", "$(", "<%", "%(", "#{", "%{", "{}", "process.env", "os.environ", "ENV["];
    #[rustfmt::skip]
    const PREFIXES: &[&str] = &[
        "arn:", "urn:", "vault:", "env:", "file:", "secret:", "projects/", "./", "../", "~/",
        "workspace:", "catalog:", "npm:", "link:", "@Microsoft.KeyVault", "@string/", "${", "{{",
    ];
    let is_scheme = |text: &str| text.bytes().all(|b| b.is_ascii_alphanumeric() || b == b'+');
    if PREFIXES.iter().any(|prefix| value.starts_with(prefix))
        || is_only_secret_reference(value)
        || value.split_once("://").is_some_and(|(scheme, _)| is_scheme(scheme))
    {
        return true;
    }
    // A generated password has any pair of symbols by chance.
    !is_random(value.as_bytes())
        && (MARKERS.iter().any(|marker| value.contains(marker))
            || match value.as_bytes() {
                [b'$', name @ ..] => {
                    name.iter().all(|b| b.is_ascii_alphanumeric() || b"_.:".contains(b))
                }
                [b'%', b's' | b'v', ..] | [b'%', .., b'%'] | [b'@', .., b'@'] => true,
                [b'{', ..] => value.contains('}'),
                // A YAML alias, a YAML anchor, a YAML tag, or a path.
                [b'*' | b'&' | b'!' | b'/' | b'@' | b':', ..] => {
                    !value.contains(|c: char| c.is_ascii_digit()) || value.matches('/').count() > 1
                }
                _ => false,
            })
}

/// Whether `value` is a secret in encrypted or hashed form.
fn is_encrypted(value: &str) -> bool {
    #[rustfmt::skip]
    const PREFIXES: &[&str] = &[
        "ENC[", "ENC(", "EJ[1:", "encrypted:", "{cipher}", "{bcrypt}", "{SHA}", "{SSHA}", "pbkdf2",
        "bcrypt", "argon2", "scrypt", "sha1$", "md5$", "sha256", "sha384", "sha512", "SCRAM-",
        // The formats of crypt(3) and its successors.
        "$1$", "$2a$", "$2b$", "$2y$", "$5$", "$6$", "$y$", "$P$", "$S$", "$apr1$", "$argon2",
        "$bcrypt", "$pbkdf2", "$scrypt$", "$$2a$$", "$$2b$$", "$$2y$$", "$$apr1$$", "$$argon2",
    ];
    // A SealedSecret's value starts with the length of its RSA key, which is 256 or 512 bytes.
    let is_sealed =
        value.len() > 340 && matches!(value.as_bytes(), [b'A', b'Q' | b'g', b'A'..=b'D', ..]);
    is_sealed || PREFIXES.iter().any(|prefix| value.starts_with(prefix))
}

/// Whether `value` is code, a validation rule, a version, a file name or a public key. Such values
/// are often assigned to names like `token` too.
fn is_other_data(value: &str) -> bool {
    #[rustfmt::skip]
    const FILE_EXTENSIONS: &[&str] = &[
        ".crt", ".jks", ".jpg", ".js", ".json", ".key", ".p12", ".pdf", ".pem", ".png", ".txt",
        ".yaml", ".yml",
    ];
    /// Keys that are made to be published, the start of PEM or JSON, and the name of a signature.
    #[rustfmt::skip]
    const PUBLIC_PREFIXES: &[&str] = &[
        "pk_live_", "pk_test_", "pk.eyJ", "phc_", "sb_publishable_", "age1", "ssh-", "AAAAB3Nza",
        "AAAAC3Nza", "AAAAE2Vj", "MIIBIjANBg", "MIGfMA0G", "MFkwEwYH", "-----", "{\"", "AWS4-",
    ];
    const RULE_WORDS: &[&str] = &["confirmed", "nullable", "required", "sometimes", "string"];
    let version = value.trim_start_matches(['^', '~', '>', '<', '=', 'v']);
    let is_version =
        version.split(['.', '-']).take(2).filter(|part| part.parse::<u16>().is_ok()).count() == 2
            && version.contains('.');
    let is_rule = value.split(['|', ',']).any(|part| {
        RULE_WORDS.contains(&part) || part.starts_with("min:") || part.starts_with("max:")
    });
    let is_code = || {
        let is_call = value.contains(['(', '[']) && value.ends_with([')', ']', '(']);
        let is_constant = value.contains('_') && !value.contains(char::is_lowercase);
        is_call || is_constant || value.contains("->") || value.contains("::")
    };
    is_version
        || is_rule
        || is_code() && !is_random(value.as_bytes())
        || FILE_EXTENSIONS.iter().any(|extension| value.ends_with(extension))
        || !value.is_ascii() && !value.contains(|c: char| c.is_ascii_digit())
        || PUBLIC_PREFIXES.iter().any(|prefix| value.starts_with(prefix))
        || value.matches("\\u").count() > 1
        || is_alphabet(value)
        || names_an_algorithm(value)
        // A number, or the address of an Ethereum account.
        || value.starts_with("0x") && (value.len() <= 18 || value.len() == 42)
}

/// Whether `value` lists characters in their order, as the alphabet for making a token does.
fn is_alphabet(value: &str) -> bool {
    let descents = value.as_bytes().array_windows().filter(|[a, b]| a >= b).count();
    value.len() >= 16 && descents <= value.len() / 16
}

/// Whether `value` is an algorithm or an encoding, perhaps with a word as in `SHA256-hashed`.
fn names_an_algorithm(value: &str) -> bool {
    #[rustfmt::skip]
    const ALGORITHMS: &[&str] = &[
        "aes-128", "aes-256", "aes128", "aes256", "argon2", "argon2i", "argon2id", "base32",
        "base64", "base64url", "hs256", "md5", "oauth2", "pbkdf2", "pkcs12", "sha-1", "sha-256",
        "sha-512", "sha1", "sha256", "sha512", "utf-16", "utf-16be", "utf-16le", "utf-8", "utf8",
    ];
    let is_ending = |rest: &str| {
        let word = rest.strip_prefix('-');
        rest.is_empty() || word.is_some_and(|word| word.bytes().all(|b| b.is_ascii_lowercase()))
    };
    let lower = value.to_ascii_lowercase();
    ALGORITHMS.iter().filter_map(|name| lower.strip_prefix(name)).any(is_ending)
}

/// Whether `secret` is a key that its vendor publishes, for a local emulator of its service.
pub fn is_published_key(secret: &[u8]) -> bool {
    // Azure Storage and Azure Cosmos DB.
    [b"Eby8vdM02xNOcqFl", b"C2y6yDjf5/R+ob0N"].iter().any(|start| secret.starts_with(*start))
}
