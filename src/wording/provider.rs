//! The text for the notes and hints about secret managers.

use super::Wording;
use crate::diagnostic::{ProviderHint, ProviderNote};
use crate::display::comma_list;
use crate::shell::shell_word;

/// A note names this many variables, and counts the others.
const MAX_NAMES: usize = 5;

impl Wording for ProviderNote {
    fn text(&self) -> String {
        let Self::NeedConsent { names } = self;
        let mut list = comma_list(names.iter().take(MAX_NAMES));
        if names.len() > MAX_NAMES {
            list += &format!(" and {} more", names.len() - MAX_NAMES);
        }
        format!(
            "{list} cannot be fetched without your consent; read `git env reference list`, and \
             then run `git env reference allow`"
        )
    }
}

impl Wording for ProviderHint {
    fn text(&self) -> String {
        match self {
            Self::Install { program } => {
                format!("install `{}`, and put its directory on PATH", shell_word(program))
            }
            Self::SignIn { command } => format!("sign in with `{command}`"),
            Self::CheckAccess { command } => {
                format!("sign in with `{command}`, or ask for access to the secret")
            }
            Self::SignInTo { program } => {
                format!("sign in to `{}` or unlock it, and try again", shell_word(program))
            }
            Self::CheckConnection { variable: Some(variable) } => {
                format!("check the network, and {variable} in your shell")
            }
            Self::CheckConnection { variable: None } => "check the network, and try again".into(),
            Self::AnswerPrompt => {
                "run the command again in a terminal, and answer the prompt".into()
            }
            Self::RaiseTimeout => {
                "look for a prompt that is waiting, or raise `timeout` under [references] in \
                 .git-env.toml"
                    .into()
            }
            Self::RunProgram { program, arguments } => {
                let words = [program].into_iter().chain(arguments).map(shell_word);
                format!(
                    "run `{}` yourself to see its message, which is not shown here because it may \
                     hold a secret",
                    Vec::from_iter(words).join(" ")
                )
            }
            Self::ReplaceToken { variable, command } => format!(
                "{variable} in your shell overrides a login; give it a value that has access, or \
                 unset it and sign in with `{command}`"
            ),
            Self::QuoteField => {
                "store the secret as JSON, or put the whole value in quotes, with no comment after it"
                    .into()
            }
            Self::PassAsArgument => {
                "give the placeholder to a script as an argument, as in \
                 `sh -c 'tool \"x: $1\"' sh {1}`"
                    .into()
            }
            Self::SkipRestart => {
                "to change the files and leave the services as they are, add `--no-restart`".into()
            }
            Self::CorrectReference => "correct the reference, and run the command again".into(),
            Self::NameField => "end the reference with `#/KEY` to name one value".into(),
            Self::UseEnvironment { variables } => {
                format!("remove it from the reference, and set {variables} in your shell")
            }
            Self::Define { name } => format!(
                "name its program with `git config --global {} COMMAND`",
                shell_word(format!("env.provider.{name}.command"))
            ),
        }
    }
}
