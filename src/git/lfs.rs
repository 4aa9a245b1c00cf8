//! Finds the content of a Git LFS file in the local store. It never starts `git-lfs`, and so it
//! never downloads anything.

use std::path::PathBuf;
use std::sync::OnceLock;

use super::Repo;
use crate::error::Result;

/// Git LFS does not treat a larger file as a pointer.
const MAX_POINTER_SIZE: usize = 1024;

/// The first lines that Git LFS accepts. The last two come from its early releases.
const VERSION_LINES: [&str; 3] = [
    "version https://git-lfs.github.com/spec/v1",
    "version https://hawser.github.com/spec/v1",
    "version http://git-media.io/v/2",
];

/// The small text that git stores in place of an LFS file.
pub struct LfsPointer {
    /// Always 64 hexadecimal digits, so that it cannot lead out of the store.
    id: String,
    pub size: u64,
}

impl LfsPointer {
    /// `None` if `file`, which is a whole file, is not a pointer.
    pub fn parse(file: &[u8]) -> Option<Self> {
        if file.len() > MAX_POINTER_SIZE || !file.starts_with(b"version http") {
            return None;
        }
        let text = str::from_utf8(file).ok()?;
        let field = |name: &str| text.lines().find_map(|line| line.strip_prefix(name));
        let id = field("oid sha256:")?;
        let size = field("size ")?.parse().ok()?;
        let is_valid = VERSION_LINES.contains(&text.lines().next()?)
            && id.len() == 64
            && id.bytes().all(|byte| byte.is_ascii_hexdigit());
        is_valid.then(|| Self { id: id.to_owned(), size })
    }
}

/// The directory in which Git LFS keeps its objects. All work trees of a repository share it.
pub struct LfsStore {
    repo: Repo,
    /// Git is asked for this at the first pointer, so that a scan without one starts no process.
    directory: OnceLock<PathBuf>,
}

impl LfsStore {
    pub fn new(repo: &Repo) -> Self {
        Self { repo: repo.clone(), directory: OnceLock::new() }
    }

    /// Where the object of `pointer` is, if it has been downloaded.
    pub fn object_path(&self, LfsPointer { id, .. }: &LfsPointer) -> Result<PathBuf> {
        let directory = match self.directory.get() {
            Some(directory) => directory,
            None => {
                let setting = self.repo.config_value("lfs.storage")?;
                let storage = setting.as_deref().filter(|path| !path.is_empty()).unwrap_or("lfs");
                self.directory.get_or_init(|| self.repo.common_dir.join(storage).join("objects"))
            }
        };
        Ok(directory.join(&id[..2]).join(&id[2..4]).join(id))
    }
}
