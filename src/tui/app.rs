//! What is on the screen, and keeping it up to date.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use jiff::Timestamp;

use super::actions::Action;
use super::field::Field;
use super::rows::{Filter, Row};
use super::work::Worker;
use crate::change::{self, Diff, Options, SnapshotInfo};
use crate::error::{Error, Result};
use crate::fs;
use crate::process::Ending;
use crate::query::{self, Log, Overview};
use crate::secret::Shown;
use crate::service::{self, ServiceInfo};
use crate::workspace::Caller;

/// How often the files are looked at, and while they are in view, the services.
const LOOK: Duration = Duration::from_millis(300);
const LOOK_AT_SERVICES: Duration = Duration::from_secs(1);
const LOG_ENTRIES: usize = 200;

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
        ["Variables", "Changes", "Snapshots", "Services", "Log"][self as usize]
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Tone {
    Plain,
    Faint,
    Good,
    Warning,
    Bad,
}

pub enum Dialog {
    Help,
    Confirm(String, Action),
    Ask(Question, Field),
}

pub enum Question {
    Search,
    Name,
    Value {
        name: String,
        is_hidden: bool,
        is_template: bool,
        /// The text that leaves the value as it is.
        old: Option<String>,
    },
    ExportFile,
    /// With the file's name. One key answers it.
    ExportSecrets(String),
}

/// The selected line of a view, and the first that is shown.
#[derive(Clone, Copy, Default)]
pub struct Place {
    pub selected: usize,
    pub top: usize,
}

/// What a view other than the first two has loaded, for itself and for its selected line.
pub enum Page {
    Loading,
    Failed(Error),
    Snapshots(Vec<SnapshotInfo>, Option<(String, Result<Diff>)>),
    Services(Vec<ServiceInfo>, Option<(String, Result<Vec<Shown>>)>),
    Log(Log),
}

/// Only one load of a kind runs at a time, so an earlier one never overtakes a later.
#[derive(Default)]
pub struct Load {
    pub is_due: bool,
    runs: bool,
}

impl Load {
    fn begins(&mut self) -> bool {
        let begins = self.is_due && !self.runs;
        (self.is_due, self.runs) = (self.is_due && !begins, self.runs || begins);
        begins
    }
}

pub struct App<'a> {
    pub caller: Caller,
    pub has_colours: bool,
    pub ending: &'a Ending,
    pub worker: Worker,
    pub view: View,
    pub places: [Place; 5],
    /// Of the pane below a list.
    pub pane_top: usize,
    pub overview: Option<Result<Overview>>,
    pub page: Page,
    pub rows: Vec<Row>,
    /// The places of the rows that pass the filter and the search.
    pub listed: Vec<usize>,
    pub filter: Filter,
    pub search: String,
    /// The name and the real value of the selected row, until the selection moves.
    pub unmasked: Option<(String, Shown)>,
    /// The landmarks as they were then. Once one changes, the value may be out of date.
    pub unmasked_at: Vec<Option<Timestamp>>,
    /// Edits that came while another change was in progress.
    pub waiting: VecDeque<Action>,
    pub dialog: Option<Dialog>,
    pub messages: Vec<(Tone, String)>,
    pub wants_to_quit: bool,
    pub overview_load: Load,
    pub page_load: Load,
    /// When each landmark had last changed, as the last load began.
    stamps: Vec<Option<Timestamp>>,
    looked: [Instant; 2],
}

impl<'a> App<'a> {
    pub fn new(caller: Caller, has_colours: bool, ending: &'a Ending) -> Self {
        Self {
            caller,
            has_colours,
            ending,
            worker: Worker::new(),
            view: View::Variables,
            places: Default::default(),
            pane_top: 0,
            overview: None,
            page: Page::Loading,
            rows: Vec::new(),
            listed: Vec::new(),
            filter: Filter::All,
            search: String::new(),
            unmasked: None,
            unmasked_at: Vec::new(),
            waiting: VecDeque::new(),
            dialog: None,
            messages: Vec::new(),
            wants_to_quit: false,
            overview_load: Load { is_due: true, runs: false },
            page_load: Load::default(),
            stamps: Vec::new(),
            looked: [Instant::now(); 2],
        }
    }

    pub fn is_done(&self) -> bool {
        self.wants_to_quit && !self.worker.is_writing()
    }

    pub fn loaded(&self) -> Option<&Overview> {
        self.overview.as_ref()?.as_ref().ok()
    }

    pub fn selected(&self) -> usize {
        self.places[self.view as usize].selected
    }

    pub fn row(&self) -> Option<&Row> {
        self.rows.get(*self.listed.get(self.places[View::Variables as usize].selected)?)
    }

    pub fn reload(&mut self) {
        (self.overview_load.is_due, self.page_load.is_due) = (true, true);
    }

    /// Lists the rows anew, and keeps the selection on the row of this name.
    pub fn relist(&mut self, selected: Option<String>) {
        let search = self.search.to_lowercase();
        self.listed =
            (0..self.rows.len()).filter(|at| self.rows[*at].fits(self.filter, &search)).collect();
        let found =
            self.listed.iter().position(|at| Some(&self.rows[*at].name) == selected.as_ref());
        let place = &mut self.places[View::Variables as usize];
        place.selected = found.unwrap_or(place.selected.min(self.listed.len().saturating_sub(1)));
    }

    /// Takes in what the other threads have found, and starts the loads that are due. Says whether
    /// the screen has to be drawn again.
    pub fn catch_up(&mut self) -> bool {
        let updates = self.worker.updates();
        let has_news = !updates.is_empty();
        updates.into_iter().for_each(|update| update(self));
        if self.looked[0].elapsed() > LOOK && !self.worker.is_writing() {
            self.looked[0] = Instant::now();
            let is_broken = matches!(self.overview, Some(Err(_)));
            if is_broken || !self.overview_load.runs && self.current_stamps() != self.stamps {
                self.reload();
            }
        }
        if self.view == View::Services && self.looked[1].elapsed() > LOOK_AT_SERVICES {
            (self.looked[1], self.page_load.is_due) = (Instant::now(), true);
        }
        if self.overview_load.begins() {
            self.load_overview();
        }
        if self.page_load.begins() {
            self.load_page();
        }
        has_news
    }

    pub fn current_stamps(&self) -> Vec<Option<Timestamp>> {
        self.loaded()
            .into_iter()
            .flat_map(|overview| &overview.landmarks)
            .map(|path| fs::changed_at(path))
            .collect()
    }

    fn load_overview(&mut self) {
        // Taken first, so that an edit during the load is followed by another.
        self.stamps = self.current_stamps();
        self.worker.start(
            self.caller.clone(),
            |workspace, _| query::overview(workspace),
            |app, mut overview, remarks| {
                let selected = app.row().map(|row| row.name.clone());
                if app.overview.is_none() {
                    app.messages =
                        remarks.notes.into_iter().map(|note| (Tone::Warning, note)).collect();
                }
                app.rows = overview.as_mut().map(Row::all).unwrap_or_default();
                (app.overview, app.overview_load.runs) = (Some(overview), false);
                app.relist(selected);
                if app.current_stamps() != app.unmasked_at {
                    app.unmasked = None;
                }
            },
        );
    }

    fn load_page(&mut self) {
        let (view, selected) = (self.view, self.selected());
        let job = move |workspace: &mut _, reporter: &mut super::work::Reporter| {
            Ok(match view {
                View::Variables | View::Changes => Page::Loading,
                View::Snapshots => {
                    let all = query::snapshots(workspace, false)?.snapshots;
                    let preview =
                        all.get(selected).or(all.last()).map(|SnapshotInfo { id, .. }| {
                            let options = Options {
                                dry_run: true,
                                allow_read_only: true,
                                ..Options::default()
                            };
                            (
                                id.clone(),
                                change::restore_snapshot(
                                    workspace,
                                    Some(id),
                                    None,
                                    &options,
                                    reporter,
                                )
                                .map(|it| it.diff),
                            )
                        });
                    Page::Snapshots(all, preview)
                }
                View::Services => {
                    let all = service::list(workspace)?.services;
                    let logs =
                        all.get(selected).or(all.last()).map(|ServiceInfo { name, .. }| {
                            (
                                name.clone(),
                                service::logs(workspace, Some(name), 500).map(|logs| logs.lines),
                            )
                        });
                    Page::Services(all, logs)
                }
                View::Log => Page::Log(query::log(
                    workspace,
                    &query::Filter { limit: Some(LOG_ENTRIES), ..Default::default() },
                    reporter,
                )?),
            })
        };
        self.worker.start(self.caller.clone(), job, move |app, page, _| {
            app.page_load.runs = false;
            if app.view == view {
                let old = std::mem::replace(&mut app.page, page.unwrap_or_else(Page::Failed));
                // New snapshots come in at the top, and the selection stays on its own.
                if let (Page::Snapshots(old, _), Page::Snapshots(new, _)) = (&old, &app.page)
                    && let Some(chosen) = old.get(app.selected())
                    && let Some(at) = new.iter().position(|it| it.id == chosen.id)
                {
                    app.page_load.is_due |= at != app.selected();
                    app.places[view as usize].selected = at;
                }
            }
        });
    }
}
