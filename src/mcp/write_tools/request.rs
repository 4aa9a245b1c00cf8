//! `env_request`: asks the user for the value of a variable.

use schemars::JsonSchema;
use serde::Deserialize;

use crate::agent::{self, RequestOutcome};
use crate::error::Result;
use crate::mcp::call::Call;
use crate::mcp::tool::{Effect, Tool};
use crate::project::Unattended;
use crate::value::Value;

pub fn tool() -> Tool {
    Tool::new(
        "env_request",
        Effect::Adds,
        "Ask the user to set a variable whose value you should not see, such as an API key. Returns at once; call it again to learn whether `status` has become `set` or `declined`.",
        request,
    )
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct RequestArguments {
    name: String,
    /// What it is for, and where to get it; the user reads this
    reason: String,
    /// The service that needs it
    service: Option<String>,
    /// Ask even if it has a value (an expired key) or was declined; omit this when you check the status
    #[serde(default)]
    replace: bool,
}

fn request(
    call: &mut Call,
    RequestArguments { name, reason, service, replace }: RequestArguments,
) -> Result<RequestOutcome> {
    call.select_service(service.as_deref())?;
    agent::request_variable(
        &call.project,
        &call.selection,
        &name,
        &Value::new(reason),
        replace,
        &mut Unattended,
    )
}
