//! The lines that tell the user how an operation ended.

use crate::display::{pluralize, variant_name};
use crate::error::Error;
use crate::service::{Report, ReportStatus};
use crate::store::Status;
use crate::transaction::Outcome;
use crate::wording::Wording;

/// How many of the last lines of a service's output are shown with its report.
const SERVICE_LOG_LINES: usize = 3;

/// The meaning of a piece of text, which decides its color.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Tone {
    Plain,
    Dim,
    Success,
    Warning,
    Error,
}

pub struct Message {
    pub tone: Tone,
    pub text: String,
}

impl Message {
    pub fn new(tone: Tone, text: impl Into<String>) -> Self {
        Self { tone, text: text.into() }
    }

    pub fn warning(text: String) -> Self {
        Self::new(Tone::Warning, text)
    }
}

pub fn error_messages(error: &Error) -> Vec<Message> {
    let mut messages = vec![Message::new(Tone::Error, format!("error: {error}"))];
    if let Some(hint) = &error.hint {
        messages.push(Message::new(Tone::Dim, format!("hint: {}", hint.text())));
    }
    messages
}

/// Describes each restart, and then the result of the whole change.
pub fn outcome_messages(outcome: &Outcome) -> Vec<Message> {
    let count = pluralize(outcome.changes.len(), "change");
    let (tone, summary) = match outcome.status {
        Status::Unchanged => (Tone::Plain, "nothing to change".into()),
        Status::Staged => {
            (Tone::Success, format!("staged {count}; to apply, go to Changes and press `a`"))
        }
        Status::RolledBack => (Tone::Error, "rolled back: the files are as they were".into()),
        Status::AppliedNotRestarted => {
            (Tone::Warning, format!("applied {count}, but not every service has the new values"))
        }
        _ => (Tone::Success, format!("applied {count}")),
    };
    let mut messages: Vec<_> = outcome.restarts.iter().flat_map(service_messages).collect();
    messages.push(Message::new(tone, summary));
    messages
}

/// Describes what happened to a service, followed by the last lines of its output.
pub fn service_messages(report: &Report) -> Vec<Message> {
    let Report { service, status, reason, log, elapsed_ms, .. } = report;
    let reason = reason.as_ref().map(|reason| format!(": {reason}")).unwrap_or_default();
    let (tone, summary) = match status {
        ReportStatus::Ready => {
            let seconds = *elapsed_ms as f64 / 1000.0;
            (Tone::Success, format!("{service} is ready after {seconds:.1}s"))
        }
        ReportStatus::Failed => (Tone::Error, report.failure_summary() + &reason),
        ReportStatus::Restored if report.reason.is_some() => {
            (Tone::Warning, format!("{service} is running again{reason}"))
        }
        ReportStatus::Restored => {
            (Tone::Warning, format!("{service} is running on the old values"))
        }
        other => (Tone::Plain, format!("{service}: {}{reason}", variant_name(other))),
    };
    let mut messages = vec![Message::new(tone, summary)];
    for line in &log[log.len().saturating_sub(SERVICE_LOG_LINES)..] {
        messages.push(Message::new(Tone::Dim, format!("  {service} | {line}")));
    }
    messages
}
