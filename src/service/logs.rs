//! What services write. On disk it is as they wrote it, so it is redacted on the way out.

use anstream::adapter::strip_str;
use schemars::JsonSchema;
use serde::Serialize;

use super::roll::Roll;
use super::secrets::secrets;
use crate::config::is_name;
use crate::error::Result;
use crate::fs;
use crate::secret::{Redactor, Shown};
use crate::value::Value;
use crate::workspace::Workspace;

/// A log that is found larger than this is set aside. It is also the most that is read.
pub(super) const LOG_SIZE: u64 = 4 << 20;

#[derive(Debug, Serialize, JsonSchema)]
pub struct Logs {
    pub service: String,
    pub lines: Vec<Shown>,
    /// Where the next whole line starts.
    #[serde(skip)]
    pub(super) end: u64,
}

/// The last `count` lines of the named service's log, or of the only service's.
pub fn logs(workspace: &Workspace, name: Option<&str>, count: usize) -> Result<Logs> {
    let state = workspace.survey(&[])?;
    let roll = Roll::call(workspace, &state)?;
    let name = match name.filter(|name| is_name(name) && workspace.store.log_path(name).exists()) {
        Some(name) => name,
        None => {
            &roll
                .one(workspace, name, |known| known.declared.is_some() || known.record.is_some())?
                .name
        }
    };
    if roll.services.iter().any(|known| known.name == name && known.is_by_hand()) {
        workspace
            .notes
            .note(format!("git env did not start {name}, whose output goes where it was started"));
    }
    let redactor = workspace.redactor(&secrets(workspace, &[&state]).with_encodings())?;
    let redactor = workspace.reveal(redactor, Vec::new(), vec![name.to_owned()])?;
    let (start, last) = fs::read_tail(&workspace.store.log_path(name), 0, 64 << 10)?;
    let end = start + memchr::memrchr(b'\n', &last).map_or(0, |at| at as u64 + 1);
    Ok(Logs {
        service: name.to_owned(),
        end,
        lines: tail(workspace, &redactor, name, None, count)?,
    })
}

pub fn mention_place(workspace: &Workspace, name: &str) {
    let path = workspace.store.log_path(name);
    workspace.notes.note(format!(
        "{name} now runs in the background, and its output goes to {}",
        path.display()
    ));
    workspace.notes.hint(format!(
        "`git env service logs {name} --follow` shows it, and `git env service stop {name}` ends it"
    ));
}

/// Moves the end of a log that has grown too large to NAME.log.old, and says whether it did. The
/// service appends to the file that it has open, so that one is emptied and not renamed.
pub(super) fn trim(workspace: &Workspace, name: &str) -> Result<bool> {
    let path = workspace.store.log_path(name);
    if fs::size(&path)? <= LOG_SIZE {
        return Ok(false);
    }
    let (start, end) = fs::read_tail(&path, 0, LOG_SIZE)?;
    let whole = memchr::memchr(b'\n', &end).map_or(&[][..], |cut| &end[cut + 1..]);
    fs::write_private(&path.with_extension("log.old"), whole)?;
    // What came meanwhile is kept too.
    let (_, more) = fs::read_tail(&path, start + end.len() as u64, LOG_SIZE)?;
    fs::truncate(&path, 0)?;
    fs::append(&path.with_extension("log.old"), &more).map(|()| true)
}

/// Makes room for a new run, and returns the offset at which its output will start.
pub(super) fn begin(workspace: &Workspace, name: &str) -> Result<u64> {
    let path = workspace.store.log_path(name);
    // With room left, no other command trims it while the run's first lines are waited for.
    if fs::size(&path)? > LOG_SIZE * 3 / 4 && !trim(workspace, name)? {
        fs::rename(&path, &path.with_extension("log.old"))?;
    }
    fs::size(&path)
}

/// The end of a failed run's output. Of lines in a row that differ only in digits the last stays,
/// since a server that logs each readiness check would otherwise show nothing else.
pub(super) fn last_words(
    workspace: &Workspace,
    redactor: &Redactor,
    name: &str,
    from: u64,
) -> Result<Vec<Shown>> {
    let mut lines = tail(workspace, redactor, name, Some(from), 1000)?;
    lines.reverse();
    lines.dedup_by_key(|line| line.as_str().replace(|c: char| c.is_ascii_digit(), ""));
    Ok(lines.into_iter().take(20).rev().collect())
}

fn tail(
    workspace: &Workspace,
    redactor: &Redactor,
    name: &str,
    from: Option<u64>,
    count: usize,
) -> Result<Vec<Shown>> {
    // More is redacted than is shown, since a secret of many lines may start further up.
    let most = (count as u64).saturating_mul(1024).saturating_add(64 << 10).min(LOG_SIZE);
    let path = workspace.store.log_path(name);
    let (start, mut bytes) = fs::read_tail(&path, from.unwrap_or(0), most)?;
    let mut is_cut = start > from.unwrap_or(0);
    if from.is_none() && !is_cut {
        let (start, older) =
            fs::read_tail(&path.with_extension("log.old"), 0, most - bytes.len() as u64)?;
        (is_cut, bytes) = (start > 0, [older, bytes].concat());
    }
    // A line that is cut could start in the middle of a secret.
    let first = if is_cut { after_first_line(&bytes).unwrap_or(bytes.len()) } else { 0 };
    let mut lines = redactor.output_so_far(&Value::new(plain_text(&bytes[first..]))).lines();
    Ok(lines.split_off(lines.len().saturating_sub(count)))
}

/// Where the second line starts.
pub(super) fn after_first_line(bytes: &[u8]) -> Option<usize> {
    memchr::memchr(b'\n', bytes).map(|line_break| line_break + 1)
}

/// A log's bytes as text, without colours and other terminal codes.
pub(super) fn plain_text(bytes: &[u8]) -> String {
    strip_str(&String::from_utf8_lossy(bytes)).to_string()
}
