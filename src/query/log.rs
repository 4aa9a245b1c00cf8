//! `log`: reads the audit log. The log has only names, so the old and new values of each entry are
//! read from its encrypted change record. For a key or a file, git's commits are added.

use std::collections::BTreeSet;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::Serialize;

use super::commit_matches::Matches;
use super::key_commits::{CommitLimit, KeyCommits};
use super::log_entry::{LogEntry, with_commits};
use crate::config::matches_pattern;
use crate::diagnostic::{Hint, QueryNote};
use crate::error::{Result, closest_match};
use crate::format::FileFormat;
use crate::fs::TreePath;
use crate::git::EnvFileSearch;
use crate::history::VersionReader;
use crate::project::{Change, Progress, Project, Selection, list_changes, without_values};
use crate::secret::{Redactor, Secrets};
use crate::service;
use crate::store::{AuditEntry, AuditItem, BrokenAuditEntry, ChangeRecord, Operation};
use crate::value::Value;

/// Selects log entries. An entry must match every field that is set, and also the caller's
/// correlation id if there is one.
#[derive(Debug, Default)]
pub struct LogFilter {
    /// A variable name, in which `*` matches any text.
    pub key: Option<String>,
    pub file: Option<TreePath>,
    pub service: Option<String>,
    pub since: Option<Timestamp>,
    pub until: Option<Timestamp>,
    pub limit: Option<usize>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct Log {
    pub entries: Vec<LogEntry>,
}

/// The result of checking that the audit log was not altered.
#[derive(Debug, Serialize)]
pub struct Verification {
    pub intact: bool,
    pub entries: usize,
    pub first_altered: Option<BrokenAuditEntry>,
}

impl LogFilter {
    /// Whether one change matches `key` and `file`.
    fn matches_change(&self, change: &AuditItem) -> bool {
        let key_matches = self.key.as_ref().is_none_or(|pattern| {
            change.variable.as_ref().is_some_and(|name| matches_pattern(pattern, name))
        });
        key_matches && self.file.as_ref().is_none_or(|file| change.file.as_ref() == Some(file))
    }

    fn filters_changes(&self) -> bool {
        self.key.is_some() || self.file.is_some()
    }

    fn exact_key(&self) -> Option<&str> {
        self.key.as_deref().filter(|key| !key.contains('*'))
    }

    fn matches_time(&self, time: Timestamp) -> bool {
        self.since.is_none_or(|since| time >= since) && self.until.is_none_or(|until| time <= until)
    }

    /// Whether an entry matches `key`, `file`, `since` and `until`.
    fn matches_entry(&self, entry: &AuditEntry) -> bool {
        (!self.filters_changes() || entry.changes.iter().any(|change| self.matches_change(change)))
            && self.matches_time(entry.timestamp)
    }

    /// The commits that can be shown beside the logged `entries`, which are newest first.
    fn commit_limit(&self, entries: &[AuditEntry]) -> CommitLimit {
        // A pull is shown as the commits that it brought, and those may have any age.
        if entries.iter().any(|entry| entry.operation == Operation::Git) {
            return CommitLimit::default();
        }
        CommitLimit {
            since: self.since,
            count: self.limit.filter(|_| self.until.is_none()),
            oldest_entry: entries.last().map(AuditEntry::earliest_time),
        }
    }

    /// The `entries` that match, with only the changes that match.
    fn apply(&self, mut entries: Vec<LogEntry>) -> Vec<LogEntry> {
        entries.retain_mut(|entry| {
            entry.changes.retain(|change| self.matches_change(&change.item));
            (!self.filters_changes() || !entry.changes.is_empty())
                && self.matches_time(entry.timestamp)
        });
        entries.truncate(self.limit.unwrap_or(usize::MAX));
        entries
    }
}

/// Returns the entries that match `filter`, newest first.
pub fn log(
    project: &Project,
    selection: &Selection,
    filter: &LogFilter,
    progress: &mut dyn Progress,
) -> Result<Log> {
    let shows_commits = filter.filters_changes() && project.caller.correlation_id.is_none();
    let search = if shows_commits { Some(project.repo().search_env_files()?) } else { None };
    match &search {
        Some(search) if project.store.has_history() => {
            project.record_found_files(selection, search)?;
        }
        _ => project.record_changed_files(selection)?,
    }
    let audit_entries = find_entries(project, selection, filter)?;
    // The index of past secrets can be lost, so secrets are also collected from the change records.
    let mut secrets = Secrets::default();
    let records = load_records(project, selection, &audit_entries, &mut secrets, progress)?;
    let mut commits = None;
    let mut masking = None;
    if let Some(search) = &search {
        let limit = filter.commit_limit(&audit_entries);
        (commits, masking) =
            read_commits(project, selection, filter, search, &limit, &mut secrets)?.unzip();
    }
    let masking = masking.as_ref().unwrap_or(project);
    let redactor = masking.redactor(&secrets)?;
    let (committed, matches) = match &mut commits {
        Some(commits) => {
            let matches = commits.match_entries(&audit_entries, &records, &redactor)?;
            (commits.changes.as_slice(), matches)
        }
        None => (&[][..], Matches::default()),
    };
    let build = |redactor: &Redactor| {
        let logged = audit_entries.iter().zip(&records).map(|(entry, record)| {
            let changes = changes_with_values(entry.changes.clone(), record.as_ref(), redactor);
            LogEntry::new(entry.clone(), changes, project.store.worktree_id())
        });
        filter.apply(with_commits(logged.collect(), committed, &matches, redactor))
    };
    let mut entries = build(&redactor);
    if project.caller.reveal {
        let revealed = distinct_changes(&entries);
        entries = build(&project.reveal(masking.redactor(&secrets)?, revealed, Vec::new())?);
    }
    // Anyone can commit under any name, and so the name of an author may hold a secret.
    for entry in entries.iter_mut().filter(|entry| entry.operation == Operation::Git) {
        entry.author = redactor.text(&Value::new(&entry.author)).to_string();
    }
    if entries.is_empty()
        && let Some(key) = filter.exact_key()
    {
        suggest_similar_key(project, key)?;
    }
    Ok(Log { entries })
}

/// Reads the commits that `filter` asks for, and adds their secrets to `secrets`. Also returns the
/// project whose settings mask their values. Returns `None` if there is no such commit.
fn read_commits<'a>(
    project: &'a Project,
    selection: &Selection,
    filter: &LogFilter,
    search: &EnvFileSearch,
    limit: &CommitLimit,
    secrets: &mut Secrets,
) -> Result<Option<(KeyCommits<'a>, Project)>> {
    let mut config_files = possibly_tracked_files(project, search)?;
    let mut files = match &filter.file {
        Some(file) if project.check_format(file).is_ok() => BTreeSet::from([file.clone()]),
        Some(_) => BTreeSet::new(),
        None => config_files.clone(),
    };
    files.retain(|file| FileFormat::of(file).is_supported());
    if let Some(name) = &filter.service {
        let service = service::find_service(project, selection, name).ok();
        files.retain(|file| service.as_ref().is_some_and(|service| service.has_file(file)));
    }
    if files.is_empty() {
        return Ok(None);
    }
    let mut reader = VersionReader::new(project)?;
    config_files.retain(|file| matches!(reader.blob_in("HEAD", file), Ok(Some(_))));
    files.retain(|file| filter.file.is_some() || config_files.contains(file));
    let root = &project.repo().root;
    let files = files.iter().filter_map(|file| file.resolve_symlinks(root)).collect();
    let mut commits = KeyCommits::read(reader, &files, filter.key.as_deref(), limit)?;
    if commits.changes.is_empty() {
        return Ok(None);
    }
    let masking = commits.collect_secrets(selection, &config_files, secrets)?;
    // A committed value may repeat a secret of a file that git does not have.
    let current = project.notes.muted(|| {
        project.load_searched_files(selection, project.load_layers(selection, &[])?, search)
    })?;
    masking.collect_secrets(selection, secrets, &[&current]);
    Ok(Some((commits, masking)))
}

/// The config files that git is not known to ignore. Git is asked again only if the `layers` setting
/// may name files that the `search` does not find.
fn possibly_tracked_files(project: &Project, search: &EnvFileSearch) -> Result<BTreeSet<TreePath>> {
    let Project { config, store, .. } = project;
    let mut files = BTreeSet::from_iter(search.files.iter().cloned());
    if config.layers.is_some() {
        files.extend(project.repo().tracked_files()?.iter().filter_map(TreePath::new));
    }
    files.retain(|file| project.is_config_file(file));
    let of_services = config.services.values().flat_map(|service| &service.files);
    files.extend(config.files.iter().chain(of_services).cloned().chain(store.managed_files()?));
    search.ignored.iter().for_each(|file| _ = files.remove(file));
    Ok(files)
}

/// The audit log entries that match `filter` and the caller's correlation id, newest first.
fn find_entries(
    project: &Project,
    selection: &Selection,
    filter: &LogFilter,
) -> Result<Vec<AuditEntry>> {
    let mut current_service = None;
    if let Some(name) = &filter.service {
        match service::find_service(project, selection, name) {
            Ok(service) => current_service = Some(service),
            // A service that no longer exists is a valid filter if the log mentions it.
            Err(_) if log_mentions_service(project, name)? => {}
            Err(error) => return Err(error),
        }
    }
    let matches_service = |entry: &AuditEntry| {
        let Some(name) = &filter.service else { return true };
        let mut files = entry.changes.iter().filter_map(|change| change.file.as_ref());
        entry.services.contains(name)
            || current_service
                .as_ref()
                .is_some_and(|service| files.any(|file| service.has_file(file)))
    };

    let correlation_id = project.caller.correlation_id.as_deref();
    // The store skips the lines that do not contain this text, without parsing them.
    let required_text = correlation_id.or(filter.exact_key()).unwrap_or("");
    let limit = filter.limit.unwrap_or(usize::MAX);
    project.store.newest_audit_entries(required_text, limit, |entry| {
        filter.matches_entry(entry)
            && matches_service(entry)
            && correlation_id.is_none_or(|id| entry.correlation_id == id)
    })
}

fn log_mentions_service(project: &Project, name: &str) -> Result<bool> {
    let mentions = |entry: &AuditEntry| entry.services.iter().any(|service| service == name);
    Ok(!project.store.newest_audit_entries(name, 1, mentions)?.is_empty())
}

/// If the log never mentions `key`, adds a hint with a similar key that it does mention.
fn suggest_similar_key(project: &Project, key: &str) -> Result<()> {
    let entries = project.store.audit_entries("")?;
    let changes = entries.iter().flat_map(|entry| &entry.changes);
    let keys: BTreeSet<_> = changes.filter_map(|change| change.variable.as_deref()).collect();
    if !keys.contains(key)
        && let Some(similar) = closest_match(key, keys)
    {
        project.notes.hint(Hint::DidYouMean(similar.to_owned()));
    }
    Ok(())
}

/// Loads the change record of each entry, and adds the secrets in it to `secrets`. The result has
/// `None` for an entry whose change record is lost.
fn load_records(
    project: &Project,
    selection: &Selection,
    entries: &[AuditEntry],
    secrets: &mut Secrets,
    progress: &mut dyn Progress,
) -> Result<Vec<Option<ChangeRecord>>> {
    let mut records: Vec<_> = entries.iter().map(|_| None).collect();
    let mut done = 0;
    project.store.for_each_change_record(
        entries.iter().map(|entry| &*entry.id),
        |index, record| {
            done += 1;
            progress.count("reading changes", done, entries.len());
            match record {
                Ok(record) => {
                    let record = record.without_syntax_error();
                    project.collect_secrets(selection, secrets, &[&record.before, &record.after]);
                    records[index] = Some(record);
                }
                Err(error) if error.is_data_loss() => {
                    project.notes.note(QueryNote::ChangeRecordUnreadable { cause: error.message });
                }
                Err(error) => return Err(error),
            }
            Ok(())
        },
    )?;
    Ok(records)
}

/// The first change for each file and variable.
fn distinct_changes(entries: &[LogEntry]) -> Vec<AuditItem> {
    let mut seen = BTreeSet::new();
    let items = entries.iter().flat_map(|entry| &entry.changes).map(|change| &change.item);
    items.filter(|item| seen.insert((&item.file, &item.variable))).cloned().collect()
}

/// Adds the old and new values from `record` to the `logged` changes. A change has no values if it
/// was purged, or if its record has expired.
fn changes_with_values(
    logged: Vec<AuditItem>,
    record: Option<&ChangeRecord>,
    redactor: &Redactor,
) -> Vec<Change> {
    let recorded = match record {
        Some(record) => list_changes(&record.before, &record.after, redactor),
        None => Vec::new(),
    };
    if without_values(&recorded) == logged {
        return recorded;
    }
    let add_values = |logged: AuditItem| {
        let found = recorded.iter().find(|change| change.item == logged).cloned();
        found.unwrap_or_else(|| Change::from_item(logged))
    };
    logged.into_iter().map(add_values).collect()
}

/// Checks that no entry of the audit log was altered.
pub fn verify_log(project: &Project) -> Result<Verification> {
    let (entries, first_altered) = project.store.verify_audit()?;
    Ok(Verification { intact: first_altered.is_none(), entries, first_altered })
}
