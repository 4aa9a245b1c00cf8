//! Gets the variables of an input that dotenvx or sops has encrypted.

use std::collections::{BTreeSet, HashMap};

use super::input::{Input, NO_LINE};
use super::variable::Variable;
use super::{dotenv, json};
use crate::diagnostic::ImportHint;
use crate::error::Result;
use crate::format::{
    EditOp, EncryptionTool, ExpansionRequest, FileVariable, SopsFormat, find_secret_references,
};
use crate::project::Project;
use crate::source::wrapped_text;
use crate::value::{Content, SIZE_LIMIT, Value, too_large};

/// The variables as `tool` reads them. `text` is the decoded content of `input`, and `is_defined`
/// says whether the project or the shell has a variable.
pub fn read(
    project: &Project,
    input: &Input,
    text: &str,
    tool: EncryptionTool,
    is_defined: &dyn Fn(&str) -> bool,
) -> Result<Vec<Variable>> {
    let repo = project.repo();
    // dotenvx looks for its keys beside the file. For a pipe, that is the current directory.
    let beside_user = || repo.current_directory.to_path(&repo.root).join("stdin");
    let path = input.path.clone().unwrap_or_else(beside_user);
    let (tools, content) = (project.encryption_tools(), Content::new(text));
    if tool != EncryptionTool::Sops || SopsFormat::of(text) == Some(SopsFormat::Dotenv) {
        return convert_rows(
            input,
            tools.decrypt_variables(&project.store, tool, &path, &content)?,
            is_defined,
        );
    }

    let document = tools.sops_json(&path, &content)?;
    let mut variables = match wrapped_text(&document) {
        Some(text) => {
            // Line numbers now refer to the plain text.
            let input = &Input { name: format!("{} (decrypted)", input.name), ..input.clone() };
            match text.trim_start_matches('\u{feff}') {
                text if json::is_json(text) => json::read(input, text)?,
                text => dotenv::read(input, text, is_defined)?,
            }
        }
        None => json::read(&Input { has_lines: false, ..input.clone() }, &document.to_string())?,
    };
    for variable in &mut variables {
        variable.was_encrypted = true;
        variable.line = NO_LINE;
    }
    Ok(variables)
}

/// The variables of a file that another program has decrypted or served. A reference stays a
/// reference, so that it still follows a higher layer, and copies no value of this shell.
pub fn convert_rows(
    input: &Input,
    rows: Vec<FileVariable>,
    is_defined: &dyn Fn(&str) -> bool,
) -> Result<Vec<Variable>> {
    let mut counts = HashMap::<&str, usize>::new();
    for row in &rows {
        *counts.entry(&row.name).or_default() += 1;
    }
    let mut variables: Vec<Variable> = Vec::new();
    let mut index_by_name = HashMap::<&str, usize>::new();
    let mut expanded_size = 0;
    for row in &rows {
        if let Some(error) = row.command_error(&input.name) {
            return Err(error.hint(ImportHint::RunCommandsWithDotenvx));
        }
        let text = row.template.to_text();
        let has_braces = text.as_ref().is_none_or(|text| text.expose().contains("${"));
        let mut was_encrypted = row.is_encrypted;
        let (mut has_outside_reference, mut has_outside_value) = (false, false);
        let mut earlier_names = BTreeSet::new();
        let value = row.template.expand_with(&mut |request| {
            let ExpansionRequest::Variable { name, .. } = request else {
                (has_outside_reference, has_outside_value) = (true, true);
                return Ok(None);
            };
            let earlier = index_by_name.get(name).map(|index| &variables[*index]);
            if let Some(earlier) = earlier.filter(|it| !it.has_outside_reference)
                && let Some(value) = &earlier.expanded
                && find_secret_references(value.expose()).is_empty()
            {
                was_encrypted |= earlier.was_encrypted;
                earlier_names.insert(name.to_owned());
                return Ok(Some(value.clone()));
            }
            let has_value = earlier.is_some() || is_defined(name);
            // In `pa$word`, a name that nothing defines is a part of the text.
            has_outside_reference |= has_value || has_braces;
            has_outside_value |= has_value;
            Ok(None)
        })?;
        expanded_size += value.expose().len();
        if expanded_size > SIZE_LIMIT {
            return Err(too_large(format!("the references of {} expand", input.name)));
        }
        // Only the last assignment of a name is imported, so a reference to it could change.
        let is_repeated = |name: &String| counts.get(name.as_str()).is_some_and(|it| *it > 1);
        let follows_earlier = !earlier_names.is_empty() && !earlier_names.iter().any(is_repeated);
        let op = if has_outside_reference || follows_earlier {
            let cause = "a backslash before a reference cannot be written to a dotenv file";
            let text = text.ok_or_else(|| input.error_at(row.line, cause))?;
            EditOp::Template(without_empty_defaults(text, &earlier_names))
        } else {
            EditOp::Literal(value.clone())
        };
        let expanded = (!has_outside_value).then_some(value);
        index_by_name.insert(&row.name, variables.len());
        variables.push(Variable {
            expanded,
            was_encrypted,
            has_outside_reference,
            ..Variable::new(&row.name, Some(op), row.line)
        });
    }
    Ok(variables)
}

/// dotenvx's `$NAME` means `${NAME-}`, which few loaders know. For a name that is `defined`,
/// `${NAME}` means the same.
fn without_empty_defaults(text: Value, defined: &BTreeSet<String>) -> Value {
    let mut pieces = text.expose().split("${");
    let mut result = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let is_escaped = result.ends_with('\\');
        result.push_str("${");
        match piece.split_once("-}") {
            Some((name, rest)) if !is_escaped && defined.contains(name) => {
                result.extend([name, "}", rest]);
            }
            _ => result.push_str(piece),
        }
    }
    Value::new(result)
}
