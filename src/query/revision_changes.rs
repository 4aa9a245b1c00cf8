//! The result of a comparison with a git revision, as data and as the lines of a diff.

use schemars::JsonSchema;
use serde::Serialize;

use super::revision_files::PathPair;
use super::revision_requests::ChangedRequest;
use crate::crypto::fingerprint;
use crate::display::comma_list;
use crate::error::{Error, Kind};
use crate::format::SHORT_KEY_ID_LENGTH;
use crate::fs::TreePath;
use crate::project::Change;
use crate::secret::{Redacted, Redactor};
use crate::store::{
    Action, AuditItem, DataKeyChange, EncryptedChanges, FileVersion, KeySuccession, KeyValue,
    ReaderAction, ReaderChange,
};
use crate::transaction::{Diff, LineKind};

const NO_ACCESS_TO_BOTH_KEYS: &str =
    "without access to both encryption keys, git env cannot tell whether these values changed";

#[derive(Debug, Default, Serialize, JsonSchema)]
pub struct RevisionDiff {
    pub from_commit: Option<String>,
    pub to_commit: Option<String>,
    pub changes: Vec<Change>,
    pub renames: Vec<RenamedFile>,
    pub readers: Vec<ChangedReader>,
    pub requests: Vec<ChangedRequest>,
    pub encryption_keys: Vec<ChangedEncryptionKey>,
    pub not_compared: Vec<NotCompared>,
    #[schemars(with = "String")]
    pub diff: Diff,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct RenamedFile {
    pub from: TreePath,
    pub to: TreePath,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct ChangedReader {
    pub file: TreePath,
    pub name: String,
    pub action: ReaderAction,
    pub previous_fingerprint: Option<String>,
    pub fingerprint: Option<String>,
    /// Whether somebody who has the file's key wrote the new line; null if that is not known.
    pub is_genuine: Option<bool>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct ChangedEncryptionKey {
    pub file: TreePath,
    #[serde(flatten)]
    pub change: DataKeyChange,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct NotCompared {
    pub file: TreePath,
    /// Empty if the whole file is meant.
    pub variables: Vec<String>,
    pub reason: String,
}

/// Two versions of a file that could both be parsed.
pub struct ComparedFile<'a> {
    /// The new path, or the old path of a deleted file.
    pub path: &'a TreePath,
    pub paths: PathPair<'a>,
    pub old: &'a FileVersion,
    pub new: &'a FileVersion,
    pub redactor: &'a Redactor,
}

/// The change of `key` between two versions of `file`. A value that cannot be decrypted is masked.
pub fn key_change(
    file: &TreePath,
    key: &str,
    [old, new]: [&FileVersion; 2],
    redactor: &Redactor,
) -> Change {
    let value = |version: &FileVersion| match (version.value(key), version.document.get(key)) {
        (KeyValue::Missing, _) => None,
        (_, Some(entry)) => Some(redactor.raw_value(&version.document, entry)),
        (_, None) => Some(Redacted::mask()),
    };
    let name = redactor.stored_key(&new.document, key);
    Change::between(Some(file), Some(&name), value(old), value(new))
}

impl RevisionDiff {
    pub fn new([from_commit, to_commit]: [Option<String>; 2]) -> Self {
        Self { from_commit, to_commit, ..Self::default() }
    }

    pub fn add_file(&mut self, file: &ComparedFile) {
        let ComparedFile { path, paths, old, new, redactor } = *file;
        self.add_header(paths);
        let count = self.changes.len();
        if old.encrypted.is_some() || new.encrypted.is_some() {
            self.add_encrypted_file(file);
        } else {
            let keys = old.keys_that_may_differ(new).into_iter();
            self.changes.extend(keys.map(|key| key_change(path, key, [old, new], redactor)));
            self.diff.push_hunks(&old.document, &new.document, redactor);
        }
        // As for a snapshot, a file in which no key differs is one change.
        if self.changes.len() == count {
            self.add_file_change(path, paths);
        }
    }

    pub fn add_unreadable(&mut self, path: &TreePath, paths: PathPair, error: &Error) {
        self.add_header(paths);
        // Only a filter of git could tell whether a local file equals a blob that cannot be read.
        let differs = self.from_commit.is_some() && self.to_commit.is_some()
            || paths[0] != paths[1]
            || matches!(error.kind, Kind::Syntax | Kind::Damaged);
        if differs {
            self.add_file_change(path, paths);
        }
        self.add_heading(&format!("not compared: {error}"));
        self.add_not_compared(path, Vec::new(), &error.message);
    }

    pub fn add_request(&mut self, request: &ChangedRequest) {
        let ChangedRequest { file, name, action, previous_fingerprint, fingerprint } = request;
        let [old, new] = [Action::Added, Action::Removed].map(|it| (*action != it).then_some(file));
        self.add_header([old, new]);
        self.add_heading("request for access");
        for (path, kind, sign, fingerprint) in [
            (old, LineKind::Removed, '-', previous_fingerprint),
            (new, LineKind::Added, '+', fingerprint),
        ] {
            if path.is_some() {
                let fingerprint = fingerprint.as_deref().unwrap_or("(not a valid request)");
                self.diff.push(kind, format!("{sign}{name}  {fingerprint}"));
            }
        }
        self.requests.push(request.clone());
    }

    fn add_header(&mut self, paths @ [old, new]: PathPair) {
        let label = |side: usize, prefix| {
            paths[side].map_or("/dev/null".to_owned(), |path| format!("{prefix}/{path}"))
        };
        self.diff.push_header(&label(0, 'a'), &label(1, 'b'));
        if let Some((from, to)) = old.zip(new).filter(|(from, to)| from != to) {
            self.add_heading("renamed");
            self.renames.push(RenamedFile { from: from.clone(), to: to.clone() });
        }
    }

    fn add_heading(&mut self, text: &str) {
        self.diff.push(LineKind::Hunk, format!("@@ {text} @@"));
    }

    fn add_file_change(&mut self, path: &TreePath, paths: PathPair) {
        let action = match paths {
            [None, _] => Action::Added,
            [_, None] => Action::Removed,
            _ => Action::Changed,
        };
        let item = AuditItem { file: Some(path.clone()), variable: None, action };
        self.changes.push(Change::from_item(item));
    }

    fn add_not_compared(&mut self, path: &TreePath, variables: Vec<String>, reason: &str) {
        self.not_compared.push(NotCompared {
            file: path.clone(),
            variables,
            reason: reason.into(),
        });
    }

    fn add_encrypted_file(&mut self, file: &ComparedFile) {
        let ComparedFile { path, old, new, redactor, .. } = *file;
        let EncryptedChanges { values, uncompared, readers, data_key } =
            EncryptedChanges::between(old, new);
        let line_count = self.diff.lines.len();
        if let Some(change) = data_key {
            self.add_heading(&describe_key_change(&change));
            self.encryption_keys.push(ChangedEncryptionKey { file: path.clone(), change });
        }
        if !readers.is_empty() {
            self.add_heading("readers");
        }
        readers.into_iter().for_each(|reader| self.add_reader(path, reader));
        if !values.is_empty() {
            self.add_heading("values");
        }
        for (key, _) in values {
            let change = key_change(path, &key, [old, new], redactor);
            let name = change.item.variable.as_deref().unwrap_or_default();
            if let Some(value) = &change.previous {
                self.diff.push(LineKind::Removed, format!("-{name}={value}"));
            }
            if let Some(value) = &change.current {
                self.diff.push(LineKind::Added, format!("+{name}={value}"));
            }
            self.changes.push(change);
        }
        if !uncompared.is_empty() {
            let name = |key: &String| redactor.stored_key(&new.document, key);
            let names: Vec<_> = uncompared.iter().map(name).collect();
            self.add_heading(&format!("{NO_ACCESS_TO_BOTH_KEYS}: {}", comma_list(&names)));
            self.add_not_compared(path, names, NO_ACCESS_TO_BOTH_KEYS);
        }
        if let Some(error) = &new.damage {
            self.add_heading(&error.message);
            self.add_not_compared(path, Vec::new(), &error.message);
        }
        if self.diff.lines.len() == line_count {
            self.add_heading("no value and no reader has changed");
        }
    }

    fn add_reader(&mut self, path: &TreePath, change: ReaderChange) {
        let ReaderChange {
            name,
            action,
            previous_public_key,
            public_key,
            is_authentic,
            gives_access,
        } = change;
        let [previous, current] =
            [previous_public_key, public_key].map(|key| key.as_deref().map(fingerprint));
        if let Some(previous) = &previous {
            self.diff.push(LineKind::Removed, format!("-{name}  {previous}"));
        }
        if let Some(current) = &current {
            let how = match action {
                ReaderAction::KeyReplaced => "  (another public key under the same name)",
                ReaderAction::LineChanged => "  (the line has changed)",
                ReaderAction::Added | ReaderAction::Removed => "",
            };
            let validity = match is_authentic {
                Some(true) => "",
                Some(false) => "  (not authentic: this line was not written with the file's key)",
                None if !gives_access => {
                    "  (gives no access: this line is for another encryption key)"
                }
                None => "  (not checked, because you have no access)",
            };
            self.diff.push(LineKind::Added, format!("+{name}  {current}{how}{validity}"));
        }
        self.readers.push(ChangedReader {
            file: path.clone(),
            name,
            action,
            previous_fingerprint: previous,
            fingerprint: current,
            is_genuine: is_authentic,
        });
    }
}

fn describe_key_change(change: &DataKeyChange) -> String {
    let [old, new] = [&change.previous_id, &change.current_id].map(|id| &id[..SHORT_KEY_ID_LENGTH]);
    let how = match change.succession {
        KeySuccession::Rotated => "changed by somebody who had the earlier key",
        KeySuccession::Retired => "an earlier key, which the first end has retired",
        KeySuccession::Unproven => "replaced, with no proof that its creator had the earlier key",
        KeySuccession::Unknown => "changed; without access, its proof cannot be checked",
    };
    format!("encryption key {old} -> {new}: {how}")
}
