//! The tools that read the history: `environment_audit` and `env_blame`.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::Deserialize;

use super::call::Call;
use super::tool::{Effect, Tool};
use crate::error::Result;
use crate::format::FileFormat;
use crate::fs::TreePath;
use crate::project::{Change, Unattended};
use crate::query::{self, Blame, Log, LogFilter};
use crate::transaction::check_agent_may_access;

pub fn audit_tool() -> Tool {
    Tool::new(
        "environment_audit",
        Effect::Reads,
        "Show the log of changes, restarts and reveals, newest first, with who made each and its values before and after. It includes the user's manual edits (operation `hand_edit`), and the files that a checkout, merge or pull changed (operation `git`, with its `commit`).",
        audit,
    )
}

pub fn blame_tool() -> Tool {
    Tool::new(
        "env_blame",
        Effect::Reads,
        "Show for each variable when it last changed, by which operation (such as `set`, `hand_edit` for a manual edit, or `git` with its `commit`), by whom, and the id of the log entry. These fields are null for a value that is older than the history. Use it when something worked before.",
        blame,
    )
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct AuditArguments {
    /// Only entries about this service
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
    call.set_correlation_id(correlation_id.as_deref())?;
    let limit = limit.unwrap_or(20).min(500);
    // One extra entry is loaded, to learn whether any entries are left out.
    let mut log = query::log(
        &call.project,
        &call.selection,
        &LogFilter { service, key: name, limit: Some(limit + 1), ..LogFilter::default() },
        &mut Unattended,
    )?;
    if log.entries.len() > limit {
        log.entries.truncate(limit);
        call.note(format!("only the newest {limit} entries are shown"));
    }
    let changes = log.entries.iter().flat_map(|entry| &entry.changes);
    let forbidden = forbidden_files(call, changes.filter_map(|change| change.item.file.as_ref()));
    for change in log.entries.iter_mut().flat_map(|entry| &mut entry.changes) {
        if change.item.file.as_ref().is_some_and(|file| forbidden.contains(file)) {
            *change = Change::from_item(change.item.clone());
        }
    }
    Ok(log)
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct BlameArguments {
    /// Part of a name, or a pattern with `*`
    pattern: Option<String>,
    /// Only this file; for JSON, YAML, TOML or INI, names are paths such as `servers[0].host`
    file: Option<String>,
    /// Use this service's config files
    service: Option<String>,
}

fn blame(
    call: &mut Call,
    BlameArguments { pattern, file, service }: BlameArguments,
) -> Result<Blame> {
    call.select_package(service.as_deref())?;
    let file = call.optional_config_file(file.as_deref())?;
    let mut blame =
        query::blame(&call.project, &call.selection, pattern.as_deref(), file.as_ref())?;
    // A pattern that matches no variable is also searched for in the JSON, YAML and TOML files.
    let forbidden =
        forbidden_files(call, blame.variables.iter().filter_map(|found| found.file.as_ref()));
    blame
        .variables
        .retain(|found| found.file.as_ref().is_none_or(|file| !forbidden.contains(file)));
    Ok(blame)
}

/// The JSON, YAML and TOML files among `files` that an agent may not read, such as a symlink that
/// leads outside the work tree. The history must not show their values either.
fn forbidden_files<'a>(
    call: &Call,
    files: impl Iterator<Item = &'a TreePath>,
) -> BTreeSet<TreePath> {
    let is_forbidden = |file: &&TreePath| {
        FileFormat::of(file).is_standalone_config()
            && check_agent_may_access(&call.project, file).is_err()
    };
    BTreeSet::from_iter(files).into_iter().filter(is_forbidden).cloned().collect()
}
