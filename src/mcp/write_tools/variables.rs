//! `env_set` and `environment_modify`: set and remove variables.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Deserialize;

use crate::edit::{self, KeyPackages, SecretGenerator, SetRequest};
use crate::error::{Error, Kind, Result};
use crate::format::EditOp;
use crate::hub;
use crate::mcp::call::{Call, RestartService};
use crate::mcp::tool::{Effect, Tool};
use crate::project::Unattended;
use crate::query::{self, Reach};
use crate::transaction::Outcome;
use crate::value::Value;

pub fn set_tool() -> Tool {
    Tool::new(
        "env_set",
        Effect::Replaces,
        "Set one variable, in the file that supplies it, and restart the running services that it affects. The value is plain text. For several at once, to remove one, or to generate a random secret, use environment_modify. Never make up a real credential: use env_request.",
        set,
    )
}

pub fn modify_tool() -> Tool {
    Tool::new(
        "environment_modify",
        Effect::Replaces,
        "Set and remove several variables as one change, with one restart. Returns each change, and each restart with its old and new pid. If a service does not become ready, everything is rolled back.",
        modify,
    )
}

/// The largest integer that a JSON client with 64-bit floats cannot have rounded.
const MAX_EXACT_INTEGER: u64 = (1 << 53) - 1;

/// Give decimals and very large integers as strings.
#[derive(Deserialize, JsonSchema)]
#[serde(untagged, expecting = "a value of another type, expected a string, a number or a boolean")]
enum Scalar {
    Text(String),
    Number(serde_json::Number),
    Boolean(bool),
}

impl Scalar {
    fn into_text(self) -> Result<String> {
        match self {
            Self::Text(text) => Ok(text),
            Self::Boolean(boolean) => Ok(boolean.to_string()),
            Self::Number(number) => match number.as_i64() {
                Some(integer) if integer.unsigned_abs() <= MAX_EXACT_INTEGER => {
                    Ok(integer.to_string())
                }
                // The client may already have rewritten the number, so its original text is lost.
                _ => {
                    let message = "JSON may have altered this number (for example, 3.10 becomes \
                                   3.1); nothing was changed";
                    Err(Error::new(Kind::Usage, message).hint_text("give the number as a string"))
                }
            },
        }
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct SetArguments {
    name: String,
    value: Scalar,
    /// By default, the file that the app reads it from; for JSON, YAML, TOML or INI, the name is a path such as `database.pool`
    file: Option<String>,
    /// Use the config files of this service, or of the package in this directory
    service: Option<String>,
    /// Override it in this work tree without changing any file
    #[serde(default)]
    temporary: bool,
    /// A tag for finding or undoing related changes
    correlation_id: Option<String>,
}

fn set(
    call: &mut Call,
    SetArguments { name, value, file, service, temporary, correlation_id }: SetArguments,
) -> Result<Outcome> {
    let changes = [(name, Some(value))].into();
    let permanent = Some(!temporary);
    modify(
        call,
        ModifyArguments {
            changes,
            file,
            service,
            permanent,
            correlation_id,
            ..ModifyArguments::default()
        },
    )
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct ModifyArguments {
    /// New values by name; null removes the variable
    changes: BTreeMap<String, Option<Scalar>>,
    /// Names that each get a random secret which is never shown, such as a session key
    #[serde(default)]
    generate: Vec<String>,
    /// Use the config files of this service, or of the package in this directory
    service: Option<String>,
    /// By default, the files that the app reads them from
    file: Option<String>,
    /// true by default; false overrides them in this work tree without changing any file
    permanent: Option<bool>,
    restart_service: Option<RestartService>,
    /// How long a restarted service may take to become ready, instead of its configured timeout
    timeout_ms: Option<u64>,
    /// A tag for finding or undoing related changes
    correlation_id: Option<String>,
}

fn modify(call: &mut Call, arguments: ModifyArguments) -> Result<Outcome> {
    call.set_correlation_id(arguments.correlation_id.as_deref())?;
    call.set_ready_timeout(arguments.timeout_ms)?;
    call.select_package(arguments.service.as_deref())?;
    let mut assignments = Vec::new();
    for (name, value) in arguments.changes {
        let op = match value {
            Some(value) => EditOp::Literal(Value::new(value.into_text()?)),
            None => EditOp::Unset,
        };
        assignments.push((name, op));
    }
    let file = call.optional_config_file(arguments.file.as_deref())?;
    if !arguments.generate.is_empty() {
        let generator = SecretGenerator {
            project: &call.project,
            selection: &call.selection,
            file: file.as_ref(),
            length: None,
            allow_invalid: false,
        };
        let keys: Vec<_> = arguments.generate.iter().map(String::as_str).collect();
        assignments.extend(generator.assignments(&keys)?);
    }
    let options = RestartService::options(arguments.restart_service);
    let find_packages = |reach| {
        let Call { project, selection, .. } = &*call;
        query::packages_to_change(project, selection, &assignments, reach, &mut Unattended)
    };
    let outcome = match (arguments.permanent, file) {
        (Some(false), Some(_)) => Err(Error::new(
            Kind::Usage,
            "a temporary override is not stored in a file, so `file` cannot be used",
        )),
        (Some(false), None) => {
            call.require_apply("a temporary override")?;
            edit::set_temporary(
                &call.project,
                &call.selection,
                &assignments,
                &find_packages(Reach::Temporary)?,
                &options,
                &mut Unattended,
            )
        }
        (_, file) => {
            let packages =
                if file.is_some() { KeyPackages::new() } else { find_packages(Reach::OneFile)? };
            let request = SetRequest {
                assignments,
                file,
                packages,
                timing: call.timing(),
                ..SetRequest::default()
            };
            hub::set(&call.project, &call.selection, &request, &options, &mut Unattended)
        }
    };
    Ok(call.finish_change(outcome?))
}
