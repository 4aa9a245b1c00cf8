//! The text for the notes and hints of `transaction`.

use super::Wording;
use crate::config::SETTINGS_FILE;
use crate::diagnostic::{TransactionHint, TransactionNote};
use crate::shell::shell_word;

impl Wording for TransactionNote {
    fn text(&self) -> String {
        match self {
            Self::ServiceStartedManually { service, pid } => {
                format!("{service} (pid {pid}) was started manually, so it keeps the old values")
            }
            Self::ContainerKeepsOldValues { service } => {
                format!("the container {service} was started manually, so it keeps the old values")
            }
            Self::NoServiceAffected => {
                "no running service is affected, so none was restarted".into()
            }
            Self::ServiceWasAlreadyFailing { service } => format!(
                "{service} was failing before this change too, so the change was not rolled \
                 back"
            ),
            Self::NewFileIgnored { file } => {
                format!("{file} is new, and is now ignored through .git/info/exclude")
            }
            Self::UntrackedFileNotAdded { file } => {
                format!("git does not track {file}, so it was not added to git's index")
            }
            Self::EncryptedFileInIgnoredDirectory { file } => format!(
                "git ignores the directory of {file}; use `git add -f` to add the file anyway"
            ),
            Self::EncryptedFileUnignored { file, gitignore, rule } => format!(
                "git ignored {file}, which should be committed, so `{rule}` was added to \
                 {gitignore}"
            ),
            Self::NewestSnapshotUnreadable { cause } => {
                format!("{cause}; this does not prevent new snapshots")
            }
        }
    }
}

impl Wording for TransactionHint {
    fn text(&self) -> String {
        match self {
            Self::FixInvalidValue => {
                "fix the value, or use `--allow invalid` to apply it anyway".into()
            }
            Self::TakeOverService { service } => format!(
                "to let git env take over {service} and restart it, \
                 run `git env service restart {}`",
                shell_word(service)
            ),
            Self::MakeBackupPossible => String::from(
                "free some disk space, or check that you have permission to write in the \
                 directory that the error names",
            ),
            Self::CommitAccessChange => {
                "commit and push the file, so that the change takes effect for the team".into()
            }
            Self::Undo => "revert the change with `git env undo`".into(),
            Self::NameAnotherFile => "name another file with -f".into(),
            Self::AddLayerAbovePipe { file } => format!(
                "change it in the program that serves it, or put the value in {file}.local; if the \
                 app does not load that file, list both in `layers`"
            ),
            Self::MergeRemovalOrTrustKey => String::from(
                "merge the branch that has the newer key, or run `git env key trust` to keep using \
                 this one, which a reader who was removed since then still has",
            ),
            Self::UseLocalFile { file } => format!(
                "put the secret in {file}.local; if the app does not load that file, list it in \
                 the settings, as in `layers = [\".env\", \".env.local\"]`, and start the app with `git env run` or as a service; use \
                 `--allow tracked` to write to {file} anyway"
            ),
            Self::UseIgnoredFile { file } => format!(
                "put the secret in an ignored file, or make git ignore {}; use `--allow \
                 tracked` to write it anyway",
                shell_word(file)
            ),
            Self::RemoveSymlink => "remove the symlink first".into(),
            Self::AskTheUser => {
                "only the user can do that; tell them what is needed, and why".into()
            }
            Self::ManagedFiles => format!(
                "git env manages the dotenv layers, and the files that the user lists under \
                 `files` in {SETTINGS_FILE}"
            ),
            Self::NameNestedFile { file } => {
                format!("to change the existing key, pass {file} as the `file` argument")
            }
            Self::UserMustResolveStagedEdit => {
                "the user must first apply that staged change or discard it".into()
            }
        }
    }
}
