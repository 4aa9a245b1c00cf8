//! Gets the variables of an input that dotenvx or sops has encrypted.

use std::collections::HashMap;

use super::input::Input;
use super::variable::Variable;
use super::{dotenv, json};
use crate::diagnostic::ImportHint;
use crate::error::Result;
use crate::format::{
    EditOp, EncryptionTool, ExpansionRequest, FileVariable, SopsFormat, find_secret_references,
};
use crate::project::Project;
use crate::value::{Content, SIZE_LIMIT, too_large};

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
        return convert_rows(input, tools.decrypt_variables(tool, &path, &content)?, is_defined);
    }

    let document = tools.sops_json(&path, &content)?;
    // Line numbers now refer to the plain text.
    let input = &Input { name: format!("{} (decrypted)", input.name), ..input.clone() };
    // sops puts the whole text of a file whose name it does not know into `data`.
    let only_field = document.as_object().filter(|object| object.len() == 1);
    let wrapped = only_field.and_then(|object| object.get("data")?.as_str());
    let mut variables = match wrapped.map(|text| text.trim_start_matches('\u{feff}')) {
        Some(text) if json::is_json(text) => json::read(input, text)?,
        Some(text) => dotenv::read(input, text, is_defined)?,
        None => json::read(input, &format!("{document:#}"))?,
    };
    for variable in &mut variables {
        variable.was_encrypted = true;
    }
    Ok(variables)
}

/// Expands the references to earlier rows. Any other reference is kept, because the value that it
/// has in this shell must not be copied into a file.
fn convert_rows(
    input: &Input,
    rows: Vec<FileVariable>,
    is_defined: &dyn Fn(&str) -> bool,
) -> Result<Vec<Variable>> {
    let mut variables: Vec<Variable> = Vec::new();
    let mut index_by_name = HashMap::<&str, usize>::new();
    let mut expanded_size = 0;
    for row in &rows {
        if let Some(error) = row.command_error(&input.name) {
            return Err(error.hint(ImportHint::RunCommandsWithDotenvx));
        }
        let mut was_encrypted = row.is_encrypted;
        let (mut has_outside_reference, mut has_outside_value) = (false, false);
        let value = row.template.expand_with(&mut |request| {
            let ExpansionRequest::Variable { name, .. } = request else {
                (has_outside_reference, has_outside_value) = (true, true);
                return Ok(None);
            };
            let earlier = index_by_name.get(name).map(|index| &variables[*index]);
            if let Some(Variable {
                op: Some(EditOp::Literal(value)), was_encrypted: is_secret, ..
            }) = earlier
                && find_secret_references(value.expose()).is_empty()
            {
                was_encrypted |= is_secret;
                return Ok(Some(value.clone()));
            }
            has_outside_reference = true;
            has_outside_value |= earlier.is_some() || is_defined(name);
            Ok(None)
        })?;
        expanded_size += value.expose().len();
        if expanded_size > SIZE_LIMIT {
            return Err(too_large(format!("the references of {} expand", input.name)));
        }
        let op = if has_outside_reference {
            let cause = "a backslash before a reference cannot be written to a dotenv file";
            EditOp::Template(row.template.to_text().ok_or_else(|| input.error_at(row.line, cause))?)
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
