//! Lists the changes that each line of an encrypted file has had in its history.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use super::rows::{Rows, Step, Subject};
use super::versions::Versions;
use crate::fs::TreePath;

/// A line that differs between a commit and one of its parents. `None` is a missing line.
pub struct Event<'a> {
    /// The position of the commit in the history.
    pub index: usize,
    pub step: &'a Step,
    pub parent: usize,
    pub old: Option<&'a str>,
    pub new: Option<&'a str>,
    /// False if the commit is a merge that took the line from another parent.
    pub is_written: bool,
    pub is_pulled: bool,
}

/// For the ciphertext of a value that got a new data key, its ciphertext under the first key.
pub type Aliases<'a> = HashMap<&'a str, &'a str>;

pub fn line<'a>(rows: &'a Rows, subject: &Subject, aliases: &Aliases<'a>) -> Option<&'a str> {
    let text = rows.get(subject)?.as_str();
    Some(aliases.get(text).copied().unwrap_or(text))
}

/// Links the ciphertexts across each new data key that the pull brought, so that a rotation cannot
/// hide a value that was put back before it. Values that cannot be compared count as unchanged.
pub fn find_aliases<'a>(
    versions: &mut Versions,
    pulled: &BTreeSet<String>,
    path: &TreePath,
    steps: &'a [Step],
) -> Aliases<'a> {
    let mut aliases = Aliases::new();
    let mut data_keys = HashSet::new();
    for Step { git, rows, parents } in steps {
        data_keys.extend(parents.iter().map(|rows| rows.get(&Subject::DataKey)));
        let has_new_key = data_keys.insert(rows.get(&Subject::DataKey));
        let Some((parent, _)) = git.parents.first() else { continue };
        if !has_new_key || !pulled.contains(&git.commit.id) {
            continue;
        }
        let [Ok(old), Ok(new)] = [parent, &git.commit.id].map(|id| versions.in_commit(id, path))
        else {
            continue;
        };
        for (subject, ciphertext) in rows.iter() {
            if let Subject::Value(name) = subject
                && let Some(earlier) = line(&parents[0], subject, &aliases)
                && old.value(name).equals(&new.value(name)) != Some(false)
            {
                aliases.insert(ciphertext, earlier);
            }
        }
    }
    aliases
}

/// The events of each line, oldest first.
pub fn list_events<'a>(
    steps: &'a [Step],
    pulled: &BTreeSet<String>,
    aliases: &Aliases<'a>,
) -> BTreeMap<&'a Subject, Vec<Event<'a>>> {
    let mut events = BTreeMap::<_, Vec<_>>::new();
    for (index, step) in steps.iter().enumerate() {
        let is_pulled = pulled.contains(&step.git.commit.id);
        for (parent, old_rows) in step.parents.iter().enumerate() {
            let removed = old_rows.keys().filter(|subject| !step.rows.contains_key(subject));
            for subject in step.rows.keys().chain(removed) {
                let [old, new] = [old_rows, &step.rows].map(|rows| line(rows, subject, aliases));
                if old != new {
                    let is_written =
                        step.parents.iter().all(|it| line(it, subject, aliases) != new);
                    let event = Event { index, step, parent, old, new, is_written, is_pulled };
                    events.entry(subject).or_default().push(event);
                }
            }
        }
    }
    events
}

impl Event<'_> {
    /// The parent, if it has the line.
    pub fn parent_commit(&self) -> Option<String> {
        self.old.and(self.step.git.parents.get(self.parent)).map(|(commit, _)| commit.clone())
    }

    /// Whether `other` has the same author, and made the same change to the line.
    pub fn is_copy_of(&self, other: &Step, subject: &Subject) -> bool {
        other.git.commit.author == self.step.git.commit.author
            && other.rows.get(subject) == self.step.rows.get(subject)
            && other.parents[0].get(subject) == self.step.parents[self.parent].get(subject)
    }
}
