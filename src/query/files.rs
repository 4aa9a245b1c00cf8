//! `show`, and `list` and `get` for the keys of a nested file.

use std::rc::Rc;

use schemars::JsonSchema;
use serde::{Serialize, Serializer};

use super::Variable;
use crate::error::{Error, Kind, Result};
use crate::format::{Document, Type, is_within};
use crate::fs::TreePath;
use crate::layers::{Definition, Source};
use crate::secret::{Redactor, Shown};
use crate::store::State;
use crate::workspace::Workspace;

#[derive(Debug, Serialize, JsonSchema)]
pub struct FileView {
    pub file: TreePath,
    /// With the file's own line ends.
    pub content: Shown,
    #[serde(serialize_with = "numbered")]
    #[schemars(with = "Vec<Line>")]
    lines: Shown,
}

#[derive(Serialize, JsonSchema)]
struct Line {
    number: usize,
    text: Shown,
}

fn numbered<S: Serializer>(content: &Shown, to: S) -> Result<S::Ok, S::Error> {
    to.collect_seq(content.lines().into_iter().zip(1..).map(|(text, number)| Line { number, text }))
}

/// The layers in scope and `file`, which must exist.
pub(super) fn view_with(workspace: &Workspace, file: &TreePath) -> Result<State> {
    let state = workspace.view(std::slice::from_ref(file))?;
    if state.content(file).is_some() || state.unreadable.contains_key(file) {
        return Ok(state);
    }
    if file.under(&workspace.repo().root).exists() {
        return Err(Error::new(Kind::Io, format!("{file} is not a regular file")));
    }
    let folder = file.folder();
    let names = crate::fs::list(&folder.under(&workspace.repo().root)).unwrap_or_default();
    let siblings: Vec<_> = names.iter().filter_map(|name| folder.join(name)).collect();
    Err(Error::new(Kind::Io, format!("there is no file {file}"))
        .suggest(file.as_str(), siblings.iter().map(TreePath::as_str)))
}

/// A file that does not parse is shown only if the caller reveals.
pub fn show(workspace: &Workspace, file: &TreePath) -> Result<FileView> {
    let state = workspace.survey_from(view_with(workspace, file)?)?;
    if workspace.store.stage()?.iter().any(|edit| edit.file == *file) {
        workspace
            .notes
            .note(format!("a change to {file} is staged, and waits for `git env apply`"));
    }
    let hint = "nothing says where its secrets are, so it is shown only with `--reveal`";
    let content = workspace.shown_file(&state, file, hint)?;
    Ok(FileView { file: file.clone(), lines: content.clone(), content })
}

pub(super) struct Keys<'a> {
    workspace: &'a Workspace,
    pub environment: String,
    pub document: Rc<Document>,
    redactor: Redactor,
}

impl<'a> Keys<'a> {
    pub fn open(workspace: &'a Workspace, file: &TreePath) -> Result<Self> {
        let state = view_with(workspace, file)?;
        let (document, environment) = (state.document(file)?, workspace.scope(&state).environment);
        Ok(Self { workspace, environment, document, redactor: workspace.redactor_of(&state)? })
    }

    /// In the file's order.
    pub fn list(self, fits: impl Fn(&str) -> bool) -> Result<Vec<Variable>> {
        let entries = self.document.entries.iter().filter(|entry| fits(&entry.key));
        let definitions: Vec<_> =
            entries.map(|entry| Definition::written(&self.document, entry)).collect();
        Variable::show(self.workspace, self.redactor, &definitions)
    }

    /// A list or a map comes as JSON, which is secret if anything in it is.
    pub fn get(self, key: &str) -> Result<Variable> {
        let Self { document, redactor, .. } = &self;
        let inside: Vec<_> =
            document.entries.iter().filter(|entry| is_within(&entry.key, key)).collect();
        if let Some(error) = inside.iter().find_map(|entry| document.lock_of(entry)) {
            return Err(error.clone());
        }
        let definition = match inside[..] {
            [] => {
                let message = format!("{} is not set in {}", redactor.key(key), document.path);
                let keys = document.entries.iter().map(|entry| entry.key.as_str());
                return Err(Error::new(Kind::UnknownKey, message)
                    .suggest(key, keys.filter(|key| redactor.key(key) == *key)));
            }
            [only] if only.key == key => Definition::written(document, only),
            [first, ..] => {
                let (value, source) = (
                    document.spelling(key),
                    Source::File { path: document.path.clone(), line: first.line },
                );
                let is_secret = inside.iter().any(|entry| {
                    redactor.hides(document, entry) || redactor.key(&entry.key) != entry.key
                });
                Definition {
                    kind: Some(Type::Json),
                    is_open: !is_secret,
                    secret_pieces: value.iter().filter(|_| is_secret).cloned().collect(),
                    ..Definition::plain(key, source, value)
                }
            }
        };
        Ok(Variable::show(self.workspace, self.redactor, &[definition])?.remove(0))
    }
}

/// The config files that are no layer here, and if a `key` is given, have it.
pub fn other_files(workspace: &Workspace, key: Option<&str>) -> Result<Vec<TreePath>> {
    let state = workspace.survey(&[])?;
    let layers = workspace.scope(&state).files(&workspace.config);
    let fits = |file: &&TreePath| {
        let has = |key| state.document(file).is_ok_and(|document| document.get(key).is_some());
        !layers.contains(file) && state.content(file).is_some() && key.is_none_or(has)
    };
    Ok(state.files.keys().filter(fits).cloned().collect())
}
