//! Turns the entries of a template into the entries of an env file.

use std::collections::BTreeMap;

use crate::error::Result;
use crate::format::{Document, Dynamic, EditOp, Entry, ExpansionRequest};
use crate::project::Project;
use crate::value::Value;

/// The value to write for `entry`. Dynamic references such as `${timestamp}` are replaced by their
/// current values. Everything else stays as it is written in `template`.
pub fn render_entry(project: &Project, template: &Document, entry: &Entry) -> Result<EditOp> {
    let raw_value = template.raw_value(&entry.key).unwrap_or_default();
    if let Some(target) = entry.template.as_file() {
        project.sources.check_reference_can_be_copied(&template.path, target)?;
        return Ok(EditOp::Raw(raw_value));
    }
    if !entry.template.needs_git_env() {
        return Ok(EditOp::Raw(raw_value));
    }
    let mut refers_to_variables = false;
    let expanded = entry.template.expand_with(&mut |request| match request {
        ExpansionRequest::Dynamic(dynamic) => project.sources.dynamic_value(dynamic).map(Some),
        _ => {
            refers_to_variables = true;
            Ok(None)
        }
    })?;
    if !refers_to_variables {
        return Ok(EditOp::Literal(expanded));
    }

    // References to variables must stay, so replace only the dynamic references in the raw text.
    let mut text = raw_value.expose().to_owned();
    let escaped_quote = if template.quoted_range(entry).is_some() { "\\\"" } else { "\"" };
    for dynamic in Dynamic::ALL {
        let reference = dynamic.reference_text();
        // Go from the end to the start, so that a replacement does not move the remaining matches.
        let starts: Vec<_> = text.rmatch_indices(reference).map(|(start, _)| start).collect();
        for start in starts {
            let is_escaped = text[..start].ends_with('\\');
            if !is_escaped {
                let value = project.sources.dynamic_value(dynamic)?;
                let value = value.expose().replace('$', r"\$").replace('"', escaped_quote);
                text.replace_range(start..start + reference.len(), &value);
            }
        }
    }
    Ok(EditOp::Raw(Value::new(text)))
}

/// A copy of `template` that keeps its comments, and has exactly the keys in `values`. The other
/// keys are removed, because they are defined elsewhere, for example in a parent directory.
pub fn copy_with_values(template: Document, values: &[(String, EditOp)]) -> Result<Document> {
    let values_by_key: BTreeMap<_, _> =
        values.iter().map(|(key, value)| (key.as_str(), value)).collect();
    let mut changes = Vec::new();
    for (key, entry) in template.by_key() {
        let unchanged = EditOp::Raw(Value::new(&template.text.expose()[entry.value.clone()]));
        match values_by_key.get(key).copied() {
            None => changes.push((key.to_owned(), EditOp::Unset)),
            Some(value) if *value != unchanged => changes.push((key.to_owned(), value.clone())),
            Some(_) => {}
        }
    }
    changes.extend(values.iter().filter(|(key, _)| template.get(key).is_none()).cloned());
    template.edit_all(&changes)
}
