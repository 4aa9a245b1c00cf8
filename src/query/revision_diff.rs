//! `diff` with a git revision: compares the shared config files of its two ends.

use std::collections::BTreeMap;

use super::diff_arguments::DiffEnd;
use super::revision_changes::{ComparedFile, RevisionDiff};
use super::revision_files::{Files, PathPair, RevisionFiles};
use crate::diagnostic::QueryHint;
use crate::error::{Error, Kind, Result};
use crate::format::FileFormat;
use crate::fs::TreePath;
use crate::history::{VersionReader, collect_secrets_of_files, with_secrets_of};
use crate::project::{Project, Selection, without_values};
use crate::secret::Redactor;
use crate::service;
use crate::store::{FileVersion, KeySuccession};
use crate::transaction::check_agent_may_access;

type Versions<'a> = BTreeMap<&'a TreePath, Result<FileVersion>>;

/// Compares two ends, of which at least one is a commit. With `file`, shows only that file.
pub fn diff_revisions(
    project: &Project,
    selection: &Selection,
    ends: &[DiffEnd; 2],
    file: Option<&TreePath>,
) -> Result<RevisionDiff> {
    file.map(|file| project.check_format(file)).transpose()?;
    let current = project.load_all_files(selection, &[])?;
    let mut reader = VersionReader::new(project)?;
    let files = RevisionFiles::load(project, &current, ends, file, &mut reader.blobs)?;
    if let Some(file) = file
        && !files.sides.iter().any(|side| side.contains_key(file))
    {
        let message =
            format!("neither end of the comparison has {file}; ignored files are left out");
        return Err(Error::new(Kind::Usage, message));
    }
    // A data key that only one end gives to the user also opens the other end.
    for (path, file) in files.sides.iter().flatten() {
        if FileFormat::of(path).has_envelope() {
            _ = reader.parse(path, file.content.as_ref().ok());
        }
    }
    let versions = files.sides.each_ref().map(|side| parse_all(&mut reader, side));

    let masking = with_secrets_of(project, &files.settings);
    let mut secrets = service::collect_secrets(&masking, selection, &[&current]);
    // The files that have not changed count too, because a changed file may repeat their secrets.
    for side in &files.sides {
        let contents =
            side.iter().filter_map(|(path, file)| Some((path, file.content.as_ref().ok()?)));
        collect_secrets_of_files(&masking, selection, &mut reader, contents, &mut secrets);
    }

    let mut pairs = files.changed_pairs();
    pairs.retain(|pair| file.is_none_or(|file| pair.contains(&Some(file))));
    if project.caller.is_agent() {
        pairs.retain(|pair| agent_may_see(project, &files, *pair));
    }
    let commits = ends.each_ref().map(|end| match end {
        DiffEnd::Commit(id) => Some(id.clone()),
        _ => None,
    });
    let mut compare = |redactor: &Redactor| {
        let mut result = RevisionDiff::new(commits.clone());
        for paths @ [old_path, new_path] in pairs.iter().copied() {
            let Some(path) = new_path.or(old_path) else { continue };
            let missing = reader.parse(path, None);
            let version = |side: usize| paths[side].map_or(&missing, |path| &versions[side][path]);
            match (version(0), version(1)) {
                (Ok(old), Ok(new)) => {
                    result.add_file(&ComparedFile { path, paths, old, new, redactor });
                    if let Some(Err(error)) = new.encrypted.as_ref().map(|file| file.key())
                        && project.caller.reveal
                    {
                        project.notes.note(error);
                    }
                }
                (Err(error), _) | (_, Err(error)) => result.add_unreadable(path, paths, error),
            }
        }
        files.requests.iter().for_each(|request| result.add_request(request));
        result
    };
    let redactor = masking.redactor(&secrets)?;
    let masked = compare(&redactor);
    if masked.encryption_keys.iter().any(|key| key.change.succession == KeySuccession::Retired)
        && let [DiffEnd::Commit(from), DiffEnd::Commit(to)] = ends
        && project.repo().merge_base(from, to)?.as_ref() != Some(from)
    {
        project.notes.hint(QueryHint::CompareSinceMergeBase);
    }
    if !project.caller.reveal {
        return Ok(masked);
    }
    Ok(compare(&project.reveal(redactor, without_values(&masked.changes), Vec::new())?))
}

fn parse_all<'a>(reader: &mut VersionReader, files: &'a Files) -> Versions<'a> {
    let versions = files.iter().map(|(path, file)| {
        (path, file.content.clone().and_then(|content| reader.parse(path, Some(&content))))
    });
    versions.collect()
}

fn agent_may_see(project: &Project, files: &RevisionFiles, pair: PathPair) -> bool {
    let sides = pair.into_iter().zip(&files.sides);
    let mut paths =
        sides.filter_map(|(path, side)| Some([path?, &side.get(path?)?.target])).flatten();
    paths.all(|path| check_agent_may_access(project, path).is_ok())
}
