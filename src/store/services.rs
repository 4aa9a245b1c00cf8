//! The record of each service that was started from this work tree, and the path of its log.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{AppProcesses, ContainerPlan, DeliveryNeeds, FetchedValues, Overrides, Store, record};
use crate::config::Service;
use crate::error::Result;
use crate::fs::{self, TreePath};
use crate::process::{ProcessId, ProcessTree};
use crate::value::{Content, Value, Variables, sealed};

/// Everything that is needed to start a service again exactly as before. It is stored encrypted.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Launch {
    pub service: Service,
    /// The environment that the user named when starting the service. If this is `None`, the
    /// service follows the environment that `use` selects.
    pub environment: Option<String>,
    /// The variables from the process that started the service.
    #[serde(with = "sealed")]
    pub inherited: Variables,
    /// The variables from the layers. They override `inherited`.
    #[serde(with = "sealed")]
    pub variables: Overrides,
    /// The variables that git env sets or removes, whether or not it injects the others, because the
    /// app's loader would not arrive at the right values otherwise.
    #[serde(rename = "temporary", with = "sealed")]
    pub always_passed: Overrides,
    /// Hashes of the inputs that `variables` does not cover: the service's `files`, the values of
    /// each of its packages (by directory), and each file with a value that cannot be decrypted.
    #[serde(rename = "files")]
    pub input_hashes: BTreeMap<TreePath, String>,
    /// The value that `${timestamp}` expanded to.
    #[serde(default, with = "sealed")]
    pub time: Option<Value>,
    /// For a service that was started manually, how its apps were found running.
    #[serde(default)]
    pub apps: AppProcesses,
    /// A launch with an obstacle is never started, so this is not stored.
    #[serde(skip)]
    pub needs: DeliveryNeeds,
    /// Set if Compose runs the service.
    #[serde(default)]
    pub containers: Option<ContainerPlan>,
    #[serde(default)]
    pub fetched: FetchedValues,
}

/// A service that was started. Only `launch` is encrypted, so that stopping it needs no key.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ServiceRecord {
    pub name: String,
    /// The service's processes.
    pub tree: ProcessTree,
    pub started: Timestamp,
    pub stop_timeout: Duration,
    /// The ports that the service listened on before this start. It is expected to open them again.
    #[serde(default)]
    pub ports: BTreeSet<u16>,
    /// The process that writes the service's log.
    #[serde(default)]
    pub supervisor: Option<ProcessId>,
    /// The `before_start` command, or the command that starts an external service. It can outlive a
    /// killed git env.
    #[serde(default)]
    pub start_command: Option<ProcessTree>,
    /// The root of the work tree from which the service was started.
    root: String,
    /// An encrypted `Launch`.
    #[serde(with = "sealed")]
    launch: Content,
}

impl ServiceRecord {
    /// Ends the command that a killed git env has left behind. Returns whether there was one.
    pub fn stop_leftover_command(&mut self) -> Result<bool> {
        match &mut self.start_command {
            Some(command) if command.is_leader_running() => {
                command.stop(self.stop_timeout).map(|_| true)
            }
            _ => Ok(false),
        }
    }
}

/// The file of one record. Unlike the store, it can be used on any thread.
pub struct ServiceRecordFile(PathBuf);

impl ServiceRecordFile {
    pub fn publish(&self, record: &ServiceRecord) -> Result<()> {
        fs::write_private_unsynced(&self.0, &record::encode(record)?)
    }

    pub fn remove(&self) -> Result<()> {
        fs::remove(&self.0)
    }
}

impl Store {
    fn services_dir(&self) -> PathBuf {
        self.worktree_env_dir.join("services")
    }

    fn service_path(&self, name: &str) -> PathBuf {
        self.services_dir().join(format!("{name}.json"))
    }

    pub fn service_record_file(&self, name: &str) -> ServiceRecordFile {
        ServiceRecordFile(self.service_path(name))
    }

    /// The file that receives the service's output.
    pub fn log_path(&self, service: &str) -> PathBuf {
        self.worktree_state_dir.join("logs").join(format!("{service}.log"))
    }

    /// The Compose file that passes values to the service's containers. It holds only names.
    pub fn compose_file_path(&self, service: &str) -> PathBuf {
        self.worktree_state_dir.join("compose").join(format!("{service}.yaml"))
    }

    /// The records of all services of this work tree.
    pub fn service_records(&self) -> Result<Vec<ServiceRecord>> {
        let mut records = Vec::new();
        for file_name in fs::list_directory(&self.services_dir())? {
            if let Some(name) = file_name.strip_suffix(".json") {
                records.extend(self.service_record(name)?);
            }
        }
        Ok(records)
    }

    /// Returns `None` if this work tree has no readable record of the service.
    pub fn service_record(&self, name: &str) -> Result<Option<ServiceRecord>> {
        // A copy of a clone contains the original's records, but must not control those processes.
        // If the recorded root is gone, the work tree was moved rather than copied.
        let is_own = |record: &ServiceRecord| {
            record.root == self.repo.root.to_string_lossy() || !Path::new(&record.root).exists()
        };
        Ok(record::read_unless_damaged(&self.service_path(name))?.filter(is_own))
    }

    /// Like `ServiceRecord::stop_leftover_command`. The caller must hold the work tree's lock.
    pub fn stop_leftover_command(&self, service: &str) -> Result<()> {
        match self.service_record(service)? {
            Some(mut record) => record.stop_leftover_command().map(drop),
            None => Ok(()),
        }
    }

    /// Builds the record of a service that starts now, but does not write it.
    pub fn new_service_record(&self, launch: &Launch, tree: ProcessTree) -> Result<ServiceRecord> {
        Ok(ServiceRecord {
            name: launch.service.name.clone(),
            tree,
            started: Timestamp::now(),
            stop_timeout: launch.service.stop_timeout,
            ports: BTreeSet::new(),
            supervisor: None,
            start_command: None,
            root: self.repo.root.to_string_lossy().into_owned(),
            launch: Content::new(self.encrypt_record(launch)?),
        })
    }

    /// Records a service that was started outside git env, so that it can be stopped and restarted.
    pub fn adopt_service(&self, launch: &Launch, tree: ProcessTree) -> Result<()> {
        self.write_service_record(&self.new_service_record(launch, tree)?)
    }

    pub fn write_service_record(&self, record: &ServiceRecord) -> Result<()> {
        record::write(&self.service_path(&record.name), record)
    }

    /// Writes the record without waiting for the disk, so that the service can start sooner. No
    /// process survives a power failure, so `sync_service_record` can follow after the start.
    pub fn publish_service_record(&self, record: &ServiceRecord) -> Result<()> {
        self.remember_processes(&record.name, &record.tree)?;
        self.service_record_file(&record.name).publish(record)
    }

    pub fn sync_service_record(&self, name: &str) -> Result<()> {
        fs::sync(&self.service_path(name))
    }

    pub fn remove_service_record(&self, name: &str) -> Result<()> {
        self.service_record_file(name).remove()
    }

    /// Decrypts the launch in `record`. Returns `None` if it is damaged or its identity is lost.
    pub fn decrypt_launch(&self, record: &ServiceRecord) -> Result<Option<Launch>> {
        let description = format!("the record of the service {}", record.name);
        match self.decrypt_record(record.launch.expose(), &description) {
            Ok(launch) => Ok(Some(launch)),
            Err(error) if error.is_data_loss() => Ok(None),
            Err(error) => Err(error),
        }
    }
}
