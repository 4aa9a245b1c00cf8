//! Selects the encrypted files that a `key` command works on, and builds its plan.

use crate::diagnostic::{ProjectNote, TeamHint, TeamNote};
use crate::error::{Error, Kind, Result};
use crate::format::FileFormat;
use crate::fs::TreePath;
use crate::project::{Project, Selection};
use crate::store::{EncryptedEnvFile, Operation, State};
use crate::transaction::Plan;

/// An encrypted file that a `key` command works on.
pub struct SelectedFile {
    pub path: TreePath,
    /// The readers of the file, and its encryption key if the user is a reader.
    pub encrypted: EncryptedEnvFile,
}

/// Loads the project's config files, and also `file` if the user named a file.
pub fn load_files(
    project: &Project,
    selection: &Selection,
    file: Option<&TreePath>,
) -> Result<State> {
    project.load_all_files(selection, &Vec::from_iter(file.cloned()))
}

fn named_environment(selection: &Selection) -> Option<&String> {
    selection.environment.as_ref().filter(|_| selection.is_environment_named)
}

/// Whether `path` is an encrypted file that the `file` and the environment that the user named allow.
pub fn is_selected(selection: &Selection, file: Option<&TreePath>, path: &TreePath) -> bool {
    FileFormat::of(path).has_envelope()
        && file.is_none_or(|file| file == path)
        && named_environment(selection)
            .is_none_or(|name| path.file_name() == format!(".env.{name}.encrypted"))
}

/// The encrypted files in `state`, limited to the `file` or the environment that the user named.
/// Fails if there is no such file, or if a selected file could not be read.
pub fn select_encrypted_files(
    project: &Project,
    selection: &Selection,
    state: &State,
    file: Option<&TreePath>,
) -> Result<Vec<SelectedFile>> {
    let environment = named_environment(selection);
    let is_selected = |path: &&TreePath| is_selected(selection, file, path);
    let mut selected = Vec::new();
    for path in state.files.keys().chain(state.unreadable.keys()).filter(is_selected) {
        if let Some(error) = state.unreadable.get(path) {
            return Err(error.clone());
        }
        if let Some(encrypted) = state.key_and_readers(path)? {
            selected.push(SelectedFile { path: path.clone(), encrypted });
        }
    }
    if selected.is_empty() {
        let encrypted_file_is_staged = project
            .store
            .staged_edits()?
            .iter()
            .any(|edit| FileFormat::of(&edit.file).has_envelope());
        let hint = if encrypted_file_is_staged {
            TeamHint::ApplyStagedFile
        } else {
            hint_for_named_file(project, selection, file).unwrap_or(TeamHint::CreateEncryptedFile)
        };
        let message = match (file, environment) {
            (None, None) => "this work tree has no encrypted file".to_owned(),
            (None, Some(name)) => {
                format!("this work tree has no encrypted file for the environment `{name}`")
            }
            (Some(file), None) => format!("{file} does not exist, or is not an encrypted file"),
            (Some(file), Some(name)) => {
                format!("{file} is not an existing encrypted file of the environment `{name}`")
            }
        };
        return Err(Error::new(Kind::Refused, message).hint(hint));
    }
    Ok(selected)
}

/// How to fill the encrypted file that the user has named with `file` or with `-e`.
pub(super) fn hint_for_named_file(
    project: &Project,
    selection: &Selection,
    file: Option<&TreePath>,
) -> Option<TeamHint> {
    let file = match file {
        Some(file) if FileFormat::of(file).has_envelope() => file.clone(),
        Some(_) => return None,
        None => {
            selection.directory.join(format!(".env.{}.encrypted", named_environment(selection)?))?
        }
    };
    let file = file.relative_to(&project.repo().current_directory).to_string();
    Some(TeamHint::SetFirstEncryptedValue { file })
}

/// Returns the `files` that the user can decrypt and for which `skip_as_read_only` is false, and
/// adds a note for each skipped file.
///
/// If every file would be skipped, it returns all of them, so that the command fails with the error
/// of the first file.
pub fn skip_inaccessible<'a>(
    project: &Project,
    files: &'a [SelectedFile],
    skip_as_read_only: impl Fn(&TreePath) -> bool,
) -> Vec<&'a SelectedFile> {
    let mut accessible = Vec::new();
    let mut notes = Vec::new();
    for file in files {
        if file.encrypted.key().is_err() {
            notes.push(TeamNote::SkippedWithoutAccess { file: file.path.to_string() });
        } else if skip_as_read_only(&file.path) {
            notes.push(TeamNote::SkippedReadOnly { file: file.path.to_string() });
        } else {
            accessible.push(file);
        }
    }
    if accessible.is_empty() {
        return files.iter().collect();
    }
    for note in notes {
        project.notes.note(note);
    }
    accessible
}

/// Builds the plan for a change of encryption keys or readers.
///
/// A teammate's clone may see a changed file for the first time. The file therefore gets a proof
/// that is made with the trusted encryption keys of the other files, so that the clone can verify
/// its encryption key.
pub fn plan_key_change(
    project: &Project,
    operation: Operation,
    before: State,
    mut after: State,
) -> Result<Plan> {
    for path in before.differing_files(&after) {
        project.vouch_for(&mut after, &path)?;
        retract_outdated_notes(project, [&before, &after], &path)?;
    }
    Ok(Plan::new(operation, before, after))
}

/// Takes back the notes about a retired key or an invalid access line that the change repairs.
fn retract_outdated_notes(
    project: &Project,
    [before, after]: [&State; 2],
    path: &TreePath,
) -> Result<()> {
    let (Some(old), Some(new)) = (before.encrypted_file(path)?, after.encrypted_file(path)?) else {
        return Ok(());
    };
    if old.key_id() != new.key_id() {
        project.notes.retract(&ProjectNote::RetiredKey { file: path.to_string() }.into());
    }
    for (line, name, cause) in old.invalid_access_lines() {
        if new.invalid_access_lines().all(|(_, remaining, _)| remaining != name) {
            let (file, name) = (path.to_string(), name.to_owned());
            project.notes.retract(&ProjectNote::InvalidReader { file, line, name, cause }.into());
        }
    }
    Ok(())
}
