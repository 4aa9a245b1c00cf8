//! A tool: how it is listed, and the way from its arguments to its result.

use std::sync::Arc;

use rmcp::model::{
    self, CallToolRequestParams, CallToolResult, ContentBlock, JsonObject, ToolAnnotations,
};
use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value as Json, json};

use super::bound::bound;
use super::call::Call;
use super::{Policy, Writes};
use crate::error::{Error, Kind, Result};
use crate::notes::{Notes, WithRemarks};
use crate::secret::Redactor;
use crate::value::Value;
use crate::workspace::{Caller, Workspace};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Effect {
    Reads,
    /// Writes something new, and replaces nothing.
    Adds,
    Replaces,
}

type Run = Box<dyn Fn(&mut Call, Json) -> Result<Json> + Send + Sync>;

pub struct Tool {
    pub listing: model::Tool,
    run: Run,
}

/// Without references, which some clients cannot follow.
fn schema<T: JsonSchema>(settings: SchemaSettings) -> Arc<JsonObject> {
    let settings =
        settings.with(|settings| (settings.inline_subschemas, settings.meta_schema) = (true, None));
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
        let hints = ToolAnnotations::new()
            .read_only(effect == Effect::Reads)
            .destructive(effect == Effect::Replaces);
        let listing =
            model::Tool::new(name, description, schema::<A>(SchemaSettings::draft2020_12()))
                .with_raw_output_schema(schema::<WithRemarks<O>>(
                    SchemaSettings::draft2020_12().for_serialize(),
                ))
                .with_annotations(hints.open_world(false));
        let run = move |call: &mut Call, arguments| {
            let outcome =
                run(call, serde_json::from_value(arguments).map_err(|cause| misfit(&cause))?)?;
            Ok(serde_json::to_value(outcome).unwrap_or_default())
        };
        Self { listing, run: Box::new(run) }
    }
}

/// Serde quotes the value that it did not expect.
fn misfit(cause: &serde_json::Error) -> Error {
    let said = cause.to_string();
    let said = match said.rsplit_once(", expected ").filter(|_| !said.starts_with("unknown field"))
    {
        Some((_, expected)) => format!("expected {expected}"),
        None => Redactor::by_shape()
            .text(&Value::new(&said[..said.floor_char_boundary(400)]))
            .to_string(),
    };
    Error::new(Kind::Usage, format!("the arguments do not fit the tool's schema: {said}"))
}

/// Each call opens the work tree anew, since the user goes on working beside it.
pub fn answer(
    tools: &[Tool],
    request: CallToolRequestParams,
    caller: Caller,
    policy: &Policy,
) -> CallToolResult {
    let notes = Notes::default();
    let run = || {
        let names = || tools.iter().map(|tool| &*tool.listing.name);
        let tool =
            tools.iter().find(|tool| tool.listing.name == request.name).ok_or_else(|| {
                let error = Error::new(Kind::Usage, "this server offers no such tool");
                match policy.writes {
                    Writes::Apply => error.suggest(&request.name, names()),
                    _ => error
                        .hint("the user's choice of --stage-only or --read-only leaves some out"),
                }
            })?;
        let mut call = Call::new(Workspace::open(caller, notes.clone(), true)?, policy);
        let body = (tool.run)(&mut call, request.arguments.unwrap_or_default().into())?;
        Ok::<_, Error>((bound(body, &notes)?, call.has_failed))
    };
    let with_remarks = |body| json!(WithRemarks { body, remarks: notes.take() });
    match run() {
        Ok((body, false)) => CallToolResult::structured(with_remarks(body)),
        Ok((body, true)) => CallToolResult::structured_error(with_remarks(body)),
        // Some clients hold even an error's structured content to the output schema.
        Err(error) => {
            let error = json!({ "error": for_agents(error) });
            CallToolResult::error(vec![ContentBlock::text(with_remarks(error).to_string())])
        }
    }
}

/// Hints are worded for the command line. A flag is an argument here, or else for the user alone.
fn for_agents(error: Error) -> Error {
    let as_argument =
        |hint: String, name| hint.replace(&format!("`--{name}`"), &format!("`{name}`"));
    let reworded = |hint| match ["to", "all", "from"].into_iter().fold(hint, as_argument) {
        hint if ["--allow", "--reveal", "--yes"].iter().any(|flag| hint.contains(flag)) => {
            format!("{hint} (that flag is for the user: no argument overrides this)")
        }
        hint => hint,
    };
    Error { hint: error.hint.map(reworded), ..error }
}
