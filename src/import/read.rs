//! Recognises the format of an input by its content, and checks the variables that it has. A
//! variable is imported, or named in a note, or it stops the import.

use std::collections::{BTreeSet, HashMap};

use super::input::Input;
use super::variable::Variable;
use super::{decrypt, dotenv, json};
use crate::diagnostic::{EditHint, FormatHint, ImportHint, ImportNote};
use crate::edit::{check_assignments, keep_last_by_key};
use crate::error::{Error, Kind, Result};
use crate::format::{EditOp, EncryptionTool, Envelope, GIT_CRYPT_HEADER, decode, line_ranges};
use crate::fs::TreePath;
use crate::project::Project;
use crate::store::State;

pub struct Contents {
    /// The variables to import. Each has a valid name and a value.
    pub variables: Vec<Variable>,
    /// The names that are not imported.
    pub skipped: Vec<String>,
    /// Whether dotenvx or sops has encrypted the input, or it is a layer that a named pipe serves.
    pub is_protected: bool,
}

/// Reads `input`. The files of `state` decide whether `$word` in a dotenv value is a reference.
pub fn read_input(project: &Project, state: &State, input: &Input) -> Result<Contents> {
    let text = text_of(input)?;
    // PowerShell can add a second byte order mark to the output of a program.
    let text = text.trim_start_matches('\u{feff}');
    let is_json = json::is_json(text);
    let encrypted_by = tool_of(text).filter(|tool| !is_json || *tool == EncryptionTool::Sops);
    let is_defined = |name: &str| {
        project.inherited.contains_key(name)
            || state.documents().any(|document| document.get(name).is_some())
    };
    let variables = match (input.file.as_ref().filter(|_| input.is_served), encrypted_by) {
        (Some(pipe), _) => {
            decrypt::convert_rows(input, project.pipe_variables(pipe)?, &is_defined)?
        }
        (None, Some(tool)) => decrypt::read(project, input, text, tool, &is_defined)?,
        (None, None) if is_json => json::read(input, text)?,
        (None, None) => dotenv::read(input, text, &is_defined)?,
    };
    for variable in &variables {
        check_variable(input, variable)?;
    }
    let (variables, skipped) = select_variables(project, variables);
    if variables.is_empty() {
        // If the command before a pipe has failed, the import must not report a success.
        return Err(Error::new(Kind::Usage, format!("{} has no variable to import", input.name)));
    }
    Ok(Contents { variables, skipped, is_protected: encrypted_by.is_some() || input.is_served })
}

fn text_of(input: &Input) -> Result<String> {
    let Input { name, content, .. } = input;
    if content.expose().starts_with(GIT_CRYPT_HEADER) {
        return Err(Error::new(Kind::NoAccess, format!("{name} is encrypted by git-crypt"))
            .hint(FormatHint::UnlockGitCrypt));
    }
    if !matches!(Envelope::parse(&TreePath::default(), content), Ok(None)) {
        return Err(Error::new(Kind::Usage, format!("{name} is encrypted by git env"))
            .hint(ImportHint::DecryptOrExport));
    }
    match decode(content.expose()) {
        Some((text, _)) => Ok(text),
        None => Err(Error::new(Kind::Syntax, format!("{name} is not text"))
            .hint(ImportHint::SupportedFormats)),
    }
}

/// The tool whose ciphertext is in `text`. An old value in a comment needs no key.
fn tool_of(text: &str) -> Option<EncryptionTool> {
    let lines = line_ranges(text).map(|line| text[line].trim_start());
    lines
        .filter(|line| !line.starts_with('#'))
        .find_map(|it| EncryptionTool::found_in(it.as_bytes()))
}

fn check_variable(input: &Input, variable: &Variable) -> Result<()> {
    let Variable { name, line, .. } = variable;
    let error = |kind, cause: &str| Error { kind, ..input.error_at(*line, cause) };
    let op = match variable.op.clone() {
        // Raw text is checked as any other text is.
        Some(EditOp::Raw(text)) => EditOp::Template(text),
        op => op.unwrap_or(EditOp::Unset),
    };
    let still_encrypted_by =
        op.text().and_then(|it| EncryptionTool::found_in(it.expose().as_bytes()));
    if let Err(cause) = check_assignments(&[(name.clone(), op)]) {
        // Something that is not a name may be a secret, so only its position is printed.
        if cause.hint == Some(EditHint::VariableNameSyntax.into()) {
            let cause = "this is not the name of a variable";
            return Err(error(Kind::Syntax, cause).hint(ImportHint::NameSyntax));
        }
        return Err(error(cause.kind, &cause.message));
    }
    match still_encrypted_by {
        Some(tool) if !belongs_to_tool(name) => {
            let cause = format!("the value of {name} is still encrypted by {}", tool.name());
            Err(error(Kind::NoAccess, &cause).hint(ImportHint::ImportEncryptedFile))
        }
        _ => Ok(()),
    }
}

/// Whether `name` is a row that dotenvx or sops writes for itself, or one of their private keys.
fn belongs_to_tool(name: &str) -> bool {
    ["DOTENV_PUBLIC_KEY", "DOTENV_PRIVATE_KEY", "sops_"].iter().any(|it| name.starts_with(it))
        || name == "SOPS_AGE_KEY"
}

/// The variables to import, and the names of the others. Adds a note for each choice that it makes.
fn select_variables(project: &Project, all: Vec<Variable>) -> (Vec<Variable>, Vec<String>) {
    let mut last_values = HashMap::new();
    let mut repeated = BTreeSet::new();
    for Variable { name, op, .. } in &all {
        if last_values.insert(name, op).is_some_and(|earlier| earlier != op) {
            repeated.insert(name.clone());
        }
    }
    let mut variables = keep_last_by_key(all, |variable| variable.name.clone());
    let mut take_names = |is_taken: fn(&Variable) -> bool| -> Vec<_> {
        variables.extract_if(.., |it| is_taken(it)).map(|it| it.name).collect()
    };
    let of_tools = take_names(|variable| belongs_to_tool(&variable.name));
    let nulls = take_names(|variable| variable.op.is_none());
    let unclear = variables.iter().filter(|variable| variable.has_unclear_escape);
    let unclear = unclear.map(|variable| variable.name.clone()).collect();
    let skipped = [&of_tools[..], &nulls].concat();

    let note = |keys: Vec<String>, to_note: fn(Vec<String>) -> ImportNote| {
        if !keys.is_empty() {
            project.notes.note(to_note(keys));
        }
    };
    note(of_tools, |keys| ImportNote::SkippedToolKeys { keys });
    note(nulls, |keys| ImportNote::SkippedNulls { keys });
    note(Vec::from_iter(repeated), |keys| ImportNote::RepeatedKeys { keys });
    note(unclear, |keys| ImportNote::BackslashesKept { keys });
    (variables, skipped)
}
