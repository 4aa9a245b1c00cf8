//! The encrypted record beside each change's audit entry, which `log` and `undo` read values from.

use std::path::PathBuf;

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use super::{State, Store};
use crate::error::Result;
use crate::fs;

const KEPT_FOR: SignedDuration = SignedDuration::from_hours(90 * 24);

/// Both sides of a change, with only the files that it touched.
#[derive(Serialize, Deserialize)]
pub struct ChangeRecord {
    pub before: State,
    pub after: State,
}

impl ChangeRecord {
    pub fn new(before: &State, after: &State) -> Self {
        let touched = before.differing_files(after);
        let narrow = |state: &State| {
            let mut state = state.clone();
            state.files.retain(|path, _| touched.contains(path));
            state
        };
        Self { before: narrow(before), after: narrow(after) }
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
        let Some(sealed) = sealed else { return Ok(None) };
        let mut record: ChangeRecord = self.unseal(&sealed, "the record of a change")?;
        for state in [&mut record.before, &mut record.after] {
            state.keyring = Some(self.keyring.clone());
        }
        Ok(Some(record))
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
        ids.iter()
            .take_while(|id| **id < oldest)
            .try_for_each(|id| fs::remove(&self.change_path(id)))
    }
}
