//! Owns the streams and the prompts. Data goes to stdout, and all else to stderr.
//!
//! Every line is written through here, where control characters become visible escapes: a value
//! or a file's name must not be able to steer the terminal.

use std::collections::HashSet;
use std::fmt::Display;
use std::io::{self, BufRead, ErrorKind, IsTerminal, Read, Write};
use std::time::{Duration, Instant};

use anstream::adapter::strip_str;
use anstream::{AutoStream, ColorChoice};
use anstyle::{AnsiColor, Style};
use ratatui::crossterm::terminal;
use serde::Serialize;
use unicode_width::UnicodeWidthStr;

use super::render::{self, Render};
use crate::change::{Diff, Observer};
use crate::display::visible;
use crate::error::{Error, Kind, Result};
use crate::git::Repo;
use crate::notes::{Notes, Remarks, WithRemarks};
use crate::process::run_pager;
use crate::secret::Shown;
use crate::value::{Content, SIZE_LIMIT, Value, too_large};
use crate::workspace::Progress;

/// Work that is done sooner than this shows no counter.
const REDRAW: Duration = Duration::from_millis(200);

pub const PLAIN: Style = Style::new();
pub const BOLD: Style = Style::new().bold();
pub const DIM: Style = Style::new().dimmed();
pub const RED: Style = AnsiColor::Red.on_default();
pub const GREEN: Style = AnsiColor::Green.on_default();
pub const YELLOW: Style = AnsiColor::Yellow.on_default();
pub const CYAN: Style = AnsiColor::Cyan.on_default();

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    Done,
    /// The answer is no.
    No,
    /// It could not do the job.
    Trouble,
    /// That of the command which `run` stood in for.
    Other(u8),
}

impl Exit {
    pub fn code(self) -> u8 {
        match self {
            Self::Done => 0,
            Self::No => 1,
            Self::Trouble => 2,
            Self::Other(code) => code,
        }
    }
}

pub struct Ui {
    notes: Notes,
    json: bool,
    yes: bool,
    /// Written out before anything goes to stderr, so that the two stay in order.
    pending: Vec<u8>,
    colours: [bool; 2],
    /// A preview and the change that follows it make the same remarks.
    said: HashSet<String>,
    diff_shown: bool,
    /// When the counter may next be drawn, and whether it is on the screen.
    counter: (Instant, bool),
    write_error: Option<io::Error>,
    /// Whose pager is to show output that does not fit the terminal.
    pager: Option<Repo>,
}

impl Ui {
    pub fn new(notes: Notes, json: bool, yes: bool, color: clap::ColorChoice) -> Self {
        let automatic = [AutoStream::choice(&io::stdout()), AutoStream::choice(&io::stderr())];
        let colours = automatic.map(|choice| match color {
            clap::ColorChoice::Auto => choice != ColorChoice::Never,
            chosen => chosen == clap::ColorChoice::Always,
        });
        let (pending, said) = (Vec::new(), HashSet::new());
        Self {
            notes,
            json,
            yes,
            pending,
            colours,
            said,
            diff_shown: false,
            counter: (Instant::now() + REDRAW, false),
            write_error: None,
            pager: None,
        }
    }

    /// Prints an operation's result, and gives the exit status that goes with it.
    pub fn report<T: Render + Serialize>(&mut self, result: &T) -> Result<Exit> {
        self.print(result, |ui| result.render(ui));
        Ok(result.exit())
    }

    /// Prints a document in a JSON format that is not ours. Notes still go to stderr.
    pub fn foreign_json(&mut self, document: &serde_json::Value) {
        self.say_notes();
        self.pending.extend(format!("{document:#}\n").bytes());
    }

    pub fn fail(&mut self, error: &Error) -> Exit {
        self.print(&serde_json::json!({ "error": error }), |ui| ui.error(error));
        if error.kind.is_refusal() { Exit::No } else { Exit::Trouble }
    }

    fn print(&mut self, body: &impl Serialize, as_text: impl FnOnce(&mut Self)) {
        if self.json {
            let object = WithRemarks { body, remarks: self.notes.take() };
            self.write_error =
                serde_json::to_writer_pretty(&mut self.pending, &object).err().map(Into::into);
            self.pending.push(b'\n');
            return;
        }
        let hints = self.say_notes();
        as_text(self);
        hints.iter().for_each(|hint| self.hint(hint));
    }

    /// Returns the hints, which belong at the end.
    fn say_notes(&mut self) -> Vec<String> {
        let Remarks { notes, hints } = self.notes.take();
        for note in notes {
            if self.said.insert(note.clone()) {
                self.labelled(YELLOW, "note", note);
            }
        }
        hints
    }

    /// Output that could not be written is a failure, unless its reader just went away.
    pub fn finish(mut self, exit: Exit) -> Exit {
        self.flush();
        match self.write_error.take().filter(|cause| cause.kind() != ErrorKind::BrokenPipe) {
            Some(cause) => {
                self.labelled(RED, "error", format!("cannot write the output: {cause}"));
                Exit::Trouble
            }
            None => exit,
        }
    }

    /// Writes out what there is so far, and says whether that could be done.
    pub fn send(&mut self) -> bool {
        self.say_notes();
        self.flush();
        self.write_error.is_none()
    }

    pub fn page_through(&mut self, repo: Option<Repo>) {
        self.pager = repo;
    }

    /// Says whether a pager has shown what is pending.
    fn page(&self) -> bool {
        let overflows = || {
            let fills = |(columns, rows): (u16, u16)| {
                let text = String::from_utf8_lossy(&self.pending);
                let width = |line| strip_str(line).to_string().width();
                let wrapped = text
                    .lines()
                    .take(rows.into())
                    .map(|line| width(line).div_ceil(columns.max(1).into()).max(1));
                wrapped.sum::<usize>() >= rows.into()
            };
            io::stdout().is_terminal() && terminal::size().is_ok_and(fills)
        };
        let pager = self
            .pager
            .as_ref()
            .filter(|_| !self.pending.is_empty() && overflows())
            .and_then(Repo::pager);
        pager.is_some_and(|pager| run_pager(&pager, &self.pending))
    }

    fn flush(&mut self) {
        if std::mem::take(&mut self.counter.1) {
            _ = io::stderr().write_all(b"\r\x1b[K");
        }
        if self.page() {
            self.pending.clear();
        }
        let mut stdout = io::stdout().lock();
        let written =
            stdout.write_all(&std::mem::take(&mut self.pending)).and_then(|()| stdout.flush());
        self.write_error = self.write_error.take().or(written.err());
    }

    /// One line of data, in pieces that each have a style.
    pub fn spans(&mut self, spans: &[(Style, &str)]) {
        self.pending.extend(styled(spans, self.colours[0]).bytes().chain([b'\n']));
    }

    pub fn line(&mut self, style: Style, text: impl Display) {
        self.spans(&[(style, &text.to_string())]);
    }

    /// A value for a script, exactly. Only a terminal gets it escaped.
    pub fn value(&mut self, value: &Shown) {
        if io::stdout().is_terminal() {
            value.as_str().split('\n').for_each(|line| self.line(PLAIN, line));
        } else {
            self.pending.extend(value.as_str().bytes().chain([b'\n']));
        }
    }

    /// A file's text, exactly, so that it can be written back. Only a terminal gets it escaped.
    pub fn file(&mut self, text: &Shown) {
        if io::stdout().is_terminal() {
            text.lines().iter().for_each(|line| self.line(PLAIN, line));
        } else {
            self.pending.extend(text.as_str().bytes());
        }
    }

    fn write_stderr(&mut self, spans: &[(Style, &str)], end: &str) {
        self.flush();
        // With stderr gone there is nobody left to tell.
        _ = io::stderr().write_all((styled(spans, self.colours[1]) + end).as_bytes());
    }

    /// One line for the person at the terminal.
    pub fn say(&mut self, text: impl Display) {
        self.write_stderr(&[(PLAIN, &text.to_string())], "\n");
    }

    pub fn labelled(&mut self, style: Style, label: &str, text: impl Display) {
        self.write_stderr(
            &[(style.bold(), label), (PLAIN, ": "), (PLAIN, &text.to_string())],
            "\n",
        );
    }

    pub fn hint(&mut self, text: impl Display) {
        self.labelled(CYAN, "hint", text);
    }

    pub fn error(&mut self, error: &Error) {
        self.labelled(RED, "error", error);
        error.hint.iter().for_each(|hint| self.hint(hint));
    }

    /// Whether a question would be put to somebody.
    pub fn asks(&self) -> bool {
        !self.yes && !self.json && io::stdin().is_terminal() && io::stderr().is_terminal()
    }

    pub fn has_colours(&self) -> bool {
        self.colours[0]
    }

    pub fn is_json(&self) -> bool {
        self.json
    }

    /// For a command that tells of its changes in its own words.
    pub fn skip_diff(&mut self) {
        self.diff_shown = true;
    }

    pub fn said_yes(&self) -> bool {
        self.yes
    }

    /// Only for when `asks` holds. Anything but yes is no.
    pub fn confirm(&mut self, question: &str) -> bool {
        matches!(
            self.ask(question, " [y/N] ").map(|answer| answer.to_lowercase()).as_deref(),
            Some("y" | "yes")
        )
    }

    /// The same, but Enter alone is yes.
    pub fn offer(&mut self, question: &str) -> bool {
        matches!(
            self.ask(question, " [Y/n] ").map(|answer| answer.to_lowercase()).as_deref(),
            Some("" | "y" | "yes")
        )
    }

    /// The next line that is typed, or `None` at the end of the input.
    pub fn ask(&mut self, question: &str, choices: &str) -> Option<String> {
        self.say_notes();
        self.write_stderr(&[(BOLD, question), (PLAIN, choices)], "");
        let mut answer = String::new();
        let count = io::stdin().lock().read_line(&mut answer).ok()?;
        (count > 0).then(|| answer.trim().to_owned())
    }

    /// The new content of a file, from stdin.
    pub fn read_content(&mut self) -> Result<Content> {
        if io::stdin().is_terminal() {
            return Err(Error::new(Kind::Usage, "the new content comes from stdin")
                .hint("pipe it in, or use `git env edit`"));
        }
        let bytes = read_stdin(SIZE_LIMIT + 1)?;
        if bytes.len() > SIZE_LIMIT {
            return Err(too_large("the new content is"));
        }
        Ok(Content::new(bytes))
    }

    /// All of stdin, where git hands a hook its input.
    pub fn read_input(&mut self) -> Result<String> {
        Ok(String::from_utf8_lossy(&read_stdin(SIZE_LIMIT)?).into_owned())
    }

    /// Reads the value of `key` from a hidden prompt, or without a terminal, from all of stdin.
    pub fn read_value(&mut self, key: &str) -> Result<Value> {
        let bytes = match io::stdin().is_terminal() {
            true => {
                rpassword::prompt_password(format!("{key} (hidden): ")).map(Vec::from).map_err(
                    |cause| Error::new(Kind::Io, format!("cannot read a value for {key}: {cause}")),
                )?
            }
            false => read_stdin(SIZE_LIMIT + 3)?,
        };
        let text = str::from_utf8(&bytes).map_err(|_| {
            Error::new(Kind::Usage, format!("the value for {key} is not UTF-8 text"))
        })?;
        // The line end and the byte order mark belong to the pipe, not to the value.
        let text = text.strip_suffix("\r\n").or(text.strip_suffix('\n')).unwrap_or(text);
        match text.trim_start_matches('\u{feff}') {
            // A command that failed before the pipe must not blank a secret.
            "" => Err(Error::new(Kind::Usage, format!("no value was given for {key}")).hint(
                format!("write {key}=VALUE, pipe the value in, or make it empty with {key}="),
            )),
            text => Ok(Value::new(text)),
        }
    }
}

fn read_stdin(most: usize) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let read = io::stdin().take(most as u64).read_to_end(&mut bytes);
    read.map_err(|cause| Error::new(Kind::Io, format!("cannot read stdin: {cause}")))?;
    Ok(bytes)
}

impl Progress for Ui {
    fn permits(&mut self, question: &str) -> bool {
        let (lead, question) = question.rsplit_once('\n').unwrap_or(("", question));
        if self.asks() {
            lead.lines().for_each(|line| self.say(line));
        }
        self.yes || self.asks() && self.confirm(question)
    }

    fn count(&mut self, what: &str, done: usize, total: usize) {
        if Instant::now() < self.counter.0 {
            return;
        }
        self.counter.0 = Instant::now() + REDRAW;
        if io::stderr().is_terminal() {
            self.write_stderr(&[(DIM, &format!("{what}: {done} of {total}"))], "");
            self.counter.1 = true;
        }
    }

    fn step(&mut self, what: &str) {
        if !self.json && io::stderr().is_terminal() {
            self.write_stderr(&[(DIM, what), (DIM, "...")], "\n");
        }
    }
}

impl Observer for Ui {
    fn planned(&mut self, diff: &Diff) {
        if !self.json && !std::mem::replace(&mut self.diff_shown, true) {
            render::diff(self, diff);
            self.flush();
        }
    }
}

fn styled(spans: &[(Style, &str)], colours: bool) -> String {
    let span = |(style, text): &(Style, &str)| match colours {
        true => format!("{style}{}{style:#}", visible(text)),
        false => visible(text),
    };
    spans.iter().map(span).collect()
}
