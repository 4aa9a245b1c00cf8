//! Which dotenv files each loader reads by itself, without any help from git env.

use crate::config::option_value;
use crate::format::{Loader, LoaderResult};
use crate::fs::TreePath;
use crate::store::State;

pub const DEFAULT_ENVIRONMENT: &str = "development";
/// The test environment differs from the others even without a file: it skips `.env.local`.
pub const TEST_ENVIRONMENT: &str = "test";
const PRODUCTION: &str = "production";
pub const SYMFONY_DEFAULT_MODE: &str = "dev";

/// The names of the files that `loader` reads in `mode`, from lowest to highest priority. `{env}`
/// stands for the mode. `has_mode_file` says whether `.env.MODE` exists.
pub fn loader_patterns(loader: Loader, mode: &str, has_mode_file: bool) -> &'static [&'static str] {
    match loader {
        _ if !knows_mode(loader, mode) => {
            &[".env", ".env.development", ".env.local", ".env.development.local"]
        }
        Loader::Next | Loader::Rails | Loader::Bun | Loader::Symfony
            if mode == TEST_ENVIRONMENT =>
        {
            &[".env", ".env.{env}", ".env.{env}.local"]
        }
        Loader::Next | Loader::Rails | Loader::Bun => {
            &[".env", ".env.{env}", ".env.local", ".env.{env}.local"]
        }
        Loader::Symfony if mode == "local" => &[".env", ".env.local"],
        Loader::Vite | Loader::Vite8 | Loader::Symfony => {
            &[".env", ".env.local", ".env.{env}", ".env.{env}.local"]
        }
        Loader::Laravel if has_mode_file => &[".env.{env}"],
        Loader::Laravel
        | Loader::Dotenv
        | Loader::Python
        | Loader::Pydantic
        | Loader::DjangoEnviron
        | Loader::Compose
        | Loader::Docker => &[".env"],
    }
}

/// Whether `loader` can run in `mode`. Next.js and Bun have only three modes, and use the files of
/// `development` for any other name.
pub fn knows_mode(loader: Loader, mode: &str) -> bool {
    !matches!(loader, Loader::Next | Loader::Bun)
        || [DEFAULT_ENVIRONMENT, PRODUCTION, TEST_ENVIRONMENT].contains(&mode)
}

/// The mode in which `loader` runs, in a process that has the variables that `variable` returns and
/// the command line `arguments`. Returns `None` if the loader has no mode there.
///
/// Symfony also takes APP_ENV from its files, so `variable` must fall back to `symfony_mode`.
pub fn loader_mode<'a>(
    loader: Loader,
    variable: impl Fn(&str) -> Option<&'a str>,
    arguments: &[&'a str],
) -> Option<&'a str> {
    let variable = |name: &str| variable(name).filter(|value| !value.is_empty());
    // Programs such as `node` and `php` have options with the same names, so only the arguments
    // after the program count.
    let after = |program: &str| {
        let is_program = |argument: &&str| {
            let name = argument.rsplit('/').next().unwrap_or(argument);
            name.strip_suffix(".js").unwrap_or(name) == program
        };
        arguments.iter().position(is_program).map_or(&[][..], |at| &arguments[at + 1..])
    };
    let mode = match loader {
        Loader::Next if variable("NODE_ENV") == Some(TEST_ENVIRONMENT) => TEST_ENVIRONMENT,
        Loader::Next if matches!(after("next"), ["start" | "build", ..]) => PRODUCTION,
        Loader::Next => DEFAULT_ENVIRONMENT,
        Loader::Vite | Loader::Vite8 => {
            let is_production = matches!(after("vite"), ["build" | "preview", ..]);
            let default = if is_production { PRODUCTION } else { DEFAULT_ENVIRONMENT };
            long_or_short(arguments, "--mode", "-m").unwrap_or(default)
        }
        Loader::Laravel => variable("APP_ENV")?,
        Loader::Symfony => long_or_short(after("console"), "--env", "-e")
            .or_else(|| variable("APP_ENV"))
            .unwrap_or(SYMFONY_DEFAULT_MODE),
        Loader::Rails => long_or_short(after("rails"), "--environment", "-e")
            .or_else(|| variable("RAILS_ENV"))
            .or_else(|| variable("RACK_ENV"))
            .unwrap_or(DEFAULT_ENVIRONMENT),
        Loader::Bun => variable("BUN_ENV")
            .or_else(|| variable("NODE_ENV"))
            .filter(|mode| knows_mode(loader, mode))
            .unwrap_or(DEFAULT_ENVIRONMENT),
        Loader::Dotenv
        | Loader::Python
        | Loader::Pydantic
        | Loader::DjangoEnviron
        | Loader::Compose
        | Loader::Docker => return None,
    };
    Some(mode)
}

fn long_or_short<'a>(arguments: &[&'a str], long: &str, short: &str) -> Option<&'a str> {
    // npm passes on the arguments after `--`.
    let mut parts = arguments.split(|argument| *argument == "--");
    parts.find_map(|part| option_value(part, long).or_else(|| option_value(part, short)))
}

/// The mode that the files of the Symfony app in `directory` choose, if its process has no APP_ENV.
pub fn symfony_mode(directory: &TreePath, state: &State) -> Option<String> {
    let shared = symfony_mode_in(directory, ".env", state);
    if shared.as_deref() == Some(TEST_ENVIRONMENT) {
        return shared;
    }
    symfony_mode_in(directory, ".env.local", state).or(shared)
}

/// The APP_ENV that the file `name` in `directory` sets.
pub fn symfony_mode_in(directory: &TreePath, name: &str, state: &State) -> Option<String> {
    let document = state.document(&directory.join(name)?).ok()?;
    match Loader::Symfony.read(&document, document.get("APP_ENV")?) {
        LoaderResult::Value(template) => Some(template.expand_without_variables().expose().into()),
        LoaderResult::Skipped | LoaderResult::Refused => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_mode_comes_from_the_arguments_and_then_from_the_variables() {
        for (loader, variable, command, mode) in [
            (Loader::Next, "NODE_ENV=staging", "next dev", "development"),
            (Loader::Next, "", "node node_modules/.bin/next start", "production"),
            (Loader::Vite8, "", "vite --mode=staging", "staging"),
            (Loader::Vite, "", "node vite/bin/vite.js preview", "production"),
            (Loader::Rails, "RAILS_ENV=test", "ruby bin/rails server -e staging", "staging"),
            (Loader::Rails, "RACK_ENV=test", "ruby -e code", "test"),
            (Loader::Symfony, "APP_ENV=prod", "php bin/console --env=test", "test"),
            (Loader::Symfony, "", "php -S localhost:8000", "dev"),
            (Loader::Bun, "NODE_ENV=staging", "bun index.ts", "development"),
            (Loader::Bun, "BUN_ENV=production", "bun index.ts", "production"),
        ] {
            let lookup = |name: &str| variable.strip_prefix(name)?.strip_prefix('=');
            let arguments: Vec<_> = command.split(' ').collect();
            assert_eq!(loader_mode(loader, lookup, &arguments), Some(mode), "{command}");
        }
    }

    #[test]
    fn next_has_no_file_for_another_mode() {
        assert_eq!(loader_patterns(Loader::Next, "staging", true)[1], ".env.development");
    }
}
