//! Parses a reference, and refuses one that could do more than name a secret.
//!
//! The syntax is that of vals: `ref+SCHEME://PATH[?OPTION=VALUE&...][#/KEY/KEY]`. An error never
//! repeats the reference, because a refused option may hold a token.

use std::collections::BTreeMap;

use percent_encoding::percent_decode_str;

use super::provider::Provider;
use crate::diagnostic::ProviderHint;
use crate::error::{Error, Kind, Result};
use crate::value::Content;

const MAX_LENGTH: usize = 4096;

/// The options with which vals chooses a server, an account or a token.
const ACCOUNT_OPTIONS: &str = "account address auth_method endpoint endpoint_url host namespace \
    password_env password_file profile proto role_arn role_id secret_id token token_env token_file \
    username";

/// What a provider is asked for. References to several fields of one secret share a request.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Request {
    pub scheme: String,
    pub path: String,
    pub options: BTreeMap<String, String>,
    /// The file that sops must decrypt, once it has been read. The cache's key and the decryption
    /// both use these bytes, so they cannot disagree.
    pub sops_file: Option<Content>,
}

pub struct Reference {
    pub provider: Provider,
    pub request: Request,
    /// The keys that lead to the value inside the secret. Empty for the whole secret.
    pub pointer: Vec<String>,
}

impl Request {
    pub fn option(&self, name: &str) -> Option<&str> {
        self.options.get(name).map(String::as_str)
    }
}

impl Reference {
    pub fn parse(text: &str) -> Result<Self> {
        if text.len() > MAX_LENGTH {
            return Err(invalid(format!("a reference is limited to {MAX_LENGTH} bytes")));
        }
        let (scheme, rest) = text.split_once("://").unwrap_or((text, ""));
        // 1Password's own syntax has no pointer and no percent-encoding.
        let (scheme, is_url) = scheme.strip_prefix("ref+").map_or((scheme, false), |it| (it, true));
        let (rest, pointer) = rest.split_once('#').filter(|_| is_url).unwrap_or((rest, ""));
        let (path, query) = rest.split_once('?').unwrap_or((rest, ""));
        let provider = Provider::of_scheme(scheme);
        let options = parse_options(&provider, scheme, query)?;
        let path = if is_url { decode(path)? } else { path.to_owned() };
        check_path(&provider, &path)?;
        let pointer = pointer.strip_prefix('/').unwrap_or(pointer);
        let pointer = pointer.split_terminator('/').map(decode).collect::<Result<_>>()?;
        let request = Request { scheme: scheme.to_owned(), path, options, sops_file: None };
        Ok(Self { provider, request, pointer })
    }
}

pub fn invalid(message: impl Into<String>) -> Error {
    Error::new(Kind::Invalid, message)
}

fn decode(text: &str) -> Result<String> {
    let decoded = percent_decode_str(text).decode_utf8();
    Ok(decoded.map_err(|_| invalid("the reference is not UTF-8 once it is decoded"))?.into_owned())
}

fn check_path(provider: &Provider, path: &str) -> Result<()> {
    let is_file = *provider == Provider::Sops;
    let problem = if path.trim_matches('/').is_empty() {
        "is empty"
    } else if path.contains(char::is_control) {
        "has a control character"
    } else if path.contains("://") {
        "is a URL"
    } else if path.starts_with('-') && !is_file {
        "starts with \"-\", like an option"
    } else if path.split('/').any(|part| matches!(part, "." | "..")) && !is_file {
        "has \".\" or \"..\" as a part"
    } else {
        return Ok(());
    };
    Err(invalid(format!("the path in the reference to {} {problem}", provider.title())))
}

fn parse_options(
    provider: &Provider,
    scheme: &str,
    query: &str,
) -> Result<BTreeMap<String, String>> {
    let mut options = BTreeMap::new();
    for option in query.split('&').filter(|option| !option.is_empty()) {
        let (name, value) = option.split_once('=').unwrap_or((option, ""));
        let Some(is_valid) = check_option(scheme, name, value) else {
            return Err(unsupported_option(provider, name));
        };
        if !is_valid || options.insert(name.to_owned(), value.to_owned()).is_some() {
            return Err(invalid(format!("the option {name} is repeated or has an invalid value")));
        }
    }
    Ok(options)
}

/// Whether `value` is valid, or `None` if the scheme has no such option.
fn check_option(scheme: &str, name: &str, value: &str) -> Option<bool> {
    let is_number = !value.is_empty() && value.bytes().all(|byte| byte.is_ascii_digit());
    Some(match (scheme, name) {
        ("op", "attribute" | "attr" | "ssh-format") => is_word(value),
        ("vault" | "openbao" | "awsssm", "version") => is_number,
        ("vault" | "openbao", "decode") => matches!(value, "raw" | "base64"),
        ("awssecrets" | "awsssm", "region") => is_region(value),
        ("awssecrets", "version_stage" | "version_id") => is_word(value),
        ("awsssm", "mode") => value == "singleparam",
        ("awsssm", "recursive") => matches!(value, "true" | "false"),
        ("sops", "format") => matches!(value, "yaml" | "json" | "dotenv" | "ini" | "binary"),
        ("sops", "key_type") => value == "filepath",
        ("pass", "lines") => value == "all",
        (_, "version") if matches!(Provider::of_scheme(scheme), Provider::Custom(_)) => {
            is_word(value)
        }
        _ => return None,
    })
}

fn unsupported_option(provider: &Provider, name: &str) -> Error {
    if ACCOUNT_OPTIONS.split(' ').any(|option| option == name) {
        let cause = "a reference cannot choose a server, an account or a token";
        let error = invalid(format!("the option {name} is refused, because {cause}"));
        return match provider.account_variables() {
            Some(variables) => error.hint(ProviderHint::UseEnvironment { variables }),
            None => error,
        };
    }
    let is_name = name.len() <= 20 && name.chars().all(|c| c.is_ascii_lowercase() || c == '_');
    let option = if is_name { format!("the option {name}") } else { "this option".into() };
    invalid(format!("a reference to {} cannot have {option}", provider.title()))
}

fn is_word(text: &str) -> bool {
    text.starts_with(|c: char| c.is_ascii_alphanumeric())
        && text.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
}

/// Whether `text` is like `us-gov-west-1`. A region becomes a part of the server's name, so it must
/// have no dot or slash.
pub fn is_region(text: &str) -> bool {
    let Some((words, number)) = text.rsplit_once('-') else { return false };
    let is_letters = |word: &str| !word.is_empty() && word.bytes().all(|b| b.is_ascii_lowercase());
    words.contains('-') && words.split('-').all(is_letters) && number.parse::<u8>().is_ok()
}
