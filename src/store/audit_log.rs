//! Reads, appends to and verifies the audit log, which has one JSON line for each event.
//!
//! Each line ends with a hash of itself and of the previous line's hash, so an edit breaks the
//! chain. A separate file, the head, holds the last hash, so that truncation is also detected.

use std::collections::BTreeMap;
use std::path::PathBuf;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::record::{self, VersionOnly};
use super::{AuditEntry, Operation, Status, Store};
use crate::crypto::{digest, random_id};
use crate::diagnostic::{ContainerNote, StoreNote};
use crate::error::{Kind, Result};
use crate::fs::{self, Lock};

/// Names the log in error messages.
const DESCRIPTION: &str = "the audit log";
/// How many bytes at the end of the log are read in the first attempt to find the last line.
const INITIAL_TAIL_BYTES: u64 = 1 << 14;
const HASH_FIELD: &[u8] = br#","hash":""#;
const HASH_DIGITS: usize = 64;
/// The length of the end of each line: `HASH_FIELD`, the digits of the hash, and `"}`.
const HASH_SUFFIX_LEN: usize = HASH_FIELD.len() + HASH_DIGITS + 2;

/// The first place where the log differs from what git env wrote.
#[derive(Debug, Serialize)]
pub struct BrokenAuditEntry {
    /// The line number in the file. The oldest entry is number 1.
    pub entry: usize,
    pub id: Option<String>,
    /// Completes the sentence "entry N of the audit log ...".
    pub problem: &'static str,
}

/// The hash of the last line that was written.
#[derive(Serialize, Deserialize)]
struct Head {
    hash: String,
}

/// The last complete line of the log. `text` is empty if the log is empty.
struct LastLine {
    text: Vec<u8>,
    is_newline_missing: bool,
}

impl Store {
    fn audit_path(&self) -> PathBuf {
        self.common_env_dir.join("audit.jsonl")
    }

    fn audit_head_path(&self) -> PathBuf {
        self.common_env_dir.join("audit-head.json")
    }

    /// Creates an entry with the current time and no changes. Without `correlation_id`, the entry's
    /// own id is used.
    pub fn new_audit_entry(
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
            commit: None,
            same_commit: false,
            git_action: None,
            file_times: BTreeMap::new(),
            relinked: Vec::new(),
            planned_after: None,
            renames: Vec::new(),
        })
    }

    /// Fails if a newer release has written to the log, because its hash chain may work
    /// differently.
    pub(super) fn check_audit_format(&self) -> Result<()> {
        let (_, tail) = fs::read_tail(&self.audit_path(), 0, INITIAL_TAIL_BYTES)?;
        let Some(last_line) = lines(&tail).next_back() else { return Ok(()) };
        match record::decode::<VersionOnly>(last_line, DESCRIPTION) {
            Err(error) if error.kind == Kind::NewerFormat => Err(error),
            _ => Ok(()),
        }
    }

    /// Appends the entry of a reveal, unless this process has no place for a log: there is no git
    /// directory of its own, or that directory is read-only. Any other failure is an error.
    pub fn append_reveal(&self, entry: &AuditEntry) -> Result<()> {
        // No log is started in a `.git` that was copied into an image.
        if self.repo.lacks_git() && !self.common_env_dir.is_dir() {
            return Ok(());
        }
        match self.append_audit_entry(entry) {
            Err(_) if !fs::is_writable_directory(&self.repo.common_dir) => {
                self.notes.note(ContainerNote::RevealNotLogged);
                Ok(())
            }
            result => result,
        }
    }

    /// Appends `entry` to the log.
    pub fn append_audit_entry(&self, entry: &AuditEntry) -> Result<()> {
        self.check_audit_format()?;
        let _lock = Lock::acquire(&self.common_env_dir.join("audit.lock"))?;
        let head = record::read_unless_damaged::<Head>(&self.audit_head_path())?;
        let last_line = self.last_complete_line()?;
        let last_hash = HashedLine::parse(&last_line.text).map_or("", |line| line.hash);
        // If the head's line is not in the log, the log was truncated. The chain then continues
        // from the head, so that the gap stays detectable. Lines after the head's line are normal:
        // their writer was killed, or had no disk space to update the head.
        let previous_hash = match &head {
            Some(Head { hash }) if hash != last_hash && !self.audit_has_hash(hash)? => hash,
            _ => last_hash,
        };
        let mut body = record::encode(entry)?;
        // Remove the closing brace, so that the hash field can follow.
        body.pop();
        let hash = chain_hash(previous_hash, &body);
        let separator: &[u8] = if last_line.is_newline_missing { b"\n" } else { b"" };
        let line = [separator, &body, HASH_FIELD, hash.as_bytes(), b"\"}\n"].concat();
        fs::append(&self.audit_path(), &line)?;
        // The entry is stored. A failure here only leaves an older head, which is handled above.
        _ = record::write(&self.audit_head_path(), &Head { hash });
        Ok(())
    }

    /// Finds the last complete line. A partial line after it, as a power failure can leave, is
    /// removed from the file.
    fn last_complete_line(&self) -> Result<LastLine> {
        let mut tail_bytes = INITIAL_TAIL_BYTES;
        loop {
            let (tail_offset, tail) = fs::read_tail(&self.audit_path(), 0, tail_bytes)?;
            let ends_with_newline = tail.ends_with(b"\n");
            let text = tail.strip_suffix(b"\n").unwrap_or(&tail);
            let line_start = match memchr::memrchr(b'\n', text) {
                Some(newline) => newline + 1,
                None if tail_offset == 0 => 0,
                None => {
                    // The line starts before the part that was read.
                    tail_bytes *= 16;
                    continue;
                }
            };
            let line = &text[line_start..];
            if ends_with_newline || line.is_empty() {
                return Ok(LastLine { text: line.to_vec(), is_newline_missing: false });
            }
            if HashedLine::parse(line).is_some() {
                return Ok(LastLine { text: line.to_vec(), is_newline_missing: true });
            }
            fs::truncate(&self.audit_path(), tail_offset + line_start as u64)?;
        }
    }

    fn read_audit_log(&self) -> Result<Vec<u8>> {
        Ok(fs::read(&self.audit_path())?.unwrap_or_default())
    }

    fn audit_has_hash(&self, hash: &str) -> Result<bool> {
        let log = self.read_audit_log()?;
        Ok(lines(&log).filter_map(HashedLine::parse).any(|line| line.hash == hash))
    }

    pub(super) fn audit_has_entry(&self, id: &str) -> Result<bool> {
        Ok(self.audit_entries(id)?.iter().any(|entry| entry.id == id))
    }

    /// All entries whose line contains `text`, newest first. Other lines are not parsed. An empty
    /// `text` matches every entry.
    pub fn audit_entries(&self, text: &str) -> Result<Vec<AuditEntry>> {
        self.newest_audit_entries(text, usize::MAX, |_| true)
    }

    /// Up to `limit` entries whose line contains `text` and that `filter` accepts, newest first.
    pub fn newest_audit_entries(
        &self,
        text: &str,
        limit: usize,
        filter: impl Fn(&AuditEntry) -> bool,
    ) -> Result<Vec<AuditEntry>> {
        let mut entries = Vec::new();
        if limit > 0 {
            self.visit_audit_entries(text, |entry| {
                if filter(&entry) {
                    entries.push(entry);
                }
                entries.len() < limit
            })?;
        }
        Ok(entries)
    }

    /// The id of this work tree's newest entry.
    pub fn newest_audit_id(&self) -> Result<Option<String>> {
        let worktree = self.worktree_id();
        let mut newest =
            self.newest_audit_entries(worktree, 1, |entry| entry.worktree == worktree)?;
        Ok(newest.pop().map(|entry| entry.id))
    }

    /// This work tree's entries, newest first, back to the first entry that `is_end` accepts. That
    /// entry is not included.
    pub fn audit_entries_after(
        &self,
        is_end: impl Fn(&AuditEntry) -> bool,
    ) -> Result<Vec<AuditEntry>> {
        let mut entries = Vec::new();
        self.visit_audit_entries(self.worktree_id(), |entry| {
            if entry.worktree == self.worktree_id() {
                if is_end(&entry) {
                    return false;
                }
                entries.push(entry);
            }
            true
        })?;
        Ok(entries)
    }

    /// Calls `visit` with each entry whose line contains `text`, newest first, until it returns
    /// false.
    pub fn visit_audit_entries(
        &self,
        text: &str,
        mut visit: impl FnMut(AuditEntry) -> bool,
    ) -> Result<()> {
        // Search for the text with JSON's escapes, but without the quotes around it.
        let quoted = serde_json::Value::from(text).to_string();
        let finder = memchr::memmem::Finder::new(&quoted.as_bytes()[1..quoted.len() - 1]);
        fs::read_lines_backwards(&self.audit_path(), |line| {
            if finder.find(line).is_none() {
                return Ok(true);
            }
            match record::decode(line, DESCRIPTION) {
                Ok(entry) => Ok(visit(entry)),
                Err(error) if error.kind == Kind::Damaged => {
                    self.notes.note(StoreNote::DamagedAuditLine);
                    Ok(true)
                }
                Err(error) => Err(error),
            }
        })
    }

    /// Checks the hash chain. Returns the number of entries, and the first broken entry, if any.
    pub fn verify_audit(&self) -> Result<(usize, Option<BrokenAuditEntry>)> {
        // The head is read first. A writer may add lines in the meantime, but it always writes a
        // line before it updates the head.
        let head = record::read_unless_damaged::<Head>(&self.audit_head_path())?;
        let log = self.read_audit_log()?;
        let count = lines(&log).count();
        let mut previous_hash = "";
        let mut is_head_found = head.is_none();
        for (index, line) in lines(&log).enumerate() {
            let hash = match HashedLine::parse(line) {
                Some(HashedLine { body, hash }) if chain_hash(previous_hash, body) == hash => hash,
                _ => {
                    let id = record::decode::<AuditEntry>(line, "").ok().map(|entry| entry.id);
                    let problem = "was altered, or the one before it was removed";
                    return Ok((count, Some(BrokenAuditEntry { entry: index + 1, id, problem })));
                }
            };
            is_head_found |= head.as_ref().is_some_and(|head| head.hash == hash);
            previous_hash = hash;
        }
        if is_head_found {
            return Ok((count, None));
        }
        let problem = "is missing from the end";
        Ok((count, Some(BrokenAuditEntry { entry: count + 1, id: None, problem })))
    }
}

/// The lines of `bytes` that are not empty.
fn lines(bytes: &[u8]) -> impl DoubleEndedIterator<Item = &[u8]> {
    bytes.split(|byte| *byte == b'\n').filter(|line| !line.is_empty())
}

/// A line of the log, split into the part that is hashed and the hash.
struct HashedLine<'a> {
    body: &'a [u8],
    hash: &'a str,
}

impl<'a> HashedLine<'a> {
    /// Returns `None` if the line does not end with a hash field.
    fn parse(line: &'a [u8]) -> Option<Self> {
        let (body, suffix) = line.split_at(line.len().checked_sub(HASH_SUFFIX_LEN)?);
        let hash = suffix.strip_prefix(HASH_FIELD)?.strip_suffix(b"\"}")?;
        Some(Self { body, hash: str::from_utf8(hash).ok()? })
    }
}

fn chain_hash(previous_hash: &str, body: &[u8]) -> String {
    digest(&[previous_hash.as_bytes(), body].concat(), HASH_DIGITS)
}
