//! Collects the secrets of file versions from git, which this clone may never have had, and the
//! settings that made them secrets.

use super::version_reader::VersionReader;
use crate::config::Config;
use crate::diagnostic::QueryNote;
use crate::error::Result;
use crate::format::{FileFormat, decode};
use crate::fs::TreePath;
use crate::project::{Project, Selection};
use crate::secret::Secrets;
use crate::store::{FileVersion, State};
use crate::value::{Content, Value};

/// Parses the settings file of a commit. If it is invalid, the user gets a note.
pub fn committed_settings(project: &Project, content: Result<Content>) -> Option<Config> {
    let settings = content.and_then(|content| {
        let (text, _) = decode(content.expose()).unzip();
        Config::parse(&project.repo().root, &text.unwrap_or_default())
    });
    let note = |cause| project.notes.note(QueryNote::RevisionSettingsIgnored { cause });
    settings.map_err(|error| note(error.message)).ok()
}

/// `project`, in which everything is a secret that one of the `settings` makes a secret. Anyone may
/// have written a commit, so its `secret = false` has no effect.
pub fn with_secrets_of<'a>(
    project: &Project,
    settings: impl IntoIterator<Item = &'a Config>,
) -> Project {
    let mut config = project.config.clone();
    let mut rules = config.scan.rules.to_vec();
    for other in settings {
        let declared = other.secrets.iter().filter(|(_, is_secret)| **is_secret);
        config.secrets.extend(declared.map(|(name, _)| (name.clone(), true)));
        config.scan.secret_names.extend(other.scan.secret_names.iter().cloned());
        for rule in other.scan.rules.iter() {
            if !rules.iter().any(|known| known.pattern.as_str() == rule.pattern.as_str()) {
                rules.push(rule.clone());
            }
        }
    }
    config.scan.rules = rules.into();
    config.scan.secret_names.sort();
    config.scan.secret_names.dedup();
    project.with_config(config)
}

/// Adds the secrets of `files`, which belong together and so may refer to each other.
pub fn collect_secrets_of_files<'a>(
    masking: &Project,
    selection: &Selection,
    reader: &mut VersionReader,
    files: impl IntoIterator<Item = (&'a TreePath, &'a Content)>,
    secrets: &mut Secrets,
) {
    let mut versions = Vec::new();
    for (path, content) in files {
        match (reader.parse(path, Some(content)), decode(content.expose())) {
            (Ok(version), _) => versions.push(version),
            (Err(_), Some((text, _))) if !FileFormat::of(path).has_envelope() => {
                secrets.collect_from_unparsed_file(&masking.classifier, &Value::new(text));
            }
            (Err(_), _) => {}
        }
    }
    collect_secrets_of_versions(masking, selection, &versions, secrets);
}

/// Like `collect_secrets_of_files`, for files that have been parsed.
pub fn collect_secrets_of_versions<'a>(
    project: &Project,
    selection: &Selection,
    versions: impl IntoIterator<Item = &'a FileVersion>,
    secrets: &mut Secrets,
) {
    let mut layers = State::default();
    for document in versions.into_iter().map(|version| &*version.document) {
        if document.decryption_error.is_some() {
            secrets.collect_from_entries(&project.classifier, document.readable_entries());
            continue;
        }
        secrets.collect_from_document(&project.classifier, document);
        let format = document.format();
        if format.defines_variables()
            && !format.has_envelope()
            && document.text.expose().contains('$')
        {
            // Anyone may have written a commit, so its references must not make git env read a file.
            let text = document.text.expose().replace("$file:", "file:");
            layers.set_content(&document.path, Content::new(text));
        }
    }
    project.notes.muted(|| project.collect_secrets(selection, secrets, &[&layers]));
}
