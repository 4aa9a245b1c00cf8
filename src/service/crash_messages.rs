//! Reads from a service's output how its workers and tasks ended.
//!
//! The process tree shows that a worker is gone, but only its parent learns the exit status. These
//! messages tell a crash from a normal end. They never count without the tree's evidence.

use std::collections::{BTreeSet, HashMap, HashSet};

use super::log_file::plain_text;
use crate::fs::LogPosition;

const READ_LIMIT: u64 = 256 << 10;

/// Text that a runtime prints for an error that nothing has caught.
const UNCAUGHT_ERRORS: &[&str] = &[
    "Traceback (most recent call last)",
    "Exception in thread \"main\"",
    "PHP Fatal error",
    "panicked at ",
];

#[derive(Clone, Copy, PartialEq)]
enum Outcome {
    Running,
    Finished,
    Crashed,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Reporter {
    Reloader,
    Django,
    TaskRunner,
}

#[derive(Default)]
pub struct CrashMessages {
    /// What each program last reported, for each label of a task runner.
    outcomes: HashMap<(Reporter, String), Outcome>,
    /// The labels of the tasks that printed an uncaught error.
    uncaught_errors: HashSet<String>,
    /// The pids of uvicorn's reloaders. After `uvicorn.run(reload=True)`, no argument shows them.
    pub uvicorn_reloaders: BTreeSet<i32>,
}

impl CrashMessages {
    /// Reads the output after `from`.
    pub fn read(from: &LogPosition) -> Self {
        let bytes = from.clone().read(READ_LIMIT).map(|read| read.bytes).unwrap_or_default();
        let mut messages = Self::default();
        for line in plain_text(&bytes).lines() {
            let (label, text) = split_label(line);
            if let Some((reporter, outcome)) = outcome_in(line) {
                messages.outcomes.insert((reporter, label.to_owned()), outcome);
            }
            if text.starts_with("Node.js v")
                || text.starts_with("panic: ")
                || UNCAUGHT_ERRORS.iter().any(|marker| text.contains(marker))
            {
                messages.uncaught_errors.insert(label.to_owned());
            }
            if let Some((_, rest)) = text.split_once("Started reloader process [") {
                let pid = rest.split(']').next().and_then(|pid| pid.parse::<i32>().ok());
                messages.uvicorn_reloaders.extend(pid);
            }
        }
        messages
    }

    fn count(&self, reporter: Reporter, outcome: Outcome) -> usize {
        let outcomes = self.outcomes.iter();
        outcomes.filter(|((from, _), last)| (*from, **last) == (reporter, outcome)).count()
    }

    /// How many reloaders say that their worker ended normally.
    pub fn finished_workers(&self) -> usize {
        self.count(Reporter::Reloader, Outcome::Finished)
    }

    pub fn has_crashed_worker(&self) -> bool {
        self.count(Reporter::Reloader, Outcome::Crashed) > 0
    }

    pub fn has_crashed_django(&self) -> bool {
        self.count(Reporter::Django, Outcome::Crashed) > 0
    }

    pub fn has_uncaught_error(&self) -> bool {
        !self.uncaught_errors.is_empty()
    }

    /// Whether a task failed, and that same task printed an uncaught error.
    pub fn has_crashed_task(&self) -> bool {
        self.uncaught_errors.iter().any(|label| {
            self.outcomes.get(&(Reporter::TaskRunner, label.clone())) == Some(&Outcome::Crashed)
        })
    }

    pub fn has_failed_task(&self) -> bool {
        self.count(Reporter::TaskRunner, Outcome::Crashed) > 0
    }
}

fn outcome_in(line: &str) -> Option<(Reporter, Outcome)> {
    let has = |markers: &[&str]| markers.iter().any(|marker| line.contains(marker));
    Some(if has(&["[nodemon] app crashed", "Failed running '"]) {
        (Reporter::Reloader, Outcome::Crashed)
    } else if has(&["[nodemon] clean exit", "Completed running '"]) {
        (Reporter::Reloader, Outcome::Finished)
    } else if has(&["[nodemon] starting", "Restarting '"]) {
        (Reporter::Reloader, Outcome::Running)
    } else if has(&["Exception in thread django-main-thread"]) {
        (Reporter::Django, Outcome::Crashed)
    } else if has(&["Watching for file changes with", "Starting development server"]) {
        (Reporter::Django, Outcome::Running)
    } else if line.ends_with(" exited with code 0") {
        (Reporter::TaskRunner, Outcome::Finished)
    } else if line.rsplit_once(' ').is_some_and(|(start, _)| start.ends_with(" exited with code")) {
        (Reporter::TaskRunner, Outcome::Crashed)
    } else if line.ends_with(" restarted") {
        (Reporter::TaskRunner, Outcome::Running)
    } else {
        return None;
    })
}

/// Splits off the label that a task runner puts before a task's output, such as `[api] ` or
/// `api:dev: `. The label is empty if there is none.
pub fn split_label(line: &str) -> (&str, &str) {
    let (first, rest) = line.split_once(' ').unwrap_or((line, ""));
    let is_bracketed = first.starts_with('[') && first.ends_with(']') && first != "[nodemon]";
    let is_task_name =
        first.strip_suffix(':').and_then(|name| name.split_once(':')).is_some_and(|(_, task)| {
            task.starts_with(|c: char| c.is_ascii_lowercase()) && !task.contains("::")
        });
    if is_bracketed || is_task_name { (first, rest) } else { ("", line) }
}
