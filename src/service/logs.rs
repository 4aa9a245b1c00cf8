//! What services write. On disk it is as they wrote it, so it is redacted on the way out.

use std::path::Path;

use anstream::adapter::strip_str;
use serde::Serialize;

use crate::config::is_name;
use crate::error::{Error, Kind, Result};
use crate::fs;
use crate::notes::listed;
use crate::secret::{Classifier, Redactor, Secrets, Shown};
use crate::store::State;
use crate::value::{Value, Variables};
use crate::workspace::Workspace;

/// A log larger than this is set aside at the next start. It is also the most that is read.
const LOG_SIZE: u64 = 4 << 20;

#[derive(Debug, Serialize)]
pub struct Logs {
    pub service: String,
    pub lines: Vec<Shown>,
}

/// The last `count` lines of the named service's log, or of the only service's.
pub fn logs(workspace: &Workspace, name: Option<&str>, count: usize) -> Result<Logs> {
    let declared: Vec<_> = workspace.config.services.keys().collect();
    let name = match (name, &declared[..]) {
        (Some(name), _) if is_name(name) && workspace.store.log_path(name).exists() => name,
        (Some(name), _) => &workspace.config.service(name)?.name,
        (None, [only]) => only,
        (None, []) => return Err(Error::new(Kind::UnknownService, "no service is declared")),
        (None, _) => {
            return Err(Error::new(Kind::Usage, format!("name a service: {}", listed(declared))));
        }
    };
    let redactor = workspace.redactor(&secrets(workspace, &[&workspace.survey(&[])?]))?;
    let redactor = workspace.reveal(redactor, Vec::new(), vec![name.to_owned()])?;
    Ok(Logs { service: name.to_owned(), lines: tail(workspace, &redactor, name, 0, count)? })
}

/// The secrets that a log may hold: the project's, and those that a service inherits.
pub fn secrets(workspace: &Workspace, states: &[&State]) -> Secrets {
    let mut secrets = workspace.secrets(states);
    learn_inherited(&mut secrets, &workspace.classifier, &workspace.inherited);
    secrets
}

pub(super) fn learn_inherited(
    secrets: &mut Secrets,
    classifier: &Classifier,
    inherited: &Variables,
) {
    // PWD and SSH_AUTH_SOCK have secret names, and masking them would blank every stack trace.
    let is_path =
        |value: &Value| value.expose().starts_with('/') && Path::new(value.expose()).exists();
    for (name, value) in inherited.iter().filter(|(name, value)| *name != "PATH" && !is_path(value))
    {
        secrets.learn(classifier, name, value);
    }
}

/// Makes room for a new run, and returns the offset at which its output will start.
pub(super) fn begin(workspace: &Workspace, name: &str) -> Result<u64> {
    let path = workspace.store.log_path(name);
    let (size, _) = fs::read_tail(&path, 0, 0)?;
    if size <= LOG_SIZE {
        return Ok(size);
    }
    fs::rename(&path, &path.with_extension("log.old")).map(|()| 0)
}

/// The end of a failed run's output. Of lines in a row that differ only in digits the last stays,
/// since a server that logs each readiness check would otherwise show nothing else.
pub(super) fn last_words(
    workspace: &Workspace,
    redactor: &Redactor,
    name: &str,
    from: u64,
) -> Result<Vec<Shown>> {
    let mut lines = tail(workspace, redactor, name, from, 1000)?;
    lines.reverse();
    lines.dedup_by_key(|line| line.as_str().replace(|c: char| c.is_ascii_digit(), ""));
    Ok(lines.into_iter().take(20).rev().collect())
}

fn tail(
    workspace: &Workspace,
    redactor: &Redactor,
    name: &str,
    from: u64,
    count: usize,
) -> Result<Vec<Shown>> {
    // More is redacted than is shown, since a secret of many lines may start further up.
    let most = (count as u64).saturating_mul(1024).saturating_add(64 << 10).min(LOG_SIZE);
    let (start, bytes) = fs::read_tail(&workspace.store.log_path(name), from, most)?;
    let text = String::from_utf8_lossy(&bytes);
    // A line that was cut could start in the middle of a secret, and colours could split one.
    let whole =
        if start > from { text.split_once('\n').map_or("", |(_, rest)| rest) } else { &text };
    let mut lines = redactor.text(&Value::new(strip_str(whole).to_string())).lines();
    Ok(lines.split_off(lines.len().saturating_sub(count)))
}
