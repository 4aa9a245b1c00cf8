//! A guard is a second git env process that cleans up after this process has been killed.
//!
//! The guard reads messages from a pipe. The pipe closes when this process ends, however it ends.
//! If the last message was not `Dismissed`, the guard has work to do.
//!
//! The guard shares a lock with this process, so that no other command runs before the cleanup.

use std::collections::BTreeMap;
use std::io::{self, BufRead, Write};
use std::process::{Child, ChildStdin, Stdio};
use std::sync::{Mutex, MutexGuard, PoisonError};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::ProcessTree;
use super::own_program::own_program;
use crate::error::{Error, Kind, Result};
use crate::fs::Lock;

/// The pipe to the guard. It is global, because the guard must hear of every detached command.
static PIPE: Mutex<Option<ChildStdin>> = Mutex::new(None);

#[derive(Serialize, Deserialize)]
pub(super) enum Message {
    /// The work that the guard must do, as JSON. It replaces the previous task.
    Task(String),
    /// A detached command is about to start.
    Starting {
        launch_id: String,
    },
    Started {
        launch_id: String,
        tree: ProcessTree,
    },
    Dismissed,
}

/// A running guard. Unless it is dismissed, it does its task when this process ends.
pub struct Guard {
    child: Child,
}

/// What a killed process has left to its guard.
pub struct UnfinishedWork<T> {
    /// `None` if the process had not set a task yet.
    pub task: Option<T>,
    /// The detached commands that the process started, and that are still running.
    pub commands: Vec<ProcessTree>,
}

impl Guard {
    /// Starts this program with `arguments`, which must make it call `wait_for_unfinished_work`.
    /// The guard gets `lock` as its stdout.
    pub fn start(arguments: &[&str], lock: &Lock) -> Result<Self> {
        let spawn = || {
            let mut command = own_program();
            // A fault that a test injects is meant for this process only.
            command.args(arguments).env_remove("GIT_ENV_FAULT");
            command.stdin(Stdio::piped()).stdout(lock.share()?).stderr(Stdio::null());
            super::session::use_own_session(&mut command);
            command.spawn()
        };
        let mut child = spawn().map_err(|cause| {
            Error::new(Kind::Io, format!("cannot start a second git env process: {cause}"))
        })?;
        *pipe() = child.stdin.take();
        Ok(Self { child })
    }

    pub fn set_task(&self, task: &impl Serialize) -> Result<()> {
        let json = serde_json::to_string(task)
            .map_err(|cause| Error::new(Kind::Io, format!("cannot encode a task: {cause}")))?;
        send(&Message::Task(json));
        Ok(())
    }

    /// Ends the guard without letting it do its task.
    pub fn dismiss(mut self) {
        send(&Message::Dismissed);
        pipe().take();
        _ = self.child.wait();
    }
}

fn pipe() -> MutexGuard<'static, Option<ChildStdin>> {
    PIPE.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Sends `message` to the guard, if there is one. A guard that has been killed is no reason to fail.
pub(super) fn send(message: &Message) {
    if let Some(pipe) = pipe().as_mut()
        && let Ok(json) = serde_json::to_string(message)
    {
        _ = pipe.write_all((json + "\n").as_bytes());
    }
}

/// In the guard: waits until the guarded process ends. Returns `None` if it dismissed the guard.
pub fn wait_for_unfinished_work<T: DeserializeOwned>() -> Option<UnfinishedWork<T>> {
    let mut task = None;
    let mut trees = BTreeMap::new();
    for line in io::stdin().lock().lines().map_while(io::Result::ok) {
        match serde_json::from_str(&line) {
            Ok(Message::Task(json)) => task = serde_json::from_str(&json).ok(),
            Ok(Message::Starting { launch_id }) => _ = trees.insert(launch_id, None),
            Ok(Message::Started { launch_id, tree }) => _ = trees.insert(launch_id, Some(tree)),
            Ok(Message::Dismissed) => return None,
            // The process was killed in the middle of a message.
            Err(_) => {}
        }
    }
    let commands = trees
        .into_iter()
        .filter_map(|(launch_id, tree)| tree.or_else(|| ProcessTree::find_just_started(launch_id)))
        .filter(ProcessTree::is_leader_running)
        .collect();
    Some(UnfinishedWork { task, commands })
}
