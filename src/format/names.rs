//! Recognises dotenv files by their names.

use super::syntax::{ENCRYPTED_ENDING, NAME_ENDINGS};
use super::{FileFormat, is_dotenv};
use crate::fs::TreePath;

/// A part of a file name that marks a template, as in `.env.example`.
pub const TEMPLATE_WORDS: [&str; 4] = ["example", "sample", "template", "dist"];

/// Whether `name` is another spelling of `.env.example`, such as `.example.env`, `sample.env`,
/// `env.example` or `.env-example`.
pub fn is_other_template_name(name: &str) -> bool {
    let word = [".env-", ".env_", "env."].iter().find_map(|start| name.strip_prefix(start));
    word.or_else(|| name.strip_prefix('.').unwrap_or(name).strip_suffix(".env"))
        .is_some_and(|word| TEMPLATE_WORDS.contains(&word))
}

/// Whether the name of `path` marks it as a dotenv file, without help from the settings.
pub fn has_dotenv_name(path: &TreePath) -> bool {
    if !is_dotenv(path) {
        return false;
    }
    let name = path.file_name().to_ascii_lowercase();
    if name.ends_with(ENCRYPTED_ENDING) {
        return false;
    }
    // `.env-cmdrc` is the JSON file of env-cmd, and `bin/env` is a program.
    if name.starts_with(".env-cmdrc") || name == "env" && path.parent().file_name() == "bin" {
        return false;
    }
    let starts_with = |stem: &str| {
        let rest = name.strip_prefix(stem);
        rest.is_some_and(|rest| rest.is_empty() || rest.starts_with(['.', '-', '_']))
    };
    if [".env", ".flaskenv", ".dev.vars"].into_iter().any(starts_with) {
        return true;
    }
    let last_word = name.rsplit('.').find(|part| !NAME_ENDINGS.contains(part));
    matches!(last_word, Some("env" | "dotenv")) || FileFormat::of(path).has_envelope()
}

/// Whether `path` has a name that users give to a dotenv file of sops, such as `secrets.enc.env`.
pub fn has_sops_dotenv_name(path: &TreePath) -> bool {
    has_dotenv_name(path) && path.file_name().split('.').any(|part| matches!(part, "enc" | "sops"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_name_that_says_so_is_a_dotenv_name() {
        let is_dotenv = |name: &&str| has_dotenv_name(&TreePath::new(name).unwrap());
        let dotenv = ".env a/.env.eu-west.local .env-prod .env_local app.env App.ENV .local.env env \
            env.example env.production app.env.local .dev.vars .dev.vars.staging .flaskenv \
            .env.encrypted";
        assert_eq!(dotenv.split(' ').find(|name| !is_dotenv(name)), None);
        let others = "environment.xml envoy.conf vars.tf Makefile Dockerfile .envrc .envrc.example \
            env.sh env.xml env.d.ts .zshenv .pyenv setenv.bat vars local .env.json .env.js \
            .env.xml .env.ini .env.nix .env.ps1 .env-cmdrc bin/env";
        assert_eq!(others.split(' ').find(is_dotenv), None);
    }
}
