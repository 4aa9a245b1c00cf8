//! Decides what the arguments of `diff` name: snapshots, git revisions or times.

use jiff::Timestamp;

use crate::diagnostic::{QueryHint, QueryNote};
use crate::error::{Error, Kind, Result};
use crate::history::Earlier;
use crate::project::{Project, Selection};
use crate::store::SnapshotStore;
use crate::value::Value;

/// One end of a comparison.
pub enum DiffEnd {
    /// The id of a commit.
    Commit(String),
    Earlier(Earlier),
    CurrentFiles,
}

/// Resolves `FROM [TO]`, `A..B` or `A...B`. A word is a snapshot if there is one of that name, or
/// else a revision, or else a time that `parse_time` accepts.
pub fn diff_ends(
    project: &Project,
    from: &str,
    to: Option<&str>,
    parse_time: fn(&str) -> Option<Timestamp>,
) -> Result<[DiffEnd; 2]> {
    let words = Words { project, snapshots: project.store.snapshots()?, parse_time };
    words.resolve_ends(from, to).or_else(|error| {
        // The message repeats the word, which may be a secret that was pasted in the wrong place.
        let selection = Selection::root();
        let state = project.notes.muted(|| project.load_all_files(&selection, &[]))?;
        let message =
            project.redactor_for_state(&selection, &state)?.text(&Value::new(&error.message));
        Err(Error { message: message.to_string(), ..error })
    })
}

struct Words<'a> {
    project: &'a Project,
    snapshots: SnapshotStore<'a>,
    parse_time: fn(&str) -> Option<Timestamp>,
}

impl Words<'_> {
    fn resolve_ends(&self, from: &str, to: Option<&str>) -> Result<[DiffEnd; 2]> {
        if let Some(to) = to {
            return Ok([self.resolve(from)?, self.resolve(to)?]);
        }
        if self.snapshots.find(from).is_err() {
            if let Some((a, b)) = from.split_once("...") {
                return self.since_merge_base(a, b);
            }
            if let Some((a, b)) = from.split_once("..") {
                return Ok([self.resolve_side(a)?, self.resolve_side(b)?]);
            }
        }
        Ok([self.resolve(from)?, DiffEnd::CurrentFiles])
    }

    fn resolve(&self, word: &str) -> Result<DiffEnd> {
        let commit = self.project.repo().resolve_commit(word)?;
        match (self.snapshots.find(word), commit) {
            (Ok(_), commit) => {
                if commit.is_some() {
                    let word = word.to_owned();
                    self.project.notes.note(QueryNote::SnapshotHidesRevision { word });
                }
                Ok(DiffEnd::Earlier(Earlier::Snapshot(word.to_owned())))
            }
            (Err(_), Some(commit)) => Ok(DiffEnd::Commit(commit)),
            (Err(error), None) => match (self.parse_time)(word) {
                Some(time) => Ok(DiffEnd::Earlier(Earlier::Time(time))),
                None => {
                    let message = format!("{error}, and git has no revision of that name");
                    Err(self.with_shallow_hint(Error { message, ..error }))
                }
            },
        }
    }

    /// As in git, an empty side of a range is HEAD.
    fn resolve_side(&self, word: &str) -> Result<DiffEnd> {
        if word.is_empty() { self.commit(word).map(DiffEnd::Commit) } else { self.resolve(word) }
    }

    fn commit(&self, word: &str) -> Result<String> {
        let word = if word.is_empty() { "HEAD" } else { word };
        self.project.repo().resolve_commit(word)?.ok_or_else(|| {
            self.with_shallow_hint(Error::new(Kind::Git, format!("git has no revision {word}")))
        })
    }

    /// Only commits have a common ancestor, so both words are revisions.
    fn since_merge_base(&self, a: &str, b: &str) -> Result<[DiffEnd; 2]> {
        let (first, second) = (self.commit(a)?, self.commit(b)?);
        let base = self.project.repo().merge_base(&first, &second)?.ok_or_else(|| {
            let message = format!("the two sides of {a}...{b} have no common ancestor");
            self.with_shallow_hint(Error::new(Kind::Git, message))
        })?;
        Ok([DiffEnd::Commit(base), DiffEnd::Commit(second)])
    }

    fn with_shallow_hint(&self, error: Error) -> Error {
        let is_shallow = self.project.repo().shallow_commits().is_ok_and(|ids| !ids.is_empty());
        if is_shallow { error.hint(QueryHint::Unshallow) } else { error }
    }
}
