//! Decides whether a name, and the value that it has today, belong to a credential.

use super::files::FileKind;
use super::pattern::{Pattern, pattern};

#[derive(Clone, Copy, PartialEq)]
pub enum Credential {
    Password,
    /// A token, key or secret that a program generates.
    Key,
}

static ENDS_IN_PASSWORD: Pattern = pattern!(r"(password|passwd|passphrase|_pass|_pwd)$");
static ENDS_IN_KEY: Pattern = pattern!(
    r"(secret|token|secret_key_base|secret_access_key|",
    r"(api|secret|private|encryption|signing|license|master|_app|auth|hmac|jwt)_?key)$",
);
/// Words that make it a setting, a message, a hash, or a token that grants nothing.
static OTHER_MEANING: Pattern = pattern!(
    r"^_(is|has|use|uses|no|on|show|hide|enable|disable|allow|require|requires|need|needs|with|",
    r"skip|force|from|existing|get|set|change|update|forgot|create|delete|generate|missing|can)_|",
    r"_(csrf|xsrf|authenticity|antiforgery|page|pagination|next|prev|previous|continuation|sync|",
    r"cursor|cancel|cancellation|public|publishable|hash|hashed|encrypted|masked|label|error|err|",
    r"text|title|msg|url|path|route|header|field|column|param|permission|action|event|type|tls|",
    r"pull|id|debug|lock|search|format|start|end|first|last|max|min|empty|blank|length|automount|",
    r"enable|disable|allow|require|show|use|per|as|by|for|in|of|to)_",
);
/// A test's result, the working directory, or the name of a product.
static NOT_A_PASSWORD: Pattern = pattern!(r"^((?i:pass|pwd)|[A-Z][a-z]{4,}Pass)$");
static NOT_A_VALUE: Pattern = pattern!(
    r"(?i)^(true|false|yes|no|on|off|\d{1,2}|string|str|text|hidden|required|nullable|sometimes|",
    r"optional|boolean|write|read|none|include|bearer|hashed|encrypted|\W|\*+|\[\w+\])$|[|\\]|://|^[/~&@]|^\./|",
    r"^\$2[aby]\$|^\$argon|^(min|max|required):|\.(pem|key|txt|json)$|redacted",
);
static LABEL: Pattern = pattern!(r"^[A-Z][a-z]+$|[^!-~]");
static IDENTIFIER: Pattern = pattern!(r"^[A-Za-z_.:/-]+$");
static SAYS_CREDENTIAL: Pattern = pattern!(r"(?i)pass|secret|token|key");
static PLACEHOLDER: Pattern = pattern!(r"(?i)change.?(me|this)|your|example|dummy|insecure|xxx");

/// `dbPassword` and `DB-PASSWORD` both become `_db_password`.
fn snake_case(name: &str) -> String {
    let mut words = String::from("_");
    let mut previous = '_';
    for letter in name.trim_start_matches(['_', '-']).chars() {
        if letter.is_ascii_uppercase() && previous.is_ascii_lowercase() {
            words.push('_');
        }
        words.push(if letter.is_ascii_alphanumeric() { letter.to_ascii_lowercase() } else { '_' });
        previous = letter;
    }
    words
}

pub fn credential(name: &str) -> Option<Credential> {
    let words = snake_case(name);
    if OTHER_MEANING.is_match(&words) || NOT_A_PASSWORD.is_match(name) {
        None
    } else if ENDS_IN_PASSWORD.is_match(&words) {
        Some(Credential::Password)
    } else {
        ENDS_IN_KEY.is_match(&words).then_some(Credential::Key)
    }
}

pub fn is_upper_case(name: &str) -> bool {
    !name.contains(|letter: char| letter.is_ascii_lowercase())
}

/// Whether a literal stands for a credential, rather than for a label, a type, a rule or a path.
pub fn stands_for_credential(value: &str) -> bool {
    !NOT_A_VALUE.is_match(value) && !LABEL.is_match(value)
}

/// The further test for a string in a program, where most such strings are the names of fields or
/// the empty state of a form.
pub fn stands_for_credential_in_code(name: &str, value: &str, kind: FileKind) -> bool {
    let is_name = IDENTIFIER.is_match(value) && !PLACEHOLDER.is_match(value);
    match kind {
        FileKind::Docs => true,
        FileKind::Tests => !value.is_empty(),
        FileKind::Config => !(is_name && SAYS_CREDENTIAL.is_match(value) && value.len() > 8),
        FileKind::Code if value.is_empty() => is_upper_case(name),
        FileKind::Code => {
            let is_word = value.chars().all(|letter| letter.is_ascii_lowercase());
            !is_name
                || (is_word
                    && !SAYS_CREDENTIAL.is_match(value)
                    && !snake_case(name).contains(value))
        }
    }
}
