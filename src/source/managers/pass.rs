//! Fetches from `pass`. By custom, an entry's first line is the password, and each further line is
//! `NAME: VALUE`.

use std::path::{Path, PathBuf};
use std::thread::sleep;
use std::time::Duration;

use super::calls::Calls;
use super::failure::Failure;
use super::reference::Request;
use super::secret::{Answer, Secret};
use crate::value::{Value, Variables};

const MAX_RETRIES: usize = 50;
const RETRY_INTERVAL: Duration = Duration::from_millis(50);

/// The path of the entry in the password store, followed by `ending`.
pub fn store_path(environment: &Variables, request: &Request, ending: &str) -> PathBuf {
    let variable = |name| environment.get(name).map(Value::expose).filter(|it| !it.is_empty());
    let default = || Path::new(variable("HOME").unwrap_or("/")).join(".password-store");
    let store = variable("PASSWORD_STORE_DIR").map_or_else(default, PathBuf::from);
    // The program runs in `/`, so a relative path starts there.
    Path::new("/").join(store).join(format!("{}{ending}", request.path.trim_start_matches('/')))
}

pub fn fetch(calls: &Calls, requests: &[&Request]) -> Vec<Answer> {
    calls.for_each(requests, |request| {
        // For a directory, the program would print a tree of names and succeed.
        let path = |ending| store_path(calls.environment, request, ending);
        if path("").is_dir() && !path(".gpg").is_file() {
            return Err(Failure::Missing);
        }
        let mut output = calls.run(&["show", &request.path]);
        for _ in 0..MAX_RETRIES {
            if output != Err(Failure::Busy) {
                break;
            }
            sleep(RETRY_INTERVAL);
            output = calls.run(&["show", &request.path]);
        }
        let output = output?;
        let entry = str::from_utf8(output.expose()).map_err(|_| Failure::NotText)?;
        let text = match request.option("lines") {
            Some(_) => entry,
            None => entry.lines().next().unwrap_or_default(),
        };
        let fields = entry.lines().skip(1).filter_map(|line| {
            let (name, value) = line.split_once(':')?;
            Some((name.to_owned(), Value::new(value.strip_prefix(' ').unwrap_or(value))))
        });
        Ok(Secret::with_fields(text, fields))
    })
}

pub fn by_hand(request: &Request) -> Vec<String> {
    vec!["show".into(), request.path.clone()]
}
