//! `snapshot`: creates, lists and restores snapshots.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::error::{Error, Kind, Result};
use crate::history::{self, SnapshotInfo};
use crate::mcp::call::Call;
use crate::mcp::tool::{Effect, Tool};
use crate::project::Unattended;
use crate::query::{self, Snapshots};
use crate::transaction::{Options, Outcome};

pub fn tool() -> Tool {
    Tool::new(
        "snapshot",
        Effect::Replaces,
        "Save and restore all config files. `create` a snapshot before an experiment, `list` snapshots, or `restore` one, which also restarts the affected services.",
        snapshot,
    )
}

/// The version for a read-only server, which can only list.
pub fn read_only_tool() -> Tool {
    Tool::new(
        "snapshot",
        Effect::Reads,
        "List the snapshots of the config files, newest first.",
        list,
    )
}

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

fn list(
    call: &mut Call,
    ListArguments { operation: OnlyList::List, service }: ListArguments,
) -> Result<Snapshots> {
    call.select_service(service.as_deref())?;
    query::snapshots(&call.project, &call.selection, false)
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
