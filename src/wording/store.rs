//! The text for the notes and hints of `store`.

use super::Wording;
use crate::diagnostic::{Activity, StoreHint, StoreNote};
use crate::display::comma_list;
use crate::shell::shell_word;

impl Wording for StoreNote {
    fn text(&self) -> String {
        match self {
            Self::DamagedAuditLine => {
                "the audit log has a damaged line; `git env log --verify` shows which line".into()
            }
            Self::UnreadableDataSkipped { cause } => {
                format!("{cause}; continuing without this data")
            }
            Self::UndecryptableFileKept { path } => {
                format!("git env could not decrypt one of its own files, and renamed it to {path}")
            }
            Self::StateDirectoryLost { old_dir, new_dir } => {
                let location = old_dir.as_ref().map(|dir| format!(" in {dir}")).unwrap_or_default();
                format!(
                    "this repository's earlier backups{location} cannot be found; \
                     new backups go to {new_dir}"
                )
            }
            Self::ManualEditKept { file, during } => {
                format!(
                    "{file} was edited manually during the {}, and that edit is kept",
                    noun(*during)
                )
            }
            Self::EditBackedUp { file, backup } => format!(
                "{file} was edited while git env was replacing it; backup {backup} has that edit"
            ),
            Self::ManualEditBlocksRollback { file } => format!(
                "{file} was edited manually during the change, so it could not be rolled back \
                 and STILL HOLDS the change"
            ),
            Self::DeletedDuringChange { file, during } => {
                format!("{file} was deleted during the {}, and was not restored", noun(*during))
            }
            Self::RollbackWithoutBackups { file, during } => format!(
                "the backups of {file} are gone, so it was not rolled back and may still hold {}",
                if *during == Activity::Bisect { "a trial's values" } else { "the change" }
            ),
            Self::InterruptedChangeRolledBack { files, during } if files.is_empty() => {
                format!("a {} was interrupted, and has been rolled back", noun(*during))
            }
            Self::InterruptedChangeRolledBack { files, during } => {
                format!("a {} was interrupted; rolled back {}", noun(*during), comma_list(files))
            }
            Self::InterruptedChangeWithoutBackups { files, backups_dir, during } => format!(
                "{} {} was interrupted, and its backups in {backups_dir} cannot be found",
                if *during == Activity::Bisect { "a bisect of" } else { "a change to" },
                comma_list(files)
            ),
            Self::ServicesNotRestarted { services, during } => format!(
                "after the interrupted {}, {} may be stopped or running with the wrong \
                 values, and was not restarted",
                noun(*during),
                comma_list(services)
            ),
            Self::BisectRunning => {
                "a bisect is running, so these may be a trial's values and not yours".into()
            }
            Self::TrialRemovedFromEdit { file, keys, backup } => format!(
                "{file} was saved during the bisect with the trial's {}, which git env has \
                 reverted; your other edits are kept, and backup {backup} has the file as you \
                 saved it",
                match keys.len() {
                    0 => "comments or layout".into(),
                    1 => format!("value for {}", comma_list(keys)),
                    _ => format!("values for {}", comma_list(keys)),
                }
            ),
            Self::FileKeepsTrialValues { file } => format!(
                "{file} was edited during the bisect, and git env cannot merge that edit, so the \
                 file STILL HAS the trial's values"
            ),
            Self::DamagedSnapshotCopyKept { path } => {
                format!("a damaged copy of a snapshot is kept as {path}")
            }
            Self::SnapshotRefNotUpdated { name, cause, copies_dir } => format!(
                "the git ref {name} could not be updated ({cause}); \
                 the snapshots are kept in {copies_dir}"
            ),
            Self::SnapshotRefRebuilt { name } => {
                format!("{name} was changed or damaged outside git env, so git env rebuilt it")
            }
            Self::SnapshotsUnreadable { name } => format!(
                "git cannot read some of the snapshots on {name}; \
                 they are skipped until git can read them again"
            ),
            Self::AllSnapshotsLost { name } => {
                format!("all snapshots are lost: {name} and the copies outside git are both gone")
            }
        }
    }
}

impl Wording for StoreHint {
    fn text(&self) -> String {
        match self {
            Self::ListBackups { directory } => list_backups(directory),
            Self::Upgrade => "upgrade git env; nothing was changed".into(),
            Self::SetStateHome => "if the backups have moved, set XDG_STATE_HOME to the directory \
                 that contains `git-env`"
                .into(),
            Self::DeleteDamagedJournal { journal, backups_dir } => format!(
                "check your config files, then delete {journal}; {}",
                list_backups(backups_dir)
            ),
            Self::OnlyReadInTrial => String::from(
                "the bisect restarts running services itself; in its command, use only git env \
                 commands that read, such as `get` and `run`",
            ),
            Self::RestoreSavedFile { file, backup } => {
                format!("to get {file} as you saved it, run `{}`", restore_command(file, backup))
            }
            Self::RestoreFileFromBeforeBisect { file, backup: Some(backup) } => format!(
                "to get {file} as it was before the bisect, run `{}`",
                restore_command(file, backup)
            ),
            Self::RestoreFileFromBeforeBisect { file, backup: None } => format!(
                "{file} did not exist before the bisect; to delete it, run `rm {}`",
                shell_word(file)
            ),
            Self::RestartServices => {
                "run `git env service restart` to load the current values".into()
            }
            Self::UseFileOutsideGitDir => "use a file outside the git directory".into(),
            Self::AllowLinkTarget { target } => format!(
                "if you trust that link, run `git env template allow {}`",
                shell_word(target)
            ),
            Self::ListSnapshots => "`git env snapshot list` shows the available snapshots".into(),
            Self::MatchingSnapshots { ids } => format!("choose from {}", comma_list(ids)),
            Self::CheckRepository => "check the repository with `git fsck`".into(),
            Self::RemoveStaleLock { path } => format!(
                "a git command that was killed can leave this lock file behind; \
                 if no git command is running, run `rm {}`",
                shell_word(path)
            ),
            Self::PurgeAlternateRepository => "run the same purge in the repository that \
                 .git/objects/info/alternates names"
                .into(),
            Self::DeleteRefAndPurgeAgain { name } => {
                format!("run `git update-ref -d {}`, and purge again", shell_word(name))
            }
            Self::MoveForeignFile => {
                "rename the file, or edit it with the program that created it".into()
            }
            Self::ReplaceValueWithRetiredKey => "delete that line and set a new value, because \
                 a removed reader could decrypt the old value; a merge can bring such a line back"
                .into(),
            Self::ChangeReadersOrComments => "use `git env key` to change who can read the file; \
                 write comments directly in the file, where they are not encrypted"
                .into(),
            Self::RequestAccess => "run `git env key request` and commit its file, so that a \
                 reader can run `git env key add NAME`"
                .into(),
        }
    }
}

fn list_backups(directory: &str) -> String {
    format!("`git env backup list` shows the unencrypted backups in {directory}")
}

fn restore_command(file: &str, backup: &str) -> String {
    format!("git env backup restore {backup} -f {}", shell_word(file))
}

fn noun(activity: Activity) -> &'static str {
    match activity {
        Activity::Change => "change",
        Activity::Bisect => "bisect",
    }
}
