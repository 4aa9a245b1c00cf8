//! Recognises the values that a service gets without git env: through a wrapper in its command,
//! such as `op run`, or from the wrapper that a user started it under.

use super::app_process::app_of_command;
use crate::config::Service;
use crate::format::{EncryptionTool, has_secret_reference};
use crate::fs::TreePath;
use crate::project::Project;
use crate::resolve::{Definition, Resolved, Source};
use crate::source::Remote;
use crate::store::{AppProcess, Launch, State};
use crate::value::Value;

/// What the programs in a service's command fetch for its app.
pub struct Wrappers {
    resolves_one_password: bool,
    decrypts_dotenvx: bool,
    decrypts_sops: bool,
}

impl Wrappers {
    /// `found` is the app as it was found running, if the service was started manually.
    pub fn of(project: &Project, service: &Service, found: Option<&AppProcess>) -> Self {
        let declared = app_of_command(project, &service.dir, &service.command);
        let apps = [&declared].into_iter().chain(found);
        let words: Vec<_> = apps.flat_map(|app| &app.arguments).map(Value::expose).collect();
        let op_options = options_of(&words, "op", "run");
        let names_file = |word: &&str| word.starts_with("--env-file");
        Self {
            // `op run` finds references only in its environment and in the files that it is given.
            resolves_one_password: op_options
                .is_some_and(|options| service.inject || options.iter().any(names_file)),
            // A service that is given all variables must be given the encrypted ones too.
            decrypts_dotenvx: !service.inject && options_of(&words, "dotenvx", "run").is_some(),
            decrypts_sops: !service.inject && options_of(&words, "sops", "exec-env").is_some(),
        }
    }

    /// Whether the service reads a layer by itself whose variables git env cannot list.
    pub fn read_layer(&self, file: &TreePath, state: &State) -> bool {
        self.decrypts_sops && state.is_wrapped_by_sops(file)
    }

    pub fn supply(&self, definition: &Definition, state: &State) -> bool {
        definition.remotes.iter().all(|remote| match remote {
            // `op run` replaces only a whole value.
            Remote::Reference(written) => {
                self.resolves_one_password
                    && written.reference.text.expose().starts_with("op://")
                    && definition.value.as_ref() == Some(&written.reference.text)
            }
            Remote::File(file) => match state.encrypted_by(file) {
                Some(EncryptionTool::Dotenvx) => self.decrypts_dotenvx,
                Some(EncryptionTool::Sops) => self.decrypts_sops,
                _ => false,
            },
        })
    }
}

/// If `words` run `program` with `subcommand`, the words from the program up to the next `--`.
fn options_of<'a>(words: &'a [&'a str], program: &str, subcommand: &str) -> Option<&'a [&'a str]> {
    let is_program = |word: &str| {
        word.rsplit('/').next().is_some_and(|name| name.trim_end_matches(".js") == program)
    };
    let starts = (0..words.len()).filter(|index| is_program(words[*index]));
    starts
        .filter_map(|start| words[start..].split(|word| *word == "--").next())
        .find(|options| options.contains(&subcommand))
}

/// Whether a service that was started manually has inherited the real value of `definition`, as it
/// does under `op run` or `dotenvx run`, and keeps it in `launch`.
pub fn has_inherited_value(launch: &Launch, definition: &Definition, resolved: &Resolved) -> bool {
    let name = &definition.name;
    let Some(inherited) = launch.inherited.get(name) else { return false };
    let is_copied_from = |other: &Definition| {
        other.source != Source::Inherited && other.value.as_ref() == Some(inherited)
    };
    launch.service.is_discovered
        && !is_reference_or_ciphertext(inherited)
        && !launch.always_passed.contains_key(name)
        && !resolved.by_name.get(name).into_iter().flatten().any(is_copied_from)
}

/// Whether `value` is a reference or ciphertext, as a shell has it after `source .env`.
pub fn is_reference_or_ciphertext(value: &Value) -> bool {
    let text = value.expose();
    EncryptionTool::is_ciphertext(text) || has_secret_reference(text)
}
