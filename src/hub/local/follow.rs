//! Makes the values that point at a moved port follow it.
//!
//! An ignored file is edited in place. A committed or encrypted value gets an override in an ignored
//! layer. The store has a fingerprint of each such override, so that a later sync can renew it, and
//! can tell it from a value that the user wrote.

use std::collections::{BTreeMap, BTreeSet};

use super::addresses::ports_in;
use super::generated::{FileKey, remove_keys};
use super::places::Place;
use super::port_map::PortMap;
use super::writer::Writer;
use crate::diagnostic::HubNote;
use crate::error::Result;
use crate::format::{Document, EditOp, Entry, FileFormat};
use crate::fs::TreePath;
use crate::secret::Redactor;
use crate::service::is_local_port;
use crate::store::State;
use crate::value::Value;

/// A longer word in an encrypted address may be a token, such as the path of a webhook.
const LONGEST_PLAIN_WORD: usize = 12;

/// Names the keys that followed a port, unless `file` already had these values.
pub fn note_followers(
    writer: &Writer,
    state: &State,
    file: &TreePath,
    keys: &[&str],
) -> Result<()> {
    let (old, new) = (writer.before.document(file)?, state.document(file)?);
    let changed = keys.iter().filter(|key| !Entry::have_same_value(old.get(key), new.get(key)));
    let keys = printable_keys(&new, changed.copied());
    if !keys.is_empty() {
        writer.project.notes.note(HubNote::ValuesFollowPorts { file: file.to_string(), keys });
    }
    Ok(())
}

pub fn printable_keys<'a>(document: &Document, keys: impl Iterator<Item = &'a str>) -> Vec<String> {
    let redactor = Redactor::by_shape();
    keys.map(|key| redactor.stored_key(document, key)).collect()
}

/// Edits the ignored files. A value that came from `source` is translated with `from_source`, and
/// any other value with `moved`.
pub fn follow_in_place(
    writer: &Writer,
    source: &State,
    from_source: &PortMap,
    moved: &PortMap,
    state: &mut State,
) -> Result<()> {
    let project = writer.project;
    if from_source.is_empty() && moved.is_empty() {
        return Ok(());
    }
    for document in Vec::from_iter(state.documents()) {
        let file = &document.path;
        let original = source.readable_document(file).ok();
        let mut edits = Vec::new();
        for (key, entry) in document.by_key() {
            let original = original.as_ref().and_then(|original| original.get(key));
            let is_copy = !from_source.is_empty() && Entry::have_same_value(original, Some(entry));
            let ports = if is_copy { from_source } else { moved };
            if !entry.via_alias
                && !is_local_port(&project.config, key)
                && let Some(value) = ports.follow(state, &document, key)
            {
                edits.push((key.to_owned(), EditOp::Raw(value)));
            }
        }
        let keys: Vec<_> = edits.iter().map(|(key, _)| key.as_str()).collect();
        // What the sync has copied is translated even in a file that it would not choose by itself.
        let is_changed = state.content(file) != writer.before.content(file);
        if edits.is_empty() || writer.is_excluded(file) {
            continue;
        } else if is_changed || writer.can_write(state, file) {
            state.set_document(Document::clone(&document).edit_all(&edits)?.into())?;
            note_followers(writer, state, file, &keys)?;
        } else if document.format().is_standalone_config() && !moved.is_empty() {
            // Such a file has no layer above it.
            let keys = printable_keys(&document, keys.into_iter());
            project.notes.note(HubNote::ValuesCannotFollow { file: file.to_string(), keys });
        }
    }
    Ok(())
}

/// Whether an encrypted value is only a port or an address, with nothing in it that could be secret.
fn is_plain_address(writer: &Writer, key: &str, value: &Value) -> bool {
    let text = value.expose();
    let mut words = text.split(|c: char| !c.is_ascii_alphanumeric() && c != '-' && c != '_');
    [writer.classifier, writer.source_classifier]
        .iter()
        .all(|classifier| classifier.strict().secrets_in(key, value).is_empty())
        && !text.contains(['@', '?', '#', '=', ' ', '\n', '$'])
        && words.all(|word| word.len() <= LONGEST_PLAIN_WORD)
}

/// Overrides each value in a committed or encrypted layer that points at a port of `ports`, and
/// removes those of the `earlier` overrides that are no longer needed. Returns the overrides.
pub fn override_shared_values(
    writer: &Writer,
    places: &[Place],
    ports: &PortMap,
    earlier: &[FileKey],
    state: &mut State,
) -> Result<Vec<FileKey>> {
    let project = writer.project;
    let mut outdated = earlier.to_vec();
    outdated.retain(|(file, _)| writer.can_write(state, file));
    // The layers as they would be without the earlier overrides. Those stay in `state`, so that an
    // override that is still right keeps its line.
    let mut layers = state.clone();
    remove_keys(&mut layers, &outdated)?;
    let mut overrides = Vec::new();
    let mut followers = BTreeMap::<TreePath, Vec<String>>::new();
    let mut left_behind = BTreeMap::<String, BTreeSet<String>>::new();
    for place in places.iter().filter(|_| !ports.is_empty()) {
        let resolved = place.resolve(project, &layers).unwrap_or_default();
        for definition in resolved.effective_definitions() {
            let key = &definition.name;
            let Some(file) = definition.source.file() else { continue };
            let is_derived = project.config.rules.get(key).is_some_and(|it| it.derived.is_some());
            if writer.is_private(file) || is_derived || is_local_port(&project.config, key) {
                continue;
            }
            let Ok(document) = layers.readable_document(file) else {
                project.notes.note(HubNote::EncryptedValuesNotChecked { file: file.to_string() });
                continue;
            };
            let Some(value) = ports.follow(&layers, &document, key) else { continue };
            let is_encrypted = FileFormat::of(file).has_envelope()
                || project.encryption_tool(&layers, file)?.is_some();
            let is_plain = |value: &Value| is_plain_address(writer, key, value);
            let may_copy = !is_encrypted || definition.value.as_ref().is_some_and(is_plain);
            let destination = writer.layer_above(&layers, place, Some(file)).filter(|_| may_copy);
            let Some(destination) = destination else {
                left_behind.entry(file.to_string()).or_default().insert(key.clone());
                continue;
            };
            let edit = EditOp::Raw(value);
            destination.edit(&mut layers, key, &edit)?;
            destination.edit(state, key, &edit)?;
            let file = &destination.file;
            outdated.retain(|(other_file, other_key)| other_file != file || other_key != key);
            overrides.push((file.clone(), key.clone()));
            followers.entry(file.clone()).or_default().push(key.clone());
        }
    }
    for (file, keys) in &followers {
        note_followers(writer, state, file, &Vec::from_iter(keys.iter().map(String::as_str)))?;
    }
    for (file, keys) in left_behind {
        project.notes.note(HubNote::ValuesCannotFollow { file, keys: Vec::from_iter(keys) });
    }
    let (needed, unneeded): (Vec<_>, Vec<_>) =
        outdated.into_iter().partition(|it| is_still_needed(writer, places, ports, &layers, it));
    remove_keys(state, &unneeded)?;
    overrides.extend(needed);
    Ok(overrides)
}

/// Whether the app would get a port that is not this work tree's without the override. That is so if
/// it replaces a default in the code, or a value whose port the main work tree has left.
fn is_still_needed(
    writer: &Writer,
    places: &[Place],
    ports: &PortMap,
    layers: &State,
    (file, key): &FileKey,
) -> bool {
    let place = places.iter().find(|place| *place.directory() == file.parent());
    let Some(resolved) = place.and_then(|it| it.resolve(writer.project, layers)) else {
        return false;
    };
    let Some(definition) = resolved.get(key) else { return true };
    let numbers = definition.value.as_ref().map(|it| ports_in(key, it)).unwrap_or_default();
    let is_needed = definition.source.file().is_some_and(|file| !writer.is_private(file))
        && !numbers.is_empty()
        && !numbers.iter().any(|number| ports.leads_to(*number));
    if is_needed {
        let keys = vec![key.clone()];
        writer.project.notes.note(HubNote::KeptOwnAddresses { file: file.to_string(), keys });
    }
    is_needed
}
