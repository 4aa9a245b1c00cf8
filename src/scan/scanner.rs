//! Turns sightings into findings: drops what is allowed, and masks the rest.

use std::collections::{HashMap, HashSet};

use super::allow::read_passes;
use super::detector::{Detector, Origin};
use super::finding::{Finding, Fingerprint, Scan, Skipped};
use super::own::OwnSecrets;
use super::stream::Sighting;
use crate::config::ScanSettings;
use crate::error::Result;
use crate::secret::{Classifier, Redactor};
use crate::workspace::Workspace;

pub struct Scanner<'a> {
    pub detector: Detector,
    pub settings: ScanSettings,
    workspace: Option<&'a Workspace>,
}

/// The sightings in one version of one file.
pub struct Seen {
    pub path: String,
    pub commit: Option<String>,
    /// All of them, since a fingerprint counts those before it; each with whether it is news.
    pub sightings: Vec<(Sighting, bool)>,
}

impl Seen {
    pub fn all_new(path: String, sightings: Vec<Sighting>) -> Self {
        Self {
            path,
            commit: None,
            sightings: sightings.into_iter().map(|sighting| (sighting, true)).collect(),
        }
    }
}

impl<'a> Scanner<'a> {
    pub fn new(workspace: &'a Workspace, own: OwnSecrets) -> Self {
        let detector = Detector::new(workspace.classifier.clone(), own);
        Self { detector, settings: workspace.config.scan.clone(), workspace: Some(workspace) }
    }

    /// For files that belong to no repository.
    pub fn plain() -> Self {
        let detector = Detector::new(Classifier::default(), OwnSecrets::none());
        Self { detector, settings: ScanSettings::default(), workspace: None }
    }

    pub fn report(
        &self,
        seen: Vec<Seen>,
        files_scanned: usize,
        mut skipped: Vec<Skipped>,
    ) -> Result<Scan> {
        skipped.sort_by(|a, b| a.path.cmp(&b.path));
        let mut scan = Scan { files_scanned, skipped, ..Scan::default() };
        if seen.is_empty() {
            return Ok(scan);
        }
        let (passes, redactor) = match self.workspace {
            Some(workspace) => {
                (read_passes(workspace)?, workspace.redactor(&self.detector.own.present)?)
            }
            None => (HashSet::new(), Redactor::by_shape()),
        };
        // For each file, the guessable secrets met so far, which share a fingerprint but for a number.
        let mut numbers = HashMap::<String, HashMap<String, usize>>::new();
        for Seen { path, commit, sightings } in seen {
            for (sighting, is_new) in sightings {
                let fingerprint = Fingerprint::of(&path, &sighting);
                let (pass, siblings) =
                    (fingerprint.pass(), numbers.entry(fingerprint.place.clone()).or_default());
                let next = siblings.len() + 1;
                let number = *siblings.entry(pass.clone()).or_insert(next);
                if !is_new || passes.contains(&pass) {
                    scan.allowed += usize::from(is_new);
                    continue;
                }
                scan.findings.push(Finding {
                    path: path.clone(),
                    line: sighting.line,
                    description: match (&sighting.name, sighting.origin) {
                        (Some(name), Origin::Own) => format!("the value of {name}"),
                        (Some(name), _) => format!("{} in {name}", sighting.description),
                        (None, _) => sighting.description,
                    },
                    rule: sighting.rule,
                    variable: sighting.name,
                    excerpt: redactor.lead_to_secret(&sighting.lead),
                    fingerprint: if pass == fingerprint.place {
                        pass.clone()
                    } else {
                        format!("{}-{number}", fingerprint.place)
                    },
                    commit: commit.clone(),
                    pass,
                });
            }
        }
        Ok(scan)
    }
}
