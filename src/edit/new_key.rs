//! Refuses a new key of a standalone file that the user cannot have meant.

use crate::diagnostic::{EditHint, Hint};
use crate::error::{Error, Kind, Result};
use crate::format::Document;
use crate::secret::{Classifier, Redactor, ends_with_password_word, name_words};

/// A secret name comes early in a key, so only this many separators are looked at.
const MAX_SEPARATORS: usize = 64;

/// Whether `name` is that of a password or a token, and not of a switch such as `use_password`.
pub fn names_credential(name: &str) -> bool {
    #[rustfmt::skip]
    const SWITCH_WORDS: &[&str] = &[
        "allow", "ask", "check", "disable", "enable", "force", "has", "hide", "is", "need", "remember",
        "require", "save", "show", "skip", "use", "verify", "with",
    ];
    let words = name_words(name.rsplit('.').next().unwrap_or(name));
    let has_secret_ending = ends_with_password_word(&words)
        || words
            .last()
            .is_some_and(|last| ["key", "pass", "salt", "secret", "token"].contains(&&**last));
    has_secret_ending && !words.iter().any(|word| SWITCH_WORDS.contains(&&**word))
}

/// Fails if `typed` is like `db.password:VALUE`, a pasted line whose value ends with `=`.
pub fn check_has_no_value(classifier: &Classifier, document: &Document, typed: &str) -> Result<()> {
    let follows_secret_name = |(at, _): (usize, &str)| {
        let name = &typed[..at];
        // In JSON, .NET's `Auth:Mode` is a usual key.
        classifier.is_secret_name(name)
            && (!document.format().has_key_paths() || names_credential(name))
            && !document.entries.iter().any(|entry| entry.key.contains(&typed[..=at]))
    };
    if typed.match_indices([':', ' ']).take(MAX_SEPARATORS).any(follows_secret_name) {
        let message = "the key that you named has `:` or a space after a secret name, so it may \
                       contain the secret; write KEY=VALUE; nothing was changed";
        return Err(Error::new(Kind::Refused, message).hint(EditHint::UseEditor));
    }
    Ok(())
}

/// Fails if the new key `typed` is another way to name a key that the file has.
pub fn check_is_not_existing_key(
    redactor: &Redactor,
    document: &Document,
    typed: &str,
) -> Result<()> {
    // Beside other keys outside the sections, a name without a section can be meant as it is.
    let may_be_mistake = typed.contains(':')
        || typed.contains("__")
        || !typed.contains('.') && document.has_only_keys_in_sections();
    match document.key_meant_by(typed).filter(|key| may_be_mistake && redactor.key(key) == *key) {
        Some(key) => {
            let path = &document.path;
            let message = format!("{path} has this key under another name; nothing was changed");
            Err(Error::new(Kind::Refused, message).hint(Hint::DidYouMean(key.to_owned())))
        }
        None => Ok(()),
    }
}
