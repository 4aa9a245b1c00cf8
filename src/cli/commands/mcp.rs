//! `git env mcp`: starts the MCP server. This is the only file of the CLI that uses `crate::mcp`.

use crate::cli::ui::Exit;
use crate::error::{Error, Kind, Result};
use crate::project::Caller;

#[derive(clap::Args)]
#[command(after_help = "Example:\n  claude mcp add git-env -- git env mcp --stage-only")]
pub struct Args {
    /// Let the agent only stage changes; you apply them with `git env apply`
    #[arg(long, conflicts_with = "read_only")]
    stage_only: bool,
    /// Give the agent only tools that read
    #[arg(long)]
    read_only: bool,
    /// Let the agent request secret values (each request is recorded in the audit log)
    #[arg(long)]
    allow_reveal: bool,
}

/// Starts the server even outside a repository. MCP clients show few details when a server fails
/// to start, so each tool call reports the missing repository instead.
#[cfg(feature = "mcp")]
pub fn run(caller: &Caller, environment: Option<String>, args: Args) -> Result<Exit> {
    use crate::mcp::{self, Policy, Writes};

    if caller.reveal {
        return Err(Error::new(Kind::Usage, "--reveal cannot be used with the MCP server")
            .hint_text("use `--allow-reveal` to let the agent request secret values"));
    }
    let writes = match (args.read_only, args.stage_only) {
        (true, _) => Writes::Never,
        (_, true) => Writes::Stage,
        _ => Writes::Apply,
    };
    mcp::serve(Policy { writes, allows_reveal: args.allow_reveal, environment })
        .map(|()| Exit::Done)
}

#[cfg(not(feature = "mcp"))]
pub fn run(_: &Caller, _: Option<String>, _: Args) -> Result<Exit> {
    Err(Error::missing_feature(Kind::Usage, "mcp"))
}
