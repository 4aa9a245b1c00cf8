//! Decides from git's history whether a line has a newer version, and which commit has it.
//!
//! Anyone who can push can copy an old line, or invent one. Only a line that is new in the history,
//! and that can be decrypted, shows that its writer had the key.

use std::collections::{HashMap, HashSet};

use super::events::Event;
use super::rows::{Step, Subject};
use super::versions::Versions;
use crate::fs::TreePath;
use crate::store::{FileVersion, KeyValue};

pub struct NewerLines<'a, 'p> {
    versions: &'a mut Versions<'p>,
    path: &'a TreePath,
    /// The commit after the pull.
    tip: &'a str,
    steps: &'a [Step],
    /// The version in each commit that was needed. `None` if it is not an encrypted file.
    parsed: HashMap<String, Option<FileVersion>>,
    /// The file's data key at `tip`. It is looked up once, and only if a line has gone back.
    current_key: Option<CurrentKey>,
}

#[derive(Default)]
struct CurrentKey {
    id: String,
    /// The ids of the keys that it has replaced. `None` if the user has no access.
    previous_ids: Option<Vec<String>>,
    /// The position of the first step that has it.
    first_step: Option<usize>,
}

/// A line, and a commit in which no earlier commit had replaced that line yet.
struct Written<'a> {
    line: &'a str,
    commit: String,
    step: usize,
}

/// The lines in the order of their age, oldest first. A merge that settles a conflict between two
/// new lines makes its choice the newer one.
fn lines_by_age<'a>(events: &[Event<'a>]) -> Vec<Written<'a>> {
    // This line is older than the part of the history that was read.
    let oldest = events.first().and_then(|first| {
        Some(Written { line: first.old?, commit: first.parent_commit()?, step: 0 })
    });
    let mut lines = Vec::from_iter(oldest);
    let mut replaced = HashSet::new();
    for event in events {
        if let Some(line) = event.new.filter(|line| !replaced.contains(line)) {
            lines.push(Written {
                line,
                commit: event.step.git.commit.id.clone(),
                step: event.index,
            });
        }
        replaced.extend(event.old);
    }
    lines
}

impl<'a, 'p> NewerLines<'a, 'p> {
    pub fn new(
        versions: &'a mut Versions<'p>,
        path: &'a TreePath,
        tip: &'a str,
        steps: &'a [Step],
    ) -> Self {
        Self { versions, path, tip, steps, parsed: HashMap::new(), current_key: None }
    }

    /// The commit from which the variable `name`, or without a name the file, should be restored.
    /// `before` and `current` are its lines around the pull. Returns `None` if none is newer.
    pub fn commit_with_newer_line(
        &mut self,
        name: Option<&String>,
        events: &[Event],
        [before, current]: [Option<&str>; 2],
    ) -> Option<String> {
        let key = self.current_key.take().unwrap_or_else(|| self.read_current_key());
        let lines = lines_by_age(events);
        let start = lines.iter().rposition(|it| Some(it.line) == current).map_or(0, |at| at + 1);
        let newer = &lines[start..];
        let wanted = if key.previous_ids.is_some() || current.is_none() {
            newer.iter().rfind(|written| !self.is_forged(name, written, &key))
        } else {
            // The newest line may be invented, and the user cannot check that.
            newer.iter().find(|it| Some(it.line) == before).or(newer.first())
        };
        self.current_key = Some(key);
        let wanted = wanted?;
        let replacements = events.iter().rev().filter(|event| event.old == Some(wanted.line));
        let last_intact = replacements
            .filter_map(Event::parent_commit)
            .find(|commit| self.version(commit).is_some_and(|it| it.damage.is_none()));
        Some(last_intact.unwrap_or_else(|| wanted.commit.clone()))
    }

    fn version(&mut self, commit: &str) -> Option<&FileVersion> {
        let parse = || self.versions.in_commit(commit, self.path).ok();
        let version = self.parsed.entry(commit.to_owned()).or_insert_with(parse);
        version.as_ref().filter(|version| version.encrypted.is_some())
    }

    fn read_current_key(&mut self) -> CurrentKey {
        let steps = self.steps;
        let Some(file) = self.version(self.tip).and_then(|it| it.encrypted.as_ref()) else {
            return CurrentKey::default();
        };
        let id = file.key_id().to_owned();
        CurrentKey {
            previous_ids: file.key().ok().map(|key| key.previous_ids().collect()),
            first_step: steps.iter().position(|it| it.rows.get(&Subject::DataKey) == Some(&id)),
            id,
        }
    }

    /// Whether the user can tell that the line was not written with the team's key of its time.
    fn is_forged(&mut self, name: Option<&String>, written: &Written, key: &CurrentKey) -> bool {
        let Some(version) = self.version(&written.commit) else { return false };
        let (Some(file), Some(previous_ids)) = (&version.encrypted, &key.previous_ids) else {
            return false;
        };
        let Some(name) = name else {
            return file.key().is_ok_and(|newer| !newer.replaces(&key.id));
        };
        // A removed reader still has an earlier key.
        let is_earlier_key = previous_ids.iter().any(|id| id == file.key_id())
            && Some(written.step) < key.first_step;
        let is_damaged = file.key().is_ok()
            && matches!(version.value(name), KeyValue::Encrypted { plain_text: None, .. });
        is_damaged || !(file.key_id() == key.id || is_earlier_key)
    }
}
