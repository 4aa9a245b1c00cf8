//! The text for the notes and hints of `history`.

use super::Wording;
use crate::diagnostic::{HistoryHint, HistoryNote};
use crate::display::{comma_list, local_time, pluralize, short_commit};
use crate::history::LastChange;
use crate::shell::shell_word;
use crate::store::Operation;

/// How a variable was changed, and by whom.
impl Wording for LastChange {
    fn text(&self) -> String {
        let (Some(operation), Some(author)) = (self.operation, &self.author) else {
            return "older than the history".into();
        };
        if let Some(action) = self.git_action {
            return format!("git: {}", action.describe(self.commit.as_deref().unwrap_or_default()));
        }
        match &self.commit {
            Some(commit) if self.may_be_older => format!(
                "commit {} by {author} or an earlier one (they cannot be compared)",
                short_commit(commit)
            ),
            Some(commit) => {
                // With a log entry, the time beside this text is when the work tree got the commit.
                let made = self.commit_timestamp.filter(|_| self.entry.is_some());
                let made = made.map(|time| format!(", made {}", local_time(time)));
                format!("commit {} by {author}{}", short_commit(commit), made.unwrap_or_default())
            }
            None if operation == Operation::HandEdit => operation.label(),
            None => format!("{} by {author}", operation.label()),
        }
    }
}

impl Wording for HistoryNote {
    fn text(&self) -> String {
        match self {
            Self::CommitsMissing => {
                "this clone has only a part of git's history, so older commits are not shown".into()
            }
            Self::CommitsNotCompared { file, cause } => {
                format!("some commits of {file} are left out: {cause}")
            }
            Self::RotationNotCompared { file, commit } => format!(
                "commit {} encrypted {file} with a new key; without access to both keys, git env \
                 cannot tell whether it also changed a value",
                short_commit(commit)
            ),
            Self::SnapshotSkipsFile { cause } => format!("left out of the snapshot: {cause}"),
            Self::SnapshotIsEmpty => {
                "there is no config file here, so the snapshot is empty".into()
            }
            Self::SnapshotNameReused => {
                "an older snapshot has this name too; the name now refers to the new snapshot"
                    .into()
            }
            Self::RestoreKeepsPrivateKeys { file } => {
                format!("{file} is not restored, because newer encrypted values may need its keys")
            }
            Self::RestoreSkipsPipe { file } => {
                format!("{file} was not restored, because it is a named pipe now")
            }
            Self::RestoreSkipsCommittedFile { file } => format!(
                "{file} was not restored, because its committed version has changed since \
                 then; use `-f {}` to restore it anyway",
                shell_word(file)
            ),
            Self::RestoreSkipsNewSymlink { file } => format!(
                "{file} was not restored, because it is now a symlink to another file; change the \
                 link back, or use `-f {}` to overwrite that other file",
                shell_word(file)
            ),
            Self::RestoreSkipsGuessed { files, snapshot } => {
                let file = if let [only] = &files[..] {
                    shell_word(only).to_string()
                } else {
                    "FILE".into()
                };
                let command = match snapshot {
                    Some(id) => format!("run `git env restore {id} -f {file}`"),
                    None => format!("repeat the command with `-f {file}`"),
                };
                format!(
                    "changed but not restored: {}; an undeclared file may hold an app's data, so \
                     to restore it, {command}",
                    comma_list(files)
                )
            }
            Self::BisectSkipsGuessedFiles { files } => format!(
                "changed but not tested: {}; an undeclared file may hold an app's data, so to \
                 test it, add it to `files` in .git-env.toml",
                comma_list(files)
            ),
            Self::UndoSkipsGuessedFile { file, entry } => format!(
                "{file} is left as it is, because it is undeclared and has changed since; to undo \
                 the change there too, run `git env undo {entry}`"
            ),
            Self::RestoreKeepsReaders { file } => {
                format!(
                    "restored only the values of {file}; who can read it, and its encryption key, \
                     did not change"
                )
            }
            Self::RestoredAsSymlink { file, target } => {
                format!("{file} is restored as a symlink to {target}")
            }
            Self::SymlinkRestoredAsFile { file, target } => format!(
                "{file} was a symlink to {target}, which is missing or not allowed, so it is \
                 restored as a regular file"
            ),
            Self::OutsideTargetNotRestored { target } => format!(
                "{target} has changed since the snapshot or backup was made, and keeps its \
                 current values"
            ),
            Self::KeyAlreadyRestored { key } => format!("{key} has not changed since then"),
            Self::TrialWithoutVariables { cause } => {
                format!("a trial ran without the variables of the config: {cause}")
            }
            Self::UndoSkipsAccessChange => String::from(
                "undo does not change who can read a file; use `git env key add` or `git env \
                 key remove`",
            ),
            Self::AlreadyUndone => "that change has already been reverted or overwritten".into(),
            Self::HistoryStartsLater { start } => format!(
                "the history of this work tree goes back only to {start}, so the config of that \
                 time is used"
            ),
            Self::UndoneChangeStillInIndex { file } => {
                format!("git's index still has the change to {file}; run `git add` to update it")
            }
            Self::UndoSkipsEditedSymlink { file } => {
                format!("{file} was edited after it was restored, so undo does not change it")
            }
            Self::UndoSkipsUnparsableFile { file } => format!(
                "{file} was edited after the change, and its earlier version cannot be parsed, \
                 so undo does not change it"
            ),
            Self::UndoSkipsUnsupportedFile { file } => format!(
                "{file} was edited after the change, and git env cannot read keys in its \
                 format, so undo does not change it"
            ),
            Self::UndoSkipsEditedKeys { file, keys } => format!(
                "undo skipped these keys in {file}, because they were edited again after the \
                 change: {}",
                comma_list(keys)
            ),
            Self::ReplaySkipsLocalKey { key } => {
                format!("{key} is local to each work tree, so it was not replayed")
            }
            Self::ReplaySkipsOverrides { change_id } => format!(
                "change {change_id} set temporary overrides or switched the environment; that \
                 part was not replayed"
            ),
            Self::ReplaySkipsFile { file, change_id } => format!(
                "change {change_id} edited {file} without changing a value; that edit was not \
                 replayed"
            ),
            Self::PurgeSkipsEncryptedFile { file } => format!(
                "earlier versions of {file} are not purged; they stay in git env's copies and \
                 in git's history"
            ),
            Self::PurgeKeepsLastCopy { file, key } => {
                format!("{file} was deleted, so its last value of {key} is not purged")
            }
            Self::PurgeSkipsUnreadable { count } => {
                format!(
                    "the purge skipped {} (snapshots or change records) that could not be opened",
                    pluralize(*count, "encrypted item")
                )
            }
            Self::OldValueStillInFiles { key, files } => format!(
                "an old value of {key} is still in {}; remove it and purge again",
                comma_list(files)
            ),
        }
    }
}

impl Wording for HistoryHint {
    fn text(&self) -> String {
        match self {
            Self::ListAllSnapshots => String::from(
                "run `git env snapshot list --all` to see all snapshots, then restore one by \
                 its id",
            ),
            Self::FilesInSnapshot { files } => {
                format!("files in the snapshot: {}", comma_list(files))
            }
            Self::MoveUnreadableFile => "move the file to another place, then restore again".into(),
            Self::RestoreFileWithGit { commit, file } => format!(
                "get the file back with `git restore --source {commit} -- {}`",
                shell_word(file)
            ),
            Self::ListBackups => "run `git env backup list` to see the backups".into(),
            Self::RestoreAgainToOverwriteTarget => {
                "to overwrite the symlink's target too, run the same restore again".into()
            }
            Self::LookInSnapshotsAndBackups => String::from(
                "look for the earlier files with `git env snapshot list` and `git env backup \
                 list`",
            ),
            Self::UndoManualEditById => {
                "to revert a manual edit, run `git env undo ID`; `git env log` shows the ids".into()
            }
            Self::UndoEarlierChange => {
                "run `git env undo` again to undo the change before it".into()
            }
            Self::UndoEntry { entry } => format!("try `git env undo {entry}`, or name a snapshot"),
            Self::RestoreWholeFile { snapshot } => format!(
                "snapshot {snapshot} is from before that edit; restore one key from it with `git env \
                 restore {snapshot} --key KEY`"
            ),
            Self::RestoreFile { file, snapshot: Some(snapshot) } => {
                format!("run `git env restore {snapshot} -f {}`", shell_word(file))
            }
            Self::RestoreFile { file, snapshot: None } => {
                format!("repeat the command with `-f {}` and without `--key`", shell_word(file))
            }
            Self::ChangeSymlinkBack => "change the link back with `ln -sfn TARGET FILE`".into(),
            Self::RestoreDeletedFile => "restore the file with `git env restore -f FILE`".into(),
            Self::UndoToDeleteNewFile { file } => format!(
                "the last change created {file}; to revert that change and delete the file, run \
                 `git env undo`"
            ),
            Self::NameGoodConfig => {
                "name a config that worked with `--good SNAPSHOT` or `--good WHEN`".into()
            }
            Self::GiveBisectCommand => {
                "give the test as a command: `git env bisect -- COMMAND`".into()
            }
            Self::BisectStatuses => String::from(
                "to count a crash as a failure, run `git env bisect -- sh -c 'COMMAND || exit 1'`",
            ),
            Self::BisectAgain => {
                "bisect again, and do not edit the config until it has ended".into()
            }
            Self::ListChangeIds => "run `git env log` to see the id of each change".into(),
            Self::ReplayRenameAlone => String::from(
                "rename the key with `git env mv`, and replay the changes before and after it",
            ),
            Self::NameChangesToReplay => String::from(
                "give `--correlation-id ID`, the id of a change, or a range FIRST..LAST; `git \
                 env log` shows the ids",
            ),
            Self::RangeOrder => "write a range as FIRST..LAST, with the older change first".into(),
            Self::SetNewValueBeforePurge { key } => {
                format!(
                    "no old value of {key} is stored; if its current value has leaked too, set a new \
                     value and purge again"
                )
            }
        }
    }
}
