//! The text for the notes and hints of `history`.

use super::Wording;
use crate::diagnostic::{HistoryHint, HistoryNote};
use crate::display::{comma_list, pluralize};
use crate::shell::shell_word;

impl Wording for HistoryNote {
    fn text(&self) -> String {
        match self {
            Self::SnapshotSkipsFile { cause } => format!("left out of the snapshot: {cause}"),
            Self::SnapshotIsEmpty => {
                "there is no config file here, so the snapshot is empty".into()
            }
            Self::SnapshotNameReused => {
                "an older snapshot has this name too; the name now refers to the new snapshot"
                    .into()
            }
            Self::RestoreSkipsCommittedFile { file } => format!(
                "{file} was not restored, because its committed version has changed since the \
                 snapshot; use `-f {}` to restore it anyway",
                shell_word(file)
            ),
            Self::RestoreKeepsReaders { file } => {
                format!("{file} keeps its present readers and key; only its values are restored")
            }
            Self::RestoredAsSymlink { file, target } => {
                format!("{file} comes back as a symlink to {target}")
            }
            Self::SymlinkRestoredAsFile { file, target } => format!(
                "{file} was a symlink to {target}, which is missing or not allowed, so it comes \
                 back as a regular file"
            ),
            Self::OutsideTargetNotRestored { target } => format!(
                "{target} has changed since the snapshot or backup was made, and keeps its \
                 present values"
            ),
            Self::UndoSkipsAccessChange => String::from(
                "undo does not change who can read a file; use `git env key add` or `git env \
                 key remove`",
            ),
            Self::AlreadyUndone => String::from(
                "nothing is left of that change; run `git env undo` again to undo the change \
                 before it",
            ),
            Self::UndoneChangeStillInIndex { file } => {
                format!("git's index still has the change to {file}; run `git add` to update it")
            }
            Self::UndoSkipsEditedSymlink { file } => {
                format!("{file} was edited after it was restored, so it is left as it is")
            }
            Self::UndoSkipsUnparsableFile { file } => format!(
                "{file} was edited after the change, and its earlier version cannot be parsed, \
                 so it is left as it is"
            ),
            Self::UndoSkipsUnsupportedFile { file } => format!(
                "{file} was edited after the change, and git env cannot read keys in its \
                 format, so it is left as it is"
            ),
            Self::UndoSkipsEditedKeys { file, keys } => format!(
                "edited again after the change, and left as it is in {file}: {}",
                comma_list(keys)
            ),
            Self::ReplaySkipsLocalKey { key } => {
                format!("{key} is local to each work tree, so it was not replayed")
            }
            Self::ReplaySkipsOverrides { change_id } => format!(
                "not replayed: temporary overrides or a switch of environment, in change \
                 {change_id}"
            ),
            Self::ReplaySkipsFile { file, change_id } => format!(
                "not replayed: an edit to {file} that changed no value, in change {change_id}"
            ),
            Self::PurgeSkipsEncryptedFile { file } => format!(
                "earlier versions of {file} are not purged; they stay in git env's copies and \
                 in git's history"
            ),
            Self::PurgeKeepsLastCopy { file, key } => {
                format!("{file} is gone, so its last value of {key} is kept")
            }
            Self::PurgeSkipsUnreadable { count } => {
                format!("{} could not be opened for purging", pluralize(*count, "encrypted item"))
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
            Self::ListBackups => "run `git env backup list` to see the backups".into(),
            Self::RestoreAgainToOverwriteTarget => {
                "to write the earlier values there, run the same restore again".into()
            }
            Self::LookInSnapshotsAndBackups => String::from(
                "look for the earlier files with `git env snapshot list` and `git env backup \
                 list`",
            ),
            Self::RestoreSnapshotForHandEdit => {
                "to take back an edit that you made by hand, try `git env snapshot restore`".into()
            }
            Self::RestoreDeletedFile => "bring it back with `git env snapshot restore`".into(),
            Self::ListChangeIds => "run `git env log` to see the id of each change".into(),
            Self::NameChangesToReplay => String::from(
                "give `--correlation-id ID`, the id of a change, or a range FIRST..LAST; `git \
                 env log` shows the ids",
            ),
            Self::RangeOrder => "write a range as FIRST..LAST, with the older change first".into(),
            Self::SetNewValueBeforePurge { key } => {
                format!("the current value of {key} is never purged; set a new value first")
            }
        }
    }
}
