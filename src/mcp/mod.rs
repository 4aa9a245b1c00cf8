//! The MCP server, on stdio: reads a tool's arguments, calls one operation, and returns its outcome.
//!
//! What the user allowed at the start is decided here. What no agent may do is decided by the
//! operations, from who the caller is.

mod bound;
mod call;
mod changing;
mod looking;
mod tool;

use std::sync::Arc;

use rmcp::model::{
    CallToolRequestParams, CallToolResponse, Implementation, ListToolsResult,
    PaginatedRequestParams, ServerCapabilities, ServerConfig,
};
use rmcp::service::{RequestContext, ServerInitializeError};
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};

use crate::error::{Error, Kind, Result};
use crate::workspace::Caller;
use tool::Tool;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Writes {
    Apply,
    Stage,
    Never,
}

/// What the user chose when starting the server.
#[derive(Clone, Debug)]
pub struct Policy {
    pub writes: Writes,
    pub allows_reveal: bool,
    /// From `-e`.
    pub environment: Option<String>,
}

struct Server {
    policy: Policy,
    tools: Arc<[Tool]>,
}

const INSTRUCTIONS: &str = "Reads and changes this project's config: dotenv files, and the JSON, YAML and TOML files that the \
    user has listed. Use these tools and do not open those files. Secrets show as ***redacted***, and you never need their \
    values: services get them from git env, and env_request asks the user for one that is missing. A change is backed up, \
    restarts the services that it affects, and is rolled back if they do not come up. Paths start at the root of the work tree.";

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        let policy = match self.policy.writes {
            Writes::Apply => "",
            Writes::Stage => {
                " Here changes are only staged: they take effect when the user runs `git env apply`."
            }
            Writes::Never => " Here the user allows no changes.",
        };
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("git-env", env!("CARGO_PKG_VERSION")))
            .with_instructions([INSTRUCTIONS, policy].concat())
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        Ok(ListToolsResult::with_all_items(
            self.tools.iter().map(|tool| tool.listing.clone()).collect(),
        ))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let client = context.client_info().map_or("unnamed".into(), |client| client.name);
        let caller = Caller::agent(&client).in_environment(self.policy.environment.clone());
        let (policy, tools) = (self.policy.clone(), Arc::clone(&self.tools));
        // A change runs to its end even if the client gives up on it, and pings are answered meanwhile.
        let result =
            tokio::task::spawn_blocking(move || tool::answer(&tools, request, caller, &policy))
                .await;
        result.map(Into::into).map_err(|_| ErrorData::internal_error("git env failed inside", None))
    }
}

/// Returns when the client closes stdin.
pub fn serve(policy: Policy) -> Result<()> {
    let tools =
        looking::tools(policy.writes).into_iter().chain(changing::tools(policy.writes)).collect();
    let failed = |what: &str| Error::new(Kind::Io, format!("the MCP server {what}"));
    let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build();
    runtime.map_err(|cause| failed(&format!("cannot start: {cause}")))?.block_on(async {
        match (Server { policy, tools }).serve(rmcp::transport::stdio()).await {
            Ok(running) => running.waiting().await.map(drop).map_err(|_| failed("failed inside")),
            Err(ServerInitializeError::ConnectionClosed(_)) => Ok(()),
            // The cause would quote the message.
            Err(_) => Err(failed("did not get the opening that the protocol asks for")),
        }
    })
}
