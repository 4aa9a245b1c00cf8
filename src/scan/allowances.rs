//! Decides whether an occurrence is allowed, by `.git-env-allow` or by the settings.

use std::collections::HashSet;

use super::allow_file;
use super::allow_lists::CompiledAllowList;
use super::detect::Occurrence;
use super::finding::{Fingerprint, MEMBER_SEPARATOR, Source, location};
use crate::config::ScanSettings;
use crate::error::Result;
use crate::project::Project;

/// Loading this compiles patterns, so a scan does that only after it has found something.
pub struct Allowances<'a> {
    settings: &'a ScanSettings,
    entries: HashSet<String>,
    lists: Vec<CompiledAllowList<'a>>,
}

impl<'a> Allowances<'a> {
    pub fn load(project: Option<&Project>, settings: &'a ScanSettings) -> Result<Self> {
        let entries = project.map(allow_file::read_entries).transpose()?.unwrap_or_default();
        let lists = settings.allow.iter().map(CompiledAllowList::new).collect::<Result<_>>()?;
        Ok(Self { settings, entries, lists })
    }

    /// Without a `commit`, a list that names commits allows nothing.
    pub fn allows(
        &self,
        source: Source,
        path: &str,
        commit: Option<&str>,
        found: &Occurrence,
    ) -> bool {
        let file = (source == Source::File).then_some(path);
        let has_entry = || self.entries.contains(&Fingerprint::new(path, found).allow_entry());
        !self.entries.is_empty() && has_entry()
            || self.lists.iter().any(|list| list.allows(file, commit, found))
    }

    /// Whether `found` is allowed in the file at `path`, whichever commit has it.
    pub fn allows_in_file(&self, path: &str, found: &Occurrence) -> bool {
        self.allows(Source::File, path, None, found)
    }

    /// Whether a list in the settings allows `found` in the file at `path`.
    pub fn is_listed(&self, path: &str, found: &Occurrence) -> bool {
        self.lists.iter().any(|list| list.allows(Some(path), None, found))
    }

    /// Whether `scan.allow_paths` names the file at `path`, or a member that contains `found`.
    pub fn skips(&self, path: &str, found: &Occurrence) -> bool {
        let location = location(path, found.member.as_deref());
        let ends = location.match_indices(MEMBER_SEPARATOR).map(|(end, _)| end);
        ends.chain([location.len()]).map(|end| &location[..end]).any(|place| {
            self.settings.allows_path(place)
                || self.settings.allows_path(&place.replace(MEMBER_SEPARATOR, "/"))
        })
    }
}
