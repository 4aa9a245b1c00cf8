//! Chooses what to tell the user about pulls: once after each pull, and for a while in `status`.

use std::collections::{BTreeMap, BTreeSet};

use jiff::{SignedDuration, Timestamp};
use serde::Serialize;

use super::changes::pulled_file;
use super::net_changes::{net_changes, without_undone};
use super::removed_readers::{RemainingAccess, remaining_access};
use super::reports::{Reports, examine_all, has_same_line, update_reports};
use super::versions::Versions;
use crate::crypto::IdentityStore;
use crate::error::Result;
use crate::fs::TreePath;
use crate::project::{Project, Selection};
use crate::query::local_overrides::{LocalOverride, find_overrides_of};
use crate::service::{self, ServiceInfo};
use crate::store::{PullReport, PulledFile, Reversal};

/// `status` lists the changes of a pull for this long, or for longer while a service is stale.
const CHANGES_LIFETIME: SignedDuration = SignedDuration::from_hours(24);

#[derive(Debug, Default, Serialize)]
pub struct PullNotice {
    /// When the first of the pulls moved HEAD.
    pub since: Option<Timestamp>,
    /// What the pulls together have changed in each file.
    pub files: Vec<PulledFile>,
    /// The changes that needed no key, and that the files still have.
    pub reversals: Vec<Reversal>,
    /// The returns to the newest version. They need no key either, but a repair is one of them.
    pub restored: Vec<Reversal>,
    /// The files that a removed reader can still read.
    pub remaining_access: BTreeSet<RemainingAccess>,
    pub partly_checked: BTreeSet<TreePath>,
    /// The local values that override a value which was added or changed.
    pub hiding: Vec<LocalOverride>,
    pub stale_services: Vec<String>,
    /// Values or services could not be compared, because the identity is in the keychain.
    #[serde(skip)]
    pub needs_keychain: bool,
}

/// When the notice is given.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Occasion {
    /// The last hook of a merge or a rebase.
    Hook,
    /// The hook of `git merge --squash`. Its report is not stored, because HEAD never gets its commits.
    Squash,
    /// A command that has read the config files.
    Command,
}

impl PullNotice {
    fn of(reports: &[&PullReport], reversals: Vec<Reversal>) -> Self {
        let (restored, reversals) = reversals.into_iter().partition(|it| it.kind.is_restoration());
        Self {
            since: reports.first().map(|report| report.arrived),
            files: net_changes(reports),
            reversals,
            restored,
            partly_checked: reports.iter().flat_map(|it| it.partly_checked.clone()).collect(),
            ..Self::default()
        }
    }

    fn unless_empty(self) -> Option<Self> {
        let is_empty = self.files.is_empty()
            && self.reversals.is_empty()
            && self.restored.is_empty()
            && self.remaining_access.is_empty()
            && self.partly_checked.is_empty();
        (!is_empty).then_some(self)
    }
}

/// The notice of the pulls that the user has not been told about. The caller must show it.
pub fn pull_notice(
    project: &Project,
    selection: &Selection,
    occasion: Occasion,
) -> Option<PullNotice> {
    if occasion == Occasion::Command && !project.store.may_have_unreported_pull() {
        return None;
    }
    without_side_effects(project, || {
        let mut versions = Versions::new(project);
        let (earlier, new, tip) = if occasion == Occasion::Squash {
            let Some(pull) = project.repo().squashed_pull()? else { return Ok(Default::default()) };
            let tip = pull.to.clone();
            (Vec::new(), examine_all(&mut versions, vec![pull])?, tip)
        } else {
            let reports = update_reports(&mut versions, occasion == Occasion::Hook)?;
            (reports.earlier, reports.new, "HEAD".to_owned())
        };
        let (reports, reversals) = still_true(&mut versions, &new, &tip)?;
        let mut notice = PullNotice::of(&reports, reversals);
        if !notice.files.is_empty() {
            // The removal and the other file may come with different pulls.
            let mut remaining =
                find_remaining_access(&mut versions, earlier.iter().chain(&new), false);
            let removals = Vec::from_iter(new.iter().flat_map(|report| &report.removed_readers));
            remaining.retain(|it| {
                let adds_reader = |file: &PulledFile| {
                    file.file == it.file && file.readers_added.contains(&it.name)
                };
                removals.iter().any(|removed| removed.file == it.removed_from)
                    || notice.files.iter().any(adds_reader)
            });
            notice.remaining_access = remaining;
            let is_compared = add_effects(project, selection, &mut notice, None);
            let is_unknown = notice.files.iter().any(|file| file.values_unknown);
            notice.needs_keychain = (is_unknown || !is_compared.unwrap_or(false))
                && project.store.keyring.identity_store() == IdentityStore::Keychain;
        }
        Ok(notice)
    })
}

/// What `status` shows. It includes the pulls that the user has not been told about.
pub fn pulls_in_status(
    project: &Project,
    selection: &Selection,
    services: &[ServiceInfo],
) -> Option<PullNotice> {
    without_side_effects(project, || {
        let mut versions = Versions::new(project);
        let Reports { mut earlier, new, expired } = update_reports(&mut versions, false)?;
        // Unlike a hook, `status` may have opened the keychain.
        for PullReport { from, to, files, .. } in &mut earlier {
            for file in files.iter_mut().filter(|file| file.values_unknown) {
                if let Some(compared) = pulled_file(&mut versions, [from, to], &file.file) {
                    *file = compared;
                }
            }
        }
        earlier.extend(new);
        let (mut reports, reversals) = still_true(&mut versions, &earlier, "HEAD")?;
        let newest = reports.last().copied().filter(|_| services.iter().any(|it| it.stale));
        reports.retain(|report| Timestamp::now() < report.noticed + CHANGES_LIFETIME);
        if reports.is_empty() {
            reports.extend(newest);
        }
        let mut notice = PullNotice::of(&reports, reversals);
        let files = std::mem::take(&mut notice.files).into_iter();
        notice.files =
            files.filter_map(|net| without_undone(&mut versions, &reports, net)).collect();
        notice.remaining_access = find_remaining_access(&mut versions, &earlier, false);
        notice.remaining_access.extend(find_remaining_access(&mut versions, &expired, true));
        if !notice.files.is_empty() {
            _ = add_effects(project, selection, &mut notice, Some(services));
        }
        Ok(notice)
    })
}

fn find_remaining_access<'a>(
    versions: &mut Versions,
    reports: impl IntoIterator<Item = &'a PullReport>,
    only_unseen: bool,
) -> BTreeSet<RemainingAccess> {
    let removed = Vec::from_iter(reports.into_iter().flat_map(|it| it.removed_readers.clone()));
    remaining_access(versions, &removed, only_unseen).unwrap_or_default()
}

/// The user did not ask for the notice, so it opens no keychain, adds no note, and never fails.
fn without_side_effects(
    project: &Project,
    work: impl FnOnce() -> Result<PullNotice>,
) -> Option<PullNotice> {
    project.notes.muted(|| project.store.keyring.unattended(work)).ok()?.unless_empty()
}

/// The `reports` of the pulls that the commit `tip` has, and the reversals that the work tree still has.
fn still_true<'a>(
    versions: &mut Versions,
    reports: &'a [PullReport],
    tip: &str,
) -> Result<(Vec<&'a PullReport>, Vec<Reversal>)> {
    if reports.is_empty() {
        return Ok(Default::default());
    }
    let reversal_commits = reports.iter().flat_map(|it| &it.reversals).map(|it| &it.commit.id);
    let commits = reports.iter().map(|it| &it.base).chain(reversal_commits);
    let absent = versions.project.repo().commits_not_in(tip, commits.map(String::as_str))?;
    let mut newest = BTreeMap::new();
    for report in reports {
        let mut compared = BTreeMap::new();
        for reversal in report.reversals.iter().filter(|it| !absent.contains(&it.commit.id)) {
            let file = &reversal.file;
            let pair = compared.entry(file).or_insert_with(|| {
                (versions.in_commit(&report.to, file), versions.in_work_tree(file))
            });
            let has_changed = matches!(pair, (Ok(then), Ok(sides))
                if sides.iter().all(|now| has_same_line(reversal, then, now) == Some(false)));
            if !has_changed {
                newest.insert((file, reversal.kind, &reversal.name), reversal.clone());
            }
        }
    }
    let present = reports.iter().filter(|report| !absent.contains(&report.base));
    Ok((present.collect(), newest.into_values().collect()))
}

/// Adds the stale services and the local values that hide a change. Returns false if a file could
/// not be decrypted for that. `services` is given if the caller has described them already.
fn add_effects(
    project: &Project,
    selection: &Selection,
    notice: &mut PullNotice,
    services: Option<&[ServiceInfo]>,
) -> Result<bool> {
    let state = project.read_without_trusting(selection)?;
    let mut keys_by_file = BTreeMap::<_, BTreeSet<_>>::new();
    for file in &notice.files {
        keys_by_file.entry(&file.file).or_default().extend(file.added.iter().chain(&file.changed));
    }
    for (file, keys) in &keys_by_file {
        let scope = project.scope(&selection.in_directory(file.parent()), &state);
        let Ok(resolved) = project.resolve(&scope, &state) else { continue };
        let mut hiding = find_overrides_of(project, &resolved, |shared| shared == *file);
        hiding.retain(|local| !local.is_equal && keys.contains(&local.variable));
        notice.hiding.extend(hiding);
    }
    let is_locked = |file: &&TreePath| {
        state.document(file).is_ok_and(|document| document.decryption_error.is_some())
    };
    let is_decrypted = !keys_by_file.keys().any(is_locked);
    let running = match services {
        Some(services) => services.iter().map(|it| (it.name.clone(), it.stale)).collect(),
        None => service::running_services(project, selection, &state)?,
    };
    let is_compared = is_decrypted || running.is_empty();
    notice.stale_services = running.into_iter().filter(|it| it.1).map(|it| it.0).collect();
    Ok(is_compared)
}
