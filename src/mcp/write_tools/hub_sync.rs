//! `hub_env_sync`: copies values between work trees.

use schemars::JsonSchema;
use serde::Deserialize;

use crate::edit::Timing;
use crate::error::Result;
use crate::hub::{self, SyncOutcome, SyncRequest};
use crate::mcp::call::Call;
use crate::mcp::tool::{Effect, Tool};
use crate::project::Unattended;
use crate::transaction::Options;

pub fn tool() -> Tool {
    Tool::new(
        "hub_env_sync",
        Effect::Replaces,
        "Copy values between work trees or registered repositories, including secrets, without showing them. With no arguments, it copies the main work tree's ignored config files here. It never deletes a key. env_undo undoes only changes to this work tree.",
        hub_sync,
    )
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct SyncArguments {
    /// By default, every ignored config file
    #[serde(default)]
    keys: Vec<String>,
    /// A member's name or branch; by default the main work tree, or with `to` or `all`, this one
    from: Option<String>,
    /// By default, this work tree
    to: Option<String>,
    /// To every other member
    #[serde(default)]
    all: bool,
    /// Replace the earlier secrets of `keys` wherever the target has them, and change nothing else
    #[serde(default)]
    everywhere: bool,
    /// Show what would change, and change nothing
    #[serde(default)]
    dry_run: bool,
    /// A tag for the log of each work tree that changes
    correlation_id: Option<String>,
}

fn hub_sync(
    call: &mut Call,
    SyncArguments { keys, from, to, all, everywhere, dry_run, correlation_id }: SyncArguments,
) -> Result<SyncOutcome> {
    call.set_correlation_id(correlation_id.as_deref())?;
    if keys.is_empty() && !dry_run {
        call.require_apply("a sync of whole files")?;
    }
    if !dry_run && (all || to.is_some()) {
        call.note(
            "env_undo cannot undo changes in another work tree; the user can run `git env undo` there",
        );
    }
    let only_stages = call.timing() == Timing::Stage;
    let request = SyncRequest {
        keys,
        from,
        to: Vec::from_iter(to),
        all,
        stage_only: only_stages,
        ..SyncRequest::default()
    };
    let sync = if everywhere { hub::replace_old_secrets } else { hub::sync };
    let outcome = sync(
        &call.project,
        &call.selection,
        &request,
        &Options { dry_run, ..Options::default() },
        &mut Unattended,
    )?;
    call.has_failed = !outcome.is_success();
    Ok(outcome)
}
