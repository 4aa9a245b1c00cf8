//! Finds the environment that the name of an imported file stands for.

use std::collections::BTreeSet;

use crate::project::environment_of;
use crate::resolve::DEFAULT_ENVIRONMENT;

/// The usual names of environments. The names in one group mean the same.
const USUAL_NAMES: &[&[&str]] = &[
    &["production", "prod", "prd", "live"],
    &["staging", "stage", "stg"],
    &["test", "testing"],
    &[DEFAULT_ENVIRONMENT, "dev"],
    &["preprod"],
    &["preview"],
    &["qa"],
    &["uat"],
];

/// These words say how a file is stored, although `.env.enc` looks like the file of an environment.
const STORAGE_WORDS: [&str; 9] =
    ["age", "crypt", "dotenvx", "enc", "encrypted", "env", "secret", "secrets", "sops"];

/// The environment in `file_name`: one that is `known` to the project, or one with a usual name.
pub fn environment_in_name(file_name: &str, known: &BTreeSet<String>) -> Option<String> {
    let lower_case = file_name.to_lowercase();
    let words = || lower_case.split(['.', '-', '_', ' ']);
    let is_known = |name: &&str| known.contains(*name) && !STORAGE_WORDS.contains(name);
    if let Some(name) = file_name.split('.').find(is_known) {
        return Some(name.to_owned());
    }
    let group_of = |word| Some((word, *USUAL_NAMES.iter().find(|names| names.contains(&word))?));
    let Some((word, group)) = words().find_map(group_of) else {
        return words().find(is_known).map(String::from);
    };
    // `.env.prod-eu` is an environment of its own.
    let longer = environment_of(file_name).filter(|name| !name.eq_ignore_ascii_case(word));
    let same_meaning = || [word].into_iter().chain(group.iter().copied()).find(is_known);
    Some(longer.or_else(same_meaning).unwrap_or(word).to_owned())
}
