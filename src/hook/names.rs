//! The git hooks that git env installs, and the commands that each hook runs.

pub const PRE_COMMIT: &str = "pre-commit";
pub const COMMIT_MSG: &str = "commit-msg";
pub const PRE_PUSH: &str = "pre-push";
pub const PRE_REBASE: &str = "pre-rebase";
pub const POST_CHECKOUT: &str = "post-checkout";
pub const POST_MERGE: &str = "post-merge";
pub const POST_REWRITE: &str = "post-rewrite";

/// The hooks that scan for secrets. A merge without conflicts runs `pre-merge-commit` instead of
/// `pre-commit`. A rebase or cherry-pick runs neither, so `pre-push` catches those commits.
pub const SCAN_HOOKS: [&str; 4] = [PRE_COMMIT, "pre-merge-commit", PRE_PUSH, COMMIT_MSG];

/// The hooks that record the config files.
///
/// Git has no hook that runs before a checkout. Before a merge it runs `reference-transaction`, but
/// it also runs that hook at least twice for each ref that any command updates, so it is not used.
pub const RECORD_HOOKS: [&str; 4] = [POST_CHECKOUT, POST_MERGE, PRE_REBASE, POST_REWRITE];

/// One git env command in a hook.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Call {
    /// Scans for secrets in this hook. A failure must stop git.
    Scan(&'static str),
    /// Records the config files in this hook. A failure must not affect git.
    Record(&'static str),
    /// Gives a new work tree its config files. It is installed only on request.
    FillWorktree,
}

impl Call {
    /// The call that `hook` always makes.
    pub fn main_call_of(hook: &'static str) -> Self {
        if SCAN_HOOKS.contains(&hook) { Self::Scan(hook) } else { Self::Record(hook) }
    }

    pub fn hook(self) -> &'static str {
        match self {
            Self::Scan(hook) | Self::Record(hook) => hook,
            Self::FillWorktree => POST_CHECKOUT,
        }
    }

    /// The arguments that identify the call in a script.
    pub fn command(self) -> String {
        match self {
            Self::Scan(PRE_PUSH) => "scan --pre-push".into(),
            Self::Scan(COMMIT_MSG) => "scan --commit-msg".into(),
            Self::Scan(_) => "scan --staged".into(),
            Self::Record(hook) => format!("hook record {hook}"),
            Self::FillWorktree => "hub sync --after-checkout".into(),
        }
    }

    /// All arguments of the call, in shell syntax.
    pub fn arguments(self) -> String {
        let rest = match self {
            Self::Scan(COMMIT_MSG) => "\"$1\" --quiet",
            Self::Scan(_) => "--quiet",
            Self::Record(_) => "\"$@\"",
            Self::FillWorktree => "\"$1\"",
        };
        format!("{} {rest}", self.command())
    }
}

/// A hook to install.
#[derive(Clone, Copy)]
pub struct WantedHook {
    pub name: &'static str,
    /// Whether the hook also makes `Call::FillWorktree`.
    pub fills_worktrees: bool,
}

impl WantedHook {
    /// The hook `name`. `for_worktrees` matters only if it is the hook that fills new work trees.
    pub fn new(name: &'static str, for_worktrees: bool) -> Self {
        Self { name, fills_worktrees: for_worktrees && name == Call::FillWorktree.hook() }
    }

    /// The calls of the hook, in the order in which they run.
    pub fn calls(self) -> Vec<Call> {
        let mut calls = vec![Call::main_call_of(self.name)];
        if self.fills_worktrees {
            calls.insert(0, Call::FillWorktree);
        }
        calls
    }
}
