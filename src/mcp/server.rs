//! Speaks the MCP protocol on stdin and stdout.

use std::sync::Arc;

use rmcp::model::{
    CallToolRequestParams, CallToolResponse, Implementation, ListToolsResult,
    PaginatedRequestParams, ServerCapabilities, ServerConfig,
};
use rmcp::service::{RequestContext, ServerInitializeError};
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};

use super::policy::{Policy, Writes};
use super::tool::{self, Tool};
use super::{read_tools, write_tools};
use crate::error::{Error, Kind, Result};
use crate::project::Caller;

struct Server {
    policy: Policy,
    tools: Arc<[Tool]>,
}

const INSTRUCTIONS: &str = "Reads and changes this project's config: dotenv files, and the JSON, YAML, TOML, properties and INI files that the \
    user has listed. Use these tools and do not open those files. Secrets show as ***redacted***, and you never need their \
    values: services get them from git env, and env_request asks the user for a missing secret. A change is backed up, \
    restarts the services that it affects, and is rolled back if they do not become ready. Paths are relative to the work tree root.";

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        let policy_text = match self.policy.writes {
            Writes::Apply => "",
            Writes::Stage => {
                " This server only stages changes: they take effect when the user runs `git env apply`."
            }
            Writes::Never => " This server is read-only.",
        };
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("git-env", env!("CARGO_PKG_VERSION")))
            .with_instructions([INSTRUCTIONS, policy_text].concat())
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        Ok(ListToolsResult::with_all_items(
            self.tools.iter().map(|tool| tool.definition.clone()).collect(),
        ))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let client = context.client_info().map_or("unnamed".into(), |client| client.name);
        let caller = Caller::agent(&client);
        let policy = self.policy.clone();
        let tools = Arc::clone(&self.tools);
        // On its own thread, a change runs to its end even if the client cancels the call, and the
        // server can answer pings in the meantime.
        let result = tokio::task::spawn_blocking(move || {
            tool::handle_call(&tools, request, caller, &policy)
        })
        .await;
        result
            .map(Into::into)
            .map_err(|_| ErrorData::internal_error("internal error in git env", None))
    }
}

/// Runs the server until the client closes stdin.
pub fn serve(policy: Policy) -> Result<()> {
    let mut tools = read_tools::tools();
    tools.extend(write_tools::tools(policy.writes));
    let server = Server { policy, tools: tools.into() };
    let error = |problem: &str| Error::new(Kind::Io, format!("the MCP server {problem}"));
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_time()
        .build()
        .map_err(|cause| error(&format!("cannot start: {cause}")))?;
    runtime.block_on(async {
        match server.serve(rmcp::transport::stdio()).await {
            Ok(running) => {
                running.waiting().await.map(drop).map_err(|_| error("had an internal error"))
            }
            Err(ServerInitializeError::ConnectionClosed(_)) => Ok(()),
            // The cause is left out, because it quotes the client's message.
            Err(_) => Err(error("did not receive a valid `initialize` request")),
        }
    })
}
