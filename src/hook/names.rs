//! The git hooks that git env installs, and the command that each hook runs.

pub const PRE_COMMIT: &str = "pre-commit";
pub const PRE_PUSH: &str = "pre-push";

/// The hooks that scan for secrets. A merge without conflicts runs `pre-merge-commit` instead of
/// `pre-commit`. A rebase or cherry-pick runs neither, so `pre-push` catches those commits.
pub const SCAN_HOOKS: [&str; 3] = [PRE_COMMIT, "pre-merge-commit", PRE_PUSH];

/// The hook that gives a new work tree its config files. It is installed only on request.
pub const WORKTREE_HOOK: &str = "post-checkout";

/// The arguments with which `hook` calls git env, in shell syntax.
pub fn git_env_arguments(hook: &str) -> &'static str {
    match hook {
        PRE_PUSH => "scan --pre-push --quiet",
        WORKTREE_HOOK => "hub sync --after-checkout \"$1\"",
        _ => "scan --staged --quiet",
    }
}
