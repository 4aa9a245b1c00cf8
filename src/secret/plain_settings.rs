//! Recognises the values that are no secrets even in a file that encrypts everything.

use super::classify::Classifier;
use super::names::name_words;
use crate::value::Value;

const BOOLEANS: [&str; 6] = ["true", "false", "yes", "no", "on", "off"];
const LOCAL_HOSTS: [&str; 4] = ["localhost", "127.0.0.1", "0.0.0.0", "[::1]"];

impl Classifier {
    /// Whether `value` is a port, a boolean or a localhost URL without a password, and `name` does
    /// not make it a secret.
    pub fn is_plain_setting(&self, name: &str, value: &Value) -> bool {
        let text = value.expose();
        // Under another name, such a number can be a PIN.
        let is_port = text.parse::<u16>().is_ok() && name_words(name).iter().any(|it| it == "port");
        let is_boolean = BOOLEANS.iter().any(|word| word.eq_ignore_ascii_case(text));
        (is_port || is_boolean || is_local_url(text)) && self.secrets_in(name, value).is_empty()
    }
}

/// A URL with a query does not count, because the query can hold a key of any shape.
fn is_local_url(text: &str) -> bool {
    let Some((scheme, rest)) = text.split_once("://") else { return false };
    let (authority, path) = rest.split_once('/').unwrap_or((rest, ""));
    let (user, address) = authority.rsplit_once('@').unwrap_or(("", authority));
    let host = match address.rsplit_once(':') {
        Some((host, port)) if port.parse::<u16>().is_ok() => host,
        _ => address,
    };
    let is_plain =
        |part: &str| part.chars().all(|c| c.is_ascii_alphanumeric() || "+-_./".contains(c));
    LOCAL_HOSTS.contains(&host) && [scheme, user, path].into_iter().all(is_plain)
}
