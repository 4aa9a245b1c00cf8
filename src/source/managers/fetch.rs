//! Gets each reference's value: from the cache, from a command that was fetching it at the same
//! time, or from its provider.

use std::cell::OnceCell;
use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::thread;
use std::time::{Duration, Instant};

use jiff::Timestamp;

use super::check::parse_checked;
use super::custom::read_config;
use super::environment::for_programs;
use super::failure::Failure;
use super::group::{Fetcher, Group, NoValue};
use super::keys::Keys;
use super::provider::Provider;
use super::reference::Reference;
use super::sops;
use super::wanted::Wanted;
use crate::config::ReferenceSettings;
use crate::error::Result;
use crate::source::{EncryptionTools, SecretReference};
use crate::store::{CachedSecret, FetchTurn, SecretCache, SharedAnswer, Store};
use crate::value::{Value, Variables};

/// Long enough to find a hardware key, or to type a passphrase twice.
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(120);
/// How long a command may take to stop its provider after the time limit.
const TIME_TO_STOP: Duration = Duration::from_secs(10);
/// A longer time limit counts as this, so that adding it to a time cannot overflow.
const MAX_TIMEOUT: Duration = Duration::from_secs(365 * 24 * 60 * 60);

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
        let environment = &for_programs(self.environment);
        let mut fetch = Fetch {
            managers: self,
            environment,
            timeout: self.settings.timeout.unwrap_or(DEFAULT_TIMEOUT).min(MAX_TIMEOUT),
            started: Timestamp::now(),
            config_files: None,
            results: BTreeMap::new(),
            for_cache: BTreeMap::new(),
        };
        if self.settings.cache.is_none()
            && let Err(error) = self.store.remove_secret_cache()
        {
            self.store.notes.note(error);
        }
        let cache = self.readable_cache();
        let mut keys = Keys::new(&self.store.repo, environment, &cache.config_files);
        let mut uncached = BTreeMap::<_, Vec<_>>::new();
        for written in references {
            let result = match self.prepare(written) {
                Ok(reference) => match cache.secrets.get(&keys.of(&reference)) {
                    Some(secret) => Ok(secret.value.clone()),
                    None => {
                        let provider = reference.provider.clone();
                        uncached.entry(provider).or_default().push((written, reference));
                        continue;
                    }
                },
                Err(error) => Err(error),
            };
            fetch.results.insert(written.clone(), result);
        }
        let groups = fetch.make_groups(uncached);
        if !groups.is_empty() {
            fetch.fetch_in_turn(groups);
        }
        fetch.results
    }

    fn prepare(&self, written: &SecretReference) -> Result<Reference> {
        let root = &self.store.repo.root;
        let mut reference = parse_checked(written, root)?;
        if reference.provider == Provider::Sops {
            reference.request.sops_file = Some(sops::read_file(&reference.request, root)?);
        }
        Ok(reference)
    }

    /// The cached values that this command may use.
    fn readable_cache(&self) -> SecretCache {
        let Some(time) = self.settings.cache.filter(|_| !self.refresh) else {
            return SecretCache::default();
        };
        let mut cache = self.store.secret_cache();
        // The setting may have been longer when a value was stored.
        let oldest = Timestamp::now() - time;
        cache.secrets.retain(|_, secret| secret.fetched > oldest);
        cache
    }
}

/// The state of one call of `SecretManagers::fetch`.
struct Fetch<'a> {
    managers: &'a SecretManagers<'a>,
    environment: &'a Variables,
    timeout: Duration,
    started: Timestamp,
    /// The files that define the user's own providers, if git was asked for them.
    config_files: Option<BTreeSet<PathBuf>>,
    results: BTreeMap<SecretReference, Result<Value>>,
    /// The new values by their keys. `None` removes a value that the provider no longer gives.
    for_cache: BTreeMap<String, Option<Value>>,
}

impl Fetch<'_> {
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

    /// The groups are sorted, so all commands take their turns in one order and cannot deadlock.
    fn make_groups<'a>(
        &mut self,
        by_provider: BTreeMap<Provider, Vec<(&'a SecretReference, Reference)>>,
    ) -> Vec<Group<'a>> {
        let (repo, environment) = (&self.managers.store.repo, self.environment);
        let config = OnceCell::new();
        let get_config =
            || config.get_or_init(|| read_config(repo, environment)).as_ref().map_err(Clone::clone);
        let fetchers: Vec<_> =
            by_provider.keys().map(|it| Fetcher::of(it, environment, get_config)).collect();
        // The cache's list of these files may be outdated, so a new value's key uses git's answer.
        self.config_files = config.into_inner().and_then(Result::ok).map(|config| config.files);
        let config_files = self.config_files.clone().unwrap_or_default();
        let mut keys = Keys::new(repo, environment, &config_files);
        let mut groups = Vec::new();
        for ((provider, references), fetcher) in by_provider.into_iter().zip(fetchers) {
            let mut wanted = Vec::new();
            for (written, reference) in references {
                wanted.push(Wanted { written, key: keys.of(&reference), reference });
            }
            self.settle(&mut wanted, |wanted| match &fetcher {
                Ok(Fetcher::Custom(command)) => {
                    command.arguments(&wanted.reference.request).err().map(Err)
                }
                Ok(_) => None,
                Err(error) => Some(Err(error.clone())),
            });
            if let Ok(fetcher) = fetcher
                && !wanted.is_empty()
            {
                groups.push(Group { provider, fetcher, wanted });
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
            for group in &groups {
                for wanted in &group.wanted {
                    let error = group.error(wanted, Failure::Interrupted, self.environment);
                    self.results.insert(wanted.written.clone(), Err(error));
                }
            }
            return;
        }
        // Another command may have filled the cache since it was read.
        let cache = self.managers.readable_cache();
        for (group, turn) in groups.iter_mut().zip(&mut turns) {
            let cached = |wanted: &Wanted| Some(Ok(cache.secrets.get(&wanted.key)?.value.clone()));
            self.settle(&mut group.wanted, cached);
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
            recent.filter_map(|(key, answer)| Some((key, answer.result()?))).collect();
        // The user who has just declined a prompt does not want one for other secrets.
        let declined = recent.values().find(|result| **result == Err(Failure::Declined));
        let (mut wanted, environment) = (std::mem::take(&mut group.wanted), self.environment);
        self.settle(&mut wanted, |wanted| {
            let result = recent.get(&wanted.key).or(declined)?.clone();
            Some(result.map_err(|failure| group.error(wanted, failure, environment)))
        });
        group.wanted = wanted;
    }

    /// Asks all providers at the same time, each on its own thread.
    fn ask_providers(&mut self, groups: &[Group], turns: &mut [Option<FetchTurn>]) {
        let (asked, deadline) = (Timestamp::now(), Instant::now() + self.timeout);
        let (repo, environment) = (&self.managers.store.repo, self.environment);
        let tools = &EncryptionTools { repo, environment, timeout: Some(self.timeout) };
        let results: Vec<_> = thread::scope(|scope| {
            let threads: Vec<_> = groups
                .iter()
                .map(|group| scope.spawn(move || group.ask(tools, deadline)))
                .collect();
            let joined = threads.into_iter().map(|thread| thread.join());
            joined.map(|it| it.unwrap_or_else(|panic| std::panic::resume_unwind(panic))).collect()
        });
        for ((group, turn), results) in groups.iter().zip(turns).zip(results) {
            for (wanted, result) in group.wanted.iter().zip(results) {
                let result = match result {
                    Ok(value) => {
                        self.keep(wanted, Ok(&value), turn, asked);
                        Ok(value)
                    }
                    Err(NoValue::Failure(failure)) => {
                        self.keep(wanted, Err(failure), turn, asked);
                        Err(group.error(wanted, failure, environment))
                    }
                    Err(NoValue::Error(error)) => Err(error),
                };
                self.results.insert(wanted.written.clone(), result);
            }
        }
    }

    /// Keeps a provider's answer for the cache and for the commands that are waiting.
    fn keep(
        &mut self,
        wanted: &Wanted,
        result: Result<&Value, Failure>,
        turn: &mut Option<FetchTurn>,
        asked: Timestamp,
    ) {
        let (value, failure) = (result.ok().cloned(), result.err());
        if wanted.may_be_cached() && failure.is_none_or(Failure::is_answer) {
            self.for_cache.insert(wanted.key.clone(), value.clone());
        }
        if let Some(turn) = turn
            && !failure.is_some_and(Failure::is_only_for_this_command)
        {
            let answer = SharedAnswer { value, failure, asked, answered: Timestamp::now() };
            turn.answers.insert(wanted.key.clone(), answer);
        }
    }

    fn save_cache(&mut self) -> Result<()> {
        let Some(time) = self.managers.settings.cache.filter(|_| !self.for_cache.is_empty()) else {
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
