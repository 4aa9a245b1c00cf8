//! The text for the notes and hints of `team`.

use super::text::Wording;
use crate::diagnostic::{TeamHint, TeamNote};
use crate::display::comma_list;
use crate::shell::shell_word;

impl Wording for TeamNote {
    fn text(&self) -> String {
        match self {
            Self::KeyFingerprint { name, fingerprint } => {
                format!("the public key of {name} has the fingerprint {fingerprint}")
            }
            Self::SkippedWithoutAccess { file } => {
                format!("{file} was NOT CHANGED, because you cannot decrypt it")
            }
            Self::SkippedReadOnly { file } => format!(
                "{file} was NOT CHANGED, because it is read-only; use `--allow read-only` to \
                 include it"
            ),
            Self::NoSecretsFound { file } => {
                format!("{file} holds no secret; name the variables to encrypt")
            }
            Self::SkippedDifferingValues { keys } => format!(
                "skipped these variables, because the encrypted file has other values for them: {}",
                comma_list(keys)
            ),
            Self::MoveChangesValues { environment, keys } => {
                format!(
                    "encrypting changes the value of {} in the environment `{environment}`",
                    comma_list(keys)
                )
            }
            Self::LoadersCannotDecrypt => "no dotenv loader reads an encrypted file, so start the \
                                           app with `git env run` or as a service"
                .into(),
            Self::ValuesInGitHistory { file } => {
                format!("git tracks {file}, so git's history may still hold these values")
            }
            Self::CopyIsNotUpdated => {
                "the decrypted copy is not updated when a teammate changes the shared value".into()
            }
        }
    }
}

impl Wording for TeamHint {
    fn text(&self) -> String {
        match self {
            Self::ApplyStagedFile => {
                "an encrypted file is staged; run `git env apply` to create it".into()
            }
            Self::CreateEncryptedFile => {
                "create an encrypted file with `git env encrypt --apply`".into()
            }
            Self::GivePublicKey => {
                "add the public key after the name; its owner can print it with `git env key show`"
                    .into()
            }
            Self::RemoveReaderFirst { name } => format!("first run `git env key remove {name}`"),
            Self::CurrentReaders { names } => format!(
                "these people can read the file: {}; if you removed someone by editing the file, \
                 run `git env key rotate`",
                comma_list(names)
            ),
            Self::AddReaderOrDecrypt => {
                "first add another reader, or run `git env decrypt --remove`".into()
            }
            Self::AskTeammateToRemoveYou => "ask a teammate to remove you".into(),
            Self::ConfirmTrust { readers } => format!(
                "{} could read the values that you set in that file; use `--yes` to accept that",
                comma_list(readers)
            ),
            Self::OnlyLayersCanBeEncrypted => {
                "only the values of .env and .env.NAME files can be encrypted".into()
            }
            Self::NameFileOrEnvironment => "name a file with -f, or an environment with -e".into(),
            Self::EncryptKeyByName => {
                "to replace an encrypted value for the whole team, run `git env encrypt KEY`".into()
            }
            Self::SetEncryptedValue { key } => {
                format!("to change the encrypted value, run `git env set {key}`")
            }
            Self::AddToLayers { file } => {
                format!("add {file} to the `layers` setting, after its unencrypted file")
            }
            Self::DecryptOtherKeys => "name other variables, or unset a local value first; \
                                       `git env explain KEY` shows the layers"
                .into(),
            Self::IgnoreFileOrAllowTracked { file } => format!(
                "add {} to .gitignore, or use `--allow tracked` to write it anyway",
                shell_word(file)
            ),
        }
    }
}
