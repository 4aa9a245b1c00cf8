//! The extra steps of a change that writes one of git env's encrypted files. All of them are
//! skipped for a change that returns to an earlier state.

use std::collections::BTreeSet;

use super::plan::Plan;
use crate::diagnostic::{TransactionHint, TransactionNote};
use crate::error::{Error, Kind, Result};
use crate::fs::TreePath;
use crate::git::GitExposure;
use crate::project::{Project, WriteSession};
use crate::store::{KeyTrust, Operation};

/// Whether `plan` only writes rows that existed before. It then needs no data key, and is no reason
/// to trust one.
fn encrypts_nothing(plan: &Plan) -> bool {
    plan.operation.restores_earlier_state() || plan.operation == Operation::Resolve
}

/// Refuses to encrypt anything new with a retired key, because a removed reader still has that key.
pub fn check_key_not_retired(project: &Project, plan: &Plan, path: &TreePath) -> Result<()> {
    if encrypts_nothing(plan) {
        return Ok(());
    }
    let Some(encrypted) = plan.after.key_and_readers(path)? else { return Ok(()) };
    if project.store.key_trust(path, encrypted.key()?)? != KeyTrust::Retired {
        return Ok(());
    }
    let message = format!(
        "{path} uses an encryption key that was retired, because a newer one has replaced it; \
         nothing was changed"
    );
    Err(Error::new(Kind::Refused, message).hint(TransactionHint::MergeRemovalOrTrustKey))
}

/// Trusts the keys of the encrypted files that `plan` is about to create. A key must be trusted as
/// soon as its file exists, because a restarting service may read the file.
pub fn trust_new_keys(project: &Project, plan: &Plan, paths: &BTreeSet<TreePath>) -> Result<()> {
    if plan.operation.restores_earlier_state() {
        return Ok(());
    }
    for path in paths.iter().filter(|path| matches!(plan.before.encrypted_file(path), Ok(None))) {
        if let Some(encrypted) = plan.after.encrypted_file(path)? {
            project.store.record_created_key(encrypted.key()?)?;
        }
    }
    Ok(())
}

/// Runs after `path` was changed, and does nothing unless the file is encrypted. Trusts the file's
/// key, because the user made this change, and makes sure that git does not ignore the file.
pub fn trust_and_unignore(session: &WriteSession, plan: &Plan, path: &TreePath) -> Result<()> {
    let project = session.project;
    if encrypts_nothing(plan) {
        return Ok(());
    }
    let Some(encrypted) = plan.after.key_and_readers(path)? else { return Ok(()) };
    if project.store.key_trust(path, encrypted.key()?)? != KeyTrust::Current {
        project.store.trust_key_in_use(path, encrypted.key()?)?;
    }
    project.install_merge_driver_once(&plan.after, path);
    if project.repo().exposure(path)? == GitExposure::Ignored {
        unignore(session, path)?;
    }
    Ok(())
}

/// Adds an exception for `path` to the `.gitignore` in the same directory, whose rules override
/// all other ignore rules.
fn unignore(session: &WriteSession, path: &TreePath) -> Result<()> {
    let project = session.project;
    let gitignore = path.parent().join(".gitignore").unwrap_or_default();
    let bytes = project.store.read_file(&gitignore)?.unwrap_or_default().expose().to_vec();
    let rule = format!("!{}", path.file_name());
    if String::from_utf8_lossy(&bytes).lines().last() != Some(&rule) {
        session.write_project_file(
            &gitignore,
            &crate::git::append_ignore_rules(bytes, &[&rule]),
            0o644,
        )?;
    }
    let file = path.to_string();
    if project.repo().would_ignore(path)? {
        project.notes.note(TransactionNote::EncryptedFileInIgnoredDirectory { file });
    } else {
        let gitignore = gitignore.to_string();
        project.notes.note(TransactionNote::EncryptedFileUnignored { file, gitignore, rule });
    }
    Ok(())
}
