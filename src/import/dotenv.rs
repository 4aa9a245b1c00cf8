//! Reads a dotenv or shell export by git env's own rules, since its writer is not known.

use std::collections::HashMap;

use super::input::Input;
use super::shell_export::{self, Reading};
use super::variable::Variable;
use crate::diagnostic::ImportHint;
use crate::error::Result;
use crate::format::{Document, EditOp, ExpansionRequest, Syntax, Template, find_secret_references};
use crate::value::{SIZE_LIMIT, Value, too_large};

/// How a shell export writes `'` inside single quotes. No dotenv parser knows it.
const SHELL_QUOTE: &str = r"'\''";
/// Stands for `SHELL_QUOTE` while the text is parsed. Decoded text never has a NUL.
const SHELL_QUOTE_MARKER: &str = "\0";

/// Every assignment, in order. `is_defined` says whether the project or the shell has a variable.
pub fn read(input: &Input, text: &str, is_defined: &dyn Fn(&str) -> bool) -> Result<Vec<Variable>> {
    let document = input.parse(Syntax::Dotenv, &text.replace(SHELL_QUOTE, SHELL_QUOTE_MARKER))?;
    let not_an_assignment = |line: usize| {
        let error = input.error_at(line, "this line is not KEY=VALUE or a comment");
        error.hint(ImportHint::SupportedFormats)
    };
    if let Some((line, _)) = document.unparsed_lines.first() {
        return Err(not_an_assignment(*line));
    }
    let mut reader = Reader { document: &document, is_defined, values: HashMap::new() };
    let mut variables = Vec::new();
    let mut expanded_size = 0;
    for entry in &document.entries {
        // `KEY: value` is probably YAML, whose nesting and quotes would be misread.
        let before_value = &document.text.expose()[entry.span.start..entry.value.start];
        if !before_value.contains('=') {
            return Err(not_an_assignment(entry.line));
        }
        let marked = &document.text.expose()[entry.value.clone()];
        let is_single_quoted = marked.starts_with('\'');
        let raw = marked.replace(SHELL_QUOTE_MARKER, SHELL_QUOTE);
        if marked.starts_with(['\'', '"']) && document.quoted_range(entry).is_none() {
            let cause = "text follows the closing quote, so it is not clear where the value ends";
            return Err(input.error_at(entry.line, cause).hint(ImportHint::ExportAsJson));
        }
        let is_export = before_value.split_whitespace().next() == Some("export");
        let reading = if is_export { shell_export::read(&raw) } else { Reading::Dotenv };
        let template = match (reading, entry.template.as_literal()) {
            (Reading::Unclear, _) => {
                let cause = "a shell and a dotenv loader would read this value differently";
                return Err(input.error_at(entry.line, cause).hint(ImportHint::ExportAsJson));
            }
            (Reading::Text(text), _) => Template::literal(&text),
            (Reading::Dotenv, Some(text)) if is_single_quoted => {
                Template::literal(&text.expose().replace(SHELL_QUOTE_MARKER, "'"))
            }
            _ => EditOp::Raw(Value::new(&raw)).template().unwrap_or_default(),
        };
        let (op, value) = reader.edit_for(&template, &raw);
        expanded_size += value.as_ref().map_or(0, |value| value.expose().len());
        if expanded_size > SIZE_LIMIT {
            return Err(too_large(format!("the references of {} expand", input.name)));
        }
        reader.values.insert(&entry.key, value.clone());
        variables.push(Variable {
            has_outside_reference: value.is_none(),
            expanded: value,
            has_unclear_escape: raw.starts_with('"')
                && (raw.contains(r"\\") || raw.contains(r"\t")),
            ..Variable::new(&entry.key, Some(op), entry.line)
        });
    }
    Ok(variables)
}

struct Reader<'a> {
    document: &'a Document,
    is_defined: &'a dyn Fn(&str) -> bool,
    /// The values of the lines so far. `None` for a value that depends on something else.
    values: HashMap<&'a str, Option<Value>>,
}

impl Reader<'_> {
    /// The edit that keeps the meaning of a value, and its text if the lines above decide it.
    fn edit_for(&self, template: &Template, raw: &str) -> (EditOp, Option<Value>) {
        let has_braces = raw.contains("${");
        let (mut is_complete, mut has_reference, mut uses_repeated_name) = (true, false, false);
        let expanded = template.expand_with(&mut |request| {
            let ExpansionRequest::Variable { name, .. } = request else {
                (is_complete, has_reference) = (false, true);
                return Ok(None);
            };
            let mut assignments = self.document.entries_of(name);
            // In `pa$word`, a name that nothing defines is a part of the text.
            if assignments.next().is_none() && !has_braces && !(self.is_defined)(name) {
                return Ok(None);
            }
            has_reference = true;
            uses_repeated_name |= assignments.next().is_some();
            let value = self.values.get(name).cloned().flatten();
            let value = value.filter(|value| find_secret_references(value.expose()).is_empty());
            is_complete &= value.is_some();
            Ok(value)
        });
        let value = expanded.ok().filter(|_| is_complete);
        let op = match &value {
            // Only the last assignment of a name is imported, so a reference to it could change.
            Some(text) if !has_reference || uses_repeated_name => EditOp::Literal(text.clone()),
            _ => {
                let inside = raw.strip_prefix('"').and_then(|rest| rest.strip_suffix('"'));
                let op = EditOp::Template(Value::new(inside.unwrap_or(raw)));
                let is_same = op.template().as_ref() == Some(template);
                if is_same { op } else { EditOp::Raw(Value::new(raw)) }
            }
        };
        (op, value)
    }
}
