//! `restore --key`: gives single keys their earlier values, and leaves all other text as it is.

use super::differences::{Difference, Differences};
use super::earlier_config::{Earlier, EarlierConfig};
use super::past_state::IfTooOld;
use crate::diagnostic::{HistoryHint, HistoryNote};
use crate::error::{Error, Kind, Result};
use crate::format::is_within;
use crate::fs::TreePath;
use crate::project::{Project, Selection};
use crate::secret::Redactor;
use crate::store::{Operation, State};
use crate::transaction::{Observer, Options, Outcome, Plan, real_location};
use crate::value::Value;

/// Without `file` and `only_temporary`, the keys are restored wherever they differ.
pub struct KeysToRestore<'a> {
    pub from: Earlier,
    pub keys: &'a [String],
    pub file: Option<&'a TreePath>,
    /// Restore only the temporary overrides with these names.
    pub only_temporary: bool,
}

pub fn restore_keys(
    project: &Project,
    selection: &Selection,
    request: &KeysToRestore,
    options: &Options,
    observer: &mut dyn Observer,
) -> Result<Outcome> {
    let session = project.begin_write_or_dry_run(options.dry_run, observer)?;
    let mut current = project.load_all_files(selection, request.file.cloned().as_slice())?;
    let earlier = EarlierConfig::load(project, &mut current, &request.from, IfTooOld::Fail)?;
    let differences = Differences::between(project, &earlier.state, &current);
    let redactor = project.redactor(&project.secrets(selection, &[&earlier.state, &current]))?;
    let snapshot = earlier.snapshot.as_ref();
    let finder =
        KeyFinder { project, selection, request, snapshot, differences: &differences, redactor };
    let mut reverted = Vec::new();
    for key in request.keys {
        let has_key = |file: &&TreePath| {
            finder.covers(Some(file)) && current.document(file).is_ok_and(|it| it.has(key))
        };
        let directory = &project.repo().current_directory;
        let files: Vec<_> =
            earlier.guessed.iter().filter(has_key).map(|it| it.relative_to(directory)).collect();
        if files.is_empty() {
            reverted.extend(finder.find(key)?);
        } else {
            reverted.extend(finder.named_differences(key));
            project.notes.note(HistoryNote::RestoreSkipsGuessed { files, snapshot: None });
        }
    }
    let after = differences.revert(reverted)?;
    let plan = Plan::new(Operation::Restore, current.clone(), after);
    let outcome = session.execute(selection, &plan, options, observer)?;
    let restored = match &request.from {
        Earlier::Commit { revision, .. } => format!("commit {revision}"),
        _ => earlier.snapshot.clone().unwrap_or_else(|| earlier.description()),
    };
    Ok(Outcome { restored: Some(restored), ..outcome })
}

/// Finds the differences that the keys of a request name.
struct KeyFinder<'a> {
    project: &'a Project,
    selection: &'a Selection,
    request: &'a KeysToRestore<'a>,
    snapshot: Option<&'a String>,
    differences: &'a Differences<'a>,
    redactor: Redactor,
}

impl<'a> KeyFinder<'a> {
    fn named_differences(&self, typed: &str) -> Vec<&'a Difference> {
        let is_named =
            |found: &&Difference| self.covers(found.file()) && self.is_named(found, typed);
        self.differences.list.iter().filter(is_named).collect()
    }

    fn find(&self, typed: &str) -> Result<Vec<&'a Difference>> {
        let in_scope = || self.differences.list.iter().filter(|found| self.covers(found.file()));
        let found = self.named_differences(typed);
        if !found.is_empty() {
            return Ok(found);
        }
        let key = self.redactor.text(&Value::new(typed)).to_string();
        if let Some(error) = in_scope().find_map(|other| self.larger_part_error(other, typed, &key))
        {
            return Err(error);
        }
        if !self.exists(self.differences.current, typed) {
            let message = format!("neither version of the config has {key}");
            return Err(Error::new(Kind::UnknownKey, message));
        }
        self.project.notes.note(HistoryNote::KeyAlreadyRestored { key });
        Ok(found)
    }

    /// Whether the request applies to `file`. `None` stands for the temporary overrides.
    fn covers(&self, file: Option<&TreePath>) -> bool {
        let location = |path| real_location(self.project, path);
        match (file, self.request.file) {
            (None, wanted) => wanted.is_none(),
            (Some(file), Some(wanted)) => location(file) == location(wanted),
            (Some(file), None) => !self.request.only_temporary && self.selection.covers(file),
        }
    }

    fn is_named(&self, difference: &Difference, typed: &str) -> bool {
        if let Difference::Key { file, key } = difference
            && let Ok(document) = self.differences.current.document(file)
            && document.format().is_standalone_config()
            && document.normalize_key(typed).is_ok_and(|typed| {
                *key == typed || document.format().has_key_paths() && is_within(key, &typed)
            })
        {
            return true;
        }
        difference.variable(&self.redactor).is_some_and(|name| name == typed)
    }

    /// The error if `difference` is a list or a file that may contain the key. `shown` is the key
    /// in a form that is safe to print.
    fn larger_part_error(
        &self,
        difference: &Difference,
        typed: &str,
        shown: &str,
    ) -> Option<Error> {
        let Differences { earlier, current, .. } = self.differences;
        let refusal = |reason: &str, whole: &str| {
            let message = format!(
                "{shown} cannot be restored alone, because {reason}; restore all of {whole}"
            );
            Error::new(Kind::Refused, message)
        };
        match difference {
            Difference::Key { key, .. } if is_within(typed, key) => Some(refusal(
                "it is a part of a larger value",
                &difference.variable(&self.redactor)?,
            )),
            Difference::File(file) => {
                let has_key = |state: &State| state.document(file).is_ok_and(|old| old.has(typed));
                if self.request.file.is_none() && !has_key(earlier) && !has_key(current) {
                    return None;
                }
                let reason = match current.encrypted_by(file).or_else(|| earlier.encrypted_by(file))
                {
                    Some(tool) => format!("{} has encrypted its file", tool.name()),
                    None => "its file cannot be compared key by key".to_owned(),
                };
                let hint = HistoryHint::RestoreFile {
                    file: file.relative_to(&self.project.repo().current_directory).to_string(),
                    snapshot: self.snapshot.cloned(),
                };
                Some(refusal(&reason, file.as_str()).hint(hint))
            }
            _ => None,
        }
    }

    fn exists(&self, state: &State, key: &str) -> bool {
        let mut documents = state.documents();
        (self.covers(None) && state.overrides.contains_key(key))
            || documents.any(|document| self.covers(Some(&document.path)) && document.has(key))
    }
}
