//! Gets each reference's value: from the cache, from a command that was fetching it at the same
//! time, or from its provider.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::thread;
use std::time::{Duration, Instant};

use jiff::Timestamp;

use super::custom::{CustomCommand, read_config};
use super::environment::for_programs;
use super::failure::Failure;
use super::group::{Group, from_shared, to_shared};
use super::keys::assign_keys;
use super::provider::Provider;
use super::wanted::Wanted;
use crate::config::ReferenceSettings;
use crate::error::Result;
use crate::source::{EncryptionTools, SecretReference};
use crate::store::{CachedSecret, FetchTurn, SecretCache, Store};
use crate::value::{Value, Variables};

/// Long enough to find a hardware key, or to type a passphrase twice.
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(120);
/// How long a command may take to stop its provider after the time limit.
const TIME_TO_STOP: Duration = Duration::from_secs(10);
/// A longer time limit or cache time counts as this, so that adding it to a time cannot overflow.
const MAX_DURATION: Duration = Duration::from_secs(365 * 24 * 60 * 60);

/// What a call to the secret managers needs from the command that makes it.
pub struct SecretManagers<'a> {
    pub store: &'a Store,
    pub settings: &'a ReferenceSettings,
    /// The environment of the programs. It never has a value from the project's files.
    pub environment: &'a Variables,
    /// Whether the cache is skipped.
    pub refresh: bool,
}

impl SecretManagers<'_> {
    /// One result for each reference. The caller has checked that the user allows them.
    pub fn fetch(
        &self,
        references: &BTreeSet<SecretReference>,
    ) -> BTreeMap<SecretReference, Result<Value>> {
        let mut fetch = Fetch {
            managers: self,
            environment: for_programs(self.environment),
            timeout: self.settings.timeout.unwrap_or(DEFAULT_TIMEOUT).min(MAX_DURATION),
            started: Timestamp::now(),
            config_files: None,
            results: BTreeMap::new(),
            for_cache: BTreeMap::new(),
        };
        let mut wanted = Vec::new();
        for reference in references {
            match Wanted::new(reference, &self.store.repo.root) {
                Ok(checked) => wanted.push(checked),
                Err(error) => _ = fetch.results.insert(reference.clone(), Err(error)),
            }
        }
        let cache = self.store.secret_cache();
        assign_keys(&mut wanted, &self.store.repo, &fetch.environment, &cache.config_files);
        fetch.take_cached(&cache, &mut wanted);
        let groups = fetch.group_by_provider(wanted);
        if !groups.is_empty() {
            fetch.fetch_in_turn(groups);
        }
        fetch.results
    }
}

/// The state of one call of `SecretManagers::fetch`.
struct Fetch<'a> {
    managers: &'a SecretManagers<'a>,
    environment: Variables,
    timeout: Duration,
    started: Timestamp,
    /// The files that define the user's own providers, if git was asked for them.
    config_files: Option<BTreeSet<PathBuf>>,
    results: BTreeMap<SecretReference, Result<Value>>,
    /// The new values by their keys. `None` removes a value that the provider no longer gives.
    for_cache: BTreeMap<String, Option<Value>>,
}

impl Fetch<'_> {
    fn cache_time(&self) -> Option<Duration> {
        self.managers.settings.cache.map(|time| time.min(MAX_DURATION))
    }

    /// Moves each reference for which `find` has a result from `wanted` to the results.
    fn settle(
        &mut self,
        wanted: &mut Vec<Wanted>,
        find: impl Fn(&Wanted) -> Option<Result<Value>>,
    ) {
        wanted.retain(|wanted| {
            let Some(result) = find(wanted) else { return true };
            self.results.insert(wanted.written.clone(), result);
            false
        });
    }

    fn take_cached(&mut self, cache: &SecretCache, wanted: &mut Vec<Wanted>) {
        let Some(time) = self.cache_time().filter(|_| !self.managers.refresh) else { return };
        // The setting may have been longer when the value was stored.
        let oldest = Timestamp::now() - time;
        self.settle(wanted, |wanted| {
            let secret = cache.secrets.get(&wanted.key).filter(|secret| secret.fetched > oldest)?;
            Some(Ok(secret.value.clone()))
        });
    }

    /// The groups are sorted, so all commands take their turns in one order and cannot deadlock.
    fn group_by_provider<'a>(&mut self, wanted: Vec<Wanted<'a>>) -> Vec<Group<'a>> {
        let mut by_provider = BTreeMap::<_, Vec<_>>::new();
        for wanted in wanted {
            by_provider.entry(wanted.reference.provider.clone()).or_default().push(wanted);
        }
        let repo = &self.managers.store.repo;
        let mut config = None;
        let mut groups = Vec::new();
        for (provider, mut wanted) in by_provider {
            let mut command = None;
            if let Provider::Custom(name) = &provider {
                let config = config.get_or_insert_with(|| read_config(repo, &self.environment));
                let found = config.as_ref().map_err(Clone::clone).and_then(|config| {
                    assign_keys(&mut wanted, repo, &self.environment, &config.files);
                    self.config_files = Some(config.files.clone());
                    CustomCommand::find(config, name, &self.environment)
                });
                self.settle(&mut wanted, |wanted| match &found {
                    Ok(command) => command.arguments(&wanted.reference.request).err().map(Err),
                    Err(error) => Some(Err(error.clone())),
                });
                command = found.ok();
            }
            if !wanted.is_empty() {
                groups.push(Group { provider, command, wanted });
            }
        }
        groups
    }

    fn fetch_in_turn(&mut self, mut groups: Vec<Group>) {
        let store = self.managers.store;
        let queue = |group: &Group| store.queue_for_provider(&group.provider.queue_name());
        let mut turns: Vec<_> = groups.iter().map(queue).collect();
        let deadline = Instant::now() + self.timeout + TIME_TO_STOP;
        if !turns.iter_mut().flatten().all(|turn| turn.wait(deadline)) {
            for group in &mut groups {
                let error = group.error(Failure::Interrupted);
                self.settle(&mut group.wanted, |_| Some(Err(error.clone())));
            }
            return;
        }
        // Another command may have filled the cache since it was read.
        let cache = store.secret_cache();
        for (group, turn) in groups.iter_mut().zip(&mut turns) {
            self.take_cached(&cache, &mut group.wanted);
            if let Some(turn) = turn {
                self.take_shared(turn, group);
            }
        }
        self.ask_providers(&groups, &mut turns);
        if let Err(error) = self.save_cache() {
            store.notes.note(error);
        }
        for turn in turns.into_iter().flatten() {
            // The waiting commands then ask the provider themselves.
            _ = turn.finish();
        }
    }

    /// Uses the answers that other commands got while this command was waiting.
    fn take_shared(&mut self, turn: &mut FetchTurn, group: &mut Group) {
        let oldest = self.started - self.timeout;
        turn.answers.retain(|_, answer| answer.answered > oldest);
        // A refresh must see a secret that was rotated just before it started.
        let recent = turn.answers.iter().filter(|(_, answer)| {
            let time = if self.managers.refresh { answer.asked } else { answer.answered };
            (self.started..=Timestamp::now()).contains(&time)
        });
        let recent: BTreeMap<_, _> =
            recent.filter_map(|(key, answer)| Some((key, from_shared(answer)?))).collect();
        // The user who has just declined a prompt does not want one for other secrets.
        let declined = recent.values().find(|result| **result == Err(Failure::Declined));
        let mut wanted = std::mem::take(&mut group.wanted);
        self.settle(&mut wanted, |wanted| {
            let result = recent.get(&wanted.key).or(declined)?.clone();
            Some(result.map_err(|failure| group.error(failure)))
        });
        group.wanted = wanted;
    }

    fn ask_providers(&mut self, groups: &[Group], turns: &mut [Option<FetchTurn>]) {
        let (asked, timeout) = (Timestamp::now(), self.timeout);
        let environment = &self.environment.clone();
        let store = self.managers.store;
        let tools = EncryptionTools { store, environment, timeout: Some(timeout) };
        thread::scope(|scope| {
            let mut threads = Vec::new();
            let mut sops = None;
            for (group, turn) in groups.iter().zip(turns) {
                if group.provider == Provider::Sops {
                    sops = Some((group, turn));
                } else {
                    threads.push((
                        group,
                        turn,
                        scope.spawn(move || group.ask(environment, timeout)),
                    ));
                }
            }
            // sops needs the store, which stays on this thread.
            if let Some((group, turn)) = sops {
                for (wanted, result) in group.wanted.iter().zip(group.ask_sops(&tools)) {
                    if let Ok(value) = &result {
                        self.keep(wanted, Ok(value), turn, asked);
                    }
                    self.results.insert(wanted.written.clone(), result);
                }
            }
            for (group, turn, thread) in threads {
                let results =
                    thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
                for (wanted, result) in group.wanted.iter().zip(results) {
                    self.keep(wanted, result.as_ref().map_err(|failure| *failure), turn, asked);
                    let result = result.map_err(|failure| group.error(failure));
                    self.results.insert(wanted.written.clone(), result);
                }
            }
        });
    }

    /// Keeps a provider's answer for the cache and for the commands that are waiting.
    fn keep(
        &mut self,
        wanted: &Wanted,
        result: Result<&Value, Failure>,
        turn: &mut Option<FetchTurn>,
        asked: Timestamp,
    ) {
        if wanted.may_be_cached() && result.err().is_none_or(Failure::is_answer) {
            self.for_cache.insert(wanted.key.clone(), result.ok().cloned());
        }
        if let Some(turn) = turn {
            turn.answers.extend(to_shared(result, asked).map(|it| (wanted.key.clone(), it)));
        }
    }

    fn save_cache(&mut self) -> Result<()> {
        let Some(time) = self.cache_time().filter(|_| !self.for_cache.is_empty()) else {
            return Ok(());
        };
        let fetched = Timestamp::now();
        self.managers.store.update_secret_cache(|cache| {
            if let Some(files) = self.config_files.take() {
                cache.config_files = files;
            }
            for (key, value) in std::mem::take(&mut self.for_cache) {
                let secret =
                    value.map(|value| CachedSecret { value, fetched, expires: fetched + time });
                match secret {
                    Some(secret) => cache.secrets.insert(key, secret),
                    None => cache.secrets.remove(&key),
                };
            }
        })
    }
}
