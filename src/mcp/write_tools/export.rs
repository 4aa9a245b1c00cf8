//! `env_export`: returns the variables as text, or writes them to a new file.

use schemars::JsonSchema;
use serde::Deserialize;

use crate::error::Result;
use crate::mcp::call::Call;
use crate::mcp::tool::{Effect, Tool};
use crate::project::Unattended;
use crate::run::{self, CommandOverrides, ExportFormat, ExportOutcome, ExportRequest};

pub fn tool() -> Tool {
    Tool::new(
        "env_export",
        Effect::Adds,
        "Return the variables as dotenv, JSON or shell text, or write them to a new ignored file. Secrets are left out, and named in `withheld`.",
        export,
    )
}

/// The version for a read-only server, which cannot write a file.
pub fn read_only_tool() -> Tool {
    Tool::new(
        "env_export",
        Effect::Reads,
        "Return the variables as dotenv, JSON or shell text. Secrets are left out, and named in `withheld`.",
        export_text,
    )
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct TextArguments {
    format: Option<ExportFormat>,
    service: Option<String>,
    /// Requires the user's permission, and is logged
    #[serde(default)]
    include_secrets: bool,
}

fn export_text(
    call: &mut Call,
    TextArguments { format, service, include_secrets }: TextArguments,
) -> Result<ExportOutcome> {
    export(call, ExportArguments { format, service, include_secrets, output_file: None })
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct ExportArguments {
    /// By default, dotenv
    format: Option<ExportFormat>,
    /// Use this service's config files
    service: Option<String>,
    /// A new *.env, *.json or *.sh file in the work tree, such as `export.env`
    output_file: Option<String>,
    /// Requires the user's permission, and is logged
    #[serde(default)]
    include_secrets: bool,
}

fn export(
    call: &mut Call,
    ExportArguments { format, service, output_file, include_secrets }: ExportArguments,
) -> Result<ExportOutcome> {
    call.set_reveal(include_secrets)?;
    call.select_service(service.as_deref())?;
    let request = ExportRequest {
        format: format.unwrap_or(ExportFormat::Dotenv),
        overrides: CommandOverrides::default(),
        without_secrets: !include_secrets,
        output: output_file.map(|path| call.project.repo().root.join(path)),
        allow_tracked: false,
    };
    run::export(&call.project, &call.selection, &request, &mut Unattended)
}
