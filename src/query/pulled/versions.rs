//! Reads the versions that shared files have in commits.

use crate::error::Result;
use crate::format::{ConflictedEnvelope, Envelope, FileFormat, Side};
use crate::fs::TreePath;
use crate::git::BlobReader;
use crate::project::Project;
use crate::store::{FileVersion, VersionParser};
use crate::value::Content;

pub struct Versions<'a> {
    pub project: &'a Project,
    /// Git is started at the first read, because most pulls need none.
    blobs: Option<BlobReader>,
    parser: VersionParser<'a>,
}

impl<'a> Versions<'a> {
    pub fn new(project: &'a Project) -> Self {
        Self { project, blobs: None, parser: VersionParser::new(&project.store.keyring) }
    }

    pub fn blobs(&mut self) -> Result<&mut BlobReader> {
        let blobs = match self.blobs.take() {
            Some(blobs) => blobs,
            None => self.project.repo().blob_reader()?,
        };
        Ok(self.blobs.insert(blobs))
    }

    /// The bytes of `path` in `commit`, or `None` if the commit has no such file.
    pub fn content(&mut self, commit: &str, path: &TreePath) -> Result<Option<Content>> {
        let blobs = self.blobs()?;
        let Some(id) = blobs.id_of(&format!("{commit}:{path}"))? else { return Ok(None) };
        blobs.read(&id, path).map(Some)
    }

    /// Whether `path` only has the name of an encrypted file in these commits, as Laravel's file has.
    pub fn belongs_to_other_program(&mut self, commits: [&str; 2], path: &TreePath) -> bool {
        FileFormat::of(path).has_envelope()
            && commits.iter().all(|commit| {
                let content = self.content(commit, path).map(Option::unwrap_or_default);
                matches!(content.and_then(|content| Envelope::parse(path, &content)), Ok(None))
            })
    }

    pub fn in_commit(&mut self, commit: &str, path: &TreePath) -> Result<FileVersion> {
        let content = self.content(commit, path)?;
        self.parse(path, content.as_ref())
    }

    /// The bytes of `path` in the work tree, or of both sides if it is an encrypted file in conflict.
    pub fn work_tree_sides(&self, path: &TreePath) -> Result<Vec<Option<Content>>> {
        let content = self.project.store.read_file(path)?;
        if let Some(content) = content.as_ref().filter(|_| FileFormat::of(path).has_envelope())
            && let Some(conflicted) = ConflictedEnvelope::parse(path, content)?
        {
            return Ok(Side::BOTH.map(|side| Some(conflicted.side_content(side))).into());
        }
        Ok(vec![content])
    }

    pub fn in_work_tree(&mut self, path: &TreePath) -> Result<Vec<FileVersion>> {
        self.work_tree_sides(path)?.iter().map(|side| self.parse(path, side.as_ref())).collect()
    }

    pub fn parse(&mut self, path: &TreePath, content: Option<&Content>) -> Result<FileVersion> {
        self.parser.parse(path, content)
    }
}
