//! `resolve --ours` and `resolve --theirs`: settle keys in conflict by keeping the rows of one side.

use super::conflict_stages::only_changed_side;
use super::encrypted_files::{is_selected, load_files};
use crate::diagnostic::{ConflictHint, ConflictNote};
use crate::display::comma_list;
use crate::error::{Error, Kind, Result};
use crate::format::Side;
use crate::fs::TreePath;
use crate::history::VersionReader;
use crate::project::{Project, Selection};
use crate::secret::Redactor;
use crate::store::{ConflictedFile, Operation};
use crate::transaction::{Observer, Options, Outcome, Plan};
use crate::value::Value;

pub struct SideChoice<'a> {
    pub side: Side,
    /// If it is empty, every key in conflict is settled.
    pub keys: &'a [String],
    pub file: Option<&'a TreePath>,
}

pub fn resolve_with_side(
    project: &Project,
    selection: &Selection,
    choice: &SideChoice,
    options: &Options,
    observer: &mut dyn Observer,
) -> Result<Outcome> {
    let session = project.begin_write_or_dry_run(options.dry_run, observer)?;
    let before = load_files(project, selection, choice.file)?;
    let is_wanted = |path: &TreePath| is_selected(selection, choice.file, path);
    let files =
        Vec::from_iter(before.conflicted_files().filter(|it| is_wanted(it.envelope.path())));
    // A file that is damaged or not trusted must not reach a service through this change.
    for path in before.files.keys().chain(before.unreadable.keys()).filter(|it| is_wanted(it)) {
        let has_key = |file: &ConflictedFile| {
            file.envelope.path() == path && !chosen_keys(file, choice).is_empty()
        };
        if files.is_empty() || choice.keys.is_empty() || files.iter().any(has_key) {
            before.document(path)?;
        }
    }
    if files.is_empty() {
        return Err(no_conflict_error(choice.file));
    }
    let redactor = project.redactor_for_state(selection, &before)?;
    for key in choice.keys {
        check_in_one_file(key, &files, &redactor)?;
    }

    let mut after = before.clone();
    for file in &files {
        let (path, keys) = (file.envelope.path(), chosen_keys(file, choice));
        if keys.is_empty() && !choice.keys.is_empty() {
            continue;
        }
        // No side is chosen for a reader: both sides have given out the data key already.
        if keys.is_empty() && !file.envelope.readers.is_empty() {
            if files.iter().all(|file| file.envelope.keys.is_empty()) {
                return Err(file.error());
            }
            project.notes.note(file.error());
            continue;
        }
        after.set_content(path, file.with_side(choice.side, &keys)?);
        let command = project.conflict_origin(path)?.command;
        project
            .notes
            .note(ConflictNote::SideChosen { is_ours: choice.side == Side::Ours, command });
        note_changes_left_out(project, path, keys, choice.side)?;
    }
    session.execute(selection, &Plan::new(Operation::Resolve, before, after), options, observer)
}

pub fn no_conflict_error(file: Option<&TreePath>) -> Error {
    let message = match file {
        Some(file) => format!("{file} is not an encrypted file with a merge conflict"),
        None => "no selected encrypted file has a merge conflict".to_owned(),
    };
    Error::new(Kind::Refused, message)
}

fn chosen_keys<'a>(file: &'a ConflictedFile, choice: &SideChoice) -> Vec<&'a String> {
    let is_chosen = |key: &&String| choice.keys.is_empty() || choice.keys.contains(key);
    file.envelope.keys.iter().filter(is_chosen).collect()
}

/// A key with this name in another environment is another secret, and needs a decision of its own.
fn check_in_one_file(key: &str, files: &[ConflictedFile], redactor: &Redactor) -> Result<()> {
    let with_key = files.iter().map(|file| &file.envelope).filter(|it| it.keys.contains(key));
    let paths: Vec<_> = with_key.map(|envelope| envelope.path()).collect();
    if paths.len() > 1 {
        let message = format!("{key} is in conflict in {}; nothing was changed", comma_list(paths));
        return Err(Error::new(Kind::Refused, message).hint(ConflictHint::NameFile));
    }
    if paths.is_empty() {
        let name = redactor.name(&Value::new(key));
        let known = files.iter().flat_map(|file| &file.envelope.keys).map(String::as_str);
        let message = format!("{name} is not in conflict; nothing was changed");
        return Err(Error::new(Kind::UnknownKey, message).suggest(key, known));
    }
    Ok(())
}

/// Names the keys that the chosen side never touched. Git reported them only because of a neighbour.
fn note_changes_left_out(
    project: &Project,
    path: &TreePath,
    mut keys: Vec<&String>,
    side: Side,
) -> Result<()> {
    let mut reader = VersionReader::new(project)?;
    keys.retain(|key| {
        only_changed_side(&mut reader, path, key).is_some_and(|changed| changed != side)
    });
    if !keys.is_empty() {
        let keys = keys.into_iter().cloned().collect();
        project.notes.note(ConflictNote::ChangesLeftOut { file: path.to_string(), keys });
    }
    Ok(())
}
