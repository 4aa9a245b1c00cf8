//! Calls one provider's program: alone while it may still prompt, and then in parallel.

use std::path::Path;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Mutex, OnceLock, PoisonError};
use std::thread;
use std::time::Instant;

use super::failure::Failure;
use super::provider::Provider;
use crate::process::PromptingProgram;
use crate::value::{Content, Variables};

const MAX_PARALLEL_CALLS: usize = 32;
/// A failure without a known cause may be a prompt that the user has declined.
const MAX_UNEXPLAINED_FAILURES: usize = 3;

pub struct Calls<'a> {
    pub provider: &'a Provider,
    pub environment: &'a Variables,
    /// When all calls must have ended.
    deadline: Instant,
    /// Whether a call has shown that the next calls will not prompt.
    is_unlocked: AtomicBool,
    unexplained_failures: AtomicUsize,
    /// The failure after which no more calls are made.
    final_failure: OnceLock<Failure>,
}

impl<'a> Calls<'a> {
    pub fn new(provider: &'a Provider, environment: &'a Variables, deadline: Instant) -> Self {
        Self {
            provider,
            environment,
            deadline,
            is_unlocked: AtomicBool::new(false),
            unexplained_failures: AtomicUsize::new(0),
            final_failure: OnceLock::new(),
        }
    }

    /// The output of a built-in provider's program.
    pub fn run(&self, arguments: &[&str]) -> Result<Content, Failure> {
        self.run_program(self.provider.short_name(), arguments, None)
    }

    pub fn run_program(
        &self,
        program: &str,
        arguments: &[&str],
        input: Option<&[u8]>,
    ) -> Result<Content, Failure> {
        if let Some(failure) = self.final_failure.get() {
            return Err(*failure);
        }
        let (variables, deadline, directory) = (self.environment, self.deadline, Path::new("/"));
        let call = PromptingProgram { program, arguments, variables, directory, input, deadline };
        let failure = match call.run() {
            Ok(output) if output.status.success() => {
                self.is_unlocked.store(true, Ordering::SeqCst);
                return Ok(output.stdout);
            }
            Ok(output) => Failure::of(&output),
            Err(error) => error.into(),
        };
        self.learn_from(failure);
        Err(failure)
    }

    fn learn_from(&self, failure: Failure) {
        let is_unlocked = self.is_unlocked.load(Ordering::SeqCst);
        // Each AWS region has a server of its own.
        let is_down = failure == Failure::Unreachable && *self.provider != Provider::Aws;
        if failure.affects_every_call() || (is_down && !is_unlocked) {
            _ = self.final_failure.set(failure);
        } else if self.provider.answers_only_when_unlocked()
            && (failure.is_answer() || failure == Failure::Unreachable)
        {
            self.is_unlocked.store(true, Ordering::SeqCst);
        } else if matches!(failure, Failure::Exit(_))
            && !is_unlocked
            && self.unexplained_failures.fetch_add(1, Ordering::SeqCst) + 1
                >= MAX_UNEXPLAINED_FAILURES
        {
            _ = self.final_failure.set(Failure::NotAsked);
        }
    }

    /// The results of `call` for all items, in their order.
    pub fn for_each<I: Sync, T: Send>(&self, items: &[I], call: impl Fn(&I) -> T + Sync) -> Vec<T> {
        let mut results = Vec::new();
        let mut rest = items;
        while let [item, others @ ..] = rest
            && (others.is_empty() || !self.is_unlocked.load(Ordering::SeqCst))
        {
            results.push(call(item));
            rest = others;
        }
        let next = AtomicUsize::new(0);
        let finished = Mutex::new(Vec::new());
        let work = || {
            loop {
                let index = next.fetch_add(1, Ordering::SeqCst);
                let Some(item) = rest.get(index) else { break };
                let result = call(item);
                finished.lock().unwrap_or_else(PoisonError::into_inner).push((index, result));
            }
        };
        thread::scope(|scope| {
            for _ in 0..rest.len().min(MAX_PARALLEL_CALLS) {
                scope.spawn(work);
            }
        });
        let mut finished = finished.into_inner().unwrap_or_else(PoisonError::into_inner);
        finished.sort_by_key(|(index, _)| *index);
        results.extend(finished.into_iter().map(|(_, result)| result));
        results
    }

    /// Completes the results of batches: `call` is made for each item whose result is `None`.
    pub fn for_each_unanswered<I: Sync, T: Send>(
        &self,
        items: &[I],
        results: Vec<Option<T>>,
        call: impl Fn(&I) -> T + Sync,
    ) -> Vec<T> {
        let unanswered = items.iter().zip(&results).filter(|(_, result)| result.is_none());
        let unanswered: Vec<_> = unanswered.map(|(item, _)| item).collect();
        let mut late = self.for_each(&unanswered, |item| call(item)).into_iter();
        results.into_iter().filter_map(|result| result.or_else(|| late.next())).collect()
    }
}
