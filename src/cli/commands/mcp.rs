//! `git env mcp`

use crate::cli::ui::Exit;
use crate::error::{Error, Kind, Result};
use crate::mcp::{self, Policy, Writes};
use crate::workspace::Caller;

#[derive(clap::Args)]
#[command(after_help = "Example:\n  claude mcp add git-env -- git env mcp --stage-only")]
pub struct Args {
    /// Leave the agent's changes for `git env apply`
    #[arg(long, conflicts_with = "read_only")]
    stage_only: bool,
    /// Offer no tool that writes
    #[arg(long)]
    read_only: bool,
    /// Show a secret when a tool is asked to, and audit that
    #[arg(long)]
    allow_reveal: bool,
}

/// A client shows little of a server that does not start, so a missing repository is told by each tool.
pub fn run(caller: &Caller, args: Args) -> Result<Exit> {
    if caller.reveal {
        return Err(Error::new(Kind::Usage, "--reveal is not for the MCP server")
            .hint("`--allow-reveal` lets its tools be asked for secrets"));
    }
    let writes = match (args.read_only, args.stage_only) {
        (true, _) => Writes::Never,
        (_, true) => Writes::Stage,
        _ => Writes::Apply,
    };
    mcp::serve(Policy {
        writes,
        allows_reveal: args.allow_reveal,
        environment: caller.environment.clone(),
    })
    .map(|()| Exit::Done)
}
