//! Reads any number of objects through one `git cat-file`.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::process::{Child, ChildStdin, ChildStdout, Stdio};

use super::Repo;
use super::command::cannot_run;
use crate::error::{Error, Kind, Result};

pub struct Objects {
    child: Child,
    requests: ChildStdin,
    answers: BufReader<ChildStdout>,
}

pub struct Object {
    pub id: String,
    pub size: u64,
    /// Empty if only the id and size were asked for.
    pub bytes: Vec<u8>,
}

impl Repo {
    pub fn objects(&self) -> Result<Objects> {
        let mut git = self.git();
        git.args(["cat-file", "--batch-command"]).env("GIT_NO_LAZY_FETCH", "1");
        git.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
        let mut child = git.spawn().map_err(cannot_run)?;
        let pipes = child.stdin.take().zip(child.stdout.take());
        let (requests, answers) =
            pipes.ok_or_else(|| cannot_run(io::ErrorKind::BrokenPipe.into()))?;
        Ok(Objects { child, requests, answers: BufReader::new(answers) })
    }
}

impl Objects {
    /// The object that `name` (an id, a ref, `COMMIT:PATH`) stands for, if there is one.
    pub fn read(&mut self, name: &str) -> Result<Option<Object>> {
        self.ask(name, true)
    }

    /// Like `read`, without the bytes.
    pub fn find(&mut self, name: &str) -> Result<Option<Object>> {
        self.ask(name, false)
    }

    fn ask(&mut self, name: &str, with_bytes: bool) -> Result<Option<Object>> {
        if name.contains('\n') {
            return Ok(None);
        }
        self.exchange(name, with_bytes).map_err(|cause| {
            Error::new(Kind::Git, format!("git could not read {name}: {cause}"))
                .hint("check the repository with `git fsck`")
        })
    }

    fn exchange(&mut self, name: &str, with_bytes: bool) -> io::Result<Option<Object>> {
        let verb = if with_bytes { "contents" } else { "info" };
        self.requests.write_all(format!("{verb} {name}\n").as_bytes())?;
        let mut header = String::new();
        if self.answers.read_line(&mut header)? == 0 {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
        // `ID TYPE SIZE`, or the name and a word such as `missing`.
        let size = header.trim_end().rsplit(' ').next().and_then(|size| size.parse().ok());
        let (Some(size), Some((id, _))) = (size, header.split_once(' ')) else { return Ok(None) };
        let mut bytes = Vec::new();
        if with_bytes {
            (&mut self.answers).take(size).read_to_end(&mut bytes)?;
            self.answers.read_exact(&mut [0])?;
        }
        Ok(Some(Object { id: id.to_owned(), size, bytes }))
    }
}

impl Drop for Objects {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
    }
}
