//! Reads any number of objects through one `git cat-file`.

use std::io::{self, BufRead, Read, Write};

use super::Repo;
use super::command::BatchProcess;
use crate::diagnostic::PlatformHint;
use crate::error::{Error, Kind, Result};

/// Reads git objects through a running `git cat-file --batch-command`.
pub struct ObjectReader(BatchProcess);

/// A blob, tree, commit or tag.
pub struct Object {
    pub id: String,
    pub size: u64,
    /// Empty if only the id and size were asked for.
    pub bytes: Vec<u8>,
}

impl Repo {
    /// Starts a process that reads objects from this repository.
    pub fn object_reader(&self) -> Result<ObjectReader> {
        let mut git = self.git();
        // Git streams a blob above the threshold instead of loading it into memory. The cache is
        // small because a scan runs one of these processes for each core.
        git.args(["-c", "core.bigFileThreshold=16m", "-c", "core.deltaBaseCacheLimit=32m"]);
        git.args(["cat-file", "--batch-command"]).env("GIT_NO_LAZY_FETCH", "1");
        BatchProcess::start(&mut git).map(ObjectReader)
    }
}

impl ObjectReader {
    /// Reads the object with this name: an id, a ref or `COMMIT:PATH`. `None` if it is missing.
    pub fn read(&mut self, name: &str) -> Result<Option<Object>> {
        let Some(mut object) = self.send_request("contents", name)? else { return Ok(None) };
        self.read_body(name, object.size, |bytes| bytes.read_to_end(&mut object.bytes))?;
        Ok(Some(object))
    }

    /// Like `read`, but gets only the id and the size.
    pub fn find(&mut self, name: &str) -> Result<Option<Object>> {
        self.send_request("info", name)
    }

    /// Like `read`, but passes the content to `consume` instead of loading it into memory.
    pub fn stream<T>(
        &mut self,
        name: &str,
        consume: impl FnOnce(&mut dyn Read) -> io::Result<T>,
    ) -> Result<Option<T>> {
        let Some(object) = self.send_request("contents", name)? else { return Ok(None) };
        self.read_body(name, object.size, consume).map(Some)
    }

    /// Requests objects in advance, so that git unpacks the next object while the caller reads the
    /// current one. The caller must then call `receive` for each id, in the same order.
    pub fn request<'a>(&mut self, ids: impl Iterator<Item = &'a str>) -> Result<()> {
        let lines: String = ids.flat_map(|id| ["contents ", id, "\n"]).collect();
        self.0.requests.write_all(lines.as_bytes()).map_err(|cause| read_error("an object", &cause))
    }

    /// Like `stream`, for the next object that was requested in advance.
    pub fn receive<T>(
        &mut self,
        id: &str,
        consume: impl FnOnce(&mut dyn Read) -> io::Result<T>,
    ) -> Result<Option<T>> {
        let Some(object) = self.read_header(id)? else { return Ok(None) };
        self.read_body(id, object.size, consume).map(Some)
    }

    fn send_request(&mut self, command: &str, name: &str) -> Result<Option<Object>> {
        if name.contains('\n') {
            return Ok(None);
        }
        self.0
            .requests
            .write_all(format!("{command} {name}\n").as_bytes())
            .map_err(|cause| read_error(name, &cause))?;
        self.read_header(name)
    }

    fn read_header(&mut self, name: &str) -> Result<Option<Object>> {
        let mut header = String::new();
        if self.0.responses.read_line(&mut header).map_err(|cause| read_error(name, &cause))? == 0 {
            return Err(read_error(name, &io::ErrorKind::UnexpectedEof.into()));
        }
        // `ID TYPE SIZE`, or the name and a word such as `missing`.
        let size = header.trim_end().rsplit(' ').next().and_then(|size| size.parse().ok());
        let Some(size) = size else { return Ok(None) };
        let Some((id, _)) = header.split_once(' ') else { return Ok(None) };
        Ok(Some(Object { id: id.to_owned(), size, bytes: Vec::new() }))
    }

    fn read_body<T>(
        &mut self,
        name: &str,
        size: u64,
        consume: impl FnOnce(&mut dyn Read) -> io::Result<T>,
    ) -> Result<T> {
        let read = || {
            let mut bytes = (&mut self.0.responses).take(size);
            let result = consume(&mut bytes)?;
            io::copy(&mut bytes, &mut io::sink())?;
            // A newline follows the content. If the content is incomplete, this read fails.
            self.0.responses.read_exact(&mut [0]).map(|()| result)
        };
        read().map_err(|cause| read_error(name, &cause))
    }
}

fn read_error(name: &str, cause: &io::Error) -> Error {
    Error::new(Kind::Git, format!("git could not read {name}: {cause}"))
        .hint(PlatformHint::CheckRepository)
}
