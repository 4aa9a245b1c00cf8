//! Reads a value in order to copy it to another file, which a different loader may read.

use crate::diagnostic::EditHint;
use crate::error::{Error, Kind, Result};
use crate::format::{Document, EditOp, LoaderResult};
use crate::project::{Project, Selection};
use crate::store::State;

/// Returns the edit operation that gives another file the value of `key` in `document`.
/// References to other variables stay references.
pub fn copy_value(
    project: &Project,
    selection: &Selection,
    state: &State,
    document: &Document,
    key: &str,
) -> Result<EditOp> {
    let raw_copy = document.raw_value(key).map_or(EditOp::Unset, EditOp::Raw);
    if !document.format().defines_variables() {
        return Ok(raw_copy);
    }
    let Some(entry) = document.get(key) else {
        return Ok(raw_copy);
    };
    if let Some(referenced_file) = entry.template.as_file() {
        project.sources.check_reference_can_be_copied(&document.path, referenced_file)?;
    }

    // Copy the value as the app's loader reads it, unless only git env can expand it.
    let loader = project.loaders_of(selection, &document.path, state).first().copied();
    let loader = loader.filter(|_| !document.has_unquoted_reference_with_hash(entry));
    let template = match loader.map(|loader| loader.read(document, entry)) {
        Some(LoaderResult::Value(template)) if !entry.template.needs_git_env() => template,
        _ => entry.template.clone(),
    };
    if !template.is_constant() {
        return Ok(raw_copy);
    }
    let loaded_value = template.expand_without_variables();
    let intended = loader.map(|loader| loader.intended_template(document, entry));
    let full_value = intended.as_ref().unwrap_or(&entry.template).expand_without_variables();
    let is_truncated =
        loaded_value != full_value && full_value.expose().starts_with(loaded_value.expose());
    if is_truncated && let Some(loader) = loader {
        let cause = format!(
            "{} reads only the start of the value of {key}, so it is not clear what to copy",
            loader.title()
        );
        return Err(Error::at(Kind::Refused, &document.path, entry.line, cause)
            .hint(EditHint::SetIntendedValue { key: key.to_owned() }));
    }
    Ok(EditOp::Literal(loaded_value))
}
