//! Reads from a service's output how its workers and tasks ended.
//!
//! The process tree shows that a worker is gone, but only its parent learns the exit status. These
//! messages tell a crash from a normal end. They never count without the tree's evidence.

use std::collections::{BTreeSet, HashMap, HashSet};

use super::log_file::plain_text;
use crate::fs::LogPosition;
use crate::value::MASK;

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
            if starts_with_marker(text, "Node.js v")
                || starts_with_marker(text, "panic: ")
                || UNCAUGHT_ERRORS.iter().any(|marker| after_marker(text, marker).is_some())
            {
                messages.uncaught_errors.insert(label.to_owned());
            }
            if let Some(rest) = after_marker(text, "Started reloader process [") {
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
    let has = |markers: &[&str]| markers.iter().any(|marker| after_marker(line, marker).is_some());
    let exit_code = after_marker(line, " exited with code ").filter(|code| !code.contains(' '));
    Some(if has(&["[nodemon] app crashed", "Failed running '"]) {
        (Reporter::Reloader, Outcome::Crashed)
    } else if has(&["[nodemon] clean exit", "Completed running '"])
        || has(&["[Command was successful]", "[Finished running. Exit status: 0]"])
    {
        (Reporter::Reloader, Outcome::Finished)
    } else if has(&["[nodemon] starting", "Restarting '"]) {
        (Reporter::Reloader, Outcome::Running)
    } else if has(&["Exception in thread django-main-thread"]) {
        (Reporter::Django, Outcome::Crashed)
    } else if has(&["Watching for file changes with", "Starting development server"]) {
        (Reporter::Django, Outcome::Running)
    } else if exit_code == Some("0") {
        (Reporter::TaskRunner, Outcome::Finished)
    } else if exit_code.is_some() {
        (Reporter::TaskRunner, Outcome::Crashed)
    } else if line.ends_with(" restarted") {
        (Reporter::TaskRunner, Outcome::Running)
    } else {
        return None;
    })
}

/// The text after `marker` in `line`. The log is masked, and a password such as `django` is also a
/// part of a marker, so a mask can stand for such a part.
fn after_marker<'a>(line: &'a str, marker: &str) -> Option<&'a str> {
    if !line.contains(MASK) {
        return line.split_once(marker).map(|(_, rest)| rest);
    }
    line.char_indices().find_map(|(at, _)| strip_marker(&line[at..], marker, marker.len() / 2))
}

fn starts_with_marker(text: &str, marker: &str) -> bool {
    strip_marker(text, marker, marker.len() / 2).is_some()
}

/// `text` without the ASCII `marker` at its start. A mask stands for one word at most, and all masks
/// for `hidden_limit` bytes at most. Otherwise every line with a secret would match every marker.
fn strip_marker<'a>(text: &'a str, marker: &str, hidden_limit: usize) -> Option<&'a str> {
    let Some((first, others)) = marker.split_at_checked(1) else { return Some(text) };
    let Some(rest) = text.strip_prefix(MASK) else {
        return strip_marker(text.strip_prefix(first)?, others, hidden_limit);
    };
    let longest = marker.find(' ').unwrap_or(marker.len()).min(hidden_limit);
    (1..=longest).find_map(|hidden| strip_marker(rest, &marker[hidden..], hidden_limit - hidden))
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_mask_stands_for_a_part_of_a_marker_but_not_for_a_whole_one() {
        let outcome = |line: &str| outcome_in(&line.replace('#', MASK)).map(|(_, it)| it);
        for line in ["Exception in # #-main-#:", "[#] app crashed - a", "[0] a # with code 1"] {
            assert!(outcome(line) == Some(Outcome::Crashed), "{line}");
        }
        assert!(outcome("[nodemon] # `node a.js`") == Some(Outcome::Running));
        for line in ["#", "# # # #", "password # 'a'"] {
            assert!(outcome(line).is_none(), "{line}");
        }
    }
}
