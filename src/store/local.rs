//! What belongs to one work tree alone: its stage, its overrides, its environment, and the files
//! that it manages besides the usual ones.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::{Overrides, Store, record};
use crate::crypto::random_id;
use crate::error::Result;
use crate::format::{Setting, is_nested};
use crate::fs::{self, TreePath};
use crate::secret::Redactor;
use crate::shell::shell_word;
use crate::value::{Value, sealed};

/// One staged change to one key, or to a whole file, whose path then stands for the key.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Edit {
    pub file: TreePath,
    pub key: String,
    pub setting: Setting,
    /// How the value was spelled when this was staged, to notice a hand edit since.
    #[serde(with = "sealed")]
    pub base: Option<Value>,
    /// The list that the key leads through, as it was then, to notice items that have moved since.
    #[serde(default, with = "sealed")]
    pub around: Option<Value>,
    pub author: String,
    pub correlation_id: Option<String>,
}

impl Edit {
    pub fn is_whole(&self) -> bool {
        matches!(self.setting, Setting::Whole(_))
    }

    /// The key as it may be printed: in a nested file, a step of it can be a secret.
    pub fn name(&self) -> String {
        let is_path = is_nested(&self.file) && !self.is_whole();
        if is_path { Redactor::by_shape().key(&self.key) } else { self.key.clone() }
    }

    /// What to type to `apply` or `reset` for it.
    pub fn word(&self) -> String {
        shell_word(if self.name() == self.key { &self.key } else { self.file.as_str() })
    }
}

/// A file of this work tree's that a transaction writes, and rolls back, with the user's files.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Slot {
    Stage,
    Overrides,
    Environment,
}

#[derive(Default, Serialize, Deserialize)]
struct Stage {
    edits: Vec<Edit>,
    /// Pairs of positions: an edit whose `around` is left out, and an earlier edit that has the same.
    /// Otherwise edits of a thousand items of a list would store that list a thousand times.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    same_around: Vec<(usize, usize)>,
}

impl Stage {
    fn of(edits: &[Edit]) -> Self {
        let (mut stage, mut first_holders) = (Self::default(), BTreeMap::new());
        for (position, edit) in edits.iter().enumerate() {
            let mut stored = edit.clone();
            if let Some(around) = &edit.around {
                // The edits that were staged together share one allocation.
                let first = *first_holders.entry(around.expose().as_ptr()).or_insert(position);
                if first != position {
                    stage.same_around.push((position, first));
                    stored.around = None;
                }
            }
            stage.edits.push(stored);
        }
        stage
    }

    fn into_edits(mut self) -> Vec<Edit> {
        for (position, first) in self.same_around {
            let around = self.edits.get(first).and_then(|edit| edit.around.clone());
            if let Some(edit) = self.edits.get_mut(position) {
                edit.around = around;
            }
        }
        self.edits
    }
}

#[derive(Default, Serialize, Deserialize)]
struct Temporary {
    #[serde(with = "sealed")]
    overrides: Overrides,
}

#[derive(Serialize, Deserialize)]
struct Chosen {
    environment: String,
}

#[derive(Default, Serialize, Deserialize)]
struct Managed {
    files: BTreeSet<TreePath>,
}

impl Store {
    pub(super) fn slot_path(&self, slot: Slot) -> PathBuf {
        self.own.join(match slot {
            Slot::Stage => "stage.age",
            Slot::Overrides => "overrides.age",
            Slot::Environment => "environment.json",
        })
    }

    pub(super) fn write_slot(&self, slot: Slot, bytes: Option<&[u8]>) -> Result<()> {
        let path = self.slot_path(slot);
        bytes.map_or_else(|| fs::remove(&path), |bytes| fs::write_private(&path, bytes))
    }

    pub(super) fn read_sealed<T: DeserializeOwned + Default>(
        &self,
        path: &Path,
        what: &str,
    ) -> Result<T> {
        let Some(sealed) = fs::read(path)? else { return Ok(T::default()) };
        match self.unseal(&sealed, what) {
            Err(error) if error.is_loss() => {
                self.notes.note(format!("{error}; going on without"));
                Ok(T::default())
            }
            opened => opened,
        }
    }

    /// What cannot be opened now is set aside instead of overwritten: the identity may turn up.
    fn write_sealed(&self, slot: Slot, body: Option<&impl Serialize>) -> Result<()> {
        let sealed = body.map(|body| self.seal(body)).transpose()?;
        let path = self.slot_path(slot);
        if fs::read(&path)?.is_some_and(|old| self.keyring.open(&old, "").is_err()) {
            let aside = path.with_extension(format!("unopened-{}.age", random_id::<4>()?));
            fs::rename(&path, &aside)?;
            self.notes.note(format!("what could not be opened is kept as {}", aside.display()));
        }
        self.write_slot(slot, sealed.as_deref())
    }

    pub fn stage(&self) -> Result<Vec<Edit>> {
        Ok(self
            .read_sealed::<Stage>(&self.slot_path(Slot::Stage), "the staged changes")?
            .into_edits())
    }

    pub fn write_stage(&self, edits: &[Edit]) -> Result<()> {
        let stage = (!edits.is_empty()).then(|| Stage::of(edits));
        self.write_sealed(Slot::Stage, stage.as_ref())
    }

    pub fn overrides(&self) -> Result<Overrides> {
        Ok(self
            .read_sealed::<Temporary>(&self.slot_path(Slot::Overrides), "the temporary overrides")?
            .overrides)
    }

    pub fn write_overrides(&self, overrides: &Overrides) -> Result<()> {
        let temporary = (!overrides.is_empty()).then(|| Temporary { overrides: overrides.clone() });
        self.write_sealed(Slot::Overrides, temporary.as_ref())
    }

    pub fn environment(&self) -> Result<Option<String>> {
        let chosen = record::read_replaceable::<Chosen>(&self.slot_path(Slot::Environment))?;
        Ok(chosen.map(|chosen| chosen.environment))
    }

    pub fn write_environment(&self, environment: Option<&str>) -> Result<()> {
        let chosen = environment.map(|name| record::encode(&Chosen { environment: name.into() }));
        self.write_slot(Slot::Environment, chosen.transpose()?.as_deref())
    }

    /// Every file that was ever changed from this work tree. A search might not find it again.
    pub fn managed_files(&self) -> Result<BTreeSet<TreePath>> {
        let managed = record::read_replaceable::<Managed>(&self.own.join("managed.json"))?;
        Ok(managed.unwrap_or_default().files)
    }

    pub fn manage(&self, paths: &BTreeSet<TreePath>) -> Result<()> {
        let known = self.managed_files()?;
        if paths.is_subset(&known) {
            return Ok(());
        }
        record::write(&self.own.join("managed.json"), &Managed { files: &known | paths })
    }
}
