//! Follows a `$file:` reference to its value, which may itself be built from references.

use std::path::{Path, PathBuf};

use super::dynamic::DynamicValues;
use super::files::ReferencedFiles;
use super::request::unavailable;
use super::target::FileTarget;
use crate::diagnostic::ProjectHint;
use crate::error::{Error, Result};
use crate::format::{
    Document, EncryptionTool, Entry, ExpansionRequest, FileFormat, decode, is_within,
};
use crate::fs::TreePath;
use crate::secret::{Classifier, LoginFormat, PastSecrets, Redactor, Secrets, find_tokens};
use crate::store::State;
use crate::value::{Content, Value};

/// The maximum number of keys that may be expanded for one `$file:` reference.
const MAX_STEPS: usize = 64;

/// Follows one `$file:` reference, and all references that its value contains.
pub struct ReferenceFollower<'a> {
    files: &'a ReferencedFiles,
    dynamic: &'a DynamicValues,
    classifier: &'a Classifier,
    state: &'a State,
    /// The keys whose expansion has started and not finished. It is used to detect cycles.
    in_progress: Vec<KeyInProgress>,
    /// The number of keys that have been expanded.
    steps: usize,
    /// Checks each value for secrets. It is set only by `detecting_secrets`.
    redactor: Option<Redactor>,
    /// Whether a secret was read. It stays `false` without `detecting_secrets`.
    pub found_secret: bool,
}

struct KeyInProgress {
    real_path: PathBuf,
    key: String,
    /// `PATH:KEY` as the reference writes it, for messages.
    display_name: String,
}

impl<'a> ReferenceFollower<'a> {
    pub fn new(
        files: &'a ReferencedFiles,
        dynamic: &'a DynamicValues,
        classifier: &'a Classifier,
        state: &'a State,
    ) -> Self {
        Self {
            files,
            dynamic,
            classifier,
            state,
            in_progress: Vec::new(),
            steps: 0,
            redactor: None,
            found_secret: false,
        }
    }

    /// Makes this follower check each value that it reads, and set `found_secret` for a secret.
    pub fn detecting_secrets(self) -> Self {
        let redactor =
            Redactor::new(self.classifier.strict(), &Secrets::default(), &PastSecrets::default());
        Self { redactor: Some(redactor), ..self }
    }

    /// Sets `found_secret` if `key` or a key nested in it has a secret. A commit hash or an id
    /// looks random, but does not count as a secret.
    fn detect_secret_in_key(&mut self, document: &Document, key: &str) {
        let Some(redactor) = &self.redactor else { return };
        let is_secret = |entry: &Entry| {
            let value = document.unexpanded_value(entry);
            let is_identifier = self.classifier.strict().is_identifier(&entry.key, &value)
                && find_tokens(value.expose().as_bytes()).is_empty();
            redactor.masks_entry(document, entry) && !is_identifier
        };
        self.found_secret |= if document.get(key).is_some() {
            document.entries_of(key).any(is_secret)
        } else {
            document.entries.iter().filter(|entry| is_within(&entry.key, key)).any(is_secret)
        };
    }

    /// Sets `found_secret` if a whole file is or contains a secret. This is decided by its content,
    /// its written name and its real name.
    fn detect_secret_in_file(&mut self, target: &FileTarget, content: &Value) {
        let Some(redactor) = &self.redactor else { return };
        let real_name = target.real_path.file_name().unwrap_or_default().to_string_lossy();
        let directory = target.real_path.parent().unwrap_or(&target.real_path).to_string_lossy();
        self.found_secret |= LoginFormat::of_file(&directory, &real_name.to_lowercase()).is_some()
            || redactor.is_secret(&target.written_path, content)
            || redactor.is_secret(&real_name, content)
            || redactor.text(content).as_str() != content.expose();
    }

    /// The value of a reference in `referring_file`. `target_text` is the part after `$file:`.
    pub fn follow(&mut self, referring_file: &Path, target_text: &Value) -> Result<Value> {
        let target = FileTarget::parse(referring_file, target_text);
        self.files.check_may_read(referring_file, &target)?;
        self.files.targets.borrow_mut().insert(target.unresolved_path.clone());
        let content = self.read_unencrypted(&target)?;
        let path = &target.written_path;
        let value = match &target.key {
            Some(key) => {
                let document = self.files.document(&target, &content)?;
                let value = self.expand_key(&target, &document, &document.normalize_key(key)?)?;
                value.ok_or_else(|| unavailable(format!("{path} has no value for {key}")))?
            }
            None => {
                let (text, _) = decode(content.expose())
                    .ok_or_else(|| unavailable(format!("{path} is not text")))?;
                let value = Value::new(text.trim_end_matches(['\r', '\n']));
                self.detect_secret_in_file(&target, &value);
                value
            }
        };
        if let Some(tool) = EncryptionTool::found_in(value.expose().as_bytes()) {
            return Err(encrypted_by_tool_error(&target, tool));
        }
        if value.expose().contains('\0') {
            return Err(unavailable(format!(
                "the value in {path} contains a NUL byte, which is not allowed in a variable"
            )));
        }
        Ok(value)
    }

    /// The content of the target file. Fails if git env or another tool encrypts the whole file.
    fn read_unencrypted(&self, target: &FileTarget) -> Result<Content> {
        let name = target.real_path.file_name().and_then(TreePath::new);
        if name.as_ref().is_some_and(|name| FileFormat::of(name).has_envelope()) {
            let path = &target.written_path;
            let message = format!("{path} is encrypted, and `$file:` reads only plain files");
            return Err(unavailable(message).hint(ProjectHint::ReferToEncryptedValueByName));
        }
        // Prefer the version in the state, so that a planned change to the file takes effect.
        let tree_path = self.files.tree_path(&target.real_path);
        let content = match tree_path.as_ref().and_then(|path| self.state.content(path)) {
            Some(content) => content.clone(),
            None => self.files.content(target)?,
        };
        match EncryptionTool::of_whole_file(&name.unwrap_or_default(), content.expose()) {
            Some(tool) => Err(encrypted_by_tool_error(target, tool)),
            None => Ok(content),
        }
    }

    /// The expanded value of `key` in the target file. A `${NAME}` in the value refers to another
    /// key of the same file, and not to the layers.
    fn expand_key(
        &mut self,
        target: &FileTarget,
        document: &Document,
        key: &str,
    ) -> Result<Option<Value>> {
        self.detect_secret_in_key(document, key);
        let Some(entry) = document.get(key) else { return Ok(document.raw_value(key)) };
        self.start_key(target, key)?;
        let value = entry.template.expand_with(&mut |reference| match reference {
            ExpansionRequest::Variable { name, .. } if name != key => {
                self.expand_key(target, document, name)
            }
            ExpansionRequest::Variable { .. } => Ok(None),
            ExpansionRequest::Dynamic(dynamic) => self.dynamic.get(dynamic).map(Some),
            ExpansionRequest::File(target_text) => {
                self.follow(&target.real_path, target_text).map(Some)
            }
            ExpansionRequest::Missing { name, .. } => {
                Err(unavailable(format!("{} has no value for {name}", target.written_path)))
            }
        });
        self.in_progress.pop();
        value.map(Some)
    }

    /// Adds `key` to `in_progress`. Fails on a cycle, and after too many steps.
    fn start_key(&mut self, target: &FileTarget, key: &str) -> Result<()> {
        let display_name = format!("{}:{key}", target.written_path);
        let is_same =
            |other: &KeyInProgress| other.real_path == target.real_path && other.key == key;
        if let Some(start) = self.in_progress.iter().position(is_same) {
            let cycle: Vec<_> =
                self.in_progress[start..].iter().map(|step| step.display_name.as_str()).collect();
            let cycle = cycle.join(" -> ");
            return Err(unavailable(format!("references form a cycle: {cycle} -> {display_name}")));
        }
        self.steps += 1;
        if self.steps > MAX_STEPS {
            return Err(unavailable(format!(
                "{display_name} is reached through more than {MAX_STEPS} references"
            )));
        }
        let real_path = target.real_path.clone();
        self.in_progress.push(KeyInProgress { real_path, key: key.to_owned(), display_name });
        Ok(())
    }
}

fn encrypted_by_tool_error(target: &FileTarget, tool: EncryptionTool) -> Error {
    let path = &target.written_path;
    unavailable(format!(
        "{path} is encrypted by {}, and `$file:` reads only plain values",
        tool.name()
    ))
}
