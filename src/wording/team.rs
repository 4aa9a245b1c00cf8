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
            Self::RequestUnignored { file } => {
                format!("git ignored {file}, so .gitignore now has an exception; commit that too")
            }
            Self::RequestStillIgnored { file } => {
                format!("git ignores {file}, so add it with `git add -f {}`", shell_word(file))
            }
            Self::RequestRemoved { file } => format!("removed the request {file}"),
            Self::RequestWouldBeRemoved { file } => format!("the request {file} would be removed"),
            Self::RequestKept { file } => {
                format!("the request {file} stays, because not every file has this reader yet")
            }
            Self::RequestHasOtherKey { file, fingerprint } => format!(
                "the request {file} was NOT USED: it has another key, with the fingerprint \
                 {fingerprint}"
            ),
            Self::OnlyRequested { name } => {
                format!("{name} is not a reader of the selected files, and only has a request")
            }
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
                                           app with `git env run` or as a service, or use direnv \
                                           with `eval \"$(git env direnv --reveal)\"` in .envrc"
                .into(),
            Self::ValuesInGitHistory { file } => {
                format!("git tracks {file}, so git's history may still hold these values")
            }
            Self::CopyIsNotUpdated => {
                "the decrypted copy is not updated when a teammate changes the shared value".into()
            }
            Self::MergeConflicts { file, keys } => {
                format!("in {file}, both sides changed {}", comma_list(keys))
            }
            Self::NotMergedByName { file, cause } => {
                format!("{file} is merged as plain text, because: {cause}")
            }
            Self::NotMergedAcrossKeys { file, cause } => {
                format!("cannot merge {file}, whose sides have different encryption keys: {cause}")
            }
            Self::MergedReaderNeedsAccess { file, name } => format!(
                "{name} cannot read the merged {file}: one side added {name}, and the other side \
                 changed the encryption key; if {name} should have access, run `git env key add {name}`"
            ),
            Self::MergeLeftOutRemovedReader { file, name } => format!(
                "one side lists {name} as a reader of {file}, but that reader has been removed, and \
                 stays out; only `git env key add` gives access again"
            ),
            Self::MergeGaveNewKey { file, name } => {
                format!("{name}, whom you added, gets the new encryption key of {file}")
            }
            Self::MergeKeptReaderOfNewerKey { file, name } => format!(
                "{name} can read the merged {file}, although one side does not list {name}, \
                 because the other side's newer encryption key was given to {name}; to end that, \
                 run `git env key remove {name}`"
            ),
            Self::MergeBaseUnreadable { file } => format!(
                "you cannot read all versions of {file}, so a key in conflict may have changed on \
                 one side only; a teammate who has had access for longer can merge it exactly"
            ),
            Self::MergeLeftOutNamesake { file, name } => format!(
                "the sides of {file} have different public keys for {name}, and only one was kept; \
                 see which with `git env key list`"
            ),
            Self::MergedValuesWereExposed { file, names, keys } => format!(
                "{} cannot read the merged {file}, but has the old encryption key with which one \
                 side set {}; replace each of these values if that side was or will be pushed",
                comma_list(names),
                comma_list(keys)
            ),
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
            Self::SetFirstEncryptedValue { file } => format!(
                "`git env set -f {} KEY --apply` puts a value into that encrypted file, and \
                 creates the file if it is missing",
                shell_word(file)
            ),
            Self::GivePublicKey => {
                "if the request is on another branch, check out or merge that branch; otherwise \
                 ask that person to run `git env key request` and to commit its file, or add the \
                 output of their `git env key show` after the name"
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
            Self::CommitRequest { file, name } => format!(
                "commit and push {}, and tell a reader your fingerprint, for example in a call; \
                 the reader then runs `git env key add {name}`",
                shell_word(file)
            ),
            Self::RequestAgain { name } => format!(
                "remove it with `git env key remove {name}`, and ask {name} to run \
                 `git env key request`"
            ),
            Self::ReplaceRequest => "give another NAME, or use `--yes` to replace it".into(),
            Self::ChooseAnotherName { name } => {
                format!("give another NAME, or have a reader first run `git env key remove {name}`")
            }
            Self::ConfirmFingerprint { name } => format!(
                "ask {name} for the fingerprint and give it with `--fingerprint HEX`, or use \
                 `--yes` to accept this key"
            ),
            Self::KeyMayBeReplaced { name } => format!(
                "somebody may have replaced the key; compare `git env key list` with what {name} \
                 sees in `git env key show`"
            ),
            Self::ChoosePlaceForPrivateKey => {
                "run `git env key generate ci -o FILE`, or print the private key with `git env key \
                 generate ci --reveal`"
                    .into()
            }
            Self::AddGeneratedKey { name, fingerprint } => format!(
                "when the private key is stored, give it access with `git env key add {name} \
                 --fingerprint {fingerprint}`"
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
            Self::ResolveMergeConflicts => "see both sides with `git env diff`, and choose with \
                 `git env resolve KEY --ours` or `--theirs`"
                .into(),
            Self::KeepOneAccessLine => "in an editor, keep one `#:access` line of that name and \
                 delete the markers around it; then run `git env key rotate`, because both have \
                 the encryption key"
                .into(),
            Self::AskReaderToMerge => {
                "abort, and ask a teammate who can read both sides to do this merge".into()
            }
            Self::TakeOneSideOfMerge { file } => format!(
                "abort, and see who changed the file with `git log`; or keep one whole side with \
                 `git checkout --ours -- {}`, or with `--theirs`",
                shell_word(format!(":/{file}"))
            ),
        }
    }
}
