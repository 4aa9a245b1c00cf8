//! The two phases of resolving: list the definitions in the layers, then expand their references.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use super::expand::Expander;
use super::propagate::propagate_failures;
use super::resolved::ParseWarning;
use super::stack::{LayerStack, Slot};
use super::tool_layers::{
    is_opaque_layer, tool_layer_slots, unread_layers, variables_without_tool,
};
use super::{Definition, Failure, Resolved, Source};
use crate::diagnostic::ProjectNote;
use crate::error::{Error, Result};
use crate::format::{
    Document, Entry, Label, Loader, LoaderResult, Template, is_only_secret_reference,
};
use crate::fs::TreePath;
use crate::source::{Answers, Request};
use crate::value::MASK;

/// The layers after they are read, and before their references are expanded.
pub struct Resolution<'a> {
    stack: LayerStack<'a>,
    slots: Vec<Slot>,
    warnings: Vec<ParseWarning>,
}

impl<'a> Resolution<'a> {
    /// Lists the definitions in `stack`. If the caller needs only `key`, the other variables of the
    /// files may be left out.
    pub fn prepare(key: Option<&str>, stack: LayerStack<'a>) -> Result<Self> {
        let document = |path| {
            if is_opaque_layer(stack, path) {
                Ok(None)
            } else {
                stack.state.document(path).map(Some)
            }
        };
        let documents: Vec<_> = stack.files.iter().map(document).collect::<Result<_>>()?;
        let only_key = key.filter(|key| can_resolve_alone(key, &documents));
        let mut resolution = Self { stack, slots: Vec::new(), warnings: Vec::new() };
        for (layer, (path, document)) in stack.files.iter().zip(&documents).enumerate() {
            match document {
                Some(document) => resolution.add_file(layer, path, document, only_key),
                None => resolution.slots.extend(tool_layer_slots(stack, layer, path, &[])),
            }
        }
        stack.add_overriding_slots(&mut resolution.slots);
        Ok(resolution)
    }

    fn warn_about_unparsed_lines(&mut self, path: &TreePath, document: &Document) {
        let loader = self.stack.loader;
        let lines: Vec<_> =
            document.invalid_lines(loader.as_slice()).map(|(line, _)| line).collect();
        if lines.is_empty() {
            return;
        }
        let strict_loader =
            loader.filter(|loader| loader.rejects_unknown_lines()).map(Loader::title);
        let note = ProjectNote::UnparsedLines { file: path.to_string(), lines, strict_loader };
        self.warnings.push(ParseWarning { key: None, note });
    }

    /// Adds a slot for each entry of a file, or only for the entries of `only_key`.
    fn add_file(
        &mut self,
        layer: usize,
        path: &TreePath,
        document: &Document,
        only_key: Option<&str>,
    ) {
        if let Some(variables) = variables_without_tool(document) {
            return self.slots.extend(tool_layer_slots(self.stack, layer, path, &variables));
        }
        self.warn_about_unparsed_lines(path, document);
        for entry in &document.entries {
            if only_key.is_some_and(|key| entry.key != key) {
                continue;
            }
            let mut template = self.read_entry(document, entry);
            let is_fully_secret = self.is_whole_value_secret(document, entry, template.as_ref());
            let source = Source::File { path: path.clone(), line: entry.line };
            let mut definition = Definition::new(&entry.key, source, None);
            if let Some(error) = document.read_error_for(entry) {
                definition.failure = Some(Failure::NoAccess(Rc::new(error.clone())));
                template = Some(Template::literal(MASK));
            }
            if template.is_some() {
                self.slots.push(Slot { is_fully_secret, ..Slot::new(layer, definition, template) });
            }
        }
    }

    /// The value of `entry` as the loader reads it, or `None` if the loader skips the entry. Adds a
    /// warning if the loader does not read what the line seems to say.
    fn read_entry(&mut self, document: &Document, entry: &Entry) -> Option<Template> {
        let reading_loader = match self.stack.loader {
            Some(loader) if entry.label != Some(Label::Encrypted) => loader,
            _ => return Some(entry.template.clone()),
        };
        // The loader never sees a reference that git env replaces with its secret.
        if document.has_unquoted_reference_with_hash(entry) && self.stack.fetches(&entry.key) {
            return Some(entry.template.clone());
        }
        let reading = match reading_loader.read(document, entry) {
            LoaderResult::Value(template)
                if !is_cut_short(reading_loader, document, entry, &template) =>
            {
                return Some(template);
            }
            unexpected => unexpected,
        };
        let loader = reading_loader.title();
        let file = document.path.to_string();
        let line = entry.line;
        let key = entry.key.clone();
        let (template, note) = match reading {
            LoaderResult::Skipped => {
                (None, ProjectNote::LoaderSkipsEntry { loader, file, line, key })
            }
            LoaderResult::Refused => (
                Some(entry.template.clone()),
                ProjectNote::LoaderRejectsEntry { loader, file, line, key },
            ),
            LoaderResult::Value(template) => {
                (Some(template), ProjectNote::LoaderCutsValue { loader, file, line, key })
            }
        };
        self.warnings.push(ParseWarning { key: Some(entry.key.clone()), note });
        template
    }

    /// Whether the value must be redacted even if it does not look like a secret. This holds for a
    /// value from an encrypted file. It is also true for a secret that the loader changes, because
    /// the remaining part may no longer be recognizable.
    fn is_whole_value_secret(
        &self,
        document: &Document,
        entry: &Entry,
        as_loaded: Option<&Template>,
    ) -> bool {
        let is_changed_secret = || {
            as_loaded != Some(&entry.template)
                && !self
                    .stack
                    .classifier
                    .secrets_in(&entry.key, &document.unexpanded_value(entry))
                    .is_empty()
        };
        (entry.label == Some(Label::Encrypted) || is_changed_secret())
            && !entry.is_only_reference()
            && !is_only_secret_reference(document.unexpanded_value(entry).expose())
    }

    /// The values that the layers need from outside.
    pub fn requests(&self) -> BTreeSet<Request> {
        let mut requests = BTreeSet::new();
        for Slot { definition, unexpanded, .. } in &self.slots {
            let Some(template) = unexpanded else { continue };
            requests.extend(template.dynamics().into_iter().map(Request::Dynamic));
            if let Some(target) = template.as_file() {
                requests.extend(definition.file_request(target, self.stack.classifier));
            }
        }
        requests
    }

    /// Expands the references. `answers` must have an answer for each request from `requests`.
    pub fn finish(self, answers: &Answers) -> Result<Resolved> {
        let Self { stack, slots, warnings } = self;
        let has_references = slots
            .iter()
            .filter_map(|slot| slot.unexpanded.as_ref())
            .any(|template| template.as_literal().is_none());
        // Only references use this index, so it stays empty if there are none.
        let mut slots_by_name = BTreeMap::<String, Vec<usize>>::new();
        if has_references {
            for (index, slot) in slots.iter().enumerate() {
                slots_by_name.entry(slot.definition.name.clone()).or_default().push(index);
            }
        }
        // Start with the highest layer, so that a cycle across two layers ends in the lower layer.
        let mut order: Vec<_> = (0..slots.len()).collect();
        order.sort_by_key(|index| Reverse(slots[*index].layer));
        let mut expander = Expander::new(slots, slots_by_name, stack, answers);
        for index in order {
            if let Err(error) = expander.expand(index, 0) {
                let Definition { name, source, .. } = &expander.slots[index].definition;
                let line = source.line().unwrap_or(0);
                return Err(Error::at(error.kind, source, line, format!("in {name}, {error}")));
            }
        }

        let mut by_name = BTreeMap::<String, Vec<Definition>>::new();
        for Slot { definition, .. } in expander.slots {
            by_name
                .entry(definition.name.clone())
                .or_insert_with(|| Vec::with_capacity(1))
                .push(definition);
        }
        if has_references {
            propagate_failures(&mut by_name);
            if stack.inherited_wins {
                by_name.values_mut().for_each(|all| share_secrets_with_shell_value(all));
            }
        }
        let resolved = Resolved { by_name, warnings, unread_layers: unread_layers(stack) };
        Ok(resolved.without_consent_variables())
    }
}

/// The shell's copy of a value such as `db/${WORD}` has the same secrets as that value.
fn share_secrets_with_shell_value(definitions: &mut [Definition]) {
    let Some(at) = definitions.iter().position(|it| it.source == Source::Inherited) else { return };
    let pieces: Vec<_> =
        definitions[..at].iter().flat_map(|it| &it.secret_pieces).cloned().collect();
    let Definition { value: Some(value), secret_pieces, .. } = &mut definitions[at] else { return };
    secret_pieces.extend(pieces.into_iter().filter(|it| value.expose().contains(it.expose())));
}

/// Whether `key` can be resolved without the other variables: a file sets it, and no value in any
/// file can contain a reference.
fn can_resolve_alone(key: &str, documents: &[Option<Rc<Document>>]) -> bool {
    let entries = || documents.iter().flatten().flat_map(|document| &document.entries);
    let may_have_reference = |entry: &Entry| {
        entry.loader_dependent.as_ref().is_some_and(|raw| raw.expose().contains('$'))
    };
    entries().any(|entry| entry.key == key)
        && !entries().any(may_have_reference)
        && documents.iter().all(|it| it.as_ref().is_some_and(|it| !it.is_encrypted_by_other_tool()))
}

/// Whether a loader drops a part of a literal value that contains a `#` or a `$`.
fn is_cut_short(loader: Loader, document: &Document, entry: &Entry, as_loaded: &Template) -> bool {
    if entry.loader_dependent.is_none() {
        return false;
    }
    let intended = loader.intended_template(document, entry);
    let Some(literal) = intended.as_literal() else { return false };
    literal.expose().contains(['#', '$'])
        && as_loaded.expand_without_variables().expose().len() < literal.expose().len()
}

#[cfg(test)]
mod tests {
    use serde_json::{Value as Json, json};

    use super::*;
    use crate::secret::Classifier;
    use crate::store::State;
    use crate::value::{Content, Variables};

    /// The test cases in which git env differs from a loader on purpose, each with its loaders.
    const KNOWN_DIFFERENCES: &[(&str, &[&str])] = &[
        // git env reports an error with the line number. These loaders lose or damage the value.
        ("unterminated", &["dotenv", "next", "vite", "python"]),
        // Compose rejects the file. git env reports the line, so that the rest can still be edited.
        ("junk_line", &["compose"]),
        ("required", &["compose"]),
        // git env loses only this line. python-dotenv loses the next line too.
        ("trailing_backslash", &["python"]),
        // Next.js overflows its stack.
        ("ref_self", &["next"]),
    ];

    /// The variables that git env resolves from `text` for `loader`, or the string "error".
    fn read_as(loader: Loader, text: &str) -> Json {
        let mut state = State::default();
        let path = TreePath::new(".env").unwrap();
        state.set_content(&path, Content::new(text));
        let stack = LayerStack {
            files: &[path],
            loader: Some(loader),
            state: &state,
            inherited: &Variables::new(),
            inherited_wins: false,
            profile: None,
            command_line: &[],
            time: None,
            fetched: None,
            fetches_references: true,
            rules: &BTreeMap::new(),
            classifier: &Classifier::default(),
        };
        let Ok(resolution) = Resolution::prepare(None, stack) else { return json!("error") };
        let Ok(resolved) = resolution.finish(&Answers::new()) else { return json!("error") };
        let mut notes = resolved.warnings.iter().map(|warning| &warning.note);
        if notes.any(|note| matches!(note, ProjectNote::LoaderRejectsEntry { .. })) {
            return json!("error");
        }
        let values = resolved.values().into_iter();
        values.map(|(name, value)| (name, json!(value.unwrap().expose()))).collect()
    }

    /// The result that the real `loader` gave for a test case.
    fn recorded_result(case: &Json, loader: Loader) -> Json {
        let mut readings = case["readings"].as_array().unwrap().iter();
        let reading = readings
            .find(|reading| reading["loaders"].as_array().unwrap().contains(&json!(loader.name())));
        let mut result = reading.unwrap()["result"].clone();
        if let Some(variables) = result.as_object_mut() {
            // An app cannot use a name that has no value, or that contains a byte order mark.
            variables.retain(|name, value| !value.is_null() && name.is_ascii());
        }
        result
    }

    #[test]
    fn results_match_each_loader_except_for_the_known_differences() {
        let cases: Vec<Json> =
            serde_json::from_str(include_str!("../../tests/data/dotenv-dialects.json")).unwrap();
        let mut differences = Vec::new();
        for case in &cases {
            for loader in
                [Loader::Dotenv, Loader::Next, Loader::Vite8, Loader::Python, Loader::Compose]
            {
                let text = case["text"].as_str().unwrap();
                if read_as(loader, text) != recorded_result(case, loader) {
                    differences.push((case["name"].as_str().unwrap(), loader.name()));
                }
            }
        }
        let mut expected: Vec<_> = KNOWN_DIFFERENCES
            .iter()
            .flat_map(|(case, loaders)| loaders.iter().map(|loader| (*case, *loader)))
            .collect();
        differences.sort_unstable();
        expected.sort_unstable();
        assert_eq!(differences, expected);
    }
}
