//! Shows a whole config file, and finds the config files that are not layers.

use schemars::JsonSchema;
use serde::{Serialize, Serializer};

use crate::diagnostic::{QueryHint, QueryNote};
use crate::error::{Error, Kind, Result};
use crate::format::is_dotenv;
use crate::fs::TreePath;
use crate::project::{Project, Selection};
use crate::secret::Redacted;
use crate::store::{Action, AuditItem, State};

#[derive(Debug, Serialize, JsonSchema)]
pub struct FileContents {
    pub file: TreePath,
    /// The text of the file, with its original line endings.
    pub content: Redacted,
    #[serde(serialize_with = "serialize_numbered_lines")]
    #[schemars(with = "Vec<Line>")]
    lines: Redacted,
}

#[derive(Serialize, JsonSchema)]
struct Line {
    number: usize,
    text: Redacted,
}

fn serialize_numbered_lines<S: Serializer>(
    content: &Redacted,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    let lines = content.lines().into_iter().zip(1..);
    serializer.collect_seq(lines.map(|(text, number)| Line { number, text }))
}

/// Loads the selected layers and `file`. Fails if `file` does not exist or is not a regular file.
pub(super) fn load_layers_and_file(
    project: &Project,
    selection: &Selection,
    file: &TreePath,
) -> Result<State> {
    let state = project.load_layers(selection, std::slice::from_ref(file))?;
    if state.content(file).is_some() || state.unreadable.contains_key(file) {
        return Ok(state);
    }
    if state.pipes.contains(file) && is_dotenv(file) {
        return Ok(state);
    }
    if file.to_path(&project.repo().root).exists() {
        return Err(Error::new(Kind::Io, format!("{file} is not a regular file")));
    }
    let directory = file.parent();
    let names =
        crate::fs::list_directory(&directory.to_path(&project.repo().root)).unwrap_or_default();
    let siblings: Vec<_> = names.iter().filter_map(|name| directory.join(name)).collect();
    Err(Error::new(Kind::Io, format!("there is no file {file}"))
        .suggest(file.as_str(), siblings.iter().map(TreePath::as_str)))
}

/// Returns the text of `file` with its secrets redacted. A file with a syntax error is shown only
/// with `--reveal`.
pub fn show(project: &Project, selection: &Selection, file: &TreePath) -> Result<FileContents> {
    let state = load_layers_and_file(project, selection, file)?;
    let state = project.load_remaining_files(selection, state)?;
    if project.store.staged_edits()?.iter().any(|edit| edit.file == *file) {
        project.notes.note(QueryNote::StagedChangeNotShown { file: file.to_string() });
    }
    if state.pipes.contains(file) {
        return Err(Error::new(Kind::Io, format!("{file} is not a regular file")));
    }
    let hint = QueryHint::RevealFileWithSyntaxError;
    let content = match project.decrypt_to_reveal(&state, file)? {
        Some(text) => {
            let item =
                AuditItem { file: Some(file.clone()), variable: None, action: Action::Revealed };
            let redactor = project.redactor_for_state(selection, &state)?;
            project.reveal(redactor, vec![item], Vec::new())?.text(&text)
        }
        None => project.redacted_file(selection, &state, file, hint)?,
    };
    Ok(FileContents { file: file.clone(), lines: content.clone(), content })
}

/// The declared config files that are not layers of the selection. With a `key`, only the files that
/// set it.
pub fn other_files(
    project: &Project,
    selection: &Selection,
    key: Option<&str>,
) -> Result<Vec<TreePath>> {
    let state = project.load_all_files(selection, &[])?;
    let layers = project.scope(selection, &state).candidate_files(&project.config);
    let is_wanted = |file: &&TreePath| {
        let sets_key = |key| state.document(file).is_ok_and(|document| document.get(key).is_some());
        !layers.contains(file) && !state.undeclared.contains(file) && key.is_none_or(sets_key)
    };
    Ok(state.files.keys().filter(is_wanted).cloned().collect())
}
