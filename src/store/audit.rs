//! The audit log: one JSON line per event, with names and outcomes but no values.
//!
//! Each line ends in a hash of itself and the line before, so an edit shows from there on. A
//! separate file holds the last hash, so that a cut-off end shows too.

use std::path::PathBuf;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Store;
use super::record::{self, Empty};
use crate::crypto::{digest, random_id};
use crate::error::{Kind, Result};
use crate::fs::{self, Lock, TreePath};

const HASH_FIELD: &[u8] = br#","hash":""#;
/// How much of the end is read to find the last line, at first.
const TAIL: u64 = 1 << 14;
const HASH_DIGITS: usize = 64;
/// The hash field, its digits, and `"}`.
const ENDING: usize = HASH_FIELD.len() + HASH_DIGITS + 2;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct AuditEntry {
    pub id: String,
    pub timestamp: Timestamp,
    pub operation: Operation,
    pub status: Status,
    pub correlation_id: String,
    pub author: String,
    pub worktree: String,
    pub changes: Vec<Touched>,
    pub services: Vec<String>,
    /// The snapshot from before the change, or the one that a snapshot command made.
    pub snapshot: Option<String>,
    /// The entries that this one took back.
    pub undoes: Vec<String>,
    /// The read-only environments that this changed, or was kept from changing.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub read_only: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Operation {
    Set,
    Unset,
    Write,
    Apply,
    Reset,
    Undo,
    Use,
    Restore,
    BackupRestore,
    BackupPurge,
    SnapshotCreate,
    SnapshotDelete,
    SnapshotPrune,
    ServiceStart,
    ServiceStop,
    ServiceRestart,
    Reveal,
    Template,
    Encrypt,
    Decrypt,
    KeyAdd,
    KeyRemove,
    KeyRotate,
    KeyTrust,
    Sync,
    Replay,
    Export,
    Request,
    /// One that a later release has added.
    #[serde(other)]
    Unknown,
}

impl Operation {
    /// Whether it changes who can read an encrypted file.
    pub fn is_of_access(self) -> bool {
        matches!(self, Self::KeyAdd | Self::KeyRemove | Self::KeyRotate)
    }

    /// Whether it returns to an earlier state, and so brings in nothing new.
    pub fn goes_back(self) -> bool {
        matches!(self, Self::Undo | Self::Restore | Self::BackupRestore | Self::Reset)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Staged,
    Applied,
    AppliedNotRestarted,
    Unchanged,
    RolledBack,
    /// Cut off, and rolled back by a later command.
    Recovered,
    /// What a dry run would have applied.
    Planned,
    Done,
    Failed,
    /// It would have changed a read-only environment.
    Refused,
}

/// What an event was about. With no file it is a temporary override or the environment; with no
/// variable, a file as a whole.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Touched {
    pub file: Option<TreePath>,
    pub variable: Option<String>,
    pub action: Action,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Action {
    Added,
    Changed,
    Removed,
    Revealed,
    Purged,
    Requested,
}

/// The first place where the log is not as it was written.
#[derive(Debug, Serialize)]
pub struct Flaw {
    /// Counted from 1, oldest first: its line in the file.
    pub entry: usize,
    pub id: Option<String>,
    pub problem: &'static str,
}

#[derive(Serialize, Deserialize)]
struct Head {
    hash: String,
}

impl Store {
    fn audit_path(&self) -> PathBuf {
        self.shared.join("audit.jsonl")
    }

    /// An entry for now, about nothing yet. With no correlation id it is its own.
    pub fn new_entry(
        &self,
        operation: Operation,
        author: &str,
        correlation_id: Option<&str>,
    ) -> Result<AuditEntry> {
        let timestamp = Timestamp::now();
        let id = format!("{}-{}", timestamp.strftime("%Y%m%d-%H%M%S"), random_id::<4>()?);
        Ok(AuditEntry {
            correlation_id: correlation_id.unwrap_or(&id).to_owned(),
            id,
            timestamp,
            operation,
            status: Status::Done,
            author: author.to_owned(),
            worktree: self.worktree_id().to_owned(),
            changes: Vec::new(),
            services: Vec::new(),
            snapshot: None,
            undoes: Vec::new(),
            read_only: Vec::new(),
        })
    }

    /// Refuses a log that a newer program has written to, whose chain may work another way.
    pub(super) fn check_audit_format(&self) -> Result<()> {
        let (_, tail) = fs::read_tail(&self.audit_path(), 0, TAIL)?;
        match lines(&tail).next_back().map(|line| record::decode::<Empty>(line, "the audit log")) {
            Some(Err(error)) if error.kind == Kind::NewerFormat => Err(error),
            _ => Ok(()),
        }
    }

    pub fn audit(&self, entry: &AuditEntry) -> Result<()> {
        self.check_audit_format()?;
        let _lock = Lock::acquire(&self.shared.join("audit.lock"))?;
        let (path, head_path) = (self.audit_path(), self.shared.join("audit-head.json"));
        let head = record::read_replaceable::<Head>(&head_path)?.map(|head| head.hash);
        let (last, separator) = self.last_line()?;
        // Chain to the recorded head, so that an end that was cut off stays a break for good.
        // Lines may rightly follow it, from writers that were killed or had no room to move it.
        let is_in_log = |head: &str| {
            let has =
                |bytes: Vec<u8>| lines(&bytes).filter_map(split).any(|(_, hash)| hash == head);
            self.audit_bytes().map(has)
        };
        let last = split(&last).map(|(_, hash)| hash.to_owned()).unwrap_or_default();
        let previous = match head {
            Some(head) if head != last && !is_in_log(&head)? => head,
            _ => last,
        };
        let mut body = record::encode(entry)?;
        body.pop();
        let hash = chain(&previous, &body);
        fs::append(&path, &[separator, &body, HASH_FIELD, hash.as_bytes(), b"\"}\n"].concat())?;
        // The entry is in. A head that lags is expected above.
        _ = record::write(&head_path, &Head { hash });
        Ok(())
    }

    /// The last whole line, and what must precede the next. Half a line from a power cut is no
    /// entry, and is dropped.
    fn last_line(&self) -> Result<(Vec<u8>, &'static [u8])> {
        let mut most = TAIL;
        loop {
            let (start, tail) = fs::read_tail(&self.audit_path(), 0, most)?;
            let whole = tail.strip_suffix(b"\n");
            let lines = whole.unwrap_or(&tail);
            let from = memchr::memrchr(b'\n', lines).map(|at| at + 1);
            let last = &lines[from.unwrap_or(0)..];
            if from.is_none() && start > 0 {
                most *= 16;
            } else if whole.is_some() || last.is_empty() {
                return Ok((last.to_vec(), b""));
            } else if split(last).is_some() {
                return Ok((last.to_vec(), b"\n"));
            } else {
                fs::truncate(&self.audit_path(), start + from.unwrap_or(0) as u64)?;
            }
        }
    }

    fn audit_bytes(&self) -> Result<Vec<u8>> {
        Ok(fs::read(&self.audit_path())?.unwrap_or_default())
    }

    pub(super) fn audit_has(&self, id: &str) -> Result<bool> {
        Ok(self.audit_entries(id)?.iter().any(|entry| entry.id == id))
    }

    /// Newest first. Only lines that hold the text `mentioning` are parsed.
    pub fn audit_entries(&self, mentioning: &str) -> Result<Vec<AuditEntry>> {
        self.newest_entries(mentioning, usize::MAX, |_| true)
    }

    /// The same, until `most` have been found that `fit`.
    pub fn newest_entries(
        &self,
        mentioning: &str,
        most: usize,
        fit: impl Fn(&AuditEntry) -> bool,
    ) -> Result<Vec<AuditEntry>> {
        let quoted = serde_json::Value::from(mentioning).to_string();
        let finder = memchr::memmem::Finder::new(&quoted.as_bytes()[1..quoted.len() - 1]);
        let mut entries = Vec::new();
        fs::lines_backwards(&self.audit_path(), |line| {
            match finder
                .find(line)
                .filter(|_| most > 0)
                .map(|_| record::decode(line, "the audit log"))
            {
                None => {}
                Some(Ok(entry)) => entries.extend(Some(entry).filter(&fit)),
                Some(Err(error)) if error.kind == Kind::Damaged => {
                    self.notes
                        .note("the audit log has a damaged line; `git env log --verify` names it");
                }
                Some(Err(error)) => return Err(error),
            }
            Ok(entries.len() < most)
        })?;
        Ok(entries)
    }

    /// The number of entries, and the first that was altered, if any.
    pub fn verify_audit(&self) -> Result<(usize, Option<Flaw>)> {
        // The head is read first: a writer may add lines meanwhile, but the head never leads them.
        let head = record::read_replaceable::<Head>(&self.shared.join("audit-head.json"))?;
        let bytes = self.audit_bytes()?;
        let count = lines(&bytes).count();
        let (mut previous, mut head_seen) = ("", head.is_none());
        for (index, line) in lines(&bytes).enumerate() {
            let Some((_, hash)) = split(line).filter(|(body, hash)| chain(previous, body) == *hash)
            else {
                let id = record::decode::<AuditEntry>(line, "").ok().map(|entry| entry.id);
                let problem = "was altered, or the one before it was removed";
                return Ok((count, Some(Flaw { entry: index + 1, id, problem })));
            };
            head_seen |= head.as_ref().is_some_and(|head| head.hash == hash);
            previous = hash;
        }
        let missing = Flaw { entry: count + 1, id: None, problem: "is missing from the end" };
        Ok((count, (!head_seen).then_some(missing)))
    }
}

fn lines(bytes: &[u8]) -> impl DoubleEndedIterator<Item = &[u8]> {
    bytes.split(|byte| *byte == b'\n').filter(|line| !line.is_empty())
}

/// A line's hashed part, and its hash.
fn split(line: &[u8]) -> Option<(&[u8], &str)> {
    let (body, ending) = line.split_at(line.len().checked_sub(ENDING)?);
    let hash = ending.strip_prefix(HASH_FIELD)?.strip_suffix(b"\"}")?;
    Some((body, str::from_utf8(hash).ok()?))
}

fn chain(previous: &str, body: &[u8]) -> String {
    digest(&[previous.as_bytes(), body].concat(), HASH_DIGITS)
}
