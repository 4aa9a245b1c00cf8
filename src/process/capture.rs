//! Runs a program for a limited time, and collects its output.

use std::io::{self, Read};
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::thread;
use std::time::{Duration, Instant};

use crate::value::{SIZE_LIMIT, Value, Variables};

pub struct CapturedOutput {
    pub is_success: bool,
    pub stdout: Value,
    pub stderr: Value,
}

/// Runs `program` with `variables` as its whole environment. A program that exceeds `timeout` is
/// killed, and the error has the kind `TimedOut`.
pub fn capture_output(
    program: &str,
    arguments: &[String],
    directory: &Path,
    variables: &Variables,
    timeout: Duration,
) -> io::Result<CapturedOutput> {
    let deadline = Instant::now() + timeout;
    let mut command = Command::new(program);
    command.args(arguments).current_dir(directory).env_clear();
    command.envs(variables.iter().map(|(name, value)| (name, value.expose())));
    let mut child =
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
    let readers =
        [child.stdout.take().map(read_on_thread), child.stderr.take().map(read_on_thread)];
    let time_left = || deadline.saturating_duration_since(Instant::now());
    if let [Some(stdout), Some(stderr)] =
        readers.map(|reader| reader?.recv_timeout(time_left()).ok())
    {
        loop {
            if let Some(status) = child.try_wait()? {
                return Ok(CapturedOutput { is_success: status.success(), stdout, stderr });
            }
            if time_left().is_zero() {
                break;
            }
            thread::sleep(Duration::from_millis(1));
        }
    }
    _ = child.kill();
    _ = child.wait();
    Err(io::ErrorKind::TimedOut.into())
}

/// The thread is never joined, because a child of the program may keep the pipe open.
fn read_on_thread(pipe: impl Read + Send + 'static) -> Receiver<Value> {
    let (sender, receiver) = mpsc::channel();
    thread::spawn(move || {
        let mut bytes = Vec::new();
        _ = pipe.take(SIZE_LIMIT as u64).read_to_end(&mut bytes);
        _ = sender.send(Value::new(String::from_utf8_lossy(&bytes)));
    });
    receiver
}
