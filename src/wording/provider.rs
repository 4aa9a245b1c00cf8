//! The text for the hints about secret managers.

use super::Wording;
use crate::diagnostic::ProviderHint;
use crate::shell::shell_word;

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
            Self::RunProgram { program } => format!(
                "run `{}` yourself to see its message, which is not shown here because it may hold \
                 a secret",
                shell_word(program)
            ),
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
