//! Lets one command at a time call a secret manager, so that the user sees one prompt.
//!
//! A command leaves its answers, encrypted, only if others are waiting. The last of them removes
//! the answers.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::thread::sleep;
use std::time::{Duration, Instant};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::Store;
use super::fetch_failure::FetchFailure;
use crate::error::Result;
use crate::fs::{self, Lock};
use crate::process::DeferredSignals;
use crate::value::{Value, sealed};

const RETRY_INTERVAL: Duration = Duration::from_millis(5);

#[derive(Default, Serialize, Deserialize)]
struct SharedAnswers {
    /// By the same keys as in the cache.
    answers: BTreeMap<String, SharedAnswer>,
}

#[derive(Serialize, Deserialize)]
pub struct SharedAnswer {
    #[serde(with = "sealed")]
    pub value: Option<Value>,
    /// Why there is no value.
    pub failure: Option<FetchFailure>,
    /// When the provider was asked, and when it answered.
    pub asked: Timestamp,
    pub answered: Timestamp,
}

impl SharedAnswer {
    pub fn result(&self) -> Option<Result<Value, FetchFailure>> {
        self.value.clone().map(Ok).or(self.failure.map(Err))
    }
}

/// A command's place in the queue for one provider.
pub struct FetchTurn<'a> {
    store: &'a Store,
    provider: String,
    /// Every command in the queue shares this lock.
    waiting: Option<Lock>,
    turn: Option<Lock>,
    /// What earlier commands have left, and what this command will leave.
    pub answers: BTreeMap<String, SharedAnswer>,
}

impl Store {
    /// Joins the queue for `provider`, which must be usable in a file name. Returns `None` if the
    /// state directory cannot be written, which must not keep a command from fetching.
    pub fn queue_for_provider(&self, provider: &str) -> Option<FetchTurn<'_>> {
        if !self.may_record() {
            return None;
        }
        self.create_state_dir().ok()?;
        let mut turn = FetchTurn {
            store: self,
            provider: provider.to_owned(),
            waiting: None,
            turn: None,
            answers: BTreeMap::new(),
        };
        turn.waiting = Some(Lock::acquire_shared(&turn.path("waiting.lock")).ok()?);
        Some(turn)
    }
}

impl FetchTurn<'_> {
    fn path(&self, ending: &str) -> PathBuf {
        self.store.references_dir().join(format!("provider.{}.{ending}", self.provider))
    }

    /// Waits for this command's turn, and returns false if it is interrupted. At `deadline` it goes
    /// on without its turn, because the command before it may have been suspended.
    pub fn wait(&mut self, deadline: Instant) -> bool {
        let signals = DeferredSignals::begin();
        while let Ok(turn) = Lock::try_acquire(&self.path("lock")) {
            self.turn = turn;
            if self.turn.is_some() || signals.is_interrupted() || Instant::now() >= deadline {
                break;
            }
            sleep(RETRY_INTERVAL);
        }
        let is_interrupted = signals.is_interrupted();
        drop(signals);
        if self.turn.is_some() {
            self.answers = self.read_answers().unwrap_or_default().answers;
        }
        !is_interrupted
    }

    fn read_answers(&self) -> Option<SharedAnswers> {
        let bytes = fs::read(&self.path("age")).ok()??;
        self.store.decrypt_record(&bytes, "the answers of a secret manager").ok()
    }

    /// Leaves the answers for the commands that are waiting, or removes them if none is.
    pub fn finish(mut self) -> Result<()> {
        self.waiting = None;
        if self.turn.is_none() {
            return Ok(());
        }
        let is_anyone_waiting = Lock::try_acquire(&self.path("waiting.lock"))?.is_none();
        if !is_anyone_waiting || self.answers.is_empty() {
            return fs::discard(&self.path("age"));
        }
        let answers = SharedAnswers { answers: std::mem::take(&mut self.answers) };
        fs::write_private_unsynced(&self.path("age"), &self.store.encrypt_record(&answers)?)
    }
}
