//! `scan --staged`: the secrets that the next commit would introduce.

use super::Scan;
use super::blobs::{Job, scan_blobs};
use super::detector::Origin;
use super::introduced::Changeset;
use super::own::{OwnSecrets, nearby_env_files};
use super::plausible::is_placeholder;
use super::scanner::{Scanner, Seen};
use super::stream::Sighting;
use super::tree::allowed_path;
use crate::error::Result;
use crate::format::Document;
use crate::fs::TreePath;
use crate::git::{FileChange, Objects};
use crate::layers::is_layer_name;
use crate::secret::{Strength, strength};
use crate::value::{Content, SIZE_LIMIT, Value};
use crate::workspace::Workspace;

pub fn staged(workspace: &Workspace) -> Result<Scan> {
    let repo = workspace.repo();
    // Git reads the index, which is most of a hook's time, while the rest is made ready.
    let listing = repo.list_staged()?;
    let mut objects = repo.objects()?;
    let nearby = nearby_env_files(workspace, std::iter::empty());
    let mut scanner = Scanner::new(workspace, OwnSecrets::load(workspace, &nearby, &mut objects)?);
    let changes = listing.finish(&mut objects)?;
    let nearer = nearby_env_files(workspace, changes.iter().map(|change| change.path.as_str()));
    if nearer != nearby {
        scanner = Scanner::new(workspace, OwnSecrets::load(workspace, &nearer, &mut objects)?);
    }

    let (mut jobs, mut skipped) = (Vec::new(), Vec::new());
    for (tag, FileChange { path, blob, .. }) in changes.iter().enumerate() {
        match blob {
            Some(_) if scanner.settings.allows_path(path) => skipped.push(allowed_path(path)),
            Some(blob) => jobs.push(Job { path, blob, tag }),
            None => {}
        }
    }
    let mut found = scan_blobs(repo, &scanner.detector, &jobs, &mut objects, &mut |_, _| {})?;
    for job in jobs.iter().filter(|job| changes[job.tag].earlier.is_empty()) {
        if let Err(at) = found.binary_search_by_key(&job.tag, |(tag, _)| *tag)
            && let Some(sighting) = forced_env_file(workspace, job, &mut objects)?
        {
            found.insert(at, (job.tag, vec![sighting]));
        }
    }
    let (mut changeset, mut seen) = (Changeset::new(&scanner.detector, &changes, true), Vec::new());
    for (tag, sightings) in found {
        let sightings = changeset.sort_out(&changes[tag], sightings, &mut objects)?;
        seen.push(Seen { path: changes[tag].path.clone(), commit: None, sightings });
    }
    scanner.report(seen, jobs.len(), skipped)
}

/// A file that was ignored for a reason and added with `-f`. There, all that is masked counts.
fn forced_env_file(
    workspace: &Workspace,
    job: &Job<usize>,
    objects: &mut Objects,
) -> Result<Option<Sighting>> {
    let Some(path) = TreePath::new(job.path).filter(is_layer_name) else { return Ok(None) };
    if objects.find(job.blob)?.is_none_or(|blob| blob.size > SIZE_LIMIT as u64) {
        return Ok(None);
    }
    let document = objects
        .read(job.blob)?
        .and_then(|blob| Document::parse(&path, &Content::new(blob.bytes)).ok());
    let counts = |secret: &Value| {
        strength(secret.expose().as_bytes()) > Strength::Common && !is_placeholder(secret.expose())
    };
    let sighting = document.iter().flat_map(|document| &document.entries).find_map(|entry| {
        let secret = workspace
            .classifier
            .secrets_in(&entry.key, &entry.template.alone())
            .into_iter()
            .find(counts)?;
        Some(Sighting {
            line: entry.line,
            rule: "ignored-env-file".into(),
            description: "an ignored file with a secret".into(),
            name: Some(entry.key.clone()),
            origin: Origin::Context,
            secret: Content::new(secret.expose()),
            lead: Value::new(format!("{}=", entry.key)),
        })
    });
    Ok(if sighting.is_some() && workspace.repo().would_ignore(&path)? { sighting } else { None })
}
