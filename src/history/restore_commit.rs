//! `restore --commit`: reads the version that one file has in a commit, to restore keys from it.

use super::committed_secrets::{collect_secrets_of_files, with_secrets_of};
use super::shared_files::SharedFiles;
use super::version_reader::VersionReader;
use crate::config::Config;
use crate::diagnostic::HistoryHint;
use crate::error::{Error, Kind, Result};
use crate::format::{FileFormat, has_dotenv_name};
use crate::fs::TreePath;
use crate::project::{Project, Selection};
use crate::resolve::is_template;
use crate::secret::Secrets;
use crate::store::{FileVersion, State};

/// Returns `current` with the values that `file` has in the commit `revision`. The secrets of that
/// commit become the pending secrets: they are masked at once, and remembered if a change is made.
pub fn with_committed_file(
    project: &Project,
    current: &State,
    revision: &str,
    file: &TreePath,
) -> Result<State> {
    // The text is not repeated, because it may be a secret that was pasted in the wrong place.
    let commit = project.repo().resolve_commit(revision)?;
    let commit = commit.ok_or_else(|| Error::new(Kind::Usage, "--commit names no commit"))?;
    let files = SharedFiles::Commit(project.repo().files_of_commit(&commit)?);
    let mut reader = VersionReader::new(project)?;
    let committed = files.read(project, &mut reader.blobs, file).filter(|it| it.target == *file);
    let Some(committed) = committed else {
        return Err(Error::new(Kind::Refused, format!("that commit has no file {file}")));
    };
    let content = committed.content?;
    let document = current.readable_document(file)?;
    let mut state = current.clone();
    if FileFormat::of(file).has_envelope() {
        if current.content(file).is_none() {
            return Err(missing_file_error(&mut reader, file, commit)?);
        }
        // The current file takes the values, because the user may not be a reader of the old one.
        let version = reader.parse(file, Some(&content))?;
        check_values_are_trusted(current, file, &version)?;
        state.set_document(document.with_text(version.document.text.expose())?.into())?;
    } else {
        state.set_content(file, content);
    }
    let restored = state.readable_document(file)?;

    let settings = files.settings(project, &mut reader.blobs);
    let masking = with_secrets_of(project, &settings);
    let mut names = Vec::from_iter(document.differing_entries(&restored).iter().map(|it| it.0));
    names.retain(|name| {
        masking.classifier.is_secret_name(name) && !project.classifier.is_secret_name(name)
    });
    let is_config =
        |path: &TreePath| path == file || has_dotenv_name(path) || current.files.contains_key(path);
    let secrets = secrets_of_commit(&masking, &mut reader, &files, settings, is_config);
    project.store.set_pending_secrets(secrets, names.into_iter().map(String::from).collect());
    Ok(state)
}

/// Every config file counts, because the restored value may repeat a secret of another file.
fn secrets_of_commit(
    masking: &Project,
    reader: &mut VersionReader,
    files: &SharedFiles,
    settings: Option<Config>,
    is_config: impl Fn(&TreePath) -> bool,
) -> Secrets {
    let at_commit = masking.with_config(settings.unwrap_or_default());
    let mut paths = files.paths();
    paths.retain(|path| (is_config(path) || at_commit.is_config_file(path)) && !is_template(path));
    let contents: Vec<_> = paths
        .into_iter()
        .filter_map(|path| {
            Some((path, files.read(masking, &mut reader.blobs, path)?.content.ok()?))
        })
        .collect();
    let contents = contents.iter().map(|(path, content)| (*path, content));
    let mut secrets = Secrets::default();
    collect_secrets_of_files(masking, &Selection::root(), reader, contents, &mut secrets);
    secrets
}

/// Anyone can commit a file under a key of their own, with values of their choice.
fn check_values_are_trusted(current: &State, file: &TreePath, version: &FileVersion) -> Result<()> {
    let Some(committed) = &version.encrypted else { return Ok(()) };
    let is_trusted = match current.encrypted_file(file)? {
        Some(now) => now.key_id() == committed.key_id() || now.key()?.replaces(committed.key_id()),
        None => false,
    };
    if !is_trusted {
        let message = format!(
            "in that commit, {file} has neither its current encryption key nor an earlier one; \
             nothing was restored"
        );
        return Err(Error::new(Kind::Refused, message));
    }
    committed.key()?;
    committed.document().map(drop)
}

/// The hint names the last version of the file, because an older one may have a retired key.
fn missing_file_error(
    reader: &mut VersionReader,
    file: &TreePath,
    named_commit: String,
) -> Result<Error> {
    let repo = reader.project.repo();
    let (commits, _) = repo.file_log(&["HEAD".into()], &[file], None)?;
    let last = commits.iter().find(|commit| commit.blob.is_some());
    let hint = HistoryHint::RestoreFileWithGit {
        commit: last.map_or(named_commit, |last| last.commit.id.clone()),
        file: file.relative_to(&repo.current_directory).to_string(),
    };
    Ok(Error::new(Kind::Refused, format!("{file} is missing; nothing was restored")).hint(hint))
}
