//! `config_write`: replaces the text of a config file.

use schemars::JsonSchema;
use serde::Deserialize;

use crate::edit;
use crate::error::Result;
use crate::mcp::call::{Call, RestartService};
use crate::mcp::tool::{Effect, Tool};
use crate::project::Unattended;
use crate::transaction::{Options, Outcome};
use crate::value::Content;

pub fn tool() -> Tool {
    Tool::new(
        "config_write",
        Effect::Replaces,
        "Replace a whole config file, for changes to its comments or structure. Start from config_read's content: each ***redacted*** that you leave in place keeps its secret value.",
        write,
    )
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct WriteArguments {
    file: String,
    /// The complete new text
    content: String,
    restart_service: Option<RestartService>,
    /// A tag for finding or undoing related changes
    correlation_id: Option<String>,
    /// If git tracks the file, also stage it for the next commit
    #[serde(default)]
    git_add: bool,
}

fn write(call: &mut Call, arguments: WriteArguments) -> Result<Outcome> {
    call.set_correlation_id(arguments.correlation_id.as_deref())?;
    if arguments.git_add {
        call.require_apply("git_add")?;
    }
    let file = call.config_file(&arguments.file)?;
    let content = Content::new(arguments.content);
    let options = Options {
        git_add: arguments.git_add,
        ..RestartService::options(arguments.restart_service)
    };
    let outcome = edit::write(
        &call.project,
        &call.selection,
        &file,
        &content,
        call.timing(),
        &options,
        &mut Unattended,
    )?;
    Ok(call.finish_change(outcome))
}
