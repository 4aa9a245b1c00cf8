//! Edits the text of `.git-env.toml` with toml_edit, and keeps all other lines byte for byte.
//!
//! toml_edit keeps comments, but it turns CRLF into LF, regroups dotted keys and normalizes
//! repeated table names. So only the lines that an edit changes are taken from its output.

use similar::{Algorithm, DiffTag, capture_diff_slices};
use toml_edit::{DocumentMut, Item, Table};

use crate::config::SETTINGS_FILE;
use crate::diagnostic::ServiceHint;
use crate::error::{Error, Kind, Result};
use crate::format::line_ending_of;

/// Returns `text` with `edit` applied. `edit` returns `None` if a setting has an unexpected type.
pub fn edit_settings(
    text: &str,
    edit: impl FnOnce(&mut DocumentMut) -> Option<()>,
) -> Result<String> {
    try_edit(text, edit).ok_or_else(|| {
        let message = format!(
            "cannot edit {SETTINGS_FILE} without changing other settings; it was not changed"
        );
        Error::new(Kind::Refused, message).hint(ServiceHint::DeclareManually)
    })
}

fn try_edit(text: &str, edit: impl FnOnce(&mut DocumentMut) -> Option<()>) -> Option<String> {
    let mut document: DocumentMut = text.replace("\r\n", "\n").parse().ok()?;
    let before = document.to_string();
    edit(&mut document)?;
    let after = document.to_string();
    let result = copy_changed_lines(text, &before, &after)?;
    // If toml_edit has reordered lines, a change could have been copied to the wrong place.
    let parse = |text: &str| text.replace("\r\n", "\n").parse::<toml::Table>().ok();
    (parse(&result)? == parse(&after)?).then_some(result)
}

/// Applies the line diff from `before` to `after` to `original`. `before` is toml_edit's version of
/// `original`, and has the same number of lines. New lines get the line ending of `original`.
fn copy_changed_lines(original: &str, before: &str, after: &str) -> Option<String> {
    let newline = line_ending_of(original);
    let original: Vec<_> = original.split_inclusive('\n').collect();
    let before: Vec<_> = before.lines().collect();
    let after: Vec<_> = after.lines().collect();
    let mut result = String::new();
    for operation in capture_diff_slices(Algorithm::Myers, &before, &after) {
        if operation.tag() == DiffTag::Equal {
            result.extend(original.get(operation.old_range())?.iter().copied());
            continue;
        }
        for line in &after[operation.new_range()] {
            if !result.is_empty() && !result.ends_with('\n') {
                result.push_str(newline);
            }
            result.push_str(line);
            result.push_str(newline);
        }
    }
    Some(result)
}

/// Adds `table` under the key `path`, at the end of the file and after any final comments. If its
/// parent is an inline table, it is added there instead.
pub fn append_table(document: &mut DocumentMut, path: &[&str], mut table: Table) -> Option<()> {
    let (name, parents) = path.split_last()?;
    let is_inline = document.get(path[0]).is_some_and(Item::is_inline_table);
    if !is_inline {
        // toml_edit writes the final comments after all tables. Move them above the new table.
        let mut prefix = document.trailing().as_str()?.to_owned();
        if !prefix.is_empty() && !prefix.ends_with('\n') {
            prefix.push('\n');
        }
        let text = document.to_string();
        if !text.is_empty() && !text.ends_with("\n\n") {
            prefix.push('\n');
        }
        document.set_trailing("");
        table.decor_mut().set_prefix(prefix);
        // Tables are sorted by position, and no existing position is as large as the text's length.
        table.set_position(Some(text.len().try_into().ok()?));
    }
    let mut parent = document.as_item_mut();
    for key in parents {
        let mut without_header = Table::new();
        without_header.set_implicit(true);
        parent = parent.as_table_like_mut()?.entry(key).or_insert(Item::Table(without_header));
    }
    parent.as_table_like_mut()?.insert(name, Item::Table(table));
    Some(())
}
