//! The tools that only read.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::call::Call;
use super::history_tools;
use super::tool::Effect::Reads;
use super::tool::Tool;
use crate::check::{self, CheckReport};
use crate::display::comma_list;
use crate::error::{Error, Kind, Result};
use crate::fs::TreePath;
use crate::hub::{self, Differences};
use crate::project::Unattended;
use crate::query::{self, DiffEnd, Explanation, FileContents, Listing, RevisionDiff};
use crate::scan::{self, Scan};
use crate::secret::Redacted;
use crate::service::{self, InspectOptions, Inspection, Logs};

/// The tools that every server offers, whatever its policy is.
pub fn tools() -> Vec<Tool> {
    vec![
        Tool::new(
            "env_list",
            Reads,
            "List the project's variables from its files, each with its source, whether it is a secret, and the sources that it overrides. In a monorepo, `packages` has each package's own. Start here. For the values in a running process, use environment_inspect.",
            list,
        ),
        Tool::new(
            "env_get",
            Reads,
            "Get one variable: its value (redacted if secret), the file and line that supply it, the variables it refers to, and the values it overrides. Fails if it is not set.",
            get,
        ),
        Tool::new(
            "environment_inspect",
            Reads,
            "Show the running services: pid, ports, config files, and the project's variables as each process has them, marked where they differ from the files. With `service`, also shows a stopped service.",
            inspect,
        ),
        Tool::new(
            "config_read",
            Reads,
            "Read a whole config file with its comments, and its secrets redacted. The content can be edited and given to config_write.",
            read,
        ),
        history_tools::audit_tool(),
        history_tools::blame_tool(),
        Tool::new(
            "env_check",
            Reads,
            "Validate the config: missing or wrongly typed variables, likely typos, broken references, and secrets that others could read. `ok` says whether it passed.",
            check,
        ),
        Tool::new(
            "env_scan",
            Reads,
            "Look for secrets that are about to be committed, or already were. Findings give the location, never the secret. Use it before a commit.",
            scan,
        ),
        Tool::new(
            "service_logs",
            Reads,
            "Show the end of the output of a service that git env runs, with secrets redacted.",
            logs,
        ),
        Tool::new(
            "hub_env_diff",
            Reads,
            "Compare variables with another work tree or a registered repository, by key. For a secret, it says only whether the values match. With no arguments, it compares with every other hub member, which also lists them. With `revisions`, it shows instead what changed in git, by key and by reader.",
            hub_diff,
        ),
    ]
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct ListArguments {
    /// Part of a name, or a pattern with `*`
    filter: Option<String>,
    /// Only this file; for JSON, YAML, TOML or INI, names are paths such as `servers[0].host`
    file: Option<String>,
    /// Use the config files of this service, or of the package in this directory
    service: Option<String>,
    /// Requires the user's permission, and is logged
    #[serde(default)]
    include_secrets: bool,
}

fn list(
    call: &mut Call,
    ListArguments { filter, file, service, include_secrets }: ListArguments,
) -> Result<Listing> {
    call.set_reveal(include_secrets)?;
    call.select_package(service.as_deref())?;
    if file.is_none() && service.is_none() {
        let services = &call.project.config.services;
        let other_files = query::other_files(&call.project, &call.selection, None)?;
        if !other_files.is_empty() {
            call.note(format!(
                "other config files, for the `file` argument: {}",
                comma_list(other_files)
            ));
        }
        if !services.is_empty() {
            call.note(format!(
                "services, for the `service` argument: {}",
                comma_list(services.keys())
            ));
        }
    }
    query::list(
        &call.project,
        &call.selection,
        filter.as_deref(),
        call.optional_config_file(file.as_deref())?.as_ref(),
    )
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct GetArguments {
    name: String,
    /// Only this file; for JSON, YAML, TOML or INI, the name is a path such as `database.pool`
    file: Option<String>,
    /// Use the config files of this service, or of the package in this directory
    service: Option<String>,
    /// Requires the user's permission, and is logged
    #[serde(default)]
    include_secrets: bool,
}

fn get(
    call: &mut Call,
    GetArguments { name, file, service, include_secrets }: GetArguments,
) -> Result<Explanation> {
    call.set_reveal(include_secrets)?;
    call.select_package(service.as_deref())?;
    let found = query::explain(
        &call.project,
        &call.selection,
        &name,
        call.optional_config_file(file.as_deref())?.as_ref(),
        &mut Unattended,
    );
    match found {
        Err(error) if error.kind == Kind::UnknownKey => {
            let other_files = query::other_files(&call.project, &call.selection, Some(&name))?;
            if other_files.is_empty() {
                return Err(error);
            }
            Err(error.hint_text(format!(
                "the key is set in {}; pass that file as `file`",
                comma_list(other_files)
            )))
        }
        found => found,
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct InspectArguments {
    /// By default, all running services
    service: Option<String>,
    /// Part of a variable's name, or a pattern with `*`. Also searches the shell's variables; `*` gives all
    filter: Option<String>,
    /// false requires the user's permission, and is logged
    redact_secrets: Option<bool>,
}

fn inspect(
    call: &mut Call,
    InspectArguments { service, filter, redact_secrets }: InspectArguments,
) -> Result<Inspection> {
    call.set_reveal(redact_secrets == Some(false))?;
    let options = InspectOptions {
        name: service.as_deref(),
        pattern: filter.as_deref(),
        all: false,
        name_may_be_pattern: false,
    };
    let mut inspection = service::inspect(&call.project, &call.selection, options)?;
    for inspected in &mut inspection.services {
        inspected.files.retain(|file| file.exists);
    }
    let declared = call.project.config.services.keys();
    let not_running: Vec<_> = declared
        .filter(|name| inspection.services.iter().all(|running| running.info.name != **name))
        .collect();
    if service.is_none() && !not_running.is_empty() {
        call.note(format!(
            "these services are declared, but not running: {}",
            comma_list(not_running)
        ));
    }
    Ok(inspection)
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct ReadArguments {
    /// A dotenv file, or a JSON, YAML, TOML, properties or INI file that the project's settings list
    file: String,
    /// false requires the user's permission, and is logged
    redact_secrets: Option<bool>,
}

#[derive(Serialize, JsonSchema)]
struct FileContent {
    file: TreePath,
    content: Redacted,
}

fn read(
    call: &mut Call,
    ReadArguments { file, redact_secrets }: ReadArguments,
) -> Result<FileContent> {
    call.set_reveal(redact_secrets == Some(false))?;
    let FileContents { file, content, .. } =
        query::show(&call.project, &call.selection, &call.config_file(&file)?)?;
    Ok(FileContent { file, content })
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
) -> Result<CheckReport> {
    call.select_service(service.as_deref())?;
    let options = check::CheckOptions { with_code: code, is_strict: strict, fetches: false };
    check::check(&call.project, &call.selection, options)
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum ScanScope {
    #[default]
    Files,
    Staged,
    History,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct ScanArguments {
    /// `files` (default): files that git tracks or would add; `staged`: the next commit; `history`: all commits
    #[serde(default)]
    scope: Option<ScanScope>,
}

fn scan(call: &mut Call, ScanArguments { scope }: ScanArguments) -> Result<Scan> {
    let scan = match scope.unwrap_or_default() {
        ScanScope::Files => scan::work_tree(&call.project, &call.selection, &[], &mut Unattended),
        ScanScope::Staged => scan::staged(&call.project, &call.selection),
        ScanScope::History => scan::history(&call.project, &call.selection, &[], &mut Unattended),
    }?;
    call.has_failed = !scan.is_complete();
    Ok(scan)
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct LogsArguments {
    /// Optional if there is only one service
    service: Option<String>,
    /// By default, 50
    lines: Option<usize>,
}

fn logs(call: &mut Call, LogsArguments { service, lines }: LogsArguments) -> Result<Logs> {
    service::logs(&call.project, &call.selection, service.as_deref(), lines.unwrap_or(50))
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct HubDiffArguments {
    /// A member's name or branch; by default, this work tree
    a: Option<String>,
    /// By default, every other member
    b: Option<String>,
    /// Instead of `a` and `b`: a git revision to compare the files with, `A..B` or `A...B`
    revisions: Option<String>,
}

#[derive(Serialize, JsonSchema)]
struct HubDiff {
    #[serde(flatten)]
    differences: Differences,
    #[serde(skip_serializing_if = "Option::is_none")]
    revisions: Option<RevisionDiff>,
}

fn hub_diff(call: &mut Call, arguments: HubDiffArguments) -> Result<HubDiff> {
    let HubDiffArguments { a, b, revisions } = arguments;
    if let Some(revisions) = revisions {
        let ends = query::diff_ends(&call.project, &revisions, None, |word| word.parse().ok())?;
        if a.or(b).is_some() || !ends.iter().any(|end| matches!(end, DiffEnd::Commit(_))) {
            let message =
                "`revisions` must name a git revision, and cannot be used with `a` or `b`";
            return Err(Error::new(Kind::Usage, message));
        }
        let diff = query::diff_revisions(&call.project, &call.selection, &ends, None)?;
        let differences = Differences { comparisons: Vec::new(), lists_equal_secrets: false };
        return Ok(HubDiff { differences, revisions: Some(diff) });
    }
    let differences =
        hub::compare_members(&call.project, &call.selection, a.as_deref(), b.as_deref())?;
    call.has_failed = differences.comparisons.iter().all(|pair| pair.error.is_some());
    Ok(HubDiff { differences, revisions: None })
}
