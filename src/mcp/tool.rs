//! Defines a tool from a Rust function, and turns a call of the tool into its JSON result.

use std::sync::Arc;

use rmcp::model::{
    self, CallToolRequestParams, CallToolResult, ContentBlock, JsonObject, ToolAnnotations,
};
use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value as Json, json};

use super::call::Call;
use super::policy::{Policy, Writes};
use super::{hints, size_limit};
use crate::diagnostic::Notes;
use crate::error::{Error, Kind, Result};
use crate::project::{Caller, Project};
use crate::secret::Redactor;
use crate::value::Value;
use crate::wording::{Messages, WithMessages};

/// What a tool does to the project. Clients see this as the tool's annotations.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Effect {
    Reads,
    /// Writes something new, and replaces nothing.
    Adds,
    /// May overwrite or remove something.
    Replaces,
}

type Handler = Box<dyn Fn(&mut Call, Json) -> Result<Json> + Send + Sync>;

pub struct Tool {
    /// The entry in the list of tools.
    pub definition: model::Tool,
    handler: Handler,
}

/// The JSON schema of `T`. It has no `$ref`, because some clients cannot follow references.
fn schema<T: JsonSchema>(settings: SchemaSettings) -> Arc<JsonObject> {
    let settings = settings.with(|settings| {
        settings.inline_subschemas = true;
        settings.meta_schema = None;
    });
    let mut object = settings
        .into_generator()
        .into_root_schema_for::<T>()
        .as_object()
        .cloned()
        .unwrap_or_default();
    object.retain(|field, _| field != "title" && field != "description");
    object.insert("type".into(), "object".into());
    Arc::new(object)
}

impl Tool {
    /// Defines a tool that calls `run`. The argument type `A` and the result type `O` provide the
    /// tool's input and output schemas.
    pub fn new<A, O>(
        name: &'static str,
        effect: Effect,
        description: &'static str,
        run: fn(&mut Call, A) -> Result<O>,
    ) -> Self
    where
        A: DeserializeOwned + JsonSchema + 'static,
        O: Serialize + JsonSchema + 'static,
    {
        let annotations = ToolAnnotations::new()
            .read_only(effect == Effect::Reads)
            .destructive(effect == Effect::Replaces);
        let definition =
            model::Tool::new(name, description, schema::<A>(SchemaSettings::draft2020_12()))
                .with_raw_output_schema(schema::<WithMessages<O>>(
                    SchemaSettings::draft2020_12().for_serialize(),
                ))
                .with_annotations(annotations.open_world(false));
        let handler = move |call: &mut Call, arguments| {
            let arguments =
                serde_json::from_value(arguments).map_err(|cause| invalid_arguments(&cause))?;
            Ok(serde_json::to_value(run(call, arguments)?).unwrap_or_default())
        };
        Self { definition, handler: Box::new(handler) }
    }
}

/// Serde's message quotes the unexpected value, which may be a secret. This keeps only the part
/// that says what was expected, or else redacts everything that looks like a secret.
fn invalid_arguments(cause: &serde_json::Error) -> Error {
    let message = cause.to_string();
    let detail = match message.rsplit_once(", expected ") {
        Some((_, expected)) if !message.starts_with("unknown field") => {
            format!("expected {expected}")
        }
        _ => {
            let start = Value::new(&message[..message.floor_char_boundary(400)]);
            Redactor::by_shape().text(&start).to_string()
        }
    };
    Error::new(Kind::Usage, format!("the arguments do not fit the tool's schema: {detail}"))
}

/// Runs the requested tool. A failure is also a result, so the server keeps running.
pub fn handle_call(
    tools: &[Tool],
    request: CallToolRequestParams,
    caller: Caller,
    policy: &Policy,
) -> CallToolResult {
    let notes = Notes::default();
    let with_messages = |body| {
        let messages = Messages::with_hint_text(notes.take(), hints::text);
        json!(WithMessages { body, messages })
    };
    match run_tool(tools, request, caller, policy, &notes) {
        Ok(Output { body, has_failed: false }) => CallToolResult::structured(with_messages(body)),
        Ok(Output { body, has_failed: true }) => {
            CallToolResult::structured_error(with_messages(body))
        }
        // An error is sent as text, because some clients check all structured content against the
        // tool's output schema.
        Err(mut error) => {
            if let Some(hint) = error.hint.take() {
                error = error.hint_text(hints::text(&hint));
            }
            let body = with_messages(json!({ "error": error }));
            CallToolResult::error(vec![ContentBlock::text(body.to_string())])
        }
    }
}

/// The result of a tool that ran to its end.
struct Output {
    body: Json,
    has_failed: bool,
}

fn run_tool(
    tools: &[Tool],
    request: CallToolRequestParams,
    caller: Caller,
    policy: &Policy,
    notes: &Notes,
) -> Result<Output> {
    let tool = find_tool(tools, &request.name, policy)?;
    // Each call opens the project again, because the user may have changed it since the last call.
    let mut call = Call::new(Project::open(caller, notes.clone(), true)?, policy)?;
    let body = (tool.handler)(&mut call, request.arguments.unwrap_or_default().into())?;
    Ok(Output { body: size_limit::truncate(body, &call)?, has_failed: call.has_failed })
}

fn find_tool<'a>(tools: &'a [Tool], name: &str, policy: &Policy) -> Result<&'a Tool> {
    if let Some(tool) = tools.iter().find(|tool| tool.definition.name == name) {
        return Ok(tool);
    }
    let error = Error::new(Kind::Usage, "unknown tool name");
    Err(match policy.writes {
        Writes::Apply => error.suggest(name, tools.iter().map(|tool| &*tool.definition.name)),
        Writes::Stage | Writes::Never => error.hint_text(
            "the user started the server with --stage-only or --read-only, which disables some tools",
        ),
    })
}
