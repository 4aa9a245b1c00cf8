//! Problems with who can read a file: whether git can commit it, its permissions, and the readers
//! of an encrypted file.

use super::Problem;
use crate::diagnostic::CheckHint;
use crate::error::Result;
use crate::format::{EncryptionTool, Entry, FileFormat};
use crate::fs::TreePath;
use crate::git::GitExposure;
use crate::project::Project;
use crate::secret::Redactor;
use crate::store::State;

/// The permission bits that let the group and other users read a file.
const READABLE_BY_OTHERS: u32 = 0o044;

/// Warns if git can commit a private file or other users can read it, and if git ignores a file
/// that is meant to be committed.
pub fn check_exposure(
    project: &Project,
    state: &State,
    file: &TreePath,
    redactor: &Redactor,
) -> Result<Vec<Problem>> {
    let document = state.document(file).ok();
    let first_secret = document.as_ref().and_then(|document| {
        document.readable_entries().find(|entry| redactor.masks_entry(document, entry))
    });
    let exposure = project.repo().exposure(file)?;
    let relative_path = file.relative_to(&project.repo().current_directory).to_string();

    let mut problems = Vec::new();
    if FileFormat::of(file).is_meant_to_be_committed() {
        if exposure == GitExposure::Ignored && matches!(state.encrypted_file(file), Ok(Some(_))) {
            let message = "this file is meant to be committed, but git ignores it";
            let problem = Problem::warning("ignored", message.into()).in_file(file, None);
            problems.push(problem.hint(CheckHint::CommitIgnoredFile { path: relative_path }));
        }
        return Ok(problems);
    }

    let tool = project.encryption_tool(state, file)?;
    problems.extend(match (exposure, tool) {
        (GitExposure::Ignored, _) => None,
        (_, Some(tool)) => unencrypted_secret_warning(file, tool, first_secret),
        (GitExposure::Tracked, None) => tracked_warning(file, &relative_path, first_secret),
        (_, None) => Some(not_ignored_warning(file)),
    });

    let mode = state.files.get(file).map_or(0, |file| file.mode & 0o777);
    let is_only_ciphertext = state.encrypted_by(file).is_some() && first_secret.is_none();
    if mode & READABLE_BY_OTHERS != 0 && exposure != GitExposure::Tracked && !is_only_ciphertext {
        let message = format!("this file is readable by others (mode {mode:o})");
        let problem = Problem::warning("permissions", message).in_file(file, None);
        problems.push(problem.hint(CheckHint::RestrictPermissions { path: relative_path }));
    }
    Ok(problems)
}

/// Git is expected to track a file that another tool encrypts. The only risk is a secret that the
/// tool left unencrypted.
fn unencrypted_secret_warning(
    file: &TreePath,
    tool: EncryptionTool,
    secret: Option<&Entry>,
) -> Option<Problem> {
    // git-crypt encrypts the whole file when it is committed.
    if tool == EncryptionTool::GitCrypt {
        return None;
    }
    let Entry { key, line, .. } = secret?;
    let problem = Problem::warning("tracked", format!("{key} is a secret, and is not encrypted"));
    let hint = CheckHint::EncryptWithTool { tool: tool.name().to_string() };
    Some(problem.at(file, *line, key).hint(hint))
}

/// `path` is `file` relative to the current directory.
fn tracked_warning(file: &TreePath, path: &str, secret: Option<&Entry>) -> Option<Problem> {
    let problem = if let Some(Entry { key, line, .. }) = secret {
        let message = format!("git tracks this file, and {key} is a secret");
        Problem::warning("tracked", message).at(file, *line, key)
    } else if file.file_name().ends_with(".local") {
        let message = "git tracks this file, which is meant for one machine";
        Problem::warning("tracked", message.into()).in_file(file, None)
    } else {
        // Defaults without secrets are often committed on purpose.
        return None;
    };
    Some(problem.hint(CheckHint::UntrackFile { path: path.to_owned() }))
}

fn not_ignored_warning(file: &TreePath) -> Problem {
    let message = "this file is not ignored, so it could be committed by mistake";
    Problem::warning("not_ignored", message.into())
        .in_file(file, None)
        .hint(CheckHint::AddToGitignore)
}

/// The errors of an encrypted file: it lists a reader whose entry is not valid, or the user cannot
/// decrypt it.
pub fn check_readers(state: &State, file: &TreePath) -> Result<Vec<Problem>> {
    let Some(encrypted_file) = state.encrypted_file(file)? else { return Ok(Vec::new()) };
    let mut problems = Vec::new();
    for (line, message) in encrypted_file.invalid_access_lines() {
        let problem = Problem::error("access", message).in_file(file, Some(line));
        problems.push(problem.hint(CheckHint::RemoveOrAddReader));
    }
    if let Err(error) = encrypted_file.key() {
        problems.push(Problem::from_error("access", error).in_file(file, None));
    }
    Ok(problems)
}
