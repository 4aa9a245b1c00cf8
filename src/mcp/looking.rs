//! The tools that only read.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Writes;
use super::call::{Call, Unattended};
use super::tool::Effect::Reads;
use super::tool::Tool;
use crate::check::{self, Checked};
use crate::error::{Kind, Result};
use crate::fs::TreePath;
use crate::hub::{self, Differences};
use crate::notes::listed;
use crate::query::{self, Explanation, FileView, Filter, Listing, Log};
use crate::scan::{self, Scan};
use crate::secret::Shown;
use crate::service::{self, Inspection, Logs};

pub fn tools(writes: Writes) -> Vec<Tool> {
    let mut tools = vec![
        Tool::new(
            "env_list",
            Reads,
            "List the project's variables as its files give them, each with its source, whether it is a secret, and the sources that it overrides. Start here. For what a running process holds, use environment_inspect.",
            list,
        ),
        Tool::new(
            "env_get",
            Reads,
            "Get one variable: its value (masked if secret), the file and line that supply it, what it is built from, and the values that it hides. Fails if it is not set.",
            get,
        ),
        Tool::new(
            "environment_inspect",
            Reads,
            "Show the running services: pid, ports, config files, and the variables that each process really holds, marked where they differ from the files. With `service`, also one that is stopped.",
            inspect,
        ),
        Tool::new(
            "config_read",
            Reads,
            "Read a whole config file with its comments, and its secrets masked. The content can be edited and given to config_write.",
            read,
        ),
        Tool::new(
            "environment_audit",
            Reads,
            "Show the log of changes, restarts and reveals, newest first, with who made each and its values before and after.",
            audit,
        ),
        Tool::new(
            "env_check",
            Reads,
            "Validate the config: missing or ill-typed variables, likely typos, broken references, and secrets that others could read. `ok` says whether it passed.",
            check,
        ),
        Tool::new(
            "env_scan",
            Reads,
            "Look for secrets that are about to be committed, or were. Findings give the place and never the secret. Use it before a commit.",
            scan,
        ),
        Tool::new(
            "service_logs",
            Reads,
            "Show the end of the output of a service that git env runs, with secrets masked.",
            logs,
        ),
        Tool::new(
            "hub_env_diff",
            Reads,
            "Compare variables with another work tree or a registered repository, by key. Of a secret it says whether it is the same. With no arguments, it compares with every other member, and so also names them.",
            hub_diff,
        ),
    ];
    if writes == Writes::Never {
        tools.extend(super::changing::reading_halves());
    }
    tools
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct ListArguments {
    /// Part of a name, or a whole name with `*`
    filter: Option<String>,
    /// Only this file; for JSON, YAML or TOML, names are paths such as `servers[0].host`
    file: Option<String>,
    /// As this service sees the files
    service: Option<String>,
    /// Works only if the user has allowed it, and is audited
    #[serde(default)]
    include_secrets: bool,
}

fn list(
    call: &mut Call,
    ListArguments { filter, file, service, include_secrets }: ListArguments,
) -> Result<Listing> {
    call.reveal(include_secrets)?;
    call.aim(service.as_deref())?;
    if file.is_none() && service.is_none() {
        let (notes, services) = (&call.workspace.notes, &call.workspace.config.services);
        let others = query::other_files(&call.workspace, None)?;
        if !others.is_empty() {
            notes.note(format!("other config files, for `file`: {}", listed(others)));
        }
        if !services.is_empty() {
            notes.note(format!("services, for `service`: {}", listed(services.keys())));
        }
    }
    query::list(&call.workspace, filter.as_deref(), call.optional_file(file.as_deref())?.as_ref())
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct GetArguments {
    name: String,
    /// Only this file; for JSON, YAML or TOML, the name is a path such as `database.pool`
    file: Option<String>,
    /// As this service sees the files
    service: Option<String>,
    /// Works only if the user has allowed it, and is audited
    #[serde(default)]
    include_secrets: bool,
}

fn get(
    call: &mut Call,
    GetArguments { name, file, service, include_secrets }: GetArguments,
) -> Result<Explanation> {
    call.reveal(include_secrets)?;
    call.aim(service.as_deref())?;
    let found =
        query::explain(&call.workspace, &name, call.optional_file(file.as_deref())?.as_ref());
    match found {
        Err(error) if error.kind == Kind::UnknownKey => {
            Err(match query::other_files(&call.workspace, Some(&name))? {
                others if others.is_empty() => error,
                others => error.hint(format!("it is in {}; name that as `file`", listed(others))),
            })
        }
        found => found,
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct InspectArguments {
    /// By default, all that run
    service: Option<String>,
    /// Part of a variable's name, or a whole name with `*`
    filter: Option<String>,
    /// false works only if the user has allowed it, and is audited
    redact_secrets: Option<bool>,
}

fn inspect(
    call: &mut Call,
    InspectArguments { service, filter, redact_secrets }: InspectArguments,
) -> Result<Inspection> {
    call.reveal(redact_secrets == Some(false))?;
    let mut inspection =
        service::inspect(&call.workspace, service.as_deref(), filter.as_deref().or(Some("*")))?;
    inspection.services.iter_mut().for_each(|it| it.files.retain(|file| file.exists));
    let declared = call.workspace.config.services.keys();
    let idle: Vec<_> = declared
        .filter(|name| inspection.services.iter().all(|it| it.info.name != **name))
        .collect();
    if service.is_none() && !idle.is_empty() {
        call.workspace.notes.note(format!("declared, and not running: {}", listed(idle)));
    }
    Ok(inspection)
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct ReadArguments {
    /// A dotenv file, or a JSON, YAML or TOML file that the project's settings list
    file: String,
    /// false works only if the user has allowed it, and is audited
    redact_secrets: Option<bool>,
}

#[derive(Serialize, JsonSchema)]
struct Read {
    file: TreePath,
    content: Shown,
}

fn read(call: &mut Call, ReadArguments { file, redact_secrets }: ReadArguments) -> Result<Read> {
    call.reveal(redact_secrets == Some(false))?;
    let FileView { file, content, .. } = query::show(&call.workspace, &call.file(&file)?)?;
    Ok(Read { file, content })
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct AuditArguments {
    /// Only what concerns this service
    service: Option<String>,
    /// Only the changes that were tagged with this
    correlation_id: Option<String>,
    /// Only this variable
    name: Option<String>,
    /// By default, 20
    limit: Option<usize>,
}

fn audit(
    call: &mut Call,
    AuditArguments { service, correlation_id, name, limit }: AuditArguments,
) -> Result<Log> {
    call.tag(correlation_id.as_deref())?;
    let limit = limit.unwrap_or(20).min(500);
    let mut log = query::log(
        &call.workspace,
        &Filter { service, key: name, limit: Some(limit + 1), ..Filter::default() },
        &mut Unattended,
    )?;
    if log.entries.drain(limit.min(log.entries.len())..).count() > 0 {
        call.workspace.notes.note(format!("only the newest {limit} entries are shown"));
    }
    Ok(log)
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct CheckArguments {
    /// Also compare with the variables that the source code reads
    #[serde(default)]
    code: bool,
    /// Count warnings as failures
    #[serde(default)]
    strict: bool,
    /// Only this service's files
    service: Option<String>,
}

fn check(
    call: &mut Call,
    CheckArguments { code, strict, service }: CheckArguments,
) -> Result<Checked> {
    call.aim(service.as_deref())?;
    check::check(&call.workspace, code, strict)
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Place {
    #[default]
    Files,
    Staged,
    History,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct ScanArguments {
    /// `files` (the default) is all that git tracks or would add, `staged` the next commit, and `history` every commit
    #[serde(default)]
    scope: Option<Place>,
}

fn scan(call: &mut Call, ScanArguments { scope }: ScanArguments) -> Result<Scan> {
    let scan = match scope.unwrap_or_default() {
        Place::Files => scan::tree(&call.workspace, &[], &mut Unattended),
        Place::Staged => scan::staged(&call.workspace),
        Place::History => scan::history(&call.workspace, &[], &mut Unattended),
    };
    scan.inspect(|scan| call.has_failed = !scan.is_complete())
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct LogsArguments {
    /// Not needed if there is only one
    service: Option<String>,
    /// By default, 50
    lines: Option<usize>,
}

fn logs(call: &mut Call, LogsArguments { service, lines }: LogsArguments) -> Result<Logs> {
    service::logs(&call.workspace, service.as_deref(), lines.unwrap_or(50))
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct HubDiffArguments {
    /// A member's name or branch; by default, this work tree
    a: Option<String>,
    /// By default, each of the others
    b: Option<String>,
}

fn hub_diff(call: &mut Call, HubDiffArguments { a, b }: HubDiffArguments) -> Result<Differences> {
    let differences = hub::compare_members(&call.workspace, a.as_deref(), b.as_deref())?;
    call.has_failed = differences.comparisons.iter().all(|pair| pair.error.is_some());
    Ok(differences)
}
