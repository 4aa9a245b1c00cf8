//! The encrypted record beside each change's audit entry, which `log` and `undo` read values from.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::mpsc;

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use super::{State, Store, record};
use crate::error::Result;
use crate::fs::{self, TreePath};
use crate::threads::share;

const WHAT: &str = "the record of a change";
const KEPT_FOR: SignedDuration = SignedDuration::from_hours(90 * 24);
/// So many of the newest records stay whatever their age, since the clock can be wrong.
const ALWAYS_KEPT: usize = 100;

/// Both sides of a change, with only the files that it touched.
#[derive(Serialize, Deserialize)]
pub struct ChangeRecord {
    pub before: State,
    pub after: State,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub links: LinkChanges,
}

/// The symlinks that a change makes or removes, with their targets. A link's path is missing on one side
/// of the change, and nothing is written through it.
pub type LinkChanges = BTreeMap<TreePath, String>;

impl ChangeRecord {
    pub fn new(before: &State, after: &State, links: &LinkChanges) -> Self {
        let touched = before.differing_files(after);
        let narrow = |state: &State| {
            let mut state = state.clone();
            state.files.retain(|path, _| touched.contains(path));
            state
        };
        Self { before: narrow(before), after: narrow(after), links: links.clone() }
    }
}

impl Store {
    fn change_path(&self, id: &str) -> PathBuf {
        // The id comes from the log, which anyone could have edited.
        self.shared.join("changes").join(format!("{}.age", id.replace('/', "")))
    }

    /// `None` if it has expired.
    pub fn change_record(&self, id: &str) -> Result<Option<ChangeRecord>> {
        let sealed = fs::read(&self.change_path(id))?;
        sealed.map(|sealed| self.record_from(&self.decrypt(&sealed, WHAT)?)).transpose()
    }

    fn record_from(&self, clear: &[u8]) -> Result<ChangeRecord> {
        let mut record: ChangeRecord = record::decode(clear, WHAT)?;
        for state in [&mut record.before, &mut record.after] {
            state.keyring = Some(self.keyring.clone());
        }
        Ok(record)
    }

    /// Hands over each record that has not expired, with the index of its id, in any order. Other
    /// threads decrypt the next meanwhile.
    pub fn each_change_record<'a>(
        &self,
        ids: impl Iterator<Item = &'a str>,
        mut take: impl FnMut(usize, Result<ChangeRecord>) -> Result<()>,
    ) -> Result<()> {
        let paths = ids.map(|id| self.change_path(id)).enumerate();
        let paths: Vec<_> = paths.filter(|(_, path)| path.exists()).collect();
        if paths.is_empty() {
            return Ok(());
        }
        let (open, (sender, opened)) = (self.keyring.opener(), mpsc::sync_channel(16));
        let work = move |batches: &mut dyn Iterator<Item = &[(usize, PathBuf)]>| {
            let read = |path| fs::read(path)?.map(|sealed| open(&sealed, WHAT)).transpose();
            batches.flatten().all(|(at, path)| sender.send((*at, read(path).transpose())).is_ok())
        };
        std::thread::scope(|scope| {
            scope.spawn(|| share(&paths, 4, work));
            let mut present = opened.into_iter().filter_map(|(at, clear)| Some((at, clear?)));
            present.try_for_each(|(at, clear)| take(at, clear.and_then(|it| self.record_from(&it))))
        })
    }

    pub fn write_change_record(&self, id: &str, record: &ChangeRecord) -> Result<()> {
        fs::write_private(&self.change_path(id), &self.seal(record)?)
    }

    /// Oldest first.
    pub fn change_ids(&self) -> Result<Vec<String>> {
        let names = fs::list(&self.shared.join("changes"))?;
        Ok(names.iter().filter_map(|name| Some(name.strip_suffix(".age")?.to_owned())).collect())
    }

    pub fn expire_change_records(&self) -> Result<()> {
        // An id starts with its date.
        let oldest = (Timestamp::now() - KEPT_FOR).strftime("%Y%m%d").to_string();
        let ids = self.change_ids()?;
        ids[..ids.len().saturating_sub(ALWAYS_KEPT)]
            .iter()
            .take_while(|id| **id < oldest)
            .try_for_each(|id| fs::remove(&self.change_path(id)))
    }
}
