//! One service's way up: its commands, and the wait until it is ready. Touches no store, so that
//! several can run side by side.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::thread::sleep;
use std::time::{Duration, Instant};

use anstream::adapter::strip_str;
use regex::bytes::Regex;

use super::launch::environment;
use super::logs::LOG_SIZE;
use super::ready::Probe;
use crate::config::{Check, FILE};
use crate::fs;
use crate::notes::listed;
use crate::process::{Started, age_of, listeners_on, ports_of, spawn_detached};
use crate::store::Launch;
use crate::value::Value;

/// How long a service with no other check must stay alive.
const SETTLE: Duration = Duration::from_secs(1);
/// For a build, or a command that fetches an image.
pub const COMMAND_LIMIT: Duration = Duration::from_mins(10);
/// How long a server that has just started, as after a save under a reloader, may take to listen.
const RELOAD_LIMIT: Duration = Duration::from_secs(15);
const FIRST_PICKED_PORT: u16 = 32768;
const STATUS_LIMIT: Duration = Duration::from_secs(10);

/// Why it failed. It may hold a value, and is redacted before it is shown.
pub type Attempt<T = ()> = Result<T, Value>;

pub type GivesUp<'a> = &'a (dyn Fn() -> bool + Sync);

pub struct Ascent<'a> {
    pub launch: &'a Launch,
    pub timeout: Duration,
    pub folder: PathBuf,
    pub log: PathBuf,
    /// Where this run's output starts, if the log could be opened.
    pub log_start: Option<u64>,
    /// Where that of `before_start` ends.
    pub own_start: u64,
    /// What it listened on before it was stopped.
    pub ports: BTreeSet<u16>,
    /// Those of them that it has come up without.
    pub lost: BTreeSet<u16>,
    /// `None` for a service that something else runs.
    pub started: Option<Started>,
}

/// Runs one of the service's commands to its end.
pub fn run_command(
    launch: &Launch,
    what: &str,
    script: &str,
    [folder, log]: [&Path; 2],
    limit: Duration,
    gives_up: GivesUp,
) -> Attempt {
    let mut command = spawn_detached(script, folder, &environment(launch), log)
        .map_err(|error| Value::new(error.message))?;
    let began = Instant::now();
    let why = loop {
        match command.exit() {
            Some(exit) if exit.success() => return Ok(()),
            Some(exit) => return Err(Value::new(format!("its {what} command ended with {exit}"))),
            None if gives_up() => break "the wait was interrupted".into(),
            None if began.elapsed() > limit => {
                break format!("its {what} command took more than {limit:?}");
            }
            None => sleep(pause(began)),
        }
    };
    _ = command.tree.stop(SETTLE);
    Err(Value::new(why))
}

/// Runs a command that answers by its exit status. Its output is no part of the log.
fn ask(
    launch: &Launch,
    what: &str,
    script: &str,
    folder: &Path,
    limit: Duration,
    gives_up: GivesUp,
) -> Attempt {
    run_command(launch, what, script, [folder, Path::new("/dev/null")], limit, gives_up)
}

/// Whether the `status` command of a service that something else runs says that it does.
pub fn is_up(launch: &Launch, root: &Path) -> bool {
    let folder = launch.service.dir.under(root);
    let status = launch.service.outside.as_ref().map(|outside| &outside.status);
    status.is_some_and(|status| {
        ask(launch, "status", status, &folder, STATUS_LIMIT, &|| false).is_ok()
    })
}

/// Whether it passes its check now. `members` are its processes.
pub fn is_healthy(launch: &Launch, members: &[i32], root: &Path) -> bool {
    let timeout = launch.service.ready.timeout.min(STATUS_LIMIT);
    match (&launch.service.ready.check, Probe::of(launch)) {
        (Check::Command { command }, _) => {
            ask(launch, "check", command, &launch.service.dir.under(root), timeout, &|| false)
                .is_ok()
        }
        (_, probe) => probe.is_ok_and(|probe| {
            probe.is_none_or(|probe| {
                let limit = launch.service.ready.timeout.min(RELOAD_LIMIT);
                let is_young = |pid: &i32| age_of(*pid).is_some_and(|age| age < limit);
                let is_loading = || {
                    probe.must_be_own() && !probe.connects(SETTLE) && members.iter().any(is_young)
                };
                while is_loading() {
                    sleep(SETTLE / 20);
                }
                probe.ask(members, timeout).is_ok()
            })
        }),
    }
}

/// A port that is written out in the check does not follow a change of `PORT`.
fn listens_elsewhere(probe: &Probe, members: &[i32]) -> String {
    let ports = ports_of(members);
    match ports.is_empty() || ports.contains(&probe.port) || !probe.must_be_own() {
        true => String::new(),
        false => {
            format!("; it listens on {}, which is not what `ready` in {FILE} names", listed(ports))
        }
    }
}

/// Often at first, since most servers are quick; then without flooding a slow one's log.
fn pause(began: Instant) -> Duration {
    (began.elapsed() / 32).clamp(Duration::from_millis(2), SETTLE / 4)
}

impl Ascent<'_> {
    pub fn run(&self, what: &str, script: &str, gives_up: GivesUp) -> Attempt {
        run_command(self.launch, what, script, [&self.folder, &self.log], COMMAND_LIMIT, gives_up)
    }

    pub fn skip_output_so_far(&mut self) {
        self.own_start = fs::size(&self.log).ok().or(self.log_start).unwrap_or(0);
    }

    pub fn wait(&mut self, gives_up: GivesUp) -> Attempt {
        let (ready, began) = (&self.launch.service.ready, Instant::now());
        let probe = Probe::of(self.launch).map_err(|error| Value::new(error.message))?;
        let own_port = probe.iter().filter(|probe| probe.must_be_own()).map(|probe| probe.port);
        let ports: BTreeSet<_> = own_port.chain(self.ports.iter().copied()).collect();
        let pattern = match &ready.check {
            Check::Log { pattern } => crate::config::log_pattern(pattern),
            _ => None,
        };
        let (mut next_ask, mut listens_since) = (began, None);
        loop {
            if gives_up() {
                return Err(Value::new("the wait was interrupted"));
            }
            // Looking through all processes takes time from the service, and is put off while it can be.
            let has_ended = self.started.as_mut().and_then(Started::exit).is_some();
            if !has_ended
                && ready.interval.is_none()
                && began.elapsed() < self.timeout.min(SETTLE)
                && probe
                    .as_ref()
                    .is_some_and(|probe| probe.must_be_own() && !probe.connects(SETTLE / 4))
            {
                sleep(pause(began));
                continue;
            }
            let members =
                self.started.as_mut().map(|started| started.tree.members()).unwrap_or_default();
            let fail = |why: String| Err(Value::new(why + &squatter(&ports, &members)));
            // A command that puts its server in the background ends well, and leaves members.
            if let Some(exit) = self
                .started
                .as_mut()
                .and_then(Started::exit)
                .filter(|exit| !exit.success() || members.is_empty())
            {
                return fail(format!("it ended with {exit}"));
            }
            let left = self.timeout.saturating_sub(began.elapsed());
            if Instant::now() >= next_ask || left.is_zero() {
                let patience = left.clamp(SETTLE / 4, 10 * SETTLE);
                let run =
                    |what, script| ask(self.launch, what, script, &self.folder, patience, gives_up);
                let answer = match (&probe, &ready.check) {
                    (Some(probe), _) => probe.ask(&members, patience),
                    (_, Check::Command { command }) => run("check", command),
                    (_, Check::Log { .. }) => self.finds_in_log(pattern.as_ref()),
                    (_, Check::Usual) if !self.ports.is_empty() => {
                        self.listens_again(&members, &mut listens_since)
                    }
                    (_, Check::None) => Ok(()),
                    _ if began.elapsed() < SETTLE.min(self.timeout) => Err(Value::default()),
                    _ if self.started.is_some() => Ok(()),
                    _ => self
                        .launch
                        .service
                        .outside
                        .as_ref()
                        .map_or(Ok(()), |outside| run("status", &outside.status)),
                };
                match answer {
                    Ok(()) => {
                        if matches!(ready.check, Check::Usual) && self.ports.len() > 1 {
                            self.lost = self.lost_among(&ports_of(&members));
                        }
                        return Ok(());
                    }
                    Err(answer) if left.is_zero() => {
                        let elsewhere =
                            probe.as_ref().map(|probe| listens_elsewhere(probe, &members));
                        let (answer, timeout) = (answer.expose(), self.timeout);
                        return fail(format!(
                            "{answer} for {timeout:?}{}",
                            elsewhere.unwrap_or_default()
                        ));
                    }
                    Err(_) => next_ask = Instant::now() + ready.interval.unwrap_or_default(),
                }
            }
            sleep(pause(began));
        }
    }

    fn finds_in_log(&self, pattern: Option<&Regex>) -> Attempt {
        let (_, bytes) = fs::read_tail(&self.log, self.own_start, LOG_SIZE).unwrap_or_default();
        let text = strip_str(&String::from_utf8_lossy(&bytes)).to_string();
        pattern
            .is_some_and(|pattern| pattern.is_match(text.as_bytes()))
            .then_some(())
            .ok_or_else(|| Value::new("its output did not match the pattern"))
    }

    /// The ports that it had, if it `now` has fewer. Those that the system picks come and go, so a high
    /// one counts only as a gain.
    fn lost_among(&self, now: &BTreeSet<u16>) -> BTreeSet<u16> {
        let [had, has] = [&self.ports, now].map(|ports| ports.range(..FIRST_PICKED_PORT).count());
        let moved = (now.len() - has).saturating_sub(self.ports.len() - had);
        let gone = self.ports.range(..FIRST_PICKED_PORT).filter(|port| !now.contains(port));
        gone.filter(|_| has + moved < had).copied().collect()
    }

    /// On a port that it had or that a variable names. Any other may be a debugger's, or the new one.
    fn listens_again(&self, members: &[i32], since: &mut Option<Instant>) -> Attempt {
        let now = ports_of(members);
        // A task runner lives on when one of its apps does not.
        let lost = self.lost_among(&now);
        if !self.launch.service.packages.is_empty() && !lost.is_empty() {
            return Err(Value::new(format!("it did not listen on port {}", listed(lost))));
        }
        let is_named = |port: &u16| {
            self.launch
                .variables
                .values()
                .flatten()
                .any(|value| value.expose().rsplit(':').next() == Some(&port.to_string()))
        };
        let is_expected = now.iter().all(|port| self.ports.contains(port) || is_named(port));
        *since = since.or(Some(Instant::now())).filter(|_| !now.is_empty());
        let has_settled = since.is_some_and(|since| {
            since.elapsed() >= SETTLE * if now.len() < self.ports.len() { 5 } else { 1 }
        });
        (now.len() >= self.ports.len() && is_expected || has_settled)
            .then_some(())
            .ok_or_else(|| Value::new("it did not listen on a port"))
    }
}

/// Names another process that holds the service's port, which is the usual reason for a failure.
fn squatter(ports: &BTreeSet<u16>, members: &[i32]) -> String {
    let holder = |port: &u16| {
        let pid = listeners_on(*port).into_iter().find(|pid| !members.contains(pid))?;
        Some(format!("; port {port} is held by process {pid}, which is not part of it"))
    };
    ports.iter().find_map(holder).unwrap_or_default()
}
