//! The text for the notes and hints of `hook`.

use super::Wording;
use crate::diagnostic::{HookHint, HookNote};

impl Wording for HookNote {
    fn text(&self) -> String {
        match self {
            Self::EditedHookKept { path, kept_as } => format!(
                "{path} had lines that git env did not write; it is kept as {kept_as}, \
                 which git does not run"
            ),
            Self::MessageHookSkipped { cause } => {
                format!("commit messages will not be scanned until they are pushed: {cause}")
            }
            Self::PrePushUpdatedForLfs => {
                "the pre-push hook did not run Git LFS, and has been updated".into()
            }
            Self::RecordHookSkipped { hook, cause } => {
                format!("the {hook} hook will not record your config files: {cause}")
            }
            Self::UserHookStillScans { path } => {
                format!("{path} still runs the scan; git env did not add that call, so it was kept")
            }
        }
    }
}

impl Wording for HookHint {
    fn text(&self) -> String {
        match self {
            Self::AddCallManually { hook, arguments, stops_git } => {
                let on_failure = if *stops_git { "exit" } else { "true" };
                format!("add the line `git env {arguments} || {on_failure}` to your {hook} hook")
            }
            Self::AddLfsToPrePush => "run `git env hook install`, or add \
                 `git lfs pre-push \"$@\"` to the pre-push hook; then push again"
                .into(),
            Self::AddToExtends { file, entry } => {
                format!("add {entry} to the `extends` list in {file}, then run this command again")
            }
            Self::CommitHooks { directory } => {
                format!("commit {directory} to give your team the same hooks")
            }
            Self::InstallMessageHook => {
                "to also scan the message of each commit, run `git env hook install`".into()
            }
            Self::MergeOrRemoveHooks => {
                "merge the two scripts or remove one of them, then run this command again".into()
            }
            Self::PushAgain => "the pre-push hook now runs Git LFS, so push again".into(),
            Self::SaveAsUtf8 => "save the file as UTF-8, then run this command again".into(),
            Self::UploadMissedLfsObjects => {
                "upload the objects that earlier pushes missed with `git lfs push --all REMOTE`"
                    .into()
            }
        }
    }
}
