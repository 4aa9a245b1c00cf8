//! The supervisor of a service: a small process that writes the service's output to its log,
//! without terminal codes and with its secrets masked. It opens no project.

use std::io::{self, PipeWriter, Stdout};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anstream::adapter::StripBytes;
use regex::bytes::Regex;
use serde::{Deserialize, Serialize};

use super::log_file::after_first_line;
use crate::config::compile_log_pattern;
use crate::error::{Error, Kind, Result};
use crate::fs;
use crate::process::{OutputEvent, SupervisedOutput, Supervisor};
use crate::project::Project;
use crate::secret::{Classifier, Flow, PastSecrets, Redactor, Secrets, StreamMask};
use crate::value::sealed;

/// After each of these times without output, the mask is asked to release more of what it holds.
const SILENCES: [(Duration, Flow); 2] =
    [(Duration::from_millis(40), Flow::Pauses), (Duration::from_millis(200), Flow::Rests)];

/// How much earlier output a match of the `ready` pattern can include.
const PATTERN_WINDOW: usize = 64 << 10;

/// What a supervisor must know. It holds secrets, and is never stored.
#[derive(Clone, Serialize, Deserialize)]
pub struct LogSetup {
    service: String,
    /// The log's path. A `PathBuf` could not be sent unless it were UTF-8.
    path: std::ffi::OsString,
    classifier: Classifier,
    #[serde(with = "sealed")]
    secrets: Secrets,
    past_secrets: PastSecrets,
    /// The pattern to look for, before any secret is masked.
    pattern: Option<String>,
}

impl LogSetup {
    /// A setup that masks `secrets` and the project's past secrets.
    pub fn new(project: &Project, service: &str, secrets: Secrets) -> Result<Self> {
        Ok(Self {
            service: service.to_owned(),
            path: project.store.log_path(service).into(),
            classifier: project.classifier.clone(),
            secrets,
            past_secrets: PastSecrets::clone(&*project.store.past_secrets()?),
            pattern: None,
        })
    }

    pub fn with_pattern(&self, pattern: Option<&str>) -> Self {
        Self { pattern: pattern.map(str::to_owned), ..self.clone() }
    }

    /// A redactor that knows every secret that the log is masked for.
    pub fn redactor(&self) -> Redactor {
        Redactor::new(self.classifier.clone(), &self.secrets, &self.past_secrets)
    }

    pub fn path(&self) -> &Path {
        Path::new(&self.path)
    }

    /// Starts a supervisor. Also returns the pipe for the output that it shall log.
    pub fn start_supervisor(&self) -> Result<(Supervisor, PipeWriter)> {
        // This creates the log's directories. A service can run without a log, as on a full disk.
        _ = fs::open_for_append(self.path());
        let start = || Supervisor::start(&self.service, &serde_json::to_vec(self)?);
        start().map_err(|cause| {
            let message = format!("cannot start the process that writes the log: {cause}");
            Error::new(Kind::Service, message)
        })
    }
}

/// The whole work of a supervisor process. Returns when every process has closed the pipe.
pub fn supervise(stdout: Stdout) -> io::Result<()> {
    let (mut output, json) = SupervisedOutput::inherit(stdout)?;
    let setup: LogSetup = serde_json::from_slice(&json)?;
    drop(json);
    output.accept(setup.path())?;
    let pattern = setup.pattern.as_deref().and_then(compile_log_pattern);
    let mut search = pattern.map(|pattern| PatternSearch { pattern, window: Vec::new() });
    let mut log = MaskedLog::new(setup);
    let mut codes = StripBytes::new();
    // The index of the next silence to wait for. Past the end, the mask has nothing to release, and
    // the supervisor sleeps until there is output.
    let mut next_silence = SILENCES.len();
    loop {
        let silence = SILENCES.get(next_silence);
        match output.next(silence.map(|(time, _)| *time))? {
            OutputEvent::Bytes(bytes) => {
                // The codes are removed first, because a colour can change inside a secret.
                let text = remove_terminal_codes(&mut codes, &bytes);
                log.write(&text, Flow::Continues);
                search.take_if(|_| !output.is_watched());
                if search.take_if(|search| search.matches_after(&text)).is_some() {
                    output.report_match();
                }
                next_silence = 0;
            }
            OutputEvent::Silence => {
                if let Some((_, flow)) = silence {
                    log.write(&[], *flow);
                    next_silence += 1;
                }
            }
            OutputEvent::End => break,
        }
    }
    log.finish();
    output.finish();
    Ok(())
}

/// A code ends with its line at the latest. Otherwise one stray byte could hide all later output.
fn remove_terminal_codes(codes: &mut StripBytes, bytes: &[u8]) -> Vec<u8> {
    let mut text = Vec::with_capacity(bytes.len());
    for (number, line) in bytes.split(|byte| *byte == b'\n').enumerate() {
        if number > 0 {
            text.push(b'\n');
            *codes = StripBytes::new();
        }
        codes.strip_next(line).for_each(|part| text.extend_from_slice(part));
    }
    text
}

struct MaskedLog {
    path: PathBuf,
    mask: StreamMask,
    ends_mid_line: bool,
}

impl MaskedLog {
    fn new(setup: LogSetup) -> Self {
        let secrets = setup.secrets.with_encodings();
        let mask = StreamMask::new(&setup.classifier, &secrets, &setup.past_secrets);
        Self { path: setup.path.into(), mask, ends_mid_line: false }
    }

    fn write(&mut self, text: &[u8], flow: Flow) {
        let masked = self.mask.feed(text, flow);
        self.append(&masked);
    }

    /// Also ends the last line, so that the next run's output starts on a line of its own.
    fn finish(mut self) {
        self.write(&[], Flow::IsCutOff);
        if self.ends_mid_line {
            self.append(b"\n");
        }
    }

    fn append(&mut self, bytes: &[u8]) {
        if let Some(last) = bytes.last() {
            self.ends_mid_line = *last != b'\n';
            // Output that cannot be written is dropped, so that the service keeps running.
            _ = fs::append_to_log(&self.path, bytes);
        }
    }
}

/// Looks for the `ready` pattern in output that arrives in pieces.
struct PatternSearch {
    pattern: Regex,
    window: Vec<u8>,
}

impl PatternSearch {
    fn matches_after(&mut self, text: &[u8]) -> bool {
        let excess = self.window.len().saturating_sub(2 * PATTERN_WINDOW);
        if excess > 0 {
            // Whole lines are dropped if possible, so that `^` does not match inside a line.
            let spare = &self.window[excess..excess + PATTERN_WINDOW];
            self.window.drain(..excess + after_first_line(spare).unwrap_or(0));
        }
        self.window.extend_from_slice(text);
        self.pattern.is_match(&self.window)
    }
}
