//! The tools that write. A read-only server offers limited versions of two of them.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::call::{Call, RestartService, Unattended};
use super::policy::Writes;
use super::tool::Effect::{Adds, Reads, Replaces};
use super::tool::Tool;
use crate::agent::{self, RequestOutcome};
use crate::edit::{self, SetRequest, Timing};
use crate::error::{Error, Kind, Result};
use crate::format::EditOp;
use crate::history::{self, SnapshotInfo};
use crate::hub::{self, SyncOutcome, SyncRequest};
use crate::query::{self, Snapshots};
use crate::run::{self, CommandOverrides, ExportFormat, ExportOutcome, ExportRequest};
use crate::service::{self, ControlOutcome, ServiceAction};
use crate::store::Status;
use crate::transaction::{Options, Outcome};
use crate::value::{Content, Value};

/// The tools that the user's choice of `writes` allows.
pub fn tools(writes: Writes) -> Vec<Tool> {
    if writes == Writes::Never {
        return read_only_versions().into();
    }
    let mut tools = vec![
        Tool::new(
            "env_set",
            Replaces,
            "Set one variable, in the file that supplies it, and restart the running services that it affects. The value is plain text. For several at once, or to remove one, use environment_modify. Never make up a real credential: use env_request.",
            set,
        ),
        Tool::new(
            "environment_modify",
            Replaces,
            "Set and remove several variables as one change, with one restart. Returns each change, and each restart with its old and new pid. If a service does not become ready, everything is rolled back.",
            modify,
        ),
        Tool::new(
            "config_write",
            Replaces,
            "Replace a whole config file, for changes to its comments or structure. Start from config_read's content: each ***redacted*** that you leave in place keeps its secret value.",
            write,
        ),
        Tool::new(
            "snapshot",
            Replaces,
            "Save and restore all config files. `create` a snapshot before an experiment, `list` snapshots, or `restore` one, which also restarts the affected services.",
            snapshot,
        ),
        Tool::new(
            "env_export",
            Adds,
            "Return the variables as dotenv, JSON or shell text, or write them to a new ignored file. Secrets are left out, and named in `withheld`.",
            export,
        ),
        Tool::new(
            "env_request",
            Adds,
            "Ask the user to set a variable whose value you should not see, such as an API key. Returns at once; call it again to learn whether `status` has become `set` or `declined`.",
            request,
        ),
        Tool::new(
            "service_restart",
            Replaces,
            "Restart a service with the current values, or start it if it is stopped, and wait until it is ready. A service that the user started manually is skipped.",
            restart,
        ),
        Tool::new(
            "hub_env_sync",
            Replaces,
            "Copy values between work trees or registered repositories, including secrets, without showing them. With no arguments, it copies the main work tree's ignored config files here. It never deletes a key. env_undo undoes only changes to this work tree.",
            hub_sync,
        ),
    ];
    if writes == Writes::Apply {
        tools.push(Tool::new("env_undo", Replaces, "Undo your own last change in this work tree, or all your changes with a correlation id, and restart the affected services. Call it again to go further back.", undo));
    }
    tools
}

/// `snapshot` and `env_export`, without the arguments that make them write.
fn read_only_versions() -> [Tool; 2] {
    #[derive(Deserialize, JsonSchema)]
    #[serde(rename_all = "snake_case")]
    enum OnlyList {
        List,
    }
    #[derive(Deserialize, JsonSchema)]
    #[serde(deny_unknown_fields)]
    struct ListArguments {
        operation: OnlyList,
        service: Option<String>,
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
    [
        Tool::new(
            "snapshot",
            Reads,
            "List the snapshots of the config files, newest first.",
            |call, ListArguments { operation: OnlyList::List, service }| {
                call.select_service(service.as_deref())?;
                query::snapshots(&call.project, &call.selection, false)
            },
        ),
        Tool::new(
            "env_export",
            Reads,
            "Return the variables as dotenv, JSON or shell text. Secrets are left out, and named in `withheld`.",
            |call, TextArguments { format, service, include_secrets }| {
                export(
                    call,
                    ExportArguments { format, service, include_secrets, output_file: None },
                )
            },
        ),
    ]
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
    /// By default, the file that the app reads it from; for JSON, YAML or TOML, the name is a path such as `database.pool`
    file: Option<String>,
    /// Use this service's config files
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
    /// Use this service's config files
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
    call.select_service(arguments.service.as_deref())?;
    let mut assignments = Vec::new();
    for (name, value) in arguments.changes {
        let op = match value {
            Some(value) => EditOp::Literal(Value::new(value.into_text()?)),
            None => EditOp::Unset,
        };
        assignments.push((name, op));
    }
    let options = RestartService::options(arguments.restart_service);
    let outcome = match (arguments.permanent, call.optional_config_file(arguments.file.as_deref())?)
    {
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
                &options,
                &mut Unattended,
            )
        }
        (_, file) => {
            let request =
                SetRequest { assignments, file, timing: call.timing(), ..SetRequest::default() };
            edit::set(&call.project, &call.selection, &request, &options, &mut Unattended)
        }
    };
    Ok(call.finish_change(outcome?))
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

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum SnapshotOperation {
    Create,
    List,
    Restore,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct SnapshotArguments {
    operation: SnapshotOperation,
    /// For `create`, a name to give it; for `restore`, the snapshot's name
    name: Option<String>,
    /// For `restore`, the snapshot's id
    snapshot_id: Option<String>,
    /// Only this service's files
    service: Option<String>,
}

#[derive(Serialize, JsonSchema)]
#[serde(untagged)]
enum SnapshotOutcome {
    Created(SnapshotInfo),
    Listed(Snapshots),
    Restored(Outcome),
}

fn snapshot(
    call: &mut Call,
    SnapshotArguments { operation, name, snapshot_id, service }: SnapshotArguments,
) -> Result<SnapshotOutcome> {
    call.select_service(service.as_deref())?;
    Ok(match operation {
        SnapshotOperation::Create => SnapshotOutcome::Created(history::create_snapshot(
            &call.project,
            &call.selection,
            name.as_deref(),
            &mut Unattended,
        )?),
        SnapshotOperation::List => {
            SnapshotOutcome::Listed(query::snapshots(&call.project, &call.selection, false)?)
        }
        SnapshotOperation::Restore => {
            call.require_apply("a restore")?;
            // Without an id or a name, a restore would revert the user's latest manual edit.
            let id_or_name = snapshot_id.or(name).ok_or_else(|| {
                Error::new(Kind::Usage, "a restore needs a snapshot_id or a name")
                    .hint_text("use the operation `list` to see the snapshots")
            })?;
            let outcome = history::restore_snapshot(
                &call.project,
                &call.selection,
                Some(&id_or_name),
                None,
                &Options::default(),
                &mut Unattended,
            )?;
            SnapshotOutcome::Restored(call.finish_change(outcome))
        }
    })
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

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct RestartArguments {
    /// By default, all declared services and all that git env runs
    service: Option<String>,
    /// How long it may take to become ready, instead of its configured timeout
    timeout_ms: Option<u64>,
    /// A tag for the log
    correlation_id: Option<String>,
}

fn restart(
    call: &mut Call,
    RestartArguments { service, timeout_ms, correlation_id }: RestartArguments,
) -> Result<ControlOutcome> {
    call.set_correlation_id(correlation_id.as_deref())?;
    call.set_ready_timeout(timeout_ms)?;
    let outcome = service::control(
        &call.project,
        &call.selection,
        ServiceAction::Restart,
        service.as_slice(),
        &mut Unattended,
    )?;
    call.has_failed = outcome.status == Status::Failed;
    Ok(outcome)
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct UndoArguments {
    /// Undo all of your changes with this tag
    correlation_id: Option<String>,
}

fn undo(call: &mut Call, UndoArguments { correlation_id }: UndoArguments) -> Result<Outcome> {
    call.set_correlation_id(correlation_id.as_deref())?;
    let outcome =
        history::undo(&call.project, &call.selection, None, &Options::default(), &mut Unattended)?;
    Ok(call.finish_change(outcome))
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct SyncArguments {
    /// By default, every ignored config file
    #[serde(default)]
    keys: Vec<String>,
    /// A member's name or branch; by default the main work tree, or with `to` or `all`, this one
    from: Option<String>,
    /// By default, this work tree
    to: Option<String>,
    /// To every other member
    #[serde(default)]
    all: bool,
    /// Show what would change, and change nothing
    #[serde(default)]
    dry_run: bool,
    /// A tag for the log of each work tree that changes
    correlation_id: Option<String>,
}

fn hub_sync(
    call: &mut Call,
    SyncArguments { keys, from, to, all, dry_run, correlation_id }: SyncArguments,
) -> Result<SyncOutcome> {
    call.set_correlation_id(correlation_id.as_deref())?;
    if keys.is_empty() && !dry_run {
        call.require_apply("a sync of whole files")?;
    }
    if !dry_run && (all || to.is_some()) {
        call.note(
            "env_undo cannot undo changes in another work tree; the user can run `git env undo` there",
        );
    }
    let only_stages = call.timing() == Timing::Stage;
    let request = SyncRequest {
        keys,
        from,
        to: Vec::from_iter(to),
        all,
        stage_only: only_stages,
        ..SyncRequest::default()
    };
    let outcome = hub::sync(
        &call.project,
        &call.selection,
        &request,
        &Options { dry_run, ..Options::default() },
        &mut Unattended,
    )?;
    call.has_failed = !outcome.is_success();
    Ok(outcome)
}
