//! The text for the hints of `fs`, `crypto`, `git` and `process`.

use super::Wording;
use super::container::WORKS_WITHOUT_GIT;
use crate::diagnostic::PlatformHint;
use crate::shell::shell_word;

impl Wording for PlatformHint {
    fn text(&self) -> String {
        match self {
            Self::InstallGit => format!("git 2.39 or later must be on PATH; {WORKS_WITHOUT_GIT}"),
            Self::SetEditor => "set GIT_EDITOR, or pipe the text to `git env write`".into(),
            Self::CheckRepository => "check the repository with `git fsck`".into(),
            Self::FetchFullHistory => {
                "fetch the full history with `git fetch --unshallow`, or give a range that starts \
                 after that commit"
                    .into()
            }
            Self::RunFromRoot => "run git env from the root of the work tree".into(),
            Self::EnterOrCreateRepository => {
                format!(
                    "go to your project, or create a repository here with `git init`; {WORKS_WITHOUT_GIT}"
                )
            }
            Self::EnterWorkTree => {
                "go to a work tree; git env does not work in .git or in a bare repository".into()
            }
            Self::RunAgain => "run the command again".into(),
            Self::UseAnotherShell => {
                "run the command from a shell that the service did not start".into()
            }
            Self::AskForPublicKey => {
                "ask the key's owner to run `git env key show` and send you the output".into()
            }
            Self::RestoreKeychainMarker => {
                "replace identity.keychain with a copy of identity.pub from the same directory"
                    .into()
            }
            Self::UnlockKeychain => {
                "unlock the keychain; or, in a session where the keychain works, move the identity \
                 to a file with `git env key store file`"
                    .into()
            }
            Self::FillKeyVariable => "check that the secret exists and that this job gets it; \
                                      GitHub gives no secrets to a pull request from a fork"
                .into(),
            Self::FixIdentityPath => {
                "fix the path, or create an identity there with `git env key generate -o FILE`"
                    .into()
            }
            Self::UnsetIdentityVariable => {
                "to move your default identity, unset GIT_ENV_KEY and GIT_ENV_IDENTITY".into()
            }
            Self::IdentityFormat => {
                "an identity is a line that starts with AGE-SECRET-KEY-PQ-1, as written by \
                 `git env key generate`"
                    .into()
            }
            Self::MakeWritable { path } => {
                format!("make the file writable with `chmod u+w {}`", shell_word(path))
            }
        }
    }
}
