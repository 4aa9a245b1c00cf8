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
        // Git streams a blob past this size instead of holding it. Its cache is one for each core.
        git.args(["-c", "core.bigFileThreshold=16m", "-c", "core.deltaBaseCacheLimit=32m"]);
        git.args(["cat-file", "--batch-command"]).env("GIT_NO_LAZY_FETCH", "1");
        git.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
        let mut child = super::command::start(&mut git)?;
        let pipes = child.stdin.take().zip(child.stdout.take());
        let (requests, answers) =
            pipes.ok_or_else(|| cannot_run(io::ErrorKind::BrokenPipe.into()))?;
        Ok(Objects { child, requests, answers: BufReader::with_capacity(1 << 16, answers) })
    }
}

impl Objects {
    /// The object that `name` (an id, a ref, `COMMIT:PATH`) stands for, if there is one.
    pub fn read(&mut self, name: &str) -> Result<Option<Object>> {
        let Some(mut object) = self.ask("contents", name)? else { return Ok(None) };
        self.body(name, object.size, |bytes| bytes.read_to_end(&mut object.bytes))?;
        Ok(Some(object))
    }

    /// Like `read`, without the bytes.
    pub fn find(&mut self, name: &str) -> Result<Option<Object>> {
        self.ask("info", name)
    }

    /// Like `read`, for an object of any size: its bytes pass through `consume`.
    pub fn stream<T>(
        &mut self,
        name: &str,
        consume: impl FnOnce(&mut dyn Read) -> io::Result<T>,
    ) -> Result<Option<T>> {
        self.ask("contents", name)?.map(|object| self.body(name, object.size, consume)).transpose()
    }

    /// Asks for objects ahead, so that git unpacks the next while one is being read. Each must then
    /// be taken with `receive`, in order.
    pub fn request<'a>(&mut self, ids: impl Iterator<Item = &'a str>) -> Result<()> {
        let lines: String = ids.flat_map(|id| ["contents ", id, "\n"]).collect();
        self.requests.write_all(lines.as_bytes()).map_err(|cause| unreadable("an object", &cause))
    }

    pub fn receive<T>(
        &mut self,
        id: &str,
        consume: impl FnOnce(&mut dyn Read) -> io::Result<T>,
    ) -> Result<Option<T>> {
        self.header(id)?.map(|object| self.body(id, object.size, consume)).transpose()
    }

    fn ask(&mut self, verb: &str, name: &str) -> Result<Option<Object>> {
        if name.contains('\n') {
            return Ok(None);
        }
        self.requests
            .write_all(format!("{verb} {name}\n").as_bytes())
            .map_err(|cause| unreadable(name, &cause))?;
        self.header(name)
    }

    fn header(&mut self, name: &str) -> Result<Option<Object>> {
        let mut header = String::new();
        if self.answers.read_line(&mut header).map_err(|cause| unreadable(name, &cause))? == 0 {
            return Err(unreadable(name, &io::ErrorKind::UnexpectedEof.into()));
        }
        // `ID TYPE SIZE`, or the name and a word such as `missing`.
        let size = header.trim_end().rsplit(' ').next().and_then(|size| size.parse().ok());
        Ok(size.zip(header.split_once(' ')).map(|(size, (id, _))| Object {
            id: id.to_owned(),
            size,
            bytes: Vec::new(),
        }))
    }

    fn body<T>(
        &mut self,
        name: &str,
        size: u64,
        consume: impl FnOnce(&mut dyn Read) -> io::Result<T>,
    ) -> Result<T> {
        let read = || {
            let mut bytes = (&mut self.answers).take(size);
            let result = consume(&mut bytes)?;
            io::copy(&mut bytes, &mut io::sink())?;
            // If the object was cut short, this line end is missing too.
            self.answers.read_exact(&mut [0]).map(|()| result)
        };
        read().map_err(|cause| unreadable(name, &cause))
    }
}

fn unreadable(name: &str, cause: &io::Error) -> Error {
    Error::new(Kind::Git, format!("git could not read {name}: {cause}"))
        .hint("check the repository with `git fsck`")
}

impl Drop for Objects {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
    }
}
