//! The notes and hints about a merge conflict in an encrypted file.

use serde::Serialize;

/// The git command that has stopped at a conflict.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum StoppedCommand {
    Merge,
    Rebase,
    CherryPick,
    Revert,
    Am,
    Stash,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum ConflictNote {
    /// What git's "ours" stands for.
    OurSide(Option<StoppedCommand>),
    /// What git's "theirs" stands for.
    TheirSide(Option<StoppedCommand>),
    ChangesLeftOut {
        file: String,
        keys: Vec<String>,
    },
    SideChosen {
        is_ours: bool,
        command: Option<StoppedCommand>,
    },
    NotAddedWithMarkers {
        file: String,
    },
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum ConflictHint {
    ChooseSide,
    /// Git has reported a conflict in keys that only one side has changed.
    MergeByName,
    MergeDifferentKeys,
    MergeReaders,
    /// The markers were committed, so git's index no longer has the versions to merge.
    RepairByHand {
        has_two_keys: bool,
    },
    RemoveMarkers,
    SetValueInstead,
    SettleOrAbort,
    SettleBeforeCommit,
    NameFile,
    /// `file` is relative to the current directory. It is `None` if it is added already.
    Finish {
        file: Option<String>,
        command: Option<StoppedCommand>,
    },
}
