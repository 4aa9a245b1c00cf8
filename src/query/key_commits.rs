//! Reads the commits that changed the keys that `log` asks for.

use std::collections::{BTreeSet, HashSet};
use std::ops::ControlFlow;
use std::rc::Rc;

use jiff::Timestamp;

use crate::config::{Config, matches_pattern};
use crate::error::Result;
use crate::fs::TreePath;
use crate::git::CommitInfo;
use crate::history::{
    HistoryRange, VersionReader, collect_secrets_of_files, collect_secrets_of_versions,
    committed_settings, walk_history, with_secrets_of,
};
use crate::project::{Project, Selection};
use crate::secret::Secrets;
use crate::store::{FileVersion, KeyValue};
use crate::value::Content;

/// A change that a commit made to one key.
pub struct CommittedChange {
    pub commit: Rc<CommitInfo>,
    /// The name that the file has now.
    pub file: TreePath,
    pub key: String,
    /// The file in the first parent, and in the commit.
    pub versions: [Rc<FileVersion>; 2],
    pub previous: KeyValue,
    pub current: KeyValue,
}

/// Which commits the log can show. The default is all of them.
#[derive(Default)]
pub struct CommitLimit {
    pub since: Option<Timestamp>,
    /// The walk ends once it has the newest `count` commits, and has passed `oldest_entry`.
    pub count: Option<usize>,
    pub oldest_entry: Option<Timestamp>,
}

pub struct KeyCommits<'a> {
    pub reader: VersionReader<'a>,
    /// Newest first.
    pub changes: Vec<CommittedChange>,
}

impl<'a> KeyCommits<'a> {
    /// Reads the commits that changed a key which matches `pattern` in one of the `files`. They are
    /// those of HEAD, and those of a merge that has stopped.
    pub fn read(
        mut reader: VersionReader<'a>,
        files: &BTreeSet<TreePath>,
        pattern: Option<&str>,
        limit: &CommitLimit,
    ) -> Result<Self> {
        let project = reader.project;
        let mut starts = Vec::from_iter(reader.blobs.id_of("HEAD")?);
        starts.extend(reader.blobs.id_of("MERGE_HEAD")?);
        reader.skip_blobs_without(pattern.unwrap_or_default());
        let is_wanted = |key: &&str| pattern.is_none_or(|pattern| matches_pattern(pattern, key));
        let mut changes = Vec::new();
        let mut times = BTreeSet::new();
        walk_history(&mut reader, HistoryRange { starts, files, since: limit.since }, |step| {
            // The log is sorted by the author's time, which is not later than the committer's.
            let time = step.commit.committer_time;
            let last_shown = limit.count.and_then(|n| times.iter().nth_back(n.saturating_sub(1)));
            if last_shown.is_some_and(|(last, _)| time < *last)
                && limit.oldest_entry.is_none_or(|oldest| time.as_second() < oldest.as_second())
            {
                return ControlFlow::Break(());
            }
            let Some(old) = step.previous() else { return ControlFlow::Continue(()) };
            for key in old.keys_that_may_differ(&step.version).into_iter().filter(is_wanted) {
                if step.has_changed(project, key) == Some(true) {
                    times.insert((step.commit.time, step.commit.id.clone()));
                    changes.push(CommittedChange {
                        commit: Rc::clone(&step.commit),
                        file: step.file.clone(),
                        key: key.to_owned(),
                        versions: [Rc::clone(old), Rc::clone(&step.version)],
                        previous: old.value(key),
                        current: step.version.value(key),
                    });
                }
            }
            ControlFlow::Continue(())
        })?;
        Ok(Self { reader, changes })
    }

    /// Adds the secrets around each change to `secrets`, with those of the other `config_files`,
    /// which a value may repeat. Returns the project with the secrets that those commits declare.
    pub fn collect_secrets(
        &mut self,
        selection: &Selection,
        config_files: &BTreeSet<TreePath>,
        secrets: &mut Secrets,
    ) -> Result<Project> {
        let Self { reader, changes } = self;
        let project = reader.project;
        // Each value that is shown, by the commit and the file that have it.
        let mut shown = BTreeSet::new();
        for CommittedChange { commit, file, previous, current, .. } in &*changes {
            let ends = [(commit.parents.first(), previous), (Some(&commit.id), current)];
            let with_value = ends.into_iter().filter(|it| !matches!(it.1, KeyValue::Missing));
            shown.extend(with_value.filter_map(|(id, _)| Some((id?, file))));
        }
        let mut seen = HashSet::new();
        let mut settings = Vec::new();
        for (commit, _) in &shown {
            let content = read_once(reader, &mut seen, commit, &Config::path())?;
            settings.extend(content.and_then(|content| committed_settings(project, content)));
        }
        let masking = with_secrets_of(project, &settings);
        for (commit, file) in shown {
            let mut others = Vec::new();
            for path in config_files.iter().filter(|path| *path != file) {
                let content = read_once(reader, &mut seen, commit, path)?;
                others.extend(content.and_then(|content| Some((path, content.ok()?))));
            }
            let others = others.iter().map(|(path, content)| (*path, content));
            collect_secrets_of_files(&masking, selection, reader, others, secrets);
        }
        let mut seen = HashSet::new();
        for version in changes.iter().flat_map(|change| &change.versions) {
            if seen.insert(Rc::as_ptr(version)) {
                collect_secrets_of_versions(&masking, selection, [&**version], secrets);
            }
        }
        Ok(masking)
    }
}

/// The content of `path` in `commit`. `None` if it is missing, or its blob is among those `seen`.
fn read_once(
    reader: &mut VersionReader,
    seen: &mut HashSet<String>,
    commit: &str,
    path: &TreePath,
) -> Result<Option<Result<Content>>> {
    let blob = reader.blob_in(commit, path)?.filter(|blob| seen.insert(blob.clone()));
    Ok(blob.map(|blob| reader.blobs.read(&blob, path)))
}
