//! Reads any number of objects through one `git cat-file`.

use std::collections::VecDeque;
use std::io::{self, BufRead, Read, Write};
use std::process::Command;

use super::Repo;
use super::command::BatchProcess;
use crate::diagnostic::PlatformHint;
use crate::error::{Error, Kind, Result};

/// The memory, in MB, in which all readers that run together cache the bases of deltas.
const DELTA_CACHE_SIZE: usize = 32;

/// Reads git objects through a running `git cat-file --batch-command`. It never fetches.
pub struct ObjectReader {
    /// `None` without git. Every object is then missing.
    process: Option<BatchProcess>,
    /// The ids that were requested in advance and not received yet.
    requested: VecDeque<String>,
    /// Set if git may be started again when it stops at an object that a partial clone lacks.
    restart: Option<(Repo, Command)>,
}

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
        let mut process = None;
        if !self.lacks_git() {
            process = Some(BatchProcess::start(&mut self.cat_file(DELTA_CACHE_SIZE))?);
        }
        Ok(ObjectReader { process, requested: VecDeque::new(), restart: None })
    }

    /// Like `object_reader`, for one of `reader_count` readers of a scan. Before version 2.45, git
    /// stops at an object that a partial clone lacks. This reader reports it as missing.
    pub fn scan_reader(&self, reader_count: usize) -> Result<ObjectReader> {
        let mut git = self.cat_file((DELTA_CACHE_SIZE / reader_count).max(8));
        let process = Some(BatchProcess::start(&mut git)?);
        Ok(ObjectReader { process, requested: VecDeque::new(), restart: Some((self.clone(), git)) })
    }

    fn cat_file(&self, cache_size: usize) -> Command {
        let mut git = self.offline_git();
        // Git streams a blob above the threshold instead of loading it into memory.
        git.args(["-c", "core.bigFileThreshold=16m"]);
        git.args(["-c", &format!("core.deltaBaseCacheLimit={cache_size}m")]);
        git.args(["cat-file", "--batch-command"]);
        git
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
    /// current one. The caller must call `receive` once for each id, before any other method.
    pub fn request<'a>(&mut self, ids: impl Iterator<Item = &'a str>) {
        let start = self.requested.len();
        self.requested.extend(ids.map(String::from));
        self.send_requested(start);
    }

    /// Like `stream`, for the next object that was requested in advance.
    pub fn receive<T>(
        &mut self,
        consume: impl FnOnce(&mut dyn Read) -> io::Result<T>,
    ) -> Result<Option<T>> {
        let id = self.requested.pop_front().expect("the caller has requested an object");
        let Some(object) = self.read_header(&id)? else { return Ok(None) };
        self.read_body(&id, object.size, consume).map(Some)
    }

    fn send_requested(&mut self, start: usize) {
        let lines: String =
            self.requested.range(start..).flat_map(|id| ["contents ", id, "\n"]).collect();
        self.send(&lines);
    }

    fn send_request(&mut self, command: &str, name: &str) -> Result<Option<Object>> {
        if name.contains('\n') {
            return Ok(None);
        }
        self.send(&format!("{command} {name}\n"));
        self.read_header(name)
    }

    fn send(&mut self, lines: &str) {
        // This fails only if git has stopped, which `read_header` notices at the right object.
        if let Some(process) = &mut self.process {
            _ = process.requests.write_all(lines.as_bytes());
        }
    }

    /// Starts git again after it has stopped at the object `name`. Fails unless that object is one
    /// that a partial clone lacks.
    fn restart_after(&mut self, name: &str) -> Result<()> {
        let stopped = || read_error(name, &io::ErrorKind::UnexpectedEof.into());
        let Some((repo, git)) = &mut self.restart else { return Err(stopped()) };
        if !repo.lacks_promised_object(name)? {
            return Err(stopped());
        }
        self.process = Some(BatchProcess::start(git)?);
        self.send_requested(0);
        Ok(())
    }

    fn read_header(&mut self, name: &str) -> Result<Option<Object>> {
        let Some(process) = &mut self.process else { return Ok(None) };
        let mut header = String::new();
        let length = process.responses.read_line(&mut header);
        if length.map_err(|cause| read_error(name, &cause))? == 0 {
            return self.restart_after(name).map(|()| None);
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
            let process = self.process.as_mut().ok_or(io::ErrorKind::UnexpectedEof)?;
            let mut bytes = (&mut process.responses).take(size);
            let result = consume(&mut bytes)?;
            io::copy(&mut bytes, &mut io::sink())?;
            // A newline follows the content. If the content is incomplete, this read fails.
            process.responses.read_exact(&mut [0]).map(|()| result)
        };
        read().map_err(|cause| read_error(name, &cause))
    }
}

fn read_error(name: &str, cause: &io::Error) -> Error {
    Error::new(Kind::Git, format!("git could not read {name}: {cause}"))
        .hint(PlatformHint::CheckRepository)
}
