//! Leaves unlocked git-crypt files out of a scan of the work tree, because git stores only their
//! ciphertext.

use std::io::Read;
use std::path::Path;

use super::finding::Skipped;
use super::scanner::FileSecrets;
use crate::error::Result;
use crate::format::GIT_CRYPT_HEADER;
use crate::git::{ObjectReader, Repo};

/// Removes the files that git stores encrypted from `files`, and names them. Git is asked only
/// about these files, which have secrets. Their paths are relative to the root of `repo`.
pub fn skip_encrypted_files(
    repo: &Repo,
    files: &mut Vec<FileSecrets>,
    objects: &mut ObjectReader,
) -> Result<Vec<Skipped>> {
    if files.is_empty() || !repo.has_git_crypt_keys() {
        return Ok(Vec::new());
    }
    // The index cannot be asked about a path with a newline.
    let can_ask = |path: &&str| !path.contains('\n') && !is_in_nested_repository(repo, path);
    let paths: Vec<_> = files.iter().map(|file| file.path.as_str()).filter(can_ask).collect();
    let mut encrypted = repo.encrypted_by_git_crypt(&paths)?;
    for path in encrypted.clone() {
        if is_clear_in_index(&path, objects)? {
            encrypted.remove(&path);
        }
    }
    files.retain(|file| !encrypted.contains(&file.path));
    let skip = |path: &String| Skipped::on_purpose(path, "git stores it encrypted by git-crypt");
    Ok(encrypted.iter().map(skip).collect())
}

/// The attributes and filters of `repo` do not apply to the files of a repository inside it.
fn is_in_nested_repository(repo: &Repo, path: &str) -> bool {
    let mut directories = Path::new(path).ancestors().skip(1);
    directories.any(|it| it != Path::new("") && repo.root.join(it).join(".git").exists())
}

/// A file that was added before it got the attribute stays in clear until it is added again.
fn is_clear_in_index(path: &str, objects: &mut ObjectReader) -> Result<bool> {
    let mut start = Vec::new();
    objects.stream(&format!(":0:{path}"), |bytes| {
        bytes.take(GIT_CRYPT_HEADER.len() as u64).read_to_end(&mut start)
    })?;
    Ok(!start.is_empty() && start != GIT_CRYPT_HEADER)
}
