//! Reads the versions that a config file has in git, and opens each with any data key that the user
//! holds. It trusts no key and records nothing.

use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use crate::error::Result;
use crate::format::{ConflictSides, ConflictedEnvelope, FileFormat, Side, decode};
use crate::fs::TreePath;
use crate::git::BlobReader;
use crate::project::Project;
use crate::store::{FileVersion, KeyValue, VersionParser};
use crate::value::Content;

pub struct VersionReader<'a> {
    pub project: &'a Project,
    pub blobs: BlobReader,
    parser: VersionParser<'a>,
    /// By path and blob.
    parsed: HashMap<(TreePath, String), Result<Rc<FileVersion>>>,
    /// The data keys that have been searched for, with the file in which that was done.
    searched_keys: HashSet<(TreePath, String)>,
    /// In lower case. A blob without this text counts as a file without keys.
    required_text: String,
}

/// A file that may have a merge conflict: its only version, or both sides.
pub struct Sides(Vec<FileVersion>);

impl Sides {
    /// Our side, in which each line has the number that it has in the file.
    pub fn ours(&self) -> &FileVersion {
        &self.0[0]
    }

    /// `None` if `key` is in conflict.
    pub fn value(&self, key: &str) -> Option<KeyValue> {
        let value = self.ours().value(key);
        self.0[1..].iter().all(|side| side.value(key).equals(&value) == Some(true)).then_some(value)
    }
}

impl<'a> VersionReader<'a> {
    pub fn new(project: &'a Project) -> Result<Self> {
        Ok(Self {
            project,
            blobs: project.repo().blob_reader()?,
            parser: VersionParser::new(&project.store.keyring),
            parsed: HashMap::new(),
            searched_keys: HashSet::new(),
            required_text: String::new(),
        })
    }

    /// From now on, a blob is parsed only if it can have a key that matches `pattern`.
    pub fn skip_blobs_without(&mut self, pattern: &str) {
        // A file writes the dots, the quotes and the list indexes of a key's path in other ways.
        let words = pattern.split(|c: char| !c.is_ascii_alphabetic() && c != '_');
        self.required_text = words.max_by_key(|word| word.len()).unwrap_or("").to_lowercase();
    }

    /// The id of the blob of `path` in a commit, or in a stage of the index such as `:1`.
    pub fn blob_in(&mut self, revision: &str, path: &TreePath) -> Result<Option<String>> {
        self.blobs.id_of(&format!("{revision}:{path}"))
    }

    /// `path` in a commit, or in a stage of the index. `None` if it is missing there.
    pub fn version_in(
        &mut self,
        revision: &str,
        path: &TreePath,
    ) -> Result<Option<Rc<FileVersion>>> {
        self.blob_in(revision, path)?.map(|blob| self.version(path, Some(&blob))).transpose()
    }

    /// Without `blob` the file is missing, and its version has no keys.
    pub fn version(&mut self, path: &TreePath, blob: Option<&str>) -> Result<Rc<FileVersion>> {
        let Some(blob) = blob else { return self.parse(path, None).map(Rc::new) };
        let name = (path.clone(), blob.to_owned());
        if let Some(version) = self.parsed.get(&name) {
            return version.clone();
        }
        let version = self.blobs.read(blob, path).and_then(|content| {
            let content = Some(&content).filter(|content| self.may_have_key(path, content));
            self.parse(path, content).map(Rc::new)
        });
        self.parsed.insert(name, version.clone());
        version
    }

    /// Frees the memory of a version that is no longer needed.
    pub(super) fn forget(&mut self, path: TreePath, blob: String) {
        self.parsed.remove(&(path, blob));
    }

    fn may_have_key(&self, path: &TreePath, content: &Content) -> bool {
        self.required_text.is_empty()
            || decode(content.expose()).is_none_or(|(text, _)| {
                let may_escape_keys = !FileFormat::of(path).defines_variables();
                may_escape_keys && text.contains('\\')
                    || text.to_ascii_lowercase().contains(&self.required_text)
            })
    }

    /// Parses a version of `path` from anywhere.
    pub fn parse(&mut self, path: &TreePath, content: Option<&Content>) -> Result<FileVersion> {
        let version = self.parser.parse(path, content)?;
        if let Some(locked) = version.encrypted.as_ref().filter(|file| file.key().is_err())
            && self.searched_keys.insert((path.clone(), locked.key_id().to_owned()))
            && self.find_data_key(path, locked.key_id())
        {
            return self.parser.parse(path, content);
        }
        Ok(version)
    }

    /// Like `parse`, for a version that may have conflict markers.
    pub fn parse_sides(&mut self, path: &TreePath, content: Option<&Content>) -> Result<Sides> {
        let Some(sides) = content.and_then(|content| split_conflict(path, content)) else {
            return Ok(Sides(vec![self.parse(path, content)?]));
        };
        sides.iter().map(|side| self.parse(path, Some(side))).collect::<Result<_>>().map(Sides)
    }

    /// Takes the data key from the file in the work tree, if the user is one of its readers.
    pub(super) fn learn_current_key(&mut self, path: &TreePath) {
        if FileFormat::of(path).has_envelope()
            && let Ok(Some(content)) = self.project.store.read_file(path)
        {
            let sides = split_conflict(path, &content).map_or(vec![content], Vec::from);
            sides.iter().for_each(|side| _ = self.parser.parse(path, Some(side)));
        }
    }

    /// A version from before the user became a reader has no access line for the user. A later
    /// version under the same data key has one.
    fn find_data_key(&mut self, path: &TreePath, id: &str) -> bool {
        self.learn_current_key(path);
        if !self.parser.has_key(id) && self.parser.has_successor_of(id) {
            let log = self.project.repo().file_log(&["HEAD".into()], &[path], None);
            let blobs = log.into_iter().flat_map(|(commits, _)| commits).filter_map(|it| it.blob);
            for blob in blobs {
                _ = self.parser.parse(path, self.blobs.read(&blob, path).ok().as_ref());
                if self.parser.has_key(id) {
                    break;
                }
            }
        }
        self.parser.has_key(id)
    }
}

fn split_conflict(path: &TreePath, content: &Content) -> Option<[Content; 2]> {
    if FileFormat::of(path).has_envelope() {
        let envelope = ConflictedEnvelope::parse(path, content).ok()??;
        return Some(Side::BOTH.map(|side| envelope.side_content(side)));
    }
    let sides = ConflictSides::of(&decode(content.expose())?.0)?;
    Some([sides.ours, sides.theirs].map(Content::new))
}
