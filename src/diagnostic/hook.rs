//! The notes and hints of `hook`.

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum HookNote {
    /// The user had added lines to our script at `path`, so it was renamed instead of deleted.
    EditedHookKept { path: String, kept_as: String },
    /// The `commit-msg` hook was not installed. `cause` is the error message.
    MessageHookSkipped { cause: String },
    /// An older `pre-push` script of ours, which did not run Git LFS, was replaced.
    PrePushUpdatedForLfs,
    /// A hook that records the config files was not installed. `cause` is the error message.
    RecordHookSkipped { hook: &'static str, cause: String },
    /// After `hook uninstall`, a script that the user wrote still calls the scan.
    UserHookStillScans { path: String },
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum HookHint {
    /// git env cannot install `hook`, which must call git env with these `arguments`. With
    /// `stops_git`, the hook must fail if the call fails.
    AddCallManually { hook: &'static str, arguments: String, stops_git: bool },
    /// The `pre-push` hook does not run Git LFS, and could not be updated automatically.
    AddLfsToPrePush,
    /// The user must add the path `entry` to the `extends` list in lefthook's settings `file`.
    AddToExtends { file: String, entry: String },
    /// Hook scripts in this `directory` of the work tree were changed.
    CommitHooks { directory: String },
    /// The other hooks are installed, but `commit-msg` is not.
    InstallMessageHook,
    /// Both `HOOK` and `HOOK.before-git-env` are the user's own scripts.
    MergeOrRemoveHooks,
    /// The push was stopped, but the `pre-push` hook has been repaired.
    PushAgain,
    /// A file that git env must edit is not UTF-8.
    SaveAsUtf8,
    /// Earlier pushes may not have uploaded their Git LFS objects.
    UploadMissedLfsObjects,
}
