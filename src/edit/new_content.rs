//! Parses and checks the text that `write` or `edit` receives for a whole file.

use super::unmask::unmask;
use crate::error::{Error, Kind, Result};
use crate::format::{Document, FileFormat, Loader, decode, line_ranges};
use crate::fs::TreePath;
use crate::project::{Project, Selection};
use crate::store::State;
use crate::value::{Content, MASK};

/// Parses `content` as the new text of `file`. Each `***redacted***` in it is replaced with the
/// secret that the file has at that place in `state`.
pub fn parse_new_content(
    project: &Project,
    selection: &Selection,
    state: &State,
    file: &TreePath,
    content: &Content,
) -> Result<Document> {
    check_replaceable(state, file)?;
    let Some((text, _encoding)) = decode(content.expose()) else {
        return Err(Error::new(Kind::Syntax, format!("the new content of {file} is not text")));
    };
    // In `command | git env write FILE`, a command that fails must not erase the file.
    if text.trim().is_empty() {
        let message = format!("the new content of {file} is empty; nothing was changed");
        return Err(Error::new(Kind::Usage, message));
    }
    let old_text = state.text(file).unwrap_or_default();
    let text = match_line_endings(old_text.expose(), text);
    let old = state.document(file);
    let parsed = if text.contains(MASK) {
        let old = old.as_ref().map_err(|error| {
            let message = format!(
                "cannot restore the secrets shown as {MASK}, because the current text of {file} \
                 cannot be read: {error}"
            );
            Error::new(Kind::Refused, message)
        })?;
        unmask(&project.redactor_for_state(selection, state)?, old, &text)
    } else {
        Document::parse_replacement(file, state.content(file), &text)
    };
    let new = parsed.map_err(without_syntax_hint)?;

    // A mistake is tolerated if the old file already has it, and refused if it is new.
    let old = old.as_deref().ok();
    check_trailing_comma(old, &new)?;
    check_duplicate_keys(old, &new)?;
    check_unparsed_lines(old, &new, &project.loaders_of(selection, file, state))?;
    new.check_encodable()?;
    Ok(new)
}

/// Refuses a file that git env may not edit, cannot decrypt, or could not read.
fn check_replaceable(state: &State, file: &TreePath) -> Result<()> {
    state.check_editable(file)?;
    if FileFormat::of(file).has_envelope() {
        state.readable_document(file)?;
    }
    match state.unreadable.get(file) {
        Some(error) => Err(error.clone()),
        None => Ok(()),
    }
}

/// The hint of a syntax error says how to fix the file on disk, but this error is in the new text.
fn without_syntax_hint(error: Error) -> Error {
    if error.kind == Kind::Syntax { Error { hint: None, ..error } } else { error }
}

/// Converts `new` to CRLF if every line of `old` ends in CRLF. Tools and editors often return LF,
/// which would change every line of the file.
fn match_line_endings(old: &str, new: String) -> String {
    let is_crlf = old.contains("\r\n")
        && line_ranges(old).all(|line| line.end == old.len() || old[line].ends_with("\r\n"));
    if is_crlf && !new.contains('\r') { new.replace('\n', "\r\n") } else { new }
}

/// Refuses a trailing comma in strict JSON. A file counts as JSONC if its name ends in `c` (as in
/// `.jsonc`), if it has comments, or if it already had a trailing comma.
fn check_trailing_comma(old: Option<&Document>, new: &Document) -> Result<()> {
    let is_strict_json = !new.path.file_name().ends_with(['c', 'C'])
        && new.comments.is_empty()
        && old.is_none_or(|old| old.trailing_comma_line().is_none());
    if is_strict_json && let Some(line) = new.trailing_comma_line() {
        let cause = "not valid JSON: a comma before a closing bracket";
        return Err(Error::at(Kind::Syntax, &new.path, line, cause));
    }
    Ok(())
}

/// Refuses a key that is defined twice in `new`, unless it was defined twice in `old` too.
fn check_duplicate_keys(old: Option<&Document>, new: &Document) -> Result<()> {
    let overridden =
        new.entries.iter().filter(|it| new.forbids_duplicate_keys() && new.is_overridden(it));
    for entry in new.shadowed.iter().filter(|entry| !entry.via_alias).chain(overridden) {
        let was_duplicate = old.is_some_and(|old| {
            old.shadowed.iter().any(|known| known.key == entry.key)
                || old.entries_of(&entry.key).count() > 1
        });
        if !was_duplicate {
            let cause = "the key on this line is defined again later in the file";
            return Err(Error::at(Kind::Syntax, &new.path, entry.line, cause));
        }
    }
    Ok(())
}

/// Refuses a line that the parser does not understand, unless `old` has the same line.
fn check_unparsed_lines(old: Option<&Document>, new: &Document, loaders: &[Loader]) -> Result<()> {
    let is_in_old_file = |text: &str| {
        old.is_some_and(|old| {
            old.unparsed_lines.iter().any(|(_, span)| old.text.expose()[span.clone()] == *text)
        })
    };
    for (line, text) in new.invalid_lines(loaders) {
        if !is_in_old_file(text) {
            let cause = "this line is neither KEY=VALUE nor a comment";
            return Err(Error::at(Kind::Syntax, &new.path, line, cause));
        }
    }
    Ok(())
}
