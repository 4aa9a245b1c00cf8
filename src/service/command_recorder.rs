//! Names a command in its service's record before the command runs. If git env is killed, the next
//! git env can then end the command, which would otherwise go on to start the service.

use crate::error::Result;
use crate::process::ProcessTree;
use crate::store::{Launch, ServiceRecord, ServiceRecordFile, Store};

pub struct CommandRecorder {
    file: ServiceRecordFile,
    record: ServiceRecord,
    /// The service has no record apart from this one.
    is_temporary: bool,
}

impl CommandRecorder {
    /// For a command that runs once `record` has been published.
    pub fn new(store: &Store, record: ServiceRecord) -> Self {
        Self { file: store.service_record_file(&record.name), record, is_temporary: false }
    }

    /// For a command that runs before `launch` starts. An earlier launch may still run, so its
    /// record is kept.
    pub fn before_start(store: &Store, launch: &Launch) -> Result<Self> {
        if let Some(record) = store.service_record(&launch.service.name)? {
            return Ok(Self::new(store, record));
        }
        let record = store.new_service_record(launch, ProcessTree::empty())?;
        Ok(Self { is_temporary: true, ..Self::new(store, record) })
    }

    pub fn record(&self, command: &ProcessTree) -> Result<()> {
        let mut record = self.record.clone();
        record.start_command = Some(command.clone());
        self.file.publish(&record)
    }

    /// Call this when the command has ended.
    pub fn finish(self) -> Result<()> {
        if self.is_temporary { self.file.remove() } else { Ok(()) }
    }
}
