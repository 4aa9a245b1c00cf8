//! Chooses the lines of a failed run's output that explain the failure.
//!
//! The last lines alone often miss the error: most languages print it above a long stack, and npm
//! or another task of the service prints more after it.

use std::collections::{BTreeSet, HashSet};
use std::ops::Range;

use regex::bytes::{Regex, RegexBuilder};

use super::crash_messages::split_label;
use super::log_file::last_lines;
use crate::fs::LogPosition;
use crate::project::Project;
use crate::secret::{Redacted, Redactor, Secrets};
use crate::value::Value;

const SEARCHED_LINES: usize = 3000;
const MAX_LINES: usize = 30;
/// The number of lines at the end that are always shown.
const LAST_LINES: usize = 4;
/// Node prints the source line of an error, which in a bundle can be the whole program.
const MAX_LINE_LENGTH: usize = 500;
const GAP: &str = "[lines left out]";

/// The first line of an error.
const ERROR_START: &str = concat!(
    // Node, Java and PHP name the error's class.
    r"^(\s*\[cause\]: |Uncaught |Caused by: )?[\w.$\\]*(Error|Exception)( \[\w+\])?(:|$)",
    r"|^Exception in thread \S+ \S|(Fatal|Parse) error: ",
    // Ruby ends the line with the class.
    r"|:\d+:in [`'].*': .*\([A-Z][\w:]*\)$",
    // Go, Rust and Bun.
    r"|^(panic|fatal error): |panicked at |^error(\[\w+\])?: ",
);
/// A line that may describe a failure, in a program that has a format of its own.
const COMPLAINT: &str = r"(?i)\b(error|fatal|exception|failed|cannot)\b";

/// The redacted excerpt of the run that started at `from`. Empty if the log cannot
/// be read.
pub fn failure_excerpt(
    project: &Project,
    redactor: &Redactor,
    from: &LogPosition,
) -> Vec<Redacted> {
    let mut lines = last_lines(redactor, &mut from.clone(), SEARCHED_LINES).unwrap_or_default();
    // If consecutive lines differ only in digits, only the last is kept. Otherwise a server that
    // logs each readiness check would show nothing else.
    lines.reverse();
    lines.dedup_by_key(|line| without_digits(line.as_str()));
    lines.reverse();

    // The secrets that a discovered service inherited entered the index at this launch, after
    // `redactor` was built. A new redactor knows them.
    let new_redactor;
    let mut redactor = redactor;
    if !project.caller.reveal {
        new_redactor =
            project.redactor(&Secrets::default()).unwrap_or_else(|_| Redactor::by_shape());
        redactor = &new_redactor;
    }
    let redact = |text: &str| redactor.text(&Value::new(text));
    let mut excerpt = Vec::new();
    let mut next = 0;
    for index in choose_lines(&Vec::from_iter(lines.iter().map(Redacted::as_str))) {
        if index > next {
            excerpt.push(redact(GAP));
        }
        next = index + 1;
        // A line is cut only after it is redacted, because half of a secret is not recognised.
        let line = redact(lines[index].as_str());
        let (kept, cut) =
            line.as_str().split_at(line.as_str().floor_char_boundary(MAX_LINE_LENGTH));
        excerpt.push(if cut.is_empty() { line } else { redact(&format!("{kept} [...]")) });
    }
    excerpt
}

fn without_digits(line: &str) -> String {
    line.replace(|c: char| c.is_ascii_digit(), "")
}

/// The indexes of at most `MAX_LINES` lines.
fn choose_lines(lines: &[&str]) -> BTreeSet<usize> {
    let count = lines.len();
    if count <= MAX_LINES {
        return (0..count).collect();
    }
    let errors = find_errors(lines);
    // The last error is most often the fatal one. But it can be a wrapper's report of the error
    // before it, or only the result of the first.
    let by_importance = errors.iter().rev().take(2).chain(errors.first()).cloned().flatten();
    // Any room that is left goes to more of the last error's stack, and then to the end.
    let stack = errors.last().map_or(0..0, |error| error.end..error.end + 6);
    let candidates = (count - LAST_LINES..count).chain(by_importance).chain(stack);
    let mut chosen = BTreeSet::new();
    for index in candidates.chain((0..count).rev()).filter(|index| *index < count) {
        if chosen.len() == MAX_LINES {
            break;
        }
        chosen.insert(index);
    }
    chosen
}

/// The lines around each error, in the order of the output. Of an error that is repeated, only the
/// last copy counts.
fn find_errors(lines: &[&str]) -> Vec<Range<usize>> {
    let error_start = compile(ERROR_START);
    let around =
        |index: usize, before, after: usize| index.saturating_sub(before)..index + after + 1;
    let mut errors = Vec::new();
    // The labels of the tasks that are in the middle of a Python traceback.
    let mut in_traceback = HashSet::new();
    for (index, line) in lines.iter().enumerate() {
        let (label, text) = split_label(line);
        if text.contains("Traceback (most recent call last)") {
            in_traceback.insert(label);
        } else if !text.starts_with(' ') && !text.is_empty() && in_traceback.remove(label) {
            // Python prints the error after its stack.
            errors.push((text, around(index, 5, 4)));
        } else if error_start.is_match(text.as_bytes()) {
            errors.push((text, around(index, 4, 5)));
        }
    }
    if errors.is_empty() {
        let complaint = compile(COMPLAINT);
        let complaints = lines.iter().enumerate();
        let complaints = complaints.filter(|(_, line)| complaint.is_match(line.as_bytes()));
        errors.extend(complaints.map(|(index, line)| (*line, around(index, 2, 5))));
    }
    let mut seen = HashSet::new();
    errors.reverse();
    errors.retain(|(text, _)| seen.insert(without_digits(text)));
    errors.into_iter().rev().map(|(_, lines)| lines).collect()
}

fn compile(pattern: &str) -> Regex {
    RegexBuilder::new(pattern).unicode(false).build().expect("the pattern is a valid constant")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_error_is_chosen_from_between_other_output() {
        // In each output, the lines that end in `<` must be chosen. `...` stands for a long stack.
        for output in [
            "/a/s.js:3<\n  throw e\n  ^\n\nTypeError [ERR_X]: no URL<\n    at a (/a/s.js:3:1)<\n...",
            "Error: Cannot find module 'a'<\nRequire stack:\n- /a/s.js<\n...",
            "Error: a<\n...\n  [cause]: Error: connect ECONNREFUSED<\n...",
            "Traceback (most recent call last):\n...\n  File \"a.py\", line 1<\n    a()\na.ImproperlyConfigured: b<\nDB_URL<",
            "a.rb:3:in 'Hash#fetch': key not found: \"A\" (KeyError)<\n\tfrom a.rb:9<\n...",
            "PHP Fatal error:  Uncaught RuntimeException: no URL in /a.php:3<\nStack trace:\n...",
            "Exception in thread \"main\" java.lang.IllegalStateException: a<\n...\nCaused by: java.net.ConnectException: b<\n...",
            "panic: no URL<\n\ngoroutine 1 [running]:\nmain.main()<\n...",
            "thread 'main' panicked at src/main.rs:2:5:<\nno URL<\nstack backtrace:\n...",
            "Error: the cache is cold\n...\nRangeError: bad port<\n...\nError: Command failed: a<\n...",
            "level=fatal msg=\"no URL\"<",
        ] {
            for label in ["", "[api] ", "api:dev: "] {
                let noise = "listening soon\n".repeat(50);
                let stack = ["    in some frame"; 40].join("\n");
                let text = format!("{noise}{}\n{noise}", output.replace("...", &stack));
                let marked: Vec<_> = text.lines().map(|line| format!("{label}{line}")).collect();
                let lines: Vec<_> = marked.iter().map(|line| line.trim_end_matches('<')).collect();
                let chosen = choose_lines(&lines);
                assert_eq!((chosen.len(), chosen.last()), (MAX_LINES, Some(&(lines.len() - 1))));
                for (index, line) in marked.iter().enumerate() {
                    assert!(!line.ends_with('<') || chosen.contains(&index), "{line}");
                }
            }
        }
    }
}
