//! `env_undo`: reverts the agent's own changes.

use schemars::JsonSchema;
use serde::Deserialize;

use crate::error::Result;
use crate::history;
use crate::mcp::call::Call;
use crate::mcp::tool::{Effect, Tool};
use crate::project::Unattended;
use crate::transaction::{Options, Outcome};

pub fn tool() -> Tool {
    Tool::new(
        "env_undo",
        Effect::Replaces,
        "Undo your own last change in this work tree, or all your changes with a correlation id, and restart the affected services. Call it again to go further back. It never reverts the user's manual edits.",
        undo,
    )
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct UndoArguments {
    /// Undo all of your changes with this tag
    correlation_id: Option<String>,
}

fn undo(call: &mut Call, UndoArguments { correlation_id }: UndoArguments) -> Result<Outcome> {
    call.set_correlation_id(correlation_id.as_deref())?;
    let outcome =
        history::undo(&call.project, &call.selection, None, &Options::default(), &mut Unattended)?;
    Ok(call.finish_change(outcome))
}
