//! The loop of a watch: waits for a save, records and reports it, and starts a restart.

use std::sync::mpsc::Sender;
use std::time::Duration;

use super::edits::{Edit, LogPosition};
use super::errors::{KnownErrors, check_errors};
use super::event::Event;
use super::inbox::{Inbox, Message, QUIET_TIME, QUIET_TIME_WITHOUT_CONTENT};
use super::outbox::Outbox;
use super::paths::{PathEvent, WatchedPaths};
use super::restart::RunningRestart;
use crate::config::Config;
use crate::error::{Error, Kind, Result};
use crate::project::{Project, ProjectSeed, Selection, WriteSession};
use crate::service::RestartTracker;
use crate::store::{AuditEntry, State};
use crate::value::Content;

/// The lock is tried again after this time. A blocking wait could not be ended by Ctrl-C.
const RETRY_INTERVAL: Duration = Duration::from_millis(100);
/// `Event::Waiting` is sent after this many tries, so that a quick command causes no message.
const TRIES_BEFORE_WAITING: usize = 10;

pub struct Engine {
    /// The project as of the last refresh, with the last settings that were valid.
    project: Project,
    selection: Selection,
    inbox: Inbox,
    outbox: Outbox,
    paths: WatchedPaths,
    /// `None` until the first refresh. What happened before that is not reported.
    position: Option<LogPosition>,
    errors: KnownErrors,
    services: RestartTracker,
    restart: Option<RunningRestart>,
    /// The content of the settings file at the last refresh.
    settings: Option<Content>,
    has_valid_settings: bool,
    failed_tries: usize,
    was_git_writing: bool,
    is_stopped: bool,
}

impl Engine {
    pub fn new(
        seed: ProjectSeed,
        selection: Selection,
        inbox: Inbox,
        events: Sender<Event>,
    ) -> Result<Self> {
        Ok(Self {
            project: seed.open()?,
            paths: WatchedPaths::new(inbox.sender.clone())?,
            selection,
            inbox,
            outbox: Outbox::new(events),
            position: None,
            errors: KnownErrors::default(),
            services: RestartTracker::default(),
            restart: None,
            settings: None,
            has_valid_settings: true,
            failed_tries: 0,
            was_git_writing: false,
            is_stopped: false,
        })
    }

    pub fn run(mut self) -> Result<()> {
        let result = self.watch();
        self.finish_restart();
        result
    }

    fn watch(&mut self) -> Result<()> {
        self.refresh()?;
        while !self.is_stopped {
            match self.inbox.wait() {
                Some(message) => self.handle(message),
                None => self.refresh()?,
            }
        }
        // A save just before the end is still recorded.
        if self.inbox.is_saving() { self.refresh() } else { Ok(()) }
    }

    fn handle(&mut self, message: Message) {
        match message {
            Message::Stop => self.is_stopped = true,
            Message::RestartEnded => self.finish_restart(),
            Message::FileSystem(event) => {
                for path_event in self.paths.interpret(&self.project, event) {
                    match path_event {
                        PathEvent::Irrelevant => {}
                        PathEvent::Layout => self.inbox.schedule_refresh(QUIET_TIME),
                        PathEvent::Save { has_content: true } => {
                            self.inbox.file_written(QUIET_TIME)
                        }
                        PathEvent::Save { .. } => {
                            self.inbox.file_written(QUIET_TIME_WITHOUT_CONTENT)
                        }
                    }
                }
            }
        }
    }

    /// Brings everything up to date with the files. Fails only if the watch cannot continue.
    fn refresh(&mut self) -> Result<()> {
        if !self.project.repo().git_dir.is_dir() {
            return Err(Error::new(Kind::NotARepository, "the repository was moved or deleted"));
        }
        // Git moves HEAD shortly after it has written the files. Only then can they be recorded as
        // git's change.
        let is_git_writing = self.project.repo().is_writing_files();
        if std::mem::replace(&mut self.was_git_writing, is_git_writing) || is_git_writing {
            self.inbox.schedule_refresh(RETRY_INTERVAL);
            return Ok(());
        }
        let mut errors = Vec::new();
        match self.refresh_with_new_project(&mut errors) {
            Err(error) if self.position.is_none() => return Err(error),
            result => errors.extend(result.err()),
        }
        self.outbox.send_new_errors(errors);
        Ok(())
    }

    /// Adds the errors that did not end the refresh to `errors`.
    fn refresh_with_new_project(&mut self, errors: &mut Vec<Error>) -> Result<()> {
        let mut project = self.project.seed().open()?;
        let settings = project.store.read_file(&Config::path()).unwrap_or_default();
        if std::mem::replace(&mut self.settings, settings) != self.settings {
            self.services.settings_changed();
        }
        let config = Project::read_settings(&project.store);
        self.has_valid_settings = config.is_ok();
        match config {
            Ok(config) => project = project.with_config(config),
            Err(error) => errors.push(error),
        }
        let result = self.refresh_if_unlocked(&project, errors);
        self.outbox.send_new_notes(project.notes.take());
        self.project = project;
        result
    }

    fn refresh_if_unlocked(&mut self, project: &Project, errors: &mut Vec<Error>) -> Result<()> {
        let session = match &self.restart {
            Some(restart) => Some(project.continue_write(&restart.lock)),
            None => project.try_begin_write()?,
        };
        let Some(session) = session else {
            self.failed_tries += 1;
            if self.failed_tries == TRIES_BEFORE_WAITING {
                self.outbox.send(Event::Waiting);
            }
            self.inbox.schedule_refresh(RETRY_INTERVAL);
            return Ok(());
        };
        self.failed_tries = 0;
        project.start_history();
        project.record_changed_files(&self.selection)?;
        let Some(position) = &mut self.position else { return self.begin(project) };

        // The files are read after the log, so that they are at least as new as its entries.
        let entries = position.take_new(project)?;
        errors.extend(self.update_paths(project).err());
        let state = project.load_all_files(&self.selection, &[])?;
        for entry in entries {
            errors.extend(self.report_edit(project, entry, &state).err());
        }
        if !self.has_valid_settings {
            return Ok(());
        }
        let problems = check_errors(project, &self.selection)?;
        if self.has_newer_save(project)? {
            self.inbox.schedule_refresh(QUIET_TIME);
            return Ok(());
        }
        if let Some(event) = self.errors.update(problems) {
            self.outbox.send(event);
        }
        self.start_restart(&session, &state)
    }

    /// If the values cannot be shown, the edit is still reported, with the names of its keys.
    fn report_edit(&mut self, project: &Project, entry: AuditEntry, state: &State) -> Result<()> {
        let mut edit = Edit::without_values(entry);
        let result = project.store.required_change_record(&edit.entry).and_then(|record| {
            self.services.add_edit(&record, edit.timestamp);
            // Invalid settings may declare a new secret, so no value can be shown safely.
            if self.has_valid_settings {
                edit.add_values(project, &self.selection, &record.without_syntax_error(), state)?;
            }
            Ok(())
        });
        self.outbox.send(Event::Edit(edit));
        result
    }

    /// Whether a file was written during this refresh. The refresh may then have read half of a save.
    fn has_newer_save(&mut self, project: &Project) -> Result<bool> {
        let has_new_entry = self.position != Some(LogPosition::at_end(project)?);
        self.inbox.take_arrived().into_iter().for_each(|message| self.handle(message));
        Ok(has_new_entry || self.inbox.is_saving())
    }

    /// The first refresh, which takes the files, their errors and the services as they are.
    fn begin(&mut self, project: &Project) -> Result<()> {
        self.update_paths(project)?;
        let position = LogPosition::at_end(project)?;
        // If the check fails, the next refresh reports why.
        self.errors = KnownErrors::at_start(project, &self.selection).unwrap_or_default();
        self.services = RestartTracker::new(project)?;
        self.position = Some(position);
        self.outbox.send(Event::Watching { directories: self.paths.directory_count() });
        Ok(())
    }

    fn update_paths(&mut self, project: &Project) -> Result<()> {
        if self.paths.update(project, &self.selection)? {
            self.inbox.schedule_refresh(QUIET_TIME);
        }
        Ok(())
    }

    /// Restarts the services that the edits affect, unless an earlier restart is still running.
    fn start_restart(&mut self, session: &WriteSession, state: &State) -> Result<()> {
        if self.is_stopped || self.restart.is_some() || !self.services.has_work() {
            return Ok(());
        }
        let plan =
            self.services.plan(session.project, &self.selection, state, &self.errors.introduced)?;
        if !plan.not_restarted.is_empty() {
            self.outbox.send(Event::NotRestarted { services: plan.not_restarted });
        }
        if let Some(restart) = plan.restart {
            self.outbox.send(Event::Restarting { services: restart.names() });
            self.restart =
                Some(RunningRestart::start(session, restart, self.inbox.sender.clone())?);
        }
        Ok(())
    }

    fn finish_restart(&mut self) {
        let Some(restart) = self.restart.take() else { return };
        let _lock = restart.lock.clone();
        match restart.wait() {
            Ok((outcome, diagnostics)) => {
                self.services.restart_ended(&self.project, &outcome);
                self.outbox.send(Event::Restart(outcome));
                self.outbox.send_notes(diagnostics);
            }
            Err(error) => self.outbox.send(Event::Error { error }),
        }
        if self.services.has_work() {
            self.inbox.schedule_refresh(Duration::ZERO);
        }
    }
}
