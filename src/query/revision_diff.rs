//! `diff` with a git revision: compares the shared config files of its two ends.

use std::collections::BTreeMap;

use super::committed_secrets::collect_committed_secrets;
use super::diff_arguments::DiffEnd;
use super::revision_changes::{ComparedFile, RevisionDiff};
use super::revision_files::{Files, PathPair, RevisionFiles};
use crate::error::Result;
use crate::format::{FileFormat, decode};
use crate::fs::TreePath;
use crate::project::{Project, Selection, without_values};
use crate::secret::{Redactor, Secrets};
use crate::service;
use crate::store::{FileVersion, VersionParser};
use crate::transaction::check_agent_may_access;
use crate::value::Value;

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
    let files = RevisionFiles::load(project, &current, ends, file)?;
    let mut parser = VersionParser::new(&project.store.keyring);
    // A data key that only one end gives to the user also opens the other end.
    for (path, file) in files.sides.iter().flatten() {
        if FileFormat::of(path).has_envelope() {
            _ = parser.parse(path, file.content.as_ref().ok());
        }
    }
    let versions = files.sides.each_ref().map(|side| parse_all(&mut parser, side));

    let masking = project.with_config(files.settings.clone());
    let mut secrets = service::collect_secrets(&masking, selection, &[&current]);
    for (side, versions) in files.sides.iter().zip(&versions) {
        collect_secrets(&masking, selection, side, versions, &mut secrets);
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
            let missing = parser.parse(path, None);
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
        result
    };
    let redactor = masking.redactor(&secrets)?;
    let masked = compare(&redactor);
    if !project.caller.reveal {
        return Ok(masked);
    }
    Ok(compare(&project.reveal(redactor, without_values(&masked.changes), Vec::new())?))
}

fn parse_all<'a>(parser: &mut VersionParser, files: &'a Files) -> Versions<'a> {
    let versions = files.iter().map(|(path, file)| {
        (path, file.content.clone().and_then(|content| parser.parse(path, Some(&content))))
    });
    versions.collect()
}

/// The files that have not changed count too, because a changed file may repeat their secrets.
fn collect_secrets(
    project: &Project,
    selection: &Selection,
    files: &Files,
    versions: &Versions,
    secrets: &mut Secrets,
) {
    let documents = versions.values().flatten().map(|version| &*version.document);
    collect_committed_secrets(project, selection, documents, secrets);
    for (path, file) in files {
        if versions[path].is_err()
            && !FileFormat::of(path).has_envelope()
            && let Some((text, _)) = file.content.as_ref().ok().and_then(|it| decode(it.expose()))
        {
            secrets.collect_from_unparsed_file(&project.classifier, &Value::new(text));
        }
    }
}

fn agent_may_see(project: &Project, files: &RevisionFiles, pair: PathPair) -> bool {
    let sides = pair.into_iter().zip(&files.sides);
    let mut paths =
        sides.filter_map(|(path, side)| Some([path?, &side.get(path?)?.target])).flatten();
    paths.all(|path| check_agent_may_access(project, path).is_ok())
}
