//! Owns stdout, stderr and the prompts. Data goes to stdout, and everything else to stderr.
//!
//! Every line is written through `Ui`, which turns control characters into visible escapes, so
//! that a value or a file name cannot send commands to the terminal.

use std::collections::HashSet;
use std::fmt::Display;
use std::io::{self, BufRead, ErrorKind, IsTerminal, Write};
use std::time::{Duration, Instant};

use anstream::{AutoStream, ColorChoice};
use serde::Serialize;

use super::pager::page_if_long;
use super::style::{BOLD, CYAN, DIM, GREEN, PLAIN, RED, Style, YELLOW};
use crate::diagnostic::Notes;
use crate::display::escape_control_characters;
use crate::error::{CAUSE_SEPARATOR, Error, Result};
use crate::git::Repo;
use crate::project::Progress;
use crate::secret::Redacted;
use crate::transaction::{Diff, LineKind, Observer};
use crate::wording::{Messages, WithMessages, Wording};

/// How often the progress counter is drawn. Work that ends sooner shows no counter.
const COUNTER_INTERVAL: Duration = Duration::from_millis(200);

/// The exit status of a command.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    Done,
    /// The command worked, and the answer is no: a check failed, or a change was refused.
    No,
    /// An error stopped the command.
    Failed,
    /// The status of the program that `git env run` started, or 128 plus a signal number.
    Other(u8),
}

impl Exit {
    pub fn code(self) -> u8 {
        match self {
            Self::Done => 0,
            Self::No => 1,
            Self::Failed => 2,
            Self::Other(code) => code,
        }
    }
}

/// Prints the result of an operation as text. With `--json`, `Serialize` is used instead.
pub trait Render {
    fn render(&self, ui: &mut Ui);

    /// The exit status for this result, in both text and JSON mode.
    fn exit(&self) -> Exit {
        Exit::Done
    }
}

pub struct Ui {
    notes: Notes,
    /// Notes that a command wrote itself as text. They follow the notes of the operation.
    text_notes: Vec<String>,
    json: bool,
    assume_yes: bool,
    /// Flushed before each write to stderr, so that the two streams stay in order.
    stdout_buffer: Vec<u8>,
    stdout_color: bool,
    stderr_color: bool,
    /// A preview and the change that follows it report the same notes. Each is printed once.
    printed_notes: HashSet<String>,
    /// Set after the first diff of a planned change is printed, or by `skip_diff`.
    skips_planned_diff: bool,
    next_counter_draw: Instant,
    counter_on_screen: bool,
    write_error: Option<io::Error>,
    /// If set, long output goes through the pager that git has configured for this repository.
    pager_repo: Option<Repo>,
}

impl Ui {
    pub fn new(notes: Notes, json: bool, assume_yes: bool, color: clap::ColorChoice) -> Self {
        let uses_color = |detected: ColorChoice| match color {
            clap::ColorChoice::Auto => detected != ColorChoice::Never,
            clap::ColorChoice::Always => true,
            clap::ColorChoice::Never => false,
        };
        Self {
            notes,
            text_notes: Vec::new(),
            json,
            assume_yes,
            stdout_buffer: Vec::new(),
            stdout_color: uses_color(AutoStream::choice(&io::stdout())),
            stderr_color: uses_color(AutoStream::choice(&io::stderr())),
            printed_notes: HashSet::new(),
            skips_planned_diff: false,
            next_counter_draw: Instant::now() + COUNTER_INTERVAL,
            counter_on_screen: false,
            write_error: None,
            pager_repo: None,
        }
    }

    /// Prints the result of an operation, and returns its exit status.
    pub fn report<T: Render + Serialize>(&mut self, result: &T) -> Result<Exit> {
        self.print(result, |ui| result.render(ui));
        Ok(result.exit())
    }

    /// Prints the notes and hints of a command that git has called, and that has no other result.
    pub fn report_messages(&mut self) {
        self.print(&serde_json::json!({}), |_| {});
    }

    /// Prints a document in another tool's JSON format, such as SARIF. Notes go to stderr.
    pub fn print_raw_json(&mut self, document: &serde_json::Value) {
        self.print_notes();
        self.stdout_buffer.extend(format!("{document:#}\n").bytes());
    }

    /// Prints one object of a stream as a line of JSON, with the notes and hints so far.
    pub fn print_json_line(&mut self, body: &impl Serialize) {
        let object = WithMessages { body, messages: self.take_messages() };
        if let Err(error) = serde_json::to_writer(&mut self.stdout_buffer, &object) {
            self.write_error = Some(error.into());
        }
        self.stdout_buffer.push(b'\n');
    }

    /// Prints the error that ended the command, and returns its exit status.
    pub fn fail(&mut self, error: &Error) -> Exit {
        self.print(&serde_json::json!({ "error": error }), |ui| ui.error(error));
        if error.kind.is_refusal() { Exit::No } else { Exit::Failed }
    }

    /// Prints `body` in JSON mode, or else calls `print_text`. Both include the notes and hints.
    fn print(&mut self, body: &impl Serialize, print_text: impl FnOnce(&mut Self)) {
        if self.json {
            let object = WithMessages { body, messages: self.take_messages() };
            let result = serde_json::to_writer_pretty(&mut self.stdout_buffer, &object);
            self.write_error = result.err().map(Into::into);
            self.stdout_buffer.push(b'\n');
            return;
        }
        let hints = self.print_notes();
        print_text(self);
        for hint in hints {
            self.hint(hint);
        }
    }

    /// Adds a note to the next result or error, in both text and JSON mode.
    pub fn add_note(&mut self, text: String) {
        self.text_notes.push(text);
    }

    /// Says why a command printed no data. JSON output gets no note, because its empty list is
    /// already clear.
    pub fn explain_empty_result(&mut self, text: impl Display) {
        if !self.json {
            self.say_labeled(YELLOW, "note", text);
        }
    }

    /// Whether a note of the operation has been printed.
    pub fn has_printed_note(&self) -> bool {
        !self.printed_notes.is_empty()
    }

    fn take_messages(&mut self) -> Messages {
        let mut messages = Messages::new(self.notes.take());
        messages.notes.append(&mut self.text_notes);
        messages
    }

    /// Prints the notes that have been collected. Returns the hints, which go after the result.
    fn print_notes(&mut self) -> Vec<String> {
        let Messages { notes, hints } = self.take_messages();
        for note in notes {
            if self.printed_notes.insert(note.clone()) {
                self.say_labeled(YELLOW, "note", note);
            }
        }
        hints
    }

    /// Flushes the output. A write error makes the command fail, unless it is a closed pipe.
    pub fn finish(mut self, exit: Exit) -> Exit {
        self.flush();
        match self.write_error.take() {
            Some(cause) if cause.kind() != ErrorKind::BrokenPipe => {
                self.say_labeled(RED, "error", format!("cannot write the output: {cause}"));
                Exit::Failed
            }
            _ => exit,
        }
    }

    /// Prints the notes and the buffered output. Returns false if stdout cannot be written.
    pub fn flush_with_notes(&mut self) -> bool {
        self.print_notes();
        self.flush();
        self.write_error.is_none()
    }

    /// Sends output that does not fit on the screen through the pager of `repo`.
    pub fn enable_pager(&mut self, repo: Repo) {
        self.pager_repo = Some(repo);
    }

    fn flush(&mut self) {
        if std::mem::take(&mut self.counter_on_screen) {
            // Erase the line that holds the counter.
            _ = io::stderr().write_all(b"\r\x1b[K");
        }
        let output = std::mem::take(&mut self.stdout_buffer);
        if self.pager_repo.as_ref().is_some_and(|repo| page_if_long(repo, &output)) {
            return;
        }
        let mut stdout = io::stdout().lock();
        if let Err(error) = stdout.write_all(&output).and_then(|()| stdout.flush()) {
            self.write_error.get_or_insert(error);
        }
    }

    /// Prints one line to stdout, from pieces that each have their own style.
    pub fn spans(&mut self, spans: &[(Style, &str)]) {
        self.stdout_buffer.extend(styled(spans, self.stdout_color).bytes().chain([b'\n']));
    }

    /// Prints one line to stdout.
    pub fn line(&mut self, style: Style, text: impl Display) {
        self.spans(&[(style, &text.to_string())]);
    }

    /// Prints a value and a newline. Scripts get the exact bytes, and a terminal gets escapes.
    pub fn value(&mut self, value: &Redacted) {
        if io::stdout().is_terminal() {
            value.as_str().split('\n').for_each(|line| self.line(PLAIN, line));
        } else {
            self.stdout_buffer.extend(value.as_str().bytes().chain([b'\n']));
        }
    }

    /// Prints the text of a file. A pipe gets the exact bytes, so that the text can be written
    /// back. A terminal gets escapes.
    pub fn file(&mut self, text: &Redacted) {
        if io::stdout().is_terminal() {
            text.lines().iter().for_each(|line| self.line(PLAIN, line));
        } else {
            self.stdout_buffer.extend(text.as_str().bytes());
        }
    }

    /// Prints a diff to stdout, in git's colors.
    pub fn diff(&mut self, diff: &Diff) {
        for (kind, text) in &diff.lines {
            let style = match kind {
                LineKind::Header => BOLD,
                LineKind::Hunk => CYAN,
                LineKind::Context => PLAIN,
                LineKind::Removed => RED,
                LineKind::Added => GREEN,
            };
            self.line(style, text);
        }
    }

    fn write_stderr(&mut self, spans: &[(Style, &str)], ending: &str) {
        self.flush();
        // If stderr cannot be written, there is no other place to report that.
        _ = io::stderr().write_all((styled(spans, self.stderr_color) + ending).as_bytes());
    }

    /// Prints one line to stderr.
    pub fn say(&mut self, text: impl Display) {
        self.write_stderr(&[(PLAIN, &text.to_string())], "\n");
    }

    /// Prints `label: text` to stderr, with the label in `style`.
    pub fn say_labeled(&mut self, style: Style, label: &str, text: impl Display) {
        let text = format!(": {text}");
        self.write_stderr(&[(style.bold(), label), (PLAIN, &text)], "\n");
    }

    /// Prints a hint to stderr immediately. The hint does not appear in JSON output.
    pub fn hint(&mut self, text: impl Display) {
        self.say_labeled(CYAN, "hint", text);
    }

    /// Prints an error and its hint to stderr.
    pub fn error(&mut self, error: &Error) {
        for cause in error.message.split(CAUSE_SEPARATOR) {
            self.say_labeled(RED, "error", cause);
        }
        for hint in error.hints() {
            self.hint(hint.text());
        }
    }

    /// Whether prompts are possible: there is a terminal, and neither `--yes` nor `--json` is set.
    pub fn can_ask(&self) -> bool {
        !self.assume_yes && !self.json && io::stdin().is_terminal() && io::stderr().is_terminal()
    }

    pub fn stdout_has_color(&self) -> bool {
        self.stdout_color
    }

    pub fn is_json(&self) -> bool {
        self.json
    }

    /// Turns off the diff of a planned change, for a command that describes its changes itself.
    pub fn skip_diff(&mut self) {
        self.skips_planned_diff = true;
    }

    /// Whether `--yes` was given.
    pub fn assumes_yes(&self) -> bool {
        self.assume_yes
    }

    /// Asks a yes/no question whose default is no. Check `can_ask` first.
    pub fn ask_default_no(&mut self, question: &str) -> bool {
        let Some(answer) = self.ask(question, " [y/N] ") else { return false };
        matches!(answer.to_lowercase().as_str(), "y" | "yes")
    }

    /// Asks a yes/no question whose default is yes. Check `can_ask` first.
    pub fn ask_default_yes(&mut self, question: &str) -> bool {
        let Some(answer) = self.ask(question, " [Y/n] ") else { return false };
        matches!(answer.to_lowercase().as_str(), "" | "y" | "yes")
    }

    /// Prints a prompt and returns the line that the user types, or `None` at the end of input.
    pub fn ask(&mut self, question: &str, suffix: &str) -> Option<String> {
        self.print_notes();
        self.write_stderr(&[(BOLD, question), (PLAIN, suffix)], "");
        let mut answer = String::new();
        let bytes_read = io::stdin().lock().read_line(&mut answer).ok()?;
        (bytes_read > 0).then(|| answer.trim().to_owned())
    }
}

impl Progress for Ui {
    fn ask_consent(&mut self, question: &str) -> bool {
        if !self.can_ask() {
            return self.assume_yes;
        }
        // The last line is the question. Any lines before it explain the question.
        let (explanation, question) = question.rsplit_once('\n').unwrap_or(("", question));
        explanation.lines().for_each(|line| self.say(line));
        self.ask_default_no(question)
    }

    fn count(&mut self, label: &str, done: usize, total: usize) {
        if Instant::now() < self.next_counter_draw {
            return;
        }
        self.next_counter_draw = Instant::now() + COUNTER_INTERVAL;
        if io::stderr().is_terminal() {
            self.write_stderr(&[(DIM, &format!("{label}: {done} of {total}"))], "");
            self.counter_on_screen = true;
        }
    }

    fn step(&mut self, label: &str) {
        if !self.json && io::stderr().is_terminal() {
            self.write_stderr(&[(DIM, label), (DIM, "...")], "\n");
        }
    }
}

impl Observer for Ui {
    fn planned(&mut self, diff: &Diff) {
        if self.json || self.skips_planned_diff {
            return;
        }
        self.skips_planned_diff = true;
        self.diff(diff);
        self.flush();
    }
}

/// Joins `spans` into one line, with control characters escaped.
fn styled(spans: &[(Style, &str)], use_color: bool) -> String {
    let format_span = |(style, text): &(Style, &str)| {
        if use_color {
            style.style(escape_control_characters(text)).to_string()
        } else {
            escape_control_characters(text)
        }
    };
    spans.iter().map(format_span).collect()
}
