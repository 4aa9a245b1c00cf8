//! Takes back what `git env direnv` has put into the shell, so that git env and the programs that it
//! starts see only the shell's own variables.
//!
//! A copy in the shell is out of date as soon as a file changes, and is wrong for any other
//! environment. So the export also sets one variable that lists the copies.

use std::collections::BTreeMap;
use std::env;

use crate::crypto::digest;
use crate::value::{Value, Variables};

/// Holds one JSON object for each export. The name makes git env mask it in any process.
pub const COPIES_VARIABLE: &str = "GIT_ENV_DIRENV_SECRET";

/// What direnv remembers in the shell. `DIRENV_DIFF` holds every exported value, compressed. If only
/// that one were removed, direnv in a child shell would take the values for loaded, and not load them.
pub const DIRENV_STATE: [&str; 4] = ["DIRENV_DIFF", "DIRENV_DIR", "DIRENV_FILE", "DIRENV_WATCHES"];

/// For each name, the hash of the exported value and the shell's earlier value. `None` means unset.
type Copies = BTreeMap<String, (Option<String>, Option<String>)>;

fn hash(value: &[u8]) -> String {
    digest(value, 12)
}

/// The text to add to `COPIES_VARIABLE` when the shell gets the `exported` values.
pub fn describe_copies<'a>(exported: impl Iterator<Item = (&'a str, Option<&'a Value>)>) -> Value {
    let describe = |(name, value): (&str, Option<&Value>)| {
        let hash = value.map(|value| hash(value.expose().as_bytes()));
        (name.to_owned(), (hash, env::var(name).ok()))
    };
    let copies: Copies = exported.map(describe).collect();
    Value::new(serde_json::json!(copies).to_string())
}

/// The exports in `text`, oldest first.
fn parse(text: &str) -> Vec<Copies> {
    serde_json::Deserializer::from_str(text).into_iter().map_while(Result::ok).collect()
}

/// Removes the copies and direnv's state from the `environment` of another process, and returns the
/// copies.
pub fn take_shell_copies(environment: &mut Variables) -> Variables {
    let Some(list) = environment.remove(COPIES_VARIABLE) else { return Variables::new() };
    environment.retain(|name, _| !DIRENV_STATE.contains(&name.as_str()));
    let still_a_copy = |(name, (exported, _)): (String, (Option<String>, _))| {
        let is_copy = exported? == hash(environment.get(&name)?.expose().as_bytes());
        if is_copy { environment.remove_entry(&name) } else { None }
    };
    parse(list.expose()).into_iter().flatten().filter_map(still_a_copy).collect()
}

/// Gives each variable that is still a copy its earlier value. A variable that the user has changed
/// since the export stays. This must be called before any thread is started.
pub fn remove_shell_copies() {
    let Ok(text) = env::var(COPIES_VARIABLE) else { return };
    for (name, (exported, earlier)) in parse(&text).into_iter().rev().flatten() {
        let is_valid = crate::shell::is_shell_name(&name)
            && !earlier.as_ref().is_some_and(|value| value.contains('\0'));
        if is_valid && env::var_os(&name).map(|value| hash(value.as_encoded_bytes())) == exported {
            set_variable(&name, earlier.as_deref());
        }
    }
    for name in DIRENV_STATE.into_iter().chain([COPIES_VARIABLE]) {
        set_variable(name, None);
    }
}

#[expect(unsafe_code, reason = "every reader of the environment and every child must agree")]
fn set_variable(name: &str, value: Option<&str>) {
    // SAFETY: the process has only one thread at this time.
    unsafe {
        match value {
            Some(value) => env::set_var(name, value),
            None => env::remove_var(name),
        }
    }
}
