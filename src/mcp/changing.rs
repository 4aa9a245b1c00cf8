//! The tools that write, and the halves of two of them that only read.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Writes;
use super::call::{Call, RestartService, Unattended};
use super::tool::Effect::{Adds, Reads, Replaces};
use super::tool::Tool;
use crate::change::{self, Asked, Options, Outcome, Request, SnapshotInfo, Timing};
use crate::error::{Error, Kind, Result};
use crate::format::Setting;
use crate::hub::{self, SyncRequest, Synced};
use crate::query::{self, Snapshots};
use crate::run::{self, Choices, ExportFormat, ExportRequest, Exported};
use crate::service::{self, Controlled, Order};
use crate::store::Status;
use crate::value::{Content, Value};

pub fn tools(writes: Writes) -> Vec<Tool> {
    if writes == Writes::Never {
        return Vec::new();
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
            "Set and remove several variables as one change, with one restart. Returns each change, and each restart with its old and new pid. If a service does not come up, everything is rolled back.",
            modify,
        ),
        Tool::new(
            "config_write",
            Replaces,
            "Replace a whole config file, for changes to its comments or structure. Start from config_read's content: each ***redacted*** that you leave in its place keeps the value that it stands for.",
            write,
        ),
        Tool::new(
            "snapshot",
            Replaces,
            "Keep and bring back all config files. `create` one before an experiment, `list` them, or `restore` one, which also restarts the services that it affects.",
            snapshot,
        ),
        Tool::new(
            "env_export",
            Adds,
            "Give the variables as dotenv, JSON or shell text, or write them to a new ignored file. Secrets are left out, and named in `withheld`.",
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
            "Restart a service on the current values, or start it if it is stopped, and wait until it is ready. One that the user started by hand is left alone.",
            restart,
        ),
        Tool::new(
            "hub_env_sync",
            Replaces,
            "Copy values, secrets included and unseen, between work trees or registered repositories. With no arguments, it gives this work tree the main one's ignored config files. It never deletes a key. env_undo takes back only what came into this work tree.",
            hub_sync,
        ),
    ];
    if writes == Writes::Apply {
        tools.push(Tool::new("env_undo", Replaces, "Take back your own last change in this work tree, or all of yours with a correlation id, and restart the services that this affects. Called again, it goes further back.", undo));
    }
    tools
}

pub fn reading_halves() -> [Tool; 2] {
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
        /// Works only if the user has allowed it, and is audited
        #[serde(default)]
        include_secrets: bool,
    }
    [
        Tool::new(
            "snapshot",
            Reads,
            "List the snapshots of the config files, newest first.",
            |call, ListArguments { operation: OnlyList::List, service }| {
                call.aim(service.as_deref())?;
                query::snapshots(&call.workspace, false)
            },
        ),
        Tool::new(
            "env_export",
            Reads,
            "Give the variables as dotenv, JSON or shell text. Secrets are left out, and named in `withheld`.",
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
    Switch(bool),
}

impl Scalar {
    fn setting(self) -> Result<Setting> {
        Ok(Setting::Literal(Value::new(match self {
            Self::Text(text) => text,
            Self::Number(number) => match number.as_i64() {
                Some(integer) if integer.unsigned_abs() <= MAX_EXACT_INTEGER => integer.to_string(),
                // The client may have rewritten it already, so not even the raw message would help.
                _ => {
                    let message = "JSON may have changed this number, as it turns 3.10 into 3.1; nothing was changed";
                    return Err(Error::new(Kind::Usage, message).hint("give it as a string"));
                }
            },
            Self::Switch(switch) => switch.to_string(),
        })))
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct SetArguments {
    name: String,
    value: Scalar,
    /// By default, the file that the app reads it from; for JSON, YAML or TOML, the name is a path such as `database.pool`
    file: Option<String>,
    /// Change it as this service sees the files
    service: Option<String>,
    /// Override it in this work tree, and touch no file
    #[serde(default)]
    temporary: bool,
    /// A tag, to find or undo related changes by
    correlation_id: Option<String>,
}

fn set(
    call: &mut Call,
    SetArguments { name, value, file, service, temporary, correlation_id }: SetArguments,
) -> Result<Outcome> {
    let (changes, permanent) = ([(name, Some(value))].into(), Some(!temporary));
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
    /// Change them as this service sees the files
    service: Option<String>,
    /// By default, the files that the app reads them from
    file: Option<String>,
    /// true by default; false overrides them in this work tree, and touches no file
    permanent: Option<bool>,
    restart_service: Option<RestartService>,
    /// How long a restarted service may take to become ready, in place of its own setting
    timeout_ms: Option<u64>,
    /// A tag, to find or undo related changes by
    correlation_id: Option<String>,
}

fn modify(call: &mut Call, arguments: ModifyArguments) -> Result<Outcome> {
    call.tag(arguments.correlation_id.as_deref())?;
    call.wait_for(arguments.timeout_ms)?;
    call.aim(arguments.service.as_deref())?;
    let settings = arguments
        .changes
        .into_iter()
        .map(|(name, value)| Ok((name, value.map_or(Ok(Setting::Unset), Scalar::setting)?)));
    let (settings, options) =
        (settings.collect::<Result<Vec<_>>>()?, RestartService::options(arguments.restart_service));
    let outcome = match (arguments.permanent, call.optional_file(arguments.file.as_deref())?) {
        (Some(false), Some(_)) => {
            Err(Error::new(Kind::Usage, "a temporary override is in no file"))
        }
        (Some(false), None) => {
            call.check_applies("a temporary override")?;
            change::set_temporary(&call.workspace, &settings, &options, &mut Unattended)
        }
        (_, file) => {
            let request = Request { settings, file, timing: call.timing(), ..Request::default() };
            change::set(&call.workspace, &request, &options, &mut Unattended)
        }
    };
    Ok(call.conclude(outcome?))
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct WriteArguments {
    file: String,
    /// All of the new text
    content: String,
    restart_service: Option<RestartService>,
    /// A tag, to find or undo related changes by
    correlation_id: Option<String>,
    /// If git tracks the file, also stage it for the next commit
    #[serde(default)]
    git_add: bool,
}

fn write(call: &mut Call, arguments: WriteArguments) -> Result<Outcome> {
    call.tag(arguments.correlation_id.as_deref())?;
    arguments.git_add.then(|| call.check_applies("git_add")).transpose()?;
    let (file, content) = (call.file(&arguments.file)?, Content::new(arguments.content));
    let options = Options {
        git_add: arguments.git_add,
        ..RestartService::options(arguments.restart_service)
    };
    let outcome =
        change::write(&call.workspace, &file, &content, call.timing(), &options, &mut Unattended)?;
    Ok(call.conclude(outcome))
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
    /// For `create`, a name to give it; for `restore`, the name of the one to bring back
    name: Option<String>,
    /// For `restore`, its id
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
    call.aim(service.as_deref())?;
    Ok(match operation {
        SnapshotOperation::Create => SnapshotOutcome::Created(change::create_snapshot(
            &call.workspace,
            name.as_deref(),
            &mut Unattended,
        )?),
        SnapshotOperation::List => {
            SnapshotOutcome::Listed(query::snapshots(&call.workspace, false)?)
        }
        SnapshotOperation::Restore => {
            call.check_applies("a restore")?;
            // Left to itself, a restore would take back the user's latest hand edit.
            let wanted = snapshot_id.or(name).ok_or_else(|| {
                Error::new(Kind::Usage, "a restore needs a snapshot_id or a name")
                    .hint("the operation `list` shows them")
            })?;
            let outcome = change::restore_snapshot(
                &call.workspace,
                Some(&wanted),
                None,
                &Options::default(),
                &mut Unattended,
            )?;
            SnapshotOutcome::Restored(call.conclude(outcome))
        }
    })
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct ExportArguments {
    /// By default, dotenv
    format: Option<ExportFormat>,
    /// As this service sees the files
    service: Option<String>,
    /// A new *.env, *.json or *.sh file in the work tree, such as `export.env`
    output_file: Option<String>,
    /// Works only if the user has allowed it, and is audited
    #[serde(default)]
    include_secrets: bool,
}

fn export(
    call: &mut Call,
    ExportArguments { format, service, output_file, include_secrets }: ExportArguments,
) -> Result<Exported> {
    call.reveal(include_secrets)?;
    call.aim(service.as_deref())?;
    let request = ExportRequest {
        format: format.unwrap_or(ExportFormat::Dotenv),
        choices: Choices::default(),
        without_secrets: !include_secrets,
        output: output_file.map(|typed| call.workspace.repo().root.join(typed)),
        allow_tracked: false,
    };
    run::export(&mut call.workspace, &request, &mut Unattended)
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct RequestArguments {
    name: String,
    /// What it is for, and where to get it; the user reads this
    reason: String,
    /// The service that needs it
    service: Option<String>,
    /// Ask although it has a value, as when a key has expired, or was declined; leave this out when you ask again
    #[serde(default)]
    replace: bool,
}

fn request(
    call: &mut Call,
    RequestArguments { name, reason, service, replace }: RequestArguments,
) -> Result<Asked> {
    call.aim(service.as_deref())?;
    change::request(&call.workspace, &name, &Value::new(reason), replace, &mut Unattended)
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct RestartArguments {
    /// By default, all that git env runs or that are declared
    service: Option<String>,
    /// How long it may take to become ready, in place of its own setting
    timeout_ms: Option<u64>,
    /// A tag for the log
    correlation_id: Option<String>,
}

fn restart(
    call: &mut Call,
    RestartArguments { service, timeout_ms, correlation_id }: RestartArguments,
) -> Result<Controlled> {
    call.tag(correlation_id.as_deref())?;
    call.wait_for(timeout_ms)?;
    let outcome =
        service::control(&call.workspace, Order::Restart, service.as_slice(), &mut Unattended)?;
    call.has_failed = outcome.status == Status::Failed;
    Ok(outcome)
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct UndoArguments {
    /// Take back all of your changes with this tag
    correlation_id: Option<String>,
}

fn undo(call: &mut Call, UndoArguments { correlation_id }: UndoArguments) -> Result<Outcome> {
    call.tag(correlation_id.as_deref())?;
    let outcome = change::undo(&call.workspace, &Options::default(), &mut Unattended)?;
    Ok(call.conclude(outcome))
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
) -> Result<Synced> {
    call.tag(correlation_id.as_deref())?;
    (keys.is_empty() && !dry_run)
        .then(|| call.check_applies("a sync of whole files"))
        .transpose()?;
    if !dry_run && (all || to.is_some()) {
        call.workspace.notes.note(
            "env_undo does not reach another work tree; the user can run `git env undo` there",
        );
    }
    let only_stages = call.timing() == Timing::Stage;
    let request = SyncRequest {
        keys,
        from,
        to: Vec::from_iter(to),
        all,
        only_stages,
        ..SyncRequest::default()
    };
    let synced = hub::sync(
        &call.workspace,
        &request,
        &Options { dry_run, ..Options::default() },
        &mut Unattended,
    )?;
    call.has_failed = !synced.is_success();
    Ok(synced)
}
