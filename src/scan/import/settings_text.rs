//! Adds entries to `[[scan.allow]]` and `[[scan.rules]]` in the text of `.git-env.toml`.

use serde::Serialize;
use toml_edit::{Array, DocumentMut, Item, Table};

use crate::config::SETTINGS_FILE;
use crate::error::{Error, Kind, Result};
use crate::format::line_ending_of;
use crate::service::edit_settings;

/// The order of the keys in an entry.
const KEYS: [&str; 12] = [
    "id",
    "description",
    "pattern",
    "keywords",
    "entropy",
    "rules",
    "prefixes",
    "commits",
    "paths",
    "values",
    "assignments",
    "lines",
];

/// `text` with `entries` added to the list `scan.KEY`. All other lines stay as they are.
pub fn with_entries(text: &str, key: &str, entries: &[impl Serialize]) -> Result<String> {
    let refusal = || {
        let message =
            format!("cannot add to scan.{key} in {SETTINGS_FILE}, so nothing was imported");
        Error::new(Kind::Refused, message)
    };
    let tables = entries.iter().map(to_table).collect::<Option<Vec<_>>>().ok_or_else(refusal)?;
    if tables.is_empty() {
        return Ok(text.to_owned());
    }
    let document: DocumentMut = text.parse().map_err(|_| refusal())?;
    let is_inline = document
        .get("scan")
        .is_some_and(|scan| scan.is_value() || scan.get(key).is_some_and(Item::is_value));
    if is_inline {
        let edit = |document: &mut DocumentMut| {
            let scan = document.get_mut("scan")?.as_table_like_mut()?;
            let list = scan.entry(key).or_insert(toml_edit::value(Array::new())).as_array_mut()?;
            list.extend(tables.into_iter().map(Table::into_inline_table));
            Some(())
        };
        return edit_settings(text, edit).map_err(|_| refusal());
    }
    let mut added = String::from(if text.is_empty() || text.ends_with('\n') { "" } else { "\n" });
    for table in tables {
        let gap = if text.is_empty() && added.is_empty() { "" } else { "\n" };
        added += &format!("{gap}[[scan.{key}]]\n{table}");
    }
    Ok(text.to_owned() + &added.replace('\n', line_ending_of(text)))
}

/// A table without the empty lists of `entry`, and with a line for each item of a longer list.
fn to_table(entry: &impl Serialize) -> Option<Table> {
    let fields = serde_json::to_value(entry).ok()?;
    let mut table = Table::new();
    for key in KEYS {
        let value = match &fields[key] {
            serde_json::Value::String(text) => text.into(),
            serde_json::Value::Number(number) => number.as_f64()?.into(),
            serde_json::Value::Array(items) if !items.is_empty() => {
                let mut list: Array = items.iter().filter_map(|item| item.as_str()).collect();
                if items.len() > 2 {
                    list.iter_mut().for_each(|item| item.decor_mut().set_prefix("\n  "));
                    list.set_trailing_comma(true);
                    list.set_trailing("\n");
                }
                list.into()
            }
            _ => continue,
        };
        table.insert(key, Item::Value(value));
    }
    Some(table)
}
