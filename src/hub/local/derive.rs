//! Writes the values that a rule such as `local = "shop_${git:worktree}"` derives for a work tree.

use std::collections::BTreeSet;

use super::generated::{FileKey, derived_fingerprint};
use super::places::Place;
use super::port_map::PortMap;
use super::tree::Tree;
use super::writer::{Destination, Writer};
use crate::check::browser_prefix;
use crate::config::Rule;
use crate::diagnostic::HubNote;
use crate::edit::ValueFormatter;
use crate::error::Result;
use crate::format::{Dynamic, EditOp, ExpansionRequest, FileFormat, Template};
use crate::fs::TreePath;
use crate::project::Selection;
use crate::resolve::{Definition, Resolved};
use crate::store::State;
use crate::value::Value;

/// The start of the variables that only Compose itself reads.
const COMPOSE_PREFIX: &str = "COMPOSE_";

/// A rule's text with its references replaced.
struct Expansion {
    value: Value,
    /// Whether the value may be written as it is. Each secret in it must come from a plain file,
    /// and must still be recognised as a secret there.
    can_be_written: bool,
}

pub struct Deriver<'a> {
    pub writer: &'a Writer<'a>,
    pub selection: &'a Selection,
    pub places: &'a [Place],
    /// The work trees whose values this one must not keep.
    pub others: &'a [&'a Tree],
    /// Translates the ports that the settings and the committed files name.
    pub ports: &'a PortMap,
    /// The keys that have had their own value before.
    pub earlier: &'a [FileKey],
}

impl Deriver<'_> {
    /// Returns the fingerprints of the keys that have their own value now.
    pub fn write_values(&self, state: &mut State) -> Result<BTreeSet<String>> {
        let project = self.writer.project;
        let mut rules = Vec::new();
        for (key, rule) in &project.config.rules {
            let Some(text) = &rule.derived else { continue };
            let name = project.sources.dynamic_value(Dynamic::Worktree)?;
            let text = Value::new(text.replace(Dynamic::Worktree.reference_text(), name.expose()));
            let text = self.ports.translate(&TreePath::default(), &text, || false).unwrap_or(text);
            rules.push((key, rule, text));
        }
        // A value can use another derived value, so that one is written first.
        rules.sort_by_key(|(_, rule, text)| (text.expose().contains('$'), rule.line));
        let mut fingerprints = BTreeSet::new();
        for (key, rule, text) in rules {
            let files = self.write_key(key, rule, &text, state)?;
            fingerprints.extend(files.iter().map(|file| derived_fingerprint(file, key)));
            self.note_urls_with_other_value(key, state);
        }
        Ok(fingerprints)
    }

    /// Names each URL such as `postgres://localhost/shop`, which still ends in the value that `key`
    /// has in another work tree. The two may be equal by chance, so the URL is not changed.
    fn note_urls_with_other_value(&self, key: &str, state: &State) {
        let project = self.writer.project;
        let others = self.others.iter().flat_map(|tree| &tree.derived).filter(|it| it.key == key);
        let names: BTreeSet<_> = others.map(|it| it.value.expose()).collect();
        if names.is_empty() || key.starts_with(COMPOSE_PREFIX) {
            return;
        }
        let resolved: Vec<_> =
            self.places.iter().filter_map(|it| it.resolve(project, state)).collect();
        let own: Vec<_> = resolved.iter().filter_map(|it| it.get(key)?.value.as_ref()).collect();
        for definition in resolved.iter().flat_map(Resolved::effective_definitions) {
            if let Some(file) = definition.source.file()
                && let Some(name) = definition.value.as_ref().and_then(database_in_url)
                && names.contains(name)
                && own.iter().all(|value| value.expose() != name)
            {
                let (file, url, key) = (file.to_string(), definition.name.clone(), key.to_owned());
                project.notes.note(HubNote::UrlKeepsOtherValue { file, url, key });
            }
        }
    }

    /// Returns the files in which `key` has this work tree's own value.
    fn write_key(
        &self,
        key: &str,
        rule: &Rule,
        text: &Value,
        state: &mut State,
    ) -> Result<Vec<TreePath>> {
        let Self { writer, places, .. } = *self;
        let project = writer.project;
        let original = state.clone();
        let file_in = |place: &Place, state: &State| {
            place.resolve(project, state)?.get(key)?.source.file().cloned()
        };
        let is_set_anywhere = places.iter().any(|place| file_in(place, &original).is_some());
        let (mut written, mut kept) = (Vec::new(), Vec::new());
        let has_compose = places.iter().any(|place| place.has_compose);
        for place in places {
            let Some(resolved) = place.resolve(project, state) else { continue };
            let definition = resolved.get(key);
            let file = definition.and_then(|definition| definition.source.file());
            let destination = if is_set_anywhere {
                let Some((definition, file)) = definition.zip(file) else { continue };
                if written.contains(file) {
                    continue;
                } else if writer.had_own_value(file, key)
                    && !self.is_outdated(place, definition, file, text, &resolved)
                {
                    kept.extend((!writer.is_excluded(file)).then(|| file.clone()));
                    continue;
                }
                writer.destination(state, place, Some(file))
            } else {
                let is_wanted = if !rule.dirs.is_empty() {
                    rule.dirs.contains(place.directory())
                } else if key.starts_with(COMPOSE_PREFIX) {
                    (place.has_compose || !has_compose)
                        && file.is_none_or(|it| has_compose && it.parent() != *place.directory())
                } else {
                    // An app's own loader may not look in the directories above it.
                    file.is_none_or(|it| !place.scope.app_finds_file(&project.config, state, it))
                };
                // Only some packages may have the variables that the value uses.
                if !is_wanted || self.expand(key, text, &resolved).is_none() {
                    continue;
                }
                writer.layer_above(state, place, file)
            };
            let Some(destination) = destination else {
                if writer.only_files.is_none() {
                    project.notes.note(HubNote::NoFileForLocalValue { key: key.to_owned() });
                }
                continue;
            };
            if self.write_value(place, &destination, key, text, &resolved, state)? {
                let (key, file) = (key.to_owned(), destination.file.to_string());
                project.notes.note(HubNote::DerivedValue { key, file });
                written.push(destination.file);
            } else {
                project.notes.note(HubNote::ValueNotDerived { key: key.to_owned() });
            }
        }
        if !is_set_anywhere && written.is_empty() && writer.only_files.is_none() {
            project.notes.note(HubNote::ValueNotDerived { key: key.to_owned() });
        }
        Ok([written, kept].concat())
    }

    /// Whether the work tree's own `definition` must be replaced. That is so if it has always been
    /// another work tree's value, or if it holds a copy of a variable that the sync changes.
    fn is_outdated(
        &self,
        place: &Place,
        definition: &Definition,
        file: &TreePath,
        text: &Value,
        resolved: &Resolved,
    ) -> bool {
        let (writer, key) = (self.writer, &definition.name);
        let expand = |resolved: &Resolved| self.expand(key, text, resolved).map(|it| it.value);
        let wanted = expand(resolved);
        if writer.is_excluded(file) || definition.value == wanted {
            return false;
        }
        let Some(earlier) = place.resolve(writer.project, writer.before) else { return false };
        let Some(old) = earlier.get(key).and_then(|it| it.value.as_ref()) else { return false };
        let mut others = self.others.iter().flat_map(|tree| &tree.derived);
        let is_shared = others.any(|other| {
            let translated = self.ports.translate(file, &other.value, || false);
            (&other.key, &other.directory) == (key, place.directory())
                && (other.value == *old || translated.as_ref() == Some(old))
        });
        let is_first_time = !self.earlier.contains(&(file.clone(), key.clone()));
        (is_shared && is_first_time)
            || old.expose().is_empty()
            || expand(&earlier).as_ref() == Some(old)
    }

    /// Returns `None` if a variable that `text` needs has no value. The settings are not trusted, so
    /// no file and no variable of the shell is read, and no secret gets a name that browsers see.
    fn expand(&self, key: &str, text: &Value, resolved: &Resolved) -> Option<Expansion> {
        let project = self.writer.project;
        let classifier = &project.classifier;
        let (mut is_complete, mut is_from_plain_files) = (true, true);
        let mut secrets = Vec::new();
        let value = Template::parse(text.expose()).expand_with(&mut |request| {
            let ExpansionRequest::Variable { name, is_expected } = request else {
                is_complete = false;
                return Ok(None);
            };
            let Some(definition) = resolved.get(name) else {
                is_complete &= !is_expected;
                return Ok(None);
            };
            // A fetched value is never written to a file, and a reference cannot be extended.
            is_complete &= definition.failure.is_none()
                && !definition.has_reference
                && !definition.needs_fetching;
            let file = definition.source.file();
            // The pieces come from references, from `$file:` or from an encrypted file.
            is_from_plain_files &= definition.secret_pieces.is_empty()
                && file.is_some_and(|file| {
                    !FileFormat::of(file).has_envelope()
                        && project.repo().is_unlocked_git_crypt(file).is_ok_and(|is| !is)
                });
            secrets.extend(definition.value.iter().flat_map(|it| classifier.secrets_in(name, it)));
            Ok(definition.value.clone())
        });
        let is_exposed =
            browser_prefix(key).is_some() && !(secrets.is_empty() && is_from_plain_files);
        let value = value.ok().filter(|_| is_complete && !is_exposed)?;
        let masked = self.writer.classifier.secrets_in(key, &value);
        let is_masked =
            |secret: &Value| masked.iter().any(|it| it.expose().contains(secret.expose()));
        Some(Expansion {
            can_be_written: is_from_plain_files && secrets.iter().all(is_masked),
            value,
        })
    }

    /// Writes `text` with its references if every loader expands them correctly, and otherwise its
    /// value. Returns `false` if neither can be written.
    fn write_value(
        &self,
        place: &Place,
        destination: &Destination,
        key: &str,
        text: &Value,
        resolved: &Resolved,
        state: &mut State,
    ) -> Result<bool> {
        let Self { writer, selection, .. } = *self;
        let project = writer.project;
        let Some(expansion) = self.expand(key, text, resolved) else { return Ok(false) };
        if !Template::parse(text.expose()).is_constant() {
            let mut trial = state.clone();
            let loaders = project.loaders_of(selection, &destination.file, state);
            if loaders.iter().all(|loader| loader.expands_references())
                && destination.edit(&mut trial, key, &EditOp::Template(text.clone())).is_ok()
                && let Some(result) = place.resolve(project, &trial)
                && result.get(key).and_then(|it| it.value.as_ref()) == Some(&expansion.value)
            {
                *state = trial;
                return Ok(true);
            }
        }
        if !expansion.can_be_written {
            return Ok(false);
        }
        let document = &state.document(&destination.file)?;
        let formatter = ValueFormatter { project, selection, state, document, key };
        let Ok(edit) = formatter.format(&EditOp::Literal(expansion.value)) else {
            return Ok(false);
        };
        destination.edit(state, key, &edit)?;
        Ok(true)
    }
}

/// The last part of the path of a URL that is not for the web.
fn database_in_url(url: &Value) -> Option<&str> {
    let (scheme, rest) = url.expose().split_once("://")?;
    let (_, name) = rest.split(['?', ';']).next()?.rsplit_once('/')?;
    (!name.is_empty() && !["http", "https", "ws", "wss"].contains(&scheme)).then_some(name)
}
