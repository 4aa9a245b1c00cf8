//! The text for the notes and hints of `team`.

use super::text::Wording;
use crate::diagnostic::{TeamHint, TeamNote};
use crate::display::comma_list;
use crate::shell::shell_word;

impl Wording for TeamNote {
    fn text(&self) -> String {
        match self {
            Self::KeyFingerprint { name, fingerprint } => {
                format!("the key of {name} has the fingerprint {fingerprint}")
            }
            Self::SkippedWithoutAccess { file } => {
                format!("{file} was NOT CHANGED, because you have no access to it")
            }
            Self::SkippedReadOnly { file } => format!(
                "{file} was NOT CHANGED, because it is read-only; use `--allow read-only` to \
                 include it"
            ),
            Self::NoSecretsFound { file } => {
                format!("{file} holds no secret; name the keys to encrypt")
            }
            Self::SkippedDifferingValues { keys } => format!(
                "skipped these keys, because they differ from the shared values: {}",
                comma_list(keys)
            ),
            Self::MoveChangesValues { environment, keys } => {
                format!("in {environment}, this changes the value of {}", comma_list(keys))
            }
            Self::LoadersCannotDecrypt => "no dotenv loader reads an encrypted file, so start the \
                                           app with `git env run` or as a service"
                .into(),
            Self::ValuesInGitHistory { file } => {
                format!("git tracks {file}, so its history may still hold these values")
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
            Self::CreateEncryptedFile => "create one with `git env encrypt --apply`".into(),
            Self::GivePublicKey => {
                "add the public key after the name; its owner prints it with `git env key show`"
                    .into()
            }
            Self::RemoveReaderFirst { name } => format!("first run `git env key remove {name}`"),
            Self::CurrentReaders { names } => format!(
                "the readers are {}; if a reader's line was deleted from the file by hand, run \
                 `git env key rotate`",
                comma_list(names)
            ),
            Self::AddReaderOrDecrypt => {
                "first add another reader, or run `git env decrypt --remove`".into()
            }
            Self::AskTeammateToRemoveYou => "ask a teammate to remove you".into(),
            Self::ConfirmTrust { readers } => format!(
                "{} could read what you set there; use `--yes` to accept that",
                comma_list(readers)
            ),
            Self::OnlyLayersCanBeEncrypted => {
                "only the values of .env and .env.NAME files can be encrypted".into()
            }
            Self::NameFileOrEnvironment => "name a file with -f, or an environment with -e".into(),
            Self::EncryptKeyByName => {
                "`git env encrypt KEY` replaces a shared value, for everyone".into()
            }
            Self::AddToLayers { file } => {
                format!("add {file} to the `layers` setting, after its plain file")
            }
            Self::DecryptOtherKeys => "name other keys, or unset a local value first; \
                                       `git env explain KEY` shows the layers"
                .into(),
            Self::IgnoreFileOrAllowTracked { file } => format!(
                "add {} to .gitignore, or use `--allow tracked` to write it anyway",
                shell_word(file)
            ),
        }
    }
}
