//! `service_restart`: restarts or starts services.

use schemars::JsonSchema;
use serde::Deserialize;

use crate::error::Result;
use crate::mcp::call::Call;
use crate::mcp::tool::{Effect, Tool};
use crate::project::Unattended;
use crate::service::{self, ControlOutcome, ServiceAction};
use crate::store::Status;

pub fn tool() -> Tool {
    Tool::new(
        "service_restart",
        Effect::Replaces,
        "Restart a service with the current values, or start it if it is stopped, and wait until it is ready. A service that the user started manually is skipped.",
        restart,
    )
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct RestartArguments {
    /// By default, all declared services and all that git env runs
    service: Option<String>,
    /// How long it may take to become ready, instead of its configured timeout
    timeout_ms: Option<u64>,
    /// A tag for the log
    correlation_id: Option<String>,
}

fn restart(
    call: &mut Call,
    RestartArguments { service, timeout_ms, correlation_id }: RestartArguments,
) -> Result<ControlOutcome> {
    call.set_correlation_id(correlation_id.as_deref())?;
    call.set_ready_timeout(timeout_ms)?;
    let outcome = service::control(
        &call.project,
        &call.selection,
        ServiceAction::Restart,
        service.as_slice(),
        &mut Unattended,
    )?;
    call.has_failed = outcome.status == Status::Failed;
    Ok(outcome)
}
