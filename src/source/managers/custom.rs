//! The providers that the user defines with `env.provider.NAME.command` in their git config.

use std::path::{Path, PathBuf};

use super::calls::Calls;
use super::failure::Failure;
use super::provider::BUILT_IN_SCHEMES;
use super::reference::{Reference, Request, invalid};
use super::secret::{Answer, Secret};
use crate::diagnostic::ProviderHint;
use crate::error::{Error, Kind, Result};
use crate::git::{ConfigEntry, Repo, UserConfig};
use crate::secret::Classifier;
use crate::value::{MASK, Value, Variables};

const PREFIX: &str = "env.provider.";

pub fn home(environment: &Variables) -> &Path {
    Path::new(environment.get("HOME").map_or("/", Value::expose))
}

/// The files that git reads as the user's global config.
pub fn global_config_files(environment: &Variables) -> Vec<PathBuf> {
    let variable = |name| environment.get(name).map(|value| PathBuf::from(value.expose()));
    let config_home = variable("XDG_CONFIG_HOME").filter(|path| path.is_absolute());
    let config_home = config_home.unwrap_or_else(|| home(environment).join(".config"));
    let mut files = vec![home(environment).join(".gitconfig"), config_home.join("git/config")];
    files.extend(variable("GIT_CONFIG_GLOBAL").filter(|path| path.is_absolute()));
    files
}

pub fn read_config(repo: &Repo, environment: &Variables) -> Result<UserConfig> {
    repo.user_config(PREFIX, home(environment), &global_config_files(environment))
}

pub struct CustomCommand {
    name: String,
    pub program: String,
    words: Vec<String>,
    keeps_final_newline: bool,
}

impl CustomCommand {
    pub fn find(config: &UserConfig, name: &str, environment: &Variables) -> Result<Self> {
        let key = format!("{PREFIX}{name}.command");
        let define = ProviderHint::Define { name: name.to_owned() };
        let Some(ConfigEntry { value: command, .. }) = last_entry(&config.entries, &key) else {
            if last_entry(&config.ignored, &key).is_some() {
                let message =
                    format!("{key} is ignored, because it comes from a file in a work tree");
                return Err(Error::new(Kind::NoAccess, message).hint(define));
            }
            let keys = config.entries.iter().map(|entry| entry.key.as_str());
            let defined = keys.filter_map(|key| key.strip_prefix(PREFIX)?.strip_suffix(".command"));
            let schemes = defined.chain(BUILT_IN_SCHEMES);
            let message = format!("there is no provider for ref+{name}://");
            return Err(Error::new(Kind::NoAccess, message).hint(define).suggest(name, schemes));
        };
        let expand_home = |word: String| match word.strip_prefix("~/") {
            Some(rest) => home(environment).join(rest).to_string_lossy().into_owned(),
            None => word,
        };
        let mut words = shlex::split(command).unwrap_or_default().into_iter().map(expand_home);
        let is_program =
            |word: &String| !word.contains('{') && (word.starts_with('/') || !word.contains('/'));
        let Some(program) = words.next().filter(is_program) else {
            let rule = "must start with a program's name or absolute path, and close its quotes";
            return Err(Error::new(Kind::Config, format!("{key} {rule}")).hint(define));
        };
        let words: Vec<_> = words.collect();
        if words.iter().any(|word| may_be_script(word) && has_placeholder(word)) {
            let message = format!(
                "{key} has a placeholder in a word with a space, \"$\", \";\", \"|\" or \"<\", \
                 where a path could become code"
            );
            return Err(Error::new(Kind::Config, message).hint(ProviderHint::PassAsArgument));
        }
        let keep = last_entry(&config.entries, &format!("{PREFIX}{name}.keepfinalnewline"));
        let Some(keeps_final_newline) = keep.map_or(Some(false), ConfigEntry::as_bool) else {
            let message = format!("{PREFIX}{name}.keepFinalNewline must be true or false");
            return Err(Error::new(Kind::Config, message));
        };
        Ok(Self { name: name.to_owned(), program, words, keeps_final_newline })
    }

    /// The command's words with their placeholders filled. If none takes the path or a part of it,
    /// the path is the last argument.
    pub fn arguments(&self, request: &Request) -> Result<Vec<String>> {
        let parts: Vec<_> = request.path.split('/').collect();
        let (mut used_parts, mut uses_version) = (0, false);
        let mut fill = |name: &str| match name {
            "path" => {
                used_parts = parts.len();
                Some(Some(request.path.as_str()))
            }
            "version" => {
                uses_version = true;
                Some(request.option("version"))
            }
            _ => {
                let number = part_number(name)?;
                used_parts = used_parts.max(number);
                Some(parts.get(number - 1).copied().filter(|part| !part.is_empty()))
            }
        };
        let filled = self.words.iter().map(|word| fill_placeholders(word, &mut fill));
        let mut arguments = filled.collect::<Option<Vec<_>>>().ok_or_else(|| {
            invalid(format!("the reference lacks a part that the provider \"{}\" needs", self.name))
        })?;
        if used_parts == 0 {
            arguments.push(request.path.clone());
            used_parts = parts.len();
        }
        // Leaving something out would fetch another secret than the one that the reference names.
        if used_parts < parts.len() || (request.option("version").is_some() && !uses_version) {
            let name = &self.name;
            return Err(invalid(format!("the provider \"{name}\" has no place for a part of it")));
        }
        Ok(arguments)
    }

    /// The arguments for a message. The command may have a credential, as in `--token WORD` or
    /// `-H "Authorization: WORD"`, which is masked.
    pub fn by_hand(&self, request: &Request) -> Vec<String> {
        let classifier = Classifier::default();
        let is_secret_name = |word: &str| classifier.is_secret_name(word.trim_start_matches('-'));
        let mut arguments = self.arguments(request).unwrap_or_default();
        let mut follows_secret_option = false;
        for (word, argument) in self.words.iter().zip(&mut arguments) {
            let is_option = word.starts_with('-');
            let has_secret = (follows_secret_option && !is_option)
                || word.split_once(['=', ':']).is_some_and(|(name, _)| is_secret_name(name))
                || !classifier.secrets_in("argument", &Value::new(word)).is_empty();
            if has_secret && !has_placeholder(word) {
                *argument = MASK.to_owned();
            }
            follows_secret_option = is_option && !word.contains('=') && is_secret_name(word);
        }
        arguments
    }

    pub fn fetch(&self, calls: &Calls, requests: &[&Request]) -> Vec<Answer> {
        calls.for_each(requests, |request| {
            let arguments = self.arguments(request).map_err(|_| Failure::CannotStart)?;
            let arguments: Vec<_> = arguments.iter().map(String::as_str).collect();
            let output = calls.run_program(&self.program, &arguments, None)?;
            let output = output.expose();
            let value = output.strip_suffix(b"\r\n").or(output.strip_suffix(b"\n"));
            let value = value.filter(|_| !self.keeps_final_newline);
            match value.unwrap_or(output) {
                // A script with a pipe often succeeds although the program in it has failed.
                [] => Err(Failure::NoOutput),
                value => Secret::new(value),
            }
        })
    }
}

/// The program is not known, so this refuses what common programs act on: `-` starts an option, `@`
/// names a file to read, and the other characters end the host in a URL.
pub fn check_path(reference: &Reference) -> Result<()> {
    let path = &reference.request.path;
    let is_special = |part: &str| part.trim_start().starts_with(['-', '@']);
    if path.split('/').any(is_special) || path.contains("=@") || path.contains(['?', '#', '\\']) {
        let title = reference.provider.title();
        return Err(invalid(format!("{title} could take the path as an option, a file or a URL")));
    }
    Ok(())
}

fn last_entry<'a>(entries: &'a [ConfigEntry], key: &str) -> Option<&'a ConfigEntry> {
    entries.iter().rfind(|entry| entry.key == key)
}

/// Whether `word` may be a script for `sh -c`, in which a path would become code.
fn may_be_script(word: &str) -> bool {
    word.contains([' ', '\t', '\n', '$', ';', '|', '<'])
}

/// `${1}` is a variable of the shell, and no placeholder.
fn has_placeholder(word: &str) -> bool {
    word.match_indices('{').any(|(start, _)| {
        let rest = &word[start + 1..];
        let name = rest.split(['}', '=']).next().unwrap_or_default();
        let is_name = matches!(name, "path" | "version") || part_number(name).is_some();
        is_name && rest.contains('}') && !word[..start].ends_with('$')
    })
}

fn part_number(name: &str) -> Option<usize> {
    name.parse().ok().filter(|number| *number > 0)
}

/// Replaces each `{NAME}` and `{NAME=DEFAULT}`. `fill` returns `None` for a name that is no
/// placeholder, and `Some(None)` if the reference has no value for it.
fn fill_placeholders<'a>(
    word: &str,
    fill: &mut impl FnMut(&str) -> Option<Option<&'a str>>,
) -> Option<String> {
    if may_be_script(word) {
        return Some(word.to_owned());
    }
    let mut filled = String::new();
    let mut rest = word;
    while let Some((before, after)) = rest.split_once('{')
        && let Some((inside, after)) = after.split_once('}')
    {
        let (name, default) = inside.split_once('=').map_or((inside, None), |(n, d)| (n, Some(d)));
        match fill(name) {
            Some(value) => filled += &format!("{before}{}", value.or(default)?),
            None => filled += &format!("{before}{{{inside}}}"),
        }
        rest = after;
    }
    Some(filled + rest)
}
