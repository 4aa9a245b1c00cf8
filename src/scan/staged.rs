//! `scan --staged`: the secrets that the next commit would introduce.

use std::collections::HashSet;

use super::detector::{Detector, readable};
use super::own::OwnSecrets;
use super::{Scan, Skipped, findings};
use crate::error::{Error, Kind, Result};
use crate::git::StagedFile;
use crate::workspace::Workspace;

/// A larger blob is reported as skipped.
const BLOB_LIMIT: u64 = 100 << 20;

pub fn staged(workspace: &Workspace) -> Result<Scan> {
    let mut objects = workspace.repo().objects()?;
    let files = workspace.repo().staged_files(&mut objects)?;
    let mut scan = Scan::default();
    if files.is_empty() {
        return Ok(scan);
    }
    let detector = Detector { own: OwnSecrets::load(workspace, &mut objects)? };
    let redactor = workspace.redactor(&detector.own.present)?;
    for StagedFile { path, blob, earlier } in files {
        let missing = || {
            Error::new(
                Kind::Git,
                format!("the staged content of {path} is missing from the repository"),
            )
        };
        if objects.find(&blob)?.ok_or_else(missing)?.size > BLOB_LIMIT {
            scan.skipped
                .push(Skipped { path, reason: format!("larger than {} MB", BLOB_LIMIT >> 20) });
            continue;
        }
        scan.files_scanned += 1;
        let bytes = objects.read(&blob)?.ok_or_else(missing)?.bytes;
        let text = readable(&bytes);
        let hits = detector.find(&text);
        // Nobody is stopped for a secret that the file held already.
        let mut old = HashSet::new();
        for name in earlier.iter().filter(|_| !hits.is_empty()) {
            let bytes = objects.read(name)?.map(|blob| blob.bytes).unwrap_or_default();
            let text = readable(&bytes);
            old.extend(detector.find(&text).into_iter().map(|hit| text[hit.range].to_vec()));
        }
        scan.findings.extend(findings(
            &path,
            &text,
            &hits,
            |hit| !old.contains(&text[hit.range.clone()]),
            &redactor,
        ));
    }
    Ok(scan)
}
