//! What is kept about one service while a wave of them starts.

use std::time::Duration;

use super::stop::Former;
use super::wait::{Ascent, Attempt, GivesUp};
use crate::store::ServiceRecord;

pub struct Climb<'a> {
    pub ascent: Ascent<'a>,
    pub former: Former,
    pub record: Option<ServiceRecord>,
    pub outcome: Attempt,
    pub took: Duration,
    /// It failed by itself, or only because another had.
    pub is_cause: bool,
    pub was_abandoned: bool,
}

impl Climb<'_> {
    pub fn run_before_start(&mut self, gives_up: GivesUp) -> Attempt {
        let script = &self.ascent.launch.service.before_start;
        script.iter().try_for_each(|script| self.ascent.run("before_start", script, gives_up))
    }

    /// Has whatever else runs the service start it.
    pub fn prepare(&mut self, gives_up: GivesUp) -> Attempt {
        let service = &self.ascent.launch.service;
        self.ascent.skip_output_so_far();
        match service
            .outside
            .as_ref()
            .map(|outside| outside.restart.as_ref().filter(|_| self.former.was_running))
        {
            Some(Some(restart)) => self.ascent.run("restart", restart, gives_up),
            Some(None) => self.ascent.run("start", &service.command, gives_up),
            None => Ok(()),
        }
    }
}
