//! Streams new log lines of services, for `service logs --follow` and `service start --attach`.

use std::time::Duration;

use super::control::ControlOutcome;
use super::logs::Logs;
use super::secrets::collect_secrets;
use super::tail::Tail;
use crate::error::Result;
use crate::fs::LogPosition;
use crate::project::{Progress, Project, Selection};
use crate::secret::{Redacted, Redactor, Secrets};

pub const POLL_INTERVAL: Duration = Duration::from_millis(50);

/// Receives the output of services as it is written.
pub trait LogListener: Progress {
    /// Receives new lines. Returns false if nobody reads the output any more, as with a closed
    /// pipe.
    fn lines(&mut self, service: &str, lines: &[Redacted]) -> bool;

    /// Called once by `attach`, with the result of starting the services.
    fn started(&mut self, outcome: &ControlOutcome);

    /// Whether a watch runs beside `attach`. The watch then handles Ctrl-C, and may start a service
    /// again that has exited.
    fn has_watch(&self) -> bool;

    /// Shows what the watch has reported. Returns false once the watch has ended.
    fn show_watch_events(&mut self) -> bool;

    /// Ends the watch, if there is one, so that it restarts nothing while `attach` stops services.
    fn stop_watch(&mut self);
}

/// Follows the logs of one or more services.
pub struct LogFollower<'a> {
    project: &'a Project,
    secrets: Secrets,
    /// With `--reveal`, a redactor that redacts nothing.
    revealing_redactor: Option<Redactor>,
    tails: Vec<Tail>,
}

impl<'a> LogFollower<'a> {
    /// Follows one log, starting after the lines in `logs`.
    pub fn after(project: &'a Project, selection: &'a Selection, logs: &Logs) -> Result<Self> {
        let revealing_redactor = if project.caller.reveal {
            Some(project.reveal(Redactor::by_shape(), Vec::new(), vec![logs.service.clone()])?)
        } else {
            None
        };
        let tails = vec![Tail::open(&logs.service, logs.end.clone())];
        Ok(Self { tails, revealing_redactor, ..Self::at_end(project, selection, &[])? })
    }

    /// Follows the logs of the named services, starting at the current end of each log.
    pub(super) fn at_end(
        project: &'a Project,
        selection: &'a Selection,
        names: &[String],
    ) -> Result<Self> {
        let state = project.load_all_files(selection, &[])?;
        let secrets = collect_secrets(project, selection, &[&state]).with_encodings();
        let open =
            |name: &String| Tail::open(name, LogPosition::end(&project.store.log_path(name)));
        let tails = names.iter().map(open).collect();
        Ok(Self { project, secrets, revealing_redactor: None, tails })
    }

    /// Stops following all logs except those of the named services, and sends their last lines.
    pub(super) fn retain(
        &mut self,
        names: &[String],
        listener: &mut dyn LogListener,
    ) -> Result<()> {
        let kept = self.tails.extract_if(.., |tail| names.contains(&tail.name)).collect();
        let forwarded = self.forward(listener, true);
        self.tails = kept;
        forwarded.map(drop)
    }

    /// Sends the new lines to `listener`. Returns false if its output is closed. With `is_last`, it
    /// also sends the lines that were held back as the possible start of a secret.
    pub(super) fn forward(
        &mut self,
        listener: &mut dyn LogListener,
        is_last: bool,
    ) -> Result<bool> {
        let project = self.project;
        for tail in &mut self.tails {
            if !tail.read()? && !is_last {
                continue;
            }
            // Reload the index of secrets, because a change in another terminal may have added
            // some.
            project.store.clear_past_secrets_cache();
            let redactor = project.redactor(&self.secrets)?;
            let redactor = self.revealing_redactor.as_ref().unwrap_or(&redactor);
            let lines = tail.take_lines(redactor, is_last);
            if !lines.is_empty() && !listener.lines(&tail.name, &lines) {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Sends new lines to `listener` until its output is closed, or Ctrl-C ends the program.
    pub fn follow(mut self, listener: &mut dyn LogListener) -> Result<()> {
        while self.forward(listener, false)? {
            std::thread::sleep(POLL_INTERVAL);
        }
        Ok(())
    }
}
