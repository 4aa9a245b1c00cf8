//! Change records: the encrypted state before and after each change, stored under the id of the
//! change's audit entry. `log` and `undo` read values from them.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::mpsc;

use jiff::{SignedDuration, Timestamp};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::{State, Store, StoreWriter, record};
use crate::diagnostic::HistoryHint;
use crate::error::{Error, Kind, Result};
use crate::fs::{self, TreePath};

/// Names a change record in error messages.
const DESCRIPTION: &str = "the record of a change";
const MAX_AGE: SignedDuration = SignedDuration::from_hours(90 * 24);
/// This many of the newest records are kept regardless of age, because the clock can be wrong.
const MIN_RECORDS_KEPT: usize = 100;
/// Up to this many records are decrypted without starting the thread pool.
const MAX_SEQUENTIAL_RECORDS: usize = 4;
/// How many records are decrypted in parallel, and how many may then wait in memory.
const RECORDS_PER_BATCH: usize = 16;

/// The state before and after a change, with only the files that changed.
#[derive(Serialize, Deserialize)]
pub struct ChangeRecord {
    pub before: State,
    pub after: State,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub links: LinkChanges,
    /// If the change fixed a syntax error: `before`, with the last version of the file that parsed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub before_syntax_error: Option<State>,
}

/// The symlinks that a change creates or removes, with their targets. A link's path is missing from
/// the state either before or after the change, and nothing is written through the link.
pub type LinkChanges = BTreeMap<TreePath, String>;

impl ChangeRecord {
    /// Builds a record that keeps only the files that differ between the two states.
    pub fn new(before: &State, after: &State, links: &LinkChanges) -> Self {
        let changed = before.differing_files(after);
        Self {
            before: before.only_files(&changed),
            after: after.only_files(&changed),
            links: links.clone(),
            before_syntax_error: None,
        }
    }

    /// All states in this record, newest first.
    pub fn states_mut(&mut self) -> impl Iterator<Item = &mut State> {
        [&mut self.after, &mut self.before].into_iter().chain(&mut self.before_syntax_error)
    }

    /// This record as a change of values: from the last versions that parsed to the new versions.
    pub fn without_syntax_error(mut self) -> Self {
        self.before = self.before_syntax_error.take().unwrap_or(self.before);
        self
    }
}

impl Store {
    fn change_path(&self, id: &str) -> PathBuf {
        // The id comes from the audit log, which anyone could have edited, so it must not be able
        // to name another directory.
        self.common_env_dir.join("changes").join(format!("{}.age", id.replace('/', "")))
    }

    /// The record of the change with the audit entry `id`, or `None` if the record has expired.
    pub fn change_record(&self, id: &str) -> Result<Option<ChangeRecord>> {
        let Some(ciphertext) = fs::read(&self.change_path(id))? else { return Ok(None) };
        let plaintext = self.decrypt(&ciphertext, DESCRIPTION)?;
        self.decode_change_record(&plaintext).map(Some)
    }

    /// Like `change_record`, but fails if the record has expired.
    pub fn required_change_record(&self, id: &str) -> Result<ChangeRecord> {
        self.change_record(id)?.ok_or_else(|| {
            Error::new(Kind::Refused, format!("the record of change {id} has expired"))
                .hint(HistoryHint::LookInSnapshotsAndBackups)
        })
    }

    pub fn has_change_record(&self, id: &str) -> bool {
        self.change_path(id).exists()
    }

    fn decode_change_record(&self, plaintext: &[u8]) -> Result<ChangeRecord> {
        let mut record: ChangeRecord = record::decode(plaintext, DESCRIPTION)?;
        record.states_mut().for_each(|state| state.keyring = Some(self.keyring.clone()));
        Ok(record)
    }

    /// Calls `visit` with each record that has not expired, and with the index of its id in `ids`.
    /// Other threads decrypt the next records in the meantime. The order is not guaranteed.
    pub fn for_each_change_record<'a>(
        &self,
        ids: impl Iterator<Item = &'a str>,
        mut visit: impl FnMut(usize, Result<ChangeRecord>) -> Result<()>,
    ) -> Result<()> {
        let paths = ids.map(|id| self.change_path(id)).enumerate();
        let paths: Vec<_> = paths.filter(|(_, path)| path.exists()).collect();
        if paths.is_empty() {
            return Ok(());
        }
        let decryptor = self.keyring.decryptor();
        // Returns `None` if the record has expired since the check above.
        let decrypt = move |(index, path): &(usize, PathBuf)| match fs::read(path) {
            Ok(Some(ciphertext)) => Some((*index, decryptor(&ciphertext, DESCRIPTION))),
            Ok(None) => None,
            Err(error) => Some((*index, Err(error))),
        };
        let (sender, receiver) = mpsc::sync_channel(RECORDS_PER_BATCH);
        std::thread::scope(|scope| {
            // Only this new thread waits for `visit`. The pool's threads must not wait, because
            // `visit` may need them.
            scope.spawn(move || {
                for batch in paths.chunks(RECORDS_PER_BATCH) {
                    let decrypted: Vec<_> = if batch.len() <= MAX_SEQUENTIAL_RECORDS {
                        batch.iter().filter_map(&decrypt).collect()
                    } else {
                        batch.par_iter().filter_map(&decrypt).collect()
                    };
                    for record in decrypted {
                        if sender.send(record).is_err() {
                            return;
                        }
                    }
                }
            });
            for (index, plaintext) in receiver {
                let record = plaintext.and_then(|plaintext| self.decode_change_record(&plaintext));
                visit(index, record)?;
            }
            Ok(())
        })
    }

    /// The ids of all change records, oldest first.
    pub fn change_ids(&self) -> Result<Vec<String>> {
        let names = fs::list_directory(&self.common_env_dir.join("changes"))?;
        Ok(names.iter().filter_map(|name| Some(name.strip_suffix(".age")?.to_owned())).collect())
    }
}

impl StoreWriter<'_> {
    /// Encrypts and stores the record of the change with the audit entry `id`.
    pub fn write_change_record(&self, id: &str, record: &ChangeRecord) -> Result<()> {
        fs::write_private(&self.change_path(id), &self.encrypt_record(record)?)
    }

    /// Deletes the records older than `MAX_AGE`, except the newest `MIN_RECORDS_KEPT`.
    pub fn expire_change_records(&self) -> Result<()> {
        // An id starts with its date, so ids can be compared with a date as text.
        let cutoff_date = (Timestamp::now() - MAX_AGE).strftime("%Y%m%d").to_string();
        let ids = self.change_ids()?;
        ids[..ids.len().saturating_sub(MIN_RECORDS_KEPT)]
            .iter()
            .take_while(|id| **id < cutoff_date)
            .try_for_each(|id| fs::remove(&self.change_path(id)))
    }
}
