//! Which dotenv files each loader reads by itself, without any help from git env.

use super::scope::{DEFAULT_ENVIRONMENT, TEST_ENVIRONMENT};
use crate::format::Loader;

/// The names of the files that `loader` reads in `mode`, from lowest to highest priority. `{env}`
/// stands for the mode. `has_mode_file` says whether `.env.MODE` exists.
pub fn loader_patterns(loader: Loader, mode: &str, has_mode_file: bool) -> &'static [&'static str] {
    match loader {
        Loader::Next if mode == TEST_ENVIRONMENT => &[".env", ".env.{env}", ".env.{env}.local"],
        Loader::Next => &[".env", ".env.{env}", ".env.local", ".env.{env}.local"],
        Loader::Vite => &[".env", ".env.local", ".env.{env}", ".env.{env}.local"],
        Loader::Laravel if has_mode_file => &[".env.{env}"],
        Loader::Laravel | Loader::Dotenv | Loader::Python | Loader::Compose => &[".env"],
    }
}

/// The mode in which `loader` runs, in a process that has the variables that `variable` returns and
/// the command line `arguments`. Returns `None` if the loader has no mode there.
pub fn loader_mode<'a>(
    loader: Loader,
    variable: impl Fn(&str) -> Option<&'a str>,
    arguments: &[&'a str],
) -> Option<&'a str> {
    match loader {
        Loader::Next if variable("NODE_ENV") == Some(TEST_ENVIRONMENT) => Some(TEST_ENVIRONMENT),
        Loader::Next if arguments.windows(2).any(|pair| pair == ["next", "start"]) => {
            Some("production")
        }
        Loader::Next => Some(DEFAULT_ENVIRONMENT),
        Loader::Vite => {
            let flag = arguments.windows(2).find(|pair| matches!(pair[0], "--mode" | "-m"));
            let joined = || arguments.iter().find_map(|argument| argument.strip_prefix("--mode="));
            flag.map(|pair| pair[1]).or_else(joined).or(Some(DEFAULT_ENVIRONMENT))
        }
        Loader::Laravel => variable("APP_ENV"),
        Loader::Dotenv | Loader::Python | Loader::Compose => None,
    }
}
