//! The record of each service that was started from this work tree, and where its log lies.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Overrides, Store, record};
use crate::config::Service;
use crate::error::Result;
use crate::fs::{self, TreePath};
use crate::process::Tree;
use crate::value::{Content, Value, Variables, sealed};

/// All that it takes to run a service again exactly as before. Stored encrypted.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Launch {
    pub service: Service,
    /// The environment that was named when it was started. Without one it follows `use`.
    pub environment: Option<String>,
    #[serde(with = "sealed")]
    pub inherited: Variables,
    /// What the layers gave, over what is inherited.
    #[serde(with = "sealed")]
    pub variables: Overrides,
    /// Those of them that are in no file, and so are given even to a service that loads the rest.
    #[serde(with = "sealed")]
    pub temporary: Overrides,
    /// A hash of each of its other files, and of the values of each of its packages.
    pub files: BTreeMap<TreePath, String>,
    /// What `${timestamp}` gave.
    #[serde(default, with = "sealed")]
    pub time: Option<Value>,
}

/// Stopping a service needs no key, so only its launch is encrypted.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ServiceRecord {
    pub name: String,
    pub tree: Tree,
    pub started: Timestamp,
    pub stop_timeout: Duration,
    /// Those that it listened on before this start, and so should again.
    #[serde(default)]
    pub ports: BTreeSet<u16>,
    root: String,
    #[serde(with = "sealed")]
    launch: Content,
}

impl Store {
    fn service_path(&self, name: &str) -> PathBuf {
        self.own.join("services").join(format!("{name}.json"))
    }

    pub fn log_path(&self, service: &str) -> PathBuf {
        self.own_state.join("logs").join(format!("{service}.log"))
    }

    pub fn service_records(&self) -> Result<Vec<ServiceRecord>> {
        let names = fs::list(&self.own.join("services"))?;
        let names = names.iter().filter_map(|name| name.strip_suffix(".json"));
        names.filter_map(|name| self.service_record(name).transpose()).collect()
    }

    pub fn service_record(&self, name: &str) -> Result<Option<ServiceRecord>> {
        // A copy of the clone has the original's records, whose processes are not its own.
        let ours = |record: &ServiceRecord| {
            record.root == self.repo.root.to_string_lossy() || !Path::new(&record.root).exists()
        };
        Ok(record::read_replaceable(&self.service_path(name))?.filter(ours))
    }

    pub fn new_service_record(&self, launch: &Launch, tree: Tree) -> Result<ServiceRecord> {
        Ok(ServiceRecord {
            name: launch.service.name.clone(),
            tree,
            started: Timestamp::now(),
            stop_timeout: launch.service.stop_timeout,
            ports: BTreeSet::new(),
            root: self.repo.root.to_string_lossy().into_owned(),
            launch: Content::new(self.seal(launch)?),
        })
    }

    /// Puts a service on record that something else started, so that it can be stopped and put back.
    pub fn adopt_service(&self, launch: &Launch, tree: Tree) -> Result<()> {
        self.write_service_record(&self.new_service_record(launch, tree)?)
    }

    pub fn write_service_record(&self, record: &ServiceRecord) -> Result<()> {
        record::write(&self.service_path(&record.name), record)
    }

    pub fn remove_service_record(&self, name: &str) -> Result<()> {
        fs::remove(&self.service_path(name))
    }

    /// `None` if it can no longer be opened.
    pub fn launch_of(&self, record: &ServiceRecord) -> Result<Option<Launch>> {
        match self.unseal(record.launch.expose(), "the record of a service") {
            Err(error) if error.is_loss() => Ok(None),
            opened => opened.map(Some),
        }
    }
}
