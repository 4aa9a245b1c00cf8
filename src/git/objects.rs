//! Reads any number of objects through one `git cat-file`.

use std::io::{self, BufRead, Read, Write};

use super::Repo;
use super::command::Dialogue;
use crate::error::{Error, Kind, Result};

pub struct Objects(Dialogue);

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
        Dialogue::start(&mut git).map(Objects)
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
        self.0.requests.write_all(lines.as_bytes()).map_err(|cause| unreadable("an object", &cause))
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
        self.0
            .requests
            .write_all(format!("{verb} {name}\n").as_bytes())
            .map_err(|cause| unreadable(name, &cause))?;
        self.header(name)
    }

    fn header(&mut self, name: &str) -> Result<Option<Object>> {
        let mut header = String::new();
        if self.0.answers.read_line(&mut header).map_err(|cause| unreadable(name, &cause))? == 0 {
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
            let mut bytes = (&mut self.0.answers).take(size);
            let result = consume(&mut bytes)?;
            io::copy(&mut bytes, &mut io::sink())?;
            // If the object was cut short, this line end is missing too.
            self.0.answers.read_exact(&mut [0]).map(|()| result)
        };
        read().map_err(|cause| unreadable(name, &cause))
    }
}

fn unreadable(name: &str, cause: &io::Error) -> Error {
    Error::new(Kind::Git, format!("git could not read {name}: {cause}"))
        .hint("check the repository with `git fsck`")
}
