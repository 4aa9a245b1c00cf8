//! The list of views, and the data that a view loads only while it is shown.

use super::worker::Reporter;
use crate::error::{Error, Result};
use crate::history::{self, SnapshotInfo};
use crate::project::{Project, Selection};
use crate::query::{self, Log};
use crate::secret::Redacted;
use crate::service::{self, ServiceInfo};
use crate::transaction::{Diff, Options};

const MAX_LOG_ENTRIES: usize = 200;
const MAX_SERVICE_LOG_LINES: usize = 500;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum View {
    Variables,
    Changes,
    Snapshots,
    Services,
    Log,
}

impl View {
    pub const ALL: [Self; 5] =
        [Self::Variables, Self::Changes, Self::Snapshots, Self::Services, Self::Log];

    pub fn title(self) -> &'static str {
        match self {
            Self::Variables => "Variables",
            Self::Changes => "Changes",
            Self::Snapshots => "Snapshots",
            Self::Services => "Services",
            Self::Log => "Log",
        }
    }
}

/// The data of the Snapshots, Services or Log view. The other two views draw the `Overview`.
pub enum Page {
    /// No data has arrived yet, or the current view needs none.
    Loading,
    Failed(Error),
    /// All snapshots, and what restoring the selected snapshot would change.
    Snapshots {
        snapshots: Vec<SnapshotInfo>,
        preview: Option<Preview<Diff>>,
    },
    /// All services, and the output of the selected service.
    Services {
        services: Vec<ServiceInfo>,
        preview: Option<Preview<Vec<Redacted>>>,
    },
    Log(Log),
}

/// The content of the lower pane for one item of a list.
pub struct Preview<T> {
    /// The id of the snapshot, or the name of the service.
    pub item: String,
    pub content: Result<T>,
}

impl Page {
    /// What identifies each row of the list.
    pub fn row_ids(&self) -> Vec<&str> {
        match self {
            Self::Loading | Self::Failed(_) => Vec::new(),
            Self::Snapshots { snapshots, .. } => snapshots.iter().map(|row| &*row.id).collect(),
            Self::Services { services, .. } => services.iter().map(|row| &*row.name).collect(),
            Self::Log(log) => log.entries.iter().map(|row| &*row.id).collect(),
        }
    }

    /// Loads the data of `view`, with a preview of the item at index `selected`.
    pub fn load(
        project: &Project,
        selection: &Selection,
        view: View,
        selected: usize,
        reporter: &mut Reporter,
    ) -> Result<Self> {
        match view {
            View::Variables | View::Changes => Ok(Self::Loading),
            View::Snapshots => {
                let snapshots = query::snapshots(project, selection, false)?.snapshots;
                let preview = snapshots
                    .get(selected)
                    .or(snapshots.last())
                    .map(|snapshot| preview_restore(project, selection, &snapshot.id, reporter));
                Ok(Self::Snapshots { snapshots, preview })
            }
            View::Services => {
                let services = service::list(project, selection)?.services;
                let preview = services
                    .get(selected)
                    .or(services.last())
                    .map(|service| preview_output(project, selection, &service.name));
                Ok(Self::Services { services, preview })
            }
            View::Log => {
                let filter =
                    query::LogFilter { limit: Some(MAX_LOG_ENTRIES), ..Default::default() };
                Ok(Self::Log(query::log(project, selection, &filter, reporter)?))
            }
        }
    }
}

fn preview_restore(
    project: &Project,
    selection: &Selection,
    id: &str,
    reporter: &mut Reporter,
) -> Preview<Diff> {
    let options = Options { dry_run: true, allow_read_only: true, ..Options::default() };
    let outcome = history::restore_snapshot(project, selection, Some(id), None, &options, reporter);
    Preview { item: id.to_owned(), content: outcome.map(|outcome| outcome.diff) }
}

fn preview_output(project: &Project, selection: &Selection, name: &str) -> Preview<Vec<Redacted>> {
    let logs = service::logs(project, selection, Some(name), MAX_SERVICE_LOG_LINES);
    Preview { item: name.to_owned(), content: logs.map(|logs| logs.lines) }
}
