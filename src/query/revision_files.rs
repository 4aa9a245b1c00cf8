//! Loads the config files of both ends of a comparison with a git revision, and pairs them.

use std::collections::{BTreeMap, BTreeSet};

use super::diff::earlier_state;
use super::diff_arguments::DiffEnd;
use super::revision_requests::{ChangedRequest, changed_requests};
use crate::config::Config;
use crate::error::Result;
use crate::format::{FileFormat, has_dotenv_name};
use crate::fs::TreePath;
use crate::git::BlobReader;
use crate::history::{SharedFile, SharedFiles, renamed_from, without_converted_line_endings};
use crate::project::Project;
use crate::store::State;

pub type Files = BTreeMap<TreePath, SharedFile>;

/// The old and the new path of a file. An added or a deleted file has only one.
pub type PathPair<'a> = [Option<&'a TreePath>; 2];

pub struct RevisionFiles {
    pub sides: [Files; 2],
    /// The settings of the ends that are commits.
    pub settings: Vec<Config>,
    pub requests: Vec<ChangedRequest>,
}

impl RevisionFiles {
    /// `named` is loaded even if it is not known as a config file.
    pub fn load(
        project: &Project,
        current: &State,
        ends: &[DiffEnd; 2],
        named: Option<&TreePath>,
        blobs: &mut BlobReader,
    ) -> Result<Self> {
        let sources = [source(project, &ends[0])?, source(project, &ends[1])?];
        let settings = Vec::from_iter(sources.iter().filter_map(|it| it.settings(project, blobs)));
        let with_own_settings =
            Vec::from_iter(settings.iter().map(|config| project.with_config(config.clone())));
        let is_config = |path: &&TreePath| {
            let is_known = has_dotenv_name(path)
                || current.files.contains_key(path)
                || with_own_settings.iter().chain([project]).any(|it| it.is_config_file(path));
            Some(*path) == named || is_known && **path != Config::path()
        };
        let paths: BTreeSet<_> =
            sources.iter().flat_map(SharedFiles::paths).filter(is_config).collect();
        let mut sides = [Files::new(), Files::new()];
        let mut not_recorded = BTreeSet::new();
        for ((end, source), files) in ends.iter().zip(&sources).zip(&mut sides) {
            let earlier = match end {
                DiffEnd::Earlier(earlier) => Some(earlier_state(project, current, earlier)?),
                _ => None,
            };
            for &path in &paths {
                let file = match &earlier {
                    Some(state) => {
                        state.content(path).map(|it| SharedFile::new(path, Ok(it.clone())))
                    }
                    None => source.read(project, blobs, path),
                };
                // A snapshot has no templates, which does not mean that they were deleted.
                if earlier.is_some() && file.is_none() && !project.is_config_file(path) {
                    not_recorded.insert(path);
                }
                files.extend(file.map(|file| (path.clone(), file)));
            }
        }
        sides.iter_mut().for_each(|files| files.retain(|path, _| !not_recorded.contains(path)));
        let [old, new] = &mut sides;
        match ends {
            [DiffEnd::Commit(_), DiffEnd::Commit(_)] => {}
            [DiffEnd::Commit(_), _] => restore_line_endings(new, old),
            _ => restore_line_endings(old, new),
        }
        // A snapshot has no requests.
        let has_requests =
            named.is_none() && !ends.iter().any(|it| matches!(it, DiffEnd::Earlier(_)));
        let requests =
            if has_requests { changed_requests(project, blobs, &sources) } else { Vec::new() };
        Ok(Self { sides, settings, requests })
    }

    /// The files that differ, in the order of their paths.
    pub fn changed_pairs(&self) -> Vec<PathPair<'_>> {
        let [old, new] = &self.sides;
        let mut deleted: BTreeMap<_, _> =
            old.iter().filter(|(path, _)| !new.contains_key(path)).collect();
        let mut pairs = Vec::new();
        for (path, file) in new {
            match old.get(path) {
                Some(old_file) if old_file.is_same_as(file) => {}
                Some(_) => pairs.push([Some(path), Some(path)]),
                None => {
                    let candidates = deleted
                        .iter()
                        .filter_map(|(&path, &file)| Some((path, file.content.as_ref().ok()?)));
                    let content = file.content.as_ref().ok();
                    let old_path = content.and_then(|it| renamed_from(path, it, candidates));
                    if let Some(old_path) = old_path {
                        deleted.remove(old_path);
                    }
                    pairs.push([old_path, Some(path)]);
                }
            }
        }
        pairs.extend(deleted.into_keys().map(|path| [Some(path), None]));
        pairs.sort_by_key(|[old_path, new_path]| new_path.or(*old_path));
        pairs
    }
}

/// For a snapshot or a time, the work tree tells which files are not ignored.
fn source(project: &Project, end: &DiffEnd) -> Result<SharedFiles> {
    Ok(match end {
        DiffEnd::Commit(id) => SharedFiles::Commit(project.repo().files_of_commit(id)?),
        _ => SharedFiles::WorkTree(project.repo().unignored_files()?),
    })
}

fn restore_line_endings(local: &mut Files, committed: &Files) {
    for (path, file) in local.iter_mut().filter(|(path, _)| FileFormat::of(path).is_supported()) {
        if let Ok(content) = &mut file.content
            && let Some(SharedFile { content: Ok(committed), .. }) = committed.get(path)
        {
            *content = without_converted_line_endings(content, committed);
        }
    }
}
