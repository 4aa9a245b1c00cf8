//! The state of the UI, and the background loads that keep it up to date.

use std::collections::VecDeque;
use std::rc::Rc;
use std::time::{Duration, Instant};

use jiff::Timestamp;

use super::action::Action;
use super::dialog::{Dialog, EditorRequest};
use super::message::{Message, Tone};
use super::page::{Page, View};
use super::rows::{Filter, Row, RowId};
use super::worker::{Update, Worker};
use crate::diagnostic::StoreNote;
use crate::error::Result;
use crate::fs;
use crate::process::ShutdownSignals;
use crate::project::{Caller, Selection};
use crate::query::{self, Overview};
use crate::secret::Redacted;
use crate::wording::Wording;

/// How often the files are checked for changes by other programs.
const FILE_POLL_INTERVAL: Duration = Duration::from_millis(300);
/// How often the Services view is reloaded while it is shown.
const SERVICE_POLL_INTERVAL: Duration = Duration::from_secs(1);

/// When each file that the overview depends on was last changed.
type ChangeTimes = Vec<Option<Timestamp>>;

/// The selected row of a list, and how far the list is scrolled. Both are row indexes.
#[derive(Clone, Copy, Default)]
pub struct ListPosition {
    pub selected: usize,
    pub first_visible: usize,
}

/// The real value of the selected secret. It is forgotten when the selection moves.
pub struct RevealedSecret {
    pub row: RowId,
    pub value: Redacted,
    /// The files' change times when the value was loaded. After a change, it may be out of date.
    pub change_times: ChangeTimes,
}

/// Lets only one load of a kind run at a time, so an old result never replaces a newer result.
#[derive(Default)]
pub struct LoadState {
    pub is_needed: bool,
    is_running: bool,
}

impl LoadState {
    /// Returns true if the caller should start a load, and marks that load as running.
    fn try_start(&mut self) -> bool {
        if !self.is_needed || self.is_running {
            return false;
        }
        self.is_needed = false;
        self.is_running = true;
        true
    }
}

/// The whole state of the UI. Only the main thread uses it.
pub struct App {
    pub caller: Caller,
    pub selection: Selection,
    pub has_colors: bool,
    pub signals: Rc<ShutdownSignals>,
    pub worker: Worker<App>,
    pub view: View,
    /// The position in each view, in the order of `View::ALL`.
    pub positions: [ListPosition; View::ALL.len()],
    /// How many lines the pane below the list is scrolled.
    pub pane_scroll: usize,
    /// `None` until the first load has ended.
    pub overview: Option<Result<Overview>>,
    pub page: Page,
    pub rows: Vec<Row>,
    /// The indexes of the `rows` that match the filter and the search.
    pub matching_rows: Vec<usize>,
    pub filter: Filter,
    pub search: String,
    pub revealed: Option<RevealedSecret>,
    /// Edits that the user made while another change was in progress.
    pub queued_edits: VecDeque<Action>,
    pub dialog: Option<Dialog>,
    /// Set by a key. The main loop then hands the terminal to the editor.
    pub editor_request: Option<EditorRequest>,
    /// A message for each draft that could not be staged. They are printed again on exit.
    pub saved_drafts: Vec<String>,
    /// Why the last action was not done, if the user quit before the screen could show that.
    pub exit_note: Option<String>,
    pub messages: Vec<Message>,
    pub wants_to_quit: bool,
    pub page_load: LoadState,
    overview_load: LoadState,
    /// The files' change times when the last load of the overview started.
    change_times: ChangeTimes,
    last_file_poll: Instant,
    last_service_poll: Instant,
}

impl App {
    pub fn new(
        caller: Caller,
        selection: Selection,
        has_colors: bool,
        signals: Rc<ShutdownSignals>,
    ) -> Self {
        Self {
            caller,
            selection,
            has_colors,
            signals,
            worker: Worker::new(),
            view: View::Variables,
            positions: Default::default(),
            pane_scroll: 0,
            overview: None,
            page: Page::Loading,
            rows: Vec::new(),
            matching_rows: Vec::new(),
            filter: Filter::All,
            search: String::new(),
            revealed: None,
            queued_edits: VecDeque::new(),
            dialog: None,
            editor_request: None,
            saved_drafts: Vec::new(),
            exit_note: None,
            messages: Vec::new(),
            wants_to_quit: false,
            page_load: LoadState::default(),
            overview_load: LoadState { is_needed: true, is_running: false },
            change_times: Vec::new(),
            last_file_poll: Instant::now(),
            last_service_poll: Instant::now(),
        }
    }

    /// Whether the user wants to quit and no change is in progress.
    pub fn is_done(&self) -> bool {
        self.wants_to_quit && !self.worker.is_writing()
    }

    /// The overview, if its last load succeeded.
    pub fn loaded_overview(&self) -> Option<&Overview> {
        self.overview.as_ref()?.as_ref().ok()
    }

    /// The index of the selected item in the current view.
    pub fn selected_index(&self) -> usize {
        self.positions[self.view as usize].selected
    }

    /// The selected row of the Variables view, also while another view is shown.
    pub fn selected_row(&self) -> Option<&Row> {
        let selected = self.positions[View::Variables as usize].selected;
        self.rows.get(*self.matching_rows.get(selected)?)
    }

    /// The real value of the variable in `row`, if the user has revealed it.
    pub fn revealed_value(&self, row: &RowId) -> Option<&Redacted> {
        let revealed = self.revealed.as_ref()?;
        if revealed.row == *row { Some(&revealed.value) } else { None }
    }

    /// Asks the next `update` to load everything again.
    pub fn reload(&mut self) {
        self.overview_load.is_needed = true;
        self.page_load.is_needed = true;
    }

    /// Applies the filter and the search, and selects the row `selected` if it matches them.
    pub fn filter_rows(&mut self, selected: Option<RowId>) {
        let search = self.search.to_lowercase();
        self.matching_rows = (0..self.rows.len())
            .filter(|index| self.rows[*index].matches(self.filter, &search))
            .collect();
        let found = self
            .matching_rows
            .iter()
            .position(|index| Some(&self.rows[*index].id) == selected.as_ref());
        let last = self.matching_rows.len().saturating_sub(1);
        let position = &mut self.positions[View::Variables as usize];
        position.selected = found.unwrap_or(position.selected.min(last));
    }

    /// Applies the results of background threads, and starts the loads that are needed. Returns
    /// true if the screen must be drawn again.
    pub fn update(&mut self) -> bool {
        let updates = self.worker.take_updates();
        let needs_redraw = !updates.is_empty();
        for update in updates {
            match update {
                Update::Step(step) => {
                    self.messages.push(Message::new(Tone::Dim, format!("{step}...")));
                }
                Update::Finished(store_result) => store_result(self),
            }
        }
        self.poll_files();
        if self.view == View::Services && self.last_service_poll.elapsed() > SERVICE_POLL_INTERVAL {
            self.last_service_poll = Instant::now();
            self.page_load.is_needed = true;
        }
        if self.overview_load.try_start() {
            self.load_overview();
        }
        if self.page_load.try_start() {
            self.load_page();
        }
        needs_redraw
    }

    /// Asks for a reload if a file has changed, or if the last load failed.
    fn poll_files(&mut self) {
        if self.last_file_poll.elapsed() <= FILE_POLL_INTERVAL || self.worker.is_writing() {
            return;
        }
        self.last_file_poll = Instant::now();
        let has_failed = matches!(self.overview, Some(Err(_)));
        // The end of a bisect changes no file.
        let is_outdated =
            || self.is_during_bisect() || self.current_change_times() != self.change_times;
        if has_failed || (!self.overview_load.is_running && is_outdated()) {
            self.reload();
        }
    }

    pub fn is_during_bisect(&self) -> bool {
        self.loaded_overview().is_some_and(|overview| overview.is_during_bisect)
    }

    pub fn current_change_times(&self) -> ChangeTimes {
        let Some(overview) = self.loaded_overview() else { return Vec::new() };
        overview.watched_paths.iter().map(|path| fs::changed_at(path)).collect()
    }

    fn load_overview(&mut self) {
        // The times are taken before the load, so that an edit during the load causes a reload.
        self.change_times = self.current_change_times();
        self.worker.start(
            self.caller.clone(),
            self.selection.named_environment(),
            |project, selection, _| query::overview(project, selection),
            |app, overview, diagnostics| app.store_overview(overview, diagnostics.notes),
        );
    }

    fn store_overview(&mut self, mut overview: Result<Overview>, mut notes: Vec<String>) {
        let selected = self.selected_row().map(|row| row.id.clone());
        // Only the notes of the first load are shown.
        if self.overview.is_none() {
            // This note is drawn for as long as the bisect runs.
            notes.retain(|note| *note != StoreNote::BisectRunning.text());
            // The watch may have reported the same notes already.
            self.messages.retain(|message| !notes.contains(&message.text));
            self.messages.extend(notes.into_iter().map(Message::warning));
        }
        self.rows = overview.as_mut().map(Row::take_from).unwrap_or_default();
        self.overview = Some(overview);
        self.overview_load.is_running = false;
        self.filter_rows(selected);
        if let Some(revealed) = &self.revealed
            && revealed.change_times != self.current_change_times()
        {
            self.revealed = None;
        }
    }

    fn load_page(&mut self) {
        let view = self.view;
        let selected = self.selected_index();
        self.worker.start(
            self.caller.clone(),
            self.selection.named_environment(),
            move |project, selection, reporter| {
                Page::load(project, selection, view, selected, reporter)
            },
            move |app, page, _| app.store_page(view, page.unwrap_or_else(Page::Failed)),
        );
    }

    fn store_page(&mut self, view: View, page: Page) {
        self.page_load.is_running = false;
        if self.view != view {
            return;
        }
        let old_page = std::mem::replace(&mut self.page, page);
        // New snapshots and log entries appear at the top. Keep the same row selected.
        if let Some(selected) = old_page.row_ids().get(self.selected_index())
            && let Some(index) = self.page.row_ids().iter().position(|id| id == selected)
        {
            self.page_load.is_needed |= index != self.selected_index();
            self.positions[view as usize].selected = index;
        }
    }
}
