//! The hooks that Git LFS requires, and how to recognise them in a script.

use super::names::PRE_PUSH;
use super::script::code_lines;

const FORWARDING_TEMPLATE: &str = include_str!("../../hooks/lfs");

/// The hooks of LFS other than `pre-push`. They set the permissions of lockable files.
pub const LFS_LOCKING_HOOKS: [&str; 3] = ["post-checkout", "post-commit", "post-merge"];

/// Whether `hook` is one of the four hooks that LFS installs.
pub fn is_lfs_hook(hook: &str) -> bool {
    hook == PRE_PUSH || LFS_LOCKING_HOOKS.contains(&hook)
}

/// Whether `script` runs the LFS command for `hook`.
pub fn runs_lfs(script: &str, hook: &str) -> bool {
    code_lines(script).any(|line| line.contains(&format!("lfs {hook}")))
}

/// Whether `script` is the hook that LFS installs, with nothing added.
pub fn is_unedited_lfs_script(script: &str, hook: &str) -> bool {
    let call = format!("git lfs {hook} \"$@\"");
    match code_lines(script).collect::<Vec<_>>()[..] {
        [only] => only == call,
        [check, last] => check.starts_with("command -v git-lfs ") && last == call,
        _ => false,
    }
}

/// Our script for a `hook` that only calls LFS.
pub fn forwarding_script(hook: &str) -> String {
    FORWARDING_TEMPLATE.replace("post-commit", hook)
}

pub fn is_forwarding_script(script: &str, hook: &str) -> bool {
    script.lines().eq(forwarding_script(hook).lines())
}
