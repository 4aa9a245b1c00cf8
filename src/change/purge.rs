//! `backup purge`: removes a leaked secret's old values from backups, snapshots and records.
//!
//! Where an old value stood, the stored file gets what that key holds in the same file today, or
//! loses the key. So restoring it later brings back neither the leak nor a placeholder.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use serde::Serialize;

use crate::error::{Error, Kind, Result};
use crate::format::{Document, EncryptionTool, Setting, Type, decode, is_encrypted};
use crate::fs::TreePath;
use crate::notes::{counted, listed};
use crate::secret::{Strength, strength, url_encoded};
use crate::store::{
    Action, Archive, AuditEntry, ChangeRecord, Operation, Overrides, State, Touched, Update,
};
use crate::value::{Content, Value};
use crate::workspace::{Progress, Workspace};

/// How many of each held an old value.
#[derive(Debug, Default, Serialize)]
pub struct Purged {
    pub variable: String,
    pub values: usize,
    pub backups: usize,
    pub snapshots: usize,
    pub records: usize,
    pub dry_run: bool,
}

pub fn purge(
    workspace: &Workspace,
    key: &str,
    dry_run: bool,
    progress: &mut dyn Progress,
) -> Result<Purged> {
    let store = &workspace.store;
    let _lock = workspace.lock_unless(dry_run, progress)?;
    let now = workspace.survey(&[])?;
    // Which values are old can only be told from files that can be read.
    if let Some(problem) = now.problems().next() {
        return Err(problem);
    }
    let own_records: BTreeSet<_> =
        store.audit_entries(store.worktree_id())?.into_iter().map(|entry| entry.id).collect();
    let scrubber = Scrubber::new(workspace, key, &now, &own_records)?;
    // Another work tree's copy loses the key: this one's value has no business there.
    let elsewhere = Scrubber { today: BTreeMap::new(), ..scrubber.clone() };
    let scrubber_for = |own: bool| if own { &scrubber } else { &elsewhere };
    let mut purged = Purged {
        variable: key.to_owned(),
        values: scrubber.old.len(),
        dry_run,
        ..Purged::default()
    };

    purged.snapshots = store.update_snapshots(|shelf| {
        let mut update = Update { repairs_ref: true, ..Update::default() };
        for manifest in shelf.manifests.clone().iter() {
            let Some(mut archive) = unless_lost(shelf.load(manifest))? else { continue };
            if scrubber_for(manifest.worktree == store.worktree_id()).archive(&mut archive)? {
                update.put.push((manifest.clone(), archive));
            }
        }
        let count = update.put.len();
        Ok((if dry_run { Update::default() } else { update }, count))
    })?;
    for id in &store.change_ids()? {
        let scrubber = scrubber_for(own_records.contains(id));
        let Some(mut record) = unless_lost(store.change_record(id))?.flatten() else { continue };
        if scrubber.state(&mut record.before)? | scrubber.state(&mut record.after)? {
            purged.records += 1;
            (!dry_run).then(|| store.write_change_record(id, &record)).transpose()?;
        }
    }
    for (backups, own) in [(store.own_backups()?, true), (store.related_backups()?, false)] {
        for backup in &backups {
            if let Some(content) = scrubber_for(own).file(&backup.file, &backup.read()?)? {
                purged.backups += 1;
                (!dry_run).then(|| store.write_backup(backup, &content)).transpose()?;
            }
        }
    }

    let mut still_held = Ok(());
    if !dry_run {
        let present = values_of(key, &now);
        still_held = store.remove_unreachable_archives(|mut archive| {
            Ok(!values_of(key, &archive.state).is_subset(&present)
                || scrubber.archive(&mut archive)?)
        });
    }

    let shared = now.documents().filter(|it| is_encrypted(&it.path) && it.get(key).is_some());
    for document in shared {
        let file = &document.path;
        workspace
            .notes
            .note(format!("earlier versions of {file} stay as they are, here as in git's history"));
    }
    if !dry_run && purged.values > 0 {
        let changes =
            vec![Touched { file: None, variable: Some(key.to_owned()), action: Action::Purged }];
        store.audit(&AuditEntry { changes, ..workspace.entry(Operation::BackupPurge)? })?;
    }
    still_held.map(|()| purged)
}

/// What cannot be opened cannot be purged, and must not hold up the rest.
fn unless_lost<T>(result: Result<T>) -> Result<Option<T>> {
    result.map(Some).or_else(|error| if error.is_loss() { Ok(None) } else { Err(error) })
}

/// The values that a key has had in this work tree, and those of them that still count.
struct History {
    had: BTreeSet<Value>,
    live: BTreeSet<Value>,
}

impl History {
    fn read(
        workspace: &Workspace,
        key: &str,
        now: &State,
        own_records: &BTreeSet<String>,
    ) -> Result<Self> {
        let store = &workspace.store;
        let (mut had, mut live) = (BTreeSet::new(), values_of(key, now));
        let (mut names, mut lost) = (BTreeSet::new(), 0);
        // Each kind of store is read newest first. Of a file that is gone, its last copy counts.
        let mut note = |state: &State, seen: &mut BTreeSet<TreePath>| {
            names.extend(state.documents().flat_map(|document| {
                document.entries.iter().map(|entry| entry.key.clone()).collect::<Vec<_>>()
            }));
            had.extend(values_of(key, state));
            let mut gone = State { files: state.files.clone(), ..State::default() };
            gone.files.retain(|path, _| now.content(path).is_none() && seen.insert(path.clone()));
            for document in gone.documents().filter(|document| document.get(key).is_some()) {
                workspace
                    .notes
                    .note(format!("{} is gone, so its last value of {key} is kept", document.path));
            }
            live.extend(values_of(key, &gone));
        };
        let (mut shelf, mut seen) = (store.shelf()?, BTreeSet::new());
        for manifest in shelf.own().cloned().collect::<Vec<_>>() {
            unless_lost(shelf.load(&manifest))?
                .map_or_else(|| lost += 1, |archive| note(&archive.state, &mut seen));
        }
        let mut seen = BTreeSet::new();
        for backup in store.unshared_backups()? {
            let mut state = State::default();
            state.put(&backup.file, backup.read()?);
            note(&state, &mut seen);
        }
        for id in store.change_ids()?.iter().rev().filter(|id| own_records.contains(*id)) {
            match unless_lost(store.change_record(id))?.flatten() {
                Some(ChangeRecord { before, after, .. }) => {
                    [after, before].iter().for_each(|state| note(state, &mut seen))
                }
                None => lost += 1,
            }
        }
        note(now, &mut seen);

        if had.is_empty() && !names.contains(key) {
            let shown = workspace.redactor_of(now)?.name(&Value::new(key));
            let error = Error::new(
                Kind::UnknownKey,
                format!("no backup, snapshot or record holds {shown}"),
            );
            return Err(error.suggest(key, names.iter().map(String::as_str)));
        }
        if lost > 0 {
            workspace.notes.note(format!(
                "{} could not be opened, and so not purged",
                counted(lost, "encrypted item")
            ));
        }
        Ok(Self { had, live })
    }
}

#[derive(Clone)]
struct Scrubber<'a> {
    key: &'a str,
    old: BTreeSet<Value>,
    /// What also counts as an old value where it turns up under another key, or in a comment.
    traces: BTreeSet<Value>,
    today: BTreeMap<TreePath, Rc<Document>>,
}

impl<'a> Scrubber<'a> {
    fn new(
        workspace: &Workspace,
        key: &'a str,
        now: &State,
        own_records: &BTreeSet<String>,
    ) -> Result<Self> {
        let History { had, live } = History::read(workspace, key, now, own_records)?;
        let old = &had - &live;
        if old.is_empty() {
            workspace
                .notes
                .hint(format!("the value that {key} has now is never purged; set a new one first"));
        }
        let parts = old.iter().flat_map(|value| workspace.classifier.secrets_in(key, value));
        let is_trace = |part: &Value| {
            strength(part.expose().as_bytes()) == Strength::Distinct
                && live.iter().all(|live| !live.expose().contains(part.expose()))
        };
        let traces = parts.filter(is_trace).flat_map(|part| [url_encoded(&part), part]).collect();
        let scrubber = Self {
            key,
            old,
            traces,
            today: now.documents().map(|d| (d.path.clone(), d)).collect(),
        };
        let holds_trace = |document: &&Rc<Document>| scrubber.has_trace(&document.text);
        let remaining: Vec<_> =
            scrubber.today.values().filter(holds_trace).map(|d| &d.path).collect();
        if !remaining.is_empty() {
            workspace.notes.note(format!(
                "an old value of {key} is still in {}; remove it and purge again",
                listed(remaining)
            ));
        }
        Ok(scrubber)
    }

    fn has_trace(&self, text: &Value) -> bool {
        self.traces.iter().any(|trace| text.expose().contains(trace.expose()))
    }

    fn is_tainted(&self, key: &str, value: &Value) -> bool {
        key == self.key && self.old.contains(value) || self.has_trace(value)
    }

    fn archive(&self, archive: &mut Archive) -> Result<bool> {
        let services = archive
            .services
            .values_mut()
            .filter_map(|variables| self.variables(variables).then_some(()));
        Ok((services.count() > 0) | self.state(&mut archive.state)?)
    }

    /// Says whether anything was removed.
    fn state(&self, state: &mut State) -> Result<bool> {
        let mut changed = self.variables(&mut state.overrides);
        for (path, file) in &mut state.files {
            if let Some(content) = self.file(path, &file.content)? {
                (file.content, changed) = (content, true);
            }
        }
        Ok(changed)
    }

    fn variables(&self, variables: &mut Overrides) -> bool {
        let count = variables.len();
        variables
            .retain(|key, value| value.as_ref().is_none_or(|value| !self.is_tainted(key, value)));
        variables.len() < count
    }

    /// `None` if it holds no old value.
    fn file(&self, path: &TreePath, content: &Content) -> Result<Option<Content>> {
        let mut scrubbed = content.clone();
        if let Ok(original) = Document::parse(path, content) {
            // Any edit would break the MAC, and sops could no longer decrypt this copy.
            if original.encrypted_by() == Some(EncryptionTool::Sops) {
                return Ok(None);
            }
            let tainted = original.entries.iter().filter(|entry| {
                !entry.borrowed && self.is_tainted(&entry.key, &original.written(entry))
            });
            let mut document = original.clone();
            for key in tainted.map(|entry| entry.key.as_str()).collect::<BTreeSet<_>>() {
                let clean = |from: &Document| {
                    from.get(key)
                        .filter(|entry| !self.is_tainted(key, &from.written(entry)))
                        .and(from.spelling(key))
                };
                let spelling = clean(&original).or_else(|| clean(self.today.get(path)?));
                // An earlier duplicate can only be reached by removing them all.
                if original.entries.iter().filter(|entry| entry.key == key).count() > 1 {
                    document = document.edited(key, &Setting::Unset)?;
                }
                // In a nested file, other keys may count on its place, or on its anchor.
                let none = if original.is_nested() {
                    Setting::Typed(Type::String, Value::default())
                } else {
                    Setting::Unset
                };
                document = document.edited(key, &spelling.map_or(none, Setting::Spelled))?;
            }
            scrubbed = document.content()?;
        }
        // What is left is in comments, or in a file that cannot be read by key.
        if let Some((text, encoding)) = decode(scrubbed.expose()) {
            let text =
                self.traces.iter().fold(text, |text, trace| text.replace(trace.expose(), "purged"));
            scrubbed = encoding.encode(&text).map_or(scrubbed, Content::new);
        }
        Ok((scrubbed != *content).then_some(scrubbed))
    }
}

fn values_of(key: &str, state: &State) -> BTreeSet<Value> {
    let mut values: BTreeSet<_> = state.overrides.get(key).into_iter().flatten().cloned().collect();
    for document in state.documents().filter(|document| !is_encrypted(&document.path)) {
        let entries =
            document.entries.iter().filter(|e| e.key == key && !e.template.is_only_reference());
        values.extend(entries.map(|entry| document.written(entry)));
    }
    values.retain(|value| !value.expose().is_empty());
    values
}
