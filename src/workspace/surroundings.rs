//! What templates ask for besides variables: the time, the commit, and values in other files.

use std::cell::{OnceCell, RefCell};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use super::Workspace;
use crate::error::{Error, Kind, Result};
use crate::format::{
    Document, Dynamic, EncryptionTool, Entry, Format, Need, decode, is_encrypted, is_within,
};
use crate::fs::{self, TreePath, real_path};
use crate::git::Exposure;
use crate::layers::Surroundings;
use crate::secret::{Logins, PastSecrets, Redactor, Secrets, find_tokens};
use crate::shell::shell_word;
use crate::store::State;
use crate::value::{Content, Value};

/// References that one `$file:` may lead through, in all.
const MOST_STEPS: usize = 64;

/// Each is asked once, so that one command sees one answer.
#[derive(Default)]
pub(super) struct Answers {
    dynamic: [OnceCell<Result<Value>>; 4],
    is_tracked: RefCell<BTreeMap<TreePath, bool>>,
    /// The files that `$file:` has read from the disk, by real path.
    contents: RefCell<BTreeMap<PathBuf, Content>>,
    /// The last version of each file that `$file:` has parsed, by its path as it was written.
    documents: RefCell<BTreeMap<PathBuf, (Content, Rc<Document>)>>,
}

impl Answers {
    fn content(&self, pointer: &Pointer) -> Result<Content> {
        if let Some(content) = self.contents.borrow().get(&pointer.path) {
            return Ok(content.clone());
        }
        let file = fs::read_config(&pointer.path)?.into_file();
        let file =
            file.ok_or_else(|| unavailable(format!("there is no file {}", pointer.written)))?;
        self.contents.borrow_mut().insert(pointer.path.clone(), file.content.clone());
        Ok(file.content)
    }

    fn document(
        &self,
        pointer: &Pointer,
        inside: Option<TreePath>,
        content: &Content,
    ) -> Result<Rc<Document>> {
        let mut documents = self.documents.borrow_mut();
        if let Some((known, document)) = documents.get_mut(&pointer.way)
            && known == content
        {
            // A clone of the same content compares at once the next time.
            *known = content.clone();
            return Ok(Rc::clone(document));
        }
        let document = parse(pointer, inside, content)?;
        documents.insert(pointer.way.clone(), (content.clone(), Rc::clone(&document)));
        Ok(document)
    }
}

/// The two parts of `$file:PATH:KEY`.
struct Pointer {
    /// With symlinks resolved.
    pub path: PathBuf,
    /// Without symlinks resolved.
    way: PathBuf,
    written: String,
    /// With none, the whole file is meant.
    key: Option<String>,
}

fn unavailable(message: String) -> Error {
    Error::new(Kind::Invalid, message)
}

impl Pointer {
    /// A relative path starts from `folder`.
    pub fn new(folder: &Path, place: &Value) -> Self {
        let (written, key) = place
            .expose()
            .split_once(':')
            .map_or((place.expose(), None), |(path, key)| (path, Some(key.to_owned())));
        let in_home =
            written.strip_prefix("~/").and_then(|rest| Some(std::env::home_dir()?.join(rest)));
        let way = in_home.unwrap_or_else(|| folder.join(written));
        Self { path: real_path(&way), way, written: written.to_owned(), key }
    }
}

impl Surroundings for Workspace {
    fn dynamic(&self, dynamic: Dynamic) -> Result<Value> {
        let ask = || match dynamic {
            Dynamic::Timestamp => {
                Ok(jiff::Timestamp::now().strftime("%Y-%m-%dT%H:%M:%SZ").to_string())
            }
            Dynamic::Branch => self.repo().branch(),
            _ => self.repo().commit(dynamic == Dynamic::ShortCommit)?.ok_or_else(|| {
                unavailable(format!("{} has no value before the first commit", dynamic.spelling()))
            }),
        };
        self.answers.dynamic[dynamic as usize].get_or_init(|| ask().map(Value::new)).clone()
    }

    fn file(&self, holder: &TreePath, place: &Value, state: &State) -> Result<Value> {
        Trail::new(self, state, None).follow(&holder.under(&self.repo().root), place)
    }

    fn file_has_secret(&self, holder: &TreePath, place: &Value, state: &State) -> bool {
        let redactor =
            Redactor::new(self.classifier.strict(), &Secrets::default(), &PastSecrets::default());
        let mut trail = Trail::new(self, state, Some(redactor));
        trail.follow(&holder.under(&self.repo().root), place).is_err() || trail.has_secret
    }
}

impl Workspace {
    fn inside(&self, path: &Path) -> Option<TreePath> {
        TreePath::new(path.strip_prefix(&self.repo().root).ok()?)
    }

    /// In an untracked file a pointer would be honoured, so it must not be copied there without leave.
    pub fn check_copy(&self, holder: &TreePath, place: &Value) -> Result<()> {
        let holder = holder.under(&self.repo().root);
        self.check_reach(&holder, &Pointer::new(holder.parent().unwrap_or(&holder), place))
    }

    /// Refuses a way out of the work tree that may have come with a clone. `holder` is the file that
    /// has the pointer. One outside was reached with leave, and is the user's own.
    fn check_reach(&self, holder: &Path, pointer: &Pointer) -> Result<()> {
        self.check_holder(holder, pointer)?;
        match self.store.locate_anywhere(&pointer.way, &pointer.written) {
            Err(error) if error.kind == Kind::Refused => {
                Err(Error { kind: Kind::Invalid, ..error })
            }
            located => located.map(drop),
        }
    }

    fn check_holder(&self, holder: &Path, pointer: &Pointer) -> Result<()> {
        let Some(holder) = self.inside(holder).filter(|_| self.inside(&pointer.path).is_none())
        else {
            return Ok(());
        };
        let known = self.answers.is_tracked.borrow().get(&holder).copied();
        let is_tracked =
            known.map_or_else(|| Ok(self.repo().exposure(&holder)? == Exposure::Tracked), Ok)?;
        self.answers.is_tracked.borrow_mut().insert(holder.clone(), is_tracked);
        if !is_tracked || self.store.allowed_files()?.contains(&pointer.path) {
            return Ok(());
        }
        Err(unavailable(format!(
            "{} is outside the work tree, and git tracks {holder}, so it is not read",
            pointer.written
        ))
        .hint(format!(
            "if you trust that, run `git env template allow {}`",
            shell_word(pointer.path.display())
        )))
    }
}

/// The way from one `$file:` to its value, which may be built on others.
struct Trail<'a> {
    workspace: &'a Workspace,
    state: &'a State,
    /// The keys that are being worked out, each with its file and the name that was used for it.
    open: Vec<(PathBuf, String, String)>,
    steps: usize,
    /// Judges each value on the way, if the caller wants to know `has_secret`.
    redactor: Option<Redactor>,
    has_secret: bool,
}

impl<'a> Trail<'a> {
    fn new(workspace: &'a Workspace, state: &'a State, redactor: Option<Redactor>) -> Self {
        Self { workspace, state, open: Vec::new(), steps: 0, redactor, has_secret: false }
    }

    /// Notes whether `key`, or anything below it, is a secret. A commit hash or an id only looks like one.
    fn judge_key(&mut self, document: &Document, key: &str) {
        let Some(redactor) = &self.redactor else { return };
        let is_secret = |entry: &Entry| {
            let value = document.written(entry);
            let is_identifier =
                self.workspace.classifier.strict().is_identifier(&entry.key, &value)
                    && find_tokens(value.expose().as_bytes()).is_empty();
            redactor.hides(document, entry) && !is_identifier
        };
        self.has_secret |= if document.get(key).is_some() {
            document.entries_of(key).any(is_secret)
        } else {
            document.entries.iter().filter(|entry| is_within(&entry.key, key)).any(is_secret)
        };
    }

    /// Notes whether a whole file is or holds a secret, by its content or by either of its names.
    fn judge_file(&mut self, pointer: &Pointer, content: &Value) {
        let Some(redactor) = &self.redactor else { return };
        let real_name = pointer.path.file_name().unwrap_or_default().to_string_lossy();
        let folder = pointer.path.parent().unwrap_or(&pointer.path).to_string_lossy();
        self.has_secret |= Logins::of_file(&folder, &real_name.to_lowercase()).is_some()
            || redactor.is_secret(&pointer.written, content)
            || redactor.is_secret(&real_name, content)
            || redactor.text(content).as_str() != content.expose();
    }

    fn follow(&mut self, holder: &Path, place: &Value) -> Result<Value> {
        let pointer = Pointer::new(holder.parent().unwrap_or(holder), place);
        self.workspace.check_reach(holder, &pointer)?;
        let Pointer { path, written, key, .. } = &pointer;
        if path.file_name().and_then(TreePath::new).is_some_and(|name| is_encrypted(&name)) {
            return Err(unavailable(format!(
                "{written} is encrypted, and `$file:` reads only plain files"
            ))
            .hint("it is a layer, so `${NAME}` reaches its values"));
        }
        // A change to that file must show in the state after it.
        let inside = self.workspace.inside(path);
        let content = match inside.as_ref().and_then(|path| self.state.content(path)) {
            Some(content) => content.clone(),
            None => self.workspace.answers.content(&pointer)?,
        };
        let name = TreePath::new(path.file_name().unwrap_or_default()).unwrap_or_default();
        let encrypted = |tool: EncryptionTool| {
            unavailable(format!("{written} is encrypted by {}, and cannot be read", tool.name()))
        };
        if let Some(tool) = EncryptionTool::of_whole_file(&name, content.expose()) {
            return Err(encrypted(tool));
        }
        let value = match key {
            Some(key) => {
                let document = self.workspace.answers.document(&pointer, inside, &content)?;
                let value = self.value(&pointer, &document, &document.key(key)?)?;
                value.ok_or_else(|| unavailable(format!("{written} has no value for {key}")))?
            }
            None => {
                let (text, _) = decode(content.expose())
                    .ok_or_else(|| unavailable(format!("{written} is not text")))?;
                let value = Value::new(text.trim_end_matches(['\r', '\n']));
                self.judge_file(&pointer, &value);
                value
            }
        };
        if let Some(tool) = EncryptionTool::found_in(value.expose().as_bytes()) {
            return Err(encrypted(tool));
        }
        if value.expose().contains('\0') {
            return Err(unavailable(format!(
                "the value in {written} holds a NUL byte, which no variable can"
            )));
        }
        Ok(value)
    }

    /// References are to the other keys of the same file.
    fn value(
        &mut self,
        pointer: &Pointer,
        document: &Rc<Document>,
        key: &str,
    ) -> Result<Option<Value>> {
        self.judge_key(document, key);
        let Some(entry) = document.get(key) else { return Ok(document.spelling(key)) };
        let name = format!("{}:{key}", pointer.written);
        if let Some(start) =
            self.open.iter().position(|(path, open, _)| *path == pointer.path && open == key)
        {
            let round: Vec<_> = self.open[start..].iter().map(|(.., name)| name.as_str()).collect();
            return Err(unavailable(format!(
                "references go round in a cycle: {} -> {name}",
                round.join(" -> ")
            )));
        }
        self.steps += 1;
        if self.steps > MOST_STEPS {
            return Err(unavailable(format!(
                "{name} is reached through more than {MOST_STEPS} references"
            )));
        }
        self.open.push((pointer.path.clone(), key.to_owned(), name));
        let value = entry.template.expand_with(&mut |need| match need {
            Need::Variable { name, .. } if name != key => self.value(pointer, document, name),
            Need::Variable { .. } => Ok(None),
            Need::Dynamic(dynamic) => self.workspace.dynamic(dynamic).map(Some),
            Need::File(place) => self.follow(&pointer.path, place).map(Some),
            Need::Missing { name, .. } => {
                Err(unavailable(format!("{} has no value for {name}", pointer.written)))
            }
        });
        self.open.pop();
        value.map(Some)
    }
}

/// A file whose name says nothing of its format is read as dotenv.
fn parse(pointer: &Pointer, inside: Option<TreePath>, content: &Content) -> Result<Rc<Document>> {
    let names = [
        TreePath::new(Path::new(&pointer.written).file_name().unwrap_or_default()),
        inside,
        TreePath::new(".env"),
    ];
    let name =
        names.into_iter().flatten().find(|name| Format::of(name).is_some()).unwrap_or_default();
    Document::parse(&name, content)
        .map(Rc::new)
        .map_err(|error| unavailable(format!("{} cannot be read: {error}", pointer.written)))
}
