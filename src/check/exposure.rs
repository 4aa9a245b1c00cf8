//! Problems with who can read a file: whether git can commit it, its permissions, and the readers
//! of an encrypted file.

use super::Problem;
use super::real_secrets::{RealSecrets, TrackedSecret, is_for_one_machine};
use crate::diagnostic::CheckHint;
use crate::error::Result;
use crate::format::{EncryptionTool, Entry, FileFormat};
use crate::fs::{self, TreePath};
use crate::git::GitExposure;
use crate::store::State;

/// Warns if git can commit a private file or other users can read it, and if git ignores a file
/// that is meant to be committed.
///
/// A file in a side directory, such as a test's fixture, matters only if it has a real secret.
pub fn check_exposure(
    secrets: &RealSecrets,
    file: &TreePath,
    is_in_side_directory: bool,
) -> Result<Vec<Problem>> {
    let RealSecrets { project, state, redactor, .. } = *secrets;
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
    let has_own_secret = secrets.has_uncommitted(file);
    match (exposure, tool) {
        (GitExposure::Ignored, _) => {}
        (_, Some(tool)) => problems.extend(unencrypted_secret_warning(file, tool, first_secret)),
        (GitExposure::Tracked, None) if is_for_one_machine(file) && !is_in_side_directory => {
            let message = "git tracks this file, which is meant for one machine";
            let problem = Problem::warning("tracked", message.into()).in_file(file, None);
            let has_committed_secret =
                secrets.in_tracked_file(file)?.iter().any(|secret| secret.is_committed);
            let path = relative_path.clone();
            problems.push(problem.hint(CheckHint::UntrackFile { path, has_committed_secret }));
        }
        (GitExposure::Tracked, None) => problems.extend(tracked_secret_warnings(secrets, file)?),
        (_, None) if is_in_side_directory && !secrets.may_have_uncommitted(file) => {}
        (_, None) => problems.push(not_ignored_warning(file)),
    }

    // For a tracked file, the fix is to move the secret, which is reported above.
    if has_own_secret
        && exposure != GitExposure::Tracked
        && fs::is_readable_by_others(&file.to_path(&project.repo().root))
    {
        let mode = state.files.get(file).map_or(0, |file| file.mode & 0o777);
        let message =
            format!("this file has a secret, and other users can read it (mode {mode:o})");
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

/// One warning for each real secret in a tracked file. The file's defaults stay in git.
fn tracked_secret_warnings(secrets: &RealSecrets, file: &TreePath) -> Result<Vec<Problem>> {
    let mut problems = Vec::new();
    for TrackedSecret { key, line, is_committed, also_in } in secrets.in_tracked_file(file)? {
        let hint = match also_in {
            Some(private) => CheckHint::ReplaceCopiedSecret {
                path: private.relative_to(&secrets.project.repo().current_directory),
            },
            None => secrets.advice_for(file, is_committed),
        };
        let message = format!("git tracks this file, and {key} is a secret");
        problems.push(Problem::warning("tracked", message).at(file, line, &key).hint(hint));
    }
    Ok(problems)
}

fn not_ignored_warning(file: &TreePath) -> Problem {
    let message = "this file is not ignored, so it could be committed by mistake";
    Problem::warning("not_ignored", message.into())
        .in_file(file, None)
        .hint(CheckHint::AddToGitignore)
}

/// The errors of an encrypted file: it has a merge conflict, it lists a reader whose entry is not
/// valid, or the user cannot decrypt it.
pub fn check_readers(state: &State, file: &TreePath) -> Result<Vec<Problem>> {
    let Some(encrypted_file) = state.key_and_readers(file)? else { return Ok(Vec::new()) };
    let mut problems = Vec::new();
    if let Some(conflicted) = state.conflicted_file(file) {
        problems.push(Problem::from_error("conflict", conflicted.error()).in_file(file, None));
    }
    for (line, _, message) in encrypted_file.invalid_access_lines() {
        let problem = Problem::error("access", message).in_file(file, Some(line));
        problems.push(problem.hint(CheckHint::RemoveOrAddReader));
    }
    if let Err(error) = encrypted_file.key() {
        problems.push(Problem::from_error("access", error).in_file(file, None));
    }
    Ok(problems)
}
