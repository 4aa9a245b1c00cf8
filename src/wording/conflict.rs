//! The text for the notes and hints about a merge conflict in an encrypted file.

use super::text::Wording;
use crate::diagnostic::{ConflictHint, ConflictNote, StoppedCommand};
use crate::display::comma_list;
use crate::shell::shell_word;

impl Wording for ConflictNote {
    fn text(&self) -> String {
        use StoppedCommand::*;
        match self {
            Self::OurSide(command) => match command {
                Some(Merge | CherryPick | Revert | Am) => "your current branch",
                Some(Rebase) => "the branch that you are rebasing onto, NOT your own commit",
                Some(Stash) => "what was checked out, NOT your stashed changes",
                None => "the first side between the markers",
            }
            .into(),
            Self::TheirSide(command) => match command {
                Some(Merge) => "the branch that is being merged in",
                Some(Rebase) => "YOUR commit, which is being replayed",
                Some(CherryPick) => "the commit that is being picked",
                Some(Revert) => "the state before the commit that is being reverted",
                Some(Am) => "the patch that is being applied",
                Some(Stash) => "YOUR stashed changes",
                None => "the second side between the markers",
            }
            .into(),
            Self::ChangesLeftOut { file, keys } => format!(
                "only the other side had changed {} in {file}, and that change is left out",
                comma_list(keys)
            ),
            Self::SideChosen { is_ours, command } => {
                let side =
                    if *is_ours { Self::OurSide(*command) } else { Self::TheirSide(*command) };
                format!("the side that you chose is {}", side.text())
            }
            Self::NotAddedWithMarkers { file } => {
                format!("{file} was not added to git's index, because it still has a conflict")
            }
        }
    }
}

impl Wording for ConflictHint {
    fn text(&self) -> String {
        match self {
            Self::ChooseSide => "run `git env resolve KEY` with `--ours` or `--theirs`, or \
                                 `git env set KEY --apply`; `git env diff --reveal` shows the values"
                .into(),
            Self::MergeByName => "first run `git env resolve`, which merges by name and keeps \
                                  each change that only one side has made"
                .into(),
            Self::MergeDifferentKeys => {
                "the encryption key was changed on one side or on both; `git env resolve`, with no \
                 other argument, merges the sides if you can read both; if you cannot, abort, \
                 and ask a teammate to merge"
                    .into()
            }
            Self::MergeReaders => "the sides have different readers; `git env resolve`, with no \
                                   other argument, merges them"
                .into(),
            Self::RepairByHand { has_two_keys: true } => {
                "git no longer has the versions to merge; find the commit that brought the markers \
                 with `git log`, and repeat its merge"
                    .into()
            }
            Self::RepairByHand { has_two_keys: false } => {
                "git no longer has the versions to merge; keep the `#:access` line of each reader \
                 who should stay, delete the markers, and run `git env key rotate`"
                    .into()
            }
            Self::RemoveMarkers => "the sides have the same values and readers; `git env resolve \
                                    --ours` removes the markers"
                .into(),
            Self::SetValueInstead => "give the key a value with `git env set KEY`".into(),
            Self::SettleOrAbort => "first settle the conflict, which `git env status` describes, \
                                    or abort the git command that caused it"
                .into(),
            Self::SettleBeforeCommit => {
                "settle the conflict, which `git env status` describes, and `git add` the file again"
                    .into()
            }
            Self::NameFile => "name a file with -f, or an environment with -e".into(),
            Self::Finish { file, command } => {
                let last_step = match command {
                    Some(StoppedCommand::Merge) => "`git merge --continue`",
                    Some(StoppedCommand::Rebase) => "`git rebase --continue`",
                    Some(StoppedCommand::CherryPick) => "`git cherry-pick --continue`",
                    Some(StoppedCommand::Revert) => "`git revert --continue`",
                    Some(StoppedCommand::Am) => "`git am --continue`",
                    Some(StoppedCommand::Stash) => "`git stash drop`",
                    None => "`git commit`",
                };
                let add = file.as_ref().map(|file| format!("`git add {}`, then ", shell_word(file)));
                format!("the conflict is settled; to finish: {}{last_step}", add.unwrap_or_default())
            }
        }
    }
}
